//! AI workloads: training, checkpoints, model loading and KV caches.

mod bulk;
pub(super) mod check;
mod checkpoint;
mod kv_cache;
mod kv_requests;
mod loader;
mod model_load;
mod prefill;
mod preset;
pub mod spec;
mod training;
mod unsimulated;

pub(super) use checkpoint::Checkpoint;
pub(super) use kv_cache::KvCache;
pub(super) use model_load::ModelLoad;
pub use prefill::read_model_shapes;
pub use preset::{Preset, checkpoint_size, presets};
pub(super) use training::Training;
