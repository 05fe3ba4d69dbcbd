//! Bandwidths, and operations per second.

use std::{fmt, str::FromStr};

use super::bytes::scale_of;
use super::number::{bad_unit, compact, split_quantity};
use super::{Bytes, Time};

/// Bytes per second.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Rate(pub f64);

impl Rate {
    /// No limit.
    pub const UNLIMITED: Self = Self(f64::INFINITY);

    pub fn gib_s(self) -> f64 {
        self.0 / Bytes::gib(1).as_f64()
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[inline]
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    /// How long `bytes` take at this rate.
    #[inline]
    pub fn time_for(self, bytes: Bytes) -> Time {
        Time::from_secs(bytes.as_f64() / self.0)
    }
}

impl std::ops::Mul<f64> for Rate {
    type Output = Self;
    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor)
    }
}

/// The bytes per second in one `unit`. Only the case of the `b` tells bits from bytes.
fn rate_scale(text: &str, unit: &str) -> Result<f64, String> {
    let unknown = || bad_unit(text, unit, "GB/s, GiB/s, MB/s, MiB/s, Gb/s");
    let unit: String = unit.split_whitespace().collect();
    let lower = unit.to_ascii_lowercase();
    let suffix = ["/s", "/sec", "ps"].into_iter().find(|end| lower.ends_with(end)).ok_or_else(unknown)?;
    let amount = &unit[..unit.len() - suffix.len()];
    let lower = amount.to_ascii_lowercase();
    if let Some(prefix) = lower.strip_suffix("bit").or(lower.strip_suffix("bits")) {
        return Ok(scale_of(&format!("{prefix}b")).ok_or_else(unknown)? / 8.0);
    }
    let scale = scale_of(amount).filter(|_| lower.ends_with('b')).ok_or_else(unknown)?;
    let shouted = suffix == "ps" && unit.ends_with("BPS");
    if !shouted && (amount.ends_with('B') || lower.ends_with("ib")) {
        Ok(scale)
    } else if !shouted && (suffix == "ps" || amount != lower) {
        Ok(scale / 8.0)
    } else {
        let prefix = lower.trim_end_matches('b').to_ascii_uppercase();
        Err(format!("`{unit}` could mean bytes or bits; write {prefix}B/s for bytes or {prefix}b/s for bits"))
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (value, unit) = split_quantity(text, "7 GB/s")?;
        match value * rate_scale(text, unit)? {
            rate if (1e3..=1e16).contains(&rate) => Ok(Self(rate)),
            _ => Err(format!("`{text}` is not a usable bandwidth; give one from 1 kB/s to 10 PB/s")),
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, unit) = match self.0 {
            rate if rate >= 1e12 => (1e12, "TB/s"),
            rate if rate >= 1e9 => (1e9, "GB/s"),
            rate if rate >= 1e6 => (1e6, "MB/s"),
            _ => (1e3, "kB/s"),
        };
        f.pad(&format!("{} {unit}", compact(self.0 / scale)))
    }
}

/// Operations per second: `"1.2 M/s"`, `"800k IOPS"`, `"50/s"` or a bare number. `k` and `M` are decimal.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct PerSecond(pub f64);

impl PerSecond {
    /// The time between two operations.
    #[inline]
    pub fn period(self) -> Time {
        Time::from_secs(1.0 / self.0)
    }
}

impl FromStr for PerSecond {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (value, unit) = split_quantity(text, "800 k/s")?;
        let lower = unit.to_ascii_lowercase();
        let prefix = ["iops", "ops/s", "req/s", "/s", "hz", ""].iter().find_map(|end| lower.strip_suffix(end));
        let scale = match prefix.map(str::trim) {
            Some("") => 1.0,
            Some("k") => 1e3,
            Some("m") => 1e6,
            _ => return Err(bad_unit(text, unit, "/s, k/s, M/s, IOPS")),
        };
        match value * scale {
            rate if (1e-6..=1e11).contains(&rate) => Ok(Self(rate)),
            _ => Err(format!("`{text}` is not a usable rate; give one from 0.000001 to 100,000 M per second")),
        }
    }
}

impl fmt::Display for PerSecond {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.0 {
            rate if rate >= 1e6 => format!("{} M/s", compact(rate / 1e6)),
            rate if rate >= 1e3 => format!("{} k/s", compact(rate / 1e3)),
            rate => format!("{}/s", compact(rate)),
        })
    }
}
