//! Takes a task through its stages, until it has to wait.
//!
//! A task runs ahead of the clock through stages that depend on nobody else: waits, and giving a token back. So a
//! turn on a core and the waits after it cost one event together.

use super::agenda::{Agenda, Alarm};
use super::jitter::Jitter;
use super::pool::Pool;
use super::route::time_alone;
use super::task::{State, Task, Trail};
use super::transfer::Network;
use super::{Event, Hop, LinkId, NONE, Route, Stage, Step};
use crate::units::{Bytes, Time};

/// All that changes as routes run. The routes themselves do not, and are kept apart.
pub struct World {
    pub agenda: Agenda,
    pub network: Network,
    pub pools: Vec<Pool>,
    pub jitter: Jitter,
    pub chunk: Bytes,
    pub overtaking: bool,
    pub tasks: Vec<Task>,
    /// By task, as far as tasks have been traced.
    pub trails: Vec<Trail>,
    /// Tasks to reuse. Routes have their own, so that they get back slots whose vectors have grown.
    pub free_roots: Vec<u32>,
    pub free_others: Vec<u32>,
}

impl World {
    #[inline]
    pub fn spawn(&mut self, reuse: Option<u32>, task: Task) -> u32 {
        let id = reuse.unwrap_or(self.tasks.len() as u32);
        match self.tasks.get_mut(id as usize) {
            Some(slot) => *slot = task,
            None => self.tasks.push(task),
        }
        if task.traced {
            if self.trails.len() <= id as usize {
                self.trails.resize_with(id as usize + 1, Trail::default);
            }
            self.trails[id as usize].begin(self.agenda.now);
        }
        id
    }

    /// Wakes a task, and says if the caller should hear of it.
    #[inline]
    pub fn resume(&mut self, id: u32, routes: &[Route]) -> Option<Event> {
        let task = &mut self.tasks[id as usize];
        if task.state == State::Timer {
            self.free_others.push(id);
            return Some(Event::Timer { tag: task.tag });
        }
        let mut end = self.agenda.now;
        if task.next < task.end {
            let route = &routes[task.root as usize];
            end = if task.traced { self.run_traced(id, route) } else { self.run::<false>(id, route) }?;
        }
        let task = &self.tasks[id as usize];
        if task.parent != NONE {
            self.end_branch(id, end, &routes[task.root as usize]);
            return None;
        }
        self.free_roots.push(id);
        Some(Event::Finished { tag: task.tag })
    }

    #[inline(never)]
    fn run_traced(&mut self, id: u32, route: &Route) -> Option<Time> {
        self.run::<true>(id, route)
    }

    /// Runs stages, and says when the last is over, unless the task has to wait to be woken.
    #[inline(always)]
    fn run<const TRACED: bool>(&mut self, id: u32, route: &Route) -> Option<Time> {
        let task = &mut self.tasks[id as usize];
        let (mut next, now, stages) = (task.next, self.agenda.now, &route.stages[..task.end as usize]);
        let mut at = now;
        match std::mem::replace(&mut task.state, State::Running) {
            State::Running | State::Timer => {}
            State::Moving if !TRACED && task.has_moved_all(now) => next += 1,
            State::Moving | State::Queued => {
                (at, next) = (self.finish_stage(id, &stages[next as usize], route)?, next + 1)
            }
        }
        while let Some(stage) = stages.get(next as usize) {
            let mut service = Time::ZERO;
            match stage.step {
                Step::Wait { time, spread } => {
                    service = self.jitter.draw(time, spread);
                    at += service;
                }
                Step::Give { pool, tokens: 1 } if at > now => self.pools[pool.0 as usize].give_at(at, &mut self.agenda),
                _ if at > now => break,
                Step::Give { pool, tokens } => self.pools[pool.0 as usize].give(tokens, &mut self.agenda),
                Step::Take { pool, tokens } => at = self.take(id, next, pool.0, tokens)?,
                Step::Use { pool, time, spread } => {
                    at = self.take(id, next, pool.0, 1)?;
                    service = self.jitter.draw(time, spread);
                    at += service;
                    self.pools[pool.0 as usize].give_at(at, &mut self.agenda);
                }
                Step::Spread { pool, ref pieces } => {
                    let end = self.pools[pool.0 as usize].lanes().queue(now, pieces, &mut self.jitter);
                    (at, service) = (now.max(end - pieces.lead), pieces.time - pieces.lead);
                }
                Step::Move { bytes, ref hops, at_least } => {
                    let task = &mut self.tasks[id as usize];
                    (task.next, task.left) = (next, bytes);
                    self.send_next_chunk(id, bytes, route.hops_of(hops), at_least);
                    return None;
                }
                Step::Fork { len, window } => self.fork(id, next, len, window, route)?,
                // Outside a fork, a branch is just its stages.
                Step::Branch { .. } => {}
            }
            if TRACED {
                self.trails[id as usize].note(stage.label, at, service);
            }
            next += 1;
        }
        if at == now || (next as usize == stages.len() && self.may_end_early(id)) {
            return Some(at);
        }
        let task = &mut self.tasks[id as usize];
        task.next = next;
        self.agenda.ring_by(at, &mut task.armed, Alarm::Task(id));
        None
    }

