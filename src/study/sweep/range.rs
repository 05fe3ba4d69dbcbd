//! A range of numbers or quantities, written out as a list.

use crate::input::settings::settings;
use crate::input::{FromItem, Item, Located, Result, Unit, Value};
use crate::units::{Bytes, Time};

settings! {
    /// Values from `from` up to `to`.
    pub struct RangeSpec {
        /// The first value.
        from: Option<Item>;
        /// The last value, if a step lands on it.
        to: Option<Item>;
        /// What is added each time. Unset, with no `factor` either: 1 for whole numbers.
        step: Option<Item>;
        /// What each value is multiplied by.
        factor: Option<Located<f64>>;
    }
}

/// A number or a quantity in its base unit.
pub fn number_of(value: &Item) -> Option<f64> {
    Unit::ALL.iter().find_map(|unit| unit.read(value).ok())
}

/// Drops the last digits, which repeated sums and products leave wrong.
fn tidy(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value)
}

/// Sizes and times lose nothing in the writing.
fn written(unit: Unit, number: f64) -> Value {
    let short = unit.text(number);
    match unit {
        Unit::Number if tidy(number).fract() == 0.0 => Value::Integer(number.round() as i64),
        Unit::Number => Value::Float(tidy(number)),
        Unit::Bytes => Value::Text(Bytes(number.round() as u64).exact()),
        Unit::Time if short.parse() != Ok(Time::from_secs(number)) => Value::Text(format!("{} s", tidy(number))),
        _ => Value::Text(short),
    }
}

pub fn values(mut table: Item) -> Result<Vec<Item>> {
    crate::scenario::fold_case(&mut table);
    let range = RangeSpec::from_item(&table)?;
    let refuse = |fault: &str| {
        let help = "write { from = 2, to = 16, step = 2 } or { from = \"4 KiB\", to = \"16 MiB\", factor = 4 }";
        Err(table.origin.error(fault).help(help))
    };
    let (Some(first), Some(last)) = (&range.from, &range.to) else { return refuse("a range needs `from` and `to`") };
    // The last value picks the unit, because a first value of 0 needs none.
    let Some(unit) = Unit::ALL.into_iter().find(|unit| unit.read(last).is_ok()) else {
        return refuse("a range is of numbers, sizes, times, bandwidths or rates");
    };
    let (from, to) = (unit.read(first)?, unit.read(last)?);
    let whole = matches!((&first.value, &last.value), (Value::Integer(_), Value::Integer(_)));
    let (step, factor) = match (&range.step, &range.factor) {
        _ if from > to => return refuse("`from` is above `to`"),
        (Some(step), None) => (unit.read(step)?, 1.0),
        (None, Some(factor)) => (0.0, factor.value),
        (None, None) if whole => (1.0, 1.0),
        _ => return refuse("this range needs either `step` or `factor`"),
    };
    if from * factor + step <= from {
        return refuse("this range never reaches `to`");
    }
    let nth = |index: usize| from * factor.powi(index as i32) + step * index as f64;
    let numbers: Vec<f64> = (0..=MAX_POINTS).map(nth).take_while(|value| *value <= to * (1.0 + 1e-12)).collect();
    if numbers.len() > MAX_POINTS {
        return refuse(&format!("this range has more values than the limit of {MAX_POINTS}"));
    }
    Ok(numbers.into_iter().map(|value| Item { value: written(unit, value), ..table.clone() }).collect())
}

/// The most points in one sweep or plan. Their results are all held in memory.
pub const MAX_POINTS: usize = 100_000;
