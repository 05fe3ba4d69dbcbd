//! Small helpers for the text that tools print.

use crate::input::{Error, Result};
use crate::units::Bytes;

/// The first word after `label`.
pub fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label)?.1.split_whitespace().next()
}

/// The digits that follow `label` and any blanks.
pub fn number_after(text: &str, label: &str) -> Option<u64> {
    leading_number(text.split_once(label)?.1.trim_start())
}

pub fn leading_number(text: &str) -> Option<u64> {
    text[..text.bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
}

/// A size as fio and gdsio read it: bare bytes, or with a suffix that is binary in any spelling.
pub fn binary_size(text: &str) -> Result<Bytes> {
    let lower = text.trim().to_ascii_lowercase();
    if let Some(bytes) = lower.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()) {
        return Ok(Bytes(bytes));
    }
    let bare = lower.trim_end_matches('b');
    let spelled = if bare.ends_with(|c: char| c.is_ascii_digit()) { format!("{bare} B") } else { bare.to_owned() };
    spelled.parse().map_err(|_| Error::new(format!("`{text}` is not a size")).help("write it like 4096, 64K or 1M"))
}

/// The value of a line such as `Link type : IB`, whose label is `label` in any letter case.
pub fn field<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (name, value) = line.split_once([':', '='])?;
    name.trim().eq_ignore_ascii_case(label).then(|| value.trim())
}

/// A count from 1 on, at the start of `text`.
pub fn count(text: &str) -> Option<u32> {
    leading_number(text).filter(|count| (1..=1_000_000).contains(count)).map(|count| count as u32)
}

/// A measured figure, which is finite and not negative.
pub fn figure(word: &str) -> Option<f64> {
    word.parse().ok().filter(|figure| (0.0..1e15).contains(figure))
}

/// The figure that follows `label`, and the unit that is joined to it.
pub fn figure_after<'a>(text: &'a str, label: &str) -> Option<(f64, &'a str)> {
    let word = text.split_once(label)?.1.trim_start().split([' ', '\t', ',', ']', '(', ')']).next()?;
    let (digits, unit) = word.split_at(word.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(word.len()));
    Some((figure(digits)?, unit))
}
