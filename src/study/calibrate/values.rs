//! Values that were chosen by looking at measurements, and how they are written down.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value as Json;

use crate::input::{Item, Named, Result, join_key};
use crate::scenario::Document;

/// A key of the scenario, in some variants or, if it lists none, in all.
#[derive(Clone, Debug, PartialEq)]
pub struct ParameterKey {
    pub key: String,
    pub variants: Vec<String>,
}

impl ParameterKey {
    pub fn covers(&self, variant: &str) -> bool {
        self.variants.is_empty() || self.variants.iter().any(|own| own == variant)
    }
}

impl std::fmt::Display for ParameterKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.variants.is_empty() {
            true => f.pad(&self.key),
            false => f.pad(&format!("{} (in {})", self.key, self.variants.join(", "))),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Values(pub Vec<(ParameterKey, Json)>);

impl Values {
    /// Reads a table of dotted keys for all variants, and one such table for each of some variants.
    pub fn read(shared: Option<&Item>, by_variant: Option<&Item>) -> Result<Self> {
        let mut values = Self::default();
        for (key, value) in shared.map(Item::entries).transpose()?.into_iter().flatten() {
            values.0.push((ParameterKey { key: key.clone(), variants: vec![] }, value.to_json()));
        }
        for (variant, table) in by_variant.map(Item::entries).transpose()?.into_iter().flatten() {
            for (key, value) in table.entries()? {
                let value = value.to_json();
                match values
                    .0
                    .iter_mut()
                    .find(|(place, own)| place.key == *key && *own == value && !place.variants.is_empty())
                {
                    Some((place, _)) => place.variants.push(variant.clone()),
                    None => values.0.push((ParameterKey { key: key.clone(), variants: vec![variant.clone()] }, value)),
                }
            }
        }
        Ok(values)
    }

    /// Sets those that hold for all variants or, given a variant, those that hold for it alone.
    pub fn apply(&self, document: &mut Document, variant: Option<&str>) -> Result<()> {
        let wanted = |place: &ParameterKey| match variant {
            None => place.variants.is_empty(),
            Some(variant) => !place.variants.is_empty() && place.covers(variant),
        };
        for (place, value) in self.0.iter().filter(|(place, _)| wanted(place)) {
            document.set_node(&place.key, Item::from_json(value, &Default::default()))?;
        }
        Ok(())
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(place, _)| place.to_string()).collect()
    }

    /// What [`Self::read`] reads, as the table `shared` and tables under `by_variant`. A line ends with its `remark`.
    pub fn toml(&self, shared: &str, by_variant: &str, remark: impl Fn(&ParameterKey) -> String) -> String {
        let mut tables: Named<String> = IndexMap::from([(shared.to_owned(), String::new())]);
        for (place, value) in &self.0 {
            let own = place.variants.iter().map(|variant| format!("{by_variant}.{}", join_key(&[variant])));
            for table in own.chain(place.variants.is_empty().then(|| shared.to_owned())) {
                *tables.entry(table).or_default() +=
                    &format!("{} = {value}{}\n", Json::from(&*place.key), remark(place));
            }
        }
        tables.iter().map(|(table, lines)| format!("[{table}]\n{lines}")).collect::<Vec<_>>().join("\n")
    }
}

/// A parameter that could be off by more than this factor is not pinned down.
const PINNED: f64 = 1.3;

/// A value that was chosen by looking at the measurements.
#[derive(Serialize)]
pub struct Fitted {
    pub key: String,
    pub value: String,
    /// Its value before the fit; none if the fit did not choose it.
    pub was: Option<String>,
    /// The factor by which it could be off.
    pub uncertainty: Option<f64>,
    pub at_bound: bool,
}

impl Fitted {
    pub fn is_pinned(&self) -> bool {
        self.uncertainty.is_none_or(|factor| factor <= PINNED)
    }
}
