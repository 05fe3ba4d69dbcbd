//! The physical parameters that a fit may move, each within bounds that real hardware and software stay inside.

use std::fmt::Display;
use std::str::FromStr;

use super::solver::Range;
use super::values::ParameterKey;
use crate::input::{join_key, split_key};
use crate::scenario::Scenario;
use crate::topology::spec::{ApplianceSpec, SoftwareSpec};
use crate::topology::{Group, Kind};
use crate::units::{Bytes, PerSecond, Rate, Time, significant};

/// How many times harder a rated figure is held to its value.
const RATED: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Parameter {
    pub place: ParameterKey,
    pub range: Range,
    write: fn(f64) -> String,
}

impl Parameter {
    /// The value at `position`, as the file format writes it.
    pub fn text(&self, position: f64) -> String {
        (self.write)(position.exp())
    }

    /// The same to three digits, which is more than any fit can tell.
    pub fn rounded(&self, position: f64) -> String {
        let text = self.text(position);
        let (number, unit) = text.split_at(text.find([' ', '/']).unwrap_or(text.len()));
        let short = |number: f64| significant(number, 3).parse::<f64>().unwrap_or(number);
        number.parse().map_or(text.clone(), |number| format!("{}{unit}", short(number)))
    }
}

trait Quantity: Copy + Display + FromStr<Err = String> {
    fn plain(self) -> f64;
    fn of(plain: f64) -> Self;
}

macro_rules! quantity {
    ($($kind:ty: $plain:expr, $of:expr;)*) => {$(
        impl Quantity for $kind {
            fn plain(self) -> f64 {
                $plain(self)
            }

            fn of(plain: f64) -> Self {
                $of(plain)
            }
        }
    )*};
}

quantity! {
    Time: Time::as_secs, Time::from_secs;
    Rate: |rate: Rate| rate.0, Rate;
    PerSecond: |rate: PerSecond| rate.0, PerSecond;
    Bytes: Bytes::as_f64, |plain| Bytes(plain as u64);
}

/// The parameters of one table.
struct Table<'a> {
    found: &'a mut Vec<Parameter>,
    keys: Vec<&'a str>,
}

impl Table<'_> {
    fn add<T: Quantity>(&mut self, name: &str, value: T, low: &str, high: &str) {
        let bound = |text: &str| text.parse::<T>().expect("a bound is a valid quantity").plain();
        let place = ParameterKey { key: join_key(&[&self.keys[..], &[name]].concat()), variants: vec![] };
        // Zero has no logarithm.
        let start = if value.plain() > 0.0 { value.plain() } else { bound(low) };
        if self.found.iter().all(|known| known.place != place) {
            self.found.push(Parameter {
                place,
                range: Range::new(bound(low), start, bound(high)),
                write: |plain| T::of(plain).to_string(),
            });
        }
    }
}

/// Adds fields of `$spec` with their bounds. An optional field names the value that it has while unset.
macro_rules! fields {
    ($table:ident, $spec:ident: $($name:ident $(or $unset:expr)?, $low:literal to $high:literal;)*) => {{
        $( $table.add(stringify!($name), $spec.$name $(.unwrap_or($unset))?, $low, $high); )*
    }};
}

/// Every parameter that the scenario has.
pub fn of(scenario: &Scenario) -> Vec<Parameter> {
    let mut found = Vec::new();
    for group in &scenario.topology.groups {
        match &group.appliance {
            Some(unit) => {
                of_appliance(Table { found: &mut found, keys: vec!["topology", "appliance", &group.name] }, unit)
            }
            None => of_machine(&mut found, group),
        }
    }
    for remote in scenario.storages.values().filter_map(|storage| storage.remote.as_ref()) {
        let (name, protocol) = (remote.protocol_name.as_str(), &remote.protocol);
        let mut table = Table { found: &mut found, keys: vec!["protocol", name] };
        fields! { table, protocol:
            client_cost, "0.5 us" to "500 us";
            server_cost, "0.5 us" to "500 us";
            client_rate or Rate(100e9), "500 MB/s" to "100 GB/s";
            latency, "1 us" to "3 ms";
            call_latency, "5 us" to "3 ms";
            connection_rate or Rate(100e9), "100 MB/s" to "100 GB/s";
            server_rate or Rate(100e9), "200 MB/s" to "100 GB/s";
        }
    }
    for parameter in &mut found {
        parameter.range.prior_scale = prior_scale(scenario, &parameter.place.key);
    }
    found
}

