//! A share is one transfer's work on one link. Each port keeps its shares in a pairing heap, first to finish on top.
//!
//! Transfers of one size finish in the order in which they came. A share that finishes after the newest one hangs
//! below it, so such a heap is a plain chain, and both its operations take constant time.

use std::ops::{Index, IndexMut};

use super::NONE;

/// Whose work it is: a task, and the hop of its move.
#[derive(Clone, Copy, Debug)]
pub struct Owner {
    pub task: u32,
    pub hop: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// The port's virtual time at which it ends.
    pub finish: f64,
    pub owner: Owner,
    child: u32,
    /// The next child of its parent, or the next free share.
    sibling: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Heap {
    pub top: u32,
    newest: u32,
}

impl Heap {
    pub fn of(share: u32) -> Self {
        Self { top: share, newest: share }
    }
}

/// The shares of all links, in one arena.
pub struct Shares {
    all: Vec<Share>,
    free: u32,
}

impl Shares {
    pub fn new() -> Self {
        Self { all: Vec::new(), free: NONE }
    }

    #[inline]
    pub fn add(&mut self, owner: Owner, finish: f64) -> u32 {
        let (share, id) = (Share { finish, owner, child: NONE, sibling: NONE }, self.free);
        let Some(slot) = self.all.get_mut(id as usize) else {
            std::hint::cold_path();
            self.all.push(share);
            return self.all.len() as u32 - 1;
        };
        self.free = std::mem::replace(slot, share).sibling;
        id
    }

    #[inline]
    pub fn top(&self, heap: Heap) -> Option<&Share> {
        self.all.get(heap.top as usize)
    }

    /// Reads the share that follows the top.
    #[inline]
    pub fn touch(&self, heap: Heap) -> u64 {
        self.top(heap).and_then(|top| self.all.get(top.child as usize)).map_or(0, |next| next.finish.to_bits())
    }

    /// The tasks that have a share in `heap`.
    pub fn tasks_in(&self, heap: Heap) -> Vec<u32> {
        let (mut tasks, mut unseen) = (vec![self[heap.top].owner.task], vec![self[heap.top].child]);
        while let Some(share) = unseen.pop() {
            if share != NONE {
                tasks.push(self[share].owner.task);
                unseen.extend([self[share].child, self[share].sibling]);
            }
        }
        tasks
    }

    #[inline(always)]
    pub fn push(&mut self, heap: &mut Heap, owner: Owner, finish: f64) {
        let share = self.add(owner, finish);
        match self.all.get_mut(std::mem::replace(&mut heap.newest, share) as usize) {
            // The newest share has no child, unless it has risen since.
            Some(newest) if newest.finish <= finish => match std::mem::replace(&mut newest.child, share) {
                NONE => {}
                sibling => self[share].sibling = sibling,
            },
            _ => heap.top = self.meld(heap.top, share),
        }
    }

    /// Takes the top off a heap and frees it, and says when the next share ends. An empty heap's top is `NONE`.
    #[inline(always)]
    pub fn pop(&mut self, heap: &mut Heap) -> (Share, Option<f64>) {
        if heap.newest == heap.top {
            heap.newest = NONE;
        }
        let top = &mut self.all[heap.top as usize];
        top.sibling = std::mem::replace(&mut self.free, heap.top);
        let share = *top;
        heap.top = share.child;
        let next = match self.all.get(share.child as usize) {
            None => return (share, None),
            Some(child) if child.sibling == NONE => child.finish,
            Some(_) => {
                heap.top = self.meld_siblings(share.child);
                self[heap.top].finish
            }
        };
        (share, Some(next))
    }

    #[inline]
    fn adopt(&mut self, parent: u32, child: u32) {
        self[child].sibling = std::mem::replace(&mut self[parent].child, child);
    }

    #[inline]
    fn meld(&mut self, a: u32, b: u32) -> u32 {
        let (first, second) = if self[a].finish <= self[b].finish { (a, b) } else { (b, a) };
        self.adopt(first, second);
        first
    }

    /// The two passes of a pairing heap: neighbours in pairs, and then the pairs from last to first.
    #[inline(never)]
    fn meld_siblings(&mut self, mut rest: u32) -> u32 {
        let mut pairs = NONE;
        while rest != NONE {
            let (mut pair, other) = (rest, self[rest].sibling);
            rest = other;
            if other != NONE {
                rest = self[other].sibling;
                pair = self.meld(pair, other);
            }
            self[pair].sibling = std::mem::replace(&mut pairs, pair);
        }
        let (mut top, mut rest) = (pairs, self[pairs].sibling);
        while rest != NONE {
            let pair = rest;
            rest = self[pair].sibling;
            top = self.meld(top, pair);
        }
        top
    }
}

impl Index<u32> for Shares {
    type Output = Share;
    #[inline]
    fn index(&self, share: u32) -> &Share {
        &self.all[share as usize]
    }
}

impl IndexMut<u32> for Shares {
    #[inline]
    fn index_mut(&mut self, share: u32) -> &mut Share {
        &mut self.all[share as usize]
    }
}
