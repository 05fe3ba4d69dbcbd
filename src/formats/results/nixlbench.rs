//! nixlbench. Its latency is the run's time over its requests, and not that of a request, so it is left out.

use std::sync::Arc;

use indexmap::IndexMap;

use super::rows::{Rows, cell, flags, gib_s, heads_a_table, is_row, op, row};
use crate::formats::command::{Command, Program, starts_with_option};
use crate::formats::points::Point;
use crate::formats::text::count;
use crate::input::{Line, Result, Source};
use crate::units::{Bytes, Rate};

const NIXLBENCH: Program = Program { names: &["nixlbench"], switches: "", is_called: starts_with_option };
/// What a command that does not name them runs with.
const DEFAULTS: [(&str, &str); 7] = [
    ("backend", "UCX"),
    ("op_type", "WRITE"),
    ("initiator_seg_type", "DRAM"),
    ("target_seg_type", "DRAM"),
    ("mode", "SG"),
    ("num_threads", "1"),
    ("storage_enable_direct", "0"),
];
const FILE_BACKENDS: [&str; 3] = ["GDS", "GDS_MT", "POSIX"];
const OTHER_STORAGE_BACKENDS: [&str; 7] = ["HF3FS", "GUSLI", "OBJ", "AZURE_BLOB", "INFINIA", "REDIS", "DOCA_MEMOS"];
const NETWORK_BACKENDS: [&str; 6] = ["UCX", "UCX_MO", "LIBFABRIC", "MOONCAKE", "GPUNETIO", "UCCL"];
/// Switches that change the work of each transfer.
const UNMODELLED: [&str; 7] = [
    "reregister_mem",
    "recreate_xfer",
    "use_device_api",
    "check_consistency",
    "enable_pt",
    "enable_vmm",
    "progress_threads",
];
/// Settings that are modelled only at these values.
const USUAL: [(&str, &[&str]); 6] = [
    ("scheme", &["PAIRWISE"]),
    ("worker_type", &["NIXL"]),
    ("posix_api_type", &["AIO", "URING"]),
    ("gds_batch_limit", &["128"]),
    ("gds_batch_pool_size", &["32"]),
    ("gds_mt_num_threads", &[]),
];
/// The other options that a row holds, and those that do not change how fast the data moves.
const KNOWN_OPTIONS: &str = "num_initiator_dev num_target_dev start_block_size max_block_size start_batch_size \
    max_batch_size pipeline_depth randomize_location_mode num_iter warmup_iter large_blk_iter_ftr total_buffer_size \
    filepath num_files device_list config_file runtime_type etcd_endpoints benchmark_group obj_access_key \
    obj_secret_key obj_session_token obj_bucket_name obj_region obj_endpoint_override obj_ca_bundle";
/// The settings that a row is made of.
const TELLING: &str = "backend op_type initiator_seg_type target_seg_type mode num_threads num_initiator_dev \
    pipeline_depth randomize_location_mode storage_enable_direct";
const RATE: &str = "B/W (GB/Sec)";

fn is_header(line: &str) -> bool {
    line.contains("Block Size (B)") && line.contains(RATE)
}

pub fn detect(text: &str) -> bool {
    text.lines().any(is_header)
}

/// A run's settings, by the names of their options.
#[derive(Default)]
struct Settings {
    values: IndexMap<String, String>,
    /// Options of its command that nothing here knows.
    unknown: Vec<String>,
}

struct Table {
    settings: Settings,
    rate_column: usize,
    /// The GPUs, or pairs of them, that the rate is of.
    devices: u32,
}

pub fn read(source: &Arc<Source>, rows: &mut Rows) -> Result<()> {
    let (mut coming, mut table) = (Settings::default(), None);
    for (line, command) in rows.scan_parallel(&NIXLBENCH, source) {
        if let Some(command) = command {
            (coming, table) = (Settings::of(command), None);
        } else if let Some((name, value)) = setting(line.text) {
            coming.values.insert(name.to_owned(), value.to_uppercase());
            table = None;
        } else if is_header(line.text) {
            table = Table::under(&line, std::mem::take(&mut coming), rows);
        } else if let Some(table) = table.as_ref().filter(|_| is_row(&line)) {
            rows.points.push(table.point(&line)?);
        } else if heads_a_table(&line) {
            table = None;
        }
    }
    Ok(())
}

/// Reads `Op type (--op_type=[READ,WRITE]) : READ`.
fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once("(--")?.1.split_once('=')?;
    Some((name, rest.rsplit_once(':')?.1.trim()))
}

impl Settings {
    fn of(mut command: Command) -> Self {
        command.options.iter_mut().for_each(|(name, _)| *name = name.replace('-', "_"));
        let listed = DEFAULTS.iter().map(|(name, _)| *name).chain(USUAL.map(|(name, _)| name)).chain(UNMODELLED);
        let unknown = command.other_options(&Vec::from_iter(listed.chain([KNOWN_OPTIONS])).join(" "));
        let defaults = DEFAULTS.iter().filter(|_| !command.has(&["config_file"]));
        let defaults = Vec::from_iter(defaults.map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
        let given = command.options.into_iter().map(|(name, value)| (name, value.to_uppercase()));
        Self { values: defaults.into_iter().chain(given).collect(), unknown }
    }

    /// In upper case, or empty if it is not known.
    fn get(&self, name: &str) -> &str {
        self.values.get(name).filter(|value| !value.contains('$')).map_or("", String::as_str)
    }

    fn is_on(&self, name: &str) -> Option<bool> {
        self.values.get(name).map(|value| !["0", "FALSE"].contains(&value.as_str()))
    }

    fn count(&self, name: &str) -> Option<u32> {
        count(self.get(name))
    }

    /// Only a back end of storage prints its files.
    fn is_storage(&self) -> bool {
        let backend = self.get("backend");
        let has_files = self.values.contains_key("num_files") && !NETWORK_BACKENDS.contains(&backend);
        FILE_BACKENDS.contains(&backend) || OTHER_STORAGE_BACKENDS.contains(&backend) || has_files
    }

    fn obstacle(&self) -> Option<&'static str> {
        let is_buffered =
            FILE_BACKENDS.contains(&self.get("backend")) && self.is_on("storage_enable_direct") == Some(false);
        let obstacles = [
            (is_buffered, "without --storage_enable_direct it measures the page cache"),
            (self.get("op_type") == "QUERY", "a query moves no data"),
        ];
        obstacles.into_iter().find_map(|(applies, why)| applies.then_some(why))
    }

