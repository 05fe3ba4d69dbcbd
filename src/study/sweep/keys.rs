//! Refusing a swept key that names nothing.

use crate::input::{Item, Origin, Result, split_key, suggest};

/// The tables whose entries the user names. A mistyped name would not fail there: it would add an entry.
const NAMED: [&str; 11] =
    ["job", "storage", "event", "nodes", "appliance", "fabric", "socket", "switch", "gpu", "nvme", "nic"];
/// The tables that a point of a sweep cannot change.
const OUTSIDE: [&str; 4] = ["sweep", "plan", "expect", "variant"];

/// Checks that every name in `key` is in `scenario`. Unknown keys are left to the scenario's own check.
pub fn check(scenario: &Item, key: &str, origin: &Origin) -> Result<()> {
    let parts = split_key(key, origin)?;
    if OUTSIDE.contains(&parts[0].as_str()) {
        return Err(origin.error(format!("`{}` cannot be varied here", parts[0])).help("remove this line"));
    }
    let mut depth = 0;
    while let [table, name, ..] = &parts[depth..] {
        if !NAMED.contains(&table.to_ascii_lowercase().as_str()) {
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
