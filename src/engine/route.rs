//! A route is data: the stages that one I/O goes through, and the links that it crosses.

use std::ops::Range;

use crate::units::{Bytes, Rate, Time};

/// One direction of a link, or anything else whose bandwidth is shared. Links are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId(pub u32);

/// A FIFO pool of tokens: cores, queue slots, buffers or a lock. Pools are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PoolId(pub u32);

/// Why a stage is there. The engine only hands it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u8);

/// A link that a transfer crosses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hop {
    pub link: LinkId,
    /// The way in to the link, a small number. A link is shared equally among its busy ports, and a port's
    /// share equally among its transfers.
    pub port: u16,
    /// Bytes of work on the link for each byte moved.
    pub weight: f32,
}

/// Which tokens the pieces of a `Step::Spread` go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placing {
    /// Each to one at random.
    Scattered,
    /// To neighbours, from one at random on.
    Together,
    /// To neighbours, from where the last such work ended.
    InTurn,
}

/// So many pieces of work, each of `time` on average.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pieces {
    pub count: u16,
    pub time: Time,
    pub spread: f32,
    pub placing: Placing,
    /// The route goes on this long before the last piece ends, as behind a buffer.
    pub lead: Time,
}

/// The hops of one move, by their places in `Route::hops`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hops {
    start: u32,
    end: u32,
}

// A tag of its own is quicker to read than one that hides in a field.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Step {
    /// Waits for `time` on average. `spread` is the coefficient of variation of a log-normal wait.
    Wait {
        time: Time,
        spread: f32,
    },
    /// Takes one token, holds it for `time` on average, and gives it back.
    Use {
        pool: PoolId,
        time: Time,
        spread: f32,
    },
    /// Queues work on some of a pool's tokens, each of which has a queue of its own.
    Spread {
        pool: PoolId,
        pieces: Pieces,
    },
    /// Waits its turn for `tokens`. A later `Give`, in this route or another, returns them.
    Take {
        pool: PoolId,
        tokens: u32,
    },
    Give {
        pool: PoolId,
        tokens: u32,
    },
    /// Moves `bytes` over all of its `hops` at once. It ends with the slowest of them, and no sooner
    /// than `at_least` after it began.
    Move {
        bytes: Bytes,
        hops: Hops,
        at_least: Time,
    },
    /// Runs the branches in the next `len` stages, in order, at most `window` at a time, and waits for them all.
    Fork {
        len: u32,
        window: u32,
    },
    /// Opens a branch of a fork: the next `len` stages.
    Branch {
        len: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub step: Step,
    pub label: Label,
}

/// Stages that run one after another. Routes are cleared and refilled, so that an I/O allocates nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    pub stages: Vec<Stage>,
    pub hops: Vec<Hop>,
    /// How many of `hops` belong to moves that are already in `stages`.
    claimed: u32,
    /// The stages before this one are in other branches than the next will be.
    sealed: usize,
}

/// A fork or branch that is still being filled.
#[must_use = "close it with Route::end"]
pub struct Open(usize);

impl Route {
    /// The most links that one move crosses at once. A longer way is stored and forwarded.
    pub const MAX_HOPS: u32 = u64::BITS;

    #[inline]
    pub fn clear(&mut self) {
        self.stages.clear();
        self.hops.clear();
        (self.claimed, self.sealed) = (0, 0);
    }

    #[inline]
    fn push(&mut self, label: impl Into<Label>, step: Step) {
        self.stages.push(Stage { step, label: label.into() });
    }

    #[inline]
    pub fn wait(&mut self, label: impl Into<Label>, time: Time, spread: f32) {
        if time > Time::ZERO {
            self.push(label, Step::Wait { time, spread });
        }
    }

    #[inline]
    pub fn occupy(&mut self, label: impl Into<Label>, pool: PoolId, time: Time) {
        self.occupy_about(label, pool, time, 0.0);
    }

    #[inline]
    pub fn occupy_about(&mut self, label: impl Into<Label>, pool: PoolId, time: Time, spread: f32) {
        if time > Time::ZERO {
            self.push(label, Step::Use { pool, time, spread });
        }
    }

    #[inline]
    pub fn spread(&mut self, label: impl Into<Label>, pool: PoolId, pieces: Pieces) {
        self.push(label, Step::Spread { pool, pieces });
    }

    #[inline]
    pub fn take(&mut self, label: impl Into<Label>, pool: PoolId, tokens: u32) {
        self.push(label, Step::Take { pool, tokens });
    }

    #[inline]
    pub fn has_just_given(&self, pool: PoolId) -> bool {
        let last = self.stages[self.sealed..].last().map(|stage| &stage.step);
        matches!(last, Some(&Step::Give { pool: given, tokens: 1 } | &Step::Use { pool: given, .. }) if given == pool)
    }

    /// Whether the next stage is sure not to be joined to the last.
    #[inline]
    pub fn has_nothing_to_keep(&self) -> bool {
        !matches!(self.stages[self.sealed..].last(), Some(Stage { step: Step::Give { .. } | Step::Use { .. }, .. }))
    }

    /// If the last stage gave a token of `pool` back, keeps that token instead, and says so.
    #[inline]
    pub fn keep(&mut self, pool: PoolId) -> bool {
        let Some(last) = self.stages[self.sealed..].last_mut() else { return false };
        match *last {
            Stage { step: Step::Give { pool: given, tokens: 1 }, .. } if given == pool => _ = self.stages.pop(),
            Stage { step: Step::Use { pool: used, time, spread }, label } if used == pool => {
                last.step = Step::Take { pool, tokens: 1 };
                self.wait(label, time, spread);
            }
            _ => return false,
        }
        true
    }

    #[inline]
    pub fn give(&mut self, pool: PoolId, tokens: u32) {
        self.push(Label::default(), Step::Give { pool, tokens });
    }

