//! A machine or cluster as JSON.

use serde_json::{Value, json};

use super::{best, matrix};
use crate::report::facts;
use crate::topology::{Group, Topology};

pub fn json(topology: &Topology, pcie: bool) -> Value {
    let fabrics = topology.fabrics.iter().map(|it| {
        json!({
            "name": it.name, "kind": it.spec.kind.word(), "ports": it.edge_ports, "leaves": it.leaves,
            "oversubscription": it.spec.oversubscription.value,
        })
    });
    let groups = topology.groups.iter().map(|it| group(topology, it, pcie));
    json!({"format": 1, "groups": groups.collect::<Value>(), "fabrics": fabrics.collect::<Value>()})
}

fn group(topology: &Topology, group: &Group, pcie: bool) -> Value {
    let machine = &group.machine;
    let labelled = matrix::labelled(machine);
    let devices = machine.ids().map(|id| {
        let (device, port) = (&machine[id], group.ports.iter().find(|port| port.nic == Some(id)));
        json!({
            "name": device.name,
            "kind": device.kind.word(),
            "label": labelled.iter().find(|(_, other)| *other == id).map(|(label, _)| label),
            "part": device.kind.label().0,
            "on": machine.parent(id).map(|parent| &machine[parent].name),
            "link": facts::link(device),
            "fabric": port.map(|port| &topology.fabric(port).name),
        })
    });
    let row = |id| labelled.iter().map(|(label, other)| (label, matrix::cell(machine, id, *other, pcie))).collect();
    let data_nics = machine.data_nics();
    let nearest = machine.gpus.iter().map(|&gpu| {
        let [(drives, to_drives), (nics, to_nics)] = [&machine.drives, &data_nics].map(|it| best(machine, gpu, it));
        json!({"gpu": machine[gpu].name, "drives": drives, "drive_distance": to_drives, "nics": nics, "nic_distance": to_nics})
    });
    json!({
        "name": group.name,
        "count": group.count,
        "appliance": group.appliance.is_some(),
        "devices": devices.collect::<Value>(),
        "matrix": labelled.iter().map(|(label, id)| -> (_, Value) { (label, row(*id)) }).collect::<Value>(),
        "best": nearest.collect::<Value>(),
    })
}
