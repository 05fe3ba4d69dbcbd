//! A task is a place in a route: a whole route, or one of the lanes in which a fork runs its branches.

use super::{Label, NONE, Span};
use crate::units::{Bytes, Time};

/// What a task does when it is next woken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Runs the stage at `next`.
    Running,
    /// Has the tokens that the stage at `next` waited for.
    Queued,
    /// Sees whether the chunk in flight of the stage at `next` has arrived.
    Moving,
    /// Rings: it is a caller's timer, and has no route.
    Timer,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Task {
    pub tag: u64,
    /// When its timer rings, or never.
    pub armed: Time,
    /// The chunk in flight arrives no sooner than this, for its ceiling and the links that it had to itself. While
    /// a fork is open, it is the latest end of a lane so far.
    pub floor: Time,
    /// The floor for its ceiling alone, and the bytes of the move that are still to be sent.
    pub ceiling: Time,
    pub left: Bytes,
    /// One bit for each hop on which that chunk has a share.
    pub pending: u64,
    /// The task that holds the route, and the one whose fork this is a lane of.
    pub root: u32,
    pub parent: u32,
    /// The stages still to run. While a task's fork is open, `next` is the first branch not yet begun.
    pub next: u32,
    pub end: u32,
    /// The end of the open fork, and its lanes that are still running.
    pub fork_end: u32,
    pub lanes: u32,
    /// The hop whose share wakes the task when it ends, or `NO_HOP`.
    pub watching: u8,
    pub state: State,
    pub traced: bool,
}

impl Task {
    pub const NO_HOP: u8 = u8::MAX;

    pub const BLANK: Self = Self {
        tag: 0,
        armed: Time::NEVER,
        floor: Time::ZERO,
        ceiling: Time::ZERO,
        left: Bytes::ZERO,
        pending: 0,
        watching: Self::NO_HOP,
        root: NONE,
        parent: NONE,
        next: 0,
        end: 0,
        fork_end: 0,
        lanes: 0,
        state: State::Running,
        traced: false,
    };

    /// Whether its move is known to be over, without a look at any link.
    #[inline]
    pub fn has_moved_all(&self, now: Time) -> bool {
        self.pending == 0 && self.left == Bytes::ZERO && self.floor <= now
    }

    /// Reads the first field and the last, and so every cache line.
    #[inline]
    pub fn touch(&self) -> u64 {
        self.tag ^ u64::from(self.traced)
    }
}

/// The spans of one traced task, each beginning where the last one ended.
#[derive(Default)]
pub struct Trail {
    pub spans: Vec<Span>,
    reached: Time,
    /// How many of the spans came before the open fork.
    before_fork: usize,
}

impl Trail {
    pub fn begin(&mut self, at: Time) {
        self.spans.clear();
        self.reached = at;
    }

    pub fn fork(&mut self) {
        self.before_fork = self.spans.len();
    }

    /// Takes a lane's spans for those of the open fork.
    pub fn follow(&mut self, lane: &mut Self) {
        self.spans.truncate(self.before_fork);
        self.spans.append(&mut lane.spans);
        self.reached = lane.reached;
    }

    /// Puts the time up to `end` down to one stage.
    pub fn note(&mut self, label: Label, end: Time, service: Time) {
        let start = std::mem::replace(&mut self.reached, end);
        if end > start {
            self.spans.push(Span { label, start, end, service: service.min(end - start) });
        }
    }
}
