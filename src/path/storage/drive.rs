//! One command to an NVMe drive: its IOPS limit, its latency, its flash, and what writing does to it.

use super::write_state::WriteState;
use crate::path::builder::RouteBuilder;
use crate::path::node::{NodeRef, plain_hop};
use crate::path::vocabulary::StageKind;
use crate::topology::spec::NvmeSpec;
use crate::topology::{DeviceId, Dma, ResourceKind};
use crate::units::{Bytes, Op, Rate, Time};

/// A command's turn at the controller is left out when its transfer takes this many times longer.
const NEGLIGIBLE: f64 = 16.0;

impl RouteBuilder<'_, '_> {
    /// A drive that reads ahead hides the same share of the channel's time as of its latency.
    fn time_to_first_byte(&self, spec: &NvmeSpec, size: Bytes) -> Time {
        let channel = spec.channel_rate.time_for(size.min(spec.channel_span));
        match spec.sequential_latency.filter(|_| self.request.sequential) {
            Some(latency) if latency < spec.read_latency => {
                latency + channel * (latency.as_secs() / spec.read_latency.as_secs())
            }
            latency => latency.unwrap_or(spec.read_latency) + channel,
        }
    }

    /// The drive's own engine moves `size` bytes to or from `memory`.
    pub fn drive_io(&mut self, node: NodeRef, drive: DeviceId, op: Op, size: Bytes, memory: DeviceId) {
        let (spec, flash) = (node.machine.drive(drive), node.link(drive, ResourceKind::Flash));
        let (rate, stall, at_random) = match op {
            Op::Read => (spec.read, Time::ZERO, spec.random_read),
            Op::Write if spec.sustained_write.is_none() && spec.gc_every.is_none() => {
                (spec.write, Time::ZERO, spec.random_write)
            }
            Op::Write => {
                let (phase, is_full) = (self.state.hash(flash.0.into()), self.state.steadiness.drives_start_full);
                let fresh = || WriteState::new(spec, self.now, is_full, phase);
                let (rate, stall) =
                    self.state.write_states.entry(flash).or_insert_with(fresh).absorb(spec, size, self.now);
                (rate, stall, spec.random_write)
            }
        };
        let rate = at_random.filter(|_| !self.request.sequential).map_or(rate, |slower| slower.min(rate));
        let (iops, latency, from, to, dma) = match op {
            Op::Read => (spec.read_iops, self.time_to_first_byte(spec, size), drive, memory, Dma::Push),
            Op::Write => (spec.write_iops, spec.write_latency, memory, drive, Dma::Pull),
        };
        // Garbage collection holds the controller, so that reads behind it wait too, and takes its time from the flash.
        let collects = spec.gc_every.is_some();
        let turn = if collects || size.as_f64() * iops.0 < NEGLIGIBLE * rate.0 { iops.period() } else { Time::ZERO };
        let collect = |builder: &mut Self| {
            builder.route.hops.push(plain_hop(flash, 1.0));
            builder.route.transfer(
                StageKind::DriveCommand,
                Bytes((spec.read.0 * stall.as_secs()) as u64),
                Rate::UNLIMITED,
            );
        };
        self.in_parallel(
            |builder| {
                builder.route.occupy(StageKind::DriveCommand, node.pool(drive, ResourceKind::Commands), turn + stall)
            },
            (stall > Time::ZERO).then_some(collect),
        );
        self.route.wait(
            StageKind::DriveLatency,
            (latency - turn) + node.machine.leg(from, to, dma).latency,
            spec.jitter.spread(),
        );
        // Reads and writes share the flash's time, and a byte written takes more of it.
        let flash = plain_hop(flash, (spec.read.0 / rate.0) as f32);
        self.in_order(op, |builder| builder.route.hops.push(flash), |builder| node.cross(builder.route, from, to, dma));
        self.route.transfer(
            StageKind::DriveDma,
            size,
            spec.request_rate.filter(|_| op == Op::Read).unwrap_or(Rate::UNLIMITED),
        );
        if op == Op::Write && self.request.durable {
            self.route.wait(StageKind::Flush, spec.flush_latency, spec.jitter.spread());
        }
    }
}
