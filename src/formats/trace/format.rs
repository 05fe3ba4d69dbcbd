//! What the reader of each format provides.

use super::options::TraceOptions;
use super::sink::Sink;
use crate::input::{Error, Result};

/// Turns the lines of one format into I/Os.
pub(super) trait Parser: Send {
    /// Reads a line that is not blank. An error is put at that line.
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()>;

    /// The file has ended.
    fn finish(&mut self, _sink: &mut Sink) -> Result<()> {
        Ok(())
    }
}

/// Makes a parser for the file that starts with the given text.
pub(super) type Start = fn(&str, &TraceOptions, &mut Sink) -> Result<Box<dyn Parser>>;

pub struct Format {
    /// The word for `format`.
    pub name: &'static str,
    pub title: &'static str,
    /// Its lines are grouped by something other than time, so it is always sorted.
    pub(super) grouped: bool,
    pub(super) detect: fn(&str) -> bool,
    pub(super) start: Start,
}

pub(super) fn malformed(wanted: &str) -> Error {
    Error::new(format!("expected {wanted}")).help("mend the line or remove it")
}
