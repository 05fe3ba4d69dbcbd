//! `gdscheck -p`, from the 0.9 beta on.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::address::Address;
use super::survey::{Device, Fact, Kind, MAX_FUNCTIONS, Survey};
use crate::formats::cufile_json;
use crate::formats::text::{field, number_after};
use crate::input::{Item, Line, Result, Source, Value};
use crate::units::Bytes;

/// gdscheck's names for kinds of storage, in lower case; what Linux calls each; and whether it needs nvidia-fs.
const DRIVERS: [(&str, &str, bool); 8] = [
    ("nvme", "nvme", true),
    ("nvmeof", "nvme_rdma", true),
    ("nfs", "nfs", true),
    ("lustre", "lustre", true),
    ("ddn exascaler", "lustre", true),
    ("beegfs", "beegfs", true),
    ("ibm spectrum scale", "gpfs", false),
    ("wekafs", "wekafs", false),
];
/// gdscheck's names for keys of `cufile.json`.
const SPELLINGS: [(&str, &str); 2] = [("use_compat_mode", "allow_compat_mode"), ("max_batch_io_size", "io_batchsize")];

pub fn detect(text: &str) -> bool {
    let lower = text.to_lowercase();
    // People often quote these lines alone.
    let is_driver =
        |line| DRIVERS.iter().any(|(name, ..)| matches!(field(line, name), Some("supported" | "unsupported")));
    ["gds release version", "driver configuration:", "cufile configuration:"].iter().any(|mark| lower.contains(mark))
        || lower.lines().any(is_driver)
}

pub fn read(source: &Arc<Source>) -> Result<Survey> {
    let mut survey = Survey { blind_to: &[Kind::Nvme, Kind::Nic], ..Survey::default() };
    let (mut settings, mut drivers, mut gpus) = (Vec::new(), Vec::new(), BTreeMap::new());
    let open_driver = source.text.contains("Open Driver Installed");
    for line in source.lines() {
        let text = line.text.trim_start_matches([' ', '\t', '>', '-']);
        let (label, value) = text.split_once(':').map_or((String::new(), String::new()), |(label, value)| {
            (label.trim().to_lowercase(), value.trim().to_lowercase())
        });
        if let Some((index, gpu)) = gpu(text).filter(|_| gpus.len() < MAX_FUNCTIONS) {
            // A paste can list a GPU again, as `nvidia-smi -L` does.
            if gpus.get(&index).is_none_or(|known: &Device| known.bar1.is_none()) {
                gpus.insert(index, gpu);
            }
        } else if let Some((_, after)) = text.split_once("ACS enabled for switch") {
            survey.acs_ports.extend(after.split_whitespace().next().and_then(Address::parse));
        } else if label.contains('.') && !label.contains(' ') {
            settings.push(setting(&label, &value, &line));
        } else if label == "nvme p2pdma" || DRIVERS.iter().any(|(name, ..)| *name == label) {
            drivers.push((label, value));
        } else if label == "rdma devices" && value == "not configured" {
            settings.push(("properties.rdma_dev_addr_list".to_owned(), Value::List(Vec::new()).into()));
        } else {
            survey.facts.extend(fact(&label, &value, open_driver));
        }
    }
    survey.devices = gpus.into_values().collect();
    judge_drivers(&drivers, &mut settings, &mut survey);
    survey.cufile = Some(cufile_json::sort(settings, Item::default()).settings);
    if source.text.contains("verification failed") {
        survey
            .warnings
            .push("gdscheck's platform verification failed, so GDS does not work on this machine as it is".to_owned());
    } else if !source.text.to_lowercase().contains("platform verification") {
        survey
            .warnings
            .push(format!("the output ends at line {}, before its verdict: it is truncated", source.lines().count()));
    }
    Ok(survey)
}

/// A GPU, with its index.
fn gpu(line: &str) -> Option<(u16, Device)> {
    let rest = line.strip_prefix("GPU ")?.trim_start_matches("index ");
    let (index, rest) = rest.split_once(' ')?;
    let model = [" bar:", " does not", ":"].iter().find_map(|end| rest.split_once(end))?.0;
    let gpu = Device {
        kind: Kind::Gpu,
        model: Some(model.trim().to_owned()),
        bar1: number_after(rest, "(MiB):").filter(|mib| *mib > 0).map(|mib| Bytes::mib(1) * mib),
        capability: number_after(rest, "architecture, has").map(|major| major as f64),
        ..Device::default()
    };
    Some((index.trim_end_matches(':').parse().ok()?, gpu))
}

