//! Routes that are copied from templates and outlines, against routes that are written stage by stage.

use std::collections::BTreeSet;

use crate::path::twin::REUSED;
use crate::scenario::{Document, built_in_names};
use crate::sim::{Options, run};

/// Holds every run of `document` to its twin, and gives the kinds of thing that were reused.
fn compare(name: &str, document: &Document) -> BTreeSet<&'static str> {
    let (scenario, mut kinds) = (document.check().unwrap(), BTreeSet::new());
    for &path in &scenario.spec.paths {
        let [copied, written] = [Some(BTreeSet::new()), None].map(|reused| {
            REUSED.set(reused);
            let run = run(&scenario, path, &Options { brief: true, ..Options::default() });
            kinds.extend(REUSED.take().into_iter().flatten());
            run.map(|run| serde_json::to_string(&run).unwrap()).map_err(|error| error.to_string())
        });
        assert!(copied == written, "{name}, on path {path}");
    }
    kinds
}

#[test]
fn the_shipped_scenarios_give_the_same_bytes_with_every_route_written_anew() {
    // Their time would go into the same routes as the others have.
    let large = ["1024-gpus", "growing-cluster", "three-quotes"];
    let mut kinds = BTreeSet::new();
    for name in built_in_names().into_iter().filter(|name| !large.contains(name)) {
        for (_, document) in Document::open(name).unwrap().variants().unwrap() {
            kinds.extend(compare(name, &document));
        }
    }
    assert_eq!(Vec::from_iter(kinds), ["ByDrive", "DriveShape", "ExchangeShape", "Outline"]);
}

#[test]
fn so_do_mixed_requests_on_every_path_and_kind_of_storage() {
    let servers = "topology.nodes.server = { count = 3, machine = 'nvmeof-target' }\nstorage.pool.servers = 'server'";
    let units = "topology.appliance.store = { count = 3, part = 'ddn-ai400x2' }\nstorage.pool.servers = 'store'";
    let storages = [
        "storage.pool = { drives = 'ssd', layout = 'striped' }".to_owned(),
        format!("{servers}\nstorage.pool.protocol = 'nvmeof-rdma'"),
        format!("{servers}\nstorage.pool.protocol = 'nvmeof-tcp'"),
        format!("{servers}\nstorage.pool.protocol = 'nfs-rdma'\nstorage.pool.protection = '2+1'"),
        format!("{units}\nstorage.pool.failover = true\nevent.down = {{ at = '2 ms', device = 'store1' }}"),
    ];
    for storage in storages {
        let text = format!(
            "duration = '5 ms'\npaths = ['gds', 'bounce', 'host', 'page-cache']\n\
             topology.nodes.client = {{ count = 3, machine = 'dgx-a100' }}\n\
             topology.fabric.storage.leaf_ports = 8\n{storage}\n\
             job.small = {{ storage = 'pool', op = 'randread', size = '16 KiB', threads = 2 }}\n\
             job.large = {{ storage = 'pool', op = 'read', size = '4 MiB', threads = 2 }}\n\
             job.writes = {{ storage = 'pool', op = 'write', size = '256 KiB', threads = 2 }}"
        );
        let document = Document::parse(&crate::input::Source::inline("twin", &text)).unwrap();
        assert!(!compare(&storage, &document).is_empty(), "{storage}");
    }
}
