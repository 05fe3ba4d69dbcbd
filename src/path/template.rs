//! Stages that are written once, and copied for every later I/O of the same shape.
//!
//! Like nodes differ only in the numbers of their links and pools. A template holds each number as a distance from
//! an anchor, such as a node's first link, so one template serves every node of a group.

use std::cell::Cell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::engine::{LinkId, PoolId, Route};
use crate::units::{Bytes, Op};

/// The most templates of one kind. Further shapes are written stage by stage.
const MOST_TEMPLATES: usize = 1 << 14;
/// In a template, a number has its anchor above so many bits of distance.
const DISTANCE_BITS: u32 = 29;
const MOST_ANCHORS: usize = 1 << (u32::BITS - DISTANCE_BITS);

/// All that the stages of a command to a drive depend on, apart from the drive's node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DriveShape {
    pub work: Work,
    pub group: u32,
    pub drive: u32,
    pub memory: u32,
}

/// All that the stages of an RPC between its client and its server depend on, apart from their anchors.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExchangeShape {
    pub work: Work,
    /// The client's and the server's, by `Port::number`.
    pub ports: (u32, u32),
    /// The client's memory, its host buffers' socket, and the server's drive or else `u32::MAX`.
    pub devices: (u32, u32, u32),
    pub on_one_leaf: bool,
    pub tcp: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Work {
    pub size: Bytes,
    pub job: u32,
    pub op: Op,
    pub sequential: bool,
    pub durable: bool,
}

/// The numbers from which a template counts links, or pools. Those of whole nodes come first.
#[derive(Clone, Copy)]
pub struct Anchors([u32; MOST_ANCHORS]);

impl Anchors {
    #[inline]
    pub fn new<const COUNT: usize>(numbers: [Option<u32>; COUNT]) -> Self {
        const { assert!(COUNT <= MOST_ANCHORS) };
        Self(std::array::from_fn(|place| numbers.get(place).copied().flatten().unwrap_or(u32::MAX)))
    }

    /// `number` as a template holds it, if it is an anchor or lies in one of the nodes, which have these `sizes`.
    fn relative(&self, number: u32, sizes: &[u32]) -> Option<u32> {
        self.0.iter().enumerate().find_map(|(place, &anchor)| {
            let distance = number.checked_sub(anchor).filter(|distance| distance < sizes.get(place).unwrap_or(&1))?;
            Some((place as u32) << DISTANCE_BITS | distance)
        })
    }

    #[inline]
    fn absolute(&self, number: u32) -> u32 {
        self.0[(number >> DISTANCE_BITS) as usize] + number % (1 << DISTANCE_BITS)
    }
}

/// Where a template is used.
pub struct Site {
    pub links: Anchors,
    pub pools: Anchors,
}

pub struct Template {
    route: Route,
    /// What its stages add to `Routed::copied`.
    pub copied: Bytes,
}

impl Template {
    /// Of the stages `written` at a `site` whose nodes have so many `links` and `pools`. There is none if they use
    /// anything else.
    pub fn new(written: &Route, copied: Bytes, site: &Site, links: &[u32], pools: &[u32]) -> Option<Self> {
        let (mut route, is_anchored) = (Route::default(), Cell::new(true));
        let known = |number: Option<u32>| {
            is_anchored.set(is_anchored.get() && number.is_some());
            number.unwrap_or_default()
        };
        route.append_on(
            written,
            |link| LinkId(known(site.links.relative(link.0, links))),
            |pool| PoolId(known(site.pools.relative(pool.0, pools))),
        );
        is_anchored.get().then_some(Self { route, copied })
    }

    #[inline]
    pub fn copy_to(&self, route: &mut Route, site: &Site) {
        route.append_on(
            &self.route,
            |link| LinkId(site.links.absolute(link.0)),
            |pool| PoolId(site.pools.absolute(pool.0)),
        );
    }
}

/// The template of each shape that has been met, where it can have one.
pub struct Templates<Shape>(FxHashMap<Shape, Option<Template>>);

impl<Shape: Hash + Eq> Templates<Shape> {
    pub fn new() -> Self {
        Self(FxHashMap::default())
    }

    #[inline]
    pub fn get(&self, shape: &Shape) -> Option<&Template> {
        self.0.get(shape)?.as_ref()
    }

    pub fn wants(&self, shape: &Shape) -> bool {
        self.0.len() < MOST_TEMPLATES && !self.0.contains_key(shape)
    }

    pub fn insert(&mut self, shape: Shape, template: Option<Template>) {
        self.0.insert(shape, template);
    }
}

/// Lets a test compare runs with and without templates and outlines.
#[cfg(test)]
pub mod twin {
    use std::cell::RefCell;
    use std::collections::BTreeSet;

    thread_local! {
        /// What this thread has reused. With `None` it reuses nothing.
        pub static REUSED: RefCell<Option<BTreeSet<&'static str>>> = const { RefCell::new(Some(BTreeSet::new())) };
    }

    pub fn may_reuse() -> bool {
        REUSED.with_borrow(Option::is_some)
    }

    pub fn note_reuse<T>() {
        let kind = std::any::type_name::<T>().rsplit("::").next();
        REUSED.with_borrow_mut(|reused| reused.iter_mut().for_each(|reused| reused.extend(kind)));
    }
}
