//! Log-normal waits, drawn from a table of quantiles: one random number, and no logarithm or exponential.

use std::sync::LazyLock;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use statrs::distribution::{ContinuousCDF, Normal};

use super::agenda::{picoseconds, round_up};
use crate::units::Time;

const STRATA: usize = 512;
/// Spreads beyond so many are drawn without a table.
const MAX_TABLES: usize = 32;

static NORMAL_QUANTILES: LazyLock<[f64; STRATA]> =
    LazyLock::new(|| std::array::from_fn(|stratum| normal_quantile(stratum as f64 / STRATA as f64)));

fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability.clamp(1e-15, 1.0 - 1e-15))
}

/// Turns a standard normal value into a log-normal one of mean 1.
fn log_normal(spread: f32) -> impl Fn(f64) -> f64 {
    let variance = f64::from(spread).powi(2).ln_1p();
    move |normal| (variance.sqrt() * normal - variance / 2.0).exp()
}

/// The factor at the start of each stratum, and its rise to the next.
type Table = [(f64, f64); STRATA];

pub struct Jitter {
    random: Xoshiro256PlusPlus,
    /// By the bits of the spread.
    tables: Vec<(u32, Box<Table>)>,
}

impl Jitter {
    pub fn new(seed: u64) -> Self {
        Self { random: Xoshiro256PlusPlus::seed_from_u64(seed), tables: Vec::new() }
    }

    /// A time of mean `mean`, with `spread` as its coefficient of variation.
    #[inline(always)]
    pub fn draw(&mut self, mean: Time, spread: f32) -> Time {
        if spread <= 0.0 {
            return mean;
        }
        let bits = self.random.next_u64();
        let (stratum, within) = ((bits >> 32) as usize % STRATA, f64::from(bits as u32) / 2f64.powi(32));
        let factor = match self.tables.iter().find(|table| table.0 == spread.to_bits()) {
            // The outer strata hold the tails, which no straight line follows.
            Some((_, table)) if (1..STRATA - 1).contains(&stratum) => table[stratum].0 + table[stratum].1 * within,
            _ => self.exact(spread, (stratum as f64 + within) / STRATA as f64),
        };
        round_up(picoseconds(mean) * factor)
    }

    /// A number from 0 up to `count`.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        (((self.random.next_u64() >> 32) * count as u64) >> 32) as usize
    }

    pub fn coin(&mut self) -> bool {
        self.random.next_u64() >> 63 == 1
    }

    #[cold]
    fn exact(&mut self, spread: f32, probability: f64) -> f64 {
        let factor = log_normal(spread);
        if self.tables.len() < MAX_TABLES && self.tables.iter().all(|table| table.0 != spread.to_bits()) {
            let starts = NORMAL_QUANTILES.map(|normal| factor(normal) as f32);
            let line =
                |stratum: usize| (starts[stratum].into(), (starts[(stratum + 1) % STRATA] - starts[stratum]).into());
            self.tables.push((spread.to_bits(), Box::new(std::array::from_fn(line))));
        }
        factor(normal_quantile(probability))
    }
}
