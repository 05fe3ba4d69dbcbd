use std::collections::BTreeSet;

use serde_json::Value;

use super::words;
use crate::support::{Sandbox, assert_close, number, repository_file};

const HEADER: &str = "variant,tool,op,xfer,gpus,threads,io_kib,flags,gib_s\n";

/// What a shipped system's stored calibration predicts for `rows`, which leave out `gib_s`.
fn predicted(id: &str, rows: &[String], flags: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", format!("{HEADER}{},\n", rows.join(",\n")));
    let folder = repository_file(&format!("validation/{id}"));
    sandbox.json(&[&["validate", &folder, "--points", "rows.csv"], flags].concat())["systems"][0].clone()
}

#[test]
fn every_system_predicts_every_variant_and_fits_at_most_16_values() {
    for folder in std::fs::read_dir(repository_file("validation")).unwrap().map(|entry| entry.unwrap().path()) {
        let Ok(points) = std::fs::read_to_string(folder.join("points.csv")) else { continue };
        // Clusters have other columns, and a test of their own.
        if !points.starts_with("variant,tool,op,") {
            continue;
        }
        let mut variants = BTreeSet::new();
        let rows = points
            .lines()
            .skip(1)
            .map(|line| line.split(',').collect::<Vec<_>>())
            .filter(|cells| variants.insert(cells[0]));
        // No source has three threads on 48 KiB.
        let rows: Vec<String> = rows.map(|cells| format!("{},3,48,", cells[..5].join(","))).collect();
        let system = predicted(folder.file_name().unwrap().to_str().unwrap(), &rows, &[]);
        assert!(system["fitted"].as_array().unwrap().len() <= 16, "{folder:?}");
        for point in system["points"].as_array().unwrap() {
            assert!(point["predicted_gib_s"].as_f64().is_some_and(|rate| rate > 0.0), "{folder:?}: {point}");
        }
    }
}

#[test]
fn gds_writes_lose_to_bounced_ones_on_both_a100_machines() {
    for (id, variant) in [("dgxa100-4xnvme-raid0", "sweep"), ("oci-a100-4xnvme-raid0", "base")] {
        for flags in [&[][..], &["--blind"]] {
            let system = predicted(
                id,
                &["GPUD", "CPU_GPU"].map(|xfer| format!("{variant},gdsio,write,{xfer},1,16,1024,")),
                flags,
            );
            let [direct, bounced] = [0, 1].map(|row| number(&system, &format!("points.{row}.predicted_gib_s")));
            assert!(
                (4.8..6.5).contains(&direct) && (9.0..15.5).contains(&bounced),
                "{id} {flags:?}: {direct}, {bounced}"
            );
            assert_eq!(system["fitted"].as_array().unwrap().is_empty(), !flags.is_empty());
        }
    }
}

#[test]
fn a_row_of_an_unknown_variant_gets_no_number() {
    let rows = ["same-swich", "same-switch"].map(|variant| format!("{variant},gdsio,read,GPUD,1,8,1024,"));
    let system = predicted("dgx2-2xmicron9200-raid0", &rows, &[]);
    assert!(system["points"][0]["predicted_gib_s"].is_null());
    assert!(system["points"][0]["problem"].as_str().unwrap().contains("did you mean `same-switch`"));
    assert_close(number(&system, "points.1.predicted_gib_s"), 6.5, 0.05);
}

/// A drive that is described as giving 7 GB/s, and measured at 4 GiB/s but for one row.
fn folder_with(odd_row: f64) -> Sandbox {
    let sandbox = Sandbox::new();
    let row = |threads: u32| {
        format!("base,gdsio,read,CPUONLY,1,{threads},1024,,{}\n", if threads == 16 { odd_row } else { 4.0 })
    };
    let rows: String = [16, 20, 24, 28, 32, 36].map(row).concat();
    sandbox.write("box/scenario.toml", "[topology]\ngpu.gpu = {}\nnvme.ssd = {}\n");
    sandbox.write("box/system.toml", "[[leave_out]]\nvariant = \"cached\"\nreason = \"from the page cache\"\n");
    sandbox.write("box/points.csv", format!("{HEADER}{rows}cached,gdsio,read,CPUONLY,1,1,1024,,30\n"));
    sandbox
}

#[test]
fn a_row_is_scored_by_a_fit_that_did_not_see_it() {
    let first_row = |measured| {
        let sandbox = folder_with(measured);
        sandbox.stdout(&["calibrate", "box"]);
        let system = sandbox.json(&["validate", "box"])["systems"][0].clone();
        assert_eq!(
            (system["left_out"]["from the page cache"].as_u64(), system["throughput"]["rows"].as_u64()),
            (Some(1), Some(6))
        );
        assert_close(number(&system, "blind.median"), 7e9 / 2_f64.powi(32) - 1.0, 0.05);
        ["predicted_gib_s", "spreadsheet_gib_s"].map(|key| number(&system, &format!("points.0.{key}")))
    };
    assert_eq!(first_row(4.0), first_row(3.0));
}

#[test]
fn errors_that_grow_and_stale_fits_fail_the_check() {
    let sandbox = folder_with(4.0);
    sandbox.stdout(&["calibrate", "box"]);
    sandbox.stdout(&words("validate box --record errors.toml --markdown page.md --plot plot.svg"));
    assert!(sandbox.read("page.md").contains("| box | 1 | from the page cache |"));
    assert_eq!(sandbox.run(&words("validate box --against errors.toml")).status, 0);

    sandbox.write("box/scenario.toml", "[topology]\ngpu.gpu = {}\nnvme.ssd = { link = \"gen3 x2\" }\n");
    let output = sandbox.run(&words("validate box --against errors.toml"));
    assert!(output.status == 1 && output.stderr.contains("box: median grew"), "{}", output.stderr);

    sandbox.write("box/points.csv", sandbox.read("box/points.csv").replace(",36,", ",40,"));
    assert!(sandbox.refusal(&["validate", "box"]).contains("gdssim calibrate box"));
}

#[test]
fn every_cluster_predicts_its_first_row() {
    for folder in std::fs::read_dir(repository_file("validation")).unwrap().map(|entry| entry.unwrap().path()) {
        let points = std::fs::read_to_string(folder.join("points.csv")).unwrap_or_default();
        if points.lines().next().is_some_and(|header| !header.starts_with("variant,tool,op,")) {
            let sandbox = Sandbox::new();
            sandbox.write("rows.csv", points.lines().take(2).collect::<Vec<_>>().join("\n"));
            let found = sandbox.json(&["validate", folder.to_str().unwrap(), "--points", "rows.csv"]);
            let point = &found["systems"][0]["points"][0];
            assert!(point["predicted_gib_s"].as_f64().is_some_and(|rate| rate > 0.0), "{folder:?}: {point}");
        }
    }
}
