//! The keys of one device: what the files gave, and for the rest what is assumed and how to find out.

use serde_json::Value as Json;

use crate::formats::machine::{Device, Kind, Socket, Survey};
use crate::import::page::Entry;
use crate::input::settings::{Key, Settings, literal};
use crate::topology::catalogue;
use crate::topology::spec::{GpuSpec, NicSpec, NvmeSpec, PlatformSpec, SocketSpec, SoftwareSpec, SwitchSpec};
use crate::units::{Pcie, Rate};

const ALL_PORTS: &str = "assumed to be all in use; check: ibstat";
const SHOWS_LINKS: &str = "sudo lspci -vv";
/// What a NIC of unknown make is taken for, where nothing suggests RDMA: a management port.
const PLAIN_NIC: &str = "ethernet-10g";

/// The keys of `platform` and `software` that a tool can show, with that tool.
const STATE: [(&str, &str); 7] = [
    ("platform.acs", "sudo lspci -vv | grep ACSCtl"),
    ("platform.iommu", "cat /sys/kernel/iommu_groups/*/type"),
    ("platform.payload", "sudo lspci -vv | grep MaxPayload"),
    ("software.nvidia_fs", "gdscheck -p"),
    ("software.without_gds", "gdscheck -p"),
    ("software.peermem", "gdscheck -p"),
    ("software.cuda", "nvidia-smi"),
];

pub fn assumed(entry: Entry, command: &str) -> Entry {
    entry.note(format!("assumed; check: {command}"))
}

fn keys_of(table: &str) -> &'static [Key] {
    match table {
        "socket" => SocketSpec::KEYS,
        "switch" => SwitchSpec::KEYS,
        "gpu" => GpuSpec::KEYS,
        "nvme" => NvmeSpec::KEYS,
        "nic" => NicSpec::KEYS,
        "platform" => PlatformSpec::KEYS,
        _ => SoftwareSpec::KEYS,
    }
}

pub fn table_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Switch | Kind::Unknown => "switch",
        Kind::Gpu => "gpu",
        Kind::Nvme => "nvme",
        Kind::Nic => "nic",
    }
}

/// A table, and the catalogue's part for it.
#[derive(Clone, Copy)]
pub struct Defaults {
    table: &'static str,
    part: Option<&'static str>,
    /// What suggests the part, if no file names it.
    guess: Option<&'static str>,
}

impl Defaults {
    pub fn of(device: &Device, survey: &Survey) -> Self {
        let table = table_of(device.kind);
        let part =
            [&device.pci_id, &device.model].into_iter().flatten().find_map(|clue| catalogue::find_part(table, clue));
        let guess = match device.kind {
            _ if part.is_some() => None,
            Kind::Gpu if device.pci_id.is_none() && device.model.is_none() => guess_gpu(device, survey),
            Kind::Nic
                if device.rdma != Some(true)
                    && (device.pci_id.is_some() || device.model.is_some() || is_plain_port(device)) =>
            {
                Some((PLAIN_NIC, "the lack of RDMA"))
            }
            Kind::Nic if device.pci_id.is_none() && device.model.is_none() => guess_nic(device, survey),
            _ => None,
        };
        Self { table, part: part.or(guess.map(|(part, _)| part)), guess: guess.map(|(_, why)| why) }
    }

    fn value(self, key: &str) -> Option<Json> {
        let of_part = self.part.and_then(|part| catalogue::parts(self.table).get(part)?.values.get(key));
        let generic =
            || keys_of(self.table).iter().find(|known| known.name == key)?.default.map(|text| literal(text).to_json());
        of_part.map(|node| node.to_json()).or_else(generic)
    }

    /// What the files gave, or else a comment that shows the default.
    fn entry(self, key: &str, given: Option<Entry>, command: &str) -> Entry {
        given.unwrap_or_else(|| assumed(Entry::new(key, self.value(key).unwrap_or(false.into())), command).commented())
    }

    fn part_entry(self, command: &str) -> Entry {
        match (self.part, self.guess) {
            (Some(part), None) => Entry::new("part", part),
            (Some(part), Some(why)) => Entry::new("part", part).note(format!("assumed from {why}; check: {command}")),
            (None, _) => Entry::new("part", "NAME")
                .note(format!("assumed generic; check: {command}, then gdssim list parts"))
                .commented(),
        }
    }

