//! The storage: where the bytes are, and what a drive, a server or an appliance does to deliver them.

pub mod backend;
pub mod contents;
mod drive;
pub mod layout;
mod protection;
mod server;
pub mod spec;
pub mod write_state;
