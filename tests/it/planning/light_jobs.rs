//! The two shortcuts that a reduced run takes beside a light training job, against the full run.

use crate::support::{assert_close, number, runs_of};

/// Training that reads 32 KiB at a time, beside its own checkpoints of large requests, which pass through a tier.
const CLUSTER: &str = "
    paths = ['host']
    horizon = '150 s'
    topology.nodes.client = { count = 32, machine = { gpu.gpu.count = 4, nvme.ssd = {}, nic.nic = {} } }
    topology.appliance.store = { count = 4, protocol = 'nfs-rdma', read = '20 GB/s', write = '10 GB/s' }
    storage.pool = { servers = 'store', layout = 'striped' }
    storage.local = { drives = 'ssd', backed_by = 'pool' }
    job.train.storage = 'local'
    job.train.training = { sample = '32 KiB', batch = 64, step = '1 s', steps = 8, dataset = '4 GB' }
    job.save.storage = 'local'
    job.save.checkpoint = { size = '64 GB', stalls = 'train', every = '20 s' }
";

#[test]
fn whole_transfers_and_one_save_for_all_passes_give_the_figures_of_a_full_run() {
    let [reduced, full] = ["method=auto", "method=full"].map(|method| runs_of(CLUSTER, &[method]).remove(0));
    assert!(reduced["notes"].to_string().contains("8 of 32 GPU nodes"), "{}", reduced["notes"]);
    let figures = ["train.gpu_utilisation", "train.goodput", "train.tiers.local.hit_ratio", "save.checkpoint_s"];
    for key in figures.map(|figure| format!("jobs.{figure}")) {
        assert_close(number(&reduced, &key), number(&full, &key), 0.01);
    }
    // A quarter of the nodes make a quarter of the writes, in one of the two passes.
    assert_close(number(&reduced, "jobs.save.writes"), number(&full, "jobs.save.writes") / 4.0 / 2.0, 0.01);
}
