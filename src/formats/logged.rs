//! Takes off what a log puts before each line of a tool's output: a time, a level, a rank, a host or a pod; or a
//! quote's `>`. Lines keep their numbers.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use regex_lite::Regex;

use super::points;
use crate::input::{Error, Result, Source};
use crate::units::Bytes;

/// The most words in a prefix of no known form.
const MAX_WORDS: usize = 12;
/// The most that a file's size times its hosts may be, since it is gone through for each of them.
const MAX_REREAD: Bytes = Bytes::gib(1);

/// What no tool that is read here starts its own lines with. Its groups are the ways to name who wrote a line.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?";
    let time = format!(r"(?:(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{{2}} +\d\d? )?{clock}|\d{{10}}\.\d+)");
    let level = r"(?: (?:[-|] )?\[?(?:INFO|DEBUG)\]?(?::| +[-|])?| std(?:out|err) F)?";
    let journal = r"(?: (\S+) \S+\[\d+\]:)?";
    let writer = r"\[pod/(\S+)\] |\[\d+,(\d+)\]<std(?:out|err)>: ?|([a-z][\w.-]*[-_]\d+) +\|(?: |$)";
    let stamp = format!(r"(?:\[{time}\]|\[ *\d+\.\d{{6}}\]|{time}{journal}){level}(?: |$)");
    Regex::new(&format!(r"^(?:{stamp}|{writer}|>(?: |$))+")).expect("the pattern is valid")
});

/// A line without its prefix.
struct Written<'a> {
    host: Option<&'a str>,
    text: &'a str,
}

impl Written<'_> {
    fn drop_known_prefix(&mut self) {
        let Some(found) = PREFIX.captures(self.text) else { return };
        self.host = self.host.or(found.iter().skip(1).flatten().next().map(|host| host.as_str()));
        self.text = &self.text[found[0].len()..];
    }
}

/// The `node01` of pdsh, or the `0` of `srun -l`, and the rest of the line. fio's jobs have such names too.
fn labelled(line: &str) -> Option<(&str, &str)> {
    let (label, rest) = line.trim_start().split_once(':')?;
    let is_name = label.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    let rest = rest.strip_prefix(' ').or(Some(rest).filter(|rest| rest.is_empty()))?;
    (is_name && label.contains(|c: char| c.is_ascii_digit()) && !rest.starts_with("(g")).then_some((label, rest))
}

fn is_most(count: usize, lines: &[Written]) -> bool {
    count > 1 && 2 * count > lines.iter().filter(|line| !line.text.trim().is_empty()).count()
}

/// A table is left alone, since its first column can be a time.
fn written(text: &str) -> Vec<Written<'_>> {
    let mut lines = Vec::from_iter(text.split('\n').map(|text| Written { host: None, text }));
    if points::detect(text) {
        return lines;
    }
    lines.iter_mut().for_each(Written::drop_known_prefix);
    if is_most(lines.iter().filter_map(|line| labelled(line.text)).count(), &lines) {
        for line in &mut lines {
            let Some((host, text)) = labelled(line.text) else { continue };
            *line = Written { host: Some(host), text };
            line.drop_known_prefix();
        }
    }
    lines
}

/// A word without its digits, which are all that changes in a prefix from line to line.
fn shape(word: &str) -> String {
    word.replace(|c: char| c.is_ascii_digit(), "")
}

/// A line's first word, and what follows it. JSON is never part of a prefix.
fn first_word(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    (!word.is_empty() && !word.contains(['{', '"'])).then_some((word, rest))
}

