//! A tool's command line, among prompts and output.

use crate::input::Line;

/// The most lines that one command is continued over.
const MAX_LINES: usize = 200;

/// A command's options in order, without their dashes. One that has no value has an empty one.
#[derive(Clone, Default)]
pub struct Command {
    pub options: Vec<(String, String)>,
}

impl Command {
    /// The command that starts on the first of `lines`, if it runs `program` with options.
    pub fn at(lines: &[Line], program: &str) -> Option<Self> {
        lines.first().filter(|line| line.text.contains(program))?;
        let is_continued = |line: &&Line| line.text.trim_end().ends_with('\\');
        let length = lines.iter().take(MAX_LINES).take_while(is_continued).count() + 1;
        let joined: Vec<&str> =
            lines.iter().take(length).map(|line| line.text.trim_end().trim_end_matches('\\')).collect();
        Self::of(&joined.join(" "), program)
    }

    pub fn of(text: &str, program: &str) -> Option<Self> {
        // Word processors turn two hyphens into a dash.
        let text = text.replace(['\u{2013}', '\u{2014}'], "--");
        let words: Vec<&str> = text.split_whitespace().map(|word| word.trim_matches(['`', '"', '\''])).collect();
        // elbencho also takes its paths first.
        let takes_a_path = program == "elbencho" && words.iter().any(|word| word.starts_with('-'));
        let runs = |pair: &[&str]| {
            pair[0].rsplit(['/', '$', '#', '>']).next() == Some(program)
                && (pair[1].starts_with('-') || (takes_a_path && pair[1].contains('/')))
        };
        let start = words.windows(2).position(runs)? + 1;
        let ends = |word: &str| word.starts_with(['|', '>', '&', ';', '#']) || word.starts_with("2>");
        let mut words = words[start..].iter().take_while(|word| !ends(word)).peekable();
        let mut options = Vec::new();
        while let Some(word) = words.next() {
            let Some(option) = word.strip_prefix('-').map(|option| option.trim_start_matches('-')) else { continue };
            let attached =
                option.split_at_checked(1).filter(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
            let (name, value) = (option.split_once('=').or(attached.filter(|_| !word.starts_with("--"))))
                .unwrap_or_else(|| (option, words.next_if(|next| !next.starts_with('-')).map_or("", |next| next)));
            options.push((name.to_owned(), value.trim_matches(['"', '\'', ';']).to_owned()));
        }
        Some(Self { options })
    }

    /// The last value of an option that has several `names`.
    pub fn value(&self, names: &[&str]) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.value(names).is_some()
    }
}
