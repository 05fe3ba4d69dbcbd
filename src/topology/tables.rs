//! The tables that hold a topology's figures, and a copy of it with some of those changed.

use std::sync::Arc;

use indexmap::IndexMap;

use super::cluster::Topology;
use super::group::Group;
use crate::input::Result;
use crate::input::settings::Quantities;

/// A table of the file format. A number is a place in `Topology::groups`, or in `Topology::fabrics`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Table {
    /// The devices of one kind and name.
    Devices(usize, &'static str, String),
    Platform(usize),
    Software(usize),
    Appliance(usize),
    Fabric(usize),
}

impl Topology {
    /// Each table, with the values of its first member.
    pub fn tables(&self) -> IndexMap<Table, &dyn Quantities> {
        let mut tables: IndexMap<Table, &dyn Quantities> = IndexMap::new();
        for (index, Group { appliance, machine, .. }) in self.groups.iter().enumerate() {
            if let Some(unit) = appliance {
                tables.insert(Table::Appliance(index), unit);
                continue;
            }
            for device in &machine.devices {
                tables
                    .entry(Table::Devices(index, device.kind.word(), device.group.clone()))
                    .or_insert(device.kind.spec());
            }
            tables.insert(Table::Platform(index), &machine.platform);
            tables.insert(Table::Software(index), &machine.software);
        }
        tables.extend(self.fabrics.iter().enumerate().map(|(index, fabric)| (Table::Fabric(index), &fabric.spec as _)));
        tables
    }

    /// The parts of a table's dotted key, and the kind of part that it may name.
    pub fn place_of<'a>(&'a self, table: &'a Table) -> (Vec<&'a str>, &'static str) {
        match table {
            Table::Devices(group, kind, name) => (self.groups[*group].key(&[kind, name]), kind),
            Table::Platform(group) => (self.groups[*group].key(&["platform"]), ""),
            Table::Software(group) => (self.groups[*group].key(&["software"]), ""),
            Table::Appliance(group) => (vec!["topology", "appliance", &self.groups[*group].name], "appliance"),
            Table::Fabric(fabric) => (vec!["topology", "fabric", &self.fabrics[*fabric].name], "fabric"),
        }
    }

    /// A copy with some keys set. `is_own` says whether a member of a kind has a value of its own for a key.
    pub fn adjusted(
        &self,
        values: impl Iterator<Item = (Table, &'static str, f64)>,
        is_own: impl Fn(&Group, &str, &str, &str) -> bool,
    ) -> Result<Self> {
        let (mut groups, mut fabrics) = (self.groups.clone(), self.fabrics.clone());
        for (table, key, value) in values {
            match table {
                Table::Devices(group, kind, name) => {
                    for device in &mut Arc::make_mut(&mut groups[group].machine).devices {
                        let keeps_own = device.name != name && is_own(&self.groups[group], kind, &device.name, key);
                        if device.kind.word() == kind && device.group == name && !keeps_own {
                            device.kind.spec_mut().set(key, value);
                        }
                    }
                }
                Table::Platform(group) => Arc::make_mut(&mut groups[group].machine).platform.set(key, value),
                Table::Software(group) => Arc::make_mut(&mut groups[group].machine).software.set(key, value),
                Table::Appliance(group) => groups[group].appliance.iter_mut().for_each(|unit| unit.set(key, value)),
                Table::Fabric(fabric) => fabrics[fabric].spec.set(key, value),
            }
        }
        Self::assemble(groups, fabrics)
    }
}
