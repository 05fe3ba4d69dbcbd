//! What changes from one I/O to the next.

use std::ops::Range;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rustc_hash::FxHashMap;

use super::storage::write_state::WriteState;
use super::template::{DriveShape, ExchangeShape, Templates};
use crate::engine::{LinkId, PoolId};
use crate::units::{Bytes, Time};

/// How a run that is after the steady state starts and goes on.
#[derive(Clone, Copy)]
pub struct Steadiness {
    /// Drives have been written flat out before it.
    pub drives_start_full: bool,
    /// Hashed routes are drawn anew this often, so that no one draw stands for all.
    pub rehash_every: Time,
}

impl Default for Steadiness {
    fn default() -> Self {
        Self { drives_start_full: false, rehash_every: Time::NEVER }
    }
}

pub struct State {
    pub rng: Xoshiro256PlusPlus,
    salt: u64,
    /// By `RoundRobin`.
    pub turns: Vec<u32>,
    /// By the drive's flash link.
    pub write_states: FxHashMap<LinkId, WriteState>,
    pub steadiness: Steadiness,
    /// By the pool of a thread's read-ahead: the object and the bytes of it that have been asked for.
    pub read_ahead: FxHashMap<PoolId, (u64, Range<Bytes>)>,
    /// How many failures hold each link down. Empty while nothing has failed.
    pub down: Vec<u32>,
    /// Routes are being sampled for a closed form: random choices rotate instead, and background work is done inline.
    pub sampled: Option<usize>,
    pub drive_templates: Templates<DriveShape>,
    pub exchange_templates: Templates<ExchangeShape>,
}

impl State {
    pub fn new(round_robins: usize, seed: u64, steadiness: Steadiness) -> Self {
        Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            salt: scatter(seed.wrapping_add(1)),
            turns: vec![0; round_robins],
            write_states: FxHashMap::default(),
            steadiness,
            read_ahead: FxHashMap::default(),
            down: Vec::new(),
            sampled: None,
            drive_templates: Templates::new(),
            exchange_templates: Templates::new(),
        }
    }

    /// A draw that is the same for `number` throughout a run, and another with another seed.
    pub fn hash(&self, number: u64) -> u64 {
        scatter(number ^ self.salt)
    }

    pub fn flow_hash(&self, flow: u64, now: Time) -> u64 {
        self.hash(scatter(flow).wrapping_add(now.0 / self.steadiness.rehash_every.0))
    }
}

/// The finaliser of SplitMix64.
fn scatter(number: u64) -> u64 {
    let mixed = (number ^ (number >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}
