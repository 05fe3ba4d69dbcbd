//! A machine's tree, with like parts folded together so that it fits a screen.

use indexmap::IndexMap;

use crate::report::facts;
use crate::topology::{DeviceId, Group, Kind};

/// The width of a socket or a switch.
pub const WIDE_BLOCK: f64 = 116.0;

/// Which like siblings share a block.
#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Nothing,
    Devices,
    /// Switches too, but for the first: the I/O that is drawn starts there, and may cross to another.
    LaterSwitches,
    Switches,
}

/// A block, and those that hang from it.
pub struct Branch {
    pub ids: Vec<DeviceId>,
    pub children: Vec<Branch>,
}

/// The same for devices that differ only in their numbers, as does all that hangs from them.
fn likeness(group: &Group, id: DeviceId) -> String {
    let (machine, device) = (&group.machine, &group.machine[id]);
    let stem = device.name.trim_end_matches(|c: char| c.is_ascii_digit());
    let fabric = group.ports.iter().find(|port| port.nic == Some(id)).map(|_| machine.nic(id).fabric.as_deref());
    let below = machine.ids().filter(|&child| machine.parent(child) == Some(id)).map(|child| likeness(group, child));
    format!("{stem} {} {fabric:?} ({})", facts::device(device), below.collect::<String>())
}

impl Branch {
    pub fn grow(group: &Group, ids: Vec<DeviceId>, fold: Fold) -> Self {
        let machine = &group.machine;
        let children = machine.ids().filter(|&id| machine.parent(id).is_some_and(|parent| ids.contains(&parent)));
        let mut alike: IndexMap<_, Vec<DeviceId>> = IndexMap::new();
        for (index, id) in children.enumerate() {
            let is_switch = matches!(machine[id].kind, Kind::Switch(_));
            let apart = match fold {
                Fold::Nothing => true,
                Fold::Devices => is_switch,
                Fold::LaterSwitches => is_switch && index == 0 && ids.len() == 1,
                Fold::Switches => false,
            };
            alike.entry((apart.then_some(id), likeness(group, id))).or_default().push(id);
        }
        Self { ids, children: alike.into_values().map(|ids| Self::grow(group, ids, fold)).collect() }
    }

    pub fn depth(&self) -> usize {
        self.children.iter().map(|child| child.depth() + 1).max().unwrap_or(0)
    }

    /// `pitch` is the width that one device takes up.
    pub fn width(&self, pitch: f64) -> f64 {
        match self.children.is_empty() {
            true => pitch,
            false => self.children.iter().map(|child| child.width(pitch)).sum::<f64>().max(WIDE_BLOCK + 8.0) + 10.0,
        }
    }
}
