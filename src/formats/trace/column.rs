//! One column of a table of I/Os.

use super::number::{MICROSECOND, MILLISECOND, NANOSECOND, SECOND};
use crate::input::settings::words;
use crate::units::{Bytes, Time};

/// Windows counts time in these, from 1601.
pub const TICK: Time = Time::nanos(100);

pub fn guessed_time(unit: Option<Time>) -> String {
    let unit = unit.unwrap_or_default();
    format!("the file gives no unit of time, so 1 is taken as {unit}; --time-unit (`time_unit`) overrides that")
}

/// A column's meaning, and the unit that its name gives.
#[derive(Clone, Copy, Default)]
pub struct Column {
    pub role: Option<Role>,
    pub time_unit: Option<Time>,
    pub byte_unit: Option<Bytes>,
}

impl Column {
    pub fn named(name: &str) -> Self {
        let whole = Self {
            role: Role::named(name),
            byte_unit: ["lba", "sector", "sectors"].contains(&name).then_some(SECTOR),
            time_unit: None,
        };
        let Some((stem, unit)) = name.rsplit_once('_').filter(|_| whole.role.is_none()) else { return whole };
        let time_unit = match unit {
            "ticks" => Some(TICK),
            "nanoseconds" => Some(NANOSECOND),
            "microseconds" => Some(MICROSECOND),
            "milliseconds" => Some(MILLISECOND),
            "seconds" => Some(SECOND),
            _ => format!("1 {unit}").parse().ok(),
        };
        let byte_unit = if unit == "sectors" { Some(SECTOR) } else { format!("1 {unit}").parse().ok() };
        let role = Role::named(stem).filter(|role| match role {
            Role::Time | Role::Latency => time_unit.is_some(),
            Role::Offset | Role::Size => byte_unit.is_some(),
            _ => ["id", "name", "number"].contains(&unit),
        });
        Self { role, time_unit, byte_unit }
    }
}

words! {
    pub enum Role {
        Time = "time",
        Op = "op",
        Offset = "offset",
        Size = "size",
        Thread = "thread",
        /// Both a thread and a file.
        Device = "device",
        File = "file",
        Gpu = "gpu",
        Latency = "latency",
    }
}

impl Role {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "time" | "timestamp" | "time_stamp" | "ts" | "t" | "start" | "start_time" | "arrival" => Self::Time,
            "op" | "operation" | "opcode" | "type" | "iotype" | "io_type" | "rw" | "r_w" | "direction" => Self::Op,
            "offset" | "lba" | "sector" | "address" | "file_offset" => Self::Offset,
            "size" | "length" | "len" | "bytes" | "sectors" | "io_size" | "iosize" => Self::Size,
            "thread" | "tid" | "stream" | "worker" => Self::Thread,
            "device" | "disk" | "disknumber" | "volume" | "volumeid" | "asu" | "lun" => Self::Device,
            "file" | "filename" | "path" => Self::File,
            "gpu" | "rank" => Self::Gpu,
            "latency" | "duration" | "responsetime" | "response_time" => Self::Latency,
            _ => return None,
        })
    }
}

pub const SECTOR: Bytes = Bytes(512);
