//! Saved results against each other, and against measurements.

use serde::Serialize;

use super::measured::Overlay;
use super::table::Table;
use super::terminal;
use super::verdict::Verdict;
use super::words::{self, Naming, counted, figure, percent, time};
use crate::input::{Error, Result};
use crate::sim::results::{Results, Run};
use crate::study::calibrate::errors::Errors;

/// The runs of several files as one set, each file a variant.
pub fn merged(files: &[(String, Results)]) -> Results {
    let [(_, first), _, ..] = files else { return files[0].1.clone() };
    let runs = files.iter().flat_map(|(name, results)| {
        results.runs.iter().map(move |run| {
            let variant = run.variant.as_ref().map_or(name.clone(), |variant| format!("{name}: {variant}"));
            Run { variant: Some(variant), ..run.clone() }
        })
    });
    Results { runs: runs.collect(), scenario: Default::default(), ..first.clone() }
}

#[derive(Serialize)]
struct Figures {
    gib_s: f64,
    latency_us: Option<f64>,
}

impl Figures {
    fn of(run: &Run) -> Self {
        let ios: f64 = run.jobs.values().map(|job| job.iops).sum();
        let weighted = run.jobs.values().map(|job| job.iops * job.latency_us.mean).sum::<f64>();
        Self { gib_s: run.gib_s(), latency_us: (ios > 0.0).then(|| weighted / ios) }
    }
}

/// One run, beside what it is compared with.
#[derive(Serialize)]
struct Pair {
    run: String,
    /// The first file's name, or `measured`.
    against: String,
    result: Figures,
    reference: Figures,
    /// The share by which `result` has more throughput.
    change: f64,
}

impl Pair {
    fn new(label: String, run: &Run, against: &str, reference: Figures) -> Self {
        let change = run.gib_s() / reference.gib_s - 1.0;
        Self { run: label, against: against.to_owned(), result: Figures::of(run), reference, change }
    }
}

#[derive(Serialize)]
pub struct Comparison {
    format: u32,
    pairs: Vec<Pair>,
}

const MEASURED: &str = "measured";

impl Comparison {
    /// `all` is the files merged.
    pub fn new(files: &[(String, Results)], all: &[Run], overlay: &Overlay) -> Result<Self> {
        let (naming, (base_name, base)) = (Naming::of(all), &files[0]);
        let mut pairs = Vec::new();
        let originals = files.iter().flat_map(|(_, results)| &results.runs);
        for (index, (run, original)) in all.iter().zip(originals).enumerate() {
            let is_twin =
                |it: &&Run| it.path == run.path && it.variant == original.variant && it.settings == run.settings;
            let twin = base.runs.iter().find(is_twin).filter(|_| index >= base.runs.len());
            pairs.extend(twin.map(|twin| Pair::new(naming.label(run), run, base_name, Figures::of(twin))));
            for measured in overlay.of_run(index) {
                let reference = Figures { gib_s: measured.gib_s, latency_us: measured.latency_us };
                pairs.push(Pair::new(naming.label(run), run, MEASURED, reference));
            }
        }
        if pairs.is_empty() && files.len() == 1 {
            return Err(Error::new("there is nothing to compare these results with")
                .help("name a second file of results, or give --measured LOG"));
        }
        Ok(Self { format: 1, pairs })
    }

    /// Files that have no run in common are shown side by side instead.
    pub fn text(&self, all: &Results) -> String {
        if self.pairs.is_empty() {
            return terminal::report(all);
        }
        let signed = |share: f64| if share.is_finite() { words::change(share, 1) } else { "-".to_owned() };
        let mut table =
            Table::new(["run", "against", "GiB/s", "reference", "change", "latency", "reference", "change"]);
        for Pair { run, against, result, reference, change } in &self.pairs {
            let [here, there] = [result, reference].map(|it| it.latency_us.map_or("-".to_owned(), time));
            let slower = result.latency_us.zip(reference.latency_us).map_or(f64::NAN, |(a, b)| a / b - 1.0);
            let (rate, other) = (figure(result.gib_s), figure(reference.gib_s));
            table.row([run, against, &rate, &other, &signed(*change), &here, &there, &signed(slower)]);
        }
        let errors = self.pairs.iter().filter(|it| it.against == MEASURED).map(|it| it.change);
        let sentence = match Errors::of(errors) {
            None => Verdict::on(&all.runs).to_string(),
            Some(Errors { rows, median, worst, .. }) => {
                let (all, median, worst) = (counted(rows, "measurement"), percent(median), percent(worst));
                format!("Against {all}, throughput is off by {median} in the median and {worst} at worst.")
            }
        };
        format!("{table}\n{}", terminal::conclusion(&sentence, &all.runs))
    }
}
