use super::{DELAY, PIPE, Toy, assert_close};
use crate::units::{Bytes, Op, Rate, Time};
use crate::workload::spec::presets;

/// 1 MiB takes 1 ms.
const MIB_PIPE: Toy = Toy { rate: Rate(1_048_576e3), ..PIPE };
const TRAINING: &str = "[train.training]\nsample = '1 MiB'\nbatch = 4\nstep = '10 ms'\n";

fn utilisation(gpus: u32, keys: &str) -> Option<f64> {
    Toy { gpus, ..MIB_PIPE }.run_all(&format!("{TRAINING}{keys}")).unwrap()[0].outcome.gpu_utilisation
}

#[test]
fn training_waits_for_what_prefetch_cannot_hide() {
    assert_close(utilisation(2, "prefetch = 0"), 10.0 / 18.0, 1e-6);
    assert_close(utilisation(2, ""), 1.0, 1e-6);
    assert_close(utilisation(5, ""), 0.5, 0.02);
    assert_close(MIB_PIPE.run_all(TRAINING).unwrap()[0].outcome.steady_gib_s, 400.0 / 1024.0, 1e-6);
}

#[test]
fn the_slowest_gpu_sets_the_pace() {
    // The largest of 8 samples that are uniform on 1 to 3 MiB has a mean of 1 + 2 x 8 / 9 MiB, read at 16 KiB a millisecond.
    let job = "training = { sample = '2 MiB', sample_distribution = 'uniform', sample_spread = '591 KiB', \
               request = '16 KiB', step = '1 ms', prefetch = 0, steps = 100 }";
    assert_close(Toy { gpus: 8, ..DELAY }.run(job).outcome.step_s, 25.0 / 9.0 * 0.064 + 0.0015, 0.02);
}

#[test]
fn packed_samples_are_read_in_large_requests_with_one_open_for_each_file() {
    let ran =
        DELAY.run("training = { sample = '128 KiB', samples_per_file = 128, batch = 64, step = '1 s', workers = 1 }");
    assert!(ran.ios.iter().all(|io| io.request.size == Bytes::mib(4)));
    assert!(ran.ios.iter().enumerate().all(|(index, io)| io.request.opens == (index % 4 == 0)));
}

#[test]
fn a_blocking_checkpoint_costs_its_whole_time_and_goodput_adds_up() {
    let checkpoint = "[save.checkpoint]\nsize = '2000 MiB'\nstalls = 'train'\nevery = '18 s'\nfailure_every = '100 s'\nrestart = '8 s'";
    let outcome = MIB_PIPE.run_all(&format!("{TRAINING}{checkpoint}")).unwrap().remove(1).outcome;
    for seconds in [outcome.checkpoint_s, outcome.checkpoint_lost_s, outcome.restore_s] {
        assert_close(seconds, 2.0, 0.005);
    }
    // By Daly's formula, for a cycle of 20 s with 18 s of training, and 10 s to restart and restore.
    assert_close(outcome.goodput, 18.0 / (100.0 * 0.1_f64.exp() * 0.2_f64.exp_m1()), 0.001);
    assert!(outcome.goodput_basis.unwrap().contains("a restore from it every 100 s"));
}

#[test]
fn an_asynchronous_checkpoint_costs_its_snapshot() {
    let checkpoint =
        "[save.checkpoint]\nsize = '16 GiB'\nstalls = 'train'\nmode = 'async'\nsnapshot_rate = '160 GiB/s'";
    let ran = DELAY.run_all(&format!("{TRAINING}{checkpoint}\nevery = '1 h'")).unwrap();
    assert_close(ran[1].outcome.checkpoint_lost_s, 0.1, 1e-6);
}

#[test]
fn a_shard_is_made_durable_after_its_other_writes() {
    let ran = Toy { gpus: 4, ..PIPE }.run("checkpoint = { size = '200 MiB', shards = 2, restore = false }");
    assert_eq!(ran.bytes(), Bytes::mib(200).0);
    for gpu in [0, 2] {
        let shard: Vec<_> = ran.ios.iter().filter(|io| io.request.gpu == gpu).collect();
        let (last, rest) = shard.split_last().unwrap();
        assert!(last.request.durable && rest.iter().all(|io| !io.request.durable && io.ended <= last.issued));
    }
}

#[test]
fn every_copy_of_a_model_reads_all_of_it() {
    let ran = Toy { gpus: 8, ..PIPE }.run("model_load.preset = 'llama3-70b'");
    assert_close(ran.outcome.load_s, 2.0 * 141.0, 1e-6);
    assert!(ran.ios.iter().all(|io| io.request.file == io.request.gpu % 4));
}

const KV: &str = "[job.kv_cache]\ntoken = '4 KiB'\ntokens = 1024\ntokens_distribution = 'fixed'\nspan = 2\n";

#[test]
fn reloads_that_span_gpus_are_an_m_d_1_queue() {
    // A reload is 4 MiB in 8 I/Os, so it takes 4 ms, at a load of 0.5: 4 + 4 x 0.5 / (2 x 0.5) ms.
    let outcome =
        Toy { gpus: 2, ..MIB_PIPE }.run_all(&format!("{KV}requests = 125\ncount = 10000")).unwrap().remove(0).outcome;
    assert_close(outcome.reload_mean_us, 6000.0, 0.04);
    assert!(outcome.reload_p999_us > outcome.reload_p99_us && outcome.backlog_growing == Some(false));
    let overloaded = Toy { gpus: 2, ..MIB_PIPE }.run_all(&format!("{KV}requests = 300")).unwrap().remove(0).outcome;
    assert_eq!(overloaded.backlog_growing, Some(true));
}

#[test]
fn popular_prefixes_come_from_memory_and_new_ones_are_written() {
    let keys = "requests = 10\nprefixes = 3\nin_memory = 1\noffload = 0.25\ncount = 8000";
    let ios = Toy { gpus: 4, ..DELAY }.run_all(&format!("{KV}{keys}")).unwrap().remove(0).ios;
    assert_eq!(ios.len(), 8000 * 8);
    assert_close(ios.iter().filter(|io| io.request.op == Op::Write).count() as f64, 16_000.0, 0.06);
    // The first of three takes 1 / (1 + 1/2 + 1/3) of the reloads.
    assert_close(ios.iter().filter(|io| io.request.cached).count() as f64, 48_000.0 * 6.0 / 11.0, 0.04);
}

#[test]
fn every_preset_runs_and_a_run_that_is_too_short_says_so() {
    let toy = Toy { gpus: 16, duration: Some(Time::millis(1)), ..PIPE };
    for [table, name, description] in presets() {
        let rate = if table == "kv_cache" { "kv_cache.requests = 1" } else { "" };
        let outcome = toy.run(&format!("{table}.preset = '{name}'\n{rate}")).outcome;
        let times = [outcome.step_s, outcome.checkpoint_s, outcome.load_s, outcome.reload_mean_us];
        assert!(!description.is_empty() && times.iter().all(Option::is_none) && !outcome.warnings.is_empty(), "{name}");
    }
}
