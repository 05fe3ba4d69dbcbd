//! Measures gdssim against SimGrid and against its own targets, and prints Markdown. See docs/performance.md.
//!
//! `cargo bench --bench speed` runs every row, and `cargo bench --bench speed -- ROW...` some of them.

mod plot;
mod process;
mod simgrid;
mod trace;
mod yardstick;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use process::{FOLDER, GDSSIM, Measured, Result};
use simgrid::SimGrid;

type Row = fn(&mut Bench) -> Result<()>;

const ROWS: [(&str, Row); 9] = [
    ("instructions", Bench::instructions),
    ("node", |bench| bench.against_simgrid("one node, 8 GPUs", 0, 30.0, 2.0)),
    ("128", |bench| bench.against_simgrid("128 GPUs", 128, 500.0, 4.0)),
    ("scale", Bench::scale),
    ("memory", Bench::memory),
    ("trace", Bench::trace),
    ("plan", Bench::plans),
    ("sweep", Bench::sweep),
    ("first", Bench::first_command),
];

/// How far apart the two simulators' throughputs may be, for them to count as doing the same work.
const AGREEMENT: f64 = 0.1;
const SHORT_TRACE: u64 = 10_000_000;
const LONG_TRACE: u64 = 100_000_000;
/// The two simulators take turns, since a host's speed drifts. The median round counts.
const SIMGRID_ROUNDS: usize = 7;
const PLAN_ROUNDS: usize = 3;
const SWEEP_PAIRS: usize = 7;
const PLOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/img/cost-by-size.svg");

#[derive(Default)]
struct Bench {
    simgrid: Option<SimGrid>,
    /// Nanoseconds for each I/O, by GPUs.
    simgrid_costs: Vec<(f64, f64)>,
    /// The lines of the two tables.
    targets: Vec<String>,
    comparisons: Vec<String>,
    missed: bool,
}

fn scenario(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

fn cluster_of(gpus: u32, duration: &str) -> [String; 3] {
    let count = |group, count| format!("topology.nodes.{group}.count={count}");
    [count("client", gpus / 8), count("server", gpus / 16), format!("duration={duration}")]
}

/// Three significant digits or a whole number, with commas between thousands.
fn figure(value: f64) -> String {
    let text = format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize);
    let commas = if value < 999.5 { 0 } else { (text.len() - 1) / 3 };
    (1..=commas).fold(text.clone(), |mut grouped, comma| {
        grouped.insert(text.len() - 3 * comma, ',');
        grouped
    })
}

impl Bench {
    fn report(&mut self, work: &str, measured: &str, target: &str, met: bool) {
        self.missed |= !met;
        eprintln!("  {work}: {measured}");
        self.targets.push(format!("| {work} | {measured} | {target}{} |", if met { "" } else { ": **missed**" }));
    }

