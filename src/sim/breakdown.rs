//! Where a job's latency goes, from a sample of I/Os that the engine traces stage by stage.

use super::recorder::InFlightIo;
use super::results::{SampledIo, StageTime};
use crate::engine::Span;
use crate::path::StageKind;
use crate::units::Time;

/// After this many samples the sampling thins out to about half.
const SAMPLES_PER_STRIDE: u32 = 256;
/// The I/Os of each job that a timeline shows.
const TIMELINE_IOS: usize = 200;

#[derive(Default)]
pub struct Breakdown {
    /// I/Os to pass over before the next sample.
    skip: u32,
    samples: u32,
    pub times: StageTimes,
    pub sampled: Vec<(u32, SampledIo)>,
}

impl Breakdown {
    /// The number of I/Os that the next one stands for, or 0 if it is not to be traced.
    #[inline]
    pub fn next_weight(&mut self) -> u32 {
        if self.skip > 0 {
            self.skip -= 1;
            return 0;
        }
        // An odd stride does not fall into step with threads and drives, which come in powers of two.
        let stride = (2_u32 << (self.samples / SAMPLES_PER_STRIDE).min(20)) - 1;
        (self.skip, self.samples) = (stride - 1, self.samples + 1);
        stride
    }

    /// Begins a new sample.
    pub fn take_times(&mut self) -> StageTimes {
        (self.skip, self.samples) = (0, 0);
        std::mem::take(&mut self.times)
    }

    fn add(&mut self, kind: Option<StageKind>, service: Time, queueing: Time, weight: f64) {
        self.times.add_stage(kind, service.as_micros() * weight, queueing.as_micros() * weight);
    }

    pub fn record(&mut self, io: &InFlightIo, spans: &[Span], now: Time, keep: bool) {
        let weight = f64::from(io.weight);
        self.add(None, Time::ZERO, spans.first().map_or(now, |span| span.start) - io.arrived, weight);
        for span in spans {
            let whole = span.end - span.start;
            self.add(Some(span.label.into()), span.service.min(whole), whole - span.service, weight);
        }
        if keep && self.sampled.len() < TIMELINE_IOS {
            let stage =
                |span: &Span| (StageKind::from(span.label).to_string(), span.start.as_micros(), span.end.as_micros());
            let sampled = SampledIo {
                route: io.routed.kind.to_string(),
                bytes: io.request.size.0,
                start_us: io.started.as_micros(),
                end_us: now.as_micros(),
                stages: spans.iter().filter(|span| span.end > span.start).map(stage).collect(),
                ..SampledIo::default()
            };
            self.sampled.push((io.request.gpu, sampled));
        }
    }
}

/// Weighted microseconds of service and of queueing, in order of first appearance. `None` is time before the issue.
#[derive(Clone, Default)]
pub struct StageTimes(Vec<(Option<StageKind>, f64, f64)>);

impl StageTimes {
    fn add_stage(&mut self, kind: Option<StageKind>, service: f64, queueing: f64) {
        match self.0.iter_mut().find(|(known, ..)| *known == kind) {
            Some(sums) => (sums.1, sums.2) = (sums.1 + service, sums.2 + queueing),
            None => self.0.push((kind, service, queueing)),
        }
    }

    pub fn add(&mut self, other: &Self, weight: f64) {
        other.0.iter().for_each(|&(kind, service, queueing)| self.add_stage(kind, service * weight, queueing * weight));
    }

    /// The sample's shares of the latency, applied to the mean of all I/Os.
    pub fn of_mean(&self, mean_us: f64) -> Vec<StageTime> {
        let total: f64 = self.0.iter().map(|(_, service, queueing)| service + queueing).sum();
        let stages = self.0.iter().filter(|(_, service, queueing)| service + queueing > 0.0);
        let stage = |&(kind, service, queueing): &(Option<StageKind>, f64, f64)| StageTime {
            stage: kind.map_or("waiting to start", StageKind::word).to_owned(),
            kind,
            service_us: service / total * mean_us,
            queueing_us: queueing / total * mean_us,
        };
        stages.map(stage).collect()
    }
}
