//! Drives that hold no data for the GPUs. Striped with the rest, one of them would set the result.

use crate::formats::machine::drives::controller;
use crate::formats::machine::{Device, Kind, Survey};

/// Beside at least this many drives of one model, one or two others are taken for the system's.
const LEAST_ARRAY: usize = 4;
const MOST_BOOT_DRIVES: usize = 2;
/// Amazon's network volumes, which look like NVMe drives.
const NETWORK_VOLUMES: [&str; 2] = ["1d0f:8061", "1d0f:0061"];

pub fn is_network_volume(device: &Device) -> bool {
    device.pci_id.as_deref().is_some_and(|id| NETWORK_VOLUMES.contains(&id))
        || device.model.as_ref().is_some_and(|model| model.contains(" EBS "))
}

/// The spare drives, and why. At least one drive always stays.
pub fn drives(survey: &Survey) -> (Vec<usize>, &'static str) {
    let devices = &survey.devices;
    let all = Vec::from_iter(
        (0..devices.len()).filter(|at| devices[*at].kind == Kind::Nvme && !is_network_volume(&devices[*at])),
    );
    let among = |drive: usize, numbers: &[u64]| {
        devices[drive].label.as_deref().and_then(controller).is_some_and(|number| numbers.contains(&number))
    };
    let those = |is_spare: &dyn Fn(usize) -> bool| Vec::from_iter(all.iter().copied().filter(|drive| is_spare(*drive)));
    let outside = those(&|drive| !among(drive, &survey.array_drives));
    if all.len() - outside.len() == survey.array_drives.len() && outside.len() < all.len() {
        return (outside, "not in the array that /proc/mdstat shows");
    }
    let boot = those(&|drive| among(drive, &survey.boot_drives));
    if !boot.is_empty() {
        return (if boot.len() < all.len() { boot } else { Vec::new() }, "the system's, as lsblk shows");
    }
    let make = |drive: usize| devices[drive].pci_id.as_ref().or(devices[drive].model.as_ref());
    let unlike =
        all.iter().map(|model| those(&|drive| make(drive) != make(*model))).min_by_key(Vec::len).unwrap_or_default();
    // A replaced data drive often has another order number, but it is no smaller than the rest.
    let usual = all.iter().find(|drive| !unlike.contains(drive)).and_then(|drive| devices[*drive].capacity);
    let is_as_large = |drive: &usize| devices[*drive].capacity.zip(usual).is_some_and(|(own, usual)| own >= usual);
    let is_likely = unlike.len() <= MOST_BOOT_DRIVES && all.len() - unlike.len() >= LEAST_ARRAY;
    // A place on a GPU's switch is too dear for a boot drive.
    let top_switch =
        |device: usize| std::iter::successors(devices[device].parent, |above| devices[*above].parent).last();
    let of_gpus = Vec::from_iter((0..devices.len()).filter(|at| devices[*at].kind == Kind::Gpu).filter_map(top_switch));
    let is_beside_a_gpu = |drive: &usize| top_switch(*drive).is_some_and(|switch| of_gpus.contains(&switch));
    let unlike = unlike.into_iter().filter(|drive| !is_as_large(drive) && !is_beside_a_gpu(drive)).collect();
    (if is_likely { unlike } else { Vec::new() }, "unlike the others, so assumed to be the system's; check: lsblk")
}
