//! Where a PCI function is.

use std::fmt;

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
