use super::*;
use crate::input::{Item, Source};

fn read(text: &str) -> crate::input::Result<Topology> {
    Topology::from_item(&Item::parse(&Source::inline("test", text))?)
}

const TWO_TREES: &str = r#"
socket.cpu.count = 2
switch.sw = { count = 4, on = "cpu" }
gpu.gpu = { count = 8, on = "sw" }
nvme.ssd = { count = 4, on = "sw" }
"#;

/// The names of the resources that a DMA crosses.
fn crossed(text: &str, from: &str, to: &str, dma: Dma) -> Vec<String> {
    let topology = read(text).unwrap();
    let machine = &topology.groups[0].machine;
    let leg = machine.leg(machine.find(from)[0], machine.find(to)[0], dma);
    leg.hops.iter().map(|hop| topology.inventory.locate(true, hop.link.0).0.name(None)).collect()
}

#[test]
fn members_are_dealt_in_consecutive_blocks() {
    let topology = read(TWO_TREES).unwrap();
    let machine = &topology.groups[0].machine;
    let parents: Vec<_> = machine.gpus.iter().map(|&gpu| machine[machine.parent(gpu).unwrap()].name.as_str()).collect();
    assert_eq!(parents, ["sw0", "sw0", "sw1", "sw1", "sw2", "sw2", "sw3", "sw3"]);
    let distances: Vec<_> = machine.drives.iter().map(|&ssd| machine.distance(machine.gpus[0], ssd).word()).collect();
    assert_eq!(distances, ["PIX", "NODE", "SYS", "SYS"]);
}

#[test]
fn a_table_named_after_a_member_changes_it_alone() {
    let topology = read(&format!("{TWO_TREES}nvme.ssd3.read = '1 GB/s'\nnvme.ssd0.count = 0")).unwrap();
    let machine = &topology.groups[0].machine;
    let rates: Vec<_> =
        machine.drives.iter().map(|&ssd| (machine[ssd].name.as_str(), machine.drive(ssd).read.0)).collect();
    assert_eq!(rates, [("ssd1", 7e9), ("ssd2", 7e9), ("ssd3", 1e9)]);
    assert!(read(&format!("{TWO_TREES}nvme.ssd4.read = '1 GB/s'")).unwrap_err().message().contains("has only 4"));
}

#[test]
fn peer_traffic_turns_round_in_the_switch_unless_acs_redirects_it() {
    assert_eq!(crossed(TWO_TREES, "ssd0", "gpu0", Dma::Push), ["ssd0 link up", "gpu0 link down"]);
    assert_eq!(
        crossed(&format!("{TWO_TREES}platform.acs = true"), "ssd0", "gpu0", Dma::Push),
        ["ssd0 link up", "sw0 link up", "sw0 link down", "gpu0 link down", "sw0 peer writes"]
    );
}

#[test]
fn a_read_across_sockets_meets_both_read_ceilings() {
    let links = crossed(TWO_TREES, "gpu0", "ssd3", Dma::Pull);
    assert_eq!(links[2], "cpu0 socket link");
    assert_eq!(links[5..], ["sw0 peer reads", "cpu0 cross-socket reads"]);
}

#[test]
fn a_loop_of_switches_is_unreachable() {
    let error = read("switch.a.on = 'b'\nswitch.b.on = 'a'").unwrap_err();
    assert!(error.message().contains("cannot be reached"));
}

#[test]
fn each_group_fills_its_own_leaves() {
    let leaves = |layout: &str| {
        let nodes = "nodes.a = { count = 3, machine.nic.n.count = 2 }\nnodes.b.machine.nic.n = {}";
        let topology = read(&format!("{nodes}\nfabric.f = {{ leaf_ports = 4, layout = '{layout}' }}")).unwrap();
        let of_host = |host: Host| {
            topology
                .group(host)
                .ports
                .iter()
                .map(|port| topology.cabling.attachment(port, host.index).leaf)
                .collect::<Vec<_>>()
        };
        topology.hosts().flat_map(of_host).collect::<Vec<_>>()
    };
    assert_eq!(leaves("leaf-spine"), [0, 0, 0, 0, 1, 1, 2]);
    assert_eq!(leaves("rail-optimised"), [0, 1, 0, 1, 0, 1, 2]);
}

#[test]
fn every_part_reads() {
    for kind in catalogue::KINDS {
        assert!(!catalogue::parts(kind).is_empty(), "{kind}");
        for part in catalogue::parts(kind).keys() {
            read(&format!("{kind}.x.part = '{part}'")).unwrap();
        }
    }
}

#[test]
fn parts_are_recognised_by_id_or_by_their_most_specific_name() {
    assert_eq!(catalogue::find_part("gpu", "10DE:2330"), Some("h100"));
    assert_eq!(catalogue::find_part("gpu", "NVIDIA A100-SXM4-80GB"), Some("a100-80gb"));
    assert_eq!(catalogue::find_part("gpu", "GA100 [A100 PCIe]"), Some("a100-40gb"));
    assert_eq!(catalogue::find_part("gpu", "Radeon"), None);
}
