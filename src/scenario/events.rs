//! Turns `[event.NAME]` tables into changes to links.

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
    Recover,
    /// Multiplies the links' bandwidth.
    Scale(f64),
}

#[derive(Clone, Debug)]
pub struct Change {
    pub at: Time,
    pub links: Vec<LinkId>,
    pub effect: Effect,
}

/// The start and the end of every event, in order of time.
pub fn changes(events: &Named<EventSpec>, topology: &Topology) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for (name, event) in events {
        check(name, event)?;
        let factor = event.factor.as_ref().map_or(0.5, |factor| factor.value);
        for device in &event.device {
            let links = links_of(device, topology, event.condition())?;
            let (start, end) = match event.condition() {
                Condition::Failed => (Effect::Fail, Effect::Recover),
                Condition::Slow => (Effect::Scale(factor), Effect::Scale(1.0 / factor)),
                Condition::Up => continue,
            };
            let until = end_of(event, device, events);
            changes.push(Change { at: event.at, links: links.clone(), effect: start });
            changes.extend(until.map(|at| Change { at, links, effect: end }));
        }
    }
    changes.sort_by_key(|change| change.at);
    Ok(changes)
}

/// When an event ends for one of its devices: at its `until`, or at the next event that brings the device up.
fn end_of(event: &EventSpec, device: &str, events: &Named<EventSpec>) -> Option<Time> {
    let ends_it = |later: &&EventSpec| {
        later.condition() == Condition::Up && later.at >= event.at && later.device.iter().any(|it| it.value == device)
    };
    events.values().filter(ends_it).map(|later| later.at).chain(event.until.as_deref().copied()).min()
}

/// The events that hold at `time`, as if they held from the start and for ever.
pub fn holding_at(events: &Named<EventSpec>, time: Time) -> Named<EventSpec> {
    let held = |(name, event): (&String, &EventSpec)| {
        let mut device = event.device.clone();
        device.retain(|device| end_of(event, device, events).is_none_or(|end| end > time));
        (event.at <= time && event.condition() != Condition::Up && !device.is_empty())
            .then(|| (name.clone(), EventSpec { at: Time::ZERO, until: None, device, ..event.clone() }))
    };
    events.iter().filter_map(held).collect()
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
