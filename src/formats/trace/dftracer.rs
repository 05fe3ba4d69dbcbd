//! DFTracer's and DLIO's `.pfw`: a JSON object on each line.

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::calls::{data_call, mention_system_file};
use super::format::{Format, Parser, malformed};
use super::number::{MICROSECOND, bytes, duration, stamp};
use super::sink::{Io, Sink};
use crate::input::{Error, Result};
use crate::units::Bytes;

pub const FORMAT: Format = Format {
    name: "dftracer",
    title: "DFTracer trace",
    // Each process writes its own file, and people join them end to end.
    grouped: true,
    detect: |head| {
        let is_event = |line: &str| {
            ["\"name\"", "\"cat\"", "\"pid\""].iter().all(|key| line.contains(key)) && !line.contains("\"traceEvents\"")
        };
        head.lines().take(20).any(is_event)
    },
    start: |_, _, _| Ok(Box::new(DfTracer::default())),
};

#[derive(Default)]
struct DfTracer {
    names_by_hash: FxHashMap<String, String>,
    /// By process, descriptor and file. The old layout gives a rank's workers one pid, so the file is needed too.
    positions: FxHashMap<[String; 3], Bytes>,
}

/// A value as text, since the old layout writes numbers as strings.
fn text(json: &Json) -> String {
    match json {
        Json::String(text) => text.clone(),
        Json::Null => String::new(),
        other => other.to_string(),
    }
}

impl Parser for DfTracer {
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()> {
        let line = line.trim_start_matches(['[', ',', '\t']).trim_end_matches([']', ',']);
        if line.is_empty() {
            return Ok(());
        }
        if !line.starts_with('{') {
            return sink.skip("of other text");
        }
        let event: Json = serde_json::from_str(line).map_err(|cause| {
            Error::new(format!("this is not a whole JSON object (column {})", cause.column()))
                .help("mend the line or remove it")
        })?;
        match (event["cat"].as_str().unwrap_or(""), event["name"].as_str().unwrap_or("")) {
            (_, "FH") => {
                self.names_by_hash.insert(text(&event["args"]["value"]), text(&event["args"]["name"]));
                Ok(())
            }
            ("POSIX", name) => self.call(name, &event, sink),
            ("STDIO", "fread" | "fwrite") => sink.skip("with fread or fwrite, which the C library buffers"),
            _ => sink.skip("with other events"),
        }
    }
}

impl DfTracer {
    fn call(&mut self, name: &str, event: &Json, sink: &mut Sink) -> Result<()> {
        let args = &event["args"];
        let hash = text(&args["fhash"]);
        let file = args["fname"].as_str().or(self.names_by_hash.get(&hash).map(String::as_str)).unwrap_or(&hash);
        let key = |descriptor: &str| [text(&event["pid"]), text(&args[descriptor]), file.to_owned()];
        let result = bytes(&text(&args["ret"]), Bytes(1)).ok();
        let Some((op, positioned)) = data_call(name) else {
            match (name.trim_end_matches("64"), result) {
                ("lseek", Some(position)) => self.positions.insert(key("fd"), position),
                ("open" | "openat" | "creat", _) => self.positions.remove(&key("ret")),
                ("close", _) => self.positions.remove(&key("fd")),
                _ => return sink.skip("with other events"),
            };
            return Ok(());
        };
        if args["ret"].is_null() {
            return Err(malformed("`args.ret`").help("record the trace with DFTRACER_INC_METADATA=1"));
        }
        let Some(size) = result.filter(|size| size.0 > 0) else { return sink.skip("with a call that moved no data") };
        let offset = if positioned && !args["offset"].is_null() {
            bytes(&text(&args["offset"]), Bytes(1))?
        } else {
            let position = self.positions.entry(key("fd")).or_default();
            std::mem::replace(position, *position + size)
        };
        mention_system_file(file, sink);
        let (time, latency) = (stamp(&text(&event["ts"]), MICROSECOND)?, duration(&text(&event["dur"]), MICROSECOND));
        let stream = format!("{}/{}", text(&event["pid"]), text(&event["tid"]));
        sink.io(Io { time, op, offset, size, stream: &stream, file, gpu: None, latency })
    }
}
