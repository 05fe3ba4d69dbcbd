//! The INI layout that fio's and gdsio's job files share.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::command::Command;
use super::text::binary_size;
use crate::input::{FromItem, Item, Line, Origin, Result, Source};
use crate::units::Bytes;

/// The most sections in a job file, and the most options in one.
const MAX_ENTRIES: usize = 512;
const MAX_VALUE_BYTES: usize = 1024;

/// Looks up the value of a `$VARIABLE`.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A job's options, those of the `[global]` sections above it included. Reading an option takes it out.
#[derive(Clone, Default)]
pub struct Section {
    pub name: String,
    pub origin: Origin,
    options: IndexMap<String, Item>,
}

/// The jobs of one file.
pub struct Sections<J> {
    /// Never empty.
    pub jobs: Vec<J>,
    /// Options that the simulation leaves out, each once.
    pub unmodelled: Vec<String>,
    pub warnings: Vec<String>,
}

/// The name of the section that `line` opens.
pub fn section_name(line: &str) -> Option<&str> {
    Some(without_comment(line).strip_prefix('[')?.strip_suffix(']')?.trim())
}

/// The option on `line`, in lower case, and its value. A bare option is switched on.
pub fn option(line: &str) -> Option<(String, &str)> {
    let line = without_comment(line);
    let (key, value) = line.split_once('=').unwrap_or((line, "1"));
    let key = key.trim();
    let is_key =
        (1..100).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    is_key.then(|| (key.to_ascii_lowercase(), value.trim().trim_matches('"')))
}

fn without_comment(line: &str) -> &str {
    line.split(['#', ';']).next().unwrap_or("").trim()
}

/// Reads the jobs. `canonical` maps an option's other names to its main one.
pub fn read(source: &Arc<Source>, variables: Variables, canonical: fn(&str) -> &str) -> Result<Sections<Section>> {
    let (mut global, mut jobs) = (Section::default(), Vec::<Section>::new());
    let (mut in_job, mut started) = (false, false);
    let (mut warnings, mut unset) = (Vec::new(), IndexSet::new());
    for line in source.lines().filter(|line| !without_comment(line.text).is_empty()) {
        if let Some(name) = section_name(line.text) {
            (in_job, started) = (!name.eq_ignore_ascii_case("global"), true);
            global.origin = line.origin();
            jobs.extend(in_job.then(|| Section { name: name.to_owned(), ..global.clone() }));
        } else if let Some((key, value)) = option(line.text) {
            let section = jobs.last_mut().filter(|_| in_job).unwrap_or(&mut global);
            match expand(value, variables) {
                Ok(value) => section.set(canonical(&key), &value, &line)?,
                Err(variable) => _ = unset.insert(format!("{key} (${variable})")),
            }
        } else if line.text.trim_start().starts_with("include ") {
            warnings.push(line.remark("an include is not followed; paste that file's options in its place"));
        } else if started {
            return Err(line.error("this is neither a [section] nor an option").help("write an option as name=value"));
        } else {
            warnings.push(line.remark("skipped a line above the first section"));
        }
        if jobs.len() > MAX_ENTRIES {
            return Err(too_many_jobs(&line));
        }
    }
    if jobs.is_empty() {
        warnings.push(format!("{}: there is no job section, so [global] is taken as one job", source.name));
        jobs.push(Section { name: "job".to_owned(), ..global });
    }
    warnings.extend(unset_variables(source, unset));
    Ok(Sections { jobs, unmodelled: Vec::new(), warnings })
}

/// The jobs of fio's command lines, which run one after another. Each `--name` opens a section.
pub fn of_commands(
    source: &Source,
    commands: &[(Command, Line)],
    variables: Variables,
    canonical: fn(&str) -> &str,
) -> Result<Sections<Section>> {
    let (mut jobs, mut unset) = (Vec::<Section>::new(), IndexSet::new());
    for (command, line) in commands {
        let (mut global, first) = (Section { origin: line.origin(), ..Section::default() }, jobs.len());
        let mut in_job = false;
        for (key, value) in &command.options {
            if key == "name" {
                in_job = value != "global";
                jobs.extend(in_job.then(|| Section { name: value.clone(), ..global.clone() }));
            } else {
                let section = jobs.last_mut().filter(|_| in_job).unwrap_or(&mut global);
                match expand(if value.is_empty() { "1" } else { value }, variables) {
                    Ok(value) => section.set(canonical(&key.to_lowercase()), &value, line)?,
                    Err(variable) => _ = unset.insert(format!("{key} (${variable})")),
                }
            }
            if jobs.len() > MAX_ENTRIES {
                return Err(too_many_jobs(line));
            }
        }
        jobs.extend((jobs.len() == first).then(|| Section { name: "job".to_owned(), ..global }));
        jobs[first].set("stonewall", "1", line)?;
    }
    Ok(Sections { jobs, unmodelled: Vec::new(), warnings: Vec::from_iter(unset_variables(source, unset)) })
}

