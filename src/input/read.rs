//! Typed values out of a [`Item`], each with its JSON Schema.

use serde_json::{Value as Json, json};

use super::error::Result;
use super::source::Origin;
use super::value::{Item, Value};
use crate::units::{Bytes, Pcie, PerSecond, Rate, Time, compact, parse_number};

/// A type that a key can have.
pub trait FromItem: Sized {
    /// What it counts in, if it is a quantity.
    const UNIT: Option<Unit> = None;

    /// Its key is still read, but has no effect.
    const IS_RETIRED: bool = false;

    fn from_item(item: &Item) -> Result<Self>;

    /// The JSON Schema of what `from_item` accepts.
    fn schema() -> Json;

    /// Lays a later setting over this one. Tables merge; other values are replaced.
    fn update(&mut self, item: &Item) -> Result<()> {
        *self = Self::from_item(item)?;
        Ok(())
    }

    /// A quantity in its base unit.
    fn number(&self) -> Option<f64> {
        None
    }

    /// The quantity that is `number` of its base unit.
    fn of_number(_number: f64) -> Option<Self> {
        None
    }
}

/// The kinds of quantity. Their base units are bytes and seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Number,
    Bytes,
    Time,
    Rate,
    PerSecond,
}

impl Unit {
    pub const ALL: [Self; 5] = [Self::Number, Self::Bytes, Self::Time, Self::Rate, Self::PerSecond];

    pub fn read(self, item: &Item) -> Result<f64> {
        match self {
            Self::Number => f64::from_item(item),
            Self::Bytes => Bytes::from_item(item).map(Bytes::as_f64),
            Self::Time => Time::from_item(item).map(Time::as_secs),
            Self::Rate => Rate::from_item(item).map(|rate| rate.0),
            Self::PerSecond => PerSecond::from_item(item).map(|rate| rate.0),
        }
    }

    /// As the file format writes it, to four digits.
    pub fn text(self, number: f64) -> String {
        match self {
            Self::Number => compact(number),
            Self::Bytes => Bytes(number as u64).to_string(),
            Self::Time => Time::from_secs(number).to_string(),
            Self::Rate => Rate(number).to_string(),
            Self::PerSecond => PerSecond(number).to_string(),
        }
    }
}

/// The items of [`FromItem`] that make a type a quantity.
macro_rules! counts_in {
    ($unit:ident, $number:expr, $of_number:expr) => {
        const UNIT: Option<Unit> = Some(Unit::$unit);

        fn number(&self) -> Option<f64> {
            Some(*self).map($number)
        }

        fn of_number(number: f64) -> Option<Self> {
            Some(number).map($of_number)
        }
    };
}

macro_rules! quantity {
    ($($kind:ident: $title:literal, $example:literal $(, $number:expr, $of_number:expr)?;)*) => {$(
        impl FromItem for $kind {
            $(counts_in!($kind, $number, $of_number);)?

            fn from_item(item: &Item) -> Result<Self> {
                let text = match &item.value {
                    Value::Text(text) => text.clone(),
                    Value::Integer(number) => number.to_string(),
                    Value::Float(number) => number.to_string(),
                    _ => return Err(item.expected(concat!("a ", $title, " such as \"", $example, "\""))),
                };
                text.parse().map_err(|cause: String| match cause.split_once("; ") {
                    Some((fault, fix)) => item.origin.error(fault).help(fix),
                    None => item.origin.error(cause),
                })
            }

            fn schema() -> Json {
                json!({"title": $title, "type": ["string", "number"], "examples": [$example]})
            }
        }
    )*};
}

quantity! {
    Bytes: "size", "1 MiB", Bytes::as_f64, |bytes| Bytes(bytes as u64);
    Time: "time", "80 us", Time::as_secs, Time::from_secs;
    Rate: "bandwidth", "7 GB/s", |rate| rate.0, Rate;
    PerSecond: "rate", "800 k/s", |rate| rate.0, PerSecond;
    Pcie: "PCIe link", "gen4 x16";
}

impl FromItem for f64 {
    counts_in!(Number, |number| number, |number| number);

    fn from_item(item: &Item) -> Result<Self> {
        let number = match &item.value {
            Value::Integer(number) => *number as f64,
            Value::Float(number) => *number,
            Value::Text(text) => parse_number(text).map_err(|cause| item.origin.error(cause))?,
            _ => return Err(item.expected("a number")),
        };
        if !(0.0..=1e15).contains(&number) {
            return Err(item.origin.error(format!("{number} is out of range")).help("give a number from 0 to 1e15"));
        }
        Ok(number)
    }

    fn schema() -> Json {
        json!({"title": "number", "type": "number", "minimum": 0})
    }
}

macro_rules! whole_number {
    ($($kind:ty),*) => {$(
        impl FromItem for $kind {
            counts_in!(Number, |count| count as f64, |number| number.round() as Self);

            fn from_item(item: &Item) -> Result<Self> {
                let whole = match item.value {
                    Value::Integer(number) => Some(number),
                    _ => Some(f64::from_item(item)?).filter(|number| number.fract() == 0.0).map(|number| number as i64),
                };
                whole.and_then(|number| number.try_into().ok()).ok_or_else(|| {
                    item.origin.error(format!("expected a whole number from 0 to {}", <$kind>::MAX))
                })
            }

            fn schema() -> Json {
                json!({"title": "whole number", "type": "integer", "minimum": 0})
            }
        }
    )*};
}

