//! The software's own limits, added to the hardware's inventory when a job first needs them.

use std::collections::HashMap;

use super::node::NodeRef;
use super::storage::{Remote, Storage};
use crate::engine::{LinkId, PoolId};
use crate::topology::{DeviceId, Host, Inventory, ResourceGroup, ResourceKind, Topology};
use crate::units::Bytes;

/// The grain in which dirty pages are counted.
pub const PAGE: Bytes = Bytes::kib(4);
/// Above this many pairs of client and server, a client's limits are pooled over its servers.
const MAX_PAIRS: usize = 1 << 18;

/// The limits that a mount puts on one client, side by side for its servers.
#[derive(Clone, Copy, Default)]
pub struct Mount {
    slots: Option<PoolId>,
    connections: Option<LinkId>,
    /// The first of the client's kernel threads, and how many there are.
    pub threads: Option<(PoolId, u32)>,
    /// 1 if each server has its own, and 0 if they share.
    stride: u32,
}

impl Mount {
    pub fn slots(&self, server: u32) -> Option<PoolId> {
        self.slots.map(|first| PoolId(first.0 + server * self.stride))
    }

    pub fn connections(&self, server: u32) -> Option<LinkId> {
        self.connections.map(|first| LinkId(first.0 + server * self.stride))
    }
}

pub struct Pools {
    pub inventory: Inventory,
    /// The first pool of a group's class, by group, device, kind and a qualifier.
    known: HashMap<(u32, Option<DeviceId>, ResourceKind, String), u32>,
}

impl Pools {
    pub fn new(topology: &Topology) -> Self {
        Self { inventory: topology.inventory.clone(), known: HashMap::new() }
    }

    /// A pool of a node or of one of its devices, which all jobs share. `which` tells apart several of one kind.
    pub fn shared(
        &mut self,
        node: NodeRef,
        device: Option<DeviceId>,
        kind: ResourceKind,
        which: &str,
        tokens: u32,
    ) -> PoolId {
        let first = self.known.entry((node.host.group, device, kind, which.to_owned())).or_insert_with(|| {
            let mut class = node.group.class(kind, device);
            class.device = format!("{} {which}", class.device).trim().to_owned();
            self.inventory.add_pools(class, tokens).0
        });
        PoolId(*first + node.host.index)
    }

    /// A row of `count` pools that belong to one job.
    pub fn of_job(&mut self, job: &str, kind: ResourceKind, count: u32, tokens: u32) -> PoolId {
        self.inventory
            .add_pools(ResourceGroup { owner: format!("job {job}"), count, ..ResourceGroup::new(kind, "", "") }, tokens)
    }

    /// The limits of `client` on `storage`. Slots are left out if its `most_rpcs` could never fill them.
    pub fn mount(&mut self, client: NodeRef, storage: &Storage, remote: &Remote, most_rpcs: u64) -> Mount {
        let (protocol, servers) = (&remote.protocol, remote.servers.len() as u32);
        let paired = client.group.count as usize * servers as usize <= MAX_PAIRS;
        let (per_client, pooled) = if paired { (servers, 1) } else { (1, servers) };
        let Host { group, index } = client.host;
        let class = |kind| ResourceGroup {
            device: storage.name.clone(),
            family: storage.name.clone(),
            per_number: per_client,
            count: client.group.count * per_client,
            ..client.group.class(kind, None)
        };
        let mut first = |kind, add: &dyn Fn(&mut Inventory) -> u32| {
            *self.known.entry((group, None, kind, storage.name.clone())).or_insert_with(|| add(&mut self.inventory))
                + index * per_client
        };
        let tokens = protocol.in_flight.saturating_mul(protocol.connections.value);
        let slots = (most_rpcs > tokens.into()).then(|| {
            let kind = ResourceKind::Slots;
            PoolId(first(kind, &|inventory| inventory.add_pools(class(kind), tokens.saturating_mul(pooled)).0))
        });
        let connections = protocol.connection_rate.map(|rate| {
            let (kind, capacity) =
                (ResourceKind::Connection, rate * (f64::from(protocol.connections.value) * f64::from(pooled)));
            LinkId(first(kind, &|inventory| inventory.add_links(class(kind), capacity).0))
        });
        let threads = protocol.client_threads.as_ref().map(|count| {
            let (kind, count) = (ResourceKind::ClientThreads, count.value.min(client.machine.cores()));
            let class = ResourceGroup { per_number: count, count: client.group.count * count, ..class(kind) };
            let first = self
                .known
                .entry((group, None, kind, storage.name.clone()))
                .or_insert_with(|| self.inventory.add_pools(class, 1).0);
            (PoolId(*first + index * count), count)
        });
        Mount { slots, connections, threads, stride: paired.into() }
    }
}
