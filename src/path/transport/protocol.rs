//! Finding a storage protocol's description: built in, or written by the user.

use super::spec::ProtocolSpec;
use crate::input::{FromItem, Item, Located, Named, Result, suggest};
use crate::topology::catalogue::{self, Layer};
use crate::units::Bytes;

/// The longest chain of `base` keys.
const MAX_BASES: usize = 16;

pub fn built_in_names<'a>() -> Vec<&'a String> {
    catalogue::parts("protocol").keys().collect()
}

/// The tables that make the protocol `name`: its bases first, and the user's changes last.
pub fn layers<'a>(name: &Located<String>, own: &'a Named<Item>) -> Result<Vec<Layer<'a>>> {
    let (mut layers, mut name) = (Vec::new(), name.clone());
    for _ in 0..MAX_BASES {
        let built_in = catalogue::parts("protocol").get(&name.to_lowercase()).map(Layer::Catalogue);
        let found: Vec<_> = own.get(name.as_str()).map(Layer::Own).into_iter().chain(built_in).collect();
        if found.is_empty() {
            let help = suggest(&name, built_in_names().into_iter().chain(own.keys()));
            return Err(name.origin.error(format!("unknown protocol `{}`", name.value)).help(help));
        }
        let base = found.iter().find_map(|layer| layer.values().get("base")).map(Located::<String>::from_item);
        layers.extend(found);
        match base.transpose()?.filter(|base| base.value != name.value) {
            Some(base) => name = base,
            None => return Ok(layers.into_iter().rev().collect()),
        }
    }
    Err(name.origin.error("the `base` keys of these protocols go round in a loop"))
}

pub fn find(name: &Located<String>, own: &Named<Item>) -> Result<ProtocolSpec> {
    let spec: ProtocolSpec = catalogue::read_layers(&layers(name, own)?)?;
    let counts = [
        Some(&spec.window),
        Some(&spec.in_flight),
        spec.session_slots.as_ref(),
        spec.stripe_count.as_ref(),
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
pub fn check_grain(size: &Located<Bytes>) -> Result<()> {
    if size.value == Bytes::ZERO || !size.is_multiple_of(Bytes::kib(4)) {
        return Err(size
            .origin
            .error(format!("a stripe or request size of {} makes no sense", size.value))
            .help("give a multiple of 4 KiB, such as \"512 KiB\""));
    }
    Ok(())
}
