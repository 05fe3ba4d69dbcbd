//! The I/Os of one job that were really simulated. These are never weighed or scaled.

use super::results::{self, JobResult};
use crate::path::{Detour, Request, RouteKind, Routed};
use crate::units::Op;

#[derive(Clone)]
pub struct Counts {
    /// By `Op`.
    ios: [u64; 2],
    bytes: [u64; 2],
    detours: [[u64; Detour::WORDS.len()]; 2],
    routes: [u64; RouteKind::WORDS.len()],
    pub failed: u64,
    pub retried: u64,
}

impl Counts {
    pub fn new() -> Self {
        let (detours, routes) = ([[0; Detour::WORDS.len()]; 2], [0; RouteKind::WORDS.len()]);
        Self { ios: [0; 2], bytes: [0; 2], detours, routes, failed: 0, retried: 0 }
    }

    /// Only the bytes count of a `partial` request, which is an early piece of an oversized one.
    #[inline]
    pub fn count(&mut self, request: &Request, routed: &Routed, partial: bool) {
        let op = request.op as usize;
        self.bytes[op] = self.bytes[op].saturating_add(request.size.0);
        if !partial {
            self.ios[op] += 1;
            self.routes[routed.kind as usize] += 1;
            if let Some(detour) = routed.detour {
                self.detours[op][detour as usize] += 1;
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        let add = |own: &mut [u64], other: &[u64]| own.iter_mut().zip(other).for_each(|(own, other)| *own += other);
        add(&mut self.ios, &other.ios);
        add(&mut self.bytes, &other.bytes);
        add(self.detours.as_flattened_mut(), other.detours.as_flattened());
        add(&mut self.routes, &other.routes);
        (self.failed, self.retried) = (self.failed + other.failed, self.retried + other.retried);
    }

    /// Those that were served, and those that were lost.
    pub fn ended(&self) -> u64 {
        self.ios[0] + self.ios[1] + self.failed
    }

    /// A result that holds nothing else.
    pub fn result(&self) -> JobResult {
        let routes = RouteKind::WORDS.iter().zip(self.routes).filter(|(_, ios)| *ios > 0);
        JobResult {
            ios: self.ios[0] + self.ios[1],
            reads: self.ios[Op::Read as usize],
            writes: self.ios[Op::Write as usize],
            read_bytes: self.bytes[Op::Read as usize],
            write_bytes: self.bytes[Op::Write as usize],
            failed: self.failed,
            retried: self.retried,
            routes: routes.map(|(&(_, route), ios)| (route, ios)).collect(),
            detours: [Op::Read, Op::Write].into_iter().flat_map(|op| self.detours(op)).collect(),
            ..JobResult::default()
        }
    }

    fn detours(&self, op: Op) -> impl Iterator<Item = results::Detour> {
        let counted = Detour::WORDS.iter().zip(self.detours[op as usize]).filter(|(_, ios)| *ios > 0);
        counted.map(move |(&(reason, cause), ios)| results::Detour {
            cause: Some(cause),
            reason: reason.to_owned(),
            op: op.word().to_owned(),
            ios,
            share: ios as f64 / self.ios[op as usize] as f64,
        })
    }
}
