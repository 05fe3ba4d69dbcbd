//! What one window has shown.

use super::measure::WindowRun;
use crate::sim::measured::{Measured, MeasuredJob};
use crate::sim::recorder::Flow;
use crate::sim::results::{JobResult, Segment, SegmentJob};
use crate::sim::runner::{ActivePeriod, RunningJob};
use crate::units::Time;
use crate::workload::outcome::Outcome;

impl WindowRun<'_, '_> {
    pub fn measured(mut self) -> Measured {
        self.hold_to_capacity();
        let outcomes = self.all_outcomes().into_iter().enumerate();
        let figures: Vec<JobResult> = outcomes.map(|(index, outcome)| self.figures(index, outcome)).collect();
        let caveats: Vec<_> = figures.iter().enumerate().map(|(index, job)| self.caveat(index, job)).collect();
        let (seconds, notes, window) = (self.usage().seconds, self.notes(), self.runner.window);
        let names = self.runner.model.scenario.spec.job.keys().cloned();
        let segment = Segment {
            name: "the whole run".to_owned(),
            seconds,
            jobs: names.zip(figures.iter().map(|job| SegmentJob { gib_s: job.gib_s })).collect(),
            over_time: Vec::new(),
        };
        let job = |((running, figures), caveat): ((RunningJob, _), _)| MeasuredJob {
            own_totals: match running.active_period {
                ActivePeriod::Lasted(time, totals) => Some((totals, time.as_secs().max(1e-12))),
                _ => None,
            },
            moved: running.recorder.flows.iter().map(Flow::measured_bytes).sum(),
            copied: running.recorder.copied,
            touched: running.touched,
            sampled: running.breakdown.sampled,
            figures,
            caveat,
        };
        Measured {
            simulated: window.to,
            warm_up: window.from.min(window.to),
            stages: self.runner.stages,
            literal_stages: self.runner.stages as f64,
            horizon_s: None,
            totals: self.totals,
            series: self.series,
            step_s: window.step.as_secs(),
            segments: vec![segment],
            jobs: self.runner.jobs.into_iter().zip(figures).zip(caveats).map(job).collect(),
            seconds,
            notes,
        }
    }

    fn all_outcomes(&self) -> Vec<Outcome> {
        let (model, usage) = (&self.runner.model, self.usage());
        let moved: f64 = self.runner.jobs.iter().flat_map(|job| &job.recorder.flows).map(Flow::measured_bytes).sum();
        let own = |(index, overload): (usize, Option<f64>)| {
            let (job, mut outcome) = (&model.jobs[index], self.outcomes[index].clone());
            overload.into_iter().for_each(|load| outcome.flag_overload(load));
            let paced = job.consumption().zip(outcome.gpu_utilisation).filter(|_| self.has_no_duration());
            let ceiling = usage.most_bytes_a_second(moved, &self.runner.jobs[index].touched);
            match paced.map(|(demand, share)| ceiling / (demand.0 * share)).filter(|factor| *factor < 1.0) {
                Some(factor) => outcome.slowed(factor),
                None => outcome,
            }
        };
        let mut outcomes: Vec<Outcome> = self.overloads().into_iter().enumerate().map(own).collect();
        model.conclude(&self.calendar, &mut outcomes);
        outcomes
    }

    fn has_no_duration(&self) -> bool {
        self.runner.model.scenario.spec.duration.is_none()
    }

    fn figures(&self, index: usize, outcome: Outcome) -> JobResult {
        let (job, running, window) = (&self.runner.model.jobs[index], &self.runner.jobs[index], &self.runner.window);
        let has_ended = running.pending == 0 && !job.profile.endless;
        let active = window.from.max(job.spec.start)..if has_ended { running.recorder.last_end } else { window.to };
        let length = active.end - active.start;
        let rates = running.recorder.summary(window, active, running.counts.result());
        let rates = match outcome.steady_gib_s.filter(|_| self.has_no_duration() || outcome.goodput.is_some()) {
            _ if rates.gib_s == 0.0 => rates,
            // Training's rates are those of the steps that were measured.
            Some(steady) => job.at_consumption(steady, rates),
            // A checkpoint's are those of the time in which it moves data.
            None if job.spec.checkpoint().is_some() => {
                let busy = running.busy.until(window.to).min(length).max(Time(1));
                rates.at_pace(length.as_secs() / busy.as_secs() * job.scale())
            }
            None => rates.scaled(job.scale()),
        };
        let unsettled = self.unsettled(index, &rates) || self.misses_slow_cycle(index, &rates);
        let outcome = if self.lost_ios(index) { outcome.voided() } else { outcome };
        JobResult {
            breakdown: running.breakdown.times.of_mean(rates.latency_us.mean),
            gib_s_over_time: rates.gib_s_over_time.iter().map(|rate| rate * job.scale()).collect(),
            unsteady: unsettled || outcome.too_short || self.is_bursting(index, &rates),
            // Batches of a transient say nothing about the steady state.
            intervals: if unsettled { Default::default() } else { rates.intervals.clone() },
            outcome: job.with_hit_ratios(outcome, &running.recorder.tier_bytes),
            ..rates
        }
    }

    /// Whether the job's own figures rest on I/Os that failed. A checkpoint and the job that it stalls rest on each other.
    fn lost_ios(&self, index: usize) -> bool {
        let stalls = &self.calendar.stalls;
        let is_tied = |other: usize| other == index || stalls[other] == Some(index) || stalls[index] == Some(other);
        (0..stalls.len()).any(|other| is_tied(other) && self.runner.jobs[other].counts.failed > 0)
    }
}
