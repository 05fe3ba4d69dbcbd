//! Plans the route of every I/O of a run.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rustc_hash::FxHashMap;

use super::bar1::Bar1Usage;
use super::builder::RouteBuilder;
use super::client::{Client, CufilePools};
use super::drive::WriteState;
use super::node::{Nics, NodeRef};
use super::pools::{PAGE, Pools};
use super::profile::IoProfile;
use super::setup::ClientSetup;
use super::{Detour, Path, Request, RouteKind};
use crate::engine::{LinkId, PoolId, Route};
use crate::input::Result;
use crate::topology::{Inventory, ResourceKind, Topology};
use crate::units::{Bytes, Time};

/// The most pieces that the requests in flight may be cut into, over all of a job's GPUs.
const MAX_PIECES: f64 = 8e6;

/// What became of a request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Routed {
    pub kind: RouteKind,
    pub detour: Option<Detour>,
    /// Payload that the client's cores copy.
    pub copied: Bytes,
    /// A failed device is in its way, so its route only waits for the timeout.
    pub lost: bool,
}

/// A job, seated.
pub(super) struct Job<'t> {
    pub profile: IoProfile<'t>,
    pub clients: Vec<Client<'t>>,
    pub servers: Vec<Server<'t>>,
    /// One for each seat: the thread that submits its batches or posts its messages.
    pub submitters: Option<PoolId>,
    /// One for each seat: its queue pairs' outstanding reads.
    pub reads: Option<PoolId>,
    /// One for each thread of each seat: held while the kernel reads ahead.
    pub read_ahead: Option<PoolId>,
    /// Each seat's node's dirty pages.
    pub dirty: Vec<PoolId>,
}

pub(super) struct Server<'t> {
    pub node: NodeRef<'t>,
    /// By fabric.
    pub nics: Vec<Nics<'t>>,
    pub threads: Option<PoolId>,
}

/// What changes from one I/O to the next.
pub(super) struct State {
    pub rng: Xoshiro256PlusPlus,
    /// Whose turn it is among equal choices: for each job, two for each seat and then one for each server.
    pub turns: Vec<Vec<u32>>,
    /// By the drive's flash link.
    pub write_states: FxHashMap<LinkId, WriteState>,
    pub drives_start_full: bool,
    /// How many failures hold each link down. Empty while nothing has failed.
    pub down: Vec<u32>,
    /// Routes are being sampled for a closed form: random choices rotate instead, and background work is done inline.
    pub sampled: Option<usize>,
}

pub struct Router<'t> {
    topology: &'t Topology,
    /// The hardware's resources and the software's.
    pub inventory: Inventory,
    /// Fallbacks that the user should hear of.
    pub notes: Vec<String>,
    jobs: Vec<Job<'t>>,
    bar1: Bar1Usage,
    state: State,
}

impl<'t> Router<'t> {
    pub fn new(topology: &'t Topology, profiles: Vec<IoProfile<'t>>, seed: u64) -> Result<Self> {
        let (mut pools, mut bar1, mut notes) = (Pools::new(topology), Bar1Usage::default(), Vec::new());
        let mut jobs = Vec::new();
        for profile in profiles {
            let mut setup = ClientSetup {
                topology,
                profile: &profile,
                pools: &mut pools,
                bar1: &mut bar1,
                notes: &mut notes,
                ranked: Default::default(),
            };
            let clients = (0..profile.gpus.len()).map(|index| setup.client(index)).collect::<Result<_>>()?;
            jobs.push(Job::new(topology, profile, clients, &mut pools)?);
        }
        for job in jobs.iter_mut().filter(|job| job.profile.path.uses_cufile() && job.profile.storage.is_some()) {
            for client in &mut job.clients {
                client.cufile = Some(CufilePools::new(client, &mut pools, &bar1));
            }
        }
        let state = State::new(&jobs, seed);
        Ok(Self { topology, inventory: pools.inventory, notes, jobs, bar1, state })
    }

