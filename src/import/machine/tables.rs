//! A machine as TOML: a table for each kind of device, and one for each member that differs.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::combine::of_kind;
use super::keys::{self, Defaults, assumed, table_of};
use super::locality::Places;
use super::nvlink;
use super::spare::{self, is_network_volume};
use crate::formats::machine::{Device, Kind, Shape, Socket, Survey};
use crate::import::base::Base;
use crate::import::page::{Entry, Page};
use crate::input::Result;
use crate::units::Pcie;

const SHOWS_SOCKETS: &str = "lstopo --of xml";
const SPARE: &str = "spare";
const GROUPS: [(Kind, &str); 5] =
    [(Kind::Switch, "sw"), (Kind::Gpu, "gpu"), (Kind::Nvme, "ssd"), (Kind::Nic, "nic"), (Kind::Nvme, SPARE)];
/// Places in [`GROUPS`].
const GPUS: usize = 1;
const NICS: usize = 3;

pub struct Tables<'a> {
    survey: &'a Survey,
    places: &'a Places,
    /// A job needs GPUs and drives, so those that are missing are assumed and not only suggested.
    must_run: bool,
    /// Empty for a device that is left out.
    names: Vec<String>,
    members: Vec<Vec<usize>>,
    defaults: Vec<Defaults>,
    /// Which drives are spare, and why.
    spare: Option<String>,
}

impl<'a> Tables<'a> {
    pub fn new(survey: &'a Survey, places: &'a Places, must_run: bool) -> Self {
        let devices = &survey.devices;
        let mut names = vec![String::new(); devices.len()];
        let (spare, why) = spare::drives(survey);
        let members = GROUPS.map(|(kind, group)| {
            let mut members = of_kind(devices, kind);
            members
                .retain(|member| !is_network_volume(&devices[*member]) && spare.contains(member) == (group == SPARE));
            members.iter().enumerate().for_each(|(number, member)| names[*member] = format!("{group}{number}"));
            members
        });
        let defaults = devices.iter().map(|device| Defaults::of(device, survey)).collect();
        let spare = (!spare.is_empty()).then(|| {
            let names = Vec::from_iter(spare.iter().filter_map(|drive| devices[*drive].name())).join(", ");
            format!("the drives at {names} are marked as spare, and no storage uses them: {why}")
        });
        Self { survey, places, must_run, names, members: members.into(), defaults, spare }
    }

    pub fn named(&self) -> impl Iterator<Item = (&str, &Device)> {
        self.members.iter().flatten().map(|member| (self.names[*member].as_str(), &self.survey.devices[*member]))
    }

