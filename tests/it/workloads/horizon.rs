//! Jobs that share storage over a horizon, and runs that simulate a sample of a cluster.

use serde_json::Value;

use crate::support::{assert_close, number, runs_of};

const SHARED: &str = "
paths = ['host']
topology.nodes.llm = { count = 1, machine = { gpu.gpu.count = 4, nic.nic = {} } }
topology.nodes.mm = { count = 1, machine = { gpu.gpu = {}, nic.nic = {} } }
topology.appliance.store = { protocol = 'nfs-rdma', read = '2 GB/s', write = '1 GB/s' }
storage.pool.servers = 'store'
job.llm = { gpus = 'llm', training = { sample = '32 KiB', step = '1 s' } }
job.save = { gpus = 'llm', checkpoint = { size = '10 GB', stalls = 'llm', every = '90 s' } }
job.mm = { gpus = 'mm', training = { sample = '4 MB', batch = 25, step = '100 ms', workers = 1 } }
";

#[test]
fn a_neighbour_loses_the_same_whatever_its_window() {
    let utilisation = |steps: &str| number(&runs_of(SHARED, &[steps])[0], "jobs.mm.gpu_utilisation");
    let (short, long) = (utilisation("job.mm.training.steps=10"), utilisation("job.mm.training.steps=600"));
    assert_close(short, long, 0.005);
    // The save takes over 10 s of each 100, and leaves the one reader little.
    assert!((0.87..0.93).contains(&short), "{short}");
}

#[test]
fn a_checkpoints_rate_is_that_of_the_time_in_which_it_writes() {
    let run = &runs_of(SHARED, &["job.save.checkpoint.restore=false"])[0];
    assert_close(number(run, "jobs.save.gib_s") * number(run, "jobs.save.checkpoint_s"), 10e9 / 2_f64.powi(30), 0.01);
    assert_close(number(run, "jobs.llm.lost_s"), (1.0 - number(run, "jobs.llm.goodput")) * 30.0 * 86_400.0, 1e-9);
}

#[test]
fn an_endless_neighbour_gets_what_the_checkpoints_leave() {
    let scenario =
        SHARED.replace("training = { sample = '4 MB', batch = 25, step = '100 ms', workers = 1 }", "threads = 16");
    let run = &runs_of(&scenario, &["job.save.checkpoint.restore=false"])[0];
    // Each cycle's 10 GB take 10 s of the unit's time, and the reader has the rest.
    let cycle = 90.0 + number(run, "jobs.save.checkpoint_s");
    assert_close(number(run, "jobs.mm.gib_s"), (1.0 - 10.0 / cycle) * 2e9 / 2_f64.powi(30), 0.02);
}

#[test]
fn a_fault_counts_for_its_share_of_the_horizon() {
    let scenario = "
        paths = ['host']
        horizon = '10 d'
        topology = { gpu.gpu = {}, nvme.ssd.read = '4 GB/s' }
        job.load.threads = 32
        event.slow = { at = '2 d', until = '6 d', device = 'ssd', factor = 0.25 }";
    assert_close(number(&runs_of(scenario, &[])[0], "jobs.load.gib_s"), (0.6 * 4e9 + 0.4 * 1e9) / 2_f64.powi(30), 0.02);
}

const LARGE: &str = "
paths = ['gds']
topology.nodes.client = { count = 2048, machine = { gpu.gpu.count = 8, nic.nic.count = 2 } }
topology.appliance.store = { count = 100, protocol = 'lustre', read = '40 GB/s', write = '20 GB/s', price = 10 }
storage.pool.servers = 'store'
job.save.checkpoint.size = '100 TB'
";

