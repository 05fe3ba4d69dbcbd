//! Targets, designs and prices in words.

use serde_json::Value;

use crate::report::words::{self, Naming};
use crate::study::plan::Figure;
use crate::study::plan::answer::{Check, Choice, Verdict};
use crate::workload::outcome::{percent, seconds};

pub fn name(check: &Check) -> String {
    let figure = match check.target {
        Figure::GpuUtilisation => "GPU utilisation",
        Figure::Goodput => "goodput",
        Figure::Throughput => "throughput",
        Figure::Iops => "IOPS",
        Figure::P99 => "p99",
        Figure::P999 => "p99.9",
        Figure::CheckpointTime => "checkpoint time",
        Figure::RestoreTime => "restore time",
        Figure::LoadTime => "time to load",
        Figure::FirstToken => "p99 of the first token",
        Figure::Overflow => "data that does not fit",
        Figure::Capacity => "usable capacity",
        Figure::FailedIos => "failed I/Os",
        Figure::GrowingBacklog => "growing backlog",
        Figure::Unsteady => "run too short for a steady state",
    };
    check.job.as_ref().map_or_else(|| figure.to_owned(), |job| format!("{figure} of {job}"))
}

pub fn amount(figure: Figure, value: Option<f64>) -> String {
    let Some(value) = value else { return "not measured".to_owned() };
    match figure {
        Figure::GpuUtilisation | Figure::Goodput => percent(value),
        Figure::Throughput => format!("{} GiB/s", words::figure(value)),
        Figure::Iops => words::count(value),
        Figure::P99 | Figure::P999 | Figure::FirstToken => words::time(value),
        Figure::CheckpointTime | Figure::RestoreTime | Figure::LoadTime if value >= 120.0 => seconds(value),
        Figure::CheckpointTime | Figure::RestoreTime | Figure::LoadTime => words::time(value * 1e6),
        Figure::Capacity => format!("{} TB", words::figure(value / 1e12)),
        Figure::FailedIos => format!("{value:.0}"),
        Figure::GrowingBacklog | Figure::Unsteady | Figure::Overflow => {
            if value > 0.0 { "yes" } else { "no" }.to_owned()
        }
    }
}

pub fn limit(check: &Check) -> String {
    match check.target {
        _ if check.limit == 0.0 => "none".to_owned(),
        figure => {
            format!("{} {}", if figure.is_floor() { "at least" } else { "at most" }, amount(figure, Some(check.limit)))
        }
    }
}

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Met => "met",
        Verdict::Undecided => "undecided",
        Verdict::Missed => "missed",
    }
}

/// In whatever currency the scenario's prices are.
pub fn price(price: f64) -> String {
    if price < 1000.0 { ((price * 100.0).round() / 100.0).to_string() } else { words::figure(price) }
}

pub fn value(value: &Value) -> String {
    match value {
        Value::Object(table) => {
            table.iter().map(|(key, item)| format!("{key} {}", self::value(item))).collect::<Vec<_>>().join(" ")
        }
        other => words::setting(other),
    }
}

/// Such as "store.count 12, protocol lustre, path gds".
pub fn design(choice: &Choice) -> String {
    let naming =
        Naming { variants: false, paths: false, seeds: false, keys: choice.settings.keys().cloned().collect() };
    let settings = choice.settings.iter().map(|(key, chosen)| format!("{} {}", naming.short_key(key), value(chosen)));
    let parts = choice.variant.iter().cloned().chain(settings).chain([format!("path {}", choice.path)]);
    parts.collect::<Vec<_>>().join(", ")
}
