//! `gdssim import`, on the small files in `files/`.

mod cards;
mod dlio;
mod fio_results;
mod machines;
mod pastes;
mod results;
mod settings;
mod state;
mod translation;
mod work;

use serde_json::Value;

use crate::support::{Sandbox, number, repository_file};

const CLUSTER: &str = "[topology.nodes.client]\ncount = 2\n\
    machine = { gpu.gpu.count = 4, nic.nic = { count = 4, rate = '100 Gb/s' }, nvme.ssd = {} }\n\
    [topology.appliance.filer]\nread = '2 GB/s'\nwrite = '2 GB/s'\n\
    [storage.mount]\nservers = 'filer'\nprotocol = 'nfs-rdma'";

fn file(name: &str) -> String {
    repository_file(&format!("tests/it/import/files/{name}"))
}

fn text_of(name: &str) -> String {
    std::fs::read_to_string(file(name)).unwrap()
}

/// Imports fixtures into `out.toml` of a new folder, and gives what was found.
fn import(names: &[&str]) -> (Sandbox, Value) {
    let (sandbox, files) = (Sandbox::new(), Vec::from_iter(names.iter().map(|name| file(name))));
    let args: Vec<&str> = ["import", "-o", "out.toml"].into_iter().chain(files.iter().map(String::as_str)).collect();
    let found = sandbox.json(&args);
    (sandbox, found)
}

/// The given columns of each row of the CSV that `text` becomes. One that the CSV leaves out is empty.
fn rows(text: &str, columns: &[&str]) -> Vec<String> {
    let csv = Sandbox::new().write("input", text).stdout(&["import", "input"]);
    let mut lines = csv.lines().map(|line| Vec::from_iter(line.split(',')));
    let header = lines.next().unwrap();
    let places = Vec::from_iter(columns.iter().map(|name| header.iter().position(|own| own == name)));
    lines
        .map(|cells| Vec::from_iter(places.iter().map(|place| place.map_or("", |place| cells[place]))).join(","))
        .collect()
}

/// The tables of the machine that some texts become.
fn machine(texts: &[&str]) -> Value {
    let (sandbox, names) = (Sandbox::new(), &["a", "b"][..texts.len()]);
    names.iter().zip(texts).for_each(|(name, text)| _ = sandbox.write(name, text));
    let text = sandbox.stdout(&[&["import"], names].concat());
    serde_json::to_value(toml::from_str::<toml::Value>(&text).unwrap()).unwrap()
}

/// What the import of `text` warns of.
fn warnings(text: &str) -> String {
    Sandbox::new().write("input", text).json(&["import", "input"])["warnings"].to_string()
}

#[test]
fn what_every_file_becomes_runs() {
    for entry in std::fs::read_dir(file("")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let (sandbox, found) = import(&[&name]);
        if found.get("failures").is_some() {
            let predicted = predicted(&sandbox.read("out.toml"));
            assert_eq!(predicted.len(), found["results"].as_array().unwrap().len(), "{name}");
            continue;
        }
        // A machine that lacks drives or GPUs is told which tables to uncomment.
        let mut text = sandbox.read("out.toml");
        for table in ["[gpu.gpu]", "[nvme.ssd]"] {
            if let Some((before, after)) = text.split_once(&format!("# {table}")) {
                assert!(found["warnings"].to_string().contains("a run needs some"), "{name}");
                text = format!("{before}{table}{}", after.replacen("\n# ", "\n", 2));
            }
        }
        let results = sandbox.write("out.toml", text).json(&["run", "out.toml", "--set", "duration=20 ms"]);
        assert!(!results["runs"][0]["jobs"].as_object().unwrap().is_empty(), "{name}");
    }
}

/// The GiB/s that a small cluster would give for each row of a points file.
fn predicted(points: &str) -> Vec<f64> {
    let sandbox = Sandbox::new();
    sandbox.write("lab/scenario.toml", CLUSTER).write("lab/points.csv", points);
    let found = sandbox.json(&["validate", "lab", "--blind", "--points", "lab/points.csv"]);
    found["systems"][0]["points"].as_array().unwrap().iter().map(|row| number(row, "predicted_gib_s")).collect()
}

#[test]
fn every_file_gives_the_same_when_saved_by_windows() {
    for entry in std::fs::read_dir(file("")).unwrap() {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let sandbox = Sandbox::new();
        let plain = sandbox.write("input", &text).stdout(&["import", "input"]);
        sandbox.write("input", Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)));
        assert_eq!(sandbox.stdout(&["import", "input"]), plain);
    }
}

#[test]
fn empty_unknown_and_truncated_files_are_refused_with_the_line_and_the_cause() {
    let cut = |name: &str, at: &str| text_of(name).split_once(at).unwrap().0.to_owned();
    for (text, place, cause) in [
        (String::new(), "input:1", "empty"),
        ("\nDear diary\n".to_owned(), "input:2", "not recognised"),
        ("a\0\0\0b".to_owned(), "input:1", "binary"),
        (cut("hwloc.xml", "type=\"Core\""), "input:8", "truncated"),
        (cut("topo.txt", "NODE"), "input:5", "cut short"),
        (cut("topo.txt", "GPU2\tSYS"), "input:4", "truncated"),
        (cut("cufile.json", "1024"), "input:4", "JSON"),
        (cut("trace.iolog3", " 1024"), "input:5", "truncated"),
        (cut("trace.pfw", "9000"), "input:4", "truncated"),
        (text_of("points.csv") + "Total,,,,2,20,,,,5.25,,,\n", "input:4", "totals"),
        (text_of("trace.msr").replace("Read", "Reed"), "input:1", "not an operation"),
        (format!("{{\"properties\": [{}]}}", "0,".repeat(600_000)), "input:1", "limit of 500000"),
        (cut("gdsio.log", "976"), "input:4", "whole line"),
        (format!("<system>{}</system>", "<pci>".repeat(100_000)), "input:1", "limit of 100"),
        (cut("perftest.txt", "  97.5"), "input:7", "cut short"),
        (text_of("p2p.txt").replace("20.00", "20,00"), "input:4", "damaged"),
        (cut("ior.txt", "write "), "input:8", "without a figure"),
        (text_of("training.yaml").replace("size: 2", "size: two"), "input:8", "plain number"),
        (text_of("requests.jsonl").replace("600,", ""), "input:2", "Mooncake"),
        ("op,size,file\nread,512,\"a\nread,512,b\n".to_owned(), "input:3", "quote of line 2"),
        ("{\"traceEvents\": [{\"block\": [1]}]}".to_owned(), "input:1", "strace"),
        ("{\"a\": {\"properties\": {}}}".to_owned(), "input:1", "not a cufile.json"),
        (text_of("job.fio").replace("numjobs=3", "numjobs=0"), "input:7", "from 1"),
    ] {
        let message = Sandbox::new().write("input", text).refusal(&["import", "input"]);
        assert!(message.contains(place) && message.contains(cause), "{message}");
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let sandbox = Sandbox::new();
    assert!(sandbox.write("a", text_of("topo.txt")).refusal(&["import", "a", "-o", "./a"]).contains("is an input"));
    sandbox.write("m.toml", "[gpu.gpu]");
    assert!(
        sandbox
            .refusal(&["import", &file("trace.csv"), "--topology", "m.toml", "-o", "m.toml"])
            .contains("is an input")
    );
}