#[test]
fn a_sample_stands_for_the_whole_cluster() {
    let run = &runs_of(LARGE, &["topology.appliance.store.count=128"])[0];
    assert_eq!((&run["method"], &run["jobs"]["save"]["gpus"]), (&Value::from("reduced"), &Value::from(16_384)));
    assert_close(number(run, "jobs.save.checkpoint_s"), 100e12 / (128.0 * 20e9), 0.02);
    assert_close(number(run, "jobs.save.restore_s"), 100e12 / (128.0 * 40e9), 0.02);
    assert_eq!((number(run, "price"), number(run, "jobs.save.usable_bytes")), (1280.0, 128.0 * 250e12));
    assert!(number(run, "jobs.save.write_bytes") < 1e12, "counts are never extrapolated");
}

#[test]
fn a_sample_has_its_share_of_the_uplinks_and_of_a_failed_unit() {
    let uplinks =
        ["topology.fabric.f={ leaf_ports = 32, oversubscription = 200 }", "topology.appliance.store.count=128"];
    // The units' 512 ports of 200 Gb/s fill 16 leaves, each with 4 GB/s of uplink.
    assert_close(number(&runs_of(LARGE, &uplinks)[0], "jobs.save.checkpoint_s"), 100e12 / (16.0 * 4e9), 0.04);
    let failed = [
        "topology.nodes.client.count=32",
        "topology.appliance.store={ count = 4, protocol = 'nfs-rdma' }",
        "storage.pool.failover=true",
        "event.down={ at = 0, device = 'store2' }",
    ];
    assert_close(number(&runs_of(LARGE, &failed)[0], "jobs.save.checkpoint_s"), 100e12 / (3.0 * 20e9), 0.03);
}

#[test]
fn a_barrier_waits_for_the_ranks_that_are_not_simulated() {
    let scenario = "
        paths = ['host']
        topology.nodes.n = { count = 128, machine = { gpu.gpu.count = 8, nvme.ssd.count = 8 } }
        job.train.training = { sample = '4 MB', sample_spread = '2 MB', workers = 1, prefetch = 0, step = '1 ms', request = '64 KiB' }";
    let step = |settings: &[&str]| number(&runs_of(scenario, settings)[0], "jobs.train.step_s");
    let few = step(&["topology.nodes.n.count=4", "method=full"]);
    // The largest of 1,024 normal draws lies 3.25 deviations up, and that of 32 only 2.07.
    assert_close((step(&[]) - 0.001) / (few - 0.001), (4.0 + 2.0 * 3.25) / (4.0 + 2.0 * 2.07), 0.08);
}

const FOUR_NODES: &str = "
paths = ['host']
topology.nodes.client = { count = 4, machine = 'dgx-h100' }
topology.appliance.store = { read = '5 GB/s', write = '5 GB/s' }
storage.data = { servers = 'store', protocol = 'lustre' }
job.train = { storage = 'data', training = { sample = '4 MiB', samples_per_file = 100, batch = 4, step = '200 ms' } }
";
const SAVE: &str = "job.save = { storage = 'data', checkpoint = { size = '200 GB', stalls = 'train', every = '1 h' } }";

#[test]
fn servers_that_are_picked_at_random_and_kept_full_are_simulated_in_full_or_warned_of() {
    let threads = "paths = 'gds'\nduration = '1 s'\njob.load = { size = '1 MiB', threads = 8 }\nstorage.pool.servers = 'store'\n\
        topology.nodes.client = { count = 32, machine = 'dgx-h100' }\n\
        topology.appliance.store = { count = 8, protocol = 'nfs-rdma', read = '40 GB/s' }";
    assert_eq!(runs_of(threads, &[])[0]["method"], "full");
    let large = &runs_of(threads, &["topology.nodes.client.count=2048", "topology.appliance.store.count=512"])[0];
    assert!(large["method"] == "reduced" && large["notes"].to_string().contains("queues drift apart"));
}

