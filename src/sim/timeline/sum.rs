//! Adds up the segments of a timeline. Every figure comes from the same sums.

use super::bench::Bench;
use super::book::{Entries, total};
use super::names;
use super::pace::Pace;
use super::stepper::Stepper;
use crate::sim::counts::Counts;
use crate::sim::latency::Distribution;
use crate::sim::measured::{Measured, MeasuredJob};
use crate::sim::options::Options;
use crate::sim::results::{JobResult, Segment, SegmentJob};
use crate::sim::runner::{Stretch, Tally};
use crate::sim::usage::{Snapshot, Usage};
use crate::units::{Rate, Time};
use crate::workload::calendar::{Activity, Span, State};
use crate::workload::course::Course;
use crate::workload::outcome::{Outcome, seconds};

/// A job's own totals are a copy of every resource's, so only this many jobs get them.
const MOST_OWN_TOTALS: usize = 16;
/// A backlog that grows by this share of the arrivals over the horizon is not worked off between the disturbances.
const LEFT_OVER: f64 = 0.05;

struct Sums<'b, 'a, 's> {
    bench: &'b Bench<'a, 's>,
    entries: Entries,
    /// By pace and job: its bytes a second on the real cluster.
    rates: Vec<Vec<f64>>,
}

/// `apart` holds the I/Os that were simulated beside the timeline.
pub fn measured(stepper: &Stepper, apart: &[Counts], options: &Options) -> Measured {
    let bench = &stepper.bench;
    let sums = Sums::new(bench);
    let (runner, calendar, jobs) = (&bench.runner, &bench.calendar, 0..bench.runner.jobs.len());
    let mut tallies: Vec<Tally> = jobs.clone().map(|job| sums.tally(job)).collect();
    let own = |job: usize| sums.outcome(job, &mut tallies[job], stepper.outcomes[job].as_ref());
    let outcomes: Vec<Outcome> = jobs.map(own).collect();
    let (totals, seconds) = sums.totals(|state| !state.is_idle());
    let job = |(index, (tally, outcome)): (usize, (&Tally, Outcome))| {
        let (running, mut counts) = (&runner.jobs[index], apart[index].clone());
        counts.add(&running.counts);
        let has_own_totals = runner.jobs.len() <= MOST_OWN_TOTALS;
        MeasuredJob {
            figures: sums.figures(index, tally, outcome, counts.result()),
            own_totals: has_own_totals.then(|| sums.totals(|state| sums.works_in(index, state))),
            touched: running.touched.clone(),
            moved: tally.moved(),
            copied: tally.copied,
            caveat: sums.caveat(index),
            sampled: running.breakdown.sampled.clone(),
        }
    };
    let has_horizon = calendar.span != Span::AllWork || runner.model.jobs.iter().any(|job| job.spec.trains());
    Measured {
        simulated: runner.window.to,
        warm_up: Time::ZERO,
        stages: runner.stages,
        literal_stages: sums.stretches(|_| true).map(|(_, stretch, times)| stretch.stages as f64 * times).sum(),
        horizon_s: has_horizon
            .then(|| if let Span::Horizon(it) = calendar.span { it.as_secs() } else { bench.book.elapsed_s }),
        series: if options.brief { Vec::new() } else { sums.series() },
        step_s: bench.book.step_s,
        segments: sums.segments(),
        jobs: tallies.iter().zip(outcomes).enumerate().map(job).collect(),
        notes: sums.notes(),
        totals,
        seconds,
    }
}

