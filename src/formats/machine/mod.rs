//! Readers of machine descriptions. Each says what its tool saw, and leaves unknown what the tool cannot see.

mod address;
pub mod counters;
pub mod drives;
mod function;
pub mod gdscheck;
pub mod hwloc;
pub mod ibstat;
pub mod lspci;
pub mod lspci_tree;
pub mod nccl;
pub mod nvidia_smi;
mod pci;
mod recognise;
mod survey;
#[cfg(feature = "fs")]
pub mod sysfs;
mod xml;

pub use survey::{Device, Fact, GpuLink, Kind, Shape, Socket, Survey, halves, mean_rate};
