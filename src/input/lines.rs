//! A text file of any size, a line at a time: plain or compressed, in UTF-8 or UTF-16, with any line end.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::decode::{Stream, decoded, decompressed};
use super::error::{Error, Result};
use super::files::Files;
use super::pasted::tidy_output;
use super::source::Source;
use super::source::garbled_line;
use crate::units::Bytes;

/// The longest line. Minified JSON and XML are one line.
const MAX_LINE: Bytes = Bytes::mib(16);
/// The largest file that is read whole, after decompression. Traces are streamed and have no such limit.
const MAX_WHOLE: Bytes = Bytes::mib(32);
const MAX_RESULTS: Bytes = Bytes::gib(4);
const MAX_WHOLE_LINES: usize = 2_000_000;
/// How many times its own size a compressed file may grow to. Real traces grow 5 to 50 times.
const MAX_EXPANSION: u64 = 1000;
/// Below this, any expansion is harmless.
const FREE_EXPANSION: Bytes = Bytes::mib(64);
/// What is decoded at a time, and so what [`Lines::head`] shows.
const CHUNK: Bytes = Bytes::kib(256);

/// A cursor over decoded lines. Its memory does not grow with the file.
pub struct Lines {
    name: String,
    path: Option<PathBuf>,
    stream: Stream,
    /// Whole lines, decoded, with `\n` ends.
    chunk: String,
    /// Bytes after the last line end in `chunk`.
    rest: Vec<u8>,
    current: Range<usize>,
    number: u64,
    finished: bool,
    stored_size: u64,
    stored_read: Arc<AtomicU64>,
    decoded_read: u64,
    /// Drops what pasting adds.
    tidy: fn(String) -> String,
    /// A warning of the first line that was not UTF-8.
    pub garbled: Option<String>,
}

impl Lines {
    /// The lines of another tool's output or of a table.
    pub fn open(files: &dyn Files, path: &Path) -> Result<Self> {
        Self::of_file(files, path, tidy_output)
    }

    /// The same for something that is not a named file, such as standard input.
    pub fn new(name: impl Into<String>, stored: impl Read + Send + 'static) -> Result<Self> {
        Self::of_stream(name.into(), Box::new(stored), tidy_output)
    }

    fn of_file(files: &dyn Files, path: &Path, tidy: fn(String) -> String) -> Result<Self> {
        let name = path.display().to_string();
        let file = files.open(path).map_err(|cause| unreadable(&name, &cause))?;
        let stored_size = files.size(path).unwrap_or(0);
        Ok(Self { path: Some(path.to_owned()), stored_size, ..Self::of_stream(name, file, tidy)? })
    }

