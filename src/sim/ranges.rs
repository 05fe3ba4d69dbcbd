//! The range of each main figure of a run, from its jobs' doubts.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::doubt::{DRAWS, Doubt, Drawn, Part, nine_in_ten};
use super::figures::{self, Figure};
use super::measured::Measured;
use super::model::Model;
use super::results::{JobResult, Run};
use super::trust;
use super::usage::{SATURATED, Usage};
use crate::path::spec::Purpose;
use crate::scenario::Scenario;
use crate::workload::Job;

/// The share of a run's bytes under which a job is not starved by the others.
const MINOR: f64 = 0.01;
/// What the model lacks is drawn apart for each route: this many draws further on, which shares no factor with `DRAWS`.
const DRAWS_BETWEEN_ROUTES: usize = 37;

type Moved = fn(f64, &Drawn, &JobResult) -> f64;

/// Each figure that has a range, and what a draw makes of it. Goodput is apart, since it rests on two jobs.
const RANGED: [(Figure, Moved); 13] = [
    (figures::THROUGHPUT, |rate, drawn, _| rate * drawn.rate),
    (figures::IOPS, |rate, drawn, _| rate * drawn.rate),
    (figures::MEAN, |time, drawn, _| time * drawn.latency),
    (figures::P50, |time, drawn, _| time * drawn.latency),
    (figures::P99, |time, drawn, job| tail(time, job.latency_us.p50, drawn)),
    (figures::P999, |time, drawn, job| tail(time, job.latency_us.p50, drawn)),
    (figures::GPU_UTILISATION, |share, drawn, _| utilisation(share, drawn)),
    (figures::CHECKPOINT, |time, drawn, _| time / drawn.capacity),
    (figures::RESTORE, |time, drawn, _| time / drawn.capacity),
    (figures::LOAD, |time, drawn, _| time / drawn.capacity),
    (figures::RELOAD_P99, |_, drawn, job| reload_p99(job, drawn)),
    (figures::FIRST_TOKEN_MEAN, |time, drawn, job| {
        let reload = job.outcome.reload_mean_us.unwrap_or(0.0);
        first_token(time, reload, reload * drawn.latency, drawn)
    }),
    (figures::FIRST_TOKEN_P99, |time, drawn, job| {
        first_token(time, job.outcome.reload_p99_us.unwrap_or(0.0), reload_p99(job, drawn), drawn)
    }),
];

fn utilisation(share: f64, drawn: &Drawn) -> f64 {
    (share * drawn.pace).min(1.0)
}

/// No draw puts a high percentile below the `usual` time.
fn tail(time: f64, usual: f64, drawn: &Drawn) -> f64 {
    (time * drawn.tail).max(usual.min(time) * drawn.latency)
}

fn reload_p99(job: &JobResult, drawn: &Drawn) -> f64 {
    tail(job.outcome.reload_p99_us.unwrap_or(0.0), job.outcome.reload_mean_us.unwrap_or(0.0), drawn)
}

/// Only the reload's part of the `time` follows the storage. The rest is prefill.
fn first_token(time: f64, reload: f64, drawn_reload: f64, drawn: &Drawn) -> f64 {
    /// Prefill is doubted by this share of what the model lacks. It is assumed.
    const PREFILL: f64 = 0.4;
    let part = reload.min(time);
    (time - part) * drawn.lacking.powf(PREFILL) + if reload > 0.0 { drawn_reload * part / reload } else { 0.0 }
}

impl Run {
    /// A job's figure under each draw. Runs that are compared share their draws, one by one.
    pub fn draws(&self, job: &JobResult, figure: Figure) -> Option<Vec<f64>> {
        let each = |job: &JobResult| job.doubt.clone().map(|doubt| (0..DRAWS).map(move |number| doubt.draw(number)));
        if figure != figures::GOODPUT {
            // Training's steady throughput moves as its mean does.
            let like = if figure == figures::STEADY { figures::THROUGHPUT } else { figure };
            let ((_, moved), value) = (RANGED.iter().find(|known| known.0 == like)?, (figure.of)(job)?);
            return Some(each(job)?.map(|drawn| moved(value, &drawn, job)).collect());
        }
        let training = job.stalls.as_ref().map_or(Some(job), |(name, _)| self.jobs.get(name))?;
        let (goodput, share) = (job.outcome.goodput?, training.outcome.gpu_utilisation?);
        let mut draws: Vec<f64> = each(training)?.map(|drawn| goodput * utilisation(share, &drawn) / share).collect();
        for checkpoint in self.jobs.values() {
            let Some((_, every_s)) = checkpoint
                .stalls
                .as_ref()
                .filter(|(name, _)| self.jobs.get(name).is_some_and(|it| std::ptr::eq(it, training)))
            else {
                continue;
            };
            let lost = checkpoint.outcome.checkpoint_lost_s? / every_s;
            draws
                .iter_mut()
                .zip(each(checkpoint)?)
                .for_each(|(kept, drawn)| *kept *= (1.0 + lost) / (1.0 + lost / drawn.capacity));
        }
        Some(draws.into_iter().map(|kept| kept.min(1.0)).collect())
    }

