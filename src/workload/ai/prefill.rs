//! The time that a model takes to compute a prompt, from its shape.

use crate::formats::model_config;
use crate::input::{Files, Named, Result, Source};
use crate::units::Time;
use crate::workload::job::{Job, Workload};
use crate::workload::spec::ai::KvCacheSpec;

/// Fills in the shape of each KV cache that names a `config`.
pub fn read_model_shapes(jobs: &mut Named<Job>, files: &dyn Files) -> Result<()> {
    for job in jobs.values_mut() {
        let Workload::KvCache(spec) = &mut job.workload else { continue };
        let Some(name) = &spec.config else { continue };
        let source = Source::read(files, &name.origin.resolve(name)).map_err(|error| name.origin.place(error))?;
        let shape = model_config::read(&source)?;
        // What the job states, such as the `token` of an FP8 cache, goes before the file, and the file before a preset.
        let is_open = |is_unset: bool| is_unset || spec.preset.is_some();
        let token = if is_open(spec.token.0 == 0) { shape.token } else { spec.token };
        let layers = if is_open(spec.layers == 0) { shape.layers } else { spec.layers };
        let width = if is_open(spec.width == 0) { shape.width } else { spec.width };
        let weights = if is_open(spec.weights == 0.0) { shape.weights } else { spec.weights };
        (spec.token, spec.layers, spec.width, spec.weights) = (token, layers, width, weights);
    }
    Ok(())
}

impl KvCacheSpec {
    pub(super) fn has_shape(&self) -> bool {
        self.layers > 0 && self.weights > 0.0
    }

    /// For `new` tokens after `cached` ones, on GPUs of so many `tflops`. Each token meets every weight once, and
    /// attends to every token before it.
    pub(super) fn prefill(&self, cached: f64, new: f64, tflops: f64) -> Time {
        let attention = 4.0 * f64::from(self.layers) * f64::from(self.width) * new * (cached + new / 2.0);
        let rate = tflops * 1e12 * self.efficiency.0 * f64::from(*self.span);
        Time::from_secs((2.0 * self.weights * new + attention) / rate).max(self.layer_floor * f64::from(self.layers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefill_is_within_a_quarter_of_what_an_h100_takes() {
        let shape = |layers, width, weights| KvCacheSpec { layers, width, weights, ..KvCacheSpec::default() };
        let (small, wide) = (shape(32, 4096, 6.98e9), shape(8, 8192, 6.85e9));
        // Measured with transformers and PyTorch's attention: Llama 3 8B, and eight layers of the 70B.
        let of_small =
            [(256.0, 0.0248), (1024.0, 0.0328), (2048.0, 0.0637), (8192.0, 0.274), (16_384.0, 0.598), (65_536.0, 3.76)];
        let rows =
            of_small.map(|row| (&small, row)).into_iter().chain([(&wide, (512.0, 0.0139)), (&wide, (2048.0, 0.051))]);
        for (model, (tokens, seconds)) in rows {
            assert!((model.prefill(0.0, tokens, 989.0).as_secs() / seconds - 1.0).abs() < 0.25, "{tokens} tokens");
        }
        assert!((small.prefill(16_384.0, 2048.0, 989.0).as_secs() / 0.135 - 1.0).abs() < 0.35);
    }
}
