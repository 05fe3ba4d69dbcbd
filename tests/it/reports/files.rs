//! What `run` prints and saves.

use serde_json::Value;

use super::{SMALL, swept, texts_of};
use crate::support::{Sandbox, number, repository_file, runs_of};

fn csv_rows(text: &str) -> Vec<std::collections::HashMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_csv_has_a_row_for_each_run_with_the_figures_of_the_json() {
    let sandbox = Sandbox::new();
    let json = sandbox.write("s.toml", swept()).json(&["run", "s.toml", "--csv", "r.csv"]);
    let rows = csv_rows(&sandbox.read("r.csv"));
    assert_eq!(rows.len(), 6);
    for (row, run) in rows.iter().zip(json["runs"].as_array().unwrap()) {
        assert_eq!(row["job.load.size"], run["settings"]["job.load.size"]);
        assert_eq!(row["path"], run["path"]);
        assert_eq!(row["gib_s"].parse(), Ok(number(run, "jobs.load.gib_s")));
    }
}

#[test]
fn a_sweeps_picture_has_short_sizes_units_and_each_paths_colour() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", swept()).stdout(&["run", "s.toml", "--plot", "p.svg"]);
    let svg = sandbox.read("p.svg");
    for text in ["4K", "1M", "16M", "Throughput (GiB/s)", "gds", "bounce"] {
        assert!(texts_of(&svg).contains(&text.to_owned()), "{text}");
    }
    assert!(svg.contains("#0072B2") && svg.contains("#E69F00"));
}

#[test]
fn a_png_has_bars_in_the_colours_of_both_paths() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", SMALL).stdout(&["run", "s.toml", "--plot", "p.PNG"]);
    let file = std::io::Cursor::new(std::fs::read(sandbox.path("p.PNG")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    for colour in [[0x00, 0x72, 0xb2], [0xe6, 0x9f, 0x00]] {
        assert!(pixels.chunks(3).filter(|pixel| *pixel == colour).count() > 10_000);
    }
}

#[test]
fn a_plot_says_if_its_runs_had_not_settled() {
    let sandbox = Sandbox::new();
    for (duration, warns) in [("duration=2ms", true), ("duration=0.2s", false)] {
        sandbox.stdout(&["run", "dgx-a100", "--set", duration, "--plot", "p.svg"]);
        assert_eq!(texts_of(&sandbox.read("p.svg")).join(" ").contains("2 of 2 runs had not reached"), warns);
    }
}

#[test]
fn hostile_names_stay_text_in_every_file() {
    let (sandbox, file) = (Sandbox::new(), repository_file("tests/browser/hostile.toml"));
    sandbox.stdout(&["run", &file, "--csv", "r.csv", "--html", "r.html", "--plot", "p.svg", "--plot-kind", "time"]);
    sandbox.stdout(&["topo", &file, "--svg", "t.svg", "--dot", "t.dot"]);
    sandbox.stdout(&["run", &file, "--plot", "titled.svg", "--plot-title", "<i>Mine"]);
    assert_eq!(texts_of(&sandbox.read("titled.svg"))[0], "<i>Mine");
    let row = &csv_rows(&sandbox.read("r.csv"))[0];
    assert_eq!([&row["variant"], &row["job"], &row["bottleneck"][..5]], ["'@SUM(A1)", "<img src=\"x\">", "'=1+1"]);
    assert!(texts_of(&sandbox.read("p.svg")).iter().any(|text| text.starts_with("<b>&\"x")));
    assert!(texts_of(&sandbox.read("t.svg")).contains(&"<b>&\"x".to_owned()));
    assert!(sandbox.read("t.dot").contains(r#"label="<b>&amp;\"x\nGPU""#));
    assert!(sandbox.read("t.dot").contains(r#"label="\\N&amp;lt;\nNIC""#));
    let page = sandbox.read("r.html");
    assert!(page.contains("&lt;b&gt;&amp;&quot;x") && !page.contains("<b>&\"x") && !page.contains("<img"));
    assert_eq!(page.matches("<script>").count(), 1);
}

#[test]
fn the_timeline_has_a_process_for_each_path_with_stages_inside_their_ios() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", SMALL).stdout(&["run", "s.toml", "--timeline", "t.json"]);
    let trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let processes = events.iter().filter(|event| event["name"] == "process_name");
    assert_eq!(processes.map(|event| &event["args"]["name"]).collect::<Vec<_>>(), ["gds", "bounce"]);
    let (mut io, mut stages) = ((0.0, 0.0), 0);
    for slice in events.iter().filter(|event| event["ph"] == "X") {
        let (start, end) = (number(slice, "ts"), number(slice, "ts") + number(slice, "dur"));
        if slice["args"]["route"].is_string() {
            io = (start, end);
        } else {
            assert!(start >= io.0 && end <= io.1 + 1e-6, "{slice}");
            stages += 1;
        }
    }
    assert!(stages > 20);
}

#[test]
fn outputs_that_cannot_be_written_are_refused_before_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", SMALL);
    let faults: [(&[&str], &str); 4] = [
        (&["--plot", "p.jpg"], ".svg or .png"),
        (&["--csv", "s.toml"], "is an input"),
        (&["--html", "no/r.html"], "folder that exists"),
        (&["--csv", "r", "--html", "./r"], "two outputs"),
    ];
    for (flags, cause) in faults {
        let output = sandbox.run(&[&["run", "s.toml"], flags].concat());
        assert!(output.status == 2 && output.stdout.is_empty() && output.stderr.contains(cause), "{}", output.stderr);
    }
}

#[test]
fn details_list_every_resource_and_assumption() {
    let sandbox = Sandbox::new();
    let text = sandbox.write("s.toml", SMALL).stdout(&["run", "s.toml", "--details"]);
    let run = &sandbox.json(&["run", "s.toml"])["runs"][1];
    for (list, key) in [("resources", "name"), ("assumptions", "key")] {
        let items = run[list].as_array().unwrap();
        assert!(!items.is_empty() && items.iter().all(|item| text.contains(item[key].as_str().unwrap())));
    }
}

#[test]
fn the_starter_runs_as_it_is_and_with_its_examples_switched_on() {
    let sandbox = Sandbox::new();
    sandbox.stdout(&["new", "mine.toml"]);
    assert!(sandbox.refusal(&["new", "mine.toml"]).contains("exists already"));
    let starter = sandbox.read("mine.toml");
    assert_eq!(runs_of(&starter, &[]).len(), 2);
    assert_eq!(runs_of(&starter.replace("# [", "[").replace("# \"", "\""), &["duration=10ms"]).len(), 16);
}
