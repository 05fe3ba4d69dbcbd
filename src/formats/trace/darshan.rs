//! The text that `darshan-dxt-parser` prints.

use super::columns::op_named;
use super::format::{Format, Parser, malformed};
use super::number::{SECOND, bytes, stamp};
use super::sink::{Io, Sink};
use crate::formats::text::number_after;
use crate::input::Result;
use crate::units::{Bytes, Time};

pub const FORMAT: Format = Format {
    name: "darshan",
    title: "Darshan DXT trace",
    grouped: true,
    detect: |head| {
        head.lines()
            .any(|line| ["# DXT, file_id", "X_POSIX", "X_MPIIO"].iter().any(|mark| line.trim_start().starts_with(mark)))
    },
    start: |_, _, _| Ok(Box::new(Dxt::default())),
};

#[derive(Default)]
struct Dxt {
    /// The first module in the file. X_POSIX comes first, and X_MPIIO repeats its I/O.
    module: Option<String>,
    file: String,
    /// Rows that the block's heading announced and that have not come.
    owed: u64,
    /// Where the next I/O starts, for rows without offsets.
    position: Bytes,
}

impl Dxt {
    fn heading(&mut self, line: &str) {
        if let Some((_, name)) = line.split_once("file_name:") {
            (self.file, self.position) = (name.trim().to_owned(), Bytes::ZERO);
        } else if let Some((writes, reads)) = number_after(line, "write_count:").zip(number_after(line, "read_count:"))
        {
            self.owed = writes.saturating_add(reads);
        }
    }
}

impl Parser for Dxt {
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()> {
        if line.trim_start().starts_with('#') {
            self.heading(line);
            return Ok(());
        }
        let (row, after_osts) =
            line.split_once('[').map_or((line, ""), |(row, osts)| (row, osts.rsplit(']').next().unwrap_or("")));
        let words: Vec<&str> = row.split_whitespace().chain(after_osts.split_whitespace()).collect();
        let Some(module) = words.first().filter(|module| module.starts_with("X_")) else {
            return sink.skip("of other text");
        };
        self.owed = self.owed.saturating_sub(1);
        if self.module.get_or_insert_with(|| (*module).to_owned()) != module {
            return sink.skip("of a module that repeats the same I/O");
        }
        let is_time = |word: &str| word.contains(['.', ',']);
        let (rank, op, offset, length, start, end, thread) = match words[1..] {
            [rank, op, _, length, start, end, ref rest @ ..] if is_time(start) => {
                (rank, op, "-1", length, start, end, rest.first())
            }
            [rank, op, _, offset, length, start, end, ref rest @ ..] => {
                (rank, op, offset, length, start, end, rest.first())
            }
            _ => return Err(malformed("`module rank operation segment offset length start end`")),
        };
        let op = op_named(op).ok_or_else(|| malformed("read or write"))?;
        let gpu = Some(rank.parse().map_err(|_| malformed("a rank in the second column"))?);
        let offset = if offset == "-1" { self.position } else { bytes(offset, Bytes(1))? };
        let (size, time) = (bytes(length, Bytes(1))?, stamp(start, SECOND)?);
        let latency = u64::try_from(stamp(end, SECOND)? - time).ok().map(Time);
        self.position = offset + size;
        let stream =
            thread.filter(|thread| **thread != "N/A").map_or(rank.to_owned(), |thread| format!("{rank}/{thread}"));
        sink.io(Io { time, op, offset, size, stream: &stream, file: &self.file, gpu, latency })
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        if self.owed > 0 {
            sink.warn(format!(
                "the file ends at line {}, {} rows short of its last block: it is truncated",
                sink.line, self.owed
            ));
        }
        Ok(())
    }
}
