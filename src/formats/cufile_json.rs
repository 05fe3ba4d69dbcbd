//! cuFile's `cufile.json`.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::input::{Error, Item, Result, Source, Value, suggest};

/// The keys that are modelled. Each sets the key of a machine's `cufile` table that has its last name.
const MODELLED: [&str; 33] = [
    "properties.max_direct_io_size_kb",
    "properties.max_device_cache_size_kb",
    "properties.per_buffer_cache_size_kb",
    "properties.gpu_bounce_buffer_slab_size_kb",
    "properties.gpu_bounce_buffer_slab_count",
    "properties.max_device_pinned_mem_size_kb",
    "properties.posix_pool_slab_size_kb",
    "properties.posix_pool_slab_count",
    "properties.allow_compat_mode",
    "properties.force_compat_mode",
    "properties.use_poll_mode",
    "properties.poll_mode_max_size_kb",
    "properties.io_batchsize",
    "properties.use_pci_p2pdma",
    "properties.gds_rdma_write_support",
    "properties.rdma_dev_addr_list",
    "properties.rdma_dynamic_routing",
    "properties.rdma_dynamic_routing_order",
    "execution.parallel_io",
    "execution.max_io_threads",
    "execution.min_io_threshold_size_kb",
    "execution.max_request_parallelism",
    "fs.generic.posix_unaligned_writes",
    "fs.lustre.posix_gds_min_kb",
    "fs.beegfs.posix_gds_min_kb",
    "fs.weka.rdma_write_support",
    "fs.gpfs.gds_write_support",
    "fs.gpfs.gds_async_support",
    "fs.lustre.rdma_dev_addr_list",
    "fs.beegfs.rdma_dev_addr_list",
    "fs.nfs.rdma_dev_addr_list",
    "fs.gpfs.rdma_dev_addr_list",
    "fs.weka.rdma_dev_addr_list",
];
/// Keys that set one of another name. The main name of a setting wins over them.
const RENAMED: [(&str, &str); 6] = [
    ("properties.use_compat_mode", "allow_compat_mode"),
    ("properties.gpu_bounce_buffer_slab_config.slab_size_kb", "gpu_bounce_buffer_slab_size_kb"),
    ("properties.gpu_bounce_buffer_slab_config.slab_count", "gpu_bounce_buffer_slab_count"),
    ("block.nvme.use_pci_p2pdma", "nvme_p2pdma"),
    ("block.nvmeof.use_pci_p2pdma", "nvmeof_p2pdma"),
    ("block.raid.use_pci_p2pdma", "raid_p2pdma"),
];
const DENYLISTS: [&str; 2] = ["denylist", "blacklist"];
const SECTIONS: [&str; 10] = [
    "logging",
    "profile",
    "execution",
    "properties",
    "fs",
    "block",
    "denylist",
    "blacklist",
    "sparse",
    "miscellaneous",
];

const MAX_KEYS: usize = 10_000;
/// The longest dotted key that is looked into.
const MAX_KEY_BYTES: usize = 200;

pub struct CufileJson {
    /// A flat table under the keys of a machine's `cufile` table, each value at its line of the file.
    pub settings: Item,
    /// The other keys, dotted and each once. One that cuFile itself would ignore says so in brackets.
    pub unmodelled: Vec<String>,
}

pub fn detect(text: &str) -> bool {
    let is_comment = |line: &str| line.is_empty() || line.starts_with(['/', '*', '$']);
    let opens = text.lines().map(str::trim).find(|line| !is_comment(line)).is_some_and(|line| line.starts_with('{'));
    let lower = if opens { text.to_lowercase() } else { String::new() };
    !text.contains("\"traceEvents\"") && SECTIONS.iter().any(|section| lower.contains(&format!("\"{section}\"")))
}

