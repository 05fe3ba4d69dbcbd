//! cuFile's rules: which route a request gets, and how it is cut up.
//!
//! The rules come from NVIDIA's guides. Their order is assumed, because the library is closed.

use crate::engine::{PoolId, Route};
use crate::input::Result;
use crate::path::builder::RouteBuilder;
use crate::path::method::{Api, Buffer, Call};
use crate::path::request::{Extent, PAGE, Request};
use crate::path::setup::client::{CufilePools, Slabs, StoragePlace};
use crate::path::storage::protocol_spec::CufileRule;
use crate::path::vocabulary::{Detour, RouteKind, StageKind};
use crate::topology::spec::RoutingPolicy;
use crate::topology::{DeviceId, ResourceKind};
use crate::units::{Bytes, Op, Time};

#[derive(Clone, Copy)]
enum CufileMode<'a> {
    Direct,
    /// Through one of these buffers on this GPU, which may be another than the application's.
    Bounce(DeviceId, &'a Slabs),
    Posix,
}

impl<'a> RouteBuilder<'a, '_> {
    pub fn cufile(&mut self, whole: Extent, background: &mut Route) -> Result<()> {
        let (mode, detour) = self.choose_mode()?;
        self.routed.detour = detour.filter(|_| !self.method.forces_compat);
        self.routed.kind = match mode {
            CufileMode::Direct => RouteKind::Direct,
            CufileMode::Bounce(gpu, _) if gpu == self.client.gpu => RouteKind::GpuBounce,
            CufileMode::Bounce(..) => RouteKind::GpuStaged,
            CufileMode::Posix => RouteKind::HostBounce,
        };
        self.falls_back = matches!(mode, CufileMode::Posix);
        self.open(self.software.cufile_open);
        self.submit();
        let (cufile, op) = (&self.node.machine.cufile, self.request.op);
        if op == Op::Write && !(whole.offset.is_multiple_of(PAGE) && whole.size.is_multiple_of(PAGE)) {
            if cufile.posix_unaligned_writes {
                self.routed.kind = RouteKind::Buffered;
                self.through_host(&self.client.end, op, whole.size, |builder| builder.write_pages(whole, background));
                return Ok(());
            }
            self.read_ragged_ends(whole, PAGE);
        }
        let threshold = Bytes::kib(1) * cufile.min_io_threshold_size_kb.value;
        let pooled = cufile.parallel_io && cufile.max_io_threads > 0 && whole.size > threshold;
        let parts = if pooled {
            whole.size.0.div_ceil(threshold.0).min(cufile.max_request_parallelism.max(1).into())
        } else {
            1
        };
        let whole = whole.widened(PAGE);
        let part = Bytes(whole.size.0.div_ceil(parts).next_multiple_of(PAGE.0)).max(PAGE);
        self.holding(self.carrier(pooled), StageKind::ThreadPool, |builder| {
            builder.route.wait(StageKind::Stream, builder.stream_delay(), 0.0);
            builder.fork_join(u32::MAX, whole.pieces(part), |builder, part| builder.chunks(part, mode));
        });
        Ok(())
    }

    fn stream_delay(&self) -> Time {
        let callback = || self.software.stream_call + self.software.stream_rate.time_for(self.request.size);
        match self.method.api {
            Api::Cufile(Call::Stream) => callback() + self.software.stream_handover,
            Api::Cufile(Call::Callback) => callback(),
            _ => Time::ZERO,
        }
    }

    /// The thread that sees the request through, where that is not the application's own. One of the pool's does so
    /// for a request that is split, however many its parts.
    fn carrier(&self, is_split: bool) -> Option<PoolId> {
        let (cufile, pool) = (&self.node.machine.cufile, Some(self.pools().threads));
        match self.method.api {
            Api::Cufile(Call::Stream) => pool,
            // POSIX calls block. The submitter makes the small ones itself, and hands the rest to the pool.
            Api::Cufile(Call::Batch) if self.falls_back => {
                match self.request.size < Bytes::kib(cufile.per_buffer_cache_size_kb.value) {
                    true => self.job.submitters.map(|first| self.own(first)),
                    false => pool,
                }
            }
            _ => pool.filter(|_| is_split),
        }
    }

    fn pools(&self) -> &'a CufilePools {
        self.client.cufile.as_ref().expect("a job that calls cuFile has its pools")
    }

    fn choose_mode(&self) -> Result<(CufileMode<'a>, Option<Detour>)> {
        if let Some(reason) = self.client.obstacle {
            return self.fall_back(reason);
        }
        if let Some(reason) = self.posix_by_design() {
            return Ok((CufileMode::Posix, Some(reason)));
        }
        let (profile, request) = (&self.job.profile, self.request);
        let edges = [
            (request.offset, Detour::OffsetUnaligned),
            (request.size, Detour::SizeUnaligned),
            (profile.buffer_offset, Detour::BufferUnaligned),
        ];
        let unaligned = edges.into_iter().find_map(|(edge, reason)| (!edge.is_multiple_of(PAGE)).then_some(reason));
        if request.op == Op::Write && matches!(unaligned, Some(Detour::OffsetUnaligned | Detour::SizeUnaligned)) {
            return Ok((CufileMode::Posix, unaligned));
        }
        if let Some(mode) = self.dynamic_route() {
            return Ok((mode, Some(Detour::DynamicRouting)));
        }
        let (registered, shortfall) = self.client.registered;
        let unregistered = (request.thread % profile.threads >= registered).then_some(shortfall);
        match (unaligned.or(unregistered), &self.pools().gpu_buffers) {
            (None, _) => Ok((CufileMode::Direct, None)),
            (_, slabs) if slabs.is_empty() => self.fall_back(Detour::NoBounceBuffer),
            (reason, slabs) => Ok((CufileMode::Bounce(self.client.gpu, slabs), reason)),
        }
    }

    fn fall_back(&self, reason: Detour) -> Result<(CufileMode<'a>, Option<Detour>)> {
        if self.node.machine.cufile.allow_compat_mode || reason == Detour::Forced {
            return Ok((CufileMode::Posix, Some(reason)));
        }
        let (profile, gpu) = (&self.job.profile, self.topology.name_of(self.node.host, Some(self.client.gpu)));
        Err(profile
            .origin
            .error(format!("cuFile refuses job `{}` on {gpu}: {reason}", profile.name))
            .help("fix that, or set cufile.allow_compat_mode = true to fall back to host memory"))
    }

    /// The cases that go by POSIX even where compatibility mode is not allowed.
    fn posix_by_design(&self) -> Option<Detour> {
        let (protocol, cufile) = (&self.storage().remote.as_ref()?.protocol, &self.node.machine.cufile);
        let (size, writes) = (self.request.size, self.request.op == Op::Write);
        let writes_allowed = match protocol.cufile_rule {
            Some(CufileRule::WekaWrites) => cufile.rdma_write_support,
            Some(CufileRule::GpfsWrites) => cufile.gds_write_support,
            _ => true,
        };
        let batches_allowed = self.method.calls(Call::Batch)
            && protocol.cufile_rule == Some(CufileRule::GpfsWrites)
            && cufile.gds_async_support;
        let small =
            protocol.cufile_rule == Some(CufileRule::SmallIo) && size <= Bytes::kib(1) * cufile.posix_gds_min_kb;
        let rules = [
            (writes && !(writes_allowed && cufile.gds_rdma_write_support), Detour::WritesOff),
            (small || size < if writes { protocol.rdma_write_from } else { protocol.rdma_read_from }, Detour::SmallIo),
            (!self.method.calls(Call::Sync) && !protocol.gds_async && !batches_allowed, Detour::NoAsync),
        ];
        rules.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// The first routing policy that applies, unless it is to go straight across. Batches are never staged.
    fn dynamic_route(&self) -> Option<CufileMode<'a>> {
        let beside = match &self.pools().storage_place {
            StoragePlace::Near => return None,
            _ if self.method.calls(Call::Batch) => return None,
            StoragePlace::Far => None,
            StoragePlace::Beside(gpu, buffers) => Some((*gpu, buffers)),
        };
        let staged = beside.map(|(gpu, pool)| (CufileMode::Bounce(gpu, pool), self.peer_route(gpu, self.client.gpu)));
        self.node.machine.cufile.rdma_dynamic_routing_order.iter().find_map(|policy| match (policy, staged) {
            (RoutingPolicy::Nvlink, Some((mode, RouteKind::Nvlink))) | (RoutingPolicy::GpuMemory, Some((mode, _))) => {
                Some(Some(mode))
            }
            (RoutingPolicy::HostMemory, _) => Some(Some(CufileMode::Posix)),
            (RoutingPolicy::Straight, _) => Some(None),
            _ => None,
        })?
    }

    /// What the kind of call costs before any data moves.
    fn submit(&mut self) {
        let (node, software) = (self.node, self.software);
        if self.job.profile.buffer == Buffer::PerRequest && self.routed.kind == RouteKind::Direct {
            self.work(node, StageKind::Register, software.register);
        }
        // In compatibility mode nothing is prepared for the driver.
        if self.method.calls(Call::Batch) && !self.falls_back {
            let call = if self.request.leads_batch { software.batch_call } else { Time::ZERO };
            let submitter = self.job.submitters.map(|first| self.own(first));
            self.holding(submitter, StageKind::Batch, |builder| {
                builder.work(node, StageKind::Batch, call + software.batch_entry)
            });
        }
    }

    /// The chunks of one part of a request go one after another.
    fn chunks(&mut self, part: Extent, mode: CufileMode) {
        let (cufile, software, op) = (&self.node.machine.cufile, self.software, self.request.op);
        let of_slabs = |slabs: &Slabs| slabs.last().map(|slab| slab.0);
        let is_patched = matches!(self.routed.detour, Some(Detour::OffsetUnaligned | Detour::SizeUnaligned));
        let largest = match mode {
            CufileMode::Direct => None,
            CufileMode::Bounce(_, slabs) => of_slabs(slabs),
            // An unaligned write is read, patched and written in pieces, as an unaligned read is moved. Assumed.
            CufileMode::Posix if is_patched => of_slabs(&self.pools().gpu_buffers),
            CufileMode::Posix => cufile.posix_pool_slab_size_kb.last().map(|&size| Bytes::kib(1) * size),
        };
        let polled = cufile.use_poll_mode && self.request.size <= Bytes::kib(1) * cufile.poll_mode_max_size_kb;
        for chunk in part.pieces(largest.unwrap_or(Request::MAX_SIZE).min(self.node.machine.cufile_chunk())) {
            let call = |builder: &mut Self, gpu| builder.direct_call(op, chunk, gpu, software.cufile_call, polled);
            match mode {
                CufileMode::Direct => call(self, self.client.gpu),
                CufileMode::Bounce(gpu, slabs) => {
                    let pool = slabs.iter().find(|slab| slab.0 >= chunk.size).map(|slab| slab.1);
                    self.holding(pool, StageKind::BounceBuffer, |builder| {
                        builder.in_order(op, |builder| call(builder, gpu), |builder| builder.forward(gpu, chunk.size));
                    });
                }
                CufileMode::Posix => self.compat_chunk(chunk),
            }
        }
    }

    fn compat_chunk(&mut self, chunk: Extent) {
        let (end, op, library) = (&self.client.end, self.request.op, self.software.compat_call);
        let slab = self.node.machine.cufile.host_slab(chunk.size);
        self.holding(self.pools().host_buffers[slab], StageKind::BounceBuffer, |builder| {
            builder.through_host(end, op, chunk.size, |builder| {
                builder.direct_call(op, chunk, end.socket, library, false)
            });
        });
    }

    /// The copy between a bounce buffer on `holder` and the application's buffer.
    fn forward(&mut self, holder: DeviceId, size: Bytes) {
        let (node, software, gpu) = (self.node, self.software, self.client.gpu);
        if holder == gpu {
            return self.work(
                node,
                StageKind::OnGpuCopy,
                software.copy_call + node.machine.gpu(gpu).memory.time_for(size * 2),
            );
        }
        let (from, to) = if self.request.op == Op::Read { (holder, gpu) } else { (gpu, holder) };
        self.spinning(node, StageKind::PeerCopy, |builder| {
            builder.holding(node.pool(holder, ResourceKind::CopyPeer), StageKind::PeerCopy, |builder| {
                builder.route.wait(StageKind::PeerCopy, software.staging_serial, 0.0);
                builder.peer_transfer(from, to, builder.peer_route(from, to), size);
            });
        });
    }
}