    /// The kinds that a run needs and the files do not show, each with why.
    fn missing(&self) -> impl Iterator<Item = (Kind, &'static str, String)> {
        let needed = GROUPS.iter().zip(&self.members).filter(|((kind, group), members)| {
            members.is_empty() && *group != SPARE && matches!(kind, Kind::Gpu | Kind::Nvme)
        });
        needed.map(|(&(kind, group), _)| {
            let what = if kind == Kind::Gpu { "GPUs" } else { "drives" };
            let shown = if self.survey.blind_to.contains(&kind) { "cannot show" } else { "show no local" };
            let fix = if self.must_run {
                "so some are assumed"
            } else {
                "and a run needs some; the output shows how to add them"
            };
            (kind, group, format!("the files {shown} {what}, {fix}"))
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> = self.missing().map(|(.., why)| why).collect();
        warnings.extend(self.spare.clone());
        let is_narrow = |member: &&usize| self.survey.devices[**member].link.lanes.is_some_and(|lanes| lanes < 8);
        let narrow: Vec<&str> =
            self.members[GPUS].iter().filter(is_narrow).map(|member| self.names[*member].as_str()).collect();
        warnings.extend((!narrow.is_empty()).then(|| format!("{} ran on fewer than 8 PCIe lanes", narrow.join(", "))));
        warnings
    }

    pub fn write(&self, page: &mut Page) {
        page.comment("What the files did not give is marked as assumed, with a way to check it. A line that is a comment shows a default: remove its # to change it. Other figures, such as latencies, are those of each part or generic.");
        self.write_sockets(page);
        for (&(kind, group), members) in GROUPS.iter().zip(&self.members).filter(|(_, members)| !members.is_empty()) {
            page.gap();
            members.iter().filter_map(|member| self.caption(*member)).for_each(|caption| page.comment(&caption));
            let entries: Vec<Vec<Entry>> = members.iter().map(|member| self.entries(*member)).collect();
            let mut shared = vec![Entry::new("count", members.len()), self.parents(members)];
            shared.extend((group == SPARE).then(|| Entry::new(SPARE, true)));
            write_group(page, table_of(kind), group, shared, &entries);
        }
        if self.survey.devices.iter().any(is_network_volume) {
            page.gap();
            page.comment("EBS volumes are network storage that looks like NVMe, and are left out.");
        }
        if let Some(spare) = &self.spare {
            page.gap();
            page.comment(&format!("Note: {spare}."));
        }
        self.missing().for_each(|(kind, group, why)| self.suggest(kind, group, &why, page));
        let nvlinks = nvlink::entries(self.survey.gpu_links.as_deref(), &self.members[GPUS]);
        if !nvlinks.is_empty() {
            page.gap();
            page.table(&["nvlink"], &nvlinks);
        }
        write_state(self.survey, page);
    }

    fn write_sockets(&self, page: &mut Page) {
        let (count, unknown) = (Entry::new("count", self.places.sockets), Socket::default());
        let sockets = || (0..self.places.sockets).map(|index| self.survey.sockets.get(index).unwrap_or(&unknown));
        page.gap();
        sockets().filter_map(|socket| socket.model.as_ref()).take(1).for_each(|model| page.comment(model));
        let entries: Vec<Vec<Entry>> = sockets().map(|socket| keys::of_socket(socket, self.survey)).collect();
        write_group(
            page,
            "socket",
            "cpu",
            vec![if self.survey.sockets.is_empty() { assumed(count, "lscpu") } else { count }],
            &entries,
        );
    }

    fn caption(&self, member: usize) -> Option<String> {
        let device = &self.survey.devices[member];
        let label = device.label.clone().filter(|label| !label.eq_ignore_ascii_case(&self.names[member]));
        let clues =
            [device.address.map(|address| address.to_string()), label, device.model.clone().or(device.pci_id.clone())];
        let clues: Vec<String> = clues.into_iter().flatten().map(|clue| clue.chars().take(100).collect()).collect();
        (!clues.is_empty()).then(|| format!("{}: {}", self.names[member], clues.join(", ")))
    }

    fn parent(&self, member: usize) -> String {
        self.survey.devices[member]
            .parent
            .map_or_else(|| format!("cpu{}", self.places.socket_of[member]), |parent| self.names[parent].clone())
    }

    fn parents(&self, members: &[usize]) -> Entry {
        let entry = Entry::new("on", members.iter().map(|member| self.parent(*member)).collect::<Vec<_>>());
        let guessed =
            members.iter().any(|member| self.places.guessed[*member] && self.survey.devices[*member].parent.is_none());
        match self.survey.shape {
            Shape::List => entry.note(format!("assumed to be without switches; check: {SHOWS_SOCKETS}")),
            _ if guessed => entry.note(format!("the sockets are assumed; check: {SHOWS_SOCKETS}")),
            _ => entry,
        }
    }

    fn entries(&self, member: usize) -> Vec<Entry> {
        let devices = &self.survey.devices;
        let device = &devices[member];
        let mut entries = keys::of_device(device, self.defaults[member], self.fastest_below(member));
        if device.parent.is_some() {
            return entries;
        }
        let is_neighbour = |other: &usize| {
            devices[*other].parent.is_none() && self.places.socket_of[*other] == self.places.socket_of[member]
        };
        let neighbours = || self.members.iter().flatten().copied().filter(is_neighbour).map(|other| &devices[other]);
        if device.host_bridge.is_some()
            && neighbours().filter(|other| other.host_bridge == device.host_bridge).count() > 1
        {
            let earlier: BTreeSet<u32> = neighbours()
                .filter_map(|other| other.host_bridge)
                .filter(|bridge| Some(*bridge) < device.host_bridge)
                .collect();
            let entry = Entry::new("bridge", earlier.len());
            entries.push(if self.survey.shape == Shape::Hints { assumed(entry, "lspci -tv") } else { entry });
        }
        if neighbours().any(|other| other.numa != device.numa) {
            entries.push(Entry::new("numa", device.numa.unwrap_or(0)));
        }
        entries
    }

    /// The fastest link that is known under a switch.
    fn fastest_below(&self, switch: usize) -> Option<Pcie> {
        let devices = &self.survey.devices;
        let is_below = |member: &usize| {
            std::iter::successors(devices[*member].parent, |above| devices[*above].parent).any(|above| above == switch)
        };
        let below: Vec<usize> = self.members[GPUS..].iter().flatten().copied().filter(is_below).collect();
        let known = below.iter().filter(|member| self.defaults[**member].has_link(&devices[**member]));
        let fastest = known
            .filter_map(|member| self.defaults[*member].link(&devices[*member]))
            .max_by_key(|link| (link.generation, link.lanes));
        fastest.map(|link| if below.len() > 1 { Pcie { lanes: 16, ..link } } else { link })
    }

    /// Drives go beside the GPUs, and GPUs beside the NICs.
    fn suggest(&self, kind: Kind, group: &str, why: &str, page: &mut Page) {
        let beside = if kind == Kind::Nvme { &self.members[GPUS] } else { &self.members[NICS] };
        let mut parents: IndexSet<String> = beside.iter().map(|member| self.parent(*member)).collect();
        parents.extend(parents.is_empty().then(|| "cpu0".to_owned()));
        let command = if kind == Kind::Nvme { "lspci -tv, or nvidia-smi topo -nvme" } else { "lspci -tv" };
        let entries = [assumed(Entry::new("count", parents.len()), command), Entry::new("on", Vec::from_iter(parents))];
        page.gap();
        page.comment(&format!(
            "Note: {}. Import the output of {command} as well, or {} this table.",
            why.split(';').next().unwrap_or(why),
            if self.must_run { "edit" } else { "uncomment and edit" }
        ));
        page.table(
            &[table_of(kind), group],
            &entries.map(|entry| if self.must_run { entry } else { entry.commented() }),
        );
    }
}

/// Puts each key's commonest entry in the group's table, unless a member that lacks the key would inherit it.
fn write_group(page: &mut Page, table: &str, group: &str, mut shared: Vec<Entry>, members: &[Vec<Entry>]) {
    let mut by_key = IndexMap::<&str, Vec<&Entry>>::new();
    members.iter().flatten().for_each(|entry| by_key.entry(&entry.key).or_default().push(entry));
    for entries in by_key.values() {
        let all_set = entries.len() == members.len() && entries.iter().all(|entry| entry.active);
        let candidates = entries.iter().rev().filter(|entry| all_set || !entry.active);
        let count = |entry: &&&Entry| entries.iter().filter(|other| other == entry).count();
        shared.extend(
            candidates
                .max_by_key(count)
                .filter(|entry| all_set || 2 * count(entry) > members.len())
                .map(|entry| (*entry).clone()),
        );
    }
    page.table(&[table, group], &shared);
    for (number, entries) in members.iter().enumerate() {
        let own: Vec<Entry> = entries.iter().filter(|entry| !shared.contains(entry)).cloned().collect();
        if !own.is_empty() {
            page.table(&[table, &format!("{group}{number}")], &own);
        }
    }
}

fn write_state(survey: &Survey, page: &mut Page) {
    for table in ["platform", "software"] {
        page.gap();
        page.table(&[table], &keys::of_state(table, survey));
    }
    page.gap();
    page.table(&["cufile"], &keys::of_cufile(survey));
}

/// Writes settings alone, over another machine.
pub fn write_over(base: &Base, survey: &Survey, page: &mut Page) -> Result<()> {
    let entry = [base.entry("base")?];
    if page.within.is_empty() {
        page.entries(&entry);
    } else {
        page.gap();
        page.table(&[], &entry);
    }
    write_state(survey, page);
    Ok(())
}