fn too_many_jobs(line: &Line) -> crate::input::Error {
    line.error(format!("there are more jobs than the limit of {MAX_ENTRIES}"))
}

fn unset_variables(source: &Source, unset: IndexSet<String>) -> Option<String> {
    let options = Some(Vec::from_iter(unset).join(", ")).filter(|options| !options.is_empty())?;
    Some(format!("{}: variables are not set, so defaults stand in for {options}; export them", source.name))
}

/// Fills in `$NAME` and `${NAME}`, or gives the first name that has no value.
fn expand(value: &str, variables: Variables) -> Result<String, String> {
    let mut pieces = value.split('$');
    let mut expanded = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        let plain_end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or(piece.split_at(plain_end));
        expanded += &variables(name).ok_or_else(|| name.to_owned())?;
        expanded += rest;
    }
    Ok(expanded)
}

/// A whole number, or a product or quotient of two, such as `2*16`.
pub fn arithmetic(text: &str) -> Option<u32> {
    let text = text.trim_matches(['(', ')']);
    let number = |text: &str| text.trim().parse::<u32>().ok();
    match (text.split_once('*'), text.split_once('/')) {
        (Some((a, b)), _) => number(a)?.checked_mul(number(b)?),
        (_, Some((a, b))) => number(a)?.checked_div(number(b)?),
        _ => number(text),
    }
}

impl Section {
    fn set(&mut self, key: &str, value: &str, line: &Line) -> Result<()> {
        if value.len() > MAX_VALUE_BYTES {
            return Err(line.error(format!("the value is longer than the limit of {MAX_VALUE_BYTES} bytes")));
        }
        self.options.shift_remove(key);
        self.options.insert(key.to_owned(), Item { origin: line.origin(), ..value.into() });
        if self.options.len() > MAX_ENTRIES {
            return Err(line.error(format!("there are more options than the limit of {MAX_ENTRIES}")));
        }
        Ok(())
    }

    /// Takes out `key` and reads its text with `parse`, whose error is put at the option's line.
    pub fn take<T>(&mut self, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let Some(node) = self.options.shift_remove(key) else { return Ok(None) };
        parse(node.as_text().unwrap_or("")).map(Some).map_err(|error| node.origin.place(error))
    }

    /// Of two options that set the same thing, forgets the one that came first.
    pub fn keep_later(&mut self, keys: [&str; 2]) {
        if let [Some(a), Some(b)] = keys.map(|key| self.options.get_index_of(key)) {
            self.options.shift_remove_index(a.min(b));
        }
    }

    pub fn peek(&self, key: &str) -> Option<&str> {
        self.options.get(key)?.as_text()
    }

    pub fn value<T: FromItem>(&mut self, key: &str) -> Result<Option<T>> {
        self.take(key, |text| T::from_item(&text.into()))
    }

    pub fn size(&mut self, key: &str) -> Result<Option<Bytes>> {
        self.take(key, binary_size)
    }

    /// A whole number from `least` to `most`.
    pub fn count(&mut self, key: &str, least: u32, most: u32) -> Result<Option<u32>> {
        self.take(key, |text| {
            let count = arithmetic(text).filter(|count| (least..=most).contains(count));
            count.ok_or_else(|| crate::input::Error::new(format!("`{key}` is a whole number from {least} to {most}")))
        })
    }

    pub fn flag(&mut self, key: &str) -> Result<bool> {
        let flag = self.take(key, |text| text.parse::<u64>().map(|n| n > 0).or_else(|_| bool::from_item(&text.into())));
        Ok(flag?.unwrap_or(false))
    }

    /// The options that nothing has taken.
    pub fn left(&self) -> impl Iterator<Item = String> {
        self.options.keys().cloned()
    }
}
