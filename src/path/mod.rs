//! Turns one I/O into a route of stages.
//!
//! The `Router` settles what is fixed for a whole run, in `setup`. A `RouteBuilder` then writes the stages of one I/O, as it
//! passes through the `client`, the `transport` and the `target`.

mod builder;
mod client;
mod job;
mod library;
mod method;
mod node;
mod pools;
mod profile;
mod request;
mod round_robin;
mod router;
mod setup;
mod state;
mod storage;
mod target;
mod tiers;
mod transport;
mod vocabulary;
mod ways;

pub use builder::Routed;
pub use method::{Api, Buffer, IoEngine, Memory, Path};
pub use profile::{FileUse, IoProfile, Peers};
pub use request::{Level, Request};
pub use router::{Router, Spinner};
pub use storage::backend::Storage;
pub use storage::contents::{Contents, Tier};
pub use storage::protocol;
pub use tiers::{Residence, TierProfile};
pub use vocabulary::{Detour, RouteKind, StageKind};

/// The tables that describe storage and its protocols.
pub mod spec {
    pub use super::library::*;
    pub use super::storage::protocol_spec::*;
    pub use super::storage::spec::*;
}
