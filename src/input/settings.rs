//! Declaring a table of the file format once: its keys, types, defaults and where each default comes from.
//!
//! The reader, the JSON Schema, the reference page and the list of assumptions all derive from that declaration.

use serde_json::{Value as Json, json};

use super::{Item, Result, Source, suggest};
use crate::units::Time;

/// One key of a table.
pub struct Key {
    pub name: &'static str,
    pub doc: &'static str,
    /// The default, as a TOML value or a bare string.
    pub default: Option<&'static str>,
    /// Where a physical default comes from: a source, or text that starts with `assumed` or `fitted`.
    pub basis: Option<&'static str>,
    pub schema: fn() -> Json,
}

/// A table declared with [`settings!`].
pub trait Settings: Sized {
    const KEYS: &'static [Key];

    /// Every key at its default.
    fn defaults() -> Self;
}

/// Parses a default that is written in the source code.
pub fn literal(text: &str) -> Item {
    Item::parse_value(&Source::inline("default", text), 0..text.len())
}

/// The declared key that `written` means: letter case, and `-` for `_`, make no difference.
pub fn match_key(keys: &'static [Key], written: &str, item: &Item) -> Result<&'static str> {
    let plain = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    let found =
        keys.iter().find(|key| key.name.len() == written.len() && key.name.bytes().eq(written.bytes().map(plain)));
    found.map(|key| key.name).ok_or_else(|| {
        item.key_origin
            .error(format!("unknown key `{written}`"))
            .help(suggest(written, keys.iter().map(|key| key.name)))
    })
}

pub fn table_schema(keys: &[Key]) -> Json {
    let properties = keys.iter().map(|key| {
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
pub fn brief_delays(read: &dyn std::any::Any, written: &Item) -> Result<()> {
    let time = read.downcast_ref::<Time>().or_else(|| read.downcast_ref::<Option<Time>>()?.as_ref());
    if time.is_some_and(|&time| time > Time::secs(60)) {
        return Err(written.origin.error("this delay is over the limit of a minute").help("check its unit"));
    }
    Ok(())
}

/// Declares a table. Each field is `name: Type`, `name: Type = "default"` or `name: Type = "default", "basis"`,
/// and ends with `;`. A field without a default takes its type's `Default`. The struct also gets an `origin`.
/// `checked by` names a function that sees each value as it is read.
macro_rules! settings {
    (
        $(#[$meta:meta])*
        pub struct $table:ident $(checked by $check:path)? {
            $( $(#[doc = $doc:literal])+ $key:ident: $kind:ty $(= $default:literal $(, $basis:literal)?)?; )*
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

        impl $crate::input::settings::Settings for $table {
            const KEYS: &'static [$crate::input::settings::Key] = &[$(
                $crate::input::settings::Key {
                    name: stringify!($key),
                    doc: concat!($($doc),+),
                    default: $crate::input::settings::settings!(@option $($default)?),
                    basis: $crate::input::settings::settings!(@option $($($basis)?)?),
                    schema: <$kind as $crate::input::FromItem>::schema,
                },
            )*];

            fn defaults() -> Self {
                static PARSED: std::sync::LazyLock<$table> = std::sync::LazyLock::new(|| $table {
                    $( $key: $crate::input::settings::settings!(@default $($default)?), )*
                    origin: Default::default(),
                });
                PARSED.clone()
            }
        }

        impl Default for $table {
            fn default() -> Self {
                <Self as $crate::input::settings::Settings>::defaults()
            }
        }

        impl $crate::input::FromItem for $table {
            fn from_item(item: &$crate::input::Item) -> $crate::input::Result<Self> {
                let mut table = Self::default();
                table.update(item)?;
                Ok(table)
            }

            fn update(&mut self, item: &$crate::input::Item) -> $crate::input::Result<()> {
                self.origin = item.key_origin.clone();
                let keys = <Self as $crate::input::settings::Settings>::KEYS;
                for (written, value) in item.entries()? {
                    let _read: &dyn std::any::Any = match $crate::input::settings::match_key(keys, written, value)? {
                        $( stringify!($key) => {
                            $crate::input::FromItem::update(&mut self.$key, value)?;
                            &self.$key
                        } )*
                        _ => unreachable!("every declared key has an arm"),
                    };
                    $( $check(_read, value)?; )?
                }
                Ok(())
            }

            fn schema() -> serde_json::Value {
                $crate::input::settings::table_schema(<Self as $crate::input::settings::Settings>::KEYS)
            }
        }
    };
    (@option) => { None };
    (@option $text:literal) => { Some($text) };
    (@default) => { Default::default() };
    (@default $text:literal) => {
        $crate::input::FromItem::from_item(&$crate::input::settings::literal($text)).expect("a declared default is valid")
    };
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