impl<'b, 'a, 's> Sums<'b, 'a, 's> {
    fn new(bench: &'b Bench<'a, 's>) -> Self {
        let rate = |pace: &Pace, index: usize| {
            let job = &bench.runner.model.jobs[index];
            let moved: f64 =
                pace.parts.iter().map(|&(at, times)| bench.stretches()[at].jobs[index].moved() * times).sum();
            // Training's rate is what it consumes, since what it has read ahead at a segment's edges is luck.
            job.scale()
                * match job.consumption() {
                    Some(_) if pace.lost_ios[index] => 0.0,
                    Some(demand) => demand.0 * pace.work[index],
                    None => moved * pace.served[index] / pace.seconds,
                }
        };
        let of_pace = |pace| (0..bench.runner.jobs.len()).map(|job| rate(pace, job)).collect();
        let mut entries = total(&bench.book.steps);
        entries.retain(|_, seconds| *seconds > 0.0);
        Self { bench, entries, rates: bench.book.paces.iter().map(of_pace).collect() }
    }

    fn state(&self, number: usize) -> &State {
        self.bench.calendar.log.get_index(number).expect("a booked state is in the log").0
    }

    /// The paces that held in the `wanted` states, each with its seconds.
    fn paces(&self, wanted: impl Fn(&State) -> bool) -> impl Iterator<Item = (&Pace, f64)> {
        let entries = self.entries.iter().filter(move |((state, _), _)| wanted(self.state(*state)));
        entries.map(|(&(_, pace), &seconds)| (&self.bench.book.paces[pace], seconds))
    }

    /// Their stretches, each with how many times it counts.
    fn stretches(&self, wanted: impl Fn(&State) -> bool) -> impl Iterator<Item = (&Pace, &Stretch, f64)> {
        self.paces(wanted).flat_map(move |(pace, seconds)| {
            pace.parts
                .iter()
                .map(move |&(at, times)| (pace, &self.bench.stretches()[at], times * seconds / pace.seconds))
        })
    }

    /// Whether the state counts towards the job's rates. A checkpoint's are those of the time in which it moves data.
    fn works_in(&self, job: usize, state: &State) -> bool {
        match (state.jobs[job], self.bench.calendar.courses[job].stages()) {
            (Activity::Stage(stage), Some(stages)) => stages.all[stage].lasts.is_none(),
            (activity, _) => activity != Activity::Idle,
        }
    }

    fn totals(&self, wanted: impl Fn(&State) -> bool) -> (Snapshot, f64) {
        let mut sum = Snapshot::zero(&self.bench.runner.model.router.inventory);
        self.stretches(&wanted).for_each(|(_, stretch, times)| sum.add(&stretch.totals, times));
        (sum, self.paces(wanted).map(|(_, seconds)| seconds).sum::<f64>().max(1e-12))
    }

    fn tally(&self, job: usize) -> Tally {
        let mut sum = Tally::default();
        let stretches = self.stretches(|state| state.jobs[job] != Activity::Idle);
        stretches.for_each(|(pace, stretch, times)| sum.add(&stretch.jobs[job], times * pace.served[job]));
        // A pace may have been measured in another pass, so only the calendar knows what each tier served.
        if self.bench.calendar.courses[job].passes().len() > 1 {
            sum.work.served = self.bench.calendar.served_by_tier(job);
            sum.work.asked = sum.work.served.iter().sum();
        }
        sum
    }

    /// The job's mean over these entries, in GiB/s for so many `seconds`.
    fn gib_s(&self, job: usize, entries: impl Iterator<Item = ((usize, usize), f64)>, seconds: f64) -> f64 {
        let active = entries.filter(|((state, _), _)| self.works_in(job, self.state(*state)));
        Rate(active.map(|((_, pace), seconds)| self.rates[pace][job] * seconds).sum::<f64>() / seconds).gib_s() + 0.0
    }

