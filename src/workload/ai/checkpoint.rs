//! The save of one checkpoint, and its restore.

use super::bulk::{Bulk, Shard, shard_size};
use super::spec::{CheckpointSpec, Mode, Sharing};
use crate::input::Result;
use crate::path::Level;
use crate::path::spec::Writes;
use crate::units::{Op, Rate, Time};
use crate::workload::cycle::{Cue, Report};
use crate::workload::generator::{Context, Generator, LoadProfile, RunInfo};
use crate::workload::goodput::{Schedule, kept};
use crate::workload::job::Job;
use crate::workload::limits::check_in_flight;
use crate::workload::outcome::Outcome;
use crate::workload::requests::template;

pub struct Checkpoint {
    job: Job,
    spec: CheckpointSpec,
    /// What is written, and what is read back.
    bulks: [Bulk; 2],
    broadcast: Time,
    awaits_cue: bool,
    /// The tiers: how many drains take a save to the last, how many have begun, and how many training waits for.
    drains: (u8, u8),
    awaited_drains: u8,
    /// The tier that a restore reads.
    source: u8,
    /// With `async`, the time of the copy into host memory.
    snapshot: Option<Time>,
    /// When the bytes of the save, or later of the restore, began to move.
    since: Time,
    saved_in: Option<Time>,
    restored_in: Option<Time>,
}

impl Checkpoint {
    pub fn new(job: &Job, spec: &CheckpointSpec, run: &RunInfo) -> Result<Self> {
        check_in_flight(&job.origin, run, *spec.writers)?;
        if let Some(shards) = spec.shards.as_ref().filter(|shards| shards.value > run.whole_gpus) {
            let message = format!("{} shards need as many GPUs, and the job has {}", shards.value, run.whole_gpus);
            return Err(shards.origin.error(message).help("lower `shards`, or leave it out"));
        }
        let all = spec.shards.as_ref().map_or(run.whole_gpus, |shards| shards.value);
        let count = (f64::from(all) / run.scale()).round().max(1.0) as u32;
        let writer = |shard| (u64::from(shard) * u64::from(run.gpus) / u64::from(count)) as u32;
        let shards: Vec<_> = (0..count).map(|shard| Shard::new(writer(shard), shard)).collect();
        let each = shard_size(spec.size, all);
        let is_sent = spec.copies == Sharing::Broadcast && count < run.gpus;
        let shard_of = |gpu| Shard::new(gpu, (u64::from(gpu) * u64::from(count) / u64::from(run.gpus)) as u32);
        let read = if is_sent { shards.clone() } else { (0..run.gpus).map(shard_of).collect() };
        Ok(Self {
            job: job.clone(),
            spec: spec.clone(),
            bulks: [shards, read]
                .map(|shards| Bulk::new(template(job, run, *spec.request), shards, each, *spec.writers, run)),
            broadcast: if is_sent { spec.broadcast_rate.time_for(each) } else { Time::ZERO },
            awaits_cue: job.awaits_cue(run.recurs),
            drains: (run.tiers.len().max(1) as u8 - 1, 0),
            awaited_drains: run.tiers.iter().take_while(|tier| tier.writes == Writes::Through).count() as u8,
            // After a node is lost, all ranks go back to the copy that outlasts it.
            source: run
                .tiers
                .iter()
                .position(|tier| tier.outlasts_a_node)
                .filter(|_| spec.failure_every.is_some() && spec.node_loss.0 > 0.0)
                .unwrap_or(0) as u8,
            snapshot: (spec.mode == Mode::Async).then(|| spec.snapshot_rate.time_for(each)),
            since: Time::ZERO,
            saved_in: (!spec.save).then_some(Time::ZERO),
            restored_in: None,
        })
    }

    fn bulk(&mut self) -> &mut Bulk {
        &mut self.bulks[usize::from(self.saved_in.is_some())]
    }

    fn save(&mut self, context: &mut Context) {
        match self.snapshot {
            _ if !self.spec.save => self.transfer(context, Op::Read),
            Some(snapshot) => context.wake_at(context.now + snapshot, 0),
            None => self.transfer(context, Op::Write),
        }
    }

    fn transfer(&mut self, context: &mut Context, op: Op) {
        self.since = context.now;
        let level = Level::Only(if op == Op::Read { self.source } else { 0 });
        self.bulk().start(context, op, level);
    }
}

impl Generator for Checkpoint {
    fn profile(&self) -> LoadProfile {
        let [save, restore] = self
            .bulks
            .each_ref()
            .map(|bulk| bulk.profile(if self.spec.save { Op::Write } else { Op::Read }, Level::Only(0)));
        LoadProfile {
            ios: save.ios.zip(restore.ios).map(|(a, b)| {
                a * f64::from(self.spec.save) * f64::from(1 + self.drains.0) + b * f64::from(self.spec.restore)
            }),
            ..save
        }
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        if !self.awaits_cue {
            self.save(context);
        }
        Ok(())
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        if !self.bulk().finished(context, tag) {
            return Ok(());
        }
        let took = self.bulks[0].whole_time(context.now - self.since);
        if self.saved_in.is_none() && self.drains.1 < self.drains.0 {
            if self.awaits_cue && self.snapshot.is_none() && self.drains.1 == self.awaited_drains {
                context.report(Report::Released(took));
            }
            self.bulks[0].start(context, Op::Write, Level::Drain(self.drains.1));
            self.drains.1 += 1;
            return Ok(());
        }
        match self.saved_in {
            Some(_) => self.restored_in = Some(took + self.broadcast),
            None => self.saved_in = Some(self.snapshot.unwrap_or_default() + took),
        }
        if self.awaits_cue {
            context.report(Report::Done);
        } else if self.spec.restore && self.restored_in.is_none() {
            self.transfer(context, Op::Read);
        }
        Ok(())
    }

    /// The snapshot is in host memory.
    fn timer(&mut self, context: &mut Context, _tag: u32) -> Result<()> {
        self.transfer(context, Op::Write);
        if self.awaits_cue {
            context.report(Report::Released(self.snapshot.unwrap_or_default()));
        }
        Ok(())
    }

    fn cue(&mut self, context: &mut Context, cue: Cue) {
        match cue {
            Cue::Save => self.save(context),
            Cue::Restore => self.transfer(context, Op::Read),
            _ => {}
        }
    }

    fn at_best(&self, limit: Rate) -> Outcome {
        let saved_in = (self.snapshot.unwrap_or_default() + limit.time_for(self.bulks[0].bytes())).as_secs();
        let lost = if self.snapshot.is_some() { 0.0 } else { saved_in };
        Outcome {
            checkpoint_s: Some(saved_in),
            goodput: self
                .spec
                .stalls
                .as_ref()
                .map(|_| kept(&[Schedule::new(&self.job, &self.spec, lost, saved_in, 0.0)])),
            ..Outcome::default()
        }
    }

    fn outcome(&mut self, _context: &Context) -> Outcome {
        let Some(saved_in) = self.saved_in else { return Outcome::cut_short("the checkpoint was durable") };
        let is_whole = self.restored_in.is_some() || !self.spec.restore;
        Outcome {
            checkpoint_s: self.spec.save.then_some(saved_in.as_secs()),
            restore_s: self.restored_in.map(Time::as_secs),
            ..if is_whole { Outcome::default() } else { Outcome::cut_short("the checkpoint was restored") }
        }
    }
}
