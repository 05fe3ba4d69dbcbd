//! Resolving what a scenario names: built-in machines, other files and their bases.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::case::fold_case;
use super::spec::FORMAT;
use crate::formats::cufile_json;
use crate::input::{Files, FromItem, Item, Result, Source, suggest};
use crate::topology::{Topology, catalogue};

/// The longest chain of files that name each other.
const MAX_NESTING: usize = 16;

/// A file's values, and what the user should hear about it.
type Parsed = (Item, Vec<String>);

/// The files that have been parsed, shared by all copies of a document, so that a sweep reads each once.
#[derive(Clone, Debug)]
pub struct Includes {
    pub files: Arc<dyn Files>,
    parsed: Arc<Mutex<HashMap<PathBuf, Parsed>>>,
}

/// A scenario that names no other file, but for its traces.
#[derive(Debug)]
pub struct Resolved {
    pub tree: Item,
    pub inputs: Vec<PathBuf>,
    pub notes: Vec<String>,
}

/// Refuses a file from a later release.
pub fn check_format(file: &Item) -> Result<()> {
    match file.get("format") {
        Some(format) if u32::from_item(format)? != FORMAT => {
            Err(format.origin.error(format!("this release reads only format {FORMAT}")).help("use a newer gdssim"))
        }
        _ => Ok(()),
    }
}

/// Turns a bare name into a table that holds it under `key`.
pub fn wrap_name(item: Option<&mut Item>, key: &str) {
    if let Some(item) = item.filter(|item| item.as_text().is_some()) {
        *item = item.clone().nested_under(&[key]);
    }
}

impl Includes {
    pub fn new(files: Arc<dyn Files>) -> Self {
        Self { files, parsed: Arc::default() }
    }

    fn cached(&self, key: PathBuf, read: impl FnOnce() -> Result<Parsed>) -> Result<Parsed> {
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if !parsed.contains_key(&key) {
            parsed.insert(key.clone(), read()?);
        }
        Ok(parsed[&key].clone())
    }

    /// The TOML file that `name` names, and its path.
    pub fn toml(&self, name: &Item) -> Result<(Parsed, PathBuf)> {
        let path = name.origin.resolve(&String::from_item(name)?);
        let read = || {
            let source = Source::read_verbatim(&*self.files, &path).map_err(|error| name.origin.place(error))?;
            let mut file = Item::parse(&source)?;
            fold_case(&mut file);
            check_format(&file).map(|()| (file, source.garbled().into_iter().collect()))
        };
        Ok((self.cached(path.clone(), read)?, path))
    }

    pub fn resolve(&self, mut item: Item) -> Result<Resolved> {
        let mut resolver = Resolver { includes: self, inputs: Vec::new(), notes: Vec::new(), depth: 0 };
        resolver.cufile(&mut item)?;
        if let Some(topology) = item.get_mut("topology") {
            resolver.topology(topology)?;
        }
        resolver.protocols(&mut item)?;
        let jobs = item.get("job").and_then(|jobs| jobs.entries().ok()).into_iter().flat_map(|jobs| jobs.values());
        let traces = jobs
            .flat_map(|job| [job.get("trace"), job.at(&["kv_cache", "trace"]), job.at(&["kv_cache", "config"])])
            .flatten()
            .map(|trace| trace.get("file").unwrap_or(trace));
        resolver.inputs.extend(traces.filter_map(|file| Some(file.origin.resolve(file.as_text()?))));
        Ok(Resolved { tree: item, inputs: resolver.inputs, notes: resolver.notes })
    }
}

struct Resolver<'a> {
    includes: &'a Includes,
    inputs: Vec<PathBuf>,
    notes: Vec<String>,
    depth: usize,
}

fn groups_of(cluster: &mut Item) -> impl Iterator<Item = (&String, &mut Item)> {
    cluster.get_mut("nodes").and_then(Item::entries_mut).into_iter().flatten()
}

