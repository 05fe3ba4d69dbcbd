//! AI workloads: training, checkpoints, model loading and KV caches.

mod bulk;
pub(super) mod check;
mod checkpoint;
mod kv_cache;
mod loader;
mod model_load;
mod preset;
pub mod spec;
mod training;
mod unsimulated;

pub(super) use checkpoint::Checkpoint;
pub(super) use kv_cache::KvCache;
pub(super) use model_load::ModelLoad;
pub use preset::{Preset, checkpoint_size, presets};
pub(super) use training::Training;
