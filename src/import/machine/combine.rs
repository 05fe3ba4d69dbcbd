//! Lays what each tool saw over the best tree.

use std::collections::BTreeMap;

use crate::formats::machine::{Device, GpuLink, Kind, Shape, Survey};

pub fn all(mut surveys: Vec<Survey>) -> Survey {
    surveys
        .sort_by_key(|survey| (survey.shape != Shape::List, of_kind(&survey.devices, Kind::Gpu).len(), survey.shape));
    let mut whole = surveys.pop().unwrap_or_default();
    while let Some(other) = surveys.pop() {
        add(&mut whole, other);
    }
    // gdscheck names a downstream port, which is on the first bus after its switch's own.
    for port in std::mem::take(&mut whole.acs_ports) {
        let is_above = |switch: &&mut Device| {
            switch.address.is_some_and(|own| own.bus_number().checked_add(1) == Some(port.bus_number()))
        };
        let has_addresses = whole.shape >= Shape::Tree;
        match whole.devices.iter_mut().filter(|device| device.kind == Kind::Switch).find(is_above) {
            Some(switch) => switch.acs = Some(true),
            None if has_addresses => {}
            None => whole.facts.insert(
                0,
                crate::formats::machine::Fact {
                    key: "platform.acs",
                    value: true.into(),
                    doubt: Some("gdscheck found it on some switches"),
                },
            ),
        }
    }
    whole
}

/// The devices of one kind in order of address, which is the order that NVIDIA's tools number them in.
pub fn of_kind(devices: &[Device], kind: Kind) -> Vec<usize> {
    let mut found: Vec<usize> = (0..devices.len()).filter(|index| devices[*index].kind == kind).collect();
    found.sort_by_key(|index| devices[*index].address);
    found
}

fn add(whole: &mut Survey, other: Survey) {
    let mut twins = twins(&whole.devices, &other.devices);
    let known: Vec<Kind> = whole.devices.iter().map(|device| device.kind).collect();
    let has_addresses = whole.devices.iter().any(|device| device.address.is_some());
    let twin_pairs = twins
        .iter()
        .zip(&other.devices)
        .filter_map(|(twin, device)| Some((device.host_bridge?, whole.devices[(*twin)?].host_bridge?)));
    let bridges: BTreeMap<u32, u32> = twin_pairs.collect();
    let (mut unplaced, mut unmatched) = (0, Vec::new());
    for (index, device) in other.devices.iter().enumerate() {
        match twins[index] {
            Some(twin) => fill(&mut whole.devices[twin], device),
            None if matches!(device.kind, Kind::Switch | Kind::Unknown) => {}
            None if !known.contains(&device.kind) || has_addresses && device.address.is_some() => {
                _ = copy(index, &other.devices, &bridges, &mut twins, &mut whole.devices);
            }
            None if is_named_only(device) && other.shape == Shape::List => unmatched.extend(device.label.clone()),
            None => unplaced += usize::from(device.kind == Kind::Gpu),
        }
    }
    if unplaced > 0
        || other.shape >= Shape::Distances
            && known.contains(&Kind::Gpu)
            && whole.devices[known.len()..].iter().any(|new| new.kind == Kind::Gpu)
    {
        whole
            .warnings
            .push("the files disagree about the GPUs; check that they are all whole, and of one machine".to_owned());
    }
    if !unmatched.is_empty() {
        let names = unmatched.join(", ");
        whole
            .warnings
            .push(format!("{names} could not be placed in the tree; add the output of lstopo --whole-io --of xml"));
    }
    let moved = |link: &GpuLink| {
        Some(GpuLink {
            gpu: twins[link.gpu]?,
            peer: link.peer.map_or(Some(None), |peer| twins[peer].map(Some))?,
            ..*link
        })
    };
    if whole.gpu_links.as_ref().is_none_or(Vec::is_empty) && other.gpu_links.is_some() && unplaced == 0 {
        whole.gpu_links = other.gpu_links.map(|links| links.iter().filter_map(moved).collect());
    }
    if whole.sockets.is_empty() && !other.sockets.is_empty() {
        whole.sockets = other.sockets;
        whole.socket_of_numa.extend(other.socket_of_numa);
    } else {
        other
            .socket_of_numa
            .into_iter()
            .for_each(|(node, socket)| _ = whole.socket_of_numa.entry(node).or_insert(socket));
    }
    whole.blind_to = if other.blind_to.len() < whole.blind_to.len() { other.blind_to } else { whole.blind_to };
    whole.likely_cores = whole.likely_cores.or(other.likely_cores);
    whole.cpu_generation = whole.cpu_generation.or(other.cpu_generation);
    whole.grace |= other.grace;
    whole.facts.extend(other.facts);
    whole.facts.sort_by_key(|fact| fact.doubt.is_some());
    whole.acs_ports.extend(other.acs_ports);
    whole.boot_drives.extend(other.boot_drives);
    whole.array_drives.extend(other.array_drives);
    whole.cufile = whole.cufile.take().or(other.cufile);
    whole.warnings.extend(other.warnings);
}

