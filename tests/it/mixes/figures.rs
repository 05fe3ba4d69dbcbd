//! The main figures of a run, and how far those of two runs lie apart.

use std::collections::BTreeMap;

use serde_json::Value;

const RATES: [&str; 4] = ["gib_s", "iops", "gpu_utilisation", "goodput"];
const TIMES: [&str; 5] = ["step_s", "training_s", "checkpoint_s", "restore_s", "load_s"];
/// They say nothing of a job whose backlog grows for as long as it is simulated.
const LATENCIES: [&str; 2] = ["latency_us/mean", "reload_mean_us"];

/// By `JOB/FIGURE`. One that the run itself warns against is NaN.
pub type Figures = BTreeMap<String, f64>;

pub fn main_figures(run: &Value) -> Figures {
    let mut figures = Figures::new();
    for (name, job) in run["jobs"].as_object().unwrap() {
        let tiers = job["tiers"].as_object().into_iter().flat_map(|tiers| tiers.keys());
        let keys = RATES.iter().chain(&TIMES).chain(&LATENCIES).map(ToString::to_string);
        for key in keys.chain(tiers.map(|tier| format!("tiers/{tier}/hit_ratio"))) {
            let value = job.pointer(&format!("/{key}")).and_then(Value::as_f64);
            figures.extend(value.map(|value| (format!("{name}/{key}"), value)));
        }
        if job["backlog_growing"] == true {
            figures.extend(LATENCIES.map(|key| (format!("{name}/{key}"), f64::NAN)));
        }
    }
    figures
}

pub struct Gap {
    pub size: f64,
    pub description: String,
}

/// The widest gap between the values that two sets of runs give for one figure. It is relative to the `reference`,
/// except for hit ratios. A figure that one side lacks is off by 100%.
pub fn widest_gap(runs: &[Figures], reference: &[Figures]) -> Gap {
    let range = |side: &[Figures], key: &str| {
        let values = side.iter().filter_map(|figures| figures.get(key).copied()).filter(|it| !it.is_nan());
        values.clone().reduce(f64::min).zip(values.reduce(f64::max))
    };
    let gap = |key: &String| {
        let (got, wanted) = (range(runs, key), range(reference, key));
        let size = got.zip(wanted).map_or(1.0, |(got, wanted)| {
            let apart = (got.0 - wanted.1).max(wanted.0 - got.1).max(0.0);
            if key.ends_with("hit_ratio") || apart == 0.0 { apart } else { apart / wanted.0.midpoint(wanted.1) }
        });
        Gap { size, description: format!("{key} is {got:.4?}, against {wanted:.4?}") }
    };
    let is_disowned = |key: &&String| runs.iter().any(|figures| figures.get(*key).is_some_and(|it| it.is_nan()));
    let keys = runs.iter().chain(reference).flat_map(Figures::keys).filter(|key| !is_disowned(key));
    keys.map(gap).max_by(|a, b| a.size.total_cmp(&b.size)).expect("every run has figures")
}
