//! Takes off what a log puts before each line of a tool's output: a time, a rank, a host or a pod; or a quote's `>`.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;

use super::points;
use crate::input::Source;

/// What no tool that is read here starts its own lines with.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?";
    let time = format!(r"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{{2}} +\d\d? )?{clock}");
    let journal = r"(?: \S+ \S+\[\d+\]:)?";
    let source = r"\[pod/\S+\] |\[\d+,\d+\]<std(?:out|err)>: ?|>(?: |$)";
    Regex::new(&format!(r"^(?:\[{time}\](?: |$)|{time}{journal}(?: |$)|{source})+")).expect("the pattern is valid")
});

/// The `node01:` of pdsh, or the `0:` of `srun -l`.
fn label(line: &str) -> Option<&str> {
    let label = &line[..=line.find(':')?];
    let is_name = label.trim_start().chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c));
    let ends = line[label.len()..].chars().next().is_none_or(|next| next == ' ');
    (is_name && ends && label.contains(|c: char| c.is_ascii_digit())).then_some(label)
}

/// The label that most lines start with, if no line has another.
fn common_label(text: &str) -> Option<&str> {
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let first = lines().find_map(label)?;
    let labelled = lines().filter_map(label).try_fold(0, |count, label| (label == first).then_some(count + 1))?;
    (labelled > 1 && 2 * labelled > lines().count()).then_some(first)
}

/// Lines keep their numbers. A table is left alone, since its first column can be a time.
pub fn without_prefixes(text: &str) -> Cow<'_, str> {
    let common = common_label(text);
    let length = |line: &str| match common.filter(|label| line.starts_with(label)) {
        Some(label) => label.len() + usize::from(line[label.len()..].starts_with(' ')),
        None => PREFIX.find(line).map_or(0, |prefix| prefix.end()),
    };
    if !text.lines().any(|line| length(line) > 0) || points::detect(text) {
        return Cow::Borrowed(text);
    }
    text.split_inclusive('\n').map(|line| &line[length(line.trim_end_matches('\n'))..]).collect()
}

/// The same for a whole file.
pub fn unlogged(source: Arc<Source>) -> Arc<Source> {
    match without_prefixes(&source.text) {
        Cow::Owned(text) => Arc::new(Source { name: source.name.clone(), text, path: source.path.clone() }),
        Cow::Borrowed(_) => source,
    }
}
