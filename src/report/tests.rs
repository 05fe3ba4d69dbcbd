//! Reports of results that are made up, so that the right words and shapes are known.

use clap::ValueEnum;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::measured::Overlay;
use super::plot::{Kind, Plotter};
use super::verdict::Verdict;
use super::{csv, terminal, timeline};
use crate::sim::results::{Detour, Results, Run, SampledIo};

/// A run that `limit` saturates, unless that is empty.
fn run(path: &str, gib_s: f64, limit: &str) -> Run {
    let run = json!({
        "path": path, "step_s": 0.1, "simulated_s": 0.2,
        "bottleneck": {"resource": limit, "description": format!("the {limit}"), "utilisation": 0.99, "saturated": !limit.is_empty()},
        "jobs": {"load": {
            "path": path, "gib_s": gib_s, "latency_us": {"mean": 100.0}, "routes": {"direct": 10},
            "latency_quantiles": [[0.5, gib_s], [1.0, 120.0]], "gib_s_over_time": [gib_s, gib_s],
            "breakdown": [{"stage": "flash", "service_us": 100.0}],
        }},
    });
    serde_json::from_value(run).unwrap()
}

fn at(size: &str, mut run: Run) -> Run {
    run.settings.insert("job.load.size".to_owned(), size.into());
    run
}

fn verdict(runs: &[Run]) -> String {
    Verdict::on(runs).to_string()
}

fn results(runs: Vec<Run>) -> Results {
    Results { runs, ..Results::default() }
}

#[test]
fn the_verdict_names_the_winner_the_margin_and_the_losers_limit() {
    assert_eq!(
        verdict(&[run("bounce", 20.0, "uplink"), run("gds", 50.0, "drive")]),
        "gds is 2.5× as fast as bounce (50.0 against 20.0 GiB/s), because bounce is limited by the uplink (99% busy)."
    );
    assert!(verdict(&[run("gds", 10.0, "a"), run("bounce", 12.0, "b")]).starts_with("bounce is 20% faster than gds"));
}

#[test]
fn a_gap_within_three_per_cent_or_within_the_intervals_is_a_tie() {
    let mut runs = [run("gds", 49.0, "ssd0"), run("bounce", 50.0, "ssd3")];
    runs[1].host_memory_gib_s = 100.0;
    assert_eq!(
        verdict(&runs),
        "gds and bounce tie at 50.0 GiB/s, each limited by the ssd3 (99% busy); gds spares host memory 100 GiB/s of traffic."
    );
    runs[0].jobs[0].gib_s = 45.0;
    assert!(verdict(&runs).contains("11% faster"));
    runs[0].jobs[0].intervals.gib_s = Some((39.0, 51.0));
    assert!(verdict(&runs).contains(" tie "));
}

#[test]
fn where_nothing_is_saturated_the_verdict_blames_a_stage() {
    let mut slow = run("bounce", 1.0, "");
    slow.jobs[0].latency_us.mean = 140.0;
    slow.jobs[0].breakdown.push(serde_json::from_value(json!({"stage": "copy", "service_us": 40.0})).unwrap());
    assert!(verdict(&[run("gds", 1.4, ""), slow]).ends_with("bounce spends 40.0 µs more of each I/O in “copy”."));
}

#[test]
fn a_sweeps_verdict_counts_wins_and_ties_over_the_mean_of_its_seeds() {
    let runs = [
        at("4 KiB", run("gds", 1.0, "a")),
        at("4 KiB", run("gds", 5.0, "a")),
        at("4 KiB", run("bounce", 1.0, "copy")),
        at("1 MiB", run("gds", 9.0, "a")),
        at("1 MiB", run("bounce", 9.0, "a")),
    ];
    let said = verdict(&runs);
    assert!(said.starts_with("gds wins at 1 of 2 points and ties at the rest"), "{said}");
    assert!(said.contains("at size 4 KiB, where gds is 3.0× as fast as bounce"), "{said}");
}

