//! What a job's bytes ask of each family of like resources, from a sample of the routes that it really took.

use indexmap::{IndexMap, IndexSet};

use crate::engine::{Route, Step};
use crate::topology::Inventory;
use crate::units::Bytes;

/// After this many samples the sampling thins out to about half.
const SAMPLES_PER_STRIDE: u32 = 32;

/// The like resources of a run, such as all the drives of one table on all the nodes of a group.
pub struct Families {
    /// By class.
    pub of_class: Vec<u32>,
    /// By pool, and by link.
    of_resource: [Vec<u32>; 2],
    pub count: usize,
}

impl Families {
    pub fn new(inventory: &Inventory) -> Self {
        let mut known = IndexSet::new();
        let sizes = [inventory.resources.pools.len(), inventory.resources.links.len()];
        let (mut of_resource, mut of_class) = (sizes.map(|size| vec![0; size]), Vec::new());
        for class in &inventory.classes {
            let family = known.insert_full((&class.owner, &class.family, class.kind)).0 as u32;
            class.ids().for_each(|id| of_resource[usize::from(class.is_link)][id as usize] = family);
            of_class.push(family);
        }
        Self { of_class, of_resource, count: known.len() }
    }

    /// Adds the work of a route that no queue can change: a link's bytes, and fixed turns at a pool in seconds.
    fn add_work(&self, route: &Route, work: &mut IndexMap<u32, f64, rustc_hash::FxBuildHasher>) {
        for stage in &route.stages {
            match stage.step {
                Step::Use { pool, time, spread: 0.0 } => {
                    *work.entry(self.of_resource[0][pool.0 as usize]).or_default() += time.as_secs();
                }
                Step::Spread { pool, pieces } if pieces.spread == 0.0 => {
                    *work.entry(self.of_resource[0][pool.0 as usize]).or_default() +=
                        pieces.time.as_secs() * f64::from(pieces.count);
                }
                Step::Move { bytes, ref hops, .. } => {
                    for hop in route.hops_of(hops) {
                        let family = self.of_resource[1][hop.link.0 as usize];
                        *work.entry(family).or_default() += bytes.as_f64() * f64::from(hop.weight);
                    }
                }
                _ => {}
            }
        }
    }
}

/// Weighted sums over the sample, for one family's work.
#[derive(Clone, Copy, Default)]
struct Sums {
    work: f64,
    squares: f64,
    with_bytes: f64,
    /// The least work for a byte, and the I/Os that had any.
    least: f64,
    ios: u32,
}

#[derive(Default)]
pub struct Demand {
    skip: u32,
    samples: u32,
    bytes: f64,
    byte_squares: f64,
    /// By family: what the application waits for, and that with what goes on behind its back.
    sums: [IndexMap<u32, Sums, rustc_hash::FxBuildHasher>; 2],
}

impl Demand {
    #[inline]
    pub fn offer(&mut self, families: &Families, size: Bytes, routes: [&Route; 2]) {
        match self.skip.checked_sub(1) {
            Some(skip) => self.skip = skip,
            None => self.sample(families, size, routes),
        }
    }

    fn sample(&mut self, families: &Families, size: Bytes, routes: [&Route; 2]) {
        // An odd stride does not fall into step with threads and drives, which come in powers of two.
        let stride = (2_u32 << (self.samples / SAMPLES_PER_STRIDE).min(20)) - 1;
        let (weight, mut work) = (f64::from(stride), IndexMap::default());
        let bytes = size.as_f64() * weight;
        (self.skip, self.samples) = (stride - 1, self.samples + 1);
        (self.bytes, self.byte_squares) = (self.bytes + bytes, self.byte_squares + bytes * bytes);
        for (route, sums) in routes.into_iter().zip(&mut self.sums) {
            families.add_work(route, &mut work);
            for (&family, work) in &work {
                let (work, sums) = (work * weight, sums.entry(family).or_default());
                *sums = Sums {
                    work: sums.work + work,
                    squares: sums.squares + work * work,
                    with_bytes: sums.with_bytes + work * bytes,
                    least: if sums.ios == 0 { work / bytes } else { sums.least.min(work / bytes) },
                    ios: sums.ios + 1,
                };
            }
        }
    }

    /// Each family's work for a byte on average, less four standard errors of the sample.
    pub fn mean_at_least(&self, with_background: bool) -> impl Iterator<Item = (usize, f64)> {
        self.sums[usize::from(with_background)].iter().map(|(&family, sums)| {
            let mean = sums.work / self.bytes;
            let scatter = sums.squares - 2.0 * mean * sums.with_bytes + mean * mean * self.byte_squares;
            (family as usize, (mean - 4.0 * scatter.max(0.0).sqrt() / self.bytes).max(0.0))
        })
    }

    /// The work for a byte that every I/O has asked of each family.
    pub fn always(&self) -> impl Iterator<Item = (usize, f64)> {
        let in_all = self.sums[0].iter().filter(|(_, sums)| sums.ios == self.samples);
        in_all.map(|(&family, sums)| (family as usize, sums.least))
    }
}
