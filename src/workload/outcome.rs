//! What a workload measures in its own terms. It is flattened into the job's results.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::path::Tier;
use crate::units::significant;

/// Declares each figure once: its field, its label in a table, and how it is printed.
macro_rules! figures {
    ($( $(#[$doc:meta])* $field:ident: $label:literal, $show:expr; )*) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Outcome {
            $( $(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<f64>, )*
            /// Of a KV cache: the time to the first token, and what it would be if every prefix were computed again.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub ttft_us: Option<Percentiles>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub recompute_us: Option<Percentiles>,
            #[serde(skip_serializing_if = "IndexMap::is_empty")]
            pub tiers: IndexMap<String, TierUse>,
            /// Its data does not fit where it is put.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub overflows: Option<bool>,
            /// How `goodput` was put together.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub goodput_basis: Option<String>,
            /// Requests arrive faster than they are served, so latency depends on how long the run is.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub backlog_growing: Option<bool>,
            /// Too little was measured for the figures to prove anything.
            #[serde(skip)]
            pub too_short: bool,
            /// The share of its time that training waited for ranks which were not simulated.
            #[serde(skip)]
            pub straggling: f64,
            /// Things that the user must know, such as skipped trace lines or a growing backlog.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            pub warnings: Vec<String>,
        }

        impl Outcome {
            /// The figures that are present, labelled and formatted for a table.
            pub fn rows(&self) -> Vec<Row> {
                let times = |it: &Percentiles| format!("{}, {}", micros(it.mean), micros(it.p99));
                let hits = self.tiers.iter().map(|(name, tier)| format!("{name} {}", percent(tier.hit_ratio)));
                let rows: Vec<(_, _, _, fn(f64) -> String)> = vec![
                    $(($label, stringify!($field), self.$field.map($show), $show),)*
                    ("First token mean", "ttft_us_mean", self.ttft_us.as_ref().map(|it| micros(it.mean)), micros),
                    ("First token p99", "ttft_us_p99", self.ttft_us.as_ref().map(|it| micros(it.p99)), micros),
                    ("Both, if recomputed", "", self.recompute_us.as_ref().map(times), micros),
                    ("Read from", "", hits.reduce(|all, next| format!("{all}, {next}")), percent),
                ];
                rows.into_iter().filter_map(|(label, name, text, show)| Some((label, name, text?, show))).collect()
            }
        }
    };
}

/// A figure's label, its name in results, its text, and how such a figure is printed.
pub type Row = (&'static str, &'static str, String, fn(f64) -> String);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Percentiles {
    pub mean: f64,
    pub p50: f64,
    pub p99: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TierUse {
    /// The tier's share of the bytes that were asked for.
    pub hit_ratio: f64,
}

figures! {
    /// The share of time that the GPUs compute.
    gpu_utilisation: "GPU utilisation", percent;
    /// The time that a GPU waited for data, on average over the GPUs.
    stall_s: "GPU stall time", seconds;
    /// A training step, with its wait for data.
    step_s: "Step time", seconds;
    /// What training would read if its GPUs never waited.
    demand_gib_s: "Demand", gib_s;
    /// What training consumes at that step time.
    steady_gib_s: "Steady throughput", gib_s;
    /// All epochs of the data set at that step time, without checkpoints.
    training_s: "All epochs", seconds;
    /// From the start of a checkpoint until it is durable.
    checkpoint_s: "Checkpoint time", seconds;
    /// The training time that one checkpoint costs.
    checkpoint_lost_s: "Lost to each checkpoint", seconds;
    restore_s: "Restore time", seconds;
    /// The training time between checkpoints that would give the most goodput.
    best_every_s: "Best interval", seconds;
    /// The share of the horizon that is compute which is kept.
    goodput: "Goodput", percent;
    /// The rest of the horizon: waits for data, checkpoints, restarts and work that is done again.
    lost_s: "Lost over the horizon", seconds;
    /// Until the last GPU has its weights.
    load_s: "Time to load", seconds;
    reloads_per_s: "Reloads a second", |rate| significant(rate, 3);
    reload_mean_us: "Reload mean", micros;
    reload_p50_us: "Reload p50", micros;
    reload_p99_us: "Reload p99", micros;
    reload_p999_us: "Reload p99.9", micros;
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn gib_s(rate: f64) -> String {
    format!("{} GiB/s", significant(rate, 3))
}

/// A duration of any length.
pub fn seconds(seconds: f64) -> String {
    match seconds {
        172_800.0.. => format!("{} d", significant(seconds / 86_400.0, 3)),
        7200.0.. => format!("{} h", significant(seconds / 3600.0, 3)),
        120.0.. => format!("{} min", significant(seconds / 60.0, 3)),
        0.0 => "0 s".to_owned(),
        0.9995.. => format!("{} s", significant(seconds, 3)),
        0.0009995.. => format!("{} ms", significant(seconds * 1e3, 3)),
        _ => format!("{} µs", significant(seconds * 1e6, 3)),
    }
}

pub fn micros(micros: f64) -> String {
    seconds(micros / 1e6)
}

impl Outcome {
    /// Without its figures, which would count data that never came as delivered.
    pub fn voided(&self) -> Self {
        let warning = "I/Os failed, so the workload's own figures are left out".to_owned();
        let warnings = self.warnings.iter().cloned().chain((!self.rows().is_empty()).then_some(warning)).collect();
        Self { backlog_growing: self.backlog_growing, warnings, ..Self::default() }
    }

    pub fn set_hit_ratios(&mut self, tiers: &[Tier], ratios: impl IntoIterator<Item = f64>) {
        self.tiers =
            tiers.iter().zip(ratios).map(|(tier, hit_ratio)| (tier.name.clone(), TierUse { hit_ratio })).collect();
    }

    /// The same, with training at `factor` times the pace.
    pub fn slowed(mut self, factor: f64) -> Self {
        let stall = self.stall_s.zip(self.gpu_utilisation).filter(|(_, share)| *share < 1.0);
        self.stall_s = stall.map(|(stall_s, share)| stall_s / (1.0 - share) * (1.0 / factor - share)).or(self.stall_s);
        [&mut self.gpu_utilisation, &mut self.steady_gib_s].into_iter().flatten().for_each(|rate| *rate *= factor);
        [&mut self.step_s, &mut self.training_s].into_iter().flatten().for_each(|time| *time /= factor);
        self
    }

    /// Says that the job asks for `load` times what can be served, unless its queue has shown that already.
    pub fn flag_overload(&mut self, load: f64) {
        if self.backlog_growing.replace(true) != Some(true) {
            self.warnings.push(format!(
                "the backlog is growing: requests arrive at {} of the rate that can be served, \
                 so the latencies depend on the length of the run; lower the rate",
                percent(load)
            ));
        }
    }

    /// No figures, because the run ended before `what` did.
    pub(super) fn cut_short(what: &str) -> Self {
        Self::warning(Self::cut_short_by("duration", what))
    }

    pub(super) fn cut_short_by(setting: &str, what: &str) -> String {
        format!("the run ended before {what}; remove `{setting}`, or make it longer")
    }

    pub(super) fn warning(text: impl Into<String>) -> Self {
        Self { warnings: vec![text.into()], ..Self::default() }
    }
}
