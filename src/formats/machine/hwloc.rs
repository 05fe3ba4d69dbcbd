//! hwloc's XML, versions 1 to 3, as `lstopo --of xml` writes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::address::Address;
use super::function::{BRIDGE, Function};
use super::pci;
use super::recognise::{self, Role};
use super::survey::{Device, GpuLink, Kind, Link, MAX_FUNCTIONS, Shape, Socket, Survey};
use super::xml::{self, Element};
use crate::input::{Error, Result, Source};
use crate::units::Bytes;

const MAX_NODES: usize = 256;

pub fn detect(text: &str) -> bool {
    xml::start_of(text, "topology").is_some()
}

pub fn read(source: &Arc<Source>) -> Result<Survey> {
    let document = xml::parse(source, "topology")?;
    let root = document.root_element();
    let objects = |kinds: &'static [&str]| root.descendants().filter(move |object| kinds.contains(&kind_of(*object)));
    if objects(&["Machine", "System"]).next().is_none() {
        return Err(
            source.at_line(1, Error::new("the topology holds no machine").help("write it with lstopo --of xml"))
        );
    }
    let packages: Vec<Element> = objects(&["Package", "Socket"]).collect();
    let nodes: Vec<Element> = objects(&["NUMANode"]).collect();
    let mut walk = Walk { nodes: &nodes, functions: Vec::new(), by_gp_index: BTreeMap::new() };
    if packages.len() + nodes.len() > MAX_NODES {
        return Err(Error::new(format!("there are more sockets and NUMA nodes than the limit of {MAX_NODES}"))
            .in_file(&source.name));
    }
    if objects(&["Bridge", "PCIDev"]).count() > MAX_FUNCTIONS {
        return Err(xml::too_many(source));
    }
    walk.visit(root, None, None, None);
    let (devices, became) = pci::fold(&walk.functions);
    let mut survey = Survey { shape: Shape::Tree, devices, ..Survey::default() };
    let gpu_of =
        |index: &str| became[*walk.by_gp_index.get(index)?].filter(|device| survey.devices[*device].kind == Kind::Gpu);
    let matrix = |name| root.children().find(|child| child.attribute("name") == Some(name));
    survey.gpu_links = matrix("NVLinkBandwidth").and_then(|matrix| gpu_links(matrix, &gpu_of));
    if matrix("XGMIBandwidth").is_some() {
        survey.warnings.push("XGMI is left out, since hwloc does not tell direct links from relayed ones".to_owned());
    }
    if walk.functions.is_empty() {
        survey.warnings.push("the file has no PCI devices; write it with lstopo --whole-io --of xml".to_owned());
    }
    survey.sockets = packages.iter().map(|package| socket(*package)).collect();
    let socket_of = |node: &Element| packages.iter().position(|package| overlap(*node, *package));
    survey.socket_of_numa =
        nodes.iter().filter_map(|node| xml::number(*node, "os_index").zip(socket_of(node))).collect();
    Ok(survey)
}

fn kind_of<'a>(object: Element<'a>) -> &'a str {
    object.attribute("type").filter(|_| object.has_tag_name("object")).unwrap_or("")
}

fn info<'a>(object: Element<'a>, name: &str) -> Option<&'a str> {
    xml::children(object, "info").find(|info| info.attribute("name") == Some(name))?.attribute("value").map(str::trim)
}

/// Two objects have a processor in common.
fn overlap(a: Element, b: Element) -> bool {
    let [a, b] = [a, b].map(|object| {
        let words = object.attribute("complete_cpuset").or(object.attribute("cpuset")).unwrap_or("").rsplit(',');
        words.take(1024).map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap_or(0))
    });
    a.zip(b).any(|(a, b)| a & b != 0)
}

fn socket(package: Element) -> Socket {
    let cores = package.descendants().filter(|object| kind_of(*object) == "Core").count() as u32;
    Socket { model: info(package, "CPUModel").map(str::to_owned), cores: Some(cores).filter(|cores| *cores > 0) }
}

struct Walk<'a> {
    nodes: &'a [Element<'a>],
    functions: Vec<Function>,
    /// The function that an object is, or belongs to.
    by_gp_index: BTreeMap<&'a str, usize>,
}

impl<'a> Walk<'a> {
    fn visit(
        &mut self,
        object: Element<'a>,
        mut parent: Option<usize>,
        mut host_bridge: Option<u32>,
        mut numa: Option<u32>,
    ) {
        let address = object.attribute("pci_busid").and_then(Address::parse);
        match (kind_of(object), address) {
            ("Bridge" | "PCIDev", Some(address)) => {
                let mut function = function(object, address, parent);
                // Some files leave out the bridges between a host bridge and its devices.
                (function.device.numa, function.device.host_bridge) = (numa, host_bridge);
                parent = Some(self.functions.len());
                self.functions.push(function);
            }
            ("Bridge", None) => host_bridge = first_bus(object),
            (kind, _) if !matches!(kind, "" | "Machine" | "System") && has_io(object) => {
                let local = self.nodes.iter().filter(|node| overlap(**node, object));
                numa = local.filter_map(|node| xml::number(*node, "os_index")).next().or(numa);
            }
            _ => {}
        }
        self.by_gp_index.extend(object.attribute("gp_index").zip(parent));
        for child in xml::children(object, "object") {
            self.visit(child, parent, host_bridge, numa);
        }
    }
}

fn has_io(object: Element) -> bool {
    object.children().any(|child| matches!(kind_of(child), "Bridge" | "PCIDev"))
}

