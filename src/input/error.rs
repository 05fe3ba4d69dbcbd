//! The one error type: what is wrong, where, and how to fix it.

use std::fmt;

use unicode_width::UnicodeWidthStr;

/// The most characters of a source line that an error shows.
const EXCERPT_CHARS: usize = 160;

/// A result whose error is about the user's input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Something wrong with the input. Its `Display` shows the file, the line and the fix.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    place: Option<Place>,
    help: Option<String>,
    cancelled: bool,
}

#[derive(Clone, Debug)]
struct Place {
    file: String,
    line: Option<u64>,
    text: String,
    /// The bytes of `text` to underline.
    marked: std::ops::Range<usize>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), place: None, help: None, cancelled: false }))
    }

    pub(super) fn cancelled() -> Self {
        let mut error = Self::new("the work was cancelled");
        error.0.cancelled = true;
        error
    }

    /// Whether the work was stopped by its caller, and nothing is wrong with the input.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled
    }

    /// Says how to fix it.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Names the file. Like the other ways to place an error, it keeps a place that is already set.
    pub(crate) fn in_file(self, file: impl fmt::Display) -> Self {
        self.marked(&file.to_string(), None, "", 0..0)
    }

    /// Names the file and the line, counted from 1, and shows the line's `text`.
    pub(crate) fn at_line(self, file: &str, line: u64, text: &str) -> Self {
        self.marked(file, Some(line), text, 0..0)
    }

    pub(super) fn marked(mut self, file: &str, line: Option<u64>, text: &str, marked: std::ops::Range<usize>) -> Self {
        self.0.place.get_or_insert_with(|| Place {
            file: file.to_owned(),
            line,
            text: text.chars().take(EXCERPT_CHARS).collect(),
            marked,
        });
        self
    }

    /// What is wrong, without the place or the fix.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

/// Keeps control characters in a user's text from reaching a terminal or a picture.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.0.message))?;
        if let Some(Place { file, line, text, marked }) = &self.0.place {
            let number = line.map(|line| line.to_string()).unwrap_or_default();
            write!(f, "\n  --> {file}{}{number}", if line.is_some() { ":" } else { "" })?;
            if !text.is_empty() {
                write!(f, "\n{number:>5} | {}", printable(text.trim_end()))?;
            }
            if let (Some(before), Some(word)) = (text.get(..marked.start), text.get(marked.clone()))
                && !word.is_empty()
            {
                let indent = " ".repeat(printable(before).width());
                write!(f, "\n{:>1$} | {indent}{2}", "", number.len().max(5), "^".repeat(word.width()))?;
            }
        }
        match &self.0.help {
            Some(help) => write!(f, "\n  help: {}", printable(help)),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// Help for a word that is not among `known`: the nearest one, or else the list.
pub fn suggest<S: AsRef<str>>(word: &str, known: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 30;
    let known: Vec<S> = known.into_iter().collect();
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&word, &name.to_lowercase());
    match known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "none is defined".to_owned(),
        Some(nearest) if likeness(nearest) > 0.8 => format!("did you mean `{nearest}`?"),
        Some(_) if known.len() > MOST_LISTED => format!("use one of: {}, ...", known[..MOST_LISTED].join(", ")),
        Some(_) => format!("use one of: {}", known.join(", ")),
    }
}
