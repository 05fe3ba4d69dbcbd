//! One reader for each outside format, yielding plain records.

pub mod cufile_json;
pub mod fio_job;
pub mod fio_json;
pub mod gdsio_job;
pub mod gdsio_log;
mod ini;
pub mod machine;
pub mod model_config;
pub mod mooncake;
pub mod points;
mod text;
pub mod trace;

pub use ini::Variables;
