//! The tables of a machine or cluster file, with every default and its basis.

mod cluster;
mod cufile;
mod devices;
mod software;

pub use cluster::{ApplianceSpec, ClusterSpec, FabricKind, FabricLayout, FabricRouting, FabricSpec, NodesSpec};
pub use cufile::{CufileSpec, RoutingPolicy};
pub use devices::{GpuSpec, NicRole, NicSpec, NvlinkSpec, NvmeSpec, SocketSpec, SwitchSpec, Written};
pub use software::{Iommu, PlatformSpec, SoftwareSpec};

use crate::input::settings::settings;
use crate::input::{Item, Named};

settings! {
    /// One computer. Device tables stay unread here, because a `part` and a member's own table come between.
    pub struct MachineSpec {
        /// The version of the file format.
        format: u32 = "1";
        /// One line about the machine.
        description: Option<String>;
        /// A built-in machine or a file to start from.
        base: Option<String>;
        /// The price of the machine without its priced parts.
        price: f64;
        /// CPU sockets, each with its root complex and memory.
        socket: Named<Item>;
        /// PCIe switches.
        switch: Named<Item>;
        /// GPUs.
        gpu: Named<Item>;
        /// NVMe drives.
        nvme: Named<Item>;
        /// Network cards.
        nic: Named<Item>;
        /// NVLink connections.
        nvlink: Named<NvlinkSpec>;
        /// Firmware and PCIe settings.
        platform: PlatformSpec;
        /// What is installed, and what it costs the CPU.
        software: SoftwareSpec;
        /// cuFile's settings.
        cufile: CufileSpec;
    }
}
