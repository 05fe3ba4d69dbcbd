//! The faults that a real machine may have, each as the changes that would put it into its model.

use indexmap::IndexSet;

use super::assign;
use super::changes::set_acs;
use crate::formats::points::Point;
use crate::topology::{DeviceId, Group};
use crate::units::{Pcie, Rate};

pub struct Fault {
    /// A short name that scripts can match.
    pub id: &'static str,
    pub title: &'static str,
    /// The command that confirms it on the real machine, and what to look for.
    pub confirm: &'static str,
    pub forms: Vec<Form>,
}

/// One degree or place of a fault.
pub struct Form {
    pub detail: String,
    pub assignments: Vec<String>,
    /// How many of its values were read off the measurements, or picked from several.
    pub freedom: f64,
}

fn plain(assignments: Vec<String>) -> Form {
    Form { detail: String::new(), assignments, freedom: 0.0 }
}

/// The best rate that was measured in one direction, with GDS alone or on any path.
fn best_rate(points: &[&Point], writes: bool, gds_only: bool) -> Option<Rate> {
    let fits = |point: &&&Point| point.op.contains("write") == writes && !(gds_only && point.xfer.starts_with("CPU"));
    points.iter().filter(fits).filter_map(|point| point.gib_s).reduce(f64::max).map(Rate::from_gib_s)
}

/// `storage` holds the drives or NICs through which the `client` reaches its data.
pub fn candidates(client: &Group, storage: &[DeviceId], gpu: DeviceId, points: &[&Point]) -> Vec<Fault> {
    let machine = &client.machine;
    let set = |key: &[&str], value: serde_json::Value| assign(&client.key(key), value);
    let of_each = |devices: &[DeviceId], key: &str, value: serde_json::Value| -> Vec<String> {
        devices.iter().map(|&id| set(&[machine[id].kind.word(), &machine[id].name, key], value.clone())).collect()
    };
    let ceilings = [("write", false), ("read", true)]
        .into_iter()
        .filter_map(|(verb, gds_writes)| Some((verb, best_rate(points, gds_writes, true)?)));
    let ceiling = ceilings.fold(plain(Vec::new()), |mut form, (verb, rate)| {
        form.assignments.extend(
            [format!("p2p_{verb}"), format!("cross_p2p_{verb}")]
                .iter()
                .flat_map(|key| of_each(&machine.sockets, key, rate.to_string().into())),
        );
        form.detail += &format!("{}peer {verb}s stop at {rate}", if form.detail.is_empty() { "" } else { ", " });
        Form { freedom: form.freedom + 1.0, ..form }
    });
    // Once traffic is in the root complex, this machine's ceilings there may be lower than the catalogue's.
    let with_ceiling = |assignments: Vec<String>| {
        let capped = Form {
            detail: ceiling.detail.clone(),
            assignments: [assignments.clone(), ceiling.assignments.clone()].concat(),
            freedom: ceiling.freedom + 1.0,
        };
        vec![plain(assignments), capped]
    };
    let far_socket = machine.sockets.iter().find(|&&socket| socket != machine.socket_of(gpu));
    let near: Vec<_> = storage.iter().copied().filter(|&id| machine.socket_of(id) == machine.socket_of(gpu)).collect();
    let moved = far_socket
        .filter(|_| !near.is_empty())
        .map(|&socket| with_ceiling(of_each(&near, "on", machine[socket].name.as_str().into())));
    let uplinks: IndexSet<_> = machine.ancestry(gpu).skip(1).filter(|&id| machine.parent(id).is_some()).collect();
    let places = [
        ("the GPU's link", vec![gpu]),
        ("the storage devices' links", storage.to_vec()),
        ("the switch's uplink", uplinks.into_iter().collect()),
    ];
    let slow_links = places.iter().flat_map(|(place, devices)| {
        let slower = devices.first().and_then(|&id| machine[id].kind.link()).into_iter().flat_map(slower_links);
        slower.map(move |link| Form {
            detail: format!("{place} at about {link}"),
            assignments: of_each(devices, "link", link.to_string().into()),
            freedom: 1.0,
        })
    });
    let few_cores = [1, 2].map(|cores| Form {
        detail: format!("{cores} in use"),
        assignments: vec![set(&["software", "cores"], cores.into())],
        freedom: f64::from(cores - 1),
    });
    let fault = |id, title, confirm, forms| Fault { id, title, confirm, forms };
    vec![
        fault(
            "compat",
            "cuFile falls back to compatibility mode",
            "gdscheck -p (is the storage Supported?); grep -i compat cufile.log",
            vec![plain(vec![
                set(&["software", "nvidia_fs"], false.into()),
                set(&["software", "peermem"], false.into()),
                assign(&["cufile", "allow_compat_mode"], true),
            ])],
        ),
        fault(
            "acs",
            "ACS redirect is on",
            "sudo lspci -vvv | grep ACSCtl (ReqRedir+ means on)",
            with_ceiling(set_acs(client, true)),
        ),
        fault(
            "iommu",
            "the IOMMU is on",
            "gdscheck -p | grep IOMMU; cat /proc/cmdline",
            vec![Form { freedom: 0.5, ..plain(vec![set(&["platform", "iommu"], "on".into())]) }],
        ),
        fault(
            "slow-link",
            "a PCIe link is trained too slow",
            "sudo lspci -vv | grep -E 'LnkCap:|LnkSta:' (under load: idle GPUs slow theirs)",
            slow_links.collect(),
        ),
        fault(
            "wrong-socket",
            "the storage is on the other socket",
            "nvidia-smi topo -m; nvidia-smi topo -nvme (SYS means across sockets)",
            moved.unwrap_or_default(),
        ),
        fault(
            "p2p-ceiling",
            "the root complex limits peer-to-peer traffic",
            "nvidia-smi topo -m (PHB, NODE or SYS); rerun gdsio with -d on a GPU that is PIX or PXB",
            vec![Form {
                detail: ceiling.detail.clone(),
                assignments: ceiling.assignments.clone(),
                freedom: ceiling.freedom,
            }],
        ),
        fault(
            "one-core",
            "the threads share too few cores",
            "taskset -cp $(pgrep -n gdsio); nproc (check the job's CPU allocation)",
            few_cores.into(),
        ),
        fault(
            "slow-drives",
            "the drives are slower than described",
            "fio --direct=1 --rw=read --bs=1M --ioengine=libaio --iodepth=32 on the same files",
            slow_drives(client, storage, points),
        ),
    ]
}

