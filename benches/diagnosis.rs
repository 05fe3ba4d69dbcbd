//! Plants one fault at a time in machines that are off their data sheets, and counts how often it is named first.
//!
//! The measurements are simulated, with 5% of noise, so this tests the reasoning and not the model.

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use gdssim::Scenario;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FAULTY: usize = 100;
const HEALTHY: usize = 20;
/// A fault counts if it costs some run this share.
const COSTLY: f64 = 0.25;

/// Path and gdsio's name for it, operation, whether on all GPUs, threads for each, and KiB.
const RUNS: [(&str, &str, &str, bool, u32, u32); 12] = [
    ("gds", "GPUD", "read", false, 1, 4),
    ("gds", "GPUD", "read", false, 16, 4),
    ("gds", "GPUD", "read", false, 1, 1024),
    ("gds", "GPUD", "read", false, 16, 1024),
    ("gds", "GPUD", "read", false, 16, 16_384),
    ("gds", "GPUD", "write", false, 16, 1024),
    ("host", "CPUONLY", "read", false, 1, 1024),
    ("host", "CPUONLY", "read", false, 16, 1024),
    ("host", "CPUONLY", "write", false, 16, 1024),
    ("bounce", "CPU_GPU", "read", false, 16, 1024),
    ("gds", "GPUD", "read", true, 16, 1024),
    ("gds", "GPUD", "write", true, 16, 1024),
];

fn machine(rng: &mut Xoshiro256PlusPlus) -> (String, u32) {
    let socket = ["epyc-rome", "xeon-skylake", "xeon-sapphire-rapids"][rng.random_range(0..3)];
    let (switches, drives) = (rng.random_range(1..=2), [2, 4, 8][rng.random_range(0..3)]);
    let text = format!(
        "[topology]\nsocket.cpu = {{ part = '{socket}', count = 2 }}\nswitch.sw = {{ count = {switches}, on = 'cpu0', link = 'gen4 x16' }}\n\
         gpu.gpu = {{ part = 'a100-80gb', count = {}, on = 'sw' }}\nnvme.ssd = {{ part = 'pm1733', count = {drives}, on = 'sw' }}\n",
        2 * switches
    );
    (text, 2 * switches)
}

/// A fault's id, and its key under `topology` and value.
fn fault(rng: &mut Xoshiro256PlusPlus) -> (&'static str, &'static str, String) {
    let slow = format!(
        "{{ read = '{0:.2} GB/s', write = '{1:.2} GB/s' }}",
        rng.random_range(1.2..3.5),
        rng.random_range(0.8..2.0)
    );
    let all = [
        ("compat", "software.nvidia_fs", "false"),
        ("acs", "platform.acs", "true"),
        ("slow-link", "gpu.gpu0.link", "gen3 x8"),
        ("slow-link", "nvme.ssd.link", "gen3 x2"),
        ("slow-link", "switch.sw0.link", "gen4 x4"),
        ("wrong-socket", "nvme.ssd.on", "cpu1"),
        ("one-core", "software.cores", "1"),
        ("slow-drives", "nvme.ssd", &slow),
        ("slow-drives", "nvme.ssd1", &slow),
        ("bar1", "gpu.gpu.bar1", "256 MiB"),
    ];
    let (id, key, value) = all[rng.random_range(0..all.len())];
    (id, key, value.to_owned())
}

fn rates(machine: &str, settings: &[(&str, String)]) -> Result<Vec<f64>> {
    let rate = |(path, _, op, on_all, threads, kib): (&str, &str, &str, bool, u32, u32)| {
        let gpus = if on_all { "gpu" } else { "gpu0" };
        let duration = if kib > 1024 {
            600
        } else if kib > 4 {
            80
        } else {
            20
        };
        let mut scenario = Scenario::from_toml(&format!(
            "paths = '{path}'\nduration = '{duration} ms'\nstorage.all.layout = 'striped'\n\
             job.load = {{ gpus = '{gpus}', op = '{op}', threads = {threads}, size = '{kib} KiB' }}\n{machine}"
        ))?;
        for (key, value) in settings {
            scenario.set(&format!("topology.{key}"), value)?;
        }
        Ok(scenario.run()?.runs().find_map(|run| run.job("load")).ok_or("no job ran")?.gib_s)
    };
    RUNS.into_iter().map(rate).collect()
}

fn diagnosis(machine: &str, gpus: u32, rates: &[f64], rng: &mut Xoshiro256PlusPlus) -> Result<Value> {
    let row = |((_, xfer, op, on_all, threads, kib), rate): ((&str, &str, &str, bool, u32, u32), &f64)| {
        let (gpus, noise) =
            (if on_all { gpus } else { 1 }, 1.0 + 0.05 * rng.sample::<f64, _>(rand_distr::StandardNormal));
        format!("gdsio,{op},{xfer},{gpus},{},{kib},{}\n", gpus * threads, rate * noise)
    };
    let points = "tool,op,xfer,gpus,threads,io_kib,gib_s\n".to_owned()
        + &RUNS.into_iter().zip(rates).map(row).collect::<String>();
    let files = HashMap::from(
        [("m.toml", machine), ("p.csv", &points)].map(|(name, text)| (PathBuf::from(name), text.as_bytes().to_vec())),
    );
    Ok(serde_json::from_str::<Value>(&Scenario::load_from(files, "m.toml")?.diagnose(&["p.csv"])?.to_json())?["diagnosis"].take())
}

fn main() -> Result<ExitCode> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(3);
    let (mut faulty, mut first, mut healthy, mut accused) = (0, 0, 0, 0);
    while faulty < FAULTY {
        let (machine, gpus) = machine(rng);
        let mut off = |usual: f64, spread: f64, unit: &str| {
            format!("{:.2} {unit}", usual * rng.random_range(-spread..spread).exp())
        };
        let mut settings = vec![
            ("nvme.ssd.read", off(6.5, 0.1, "GB/s")),
            ("nvme.ssd.read_latency", off(80.0, 0.3, "us")),
            ("software.cufile_call", off(4.0, 0.5, "us")),
            ("software.copy_call", off(6.0, 0.4, "us")),
        ];
        let sound = rates(&machine, &settings)?;
        if healthy < HEALTHY {
            healthy += 1;
            accused += usize::from(diagnosis(&machine, gpus, &sound, rng)?["finding"] == "explained");
        }
        let (id, key, value) = fault(rng);
        settings.push((key, value));
        let measured = rates(&machine, &settings)?;
        if measured.iter().zip(&sound).any(|(measured, sound)| *measured < (1.0 - COSTLY) * sound) {
            let found = diagnosis(&machine, gpus, &measured, rng)?;
            let is_first = found["causes"][0]["id"] == id && found["finding"] != "as-predicted";
            (faulty, first) = (faulty + 1, first + usize::from(is_first));
            if !is_first {
                eprintln!("  {key}: {}, {}", found["finding"], found["causes"][0]["cause"]);
            }
        }
    }
    println!(
        "The true cause is first in {first} of {faulty} cases, and {accused} of {healthy} healthy machines are accused."
    );
    Ok(if first * 10 >= faulty * 9 && accused * 20 <= healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
