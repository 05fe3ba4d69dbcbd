//! Streamed readers of I/O traces. A new format is a file here and a row of [`FORMATS`].

mod blkparse;
mod calls;
mod column;
mod columns;
mod cufile_log;
mod darshan;
mod dftracer;
mod fio;
mod layout;
mod number;
mod options;
mod order;
mod reader;
mod record;
mod sink;
mod strace;

pub use options::TraceOptions;
pub use reader::Reader;
pub use record::Record;
use sink::{Io, Sink};

use crate::input::{Error, Files, Lines, Result, suggest};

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
