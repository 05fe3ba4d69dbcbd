//! `ibstat`: RDMA adapters, the cards that they are on, and the rates at which their ports came up.

use std::sync::Arc;

use indexmap::IndexMap;

use super::survey::{Device, Kind, MAX_FUNCTIONS, Survey, mean_rate};
use crate::formats::text::{field, figure, number_after};
use crate::input::{Line, Result, Source};
use crate::units::Rate;

fn adapter(line: &str) -> Option<&str> {
    line.trim().strip_prefix("CA '")?.strip_suffix('\'')
}

pub fn detect(text: &str) -> bool {
    text.lines().any(|line| adapter(line).is_some())
}

pub fn read(source: &Arc<Source>) -> Result<Survey> {
    let mut survey = Survey { blind_to: &[Kind::Gpu, Kind::Nvme], ..Survey::default() };
    let (lines, mut adapters) = (Vec::from_iter(source.lines()), IndexMap::new());
    for lines in lines.chunk_by(|_, next| adapter(next.text).is_none()).take(MAX_FUNCTIONS) {
        let Some(name) = adapter(lines[0].text) else { continue };
        if adapters.contains_key(name) {
            survey.warnings.push(format!("{name} is listed again, and only its first entry is read"));
        } else {
            adapters.insert(name, device(name, lines)?);
        }
    }
    survey.devices = adapters.into_values().collect();
    Ok(survey)
}

fn device(name: &str, lines: &[Line]) -> Result<Device> {
    let mut nic = Device { kind: Kind::Nic, label: Some(name.to_owned()), rdma: Some(true), ..Device::default() };
    // A paste may lack a port's state, and its rate then counts.
    let (mut rates, mut is_down) = (Vec::new(), false);
    for line in lines {
        if let Some(model) = field(line.text, "CA type") {
            // Mellanox's number is its PCI id in decimal.
            nic.pci_id = number_after(model, "MT").map(|id| format!("15b3:{id:04x}"));
            super::recognise::complete(&mut nic);
        } else if let Some(guid) = field(line.text, "System image GUID") {
            nic.card =
                Some(guid.to_lowercase()).filter(|guid| guid.contains(|c: char| c.is_ascii_hexdigit() && c != '0'));
        } else if let Some(state) = field(line.text, "State") {
            is_down = !state.eq_ignore_ascii_case("active");
            nic.is_up = nic.is_up.max(Some(!is_down));
        } else if let Some(rate) = field(line.text, "Rate").filter(|_| !is_down) {
            let gigabits = rate.split_whitespace().next().and_then(figure).filter(|rate| (1.0..=6400.0).contains(rate));
            let gigabits =
                gigabits.ok_or_else(|| line.error("this is no port's rate").help("write Gb/s: Rate: 200"))?;
            rates.push(Rate(gigabits * 1e9 / 8.0));
        }
    }
    Ok(Device { rate: mean_rate(&rates), ports: Some(rates.len() as u32).filter(|ports| *ports > 0), ..nic })
}
