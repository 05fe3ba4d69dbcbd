//! Declaring a table of the file format once: its keys, types, defaults, where those come from, and their bounds.
//!
//! The reader, the JSON Schema, the reference page, the list of assumptions and the fit all derive from that.

use std::fmt;

use serde_json::{Value as Json, json};

use super::error::{Result, suggest};
use super::read::{FromItem, Unit};
use super::source::Source;
use super::value::Item;
use crate::units::Time;

/// Where a figure comes from, with a note that says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis<'a> {
    /// A document or a machine that was looked at.
    Sourced(&'a str),
    /// Someone else's account of a source that was not opened.
    SecondHand(&'a str),
    /// Chosen by looking at measurements.
    Fitted(&'a str),
    /// A maker's figure, from memory.
    Recalled(&'a str),
    Assumed(&'a str),
}

impl fmt::Display for Basis<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sourced(note) => write!(f, "{note}"),
            Self::SecondHand(note) => write!(f, "second-hand: {note}"),
            Self::Fitted(note) => write!(f, "fitted: {note}"),
            Self::Recalled(note) => write!(f, "assumed: {note}, from memory"),
            Self::Assumed("") => write!(f, "assumed"),
            Self::Assumed(note) => write!(f, "assumed: {note}"),
        }
    }
}

/// What real systems stay within, and how a fit treats the parameter.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    low: &'static str,
    high: &'static str,
    /// A calibration may move it.
    pub is_fitted: bool,
    /// A data sheet's figure for it can be relied on.
    pub is_rated: bool,
    /// The key whose value it has while it is unset. With none, it sets no limit.
    pub follows: Option<&'static str>,
}

pub const fn within(low: &'static str, high: &'static str) -> Bounds {
    Bounds { low, high, is_fitted: false, is_rated: false, follows: None }
}

pub const fn fit(low: &'static str, high: &'static str) -> Bounds {
    Bounds { is_fitted: true, ..within(low, high) }
}

impl Bounds {
    pub const fn rated(self) -> Self {
        Self { is_rated: true, ..self }
    }

    pub const fn or(self, key: &'static str) -> Self {
        Self { follows: Some(key), ..self }
    }
}

/// One key of a table.
#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub doc: &'static str,
    /// The default, as a TOML value or a bare string.
    pub default: Option<&'static str>,
    /// Every physical default has one.
    pub basis: Option<Basis<'static>>,
    pub bounds: Option<Bounds>,
    pub unit: Option<Unit>,
    pub is_retired: bool,
    pub schema: fn() -> Json,
}

impl Key {
    /// Its bounds, in its base unit.
    pub fn range(&self) -> Option<(f64, f64)> {
        let (bounds, unit) = (self.bounds?, self.unit?);
        let read = |text| unit.read(&literal(text)).expect("a declared bound is valid");
        Some((read(bounds.low), read(bounds.high)))
    }
}

/// A table declared with [`settings!`].
pub trait Settings: FromItem + Default {
    const KEYS: &'static [Key];
}

/// The quantities of such a table, in their base units.
pub trait Quantities {
    fn keys(&self) -> &'static [Key];
    fn get(&self, key: &str) -> Option<f64>;
    fn set(&mut self, key: &str, number: f64);
}

/// The type of a key that has left the model. Files that set it still open.
#[derive(Clone, Debug, Default)]
pub struct Retired<T>(Option<T>);

impl<T: FromItem> FromItem for Retired<T> {
    const IS_RETIRED: bool = true;

    fn from_item(item: &Item) -> Result<Self> {
        Ok(Self(Some(T::from_item(item)?)))
    }

    fn schema() -> Json {
        let mut schema = T::schema();
        schema["deprecated"] = true.into();
        schema
    }

    /// It has one only if it was set.
    fn number(&self) -> Option<f64> {
        self.0.as_ref().map(|_| 0.0)
    }
}

/// Parses a default that is written in the source code.
pub fn literal(text: &str) -> Item {
    Item::parse_value(&Source::inline("default", text), 0..text.len())
}

pub fn unknown_key<'a>(keys: impl IntoIterator<Item = &'a Key>, written: &str, item: &Item) -> super::error::Error {
    item.key_origin
        .error(format!("unknown key `{written}`"))
        .help(suggest(written, keys.into_iter().map(|key| key.name)))
}

pub fn table_schema<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Json {
    let properties = keys.into_iter().map(|key| {
        let mut schema = (key.schema)();
        schema["description"] = key.doc.trim().into();
        if let Some(default) = key.default {
            schema["default"] = literal(default).to_json();
        }
        (key.name.to_owned(), schema)
    });
    json!({"title": "table", "type": "object", "additionalProperties": false, "properties": properties.collect::<Json>()})
}