impl Resolver<'_> {
    fn file(&mut self, name: &Item) -> Result<Item> {
        self.includes.toml(name).map(|(parsed, path)| self.record(parsed, path))
    }

    fn record(&mut self, (item, mut notes): Parsed, path: PathBuf) -> Item {
        notes.retain(|note| !self.notes.contains(note));
        self.notes.extend(notes);
        self.inputs.push(path);
        item
    }

    fn machine(&mut self, name: &Item) -> Result<Item> {
        let text = String::from_item(name)?;
        if let Some(source) = catalogue::machine(&text) {
            return Ok(self.includes.cached(source.name.clone().into(), || Ok((Item::parse(&source)?, Vec::new())))?.0);
        }
        if !text.contains(['.', '/']) && self.includes.files.size(&name.origin.resolve(&text)).is_none() {
            return Err(name
                .origin
                .error(format!("there is no built-in machine or file `{text}`"))
                .help(suggest(&text, catalogue::machines())));
        }
        let mut file = self.file(name)?;
        // A scenario stands for its topology.
        Ok(file.remove("topology").unwrap_or(file))
    }

    /// Lays a machine or a cluster over its base.
    fn topology(&mut self, item: &mut Item) -> Result<()> {
        wrap_name(Some(item), "base");
        check_format(item)?;
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(item
                .origin
                .error(format!("files name each other more than {MAX_NESTING} deep"))
                .help("look for a `base` that leads back to its own file"));
        }
        self.cufile(item)?;
        let mut base = item.remove("base").map(|name| self.machine(&name)).transpose()?;
        if let Some(base) = &mut base {
            self.topology(base)?;
        }
        for (name, group) in groups_of(item) {
            let Some(machine) = group.get_mut("machine") else { continue };
            if machine.as_text().is_some() || machine.get("base").is_some() {
                // Another machine replaces that of the base, and does not merge with it.
                base.as_mut().and_then(|base| base.get_mut("nodes")?.get_mut(name)?.remove("machine"));
            }
            self.topology(machine)?;
        }
        if let Some(mut base) = base {
            (base.origin, base.key_origin) = (item.origin.clone(), item.key_origin.clone());
            base.merge(std::mem::take(item));
            *item = base;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Reads the `cufile.json` that the `cufile` table of `owner` names.
    fn cufile(&mut self, owner: &mut Item) -> Result<()> {
        wrap_name(owner.get_mut("cufile"), "file");
        let Some((name, table)) = owner.get_mut("cufile").and_then(|table| Some((table.remove("file")?, table))) else {
            return Ok(());
        };
        let path = name.origin.resolve(&String::from_item(&name)?);
        let parsed = self.includes.cached(path.clone(), || {
            let source = Source::read(&*self.includes.files, &path).map_err(|error| name.origin.place(error))?;
            let json = cufile_json::read(&source)?;
            let note = format!("These keys of {} are not modelled: {}.", path.display(), json.unmodelled.join(", "));
            Ok((json.settings, (!json.unmodelled.is_empty()).then_some(note).into_iter().collect()))
        })?;
        let mut settings = self.record(parsed, path);
        settings.merge(std::mem::take(table));
        *table = settings;
        Ok(())
    }

    /// Makes each protocol file that a storage or a `base` names a `[protocol.NAME]` table under the file's name.
    fn protocols(&mut self, scenario: &mut Item) -> Result<()> {
        let named_in = |table: &str, key: &str| -> Vec<Item> {
            let tables = scenario
                .get(table)
                .and_then(|tables| tables.entries().ok())
                .into_iter()
                .flat_map(|tables| tables.values());
            tables.filter_map(|table| table.get(key)).cloned().collect()
        };
        let mut pending = [named_in("storage", "protocol"), named_in("protocol", "base")].concat();
        while let Some(name) = pending.pop() {
            let Some(text) = name.as_text().filter(|text| text.ends_with(".toml")) else { continue };
            if scenario.at(&["protocol", text]).is_none() {
                let protocol = self.file(&name)?;
                pending.extend(protocol.get("base").cloned());
                scenario.merge(protocol.nested_under(&["protocol", text]));
            }
        }
        Ok(())
    }
}

impl Resolved {
    /// The hardware, with the scenario's `cufile` table laid over each machine's.
    pub fn topology(&self) -> Result<Topology> {
        let Some(topology) = self.tree.get("topology") else {
            return Err(self
                .tree
                .origin
                .error("the scenario has no `topology`")
                .help("add topology = \"dgx-a100\" at the top, or name a file"));
        };
        let Some(cufile) = self.tree.get("cufile") else { return Topology::from_item(topology) };
        let (mut topology, cufile) = (topology.clone(), cufile.clone().nested_under(&["cufile"]));
        if Topology::describes_cluster(&topology) {
            groups_of(&mut topology)
                .filter_map(|(_, group)| group.get_mut("machine"))
                .for_each(|machine| machine.merge(cufile.clone()));
        } else {
            topology.merge(cufile);
        }
        Topology::from_item(&topology)
    }
}
