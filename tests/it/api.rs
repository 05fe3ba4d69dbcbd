//! The public Rust items, on files that are only in memory.

use std::collections::HashMap;
use std::path::PathBuf;

use gdssim::{Cancel, Scenario};
use serde_json::Value;

use crate::support::{Sandbox, assert_close};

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

#[test]
fn a_calibration_finds_the_drive_that_was_measured() {
    let rows = [16, 24, 32, 48, 64, 96].map(|threads| format!("gdsio,read,GPUD,1,{threads},1024,2.5\n"));
    let points = format!("tool,op,xfer,gpus,threads,io_kib,gib_s\n{}", rows.concat());
    let calibration = scenario(&[("points.csv", &points)]).calibrate(&["points.csv"]).unwrap().file.unwrap();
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