    /// A lane that has no further branch to run needs no timer of its own: its fork only has to know when it ends.
    #[inline]
    fn may_end_early(&self, id: u32) -> bool {
        let fork = self.tasks.get(self.tasks[id as usize].parent as usize);
        fork.is_some_and(|fork| fork.next == fork.fork_end)
    }

    /// Goes on with the stage at which a task had to wait, and says when it is over, unless it must wait again.
    #[inline(never)]
    fn finish_stage(&mut self, id: u32, stage: &Stage, route: &Route) -> Option<Time> {
        let (mut end, mut service) = (self.agenda.now, Time::ZERO);
        match stage.step {
            Step::Use { pool, time, spread } => {
                service = self.jitter.draw(time, spread);
                end += service;
                self.pools[pool.0 as usize].give_at(end, &mut self.agenda);
            }
            Step::Move { bytes, ref hops, at_least } => {
                let hops = route.hops_of(hops);
                let has_arrived = self.network.has_arrived(id, hops, &mut self.tasks, &mut self.agenda);
                let task = &mut self.tasks[id as usize];
                if !has_arrived {
                    task.state = State::Moving;
                    return None;
                } else if task.left > Bytes::ZERO {
                    self.send_next_chunk(id, bytes, hops, at_least);
                    return None;
                } else if task.traced {
                    let capacity = |link: LinkId| self.network.links[link.0 as usize].capacity();
                    service = Time::from_secs(time_alone(bytes, hops, capacity)).max(at_least);
                }
            }
            _ => {}
        }
        if self.tasks[id as usize].traced {
            self.trails[id as usize].note(stage.label, end, service);
        }
        Some(end)
    }

    /// When the task has its tokens, unless it must queue to find out.
    #[inline(always)]
    fn take(&mut self, id: u32, stage: u32, pool: u32, tokens: u32) -> Option<Time> {
        let granted = self.pools[pool as usize].take(id, tokens, &mut self.agenda);
        if granted.is_none() {
            self.queue(id, stage, pool);
        }
        granted
    }

    #[inline(never)]
    fn queue(&mut self, id: u32, stage: u32, pool: u32) {
        if self.overtaking && self.jitter.coin() {
            self.pools[pool as usize].overtake(&mut self.agenda);
        }
        let task = &mut self.tasks[id as usize];
        (task.next, task.state) = (stage, State::Queued);
    }

    /// Sends what is left of a move of `bytes`, or a chunk of that.
    #[inline(always)]
    fn send_next_chunk(&mut self, id: u32, bytes: Bytes, hops: &[Hop], at_least: Time) {
        let task = &mut self.tasks[id as usize];
        let chunk = if task.left <= self.chunk || hops.is_empty() { task.left } else { self.chunk };
        (task.left.0, task.state) = (task.left.0 - chunk.0, State::Moving);
        task.ceiling =
            self.agenda.now + if chunk == bytes { at_least } else { at_least * (chunk.as_f64() / bytes.as_f64()) };
        self.network.send(id, chunk, hops, &mut self.tasks, &mut self.agenda);
    }

    /// Starts a lane for each of the first `window` branches, and returns `None` unless there are none.
    #[inline(never)]
    fn fork(&mut self, id: u32, stage: u32, len: u32, window: u32, route: &Route) -> Option<()> {
        if len == 0 {
            return Some(());
        }
        let task = &mut self.tasks[id as usize];
        (task.next, task.fork_end, task.lanes, task.floor) = (stage + 1, stage + 1 + len, 0, Time::ZERO);
        let (root, traced) = (task.root, task.traced);
        if traced {
            self.trails[id as usize].fork();
        }
        while self.tasks[id as usize].lanes < window
            && let Some((next, end)) = self.claim_branch(id, route)
        {
            self.tasks[id as usize].lanes += 1;
            let reuse = self.free_others.pop();
            let lane = self.spawn(reuse, Task { root, parent: id, next, end, traced, ..Task::BLANK });
            self.agenda.ready.push_back(lane);
        }
        None
    }

    /// The stages of the next branch of a task's open fork.
    fn claim_branch(&mut self, id: u32, route: &Route) -> Option<(u32, u32)> {
        let task = &mut self.tasks[id as usize];
        let first = Some(task.next).filter(|&next| next < task.fork_end)?;
        let branch = route.branch_at(first);
        task.next = branch.end;
        Some((branch.start, branch.end))
    }

    /// Gives a lane the next branch, or ends it at `end`. The last lane to end was the fork's critical path.
    #[inline(never)]
    fn end_branch(&mut self, lane: u32, end: Time, route: &Route) {
        let id = self.tasks[lane as usize].parent;
        if let Some(stages) = self.claim_branch(id, route) {
            let task = &mut self.tasks[lane as usize];
            (task.next, task.end) = stages;
            return self.agenda.ready.push_front(lane);
        }
        self.free_others.push(lane);
        let task = &mut self.tasks[id as usize];
        if task.traced
            && end >= task.floor
            && let Ok([trail, critical]) = self.trails.get_disjoint_mut([id as usize, lane as usize])
        {
            trail.follow(critical);
        }
        (task.lanes, task.floor) = (task.lanes - 1, task.floor.max(end));
        match task.lanes {
            0 if task.floor > self.agenda.now => self.agenda.ring_by(task.floor, &mut task.armed, Alarm::Task(id)),
            0 => self.agenda.ready.push_front(id),
            _ => {}
        }
    }
}
