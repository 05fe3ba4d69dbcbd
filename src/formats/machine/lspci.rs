//! `lspci -vv`, whole or for single devices, and plain `lspci`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::address::Address;
use super::function::{BRIDGE, Function};
use super::pci;
use super::recognise;
use super::survey::{Device, Fact, Kind, Link, MAX_FUNCTIONS, Shape, Survey};
use crate::formats::text::{binary_size, number_after, word_after};
use crate::input::{Result, Source};

/// The names of the classes that matter.
const CLASSES: [(&str, u16); 11] = [
    ("PCI bridge", BRIDGE),
    ("3D controller", 0x0302),
    ("VGA compatible controller", 0x0300),
    ("Display controller", 0x0380),
    ("Processing accelerators", 0x1200),
    ("Non-Volatile memory controller", 0x0108),
    ("Ethernet controller", 0x0200),
    ("Infiniband controller", 0x0207),
    ("InfiniBand", 0x0c06),
    ("Fabric controller", 0x0208),
    ("Network controller", 0x0280),
];

pub fn detect(text: &str) -> bool {
    text.lines().any(|line| heading(line).is_some())
}

/// Reads `3b:00.0 3D controller: NVIDIA ...`, also with the numbers of `-n` or `-nn`.
fn heading(line: &str) -> Option<Function> {
    let (address, rest) = line.trim_start_matches([' ', '\t', '>']).split_once(' ')?;
    let (address, (class, name)) = (Address::parse(address)?, rest.split_once(": ")?);
    let numbered =
        class.rsplit('[').next().and_then(|digits| u16::from_str_radix(digits.trim_end_matches(']'), 16).ok());
    let named = CLASSES.iter().find(|(known, _)| class.starts_with(known)).map(|(_, class)| *class);
    let name = name.split(" (rev ").next()?.split(" (prog-if").next()?.trim();
    let device = Device { model: Some(name.to_owned()), pci_id: recognise::id_in(name), ..Device::default() };
    Some(Function { address, class: Some(numbered.or(named).unwrap_or(0)), device, ..Function::default() })
}

#[derive(Default)]
struct Entry {
    function: Function,
    secondary: Option<u8>,
    payload: Option<u64>,
    /// Its list of capabilities has begun, so a `Region` belongs to its virtual functions.
    in_capabilities: bool,
}

impl Entry {
    fn detail(&mut self, line: &str) {
        let device = &mut self.function.device;
        let link = || Link::read(word_after(line, "Speed ").unwrap_or(""), word_after(line, "Width ").unwrap_or(""));
        match line.split_once(':').map_or(("", line), |(label, value)| (label, value.trim())) {
            ("LnkCap", _) => self.function.capable = link(),
            ("LnkSta", _) => device.link = link(),
            ("NUMA node", node) => device.numa = node.parse().ok(),
            ("Flags", flags) => {
                device.numa = device.numa.or(number_after(flags, "NUMA node").and_then(|node| node.try_into().ok()))
            }
            ("ACSCtl", flags) => device.acs = device.acs.or(Some(redirects(flags))),
            ("Product Name", name) => device.named_rate = recognise::rate_in(name),
            ("Bus", buses) => {
                self.secondary =
                    word_after(buses, "secondary=").and_then(|bus| u8::from_str_radix(bus.get(..2)?, 16).ok())
            }
            ("Capabilities", what) => {
                self.in_capabilities = true;
                if what.contains("Express") && what.contains(" Port") {
                    self.function.upstream = Some(what.contains("Upstream Port"));
                }
            }
            _ if line.starts_with("MaxPayload ") => self.payload = number_after(line, "MaxPayload"),
            _ if line.contains("Memory at") && !self.in_capabilities => {
                let size = line.split_once("[size=").and_then(|(_, size)| binary_size(size.split(']').next()?).ok());
                device.bar1 = device.bar1.max(size);
            }
            _ => {}
        }
    }
}

fn redirects(flags: &str) -> bool {
    flags.contains("ReqRedir+") || flags.contains("CmpltRedir+")
}

pub fn read(source: &Arc<Source>) -> Result<Survey> {
    let (mut entries, mut current) = (BTreeMap::<Address, Entry>::new(), None);
    let (mut loose_acs, mut last_line) = (None, 0);
    for line in source.lines() {
        let text = line.text.trim_start_matches('>').trim();
        if let Some(function) = heading(text) {
            current = Some(function.address);
            entries.entry(function.address).or_insert(Entry { function, ..Entry::default() });
        } else if text.contains("lspci ") {
            current = None;
        } else if let Some(entry) = current.and_then(|address| entries.get_mut(&address)) {
            entry.detail(text);
        } else if text.starts_with("ACSCtl:") {
            *loose_acs.get_or_insert(false) |= redirects(text);
        }
        last_line = if current.is_some() && !text.is_empty() { line.number } else { last_line };
        if entries.len() > MAX_FUNCTIONS {
            return Err(super::xml::too_many(source));
        }
    }
    let mut survey = survey(&entries);
    let doubt = |on: bool| on.then_some("some port has it on, but the ACSCtl lines name no device");
    survey.facts.extend(loose_acs.map(|on| Fact { key: "platform.acs", value: on.into(), doubt: doubt(on) }));
    if source.text.contains("<access denied>") {
        survey.warnings.push("lspci ran without sudo, so it shows no links and no ACS".to_owned());
    }
    if current.is_some() && !source.text.ends_with('\n') && last_line == source.lines().count() {
        survey.warnings.push(format!("the file ends within line {last_line}; if it is truncated, devices are missing"));
    }
    Ok(survey)
}

fn survey(entries: &BTreeMap<Address, Entry>) -> Survey {
    // A bridge's secondary bus is above its own, so in order of address it comes before its devices.
    let mut bridges = BTreeMap::new();
    let mut functions = Vec::new();
    for (index, (address, entry)) in entries.iter().enumerate() {
        functions
            .push(Function { parent: bridges.get(&(address.domain, address.bus)).copied(), ..entry.function.clone() });
        bridges.extend(entry.secondary.filter(|bus| *bus > address.bus).map(|bus| ((address.domain, bus), index)));
    }
    let has_links = functions.iter().any(|function| function.capable.generation.is_some());
    let shape = if bridges.is_empty() {
        Shape::List
    } else if has_links {
        Shape::Whole
    } else {
        Shape::Tree
    };
    let mut survey = pci::survey(&functions, shape);
    let gpus = survey.devices.iter().filter(|device| device.kind == Kind::Gpu);
    let payload =
        gpus.filter_map(|gpu| entries.get(&gpu.address?)?.payload).filter(|bytes| (128..=4096).contains(bytes)).min();
    survey.facts.extend(payload.map(|bytes| Fact::sure("platform.payload", format!("{bytes} B"))));
    if shape == Shape::Whole {
        // Every switch that has it on says so itself.
        survey.facts.push(Fact::sure("platform.acs", false));
    }
    survey
}
