//! Which socket each device is on.

use std::collections::BTreeMap;

use crate::formats::machine::{Kind, Survey, halves};

pub struct Places {
    pub sockets: usize,
    /// For each device, its socket.
    pub socket_of: Vec<usize>,
    /// For each device, whether no file gave its NUMA node or a neighbour's.
    pub guessed: Vec<bool>,
}

/// Gives every device the NUMA node of its tree, and finds the sockets.
pub fn settle(survey: &mut Survey) -> Places {
    let devices = &mut survey.devices;
    for index in (0..devices.len()).rev() {
        if let Some(parent) = devices[index].parent {
            devices[parent].numa = devices[parent].numa.or(devices[index].numa);
        }
    }
    let of_bridge: BTreeMap<u32, u32> =
        devices.iter().filter_map(|device| device.host_bridge.zip(device.numa)).collect();
    let any_node = devices.iter().find_map(|device| device.numa).or(survey.socket_of_numa.keys().next().copied());
    let by_bus = survey.second_socket_bus;
    let is_upper = |bridge: u32| by_bus.is_some_and(|first| bridge as u8 >= first);
    let mut guessed = vec![false; devices.len()];
    for index in 0..devices.len() {
        let device = &devices[index];
        let bridge = device.host_bridge.or(device.address.map(|address| address.bus_number())).unwrap_or(0);
        let stated =
            device.parent.map_or(device.numa.or_else(|| of_bridge.get(&device.host_bridge?).copied()), |parent| {
                devices[parent].numa
            });
        let neighbour = of_bridge
            .iter()
            .filter(|(other, _)| is_upper(**other) == is_upper(bridge))
            .min_by_key(|(other, _)| other.abs_diff(bridge));
        let by_half = by_bus.map(|_| u32::from(is_upper(bridge)));
        guessed[index] = stated.is_none() && survey.sockets.len() != 1;
        devices[index].numa = stated.or(neighbour.map(|(_, node)| *node)).or(by_half).or(any_node).or(Some(0));
    }
    let nodes = devices.iter().filter_map(|device| device.numa).chain(by_bus.into_iter().flat_map(|_| [0, 1]));
    let last_socket = survey.sockets.len().checked_sub(1).unwrap_or(usize::MAX);
    for (node, socket) in halves(nodes) {
        survey.socket_of_numa.entry(node).or_insert(socket);
    }
    let socket_of =
        devices.iter().map(|device| survey.socket_of_numa[&device.numa.unwrap_or(0)].min(last_socket)).collect();
    let sockets = survey
        .socket_of_numa
        .values()
        .map(|socket| socket.min(&last_socket) + 1)
        .max()
        .unwrap_or(1)
        .max(survey.sockets.len());
    let unknown = devices.iter().filter(|device| device.kind == Kind::Unknown).count();
    if unknown > 0 {
        survey.warnings.push(format!(
            "{unknown} devices have an address but no class, and are left out; add the output of lspci -vv"
        ));
    }
    Places { sockets, socket_of, guessed }
}
