//! Network cards. Tools list each function of a card, but the functions share its link, so they become its ports.

use crate::formats::machine::{Device, Kind, Survey, mean_rate};

/// Whether two functions are on one PCIe link. A card that is split between two sockets has a link for each.
fn share_a_link(a: &Device, b: &Device) -> bool {
    match a.address.zip(b.address) {
        Some((first, second)) => {
            first.bus_number() == second.bus_number() && (first.slot == second.slot || a.is_virtual || b.is_virtual)
        }
        None => a.card.is_some() && a.card == b.card && (a.parent, a.numa) == (b.parent, b.numa),
    }
}

/// Leaves one NIC for each card that has a live port.
pub fn fold(survey: &mut Survey) {
    let mut cards = Vec::<Vec<usize>>::new();
    for index in super::combine::of_kind(&survey.devices, Kind::Nic) {
        match cards.iter_mut().rfind(|card| share_a_link(&survey.devices[card[0]], &survey.devices[index])) {
            Some(card) => card.push(index),
            None => cards.push(vec![index]),
        }
    }
    let (mut down, mut is_kept) = (Vec::new(), vec![true; survey.devices.len()]);
    for card in &cards {
        let functions = Vec::from_iter(card.iter().map(|index| &survey.devices[*index]));
        down.extend(functions.iter().filter(|function| function.is_up == Some(false)).filter_map(|it| it.name()));
        let nic = joined(&functions);
        card.iter().skip(nic.iter().len()).for_each(|index| is_kept[*index] = false);
        nic.into_iter().for_each(|nic| survey.devices[card[0]] = nic);
    }
    survey.keep_devices(&is_kept);
    if !down.is_empty() {
        survey.warnings.push(format!("no port is active on {}; what is down is left out", down.join(", ")));
    }
    survey.warnings.extend(unknown_cards(&survey.devices));
}

fn joined(functions: &[&Device]) -> Option<Device> {
    // Virtual functions use the ports of the physical ones. In a guest, nothing else is seen.
    let mut live = Vec::from_iter(functions.iter().filter(|function| !function.is_virtual));
    live.extend(functions.first().filter(|_| live.is_empty()));
    live.retain(|function| function.is_up != Some(false));
    let first = live.first()?;
    // Some tools give all of a card's ports to its first function.
    let ports = live.iter().filter_map(|function| function.ports).fold(live.len() as u32, u32::max);
    let shown = Vec::from_iter(live.iter().filter_map(|function| function.rate));
    let named = functions.iter().find_map(|function| function.named_rate);
    Some(Device {
        label: first.label.clone().or(functions[0].label.clone()),
        rate: mean_rate(&shown).or(named),
        ports: Some(ports),
        is_up: live.iter().all(|function| function.is_up == Some(true)).then_some(true),
        rdma: functions.iter().map(|function| function.rdma).max().flatten(),
        ..functions[0].clone()
    })
}

/// nvidia-smi shows the ports of one card as NICs under one switch, and cannot tell them from cards.
fn unknown_cards(devices: &[Device]) -> Option<String> {
    let is_unknown = |nic: &&Device| nic.kind == Kind::Nic && nic.address.is_none() && nic.card.is_none();
    let nics = Vec::from_iter(devices.iter().filter(is_unknown).filter(|nic| nic.parent.is_some()));
    let has_neighbour = |nic: &&&Device| nics.iter().filter(|other| other.parent == nic.parent).count() > 1;
    let names = Vec::from_iter(nics.iter().filter(has_neighbour).filter_map(|nic| nic.name())).join(", ");
    (!names.is_empty()).then(|| format!("{names} may be ports of fewer cards; add the output of ibstat or lspci"))
}
