//! A priority queue for times that never go back: a calendar of short, equal periods, and a tree for what lies beyond.
//!
//! Each period has a sorted list, which mostly holds one entry or none, and one bit that says whether it has any. The
//! periods grow shorter when the lists grow long, and longer when too much lies beyond the calendar. That changes no
//! order: equal times always come out as they went in.

use std::collections::BTreeMap;

use super::NONE;
use crate::units::Time;

/// A page is the 64 periods whose bits share a word.
const PAGE_BITS: u32 = 6;
const FEWEST_PAGES: usize = 32;
/// The calendar has a page for so many entries.
const ENTRIES_A_PAGE: usize = 4;
/// At first a period is 2^18 ps, or a quarter of a microsecond.
const FIRST_PERIOD_BITS: u32 = 18;
/// With periods of 2^52 ps, about an hour, the calendar holds every time that the clock can count.
const MOST_PERIOD_BITS: u32 = 52;
/// Wasted work is counted in steps along a list. This is about what an empty page costs, and an entry beyond the calendar.
const EMPTY_PAGE: usize = 3;
const DISTANT_ENTRY: usize = 32;

#[derive(Clone, Copy)]
struct Entry<T> {
    at: Time,
    item: T,
    /// The next of its period, or the next free entry.
    next: u32,
}

struct Page {
    occupied: u64,
    /// The first and last entries of each occupied period.
    lists: [(u32, u32); 1 << PAGE_BITS],
}

/// The work since the periods were last reviewed.
struct Tally {
    /// `Timers::filed` when it began.
    since: usize,
    crowded: usize,
    sparse: usize,
}

impl Tally {
    fn since(since: usize) -> Self {
        Self { since, crowded: 0, sparse: 0 }
    }
}

pub struct Timers<T> {
    /// A ring whose size is a power of two. It begins at place `here`, with page number `current`, and ends at `end`.
    pages: Vec<Page>,
    here: usize,
    current: u64,
    end: Time,
    period_bits: u32,
    entries: Vec<Entry<T>>,
    free: u32,
    /// How many entries the calendar has ever taken, and given out.
    filed: usize,
    taken: usize,
    /// By time, and then by order of arrival.
    distant: BTreeMap<(Time, u64), T>,
    first_distant: Time,
    arrivals: u64,
    tally: Tally,
}

impl<T: Copy> Timers<T> {
    pub fn new() -> Self {
        Self::with(FIRST_PERIOD_BITS, FEWEST_PAGES, Time::ZERO)
    }

    fn with(period_bits: u32, pages: usize, from: Time) -> Self {
        let mut timers = Self {
            pages: (0..pages).map(|_| Page { occupied: 0, lists: [(0, 0); 1 << PAGE_BITS] }).collect(),
            here: 0,
            current: 0,
            end: Time::ZERO,
            period_bits,
            entries: Vec::new(),
            free: NONE,
            filed: 0,
            taken: 0,
            distant: BTreeMap::new(),
            first_distant: Time::NEVER,
            arrivals: 0,
            tally: Tally::since(0),
        };
        timers.open_at(timers.page_of(from));
        timers
    }

    #[inline]
    fn open_at(&mut self, page: u64) {
        let end = (page + self.pages.len() as u64).saturating_mul(1 << (self.period_bits + PAGE_BITS));
        (self.here, self.current, self.end) = (self.place(page), page, Time(end));
    }

    #[inline]
    fn page_of(&self, at: Time) -> u64 {
        at.0 >> self.period_bits >> PAGE_BITS
    }

    #[inline]
    fn place(&self, page: u64) -> usize {
        page as usize & (self.pages.len() - 1)
    }

    /// `at` is no earlier than the last time taken out, or than the last `until` that found nothing.
    #[inline]
    pub fn push(&mut self, at: Time, item: T) {
        self.file_or(at, item, Self::review);
    }

    fn file(&mut self, at: Time, item: T) {
        self.file_or(at, item, |_| {});
    }

    /// Calls `after_waste` if filing took more than the least work.
    #[inline(always)]
    fn file_or(&mut self, at: Time, item: T, after_waste: impl FnOnce(&mut Self)) {
        debug_assert!(self.page_of(at) >= self.current, "scheduled in the past");
        if at >= self.end {
            self.file_distant(at, item);
            return after_waste(self);
        }
        if self.free as usize >= self.entries.len() {
            self.add_free_entry(item);
        }
        let (id, period) = (self.free, at.0 >> self.period_bits);
        let entry = &mut self.entries[id as usize];
        (self.free, entry.at, entry.item, entry.next) = (entry.next, at, item, NONE);
        self.filed += 1;
        let (place, period) = (self.place(period >> PAGE_BITS), period as usize % (1 << PAGE_BITS));
        let page = &mut self.pages[place];
        let (list, before) = (&mut page.lists[period], page.occupied);
        page.occupied |= 1 << period;
        if page.occupied != before {
            *list = (id, id);
            return;
        }
        let last = &mut self.entries[list.1 as usize];
        if last.at <= at {
            (last.next, list.1) = (id, id);
            return;
        }
        self.tally.crowded += insert(&mut self.entries, &mut list.0, id);
        after_waste(self);
    }

