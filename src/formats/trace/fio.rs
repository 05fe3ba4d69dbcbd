//! fio's `write_iolog`, versions 2 and 3.

use super::format::{Format, Parser, malformed};
use super::number::{MICROSECOND, Stamp, bytes, stamp};
use super::sink::{Io, Sink};
use crate::input::{Error, Result};
use crate::units::{Bytes, Op};

pub const FORMAT: Format = Format {
    name: "fio",
    title: "fio iolog",
    grouped: false,
    detect: |head| head.lines().take(20).any(|line| version(line).is_some()),
    start: |_, _, _| Ok(Box::new(Iolog::default())),
};

/// fio ignores a shorter wait, in microseconds.
const SHORTEST_WAIT: u64 = 100;

#[derive(Default)]
struct Iolog {
    version: Option<u8>,
    /// Version 2's only clock: the sum of its waits.
    waited: Stamp,
}

fn version(line: &str) -> Option<u8> {
    match line.to_ascii_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        ["fio", "version", number, "iolog"] => number.parse().ok(),
        _ => None,
    }
}

/// The text before the last word, and that word. File names can hold blanks, so lines are read from the right.
fn last_word(text: &str) -> (&str, &str) {
    text.rsplit_once([' ', '\t']).map_or(("", text), |(rest, word)| (rest.trim_end(), word))
}

impl Parser for Iolog {
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()> {
        let (rest, length) = last_word(line);
        let is = |word: &str, names: &[&str]| names.iter().any(|name| word.eq_ignore_ascii_case(name));
        if is(length, &["iolog"]) {
            self.version = version(line).filter(|version| (2..=3).contains(version));
            return self.version.map(drop).ok_or_else(|| Error::new("only versions 2 and 3 of fio's iolog are read"));
        }
        let Some(version) = self.version else { return sink.skip("above the iolog's first line") };
        if is(length, &["add", "open", "close"]) || line.starts_with('#') {
            return Ok(());
        }
        let (rest, offset) = last_word(rest);
        let (rest, action) = last_word(rest);
        let (time, file) = match rest.split_once([' ', '\t']) {
            Some((time, file)) if version == 3 => (stamp(time, MICROSECOND)?, file.trim_start()),
            None if version == 3 => return Err(malformed("`time file action offset length`")),
            _ => (self.waited, rest),
        };
        let op = match action {
            _ if is(action, &["read"]) => Op::Read,
            _ if is(action, &["write"]) => Op::Write,
            _ if is(action, &["trim", "sync", "datasync", "sync_file_range"]) => {
                return sink.skip("with a trim or sync");
            }
            _ if is(action, &["wait"]) => {
                let micros: u64 = offset.parse().map_err(|_| malformed("a wait in whole microseconds"))?;
                self.waited +=
                    if micros < SHORTEST_WAIT { 0 } else { Stamp::from(micros) * Stamp::from(MICROSECOND.0) };
                return Ok(());
            }
            _ => return Err(malformed("a file, then read, write, trim, sync or wait, an offset and a length")),
        };
        let (offset, size) = (bytes(offset, Bytes(1))?, bytes(length, Bytes(1))?);
        if size == Bytes::ZERO {
            return Err(malformed("a length above zero"));
        }
        sink.io(Io { time, op, offset, size, stream: "0", file, gpu: None, latency: None })
    }
}
