//! A machine or cluster as text, JSON and DOT.

mod dot;
mod json;
mod matrix;
mod tree;

pub use dot::dot;
pub use json::json;

use super::facts;
use super::table::{BOLD, Table, printable};
use super::words::members;
use crate::topology::{DeviceId, Group, Machine, Topology};

/// What of a machine is shown.
#[derive(Clone, Copy)]
pub struct View {
    pub matrix_only: bool,
    /// GPU pairs show their PCIe distance even where NVLink joins them.
    pub pcie: bool,
}

pub fn text(topology: &Topology, view: View) -> String {
    let mut blocks = Vec::new();
    for group in &topology.groups {
        let machine = &group.machine;
        if topology.is_cluster() || !view.matrix_only {
            blocks.extend(title(group).map(|title| format!("{BOLD}{}{BOLD:#}\n", printable(&title))));
        }
        if !view.matrix_only {
            blocks.push(tree::tree(topology, group));
        }
        blocks.push(matrix::text(machine, view.pcie));
        blocks.extend((!view.matrix_only).then(|| best_table(machine)));
    }
    let fabrics = topology.fabrics.iter().filter(|_| !view.matrix_only);
    blocks.extend(fabrics.map(|it| format!("{BOLD}Fabric {}{BOLD:#}: {}\n", printable(&it.name), facts::fabric(it))));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn title(group: &Group) -> Option<String> {
    match (facts::group_title(group), &group.machine.description) {
        (title, description) if title.is_empty() => description.clone(),
        (title, Some(description)) => Some(format!("{title}: {description}")),
        (title, None) => Some(title),
    }
}

/// The names of the nearest of `candidates`, and their distance.
fn best<'a>(machine: &'a Machine, gpu: DeviceId, candidates: &[DeviceId]) -> (Vec<&'a str>, Option<&'static str>) {
    let nearest = machine.nearest(gpu, candidates);
    let distance = nearest.first().map(|&other| machine.distance(gpu, other).word());
    (nearest.iter().map(|&id| machine[id].name.as_str()).collect(), distance)
}

fn best_table(machine: &Machine) -> String {
    if machine.gpus.is_empty() || machine.drives.len() + machine.nics.len() == 0 {
        return String::new();
    }
    let mut table = Table::new(["GPU", "Best drive", "Best NIC"]);
    let data_nics = machine.data_nics();
    for &gpu in &machine.gpus {
        let [drive, nic] = [&machine.drives, &data_nics].map(|candidates| match best(machine, gpu, candidates) {
            (names, Some(distance)) => format!("{} ({distance})", members(&names)),
            (_, None) => "none".to_owned(),
        });
        table.row([machine[gpu].name.clone(), drive, nic]);
    }
    table.to_string()
}
