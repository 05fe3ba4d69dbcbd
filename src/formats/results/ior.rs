//! IOR, versions 2 to 4: a point for each iteration or, where those are cut off, for each line of a summary.

use std::collections::HashSet;
use std::sync::Arc;

use super::rows::{MIB, Rows, cell, damaged, flags, gib_s, op, row, size_from};
use crate::formats::command::{Command, Launch, Program, starts_with_option};
use crate::formats::points::Point;
use crate::formats::text::{binary_size, count, figure_after};
use crate::input::{Line, Result, Source};
use crate::units::{Bytes, Rate};

const IOR: Program =
    Program { names: &["ior", "IOR"], switches: "BcCeEFgkKmnqrRuvwWxYzZ", is_called: starts_with_option };
/// The options that a row holds, and those that do not change how fast the data moves. Some are those of `-O`.
const KNOWN_OPTIONS: &str = "a b B C d D e E f F g G i k K l m M N o O q Q r s t T u v w x X z Z c posix.odirect \
    posix.gpuDirect gpuDirect useO_DIRECT filePerProc GPUDirect allocateBufferOnGPU stoneWallingWearOut \
    stoneWallingStatusFile summaryFile summaryFormat keepFile fsync dataPacketType dfs.pool dfs.cont";
/// The size of a transfer without `-t`.
const USUAL_SIZE: Bytes = Bytes::kib(256);
/// The labels of the settings that IOR prints before its results and that are read here.
const LABELS: [&str; 13] = [
    "api",
    "access",
    "type",
    "ordering in a file",
    "ordering inter file",
    "nodes",
    "tasks",
    "clients",
    "clients per node",
    "memoryBuffer",
    "GPUDirect",
    "xfersize",
    "dryRun",
];

fn is_header(line: &str) -> bool {
    line.split_whitespace().take(2).eq(["access", "bw(MiB/s)"])
}

fn is_summary_header(line: &str) -> bool {
    line.split_whitespace().take(2).eq(["Operation", "Max(MiB)"])
}

/// The direction of a line such as `Max Write: 1200.00 MiB/sec`.
fn maximum(line: &str) -> Option<&'static str> {
    let named = [("Max Write:", "write"), ("Max Read:", "read")];
    named.into_iter().find(|(label, _)| line.contains(label) && line.contains("MiB/sec")).map(|(_, op)| op)
}

pub fn detect(text: &str) -> bool {
    text.lines().any(|line| is_header(line) || is_summary_header(line) || maximum(line).is_some())
}

fn setting(line: &str) -> Option<(&'static str, &str)> {
    let (label, value) = line.split_once([':', '='])?;
    Some((LABELS.into_iter().find(|known| known.eq_ignore_ascii_case(label.trim()))?, value.trim()))
}

/// Where a figure was printed, from the least telling place to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Maximum,
    Summary,
    Iteration,
}

struct Figure<'a> {
    place: Place,
    direction: &'a str,
    rate: Rate,
    /// With the settings that its own line shows.
    settings: Settings,
    line: Line<'a>,
}

/// What is known of a run. A `None` is something that nothing has shown.
#[derive(Clone, Default)]
struct Settings {
    launch: Launch,
    api: Option<String>,
    size: Option<Bytes>,
    is_random: bool,
    is_direct: Option<bool>,
    shares_file: Option<bool>,
    /// Each task reads what it wrote itself.
    keeps_order: Option<bool>,
    /// Its time includes an fsync.
    syncs: Option<bool>,
    is_collective: bool,
    is_gds: bool,
    is_managed: bool,
    is_on_gpu: bool,
    is_dry: bool,
}

#[derive(Default)]
struct Run<'a> {
    command: Option<Command>,
    has_banner: bool,
    settings: Settings,
    /// Those of the table that is being read.
    columns: Vec<&'a str>,
    figures: Vec<Figure<'a>>,
}

