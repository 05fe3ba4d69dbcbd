//! The bill of materials of a topology.

use super::cluster::Topology;

#[derive(Clone, Debug, PartialEq)]
pub struct BillLine {
    pub item: String,
    pub count: u64,
    pub unit_price: f64,
}

impl Topology {
    /// What all its members cost each month.
    pub fn monthly(&self) -> f64 {
        self.groups.iter().map(|group| f64::from(group.count) * group.monthly).sum()
    }

    /// The sum of its bill, if anything has a price.
    pub fn price(&self) -> Option<f64> {
        Some(self.bill().iter().map(|line| line.count as f64 * line.unit_price).sum()).filter(|price| *price > 0.0)
    }

    /// Every node and appliance unit, every priced part of a node without a price of its own, and the switch ports.
    pub fn bill(&self) -> Vec<BillLine> {
        let mut bill: Vec<BillLine> = Vec::new();
        let mut add = |item: String, count: u64, unit_price: f64| match bill
            .iter_mut()
            .find(|line| line.item == item && line.unit_price == unit_price)
        {
            Some(line) => line.count += count,
            None => bill.push(BillLine { item, count, unit_price }),
        };
        let with_part = |name: String, part: Option<&str>| part.map_or(name.clone(), |part| format!("{name} ({part})"));
        for group in &self.groups {
            let name = if group.name.is_empty() { "machine".to_owned() } else { group.name.clone() };
            let part = group.appliance.as_ref().and_then(|unit| unit.part.as_ref()).map(|part| part.as_str());
            add(with_part(name, part), group.count.into(), group.price.unwrap_or(group.machine.price));
            for device in group.machine.devices.iter().filter(|_| group.price.is_none()) {
                if let (part, price, _) = device.kind.label()
                    && price > 0.0
                {
                    add(with_part(group.qualify(&device.group), part), group.count.into(), price);
                }
            }
        }
        for fabric in self.fabrics.iter().filter(|fabric| fabric.spec.port_price > 0.0) {
            // An uplink takes a port on the leaf and one on the spine.
            let ports = fabric.edge_ports + 2 * fabric.trunks;
            add(format!("{} switch port", fabric.name), ports, fabric.spec.port_price);
        }
        bill
    }
}