/// The first bus of `bridge_pci="0000:[44-5c]"`.
fn first_bus(bridge: Element) -> Option<u32> {
    let (domain, buses) = bridge.attribute("bridge_pci")?.split_once(":[")?;
    Some(Address::parse(&format!("{domain}:{}:00.0", buses.get(..2)?))?.bus_number())
}

fn function(object: Element, address: Address, parent: Option<usize>) -> Function {
    let pci_type = object.attribute("pci_type").unwrap_or("");
    let class = pci_type.get(..4).and_then(|class| u16::from_str_radix(class, 16).ok());
    let of_os_device = |name| xml::children(object, "object").find_map(|os| info(os, name));
    let names = || xml::children(object, "object").filter(|os| kind_of(*os) == "OSDev");
    let is_rdma = |os: &Element| info(*os, "NodeGUID").is_some();
    let is_block = |os: &Element| os.attribute("name").is_some_and(|name| name.starts_with("nvme"));
    // An InfiniBand port's state is 4 when it is active.
    let states = Vec::from_iter(["Port1State", "Port2State"].into_iter().filter_map(of_os_device));
    let live_ports = states.iter().filter(|state| **state == "4").count() as u32;
    let model = of_os_device("GPUModel").or(of_os_device("Model")).or(info(object, "PCIDevice"));
    let device = Device {
        pci_id: recognise::id_in(pci_type),
        model: model.map(str::to_owned),
        label: names().find(|os| is_rdma(os) || is_block(os)).and_then(|os| os.attribute("name")).map(str::to_owned),
        capacity: of_os_device("Size")
            .and_then(|kib| kib.trim_end_matches("KiB").parse().ok())
            .map(|kib| Bytes::kib(1) * kib),
        is_up: (!states.is_empty()).then_some(live_ports > 0),
        ports: Some(live_ports).filter(|ports| *ports > 0),
        rdma: (names().any(|os| is_rdma(&os)) || class == Some(0x0207)).then_some(true),
        ..Device::default()
    };
    let class = if kind_of(object) == "Bridge" { Some(BRIDGE) } else { class };
    let mut function = Function { address, parent, class, device, ..Function::default() };
    let usual_lanes = if recognise::role(&function) == Role::Device(Kind::Nvme) { 4 } else { 16 };
    function.device.link =
        xml::number(object, "pci_link_speed").map(|speed| link(speed, usual_lanes)).unwrap_or_default();
    function
}

/// The link that carries `gb_s`. Several do, so it is the one nearest to the usual width.
fn link(gb_s: f64, usual_lanes: u8) -> Link {
    if !(0.2..=130.0).contains(&gb_s) {
        return Link::default();
    }
    let doublings = gb_s.log2().round() as i32;
    // Only the 8b/10b coding of the first two generations gives a power of two.
    let (first, last, first_lane) =
        if (gb_s.log2() - f64::from(doublings)).abs() < 0.005 && gb_s < 9.0 { (1, 2, -2) } else { (3, 6, 0) };
    let generation = (first + doublings - first_lane - usual_lanes.ilog2() as i32).clamp(first, last);
    let lanes = 1 << (doublings - first_lane - (generation - first)).clamp(0, 4);
    Link { generation: Some(generation as u8), lanes: Some(lanes) }
}

/// Reads a matrix of MB/s between GPUs, NVSwitches and packages.
fn gpu_links(matrix: Element, gpu_of: &dyn Fn(&str) -> Option<usize>) -> Option<Vec<GpuLink>> {
    let words = |tag| xml::children(matrix, tag).filter_map(|list| list.text()).flat_map(str::split_whitespace);
    let objects: Vec<(&str, &str)> = words("indexes").map(|word| word.split_once(':').unwrap_or(("", word))).collect();
    let values: Vec<u32> = words("u64values").map(|word| word.parse().ok()).collect::<Option<_>>()?;
    if objects.is_empty() || values.len() != objects.len() * objects.len() {
        return None;
    }
    // The first NVLink carried 20 GB/s, and later ones 25.
    let count = |mb_s: u32| {
        if mb_s.is_multiple_of(20_000) && !mb_s.is_multiple_of(25_000) {
            mb_s / 20_000
        } else {
            (mb_s / 12_500).div_ceil(2)
        }
    };
    let mut links = Vec::new();
    for (row, gpu) in
        values.chunks(objects.len()).zip(&objects).filter_map(|(row, (_, index))| Some((row, gpu_of(index)?)))
    {
        for (mb_s, (kind, index)) in row.iter().zip(&objects).filter(|(mb_s, _)| **mb_s > 0) {
            let peer = gpu_of(index);
            if peer != Some(gpu) && (peer.is_some() || *kind == "PCIDev") {
                links.push(GpuLink { gpu, peer, links: count(*mb_s) });
            }
        }
    }
    Some(links)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_speed_gives_the_link_nearest_to_the_usual_width() {
        for (gb_s, usual, wanted) in [
            (63.01, 16, (5, 16)),
            (31.0, 16, (4, 16)),
            (7.88, 16, (3, 8)),
            (7.88, 4, (4, 4)),
            (2.0, 16, (1, 8)),
            (8.0, 16, (2, 16)),
            (1.97, 4, (3, 2)),
        ] {
            assert_eq!(link(gb_s, usual), Link { generation: Some(wanted.0), lanes: Some(wanted.1) }, "{gb_s}");
        }
    }
}
