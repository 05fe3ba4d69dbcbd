//! `gdssim import`.

use std::path::{Path, PathBuf};

use super::{Status, console};
use crate::api::Import;
use crate::formats::trace::TraceOptions;
use crate::import::COLLECTING_SCRIPT;
use crate::input::{Disk, FromItem, Item, Lines, Origin, Result, Source, Value};

/// Turn machine descriptions, traces, job files or benchmark logs into gdssim's own format
///
/// Each file's format is told from its content. Files of one machine combine, and with a job file or a trace they
/// make a scenario. Results of benchmarks become a points CSV.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nvidia-smi topo -m | gdssim import - > machine.toml
  gdssim import lstopo.xml lspci.txt gdscheck.txt /etc/cufile.json -o machine.toml
  gdssim import --here -o machine.toml
  gdssim import topo.txt job.fio -o scenario.toml
  gdssim import loader.strace.gz --include /data --topology dgx-2
  gdssim import gdsio.log > points.csv")]
pub struct Args {
    /// The files, plain, gzip or zstd; - is standard input
    #[arg(required_unless_present_any = ["here", "script"])]
    files: Vec<PathBuf>,
    /// Read this Linux machine from sysfs; ACS shows only under sudo
    #[arg(long)]
    here: bool,
    /// Print a shell script that saves all of a machine's files, to run where gdssim is not installed
    #[arg(long, exclusive = true)]
    script: bool,
    /// With --here: the folder that holds the host's sys and proc, as in a container
    #[arg(long, value_name = "FOLDER", requires = "here")]
    root: Option<PathBuf>,
    /// The machine for jobs and traces, where no file describes one [default: dgx-a100]
    #[arg(long, value_name = "NAME_OR_FILE")]
    topology: Option<String>,
    /// Write the TOML or the CSV to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print what was found, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trace: TraceArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Traces")]
struct TraceArgs {
    /// The trace format, in place of the one that the content suggests
    #[arg(long, value_name = "NAME")]
    format: Option<String>,
    /// A table's columns in order, with - for one to skip: time,-,op,offset,size
    #[arg(long, value_name = "NAMES", allow_hyphen_values = true)]
    columns: Option<String>,
    /// What 1 means in a table's time column: ms, 100ns
    #[arg(long, value_name = "TIME")]
    time_unit: Option<String>,
    /// What 1 means in a table's offset column: 512B, 4KiB
    #[arg(long, value_name = "SIZE")]
    offset_unit: Option<String>,
    /// What 1 means in a table's size column
    #[arg(long, value_name = "SIZE")]
    size_unit: Option<String>,
    /// What a table's op column holds for a read, where it is a number
    #[arg(long, value_name = "NUMBER")]
    read_flag: Option<String>,
    /// Keep only files or devices whose name holds this; * stands for any text
    #[arg(long, value_name = "TEXT")]
    include: Vec<String>,
    /// Drop files or devices whose name holds this
    #[arg(long, value_name = "TEXT")]
    exclude: Vec<String>,
    /// Sort a trace that is far out of order, in temporary files
    #[arg(long)]
    sort: bool,
}

impl TraceArgs {
    fn options(&self) -> Result<TraceOptions> {
        let flags = [
            ("format", &self.format),
            ("columns", &self.columns),
            ("time-unit", &self.time_unit),
            ("offset-unit", &self.offset_unit),
            ("size-unit", &self.size_unit),
            ("read-flag", &self.read_flag),
        ];
        let given = flags.into_iter().filter_map(|(flag, text)| {
            let text = text.as_deref()?;
            let origin = Origin::new(&Source::inline(format!("--{flag}"), text), 0..text.len());
            Some((flag.replace('-', "_"), Item { origin, ..text.into() }))
        });
        let options = TraceOptions::from_item(&Value::Table(given.collect()).into())?;
        Ok(TraceOptions { include: self.include.clone(), exclude: self.exclude.clone(), sort: self.sort, ..options })
    }
}

pub fn run(args: &Args) -> Result<Status> {
    if args.script {
        return console::print(COLLECTING_SCRIPT).map(|()| Status::Done);
    }
    let inputs = Vec::from_iter(args.files.iter().cloned().chain(args.topology.iter().map(PathBuf::from)));
    args.output.iter().try_for_each(|file| super::whole_files::check_target(file, &inputs))?;
    let mut import = Import { traces: args.trace.options()?, ..Import::default() };
    if args.here {
        import.gathered.add_running_system(args.root.as_deref().unwrap_or(Path::new("/")))?;
    }
    for file in &args.files {
        let lines = if file == Path::new("-") {
            Lines::new("standard input", std::io::stdin())
        } else {
            Lines::open(&Disk, file)
        };
        let progress = console::Progress::new();
        import.add(lines?, &|share| {
            progress.set(share);
            Ok(())
        })?;
    }
    let report = import.finish(args.topology.as_deref())?;
    report.warnings.iter().for_each(console::warn);
    let text = report.file.as_deref().unwrap_or_default();
    match &args.output {
        Some(file) => super::whole_files::write_whole(file, text.as_bytes(), &inputs)?,
        None if !args.json => console::print(text)?,
        None => {}
    }
    if args.json {
        console::print_report(&report, true)?;
    }
    Ok(Status::Done)
}
