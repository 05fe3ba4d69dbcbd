//! Which drives or servers the bytes of a request are on.

use rand::RngExt;

use super::backend::Storage;
use super::spec::Layout;
use crate::path::builder::RouteBuilder;
use crate::path::request::Extent;
use crate::topology::{DeviceId, ResourceKind};
use crate::units::{Bytes, Op};

/// Scatters consecutive numbers (the finaliser of SplitMix64).
pub fn scatter(number: u64) -> u64 {
    let mixed = (number ^ (number >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

impl<'t> RouteBuilder<'_, 't> {
    pub fn storage(&self) -> &'t Storage {
        self.job.profile.storage.expect("a job without peers has storage")
    }

    /// Moves `extent` between the storage and `memory`: a GPU, or a socket's memory.
    pub fn storage_io(&mut self, op: Op, extent: Extent, memory: DeviceId) {
        let storage = self.storage();
        if let Some(remote) = &storage.remote {
            return self.remote_io(remote, op, extent, memory);
        }
        let count = self.client.drives.len();
        if storage.layout != Layout::Striped {
            let drive = self.pick(count);
            return self.local_io(drive, op, extent.size, memory);
        }
        // The block layer submits all of a request at once, so each drive's stripes make one transfer.
        let (stripe, width) = (storage.stripe, self.stripe_width(count) as u64);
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

    fn local_io(&mut self, index: usize, op: Op, size: Bytes, memory: DeviceId) {
        let (node, drives) = (self.node, &self.client.drives);
        let alive = |builder: &Self, index: usize| !builder.is_down(node.link(drives[index], ResourceKind::Flash));
        self.protected(op, size, index, drives.len(), alive, |builder, index, size| {
            builder.drive_io(node, drives[index], op, size, memory)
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
    pub fn survivor(&mut self, index: usize, count: usize, alive: &impl Fn(&Self, usize) -> bool) -> usize {
        const RANDOM_TRIES: usize = 16;
        let failed = (0..count).filter(|&other| !alive(self, other));
        if self.state.down.is_empty() || alive(self, index) || !self.storage().fails_over(count, failed) {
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

    /// The one of `count` targets that a whole request goes to.
    pub fn pick(&mut self, count: usize) -> usize {
        let (profile, gpu) = (&self.job.profile, self.request.gpu as usize);
        let threads = profile.threads as usize;
        if let Some(sampled) = &mut self.state.sampled {
            *sampled += 1;
            return *sampled % count;
        }
        match self.storage().layout {
            _ if count == 1 => 0,
            Layout::Random | Layout::Striped => self.state.rng.random_range(0..count),
            // Each thread keeps its file on one drive, where there are threads enough to load them all.
            Layout::Nearest if profile.steady_threads && threads >= count => {
                (gpu * threads + self.request.thread as usize) % count
            }
            Layout::Nearest => (gpu * count / self.job.clients.len() + gpu + self.turn(2 * gpu)) % count,
        }
    }

    fn stripe_width(&self, count: usize) -> usize {
        self.storage().spec.stripe_count.as_ref().map_or(count, |width| count.min(width.value as usize))
    }

    /// The one of `count` targets that holds stripe number `unit` of the request's file.
    pub fn stripe_home(&self, unit: u64, count: usize) -> usize {
        let (file, width, count) = (u64::from(self.request.file), self.stripe_width(count) as u64, count as u64);
        let start = if width < count {
            // Narrow files are dealt out in turn, as Lustre does.
            file * width
        } else if self.job.profile.in_step && self.storage().remote.is_none() {
            // ext4 and XFS start a large file on the array's first drive. Free threads soon drift apart, but these cannot.
            // Each GPU's batches do drift from the others'.
            self.client.gpu.0 as u64
        } else {
            scatter(file) % count
        };
        ((start + unit % width) % count) as usize
    }
}
