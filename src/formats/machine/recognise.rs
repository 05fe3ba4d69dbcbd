//! Which PCI functions are GPUs, drives and NICs: by class where there is one, and otherwise by name.

use super::function::{BRIDGE, Function};
use super::survey::{Device, Kind};
use crate::units::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Bridge,
    Device(Kind),
    Other,
}

const NVIDIA: &str = "10de";
const AMD_GRAPHICS: &str = "1002";
const MELLANOX: &str = "15b3";

/// Words of vendors' names with their ids, for devices that an old `pci.ids` calls `Device 2330`.
const VENDORS: [(&str, &str); 9] = [
    ("Mellanox", MELLANOX),
    ("NVIDIA", NVIDIA),
    ("[AMD/ATI]", AMD_GRAPHICS),
    ("Amazon", "1d0f"),
    ("Samsung", "144d"),
    ("KIOXIA", "1e0f"),
    ("Micron Technology", "1344"),
    ("Intel", "8086"),
    ("Broadcom / LSI", "1000"),
];
const NVSWITCH_IDS: [&str; 3] = ["10de:1ac2", "10de:1af1", "10de:22a3"];
/// Those of ConnectX-3 and later cards.
const VIRTUAL_FUNCTION_IDS: [&str; 7] =
    ["15b3:1004", "15b3:1014", "15b3:1016", "15b3:1018", "15b3:101a", "15b3:101c", "15b3:101e"];
const ETHERNET_GIGABITS: [f64; 10] = [1.0, 2.5, 5.0, 10.0, 25.0, 40.0, 50.0, 100.0, 200.0, 400.0];
/// AMD graphics that are part of a processor or of a management controller.
const BUILT_IN_GRAPHICS: [&str; 11] = [
    "ES1000",
    "Rage XL",
    "Raphael",
    "Granite Ridge",
    "Cezanne",
    "Renoir",
    "Picasso",
    "Raven",
    "Rembrandt",
    "Phoenix",
    "Barcelo",
];
const DRIVE_WORDS: [&str; 16] = [
    "NVMe",
    "SSD",
    "Non-Volatile",
    "Samsung",
    "KIOXIA",
    "Toshiba",
    "Micron",
    "Sandisk",
    "Western Digital",
    "SK hynix",
    "Phison",
    "Solidigm",
    "Kingston",
    "Seagate",
    "Silicon Motion",
    "DapuStor",
];
const NIC_WORDS: [&str; 11] = [
    "Mellanox",
    "ConnectX",
    "Ethernet",
    "Network",
    "Elastic Fabric",
    "NetXtreme",
    "InfiniBand",
    "Omni-Path",
    "Cassini",
    "BCM57",
    "Virtio network",
];
const NOT_A_PORT: [&str; 6] = ["Wireless", "Wi-Fi", "WiFi", "Management", "DMA", "Bridge"];

fn mentions(name: &str, words: &[&str]) -> bool {
    let name = name.to_lowercase();
    words.iter().any(|word| name.contains(&word.to_lowercase()))
}

/// The id in `... [10de:2330]`, or the one that `NVIDIA Corporation Device 2330` stands for.
pub fn id_in(name: &str) -> Option<String> {
    let is_hex = |word: &str| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_id = |word: &&str| word.split_once(':').is_some_and(|(vendor, device)| is_hex(vendor) && is_hex(device));
    let numbered = || {
        let device = crate::formats::text::word_after(name, "Device ").filter(|word| is_hex(word))?;
        Some(format!("{}:{device}", vendor_named(name)?))
    };
    name.split(['[', ']', ' ']).find(is_id).map(str::to_lowercase).or_else(numbered)
}

fn vendor_named(name: &str) -> Option<&'static str> {
    VENDORS.iter().find(|(word, _)| name.contains(word)).map(|(_, id)| *id)
}

fn vendor(device: &Device) -> Option<&str> {
    device.pci_id.as_deref().and_then(|id| id.get(..4)).or_else(|| vendor_named(device.model.as_deref()?))
}

