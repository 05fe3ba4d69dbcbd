//! The running Linux system, from `/sys` and `/proc`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::address::Address;
use super::function::Function;
use super::pci;
use super::survey::{Device, Fact, Link, MAX_FUNCTIONS, Shape, Socket, Survey, mean_rate};
use crate::formats::text::leading_number;
use crate::input::{Error, Result};
use crate::units::{Bytes, Rate};

/// Reads the `sys` and `proc` folders under `root`.
pub fn read(root: &Path) -> Result<Survey> {
    let folder = root.join("sys/bus/pci/devices");
    if !folder.is_dir() {
        return Err(Error::new(format!("there is no {}", folder.display())).help(
            "--here needs Linux's sysfs; elsewhere, import the output of lstopo --of xml or nvidia-smi topo -m",
        ));
    }
    // A function's real path runs through its bridges, so in order of path each comes after its parent.
    let paths: BTreeSet<PathBuf> =
        entries(&folder).iter().filter_map(|link| link.canonicalize().ok()).take(MAX_FUNCTIONS).collect();
    let (mut functions, mut places) = (Vec::new(), BTreeMap::new());
    for path in &paths {
        if let Some(address) = Address::parse(&name_of(path)) {
            functions.push(function(path, address, path.parent().and_then(|parent| places.get(parent).copied())));
            places.insert(path.as_path(), functions.len() - 1);
        }
    }
    let mut survey = pci::survey(&functions, Shape::Whole);
    read_sockets(root, &mut survey);
    let loaded = |module: &str| root.join("sys/module").join(module).is_dir();
    if loaded("nvidia") {
        survey.facts.push(Fact::sure("software.nvidia_fs", loaded("nvidia_fs")));
        survey.facts.extend(loaded("nvidia_peermem").then(|| Fact::sure("software.peermem", true)));
    }
    let domains: Vec<String> =
        entries(&root.join("sys/kernel/iommu_groups")).iter().filter_map(|group| text(group, "type")).collect();
    let passes = domains.iter().any(|kind| kind == "identity");
    survey.facts.push(Fact::sure(
        "platform.iommu",
        if domains.is_empty() {
            "off"
        } else if passes {
            "passthrough"
        } else {
            "on"
        },
    ));
    Ok(survey)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn text(folder: &Path, file: &str) -> Option<String> {
    std::fs::read_to_string(folder.join(file)).ok().map(|text| text.trim().to_owned())
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

fn function(path: &Path, address: Address, parent: Option<usize>) -> Function {
    let field = |file| text(path, file).unwrap_or_default();
    let first_in = |folder| entries(&path.join(folder)).into_iter().next();
    let (drive, rdma, net) = (first_in("nvme"), first_in("infiniband"), first_in("net"));
    let ports = ports(rdma.as_deref(), net.as_deref());
    let rates = Vec::from_iter(ports.iter().filter(|(is_up, _)| *is_up != Some(false)).filter_map(|(_, rate)| *rate));
    let bar = |line: &str| {
        line.split_whitespace()
            .map(hex)
            .collect::<Option<Vec<_>>>()
            .and_then(|ends| ends.get(1)?.checked_sub(ends[0])?.checked_add(1))
    };
    let device = Device {
        pci_id: hex(&field("vendor"))
            .zip(hex(&field("device")))
            .map(|(vendor, device)| format!("{vendor:04x}:{device:04x}")),
        model: drive.as_ref().and_then(|drive| text(drive, "model")),
        label: drive.as_ref().or(rdma.as_ref()).or(net.as_ref()).map(|path| name_of(path)),
        numa: field("numa_node").parse().ok(),
        link: Link::read(&field("current_link_speed"), &field("current_link_width")),
        bar1: field("resource").lines().take(6).filter_map(bar).max().filter(|size| *size > 1).map(Bytes),
        acs: std::fs::read(path.join("config")).ok().and_then(|config| acs_redirects(&config)),
        rate: mean_rate(&rates),
        ports: Some(rates.len() as u32).filter(|ports| *ports > 0),
        is_up: ports.iter().map(|(is_up, _)| *is_up).max().flatten(),
        is_virtual: path.join("physfn").exists(),
        rdma: Some(rdma.is_some()),
        ..Device::default()
    };
    let capable = Link::read(&field("max_link_speed"), &field("max_link_width"));
    Function {
        address,
        parent,
        class: Some(hex(&field("class")).map_or(0, |class| (class >> 8) as u16)),
        upstream: None,
        capable,
        device,
    }
}

/// Whether each port of a function is up, and its rate. A port that is down still shows some rate.
fn ports(rdma: Option<&Path>, net: Option<&Path>) -> Vec<(Option<bool>, Option<Rate>)> {
    let rate = |folder: &Path, file, bits: f64| {
        leading_number(&text(folder, file)?).filter(|rate| *rate > 0).map(|rate| Rate(rate as f64 * bits / 8.0))
    };
    let of_rdma = |port: &PathBuf| (text(port, "state").map(|state| state.contains("ACTIVE")), rate(port, "rate", 1e9));
    let of_net = |net| (text(net, "operstate").map(|state| !state.ends_with("down")), rate(net, "speed", 1e6));
    let ports = Vec::from_iter(rdma.map(|rdma| entries(&rdma.join("ports"))).iter().flatten().map(of_rdma));
    if ports.is_empty() { net.map(of_net).into_iter().collect() } else { ports }
}

/// Looks for the ACS capability in configuration space, of which only root may read more than 64 bytes.
fn acs_redirects(config: &[u8]) -> Option<bool> {
    const ACS: u32 = 0x000d;
    const REDIRECT_BITS: u32 = 0b1100 << 16;
    let word = |at: usize| Some(u32::from_le_bytes(config.get(at..at + 4)?.try_into().ok()?));
    word(0x100)?;
    let next = |at: &usize| Some(word(*at)? as usize >> 20).filter(|next| *next >= 0x100);
    let found = std::iter::successors(Some(0x100), next)
        .take(config.len() / 4)
        .find(|at| word(*at).is_some_and(|header| header & 0xffff == ACS));
    Some(found.and_then(|at| word(at + 4)).is_some_and(|control| control & REDIRECT_BITS != 0))
}

fn read_sockets(root: &Path, survey: &mut Survey) {
    let mut packages = BTreeMap::<u32, (BTreeSet<String>, BTreeSet<u32>)>::new();
    for cpu in entries(&root.join("sys/devices/system/cpu")) {
        let Some(package) = text(&cpu, "topology/physical_package_id").and_then(|id| id.parse().ok()) else { continue };
        let (cores, nodes) = packages.entry(package).or_default();
        cores.extend(text(&cpu, "topology/core_id"));
        nodes.extend(entries(&cpu).iter().filter_map(|entry| name_of(entry).strip_prefix("node")?.parse::<u32>().ok()));
    }
    let cpuinfo = text(root, "proc/cpuinfo").unwrap_or_default();
    let model =
        cpuinfo.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim().to_owned()));
    for (index, (cores, nodes)) in packages.values().enumerate() {
        survey
            .sockets
            .push(Socket { model: model.clone(), cores: Some(cores.len() as u32).filter(|cores| *cores > 0) });
        survey.socket_of_numa.extend(nodes.iter().map(|node| (*node, index)));
    }
}
