//! BAR1 as a finite window: registered buffers first, and cuFile's bounce buffers in what is left.

use std::collections::BTreeMap;

use crate::path::node::NodeRef;
use crate::path::vocabulary::Detour;
use crate::topology::{DeviceId, Host};
use crate::units::Bytes;

/// GPU memory is pinned in pages of this size.
const GPU_PAGE: Bytes = Bytes::kib(64);

/// What is mapped on each GPU.
#[derive(Default)]
pub struct Bar1Usage(BTreeMap<(Host, DeviceId), Bytes>);

impl Bar1Usage {
    pub fn used(&self, host: Host, gpu: DeviceId) -> Bytes {
        self.0.get(&(host, gpu)).copied().unwrap_or_default()
    }

    /// What can still be mapped, and what stops more.
    fn room(&self, node: NodeRef, gpu: DeviceId) -> (Bytes, Detour) {
        let spec = node.machine.gpu(gpu);
        let cap = Bytes::kib(1) * node.machine.cufile.max_device_pinned_mem_size_kb;
        let (limit, reason) = match spec.bar1 - spec.bar1_reserved {
            window if window < cap && spec.coherent.is_none() => (window, Detour::Bar1Full),
            _ => (cap, Detour::PinnedCap),
        };
        (limit - self.used(node.host, gpu), reason)
    }

    /// Registers as many of `count` buffers as fit. Gives that number, and why the rest would fail.
    pub fn register(&mut self, node: NodeRef, gpu: DeviceId, count: u32, size: Bytes) -> (u32, Detour) {
        let size = Bytes(size.0.max(1).next_multiple_of(GPU_PAGE.0));
        let (room, reason) = self.room(node, gpu);
        let fitting = (room.0 / size.0).min(count.into());
        *self.0.entry((node.host, gpu)).or_default() += size * fitting;
        (fitting as u32, reason)
    }

    /// The size and number of each kind of bounce buffer that cuFile can have once every job has registered its own.
    pub fn bounce_buffers(&self, node: NodeRef, gpu: DeviceId) -> Vec<(Bytes, u32)> {
        let mut room = self.room(node, gpu).0;
        let fitting = |(size, count): (Bytes, u64)| {
            let count = count.min(room.0 / size.0).min(u32::MAX.into());
            room = room - size * count;
            (count > 0).then_some((size, count as u32))
        };
        node.machine.cufile.gpu_buffers().into_iter().filter_map(fitting).collect()
    }
}
