//! What changes from one I/O to the next.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rustc_hash::FxHashMap;

use super::job::Job;
use super::storage::write_state::WriteState;
use crate::engine::LinkId;

pub struct State {
    pub rng: Xoshiro256PlusPlus,
    /// Whose turn it is among equal choices: for each job, two for each client and then one for each server.
    pub turns: Vec<Vec<u32>>,
    /// By the drive's flash link.
    pub write_states: FxHashMap<LinkId, WriteState>,
    pub drives_start_full: bool,
    /// How many failures hold each link down. Empty while nothing has failed.
    pub down: Vec<u32>,
    /// Routes are being sampled for a closed form: random choices rotate instead, and background work is done inline.
    pub sampled: Option<usize>,
}

impl State {
    pub fn new(jobs: &[Job], seed: u64) -> Self {
        let turns = jobs.iter().map(|job| vec![0; 2 * job.clients.len() + job.servers.len()]).collect();
        Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            turns,
            write_states: FxHashMap::default(),
            drives_start_full: false,
            down: Vec::new(),
            sampled: None,
        }
    }
}