pub fn read(source: &Arc<Source>, rows: &mut Rows) -> Result<()> {
    // IOR can print the summary of a test twice.
    let (mut run, mut summaries) = (Run::default(), HashSet::new());
    for (line, command) in rows.scan_parallel(&IOR, source) {
        let (text, words) = (line.text, Vec::from_iter(line.text.split_whitespace()));
        let is_banner = text.contains("MPI Coordinated Test");
        let is_typed = command.is_some() && !text.to_lowercase().contains("command line");
        let opens = is_banner || command.is_some() || is_header(text) || setting(text).is_some();
        let repeats = maximum(text).is_some_and(|direction| run.has(Place::Maximum, direction));
        if is_typed || is_banner && run.has_banner || opens && !run.figures.is_empty() || repeats {
            // One command runs all the tests of a script.
            let script = run.command.clone().filter(|it| it.has(&["f"]) && !is_banner && command.is_none());
            std::mem::take(&mut run).finish(rows);
            script.into_iter().for_each(|script| run.obey(script));
        }
        run.has_banner |= is_banner;
        if let Some(command) = command {
            run.obey(command);
        } else if is_header(text) || is_summary_header(text) {
            run.columns = words;
        } else if words.first() == Some(&"Operation") {
            // IOR 2's summary has other columns, and its maxima follow.
            run.columns.clear();
        } else if let Some(direction) = maximum(text) {
            let (mib_s, _) = figure_after(text, ":").ok_or_else(|| damaged(&line))?;
            run.columns.clear();
            run.add(Place::Maximum, direction, mib_s, run.settings.clone(), line);
        } else if let Some((label, value)) = setting(text) {
            run.settings.note(label, value);
        } else if matches!(words[..], ["read" | "write", rate, ..] if rate.starts_with(|c: char| c.is_ascii_digit()))
            && (run.columns.first() == Some(&"access") || !run.columns.is_empty() && summaries.insert(text))
        {
            run.add_row(&words, line)?;
        }
    }
    run.finish(rows);
    Ok(())
}

impl Settings {
    fn note(&mut self, label: &str, value: &str) {
        let launch = &mut self.launch;
        match label {
            "api" | "API" => self.api = value.split_whitespace().next().map(str::to_uppercase),
            "access" => {
                self.shares_file = Some(value.starts_with("single"));
                self.is_collective |= value.contains("collective");
            }
            "fPP" => self.shares_file = Some(value == "0"),
            "type" => self.is_collective = value == "collective",
            "ordering in a file" => self.is_random = value.starts_with("random"),
            "ordering inter file" => self.keeps_order = Some(value.starts_with("no ")),
            "reord" => self.keeps_order = Some(value == "0"),
            "reordrand" if value != "0" => self.keeps_order = Some(false),
            "nodes" => launch.nodes = count(value).or(launch.nodes),
            // IOR 2 writes `clients = 8 (4 per node)`.
            "tasks" | "clients" | "#Tasks" => {
                launch.tasks = count(value).or(launch.tasks);
                launch.tasks_per_node = value.split_once('(').and_then(|(_, it)| count(it)).or(launch.tasks_per_node);
            }
            "clients per node" | "tPN" => launch.tasks_per_node = count(value).or(launch.tasks_per_node),
            "memoryBuffer" => (self.is_managed, self.is_on_gpu) = (value == "Managed", value == "GPU"),
            "GPUDirect" => self.is_gds |= value == "1",
            "dryRun" => self.is_dry = value != "0",
            "xfersize" | "xsize" => self.size = binary_size(&value.replace("bytes", "")).ok().or(self.size),
            _ => {}
        }
    }

    /// The nodes, and the tasks on each, if they are known.
    fn placement(&self) -> Option<(u32, u32)> {
        match self.launch {
            Launch { tasks: Some(all), tasks_per_node: Some(each), .. } => Some((all.div_ceil(each), each.min(all))),
            Launch { nodes: Some(nodes), tasks_per_node: Some(each), .. } => Some((nodes, each)),
            Launch { tasks: Some(all), nodes: Some(nodes), .. } => Some((nodes.min(all), all.div_ceil(nodes))),
            _ => None,
        }
    }

