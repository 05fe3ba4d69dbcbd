//! Streamed readers of I/O traces. A new format is a file here and a row of [`FORMATS`].

mod blkparse;
mod calls;
mod columns;
mod cufile_log;
mod darshan;
mod dftracer;
mod fio;
mod layout;
mod number;
mod order;
mod reader;
mod sink;
mod strace;

pub use reader::Reader;
use sink::{Io, Sink};

use crate::input::settings::settings;
use crate::input::{Error, Files, FromItem, Item, Lines, Located, Result, Value, suggest};
use crate::units::{Bytes, Op, Time};

/// One read or write of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// When it was issued, counted from the trace's first I/O. Records come in order of time.
    pub time: Time,
    pub op: Op,
    pub offset: Bytes,
    /// At most 1 TiB. Darshan and SPC traces also record calls of size 0.
    pub size: Bytes,
    /// The thread, rank or device that issued it, numbered from 0 in order of appearance.
    pub stream: u32,
    /// Its file, numbered from 0 in order of appearance.
    pub file: u32,
    /// The GPU or MPI rank, where the trace names one. All records of a stream have the same.
    pub gpu: Option<u32>,
    /// How long it took when it was recorded, where the trace says.
    pub latency: Option<Time>,
}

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

/// Turns the lines of one format into I/Os.
trait Parser: Send {
    /// Reads a line that is not blank. An error is put at that line.
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()>;

    /// The file has ended.
    fn finish(&mut self, _sink: &mut Sink) -> Result<()> {
        Ok(())
    }
}

/// Makes a parser for the file that starts with the given text.
type Start = fn(&str, &TraceOptions, &mut Sink) -> Result<Box<dyn Parser>>;

pub struct Format {
    /// The word for `format`.
    pub name: &'static str,
    pub title: &'static str,
    /// Its lines are grouped by something other than time, so it is always sorted.
    grouped: bool,
    detect: fn(&str) -> bool,
    start: Start,
}

/// In the order in which they are tried.
pub const FORMATS: &[Format] = &[
    fio::FORMAT,
    darshan::FORMAT,
    dftracer::FORMAT,
    blkparse::FORMAT,
    cufile_log::FORMAT,
    strace::FORMAT,
    layout::MSR,
    layout::ALIBABA,
    layout::TENCENT,
    layout::SPC,
    layout::MQSIM,
    layout::DISKSIM,
    layout::CSV,
];

/// The format of the trace that starts with `head`, if it is one.
pub fn detect(head: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| (format.detect)(head))
}

pub fn open(files: &dyn Files, options: &TraceOptions) -> Result<Reader> {
    let lines = Lines::open(files, &options.path()?)
        .map_err(|error| options.file.iter().fold(error, |error, file| file.origin.place(error)))?;
    read(lines, options)
}

pub fn read(lines: Lines, options: &TraceOptions) -> Result<Reader> {
    let names = || FORMATS.iter().map(|format| format.name);
    let format = match &options.format {
        Some(name) => FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            name.origin.error(format!("`{}` is not a trace format", name.value)).help(suggest(name, names()))
        })?,
        None if options.columns.is_some() => &layout::CSV,
        None => detect(lines.head()).ok_or_else(|| {
            let known = names().collect::<Vec<_>>().join(", ");
            lines
                .unrecognised("a trace")
                .help(format!("the formats are {known}; give a table a header such as time_us,op,offset,size"))
        })?,
    };
    Reader::new(lines, format, options)
}

fn malformed(wanted: &str) -> Error {
    Error::new(format!("expected {wanted}")).help("mend the line or remove it")
}

#[cfg(test)]
mod tests;
