//! Each lesson's claim holds, and its one change does what the lesson leads the reader to expect.

use serde_json::Value;

use crate::support::{Sandbox, assert_close, number};

/// What a lesson's text offers as the thing to change, as arguments.
fn change_of(name: &str) -> Vec<String> {
    let text = Sandbox::new().stdout(&["learn", name]);
    assert!(!text.contains(['{', '}']) && text.contains('▇'), "{text}");
    let command = text.lines().find(|line| line.contains("--set")).unwrap();
    command.split_whitespace().skip(1).map(str::to_owned).collect()
}

fn runs(args: &[&str]) -> Vec<Value> {
    Sandbox::new().json(args)["runs"].as_array().unwrap().clone()
}

/// A lesson's runs as it stands, and with its change.
fn before_and_after(name: &str) -> (Vec<Value>, Vec<Value>) {
    (runs(&["learn", name]), runs(&change_of(name).iter().map(String::as_str).collect::<Vec<_>>()))
}

fn job(run: &Value) -> &Value {
    run["jobs"].as_object().unwrap().values().next().unwrap()
}

fn ratio(key: &str, above: &Value, below: &Value) -> f64 {
    number(job(above), key) / number(job(below), key)
}

fn routes(run: &Value) -> Vec<&str> {
    job(run)["routes"].as_object().unwrap().keys().map(String::as_str).collect()
}

fn limit(run: &Value) -> &str {
    assert_eq!(run["bottleneck"]["saturated"], true);
    run["bottleneck"]["resource"].as_str().unwrap()
}

#[test]
fn the_bounce_adds_latency_which_threads_hide() {
    let (before, after) = before_and_after("bounce-buffer");
    assert!(ratio("latency_us.mean", &before[1], &before[0]) > 1.1);
    assert_close(number(&before[1], "host_memory_gib_s"), 2.0 * number(job(&before[1]), "gib_s"), 0.02);
    assert_close(ratio("gib_s", &after[1], &after[0]), 1.0, 0.03);
}

#[test]
fn rdma_saves_the_cores_that_tcp_needs() {
    let (before, after) = before_and_after("rdma");
    let per_gib = |run: &Value| number(run, "cpu_cores") / number(job(run), "gib_s");
    assert!(per_gib(&before[0]) > 2.0 * per_gib(&before[1]));
    assert!(ratio("gib_s", &after[0], &before[0]) < 0.8 * ratio("gib_s", &after[1], &before[1]));
}

#[test]
fn gpudirect_rdma_helps_only_while_the_nics_outrun_the_host() {
    let (before, after) = before_and_after("gpudirect-rdma");
    assert!(ratio("gib_s", &before[0], &before[1]) > 1.3);
    assert!(limit(&before[0]).contains("nic") && !limit(&before[1]).contains("nic"), "{}", limit(&before[0]));
    assert_close(ratio("gib_s", &after[0], &after[1]), 1.0, 0.05);
}

#[test]
fn gds_wins_at_the_switch_uplink_and_ties_on_few_drives() {
    let (before, after) = before_and_after("gds");
    assert!(ratio("gib_s", &before[0], &before[1]) > 1.5 && limit(&before[1]).starts_with("sw"));
    assert_close(ratio("gib_s", &after[0], &after[1]), 1.0, 0.03);
}

#[test]
fn remote_gds_wins_where_the_protocol_carries_it() {
    let (before, after) = before_and_after("remote-gds");
    assert!(ratio("gib_s", &before[0], &before[1]) > 1.3);
    assert_ne!(limit(&before[0]), limit(&before[1]));
    assert!(routes(&before[0]) == ["direct"] && !routes(&after[0]).contains(&"direct"));
}

#[test]
fn near_drives_beat_far_ones_until_acs_redirects_them() {
    let (before, after) = before_and_after("placement");
    assert!(ratio("gib_s", &before[0], &before[1]) > 1.15 && !limit(&before[1]).starts_with("ssd"));
    assert!(ratio("gib_s", &after[0], &before[0]) < 0.9);
}

#[test]
fn a_full_bar1_changes_the_route_until_the_buffers_fit() {
    let (before, after) = before_and_after("bar1");
    assert!(routes(&before[0]) == ["direct"] && routes(&before[1]).contains(&"gpu-bounce"));
    assert!(ratio("gib_s", &before[1], &before[0]) > 0.8);
    assert_eq!(routes(&after[1]), ["direct"]);
}

#[test]
fn cufile_falls_back_in_silence_unless_that_is_forbidden() {
    let before = runs(&["learn", "fallback"]);
    assert!(routes(&before[0]) == ["direct"] && routes(&before[1]) == ["gpu-bounce"]);
    assert!(ratio("gib_s", &before[2], &before[0]) < 0.7 && number(&before[2], "host_memory_gib_s") > 1.0);
    let change = change_of("fallback");
    assert!(Sandbox::new().refusal(&change.iter().map(String::as_str).collect::<Vec<_>>()).contains("nvidia-fs"));
}

#[test]
fn prefetch_hides_reads_that_are_shorter_than_the_compute() {
    let (before, after) = before_and_after("overlap");
    let busy = |run| number(job(run), "gpu_utilisation");
    assert!(busy(&before[0]) < 0.65 && busy(&before[1]) > 0.95 && busy(&after[1]) < 0.5);
}

#[test]
fn gds_halves_latency_only_on_busy_links_and_acs_takes_that_away() {
    let (before, after) = before_and_after("claims");
    let left = |runs: &[Value], variant: usize| ratio("latency_us.mean", &runs[2 * variant], &runs[2 * variant + 1]);
    assert!(left(&before, 0) > 0.8 && left(&before, 1) > 0.97 && left(&before, 2) < 0.65);
    assert!(number(&before[2], "cpu_cores") > 0.1);
    assert!(left(&after, 2) > 0.9);
}

#[test]
fn a_lessons_scenario_runs_on_its_own_to_the_same_results() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stdout(&["learn"]).contains("What does the bounce buffer cost?"));
    sandbox.write("lesson.toml", sandbox.stdout(&["learn", "1", "--scenario"]));
    assert_eq!(sandbox.json(&["run", "lesson.toml"])["runs"], sandbox.json(&["learn", "1"])["runs"]);
    assert!(sandbox.refusal(&["learn", "bounce-bufer"]).contains("did you mean `bounce-buffer`"));
}
