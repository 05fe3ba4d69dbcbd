//! Instants and durations.

use std::{fmt, str::FromStr};

use super::number::{bad_unit, compact, split_quantity};

/// An instant or a duration in whole picoseconds. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

impl Time {
    pub const ZERO: Self = Self(0);
    /// Later than any event.
    pub const NEVER: Self = Self(u64::MAX);
    /// The longest time that can be written or simulated: 100 days, half of what the type holds.
    pub const LIMIT: Self = Self::secs(100 * 86_400);

    pub const fn nanos(count: u64) -> Self {
        Self(count.saturating_mul(1_000))
    }

    pub const fn micros(count: u64) -> Self {
        Self(count.saturating_mul(1_000_000))
    }

    pub const fn millis(count: u64) -> Self {
        Self(count.saturating_mul(1_000_000_000))
    }

    pub const fn secs(count: u64) -> Self {
        Self(count.saturating_mul(1_000_000_000_000))
    }

    #[inline]
    pub fn from_secs(seconds: f64) -> Self {
        Self((seconds * 1e12 + 0.5) as u64)
    }

    #[inline]
    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e12
    }

    #[inline]
    pub fn as_micros(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (value, unit) = split_quantity(text, "80 us")?;
        let scale = match unit.to_lowercase().as_str() {
            "" if value == 0.0 => 1.0,
            "ns" | "nsec" => 1e-9,
            // The micro sign and the Greek letter look alike, and keyboards give either. A Windows code page's is lost.
            "us" | "\u{b5}s" | "\u{3bc}s" | "\u{fffd}s" | "usec" | "usecs" => 1e-6,
            "ms" | "msec" => 1e-3,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            _ => return Err(bad_unit(text, unit, "ns, us, ms, s, min, h, d")),
        };
        match Self::from_secs(value * scale) {
            time if time <= Self::LIMIT => Ok(time),
            _ => Err(format!("`{text}` is beyond the limit of 100 days")),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, unit) = match self.as_secs() {
            seconds if seconds >= 1.0 || self.0 == 0 => (1.0, "s"),
            seconds if seconds >= 1e-3 => (1e3, "ms"),
            seconds if seconds >= 1e-6 => (1e6, "us"),
            _ => (1e9, "ns"),
        };
        f.pad(&format!("{} {unit}", compact(self.as_secs() * scale)))
    }
}

impl std::ops::Add for Time {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::ops::AddAssign for Time {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::ops::Sub for Time {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl std::ops::Mul<f64> for Time {
    type Output = Self;
    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as u64)
    }
}
