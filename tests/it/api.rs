//! The public Rust items, on files that are only in memory.

use std::collections::HashMap;
use std::path::PathBuf;

use gdssim::{Cancel, Report, Scenario};
use serde_json::Value;

use crate::support::{Output, Sandbox, assert_close};

const MACHINE: &str = "gpu.gpu = {}\nnvme.ssd = { read = '4 GB/s', price = 100 }";
const SCENARIO: &str = "topology = 'machine.toml'\npaths = 'gds'\njob.load.threads = 16\n";

fn files(named: &[(&str, &str)]) -> HashMap<PathBuf, Vec<u8>> {
    let all = [("machine.toml", MACHINE), ("scenario.toml", SCENARIO)].into_iter().chain(named.iter().copied());
    all.map(|(name, text)| (name.into(), text.into())).collect()
}

fn scenario(named: &[(&str, &str)]) -> Scenario {
    Scenario::load_from(files(named), "scenario.toml").unwrap()
}

#[test]
fn a_sweep_gives_its_settings_and_routes_as_the_command_does() {
    let text = format!("{SCENARIO}sweep.'topology.nvme.ssd.count' = [1, 2]");
    let results = scenario(&[("scenario.toml", &text)]).run().unwrap();
    let last = results.runs().last().unwrap();
    assert_eq!(last.settings().collect::<Vec<_>>(), [("topology.nvme.ssd.count", "2".to_owned())]);
    assert_eq!(last.routes("load").map(|(route, _)| route).collect::<Vec<_>>(), ["direct"]);
    let sandbox = Sandbox::new();
    let printed = sandbox.write("machine.toml", MACHINE).write("scenario.toml", text).json(&["run", "scenario.toml"]);
    assert_eq!(serde_json::from_str::<Value>(&results.to_json()).unwrap(), printed);
}

#[test]
fn a_plan_says_whether_its_targets_can_be_met() {
    for (target, met) in [("5 GB/s", true), ("900 GB/s", false)] {
        let text =
            format!("{SCENARIO}[plan]\nchoose.'topology.nvme.ssd.count' = [1, 4]\ntarget.throughput = '{target}'");
        assert_eq!(scenario(&[("scenario.toml", &text)]).plan().unwrap().met, met);
    }
}

#[test]
fn an_explanation_names_the_limit() {
    assert!(scenario(&[]).explain().unwrap().to_string().contains("the drive ssd"));
}

/// Six runs that all reach 2.5 GiB/s.
fn points() -> String {
    let rows = [16, 24, 32, 48, 64, 96].map(|threads| format!("gdsio,read,GPUD,1,{threads},1024,2.5\n"));
    format!("tool,op,xfer,gpus,threads,io_kib,gib_s\n{}", rows.concat())
}

/// What the command does with the same files.
fn command(named: &[(&str, &str)], args: &[&str]) -> Output {
    let sandbox = Sandbox::new();
    files(named).iter().for_each(|(name, content)| _ = sandbox.write(&name.to_string_lossy(), content));
    sandbox.run(args)
}

#[track_caller]
fn assert_same(report: &Report, command: &Output) {
    assert_eq!(report.to_string(), command.stdout);
    let told = command.stderr.lines().filter_map(|line| Some(line.split_once(": ")?.1));
    assert_eq!(report.warnings, told.filter(|line| !line.starts_with("wrote ")).collect::<Vec<_>>());
}

#[test]
fn a_diagnosis_warns_of_compatibility_mode_as_the_command_does() {
    let named = [("points.csv", &*points()), ("cufile.log", "NOTICE cufio-drv:705 running in compatible mode")];
    let report = scenario(&named).diagnose(&["points.csv", "cufile.log"]).unwrap();
    assert!(report.warnings.concat().contains("did not use GDS"));
    assert_same(&report, &command(&named, &["explain", "scenario.toml", "--measured", "points.csv", "cufile.log"]));
}

#[test]
fn an_explanation_says_that_it_leaves_a_sweep_out_as_the_command_does() {
    let named = [("scenario.toml", &*format!("{SCENARIO}sweep.'job.load.threads' = [1, 2]"))];
    let report = scenario(&named).explain().unwrap();
    assert!(report.warnings.concat().contains("the sweep is left out"));
    assert_same(&report, &command(&named, &["explain", "scenario.toml"]));
}

#[test]
fn a_fit_leaves_out_the_calibration_that_the_file_names_as_the_command_does() {
    let (text, points) = (format!("calibration = 'old.toml'\n{SCENARIO}"), points());
    let old = "[set]\n'topology.nvme.ssd.read' = '1 GB/s'";
    let named = [("points.csv", &*points), ("scenario.toml", &text), ("old.toml", old)];
    let report = scenario(&named).calibrate(&["points.csv"]).unwrap();
    assert_eq!(report.file, scenario(&named[..1]).calibrate(&["points.csv"]).unwrap().file);
    assert_same(&report, &command(&named, &["calibrate", "scenario.toml", "points.csv"]));
    assert!(gdssim::glue::render_report(&report, "svg").unwrap().starts_with(b"<svg"));
    let calibrated = scenario(&named).run().unwrap();
    assert_close(calibrated.runs().next().unwrap().job("load").unwrap().gib_s, 1e9 / 1024_f64.powi(3), 0.02);
}

#[test]
fn a_mistake_in_the_expectations_is_refused_before_any_run_as_the_command_does() {
    let named = [("scenario.toml", &*format!("{SCENARIO}expect.thruput = '1 GB/s'"))];
    let refusal = scenario(&named).run().unwrap_err();
    assert_eq!(format!("error: {refusal}\n"), command(&named, &["run", "scenario.toml"]).stderr);
}

#[test]
fn a_calibration_finds_the_drive_that_was_measured() {
    let calibration = scenario(&[("points.csv", &points())]).calibrate(&["points.csv"]).unwrap().file.unwrap();
    let mut calibrated = scenario(&[("fit.toml", &calibration)]);
    let results = calibrated.set("calibration", "fit.toml").unwrap().run().unwrap();
    assert_close(results.runs().next().unwrap().job("load").unwrap().gib_s, 2.5, 0.05);
}

#[test]
fn an_import_gives_a_scenario_that_runs() {
    let job = "[read]\nrw=randread\nbs=64k\ndirect=1\nnumjobs=2\n";
    let imported = gdssim::import(&files(&[("job.fio", job)]), &["job.fio"], &Cancel::default()).unwrap();
    let results = Scenario::from_toml(&imported.file.unwrap()).unwrap().run().unwrap();
    let job = results.runs().next().unwrap().job("read").unwrap();
    assert_close(job.gib_s / job.iops, 1.0 / 16384.0, 1e-6);
}

#[test]
fn long_work_stops_once_it_is_cancelled() {
    let (mut scenario, cancel) = (scenario(&[]), Cancel::default());
    let on_progress = cancel.clone();
    scenario.set("duration", "100 s").unwrap().watch(cancel, move |_| on_progress.cancel());
    assert!(scenario.run().unwrap_err().is_cancelled());
    assert!(scenario.explain().unwrap_err().is_cancelled());
}
