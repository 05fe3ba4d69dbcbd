//! What a user must know before trusting a run's figures.

use super::results::{JobResult, Run};
use super::runner::Runner;
use crate::path::RouteKind;
use crate::path::spec::Layout;
use crate::topology::ResourceKind;
use crate::workload::spec::{JobSpec, SyntheticSpec};
use crate::workload::{Pacing, Workload};

/// A job with fewer I/Os than this gets a note.
const FEW_IOS: u64 = 100;
/// A closed loop settles once each of its requests has gone round about this many times.
const SETTLED_CYCLES: f64 = 5.0;

impl Runner<'_, '_> {
    /// Whether an endless job's queue, by Little's law, takes too much of the run to go round.
    pub(super) fn unsettled(&self, index: usize, result: &JobResult) -> bool {
        let job = &self.model.jobs[index];
        let in_flight = job.placement.gpus.len() as f64 * f64::from(job.profile.in_flight);
        let cycles = (self.window.to - job.spec.start).as_secs() * result.iops / in_flight;
        job.profile.endless && job.profile.is_closed_loop() && result.failed == 0 && cycles < SETTLED_CYCLES
    }

    /// Whether an endless job's run ended before its stripes or its garbage collection had come round twice.
    pub(super) fn misses_slow_cycle(&self, index: usize, result: &JobResult) -> bool {
        let job = &self.model.jobs[index];
        job.profile.endless && (result.ios as f64) < 2.0 * job.ios_in_slow_cycle(&self.model.scenario.topology)
    }

    /// Whether an endless job writes at a rate that its drives could not keep up.
    pub(super) fn is_bursting(&self, index: usize, result: &JobResult) -> bool {
        let fills_drives =
            self.model.jobs[index].profile.endless && result.writes > 0 && self.model.router.ended_in_burst();
        fills_drives || self.fills_page_cache(index, result)
    }

    fn fills_page_cache(&self, index: usize, result: &JobResult) -> bool {
        (result.write_bytes as f64) < self.model.jobs[index].write_behind(&self.model.scenario.topology)
    }

    pub(super) fn notes(&self, run: &Run) -> Vec<String> {
        let mut notes = [self.model.scenario.notes.as_slice(), &self.model.router.notes].concat();
        if self.model.router.ended_in_burst() {
            notes.push(
                "A drive's write buffer was still filling at the end, so this is its burst rate. \
                 For the sustained rate, run longer or give no duration."
                    .to_owned(),
            );
        }
        if self.window.from >= self.window.to {
            notes.push("The jobs ended within the warm-up, so no rate was measured.".to_owned());
        }
        let spec = &self.model.scenario.spec;
        let late = spec.event.iter().filter(|(_, event)| event.at >= self.window.to);
        notes.extend(late.map(|(name, _)| format!("Event {name} comes after the end of the run.")));
        for (index, (name, result)) in run.jobs.iter().enumerate() {
            let ignored = self.model.jobs[index]
                .spec
                .ignored
                .iter()
                .map(|key| format!("ignores `{key}`, which is for another kind of job"));
            let remarks = self
                .caveat(index, result)
                .into_iter()
                .chain(self.oddities(index, result))
                .map(str::to_owned)
                .chain(ignored);
            notes.extend(remarks.map(|remark| format!("Job {name} {remark}.")));
        }
        notes
    }

    /// Settings that are allowed, since a sweep or a variant may need them, but that do not do what they seem to.
    fn oddities(&self, index: usize, result: &JobResult) -> impl Iterator<Item = &'static str> {
        let (spec, usual) = (self.model.jobs[index].spec, JobSpec::default());
        let job = &self.model.jobs[index];
        let files = if let Workload::ModelLoad(model) = &spec.workload {
            *model.span
        } else {
            job.files() / job.placement.gpus.len() as u32 * job.placement.whole_gpus
        };
        let is_narrow =
            job.placement.storage.filter(|storage| storage.layout == Layout::Striped).is_some_and(|storage| {
                let targets = storage.remote.as_ref().map_or(0, |remote| remote.targets.len());
                let holds_few =
                    !matches!(spec.workload, Workload::Training(_) | Workload::KvCache(_) | Workload::Replay(_));
                holds_few
                    && storage.stripe_width(targets) * (files as usize) < targets
                    && result.bottleneck.saturated
                    && result.bottleneck.kind.is_some_and(ResourceKind::is_storage)
            });
        let has_arrivals =
            self.model.jobs[index].profile.pacing == Pacing::Open || matches!(spec.workload, Workload::KvCache(_));
        let oddities = [
            (
                spec.synthetic()
                    .is_some_and(|load| load.read_share != SyntheticSpec::default().read_share && !load.is_mixed()),
                "ignores `read_share`, which needs op `rw` or `randrw`",
            ),
            (spec.arrivals != usual.arrivals && !has_arrivals, "ignores `arrivals`, which needs a `rate`"),
            (
                *spec.arrival_spread != *usual.arrival_spread
                    && matches!(spec.arrivals.word(), "poisson" | "exponential" | "fixed"),
                "ignores `arrival_spread`, which needs `arrivals` such as `gamma`",
            ),
            (is_narrow, "has too few files to reach all of its storage, since each lies on `stripe_count` targets"),
            (
                spec.library.is_none() && spec.workload.purpose().is_some(),
                "names no `library`, so its result is the hardware's ceiling, which real software often falls far short of",
            ),
        ];
        oddities.into_iter().filter_map(|(applies, oddity)| applies.then_some(oddity))
    }

    fn caveat(&self, index: usize, result: &JobResult) -> Option<&'static str> {
        let job = &self.model.jobs[index];
        let leaves_dirty = result.writes > 0 && result.routes.contains_key(&RouteKind::Buffered) && !job.spec.fsync;
        let caveats = [
            (result.failed > 0, "lost I/Os to a failed device, and each of them held its thread for the timeout"),
            (
                self.unsettled(index, result),
                "has NOT SETTLED: its queue takes much of the run to go round, so its throughput and latency may be \
                 far off. Give a longer duration, or none",
            ),
            (
                self.misses_slow_cycle(index, result),
                "ended before its threads had moved on to another stripe or window of read-ahead, or before its drives had collected \
                 garbage, so its figures may be off. Give a longer duration",
            ),
            (
                job.profile.endless && result.ios < FEW_IOS,
                "completed few I/Os, so its figures are rough. Give a longer duration",
            ),
            (self.fills_page_cache(index, result), "was still filling the page cache. Give a longer duration, or none"),
            (
                !job.profile.endless && self.jobs[index].pending > 0 && !self.cycle.is_over(),
                "had not finished when the run ended",
            ),
            (
                !job.profile.endless && leaves_dirty && job.spec.checkpoint().is_none(),
                "ended with writes still in the page cache. Set fsync to wait for them",
            ),
        ];
        caveats.into_iter().find_map(|(applies, caveat)| applies.then_some(caveat))
    }
}
