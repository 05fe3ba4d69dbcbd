//! A scenario's physical parameters, as their tables declare them: where each value came from, and setting it.

use std::sync::Arc;

use indexmap::IndexSet;

use super::checked::Scenario;
use crate::input::settings::{Basis, Key, Quantities};
use crate::input::{Item, Result, join_key};
use crate::topology::catalogue::{Layer, layers_of, named_layers};
use crate::topology::{Group, Table};

/// The table that a parameter is in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Hardware(Table),
    /// By the name that storage tables give it.
    Protocol(String),
    Library(String),
}

#[derive(Clone, Debug)]
pub enum Given {
    /// By the scenario itself.
    Stated,
    Catalogue(&'static Item, Basis<'static>),
    Default(&'static str, Basis<'static>),
    Unset,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub owner: Owner,
    pub key: &'static Key,
    /// The dotted key that sets it.
    pub name: String,
    pub given: Given,
    /// In its base unit. While it is unset, that of the key which it follows.
    pub value: Option<f64>,
    /// Its table names a part, or states the key that it follows.
    pub has_data_sheet: bool,
}

impl Given {
    fn of(key: &'static Key, layers: &[Layer]) -> Self {
        match layers.iter().rev().find(|layer| layer.values().get(key.name).is_some()) {
            Some(Layer::Own(_)) => Self::Stated,
            Some(Layer::Catalogue(part)) => {
                let figure = part.values.get(key.name).zip(part.bases.get(key.name));
                figure.map_or(Self::Unset, |(value, &basis)| Self::Catalogue(value, basis))
            }
            None => key.default.zip(key.basis).map_or(Self::Unset, |(value, basis)| Self::Default(value, basis)),
        }
    }

    /// The value as it is written, and its basis, unless the scenario stated it.
    pub fn unstated(&self) -> Option<(String, Basis<'static>)> {
        match *self {
            Self::Catalogue(value, basis) => {
                Some((value.as_text().map_or_else(|| value.to_json().to_string(), str::to_owned), basis))
            }
            Self::Default(value, basis) => Some((value.to_owned(), basis)),
            Self::Stated | Self::Unset => None,
        }
    }
}

fn of_table(owner: Owner, place: &[&str], spec: &dyn Quantities, layers: &[Layer]) -> Vec<Parameter> {
    let prefix = join_key(place);
    let states = |key: &str| layers.iter().any(|layer| matches!(layer, Layer::Own(own) if own.get(key).is_some()));
    let parameter = |key: &'static Key| {
        let (given, follows) = (Given::of(key, layers), key.bounds.and_then(|bounds| bounds.follows));
        (key.basis.is_some() || key.bounds.is_some() || given.unstated().is_some()).then(|| Parameter {
            owner: owner.clone(),
            key,
            name: format!("{prefix}.{}", key.name),
            given,
            value: spec.get(key.name).or_else(|| spec.get(follows?)),
            has_data_sheet: states("part") || follows.is_some_and(states),
        })
    };
    spec.keys().iter().filter_map(parameter).collect()
}

impl Scenario {
    /// Those of its hardware, its software, its libraries and the protocols that its storage uses.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut found = Vec::new();
        for (table, spec) in self.topology.tables() {
            let (place, kind) = self.topology.place_of(&table);
            let unwritten = Item::default();
            let layers = layers_of(kind, self.tree.at(&place).unwrap_or(&unwritten)).unwrap_or_default();
            found.extend(of_table(Owner::Hardware(table.clone()), &place, spec, &layers));
        }
        let mut seen = IndexSet::new();
        for remote in self.storages.values().filter_map(|storage| storage.remote.as_ref()) {
            let name = remote.protocol_name.as_str();
            if let (true, Ok(layers)) =
                (seen.insert(name), named_layers("protocol", &remote.protocol_name, &self.spec.protocol))
            {
                found.extend(of_table(
                    Owner::Protocol(name.to_owned()),
                    &["protocol", name],
                    &remote.protocol,
                    &layers,
                ));
            }
        }
        for (name, library) in &self.libraries {
            let layers = named_layers("library", &name.clone().into(), &self.spec.library).unwrap_or_default();
            found.extend(of_table(Owner::Library(name.clone()), &["library", name], library, &layers));
        }
        found
    }

    /// A note for each retired key that it sets.
    pub(super) fn retired_keys(&self) -> Vec<String> {
        let protocols = self.storages.values().filter_map(|storage| Some(&storage.remote.as_ref()?.protocol as _));
        let tables = self.topology.tables().into_values().chain(protocols);
        let set = tables.flat_map(|it| it.keys().iter().filter(|key| key.is_retired && it.get(key.name).is_some()));
        let notes = set.map(|key| format!("The key `{}`{}", key.name, key.doc.replacen("Has", "has", 1)));
        notes.collect::<IndexSet<_>>().into_iter().collect()
    }

    /// A copy in which some parameters have other values, in their base units. A member's own table still wins.
    pub fn adjusted(&self, values: &[(&Parameter, f64)]) -> Result<Self> {
        let mut adjusted = self.clone();
        let hardware = |&(parameter, value): &(&'_ Parameter, f64)| match &parameter.owner {
            Owner::Hardware(table) => Some((table.clone(), parameter.key.name, value)),
            _ => None,
        };
        let is_own = |group: &Group, kind: &str, member: &str, key: &str| {
            self.tree.at(&group.key(&[kind, member, key])).is_some()
        };
        adjusted.topology = Arc::new(self.topology.adjusted(values.iter().filter_map(hardware), is_own)?);
        for (parameter, value) in values {
            if let Owner::Library(name) = &parameter.owner {
                adjusted
                    .libraries
                    .get_mut(name)
                    .into_iter()
                    .for_each(|library| library.set(parameter.key.name, *value));
            }
            let Owner::Protocol(name) = &parameter.owner else { continue };
            let remotes = Arc::make_mut(&mut adjusted.storages).values_mut().filter_map(|it| it.remote.as_mut());
            for remote in remotes.filter(|remote| remote.protocol_name.value == *name) {
                remote.protocol.set(parameter.key.name, *value);
            }
        }
        Ok(adjusted)
    }
}
