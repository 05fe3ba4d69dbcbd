//! An amount of data.

use std::{fmt, str::FromStr};

use super::number::{bad_unit, compact, split_quantity};

/// A size or an offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

impl Bytes {
    pub const ZERO: Self = Self(0);

    #[inline]
    pub const fn kib(count: u64) -> Self {
        Self(count << 10)
    }

    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    pub const fn gib(count: u64) -> Self {
        Self(count << 30)
    }

    #[inline]
    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }

    /// In the largest unit that loses nothing of it.
    pub fn exact(self) -> String {
        Some(self.to_string()).filter(|short| short.parse() == Ok(self)).unwrap_or_else(|| format!("{} B", self.0))
    }

    #[inline]
    pub fn is_multiple_of(self, grain: Self) -> bool {
        self.0.is_multiple_of(grain.0)
    }
}

/// The bytes in one `unit`. A bare `K`, `M` or `G` is binary, as in gdsio and fio.
pub(super) fn scale_of(unit: &str) -> Option<f64> {
    let unit = unit.to_ascii_lowercase();
    if matches!(unit.as_str(), "b" | "byte" | "bytes") {
        return Some(1.0);
    }
    let power = "kmgtp".find(unit.get(..1)?)? as i32 + 1;
    match &unit[1..] {
        "" | "i" | "ib" => Some(1024_f64.powi(power)),
        "b" => Some(1000_f64.powi(power)),
        _ => None,
    }
}

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (value, unit) = split_quantity(text, "1 MiB")?;
        let scale = if value == 0.0 && unit.is_empty() { Some(1.0) } else { scale_of(unit) };
        let bytes = value * scale.ok_or_else(|| bad_unit(text, unit, "B, KiB, MiB, GiB, TiB, kB, MB, GB, TB"))?;
        if bytes > (1_u64 << 62) as f64 {
            return Err(format!("`{text}` is beyond the limit of 4096 PiB"));
        }
        Ok(Self(bytes.round() as u64))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() / 10).min(5);
        let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power as usize];
        f.pad(&format!("{} {unit}", compact(self.as_f64() / (1_u64 << (10 * power)) as f64)))
    }
}

impl std::ops::Add for Bytes {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::ops::AddAssign for Bytes {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Stops at zero.
impl std::ops::Sub for Bytes {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl std::ops::Mul<u64> for Bytes {
    type Output = Self;
    #[inline]
    fn mul(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }
}