/// Links that carry a half, a quarter and an eighth as much. A lost generation and lost lanes look the same.
fn slower_links(link: Pcie) -> impl Iterator<Item = Pcie> {
    let halve = |link: &Pcie| match link.lanes {
        1 => (link.generation > 1).then(|| Pcie { generation: link.generation - 1, ..*link }),
        lanes => Some(Pcie { lanes: (lanes / 2).next_power_of_two(), ..*link }),
    };
    std::iter::successors(Some(link), halve).skip(1).take(3)
}

fn slow_drives(client: &Group, storage: &[DeviceId], points: &[&Point]) -> Vec<Form> {
    let drives: Vec<_> = storage
        .iter()
        .filter(|id| client.machine.drives.contains(id))
        .map(|&id| client.machine[id].name.as_str())
        .collect();
    let rates = [("read", false), ("write", true)]
        .into_iter()
        .filter_map(|(key, writes)| Some((key, best_rate(points, writes, false)? * (1.0 / drives.len() as f64))));
    let rates: Vec<_> = rates.filter(|_| !drives.is_empty()).collect();
    let assignments = rates.iter().flat_map(|(key, rate)| {
        drives.iter().map(move |name| assign(&client.key(&["nvme", name, key]), rate.to_string()))
    });
    let detail: Vec<_> = rates.iter().map(|(key, rate)| format!("{key} {rate} each")).collect();
    vec![Form { detail: detail.join(", "), assignments: assignments.collect(), freedom: rates.len() as f64 + 0.5 }]
}
