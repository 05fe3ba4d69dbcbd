//! The kernel's read and write calls: O_DIRECT, and through the page cache.

use rand::RngExt;

use super::builder::{Extent, RouteBuilder};
use super::pools::PAGE;
use super::spec::Buffer;
use super::{Path, RouteKind, StageKind};
use crate::engine::{PoolId, Route};
use crate::topology::DeviceId;
use crate::units::{Bytes, Op, Time};

/// Double buffering: one piece is copied while the next is read.
const TWO_BUFFERS: u32 = 2;
/// O_DIRECT on a block device moves only whole sectors.
const SECTOR: Bytes = Bytes(512);
/// The kernel sends a direct call's first 256 pages on their way while it maps the rest.
const FIRST_BIO: Bytes = Bytes::mib(1);

impl RouteBuilder<'_, '_> {
    /// One O_DIRECT call on `memory`, which costs `library` on top of the kernel's own work.
    pub fn direct_call(&mut self, op: Op, extent: Extent, memory: DeviceId, library: Time, polled: bool) {
        let (node, software) = (self.node, self.software);
        if self.storage().in_own_memory() {
            // Each page that is written is also looked up and marked.
            let marking = if op == Op::Write { software.map_rate.time_for(extent.size) } else { Time::ZERO };
            self.work(node, StageKind::Software, software.call + library + marking);
            return self.cpu_copy(node, memory, extent.size);
        }
        let call = |builder: &mut Self| {
            let first = extent.size.min(FIRST_BIO);
            let kernel = software.call + software.submit + software.map_rate.time_for(first);
            builder.work(node, StageKind::Software, kernel + library);
            let rest = extent.size - first;
            let map_rest =
                |builder: &mut Self| builder.work(node, StageKind::Software, software.map_rate.time_for(rest));
            builder.in_parallel(
                |builder| builder.storage_io(op, extent, memory),
                (rest > Bytes::ZERO).then_some(map_rest),
            );
        };
        if polled {
            self.spinning(node, StageKind::Software, call);
        } else {
            call(self);
            self.route.wait(StageKind::Wake, software.wake, 0.0);
        }
    }

    /// A write must first read the pages at those of its ends that are no multiple of `grain`.
    pub fn read_ragged_ends(&mut self, whole: Extent, grain: Bytes) {
        for edge in [whole.offset, whole.offset + whole.size].into_iter().filter(|edge| !edge.is_multiple_of(grain)) {
            let block = Extent { offset: edge, size: Bytes(1) }.widened(PAGE);
            self.direct_call(Op::Read, block, self.client.end.socket, Time::ZERO, false);
        }
    }

    /// O_DIRECT into a pinned host buffer and, unless the data stays there, a copy.
    pub fn unbuffered(&mut self, whole: Extent) {
        let (end, op, polled) = (&self.client.end, self.request.op, self.software.polling);
        let piece =
            if self.job.profile.path == Path::Pipelined { self.software.copy_piece } else { whole.size.max(PAGE) };
        self.open(Time::ZERO);
        if op == Op::Write && self.storage().is_block() {
            self.read_ragged_ends(whole, SECTOR);
        }
        if self.job.profile.buffer == Buffer::Managed && end.is_gpu() {
            // The pages are where the last request left them, and must fault across first.
            self.work(self.node, StageKind::PageCache, self.software.page_rate.time_for(whole.size));
            let back = if op == Op::Read { Op::Write } else { Op::Read };
            self.host_copy(self.node, end.memory, end.socket, back, whole.size);
        }
        self.fork_join(TWO_BUFFERS, whole.pieces(piece), |builder, piece| {
            builder.through_host(end, op, piece.size, |builder| {
                builder.direct_call(op, piece, end.socket, Time::ZERO, polled)
            });
        });
    }

    /// Data that the application keeps in its own pinned host memory.
    pub fn read_cached(&mut self) {
        (self.routed.kind, self.routed.detour) = (RouteKind::CacheHit, None);
        let (node, call) = (self.node, self.software.call.max(Time::nanos(1)));
        self.through_host(&self.client.end, Op::Read, self.request.size, |builder| {
            builder.work(node, StageKind::Software, call)
        });
    }

