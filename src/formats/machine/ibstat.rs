//! `ibstat`: RDMA adapters, and the rates at which their ports came up.

use std::sync::Arc;

use super::survey::{Device, Kind, MAX_FUNCTIONS, Survey};
use crate::formats::text::{field, figure, number_after};
use crate::input::{Result, Source};
use crate::units::Rate;

fn adapter(line: &str) -> Option<&str> {
    line.trim().strip_prefix("CA '")?.strip_suffix('\'')
}

pub fn detect(text: &str) -> bool {
    text.lines().any(|line| adapter(line).is_some())
}

pub fn read(source: &Arc<Source>) -> Result<Survey> {
    let mut survey = Survey { blind_to: &[Kind::Gpu, Kind::Nvme], ..Survey::default() };
    let mut is_active = false;
    for line in source.lines() {
        if let Some(name) = adapter(line.text).filter(|_| survey.devices.len() < MAX_FUNCTIONS) {
            let label = Some(name.to_owned());
            survey.devices.push(Device { kind: Kind::Nic, label, rdma: Some(true), ..Device::default() });
        }
        let Some(nic) = survey.devices.last_mut() else { continue };
        if let Some(model) = field(line.text, "CA type") {
            // Mellanox's number is its PCI id in decimal.
            nic.pci_id = number_after(model, "MT").map(|id| format!("15b3:{id:04x}"));
        } else if let Some(state) = field(line.text, "State") {
            is_active = state.eq_ignore_ascii_case("active");
        } else if let Some(rate) = field(line.text, "Rate").filter(|_| is_active) {
            let gigabits = rate.split_whitespace().next().and_then(figure).filter(|rate| (1.0..=6400.0).contains(rate));
            let gigabits =
                gigabits.ok_or_else(|| line.error("this is no port's rate").help("write Gb/s: Rate: 200"))?;
            (nic.rate, nic.ports) = (Some(Rate(gigabits * 1e9 / 8.0)), Some(nic.ports.unwrap_or(0) + 1));
        }
    }
    let down = survey.devices.iter().filter(|nic| nic.rate.is_none()).filter_map(|nic| nic.label.as_deref());
    let down = Vec::from_iter(down).join(", ");
    survey
        .warnings
        .extend((!down.is_empty()).then(|| format!("no port is active on {down}; remove what is not in use")));
    Ok(survey)
}