/// A bandwidth that the description or a part's data sheet gives is far more certain than a default.
fn prior_scale(scenario: &Scenario, key: &str) -> f64 {
    let keys = split_key(key, &Default::default()).unwrap_or_default();
    let Some((name, table)) = keys.split_last() else { return 1.0 };
    let table = scenario.tree.at(table);
    let states = |key: &str| table.is_some_and(|table| table.get(key).is_some());
    match name.as_str() {
        "read" | "random_read" | "request_rate" if states("read") || states("part") => RATED,
        "nvlink_rate" | "memory" if states("part") => RATED,
        name if states(name) => RATED / 2.0,
        _ => 1.0,
    }
}

fn of_appliance(mut table: Table, unit: &ApplianceSpec) {
    fields! { table, unit:
        read, "200 MB/s" to "400 GB/s";
        write, "100 MB/s" to "400 GB/s";
        read_iops, "5 k/s" to "20 M/s";
        write_iops, "2 k/s" to "20 M/s";
        latency, "10 us" to "5 ms";
        request_rate, "200 MB/s" to "50 GB/s";
        cache, "100 MiB" to "1 TiB";
    }
}

/// The keys that lead to a group's machine.
pub fn keys_of(group: &Group) -> Vec<&str> {
    if group.name.is_empty() { vec!["topology"] } else { vec!["topology", "nodes", &group.name, "machine"] }
}

fn of_machine(found: &mut Vec<Parameter>, group: &Group) {
    let machine = &group.machine;
    let root = keys_of(group);
    for device in &machine.devices {
        let mut table = Table { found, keys: [&root[..], &[device.kind.word(), &device.group]].concat() };
        let link = device.kind.link().map_or(Rate(100e9), |link| link.useful_rate(machine.platform.payload));
        match &device.kind {
            Kind::Socket(socket) => fields! { table, socket:
                memory, "10 GB/s" to "1 TB/s";
                copy_rate, "1.5 GB/s" to "40 GB/s";
                cache, "256 KiB" to "32 MiB";
                snoop_rate, "5 GB/s" to "500 GB/s";
                p2p_write, "500 MB/s" to "130 GB/s";
                p2p_read, "300 MB/s" to "130 GB/s";
                cross_p2p_write, "500 MB/s" to "130 GB/s";
                cross_p2p_read, "300 MB/s" to "130 GB/s";
            },
            Kind::Gpu(gpu) => fields! { table, gpu:
                copy_rate or gpu.coherent.unwrap_or(link), "2 GB/s" to "500 GB/s";
                nvlink_rate, "10 GB/s" to "110 GB/s";
            },
            Kind::Nvme(drive) => fields! { table, drive:
                read, "200 MB/s" to "30 GB/s";
                write, "100 MB/s" to "30 GB/s";
                random_read or drive.read, "200 MB/s" to "30 GB/s";
                random_write or drive.write, "100 MB/s" to "30 GB/s";
                read_iops, "20 k/s" to "6 M/s";
                write_iops, "10 k/s" to "4 M/s";
                read_latency, "5 us" to "500 us";
                sequential_latency or drive.read_latency, "3 us" to "500 us";
                write_latency, "3 us" to "500 us";
                channel_rate, "150 MB/s" to "30 GB/s";
                channel_span, "16 KiB" to "512 KiB";
                request_rate or drive.read, "300 MB/s" to "30 GB/s";
            },
            Kind::Nic(nic) => fields! { table, nic:
                latency, "100 ns" to "30 us";
            },
            Kind::Switch(_) => {}
        }
    }
    of_software(Table { found, keys: [&root[..], &["software"]].concat() }, &machine.software);
}

fn of_software(mut table: Table, software: &SoftwareSpec) {
    fields! { table, software:
        call, "50 ns" to "10 us";
        submit, "0.5 us" to "50 us";
        wake, "0.5 us" to "150 us";
        map_rate, "2 GB/s" to "300 GB/s";
        cufile_call, "0.5 us" to "200 us";
        compat_call, "0.1 us" to "100 us";
        stream_call, "5 us" to "1 ms";
        batch_call, "0.5 us" to "500 us";
        batch_entry, "0.3 us" to "100 us";
        copy_call, "1 us" to "50 us";
        copy_serial, "0.3 us" to "30 us";
        copy_ramp, "0.5 us" to "40 us";
        compat_serial, "0.02 us" to "200 us";
        stream_rate, "1 GB/s" to "100 GB/s";
        kernel_call, "2 us" to "60 us";
        fill_rate, "500 MB/s" to "30 GB/s";
        check_rate, "500 MB/s" to "30 GB/s";
        peer_copy_call, "0.1 us" to "20 us";
        staging_serial, "2 us" to "300 us";
        post, "30 ns" to "3 us";
        page_rate, "500 MB/s" to "100 GB/s";
    }
}
