//! Runs between two memories: perftest across a fabric, and nvbandwidth and p2pBandwidthLatencyTest within a machine.

use serde_json::{Value as Json, json};

use super::run::Latency;
use super::{BenchmarkRun, Conventions, Ends, Job, Testbed, bytes, object};
use crate::formats::points::Point;
use crate::input::{Error, Result};
use crate::path::Path;
use crate::units::Bytes;

/// perftest's defaults.
const MESSAGE: Bytes = Bytes::kib(64);
const TX_DEPTH: u32 = 128;
/// p2pBandwidthLatencyTest copies 40 million ints for bandwidth, and four for latency.
const LARGE_COPY: Bytes = Bytes(160_000_000);
const TINY_COPY: Bytes = Bytes(16);
/// nvbandwidth's buffer, in its early releases. A larger one gives the same rate.
const HOST_COPY: Bytes = Bytes::mib(64);

/// The number after one of `names` in a row's flags: `mtu=4096` or `-m 4096`.
fn option(flags: &str, names: [&str; 2]) -> Result<Option<u32>> {
    let mut words = flags.split([' ', '=']).filter(|word| !word.is_empty());
    let Some(name) = words.find(|word| names.contains(word)) else { return Ok(None) };
    let number = words.next().and_then(|value| value.parse().ok());
    number.map(Some).ok_or_else(|| Error::new(format!("`{name}` in the flags needs a whole number")))
}

fn has(point: &Point, wanted: &[&str]) -> bool {
    point.flags.split_whitespace().any(|word| wanted.contains(&word))
}

/// The same job, run from the other end.
fn reversed(job: &Job) -> Job {
    let other = |key: &str| {
        match key {
            "gpus" => "peer",
            "peer" => "gpus",
            "nic" => "peer_nic",
            "peer_nic" => "nic",
            key => key,
        }
        .to_owned()
    };
    job.iter().map(|(key, value)| (other(key), value.clone())).collect()
}

impl Testbed {
    /// The measured job between its two ends. Unless the scenario names a peer, that is the next node or GPU.
    fn peer_job(&self, across_nodes: bool, keys: Json) -> Result<Job> {
        let gpus = self.gpus()?;
        let topology = &self.scenario.topology;
        let mut job = self.job(keys);
        job.shift_remove("storage");
        job.insert("gpus".to_owned(), self.name_of(gpus[0]).into());
        if !job.contains_key("peer") {
            let others = topology.select_gpus(&[])?.into_iter().filter(|gpu| *gpu != gpus[0]);
            let peer = others.into_iter().find(|gpu| (gpu.0 != gpus[0].0) == across_nodes);
            let missing = || Error::new("the row needs a second end").help("name it: [job.measured] peer = \"NAME\"");
            job.insert("peer".to_owned(), self.name_of(peer.ok_or_else(missing)?).into());
        }
        Ok(job)
    }

    /// perftest, whose `xfer` names the source's memory and then the sink's.
    pub(super) fn rdma(&self, point: &Point, conventions: &Conventions) -> Result<BenchmarkRun> {
        let verb =
            ["read", "send", "write"].into_iter().find(|verb| point.op.contains(verb) || point.tool.contains(verb));
        let verb = verb.unwrap_or("write");
        let xfer = point.xfer.to_lowercase();
        let (source, sink) = xfer.split_once('_').expect("an xfer with two ends");
        let (here, there) = if verb == "read" { (sink, source) } else { (source, sink) };
        let is_latency = point.tool.ends_with("_lat");
        let mut job = self.peer_job(
            true,
            json!({
                "op": verb,
                "peer_memory": there,
                "size": bytes(point.size.or(self.placement.synthetic().and_then(|load| load.size.as_deref().copied())).unwrap_or(MESSAGE)),
                "threads": point.threads,
                "depth": if is_latency { 1 } else { option(&point.flags, ["tx_depth", "-t"])?.unwrap_or(TX_DEPTH) },
            }),
        )?;
        if let Some(pairs) = point.flag("pairs").and_then(|pairs| pairs.parse().ok()).filter(|pairs| *pairs > 1) {
            job.extend(self.paired(pairs)?);
        }
        if verb == "read" && conventions.ends == Ends::SourceSink {
            job = reversed(&job);
        }
        let mut jobs = vec![job];
        if has(point, &["bidirectional", "-b"]) {
            jobs.push(self.answering(&jobs[0])?);
        }
        let fabric = self.scenario.topology.fabrics.first().map_or("", |fabric| &fabric.name);
        let key = crate::input::join_key(&["topology", "fabric", fabric, "mtu"]);
        let mtu = option(&point.flags, ["mtu", "-m"])?.map(|mtu| (key.as_str(), json!(bytes(Bytes(mtu.into())))));
        let trial = self.with_jobs(jobs, if here == "gpu" { Path::Gds } else { Path::Host }, mtu.as_slice())?;
        Ok(BenchmarkRun {
            latency: if is_latency && verb != "read" { Latency::OneWay } else { Latency::Request },
            ..trial
        })
    }

