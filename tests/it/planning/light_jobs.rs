//! The two shortcuts that a reduced run takes beside a light training job, against the full run.

use serde_json::Value;

use crate::support::{assert_close, number, runs_of};

/// Training that reads 32 KiB at a time, beside its own checkpoints of large requests, which pass through a tier.
const CLUSTER: &str = "
    paths = ['host']
    horizon = '150 s'
    topology.nodes.client = { count = 16, machine = { gpu.gpu.count = 4, nvme.ssd = {}, nic.nic = {} } }
    topology.appliance.store = { count = 4, protocol = 'nfs-rdma', read = '10 GB/s', write = '5 GB/s' }
    storage.pool.servers = 'store'
    storage.local = { drives = 'ssd', backed_by = 'pool' }
    job.train.storage = 'local'
    job.train.training = { sample = '32 KiB', batch = 8, step = '1 s', steps = 8, dataset = '4 GB' }
    job.save.storage = 'local'
    job.save.checkpoint = { size = '24 GB', stalls = 'train', every = '20 s' }
";

fn assert_agree(reduced: &Value, full: &Value) {
    assert_eq!(reduced["method"], "reduced");
    let figures = ["train.gpu_utilisation", "train.goodput", "train.tiers.local.hit_ratio", "save.checkpoint_s"];
    for key in figures.map(|figure| format!("jobs.{figure}")) {
        assert_close(number(reduced, &key), number(full, &key), 0.03);
    }
}

#[test]
fn whole_transfers_and_one_save_for_all_passes_give_the_figures_of_a_full_run() {
    let [reduced, full] = ["method=auto", "method=full"].map(|method| runs_of(CLUSTER, &[method]).remove(0));
    assert_agree(&reduced, &full);
    // The sample has half of the nodes, so without the reuse it would make half of the writes.
    let [few, all] = [&reduced, &full].map(|run| number(run, "jobs.save.writes"));
    assert!(few < all / 4.0, "{few} against {all}");
}
