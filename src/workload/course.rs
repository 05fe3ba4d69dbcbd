//! How a job goes through time. Each workload declares this, and the `Calendar` follows it.

use crate::units::Time;

#[derive(Clone, Debug)]
pub enum Course {
    /// It keeps up its load until the run ends.
    Endless,
    /// The same over a horizon. Without one, it ends once it has been measured.
    Serving,
    /// It ends by itself. What it does may change as it goes, so all of it is simulated.
    Once,
    Training(Epochs),
    Staged(Stages),
}

#[derive(Clone, Debug)]
pub struct Epochs {
    pub passes: Vec<Pass>,
    /// The compute time of one real step.
    pub step: Time,
    /// Without a horizon, it goes on until the scenario's `duration`.
    pub fills_duration: bool,
}

/// Consecutive epochs in which the caches hit about as often.
#[derive(Clone, Debug, PartialEq)]
pub struct Pass {
    /// Counted from 0.
    pub first_epoch: u32,
    /// How many there are. It is infinite if the job goes on for ever.
    pub epochs: f64,
    /// The compute time of them all.
    pub compute_s: f64,
    /// Each tier's share of the reads.
    pub shares: Vec<f64>,
    /// The share of the samples that are in host memory.
    pub cached: f64,
}

/// A save and a restore, or a load.
#[derive(Clone, Debug)]
pub struct Stages {
    /// Those of the save, and then those that read.
    pub all: Vec<Stage>,
    pub saving: usize,
    /// The training time between two saves.
    pub every: Time,
    /// The training job that it stalls.
    pub stalls: Option<String>,
    /// The least part of a transfer that may stand for all of it. It is 1 where transfers are simulated whole.
    pub least_part: f64,
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// What the job does in it, such as "writing".
    pub name: String,
    /// Its length, if that is fixed. Otherwise it is a transfer.
    pub lasts: Option<Time>,
    /// Training waits for it.
    pub holds: bool,
}

impl Course {
    pub fn stages(&self) -> Option<&Stages> {
        if let Self::Staged(stages) = self { Some(stages) } else { None }
    }

    pub fn passes(&self) -> &[Pass] {
        if let Self::Training(epochs) = self { &epochs.passes } else { &[] }
    }

    /// Whether it keeps up one load for long, so that a short stretch shows its pace.
    pub fn is_steady(&self) -> bool {
        matches!(self, Self::Endless | Self::Serving | Self::Training(_))
    }
}