    /// The ends of a run in which each of so many GPUs has its own peer on another node.
    fn paired(&self, pairs: usize) -> Result<Job> {
        let near = self.gpus()?;
        let mut far = self.scenario.topology.select_gpus(&self.placement.peer)?;
        far.retain(|(host, _)| *host != near[0].0);
        let names = |gpus: &[_]| {
            let fewer =
                || Error::new(format!("the row has {pairs} pairs of GPUs, but one end has only {}", gpus.len()));
            let chosen = gpus.get(..pairs).ok_or_else(|| fewer().help("give both nodes as many GPUs"))?;
            Ok::<_, Error>(Vec::from_iter(chosen.iter().map(|gpu| self.name_of(*gpu))))
        };
        Ok(object(json!({"gpus": names(&near)?, "peer": names(&far)?})))
    }

    /// The other direction of a bidirectional run. A peer without a GPU cannot run a job, so this end fetches instead.
    fn answering(&self, job: &Job) -> Result<Job> {
        let topology = &self.scenario.topology;
        if self.placement.peer.is_empty() || topology.select_gpus(&self.placement.peer).is_ok() {
            return Ok(reversed(job));
        }
        let mut answer = job.clone();
        answer["op"] = if job["op"] == "read" { "write" } else { "read" }.into();
        Ok(answer)
    }

    /// A copy between pinned host memory and the GPU that the row's `gpu=` numbers.
    pub(super) fn host_copy(&self, point: &Point) -> Result<BenchmarkRun> {
        const PINNED: &str = "pinned-memory";
        let (host, number) = (self.gpus()?[0].0, option(&point.flags, ["gpu", "-d"])?.unwrap_or(0));
        let missing = || Error::new(format!("the machine has no GPU {number}")).help("raise its count of GPUs");
        let gpu = *self.client()?.machine.gpus.get(number as usize).ok_or_else(missing)?;
        let job = json!({
            "storage": PINNED,
            "gpus": self.name_of((host, gpu)),
            "op": if point.xfer == "H2D" { "read" } else { "write" },
            "size": bytes(point.size.unwrap_or(HOST_COPY)),
            "threads": 1,
        });
        self.with_jobs(vec![object(job)], Path::Bounce, &[(&format!("storage.{PINNED}.memory"), json!(true))])
    }

    pub(super) fn gpu_copy(&self, point: &Point) -> Result<BenchmarkRun> {
        let usual = if has(point, &["latency"]) { TINY_COPY } else { LARGE_COPY };
        let op = if point.op == "read" { "read" } else { "write" };
        let job = self
            .peer_job(false, json!({"op": op, "size": bytes(point.size.unwrap_or(usual)), "threads": point.threads}))?;
        let answer = has(point, &["bidirectional"]).then(|| reversed(&job));
        let gpus = &self.client()?.machine.gpus;
        let flow = |word: &str| {
            let name =
                |number: &str| Some(self.name_of((self.gpus().ok()?[0].0, *gpus.get(number.parse::<usize>().ok()?)?)));
            let (from, to) = word.split_once('>')?;
            Some(
                job.clone()
                    .into_iter()
                    .chain(object(json!({"gpus": name(from)?, "peer": name(to)?, "threads": 1})))
                    .collect(),
            )
        };
        let flows: Vec<Job> = point.words().filter_map(flow).collect();
        let key = crate::input::join_key(&self.client()?.key(&["platform", "acs"]));
        let acs = point.flag("acs").map(|state| (key.as_str(), json!(state == "on")));
        let path = if point.xfer == "P2P" { Path::Gds } else { Path::Bounce };
        self.with_jobs(
            if flows.is_empty() { [job].into_iter().chain(answer).collect() } else { flows },
            path,
            acs.as_slice(),
        )
    }
}