/// Drops the most words that most lines start with, as long as those lines are still a tool's output.
fn drop_any_prefix(lines: &mut [Written], is_output: fn(&str) -> bool) {
    let (mut rests, mut longest) = (Vec::from_iter(lines.iter().map(|line| line.text).enumerate()), Vec::new());
    for _ in 0..MAX_WORDS {
        let mut by_shape = IndexMap::<String, Vec<_>>::new();
        for (place, (word, rest)) in rests.iter().filter_map(|(place, rest)| Some((*place, first_word(rest)?))) {
            by_shape.entry(shape(word)).or_default().push((place, rest));
        }
        let Some(most) = by_shape.into_values().max_by_key(Vec::len).filter(|it| is_most(it.len(), lines)) else {
            break;
        };
        rests = most;
        if is_output(&joined(rests.iter().map(|(_, rest)| *rest))) {
            longest.clone_from(&rests);
        }
    }
    longest.into_iter().for_each(|(place, rest)| lines[place].text = rest);
}

fn joined<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(lines).join("\n")
}

/// The start of a file without the prefixes of known forms, for telling its format.
pub fn without_prefixes(text: &str) -> String {
    joined(written(text).iter().map(|line| line.text))
}

/// A file without its prefixes.
pub struct Unlogged {
    pub source: Arc<Source>,
    /// Each host's name, and the places of its lines.
    hosts: IndexMap<String, Vec<usize>>,
}

impl Unlogged {
    /// A prefix of no known form is dropped too, where it stands before text that `is_output`.
    pub fn of(source: &Source, is_output: fn(&str) -> bool) -> Self {
        let (mut lines, mut hosts) = (written(&source.text), IndexMap::<String, Vec<usize>>::new());
        drop_any_prefix(&mut lines, is_output);
        for (place, host) in lines.iter().enumerate().filter_map(|(place, line)| Some((place, line.host?))) {
            hosts.entry(host.to_owned()).or_default().push(place);
        }
        Self { source: with_text(source, joined(lines.iter().map(|line| line.text))), hosts }
    }

    /// The hosts that each wrote what is `wanted`, if there are several. Their lines can be mixed.
    pub fn hosts_with(&self, wanted: impl Fn(&str) -> bool) -> Vec<&str> {
        let lines = Vec::from_iter(self.source.text.split('\n'));
        let has_it = |(_, places): &(_, &Vec<usize>)| wanted(&joined(places.iter().map(|place| lines[*place])));
        let hosts = Vec::from_iter(self.hosts.iter().filter(has_it).map(|(host, _)| host.as_str()));
        if hosts.len() > 1 { hosts } else { Vec::new() }
    }

    /// The file with every other host's lines blank. Those of no host, such as a command, stay.
    pub fn of_host(&self, host: &str) -> Arc<Source> {
        let mut lines = Vec::from_iter(self.source.text.split('\n'));
        let others = self.hosts.iter().filter(|(name, _)| *name != host).flat_map(|(_, places)| places);
        others.for_each(|place| lines[*place] = "");
        with_text(&self.source, lines.join("\n"))
    }

    /// Calls `read` on the lines of each host that `has_results`, or else on the whole file. Several get a warning.
    pub fn read_each_host(
        &self,
        has_results: impl Fn(&str) -> bool,
        mut read: impl FnMut(&Arc<Source>) -> Result<()>,
    ) -> Result<Option<String>> {
        let hosts = self.hosts_with(has_results);
        if hosts.is_empty() {
            return read(&self.source).map(|()| None);
        }
        if (hosts.len() as u64).saturating_mul(self.source.text.len() as u64) > MAX_REREAD.0 {
            let error = Error::new(format!("the output of {} hosts is too much for one file", hosts.len()));
            return Err(error.in_file(&self.source.name).help("split it by host, as dshbak -d does"));
        }
        hosts.iter().try_for_each(|host| read(&self.of_host(host)))?;
        Ok(Some(format!(
            "{}: it holds the output of {} hosts, and each row is one host's; if they ran at once, what they share can \
             have slowed them",
            self.source.name,
            hosts.len()
        )))
    }
}

fn with_text(source: &Source, text: String) -> Arc<Source> {
    Arc::new(Source { name: source.name.clone(), text, path: source.path.clone() })
}