fn setting(label: &str, value: &str, line: &Line) -> (String, Item) {
    let key = SPELLINGS.iter().fold(label.to_owned(), |key, (printed, real)| key.replace(printed, real));
    let numbers: Vec<i64> = value.split_whitespace().map_while(|word| word.parse().ok()).collect();
    let is_count = ["_kb", "_threads", "_parallelism", "batchsize"].iter().any(|end| key.ends_with(end));
    let value = match numbers[..] {
        [first, ..] if key.contains("slab") => {
            // The beta prints bytes under a key that says KB.
            let unit = if key.ends_with("_kb") && first >= 4096 && numbers.iter().any(|size| *size > 1 << 20) {
                1024
            } else {
                1
            };
            Value::List(numbers.iter().map(|number| Value::Integer(number / unit).into()).collect())
        }
        [number] if is_count => Value::Integer(number),
        [number] => Value::Flag(number != 0),
        _ if key.ends_with("_order") => Value::List(value.to_uppercase().split_whitespace().map(Item::from).collect()),
        _ => value.parse().map_or(Value::Text(value.to_owned()), Value::Flag),
    };
    (key, Item { value, origin: line.origin(), key_origin: line.origin() })
}

fn fact(label: &str, value: &str, open_driver: bool) -> Option<Fact> {
    let likely = |key, value: serde_json::Value, doubt| Some(Fact { key, value, doubt: Some(doubt) });
    match (label, value) {
        ("iommu", "disabled") => Some(Fact::sure("platform.iommu", "off")),
        ("iommu", "enabled") => Some(Fact::sure("platform.iommu", "on")),
        ("iommu", _) => {
            likely("platform.iommu", "passthrough".into(), "gdscheck does not tell `passthrough` from `on`")
        }
        ("mellanox peerdirect" | "mofed peer direct", "disabled") if open_driver => {
            likely("software.peermem", true.into(), "PeerDirect is off, but the open driver offers DMA-BUF")
        }
        ("mellanox peerdirect" | "mofed peer direct", state) => {
            Some(Fact::sure("software.peermem", state == "enabled"))
        }
        ("cuda driver version installed", code) => {
            let code: u32 = code.parse().ok()?;
            Some(Fact::sure("software.cuda", format!("{}.{}", code / 1000, code % 1000 / 10).parse::<f64>().ok()?))
        }
        _ => None,
    }
}

/// Version 1.17 lists each driver's modes, and earlier ones say `Supported`.
fn judge_drivers(drivers: &[(String, String)], settings: &mut Vec<(String, Item)>, survey: &mut Survey) {
    let has_nvfs = |state: &str| state.starts_with("supported") || state.contains("nvfs");
    let state = |name: &str| drivers.iter().find(|(driver, _)| driver == name).map(|(_, state)| state.as_str());
    let listed = DRIVERS.iter().filter_map(|(name, linux, in_kernel)| Some((*linux, *in_kernel, state(name)?)));
    let is_loaded = listed.clone().any(|(_, in_kernel, state)| in_kernel && has_nvfs(state));
    let works =
        |in_kernel: bool, state: &str| has_nvfs(state) || !in_kernel && !["unsupported", "compat"].contains(&state);
    let is_excerpt = state("nvme").is_none();
    // Without nvidia-fs, its own key says why all that needs it falls back.
    let lacking =
        listed.filter(|(_, in_kernel, state)| !works(*in_kernel, state) && (is_loaded || !in_kernel || is_excerpt));
    let lacking = Vec::from_iter(lacking.map(|(linux, ..)| linux));
    survey.facts.extend((!lacking.is_empty()).then(|| Fact::sure("software.without_gds", lacking)));
    let Some(local) = state("nvme") else { return };
    survey.facts.push(Fact::sure("software.nvidia_fs", is_loaded));
    // The key asks for P2PDMA, and the driver's line says whether it is had.
    let p2pdma = local.contains("p2pdma") || state("nvme p2pdma").is_some_and(has_nvfs);
    settings.retain(|(key, _)| key != "properties.use_pci_p2pdma" && !(p2pdma && key == "block.nvme.use_pci_p2pdma"));
    settings.push(("properties.use_pci_p2pdma".to_owned(), Value::Flag(p2pdma).into()));
}