    /// Typical routes of one of a job's GPUs, which together cover its drives and NICs evenly, up to `most`.
    /// Call [`Self::restart`] before a run.
    pub fn sample(&mut self, job: usize, typical: Request, most: usize) -> Result<Vec<Route>> {
        let Job { profile, clients, .. } = &self.jobs[job];
        let client = &clients[typical.gpu as usize];
        let targets = profile
            .storage
            .and_then(|storage| storage.remote.as_ref())
            .map_or(client.drives.len(), |remote| remote.targets.len());
        let server_nics = self.jobs[job].servers.first().map_or(1, |server| server.node.group.ports.len());
        let nics = client.end.nics.preferred.max(server_nics);
        let count = if targets.is_multiple_of(nics) { targets } else { targets * nics }.max(nics).min(most);
        let step =
            profile.storage.map_or(typical.size, |storage| Bytes(typical.size.0.next_multiple_of(storage.stripe.0)));
        self.state.sampled.get_or_insert(0);
        let route_of = |index: u32| {
            let (mut route, request) =
                (Route::default(), Request { thread: index, offset: typical.offset + step * index.into(), ..typical });
            self.plan(job, &request, Time::ZERO, &mut route, &mut Route::default()).map(|_| route)
        };
        (0..count as u32).map(route_of).collect()
    }

    /// Whether a drive was written at a burst rate that it cannot keep up.
    pub fn ended_in_burst(&self) -> bool {
        self.state.write_states.values().any(WriteState::in_burst)
    }

    /// Forgets the I/Os planned so far.
    pub fn restart(&mut self, seed: u64) {
        self.state = State { drives_start_full: self.state.drives_start_full, ..State::new(&self.jobs, seed) };
    }

    /// Skips the burst of every drive, for a run that is after the steady state.
    pub fn fill_write_buffers(&mut self) {
        self.state.drives_start_full = true;
    }

    /// Writes the stages that the application waits for into `route`, and those that go on behind its back, such
    /// as write-back, into `background`. The error is cuFile's refusal.
    pub fn plan(
        &mut self,
        job: usize,
        request: &Request,
        now: Time,
        route: &mut Route,
        background: &mut Route,
    ) -> Result<Routed> {
        RouteBuilder::new(self.topology, &self.jobs[job], job, &mut self.state, request, now, route).plan(background)
    }

    /// Takes links down, or brings them back.
    pub fn set_failed(&mut self, links: &[LinkId], failed: bool) {
        self.state.down.resize(self.inventory.resources.links.len(), 0);
        for link in links {
            let failures = &mut self.state.down[link.0 as usize];
            *failures = if failed { *failures + 1 } else { failures.saturating_sub(1) };
        }
    }

    /// How long a job waits for a failed device.
    pub fn timeout(&self, job: usize) -> Time {
        self.jobs[job].timeout()
    }

    /// The GPU whose BAR1 is fullest, what is mapped there, and its size. `bounced` says whether a job used bounce buffers.
    pub fn fullest_window(&self, bounced: impl Fn(usize) -> bool) -> Option<(String, Bytes, Bytes)> {
        let clients = self
            .jobs
            .iter()
            .enumerate()
            .flat_map(|(index, job)| job.clients.iter().map(move |client| (index, job, client)));
        let bar1 = clients.filter(|(_, _, client)| client.cufile.is_some()).map(|(index, job, client)| {
            let node = client.end.node;
            let buffers =
                if bounced(index) { self.bar1.bounce_buffers(node, client.gpu).min(job.profile.in_flight) } else { 0 };
            let pool = Bytes::kib(node.machine.cufile.per_buffer_cache_size_kb.value) * buffers.into();
            (client, self.bar1.used(node.host, client.gpu) + pool, node.machine.gpu(client.gpu).bar1)
        });
        let share = |(_, used, size): &(&Client, Bytes, Bytes)| used.as_f64() / size.as_f64().max(1.0);
        let (client, used, size) =
            bar1.filter(|(_, used, _)| *used > Bytes::ZERO).min_by(|a, b| share(b).total_cmp(&share(a)))?;
        Some((self.topology.name_of(client.end.node.host, Some(client.gpu)), used, size))
    }
}

impl State {
    fn new(jobs: &[Job], seed: u64) -> Self {
        let turns = jobs.iter().map(|job| vec![0; 2 * job.clients.len() + job.servers.len()]).collect();
        Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            turns,
            write_states: FxHashMap::default(),
            drives_start_full: false,
            down: Vec::new(),
            sampled: None,
        }
    }
}

