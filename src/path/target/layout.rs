//! Which drives or servers the bytes of a request are on.

use rand::RngExt;

use super::drive::remembers;
use crate::path::builder::{RouteBuilder, StorageCall};
use crate::path::profile::FileUse;
use crate::path::request::Extent;
use crate::path::storage::backend::{Backend, Storage};
use crate::path::storage::spec::Layout;
use crate::topology::{DeviceId, ResourceKind};
use crate::units::{Bytes, Op};

/// The least that a file system allocates in one place for a large file.
const EXTENT: Bytes = Bytes::mib(1);

impl<'t> RouteBuilder<'_, 't> {
    #[inline]
    pub fn storage(&self) -> &'t Storage {
        self.job.profile.storage.expect("a job without peers has storage")
    }

    /// Moves `extent` between the storage and `memory`: a GPU, or a socket's memory.
    pub fn storage_io(&mut self, op: Op, extent: Extent, memory: DeviceId) {
        if self.leaves_gap(StorageCall::Io { op, extent, memory }) {
            return;
        }
        let storage = self.storage();
        if let Some(remote) = &storage.remote {
            return self.remote_io(remote, op, extent, memory);
        }
        let count = self.client.drives.len();
        if storage.layout != Layout::Striped {
            let drive = self.locate(extent, count);
            return self.local_io(drive, op, extent.size, memory);
        }
        // The block layer submits all of a request at once, so each drive's stripes make one transfer.
        let (stripe, width) = (storage.stripe, self.storage().stripe_width(count) as u64);
        let (first, units) = (extent.offset.0 / stripe.0, extent.aligned_pieces(stripe).len() as u64);
        let (head, tail) =
            (extent.offset.0 % stripe.0, extent.widened(stripe).size.0 - extent.size.0 - extent.offset.0 % stripe.0);
        self.fork_join(u32::MAX, 0..units.min(width) as u32, |builder, lane| {
            let lane = u64::from(lane);
            let ragged = if lane == 0 { head } else { 0 } + if lane == (units - 1) % width { tail } else { 0 };
            let size = stripe * (units - lane).div_ceil(width) - Bytes(ragged);
            builder.local_io(builder.stripe_home(first + lane, count), op, size, memory);
        });
    }

    /// Whether a request's stages on the local drives follow from the one that `locate` gives, while none has failed.
    pub fn rests_on_one_drive(&self, op: Op) -> bool {
        let is_local = self.storage().remote.is_none() && self.storage().layout != Layout::Striped;
        is_local && self.client.drives.iter().all(|&drive| !remembers(self.node.machine.drive(drive), op))
    }

    pub fn local_io(&mut self, index: usize, op: Op, size: Bytes, memory: DeviceId) {
        let (node, drives) = (&self.client.end.node, &self.client.drives);
        let alive = |builder: &Self, index: usize| !builder.is_down(node.link(drives[index], ResourceKind::Flash));
        self.protected(op, size, index, drives.len(), alive, |builder, index, size| {
            builder.local_drive_io(node, drives[index], op, size, memory)
        });
    }

    /// Has `each` serve the request at target `index` of `count`, or at a survivor if that one has failed. A write's
    /// copies or parity go to the targets that follow.
    pub fn protected(
        &mut self,
        op: Op,
        size: Bytes,
        index: usize,
        count: usize,
        alive: impl Fn(&Self, usize) -> bool,
        mut each: impl FnMut(&mut Self, usize, Bytes),
    ) {
        let first = self.survivor(index, count, &alive);
        let amplification = if op == Op::Write { self.storage().protection.amplification() } else { 1.0 };
        if amplification == 1.0 {
            return each(self, first, size);
        }
        self.fork_join(u32::MAX, 0..amplification.ceil() as usize, |builder, copy| {
            let share = Bytes((size.as_f64() * (amplification - copy as f64).min(1.0)).round() as u64);
            let index = builder.survivor((first + copy) % count, count, &alive);
            each(builder, index, share);
        });
    }

    /// Target `index` or, if it has failed and the others can stand in, one of them at random.
    #[inline]
    pub fn survivor(&mut self, index: usize, count: usize, alive: &impl Fn(&Self, usize) -> bool) -> usize {
        if self.state.down.is_empty() { index } else { self.stand_in(index, count, alive) }
    }

    #[inline(never)]
    fn stand_in(&mut self, index: usize, count: usize, alive: &impl Fn(&Self, usize) -> bool) -> usize {
        const RANDOM_TRIES: usize = 16;
        let failed = (0..count).filter(|&other| !alive(self, other));
        if alive(self, index) || !self.storage().fails_over(count, failed) {
            return index;
        }
        for _ in 0..RANDOM_TRIES {
            let other = self.state.rng.random_range(0..count);
            if alive(self, other) {
                return other;
            }
        }
        (0..count).find(|&other| alive(self, other)).unwrap_or(index)
    }

    /// The one of `count` targets that holds `extent`, where the storage is not striped.
    #[inline]
    pub fn locate(&mut self, extent: Extent, count: usize) -> usize {
        if let Some(sampled) = &mut self.state.sampled {
            *sampled += 1;
            return *sampled % count;
        }
        let (file, storage) = (|| self.state.hash(self.object()), self.storage());
        // An appliance spreads every file over its units.
        let spreads = || storage.remote.as_ref().is_some_and(|remote| remote.targets[0].backend == Backend::Appliance);
        let number = match (self.job.profile.file_use, storage.layout, self.client.first_thread) {
            _ if count == 1 => 0,
            (FileUse::Whole, ..) if !spreads() => file(),
            (FileUse::Streamed, Layout::Nearest, Some(first)) => u64::from(first) + u64::from(self.request.thread),
            (FileUse::Streamed, Layout::Nearest, None) => self.turn(self.client.drive_turns) as u64,
            (FileUse::Streamed, ..) => return self.state.rng.random_range(0..count),
            (_, Layout::Nearest, _) => (file() >> 1) + extent.offset.0 / extent.size.max(EXTENT).0,
            _ => self.state.hash(file().wrapping_add(extent.offset.0)),
        };
        (number % count as u64) as usize
    }

    /// The one of `count` targets that holds stripe number `unit` of the request's file.
    pub fn stripe_home(&self, unit: u64, count: usize) -> usize {
        let (object, width, count) = (self.object(), self.storage().stripe_width(count) as u64, count as u64);
        if self.state.sampled.is_some() {
            // A few sampled routes of one file stand for all of the job's files.
            return (unit % count.min(width * u64::from(self.job.profile.files))) as usize;
        }
        // Narrow files are dealt out in turn, as Lustre does. Each begins on any one of its targets.
        let first = if width < count { object % count * width } else { 0 };
        ((first + (unit + (self.state.hash(object) >> 1)) % width) % count) as usize
    }
}
