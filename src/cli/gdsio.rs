//! `gdssim gdsio`.

use std::path::Path;

use super::{Status, console};
use crate::formats::gdsio_job;
use crate::input::{Disk, Error, Item, Result, Source};
use crate::scenario::Document;
use crate::study::calibrate::benchmark::{Invocation, Testbed};

const HELP: &str = "\
gdsio's flags:
  -D DIR, -f FILE   Where the files are. A path with a part that names one of the scenario's
                    storages uses it; any other means all the local drives in RAID 0
  -d GPU, -n NODE, -w THREADS
                    With -D or -f, these make a job; repeat the group for more jobs
  -s SIZE, -o OFFSET, -i SIZE or MIN:MAX:STEP, -T SECONDS
  -I TYPE           0 read, 1 write, 2 random read, 3 random write
  -x TYPE           0 GDS, 1 host only, 2 bounce, 3 managed, 4 page cache, 5 stream, 6 and 7 batch
  -b -p -U -V -J -a -k -m -M -O -P -R -F -B -v

Examples:
  gdssim gdsio --topology dgx-a100 -D /raid -d 0 -w 16 -s 1G -i 1M -x 0 -I 0 -T 30
  gdssim gdsio --topology machine.toml --set calibration=machine.calibration.toml -f /mnt/file -d 0 -w 4 -i 64K -x 2
  gdssim gdsio --topology dgx-a100 jobs.gdsio";

/// Take gdsio's flags, and print what gdsio would print
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    /// A built-in machine, or a machine or scenario file
    #[arg(long, value_name = "MACHINE")]
    topology: Option<String>,
    /// Override a value of the scenario
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// gdsio's flags, or one of its job files
    #[arg(value_name = "FLAGS", required = true, allow_hyphen_values = true, trailing_var_arg = true)]
    flags: Vec<String>,
}

/// Takes every `name VALUE` and `name=VALUE` out of `words`: after gdsio's first flag, clap leaves ours among them.
fn take_option(words: &mut Vec<String>, name: &str) -> Result<Vec<String>> {
    let mut values = Vec::new();
    let mut rest = std::mem::take(words).into_iter();
    while let Some(word) = rest.next() {
        match word.strip_prefix(name).map(|after| after.strip_prefix('=').ok_or(after)) {
            Some(Ok(value)) => values.push(value.to_owned()),
            Some(Err("")) => values.push(rest.next().ok_or_else(|| Error::new(format!("{name} needs a value")))?),
            _ => words.push(word),
        }
    }
    Ok(values)
}

fn read_job_file(file: &str) -> Result<Invocation> {
    let read = gdsio_job::read(&Source::read(&Disk, Path::new(file))?, &|name| std::env::var(name).ok())?;
    read.warnings.iter().for_each(console::warn);
    if !read.unmodelled.is_empty() {
        console::note(format!("not modelled: {}", read.unmodelled.join(", ")));
    }
    Invocation::from_jobs(&read.jobs).map_err(|error| error.in_file(file))
}

pub fn run(args: &Args) -> Result<Status> {
    let mut flags = args.flags.clone();
    let topology = take_option(&mut flags, "--topology")?.pop().or(args.topology.clone());
    let topology =
        topology.ok_or_else(|| Error::new("no machine is named").help("add --topology dgx-a100, or a file"))?;
    let mut document = Document::open(&topology)?;
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(file) = variable("CUFILE_ENV_PATH_JSON") {
        document.set_node("cufile.file", Item::from(&*file))?;
    }
    for setting in args.set.iter().chain(&take_option(&mut flags, "--set")?) {
        document.set(setting)?;
    }
    document.warnings.iter().for_each(console::warn);
    let mut invocation = match &flags[..] {
        [file] if !file.starts_with('-') => read_job_file(file)?,
        flags => Invocation::from_command(flags)?,
    };
    invocation.force_compat =
        variable("CUFILE_FORCE_COMPAT_MODE").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let session = Testbed::new(&document)?.session(&invocation)?;
    session.notes.iter().for_each(console::note);
    console::print(&session.output)?;
    Ok(Status::Done)
}
