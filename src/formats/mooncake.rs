//! Mooncake's traces of inference requests: one JSON object a line, whose `hash_ids` name the blocks of its prompt.

use serde::Deserialize;

use crate::input::{Error, Lines, Result};
use crate::units::Time;

#[derive(Deserialize)]
struct Line {
    /// In milliseconds.
    timestamp: f64,
    input_length: u32,
    hash_ids: Vec<u64>,
}

pub struct Prompt {
    /// From the first request.
    pub at: Time,
    pub tokens: u32,
    pub blocks: Vec<u64>,
}

pub fn detect(head: &str) -> bool {
    head.lines().filter(|line| !line.trim().is_empty()).take(3).any(|line| line.contains("\"hash_ids\""))
}

/// The requests in order of time.
pub fn read(mut lines: Lines) -> Result<Vec<Prompt>> {
    const HELP: &str = r#"each line is like {"timestamp": 0, "input_length": 700, "hash_ids": [0, 1]}"#;
    const MOST_BLOCKS: usize = 1 << 26;
    let (mut read, mut blocks) = (Vec::new(), 0);
    while lines.advance()? {
        if lines.text().trim().is_empty() {
            continue;
        }
        let line: Line = serde_json::from_str(lines.text()).map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.split(" at line").next().unwrap_or_default();
            lines.place(Error::new(format!("this is no request of a Mooncake trace: {cause}")).help(HELP))
        })?;
        blocks += line.hash_ids.len() + 1;
        if blocks > MOST_BLOCKS {
            return Err(lines.place(
                Error::new(format!("the trace has more than the limit of {MOST_BLOCKS} blocks"))
                    .help("use a part of it"),
            ));
        }
        if line.hash_ids.is_empty() || line.input_length == 0 || line.timestamp < 0.0 {
            return Err(
                lines.place(Error::new("this request has no tokens, no blocks or a time below zero").help(HELP))
            );
        }
        read.push(line);
    }
    read.sort_by(|a, b| a.timestamp.total_cmp(&b.timestamp));
    let first = read
        .first()
        .ok_or_else(|| Error::new("the trace holds no request").in_file(lines.name()).help(HELP))?
        .timestamp;
    let prompt = |line: Line| Prompt {
        at: Time::from_secs((line.timestamp - first) / 1e3),
        tokens: line.input_length,
        blocks: line.hash_ids,
    };
    Ok(read.into_iter().map(prompt).collect())
}
