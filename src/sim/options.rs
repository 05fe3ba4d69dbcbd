//! What a caller wants of a run besides its figures.

use super::measurements::Measurements;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Told now and then what share of the run is done.
    pub progress: Option<&'a dyn Fn(f64)>,
    /// Told at the start if the run will take very long.
    pub warn: Option<&'a dyn Fn(&str)>,
    /// Keep a sample of I/Os, stage by stage.
    pub timeline: bool,
    /// Leave out what only a reader needs: the transfers, the assumptions and utilisation over time.
    pub brief: bool,
    /// What other runs of the same study have measured.
    pub measurements: Option<&'a Measurements>,
}