    fn unmodelled(&self) -> impl Iterator<Item = String> {
        let api = self.api.as_ref().filter(|api| !["POSIX", "DFS"].contains(&api.as_str()));
        let others = [
            (self.shares_file == Some(true), "one file for all the tasks"),
            (self.is_collective, "collective I/O"),
            (self.is_managed, "buffers in managed memory"),
            (self.is_on_gpu && !self.is_gds, "buffers on a GPU without GPUDirect"),
        ];
        let others = others.into_iter().filter(|(applies, _)| *applies).map(|(_, name)| name.to_owned());
        api.map(|api| format!("the API {api}")).into_iter().chain(others)
    }
}

impl<'a> Run<'a> {
    fn has(&self, place: Place, direction: &str) -> bool {
        self.figures.iter().rev().take(4).any(|figure| figure.place == place && figure.direction == direction)
    }

    fn obey(&mut self, mut command: Command) {
        let directives = command.options.iter().filter(|(name, _)| name == "O").flat_map(|(_, list)| list.split(','));
        let directives =
            directives.filter_map(|directive| directive.split_once('=')).filter(|(_, value)| *value != "0");
        let directives = Vec::from_iter(directives.map(|(name, value)| (name.to_owned(), value.to_owned())));
        command.options.extend(directives);
        // The command that IOR repeats has no launcher.
        command.launch = self.command.as_ref().map_or(command.launch, |typed| typed.launch);
        // What a script sets is not on the command line.
        let is_whole = !command.has(&["f"]) && command.gap().is_none();
        let shown = |names| Some(command.has(names)).filter(|is_on| *is_on || is_whole);
        self.settings = Settings {
            launch: Launch { tasks: command.value(&["N"]).and_then(count).or(command.launch.tasks), ..command.launch },
            api: command.value(&["a"]).map(str::to_uppercase),
            size: command.value(&["t"]).map_or(is_whole.then_some(USUAL_SIZE), |size| binary_size(size).ok()),
            is_random: command.has(&["z"]),
            is_direct: shown(&["posix.odirect", "B", "useO_DIRECT"]),
            shares_file: shown(&["F", "filePerProc"]).map(|each| !each),
            keeps_order: shown(&["C", "Z"]).map(|reorders| !reorders),
            syncs: shown(&["e", "fsync", "Y"]),
            is_collective: command.has(&["c"]),
            is_gds: command.has(&["gpuDirect", "posix.gpuDirect", "GPUDirect"]),
            is_dry: command.has(&["dryRun"]),
            is_managed: matches!(command.value(&["allocateBufferOnGPU"]), Some("1" | "2")),
            is_on_gpu: command.value(&["allocateBufferOnGPU"]) == Some("3"),
        };
        self.command = Some(command);
    }

    fn add(&mut self, place: Place, direction: &'a str, mib_s: f64, settings: Settings, line: Line<'a>) {
        self.figures.push(Figure { place, direction, rate: Rate(mib_s * MIB), settings, line });
    }

