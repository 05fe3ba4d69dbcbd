//! The engine as its caller sees it: routes and timers go in, and events come out.

use super::agenda::{Agenda, Alarm};
use super::jitter::Jitter;
use super::pool::Pool;
use super::prefetch::{Prefetcher, WORTHWHILE_TASKS};
use super::stages::World;
use super::task::{State, Task};
use super::transfer::Network;
use super::{Event, LinkId, NONE, PoolId, Resources, Route, Span, Step};
use crate::units::{Bytes, Rate, Time};

const WHOLE: Bytes = Bytes(u64::MAX);

/// Runs routes over shared links and pools. The same calls and seed give the same events.
pub struct Engine {
    world: World,
    /// By the task that runs each.
    routes: Vec<Route>,
    /// The task that was woken last.
    woken: u32,
    prefetcher: Prefetcher,
}

impl Engine {
    pub fn new(resources: &Resources, seed: u64) -> Self {
        let world = World {
            agenda: Agenda::new(),
            network: Network::new(&resources.links),
            pools: resources.pools.iter().zip(0..).map(|(&tokens, id)| Pool::new(id, tokens)).collect(),
            jitter: Jitter::new(seed),
            chunk: WHOLE,
            overtaking: false,
            tasks: Vec::new(),
            trails: Vec::new(),
            free_roots: Vec::new(),
            free_others: Vec::new(),
        };
        Self { world, routes: Vec::new(), woken: NONE, prefetcher: Prefetcher::default() }
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.world.agenda.now
    }

    /// Sends moves in chunks of at most this size, one after another, or whole.
    pub fn set_chunk(&mut self, chunk: Option<Bytes>) {
        self.world.chunk = chunk.unwrap_or(WHOLE).max(Bytes(1));
    }

    /// Lets half of those who queue at a pool pass the one before them, as threads that wake do. In strict order, a
    /// closed loop keeps the order that it started with for ever.
    pub fn allow_overtaking(&mut self) {
        self.world.overtaking = true;
    }

    /// Only counts the work of these links, and keeps no shares on them. Every transfer on one must also cross a link
    /// that takes at least as long over it, by one port on each; and no capacity may change.
    pub fn set_outpacing(&mut self, links: impl IntoIterator<Item = LinkId>) {
        links.into_iter().for_each(|link| self.world.network.links[link.0 as usize].set_outpacing());
    }

    /// Starts `route` now, and leaves an empty, recycled one in its place.
    #[inline]
    pub fn start(&mut self, route: &mut Route, tag: u64, traced: bool) {
        let reuse = self.world.free_roots.pop();
        let root = reuse.unwrap_or(self.world.tasks.len() as u32);
        self.world.spawn(reuse, Task { tag, root, end: route.stages.len() as u32, traced, ..Task::BLANK });
        if self.routes.len() <= root as usize {
            self.routes.resize_with(root as usize + 1, Route::default);
        }
        std::mem::swap(&mut self.routes[root as usize], route);
        route.clear();
        self.world.agenda.ready.push_back(root);
    }

    /// A time in the past means now.
    pub fn set_timer(&mut self, at: Time, tag: u64) {
        let world = &mut self.world;
        let reuse = world.free_others.pop();
        let id = world.spawn(reuse, Task { tag, state: State::Timer, ..Task::BLANK });
        world.agenda.ring_by(at.max(world.agenda.now), &mut world.tasks[id as usize].armed, Alarm::Task(id));
    }

    /// Runs to the next event at or before `until`. If there is none, the clock moves to `until`, unless that is never.
    pub fn next(&mut self, until: Time) -> Option<Event> {
        loop {
            let task = if let Some(task) = self.world.agenda.ready.pop_front() {
                task
            } else {
                let Some((at, alarm)) = self.next_timer(until) else { break };
                let Some(task) = self.ring(at, alarm) else { continue };
                task
            };
            if let Some(event) = self.world.resume(task, &self.routes) {
                self.woken = task;
                return Some(event);
            }
        }
        self.world.agenda.idle_until(until);
        None
    }

