//! A machine or cluster for Graphviz.

use crate::report::diagram::tint;
use crate::report::facts;
use crate::report::table::printable;
use crate::topology::{Group, Topology};

/// Lines of text as a DOT string. Graphviz reads backslashes and character entities in labels.
fn quoted(lines: &[&str]) -> String {
    let escaped = |line: &&str| printable(line).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.iter().map(escaped).collect::<Vec<_>>().join("\\n"))
}

pub fn dot(topology: &Topology) -> String {
    let mut lines = vec![
        "fontname=Helvetica; newrank=true;".to_owned(),
        "node [shape=box, style=\"rounded,filled\", fillcolor=white, color=\"#b4bcc8\", fontname=Helvetica];"
            .to_owned(),
        "edge [color=\"#7f8894\", fontname=Helvetica, fontsize=10];".to_owned(),
    ];
    for (index, fabric) in topology.fabrics.iter().enumerate() {
        lines.push(format!("f{index} [label={}];", quoted(&[&fabric.name, &facts::fabric(fabric)])));
    }
    for (index, group) in topology.groups.iter().enumerate() {
        let name = format!("g{index}");
        match group.name.is_empty() {
            true => lines.extend(devices(group, &name)),
            false => {
                lines.push(format!("subgraph cluster_{name} {{ label={};", quoted(&[&facts::group_title(group)])));
                lines.extend(devices(group, &name).iter().map(|line| format!("  {line}")));
                lines.push("}".to_owned());
            }
        }
        for port in &group.ports {
            let (nic, label) = (port.nic.map_or(0, |nic| nic.0), facts::ports(port.width, port.rate));
            lines.push(format!("{name}d{nic} -- f{} [label={}];", topology.cabling.fabric(port), quoted(&[&label])));
        }
    }
    format!("graph topology {{\n  {}\n}}\n", lines.join("\n  "))
}

fn devices(group: &Group, prefix: &str) -> Vec<String> {
    if let Some(unit) = &group.appliance {
        return vec![format!("{prefix}d0 [label={}];", quoted(&[&group.name, &facts::appliance(unit)]))];
    }
    let machine = &group.machine;
    let mut lines = Vec::new();
    for (id, device) in machine.devices.iter().enumerate() {
        let label = quoted(&[&device.name, device.kind.label().0.unwrap_or(facts::noun(&device.kind))]);
        lines.push(format!("{prefix}d{id} [label={label}, fillcolor=\"{}\"];", tint(&device.kind)));
        if let Some((parent, link)) = machine.parent(crate::topology::DeviceId(id)).zip(facts::link(device)) {
            lines.push(format!("{prefix}d{} -- {prefix}d{id} [label={}];", parent.0, quoted(&[&link])));
        }
    }
    for pair in machine.sockets.windows(2) {
        lines.push(format!("{prefix}d{} -- {prefix}d{} [constraint=false, penwidth=2];", pair[0].0, pair[1].0));
    }
    for (index, nvlink) in machine.graph.nvlinks().iter().enumerate() {
        lines.push(format!("{prefix}n{index} [label=\"NVLink × {}\"];", nvlink.links));
        lines.extend(nvlink.gpus.iter().map(|gpu| format!("{prefix}d{} -- {prefix}n{index} [style=dashed];", gpu.0)));
    }
    lines
}
