//! A pool of tokens, handed out first come, first served.
//!
//! A token whose time of return is known comes back without an event: the pool notes the time, and collects the
//! token when it next needs one. Only a pool with waiters sets a timer.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::agenda::{Agenda, Alarm};
use super::lanes::Lanes;
use crate::units::Time;

/// So many returns are left unsorted at most.
const MOST_UNSORTED: usize = 64;

/// The first cache line holds all that a pool without waiters needs.
#[repr(C, align(64))]
pub struct Pool {
    /// The times of all returns less the times of all loans, in token-picoseconds.
    balance: i128,
    /// Tokens that are out with no time of return.
    held: i64,
    /// When the token last given back returns, or never if it is accounted for elsewhere. A quiet pool lends this one
    /// token over and over, and never touches the heap.
    latest: Time,
    /// Other returns, in no order. They are sorted into `returns` only when tokens run short.
    unsorted: Vec<Time>,
    free: u32,
    has_waiters: bool,
    returns: BinaryHeap<Reverse<Time>>,
    /// Tasks, and the tokens that each wants.
    waiters: VecDeque<(u32, u32)>,
    pub armed: Time,
    id: u32,
    /// A pool that is used by `Step::Spread` is used by nothing else.
    lanes: Option<Box<Lanes>>,
}

impl Pool {
    pub fn new(id: u32, tokens: u32) -> Self {
        let (waiters, returns, unsorted) = Default::default();
        Self {
            free: tokens,
            held: 0,
            latest: Time::NEVER,
            balance: 0,
            has_waiters: false,
            waiters,
            returns,
            unsorted,
            armed: Time::NEVER,
            id,
            lanes: None,
        }
    }

    /// Says when `task` has its tokens. If that is not known yet, the task waits, and is made ready when it has them.
    #[inline(always)]
    pub fn take(&mut self, task: u32, tokens: u32, agenda: &mut Agenda) -> Option<Time> {
        let now = agenda.now;
        if self.has_waiters {
            return self.take_scarce(task, tokens, agenda);
        } else if tokens == 1 && self.latest <= now {
            self.latest = Time::NEVER;
        } else if tokens <= self.free && self.unsorted.len() < MOST_UNSORTED {
            self.free -= tokens;
        } else {
            return self.take_scarce(task, tokens, agenda);
        }
        Some(self.lend(tokens, now))
    }

    #[inline(never)]
    fn take_scarce(&mut self, task: u32, tokens: u32, agenda: &mut Agenda) -> Option<Time> {
        let now = agenda.now;
        if !self.has_waiters {
            // With every return known, nothing can overtake the first of them, so it can be promised now.
            let promise = tokens == 1 && self.held == 0;
            let is_only_return = self.free == 0 && self.returns.is_empty() && self.unsorted.is_empty();
            if promise && is_only_return && self.latest != Time::NEVER {
                let at = std::mem::replace(&mut self.latest, Time::NEVER);
                return Some(self.lend(1, at));
            }
            self.sort_returns(now);
            if tokens <= self.free {
                self.free -= tokens;
                return Some(self.lend(tokens, now));
            }
            if promise && let Some(Reverse(at)) = self.returns.pop() {
                return Some(self.lend(1, at));
            }
        }
        self.waiters.push_back((task, tokens));
        self.has_waiters = true;
        self.arm(agenda);
        None
    }

    #[inline]
    fn lend(&mut self, tokens: u32, at: Time) -> Time {
        self.held += i64::from(tokens);
        self.balance -= i128::from(at.0) * i128::from(tokens);
        at
    }

    #[inline(always)]
    pub fn lanes(&mut self) -> &mut Lanes {
        self.lanes.get_or_insert_with(|| Lanes::new(self.free))
    }

    /// Lets the newest waiter pass the one before it.
    pub fn overtake(&mut self, agenda: &mut Agenda) {
        if let Some(before) = self.waiters.len().checked_sub(2) {
            self.waiters.swap(before, before + 1);
            if before == 0 {
                self.serve(agenda);
            }
        }
    }

    /// Gives tokens back now.
    #[inline]
    pub fn give(&mut self, tokens: u32, agenda: &mut Agenda) {
        self.held -= i64::from(tokens);
        self.balance += i128::from(agenda.now.0) * i128::from(tokens);
        self.free = self.free.saturating_add(tokens);
        if self.has_waiters {
            self.serve(agenda);
        }
    }

    /// Gives one token back at a time to come.
    #[inline(always)]
    pub fn give_at(&mut self, at: Time, agenda: &mut Agenda) {
        self.held -= 1;
        self.balance += i128::from(at.0);
        if self.has_waiters {
            return self.promise_to_waiters(at, agenda);
        }
        match std::mem::replace(&mut self.latest, at) {
            Time::NEVER => {}
            earlier => self.unsorted.push(earlier),
        }
    }

    #[inline(never)]
    fn promise_to_waiters(&mut self, at: Time, agenda: &mut Agenda) {
        self.returns.push(Reverse(at));
        self.arm(agenda);
    }

    /// Collects the tokens that are back by `now`, and puts the times of the rest in order.
    #[inline]
    fn sort_returns(&mut self, now: Time) {
        self.collect(now);
        let latest = Some(std::mem::replace(&mut self.latest, Time::NEVER)).filter(|&at| at != Time::NEVER);
        for &at in self.unsorted.iter().chain(&latest) {
            if at <= now {
                self.free = self.free.saturating_add(1);
            } else {
                self.returns.push(Reverse(at));
            }
        }
        self.unsorted.clear();
    }

    #[inline]
    fn collect(&mut self, now: Time) {
        while self.returns.peek().is_some_and(|at| at.0 <= now) {
            self.returns.pop();
            self.free = self.free.saturating_add(1);
        }
    }

    /// Hands tokens to the waiters at the front, as far as they go.
    pub fn serve(&mut self, agenda: &mut Agenda) {
        self.collect(agenda.now);
        while let Some(&(task, tokens)) = self.waiters.front() {
            if tokens > self.free {
                return self.arm(agenda);
            }
            self.waiters.pop_front();
            self.free -= tokens;
            self.lend(tokens, agenda.now);
            agenda.ready.push_back(task);
        }
        self.has_waiters = false;
    }

    fn arm(&mut self, agenda: &mut Agenda) {
        if let Some(&Reverse(at)) = self.returns.peek() {
            agenda.ring_by(at.max(agenda.now), &mut self.armed, Alarm::Pool(self.id));
        }
    }

    /// Reads the first cache line.
    #[inline]
    pub fn touch(&self) -> u64 {
        self.latest.0
    }

    pub fn waiters(&self) -> u32 {
        self.waiters.len() as u32
    }

    /// Token-seconds of use up to now.
    pub fn busy(&self, now: Time) -> f64 {
        if let Some(lanes) = &self.lanes {
            return lanes.busy(now);
        }
        let latest = Some(self.latest).filter(|&at| at != Time::NEVER);
        let returns = self.returns.iter().map(|at| at.0).chain(self.unsorted.iter().copied()).chain(latest);
        let to_come: i128 = returns.map(|at| i128::from((at - now).0)).sum();
        (self.balance + i128::from(self.held) * i128::from(now.0) - to_come) as f64 / 1e12
    }
}