    fn of_stream(name: String, stored: Stream, tidy: fn(String) -> String) -> Result<Self> {
        let stored_read = Arc::new(AtomicU64::new(0));
        let stream = decompressed(Box::new(Counted(stored, Arc::clone(&stored_read)))).map(decoded);
        let mut lines = Self {
            stream: stream.map_err(|cause| unreadable(&name, &cause))?,
            name,
            path: None,
            chunk: String::new(),
            rest: Vec::new(),
            current: 0..0,
            number: 0,
            finished: false,
            stored_size: 0,
            stored_read,
            decoded_read: 0,
            tidy,
            garbled: None,
        };
        lines.refill()?;
        // In UTF-16, every other byte of plain text is zero.
        let zeros: Vec<bool> = lines.chunk.chars().take(8).map(|letter| letter == '\0').collect();
        if zeros.len() > 2 && zeros.windows(2).all(|pair| pair[0] != pair[1]) {
            let order = if zeros[0] { "BE" } else { "LE" };
            let help = format!("save it as UTF-8, or convert it: iconv -f UTF-16{order} -t UTF-8 FILE > NEW");
            return Err(lines.fault("the file is UTF-16 without a byte-order mark".to_owned(), &help));
        }
        Ok(lines)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a stored file, which can be read again.
    pub fn is_file(&self) -> bool {
        self.stored_size > 0
    }

    /// The first lines, for telling the format. Call it before [`Self::advance`].
    pub fn head(&self) -> &str {
        &self.chunk
    }

    /// Moves to the next line, or returns false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        while self.current.end == self.chunk.len() {
            if self.finished {
                return Ok(false);
            }
            self.refill()?;
        }
        let ahead = &self.chunk[self.current.end..];
        let length = ahead.find('\n').map_or(ahead.len(), |end| end + 1);
        self.current = self.current.end..self.current.end + length;
        self.number += 1;
        Ok(true)
    }

    /// The current line, without the blanks round it. A leading tab stays, since it can end an empty cell.
    pub fn text(&self) -> &str {
        self.chunk[self.current.clone()].trim_end().trim_start_matches(' ')
    }

    /// The current line's number, counted from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The file ends in the current line, with no line end.
    pub fn is_cut(&self) -> bool {
        !self.chunk[self.current.clone()].ends_with('\n')
    }

    /// The share of the file that has been read, or 0 for a pipe.
    pub fn progress(&self) -> f64 {
        if self.stored_size == 0 { 0.0 } else { (self.stored() as f64 / self.stored_size as f64).min(1.0) }
    }

    /// Puts `error` at the current line.
    pub fn place(&self, error: Error) -> Error {
        error.at_line(&self.name, self.number.max(1), self.text())
    }

    /// An error which says that the file is not `wanted`, at its first line of text.
    pub fn unrecognised(&self, wanted: &str) -> Error {
        match self.chunk.lines().zip(1..).find(|(text, _)| !text.trim().is_empty()) {
            None => Error::new("the file is empty").at_line(&self.name, 1, ""),
            Some(_) if self.chunk.contains('\0') => {
                Error::new("the file is binary, not text").at_line(&self.name, 1, "")
            }
            Some((text, line)) => {
                Error::new(format!("this is not recognised as {wanted}")).at_line(&self.name, line, text)
            }
        }
    }

    /// The whole text. Call it before [`Self::advance`].
    pub fn into_source(mut self) -> Result<Arc<Source>> {
        let text = self.all_text(MAX_WHOLE)?;
        if text.lines().nth(MAX_WHOLE_LINES).is_some() {
            return Err(
                Error::new(format!("the file has more lines than the limit of {MAX_WHOLE_LINES}")).in_file(self.name)
            );
        }
        Ok(Arc::new(Source { name: self.name, text, path: self.path }))
    }

    /// The same for saved results, which are far longer than any file that people write.
    pub fn into_long_text(mut self) -> Result<String> {
        self.all_text(MAX_RESULTS)
    }

    fn all_text(&mut self, most: Bytes) -> Result<String> {
        let mut text = std::mem::take(&mut self.chunk);
        while !self.finished {
            self.refill()?;
            text.push_str(&self.chunk);
            if text.len() as u64 > most.0 {
                return Err(Error::new(format!("the file is larger than the limit of {most}")).in_file(&self.name));
            }
        }
        Ok(text)
    }

    fn stored(&self) -> u64 {
        self.stored_read.load(Ordering::Relaxed)
    }

    fn refill(&mut self) -> Result<()> {
        let end = loop {
            let searched = self.rest.len().saturating_sub(1);
            self.read_more()?;
            if self.finished {
                break self.rest.len();
            }
            // A final carriage return waits, in case a line feed follows it.
            let fresh = self.rest[searched..].strip_suffix(b"\r").unwrap_or(&self.rest[searched..]);
            if let Some(last) = fresh.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')) {
                break searched + last + 1;
            }
            if self.rest.len() as u64 > MAX_LINE.0 {
                return Err(self.fault(format!("a line is longer than the limit of {MAX_LINE}"), "give a text file"));
            }
        };
        let mut text = String::from_utf8_lossy(&self.rest[..end]).into_owned();
        if text.contains('\r') {
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
        }
        // DOS's end-of-file mark.
        text.truncate(text.trim_end_matches('\u{1a}').len());
        self.garbled = self.garbled.take().or_else(|| garbled_line(&self.name, &text, self.number));
        self.chunk = (self.tidy)(text);
        self.rest.drain(..end);
        self.current = 0..0;
        Ok(())
    }

    fn read_more(&mut self) -> Result<()> {
        let before = self.rest.len();
        let count = match self.stream.by_ref().take(CHUNK.0).read_to_end(&mut self.rest) {
            Ok(count) => count as u64,
            Err(cause) if cause.raw_os_error().is_some() => return Err(unreadable(&self.name, &cause)),
            Err(cause) => {
                self.number += self.rest[before..].iter().filter(|byte| **byte == b'\n').count() as u64;
                let message = format!("the compressed data is damaged or cut short: {cause}");
                return Err(self.fault(message, "copy the file again, or decompress what is left of it"));
            }
        };
        self.finished = count < CHUNK.0;
        self.decoded_read += count;
        if self.decoded_read > FREE_EXPANSION.0 && self.decoded_read / MAX_EXPANSION > self.stored() {
            let message = format!("the file expands beyond the limit of {MAX_EXPANSION} times its size");
            return Err(self.fault(message, "if it is what you meant to give, decompress it first"));
        }
        Ok(())
    }

    fn fault(&self, message: String, help: &str) -> Error {
        Error::new(message).help(help).at_line(&self.name, self.number + 1, "")
    }
}