    /// CI's check does the counting.
    fn instructions(&mut self) -> Result<()> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let output = Command::new(root.join(".ci/checks/instructions")).arg(GDSSIM).current_dir(root).output()?;
        let printed = String::from_utf8(output.stdout)?;
        let counts: Vec<f64> =
            printed.lines().filter_map(|line| line.split_whitespace().nth(2)?.parse().ok()).collect();
        let [local, remote] = counts[..] else { return Err(format!("the check printed `{printed}`").into()) };
        for (work, count, most) in [("a local read", local, 2800.0), ("a read in a cluster", remote, 5500.0)] {
            let (measured, target) = (format!("{} instructions", figure(count)), format!("at most {}", figure(most)));
            self.report(work, &measured, &target, count <= most);
        }
        Ok(())
    }

    fn against_simgrid(&mut self, work: &str, gpus: u32, target: f64, simgrid_wall_s: f64) -> Result<()> {
        let simgrid = self.simgrid.take().map_or_else(SimGrid::build, Ok)?;
        let simgrid = self.simgrid.insert(simgrid);
        let round = |_| {
            let (theirs, optim) = simgrid.run(gpus / 8, simgrid_wall_s)?;
            let ours = match gpus {
                0 => process::run(&scenario("one-node.toml"), &[], 15)?,
                _ => process::run(&scenario("cluster.toml"), &cluster_of(gpus, "1 s"), 3)?,
            };
            Ok((ours.ios_per_second() / theirs.ios_per_second(), ours, theirs, optim))
        };
        let mut rounds = (0..SIMGRID_ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (ratio, ours, theirs, optim) = rounds[SIMGRID_ROUNDS / 2];
        let columns = |run: Measured| [run.ios_per_second(), run.gib_s, run.simulated_s].map(figure).join(" | ");
        self.comparisons.push(format!("| {work} | gdssim | {} |", columns(ours)));
        self.comparisons.push(format!("| | SimGrid, {optim} | {} |", columns(theirs)));
        if (ours.gib_s / theirs.gib_s - 1.0).abs() > AGREEMENT {
            return Err(format!("gdssim gives {:.1} GiB/s, but SimGrid {:.1}", ours.gib_s, theirs.gib_s).into());
        }
        self.simgrid_costs.extend((gpus > 0).then_some((f64::from(gpus), theirs.nanos_per_io())));
        self.report(
            work,
            &format!("{} times SimGrid", figure(ratio)),
            &format!("at least {} times", figure(target).trim_end_matches(".0")),
            ratio >= target,
        );
        Ok(())
    }

    fn scale(&mut self) -> Result<()> {
        let cluster = scenario("cluster.toml");
        let mut costs = Vec::new();
        for (gpus, duration, repeats) in [(128, "1 s", 5), (512, "1 s", 3), (1024, "1 s", 1), (4096, "0.2 s", 1)] {
            costs.push((f64::from(gpus), process::run(&cluster, &cluster_of(gpus, duration), repeats)?.nanos_per_io()));
        }
        let (largest, mib) = process::run_with_memory(&cluster, &cluster_of(16_384, "0.1 s"))?;
        costs.push((16_384.0, largest.nanos_per_io()));
        let growth = largest.nanos_per_io() / costs[0].1;
        let cost = format!("{} ns, {} times that at 128 GPUs", figure(largest.nanos_per_io()), figure(growth));
        self.report("16,384 GPUs: cost of an I/O", &cost, "at most 4 times", growth <= 4.0);
        self.report("16,384 GPUs: memory", &format!("{} MiB", figure(mib)), "under 2 GiB", mib < 2048.0);
        // A run too short to finish any I/O does all that is not simulation, writing the results too.
        let set_up = process::run(&cluster, &cluster_of(16_384, "1 us"), 3)?.wall_s;
        let part = set_up / largest.wall_s;
        let measured = format!("{} s, {:.1}% of a run that simulates 0.1 s", figure(set_up), 100.0 * part);
        self.report("16,384 GPUs: set-up", &measured, "at most 10%", part <= 0.1);
        // With SimGrid's rows left out, half a plot would replace a whole one.
        if !self.simgrid_costs.is_empty() {
            std::fs::create_dir_all(Path::new(PLOT).with_file_name(""))?;
            plot::cost_by_size(Path::new(PLOT), [("gdssim", &costs), ("SimGrid", &self.simgrid_costs)])?;
        }
        Ok(())
    }

    fn memory(&mut self) -> Result<()> {
        let size = ["--set=topology.nodes.client.count=12500", "--set=topology.appliance.store.count=1250"];
        let run =
            |mut command: Command| process::output_of(command.arg("run").arg(scenario("train-16384.toml")).args(size));
        let (_, mib) = process::with_memory(run)?;
        self.report("training on 100,000 GPUs: memory", &format!("{} MiB", figure(mib)), "under 1 GiB", mib < 1024.0);
        Ok(())
    }

    fn plans(&mut self) -> Result<()> {
        let (mut earlier, folder) = (Command::new(yardstick::build()?), tempfile::tempdir()?);
        earlier.arg("run").arg(scenario("train-16384.toml"));
        for (file, most) in [(scenario("purchase.toml"), 60.0), (PathBuf::from("three-quotes"), 15.0)] {
            let round = |_| {
                let (_, unit_s) = process::timed(&mut earlier, 5)?;
                let (_, plan_s) = process::timed(Command::new(GDSSIM).arg("plan").arg(&file).current_dir(&folder), 1)?;
                Ok((plan_s / unit_s, plan_s))
            };
            let mut rounds = (0..PLAN_ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
            rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (ratio, plan_s) = rounds[PLAN_ROUNDS / 2];
            let work = format!("`plan {}`", file.file_name().unwrap_or_default().display());
            let measured = format!("{} s, {} times the yardstick", figure(plan_s), figure(ratio));
            self.report(&work, &measured, &format!("at most {most} times"), ratio <= most);
        }
        Ok(())
    }

    fn trace(&mut self) -> Result<()> {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let node = std::fs::read_to_string(scenario("one-node.toml"))?;
        let kept: Vec<_> =
            node.lines().filter(|line| !line.starts_with("duration") && !line.starts_with("load")).collect();
        let file = |records: u64, ending| folder.path().join(format!("{records}.{ending}"));
        for records in [SHORT_TRACE, LONG_TRACE] {
            trace::write(&file(records, "csv.zst"), records)?;
            let job = format!("load = {{ storage = 'local', trace = '{records}.csv.zst' }}");
            std::fs::write(file(records, "toml"), format!("{}\n{job}\n", kept.join("\n")))?;
        }
        let replay = |records: u64| -> Result<(f64, f64)> {
            let (run, mib) = process::run_with_memory(&file(records, "toml"), &[])?;
            (run.ios == records as f64)
                .then_some((run.wall_s, mib))
                .ok_or(format!("{} of {records} replayed", run.ios).into())
        };
        // A shared machine's speed drifts, so the short replays stand on both sides of the long one.
        let order = [SHORT_TRACE, SHORT_TRACE, SHORT_TRACE, LONG_TRACE, SHORT_TRACE, SHORT_TRACE, SHORT_TRACE];
        let mut runs = order.into_iter().map(replay).collect::<Result<Vec<_>>>()?;
        let (long_s, long_mib) = runs.remove(order.len() / 2);
        let mean = |figure: fn(&(f64, f64)) -> f64| runs.iter().map(figure).sum::<f64>() / runs.len() as f64;
        let (short_s, short_mib) = (mean(|run| run.0), mean(|run| run.1));
        let against =
            |long, short, unit| format!("{} {unit}, {} times that for 10 million", figure(long), figure(long / short));
        let (memory, time) = (against(long_mib, short_mib, "MiB"), against(long_s, short_s, "s"));
        self.report("replay of 100 million records: memory", &memory, "at most 1.1 times", long_mib <= 1.1 * short_mib);
        self.report("replay of 100 million records: time", &time, "at most 11 times", long_s <= 11.0 * short_s);
        Ok(())
    }

    fn sweep(&mut self) -> Result<()> {
        let swept = "\n[sweep]\n\"job.load.threads\" = [2, 4, 6, 8]\n\"topology.nodes.client.count\" = [8, 10, 12, 14, 16, 18]\n";
        let text = std::fs::read_to_string(scenario("cluster.toml"))? + swept;
        let on_cores = |cores| -> Result<(String, f64)> {
            // A new folder each time, or the sweep would resume.
            let folder = tempfile::tempdir()?;
            std::fs::write(folder.path().join("sweep.toml"), &text)?;
            let mut command = Command::new(GDSSIM);
            command
                .args(["run", "sweep.toml", "--set", "duration=0.3 s", "--json"])
                .current_dir(folder.path())
                .env("RAYON_NUM_THREADS", cores);
            process::timed(&mut command, 1)
        };
        // The two take turns, so that a drift in the machine's speed meets both.
        let (mut one, mut two) = (0.0, 0.0);
        for _ in 0..SWEEP_PAIRS {
            let (alone, together) = (on_cores("1")?, on_cores("2")?);
            if alone.0 != together.0 {
                return Err("one core and two give different results".into());
            }
            one += alone.1 / SWEEP_PAIRS as f64;
            two += together.1 / SWEEP_PAIRS as f64;
        }
        let measured = format!("{} s, {} times as fast as one core", figure(two), figure(one / two));
        self.report("a sweep of 24 points on two cores", &measured, "at least 1.8 times", one / two >= 1.8);
        Ok(())
    }

    fn first_command(&mut self) -> Result<()> {
        let (_, seconds) = process::timed(Command::new(GDSSIM).args(["run", "dgx-a100-gds-vs-bounce"]), 11)?;
        let measured = format!("{} ms", figure(seconds * 1e3));
        self.report("`gdssim run dgx-a100-gds-vs-bounce`", &measured, "feels instant: under 100 ms", seconds < 0.1);
        Ok(())
    }

    fn print(&self) {
        println!("| work | measured | target |\n|---|---|---|\n{}\n", self.targets.join("\n"));
        if !self.comparisons.is_empty() {
            println!(
                "| work | simulator | I/Os a second of wall time | GiB/s | simulated seconds |\n|---|---|--:|--:|--:|"
            );
            println!("{}\n", self.comparisons.join("\n"));
        }
        println!("Hardware: {}.", process::hardware());
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let wanted: Vec<&str> = arguments.iter().map(String::as_str).filter(|&argument| argument != "--bench").collect();
    let names = ROWS.map(|row| row.0);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        eprintln!("`{unknown}` is not a row; the rows are {}", names.join(", "));
        return ExitCode::from(2);
    }
    let mut bench = Bench::default();
    for (name, row) in ROWS.into_iter().filter(|row| wanted.is_empty() || wanted.contains(&row.0)) {
        eprintln!("measuring {name}");
        if let Err(error) = row(&mut bench) {
            eprintln!("{name}: {error}");
            bench.missed = true;
        }
    }
    bench.print();
    ExitCode::from(u8::from(bench.missed))
}