pub fn role(function: &Function) -> Role {
    let (name, vendor) = (function.device.model.as_deref().unwrap_or(""), vendor(&function.device));
    let is_graphics = vendor == Some(NVIDIA) || vendor == Some(AMD_GRAPHICS) && !mentions(name, &BUILT_IN_GRAPHICS);
    let kind = match function.class {
        Some(BRIDGE) => return Role::Bridge,
        Some(0x0302) => Kind::Gpu,
        Some(0x0300 | 0x0380 | 0x1200) if is_graphics => Kind::Gpu,
        Some(0x0108) => Kind::Nvme,
        Some(0x0200 | 0x0207 | 0x0208 | 0x0c06) => Kind::Nic,
        Some(0x0280) if vendor == Some(MELLANOX) => Kind::Nic,
        Some(_) => return Role::Other,
        None => return by_name(function, name, is_graphics).map_or(Role::Other, Role::Device),
    };
    Role::Device(kind)
}

fn by_name(function: &Function, name: &str, is_graphics: bool) -> Option<Kind> {
    let id = function.device.pci_id.as_deref().unwrap_or("");
    let in_catalogue_range = |prefixes: &[&str]| prefixes.iter().any(|prefix| id.starts_with(prefix));
    if mentions(name, &NIC_WORDS) || in_catalogue_range(&["1d0f:efa", "1d0f:ec2"]) {
        (!mentions(name, &NOT_A_PORT)).then_some(Kind::Nic)
    } else if is_graphics {
        // A card's audio and USB controllers are its later functions.
        let is_other = mentions(name, &["NVSwitch", "Audio", "Bridge"]) || NVSWITCH_IDS.contains(&id);
        (function.address.function == 0 && !is_other).then_some(Kind::Gpu)
    } else {
        let is_drive =
            mentions(name, &DRIVE_WORDS) || in_catalogue_range(&["1d0f:cd0", "1d0f:8061", "8086:0a5", "8086:0b60"]);
        (is_drive && !mentions(name, &["RAID", "SATA", "AHCI", "USB", "Management"])).then_some(Kind::Nvme)
    }
}

/// Fills in what a NIC's name says of it.
pub fn complete(device: &mut Device) {
    if device.kind != Kind::Nic {
        return;
    }
    let name = device.model.as_deref().unwrap_or("");
    if vendor(device) == Some(MELLANOX) || mentions(name, &["Elastic Fabric", "RDMA", "InfiniBand", "Omni-Path"]) {
        device.rdma.get_or_insert(true);
    }
    device.named_rate = device.named_rate.or_else(|| rate_in(name));
    device.is_virtual |= name.contains("Virtual Function")
        || device.pci_id.as_deref().is_some_and(|id| VIRTUAL_FUNCTION_IDS.contains(&id));
}

/// The fastest rate in a name such as `X710 for 10GBASE-T` or `200GbE / NDR200`.
pub fn rate_in(name: &str) -> Option<Rate> {
    let gigabits = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter_map(|word| {
        let (number, unit) = word.split_once('G')?;
        let is_rate = ["", "b", "bE", "BE", "BASE", "Base", "bps"].contains(&unit);
        number.parse::<f64>().ok().filter(|number| is_rate && (1.0..=1600.0).contains(number))
    });
    // In `10 Gigabit` the word before is a rate, and in `I210 Gigabit` or `82576 Gigabit` a model.
    let named = name.split_once("Gigabit").map(|(before, _)| {
        let word = before.trim_end_matches([' ', '-']).rsplit([' ', '/']).next();
        word.and_then(|word| word.parse().ok()).filter(|rate| ETHERNET_GIGABITS.contains(rate)).unwrap_or(1.0)
    });
    gigabits.reduce(f64::max).or(named).map(|gigabits| Rate(gigabits * 1e9 / 8.0))
}
