//! Telling a queue that grows for ever from one that is long by chance.

use super::outcome::Outcome;

/// The most requests that one job keeps unfinished. Later ones are turned away, and counted.
const MAX_UNFINISHED: u64 = 1 << 21;

/// Counts the requests that have arrived and not ended, since they may wait anywhere on their way.
#[derive(Default)]
pub struct Backlog {
    arrived: u64,
    unfinished: u64,
    /// `unfinished` at the latest arrival: a job that ends by itself drains its queue afterwards.
    at_arrival: u64,
    /// The same when the arrivals were 1, 2, 4 and so on.
    history: Vec<u64>,
    turned_away: u64,
}

impl Backlog {
    /// Counts an arrival, and says whether there is room for it.
    pub fn admit(&mut self) -> bool {
        self.arrived += 1;
        self.at_arrival = self.unfinished;
        self.history.extend(self.arrived.is_power_of_two().then_some(self.unfinished));
        let room = self.unfinished < MAX_UNFINISHED;
        *(if room { &mut self.unfinished } else { &mut self.turned_away }) += 1;
        room
    }

    pub fn finish(&mut self) {
        self.unfinished -= 1;
    }

    pub fn arrived_and_unfinished(&self) -> (u64, u64) {
        (self.arrived, self.unfinished + self.turned_away)
    }

    /// Even at exactly full load, a queue is a random walk that stays within a few times the square root of its
    /// arrivals. One that grows by more is overloaded. The start is left out, since an empty system must fill.
    fn is_growing(&self) -> bool {
        let Some(since) = self.history.len().checked_sub(3) else { return false };
        let (growth, arrivals) = (self.at_arrival.saturating_sub(self.history[since]), self.arrived - (1 << since));
        self.turned_away > 0 || growth as f64 > 3.0 * (arrivals as f64).sqrt()
    }

    pub fn outcome(&self) -> Outcome {
        let mut warnings = Vec::new();
        if self.is_growing() {
            warnings.push(format!(
                "the backlog is growing: {} of {} requests were unfinished when the last one arrived, \
                 so the latencies depend on the length of the run; lower the rate",
                self.at_arrival, self.arrived
            ));
        }
        if self.turned_away > 0 {
            warnings.push(format!(
                "{} requests were turned away, because {MAX_UNFINISHED} were waiting already",
                self.turned_away
            ));
        }
        Outcome { backlog_growing: Some(self.is_growing()), warnings, ..Outcome::default() }
    }
}
