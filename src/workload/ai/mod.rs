//! AI workloads: training, checkpoints, model loading and KV caches.

mod bulk;
pub(super) mod check;
mod kv_cache;
mod kv_requests;
mod loader;
mod passes;
mod prefill;
mod staged;
mod stragglers;
mod training;

pub(super) use kv_cache::KvCache;
pub(super) use passes::Likeness;
pub use prefill::read_model_shapes;
pub(super) use staged::Staged;
pub(super) use training::Training;
