//! Processor sharing on one link, fair by port first, in virtual time.
//!
//! The link's virtual time is the work given to each busy port, and a port's is the work given to each of its
//! shares. A link is brought up to date only when something touches it, which gives the same result as an event for
//! every departure. A transfer that finds the link idle is only noted as its `holder`, and gets a share if another comes.

use super::NONE;
use super::agenda::{Agenda, after, picoseconds};
use super::share::{Heap, Owner, Shares};
use super::task::Task;
use crate::units::{Rate, Time};

/// Picoseconds for each byte on a link with no capacity: finite, so that its work can be taken up again.
const STOPPED: f64 = 1e30;

#[derive(Clone, Copy)]
struct Port {
    /// The link's virtual time at which the top share ends.
    due: f64,
    heap: Heap,
    shares: u32,
    id: u16,
    /// While the link has a holder, which hop of the holder's move this is.
    holder_hop: u8,
}

/// Two cache lines, of which an idle link reads only the first.
#[repr(C, align(64))]
pub struct Link {
    /// When the next transfer leaves, or when the last one left.
    pub departure: Time,
    /// Picoseconds for each byte of work.
    ps_per_byte: f64,
    /// All the work that ever joined.
    accepted: f64,
    /// When the present busy period began, with the work and the busy time before it.
    began: Time,
    work_before: f64,
    busy_before: Time,
    /// The last task to have the link to itself, or `SHARED`, or `OUTPACING`.
    pub holder: u32,
    /// How many tasks are watching shares here. Only then does the link need a timer, which is set for `armed`.
    pub watched: u32,
    pub armed: Time,
    /// Virtual time, as of `updated`.
    served: f64,
    updated: Time,
    /// The busy port with the next departure, and the rest.
    first: Port,
    others: Vec<Port>,
}

const SHARED: u32 = NONE - 1;
const OUTPACING: u32 = NONE - 2;

fn ps_per_byte_at(capacity: Rate) -> f64 {
    (1e12 / capacity.0).clamp(1.0 / STOPPED, STOPPED)
}

impl Link {
    pub fn new(capacity: Rate) -> Self {
        Self {
            departure: Time::ZERO,
            ps_per_byte: ps_per_byte_at(capacity),
            accepted: 0.0,
            began: Time::ZERO,
            work_before: 0.0,
            busy_before: Time::ZERO,
            holder: NONE,
            first: Port { due: 0.0, heap: Heap::of(NONE), shares: 0, id: 0, holder_hop: 0 },
            others: Vec::new(),
            served: 0.0,
            updated: Time::ZERO,
            watched: 0,
            armed: Time::NEVER,
        }
    }

    /// Reads both cache lines.
    #[inline]
    pub fn touch(&self) -> u64 {
        self.departure.0 ^ self.updated.0
    }

    /// The heap that holds the next share to end. Its top is `NONE` if the link has no shares.
    #[inline]
    pub fn next_heap(&self) -> Heap {
        self.first.heap
    }

    pub fn capacity(&self) -> Rate {
        Rate(1e12 / self.ps_per_byte)
    }

    /// Ends the shares that are due by now. Every other method takes a link that is up to date.
    #[inline(always)]
    pub fn catch_up(&mut self, shares: &mut Shares, tasks: &mut [Task], agenda: &mut Agenda) {
        while self.departure <= agenda.now && self.is_shared() {
            self.depart(shares, tasks, agenda);
        }
    }

    #[inline(always)]
    fn depart(&mut self, shares: &mut Shares, tasks: &mut [Task], agenda: &mut Agenda) {
        let port = &mut self.first;
        (self.served, self.updated) = (port.due, self.departure);
        let (share, next_finish) = shares.pop(&mut port.heap);
        port.shares -= 1;
        let task = &mut tasks[share.owner.task as usize];
        task.pending &= !(1 << share.owner.hop);
        if task.watching == share.owner.hop {
            (task.watching, self.watched) = (Task::NO_HOP, self.watched - 1);
            agenda.ready.push_back(share.owner.task);
        }
        if let Some(finish) = next_finish {
            port.due += (finish - share.finish) * f64::from(port.shares);
        } else if let Some(other) = self.others.pop() {
            *port = other;
        } else {
            self.holder = NONE;
            return;
        }
        self.plan_departure();
    }

    #[inline(always)]
    fn plan_departure(&mut self) {
        if !self.others.is_empty() {
            self.put_soonest_first();
        }
        self.departure = after(self.updated, (self.first.due - self.served) * self.ps_per_byte_of_a_port());
    }

    #[inline(never)]
    fn put_soonest_first(&mut self) {
        let due = self.first.due;
        let sooner = self.others.iter_mut().reduce(|sooner, port| if port.due < sooner.due { port } else { sooner });
        if let Some(port) = sooner.filter(|port| port.due < due) {
            std::mem::swap(&mut self.first, port);
        }
    }

