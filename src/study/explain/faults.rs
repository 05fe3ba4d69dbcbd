//! The faults that a real machine may have, each as the changes that would put it into its model.

use indexmap::IndexSet;
use serde_json::Value;

use super::assign;
use super::changes::set_acs;
use crate::path::Storage;
use crate::scenario::Scenario;
use crate::topology::{DeviceId, Group};
use crate::units::{Pcie, Rate};

pub struct Fault {
    /// A short name that scripts can match.
    pub id: &'static str,
    pub title: &'static str,
    /// The command that confirms it on the real machine, and what to look for.
    pub confirm: &'static str,
    /// The share of machines that are assumed to have it.
    pub prior: f64,
    pub forms: Vec<Form>,
}

/// The weight of a fault's usual forms.
const USUAL: f64 = 4.0;

/// One degree or place of a fault.
#[derive(Clone)]
pub struct Form {
    /// How likely it is, against the fault's other forms.
    pub weight: f64,
    pub detail: String,
    pub assignments: Vec<String>,
}

/// What the measured runs go through.
pub struct Involved<'a> {
    pub scenario: &'a Scenario,
    pub client: &'a Group,
    pub gpu: DeviceId,
    /// Further GPUs that rows try one by one.
    pub other_gpus: IndexSet<DeviceId>,
    /// The client's drives or NICs that carry the data.
    pub devices: Vec<DeviceId>,
    pub storage: Option<&'a Storage>,
}

/// What a slow part is tried at, as a share of its description.
const SHARES: [f64; 4] = [0.6, 0.4, 0.25, 0.12];
/// No root complex is known to pass less.
const LEAST_PEER_RATE: Rate = Rate(5e8);

fn form(detail: impl Into<String>, assignments: Vec<String>) -> Form {
    Form { weight: 1.0, detail: detail.into(), assignments }
}

/// Links that carry a half, a quarter and an eighth as much. A lost generation and lost lanes look the same.
fn slower_links(link: Pcie) -> impl Iterator<Item = Pcie> {
    let halve = |link: &Pcie| match link.lanes {
        1 => (link.generation > 1).then(|| Pcie { generation: link.generation - 1, ..*link }),
        lanes => Some(Pcie { lanes: (lanes / 2).next_power_of_two(), ..*link }),
    };
    std::iter::successors(Some(link), halve).skip(1).take(3)
}

fn set(group: &Group, key: &[&str], value: impl Into<Value>) -> String {
    assign(&group.key(key), value)
}

fn of_each(group: &Group, devices: &[DeviceId], key: &str, value: impl Into<Value>) -> Vec<String> {
    let (machine, value) = (&group.machine, value.into());
    devices.iter().map(|&id| set(group, &[machine[id].kind.word(), &machine[id].name, key], value.clone())).collect()
}

/// Each way in which storage that is described with these rates can fall short. `set` assigns one of them.
fn shortfalls(which: &str, [read, write]: [Rate; 2], set: &dyn Fn(&str, String) -> Vec<String>) -> Vec<Form> {
    let at = |[reads, writes]: [f64; 2]| {
        let rates = [("read", read * reads), ("write", write * writes)].map(|(key, rate)| set(key, rate.to_string()));
        let detail = format!("{which} at about {:.0}% for reads and {:.0}% for writes", reads * 100.0, writes * 100.0);
        Form { weight: if reads == writes { USUAL } else { 1.0 }, ..form(detail, rates.concat()) }
    };
    let shares = || SHARES.into_iter().chain([1.0]);
    let ways = shares().flat_map(|reads| shares().map(move |writes| [reads, writes]));
    ways.filter(|way| *way != [1.0; 2]).map(at).collect()
}

fn slow_drives(group: &Group, drives: &[DeviceId], which: &str) -> Vec<Form> {
    let Some(spec) = drives.first().map(|&drive| group.machine.drive(drive)) else { return Vec::new() };
    shortfalls(which, [spec.read, spec.write], &|key, rate| of_each(group, drives, key, rate))
}

