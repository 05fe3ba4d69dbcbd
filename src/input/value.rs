//! A TOML value that remembers where each of its parts was written.

use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::error::{Error, Result};
use super::pasted::tidy_toml;
use super::source::{Origin, Source};

/// The most values in a TOML or JSON file.
const MAX_VALUES: usize = 500_000;

/// A value and its place. For a table's entry, `key_origin` is the place of its key.
#[derive(Clone, Debug, Default)]
pub struct Item {
    pub value: Value,
    pub origin: Origin,
    pub key_origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Value {
    Text(String),
    Integer(i64),
    Float(f64),
    Flag(bool),
    List(Vec<Item>),
    /// Entries in the order of the file.
    Table(indexmap::IndexMap<String, Item>),
}

impl Default for Value {
    fn default() -> Self {
        Self::Table(Default::default())
    }
}

impl From<Value> for Item {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl From<&str> for Item {
    fn from(text: &str) -> Self {
        Value::Text(text.to_owned()).into()
    }
}

impl Item {
    /// Parses a TOML document.
    pub fn parse(source: &Arc<Source>) -> Result<Self> {
        let tidied = |text| Arc::new(Source { name: source.name.clone(), text, path: source.path.clone() });
        let source = &tidy_toml(&source.text).map_or_else(|| Arc::clone(source), tidied);
        check_size(source, 0..source.text.len())?;
        let table = DeTable::parse(&source.text).map_err(|cause| syntax_error(source, &cause))?;
        Self::convert(source, DeValue::Table(table.into_inner()), 0..0)
    }

    /// Reads the value at `span` of a flag: a TOML value, or else a bare string.
    pub fn parse_value(source: &Arc<Source>, span: std::ops::Range<usize>) -> Self {
        let text = source.text[span.clone()].trim();
        let alone = Source::inline(&source.name, text);
        let parsed = DeValue::parse(text).ok().and_then(|value| Self::convert(&alone, value.into_inner(), 0..0).ok());
        let value = parsed.map_or_else(|| Value::Text(text.to_owned()), |entry| entry.value);
        Self {
            value,
            origin: Origin::new(source, span.clone()),
            key_origin: Origin::new(source, 0..span.start.saturating_sub(1)),
        }
    }

    fn convert(source: &Arc<Source>, value: DeValue<'_>, span: std::ops::Range<usize>) -> Result<Self> {
        let origin = Origin::new(source, span);
        let value = match value {
            DeValue::String(text) => Value::Text(text.into_owned()),
            DeValue::Boolean(flag) => Value::Flag(flag),
            DeValue::Datetime(date) => Value::Text(date.to_string()),
            DeValue::Integer(digits) => Value::Integer(
                i64::from_str_radix(digits.as_str(), digits.radix())
                    .map_err(|_| origin.error("this number is too large"))?,
            ),
            DeValue::Float(digits) => Value::Float(
                digits
                    .as_str()
                    .parse()
                    .ok()
                    .filter(|number: &f64| number.is_finite())
                    .ok_or_else(|| origin.error("this number is not finite"))?,
            ),
            DeValue::Array(items) => Value::List(
                items
                    .into_iter()
                    .map(|item| (item.span(), item))
                    .map(|(span, item)| Self::convert(source, item.into_inner(), span))
                    .collect::<Result<_>>()?,
            ),
            DeValue::Table(entries) => {
                let mut table = indexmap::IndexMap::new();
                for (key, item) in entries {
                    let span = item.span();
                    let mut entry = Self::convert(source, item.into_inner(), span)?;
                    entry.key_origin = Origin::new(source, key.span());
                    table.insert(key.into_inner().into_owned(), entry);
                }
                Value::Table(table)
            }
        };
        Ok(Self { value, key_origin: origin.clone(), origin })
    }

    /// The same value as JSON.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Text(text) => text.as_str().into(),
            Value::Integer(number) => (*number).into(),
            Value::Float(number) => (*number).into(),
            Value::Flag(flag) => (*flag).into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Table(entries) => entries.iter().map(|(key, entry)| (key.clone(), entry.to_json())).collect(),
        }
    }

    /// The same value from JSON, every part of it placed at `origin`. A null is left out.
    pub fn from_json(json: &serde_json::Value, origin: &Origin) -> Self {
        use serde_json::Value as Json;
        let value = match json {
            Json::Null => Value::default(),
            Json::Bool(flag) => Value::Flag(*flag),
            Json::Number(number) => {
                number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or_default()), Value::Integer)
            }
            Json::String(text) => Value::Text(text.clone()),
            Json::Array(items) => Value::List(items.iter().map(|item| Self::from_json(item, origin)).collect()),
            Json::Object(entries) => Value::Table(
                entries
                    .iter()
                    .filter(|(_, item)| !item.is_null())
                    .map(|(key, item)| (key.clone(), Self::from_json(item, origin)))
                    .collect(),
            ),
        };
        Self { value, origin: origin.clone(), key_origin: origin.clone() }
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// An error which says that `wanted` should stand here.
    pub fn expected(&self, wanted: &str) -> Error {
        let found = match self.value {
            Value::Text(_) => "text",
            Value::Integer(_) | Value::Float(_) => "a number",
            Value::Flag(_) => "true or false",
            Value::List(_) => "a list",
            Value::Table(_) => "a table",
        };
        self.origin.error(format!("expected {wanted}, found {found}"))
    }
}

/// Refuses TOML or JSON whose tree would not fit in memory. Every value comes with one of these marks.
pub(super) fn check_size(source: &Arc<Source>, span: std::ops::Range<usize>) -> Result<()> {
    match source.text[span.clone()].match_indices([',', '=', '[', '{', '.']).nth(MAX_VALUES) {
        Some((at, _)) => Err(Origin::new(source, span.start + at..span.start + at)
            .error(format!("the file has more values than the limit of {MAX_VALUES}"))),
        None => Ok(()),
    }
}

fn syntax_error(source: &Arc<Source>, cause: &toml::de::Error) -> Error {
    let span = cause.span().unwrap_or(0..0);
    let line = source.text[..source.text.floor_char_boundary(span.start)].matches('\n').count();
    let text = source.text.lines().nth(line).unwrap_or("");
    let help = if text.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) {
        "replace the curly quotes with straight ones"
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        "the file is not UTF-8, so some of its letters are lost; save it as UTF-8"
    } else if text.contains('\\') {
        "write a Windows path in single quotes, or with forward slashes"
    } else {
        "a line is `[table]` or `key = value`, and text and quantities go in quotes: size = \"1 MiB\""
    };
    Origin::new(source, span).error(format!("this is not valid TOML: {}", cause.message())).help(help)
}
