//! What goes on in one state, as stretches of simulation that stand for it.

use crate::sim::runner::Stretch;
use crate::workload::calendar::Done;

/// Stretches by their numbers in the ledger, each with how many times it counts.
pub type Parts = Vec<(usize, f64)>;

/// It never changes once it is made.
pub struct Pace {
    pub parts: Parts,
    /// What the parts add up to.
    pub seconds: f64,
    /// The rest is by job. In each second: the compute time of its GPUs, or the share of its transfer.
    pub work: Vec<f64>,
    pub lost_ios: Vec<bool>,
    /// The share of its booked bytes that the resources really served.
    pub served: Vec<f64>,
    /// How many times what can be served it asks for, if its backlog grows without end.
    pub overloads: Vec<Option<f64>>,
    /// The measurement had to end before the state had settled.
    pub is_unsteady: bool,
}

impl Pace {
    pub fn of(parts: Parts, stretches: &[Stretch]) -> Self {
        let (jobs, each) = (0..stretches[0].jobs.len(), || parts.iter().map(|&(at, times)| (&stretches[at], times)));
        let seconds = each().map(|(stretch, times)| stretch.length.as_secs() * times).sum::<f64>().max(1e-12);
        let computed_s = |job: usize| each().map(|(it, times)| it.jobs[job].computed_s * times).sum::<f64>();
        Self {
            work: jobs.clone().map(|job| computed_s(job) / seconds).collect(),
            lost_ios: jobs.clone().map(|job| each().any(|(stretch, _)| stretch.lost_ios[job])).collect(),
            served: vec![1.0; jobs.len()],
            overloads: vec![None; jobs.len()],
            is_unsteady: false,
            seconds,
            parts,
        }
    }

    pub fn each_second(&self) -> Done<'_> {
        Done { work: &self.work, lost_ios: &self.lost_ios }
    }
}
