//! Hardware in a few words.

use crate::report::words::{counted, figure};
use crate::topology::spec::ApplianceSpec;
use crate::topology::{Device, Fabric, Group, Kind};
use crate::units::Rate;

/// Data sheets give drives and links in decimal units.
fn gigabytes(rate: Rate) -> String {
    format!("{} GB/s", figure(rate.0 / 1e9))
}

pub fn ports(count: u32, rate: Rate) -> String {
    let times = if count == 1 { String::new() } else { format!("{count} × ") };
    format!("{times}{} Gb/s", (rate.0 * 80.0 / 1e9).round() / 10.0)
}

pub fn noun(kind: &Kind) -> &'static str {
    match kind {
        Kind::Socket(_) => "CPU",
        Kind::Switch(_) => "PCIe switch",
        Kind::Gpu(_) => "GPU",
        Kind::Nvme(it) if it.spare => "spare drive",
        Kind::Nvme(_) => "drive",
        Kind::Nic(_) => "NIC",
    }
}

/// The link to its parent.
pub fn link(device: &Device) -> Option<String> {
    let coherent = device.coherent().map(|rate| format!("coherent, {}", gigabytes(rate)));
    coherent.or_else(|| Some(device.kind.link()?.to_string()))
}

/// What it is, and the figures that matter most.
pub fn device(device: &Device) -> String {
    let figures = match &device.kind {
        Kind::Socket(it) => Some(format!("{}, memory {}", counted(it.cores as usize, "core"), gigabytes(it.memory))),
        Kind::Switch(it) => (it.acs == Some(true)).then(|| "ACS redirect on".to_owned()),
        Kind::Gpu(it) => Some(format!("BAR1 {}", it.bar1)),
        Kind::Nvme(it) => Some(format!("read {}, write {}", gigabytes(it.read), gigabytes(it.write))),
        Kind::Nic(it) => Some(ports(it.ports, it.rate) + if it.rdma { "" } else { ", no RDMA" }),
    };
    let part = device.kind.label().0.map(|part| format!(" {part}")).unwrap_or_default();
    let facts = [Some(format!("{}{part}", noun(&device.kind))), link(device), figures];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn appliance(unit: &ApplianceSpec) -> String {
    let (read, write) = (gigabytes(unit.read), gigabytes(unit.write));
    format!("appliance, each unit {}, read {read}, write {write}", ports(unit.ports, unit.rate))
}

pub fn fabric(fabric: &Fabric) -> String {
    let shape = match fabric.leaves {
        0 => "one switch".to_owned(),
        1 => "one leaf".to_owned(),
        leaves => format!("{leaves} leaves, {}:1 to the spine", fabric.spec.oversubscription.value),
    };
    format!("{}, {}, {shape}", fabric.spec.kind, counted(fabric.edge_ports as usize, "port"))
}

/// "client × 128 (1,024 GPUs)". Empty for a lone machine.
pub fn group_title(group: &Group) -> String {
    let all = |each: usize, noun| format!(" ({})", counted(each * group.count as usize, noun));
    let holds = match (group.machine.gpus.len(), group.machine.drives.len()) {
        (0, 0) => String::new(),
        (0, drives) => all(drives, "drive"),
        (gpus, _) => all(gpus, "GPU"),
    };
    match (&group.name, group.count) {
        (name, _) if name.is_empty() => String::new(),
        (name, 1) => format!("{name}{holds}"),
        (name, count) => format!("{name} × {count}{holds}"),
    }
}
