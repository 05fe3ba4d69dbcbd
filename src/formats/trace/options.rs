//! How a trace file is read.

use crate::input::settings::settings;
use crate::input::{FromItem, Item, Located, Result, Value};
use crate::units::{Bytes, Time};

settings! {
    /// How a trace file is read.
    pub struct TraceOptions {
        /// The trace: plain, gzip or zstd.
        file: Option<Located<String>>;
        /// Its format, in place of the one that its content suggests.
        format: Option<Located<String>>;
        /// What 1 means in a table's time column: `"ms"`, `"100 ns"`.
        time_unit: Option<Located<Unit<Time>>>;
        /// What 1 means in a table's offset column: `"512 B"`.
        offset_unit: Option<Located<Unit<Bytes>>>;
        /// What 1 means in a table's size column.
        size_unit: Option<Located<Unit<Bytes>>>;
        /// A table's columns in order: `time`, `op`, `offset`, `size`, `thread`, `device`, `file`, `gpu`, `latency`, or `-` to skip one.
        columns: Option<Located<Vec<String>>>;
        /// What a table's op column holds for a read, where it is a number.
        read_flag: Option<u32>;
        /// Keeps only the files or devices whose name holds one of these. `*` stands for any text.
        include: Vec<String>;
        /// Drops the files or devices whose name holds one of these.
        exclude: Vec<String>;
        /// Sorts the whole trace by time first, in temporary files, for one that is far out of order.
        sort: bool;
    }
}

/// A quantity above zero, whose number may be left out: `"ms"` or `"100 ns"`. A bare size is in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Unit<T>(pub T);

impl<T: FromItem + Default + PartialEq> FromItem for Unit<T> {
    fn from_item(item: &Item) -> Result<Self> {
        let written = item.as_text().map_or_else(|| item.to_json().to_string(), str::to_owned);
        let spelled = |text: String| T::from_item(&Item { value: Value::Text(text), ..item.clone() });
        let unit = match written.starts_with(char::is_alphabetic) {
            true => spelled(format!("1 {written}").replace("sectors", "sector").replace("1 sector", "512 B"))?,
            false => spelled(format!("{written} B")).or_else(|_| T::from_item(item))?,
        };
        if unit == T::default() { Err(item.origin.error("a unit cannot be zero")) } else { Ok(Self(unit)) }
    }

    fn schema() -> serde_json::Value {
        T::schema()
    }
}

impl TraceOptions {
    /// Reads a job's `trace`: a file name, or a table of options.
    pub fn read(item: &Item) -> Result<Self> {
        match item.value {
            Value::Text(_) => {
                Ok(Self { file: FromItem::from_item(item)?, origin: item.origin.clone(), ..Self::default() })
            }
            _ => Self::from_item(item),
        }
    }

    /// The trace's path, relative to the file that names it.
    pub fn path(&self) -> Result<std::path::PathBuf> {
        let file = self
            .file
            .as_ref()
            .ok_or_else(|| self.origin.error("the trace names no file").help("add file = \"...\""))?;
        Ok(file.origin.resolve(file))
    }
}