    fn add_row(&mut self, words: &[&'a str], line: Line<'a>) -> Result<()> {
        let column = |name| self.columns.iter().position(|column| *column == name);
        let mut settings = self.settings.clone();
        if self.columns[0] == "access" {
            let kib = column("xfer(KiB)").map(|column| cell(&line, column)).transpose()?;
            settings.size = kib.map(|kib| Bytes((kib * 1024.0) as u64)).filter(|size| size.0 > 0).or(settings.size);
            let mib_s = cell(&line, 1)?;
            // Only the rate includes the time to open and close, so the quotient counts only where it is round.
            let quotient = || size_from(mib_s * MIB, cell(&line, column("IOPS")?).ok()?);
            settings.size = settings.size.or_else(|| quotient().filter(|size| size.0.is_power_of_two()));
            self.add(Place::Iteration, words[0], mib_s, settings, line);
        } else {
            let mean = cell(&line, column("Mean(MiB)").unwrap_or(1))?;
            let cells = self.columns.iter().zip(words).filter(|_| self.columns.len() == words.len());
            cells.for_each(|(label, value)| settings.note(label, value));
            self.add(Place::Summary, words[0], mean, settings, line);
        }
        Ok(())
    }

    fn finish(self, rows: &mut Rows) {
        let Some(best) = self.figures.iter().map(|figure| figure.place).max() else { return };
        let (first, has_writes) = (self.figures[0].line.number, self.figures.iter().any(|it| it.direction == "write"));
        let summary = self.figures.iter().find(|figure| figure.place == Place::Summary);
        let options = self.command.iter().flat_map(|command| command.other_options(KNOWN_OPTIONS));
        let options = Vec::from_iter(options);
        for Figure { direction, rate, settings, line, .. } in self.figures.iter().filter(|it| it.place == best) {
            // The summary shows again what a trimmed paste has lost above the iterations.
            let settings = match summary {
                Some(summary) if settings.placement().is_none() => {
                    Settings { size: settings.size.or(summary.settings.size), ..summary.settings.clone() }
                }
                _ => settings.clone(),
            };
            if settings.is_dry || settings.api.as_deref() == Some("DUMMY") {
                rows.warn(first, "left out a dry run, which moves no data");
                continue;
            }
            rows.name_unmodelled(first, settings.unmodelled().chain(options.iter().cloned()));
            let point = settings.point(direction, *rate, line);
            doubts(&settings, &point, has_writes).for_each(|doubt| rows.warn(first, doubt));
            rows.points.push(point);
        }
    }
}

impl Settings {
    fn point(&self, direction: &str, rate: Rate, line: &Line) -> Point {
        let (api, flag) =
            (self.api.as_deref().unwrap_or(""), |applies: bool, name: &str| applies.then(|| name.to_owned()));
        let placement = self.placement().or(self.launch.tasks.map(|tasks| (1, tasks)));
        Point {
            workload: if self.is_random { "rand" } else { "seq" }.to_owned(),
            op: op(direction, self.is_random),
            xfer: if self.is_gds { "GPUD" } else { "" }.to_owned(),
            clients: placement.map(|(nodes, _)| nodes),
            threads: placement.map(|(_, each)| each),
            size: self.size.filter(|size| size.0 > 0),
            flags: flags([
                flag(self.is_direct == Some(true), "odirect"),
                flag(api == "DFS", "DFS"),
                flag(api.starts_with("S3"), "s3"),
                flag(self.shares_file == Some(true), "shared-file"),
            ]),
            gib_s: gib_s(rate),
            ..row("ior", line)
        }
    }
}

/// What a row had to assume.
fn doubts(settings: &Settings, point: &Point, has_writes: bool) -> impl Iterator<Item = &'static str> {
    let is_buffered = !settings.is_gds && point.words().all(|flag| flag == "shared-file");
    let rereads = has_writes && point.op.ends_with("read") && settings.keeps_order == Some(true);
    let all = [
        (
            point.size.is_none(),
            "nothing says how large a transfer was; paste the command above it, or fill in `io_kib`",
        ),
        (
            point.threads.is_none(),
            "nothing says how many tasks ran; paste the command above it, or fill in `clients` and `threads`",
        ),
        (
            point.threads.is_some() && settings.placement().is_none(),
            "nothing says how many nodes ran, so one is assumed; for more, edit `clients` and `threads`",
        ),
        (
            is_buffered && settings.is_direct.is_none(),
            "nothing says whether it used O_DIRECT, so it is taken as buffered; paste the command above it",
        ),
        (
            is_buffered && rereads,
            "without -C each task reads what it has just written, which can come from the page cache",
        ),
        (
            is_buffered && point.op.ends_with("write") && settings.syncs == Some(false),
            "without -e the time of its writes can end while their data are still in the page cache",
        ),
    ];
    all.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt))
}