pub fn read(source: &Arc<Source>) -> Result<CufileJson> {
    // A paste may have prompts round it.
    let is_wrapping = |line: &crate::input::Line| line.text.starts_with('$') || line.text.trim().is_empty();
    let mut inner =
        source.lines().filter(|line| !is_wrapping(line)).map(|line| line.start..line.start + line.text.len());
    let first = inner.next().unwrap_or(0..0);
    let root = Item::parse_json(source, first.start..inner.last().unwrap_or(first).end)?;
    let (sections, others): (Vec<_>, Vec<_>) =
        root.entries()?.keys().partition(|key| SECTIONS.contains(&key.to_lowercase().as_str()));
    if sections.is_empty() || others.len() > 2 * sections.len() + 1 {
        let error = Error::new("this JSON is not a cufile.json, nor any other that gdssim imports");
        return Err(root.origin.place(error.help("cufile.json has sections such as \"properties\" at its top")));
    }
    let mut leaves = Vec::new();
    flatten(String::new(), &root, &mut leaves);
    if let Some((_, item)) = leaves.get(MAX_KEYS) {
        return Err(item.key_origin.error(format!("there are more keys than the limit of {MAX_KEYS}")));
    }
    Ok(sort(leaves, root))
}

/// Sorts values under their full dotted keys into those that are modelled and the rest.
pub(super) fn sort(leaves: Vec<(String, Item)>, root: Item) -> CufileJson {
    let (mut settings, mut unmodelled) = (IndexMap::<String, Item>::new(), Vec::new());
    for (key, item) in leaves {
        let denied = key.split_once('.').filter(|(section, _)| DENYLISTS.contains(section));
        if let Some((_, name)) = RENAMED.iter().find(|(written, _)| *written == key) {
            settings.entry((*name).to_owned()).or_insert(item);
        } else if let (Some((_, kind)), Value::List(entries)) = (denied, &item.value) {
            deny(&mut settings, entries);
            let is_placed = entries.is_empty() || ["drivers", "filesystems"].contains(&kind);
            unmodelled
                .extend((!is_placed).then(|| format!("{key} (it counts only where a path ends in a storage's name)")));
        } else if !MODELLED.contains(&key.as_str()) {
            unmodelled.push(describe(&key));
        } else if key.starts_with("properties.allow") || settings.get(last_name(&key)).is_none_or(is_unset) {
            // Where several file systems have the key, the one that was filled in counts.
            settings.insert(last_name(&key).to_owned(), item);
        }
    }
    CufileJson { settings: Item { value: Value::Table(settings), ..root }, unmodelled }
}

fn deny(settings: &mut IndexMap<String, Item>, entries: &[Item]) {
    for entry in entries {
        let list = settings
            .entry("denylist".to_owned())
            .or_insert_with(|| Item { value: Value::List(Vec::new()), ..entry.clone() });
        if let Value::List(denied) = &mut list.value {
            denied.push(entry.clone());
        }
    }
}

fn is_unset(item: &Item) -> bool {
    matches!(&item.value, Value::Integer(0)) || matches!(&item.value, Value::List(items) if items.is_empty())
}

fn flatten(key: String, item: &Item, leaves: &mut Vec<(String, Item)>) {
    let entries = if let Value::Table(entries) = &item.value { Some(entries) } else { None };
    let Some(entries) = entries.filter(|_| key.len() < MAX_KEY_BYTES) else { return leaves.push((key, item.clone())) };
    for (name, inner) in entries.iter().take((MAX_KEYS + 1).saturating_sub(leaves.len())) {
        let name: String = name.chars().take(100).collect();
        flatten(if key.is_empty() { name } else { format!("{key}.{name}") }, inner, leaves);
    }
}

fn last_name(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}

fn describe(key: &str) -> String {
    let name = last_name(key).replace("use_compat_mode", "allow_compat_mode");
    let per_storage = key.starts_with("fs.") || key.starts_with("block.");
    if per_storage && ["use_pci_p2pdma", "posix_gds_min_kb", "rdma_dev_addr_list"].contains(&name.as_str()) {
        return key.to_owned();
    }
    match MODELLED.iter().find(|known| last_name(known).eq_ignore_ascii_case(&name)) {
        Some(known) => format!("{key} (misplaced: cuFile reads {known})"),
        None if !SECTIONS.contains(&key.split('.').next().unwrap_or(key)) => {
            format!("{key} (not a section of cuFile's)")
        }
        None if MODELLED.iter().any(|known| strsim::levenshtein(known, key) <= 2) => {
            format!("{key} ({})", suggest(key, MODELLED))
        }
        None => key.to_owned(),
    }
}