fn is_named_only(device: &Device) -> bool {
    device.address.is_none() && device.label.is_some()
}

/// For each device, the first that is of its model and size. Two lists in the same order give the same.
fn likenesses(devices: &[Device], listed: &[usize]) -> Vec<usize> {
    let make =
        |index: &usize| (devices[*index].model.as_ref().or(devices[*index].pci_id.as_ref()), devices[*index].capacity);
    let mut first = BTreeMap::new();
    listed.iter().enumerate().map(|(place, index)| *first.entry(make(index)).or_insert(place)).collect()
}

/// Which of `ours` each of `theirs` is: by address, by name, by order, and for a switch by what hangs from it.
fn twins(ours: &[Device], theirs: &[Device]) -> Vec<Option<usize>> {
    let by_address: BTreeMap<_, _> =
        ours.iter().enumerate().filter_map(|(index, device)| Some((device.address?, index))).collect();
    let by_label: BTreeMap<_, _> =
        ours.iter().enumerate().filter_map(|(index, device)| Some((device.label.as_ref()?, index))).collect();
    let twin = |device: &Device| {
        let twin = device
            .address
            .and_then(|address| by_address.get(&address))
            .or_else(|| by_label.get(device.label.as_ref()?));
        twin.copied()
            .filter(|twin| ours[*twin].kind == device.kind || [ours[*twin].kind, device.kind].contains(&Kind::Unknown))
    };
    let mut twins: Vec<Option<usize>> = theirs.iter().map(twin).collect();
    for kind in [Kind::Gpu, Kind::Nvme, Kind::Nic] {
        let listed = |devices: &[Device]| {
            Vec::from_iter(
                of_kind(devices, kind)
                    .into_iter()
                    .filter(|index| kind != Kind::Nic || devices[*index].rdma == Some(true)),
            )
        };
        let (own, other) = (listed(ours), listed(theirs));
        let both_addressed =
            own.iter().zip(&other).any(|(own, other)| ours[*own].address.is_some() && theirs[*other].address.is_some());
        // Linux numbers drives as they answer, which is not always in order of address.
        let is_described = |devices: &[Device], listed: &[usize]| {
            listed.iter().any(|at| devices[*at].model.is_some() || devices[*at].capacity.is_some())
        };
        let is_reordered = kind == Kind::Nvme
            && is_described(ours, &own)
            && is_described(theirs, &other)
            && likenesses(ours, &own) != likenesses(theirs, &other);
        if own.len() == other.len()
            && !is_reordered
            && !both_addressed
            && other.iter().all(|index| twins[*index].is_none())
        {
            other.iter().zip(own).for_each(|(other, own)| twins[*other] = Some(own));
        }
    }
    for (index, device) in theirs.iter().enumerate().rev() {
        if let Some((parent, twin)) = device.parent.zip(twins[index]) {
            twins[parent] = twins[parent].or(ours[twin].parent);
        }
    }
    twins
}

/// Adds one of `theirs`, after any of its switches that `ours` lacks.
fn copy(
    index: usize,
    theirs: &[Device],
    bridges: &BTreeMap<u32, u32>,
    twins: &mut [Option<usize>],
    ours: &mut Vec<Device>,
) -> usize {
    let device = &theirs[index];
    let parent =
        device.parent.map(|parent| twins[parent].unwrap_or_else(|| copy(parent, theirs, bridges, twins, ours)));
    let host_bridge = device.host_bridge.and_then(|bridge| bridges.get(&bridge).copied());
    ours.push(Device { parent, host_bridge, ..device.clone() });
    twins[index] = Some(ours.len() - 1);
    ours.len() - 1
}

fn fill(device: &mut Device, from: &Device) {
    macro_rules! fill {
        ($($($field:ident).+),*) => { $( if device.$($field).+.is_none() { device.$($field).+ = from.$($field).+.clone(); } )* };
    }
    fill!(
        address,
        numa,
        pci_id,
        link.generation,
        link.lanes,
        bar1,
        capability,
        capacity,
        acs,
        rate,
        named_rate,
        ports,
        is_up,
        card,
        rdma,
        label
    );
    // A name says more than `Device 2330` does.
    if device.model.as_ref().is_none_or(|model| model.contains("Device ")) && from.model.is_some() {
        device.model.clone_from(&from.model);
    }
    // ibstat shows which ports came up and how fast, and nvme list a size that lsblk rounds.
    if is_named_only(from) {
        (device.rate, device.is_up) = (from.rate.or(device.rate), from.is_up.or(device.is_up));
        device.capacity = from.capacity.filter(|_| from.model.is_some()).or(device.capacity);
    }
    device.idle |= from.idle;
    device.is_virtual |= from.is_virtual;
    if device.kind == Kind::Unknown {
        device.kind = from.kind;
    }
}
