//! Any valid scenario ends, conserves bytes, and reports nothing absurd.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::random_system::{PATHS, PROTOCOLS};
use super::*;

const REQUESTS: u64 = 6;

prop_compose! {
    fn machine()(
        sockets in 1..=2_u32, switches in 1..=3_u32, gpus in 1..=3_u32, drives in 1..=5_u32, nics in 1..=3_u32, cores in 1..=8_u32,
        drives_on in select(&["sw", "cpu"][..]), bar1 in select(&["41 MiB", "64 MiB", "64 GiB"][..]), flags in any::<[bool; 6]>(),
    ) -> (String, u32) {
        let [acs, routing, polling, nvidia_fs, nvlink, unaligned] = flags;
        let text = format!(
            "{{ socket.cpu = {{ count = {sockets}, cores = {cores} }}, switch.sw = {{ count = {switches}, on = 'cpu' }}, \
             gpu.gpu = {{ count = {gpus}, on = 'sw', bar1 = '{bar1}' }}, nvme.ssd = {{ count = {drives}, on = '{drives_on}' }}, \
             nic.nic = {{ count = {nics}, on = 'sw' }}, nvlink.all.links = {}, platform.acs = {acs}, \
             software = {{ polling = {polling}, nvidia_fs = {nvidia_fs} }}, \
             cufile = {{ rdma_dynamic_routing = {routing}, posix_unaligned_writes = {unaligned} }} }}",
            u32::from(nvlink)
        );
        (text, gpus)
    }
}

fn storage() -> impl Strategy<Value = String> {
    let place = prop_oneof![
        Just(String::new()),
        (select(&PROTOCOLS[..]), select(&["server", "box"][..]))
            .prop_map(|(protocol, servers)| format!("servers = '{servers}', protocol = '{protocol}', "))
    ];
    (place, select(&["nearest", "striped", "random"][..]), select(&["none", "8+2", "3x"][..])).prop_map(
        |(place, layout, protection)| {
            format!(
                "{{ {place}layout = '{layout}', stripe = '128 KiB', protection = '{protection}', timeout = '1 ms' }}"
            )
        },
    )
}

fn assert_sane(value: &Value, key: &str) {
    match value {
        Value::Object(entries) => entries
            .iter()
            .filter(|(key, _)| !["intervals", "trust"].contains(&key.as_str()))
            .for_each(|(key, inner)| assert_sane(inner, key)),
        Value::Array(items) => items.iter().for_each(|item| assert_sane(item, key)),
        // JSON has no NaN or infinity, and prints them as null. Only a pool has no rate.
        Value::Null => assert_eq!(key, "gib_s"),
        Value::Number(number) => {
            let limit = if ["utilisation", "peak", "share"].contains(&key) { 1.0 } else { f64::MAX };
            assert!((0.0..=limit).contains(&number.as_f64().unwrap()), "{key} is {number}");
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_valid_scenario_ends_and_conserves_bytes(
        (machine, gpus) in machine(), storage in storage(), path in select(&PATHS[..]),
        op in select(&["read", "write", "randread", "randwrite", "randrw"][..]),
        size in prop_oneof![1..20_000_u64, (1..5000_u64).prop_map(|pages| pages * 4096)], threads in 1..=5_u64,
        buffer in select(&["registered", "unregistered", "registered-each-time"][..]),
        failing in proptest::option::weighted(0.3, select(&["client.ssd0", "client.nic0", "server0", "box1", "spine"][..])),
    ) {
        let event = failing.map_or(String::new(), |device| format!("event.e = {{ device = '{device}', at = '200 us', until = '5 ms' }}"));
        let text = format!(
            "paths = '{path}'\nstorage.s = {storage}\n{event}\ntopology.fabric.f = {{ leaf_ports = 2, routing = 'hashed' }}\n\
             topology.nodes.client.machine = {machine}\ntopology.appliance.box.count = 2\n\
             topology.nodes.server = {{ count = 2, machine = {{ nic.nic.count = 2, nvme.ssd.count = 2 }} }}\n\
             job.load = {{ op = '{op}', size = '{size} B', threads = {threads}, total = '{} B', buffer = '{buffer}' }}",
            size * REQUESTS
        );
        let results: Value = serde_json::from_str(&gdssim::Scenario::from_toml(&text).unwrap().run().unwrap().to_json()).unwrap();
        let run = &results["runs"][0];
        assert_sane(run, "");
        let [ios, failed, read, written] = ["ios", "failed", "read_bytes", "write_bytes"].map(|key| job(run)[key].as_u64().unwrap());
        prop_assert_eq!(ios + failed, u64::from(gpus) * threads * REQUESTS);
        prop_assert_eq!(read + written, ios * size);
        prop_assert_eq!(job(run)["routes"].as_object().unwrap().values().map(|ios| ios.as_u64().unwrap()).sum::<u64>(), ios);
        prop_assert!(failing.is_some() || failed == 0);
        if !path.starts_with("host") {
            let into_gpus = traffic(run, |name| name.starts_with("client.gpu") && name.ends_with("link down"));
            prop_assert!(into_gpus * number(run, "simulated_s") * f64::from(1 << 30) >= read as f64 * 0.999);
        }
    }
}
