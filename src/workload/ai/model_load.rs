//! A cold start: every GPU reads its share of the weights.

use super::bulk::{Bulk, Shard, shard_size};
use super::spec::{ModelLoadSpec, Sharing};
use crate::input::Result;
use crate::path::Level;
use crate::units::{Op, Rate, Time};
use crate::workload::generator::{Context, Generator, LoadProfile, RunInfo};
use crate::workload::limits::{check_in_flight, check_span};
use crate::workload::outcome::Outcome;
use crate::workload::requests::template;
use crate::workload::spec::JobSpec;

pub struct ModelLoad {
    bulk: Bulk,
    broadcast: Time,
    started: Time,
    took: Option<Time>,
}

impl ModelLoad {
    pub fn new(job: &JobSpec, spec: &ModelLoadSpec, run: &RunInfo) -> Result<Self> {
        check_span(&spec.span, run.gpus)?;
        check_in_flight(&job.origin, run, *spec.readers)?;
        // Every copy of the model comes from the same files.
        let is_sent = spec.copies == Sharing::Broadcast && *spec.span < run.gpus;
        let shards =
            (0..if is_sent { *spec.span } else { run.gpus }).map(|gpu| Shard::new(gpu, gpu % *spec.span)).collect();
        let each = shard_size(spec.size, if run.library.is_some_and(|it| it.reads_whole) { 1 } else { *spec.span });
        let broadcast =
            if is_sent { spec.broadcast_rate.time_for(shard_size(spec.size, *spec.span)) } else { Time::ZERO };
        let bulk = Bulk::new(template(job, run, *spec.request), shards, each, *spec.readers, run);
        Ok(Self { bulk, broadcast, started: Time::ZERO, took: None })
    }
}

impl Generator for ModelLoad {
    fn profile(&self) -> LoadProfile {
        self.bulk.profile(Op::Read, Level::Any)
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        self.started = context.now;
        self.bulk.start(context, Op::Read, Level::Any);
        Ok(())
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        if self.bulk.finished(context, tag) {
            self.took = Some(self.bulk.whole_time(context.now - self.started) + self.broadcast);
        }
        Ok(())
    }

    fn timer(&mut self, _context: &mut Context, _tag: u32) -> Result<()> {
        Ok(())
    }

    fn at_best(&self, limit: Rate) -> Outcome {
        Outcome { load_s: Some(self.bulk.bytes().as_f64() / limit.0), ..Outcome::default() }
    }

    fn outcome(&mut self, _context: &Context) -> Outcome {
        match self.took {
            Some(took) => Outcome { load_s: Some(took.as_secs()), ..Outcome::default() },
            None => Outcome::cut_short("the model was loaded"),
        }
    }
}