impl<'t> Job<'t> {
    fn new(
        topology: &'t Topology,
        profile: IoProfile<'t>,
        clients: Vec<Client<'t>>,
        pools: &mut Pools,
    ) -> Result<Self> {
        let count = clients.len() as u32;
        let (is_peer, buffered) = (profile.storage.is_none(), profile.path.is_buffered());
        let outstanding = clients[0]
            .end
            .nics
            .ports
            .first()
            .and_then(|port| port.nic)
            .map(|nic| clients[0].end.node.machine.nic(nic).outstanding_reads);
        let dirty_pages = |client: &Client| {
            let pages = client.end.node.machine.software.dirty_limit.0 / PAGE.0;
            pools.shared(client.end.node, None, ResourceKind::DirtyPages, "", pages.min(u32::MAX.into()) as u32)
        };
        let writes_back =
            buffered || clients.iter().any(|client| client.end.node.machine.cufile.posix_unaligned_writes);
        let dirty = if writes_back { clients.iter().map(dirty_pages).collect() } else { Vec::new() };
        let job = Self {
            submitters: (is_peer || profile.path == Path::GdsBatch)
                .then(|| pools.of_job(profile.name, ResourceKind::Submitter, count, 1)),
            reads: outstanding.filter(|_| is_peer).map(|reads| {
                pools.of_job(profile.name, ResourceKind::Slots, count, reads.saturating_mul(profile.threads))
            }),
            read_ahead: buffered
                .then(|| pools.of_job(profile.name, ResourceKind::ReadAhead, count * profile.threads, 1)),
            servers: servers_of(topology, &profile, pools),
            dirty,
            profile,
            clients,
        };
        job.check()?;
        Ok(job)
    }

    fn check(&self) -> Result<()> {
        let (profile, machine) = (&self.profile, self.clients[0].end.node.machine);
        if profile.path == Path::GdsBatch
            && profile.storage.is_some()
            && profile.steady_threads
            && profile.threads > machine.cufile.io_batchsize.value
        {
            let fault = format!(
                "a batch of {} is larger than cuFile's limit of {}",
                profile.threads, machine.cufile.io_batchsize.value
            );
            return Err(profile
                .origin
                .error(fault)
                .help("lower `threads`, or raise cufile.io_batchsize (to at most 256)"));
        }
        let of_protocol = profile
            .storage
            .and_then(|storage| Some(storage.remote.as_ref()?.protocol.request.value.min(storage.stripe)));
        let of_cufile =
            Bytes::kib(machine.cufile.per_buffer_cache_size_kb.value.min(machine.cufile.max_direct_io_size_kb.value));
        let grain = of_protocol
            .unwrap_or(of_cufile)
            .min(of_cufile)
            .min(machine.software.readahead)
            .min(machine.software.copy_piece);
        let pieces = (profile.largest.as_f64() / grain.as_f64()).floor()
            * f64::from(profile.in_flight)
            * self.clients.len() as f64;
        if profile.steady_threads && pieces > MAX_PIECES {
            let fault = format!(
                "job `{}` could have {pieces:.0} pieces of {grain} in flight, and the limit is {MAX_PIECES}",
                profile.name
            );
            return Err(profile
                .origin
                .error(fault)
                .help("use smaller requests or fewer threads: once the storage is saturated, more changes nothing"));
        }
        Ok(())
    }

    pub fn timeout(&self) -> Time {
        let timeout = self
            .profile
            .storage
            .map_or_else(|| super::spec::StorageSpec::default().timeout, |storage| storage.spec.timeout);
        // Without any wait, a closed loop would fail for ever at one instant.
        timeout.max(Time::micros(1))
    }
}

fn servers_of<'t>(topology: &'t Topology, profile: &IoProfile, pools: &mut Pools) -> Vec<Server<'t>> {
    let Some((storage, remote)) = profile.storage.and_then(|storage| Some((storage, storage.remote.as_ref()?))) else {
        return Vec::new();
    };
    let server = |&host| {
        let node = NodeRef::new(topology, host);
        let on = |fabric| {
            Nics::ranked(node.machine, node.group.ports.iter().filter(|port| port.fabric == fabric).collect(), None)
        };
        let threads = remote.protocol.server_threads.as_ref().filter(|_| node.group.appliance.is_none());
        let threads =
            threads.map(|threads| pools.shared(node, None, ResourceKind::ServerThreads, &storage.name, threads.value));
        Server { node, nics: (0..topology.fabrics.len()).map(on).collect(), threads }
    };
    remote.servers.iter().map(server).collect()
}
