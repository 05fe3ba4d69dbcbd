//! The storage's stages: where the bytes are, and what a drive, a server or an appliance does to deliver them.

mod drive;
mod layout;
mod server;
