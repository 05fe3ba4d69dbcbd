//! A table that maps dotted keys to the values that they take.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::range::{self, MAX_POINTS, RangeSpec};
use crate::input::{FromItem, Item, Located, Origin, Result, Value, join_key, split_key};
use crate::scenario::{Document, fold_key};

#[derive(Clone, Debug)]
pub struct Axis {
    pub values: Vec<Item>,
    /// Where its key was written.
    pub origin: Origin,
}

/// By dotted key, in the order of the file.
#[derive(Clone, Debug, Default)]
pub struct Axes(pub IndexMap<String, Axis>);

impl Axes {
    /// A dotted key that was left unquoted arrives as nested tables.
    fn gather(&mut self, prefix: &[String], table: &Item) -> Result<()> {
        for (written, item) in table.entries()? {
            let own = if prefix.is_empty() { split_key(written, &item.key_origin)? } else { vec![written.clone()] };
            let key = [prefix, &own].concat();
            let values = match &item.value {
                Value::Table(_) if item.get("from").or(item.get("to")).is_some() => range::values(item.clone())?,
                Value::Table(entries) if !entries.is_empty() => {
                    self.gather(&key, item)?;
                    continue;
                }
                Value::Table(_) => Vec::new(),
                Value::List(items) => items.clone(),
                _ => vec![item.clone()],
            };
            self.add(join_key(&key), values, &item.key_origin)?;
        }
        Ok(())
    }

    fn add(&mut self, key: String, values: Vec<Item>, origin: &Origin) -> Result<()> {
        if values.is_empty() {
            return Err(origin.error(format!("`{key}` has no values")).help("list some, or remove the line"));
        }
        if self.0.contains_key(&key) {
            return Err(origin.error(format!("`{key}` is given twice")).help("keep one of them"));
        }
        let placed = values.into_iter().map(|value| Item { key_origin: origin.clone(), ..value });
        self.0.insert(key, Axis { values: placed.collect(), origin: origin.clone() });
        Ok(())
    }
}

impl FromItem for Axes {
    fn from_item(item: &Item) -> Result<Self> {
        let mut axes = Self::default();
        axes.gather(&[], item)?;
        Ok(axes)
    }

    fn schema() -> Json {
        let values = json!({"anyOf": [{"type": "array", "minItems": 1}, RangeSpec::schema(), {}]});
        json!({"title": "dotted keys, each with a list or a range", "type": "object", "additionalProperties": values})
    }
}

/// The `[sweep]` table.
#[derive(Clone, Debug, Default)]
pub struct SweepSpec {
    axes: Axes,
    seeds: Option<Located<u32>>,
}

impl SweepSpec {
    /// Its axes, with the seeds from `first_seed` on as the last.
    pub fn axes(mut self, first_seed: u64) -> Result<Axes> {
        if let Some(seeds) = self.seeds {
            let seed = |index| Value::Integer(first_seed.saturating_add(index).min(i64::MAX as u64) as i64).into();
            self.axes.add("seed".to_owned(), (0..seeds.value.into()).map(seed).collect(), &seeds.origin)?;
        }
        Ok(self.axes)
    }
}

impl FromItem for SweepSpec {
    fn from_item(item: &Item) -> Result<Self> {
        let mut table = item.clone();
        let seeds = table.remove("seeds").map(|seeds| Located::<u32>::from_item(&seeds)).transpose()?;
        if let Some(seeds) = seeds.as_ref().filter(|seeds| !(1..=MAX_POINTS).contains(&(seeds.value as usize))) {
            let help = format!("give a number of repeats from 1 to {MAX_POINTS}");
            return Err(seeds.origin.error(format!("`seeds` cannot be {}", seeds.value)).help(help));
        }
        Ok(Self { axes: Axes::from_item(&table)?, seeds })
    }

    fn schema() -> Json {
        let mut schema = Axes::schema();
        let description = "Repeats every point with this many seeds, from the scenario's `seed` on.";
        schema["properties"] =
            json!({"seeds": {"title": "whole number", "type": "integer", "description": description}});
        schema
    }
}

/// Applies `KEY=VALUE`, and takes the key out of the sweep and the plan's choices, which would override it.
pub fn set_pinned(document: &mut Document, assignment: &str) -> Result<()> {
    let (key, scenario) = (&document.set(assignment)?, &mut document.tree);
    if let Some(table) = scenario.get_mut("sweep") {
        remove_axis(table, key);
    }
    if let Some(table) = scenario.get_mut("plan").and_then(|plan| plan.get_mut("choose")) {
        remove_axis(table, key);
    }
    Ok(())
}

fn remove_axis(table: &mut Item, key: &[String]) {
    let Some(entries) = table.entries_mut() else { return };
    entries.retain(|written, inner| {
        let parts = fold_key(&split_key(written, &inner.key_origin).unwrap_or_default());
        match key.strip_prefix(parts.as_slice()) {
            Some([]) => false,
            Some(rest) if inner.entries().is_ok_and(|entries| !entries.is_empty()) => {
                remove_axis(inner, rest);
                inner.entries().is_ok_and(|entries| !entries.is_empty())
            }
            _ => true,
        }
    });
}
