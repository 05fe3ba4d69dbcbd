//! Finding a storage protocol's description: built in, or written by the user.

use super::protocol_spec::ProtocolSpec;
use crate::input::{Item, Located, Named, Result};
use crate::topology::catalogue::{self};
use crate::units::Bytes;

pub fn built_in_names<'a>() -> Vec<&'a String> {
    catalogue::parts("protocol").keys().collect()
}

pub fn find(name: &Located<String>, own: &Named<Item>) -> Result<ProtocolSpec> {
    let spec: ProtocolSpec = catalogue::read_layers(&catalogue::named_layers("protocol", name, own)?)?;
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
    [Some(&spec.request), spec.stripe.as_ref(), spec.readahead.as_ref(), spec.fault_around.as_ref()]
        .into_iter()
        .flatten()
        .try_for_each(check_grain)?;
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
