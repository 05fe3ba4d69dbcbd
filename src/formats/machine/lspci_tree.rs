//! `lspci -tv`: the tree and the names, but no classes, links or sockets.

use std::sync::Arc;

use super::address::Address;
use super::function::{BRIDGE, Function};
use super::pci;
use super::recognise;
use super::survey::{Device, MAX_FUNCTIONS, Shape, Survey};
use crate::input::{Error, Line, Result, Source};

pub fn detect(text: &str) -> bool {
    text.lines()
        .any(|line| pieces(line).0.iter().any(|(_, piece)| matches!(piece, Piece::Bus(..))) && !line.contains('"'))
}

enum Piece {
    /// `[0000:3a]` or `[3b-3f]`: a domain, if it is a root bus, and the first bus.
    Bus(Option<u32>, u8),
    /// `00.0`.
    Slot(u8, u8),
}

/// The pieces of the drawing with their columns, and the name after it.
fn pieces(line: &str) -> (Vec<(usize, Piece)>, &str) {
    let mut found = Vec::new();
    let mut rest = line;
    loop {
        let next = rest.trim_start_matches([' ', '\t', '|', '+', '-', '\\', '>']);
        let drawn = rest[..rest.len() - next.len()].ends_with('-');
        match piece(next).filter(|_| drawn && found.len() < 100) {
            Some((piece, after)) => {
                found.push((line[..line.len() - next.len()].chars().count(), piece));
                rest = after;
            }
            None => return (found, next.trim()),
        }
    }
}

fn piece(text: &str) -> Option<(Piece, &str)> {
    let hex = |digits: &str| u8::from_str_radix(digits.get(..2)?, 16).ok();
    if let Some((inside, after)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        let (domain, buses) = inside.split_once(':').map_or((None, inside), |(domain, buses)| (Some(domain), buses));
        let domain = domain.map(|domain| u32::from_str_radix(domain, 16)).transpose().ok()?;
        return Some((Piece::Bus(domain, hex(buses).filter(|_| matches!(buses.len(), 2 | 5))?), after));
    }
    let (slot, after) = text.split_at_checked(4)?;
    Some((Piece::Slot(hex(slot)?, slot[2..].strip_prefix('.')?.parse().ok()?), after))
}

/// A bus whose devices are still being listed.
#[derive(Clone, Copy)]
struct Open {
    column: usize,
    bus: Address,
    bridge: Option<usize>,
}

pub fn read(source: &Arc<Source>) -> Result<Survey> {
    let (mut functions, mut open) = (Vec::new(), Vec::new());
    let mut last = None;
    for line in source.lines() {
        let (pieces, name) = pieces(line.text);
        if !pieces.is_empty() {
            add_line(pieces, name, &mut open, &mut functions);
            last = Some(line);
        }
        if functions.len() > MAX_FUNCTIONS {
            return Err(super::xml::too_many(source));
        }
    }
    if functions.iter().all(|function| function.device.model.is_none()) {
        return Err(source.at_line(
            last.map_or(1, |line| line.number),
            Error::new("the tree names no device").help("run lspci -tv, with the v"),
        ));
    }
    let mut survey = pci::survey(&functions, Shape::Tree);
    survey.warnings.extend(
        last.filter(goes_on)
            .map(|line| format!("the tree is cut short after line {}, so devices may be missing", line.number)),
    );
    Ok(survey)
}

/// A branch is still open on this line.
fn goes_on(line: &Line) -> bool {
    line.text.contains('|') || line.text.contains("+-")
}

fn add_line(pieces: Vec<(usize, Piece)>, name: &str, open: &mut Vec<Open>, functions: &mut Vec<Function>) {
    let mut previous: Option<usize> = None;
    for (column, piece) in pieces {
        open.truncate(open.iter().take_while(|bus| bus.column < column).count());
        match piece {
            Piece::Bus(domain, bus) => {
                let bridge = previous.take();
                let inherited = bridge.map_or(0, |bridge| functions[bridge].address.domain);
                bridge.into_iter().for_each(|bridge| functions[bridge].class = Some(BRIDGE));
                if bridge.is_none() {
                    open.clear();
                }
                open.push(Open {
                    column,
                    bus: Address { domain: domain.unwrap_or(inherited), bus, ..Address::default() },
                    bridge,
                });
            }
            Piece::Slot(slot, function) => {
                let (bus, parent) = open.last().map_or((Address::default(), None), |open| (open.bus, open.bridge));
                previous = Some(functions.len());
                functions.push(Function { address: Address { slot, function, ..bus }, parent, ..Function::default() });
            }
        }
    }
    if let Some(last) = previous.filter(|_| !name.is_empty()) {
        functions[last].device =
            Device { model: Some(name.to_owned()), pci_id: recognise::id_in(name), ..Device::default() };
    }
}
