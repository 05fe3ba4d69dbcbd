//! Runs gdssim as a user would, and times the whole process.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed");
pub const GDSSIM: &str = env!("CARGO_BIN_EXE_gdssim");

/// One thread's run of one scenario.
#[derive(Clone, Copy)]
pub struct Measured {
    pub ios: f64,
    pub gib_s: f64,
    pub simulated_s: f64,
    pub wall_s: f64,
}

impl Measured {
    pub fn ios_per_second(&self) -> f64 {
        self.ios / self.wall_s
    }

    pub fn nanos_per_io(&self) -> f64 {
        1e9 / self.ios_per_second()
    }
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output =
        command.output().map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// A command's output and its median wall seconds.
pub fn timed(command: &mut Command, repeats: usize) -> Result<(String, f64)> {
    let (mut output, mut seconds) = (String::new(), Vec::new());
    for _ in 0..repeats {
        let start = Instant::now();
        output = output_of(command)?;
        seconds.push(start.elapsed().as_secs_f64());
    }
    seconds.sort_by(f64::total_cmp);
    Ok((output, seconds[repeats / 2]))
}

fn measure(mut command: Command, scenario: &Path, settings: &[String], repeats: usize) -> Result<Measured> {
    command.env("RAYON_NUM_THREADS", "1").arg("run").arg(scenario).arg("--json");
    command.args(settings.iter().flat_map(|setting| ["--set", setting]));
    let (output, wall_s) = timed(&mut command, repeats)?;
    let json: Value = serde_json::from_str(&output)?;
    let number = |key| json["runs"][0].pointer(key).and_then(Value::as_f64).ok_or(format!("the results have no {key}"));
    let (ios, gib_s) = (number("/jobs/load/ios")?, number("/jobs/load/gib_s")?);
    Ok(Measured { ios, gib_s, simulated_s: number("/simulated_s")?, wall_s })
}

pub fn run(scenario: &Path, settings: &[String], repeats: usize) -> Result<Measured> {
    measure(Command::new(GDSSIM), scenario, settings, repeats)
}

/// What `work` makes of the command for gdssim, with that command's peak resident memory in MiB.
pub fn with_memory<T>(work: impl FnOnce(Command) -> Result<T>) -> Result<(T, f64)> {
    output_of(Command::new("time").arg("--version")).map_err(|_| "this row needs GNU time: apt-get install time")?;
    let report = tempfile::NamedTempFile::new()?;
    let mut command = Command::new("time");
    command.args(["--format", "%M", "--output"]).arg(report.path()).arg(GDSSIM);
    let result = work(command)?;
    Ok((result, std::fs::read_to_string(report.path())?.trim().parse::<f64>()? / 1024.0))
}

pub fn run_with_memory(scenario: &Path, settings: &[String]) -> Result<(Measured, f64)> {
    with_memory(|command| measure(command, scenario, settings, 1))
}

pub fn hardware() -> String {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name| cpus.lines().find(|line| line.starts_with(name))?.split_once(':').map(|field| field.1.trim());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let rustc = output_of(Command::new("rustc").arg("--version")).unwrap_or_default();
    let (model, rustc) =
        (field("model name").unwrap_or(std::env::consts::ARCH), rustc.split(" (").next().unwrap_or(""));
    let clock = field("cpu MHz").and_then(|mhz| mhz.parse::<f64>().ok());
    let clock = clock.map_or(String::new(), |mhz| format!(" at {:.1} GHz", mhz / 1000.0));
    format!("{model}{clock}, {cores} cores, {}, {rustc}", std::env::consts::OS)
}
