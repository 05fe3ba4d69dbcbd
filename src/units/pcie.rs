//! A PCIe link, and the payload rate that it can carry.

use std::{fmt, str::FromStr};

use super::{Bytes, Rate};

/// Framing, sequence number, header and CRC of a 64-bit write packet (pcie-bench's model).
const PACKET_OVERHEAD: f64 = 24.0;

/// A generation and a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pcie {
    pub generation: u8,
    pub lanes: u8,
}

impl Pcie {
    /// The rate in one direction after line coding, before packet overhead.
    pub fn raw_rate(self) -> Rate {
        let bits_per_lane = match self.generation {
            1 => 2.5e9 * 0.8,
            2 => 5e9 * 0.8,
            3..=5 => f64::from(1 << self.generation) * 1e9 * 128.0 / 130.0,
            _ => 64e9 * 242.0 / 256.0,
        };
        Rate(bits_per_lane / 8.0 * f64::from(self.lanes))
    }

    /// The rate of payload in one direction, in packets of at most `payload` bytes, before acknowledgements.
    pub fn useful_rate(self, payload: Bytes) -> Rate {
        let payload = payload.as_f64();
        self.raw_rate() * (payload / (payload + PACKET_OVERHEAD))
    }
}

impl FromStr for Pcie {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let squeezed = text.to_lowercase().replace("\u{fffd}x", "x").replace(['\u{d7}', '\u{fffd}'], "x");
        let squeezed = squeezed.replace([' ', '\u{a0}', '-', '_', ','], "");
        let rest = squeezed.trim_start_matches("pciexpress").trim_start_matches("pcie").trim_start_matches("gen");
        let link = rest.split_once('x').and_then(|(generation, lanes)| {
            Some(Self { generation: generation.trim_end_matches(".0").parse().ok()?, lanes: lanes.parse().ok()? })
        });
        link.filter(|link| (1..=6).contains(&link.generation) && matches!(link.lanes, 1 | 2 | 4 | 8 | 12 | 16 | 32))
            .ok_or_else(|| format!("`{text}` is not a PCIe link; write it like \"gen4 x16\" (gen1 to gen6, x1 to x32)"))
    }
}

impl fmt::Display for Pcie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("gen{} x{}", self.generation, self.lanes))
    }
}