    /// A call through the page cache, and the copy between the application's host buffer and the GPU.
    pub fn buffered(&mut self, whole: Extent, background: &mut Route) {
        let (end, op) = (&self.client.end, self.request.op);
        self.routed.kind = RouteKind::Buffered;
        self.open(Time::ZERO);
        self.work(self.node, StageKind::Software, self.software.call);
        let pageable = self.job.profile.path == Path::Pageable;
        let piece = if pageable { self.software.copy_piece } else { whole.size.max(PAGE) };
        let file_side = |builder: &mut Self| match op {
            Op::Read => builder.read_pages(whole, background),
            Op::Write => builder.write_pages(whole, background),
        };
        self.in_order(op, file_side, |builder| {
            builder.fork_join(TWO_BUFFERS, whole.pieces(piece), |builder, piece| {
                // The driver cannot DMA from pageable memory, so it copies through a pinned buffer of its own.
                builder.through_host(end, op, piece.size, |builder| {
                    if pageable {
                        builder.cpu_copy(end.node, end.socket, piece.size);
                    }
                });
            });
        });
    }

    fn fill_pages(&mut self, extent: Extent) {
        let software = self.software;
        self.work(self.node, StageKind::PageCache, software.submit + software.page_rate.time_for(extent.size));
        self.storage_io(Op::Read, extent.widened(PAGE), self.client.end.socket);
        self.route.wait(StageKind::Wake, software.wake, 0.0);
    }

    fn read_pages(&mut self, whole: Extent, background: &mut Route) {
        let (node, socket, window) = (self.node, self.client.end.socket, self.software.readahead);
        let in_memory = self.storage().in_own_memory();
        if in_memory || self.state.rng.random_bool(self.job.profile.cache_hit.0) {
            self.routed.kind = RouteKind::CacheHit;
        } else if let Some(first) = self.job.read_ahead.filter(|_| self.request.sequential && whole.size <= window) {
            let threads = self.job.profile.threads;
            self.read_ahead(
                whole,
                PoolId(first.0 + self.request.gpu * threads + self.request.thread % threads),
                background,
            );
        } else {
            return self.fork_join(TWO_BUFFERS, whole.pieces(window), |builder, piece| {
                builder.fill_pages(piece);
                builder.cpu_copy(node, socket, piece.size);
            });
        }
        self.cpu_copy(node, socket, whole.size);
    }

    /// A reader that enters a new window waits for it to arrive, and sets off the read of the next.
    fn read_ahead(&mut self, whole: Extent, reading: PoolId, background: &mut Route) {
        let window = self.software.readahead;
        let edge = Bytes(whole.offset.0.next_multiple_of(window.0));
        if edge < whole.offset + whole.size {
            self.holding(reading, StageKind::PageCache, |_| {});
            self.in_background(background, |builder| {
                builder.holding(reading, StageKind::PageCache, |builder| {
                    builder.fill_pages(Extent { offset: edge + window, size: window })
                });
            });
        }
    }

    /// Dirties pages. Write-back follows behind the application, unless it asked for a durable write.
    pub fn write_pages(&mut self, whole: Extent, background: &mut Route) {
        let (node, socket, software) = (self.node, self.client.end.socket, self.software);
        let dirty = self.job.dirty[self.request.gpu as usize];
        let pages = (whole.size.0.div_ceil(PAGE.0)).min(software.dirty_limit.0 / PAGE.0) as u32;
        if self.storage().in_own_memory() {
            return self.cpu_copy(node, socket, whole.size);
        }
        self.route.take(StageKind::PageCache, dirty, pages);
        self.work(node, StageKind::PageCache, software.page_rate.time_for(whole.size));
        self.cpu_copy(node, socket, whole.size);
        let write_back = |builder: &mut Self| {
            builder.work(node, StageKind::PageCache, software.submit + software.map_rate.time_for(whole.size));
            builder.storage_io(Op::Write, whole, socket);
            builder.route.give(dirty, pages);
        };
        if self.request.durable { write_back(self) } else { self.in_background(background, write_back) }
    }
}
