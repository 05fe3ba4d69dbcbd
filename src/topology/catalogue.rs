//! The built-in parts and machines.
//!
//! In a parts file every figure is a pair: its value, and where that comes from.

use std::sync::{Arc, OnceLock};

use include_dir::{Dir, include_dir};

use crate::input::FromItem;
use crate::input::{Error, Item, Named, Names, Result, Source, Value, suggest};

/// Rises whenever a figure of the catalogue or a default changes.
pub const VERSION: &str = "1";

/// The kinds of part, each a file and a table of the file format.
pub const KINDS: [&str; 6] = ["socket", "switch", "gpu", "nvme", "nic", "appliance"];

static PARTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/catalogue");
static MACHINES: Dir = include_dir!("$CARGO_MANIFEST_DIR/topologies");

#[derive(Debug, Default)]
pub struct Part {
    pub description: String,
    /// Words of the names that tools print for it.
    names: Vec<String>,
    /// `vendor:device`, in lower-case hexadecimal.
    pci_ids: Vec<String>,
    /// A table of the keys that it sets.
    pub values: Item,
    /// Where each of those comes from.
    pub sources: Named<String>,
}

impl Part {
    fn read(table: &Item) -> Result<Self> {
        let mut part = Self::default();
        let texts = |item| Names::from_item(item).map(|names| names.into_iter().map(|name| name.value).collect());
        for (key, item) in table.entries()? {
            match (key.as_str(), &item.value) {
                ("description", _) => part.description = String::from_item(item)?,
                ("names", _) => part.names = texts(item)?,
                ("pci_ids", _) => part.pci_ids = texts(item)?,
                (_, Value::List(pair)) if pair.len() == 2 => {
                    part.values.merge(pair[0].clone().nested_under(&[key]));
                    part.sources.insert(key.clone(), String::from_item(&pair[1])?);
                }
                _ => return Err(item.expected("a value and its source")),
            }
        }
        Ok(part)
    }
}

/// A file of the catalogue, named without its ending.
pub fn file(stem: &str) -> Item {
    let text = PARTS.get_file(format!("{stem}.toml")).and_then(|file| file.contents_utf8()).unwrap_or_default();
    Item::parse(&Source::inline(format!("catalogue/{stem}.toml"), text)).expect("the catalogue is valid TOML")
}

/// The parts of one of the [`KINDS`], by name.
pub fn parts(kind: &str) -> &'static Named<Part> {
    static PARSED: [OnceLock<Named<Part>>; KINDS.len()] = [const { OnceLock::new() }; KINDS.len()];
    let index = KINDS.iter().position(|known| *known == kind).expect("a kind of part");
    PARSED[index].get_or_init(|| {
        let read = |(name, table): (&String, &Item)| Ok((name.clone(), Part::read(table)?));
        let parts: Result<_, Error> = file(kind).entries().and_then(|tables| tables.iter().map(read).collect());
        parts.expect("the catalogue's parts are well formed")
    })
}

/// The part that a device's table names, if it names one.
pub fn part_of(kind: &str, table: &Item) -> Result<Option<&'static Part>> {
    let Some(item) = table.get("part") else { return Ok(None) };
    let name = String::from_item(item)?;
    let unknown =
        || item.origin.error(format!("the catalogue has no {kind} `{name}`")).help(suggest(&name, parts(kind).keys()));
    parts(kind).get(&name.to_lowercase()).map(Some).ok_or_else(unknown)
}

/// Recognises a part by its PCI id (`10de:2330`) or by a name that a tool prints. The most specific name wins.
pub fn find_part(kind: &str, id_or_name: &str) -> Option<&'static str> {
    let text = id_or_name.to_lowercase();
    let words_of = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let words = words_of(&text);
    let fit = |part: &Part| {
        let named = part.names.iter().filter(|name| words_of(name).iter().all(|word| words.contains(word)));
        if part.pci_ids.contains(&text) { Some(usize::MAX) } else { named.map(String::len).max() }
    };
    let fitting = parts(kind).iter().rev().filter_map(|(name, part)| Some((fit(part)?, name.as_str())));
    fitting.max_by_key(|(fit, _)| *fit).map(|(_, name)| name)
}

/// The names of the TOML files in an embedded folder, without their endings.
pub fn names_in(folder: &Dir<'static>) -> Vec<&'static str> {
    let mut names: Vec<_> = folder.files().filter_map(|file| file.path().to_str()?.strip_suffix(".toml")).collect();
    names.sort_unstable();
    names
}

/// A TOML file of an embedded folder.
pub fn source_in(folder: &Dir<'static>, name: &str) -> Option<Arc<Source>> {
    let text = folder.get_file(format!("{}.toml", name.to_lowercase()))?.contents_utf8()?;
    Some(Source::inline(format!("built-in {name}"), text))
}

/// The names of the built-in machines.
pub fn machines() -> Vec<&'static str> {
    names_in(&MACHINES)
}

pub fn machine(name: &str) -> Option<Arc<Source>> {
    source_in(&MACHINES, name)
}
