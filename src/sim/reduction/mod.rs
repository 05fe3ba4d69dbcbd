//! Simulating less than all of a large run: a few nodes of each group, and a part of each long transfer.

mod doubts;
mod sample;
mod shortening;

pub use doubts::doubts;
pub use sample::{Sample, sample_of};
pub use shortening::may_shorten;
