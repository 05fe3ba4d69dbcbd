//! The limits that a mount puts on a client.

use crate::engine::{LinkId, PoolId};
use crate::path::node::NodeRef;
use crate::path::pools::Pools;
use crate::path::storage::backend::{Remote, Storage};
use crate::topology::{ResourceGroup, ResourceKind};
use crate::units::Rate;

/// Above this many pairs of client and server, a client's limits are pooled over its servers.
const MAX_PAIRS: usize = 1 << 18;

/// The limits that a mount puts on one client, side by side for its servers.
#[derive(Clone, Copy, Default)]
pub struct Mount {
    /// Its node's number among all clients, which picks a server's NIC where there is no multipath.
    pub number: u32,
    pub slots: Option<PoolId>,
    pub session: Option<PoolId>,
    pub connections: Option<LinkId>,
    /// The service's limit for one client: for RDMA into host memory, for RDMA into GPU memory, and for TCP; and
    /// that of its cache.
    pub limits: [Option<LinkId>; 4],
    /// The first of the client's kernel threads, and how many there are.
    pub threads: Option<(PoolId, u32)>,
    /// 1 if each server has its own, and 0 if they share.
    pub stride: u32,
}

impl Mount {
    pub fn slots(&self, server: u32) -> Option<PoolId> {
        self.slots.map(|first| PoolId(first.0 + server * self.stride))
    }

    pub fn connections(&self, server: u32) -> Option<LinkId> {
        self.connections.map(|first| LinkId(first.0 + server * self.stride))
    }
}

impl Pools {
    /// The limits of `client` on `storage`. Slots are left out if its `most_rpcs` could never fill them.
    pub fn mount(
        &mut self,
        client: NodeRef,
        storage: &Storage,
        remote: &Remote,
        most_rpcs: u64,
        limits: [Option<Rate>; 3],
    ) -> Mount {
        let (protocol, servers) = (&remote.protocol, remote.servers.len() as u32);
        let paired = client.group.count as usize * servers as usize <= MAX_PAIRS;
        let (per_client, pooled) = if paired { (servers, 1) } else { (1, servers) };
        let row = |kind, each: u32| ResourceGroup {
            device: storage.name.clone(),
            family: storage.name.clone(),
            per_number: each,
            count: client.group.count * each,
            ..client.group.class(kind, None)
        };
        let mut pools = |kind, each, tokens| {
            PoolId(
                self.first_of(client, None, kind, &storage.name, |all| all.add_pools(row(kind, each), tokens).0)
                    + client.host.index * each,
            )
        };
        let tokens = protocol.in_flight.saturating_mul(protocol.connections.value);
        let slots =
            (most_rpcs > tokens.into()).then(|| pools(ResourceKind::Slots, per_client, tokens.saturating_mul(pooled)));
        let session = protocol.session_slots.as_ref().map(|slots| pools(ResourceKind::SessionSlots, 1, slots.value));
        let of_connections = protocol.thread_per_connection.then(|| protocol.connections.value.saturating_mul(servers));
        let threads = protocol
            .client_threads
            .as_deref()
            .copied()
            .or(of_connections)
            .map(|count| count.min(client.machine.cores()));
        let threads = threads.map(|count| (pools(ResourceKind::ClientThreads, count, 1), count));
        let connections = protocol.connection_rate.map(|rate| {
            let (kind, capacity) =
                (ResourceKind::Connection, rate * (f64::from(protocol.connections.value) * f64::from(pooled)));
            let first = self
                .first_of(client, None, kind, &storage.name, |all| all.add_links(row(kind, per_client), capacity).0);
            LinkId(first + client.host.index * per_client)
        });
        let mut limit = |which: &str, rate: Option<Rate>| {
            let (kind, rate) = (ResourceKind::ClientLimit, rate?);
            let class = ResourceGroup { family: format!("{} {which}", storage.name), ..row(kind, 1) };
            let first = self.first_of(client, None, kind, &class.family.clone(), |all| all.add_links(class, rate).0);
            Some(LinkId(first + client.host.index))
        };
        let limits = [
            limit("host", limits[0]),
            limit("gds", limits[1]),
            limit("tcp", limits[2]),
            limit("cache", protocol.buffered_rate),
        ];
        Mount { number: 0, limits, slots, session, connections, threads, stride: paired.into() }
    }
}