whole_number!(u32, u64);

impl FromItem for bool {
    fn from_item(item: &Item) -> Result<Self> {
        match (&item.value, item.as_text().map(str::to_ascii_lowercase).as_deref()) {
            (Value::Flag(flag), _) => Ok(*flag),
            (_, Some("true" | "yes" | "on")) => Ok(true),
            (_, Some("false" | "no" | "off")) => Ok(false),
            _ => Err(item.expected("true or false")),
        }
    }

    fn schema() -> Json {
        json!({"title": "true or false", "type": "boolean"})
    }
}

impl FromItem for String {
    fn from_item(item: &Item) -> Result<Self> {
        match &item.value {
            Value::Text(text) => Ok(text.clone()),
            // A name may be all digits, and `--set` cannot tell it from a number.
            Value::Integer(digits) => Ok(digits.to_string()),
            _ => Err(item.expected("text in quotes")),
        }
    }

    fn schema() -> Json {
        json!({"title": "text", "type": "string"})
    }
}

/// Any value, to be read later.
impl FromItem for Item {
    fn from_item(item: &Item) -> Result<Self> {
        Ok(item.clone())
    }

    fn schema() -> Json {
        json!({"title": "any value"})
    }
}

impl<T: FromItem> FromItem for Option<T> {
    const UNIT: Option<Unit> = T::UNIT;

    fn number(&self) -> Option<f64> {
        self.as_ref()?.number()
    }

    fn of_number(number: f64) -> Option<Self> {
        T::of_number(number).map(Some)
    }

    fn from_item(item: &Item) -> Result<Self> {
        T::from_item(item).map(Some)
    }

    fn schema() -> Json {
        T::schema()
    }
}

/// A list, or one item standing alone.
impl<T: FromItem> FromItem for Vec<T> {
    fn from_item(item: &Item) -> Result<Self> {
        match &item.value {
            Value::List(items) => items.iter().map(T::from_item).collect(),
            _ => Ok(vec![T::from_item(item)?]),
        }
    }

    fn schema() -> Json {
        let item = T::schema();
        let title = format!("{}, or a list", item["title"].as_str().unwrap_or("value"));
        json!({"title": title, "anyOf": [item, {"type": "array", "items": item}]})
    }
}

/// A share from 0 to 1, written `0.7` or `"70%"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Fraction(pub f64);

impl Fraction {
    /// As the coefficient of variation of a stage.
    pub fn spread(self) -> f32 {
        self.0 as f32
    }
}

impl FromItem for Fraction {
    counts_in!(Number, |share| share.0, |share| Self(share.min(1.0)));

    fn from_item(item: &Item) -> Result<Self> {
        let share = match item.as_text().and_then(|text| text.trim().strip_suffix('%')) {
            Some(percent) => parse_number(percent).map_err(|cause| item.origin.error(cause))? / 100.0,
            None => f64::from_item(item)?,
        };
        if !(0.0..=1.0).contains(&share) {
            return Err(item.origin.error("a share lies between 0 and 1").help("write it like 0.7 or \"70%\""));
        }
        Ok(Self(share))
    }

    fn schema() -> Json {
        json!({"title": "share", "type": ["number", "string"], "examples": [0.7, "70%"]})
    }
}

/// A value that keeps its place, for checks that come after reading.
#[derive(Clone, Debug)]
pub struct Located<T> {
    pub value: T,
    pub origin: Origin,
}

impl<T: FromItem> FromItem for Located<T> {
    const UNIT: Option<Unit> = T::UNIT;

    fn number(&self) -> Option<f64> {
        self.value.number()
    }

    fn of_number(number: f64) -> Option<Self> {
        T::of_number(number).map(Self::from)
    }

    fn from_item(item: &Item) -> Result<Self> {
        Ok(Self { value: T::from_item(item)?, origin: item.origin.clone() })
    }

    fn schema() -> Json {
        T::schema()
    }
}

/// A value that the program made, which has no place.
impl<T> From<T> for Located<T> {
    fn from(value: T) -> Self {
        Self { value, origin: Origin::default() }
    }
}

impl<T> std::ops::Deref for Located<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.value
    }
}

/// One name or a list of names, each of which refers to something else in the file.
pub type Names = Vec<Located<String>>;

/// Tables keyed by names that the user chooses, in the order of the file.
pub type Named<T> = indexmap::IndexMap<String, T>;

impl<T: FromItem> FromItem for Named<T> {
    fn from_item(item: &Item) -> Result<Self> {
        item.entries()?.iter().map(|(name, item)| Ok((name.clone(), T::from_item(item)?))).collect()
    }

    fn schema() -> Json {
        json!({"title": "named tables", "type": "object", "additionalProperties": T::schema()})
    }
}
