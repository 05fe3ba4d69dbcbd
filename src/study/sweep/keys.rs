//! Refusing a swept key that names nothing.

use crate::input::{Item, Origin, Result, split_key, suggest};
use crate::scenario::{NAMED, fold_key};

/// The tables that a point of a sweep cannot change.
const OUTSIDE: [&str; 4] = ["sweep", "plan", "expect", "variant"];

/// Checks that every name in `key` is in `scenario`. Unknown keys are left to the scenario's own check.
pub fn check(scenario: &Item, key: &str, origin: &Origin) -> Result<()> {
    let parts = fold_key(&split_key(key, origin)?);
    if OUTSIDE.contains(&parts[0].as_str()) {
        return Err(origin.error(format!("`{}` cannot be varied here", parts[0])).help("remove this line"));
    }
    let mut depth = 0;
    while let [table, name, ..] = &parts[depth..] {
        // A mistyped name would not fail later: it would add an entry. A built-in protocol needs no entry yet.
        if !NAMED.contains(&table.as_str()) || ["protocol", "library", "nvlink"].contains(&table.as_str()) {
            depth += 1;
            continue;
        }
        let entries = scenario.at(&parts[..=depth]).and_then(|table| table.entries().ok());
        let names = || entries.into_iter().flat_map(|entries| entries.keys());
        let is_member =
            |group: &String| depth > 0 && name.strip_prefix(group).is_some_and(|number| number.parse::<u32>().is_ok());
        if !names().any(|known| known == name || is_member(known)) {
            let message = format!("`{key}` names nothing: there is no {table} `{name}`");
            return Err(origin.error(message).help(suggest(name, names())));
        }
        // The rest of a job's, storage's or event's key is settings, whatever they are called.
        depth = if depth == 0 { parts.len() } else { depth + 2 };
    }
    Ok(())
}
