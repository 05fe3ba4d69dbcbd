//! Reads what the next events will need, so that it is in the cache when they run. It changes no result.
//!
//! An event follows a chain from link to share, task, stage, hop and link again. In a large cluster each step misses
//! the cache, and each must wait for the one before. Taking one step for a whole batch of events lets their misses
//! overlap.

use std::hint::black_box;

use super::agenda::Alarm;
use super::stages::World;
use super::task::State;
use super::{Route, Stage, Step};

/// With fewer tasks than this, all of them stay in the cache anyway.
pub const WORTHWHILE_TASKS: usize = 4096;

/// How many timers are read ahead at once.
const BATCH: usize = 48;

/// Lists that are reused from batch to batch.
#[derive(Default)]
pub struct Prefetcher {
    timers: usize,
    links: Vec<u32>,
    tasks: Vec<u32>,
    /// Routes, and the stage that each runs next.
    places: Vec<(u32, u32)>,
}

fn read<T>(items: impl IntoIterator<Item = T>, field: impl Fn(T) -> u64) {
    black_box(items.into_iter().fold(0, |sum, item| sum ^ field(item)));
}

impl Prefetcher {
    #[inline(never)]
    pub fn before_timer(&mut self, world: &World, routes: &[Route]) {
        self.timers += 1;
        if !self.timers.is_multiple_of(BATCH) {
            return;
        }
        self.prefetch_tasks(world);
        self.prefetch_stages(world, routes);
        self.prefetch_resources(world, routes);
    }

    /// From the timers to the tasks that they will wake.
    fn prefetch_tasks(&mut self, world: &World) {
        let (Self { links, tasks, .. }, network) = (self, &world.network);
        links.clear();
        tasks.clear();
        for (_, alarm) in world.agenda.timers.iter().take(BATCH) {
            match alarm {
                Alarm::Task(task) => tasks.push(task),
                Alarm::Link(link) => links.push(link),
                Alarm::Pool(_) => {}
            }
        }
        read(&*links, |&link| network.links[link as usize].touch());
        tasks.extend(links.iter().filter_map(|&link| network.first_to_leave(link)).map(|share| share.owner.task));
        read(&*links, |&link| network.touch_shares(link));
        read(&*tasks, |&task| world.tasks[task as usize].touch());
    }

    /// From those tasks to their next stages.
    fn prefetch_stages(&mut self, world: &World, routes: &[Route]) {
        let Self { tasks, places, .. } = self;
        let routed = tasks.iter().map(|&task| &world.tasks[task as usize]).filter(|task| task.state != State::Timer);
        places.clear();
        places.extend(routed.map(|task| (task.root, task.next + u32::from(task.state == State::Moving))));
        read(&*places, |&(root, _)| routes[root as usize].stages.len() as u64);
        let stage = |root: u32, index: u32| routes[root as usize].stages.get(index as usize);
        let label = |stage: Option<&Stage>| stage.map_or(0, |stage| stage.label.0.into());
        read(&*places, |&(root, next)| {
            label(stage(root, next.wrapping_sub(1))) ^ label(stage(root, next)) ^ label(stage(root, next + 1))
        });
    }

    /// From those stages to the links and pools that they name.
    fn prefetch_resources(&mut self, world: &World, routes: &[Route]) {
        let (Self { links, places, .. }, network) = (self, &world.network);
        links.clear();
        let mut sum = 0;
        for &(root, next) in &*places {
            match routes[root as usize].stages.get(next as usize).map(|stage| &stage.step) {
                Some(Step::Use { pool, .. } | Step::Take { pool, .. } | Step::Give { pool, .. }) => {
                    sum ^= world.pools[pool.0 as usize].touch();
                }
                Some(Step::Move { hops, .. }) => {
                    links.extend(routes[root as usize].hops_of(hops).iter().map(|hop| hop.link.0));
                }
                _ => {}
            }
        }
        black_box(sum);
        read(&*links, |&link| network.links[link as usize].touch());
        read(&*links, |&link| network.first_to_leave(link).map_or(0, |share| share.owner.task.into()));
    }
}