    /// Moves `bytes`, no faster than `ceiling`, over the hops pushed since the last transfer.
    pub fn transfer(&mut self, label: impl Into<Label>, bytes: Bytes, ceiling: Rate) {
        let (label, end) = (label.into(), self.hops.len() as u32);
        let at_least = if ceiling == Rate::UNLIMITED { Time::ZERO } else { ceiling.time_for(bytes) };
        loop {
            let hops = Hops { start: self.claimed, end: end.min(self.claimed + Self::MAX_HOPS) };
            self.claimed = hops.end;
            self.push(label, Step::Move { bytes, hops, at_least });
            if self.claimed == end {
                return;
            }
        }
    }

    #[inline]
    pub fn fork(&mut self, window: u32) -> Open {
        self.push(Label::default(), Step::Fork { len: 0, window: window.max(1) });
        Open(self.stages.len() - 1)
    }

    #[inline]
    pub fn branch(&mut self) -> Open {
        self.push(Label::default(), Step::Branch { len: 0 });
        Open(self.stages.len() - 1)
    }

    #[inline]
    pub fn end(&mut self, Open(at): Open) {
        let inside = (self.stages.len() - at - 1) as u32;
        self.seal();
        if let Step::Fork { len, .. } | Step::Branch { len } = &mut self.stages[at].step {
            *len = inside;
        }
    }

    /// Adds the stages of `other`.
    #[inline]
    pub fn append(&mut self, other: &Self) {
        let (first_stage, first_hop) = (self.stages.len(), self.claimed);
        debug_assert_eq!(first_hop as usize, self.hops.len(), "a move is half written");
        self.hops.extend_from_slice(&other.hops);
        self.stages.extend_from_slice(&other.stages);
        self.claimed += other.claimed;
        if first_hop > 0 {
            for stage in &mut self.stages[first_stage..] {
                if let Step::Move { hops, .. } = &mut stage.step {
                    *hops = Hops { start: hops.start + first_hop, end: hops.end + first_hop };
                }
            }
        }
        if other.sealed > 0 {
            self.sealed = first_stage + other.sealed;
        }
    }

    /// The same, on the links and pools that the two functions give for its own.
    #[inline]
    pub fn append_on(&mut self, other: &Self, link: impl Fn(LinkId) -> LinkId, pool: impl Fn(PoolId) -> PoolId) {
        let (first_stage, first_hop) = (self.stages.len(), self.hops.len());
        self.append(other);
        self.hops[first_hop..].iter_mut().for_each(|hop| hop.link = link(hop.link));
        for stage in &mut self.stages[first_stage..] {
            if let Step::Use { pool: id, .. }
            | Step::Spread { pool: id, .. }
            | Step::Take { pool: id, .. }
            | Step::Give { pool: id, .. } = &mut stage.step
            {
                *id = pool(*id);
            }
        }
    }

    /// Adds a copy of a stage of `other` that is no fork or branch.
    #[inline]
    pub fn copy_stage(&mut self, other: &Self, mut stage: Stage) {
        if let Step::Move { hops, .. } = &mut stage.step {
            self.hops.extend_from_slice(other.hops_of(hops));
            *hops = Hops { start: self.claimed, end: self.hops.len() as u32 };
            self.claimed = hops.end;
        }
        self.stages.push(stage);
    }

    /// Makes the stages from `first` on do this `share` of their work, and take `delays` of their mere delays. `is_work`
    /// tells which waits are a core's work.
    pub fn discount(&mut self, first: usize, share: f64, delays: f64, is_work: impl Fn(Label) -> bool) {
        for stage in &mut self.stages[first..] {
            match &mut stage.step {
                Step::Wait { time, .. } => *time = *time * if is_work(stage.label) { share } else { delays },
                Step::Use { time, .. } => *time = *time * share,
                Step::Spread { pieces, .. } => (pieces.time, pieces.lead) = (pieces.time * share, pieces.lead * share),
                Step::Move { bytes, at_least, .. } => {
                    (*bytes, *at_least) = (Bytes((bytes.as_f64() * share).ceil() as u64), *at_least * delays);
                }
                _ => {}
            }
        }
        self.seal();
    }

    /// Keeps the next stage from being joined to the last, and says which it will be.
    pub fn seal(&mut self) -> usize {
        self.sealed = self.stages.len();
        self.sealed
    }

    /// The stages of the branch that opens at `stage`. In a fork, a stage outside any branch is a branch of its own.
    #[inline]
    pub fn branch_at(&self, stage: u32) -> Range<u32> {
        match self.stages[stage as usize].step {
            Step::Branch { len } => stage + 1..stage + 1 + len,
            Step::Fork { len, .. } => stage..stage + 1 + len,
            _ => stage..stage + 1,
        }
    }

    /// The branches of the fork whose inside is `stages`.
    pub fn branches_in(&self, mut stages: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        std::iter::from_fn(move || {
            let branch = self.branch_at(stages.next()?);
            stages.start = branch.end;
            Some(branch)
        })
    }

    #[inline]
    pub fn hops_of(&self, hops: &Hops) -> &[Hop] {
        &self.hops[hops.start as usize..hops.end as usize]
    }
}

/// The seconds that `bytes` take over `hops` with nothing else on them. A link crossed twice does the work twice.
pub(super) fn time_alone(bytes: Bytes, hops: &[Hop], capacity: impl Fn(LinkId) -> Rate) -> f64 {
    let weight_on = |link| hops.iter().filter(|hop| hop.link == link).map(|hop| f64::from(hop.weight)).sum::<f64>();
    hops.iter().map(|hop| bytes.as_f64() * weight_on(hop.link) / capacity(hop.link).0).fold(0.0, f64::max)
}
