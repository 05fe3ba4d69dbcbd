//! A DLIO workload, the YAML in which MLPerf Storage describes its jobs.

use std::cell::Cell;
use std::sync::Arc;

use indexmap::IndexMap;
use yaml_rust2::parser::{Event, Parser};

use crate::input::{Error, Result, Source};

const SECTIONS: [&str; 6] = ["dataset:", "reader:", "train:", "checkpoint:", "workflow:", "model:"];
const OWN_KEYS: [&str; 5] =
    ["record_length", "record_dims", "num_files_train", "checkpoint_folder", "num_checkpoints_write"];
const MAX_NESTING: usize = 16;
const MAX_WORKLOADS: usize = 64;

/// Its values under their dotted keys. It remembers which have been asked for.
pub struct Workload {
    source: Arc<Source>,
    settings: IndexMap<String, Setting>,
}

#[derive(Default)]
struct Setting {
    /// Each with its line. A list has several.
    values: Vec<(String, usize)>,
    is_used: Cell<bool>,
}

pub fn detect(text: &str) -> bool {
    let lines = || text.lines().map(str::trim);
    lines().any(|line| SECTIONS.iter().any(|section| line.starts_with(section)))
        && lines().any(|line| {
            OWN_KEYS.iter().any(|key| {
                line.starts_with(key) || [' ', '{'].iter().any(|before| line.contains(&format!("{before}{key}")))
            })
        })
}

/// A mapping that is being read, with the key whose value comes next; or a list.
enum Open {
    Mapping(Option<String>),
    List,
}

/// A workload for each of the file's documents.
pub fn read(source: &Arc<Source>) -> Result<Vec<Workload>> {
    // A paste may have prompts round it.
    let text = Vec::from_iter(source.text.lines().map(|line| if line.starts_with('$') { "" } else { line })).join("\n");
    let (mut parser, mut open) = (Parser::new_from_str(&text), Vec::new());
    let (mut workloads, mut settings) = (Vec::new(), IndexMap::<String, Setting>::new());
    loop {
        let (event, place) = parser.next_token().map_err(|cause| {
            let error = Error::new(format!("this is not YAML: {}", cause.info()));
            source
                .at_line(cause.marker().line(), error.help("check the indentation, and remove any text round the file"))
        })?;
        let refusal = |message: &str| source.at_line(place.line(), Error::new(message).help("write the values out"));
        match (event, open.last_mut()) {
            (Event::StreamEnd, _) if workloads.is_empty() => return Err(refusal("this DLIO workload has no values")),
            (Event::StreamEnd, _) => return Ok(workloads),
            (Event::DocumentEnd, _) if !settings.is_empty() => {
                workloads.push(Workload { source: Arc::clone(source), settings: std::mem::take(&mut settings) });
            }
            (Event::Alias(_), _) => return Err(refusal("YAML's aliases are not followed")),
            (Event::Scalar(name, ..), Some(Open::Mapping(key @ None))) => {
                *key = Some(name.chars().take(100).collect());
                continue;
            }
            (Event::Scalar(value, ..), _) => {
                let (key, in_list) = (dotted(&open), open.iter().any(|open| matches!(open, Open::List)));
                if !in_list && settings.contains_key(&key) {
                    let help = "remove one, or put a line of --- between two workloads";
                    return Err(source.at_line(place.line(), Error::new(format!("`{key}` is given twice")).help(help)));
                }
                // A lone scalar, such as the `...` of a cut, is no setting.
                if !key.is_empty() {
                    settings.entry(key).or_default().values.push((value, place.line()));
                }
            }
            (Event::MappingStart(..), _) => open.push(Open::Mapping(None)),
            (Event::SequenceStart(..), _) => open.push(Open::List),
            (Event::MappingEnd | Event::SequenceEnd, _) => _ = open.pop(),
            _ => {}
        }
        if let Some(Open::Mapping(key)) = open.last_mut() {
            *key = None;
        }
        if open.len() > MAX_NESTING {
            return Err(refusal("the values are nested too deeply for a DLIO workload"));
        }
        if workloads.len() > MAX_WORKLOADS {
            let error = Error::new(format!("there are more workloads than the limit of {MAX_WORKLOADS}"));
            return Err(source.at_line(place.line(), error.help("import them in parts")));
        }
    }
}

/// The configuration that DLIO saves with a run has it all under `workload`, and `reader` was once `data_reader`.
fn dotted(open: &[Open]) -> String {
    let keys = open.iter().filter_map(|open| if let Open::Mapping(key) = open { key.as_deref() } else { None });
    let keys = keys.map(str::to_lowercase).skip_while(|key| key == "workload");
    Vec::from_iter(keys.map(|key| if key == "data_reader" { "reader".to_owned() } else { key })).join(".")
}

impl Workload {
    pub fn file(&self) -> &str {
        &self.source.name
    }

    /// An error at its first value.
    pub fn error(&self, message: &str) -> Error {
        let first = self.settings.values().flat_map(|setting| &setting.values).next();
        self.source.at_line(first.map_or(1, |(_, line)| *line), Error::new(message))
    }

    /// The keys that nothing has asked for.
    pub fn unused_keys(&self) -> impl Iterator<Item = String> {
        self.settings.iter().filter(|(_, setting)| !setting.is_used.get()).map(|(key, _)| key.clone())
    }

    /// The values of the first of `keys` that it has. DLIO has renamed many.
    fn values(&self, keys: &[&str]) -> &[(String, usize)] {
        let Some(setting) = keys.iter().find_map(|key| self.settings.get(*key)) else { return &[] };
        setting.is_used.set(true);
        &setting.values
    }

    /// In lower case.
    pub fn word(&self, keys: &[&str]) -> Option<String> {
        self.values(keys).last().map(|(word, _)| word.to_lowercase())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.word(&[key]).map(|word| ["true", "yes", "on", "1"].contains(&word.as_str()))
    }

    pub fn numbers(&self, keys: &[&str]) -> Result<Vec<f64>> {
        let values = self.values(keys).iter().filter(|(text, _)| !["", "~", "null"].contains(&text.as_str()));
        let numbers = values.map(|(text, line)| {
            let number = text.replace('_', "").parse::<f64>().ok().filter(|number| (-1.0..1e15).contains(number));
            let error = || Error::new(format!("`{}` cannot be {text}", keys[0])).help("give a plain number");
            number.ok_or_else(|| self.source.at_line(*line, error()))
        });
        numbers.collect()
    }

    /// A number above zero, or the sum of a list of them. DLIO leaves a number unset with 0 or -1.
    pub fn number(&self, keys: &[&str]) -> Result<Option<f64>> {
        Ok(Some(self.numbers(keys)?.iter().sum()).filter(|sum| *sum > 0.0))
    }
}
