//! A tool's command line, among prompts and output.

use std::sync::Arc;

use super::text::{count, members};
use crate::input::{Line, Source};

/// The most lines that one command is continued over.
const MAX_LINES: usize = 200;

/// How a tool is called.
pub struct Program {
    pub names: &'static [&'static str],
    /// Its options of one letter that take no value, which may be written together.
    pub switches: &'static str,
    /// Whether the words after its name are arguments, and not prose.
    pub is_called: fn(&[&str]) -> bool,
}

pub fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic())
}

pub fn starts_with_option(words: &[&str]) -> bool {
    words.first().is_some_and(|word| is_option(word))
}

#[derive(Clone, Default)]
pub struct Command {
    /// One of the program's `names`.
    pub program: &'static str,
    pub arguments: Vec<String>,
    /// In order, without their dashes. One that has no value has an empty one.
    pub options: Vec<(String, String)>,
    pub launch: Launch,
}

/// What a launcher such as `mpirun` or `srun` was told.
#[derive(Clone, Copy, Default)]
pub struct Launch {
    pub tasks: Option<u32>,
    pub nodes: Option<u32>,
    pub tasks_per_node: Option<u32>,
}

/// A line, and the command that starts on it.
pub type Scanned<'a> = (Line<'a>, Option<Command>);

impl Program {
    /// Blank lines and a command's further ones are left out.
    pub fn scan<'a>(&self, source: &'a Arc<Source>) -> Vec<Scanned<'a>> {
        let (lines, mut scanned) =
            (Vec::from_iter(source.lines().filter(|line| !line.text.trim().is_empty())), Vec::new());
        let continued = lines.chunk_by(|line, _| line.text.trim_end().ends_with('\\'));
        for group in continued.flat_map(|group| group.chunks(MAX_LINES)) {
            let texts = Vec::from_iter(group.iter().map(|line| line.text.trim_end().trim_end_matches('\\')));
            match self.command_in(&texts.join(" ")) {
                Some(command) => scanned.push((group[0], Some(command))),
                None => scanned.extend(group.iter().map(|line| (*line, None))),
            }
        }
        scanned
    }

    pub fn command_in(&self, text: &str) -> Option<Command> {
        self.names.iter().find(|name| text.contains(*name))?;
        // Word processors turn two hyphens into a dash.
        let text = text.replace(['\u{2013}', '\u{2014}'], "--");
        let words = Vec::from_iter(text.split_whitespace().map(|word| word.trim_matches(['`', '"', '\''])));
        let ends = |word: &&str| word.starts_with(['|', '>', '&', ';', '#']) || word.starts_with("2>");
        let named = words
            .iter()
            .enumerate()
            .filter_map(|(at, word)| Some((at, *self.names.iter().find(|name| **name == base_name(word))?)));
        // A path among the arguments can end in the tool's name too, but only a few come before the tool.
        named.take(4).find_map(|(at, program)| {
            let arguments = words[at + 1..].split(ends).next()?;
            let launch = Launch::of(&words[..at]);
            let is_called = (self.is_called)(arguments) || launch.is_some() && arguments.is_empty();
            is_called.then(|| Command {
                program,
                arguments: arguments.iter().map(|word| (*word).to_owned()).collect(),
                options: options(arguments, self.switches),
                launch: launch.unwrap_or_default(),
            })
        })
    }
}

/// A program's name without its folder, a prompt that is joined to it, or the tag of its container's image.
fn base_name(word: &str) -> &str {
    let name = word.rsplit(['/', '$', '#', '>']).next().unwrap_or(word);
    name.split_once(':').filter(|(_, tag)| word.contains('/') && !tag.is_empty()).map_or(name, |(name, _)| name)
}

/// Whether a word stands for options that are not shown: the dots of a cut, or a variable such as `$OPTS`.
fn hides_options(word: &str) -> bool {
    let is_list =
        || ["OPTS", "OPTIONS", "ARGS", "FLAGS", "PARAMS", "@"].iter().any(|it| word.to_uppercase().contains(it));
    ["...", "\u{2026}", "[...]"].contains(&word) || word.starts_with('$') && !word.contains('/') && is_list()
}

fn options(arguments: &[&str], switches: &str) -> Vec<(String, String)> {
    let (mut words, mut options) = (arguments.iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let (option, is_short) = (word.trim_start_matches('-'), !word.starts_with("--"));
        if !is_option(word) {
            continue;
        }
        if is_short && option.chars().all(|letter| switches.contains(letter)) {
            options.extend(option.chars().map(|letter| (letter.to_string(), String::new())));
            continue;
        }
        let is_value = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || c == '$');
        let attached = option.split_at_checked(1).filter(|(_, rest)| is_value(rest));
        let (name, value) = (option.split_once('=').or(attached.filter(|_| is_short)))
            .unwrap_or_else(|| (option, words.next_if(|next| !next.starts_with('-')).map_or("", |next| next)));
        options.push((name.to_owned(), value.trim_matches(['"', '\'', ';']).to_owned()));
    }
    options
}

impl Launch {
    /// That of the words before a program, if a launcher is among them.
    fn of(words: &[&str]) -> Option<Self> {
        let is_launcher =
            |word: &&str| ["mpirun", "mpiexec", "srun", "aprun"].iter().any(|it| base_name(word).starts_with(it));
        let at = words.iter().rposition(is_launcher)?;
        let command = Command { options: options(&words[at + 1..], ""), ..Command::default() };
        let number = |names: &[&str]| command.value(names).and_then(count);
        // Slurm's -N counts the nodes, and the others' the tasks on each.
        let (nodes, each) = if base_name(words[at]) == "srun" { ("N", "") } else { ("", "N") };
        let mapped =
            command.value(&["map-by"]).filter(|map| map.contains(":node")).and_then(|map| map.strip_prefix("ppr:"));
        Some(Self {
            tasks: number(&["n", "np", "ntasks"]),
            nodes: number(&[nodes, "nodes"]).or_else(|| members(command.value(&["H", "host", "hosts", "nodelist"])?)),
            tasks_per_node: number(&[each, "npernode", "ppn", "perhost", "ntasks-per-node"]).or(mapped.and_then(count)),
        })
    }
}

impl Command {
    /// The warning for a tool that measures alone, if a launcher started it several times.
    pub fn copies(&self) -> Option<String> {
        let Launch { tasks, nodes, tasks_per_node } = self.launch;
        let copies = tasks.unwrap_or(nodes.unwrap_or(1).saturating_mul(tasks_per_node.unwrap_or(1)));
        (copies > 1).then(|| format!("{copies} copies ran at once, but each row is taken for one that ran alone"))
    }

    /// The warning for one that does not show all its options.
    pub fn gap(&self) -> Option<String> {
        let word = self.arguments.iter().find(|word| hides_options(word))?;
        Some(format!("`{word}` can hide options, whose defaults are assumed; paste the command as it ran"))
    }

    /// The last value of an option that has several `names`.
    pub fn value(&self, names: &[&str]) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.value(names).is_some()
    }

    /// Its options that are not among the words of `known`, with their dashes. Their values can be secrets, and stay out.
    pub fn other_options(&self, known: &str) -> Vec<String> {
        let others = self.options.iter().filter(|(name, _)| !known.split_whitespace().any(|word| word == name));
        others.map(|(name, _)| format!("{}{name}", if name.len() > 1 { "--" } else { "-" })).collect()
    }
}
