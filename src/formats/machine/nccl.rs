//! NCCL's and RCCL's topology XML: dumps, and the hint files that clouds ship.

use std::sync::Arc;

use super::address::Address;
use super::pci::settle_link;
use super::recognise;
use super::survey::{Device, GpuLink, Kind, Link, MAX_FUNCTIONS, Shape, Survey, mean_rate};
use super::xml::{self, Element};
use crate::input::{Error, Result, Source};
use crate::units::Rate;

/// How the names of interfaces start that software makes, and that have no hardware of their own.
const VIRTUAL: [&str; 11] =
    ["docker", "br-", "veth", "virbr", "cni", "flannel", "cali", "cilium", "tun", "tailscale", "lo"];

pub fn detect(text: &str) -> bool {
    xml::start_of(text, "system").is_some()
}

pub fn read(source: &Arc<Source>) -> Result<Survey> {
    let document = xml::parse(source, "system")?;
    let cpus: Vec<Element> = xml::children(document.root_element(), "cpu").collect();
    if cpus.is_empty() {
        return Err(
            source.at_line(1, Error::new("the system has no <cpu>").help("write it with NCCL_TOPO_DUMP_FILE=topo.xml"))
        );
    }
    if document.descendants().filter(|node| node.is_element()).count() > MAX_FUNCTIONS {
        return Err(xml::too_many(source));
    }
    let mut walk = Walk::default();
    for cpu in &cpus {
        walk.visit(*cpu, None, xml::number(*cpu, "numaid").unwrap_or(0));
    }
    let mut warnings = Vec::new();
    if walk.guessed_nics > 0 {
        warnings
            .push(format!("{} devices under switches have no class, and are assumed to be NICs", walk.guessed_nics));
    }
    let gpu_links = walk.gpu_links(&mut warnings);
    let grace = cpus.iter().any(|cpu| cpu.attribute("arch") == Some("arm64"));
    let nodes = cpus.iter().map(|cpu| xml::number(*cpu, "numaid").unwrap_or(0));
    let socket_of_numa = if grace { nodes.zip(0..).collect() } else { super::survey::halves(nodes) };
    Ok(Survey {
        shape: Shape::Hints,
        blind_to: &[Kind::Nvme],
        devices: walk.devices,
        gpu_links,
        grace,
        cpu_generation: generation(cpus[0]),
        socket_of_numa,
        warnings,
        ..Survey::default()
    })
}

/// NCCL adds a processor's extended family to its family shifted by four bits, so AMD's 23 and 25 also show as 143 and 175.
fn generation(cpu: Element) -> Option<&'static str> {
    Some(match (xml::number::<u32>(cpu, "familyid")?, xml::number::<u32>(cpu, "modelid")?) {
        (6, 85) => "Skylake",
        (6, 106) => "Ice Lake",
        (6, 143) => "Sapphire Rapids",
        (6, 207) => "Emerald Rapids",
        (23 | 143, 49) | (25 | 175, 0..16) => "Rome",
        (25 | 175, 16..32 | 160..176) | (26 | 191, 0..32) => "Genoa",
        _ => return None,
    })
}

#[derive(Default)]
struct Walk<'a> {
    devices: Vec<Device>,
    /// Each `<gpu>`, with its device.
    gpus: Vec<(usize, Element<'a>)>,
    guessed_nics: usize,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, above: Element<'a>, parent: Option<usize>, numa: u32) {
        let place = Device { parent, numa: Some(numa), host_bridge: Some(numa), ..Device::default() };
        for nic in xml::children(above, "nic").filter(|nic| above.has_tag_name("cpu") && ports(*nic).next().is_some()) {
            self.devices.push(with_ports(Device { kind: Kind::Nic, ..place.clone() }, nic));
        }
        for pci in xml::children(above, "pci") {
            let index = self.devices.len();
            let mut device = described(pci, place.clone());
            if device.kind == Kind::Unknown && parent.is_some() {
                device.kind = Kind::Nic;
                self.guessed_nics += 1;
            }
            self.gpus.extend(xml::children(pci, "gpu").next().map(|gpu| (index, gpu)));
            let below = if device.kind == Kind::Switch { Some(index) } else { parent };
            self.devices.push(device);
            self.visit(pci, below, numa);
        }
    }

    fn gpu_links(&self, warnings: &mut Vec<String>) -> Option<Vec<GpuLink>> {
        let mut links = Vec::new();
        for &(gpu, element) in &self.gpus {
            for link in xml::children(element, "nvlink").chain(xml::children(element, "xgmi")) {
                let target = link.attribute("target").and_then(Address::parse);
                let peer =
                    self.gpus.iter().map(|(other, _)| *other).find(|other| self.devices[*other].address == target);
                if peer == Some(gpu) {
                    warnings.push("some NVLinks name their own GPU as their target, and are left out".to_owned());
                } else if peer.is_some() || link.attribute("tclass") == Some("0x068000") {
                    links.push(GpuLink { gpu, peer, links: xml::number(link, "count").unwrap_or(1) });
                }
            }
        }
        (!self.gpus.is_empty()).then_some(links)
    }
}

fn described(pci: Element, mut device: Device) -> Device {
    let text = |name| pci.attribute(name).unwrap_or("");
    let (gpu, nic) = (xml::children(pci, "gpu").next(), xml::children(pci, "nic").next());
    let class = text("class").trim_start_matches("0x");
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| class.starts_with(prefix));
    device.kind = match () {
        () if gpu.is_some() || is(&["03", "12"]) => Kind::Gpu,
        () if nic.is_some() || is(&["02", "0c06"]) => Kind::Nic,
        () if is(&["0604"]) || xml::children(pci, "pci").next().is_some() => Kind::Switch,
        () if is(&["0108"]) => Kind::Nvme,
        () => Kind::Unknown,
    };
    device.address = Address::parse(text("busid"));
    device.pci_id = recognise::id_in(&format!("{}:{}", text("vendor"), text("device")).replace("0x", ""))
        .filter(|id| id != "0000:0000");
    device.link = Link::read(text("link_speed"), text("link_width"));
    device.capability = gpu
        .filter(|gpu| !gpu.has_attribute("gcn"))
        .and_then(|gpu| xml::number::<u8>(gpu, "sm"))
        .map(|sm| f64::from(sm) / 10.0);
    settle_link(&mut device, Link::default(), Link::default());
    recognise::complete(&mut device);
    nic.into_iter().fold(device, with_ports)
}

fn ports<'a>(nic: Element<'a>) -> impl Iterator<Item = Element<'a>> {
    let is_virtual = |name: &str| VIRTUAL.iter().any(|start| name.starts_with(start));
    xml::children(nic, "net").filter(move |net| !net.attribute("name").is_some_and(is_virtual))
}

fn with_ports(device: Device, nic: Element) -> Device {
    let Some(net) = ports(nic).next() else { return device };
    let megabits = ports(nic).filter_map(|net| xml::number::<u32>(net, "speed")).filter(|speed| *speed > 0);
    let rates = Vec::from_iter(megabits.map(|megabits| Rate(f64::from(megabits) * 1e6 / 8.0)));
    Device {
        label: net.attribute("name").map(str::to_owned),
        rate: mean_rate(&rates),
        is_up: Some(true),
        ports: Some(ports(nic).count() as u32),
        rdma: net
            .attribute("gdr")
            .map(|gdr| gdr == "1")
            .filter(|gdr| *gdr || net.attribute("port") == Some("0"))
            .or(device.rdma),
        ..device
    }
}