    #[inline]
    fn ps_per_byte_of_a_port(&self) -> f64 {
        if self.others.is_empty() {
            self.ps_per_byte
        } else {
            self.ps_per_byte * f64::from(self.others.len() as u32 + 1)
        }
    }

    #[inline]
    pub fn is_idle(&self, now: Time) -> bool {
        self.departure <= now
    }

    #[inline]
    fn is_shared(&self) -> bool {
        self.holder == SHARED
    }

    /// Declares that no transfer will ever have to wait for this link, which has not been used yet.
    pub fn set_outpacing(&mut self) {
        self.holder = OUTPACING;
    }

    #[inline]
    pub fn is_outpacing(&self) -> bool {
        self.holder == OUTPACING
    }

    /// Adds work to an outpacing link. However a link is shared, it is busy until all its work is done.
    #[inline]
    pub fn count(&mut self, now: Time, work: f64) {
        if self.is_idle(now) {
            self.begin_busy_period(now);
        }
        self.accepted += work;
        self.departure = after(self.began, (self.accepted - self.work_before) * self.ps_per_byte);
    }

    #[inline]
    fn begin_busy_period(&mut self, now: Time) {
        self.busy_before.0 += self.departure.0 - self.began.0;
        (self.began, self.work_before) = (now, self.accepted);
    }

    /// Gives an idle link to one transfer, and says when that will leave if no other comes.
    #[inline]
    pub fn occupy(&mut self, now: Time, owner: Owner, port: u16, work: f64) -> Time {
        self.begin_busy_period(now);
        (self.holder, self.first.holder_hop, self.first.id) = (owner.task, owner.hop, port);
        self.accepted += work;
        self.departure = after(now, work * self.ps_per_byte);
        self.departure
    }

    /// Brings a busy link's virtual time up to now. A transfer that has had the link to itself gets a share.
    #[inline(always)]
    fn serve_until(&mut self, now: Time, shares: &mut Shares, tasks: &mut [Task]) {
        if !self.is_shared() {
            let (owner, work) =
                (Owner { task: self.holder, hop: self.first.holder_hop }, self.accepted - self.work_before);
            tasks[owner.task as usize].pending |= 1 << owner.hop;
            (self.first.due, self.first.heap, self.first.shares) = (work, Heap::of(shares.add(owner, work)), 1);
            (self.holder, self.served, self.updated) = (SHARED, 0.0, self.began);
        }
        let served = self.served + picoseconds(Time(now.0 - self.updated.0)) / self.ps_per_byte_of_a_port();
        (self.served, self.updated) = (if served < self.first.due { served } else { self.first.due }, now);
    }

    /// Adds a share to a busy link, and returns the picoseconds that it would take at its present rate.
    #[inline(always)]
    pub fn join(
        &mut self,
        now: Time,
        owner: Owner,
        id: u16,
        work: f64,
        shares: &mut Shares,
        tasks: &mut [Task],
    ) -> f64 {
        self.serve_until(now, shares, tasks);
        self.accepted += work;
        let busy =
            if self.first.id == id { Some(&mut self.first) } else { self.others.iter_mut().find(|port| port.id == id) };
        let sharers = if let Some(port) = busy {
            let left = (port.due - self.served) / f64::from(port.shares);
            let finish = shares[port.heap.top].finish - left + work;
            shares.push(&mut port.heap, owner, finish);
            port.shares += 1;
            port.due = self.served + (if left < work { left } else { work }) * f64::from(port.shares);
            port.shares
        } else {
            let heap = Heap::of(shares.add(owner, work));
            self.others.push(Port { due: self.served + work, heap, shares: 1, id, holder_hop: 0 });
            1
        };
        self.plan_departure();
        work * self.ps_per_byte_of_a_port() * f64::from(sharers)
    }

    /// Changes the capacity, and returns the tasks on the link.
    pub fn set_capacity(&mut self, now: Time, capacity: Rate, shares: &mut Shares, tasks: &mut [Task]) -> Vec<u32> {
        debug_assert!(!self.is_outpacing(), "it may no longer outpace anything");
        let (work, busy) = (self.work(now), self.busy(now));
        if !self.is_idle(now) {
            self.serve_until(now, shares, tasks);
        }
        (self.work_before, self.busy_before) = (work, busy);
        (self.began, self.departure, self.ps_per_byte) = (now, now, ps_per_byte_at(capacity));
        if !self.is_shared() {
            return Vec::new();
        }
        self.plan_departure();
        self.others.iter().chain([&self.first]).flat_map(|port| shares.tasks_in(port.heap)).collect()
    }

    /// The work done by now. A busy link runs at its capacity, however it is shared.
    pub fn work(&self, now: Time) -> f64 {
        if self.is_idle(now) {
            return self.accepted;
        }
        self.accepted.min(self.work_before + picoseconds(now - self.began) / self.ps_per_byte)
    }

    pub fn busy(&self, now: Time) -> Time {
        self.busy_before + (now.min(self.departure) - self.began)
    }
}