    /// `ended` holds the figures of a job that ends by itself, all of which was simulated.
    fn outcome(&self, index: usize, tally: &mut Tally, ended: Option<&Outcome>) -> Outcome {
        let (job, (free_s, computed_s)) =
            (&self.bench.runner.model.jobs[index], self.bench.calendar.free_and_computed_s(index));
        let own = || self.paces(|state| state.jobs[index] != Activity::Idle);
        let figures =
            if free_s > 0.0 { job.generator.figures(&mut tally.work, free_s, computed_s) } else { Outcome::default() };
        let mut outcome = match ended {
            // A KV cache's requests were handed to the ledger as they ended.
            Some(ended) if tally.work.asked > 0.0 => Outcome { backlog_growing: ended.backlog_growing, ..figures },
            Some(ended) => ended.clone(),
            None => figures,
        };
        let left_over = tally.queued > LEFT_OVER * tally.arrivals + 3.0 * tally.arrivals.sqrt();
        let overload = own().filter_map(|(pace, _)| pace.overloads[index]).reduce(f64::max);
        if let Some(load) = overload.or(left_over.then(|| tally.arrivals / (tally.arrivals - tally.queued).max(1.0))) {
            outcome.flag_overload(load);
        }
        let failing_s: f64 = own().filter(|(pace, _)| pace.lost_ios[index]).map(|(_, seconds)| seconds).sum();
        match job.course {
            _ if failing_s == 0.0 => {}
            Course::Once => outcome = outcome.voided(),
            Course::Training(_) if !self.bench.calendar.is_over() && !self.bench.calendar.has_ended(index) => {
                outcome = outcome.voided();
                outcome.warnings.push("it never finishes its epochs, because its I/Os fail for good".to_owned());
            }
            Course::Staged(_) => {
                outcome.warnings.push("I/Os failed, and a transfer that lost any is not timed".to_owned())
            }
            _ => outcome.warnings.push(format!(
                "I/Os failed for {}, and the workload's own figures count no work in that time",
                seconds(failing_s)
            )),
        }
        outcome
    }

    fn is_unsteady(&self, job: usize) -> bool {
        self.paces(|state| state.jobs[job] != Activity::Idle).any(|(pace, _)| pace.is_unsteady)
    }

    fn figures(&self, index: usize, tally: &Tally, outcome: Outcome, counts: JobResult) -> JobResult {
        let (job, book) = (&self.bench.runner.model.jobs[index], &self.bench.book);
        let working_s = self.paces(|state| self.works_in(index, state)).map(|(_, seconds)| seconds).sum::<f64>();
        let gib_s = self.gib_s(index, copied(&self.entries), working_s.max(1e-12));
        let bytes_an_io = tally.moved() / tally.ios * job.profile.payload_share;
        let mut all = Distribution::default();
        tally.latencies.iter().for_each(|of_op| all.add(of_op, 1.0));
        let [read_latency_us, write_latency_us] = tally.latencies.each_ref().map(Distribution::figures);
        let (latency_us, whole_steps) =
            (all.figures().unwrap_or_default(), (book.elapsed_s / book.step_s).round() as usize);
        let in_step = |step: &Entries| self.gib_s(index, copied(step), step.values().sum::<f64>().max(1e-12));
        JobResult {
            iops: if tally.ios > 0.0 { gib_s / Rate(bytes_an_io).gib_s() } else { 0.0 },
            breakdown: tally.stage_times.of_mean(latency_us.mean),
            latency_quantiles: all.quantiles(),
            gib_s_over_time: book.steps.iter().take(whole_steps).map(in_step).collect(),
            unsteady: outcome.too_short || self.is_unsteady(index),
            outcome: job.with_hit_ratios(outcome, &tally.tier_bytes),
            gib_s,
            latency_us,
            read_latency_us,
            write_latency_us,
            ..counts
        }
    }

    /// Each class's busy seconds so far, at the end of each step.
    fn series(&self) -> Vec<Vec<f64>> {
        let inventory = &self.bench.runner.model.router.inventory;
        let of_pace = |pace: &Pace| {
            let mut totals = Snapshot::zero(inventory);
            pace.parts.iter().for_each(|&(at, times)| totals.add(&self.bench.stretches()[at].totals, times));
            let usage = Usage { inventory, totals: &totals, seconds: pace.seconds };
            inventory.classes.iter().map(|class| usage.mean_utilisation(class)).collect::<Vec<f64>>()
        };
        let shares: Vec<_> = self.bench.book.paces.iter().map(of_pace).collect();
        let mut busy = vec![0.0; inventory.classes.len()];
        let after = |step: &Entries| {
            for (&(_, pace), seconds) in step {
                busy.iter_mut().zip(&shares[pace]).for_each(|(busy, share)| *busy += share * seconds);
            }
            busy.clone()
        };
        self.bench.book.steps.iter().map(after).collect()
    }

