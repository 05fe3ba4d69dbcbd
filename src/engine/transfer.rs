//! Moves a chunk over several links at once.
//!
//! The chunk joins every link, but waits on one thing at a time: the share that looks slowest, or a plain timer if it
//! had its links to itself. When that is over it looks at its other shares, which have usually ended long before.

use super::agenda::{Agenda, Alarm, picoseconds};
use super::link::Link;
use super::share::{Owner, Share, Shares};
use super::task::Task;
use super::{Hop, LinkId};
use crate::units::{Bytes, Rate, Time};

pub struct Network {
    pub links: Vec<Link>,
    shares: Shares,
}

impl Network {
    pub fn new(capacities: &[Rate]) -> Self {
        Self { links: capacities.iter().map(|&capacity| Link::new(capacity)).collect(), shares: Shares::new() }
    }

    /// Sends a chunk. Task `id` is woken when it may have arrived.
    #[inline(never)]
    pub fn send(&mut self, id: u32, bytes: Bytes, hops: &[Hop], tasks: &mut [Task], agenda: &mut Agenda) {
        let (now, bytes, mut floor) = (agenda.now, bytes.0 as i64 as f64, tasks[id as usize].ceiling);
        let (mut slowest, mut longest) = (0, 0.0);
        for (index, hop) in hops.iter().enumerate() {
            let (link, work) = (&mut self.links[hop.link.0 as usize], bytes * f64::from(hop.weight));
            if link.is_outpacing() {
                link.count(now, work);
                continue;
            }
            let owner = Owner { task: id, hop: index as u8 };
            link.catch_up(&mut self.shares, tasks, agenda);
            if link.is_idle(now) {
                floor = floor.max(link.occupy(now, owner, hop.port, work));
                continue;
            }
            let expected = link.join(now, owner, hop.port, work, &mut self.shares, tasks);
            tasks[id as usize].pending |= 1 << index;
            arm(link, hop.link.0, agenda);
            (slowest, longest) = if expected > longest { (index, expected) } else { (slowest, longest) };
        }
        let task = &mut tasks[id as usize];
        task.floor = floor;
        if task.pending & 1 << slowest != 0 && longest > picoseconds(floor - now) {
            self.watch(task, slowest, hops, agenda);
        } else {
            agenda.ring_by(floor, &mut task.armed, Alarm::Task(id));
        }
    }

    /// Whether the task's chunk has arrived. If not, the task is woken again when it may have.
    #[inline(never)]
    pub fn has_arrived(&mut self, id: u32, hops: &[Hop], tasks: &mut [Task], agenda: &mut Agenda) -> bool {
        let task = &mut tasks[id as usize];
        if task.floor > agenda.now {
            agenda.ring_by(task.floor, &mut task.armed, Alarm::Task(id));
            return false;
        }
        while tasks[id as usize].pending != 0 {
            let hop = tasks[id as usize].pending.trailing_zeros() as usize;
            self.catch_up(hops[hop].link, tasks, agenda);
            if tasks[id as usize].pending & 1 << hop != 0 {
                self.watch(&mut tasks[id as usize], hop, hops, agenda);
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn watch(&mut self, task: &mut Task, hop: usize, hops: &[Hop], agenda: &mut Agenda) {
        let link = &mut self.links[hops[hop].link.0 as usize];
        (task.watching, link.watched) = (hop as u8, link.watched + 1);
        arm(link, hops[hop].link.0, agenda);
    }

    /// Brings a link up to date, and wakes the tasks whose watched shares have ended.
    #[inline(always)]
    pub fn catch_up(&mut self, id: LinkId, tasks: &mut [Task], agenda: &mut Agenda) -> &Link {
        let link = &mut self.links[id.0 as usize];
        link.catch_up(&mut self.shares, tasks, agenda);
        arm(link, id.0, agenda);
        link
    }

    #[inline]
    pub fn first_to_leave(&self, link: u32) -> Option<&Share> {
        self.shares.top(self.links[link as usize].next_heap())
    }

    #[inline]
    pub fn touch_shares(&self, link: u32) -> u64 {
        self.shares.touch(self.links[link as usize].next_heap())
    }

    /// Changes a link's capacity, and returns the tasks on it, whose floors may now be too late.
    pub fn set_capacity(&mut self, id: LinkId, capacity: Rate, tasks: &mut [Task], agenda: &mut Agenda) -> Vec<u32> {
        self.catch_up(id, tasks, agenda);
        let link = &mut self.links[id.0 as usize];
        let on_link = link.set_capacity(agenda.now, capacity, &mut self.shares, tasks);
        arm(link, id.0, agenda);
        on_link
    }

    /// Sets a task's floor anew, from its ceiling and the links that it still has to itself.
    pub fn lower_floor(&self, id: u32, task: &mut Task, hops: &[Hop], agenda: &mut Agenda) {
        let own = hops.iter().map(|hop| &self.links[hop.link.0 as usize]).filter(|link| link.holder == id);
        task.floor = own.map(|link| link.departure).fold(task.ceiling, Time::max);
        if task.watching == Task::NO_HOP && !agenda.ready.contains(&id) {
            agenda.ring_by(task.floor.max(agenda.now), &mut task.armed, Alarm::Task(id));
        }
    }
}

#[inline(always)]
fn arm(link: &mut Link, id: u32, agenda: &mut Agenda) {
    if link.watched > 0 {
        agenda.ring_by(link.departure, &mut link.armed, Alarm::Link(id));
    }
}
