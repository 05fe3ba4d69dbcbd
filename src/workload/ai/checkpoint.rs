//! One checkpoint and its restore, and the goodput that follows from them.

use super::bulk::{Bulk, Shard, shard_size};
use super::spec::{CheckpointSpec, Mode};
use crate::input::Result;
use crate::units::{Op, Rate, Time};
use crate::workload::generator::{Context, Generator, LoadProfile, Message, RunInfo};
use crate::workload::limits::check_in_flight;
use crate::workload::outcome::{Outcome, seconds};
use crate::workload::requests::template;
use crate::workload::spec::JobSpec;

pub struct Checkpoint {
    bulk: Bulk,
    stalls: Option<String>,
    /// With `async`, the time of the copy into host memory.
    snapshot: Option<Time>,
    restores: bool,
    schedule: Schedule,
    /// When the save, or later the restore, began.
    since: Time,
    saved_in: Option<Time>,
    restored_in: Option<Time>,
    /// The stalled job's steady GPU utilisation, and what the checkpoint cost it.
    training: Option<(f64, Time)>,
}

/// What happens too seldom to simulate.
struct Schedule {
    every: Time,
    failure_every: Option<Time>,
    restart: Time,
}

impl Schedule {
    /// An asynchronous checkpoint that outlasts the interval holds up the next one.
    fn lost_each(&self, lost: Time, saved_in: Time) -> Time {
        lost.max(saved_in - self.every)
    }

    /// A failure falls on average half a cycle after a checkpoint became durable, which was `saved_in` after the
    /// state that it holds.
    fn goodput(&self, utilisation: f64, lost: Time, saved_in: Time, restored_in: Time) -> f64 {
        let cycle = self.every + lost;
        let failure = self.restart + restored_in + cycle * 0.5 + (saved_in - lost);
        let kept = self.failure_every.map_or(1.0, |period| (1.0 - failure.as_secs() / period.as_secs()).max(0.0));
        utilisation * self.every.as_secs() / cycle.as_secs() * kept
    }

    fn basis(&self) -> String {
        let checkpoints = format!("a checkpoint every {}", seconds(self.every.as_secs()));
        match self.failure_every {
            Some(period) => format!(
                "combined from simulated steady, checkpoint and restore windows, with {checkpoints} and a failure every {}",
                seconds(period.as_secs())
            ),
            None => {
                format!("combined from simulated steady and checkpoint windows, with {checkpoints} and no failures")
            }
        }
    }
}

impl Checkpoint {
    pub fn new(job: &JobSpec, spec: &CheckpointSpec, run: &RunInfo) -> Result<Self> {
        check_in_flight(&job.origin, run, *spec.writers)?;
        if let Some(shards) = spec.shards.as_ref().filter(|shards| shards.value > run.gpus) {
            let message = format!("{} shards need as many GPUs, and the job has {}", shards.value, run.gpus);
            return Err(shards.origin.error(message).help("lower `shards`, or leave it out"));
        }
        let count = spec.shards.as_ref().map_or(run.gpus, |shards| shards.value);
        let writer = |shard| (u64::from(shard) * u64::from(run.gpus) / u64::from(count)) as u32;
        let shards = (0..count).map(|shard| Shard::new(writer(shard), shard)).collect();
        let each = shard_size(spec.size, count);
        Ok(Self {
            bulk: Bulk::new(template(job, run, *spec.request), shards, each, *spec.writers),
            stalls: spec.stalls.as_ref().map(|name| name.value.clone()),
            snapshot: (spec.mode == Mode::Async).then(|| spec.snapshot_rate.time_for(each)),
            restores: spec.restore,
            schedule: Schedule {
                every: job.paced(*spec.every),
                failure_every: spec.failure_every.as_ref().map(|period| job.paced(period.value)),
                restart: job.paced(spec.restart),
            },
            since: Time::ZERO,
            saved_in: None,
            restored_in: None,
            training: None,
        })
    }

    fn save(&mut self, context: &mut Context) {
        self.since = context.now;
        match self.snapshot {
            Some(snapshot) => context.wake_at(context.now + snapshot, 0),
            None => self.bulk.start(context, Op::Write),
        }
    }

    fn restore(&mut self, context: &mut Context) {
        if self.restores {
            self.since = context.now;
            self.bulk.start(context, Op::Read);
        }
    }
}

impl Generator for Checkpoint {
    fn profile(&self) -> LoadProfile {
        self.bulk.profile(Op::Write)
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        match &self.stalls {
            Some(training) => context.tell(training, Message::Attach),
            None => self.save(context),
        }
        Ok(())
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        if !self.bulk.finished(context, tag) {
            return Ok(());
        }
        let took = Some(context.now - self.since);
        if self.saved_in.is_some() {
            self.restored_in = took;
            return Ok(());
        }
        self.saved_in = took;
        match &self.stalls {
            Some(training) => context.tell(training, Message::Durable),
            None => self.restore(context),
        }
        Ok(())
    }

    /// The snapshot is in host memory.
    fn timer(&mut self, context: &mut Context, _tag: u32) -> Result<()> {
        self.bulk.start(context, Op::Write);
        if let Some(training) = &self.stalls {
            context.tell(training, Message::Resume);
        }
        Ok(())
    }

    fn hear(&mut self, context: &mut Context, _from: &str, message: Message) {
        match message {
            Message::Save => self.save(context),
            Message::Stopped { utilisation, lost } => {
                self.training = Some((utilisation, lost));
                self.restore(context);
            }
            _ => {}
        }
    }

    fn progress(&self) -> f64 {
        let restoring = self.restores && self.saved_in.is_some();
        (f64::from(u8::from(restoring)) + self.bulk.progress()) / if self.restores { 2.0 } else { 1.0 }
    }

    fn at_best(&self, limit: Rate) -> Outcome {
        let saved_in = self.snapshot.unwrap_or_default() + limit.time_for(self.bulk.bytes());
        let lost = if self.snapshot.is_some() { Time::ZERO } else { saved_in };
        Outcome {
            checkpoint_s: Some(saved_in.as_secs()),
            goodput: self.stalls.as_ref().map(|_| self.schedule.goodput(1.0, lost, saved_in, Time::ZERO)),
            ..Outcome::default()
        }
    }

    fn outcome(&mut self, _context: &Context) -> Outcome {
        let Some(saved_in) = self.saved_in else { return Outcome::cut_short("the checkpoint was durable") };
        let whole = self.restored_in.is_some() || !self.restores;
        let training = self.training.map(|(utilisation, lost)| (utilisation, self.schedule.lost_each(lost, saved_in)));
        let goodput = training.filter(|_| whole).map(|(utilisation, lost)| {
            self.schedule.goodput(utilisation, lost, saved_in, self.restored_in.unwrap_or_default())
        });
        Outcome {
            checkpoint_s: Some(saved_in.as_secs()),
            checkpoint_lost_s: training.map(|(_, lost)| lost.as_secs()),
            restore_s: self.restored_in.map(Time::as_secs),
            goodput,
            goodput_basis: goodput.map(|_| self.schedule.basis()),
            ..match goodput {
                _ if !whole => Outcome::cut_short("the checkpoint was restored"),
                Some(0.0) => Outcome::warning("goodput is zero, because failures come faster than work is saved"),
                _ => Outcome::default(),
            }
        }
    }
}