    /// The device's link, with what is missing taken from its part.
    pub fn link(self, device: &Device) -> Option<Pcie> {
        let usual: Pcie = self.value("link")?.as_str()?.parse().ok()?;
        Some(Pcie {
            generation: device.link.generation.unwrap_or(usual.generation),
            lanes: device.link.lanes.unwrap_or(usual.lanes),
        })
    }

    /// Whether anything at all is known of the device's link.
    pub fn has_link(self, device: &Device) -> bool {
        self.part.is_some() || device.link.generation.is_some()
    }
}

fn is_plain_port(device: &Device) -> bool {
    device.rdma == Some(false) && device.rate.is_some_and(|rate| rate.0 * 8.0 <= 10e9)
}

/// Each generation of GPU has its own number of NVLinks.
fn guess_gpu(device: &Device, survey: &Survey) -> Option<(&'static str, &'static str)> {
    let by_capability = [(6.0, "p100"), (7.0, "v100"), (7.5, "t4"), (8.0, "a100-40gb"), (9.0, "h100"), (10.0, "b200")];
    if let Some((_, part)) = by_capability.iter().find(|(capability, _)| device.capability == Some(*capability)) {
        return Some((part, "its compute capability"));
    }
    let links = survey.gpu_links.iter().flatten();
    let gpus = survey.devices.iter().filter(|device| device.kind == Kind::Gpu).count();
    let part = match (links.map(|link| link.links).max(), gpus) {
        (Some(18), _) if survey.grace => "gb200",
        _ if survey.grace => "gh200",
        (Some(18), _) | (Some(6), 4) => "h100",
        (Some(12 | 8), _) | (Some(4), 4) => "a100-40gb",
        (Some(6), 8..) | (Some(2), 4..) if device.address.is_none() => "v100",
        _ => return None,
    };
    Some((part, "NVLink and the CPUs"))
}

/// A NIC is taken to be as old as the GPUs.
fn guess_nic(device: &Device, survey: &Survey) -> Option<(&'static str, &'static str)> {
    if device.label.as_ref().is_some_and(|label| label.starts_with("mlx4")) {
        return Some(("connectx-3", "its driver"));
    }
    let gpu = survey.devices.iter().find(|device| device.kind == Kind::Gpu)?;
    let part = match device.link.generation.or_else(|| Some(Defaults::of(gpu, survey).link(gpu)?.generation))? {
        ..=3 => "connectx-5",
        4 => "connectx-6",
        _ => return None,
    };
    Some((part, "the PCIe generation"))
}

fn link_entry(device: &Device, defaults: Defaults, below: Option<Pcie>) -> Entry {
    let entry = |link: Pcie| Entry::new("link", link.to_string());
    let link = below
        .map(|below| Pcie { lanes: device.link.lanes.unwrap_or(below.lanes), ..below })
        .filter(|_| !defaults.has_link(device));
    match (device.link.generation, device.link.lanes, link.or(defaults.link(device))) {
        (Some(_), Some(_), Some(link)) if device.idle => {
            entry(link).note("what both ends can do: it had slowed down while idle")
        }
        (Some(_), Some(_), Some(link)) => entry(link),
        (.., Some(link)) if device.idle => {
            entry(link).note(format!("assumed: it had slowed down while idle; check: {SHOWS_LINKS}"))
        }
        (None, None, _) if link.is_none() => defaults.entry("link", None, SHOWS_LINKS),
        (.., link) => defaults.entry("link", link.map(|link| assumed(entry(link), SHOWS_LINKS)), SHOWS_LINKS),
    }
}

