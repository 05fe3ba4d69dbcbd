//! Expands counted tables into their members, each with its part and its own overrides folded in.

use super::catalogue;
use crate::input::{FromItem, Item, Located, Named, Result};

/// One device of a table.
pub struct Member<T> {
    pub name: String,
    /// The table's name.
    pub group: String,
    /// Its place among the `of` members that share its `on`.
    pub index: usize,
    pub of: usize,
    pub spec: T,
}

/// Reads a table over its part, over the defaults.
pub fn read_spec<T: FromItem + Default>(kind: &str, table: &Item) -> Result<T> {
    catalogue::read_layers(&catalogue::layers_of(kind, table)?)
}

/// The `N` of a member called `{group}N`.
pub fn number_in(group: &str, member: &str) -> Option<u32> {
    let digits = member.strip_prefix(group)?;
    digits.parse().ok().filter(|number: &u32| number.to_string() == digits)
}

/// Refuses a count above `limit`.
pub fn checked_count(count: Option<&Located<u32>>, limit: u32) -> Result<u32> {
    match count {
        Some(count) if count.value > limit => {
            Err(count.origin.error(format!("a count of {} is beyond the limit of {limit}", count.value)))
        }
        _ => Ok(count.map_or(1, |count| count.value)),
    }
}

fn count_of(table: &Item) -> Result<Option<Located<u32>>> {
    table.entries()?.get("count").map(Located::from_item).transpose()
}

/// The counted table that `name` is a member of, if any.
fn owner_of<'a>(name: &str, table: &Item, tables: &'a Named<Item>) -> Result<Option<&'a str>> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    for (group, owner) in (stem..name.len()).filter_map(|end| tables.get_key_value(&name[..end])) {
        let (Some(number), Some(count)) = (number_in(group, name), count_of(owner)?) else { continue };
        if number < count.value {
            return Ok(Some(group));
        }
        if table.get("on").is_none() && table.get("count").is_none() && count.value > 0 {
            let fault = format!("`{name}` is not a member: `{group}` has only {}", count.value);
            return Err(table.key_origin.error(fault).help("raise the count, or give this device an `on` of its own"));
        }
    }
    Ok(None)
}

/// Every member of the tables of one kind, in order. A table named after a member changes that member alone.
pub fn expand<T: FromItem + Default + Clone>(kind: &str, tables: &Named<Item>, limit: u32) -> Result<Vec<Member<T>>> {
    let mut members = Vec::new();
    for (group, table) in tables {
        if owner_of(group, table, tables)?.is_some() {
            continue;
        }
        let count = count_of(table)?;
        let of = checked_count(count.as_ref(), limit)? as usize;
        let shared: T = read_spec(kind, table)?;
        for index in 0..of {
            let name = if count.is_some() { format!("{group}{index}") } else { group.clone() };
            let mut member = Member { name, group: group.clone(), index, of, spec: shared.clone() };
            if let Some(own) = tables.get(&member.name).filter(|_| count.is_some()) {
                if checked_count(count_of(own)?.as_ref(), 1)? == 0 {
                    continue;
                }
                let mut merged = table.clone();
                merged.merge(own.clone());
                member.spec = read_spec(kind, &merged)?;
            }
            members.push(member);
        }
        if members.len() > limit as usize {
            return Err(table.key_origin.error(format!("a machine may have at most {limit} devices")));
        }
    }
    Ok(members)
}
