//! Streamed readers of I/O traces. A new format is a file here and a row of [`FORMATS`].

mod blkparse;
mod calls;
mod column;
mod columns;
mod cufile_log;
mod darshan;
mod dftracer;
mod fio;
mod format;
mod layout;
mod number;
mod options;
mod order;
mod reader;
mod record;
mod sink;
mod strace;

use format::Format;
pub use options::TraceOptions;
pub use reader::Reader;
pub use record::Record;

use super::foreign;
use crate::input::{Files, Lines, Result, suggest};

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
    FORMATS.iter().find(|format| (format.detect)(head)).filter(|_| foreign::json(head).is_none())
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
            let help = format!("the formats are {known}; give a table a header such as time_us,op,offset,size");
            foreign::refusal(lines.name(), lines.head()).unwrap_or_else(|| lines.unrecognised("a trace").help(help))
        })?,
    };
    Reader::new(lines, format, options)
}

#[cfg(test)]
mod tests;
