//! Benchmark results, as a points CSV.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::imported::Imported;
use crate::formats::gdsio_log;
use crate::formats::logged::Unlogged;
use crate::formats::points::{self, Point};
use crate::formats::results::Tool;
use crate::input::{Result, Source};

#[derive(Default)]
pub struct Measured {
    /// The first file, and its kind.
    first: Option<(String, &'static str)>,
    points: Vec<Point>,
    results: Vec<Json>,
    failures: usize,
    warnings: Vec<String>,
}

impl Measured {
    pub fn first_file(&self) -> Option<&str> {
        self.first.as_ref().map(|(file, _)| file.as_str())
    }

    pub fn add_gdsio(&mut self, file: &Unlogged) -> Result<()> {
        let log = gdsio_log::read(file)?;
        let before = self.results.len();
        self.add(&file.source, "gdsio-log", log.points(), log.warnings);
        // These are the figures as gdsio printed them, even those that a point cannot hold.
        for (result, outcome) in self.results[before..].iter_mut().zip(&log.results) {
            (result["gib_s"], result["latency_us"]) =
                (outcome.gib_s.into(), Some(outcome.latency_us).filter(|us| *us != 0.0).into());
            result["line"] = outcome.line.into();
        }
        self.failures += log.failures;
        Ok(())
    }

    pub fn add_results(&mut self, tool: &Tool, file: &Unlogged) -> Result<()> {
        tool.read(file).map(|report| self.add(&file.source, tool.kind, report.points, report.warnings))
    }

    pub fn add_points(&mut self, source: &Arc<Source>) -> Result<()> {
        points::read(source).map(|points| self.add(source, "points", points, Vec::new()))
    }

    fn add(&mut self, source: &Source, kind: &'static str, points: Vec<Point>, warnings: Vec<String>) {
        self.first.get_or_insert_with(|| (source.name.clone(), kind));
        self.results.extend(points.iter().map(|point| {
            json!({
                "gib_s": point.gib_s, "latency_us": point.latency_us, "op": point.op, "xfer": point.xfer,
                "gpus": point.gpus, "threads": point.threads, "io_bytes": point.size.map(|size| size.0),
                "tool": point.tool, "depth": point.depth.unwrap_or(1), "clients": point.clients, "au_pct": point.au_pct,
                "seconds": point.seconds,
            })
        }));
        self.points.extend(points);
        self.warnings.extend(warnings);
    }

    pub fn write(self, imported: &mut Imported) {
        imported.text = points::write(&self.points);
        imported.record(
            json!({"kind": self.first.map(|(_, kind)| kind), "results": self.results, "failures": self.failures}),
        );
        imported.warnings.extend(self.warnings);
        // A damaged paste can hold a figure that no row may have.
        if !self.points.is_empty() {
            let refusal = points::read(&Source::inline("the imported rows", &imported.text)).err();
            imported
                .warnings
                .extend(refusal.map(|cause| format!("edit the rows before you use them: {}", cause.message())));
        }
    }
}
