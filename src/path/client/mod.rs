//! The client's stack: cuFile, the kernel's calls, the page cache and the copies.

pub mod bar1;
mod copy;
mod cufile;
mod eligibility;
mod library;
mod page_cache;
mod posix;
pub mod setup;
pub mod state;
