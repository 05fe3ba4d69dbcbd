//! What a row of fio says beyond what gdsio could: its depth, its engine, its mix, and jobs that ran beside it.

use std::borrow::Cow;

use super::{Job, Testbed};
use crate::formats::points::Point;
use crate::import::load::Load;
use crate::input::{Error, Result};
use crate::path::IoEngine;
use crate::units::{Bytes, Rate};

pub fn with_fio_options(mut load: Load, point: &Point) -> Load {
    let has = |wanted: &str| {
        point.tool == wanted
            || point.words().any(|word| {
                word.trim_start_matches('-').trim_start_matches("ioengine=").trim_end_matches("=1") == wanted
            })
    };
    load.depth = point.depth;
    load.engine = IoEngine::WORDS.iter().find(|(word, _)| has(word)).map(|(_, engine)| *engine);
    load.polls = ["hipri", "sqpoll", "sqthread_poll"].into_iter().any(has);
    load.uses_default_stream = has("default-stream");
    load.read_percent = point.read_pct.filter(|_| point.is_mixed()).or(load.read_percent);
    load
}

fn writes(job: &Job) -> bool {
    job.get("op").and_then(|op| op.as_str()).is_some_and(|op| op.ends_with("write"))
}

impl Testbed {
    /// A run of a reader beside writers has a row for each. The row's own job then replaces the scenario's of its
    /// direction, and the flags `rate=RATE-per-writer` and `reader-depth=N` tell of both.
    pub(super) fn beside_others(&self, point: &Point, own: &mut Job) -> Result<Cow<'_, Self>> {
        let Some(rate) = point.flag("rate").and_then(|rate| rate.strip_suffix("-per-writer")) else {
            return Ok(Cow::Borrowed(self));
        };
        let (rate, depth): (Rate, Option<u32>) =
            (rate.parse().map_err(Error::new)?, point.flag("reader-depth").and_then(|depth| depth.parse().ok()));
        let tell = |job: &mut Job| {
            let size = job.get("size").and_then(|size| size.as_str()?.parse().ok()).unwrap_or(Bytes::mib(1));
            let threads = job.get("threads").and_then(|threads| threads.as_f64()).unwrap_or(1.0);
            match writes(job) {
                true => job.insert("rate_limit".to_owned(), format!("{}/s", threads * rate.0 / size.as_f64()).into()),
                false => depth.and_then(|depth| job.insert("depth".to_owned(), depth.into())),
            };
        };
        let mut testbed = self.clone();
        testbed.beside.retain(|_, job| job.as_object().is_some_and(|job| writes(job) != writes(own)));
        testbed.beside.values_mut().filter_map(|job| job.as_object_mut()).chain([own]).for_each(tell);
        Ok(Cow::Owned(testbed))
    }
}