#[test]
fn arrivals_wait_as_long_in_a_sample_as_in_the_whole() {
    let open = "paths = 'gds'\nduration = '2 s'\njob.load = { size = '4 MiB', rate = 500 }\nstorage.pool.servers = 'store'\n\
        topology.nodes.client = { count = 16, machine = 'dgx-h100' }\n\
        topology.appliance.store = { count = 8, ports = 8, protocol = 'nfs-rdma', read = '40 GB/s' }";
    let [reduced, full] = ["method=auto", "method=full"].map(|method| runs_of(open, &[method]).remove(0));
    assert_eq!(reduced["method"], "reduced");
    assert_close(number(&reduced, "jobs.load.latency_us.mean"), number(&full, "jobs.load.latency_us.mean"), 0.1);
}

#[test]
fn a_shortened_save_of_one_shard_does_not_magnify_the_reads_that_it_meets() {
    let run = &runs_of(&format!("{FOUR_NODES}{SAVE}"), &["shards=1"])[0];
    assert_eq!(run["method"], "reduced");
    assert_close(number(run, "jobs.save.checkpoint_s"), 200.0 / 5.0, 0.05);
}

#[test]
fn goodput_follows_dalys_formula_where_failures_are_as_frequent_as_checkpoints() {
    let run = &runs_of(&format!("{FOUR_NODES}{SAVE}"), &["failure_every=1 h", "restart=0 s"])[0];
    let [lost, restore] =
        ["checkpoint_lost_s", "restore_s"].map(|key| number(run, &format!("jobs.save.{key}")) / 3600.0);
    assert_close(number(run, "jobs.train.goodput"), 1.0 / (restore.exp() * (1.0 + lost).exp_m1()), 0.01);
}

#[test]
fn a_brief_event_in_the_first_minute_is_not_repeated_all_month() {
    let goodput = |more: &[&str]| number(&runs_of(&format!("{FOUR_NODES}{SAVE}"), more)[0], "jobs.train.goodput");
    let event = "event.slow={device='store',at='10 s',until='50 s',factor=0.1}";
    assert_close(goodput(&[event]), goodput(&[]), 0.001);
}

#[test]
fn early_epochs_wait_while_the_nodes_own_drives_fill() {
    let tiers = "storage.local = { drives = 'ssd', backed_by = 'data' }";
    let settings = ["job.train.storage=local", "job.train.training.batch=32", "dataset=10 TB", "epochs=20"];
    let run = &runs_of(&format!("{FOUR_NODES}{tiers}"), &settings)[0];
    let (computing, reading) = (1e13 / (32.0 * 32.0 * 4_194_304.0) * 0.2, 1e13 / 5e9);
    let in_all: f64 = (0..20).map(|epoch| f64::max(computing, reading * 0.75_f64.powi(epoch))).sum();
    assert_close(number(run, "jobs.train.training_s"), in_all, 0.05);
}

#[test]
fn uplinks_that_only_a_rare_save_fills_still_rule_a_sample_out() {
    let settings = [
        "topology.nodes.client.count=32",
        "topology.appliance.store.count=8",
        "topology.fabric.f={ leaf_ports = 16, oversubscription = 8, routing = 'hashed' }",
        "protocol.lustre={ request = '16 MiB', stripe = '16 MiB' }",
        "job.save.checkpoint={ size = '2 TB', stalls = 'train', restore = false }",
        "job.train.training={ sample = '32 KiB', step = '1 s' }",
    ];
    let notes = runs_of(LARGE, &settings)[0]["notes"].to_string();
    assert!(notes.contains("uplinks are busy"), "{notes}");
}

#[test]
fn a_model_load_from_a_few_of_many_units_is_sampled() {
    let scenario =
        LARGE.replace("job.save.checkpoint.size = '100 TB'", "job.start.model_load = { size = '4 GB', span = 4 }");
    let run = &runs_of(&scenario, &[])[0];
    assert!(run["notes"].to_string().contains("simulated 4 of 2048 GPU nodes"), "{}", run["notes"]);
    // Each of the four files lies on one unit, and 4,096 GPUs read it.
    assert_close(number(run, "jobs.start.load_s"), 4096.0 * 1e9 / 40e9, 0.02);
}
