//! Reads and writes through the page cache: read-ahead, dirty pages and write-back.

use rand::RngExt;

use super::posix::TWO_BUFFERS;
use crate::engine::{PoolId, Route};
use crate::path::builder::RouteBuilder;
use crate::path::method::Staging;
use crate::path::request::{Extent, PAGE};
use crate::path::vocabulary::{RouteKind, StageKind};
use crate::units::{Bytes, Op, Time};

impl RouteBuilder<'_, '_> {
    /// A call through the page cache, and the copy between the application's host buffer and the GPU.
    pub fn buffered(&mut self, whole: Extent, background: &mut Route) {
        let (end, op) = (&self.client.end, self.request.op);
        self.routed.kind = RouteKind::Buffered;
        self.open(Time::ZERO);
        self.work(self.node, StageKind::Software, self.software.call);
        let pageable = self.method.staging == Staging::Pageable;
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
        self.wake();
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

    /// A reader that enters a new window waits for it to arrive, and sets off the read of the next. One that starts
    /// anywhere else must first read up to there itself.
    fn read_ahead(&mut self, whole: Extent, reading: PoolId, background: &mut Route) {
        let (window, object, end) = (self.software.readahead, self.object(), whole.offset + whole.size);
        let known = self
            .state
            .read_ahead
            .get(&reading)
            .filter(|(file, asked)| *file == object && asked.contains(&whole.offset));
        let mut asked_until = match (known, self.state.sampled) {
            (Some((_, asked)), None) => asked.end,
            (_, Some(_)) => Bytes(whole.offset.0.next_multiple_of(window.0)) + window,
            (None, None) => {
                let until = Bytes(end.0.next_multiple_of(window.0));
                self.fill_pages(Extent { offset: whole.offset, size: until - whole.offset });
                until
            }
        };
        if end + window > asked_until {
            self.holding(reading, StageKind::PageCache, |_| {});
            let next = Extent { offset: asked_until, size: window };
            self.in_background(background, |builder| {
                builder.holding(reading, StageKind::PageCache, |builder| builder.fill_pages(next))
            });
            asked_until += window;
        }
        self.state.read_ahead.insert(reading, (object, whole.offset..asked_until));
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
