//! A storage as it is described, with its protocol, and what it holds as a run goes on.

pub mod backend;
pub mod contents;
pub mod protection;
pub mod protocol;
pub mod protocol_spec;
pub mod spec;
pub mod write_state;
