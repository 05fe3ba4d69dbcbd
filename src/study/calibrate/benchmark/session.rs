//! What gdsio prints for a run: `gdssim gdsio`.

use super::flags::entry;
use super::{Invocation, Prediction, Testbed};
use crate::input::Result;
use crate::path::Path;
use crate::units::{Bytes, Time};
use crate::workload::spec::Pattern;

/// The most requests that are simulated. A longer run is taken to go on at the same rate.
const REQUESTS: f64 = 30_000.0;
/// The same for writes to drives that slow down once their buffer is full.
const REQUESTS_TO_FILL: f64 = 1_500_000.0;

/// gdsio's standard output, and what it would not tell.
#[derive(Default)]
pub struct Session {
    pub output: String,
    pub notes: Vec<String>,
}

impl Invocation {
    fn threads_of(&self, job: usize) -> u64 {
        entry(&self.threads, job).copied().unwrap_or(1).into()
    }

    /// The bytes of a job's files, and those of them that it moves.
    fn data_set(&self, job: usize) -> (Bytes, Bytes) {
        let files =
            if entry(&self.targets, job).is_some_and(|target| target.shared) { 1 } else { self.threads_of(job) };
        (self.file_of(job).0 * files, self.file_of(job).1 * files)
    }

    fn mean_size(&self) -> f64 {
        self.sizes.mean().as_f64()
    }

    fn writes(&self) -> bool {
        matches!(self.pattern, Pattern::Write | Pattern::RandomWrite)
    }

    /// The requests that a run makes at `gib_s`, if it is asked for `asked`.
    fn ops(&self, asked: Bytes, gib_s: f64) -> f64 {
        let moved = self.runtime.map_or(asked.as_f64(), |runtime| runtime.as_secs() * gib_s * Bytes::gib(1).as_f64());
        (moved / self.mean_size()).round().max(1.0)
    }

    fn job_line(&self, job: usize, (gib_s, latency_us): (f64, f64)) -> String {
        let (threads, kib) = (self.threads_of(job), self.ops(self.data_set(job).1, gib_s) * self.mean_size() / 1024.0);
        // The threads of a job are alike here.
        let each = gib_s / if self.xfer.path() == Path::GdsBatch { 1.0 } else { threads as f64 };
        format!(
            "- Job ID: {job} Threads: {threads} DataSetSize :{kib:.0} (KiB) Throughput: {gib_s:.6} GiB/sec, Avg_Latency: {latency_us:.6}\n\
             -- Per Thread Throughput(Min/Max): {each:.6}/{each:.6} GiB/sec, Per Thread Latency(Min/Max): {latency_us:.6}/{latency_us:.6}\n\
             -- Per Thread Submission Latency (Batch mode only): 0.000000 Per Thread Completion Latency (Batch mode only): 0.000000\n"
        )
    }

    fn result_line(&self, prediction: &Prediction) -> String {
        let Prediction { gib_s, latency_us, jobs, .. } = prediction;
        let sets = (0..jobs.len()).map(|job| self.data_set(job));
        let (asked, wanted) = sets.fold((Bytes::ZERO, Bytes::ZERO), |sum, set| (sum.0 + set.0, sum.1 + set.1));
        let ops = self.ops(wanted, *gib_s);
        let moved = ops * self.mean_size();
        let threads: u64 = (0..jobs.len()).map(|job| self.threads_of(job)).sum();
        let threads = match self.xfer.path() {
            Path::GdsBatch => format!("{} IoDepth: {threads}", jobs.len()),
            _ => threads.to_string(),
        };
        let sizes =
            [Some(self.sizes.least), self.sizes.range.map(|range| range.0), self.sizes.range.map(|range| range.1)];
        let sizes: Vec<String> = sizes.iter().flatten().map(|size| (size.0 / 1024).to_string()).collect();
        format!(
            "IoType: {} XferType: {} Threads: {threads} DataSetSize: {:.0}/{}(KiB) IOSize: {}(KiB) \
             Throughput: {gib_s:.6} GiB/sec, Avg_Latency: {latency_us:.6} usecs ops: {ops:.0} total_time {:.6} secs\n",
            self.pattern.word().to_uppercase(),
            self.xfer.name(),
            moved / 1024.0,
            asked.0 / 1024,
            sizes.join("-"),
            moved / Bytes::gib(1).as_f64() / gib_s,
        )
    }
}

impl Testbed {
    /// A write with `-V` is followed by a read, as in gdsio.
    pub fn session(&self, run: &Invocation) -> Result<Session> {
        if run.version {
            return Ok(Session { output: "gdsio version :1.12\n".to_owned(), notes: Vec::new() });
        }
        run.check()?;
        let ignored = run.ignored.iter().map(|flag| format!("gdsio does not document -{flag}, and it is ignored here"));
        let mut session = Session { notes: ignored.collect(), ..Session::default() };
        self.add_pass(run, &mut session)?;
        if run.verify && run.writes() {
            let pattern = if run.pattern == Pattern::Write { Pattern::Read } else { Pattern::RandomRead };
            session.output += "Verifying data \n";
            self.add_pass(&Invocation { pattern, ..run.clone() }, &mut session)?;
        }
        Ok(session)
    }

    fn add_pass(&self, run: &Invocation, session: &mut Session) -> Result<()> {
        let prediction = self.predict(run)?;
        session.output += &run.result_line(&prediction);
        session.output += if run.per_job { "Per Job Statistics:\n" } else { "" };
        for (job, &figures) in prediction.jobs.iter().enumerate().filter(|_| run.per_job) {
            session.output += &run.job_line(job, figures);
        }
        let new: Vec<String> = prediction.notes.into_iter().filter(|note| !session.notes.contains(note)).collect();
        session.notes.extend(new);
        Ok(())
    }

    fn predict(&self, run: &Invocation) -> Result<Prediction> {
        let trial = self.gdsio(run)?;
        let mut scenario = trial.document.check()?;
        scenario.spec.seed = run.seed.map_or(scenario.spec.seed, u64::from);
        let (warm_up, steady) = trial.steady_window(&scenario)?;
        let estimate = trial.estimate_of(&scenario)?;
        let asked: f64 = (0..run.jobs()?).map(|job| run.data_set(job).1.as_f64()).sum();
        let whole = run.runtime.map_or(asked / run.mean_size() / estimate.iops, Time::as_secs);
        let slows = |machine: &crate::topology::Machine| {
            machine.drives.iter().any(|&id| machine.drive(id).sustained_write.is_some())
        };
        let fills = run.writes() && scenario.topology.groups.iter().any(|group| slows(&group.machine));
        // A large request costs as much to simulate as its mebibytes do.
        let most =
            if fills { REQUESTS_TO_FILL } else { REQUESTS } / (run.mean_size() / Bytes::mib(1).as_f64()).max(1.0);
        let window = Time::from_secs(whole.min(most / estimate.iops)).max(steady);
        trial.simulate_for(scenario, (warm_up, window))
    }
}
