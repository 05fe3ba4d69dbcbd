//! A whole text file in memory, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::Error;

/// Decoded text with `\n` line ends, and where it came from.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// The file on disk, if the text came from one.
    pub path: Option<PathBuf>,
}

impl Source {
    /// Text that is not on disk: a built-in file, a flag or a test's fixture.
    pub fn inline(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), path: None })
    }

    /// A warning if some text is not UTF-8.
    pub fn garbled(&self) -> Option<String> {
        garbled_line(&self.name, &self.text, 0)
    }

    pub fn lines<'a>(self: &'a Arc<Self>) -> impl Iterator<Item = Line<'a>> + Clone {
        self.text.split_inclusive('\n').zip(1..).scan(0, move |next, (text, number)| {
            let start = std::mem::replace(next, *next + text.len());
            Some(Line { text: text.trim_end_matches('\n'), number, start, source: self })
        })
    }

    /// Places `error` at a line, counted from 1.
    pub fn at_line(&self, line: usize, error: Error) -> Error {
        error.at_line(&self.name, line as u64, self.text.lines().nth(line.saturating_sub(1)).unwrap_or(""))
    }
}

/// A warning of the first line of `text` that lost a letter in decoding. Comments and a garbled `µs` do no harm.
pub(super) fn garbled_line(file: &str, text: &str, lines_before: u64) -> Option<String> {
    const LOST: char = char::REPLACEMENT_CHARACTER;
    let is_garbled = |line: &str| {
        let kept = line.split(" #").next().filter(|kept| !kept.starts_with('#')).unwrap_or_default();
        kept.match_indices(LOST).any(|(at, lost)| {
            let is_micro = kept[at + lost.len()..].starts_with('s') && !kept[..at].ends_with(char::is_alphabetic);
            !is_micro
        })
    };
    let line = text.contains(LOST).then(|| text.lines().position(is_garbled))?? as u64 + lines_before + 1;
    Some(format!("{file}:{line}: this text is not UTF-8, so some letters show as {LOST}; save the file as UTF-8"))
}

/// One line of a [`Source`].
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a str,
    /// Counted from 1.
    pub number: usize,
    /// The byte of the source at which it starts.
    pub start: usize,
    source: &'a Arc<Source>,
}

impl Line<'_> {
    pub fn origin(&self) -> Origin {
        let indent = self.text.len() - self.text.trim_start().len();
        Origin::new(self.source, self.start + indent..self.start + self.text.len())
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at_line(&self.source.name, self.number as u64, self.text)
    }

    /// `text` after the file and the line, as a warning shows them.
    pub fn remark(&self, text: impl std::fmt::Display) -> String {
        format!("{}:{}: {text}", self.source.name, self.number)
    }
}

/// Where a value was written. The default is nowhere: a value made by the program.
#[derive(Clone, Debug, Default)]
pub struct Origin(Option<(Arc<Source>, Range<usize>)>);

impl Origin {
    pub fn new(source: &Arc<Source>, span: Range<usize>) -> Self {
        Self(Some((Arc::clone(source), span)))
    }

    /// This place or, for a value that was written nowhere, `other`.
    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.0.is_some() { self } else { other }
    }

    /// An error that shows this place.
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.place(Error::new(message))
    }

    /// Puts `error` here, unless it has a place already.
    pub fn place(&self, error: Error) -> Error {
        let Some((source, span)) = &self.0 else { return error };
        let text = &source.text;
        let at = text.floor_char_boundary(span.start);
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let end = text[at..].find('\n').map_or(text.len(), |newline| at + newline);
        let line = text[..at].matches('\n').count() as u64 + 1;
        let numbered = source.path.is_some() || text.contains('\n');
        error.marked(
            &source.name,
            numbered.then_some(line),
            &text[start..end],
            at - start..span.end.clamp(at, end) - start,
        )
    }

    /// The path of a file that is named here: relative to the file that names it.
    pub fn resolve(&self, named: &str) -> PathBuf {
        let folder = self.0.as_ref().and_then(|(source, _)| source.path.as_deref()?.parent());
        folder.unwrap_or(Path::new("")).join(named)
    }
}
