//! Routes a request to one storage. A job with tiers has a way to each of them, and those of its drains.

use super::builder::{RouteBuilder, Routed};
use super::job::Job;
use super::outline::Outlines;
use super::request::Request;
use super::state::State;
use crate::engine::Route;
use crate::input::Result;
use crate::topology::Topology;
use crate::units::Time;

pub struct Ways<'t> {
    pub topology: &'t Topology,
    /// The scenario's jobs, and then the ways to their further tiers as jobs of their own.
    pub jobs: Vec<Job<'t>>,
    pub state: State,
    /// By job.
    outlines: Vec<Outlines>,
}

impl<'t> Ways<'t> {
    pub fn new(topology: &'t Topology, jobs: Vec<Job<'t>>, state: State) -> Self {
        Self { topology, outlines: jobs.iter().map(Outlines::new).collect(), jobs, state }
    }

    pub fn node_of(&self, job: usize, request: &Request) -> u32 {
        self.topology.client_number(self.jobs[job].clients[request.gpu as usize].end.node.host)
    }

    pub fn uses_cufile(&self, job: usize) -> bool {
        self.jobs[job].profile.method.uses_cufile()
    }

    /// A draw from 0 to 1 that is the same for `number` throughout a run.
    pub fn chance(&self, number: u64) -> f64 {
        self.state.hash(number) as f64 / u64::MAX as f64
    }

    /// Writes the stages, whatever has failed.
    #[inline]
    pub fn route_plainly(
        &mut self,
        job: usize,
        request: &Request,
        now: Time,
        route: &mut Route,
        background: &mut Route,
    ) -> Result<Routed> {
        let (job, outlines) = (&self.jobs[job], &mut self.outlines[job]);
        let is_scattered = job.profile.library.is_some_and(|it| it.pool.as_deref().is_some_and(|&threads| threads > 1));
        let scattered = is_scattered.then_some(Request { sequential: false, ..*request });
        let request = scattered.as_ref().unwrap_or(request);
        let mut builder = RouteBuilder::new(self.topology, job, &mut self.state, request, now, route);
        // After another tier's stages, the first of these might keep the core that those ended on.
        if !(builder.route.has_nothing_to_keep() && outlines.write(&mut builder)?) {
            builder.build(background)?;
        }
        Ok(builder.routed)
    }
}
