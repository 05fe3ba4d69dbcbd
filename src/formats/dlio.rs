//! A DLIO workload, the YAML in which MLPerf Storage describes its jobs.

use std::sync::Arc;

use indexmap::IndexMap;
use yaml_rust2::parser::{Event, Parser};

use crate::input::{Error, Result, Source};

const SECTIONS: [&str; 6] = ["dataset:", "reader:", "train:", "checkpoint:", "workflow:", "model:"];
const OWN_KEYS: [&str; 4] = ["record_length", "num_files_train", "checkpoint_folder", "num_checkpoints_write"];
const MAX_NESTING: usize = 16;

/// Its values under their dotted keys, each with its line. A list has several.
pub struct Workload {
    source: Arc<Source>,
    values: IndexMap<String, Vec<(String, usize)>>,
}

pub fn detect(text: &str) -> bool {
    let lines = || text.lines().map(str::trim);
    lines().any(|line| SECTIONS.iter().any(|section| line.starts_with(section)))
        && lines().any(|line| OWN_KEYS.iter().any(|key| line.starts_with(key) || line.contains(&format!(" {key}"))))
}

/// A mapping that is being read, with the key whose value comes next; or a list.
enum Open {
    Mapping(Option<String>),
    List,
}

pub fn read(source: &Arc<Source>) -> Result<Workload> {
    // A paste may have prompts round it.
    let text = Vec::from_iter(source.text.lines().map(|line| if line.starts_with('$') { "" } else { line })).join("\n");
    let (mut parser, mut open) = (Parser::new_from_str(&text), Vec::new());
    let mut values = IndexMap::<String, Vec<_>>::new();
    loop {
        let (event, place) = parser.next_token().map_err(|cause| {
            let error = Error::new(format!("this is not YAML: {}", cause.info()));
            source
                .at_line(cause.marker().line(), error.help("check the indentation, and remove any text round the file"))
        })?;
        let refusal = |message: &str| source.at_line(place.line(), Error::new(message).help("write the values out"));
        match (event, open.last_mut()) {
            (Event::StreamEnd, _) => return Ok(Workload { source: Arc::clone(source), values }),
            (Event::Alias(_), _) => return Err(refusal("YAML's aliases are not followed")),
            (Event::Scalar(name, ..), Some(Open::Mapping(key @ None))) => {
                *key = Some(name.chars().take(100).collect());
                continue;
            }
            (Event::Scalar(value, ..), _) => values.entry(dotted(&open)).or_default().push((value, place.line())),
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
    }
}

/// The configuration that DLIO saves with a run has it all under `workload`.
fn dotted(open: &[Open]) -> String {
    let keys = open.iter().filter_map(|open| if let Open::Mapping(key) = open { key.as_deref() } else { None });
    keys.skip_while(|key| *key == "workload").collect::<Vec<_>>().join(".").to_lowercase()
}

impl Workload {
    /// The values of the first of `keys` that it has. DLIO has renamed many.
    fn values(&self, keys: &[&str]) -> &[(String, usize)] {
        keys.iter().find_map(|key| self.values.get(*key)).map_or(&[], Vec::as_slice)
    }

    /// In lower case.
    pub fn word(&self, keys: &[&str]) -> Option<String> {
        self.values(keys).last().map(|(word, _)| word.to_lowercase())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.word(&[key]).map(|word| ["true", "yes", "on", "1"].contains(&word.as_str()))
    }

    /// A number above zero, or the sum of a list of them. DLIO leaves a number unset with 0 or -1.
    pub fn number(&self, keys: &[&str]) -> Result<Option<f64>> {
        let values = self.values(keys).iter().filter(|(text, _)| !["", "~", "null"].contains(&text.as_str()));
        let numbers = values.map(|(text, line)| {
            let number = text.replace('_', "").parse::<f64>().ok().filter(|number| (-1.0..1e15).contains(number));
            let error = || Error::new(format!("`{}` cannot be {text}", keys[0])).help("give a plain number");
            number.ok_or_else(|| self.source.at_line(*line, error()))
        });
        Ok(Some(numbers.sum::<Result<f64>>()?).filter(|sum| *sum > 0.0))
    }
}