/// `below` is the fastest link under a switch, which its own is taken to match if nothing shows it.
pub fn of_device(device: &Device, defaults: Defaults, below: Option<Pcie>) -> Vec<Entry> {
    let link = link_entry(device, defaults, below);
    let gigabits = |rate: Rate| Entry::new("rate", format!("{} Gb/s", rate.0 * 8.0 / 1e9));
    let entries = match device.kind {
        Kind::Gpu => vec![
            Some(defaults.part_entry("nvidia-smi -L")),
            Some(link),
            Some(defaults.entry("bar1", device.bar1.map(|size| Entry::size("bar1", size)), "nvidia-smi -q -d MEMORY")),
            device.capability.map(|capability| Entry::new("capability", capability)),
        ],
        Kind::Nvme => vec![
            Some(defaults.part_entry("nvme list")),
            Some(link),
            Some(defaults.entry("read", None, "fio or gdsio, then gdssim calibrate")),
            Some(defaults.entry("write", None, "fio or gdsio, then gdssim calibrate")),
            Some(defaults.entry(
                "capacity",
                device.capacity.filter(|size| size.0 > 0).map(|size| Entry::size("capacity", size)),
                "nvme list",
            )),
        ],
        Kind::Nic => vec![
            Some(defaults.part_entry("lspci -nn")),
            Some(link),
            Some(defaults.entry("rate", device.rate.map(gigabits), "ibstat, or ethtool")),
            device
                .ports
                .filter(|ports| *ports > 1)
                .map(|ports| Entry::new("ports", ports))
                .map(|entry| if device.is_up.is_some() { entry } else { entry.note(ALL_PORTS) }),
            device
                .rdma
                .filter(|rdma| defaults.value("rdma") != Some((*rdma).into()))
                .map(|rdma| Entry::new("rdma", rdma)),
        ],
        Kind::Switch | Kind::Unknown => vec![
            defaults.part.map(|part| Entry::new("part", part)),
            Some(link),
            device.acs.filter(|acs| *acs).map(|acs| Entry::new("acs", acs).note("it sends peer traffic up to the CPU")),
            device.nested.then(|| Entry::new("nested", true)),
        ],
    };
    entries.into_iter().flatten().collect()
}

/// A server processor's generation, which its model number gives.
fn generation(model: &str) -> Option<&'static str> {
    let is_number =
        |word: &&str| word.len() >= 4 && word.starts_with(|c: char| c.is_ascii_digit()) && !word.contains('.');
    match (model.to_lowercase(), model.split_whitespace().find(is_number)?.as_bytes()) {
        (name, [b'7', ..]) if name.contains("epyc") => Some("Rome"),
        (name, [b'9', ..]) if name.contains("epyc") => Some("Genoa"),
        (name, _) if !["platinum", "gold", "silver"].iter().any(|tier| name.contains(tier)) => None,
        (_, [_, b'1' | b'2', ..]) => Some("Skylake"),
        (_, [_, b'3', ..]) => Some("Ice Lake"),
        (_, [_, b'4', ..]) => Some("Sapphire Rapids"),
        (_, [_, b'5', ..]) => Some("Emerald Rapids"),
        _ => None,
    }
}

pub fn of_socket(socket: &Socket, survey: &Survey) -> Vec<Entry> {
    let model = socket.model.as_deref();
    let clues = [model, model.and_then(generation), survey.cpu_generation];
    let named = clues.into_iter().flatten().find_map(|clue| catalogue::find_part("socket", clue));
    let guess = (named.is_none() && survey.grace).then_some("the NUMA layout");
    let defaults = Defaults { table: "socket", part: named.or(guess.map(|_| "grace")), guess };
    let likely = survey.likely_cores.map(|cores| assumed(Entry::new("cores", cores), "lscpu"));
    vec![
        defaults.part_entry("lscpu"),
        defaults.entry("cores", socket.cores.map(|cores| Entry::new("cores", cores)).or(likely), "lscpu"),
        defaults.entry("memory", None, "a STREAM benchmark"),
    ]
}

/// The entries of `platform` or `software`.
pub fn of_state(table: &'static str, survey: &Survey) -> Vec<Entry> {
    let entry = |(dotted, command): &(&str, &str)| {
        let key = dotted.strip_prefix(table)?.strip_prefix('.')?;
        let given = survey.facts.iter().find(|fact| fact.key == *dotted).map(|fact| {
            let note = fact.doubt.map(|doubt| format!("assumed: {doubt}; check: {command}"));
            Entry::new(key, fact.value.clone()).note(note.unwrap_or_default())
        });
        if key == "without_gds" {
            return given;
        }
        let unset_version = (key == "cuda")
            .then(|| Entry::new(key, 13.0).note(format!("assumed to suit the GPU; check: {command}")).commented());
        Some(Defaults { table, part: None, guess: None }.entry(key, given.or(unset_version), command))
    };
    STATE.iter().filter_map(entry).collect()
}

pub fn of_cufile(survey: &Survey) -> Vec<Entry> {
    match survey.cufile.as_ref().and_then(|settings| settings.entries().ok()).filter(|entries| !entries.is_empty()) {
        Some(entries) => entries.iter().map(|(key, node)| Entry::new(key, node.to_json())).collect(),
        None => vec![
            Entry::new("file", "/etc/cufile.json")
                .note("cuFile's defaults are assumed; check: gdscheck -p")
                .commented(),
        ],
    }
}