    #[inline]
    fn next_timer(&mut self, until: Time) -> Option<(Time, Alarm)> {
        let world = &mut self.world;
        if world.tasks.len() >= WORTHWHILE_TASKS {
            self.prefetcher.before_timer(world, &self.routes);
        }
        world.agenda.timers.pop(until)
    }

    /// Acts on a timer unless it was superseded, and returns the task that it wakes.
    #[inline]
    fn ring(&mut self, at: Time, alarm: Alarm) -> Option<u32> {
        let World { agenda, network, pools, tasks, .. } = &mut self.world;
        let mut disarm = |armed: &mut Time| (*armed == at).then(|| (*armed, agenda.now) = (Time::NEVER, at));
        match alarm {
            Alarm::Task(id) => return disarm(&mut tasks[id as usize].armed).map(|()| id),
            Alarm::Link(id) => {
                disarm(&mut network.links[id as usize].armed)?;
                network.catch_up(LinkId(id), tasks, agenda);
            }
            Alarm::Pool(id) => {
                disarm(&mut pools[id as usize].armed)?;
                pools[id as usize].serve(agenda);
            }
        }
        None
    }

    /// The critical path of the route that has just finished, from its start to its end, if it was traced.
    /// Starting another route overwrites it.
    pub fn spans(&self) -> &[Span] {
        match self.world.tasks.get(self.woken as usize) {
            Some(task) if task.traced => &self.world.trails[self.woken as usize].spans,
            _ => &[],
        }
    }

    /// Whether nothing more will happen. With routes unfinished, that is a deadlock.
    pub fn is_idle(&self) -> bool {
        let World { agenda, network, pools, tasks, .. } = &self.world;
        let is_live = |(at, alarm)| match alarm {
            Alarm::Task(id) => tasks[id as usize].armed == at,
            Alarm::Link(id) => network.links[id as usize].armed == at,
            Alarm::Pool(id) => pools[id as usize].armed == at && pools[id as usize].waiters() > 0,
        };
        agenda.ready.is_empty() && !agenda.timers.iter().any(is_live)
    }

    /// Whether something would have ended later than the clock can count.
    pub fn overran(&self) -> bool {
        self.world.agenda.overran
    }

    /// The pools that routes are waiting for with no token promised, and how many wait for each.
    pub fn waiting(&self) -> Vec<(PoolId, u32)> {
        let waiters = self.world.pools.iter().zip(0..).map(|(pool, id)| (PoolId(id), pool.waiters()));
        waiters.filter(|&(_, count)| count > 0).collect()
    }

    /// Changes a link's capacity from now on, for the transfers in flight too. At zero they stand still.
    pub fn set_capacity(&mut self, link: LinkId, capacity: Rate) {
        let World { agenda, network, tasks, .. } = &mut self.world;
        for id in network.set_capacity(link, capacity, tasks, agenda) {
            let task = &mut tasks[id as usize];
            let route = &self.routes[task.root as usize];
            if let Step::Move { hops, .. } = &route.stages[task.next as usize].step {
                network.lower_floor(id, task, route.hops_of(hops), agenda);
            }
        }
    }

    /// The weighted bytes that a link has served up to now, transfers in flight included.
    pub fn link_work(&mut self, link: LinkId) -> f64 {
        let now = self.now();
        self.world.network.catch_up(link, &mut self.world.tasks, &mut self.world.agenda).work(now)
    }

    /// The seconds for which a link has been busy.
    pub fn link_busy(&mut self, link: LinkId) -> f64 {
        let now = self.now();
        self.world.network.catch_up(link, &mut self.world.tasks, &mut self.world.agenda).busy(now).as_secs()
    }

    /// The token-seconds for which a pool's tokens have been out.
    pub fn pool_busy(&mut self, pool: PoolId) -> f64 {
        self.world.pools[pool.0 as usize].busy(self.now())
    }
}
