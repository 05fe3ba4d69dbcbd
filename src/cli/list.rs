//! `gdssim list`.

use std::sync::Arc;

use serde::Serialize;

use super::{Status, console};
use crate::input::{Error, Item, Named, Result, Source, suggest};
use crate::report::table::Table;
use crate::topology::catalogue::{self, Layer};
use crate::{scenario, workload};

/// List the built-in scenarios, machines, parts, protocols, libraries and presets, or print one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim list
  gdssim list protocols
  gdssim list h100
  gdssim list dgx-a100 > my-machine.toml")]
pub struct Args {
    /// scenarios, machines, parts, protocols, libraries or presets; or a name, to print it with its sources
    what: Option<String>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Entry {
    /// One of the words that `what` takes.
    section: &'static str,
    /// The table that it goes in.
    kind: String,
    name: String,
    description: String,
    /// Its definition, as TOML.
    #[serde(skip)]
    text: String,
}

fn description(table: &Item) -> String {
    table.get("description").and_then(Item::as_text).unwrap_or_default().to_owned()
}

fn file(section: &'static str, kind: &str, name: &str, source: Option<Arc<Source>>) -> Result<Entry> {
    let source = source.expect("it was listed");
    Ok(Entry {
        section,
        kind: kind.to_owned(),
        name: name.to_owned(),
        description: description(&Item::parse(&source)?),
        text: source.text.clone(),
    })
}

/// Some layers of the catalogue as one TOML table, with each figure's basis in a comment.
fn lines(layers: &[Layer]) -> Result<String> {
    let mut lines = Named::new();
    for layer in layers {
        let Layer::Catalogue(part) = layer else { continue };
        for (key, value) in part.values.entries()?.iter().filter(|(key, _)| *key != "base") {
            let basis = part.bases.get(key).map_or(String::new(), |basis| format!("  # {basis}"));
            lines.insert(key.clone(), format!("{key} = {}{basis}\n", value.to_json()));
        }
    }
    Ok(lines.into_values().collect())
}

fn entries() -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for name in scenario::built_in_names() {
        all.push(file("scenarios", "scenario", name, scenario::built_in(name))?);
    }
    for name in catalogue::machines() {
        all.push(file("machines", "machine", name, catalogue::machine(name))?);
    }
    for kind in catalogue::KINDS.into_iter().chain(["protocol", "library"]) {
        for (name, part) in catalogue::parts(kind) {
            let (section, text) = match kind {
                "protocol" | "library" => {
                    let section = if kind == "library" { "libraries" } else { "protocols" };
                    (section, lines(&catalogue::named_layers(kind, &name.clone().into(), &Named::new())?)?)
                }
                _ => ("parts", lines(&[Layer::Catalogue(part)])?),
            };
            let (description, text) = (part.description.clone(), format!("# {}\n{text}", part.description));
            all.push(Entry { section, kind: kind.to_owned(), name: name.clone(), description, text });
        }
    }
    for [kind, name, description] in workload::spec::presets() {
        all.push(Entry {
            section: "presets",
            text: format!("# {description}\n{kind}.preset = \"{name}\"\n"),
            kind,
            name,
            description,
        });
    }
    Ok(all)
}

pub fn run(args: &Args) -> Result<Status> {
    let all = entries()?;
    let what = args.what.as_deref().map(str::to_lowercase);
    let in_section =
        |entry: &&Entry| what.as_ref().is_none_or(|what| [entry.section, &entry.kind].contains(&what.as_str()));
    let listed: Vec<_> = all.iter().filter(in_section).collect();
    if let (Some(name), true) = (&what, listed.is_empty()) {
        let known = all.iter().flat_map(|entry| [entry.section, &entry.name]).collect::<indexmap::IndexSet<_>>();
        let unknown = || Error::new(format!("nothing built in is called `{name}`")).help(suggest(name, known));
        console::print(&all.iter().find(|entry| entry.name == *name).ok_or_else(unknown)?.text)?;
    } else if args.json {
        console::print_json(&listed)?;
    } else {
        let mut table = Table::new(["name", "description"]);
        for kind in listed.chunk_by(|a, b| a.kind == b.kind) {
            table.section(&if kind[0].section != "parts" && kind[0].section != "presets" {
                kind[0].section.to_owned()
            } else {
                format!("{}: {}", kind[0].section, kind[0].kind)
            });
            kind.iter().for_each(|entry| table.row([&entry.name, &entry.description]));
        }
        console::print(&table.to_string())?;
    }
    Ok(Status::Done)
}
