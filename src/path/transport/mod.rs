//! The transport's stages: a protocol's RPCs, messages over a fabric, and transfers between memories.

mod network;
mod peer;
pub mod rpc;
