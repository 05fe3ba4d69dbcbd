//! The format's own keys in any letter case, and with `-` for `_`, become plain before anything reads them.

use crate::input::{Item, Value};

/// The tables whose entries the user names.
pub const NAMED: [&str; 15] = [
    "job",
    "storage",
    "event",
    "protocol",
    "library",
    "nodes",
    "appliance",
    "fabric",
    "socket",
    "switch",
    "gpu",
    "nvme",
    "nic",
    "nvlink",
    "map_to",
];
/// The tables whose keys are dotted. Each of those is folded when it is applied.
const DOTTED: [&str; 5] = ["variant", "sweep", "choose", "most", "set"];

/// Folds every key of a file or a table, and leaves the user's names as they are.
pub fn fold_case(item: &mut Item) {
    match &mut item.value {
        Value::List(items) => items.iter_mut().for_each(fold_case),
        Value::Table(entries) => {
            for (written, mut inner) in std::mem::take(entries) {
                let key = written.to_ascii_lowercase().replace('-', "_");
                match inner.entries_mut() {
                    Some(named) if NAMED.contains(&key.as_str()) => named.values_mut().for_each(fold_case),
                    _ if DOTTED.contains(&key.as_str()) => {}
                    _ => fold_case(&mut inner),
                }
                item.merge(inner.nested_under(&[key]));
            }
        }
        _ => {}
    }
}

/// The same for the parts of a dotted key.
pub fn fold_key(parts: &[String]) -> Vec<String> {
    let mut tree = Item::default().nested_under(parts);
    fold_case(&mut tree);
    let top = tree.entries().ok().and_then(|top| top.first());
    std::iter::successors(top, |(_, item)| item.entries().ok()?.first()).map(|(key, _)| key.clone()).collect()
}