    fn segments(&self) -> Vec<Segment> {
        let (model, book) = (&self.bench.runner.model, &self.bench.book);
        let of_state = |entries, number: usize| copied(entries).filter(move |((state, _), _)| *state == number);
        let segment = |(number, state): (usize, &State)| {
            let seconds = of_state(&self.entries, number).map(|(_, seconds)| seconds).reduce(|a, b| a + b)?;
            let active = model.jobs.iter().enumerate().filter(|(job, _)| state.jobs[*job] != Activity::Idle);
            let rate = |job: usize| SegmentJob { gib_s: self.gib_s(job, of_state(&self.entries, number), seconds) };
            let share = |step| of_state(step, number).fold(0.0, |sum, (_, seconds)| sum + seconds) / book.step_s;
            Some(Segment {
                name: names::of(model, state),
                jobs: active.map(|(index, job)| (job.name.to_owned(), rate(index))).collect(),
                over_time: book.steps.iter().map(share).collect(),
                seconds,
            })
        };
        self.bench.calendar.log.keys().enumerate().filter_map(segment).collect()
    }

    fn caveat(&self, job: usize) -> Option<&'static str> {
        let calendar = &self.bench.calendar;
        let runs_once = !calendar.courses[job].is_steady() && calendar.every(job).is_none();
        let caveats = [
            (
                self.bench.runner.model.jobs[job].spec.start.as_secs() > self.bench.book.elapsed_s,
                "starts after all epochs have ended, so it has no figures; give a `horizon` that includes it",
            ),
            (
                self.is_unsteady(job),
                "met a state that had not settled when its measurement ended, so its figures may be off",
            ),
            (runs_once && !calendar.has_ended(job), "had not finished when the horizon ended"),
            (
                calendar.every(job).is_some() && calendar.timings[job].ended == 0,
                "completes no save on the timeline, so its times are those of one save that was simulated apart",
            ),
        ];
        caveats.into_iter().find_map(|(applies, caveat)| applies.then_some(caveat))
    }

    fn notes(&self) -> Vec<String> {
        let (model, calendar, elapsed_s) = (&self.bench.runner.model, &self.bench.calendar, self.bench.book.elapsed_s);
        let late = model.scenario.spec.event.iter().filter(|(_, event)| event.at.as_secs() >= elapsed_s);
        let mut notes: Vec<_> =
            late.map(|(name, _)| format!("Event {name} comes after the end of the horizon.")).collect();
        notes.extend((calendar.span == Span::AllWork && model.scenario.spec.duration.is_some()).then(|| {
            "A cache fills from epoch to epoch, so the figures describe all epochs. The `duration` is the time for which \
             each of their states is measured."
                .to_owned()
        }));
        for (index, job) in
            model.jobs.iter().enumerate().filter(|(index, job)| job.spec.trains() && calendar.has_ended(*index))
        {
            let active_s: f64 =
                self.paces(|state| state.jobs[index] != Activity::Idle).map(|(_, seconds)| seconds).sum();
            notes.extend((job.spec.start.as_secs() + active_s < 0.99 * elapsed_s).then(|| {
                format!(
                    "Job {} ends after its last epoch. Its figures describe its own {} of the {}.",
                    job.name,
                    seconds(active_s),
                    seconds(elapsed_s)
                )
            }));
        }
        notes
    }
}

fn copied(entries: &Entries) -> impl Iterator<Item = ((usize, usize), f64)> {
    entries.iter().map(|(key, seconds)| (*key, *seconds))
}
