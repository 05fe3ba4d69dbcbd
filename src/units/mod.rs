//! Bytes, times, rates and PCIe links as types, parsed and printed.
//!
//! Every `FromStr` error is a whole sentence fragment that names the cause and the fix.

mod bytes;
mod number;
mod pcie;
mod rate;
mod time;

pub use bytes::Bytes;
pub use number::{compact, parse_number, significant};
pub use pcie::Pcie;
pub use rate::{PerSecond, Rate};
pub use time::Time;

/// The direction of an I/O, as the application sees it: a read moves data towards the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Read,
    Write,
}

impl Op {
    pub fn word(self) -> &'static str {
        if self == Self::Read { "read" } else { "write" }
    }
}

#[cfg(test)]
mod tests;
