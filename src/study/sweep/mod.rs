//! Every variant, point and path of a scenario, on all cores and in a fixed order.

mod axes;
mod keys;
mod parallel;
mod range;
mod shard;
mod space;
mod work;

pub use axes::{Axes, SweepSpec, set_pinned};
pub use parallel::{all_cores, in_parallel};
pub use range::number_of;
pub use shard::{Part, Shard, merge};
pub use space::{Point, Space};
pub use work::{Options, Sweep, inputs_of};