    #[cold]
    fn add_free_entry(&mut self, item: T) {
        self.free = self.entries.len() as u32;
        self.entries.push(Entry { at: Time::ZERO, item, next: NONE });
    }

    #[cold]
    fn file_distant(&mut self, at: Time, item: T) {
        self.distant.insert((at, self.arrivals), item);
        (self.first_distant, self.arrivals) = (self.first_distant.min(at), self.arrivals + 1);
        self.tally.sparse += DISTANT_ENTRY;
    }

    /// Takes out the earliest entry, unless it is after `until`.
    #[inline]
    pub fn pop(&mut self, until: Time) -> Option<(Time, T)> {
        loop {
            let page = &mut self.pages[self.here];
            if page.occupied == 0 {
                self.turn_page(until)?;
                continue;
            }
            let first = &mut page.lists[page.occupied.trailing_zeros() as usize].0;
            let entry = &mut self.entries[*first as usize];
            if entry.at > until {
                return None;
            }
            // The entry goes from the front of its list to the front of the free ones.
            (*first, entry.next, self.free) = (entry.next, self.free, *first);
            if *first == NONE {
                page.occupied &= page.occupied - 1;
            }
            self.taken += 1;
            return Some((entry.at, entry.item));
        }
    }

    /// Goes on to the next page that may have entries, unless it begins after `until`.
    #[inline(never)]
    fn turn_page(&mut self, until: Time) -> Option<()> {
        let next = if self.filed > self.taken { self.current + 1 } else { self.page_of(self.first_distant) };
        if next > self.page_of(until) || self.is_empty() {
            return None;
        }
        self.open_at(next);
        if self.first_distant < self.end {
            self.bring_near();
        }
        self.tally.sparse += EMPTY_PAGE;
        self.review();
        Some(())
    }

    #[cold]
    fn bring_near(&mut self) {
        while let Some(first) = self.distant.first_entry().filter(|first| first.key().0 < self.end) {
            let ((at, _), item) = first.remove_entry();
            self.file(at, item);
        }
        self.first_distant = self.distant.keys().next().map_or(Time::NEVER, |key| key.0);
    }

    fn is_empty(&self) -> bool {
        self.filed == self.taken && self.distant.is_empty()
    }

    /// Once enough work has been wasted to pay for it, files everything anew under periods that waste less.
    #[inline]
    fn review(&mut self) {
        if self.tally.crowded + self.tally.sparse > 2048 + 64 * (self.filed - self.taken + self.distant.len()) {
            self.adapt();
        }
    }

    #[cold]
    fn adapt(&mut self) {
        let Tally { since, crowded, sparse } = std::mem::replace(&mut self.tally, Tally::since(self.filed));
        if 2 * (crowded + sparse) < self.filed - since {
            return;
        }
        let all: Vec<_> = self.iter().collect();
        let period_bits = if crowded > sparse { self.period_bits.saturating_sub(1) } else { self.period_bits + 1 };
        let pages = (self.entries.len().max(all.len()) / ENTRIES_A_PAGE).max(FEWEST_PAGES).next_power_of_two();
        let from = Time(self.current << PAGE_BITS << self.period_bits);
        *self = Self::with(period_bits.min(MOST_PERIOD_BITS), pages, from);
        all.into_iter().for_each(|(at, item)| self.file(at, item));
        self.tally = Tally::since(self.filed);
    }

    /// Lets an empty queue take times from `to` on.
    pub fn rewind(&mut self, to: Time) {
        if self.is_empty() {
            self.open_at(self.page_of(to));
        }
    }

    /// Every entry, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Time, T)> {
        let pages = (self.current..).take(self.pages.len()).map(|page| &self.pages[self.place(page)]);
        let firsts = pages.flat_map(|page| {
            let left = std::iter::successors(Some(page.occupied), |bits| Some(bits & bits.wrapping_sub(1)));
            left.take_while(|&bits| bits != 0).map(|bits| page.lists[bits.trailing_zeros() as usize].0)
        });
        let entry = |id: u32| self.entries.get(id as usize);
        let near = firsts.flat_map(move |first| std::iter::successors(entry(first), move |it| entry(it.next)));
        near.map(|entry| (entry.at, entry.item)).chain(self.distant.iter().map(|(&(at, _), &item)| (at, item)))
    }
}

/// Puts entry `id` into a list whose last entry is later, after those of the same time. Gives the steps that it took.
#[inline(never)]
fn insert<T>(entries: &mut [Entry<T>], first: &mut u32, id: u32) -> usize {
    let at = entries[id as usize].at;
    let (mut before, mut after, mut steps) = (NONE, *first, 1);
    while entries[after as usize].at <= at {
        (before, after, steps) = (after, entries[after as usize].next, steps + 1);
    }
    entries[id as usize].next = after;
    *entries.get_mut(before as usize).map_or(first, |entry| &mut entry.next) = id;
    steps
}
