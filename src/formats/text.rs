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

/// How many a list such as `a,b` or `node[1-4,7]` names.
pub fn members(list: &str) -> Option<u32> {
    let size = |item: &str| {
        let numbers = item.rsplit('[').next()?.split(']').next()?;
        let range =
            numbers.split_once('-').and_then(|(first, last)| first.parse::<u16>().ok().zip(last.parse::<u16>().ok()));
        range.map_or(Some(1), |(first, last)| Some(u32::from(last.checked_sub(first)?) + 1))
    };
    let is_plain = list != "all" && !list.contains(['$', '{']);
    list.split(',').take(4096).map(size).sum::<Option<u32>>().filter(|_| is_plain)
}

/// The spans of the JSON objects in `text`, between which there may be other text.
pub fn json_documents(text: &str) -> Vec<std::ops::Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), None);
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quoted => escaped = true,
            b'"' if depth > 0 => quoted = !quoted,
            b'{' if !quoted => (start, depth) = (start.or(Some(at)), depth + 1),
            b'}' if !quoted && depth > 0 => {
                depth -= 1;
                spans.extend(start.take_if(|_| depth == 0).map(|start| start..at + 1));
            }
            _ => {}
        }
    }
    spans.extend(start.map(|start| start..text.len()));
    spans
}
