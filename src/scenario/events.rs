//! Turns `[event.NAME]` tables into faults of links.

use std::ops::Range;

use super::spec::{Condition, EventSpec};
use crate::engine::LinkId;
use crate::input::{Located, Named, Result, suggest};
use crate::topology::{DeviceId, Host, ResourceKind, Topology};
use crate::units::Time;

/// The least that a slow link keeps of its bandwidth.
const MIN_FACTOR: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Fail,
    /// Multiplies the links' bandwidth.
    Scale(f64),
}

/// What one event does to one of the devices that it names.
#[derive(Clone, Debug)]
pub struct Fault {
    pub event: String,
    pub during: Range<Time>,
    pub links: Vec<LinkId>,
    pub effect: Effect,
    pub is_on_one_leaf: bool,
    /// The number of the first fault that does the same, at whatever time.
    pub first_alike: usize,
}

pub fn faults(events: &Named<EventSpec>, topology: &Topology) -> Result<Vec<Fault>> {
    let mut faults: Vec<Fault> = Vec::new();
    for (name, event) in events {
        check(name, event)?;
        for device in &event.device {
            let links = links_of(device, topology, event.condition())?;
            let effect = match event.condition() {
                Condition::Failed => Effect::Fail,
                Condition::Slow => Effect::Scale(event.factor.as_ref().map_or(0.5, |factor| factor.value)),
                Condition::Up => continue,
            };
            let first_alike =
                faults.iter().position(|it| it.effect == effect && it.links == links).unwrap_or(faults.len());
            let is_on_one_leaf = !device.ends_with("spine") && switch_links(device, topology) == links;
            let during = event.at..end_of(event, device, events).unwrap_or(Time::NEVER);
            faults.push(Fault { event: name.clone(), during, links, effect, is_on_one_leaf, first_alike });
        }
    }
    Ok(faults)
}

/// When an event ends for one of its devices: at its `until`, or at the next event that brings the device up.
fn end_of(event: &EventSpec, device: &str, events: &Named<EventSpec>) -> Option<Time> {
    let ends_it = |later: &&EventSpec| {
        later.condition() == Condition::Up && later.at >= event.at && later.device.iter().any(|it| it.value == device)
    };
    events.values().filter(ends_it).map(|later| later.at).chain(event.until.as_deref().copied()).min()
}

fn check(name: &str, event: &EventSpec) -> Result<()> {
    if event.device.is_empty() {
        return Err(event
            .origin
            .error(format!("event `{name}` names no `device`"))
            .help("add one, such as device = \"server0\""));
    }
    if let Some(factor) = event.factor.as_ref().filter(|factor| !(MIN_FACTOR..=1.0).contains(&factor.value)) {
        return Err(factor
            .origin
            .error(format!("a slow device keeps from {MIN_FACTOR} to 1 of its bandwidth"))
            .help("for none, use state = \"failed\""));
    }
    match event.until.as_ref().filter(|until| until.value <= event.at) {
        Some(until) => Err(until.origin.error("the event ends before it starts").help("make `until` later than `at`")),
        None => Ok(()),
    }
}

fn links_of(name: &Located<String>, topology: &Topology, state: Condition) -> Result<Vec<LinkId>> {
    let own = |host: Host, local: LinkId| LinkId(topology.bases(host).0.0 + local.0);
    let of_host = |host| topology.machine(host).wiring.links_of(None).map(move |link| own(host, link));
    // What hangs from a failed switch is cut off too.
    let of_device = |(host, device): (Host, DeviceId)| {
        let machine = topology.machine(host);
        let hit = machine.ids().filter(move |&id| {
            id == device || (state == Condition::Failed && machine.ancestry(id).any(|above| above == device))
        });
        hit.flat_map(move |id| machine.wiring.links_of(Some(&machine[id]))).map(move |link| own(host, link))
    };
    let mut links: Vec<_> = topology.find_hosts(name).into_iter().flat_map(of_host).collect();
    if links.is_empty() {
        links.extend(topology.find_devices(name).into_iter().flat_map(of_device));
    }
    if links.is_empty() {
        links = switch_links(name, topology);
    }
    if links.is_empty() {
        let help = suggest(name, topology.device_names(|_| true));
        return Err(name.origin.error(format!("there is no device `{}`", name.value)).help(help));
    }
    Ok(links)
}

/// The links of `FABRIC.spine` or `FABRIC.leafN`. The fabric's name may be left out where there is one.
fn switch_links(name: &str, topology: &Topology) -> Vec<LinkId> {
    let mut links = Vec::new();
    for (index, fabric) in topology.fabrics.iter().enumerate() {
        let qualified = name.strip_prefix(&fabric.name).and_then(|rest| rest.strip_prefix('.'));
        let Some(switch) = qualified.or((topology.fabrics.len() == 1).then_some(name)) else { continue };
        if switch == "spine" {
            links.extend(topology.cabling.spine_links(index, |_| true));
        }
        let Some(leaf) = fabric.leaf_named(switch) else { continue };
        links.extend(topology.cabling.spine_links(index, |other| other == leaf));
        for host in topology.hosts() {
            let cabled = topology.group(host).ports.iter().filter(|port| {
                let at = topology.cabling.attachment(port, host.index);
                (at.fabric, at.leaf) == (index, leaf)
            });
            let local = cabled.flat_map(|port| {
                [ResourceKind::PortOut, ResourceKind::PortIn]
                    .map(|kind| topology.machine(host).wiring.link(port.nic, kind))
            });
            links.extend(local.map(|link| LinkId(topology.bases(host).0.0 + link.0)));
        }
    }
    links
}
