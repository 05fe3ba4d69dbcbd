//! Numbers as people type them, and as they like to read them.

/// Parses a finite number, with a decimal point or an unambiguous decimal comma.
pub fn parse_number(text: &str) -> Result<f64, String> {
    let digits = text.trim().replace('_', "");
    let digits = match digits.split_once(',') {
        None => digits,
        Some((whole, rest)) => {
            let grouped = rest.len() == 3 && !matches!(whole, "0" | "-0") && whole.len() <= 3;
            if grouped || rest.contains([',', '.']) || whole.contains('.') {
                return Err(format!(
                    "the comma in `{text}` could mark decimals or thousands; \
                     use a point for decimals and no thousands separator"
                ));
            }
            format!("{whole}.{rest}")
        }
    };
    match digits.parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(value),
        _ => Err(format!("`{text}` is not a number")),
    }
}

/// Splits `"7 GB/s"` into its non-negative number and its unit.
pub(super) fn split_quantity<'a>(text: &'a str, example: &str) -> Result<(f64, &'a str), String> {
    let text = text.trim();
    let bytes = text.as_bytes();
    let in_number = |i: usize| match bytes[i] {
        b'0'..=b'9' | b'.' | b',' | b'_' | b'+' | b'-' => true,
        b'e' | b'E' => i > 0 && matches!(bytes.get(i + 1), Some(b'0'..=b'9' | b'+' | b'-')),
        _ => false,
    };
    let end = (0..bytes.len()).find(|&i| !in_number(i)).unwrap_or(bytes.len());
    if end == 0 {
        return Err(format!("`{text}` does not start with a number; write it like \"{example}\""));
    }
    let value = parse_number(&text[..end])?;
    if value < 0.0 {
        return Err(format!("`{text}` is negative; write it like \"{example}\""));
    }
    // A Windows code page's no-break space is lost in decoding, as its micro sign is.
    let unit = text[end..].trim();
    Ok((value, unit.strip_prefix('\u{fffd}').filter(|rest| *rest != "s").unwrap_or(unit)))
}

pub(super) fn bad_unit(text: &str, unit: &str, known: &str) -> String {
    if unit.is_empty() {
        format!("`{}` has no unit; add one of {known}", text.trim())
    } else {
        format!("`{unit}` is not a unit here; use one of {known}")
    }
}

/// Prints `value` with about `digits` significant digits, and never in scientific notation.
pub fn significant(value: f64, digits: i32) -> String {
    if value == 0.0 || !value.is_finite() {
        return format!("{value}");
    }
    let decimals = (digits - 1 - value.abs().log10().floor() as i32).clamp(0, 12);
    format!("{value:.*}", decimals as usize)
}

/// Like [`significant`], without trailing zeros.
pub fn compact(value: f64) -> String {
    let text = significant(value, 4);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}
