//! Seeded scenarios that mix every feature, and what must hold for all of them.
//!
//! `cargo test` takes a few. `GDSSIM_MIXES=200 GDSSIM_FIRST_MIX=1000 cargo test --test it mixes -- --nocapture` takes
//! more, from another seed on, and prints each one's error. A new feature joins the mix in `jobs.rs` or `generator.rs`.

mod agreement;
mod dice;
mod figures;
mod generator;
mod jobs;
mod laws;

use std::ops::Range;

/// The seeds to try, of which there are `quick` unless the environment asks for another number.
fn seeds(quick: u64) -> Range<u64> {
    let setting = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a whole number"));
    let first = setting("GDSSIM_FIRST_MIX").unwrap_or(0);
    first..first + setting("GDSSIM_MIXES").unwrap_or(quick)
}
