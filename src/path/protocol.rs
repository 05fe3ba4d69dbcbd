//! Finding a storage protocol's description: built in, or written by the user.

use std::sync::LazyLock;

use super::spec::ProtocolSpec;
use crate::input::{FromItem, Item, Located, Named, Result, suggest};
use crate::topology::catalogue;
use crate::units::Bytes;

/// The longest chain of `base` keys.
const MAX_BASES: usize = 16;

static BUILT_IN: LazyLock<Item> = LazyLock::new(|| catalogue::file("protocol"));

pub fn built_in_names<'a>() -> Vec<&'a String> {
    BUILT_IN.entries().into_iter().flat_map(Named::keys).collect()
}

/// The table of the protocol `name`, with its bases and the user's changes folded in.
pub fn table(name: &Located<String>, own: &Named<Item>) -> Result<Item> {
    let mut layers = Vec::new();
    let mut name = name.clone();
    while layers.len() < MAX_BASES {
        let tables = [BUILT_IN.get(&name.to_lowercase()), own.get(name.as_str())];
        let Some(layer) = tables.into_iter().flatten().cloned().reduce(merged) else {
            let help = suggest(&name, built_in_names().into_iter().chain(own.keys()));
            return Err(name.origin.error(format!("unknown protocol `{}`", name.value)).help(help));
        };
        let base = layer.get("base").map(Located::<String>::from_item).transpose()?;
        layers.push(layer);
        match base.filter(|base| base.value != name.value) {
            Some(base) => name = base,
            None => return Ok(layers.into_iter().rev().reduce(merged).unwrap_or_default()),
        }
    }
    Err(name.origin.error("the `base` keys of these protocols go round in a loop"))
}

fn merged(mut under: Item, over: Item) -> Item {
    under.merge(over);
    under
}

pub fn find(name: &Located<String>, own: &Named<Item>) -> Result<ProtocolSpec> {
    let spec = ProtocolSpec::from_item(&table(name, own)?)?;
    let counts = [
        Some(&spec.window),
        spec.gds_window.as_ref(),
        Some(&spec.in_flight),
        Some(&spec.connections),
        spec.client_threads.as_ref(),
        spec.server_threads.as_ref(),
    ];
    if let Some(count) = counts.into_iter().flatten().find(|count| !(1..=65_536).contains(&count.value)) {
        return Err(count.origin.error("this count lies between 1 and 65536"));
    }
    [Some(&spec.request), spec.stripe.as_ref()].into_iter().flatten().try_for_each(check_grain)?;
    Ok(spec)
}

/// Refuses a stripe or request size that no storage could have.
pub(super) fn check_grain(size: &Located<Bytes>) -> Result<()> {
    if size.value == Bytes::ZERO || !size.is_multiple_of(Bytes::kib(4)) {
        return Err(size
            .origin
            .error(format!("a stripe or request size of {} makes no sense", size.value))
            .help("give a multiple of 4 KiB, such as \"512 KiB\""));
    }
    Ok(())
}