    pub(super) fn add_ranges(&mut self, scenario: &Scenario) {
        for index in (0..self.jobs.len()).filter(|_| scenario.spec.ranges) {
            let job = &self.jobs[index];
            let range = |figure: Figure| {
                Some((figure.key.to_owned(), nine_in_ten(self.draws(job, figure)?.into_iter(), (figure.of)(job)?)))
            };
            let figures = RANGED.iter().map(|(figure, _)| *figure).chain([figures::GOODPUT]);
            self.jobs[index].range = figures.filter_map(range).collect();
            let (name, job) = self.jobs.get_index_mut(index).expect("it was counted");
            job.range_basis = job.doubt.as_ref().map(|doubt| basis(doubt, &scenario.spec.job[name], job));
        }
    }
}

/// What makes a job's range wide, and the one measurement that would narrow it most.
fn basis(doubt: &Doubt, spec: &Job, job: &JobResult) -> String {
    let size = ((job.read_bytes + job.write_bytes) / job.ios.max(1) / 1024).clamp(4, 16_384);
    let xfer = ["gds", "host"].iter().position(|path| job.path.starts_with(path)).unwrap_or(2);
    let writes = job.writes > job.reads;
    let op = u8::from(writes) + if doubt.is_random { 2 } else { 0 };
    let gdsio = |threads: u32| format!("gdsio -D DIR -d 0 -x {xfer} -I {op} -w {threads} -i {size}K -s 1G -T 10");
    let (what, command) = match (doubt.widest(), spec.workload.purpose()) {
        (Part::Links, _) => ("the links' data sheets", gdsio(32)),
        (Part::Drives, _) => ("the drives' data sheet", gdsio(32)),
        (Part::Quote, _) => {
            let flag = if writes { "-w" } else { "-w -r -C" };
            ("the storage's quote", format!("mpirun ior -F {flag} -e -t 1m -b 32g -o DIR/ior"))
        }
        (Part::RootComplex, _) => ("what the CPU passes", gdsio(32)),
        (Part::Memory, _) => ("the speed of host memory", gdsio(32)),
        (Part::Software, _) => ("the costs of a request", gdsio(1)),
        (Part::Library, Some(Purpose::Checkpoint)) => {
            ("the library's speed", "mlpstorage checkpointing run --model llama3-8b".to_owned())
        }
        (Part::Library, Some(Purpose::Training)) => {
            return "the library's costs for each step, which no calibration fits".to_owned();
        }
        (Part::Library, _) => ("the library's speed", "the time of one such load".to_owned()),
    };
    format!("{what}; calibrate with {command}")
}

pub fn doubt(model: &Model, measured: &Measured, index: usize, usage: &Usage) -> Option<Doubt> {
    let (job, active, topology) = (&model.jobs[index], &measured.jobs[index], &model.scenario.topology);
    let result = &active.figures;
    if result.ios == 0 || result.failed > 0 {
        return None;
    }
    let is_appliance = |name: &str| topology.groups.iter().any(|group| group.name == name && group.appliance.is_some());
    let (scale, is_random) = (trust::range_scale(model.scenario, job, result), !job.profile.typical.sequential);
    let mut doubt = Doubt { scale, is_random, ..Doubt::default() };
    for class in &usage.inventory.classes {
        let Some(part) = Part::of_resource(class.kind, is_appliance(&class.owner)) else { continue };
        let used = class.ids().filter(|&id| active.touched.has(class.is_link, id));
        let busiest = used.map(|id| usage.utilisation(class.is_link, id)).fold(0.0, f64::max);
        doubt.loads[part as usize] = doubt.loads[part as usize].max(busiest.min(1.0));
    }
    let remotes = job.placement.chain.iter().filter_map(|storage| storage.remote.as_ref());
    let quotes: Vec<_> = remotes.filter_map(|remote| topology.group(remote.servers[0]).appliance.as_ref()).collect();
    let on_appliance = !quotes.is_empty();
    let service: f64 = result.breakdown.iter().map(|stage| stage.service_us).sum();
    for stage in result.breakdown.iter().filter(|_| service > 0.0) {
        doubt.shares[Part::of_stage(stage.kind, on_appliance) as usize] += stage.service_us / service;
    }
    let is_paced = job.spec.has_arrivals() || job.spec.replays();
    doubt.appetite = match result.outcome.gpu_utilisation {
        Some(share) => Some(1.0 / share.max(1e-6)),
        None => is_paced.then_some(1.0),
    };
    doubt.has_step_costs = result.outcome.gpu_utilisation.is_some() && job.spec.library_name().is_some();
    doubt.is_minor = active.moved < MINOR * measured.jobs.iter().map(|job| job.moved).sum::<f64>();
    let in_flight = f64::from(job.placement.whole_gpus) * f64::from(job.profile.in_flight.max(1));
    doubt.queueing = 1.0 - service / result.latency_us.mean.max(service).max(f64::MIN_POSITIVE);
    doubt.room =
        (!is_paced && result.iops > 0.0).then(|| (in_flight / (result.iops * result.latency_us.mean / 1e6)).max(1.0));
    let is_saturated = doubt.loads.iter().any(|load| *load >= SATURATED);
    doubt.threads = match doubt.appetite.is_some() {
        true => (result.iops * service / 1e6 / in_flight).min(1.0),
        // With nothing saturated, its requests' time is what limits it, wherever they wait.
        false if is_saturated => 1.0 - doubt.queueing,
        false => 1.0,
    };
    // Runs on the same quote share its draws.
    let quote = quotes.first().map_or(0, |quote| FxBuildHasher.hash_one(quote.read.to_string()) % DRAWS as u64);
    doubt.own_draws = [result.main_route().map_or(0, |route| route as usize * DRAWS_BETWEEN_ROUTES), quote as usize];
    Some(doubt)
}
