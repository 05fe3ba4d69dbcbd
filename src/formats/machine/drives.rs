//! `nvme list`, `lsblk` and `/proc/mdstat`: which drives there are, and what they are used for.

use std::sync::Arc;

use super::survey::{Device, Kind, MAX_FUNCTIONS, Survey};
use crate::formats::text::{binary_size, leading_number};
use crate::input::{Error, Result, Source};
use crate::units::Bytes;

/// The starts of order numbers, which is all that some drives say of their model.
const ORDER_NUMBERS: [(&str, &str); 7] = [
    ("MZQL2", "PM9A3"),
    ("MZ1L2", "PM9A3"),
    ("MZQLB", "PM983"),
    ("MZ1LB", "PM983"),
    ("MZWLJ", "PM1733"),
    ("MZWLR", "PM1733"),
    ("MZWLO", "PM1743"),
];
/// Words in the models of volumes that are reached over a network.
const REMOTE_MODELS: [&str; 7] = ["Ceph", "Linux", "SPDK", "Elastic Block Store", "FlashArray", "ONTAP", "Lightbits"];

/// The controller of a namespace or a partition: 3 for `/dev/nvme3n1p2`.
pub fn controller(name: &str) -> Option<u64> {
    leading_number(name.trim_start_matches("/dev/").strip_prefix("nvme")?)
}

fn add(survey: &mut Survey, name: &str, model: Option<String>, capacity: Option<Bytes>) {
    let is_new = |last: &Device| last.label.as_deref().and_then(controller) != controller(name);
    if survey.devices.last().is_none_or(is_new) && survey.devices.len() < MAX_FUNCTIONS {
        let label = Some(name.trim_start_matches("/dev/").to_owned());
        survey.devices.push(Device { kind: Kind::Nvme, label, model, capacity, ..Device::default() });
    }
}

/// With each of its drives once, in order of number, which these tools do not keep beyond nine.
fn sorted(mut survey: Survey) -> Survey {
    survey.devices.sort_by_key(|drive| drive.label.as_deref().and_then(controller));
    survey.devices.dedup_by_key(|drive| drive.label.as_deref().and_then(controller));
    Survey { blind_to: &[Kind::Gpu, Kind::Nic], ..survey }
}

fn has_header(text: &str, first: &str, other: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with(first) && line.split_whitespace().any(|word| word == other))
}

pub fn is_nvme_list(text: &str) -> bool {
    has_header(text, "Node ", "Namespace") || has_header(text, "Node\t", "Namespace")
}

pub fn read_nvme_list(source: &Arc<Source>) -> Result<Survey> {
    let mut survey = Survey::default();
    for line in
        source.lines().filter(|line| line.text.trim_start().starts_with("/dev/nvme") && line.text.contains(" + "))
    {
        // Node, perhaps Generic, SN, the model's words, Namespace, and `used unit / size unit`.
        let words: Vec<&str> =
            line.text.split_whitespace().filter(|word| !word.trim_start_matches("/dev/").starts_with("ng")).collect();
        let slash = words.iter().position(|word| *word == "/").filter(|slash| (6..words.len() - 2).contains(slash));
        let slash =
            slash.ok_or_else(|| line.error("this drive's row is damaged").help("paste it as nvme list prints it"))?;
        let model = words[2..slash - 3].join(" ");
        if REMOTE_MODELS.iter().any(|remote| model.contains(remote)) {
            survey.warnings.push(format!("{} ({model}) is network storage, and is left out", words[0]));
            continue;
        }
        let known = ORDER_NUMBERS.iter().find(|(number, _)| model.contains(number));
        let model = known.map_or(model.clone(), |(_, name)| format!("{model} ({name})"));
        add(&mut survey, words[0], Some(model), words[slash + 1..slash + 3].join(" ").parse().ok());
    }
    if survey.devices.is_empty() && survey.warnings.is_empty() {
        let error = Error::new("nvme list shows no drive").help("paste its whole rows, or leave the file out");
        return Err(source.at_line(source.text.lines().count(), error));
    }
    Ok(sorted(survey))
}

pub fn is_lsblk(text: &str) -> bool {
    has_header(text, "NAME", "MOUNTPOINT") || has_header(text, "NAME", "MOUNTPOINTS")
}

pub fn read_lsblk(source: &Arc<Source>) -> Result<Survey> {
    let (mut survey, mut drive, mut size_column) = (Survey::default(), None, None);
    for line in source.lines() {
        let words: Vec<&str> = line.text.split_whitespace().collect();
        let Some(first) = words.first() else { continue };
        if *first == "NAME" {
            size_column = words.iter().position(|word| *word == "SIZE");
        } else if first.starts_with(|c: char| c.is_ascii_alphabetic()) {
            // What is on a drive is drawn as a branch below it.
            drive = controller(first);
            if drive.is_some() && words.contains(&"disk") {
                let size = size_column.and_then(|column| binary_size(&words.get(column)?.replace(',', ".")).ok());
                add(&mut survey, first, None, size);
            }
        }
        if words.iter().any(|word| ["/", "/boot", "/boot/efi"].contains(word)) && !line.text.contains("B +") {
            survey.boot_drives.extend(drive);
        }
    }
    Ok(sorted(survey))
}

pub fn is_mdstat(text: &str) -> bool {
    text.contains("Personalities :")
}

/// The data is taken to be on the widest array of NVMe drives that is not a mirror.
pub fn read_mdstat(source: &Arc<Source>) -> Result<Survey> {
    let arrays = source.text.lines().filter_map(|line| {
        let (name, rest) = line.trim().split_once(" : active ")?;
        let level = rest.split_whitespace().find(|word| word.starts_with("raid") && *word != "raid1")?;
        let members = rest.split_whitespace().filter(|word| !word.ends_with(')')).filter_map(controller);
        Some((name, level, Vec::from_iter(members))).filter(|(.., members)| !members.is_empty())
    });
    let mut survey = Survey::default();
    if let Some((name, level, members)) = arrays.max_by_key(|(.., members)| members.len()) {
        survey.array_drives = members;
        survey
            .warnings
            .extend((level != "raid0").then(|| format!("{name} is {level}; set its storage's `protection`")));
    }
    Ok(sorted(survey))
}