impl Source {
    /// Reads another tool's output or a table, whole.
    pub fn read(files: &dyn Files, path: &Path) -> Result<Arc<Self>> {
        Lines::open(files, path)?.into_source()
    }

    /// Reads a file whose parser knows best what pasting has added to it, as TOML's does.
    pub fn read_verbatim(files: &dyn Files, path: &Path) -> Result<Arc<Self>> {
        Lines::of_file(files, path, std::convert::identity)?.into_source()
    }
}

fn unreadable(name: &str, cause: &std::io::Error) -> Error {
    Error::new(format!("cannot read {name}: {cause}"))
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(into).inspect(|count| _ = self.1.fetch_add(*count as u64, Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use super::*;

    fn lines_of(bytes: Vec<u8>) -> Result<Vec<String>> {
        let mut lines = Lines::new("test", Cursor::new(bytes))?;
        let mut all = Vec::new();
        while lines.advance()? {
            all.push(lines.text().to_owned());
        }
        Ok(all)
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_lines_across_chunks() {
        let wanted: Vec<String> = (0..70_000).map(|n| format!("{n} \u{b5}s")).collect();
        for end in ["\n", "\r\n", "\r"] {
            let text = wanted.join(end);
            let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
            let saved = [
                format!("\u{feff}{text}{end}").into_bytes(),
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
                zstd::encode_all(text.as_bytes(), 1).unwrap(),
                gzip(&utf16),
            ];
            for bytes in saved {
                assert!(lines_of(bytes).unwrap() == wanted);
            }
        }
    }

    #[test]
    fn what_pasting_adds_is_dropped_and_the_lines_keep_their_numbers() {
        let pasted = "```text\n\u{1b}[1;4mGPU0\u{1b}[0m\u{a0}X\n```\n";
        assert_eq!(lines_of(pasted.into()).unwrap(), ["", "GPU0 X", ""]);
    }

    #[test]
    fn a_line_end_split_between_chunks_counts_once() {
        let text = format!("{}\r\nb\r\n", "a".repeat(CHUNK.0 as usize - 1));
        assert_eq!(lines_of(text.into_bytes()).unwrap().len(), 2);
    }

    #[test]
    fn endless_lines_bombs_and_cut_archives_are_refused() {
        let endless = Lines::new("zero", std::io::repeat(0)).err().unwrap();
        assert!(endless.message().contains("longer than"));
        let line = "a".repeat(1 << 20) + "\n";
        let bomb = zstd::encode_all(line.as_bytes(), 1).unwrap().repeat(100);
        assert!(lines_of(bomb).unwrap_err().message().contains("expands"));
        let whole = gzip("some text\n".repeat(1000).as_bytes());
        assert!(lines_of(whole[..whole.len() - 9].to_vec()).unwrap_err().message().contains("cut short"));
    }
}
