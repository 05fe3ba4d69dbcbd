//! Results as a tidy CSV: one row for each job of each run.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::words::Naming;
use crate::sim::results::{JobResult, Run};

/// Text that a spreadsheet will show as it is, and not take for a formula.
pub fn as_text(text: &str) -> String {
    let risky = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if risky { format!("'{text}") } else { text.to_owned() }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => as_text(text),
        other => other.to_string(),
    }
}

pub type Row = IndexMap<String, Value>;

fn row(run: &Run, name: &str, job: &JobResult, naming: &Naming) -> Row {
    let (latency, intervals) = (&job.latency_us, &job.intervals);
    let (low, high) = (|ends: Option<(f64, f64)>| ends.map(|it| it.0), |ends: Option<(f64, f64)>| ends.map(|it| it.1));
    let mut row = Row::from([("variant".to_owned(), json!(run.variant))]);
    row.extend(naming.keys.iter().map(|key| (key.clone(), json!(run.settings.get(key)))));
    let fixed = json!({
        "path": run.path, "seed": run.seed, "job": name, "gpus": job.gpus,
        "gib_s": job.gib_s, "gib_s_low": low(intervals.gib_s), "gib_s_high": high(intervals.gib_s),
        "iops": job.iops,
        "mean_us": latency.mean, "mean_us_low": low(intervals.mean_us), "mean_us_high": high(intervals.mean_us),
        "p50_us": latency.p50, "p90_us": latency.p90,
        "p99_us": latency.p99, "p99_us_low": low(intervals.p99_us), "p99_us_high": high(intervals.p99_us),
        "p999_us": latency.p999, "max_us": latency.max,
        "ios": job.ios, "read_bytes": job.read_bytes, "write_bytes": job.write_bytes, "failed": job.failed,
        "route": job.main_route(),
        "bottleneck": job.bottleneck.resource, "utilisation": job.bottleneck.utilisation,
        "host_memory_gib_s": run.host_memory_gib_s, "cpu_cores": run.cpu_cores,
        "server_cpu_cores": run.server_cpu_cores, "simulated_s": run.simulated_s, "hypothetical": run.hypothetical,
    });
    flatten("", fixed, &mut row);
    flatten("", json!(job.outcome), &mut row);
    flatten("", json!({"method": run.method, "price": run.price, "usable_bytes": job.usable_bytes}), &mut row);
    for (figure, &(low, high)) in &job.range {
        row.extend([("low", low), ("high", high)].map(|(end, value)| (format!("{figure}_range_{end}"), json!(value))));
    }
    for (op, latency) in job.latency_by_op() {
        let op = op.word();
        let figures = [("mean", latency.mean), ("p50", latency.p50), ("p99", latency.p99), ("p999", latency.p999)];
        row.extend(figures.map(|(name, micros)| (format!("{op}_{name}_us"), json!(micros))));
    }
    row
}

/// Joins the keys of nested tables with `_`. Lists have no place in a tidy table.
pub fn flatten(key: &str, value: Value, row: &mut Row) {
    match value {
        Value::Object(entries) => {
            for (inner, value) in entries {
                flatten(&if key.is_empty() { inner } else { format!("{key}_{inner}") }, value, row);
            }
        }
        Value::Array(_) => {}
        value => drop(row.insert(key.to_owned(), value)),
    }
}

pub fn tidy(runs: &[Run]) -> Vec<u8> {
    let naming = &Naming::of(runs);
    of_rows(|| runs.iter().flat_map(|run| run.jobs.iter().map(move |(name, job)| row(run, name, job, naming))))
}

/// `rows` is gone through twice: for the columns, and for the cells.
pub fn of_rows<Rows: Iterator<Item = Row>>(rows: impl Fn() -> Rows) -> Vec<u8> {
    let columns: IndexSet<String> = rows().flat_map(IndexMap::into_keys).collect();
    let header = columns.iter().map(|column| as_text(column)).collect();
    let body = rows().map(|row| columns.iter().map(|column| row.get(column).map(cell).unwrap_or_default()).collect());
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in std::iter::once::<Vec<String>>(header).chain(body) {
        writer.write_record(record).expect("rows of equal length can be written to memory");
    }
    writer.into_inner().expect("memory can be flushed")
}
