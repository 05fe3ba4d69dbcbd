//! Reaching into a tree of tables by dotted key, and merging trees.

use indexmap::IndexMap;

use super::error::Result;
use super::source::Origin;
use super::value::{Item, Value};

/// The deepest dotted key.
const MAX_KEY_DEPTH: usize = 16;

/// Splits `job."a.b".size` at the dots outside quotes.
pub fn split_key(dotted: &str, origin: &Origin) -> Result<Vec<String>> {
    let mut parts = vec![String::new()];
    let mut quote = None;
    let mut letters = dotted.trim().chars();
    while let Some(letter) = letters.next() {
        let last = parts.len() - 1;
        match (letter, quote) {
            ('"' | '\'', None) if parts[last].is_empty() => quote = Some(letter),
            ('\\', Some('"')) => parts[last].extend(letters.next()),
            (_, Some(open)) if letter == open => quote = None,
            ('.', None) => parts.push(String::new()),
            _ => parts[last].push(letter),
        }
    }
    if quote.is_some() || parts.len() > MAX_KEY_DEPTH || parts.iter().any(String::is_empty) {
        return Err(origin
            .error(format!("`{dotted}` is not a dotted key"))
            .help("write it like job.load.size, and quote a name that has a dot in it"));
    }
    Ok(parts)
}

/// The inverse of [`split_key`].
pub fn join_key<S: AsRef<str>>(parts: &[S]) -> String {
    let quoted = parts.iter().map(|part| match part.as_ref() {
        bare if bare.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) => bare.to_owned(),
        other => format!("\"{}\"", other.replace('\\', "\\\\").replace('"', "\\\"")),
    });
    quoted.collect::<Vec<_>>().join(".")
}

impl Item {
    pub fn entries(&self) -> Result<&IndexMap<String, Item>> {
        match &self.value {
            Value::Table(entries) => Ok(entries),
            _ => Err(self.expected("a table")),
        }
    }

    pub fn entries_mut(&mut self) -> Option<&mut IndexMap<String, Item>> {
        match &mut self.value {
            Value::Table(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Item> {
        match &self.value {
            Value::Table(entries) => entries.get(key),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Item> {
        self.entries_mut()?.get_mut(key)
    }

    pub fn remove(&mut self, key: &str) -> Option<Item> {
        self.entries_mut()?.shift_remove(key)
    }

    /// The value that `keys` lead to.
    pub fn at<S: AsRef<str>>(&self, keys: &[S]) -> Option<&Item> {
        keys.iter().try_fold(self, |item, key| item.get(key.as_ref()))
    }

    /// A table that holds only `self`, under `keys`.
    pub fn nested_under<S: AsRef<str>>(self, keys: &[S]) -> Item {
        keys.iter().rev().fold(self, |inner, key| Item {
            origin: inner.key_origin.clone(),
            key_origin: inner.key_origin.clone(),
            value: Value::Table([(key.as_ref().to_owned(), inner)].into()),
        })
    }

    /// Lays `over` on top: tables merge key by key, and any other value is replaced.
    pub fn merge(&mut self, over: Item) {
        match (&mut self.value, over.value) {
            (Value::Table(under), Value::Table(entries)) => {
                for (key, item) in entries {
                    match under.get_mut(&key) {
                        Some(existing) => existing.merge(item),
                        None => drop(under.insert(key, item)),
                    }
                }
            }
            (_, value) => *self = Item { value, ..over },
        }
    }
}
