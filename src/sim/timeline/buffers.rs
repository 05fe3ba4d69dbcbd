//! Whether the drives' write buffers still fill from one save to the next. Until they stop, no save stands for the rest.

use super::bench::Bench;
use crate::units::Time;

/// Buffers that keep more than this share of each save are filling.
const KEPT: f64 = 0.005;

#[derive(Clone, Copy, Default)]
struct LatestSave {
    number: u64,
    /// What the buffers held when it began.
    buffered: f64,
    is_filling: bool,
}

pub struct Buffers {
    /// By job. It is empty if no drive has a write buffer.
    saves: Vec<LatestSave>,
    /// The time that has been skipped since anything was last written.
    pub rested: Time,
    /// The same, as it was when the latest save began.
    pub gap: Time,
}

impl Buffers {
    pub fn new(bench: &Bench) -> Self {
        let has_buffers = bench.runner.model.scenario.topology.drives().any(|drive| drive.sustained_write.is_some());
        let jobs = if has_buffers { bench.runner.jobs.len() } else { 0 };
        Self { saves: vec![LatestSave::default(); jobs], rested: Time::ZERO, gap: Time::ZERO }
    }

    /// Lets them empty for the time that was skipped.
    pub fn rest(&mut self, bench: &mut Bench) {
        if self.rested > Time::ZERO {
            bench.runner.model.router.rest_drives(std::mem::take(&mut self.rested));
        }
    }

    /// Whether the `job`'s present save began with fuller buffers than its last, or is its first.
    pub fn fill_with(&mut self, bench: &mut Bench, job: usize) -> bool {
        let Some(&latest) = self.saves.get(job) else { return false };
        let number = bench.calendar.timings[job].begun;
        if number != latest.number {
            let rested = self.rested;
            self.rest(bench);
            let (buffered, own) = (bench.runner.model.router.buffered_bytes(), &bench.runner.model.jobs[job]);
            let size = own.spec.whole_size().map_or(0.0, |size| size.as_f64() / own.scale());
            let is_filling = latest.number == 0 || buffered - latest.buffered > KEPT * size;
            (self.saves[job], self.gap) = (LatestSave { number, buffered, is_filling }, rested);
        }
        self.saves[job].is_filling
    }
}
