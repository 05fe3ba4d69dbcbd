//! The clusters that the benchmark runs.

const DGX: &str = "{ base = 'dgx-h100', nic.nic.count = 0 }";

fn cluster(gpus: u32, storage: &str, rest: &str) -> String {
    format!("paths = ['gds']\ntopology.nodes.client = {{ count = {}, machine = {DGX} }}\n{storage}\n{rest}\n", gpus / 8)
}

fn appliances(count: u32, keys: &str) -> String {
    format!("topology.appliance.store = {{ count = {count}, {keys} }}\nstorage.pool.servers = 'store'")
}

fn on_ddn(gpus: u32, jobs: &str) -> String {
    let fabric = "topology.fabric.storage = { leaf_ports = 32, oversubscription = 2 }";
    cluster(gpus, &appliances(gpus / 64, "part = 'ddn-ai400x2'"), &format!("{fabric}\n{jobs}"))
}

pub fn training_405b(gpus: u32) -> String {
    let checkpoint = "job.save.checkpoint = { preset = 'llama3-405b', stalls = 'train', failure_every = '8 h' }";
    on_ddn(gpus, &format!("job.train.training.preset = 'resnet50-h100'\n{checkpoint}"))
}

pub fn kv_cache(gpus: u32) -> String {
    on_ddn(gpus, &format!("job.chat.kv_cache = {{ preset = 'llama3-70b', requests = {} }}", f64::from(gpus) * 0.18))
}

pub fn model_load(gpus: u32) -> String {
    on_ddn(gpus, "job.start.model_load.preset = 'llama3-70b'")
}

/// The same scenario with each node's drives in front of the pool, for all of its `jobs`.
fn on_tiers(scenario: &str, jobs: &[&str]) -> String {
    let tier = "storage.local = { drives = 'ssd', layout = 'striped', backed_by = 'pool' }\n";
    jobs.iter().fold(format!("{scenario}{tier}"), |text, job| format!("{text}job.{job}.storage = 'local'\n"))
}

pub fn training_on_tiers(gpus: u32) -> String {
    let epochs = format!("job.train.training.dataset = '{gpus} TB'\njob.train.training.epochs = 1000\n");
    on_tiers(&(training_405b(gpus) + &epochs), &["train", "save"])
}

pub fn model_load_on_tiers(gpus: u32) -> String {
    on_tiers(&model_load(gpus), &["start"])
}

pub fn kv_cache_on_tiers(gpus: u32) -> String {
    on_tiers(&kv_cache(gpus), &["chat"])
}

/// Every kind of workload on every kind of cluster, each with its name.
pub fn clusters() -> Vec<(String, String)> {
    let nfs = "protocol = 'nfs-rdma', ports = 8, read = '60 GB/s', write = '30 GB/s'";
    let neighbours = format!("topology.nodes.more = {{ count = 8, machine = {DGX} }}");
    let oversubscribed = "topology.fabric.storage = { leaf_ports = 32, oversubscription = 16 }";
    let failed = "storage.pool.protection = '2+1'\nevent.down = { at = 0, device = 'store1' }";
    let servers = "topology.nodes.server = { count = 8, machine = 'nvmeof-target' }\n\
                   storage.pool = { servers = 'server', protocol = 'nvmeof-rdma' }";
    let systems = [
        ("lustre", 1024, appliances(16, "part = 'ddn-ai400x2'"), ""),
        ("weka", 256, appliances(8, "protocol = 'weka', ports = 4, read = '70 GB/s', write = '25 GB/s'"), ""),
        ("gpfs", 512, appliances(16, "protocol = 'gpfs', ports = 4, read = '80 GB/s', write = '50 GB/s'"), ""),
        ("unequal groups", 128, appliances(6, nfs), &*neighbours),
        ("oversubscribed", 256, appliances(8, nfs), oversubscribed),
        ("a failed server", 256, appliances(4, nfs), failed),
        ("servers", 128, servers.to_owned(), ""),
        ("local drives", 64, "storage.pool.drives = 'ssd'".to_owned(), ""),
    ];
    let mut clusters = Vec::new();
    for (system, gpus, storage, rest) in systems {
        // The smaller the cluster, the longer it must run before it is worth reducing.
        let (each, llm) = (f64::from(gpus), "{ sample = '32 KiB', samples_per_file = 10000, batch = 2, step = '1 s' }");
        let workloads = [
            ("threads", "duration = '3 s'\njob.load = { size = '1 MiB', threads = 8 }".to_owned()),
            (
                "training",
                format!(
                    "job.train.training = {{ sample = '{} MB', sample_spread = '{} MB', batch = 4, step = '{} ms', request = '1 MiB', steps = 60 }}",
                    8192 / gpus,
                    3000 / gpus,
                    25_000 / gpus
                ),
            ),
            (
                "checkpoint",
                format!(
                    "job.train.training = {llm}\njob.save.checkpoint = {{ size = '1.2 TB', stalls = 'train', every = '10 min' }}"
                ),
            ),
            (
                "model load",
                format!("job.start.model_load = {{ size = '{} GB', span = 8, readers = 4 }}", 16_384 / gpus),
            ),
            (
                "kv cache",
                format!(
                    "job.chat.kv_cache = {{ preset = 'llama3-8b', tokens = 4096, requests = {}, popularity = 0.5 }}\nduration = '{} s'",
                    each * 0.5,
                    8192 / gpus
                ),
            ),
            (
                "arrivals",
                format!(
                    "duration = '{} ms'\njob.load = {{ size = '256 KiB', rate = 1500, op = 'randread' }}",
                    1_500_000 / gpus
                ),
            ),
        ];
        let named =
            |(workload, jobs)| (format!("{workload}, {system}"), cluster(gpus, &storage, &format!("{rest}\n{jobs}")));
        clusters.extend(workloads.map(named));
    }
    clusters
}
