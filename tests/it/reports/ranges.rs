//! Where the real system lands.

use crate::support::{Sandbox, number, runs_of};

const MACHINE: &str = "
paths = ['gds']
topology = { switch.sw = {}, gpu.gpu = { on = 'sw', link = 'gen3 x4' }, nvme.ssd = { on = 'sw', count = 4 } }
job.load.threads = 64
";

fn width(scenario: &str, settings: &[&str]) -> f64 {
    let run = &runs_of(scenario, settings)[0];
    number(run, "jobs.load.range.gib_s.1") / number(run, "jobs.load.range.gib_s.0")
}

#[test]
fn a_link_gives_a_narrow_range_that_never_passes_it_and_software_a_wide_one() {
    assert!(width(MACHINE, &[]) < 1.25 && width(MACHINE, &["job.load={ size = '4 KiB', threads = 1 }"]) > 1.8);
    assert!(number(&runs_of(MACHINE, &[])[0], "jobs.load.range.gib_s.1") < 4.0 * 0.985e9 / 2_f64.powi(30));
    assert!(runs_of(MACHINE, &["ranges=false"])[0]["jobs"]["load"]["range"].is_null());
}

#[test]
fn a_calibration_narrows_only_what_it_measured() {
    let calibrated = format!(
        "{MACHINE}calibration.fit = {{ range_scale = 0.2, measured_kib.'direct reads on local drives' = [4, 16] }}"
    );
    let of = |scenario: &str, job: &str| width(scenario, &["job.load.threads=1", job]);
    assert!(of(&calibrated, "job.load.size=4KiB") < 1.4);
    for unmeasured in ["job.load.size=1MiB", "job.load.op=write"] {
        assert_eq!(of(&calibrated, unmeasured), of(MACHINE, unmeasured));
    }
}

#[test]
fn the_csv_keeps_the_noise_beside_the_range_and_the_verdict_pairs_its_draws() {
    let sandbox = Sandbox::new();
    let text = sandbox.stdout(&["run", "dgx-a100-gds-vs-bounce", "--csv", "r.csv"]);
    let header = sandbox.read("r.csv").lines().next().unwrap().to_owned();
    assert!(
        ["gib_s_low", "gib_s_range_low", "p99_us_range_high"]
            .iter()
            .all(|column| header.split(',').any(|it| it == *column))
    );
    assert!(text.contains("times as fast as bounce") && text.contains("calibrate with gdsio"), "{text}");
}

#[test]
fn no_end_of_a_range_of_latency_is_impossible() {
    let job = |scenario: &str, name: &str, settings: &[&str]| runs_of(scenario, settings)[0]["jobs"][name].take();
    let closed = job(MACHINE, "load", &[]);
    assert!(number(&closed, "range.p99_us.0") >= number(&closed, "range.p50_us.0"));

    // By Little's law, a loader's workers bound its requests in flight.
    let loader = "paths = 'gds'\ntopology = { gpu.gpu = {}, nvme.ssd.read = '4 GB/s' }\n\
        job.train.training = { sample = '1 MiB', request = '1 MiB', batch = 30, step = '10 ms', workers = 4 }";
    let train = job(loader, "train", &[]);
    assert!(
        number(&train, "range.mean_us.1") / 1e6 * number(&train, "range.iops.0") <= 4.0 * 1.05,
        "{}",
        train["range"]
    );

    let open =
        "paths = 'gds'\ntopology = { gpu.gpu = {}, nvme.ssd.read = '4 GB/s' }\njob.a = { size = '1 MiB', rate = 3000 }";
    let [busy, idle] = [&[][..], &["rate=10"]].map(|settings| number(&job(open, "a", settings), "range.mean_us.0"));
    assert!(busy >= 0.95 * idle, "{busy} against {idle}");
}

#[test]
fn fast_storage_leaves_the_first_token_to_prefill() {
    let chat = "paths = 'gds'\ntopology.base = 'dgx-h100'\n\
        job.chat.kv_cache = { preset = 'llama3-70b', requests = 1, offload = '50%' }";
    let job = &runs_of(chat, &[])[0]["jobs"]["chat"];
    assert!(number(job, "range.ttft_us_p99.1") < 2.0 * number(job, "ttft_us.p99"), "{}", job["range"]);
}
