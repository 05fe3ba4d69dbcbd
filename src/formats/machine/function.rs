//! One PCI function, as a tool lists it.

use super::address::Address;
use super::survey::{Device, Link};

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub address: Address,
    /// Its bridge, which comes earlier in the list.
    pub parent: Option<usize>,
    /// Class and subclass, such as `0x0302`.
    pub class: Option<u16>,
    /// Whether a bridge is the upstream port of a switch, where the tool says.
    pub upstream: Option<bool>,
    /// The most that its link can do. `device.link` is what the link did when it was read.
    pub capable: Link,
    pub device: Device,
}

pub const BRIDGE: u16 = 0x0604;
