//! The transport: a protocol's RPCs, messages over a fabric, and transfers between memories.

pub mod mount;
pub mod network;
mod peer;
pub mod protocol;
pub mod rpc;
pub mod spec;
