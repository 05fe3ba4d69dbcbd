//! One PCI function, as a tool lists it.

use std::fmt;

use super::Device;
use super::Link;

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub domain: u32,
    pub bus: u8,
    pub slot: u8,
    pub function: u8,
}

impl Address {
    /// Reads `0000:3b:00.0` or `3b:00.0`.
    pub fn parse(text: &str) -> Option<Self> {
        let (rest, function) = text.split_once('.').filter(|(_, function)| function.len() == 1)?;
        let byte = |digits: &str| u8::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 2);
        let mut parts = rest.rsplitn(3, ':');
        Some(Self {
            slot: byte(parts.next()?)?,
            bus: byte(parts.next()?)?,
            domain: parts.next().map_or(Some(0), |domain| u32::from_str_radix(domain, 16).ok())?,
            function: function.parse().ok()?,
        })
    }

    /// One number for the domain and the bus.
    pub fn bus_number(self) -> u32 {
        self.domain << 8 | u32::from(self.bus)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{}", self.domain, self.bus, self.slot, self.function)
    }
}

impl Link {
    /// From a speed such as `16GT/s` or `32.0 GT/s PCIe`, and a width such as `x16`.
    pub(super) fn read(speed: &str, width: &str) -> Self {
        let transfers = speed.split_once("GT").and_then(|(number, _)| number.trim().parse::<f64>().ok());
        let generation = [2.5, 5.0, 8.0, 16.0, 32.0, 64.0].iter().position(|rate| Some(*rate) == transfers);
        let lanes = crate::formats::text::leading_number(width.trim().trim_start_matches('x'));
        Self {
            generation: generation.map(|index| index as u8 + 1),
            lanes: lanes.filter(|lanes| matches!(lanes, 1 | 2 | 4 | 8 | 12 | 16 | 32)).map(|lanes| lanes as u8),
        }
    }
}

pub const BRIDGE: u16 = 0x0604;
