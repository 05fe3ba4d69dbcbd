//! The gdsio runs whose results would differ most between some suspected causes.

use super::evidence::EFFECT;
use super::predict::{logarithms, predict};
use crate::formats::points::Point;
use crate::input::Result;
use crate::scenario::Document;
use crate::study::calibrate::benchmark::{BenchmarkRun, Testbed, Xfer};
use crate::units::Bytes;

const MOST_TESTS: usize = 2;

/// A run as a row, and as a command.
fn test(xfer: usize, writes: bool, gpus: u32, threads: u32, kib: u64) -> (Point, String) {
    let point = Point {
        tool: "gdsio".to_owned(),
        op: if writes { "write" } else { "read" }.to_owned(),
        xfer: Xfer(xfer).name().to_owned(),
        gpus: Some(gpus),
        threads: Some(threads * gpus),
        size: Some(Bytes::kib(kib)),
        ..Point::default()
    };
    let targets: Vec<String> = (0..gpus)
        .map(|gpu| format!("-D DIR{} -d {gpu} -w {threads}", if gpus > 1 { format!("/{gpu}") } else { String::new() }))
        .collect();
    (point, format!("gdsio {} -x {xfer} -I {} -i {kib}K -s 1G -T 10", targets.join(" "), u8::from(writes)))
}

/// Each suspect has a weight, and the assignments that put it into the model. The healthy machine is always one.
pub fn choose(document: &Document, measured: &[&Point], suspects: &[(f64, &[String])]) -> Result<Vec<String>> {
    if suspects.is_empty() || measured.iter().all(|point| Xfer::named(&point.xfer).is_err()) {
        return Ok(Vec::new());
    }
    let all_gpus = Testbed::new(document)?.client()?.machine.gpus.len() as u32;
    let mut loads = vec![(1, 1, 4), (1, 16, 4), (1, 16, 1024), (1, 32, 16_384), (all_gpus, 16, 1024)];
    loads.dedup();
    let ways = [(0, false), (0, true), (1, false), (2, false)];
    let mut tests: Vec<_> = ways
        .iter()
        .flat_map(|&(xfer, writes)| {
            loads.iter().map(move |&(gpus, threads, kib)| test(xfer, writes, gpus, threads, kib))
        })
        .collect();
    let is_same = |a: &Point, b: &Point| (&a.xfer, &a.op, a.threads, a.size) == (&b.xfer, &b.op, b.threads, b.size);
    tests.retain(|(test, _)| !measured.iter().any(|point| is_same(point, test)));
    let points: Vec<&Point> = tests.iter().map(|(point, _)| point).collect();
    let outcome = |&(weight, set): &(f64, &[String])| {
        Some((weight, logarithms(&predict(document, set, &points, BenchmarkRun::estimate_of).ok()?)))
    };
    let outcomes: Vec<_> = [(0.3, &[][..])].iter().chain(suspects).filter_map(outcome).collect();
    let mut pairs: Vec<_> = (0..outcomes.len()).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
    let gap = |(a, b): (usize, usize), test: usize| (outcomes[a].1[test] - outcomes[b].1[test]).abs();
    let mut chosen = Vec::new();
    while chosen.len() < MOST_TESTS {
        let worth = |test: usize| {
            pairs
                .iter()
                .filter(|&&pair| gap(pair, test) > EFFECT)
                .map(|&pair| outcomes[pair.0].0 * outcomes[pair.1].0 * gap(pair, test).min(1.0))
                .sum::<f64>()
        };
        let Some(best) =
            (0..tests.len()).rev().max_by(|a, b| worth(*a).total_cmp(&worth(*b))).filter(|best| worth(*best) > 0.0)
        else {
            break;
        };
        chosen.push(tests[best].1.clone());
        pairs.retain(|&pair| gap(pair, best) <= EFFECT);
    }
    Ok(chosen)
}
