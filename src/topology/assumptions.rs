//! The physical values that a table leaves to its part or to the defaults.

use super::catalogue::Part;
use crate::input::Item;
use crate::input::settings::Key;

pub struct Defaulted {
    pub key: &'static str,
    pub value: String,
    /// Its source, or text that starts with `assumed` or `fitted`.
    pub basis: String,
}

/// Those of `keys` that `table` does not set, and that `part` or a default with a basis does.
pub fn defaults_of(keys: &'static [Key], table: Option<&Item>, part: Option<&Part>) -> Vec<Defaulted> {
    let unset = keys.iter().filter(|key| table.is_none_or(|table| table.get(key.name).is_none()));
    let defaulted = unset.filter_map(|key| {
        let of_part = part.and_then(|part| Some((part.values.get(key.name)?, part.sources.get(key.name)?)));
        let (value, basis) = match of_part {
            Some((node, source)) => {
                (node.as_text().map_or_else(|| node.to_json().to_string(), str::to_owned), source.clone())
            }
            None => (key.default?.to_owned(), key.basis?.to_owned()),
        };
        Some(Defaulted { key: key.name, value, basis })
    });
    defaulted.collect()
}