    fn unmodelled(&self) -> impl Iterator<Item = String> {
        let backend = self.get("backend");
        let is_known = backend.is_empty() || self.is_storage() || NETWORK_BACKENDS.contains(&backend);
        let stranger = (!is_known).then(|| format!("the back end {backend} (taken for RDMA)"));
        let unusual = USUAL.into_iter().filter_map(|(name, usual)| {
            let value = self.values.get(name).filter(|value| !usual.contains(&value.as_str()))?;
            Some(format!("--{name} {}", value.to_lowercase()))
        });
        let switches = UNMODELLED.into_iter().filter(|name| self.is_on(name) == Some(true));
        stranger.into_iter().chain(unusual).chain(switches.map(|name| format!("--{name}"))).chain(self.unknown.clone())
    }

    fn xfer(&self) -> String {
        let memory = |name| if self.get(name) == "VRAM" { "GPU" } else { "HOST" };
        let (near, far) = (memory("initiator_seg_type"), memory("target_seg_type"));
        match (self.get("backend"), self.get("initiator_seg_type")) {
            ("", _) => String::new(),
            ("POSIX", "VRAM") => "CPU_GPU".to_owned(),
            (_, "VRAM") | ("GDS" | "GDS_MT", "") if self.is_storage() => "GPUD".to_owned(),
            _ if self.is_storage() => "CPUONLY".to_owned(),
            _ if self.get("op_type") == "READ" => format!("{far}_{near}"),
            _ => format!("{near}_{far}"),
        }
    }
}

impl Table {
    /// The table that `header` starts, unless it is left out.
    fn under(header: &Line, settings: Settings, rows: &mut Rows) -> Option<Self> {
        if let Some(why) = settings.obstacle() {
            rows.warn(header.number, format!("left out: {why}"));
            return None;
        }
        if !["backend", "op_type", "num_threads", "initiator_seg_type"]
            .iter()
            .all(|name| settings.values.contains_key(*name))
        {
            rows.warn(header.number, "the configuration is missing or cut short; check `op`, `xfer` and `threads`");
        }
        if ["OBJ", "AZURE_BLOB"].contains(&settings.get("backend")) {
            rows.warn(header.number, "this run was on object storage, so compare it with a scenario that has one");
        }
        rows.name_unmodelled(header.number, settings.unmodelled());
        rows.name_variables(header.number, TELLING, |name| settings.values.get(name).map(String::as_str));
        // Each title before it ends in a unit in brackets, but for the batch size.
        let column = |title: &str| header.text.split_once(title).map(|(before, _)| before.matches(')').count() + 1);
        // With a process for each GPU, the first rate is that of one process, and another column has that of all.
        let (rate_column, devices) = match (column(&format!("Aggregate {RATE}")), settings.count("num_initiator_dev")) {
            (Some(aggregate), Some(devices)) => (aggregate, devices),
            (None, Some(devices)) if settings.get("mode") != "SG" => (column(RATE)?, devices),
            (aggregate, _) => {
                if aggregate.is_some() {
                    rows.warn(header.number, "nothing says how many pairs ran at once, so the rows are those of one");
                }
                (column(RATE)?, 1)
            }
        };
        Some(Self { settings, rate_column, devices })
    }

    fn point(&self, line: &Line) -> Result<Point> {
        let Self { settings, devices, .. } = self;
        let depth = (cell(line, 1)? as u32).max(1).saturating_mul(settings.count("pipeline_depth").unwrap_or(1));
        let (threads, direction) = (settings.count("num_threads"), settings.get("op_type").to_lowercase());
        let backend =
            Some(settings.get("backend")).filter(|name| !name.is_empty()).map(|name| format!("backend={name}"));
        let point = Point {
            xfer: settings.xfer(),
            gpus: Some(*devices),
            size: Some(Bytes(cell(line, 0)? as u64)).filter(|size| size.0 > 0),
            gib_s: gib_s(Rate(cell(line, self.rate_column)? * 1e9)),
            ..row("nixlbench", line)
        };
        if !settings.is_storage() {
            let pairs = (*devices > 1).then(|| format!("pairs={devices}"));
            let flags = flags([backend, Some(format!("tx_depth={depth}")), pairs]);
            return Ok(Point { op: direction, threads, flags, ..point });
        }
        let engine = match settings.get("posix_api_type") {
            "AIO" => Some("ioengine=libaio".to_owned()),
            "URING" => Some("ioengine=io_uring".to_owned()),
            _ => None,
        };
        let location = settings.get("randomize_location_mode");
        Ok(Point {
            op: op(&direction, !direction.is_empty() && !["", "NONE"].contains(&location)),
            // Each thread moves a batch for every device.
            threads: threads.map(|threads| threads.saturating_mul(*devices)),
            depth: Some(depth).filter(|depth| *depth > 1),
            flags: flags([backend, engine, (location == "BYTEALIGNED").then(|| "-U".to_owned())]),
            ..point
        })
    }
}
