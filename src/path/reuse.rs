//! Copies stages from a template where there is one, and makes one where there should be.

use std::hash::Hash;

use super::builder::RouteBuilder;
use super::node::NodeRef;
use super::request::PAGE;
use super::state::State;
use super::template::{Site, Template, Templates, Work};
use crate::engine::Route;
use crate::units::{Bytes, Op};

impl RouteBuilder<'_, '_> {
    /// Whether work of this size is likely to come again. The job's typical size may have been widened to whole pages.
    #[inline]
    pub fn will_recur(&self, size: Bytes) -> bool {
        #[cfg(test)]
        if !super::template::twin::may_reuse() {
            return false;
        }
        let is_typical = size.0.wrapping_sub(self.job.profile.typical.size.0) < 2 * PAGE.0;
        (is_typical || size.0.is_power_of_two()) && self.state.sampled.is_none()
    }

    #[inline]
    pub fn work_of(&self, op: Op, size: Bytes) -> Work {
        Work { size, job: self.job.number, op, sequential: self.request.sequential, durable: self.request.durable }
    }

    /// Adds the stages that `write` would. They must depend on nothing but `shape` and `site`, whose first links are
    /// those of `nodes` and whose first pools are those of the last node. So `write` draws nothing and takes no turn.
    #[inline]
    pub fn by_template<Shape: Hash + Eq>(
        &mut self,
        templates: impl Fn(&mut State) -> &mut Templates<Shape>,
        (shape, site): (Shape, &Site),
        nodes: &[&NodeRef],
        write: impl FnOnce(&mut Self),
    ) {
        if let Some(template) = templates(self.state).get(&shape) {
            #[cfg(test)]
            super::template::twin::note_reuse::<Shape>();
            self.routed.copied += template.copied;
            return template.copy_to(self.route, site);
        }
        if !templates(self.state).wants(&shape) {
            return write(self);
        }
        let template = self.record(site, nodes, write);
        templates(self.state).insert(shape, template);
    }

    #[cold]
    fn record(&mut self, site: &Site, nodes: &[&NodeRef], write: impl FnOnce(&mut Self)) -> Option<Template> {
        let (before, copied) = (std::mem::take(self.route), self.routed.copied);
        write(self);
        let written: Route = std::mem::replace(self.route, before);
        self.route.append(&written);
        let (links, pools): (Vec<_>, Vec<_>) = nodes.iter().map(|node| node.machine.wiring.size()).unzip();
        Template::new(&written, self.routed.copied - copied, site, &links, &pools[pools.len() - 1..])
    }
}