impl Involved<'_> {
    /// With the root complex's ceilings as described, and lower.
    fn with_ceilings(&self, assignments: &[String]) -> Vec<Form> {
        let (machine, socket) = (&self.client.machine, self.client.machine.socket(self.client.machine.sockets[0]));
        let ceilings = [
            ("p2p_write", socket.p2p_write),
            ("p2p_read", socket.p2p_read),
            ("cross_p2p_write", socket.cross_p2p_write),
            ("cross_p2p_read", socket.cross_p2p_read),
        ];
        let lowered = |share: f64| {
            let each = ceilings.map(|(key, rate)| {
                of_each(self.client, &machine.sockets, key, (rate * share).max(LEAST_PEER_RATE).to_string())
            });
            form(
                format!("peer writes stop at about {}", (socket.p2p_write * share).max(LEAST_PEER_RATE)),
                [assignments, &each.concat()].concat(),
            )
        };
        [Form { weight: USUAL, ..form("", assignments.to_vec()) }]
            .into_iter()
            .chain([0.5, 0.25, 0.12, 0.06].map(lowered))
            .collect()
    }

    fn slow_links(&self) -> Vec<Form> {
        let machine = &self.client.machine;
        let uplinks: IndexSet<_> =
            machine.ancestry(self.gpu).skip(1).filter(|&id| machine.parent(id).is_some()).collect();
        let one = self.devices.iter().take(usize::from(self.devices.len() > 1)).copied().collect();
        let places = [
            ("the GPU's link", vec![self.gpu]),
            ("the storage devices' links", self.devices.clone()),
            ("the link of one storage device", one),
            ("the switch's uplink", uplinks.into_iter().collect()),
        ];
        let others = self.other_gpus.iter().map(|&gpu| (format!("the link of {}", machine[gpu].name), vec![gpu]));
        let places: Vec<_> =
            places.map(|(place, devices)| (place.to_owned(), devices)).into_iter().chain(others).collect();
        let forms = places.iter().flat_map(|(place, devices)| {
            let slower = devices.first().and_then(|&id| machine[id].kind.link()).into_iter().flat_map(slower_links);
            slower.map(move |link| {
                form(format!("{place} at about {link}"), of_each(self.client, devices, "link", link.to_string()))
            })
        });
        forms.collect()
    }

    fn wrong_socket(&self) -> Vec<Form> {
        let machine = &self.client.machine;
        let near: Vec<_> =
            self.devices.iter().copied().filter(|&id| machine.socket_of(id) == machine.socket_of(self.gpu)).collect();
        let far =
            machine.sockets.iter().find(|&&socket| socket != machine.socket_of(self.gpu)).filter(|_| !near.is_empty());
        far.map(|&socket| self.with_ceilings(&of_each(self.client, &near, "on", machine[socket].name.as_str())))
            .unwrap_or_default()
    }

    fn slow_server(&self) -> Vec<Form> {
        let Some(remote) = self.storage.and_then(|storage| storage.remote.as_ref()) else { return Vec::new() };
        let servers = self.scenario.topology.group(remote.servers[0]);
        let Some(unit) = &servers.appliance else {
            let few_cores = form("on two cores", vec![set(servers, &["software", "cores"], 2)]);
            return [slow_drives(servers, &servers.machine.drives, "its drives"), vec![few_cores]].concat();
        };
        let set = |key: &str, rate: String| vec![assign(&["topology", "appliance", &servers.name, key], rate)];
        shortfalls("its quote holds", [unit.read, unit.write], &set)
    }

    fn slow_network(&self) -> Vec<Form> {
        let nics: Vec<_> = self.devices.iter().copied().filter(|id| self.client.machine.nics.contains(id)).collect();
        let at = |share: f64| {
            let rate = self.client.machine.nic(*nics.first()?).rate * share;
            Some(form(
                format!("each port passes about {:.0} Gb/s", rate.0 * 8e-9),
                of_each(self.client, &nics, "rate", rate.to_string()),
            ))
        };
        [0.5, 0.25, 0.1].into_iter().filter_map(at).collect()
    }

    fn slow_software(&self) -> Vec<Form> {
        let software = &self.client.machine.software;
        let at = |times: f64| {
            let costs =
                [("submit", software.submit), ("post", software.post), ("peer_copy_call", software.peer_copy_call)];
            let costs = costs.map(|(key, time)| set(self.client, &["software", key], (time * times).to_string()));
            form(format!("each request costs about {times} times the usual"), costs.into())
        };
        [8.0, 30.0, 100.0, 400.0].map(at).into()
    }

    pub fn faults(&self) -> Vec<Fault> {
        let (client, machine) = (self.client, &self.client.machine);
        let fault = |id, prior, title, confirm, forms| Fault { id, title, confirm, prior, forms };
        let with_storage = |forms: Vec<Form>| if self.storage.is_some() { forms } else { Vec::new() };
        let drives: Vec<_> = self.devices.iter().copied().filter(|id| machine.drives.contains(id)).collect();
        let one_drive = slow_drives(client, &drives[..usize::from(drives.len() > 1)], "one drive");
        let no_driver = vec![
            set(client, &["software", "nvidia_fs"], false),
            set(client, &["software", "peermem"], false),
            assign(&["cufile", "allow_compat_mode"], true),
        ];
        let few_cores =
            [1, 2].map(|cores| form(format!("{cores} in use"), vec![set(client, &["software", "cores"], cores)]));
        let small_bar1 = ["256 MiB", "64 MiB"].map(|size| form(size, of_each(client, &machine.gpus, "bar1", size)));
        let far = if self.storage.is_some() {
            "the storage is on the other socket"
        } else {
            "the NIC is on the other socket"
        };
        let mut faults = vec![
            fault(
                "compat",
                0.08,
                "cuFile falls back to compatibility mode",
                "gdscheck -p (is the storage Supported?); grep -i compat cufile.log",
                with_storage(vec![form("", no_driver)]),
            ),
            fault(
                "acs",
                0.08,
                "ACS redirect is on",
                "sudo lspci -vvv | grep ACSCtl (ReqRedir+ means on)",
                self.with_ceilings(&set_acs(client, true)),
            ),
            fault(
                "iommu",
                0.03,
                "the IOMMU is on",
                "gdscheck -p | grep IOMMU; cat /proc/cmdline",
                self.with_ceilings(&[set(client, &["platform", "iommu"], "on")]),
            ),
            fault(
                "slow-link",
                0.06,
                "a PCIe link is trained too slow",
                "sudo lspci -vv | grep -E 'LnkCap:|LnkSta:' (under load: idle GPUs slow theirs)",
                self.slow_links(),
            ),
            fault(
                "wrong-socket",
                0.03,
                far,
                "nvidia-smi topo -m; nvidia-smi topo -nvme (SYS means across sockets)",
                self.wrong_socket(),
            ),
            fault(
                "p2p-ceiling",
                0.03,
                "the root complex limits peer-to-peer traffic",
                "nvidia-smi topo -m (PHB, NODE or SYS); rerun on a GPU that is PIX or PXB",
                self.with_ceilings(&[]).split_off(1),
            ),
            fault(
                "one-core",
                0.03,
                "the threads share too few cores",
                "taskset -cp PID; nproc (check the job's CPU allocation)",
                few_cores.into(),
            ),
            fault(
                "slow-drives",
                0.1,
                "drives are slower than described",
                "fio --direct=1 --rw=read --bs=1M --ioengine=libaio --iodepth=32 on each drive",
                [slow_drives(client, &drives, "all"), one_drive].concat(),
            ),
            fault(
                "bar1",
                0.03,
                "the GPU's BAR1 window is small",
                "nvidia-smi -q -d MEMORY (see BAR1); enable resizable BAR in the firmware",
                with_storage(small_bar1.into()),
            ),
            fault(
                "server",
                0.06,
                "the server is slower than described",
                "iostat -x 1 and top on the server; run the same job from a second client",
                self.slow_server(),
            ),
            fault(
                "network",
                0.04,
                "the network is slower than described",
                "ibstat or ethtool (the rate); ib_write_bw or iperf3 to the server",
                self.slow_network(),
            ),
            fault(
                "library",
                0.02,
                "the application or its library is slow",
                "top -H during the run (is a thread at 100%?); repeat it with gdsio or perftest",
                self.slow_software(),
            ),
        ];
        faults.retain(|fault| !fault.forms.is_empty());
        faults
    }
}