#[test]
fn a_workload_is_judged_by_its_own_figures_and_not_by_throughput() {
    let mut runs = [run("gds", 10.0, ""), run("bounce", 90.0, "")];
    for (run, seconds) in runs.iter_mut().zip([2.0, 5.0]) {
        run.jobs[0].outcome.checkpoint_s = Some(seconds);
    }
    assert!(verdict(&runs).starts_with("gds is ahead of bounce on checkpoint time (2.00 s against 5.00 s)"));
    runs.iter_mut().for_each(|run| run.jobs[0].outcome.goodput = Some(0.986));
    let said = verdict(&runs);
    assert!(said.starts_with("gds and bounce tie at a goodput of 98.6%"), "{said}");
    assert!(said.ends_with("; gds has the lower checkpoint time (2.00 s against 5.00 s)."), "{said}");
}

#[test]
fn each_remark_is_made_once_and_says_which_runs_it_is_about() {
    let mut runs = vec![run("gds", 1.0, "a"), run("bounce", 1.0, "a")];
    for run in &mut runs {
        run.notes.push("The key x is not modelled.".to_owned());
        run.trust.summary = format!("Not calibrated. No measurement covers {}.", run.path);
    }
    runs[0].hypothetical = true;
    let reason = "offset not 4 KiB aligned".to_owned();
    runs[0].jobs[0].detours.push(Detour { reason, cause: None, op: "read".to_owned(), ios: 38, share: 0.38 });
    let text = terminal::report(&results(runs));
    for once in [
        "Detour: [gds] offset not 4 KiB aligned: 38% of reads",
        "Note: The key x",
        "Not calibrated",
        "Trust:",
        "[bounce] No measurement covers bounce.",
        "Hypothetical",
        "gds*",
    ] {
        assert_eq!(text.matches(once).count(), 1, "{once} in {text}");
    }
}

#[test]
fn text_that_a_spreadsheet_would_run_is_marked_as_text() {
    assert_eq!(["=1+1", " @x", "-a", "\tb", "a=b"].map(csv::as_text), ["'=1+1", "' @x", "'-a", "'\tb", "a=b"]);
}

#[test]
fn overlapping_work_goes_on_tracks_of_its_own() {
    let io = |start_us: f64, stages: &[(f64, f64)]| SampledIo {
        start_us,
        end_us: start_us + 10.0,
        stages: stages.iter().map(|&(start, end)| ("stage".to_owned(), start, end)).collect(),
        ..SampledIo::default()
    };
    let timeline = vec![io(0.0, &[(0.0, 6.0), (4.0, 10.0)]), io(5.0, &[]), io(10.0, &[])];
    let trace: Value =
        serde_json::from_str(&timeline::chrome_trace(&[Run { sampled_ios: timeline, ..Run::default() }])).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    assert_eq!(slices.map(|event| event["tid"].as_u64().unwrap()).collect::<Vec<_>>(), [1, 1, 2, 3, 1]);
}

#[test]
fn the_plot_follows_the_shape_of_the_results() {
    let sizes = ["4 KiB", "1 MiB", "16 MiB"];
    let line = || sizes.map(|size| at(size, run("gds", 1.0, "a")));
    let grid = (1..=3).flat_map(|threads| {
        line().map(|mut run| {
            run.settings.insert("job.load.threads".to_owned(), threads.into());
            run
        })
    });
    let failing = Results { scenario: json!({"event": {"fault": {}}}), ..results(vec![run("gds", 1.0, "a")]) };
    assert_eq!(Kind::fitting(&results(vec![run("gds", 1.0, "a")])), Kind::Breakdown);
    assert_eq!(Kind::fitting(&results(vec![run("gds", 1.0, "a"), run("host", 1.0, "a")])), Kind::Paths);
    assert_eq!(Kind::fitting(&results(line().to_vec())), Kind::Sweep);
    assert_eq!(Kind::fitting(&results(grid.collect())), Kind::Heat);
    assert_eq!(Kind::fitting(&failing), Kind::Time);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_names_and_figures_give_well_formed_pictures(
        figures in prop::collection::vec((".{0,12}", prop_oneof![Just(0.0), 0.0..100.0, -1e300..1e300, Just(1e-300)]), 1..5),
    ) {
        let runs = figures.iter().map(|(name, gib_s)| at(name, run(name, *gib_s, name)));
        let results = results(runs.collect());
        prop_assert!(!terminal::report(&results).contains("NaN"));
        for &kind in Kind::value_variants() {
            if let Ok(figure) = Plotter::new(&results, &Overlay::default()).draw(kind) {
                prop_assert!(roxmltree::Document::parse(&figure.svg()).is_ok());
            }
        }
    }
}
