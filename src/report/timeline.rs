//! Sampled I/Os in the Chrome trace format, which Perfetto opens.

use serde_json::{Value, json};

use super::words::Naming;
use crate::sim::results::{Run, SampledIo};
use crate::units::Bytes;

/// A process for each run. Its I/Os lie on tracks named after their job and GPU, with their stages under them.
pub fn chrome_trace(runs: &[Run]) -> String {
    let naming = Naming::of(runs);
    let mut events = Vec::new();
    for (process, run) in (1..).zip(runs) {
        events.push(json!({"ph": "M", "name": "process_name", "pid": process, "args": {"name": naming.label(run)}}));
        let mut ios: Vec<&SampledIo> = run.sampled_ios.iter().collect();
        ios.sort_by(|a, b| a.start_us.total_cmp(&b.start_us));
        let mut tracks = Tracks { process, last: Vec::new(), events: &mut events };
        ios.into_iter().for_each(|io| tracks.add(io));
    }
    json!({"displayTimeUnit": "ns", "traceEvents": events}).to_string()
}

/// The slices of one track must nest, so work that overlaps goes on further tracks.
struct Tracks<'a> {
    process: u32,
    /// Each track's name, and when its last slice ends.
    last: Vec<(String, f64)>,
    events: &'a mut Vec<Value>,
}

impl Tracks<'_> {
    fn add(&mut self, io: &SampledIo) {
        let name = format!("{} {}", io.job, io.gpu);
        let track = self.reserve(&name, io.start_us, io.end_us);
        let args = json!({"route": io.route, "bytes": io.bytes});
        self.slice(track, &format!("{} {}", Bytes(io.bytes), io.route), (io.start_us, io.end_us), args);
        let mut stages: Vec<_> = io.stages.iter().collect();
        stages.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut free_at = io.start_us;
        for (stage, start, end) in stages {
            let nests = *start >= free_at && *end <= io.end_us;
            free_at = if nests { *end } else { free_at };
            let track = if nests { track } else { self.reserve(&format!("{name}, in parallel"), *start, *end) };
            self.slice(track, stage, (*start, *end), json!({}));
        }
    }

    fn reserve(&mut self, name: &str, start: f64, end: f64) -> usize {
        let index = self.last.iter().position(|(track, busy_until)| track == name && *busy_until <= start);
        let index = index.unwrap_or_else(|| {
            self.last.push((name.to_owned(), end));
            let (pid, tid) = (self.process, self.last.len());
            self.events.push(json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}));
            tid - 1
        });
        self.last[index].1 = end;
        index + 1
    }

    fn slice(&mut self, track: usize, name: &str, (start, end): (f64, f64), args: Value) {
        // Viewers round starts and durations to nanoseconds apart, which would make neighbours overlap.
        let [start, end] = [start, end].map(|micros| (micros * 1e3).round());
        let (ts, dur) = (start / 1e3, (end - start) / 1e3);
        let pid = self.process;
        self.events
            .push(json!({"ph": "X", "name": name, "pid": pid, "tid": track, "ts": ts, "dur": dur, "args": args}));
    }
}
