//! Holds reduced runs to full ones, and large clusters and long horizons to their times. See docs/performance.md.
//!
//! `cargo bench --bench clusters` runs both parts; add `-- accuracy` or `-- speed` for one, and a word
//! after `accuracy` for the clusters whose names hold it.

mod varied;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use gdssim::Scenario;
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MAIN_FIGURES: [&str; 7] =
    ["/gib_s", "/gpu_utilisation", "/goodput", "/checkpoint_s", "/restore_s", "/load_s", "/reload_mean_us"];
const TAILS: [&str; 2] = ["/reload_p99_us", "/latency_us/p99"];

fn timed<T>(work: impl FnOnce() -> std::result::Result<T, gdssim::Error>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// A scenario's one run, and the seconds that it took.
fn run(scenario: &str, key: &str, value: &str) -> Result<(Value, f64)> {
    let (results, seconds) = timed(|| Scenario::from_toml(scenario)?.set(key, value)?.run())?;
    Ok((serde_json::from_str::<Value>(&results.to_json())?["runs"][0].take(), seconds))
}

fn report(work: &str, found: f64, most: f64, unit: &str) -> bool {
    println!("| {work} | {found:.1}{unit} | at most {most}{unit}{} |", if found <= most { "" } else { ": **missed**" });
    found <= most
}

fn accuracy() -> Result<bool> {
    let (mut mains, mut tails, mut reduced_count) = (Vec::new(), Vec::new(), 0);
    let only = std::env::args().skip_while(|word| word != "accuracy").nth(1).filter(|word| !word.starts_with('-'));
    for (name, scenario) in varied::clusters() {
        if only.as_ref().is_some_and(|only| !name.contains(only)) {
            continue;
        }
        let ((reduced, quick), (full, slow)) = (run(&scenario, "method", "auto")?, run(&scenario, "method", "full")?);
        let jobs = || full["jobs"].as_object().into_iter().flatten();
        let error = |job: &str, whole: &Value, key: &str| {
            Some((reduced["jobs"][job].pointer(key)?.as_f64()? / whole.pointer(key)?.as_f64()? - 1.0).abs() * 100.0)
        };
        let main = jobs().flat_map(|(job, whole)| MAIN_FIGURES.map(|key| error(job, whole, key))).flatten();
        // A job that waits for whole steps or shards has no use for the tail of one request.
        let served =
            jobs().filter(|(_, it)| ["gpu_utilisation", "checkpoint_s", "load_s"].iter().all(|key| it[key].is_null()));
        let tail = served.filter_map(|(job, whole)| TAILS.iter().find_map(|key| error(job, whole, key)));
        let (main, tail) = (main.fold(0.0, f64::max), tail.fold(0.0, f64::max));
        eprintln!("  {name}: {}, {main:.1}%, p99 {tail:.1}%, {quick:.2} s against {slow:.1} s", reduced["method"]);
        if reduced["method"] == "reduced" {
            reduced_count += 1;
            mains.push(main);
            tails.push(tail);
        }
    }
    mains.sort_by(f64::total_cmp);
    let work = format!("{reduced_count} reduced clusters against full: the worst main figure of each");
    Ok(report(&format!("{work}, median"), mains[mains.len() / 2], 2.0, "%")
        & report("the same, at worst", mains[mains.len() - 1], 5.0, "%")
        & report("p99, at worst", tails.into_iter().fold(0.0, f64::max), 15.0, "%"))
}

fn speed() -> Result<bool> {
    let seconds = |scenario: &str| run(scenario, "method", "auto").map(|(_, seconds)| seconds);
    let training = varied::training_405b(1024);
    let one_run = seconds(&training)?;
    let in_full = run(&training, "method", "full")?.1;
    eprintln!("  1,024 GPUs take {one_run:.2} s, and {in_full:.1} s in full");
    let mut met = report("training with a 405B checkpoint, 1,024 GPUs, over full", 100.0 * one_run / in_full, 5.0, "%");
    let kinds = [
        ("training and checkpoints", varied::training_405b as fn(u32) -> String),
        ("the same on tiers", varied::training_on_tiers),
        ("a model load", varied::model_load),
        ("the same on tiers", varied::model_load_on_tiers),
        ("a KV cache", varied::kv_cache),
        ("the same on tiers", varied::kv_cache_on_tiers),
    ];
    for (name, scenario) in kinds {
        let over_a_month = |gpus: u32| run(&scenario(gpus), "horizon", "30 d").map(|(_, seconds)| seconds);
        let (usual, large) = (over_a_month(1024)?, over_a_month(100_000)?);
        eprintln!("  {name}: {usual:.2} s, and {large:.2} s");
        met &= report(&format!("{name}, 30 days at 100,000 GPUs, over 1,024"), large / usual, 3.0, " times");
    }
    let horizons = run(&training, "horizon", "30 d")?.1 / run(&training, "horizon", "1 h")?.1;
    let explaining = timed(|| Scenario::from_toml(&training)?.explain())?.1;
    let planning = timed(|| Scenario::load("plan-training-cluster")?.plan())?.1;
    Ok(met
        & report("a horizon of 30 days, over one of an hour", horizons, 2.0, " times")
        & report("`explain` at 1,024 GPUs, over one run", explaining / one_run, 10.0, " times")
        & report("`plan plan-training-cluster`, over that run", planning / one_run, 10.0, " times"))
}

fn main() -> Result<ExitCode> {
    let wants = |part: &str| std::env::args().any(|word| word == part);
    println!("| work | measured | target |\n|---|--:|---|");
    let met = (wants("speed") || accuracy()?) & (wants("accuracy") || speed()?);
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