/// Reads one of a fixed set of words, in any letter case.
pub fn match_word<T: Copy>(words: &[(&'static str, T)], item: &Item) -> Result<T> {
    let names = || words.iter().map(|(name, _)| *name);
    let written =
        item.as_text().ok_or_else(|| item.expected(&format!("one of {}", names().collect::<Vec<_>>().join(", "))))?;
    let plain = |word: &str| word.trim().to_ascii_lowercase().replace('_', "-");
    let found = words.iter().find(|(name, _)| plain(name) == plain(written));
    found
        .map(|(_, value)| *value)
        .ok_or_else(|| item.origin.error(format!("`{written}` is not known here")).help(suggest(written, names())))
}

/// Refuses a time that no step of an I/O takes, such as `80 min` for `80 ms`.
pub fn brief_delays<T: FromItem>(read: &T, written: &Item) -> Result<()> {
    if T::UNIT == Some(Unit::Time) && read.number() > Some(Time::secs(60).as_secs()) {
        return Err(written.origin.error("this delay is over the limit of a minute").help("check its unit"));
    }
    Ok(())
}

pub fn unchecked<T>(_read: &T, _written: &Item) -> Result<()> {
    Ok(())
}

/// Declares a table. A field is `name: Type = "default", Basis("note") => bounds;`, and each part after the type may
/// be left out. A field without a default takes its type's `Default`. The struct also gets an `origin`.
/// `checked by` names a function that sees each value as it is read.
macro_rules! settings {
    ($(#[$meta:meta])* pub struct $table:ident { $($fields:tt)* }) => {
        $crate::input::settings::settings! { $(#[$meta])* pub struct $table checked by unchecked { $($fields)* } }
    };
    (
        $(#[$meta:meta])*
        pub struct $table:ident checked by $check:ident {
            $(
                $(#[doc = $doc:literal])+
                $key:ident: $kind:ty $(= $default:literal $(, $basis:expr)?)? $(=> $bounds:expr)?;
            )*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug)]
        pub struct $table {
            $( $(#[doc = $doc])+ pub $key: $kind, )*
            /// Where the table was written.
            #[allow(dead_code, reason = "not every table has checks that point at it")]
            pub origin: $crate::input::Origin,
        }

        #[allow(unused_imports, reason = "not every table has bases and bounds")]
        const _: () = {
            use $crate::input::settings::{Basis::*, *};
            use $crate::input::{FromItem, Item, Result};

            impl Settings for $table {
                const KEYS: &'static [Key] = &[$(Key {
                    name: stringify!($key),
                    doc: concat!($($doc),+),
                    default: settings!(@option $($default)?),
                    basis: settings!(@option $($($basis)?)?),
                    bounds: settings!(@option $($bounds)?),
                    unit: <$kind>::UNIT,
                    is_retired: <$kind>::IS_RETIRED,
                    schema: <$kind>::schema,
                }),*];
            }

            impl Default for $table {
                fn default() -> Self {
                    static PARSED: std::sync::LazyLock<$table> = std::sync::LazyLock::new(|| $table {
                        $( $key: settings!(@default $($default)?), )*
                        origin: Default::default(),
                    });
                    PARSED.clone()
                }
            }

            impl Quantities for $table {
                fn keys(&self) -> &'static [Key] {
                    Self::KEYS
                }

                fn get(&self, key: &str) -> Option<f64> {
                    match key { $( stringify!($key) => self.$key.number(), )* _ => None }
                }

                fn set(&mut self, key: &str, number: f64) {
                    match key { $( stringify!($key) => assign(&mut self.$key, number), )* _ => {} }
                }
            }

            impl FromItem for $table {
                fn from_item(item: &Item) -> Result<Self> {
                    let mut table = Self::default();
                    table.update(item).map(|()| table)
                }

                fn update(&mut self, item: &Item) -> Result<()> {
                    self.origin = item.key_origin.clone();
                    item.entries()?.iter().try_for_each(|(written, value)| match written.as_str() {
                        $( stringify!($key) => self.$key.update(value).and_then(|()| $check(&self.$key, value)), )*
                        _ => Err(unknown_key(Self::KEYS, written, value)),
                    })
                }

                fn schema() -> serde_json::Value {
                    table_schema(Self::KEYS)
                }
            }
        };
    };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
    (@default) => { Default::default() };
    (@default $text:literal) => { declared($text) };
}

pub fn declared<T: FromItem>(text: &str) -> T {
    // A default is written nowhere that an error could point at.
    T::from_item(&Item::from_json(&literal(text).to_json(), &Default::default())).expect("a declared default is valid")
}

pub fn assign<T: FromItem>(field: &mut T, number: f64) {
    if let Some(value) = T::of_number(number) {
        *field = value;
    }
}

/// Declares an enum whose values are words of the file format: `Variant = "word",`.
macro_rules! words {
    ( $(#[$meta:meta])* pub enum $choice:ident { $( $(#[$variant_meta:meta])* $variant:ident = $word:literal, )* } ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $choice { $( $(#[$variant_meta])* $variant, )* }

        impl $choice {
            /// Every word with its value, in the order of declaration.
            pub const WORDS: &'static [(&'static str, Self)] = &[$(($word, Self::$variant)),*];

            pub fn word(self) -> &'static str {
                Self::WORDS[self as usize].0
            }
        }

        impl std::fmt::Display for $choice {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }

        impl serde::Serialize for $choice {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.serialize_str(self.word())
            }
        }

        impl<'de> serde::Deserialize<'de> for $choice {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                let word = String::deserialize(from)?;
                $crate::input::settings::match_word(Self::WORDS, &word.as_str().into()).map_err(serde::de::Error::custom)
            }
        }

        impl $crate::input::FromItem for $choice {
            fn from_item(item: &$crate::input::Item) -> $crate::input::Result<Self> {
                $crate::input::settings::match_word(Self::WORDS, item)
            }

            fn schema() -> serde_json::Value {
                serde_json::json!({"title": ([$($word),*].join(", ")), "enum": [$($word),*]})
            }
        }
    };
}

pub(crate) use {settings, words};
