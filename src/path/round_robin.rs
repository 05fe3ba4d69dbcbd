//! Taking turns over equal drives or NICs. Jobs with the same choices share one count, or they would collide.

use rustc_hash::FxHashMap;

use crate::topology::{DeviceId, Host};
use crate::units::{Bytes, Op};

/// A place in `State::turns`.
#[derive(Clone, Copy, Default)]
pub struct RoundRobin(pub usize);

/// Who takes turns over what.
#[derive(PartialEq, Eq, Hash)]
pub struct Choices {
    pub host: Host,
    /// The first of the drives or NICs, and how many they are.
    pub among: (Option<DeviceId>, usize),
    /// For drives: only like threads are dealt together, since a drive of light ones would idle beside one of heavy ones.
    pub load: Option<(Op, Bytes, u32)>,
}

#[derive(Default)]
pub struct RoundRobins {
    known: FxHashMap<Choices, RoundRobin>,
    /// The threads that have been dealt over each.
    threads: Vec<u32>,
}

impl RoundRobins {
    pub fn over(&mut self, choices: Choices) -> RoundRobin {
        *self.known.entry(choices).or_insert_with(|| {
            self.threads.push(0);
            RoundRobin(self.threads.len() - 1)
        })
    }

    /// Adds some threads, and gives the number of the first.
    pub fn deal(&mut self, over: RoundRobin, threads: u32) -> u32 {
        let first = self.threads[over.0];
        self.threads[over.0] = first.wrapping_add(threads);
        first
    }

    pub fn dealt(&self, over: RoundRobin) -> u32 {
        self.threads[over.0]
    }

    pub fn count(&self) -> usize {
        self.threads.len()
    }
}
