//! The values behind a run that its scenario did not give, each with the key that would set it.

use super::model::Model;
use super::results::{Assumption, Run};
use crate::scenario::{Owner, Parameter};
use crate::topology::Table;

/// The parameters of the devices that a run used, of their machines' software, and of its fabrics and protocols.
fn parameters_used(model: &Model, run: &Run) -> Vec<Parameter> {
    let groups = &model.scenario.topology.groups;
    let carried = |device: &str| run.resources.iter().any(|resource| resource.device == device);
    let remotes = || model.jobs.iter().flat_map(|job| &job.placement.chain).filter_map(|it| it.remote.as_ref());
    let is_used = |owner: &Owner| match owner {
        Owner::Hardware(Table::Devices(group, kind, name)) => {
            let (group, devices) = (&groups[*group], &groups[*group].machine.devices);
            *kind == "socket" || devices.iter().any(|it| it.group == *name && carried(&group.qualify(&it.name)))
        }
        Owner::Hardware(Table::Appliance(group)) => carried(&groups[*group].name),
        Owner::Hardware(_) | Owner::Library(_) => true,
        Owner::Protocol(name) => remotes().any(|remote| remote.protocol_name.value == *name),
    };
    let mut parameters = model.scenario.parameters();
    let mut last = None;
    parameters.retain(|it| match &last {
        Some((owner, used)) if *owner == it.owner => *used,
        _ => last.insert((it.owner.clone(), is_used(&it.owner))).1,
    });
    parameters
}

pub fn of(model: &Model, run: &Run) -> Vec<Assumption> {
    let assumption = |parameter: Parameter| {
        let (value, basis) = parameter.given.unstated()?;
        Some(Assumption { key: parameter.name, value, basis: basis.to_string() })
    };
    parameters_used(model, run).into_iter().filter_map(assumption).collect()
}
