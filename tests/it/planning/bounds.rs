//! Closed-form bounds on jobs with tiers: worked out by hand, and never below what a run delivers.

use crate::support::{Sandbox, assert_close, number};

/// One node, whose 4 GB/s drive holds 100 GB in front of appliance units that read 1 GB/s and write 0.5 GB/s.
const TIERS: &str = "
    paths = ['host']
    topology.nodes.client.machine = { gpu.gpu.count = 4, nvme.ssd = { read = '4 GB/s', write = '4 GB/s' }, nic.nic = {} }
    topology.appliance.store = { count = 1, protocol = 'nfs-rdma', read = '1 GB/s', write = '0.5 GB/s', price = 1 }
    storage.pool.servers = 'store'
    storage.local = { drives = 'ssd', backed_by = 'pool', capacity = '100 GB' }
    plan.model_error = 0
    plan.seeds = 1
    plan.runners_up = 0
    plan.choose.'topology.appliance.store.count' = [1, 2]
";

/// The bound with one unit, which must be ruled out unsimulated; and the bound and the simulated value with two.
fn bounds_and_value(job: &str, target: &str) -> (f64, f64, f64) {
    let answer =
        Sandbox::new().write("a.toml", format!("{TIERS}{job}\nplan.target.{target}")).json(&["plan", "a.toml"]);
    assert_eq!(answer["candidates"][0]["status"], "pruned");
    let [one, two] = ["candidates.0.bounds.0", "candidates.1.bounds.0"].map(|key| number(&answer, key));
    (one, two, number(&answer, "design.targets.0.value"))
}

#[test]
fn a_checkpoint_is_durable_no_sooner_than_it_is_written_and_drained() {
    let job = "job.save = { storage = 'local', checkpoint.size = '1 GB' }";
    let (one, two, value) = bounds_and_value(job, "checkpoint_time = '2 s'");
    assert_close(one, 0.25 + 2.0, 0.05);
    assert_close(two, 0.25 + 1.0, 0.1);
    assert!(value >= two, "{value}");
}

#[test]
fn threads_go_no_faster_than_their_misses_are_served() {
    // A quarter of the 400 GB is in the tier.
    let job = "job.load = { storage = 'local', op = 'randread', threads = 25, file_size = '4 GB' }";
    let (one, two, value) = bounds_and_value(job, "throughput = '2 GB/s'");
    assert_close(one, 1e9 / 0.75 / f64::from(1 << 30), 0.02);
    assert!(value <= two * 1.05, "{value} against {two}");
}

#[test]
fn training_waits_for_its_cold_epoch_however_fast_the_later_ones_are() {
    // It asks for 3.2 GB/s. The first epoch takes 3.2 times its compute, and the second comes from the drive.
    let job = "job.train.storage = 'local'\n\
               job.train.training = { sample = '4 MB', batch = 20, step = '100 ms', dataset = '90 GB', epochs = 2 }";
    let (one, two, value) = bounds_and_value(job, "gpu_utilisation = 0.6");
    assert_close(one, 2.0 / (3.2 + 1.0), 0.02);
    assert!(value <= two * 1.05, "{value} against {two}");
}
