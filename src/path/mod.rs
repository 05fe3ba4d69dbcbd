//! Turns one I/O into a route of stages: cuFile's rules, the host's stacks and the storage protocols.
//!
//! `setup` and `storage` settle what is fixed for a whole run. A `RouteBuilder` then writes the stages of one I/O, with one
//! file for each layer that it passes through.

mod bar1;
mod builder;
mod client;
mod copy;
mod cufile;
mod drive;
mod eligibility;
mod layout;
mod network;
mod node;
mod peer;
mod pools;
mod posix;
mod profile;
mod protection;
pub mod protocol;
mod remote;
mod router;
mod setup;
pub mod spec;
mod storage;
mod vocabulary;

pub use profile::{IoProfile, Peers};
pub use router::{Routed, Router};
pub use storage::Storage;
pub use vocabulary::{Detour, Path, Request, RouteKind, StageKind};
