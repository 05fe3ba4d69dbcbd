//! Small systems drawn at random, over every path, protocol and layout.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

pub const PATHS: [&str; 13] = [
    "gds",
    "bounce",
    "compat",
    "page-cache",
    "host",
    "host-page-cache",
    "pageable",
    "pipelined",
    "gds-batch",
    "gds-stream",
    "gds-callback",
    "p2pdma",
    "tcp",
];
pub const PROTOCOLS: [&str; 14] = [
    "nvmeof-rdma",
    "nvmeof-tcp",
    "nfs-rdma",
    "nfs-tcp",
    "nfs41-rdma",
    "lustre",
    "lustre-efa",
    "lustre-tcp",
    "gpfs",
    "weka",
    "beegfs",
    "smb-direct",
    "s3-rdma",
    "s3-tcp",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Local,
    Servers,
    Appliance,
}

#[derive(Clone, Debug)]
pub struct System {
    pub path: &'static str,
    pub place: Place,
    pub protocol: &'static str,
    pub layout: &'static str,
    pub clients: u32,
    pub gpus: u32,
    pub cores: u32,
    pub nic_gb: u32,
    /// Local drives, servers of two drives, or units.
    pub stores: u32,
    /// What a drive or a unit reads and writes.
    pub store_gb_s: u32,
}

#[derive(Clone, Debug)]
pub struct Load {
    pub op: &'static str,
    pub kib: u32,
    pub threads: u32,
}

prop_compose! {
    pub fn system()(
        path in select(&PATHS[..]), place in select(&[Place::Local, Place::Servers, Place::Appliance][..]),
        protocol in select(&PROTOCOLS[..]), layout in select(&["nearest", "striped", "random"][..]),
        clients in 1..=2_u32, gpus in 1..=2_u32, cores in select(&[4, 8, 32][..]), nic_gb in select(&[25, 100][..]),
        stores in 1..=4_u32, store_gb_s in 1..=5_u32,
    ) -> System {
        System { path, place, protocol, layout, clients, gpus, cores, nic_gb, stores, store_gb_s }
    }
}

prop_compose! {
    pub fn load()(
        op in select(&["read", "write", "randread", "randwrite", "randrw"][..]),
        kib in select(&[16, 128, 1024, 4096][..]), threads in select(&[2, 4, 6, 16][..]),
    ) -> Load {
        Load { op, kib, threads }
    }
}

/// A job of each kind that ends by itself.
pub fn finite_job() -> impl Strategy<Value = &'static str> {
    select(
        &[
            "threads = 8, total = '24 MiB'",
            "training = { sample = '3 MB', batch = 4, step = '1 ms', steps = 12 }",
            "checkpoint = { size = '400 MB', request = '2 MiB' }",
            "model_load = { size = '200 MB', request = '1 MiB' }",
            "kv_cache = { token = '4 KiB', tokens = 1024, requests = '20 k/s', count = 100 }",
        ][..],
    )
}

impl Load {
    pub fn keys(&self) -> String {
        format!("op = '{}', size = '{} KiB', threads = {}", self.op, self.kib, self.threads)
    }
}

impl System {
    /// Its tables, one to a line.
    pub fn tables(&self) -> Vec<String> {
        let Self { path, protocol, layout, clients, gpus, cores, nic_gb, stores, store_gb_s, .. } = self;
        let rates = format!("read = '{store_gb_s} GB/s', write = '{store_gb_s} GB/s'");
        let remote = format!("servers = 'store', protocol = '{protocol}', ");
        let (drives, servers, store) = match self.place {
            Place::Local => (*stores, "", String::new()),
            Place::Servers => (
                0,
                &*remote,
                format!(
                    "topology.nodes.store = {{ count = {stores}, machine = {{ nic.nic.rate = '{nic_gb} Gb/s', nvme.ssd = {{ count = 2, {rates} }} }} }}"
                ),
            ),
            Place::Appliance => (
                0,
                &*remote,
                format!("topology.appliance.store = {{ count = {stores}, rate = '{nic_gb} Gb/s', {rates} }}"),
            ),
        };
        vec![
            format!("paths = '{path}'"),
            format!(
                "topology.nodes.client = {{ count = {clients}, machine = {{ socket.cpu.cores = {cores}, switch.sw = {{}}, \
                 gpu.gpu = {{ count = {gpus}, on = 'sw' }}, nic.nic = {{ count = 2, on = 'sw', rate = '{nic_gb} Gb/s' }}, \
                 nvme.ssd = {{ count = {drives}, on = 'sw', {rates} }}, software.dirty_limit = '16 MiB' }} }}"
            ),
            store,
            format!("storage.data = {{ {servers}layout = '{layout}', stripe = '256 KiB' }}"),
        ]
    }

    pub fn run(&self, more: &str) -> Value {
        run_of(&format!("{}\n{more}", self.tables().join("\n")))
    }

    /// What all its drives or units deliver, in GB/s.
    pub fn storage_gb_s(&self) -> f64 {
        let copies = match self.place {
            Place::Local => self.clients,
            Place::Servers => 2,
            Place::Appliance => 1,
        };
        f64::from(copies * self.stores * self.store_gb_s)
    }

    /// Whether writes can run ahead of the storage, or reads ahead of the application.
    pub fn is_buffered(&self) -> bool {
        self.path.contains("page")
    }
}

pub fn run_of(text: &str) -> Value {
    let results =
        gdssim::Scenario::from_toml(text).and_then(|scenario| scenario.run()).unwrap_or_else(|error| panic!("{error}"));
    serde_json::from_str::<Value>(&results.to_json()).unwrap()["runs"][0].take()
}
