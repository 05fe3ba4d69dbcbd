//! The changes that would put each fault into a machine's model, in every degree and place that is tried.

use indexmap::IndexSet;
use serde_json::Value;

use super::assign;
use super::changes::set_acs;
use crate::path::Storage;
use crate::scenario::Scenario;
use crate::topology::{DeviceId, Group};
use crate::units::{Pcie, Rate};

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

    pub fn slow_links(&self) -> Vec<Form> {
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

    pub fn wrong_socket(&self) -> Vec<Form> {
        let machine = &self.client.machine;
        let near: Vec<_> =
            self.devices.iter().copied().filter(|&id| machine.socket_of(id) == machine.socket_of(self.gpu)).collect();
        let far =
            machine.sockets.iter().find(|&&socket| socket != machine.socket_of(self.gpu)).filter(|_| !near.is_empty());
        far.map(|&socket| self.with_ceilings(&of_each(self.client, &near, "on", machine[socket].name.as_str())))
            .unwrap_or_default()
    }

    pub fn slow_server(&self) -> Vec<Form> {
        let Some(remote) = self.storage.and_then(|storage| storage.remote.as_ref()) else { return Vec::new() };
        let servers = self.scenario.topology.group(remote.servers[0]);
        let Some(unit) = &servers.appliance else {
            let few_cores = form("on two cores", vec![set(servers, &["software", "cores"], 2)]);
            return [slow_drives(servers, &servers.machine.drives, "its drives"), vec![few_cores]].concat();
        };
        let set = |key: &str, rate: String| vec![assign(&["topology", "appliance", &servers.name, key], rate)];
        shortfalls("its quote holds", [unit.read, unit.write], &set)
    }

    pub fn slow_network(&self) -> Vec<Form> {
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

    pub fn slow_software(&self) -> Vec<Form> {
        let software = &self.client.machine.software;
        let at = |times: f64| {
            let costs =
                [("submit", software.submit), ("post", software.post), ("peer_copy_call", software.peer_copy_call)];
            let costs = costs.map(|(key, time)| set(self.client, &["software", key], (time * times).to_string()));
            form(format!("each request costs about {times} times the usual"), costs.into())
        };
        [8.0, 30.0, 100.0, 400.0].map(at).into()
    }

    pub fn without_driver(&self) -> Vec<Form> {
        let mut assignments = ["nvidia_fs", "peermem"].map(|key| set(self.client, &["software", key], false)).to_vec();
        assignments.push(assign(&["cufile", "allow_compat_mode"], true));
        vec![form("", assignments)]
    }

    pub fn acs_on(&self) -> Vec<Form> {
        self.with_ceilings(&set_acs(self.client, true))
    }

    pub fn iommu_on(&self) -> Vec<Form> {
        self.with_ceilings(&[set(self.client, &["platform", "iommu"], "on")])
    }

    pub fn low_ceilings(&self) -> Vec<Form> {
        self.with_ceilings(&[]).split_off(1)
    }

    pub fn few_cores(&self) -> Vec<Form> {
        [1, 2]
            .map(|cores| form(format!("{cores} in use"), vec![set(self.client, &["software", "cores"], cores)]))
            .into()
    }

    pub fn slow_local_drives(&self) -> Vec<Form> {
        let drives: Vec<_> =
            self.devices.iter().copied().filter(|id| self.client.machine.drives.contains(id)).collect();
        let one = &drives[..usize::from(drives.len() > 1)];
        [slow_drives(self.client, &drives, "all"), slow_drives(self.client, one, "one drive")].concat()
    }

    pub fn small_bar1(&self) -> Vec<Form> {
        let gpus = &self.client.machine.gpus;
        ["256 MiB", "64 MiB"].map(|size| form(size, of_each(self.client, gpus, "bar1", size))).into()
    }
}
