//! Machines and clusters as graphs, the parts catalogue, and routing.

mod assumptions;
mod bill;
pub mod catalogue;
mod cluster;
mod distance;
mod fabric;
mod inventory;
mod machine;
mod members;
mod routing;
mod select;
pub mod spec;
mod wiring;

pub use assumptions::defaults_of;
pub use cluster::{Group, Host, Topology};
pub use distance::Distance;
pub use fabric::{Fabric, Port};
pub use inventory::{Inventory, ResourceGroup, ResourceKind};
pub use machine::{Device, DeviceId, Kind, Machine};
pub use routing::Dma;
pub use wiring::Wiring;

#[cfg(test)]
mod tests;
