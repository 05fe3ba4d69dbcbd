//! perftest: `ib_write_bw`, `ib_read_lat` and their like.

use std::sync::Arc;

use super::rows::{MIB, Rows, cell, flags, gib_s, heads_a_table, is_row, row};
use crate::formats::command::{Command, Program};
use crate::formats::points::Point;
use crate::formats::text::count;
use crate::input::{Line, Result, Source};
use crate::units::{Bytes, Rate};

const PERFTEST: Program = Program {
    names: &[
        "ib_write_bw",
        "ib_read_bw",
        "ib_send_bw",
        "ib_atomic_bw",
        "ib_write_lat",
        "ib_read_lat",
        "ib_send_lat",
        "ib_atomic_lat",
        "raw_ethernet_bw",
        "raw_ethernet_lat",
    ],
    switches: "abeFNORzHUC",
    is_called: |_| true,
};
/// The options that a row holds, and those that do not change how fast the data moves.
const KNOWN_OPTIONS: &str = "a all b bidirectional c connection C report-cycles d ib-dev D duration f margin F CPU-freq \
    H report-histogram i ib-port m mtu n iters N noPeak p port q qp R rdma_cm s size S sl t tx-depth T tos tclass U \
    report-unsorted x gid-index z comm_rdma_cm com_rdma_cm report_gbits report-both cpu_util run_infinitely perform_warm_up \
    out_json out_json_file ipv6 ipv6-addr use_cuda use_cuda_bus_id use_cuda_dmabuf use_rocm use_rocm_dmabuf";
const SIGNS_OF_A_GPU: [&str; 4] =
    ["bytes of gpu buffer", "rocm memory : on", "allocated gpu buffer", "initializing cuda"];
/// The reads in flight that a NIC is taken to allow.
const USUAL_READS: u32 = 16;

fn is_header(line: &str) -> bool {
    line.contains("#bytes") && line.contains("#iterations")
}

pub fn detect(text: &str) -> bool {
    text.lines().any(is_header)
}

#[derive(Clone, Copy)]
enum Table {
    /// What 1 means in the column of the average.
    Bandwidth(Rate),
    /// The column of the average.
    Latency(usize),
}

/// What a run's command says, and what it printed above its table.
#[derive(Default)]
struct Run {
    verb: Option<&'static str>,
    /// Why it makes no rows.
    obstacle: Option<&'static str>,
    bidirectional: bool,
    on_gpu: bool,
    queue_pairs: Option<u32>,
    /// It prints the address of each queue pair.
    addresses: u32,
    depth: Option<u32>,
    mtu: Option<u32>,
    unmodelled: Vec<String>,
}

pub fn read(source: &Arc<Source>, rows: &mut Rows) -> Result<()> {
    let (mut coming, mut current) = (Run::default(), None);
    for (line, command) in rows.scan(&PERFTEST, source) {
        let text = line.text.to_lowercase();
        if is_header(&text) {
            let run = std::mem::take(&mut coming);
            current = if run.is_read(&line, rows) { Some((run, table(&text, &line)?)) } else { None };
        } else if let Some((run, table)) = current.as_ref().filter(|_| is_row(&line)) {
            rows.points.push(run.point(*table, &line)?);
        } else if let Some(command) = command {
            // The command before it can be the other end's.
            (coming, current) = (Run::of(&command, coming.on_gpu), None);
        } else if text.starts_with("#, ") {
            // A list of every latency begins, after which the same run's header comes again.
            coming = current.take().map_or(coming, |(run, _)| run);
        } else {
            coming.note(&text);
            current = current.filter(|_| !text.contains("-----") && !heads_a_table(&line));
        }
    }
    Ok(())
}

fn table(header: &str, line: &Line) -> Result<Table> {
    let column = |name| header.split_whitespace().position(|word| word.starts_with(name));
    match column("t_avg").or(column("t_typical")) {
        Some(column) => Ok(Table::Latency(column)),
        None if header.contains("average[gb/sec]") => Ok(Table::Bandwidth(Rate(1e9 / 8.0))),
        // Older versions write MB for MiB.
        None if header.contains("average[mb/sec]") || header.contains("average[mib/sec]") => {
            Ok(Table::Bandwidth(Rate(MIB)))
        }
        None => Err(line.error("this header names no average that gdssim knows").help("paste perftest's whole header")),
    }
}

impl Run {
    fn of(command: &Command, on_gpu: bool) -> Self {
        let number = |names: &[&str]| command.value(names).and_then(count);
        let is_in_cycles = command.program.ends_with("_lat") && command.has(&["C", "report-cycles"]);
        let obstacles = [
            (command.has(&["rate_limit"]), "it was held to a rate"),
            (is_in_cycles, "with -C its latencies are in cycles, whatever the header says"),
        ];
        let mut run = Self {
            obstacle: obstacles.into_iter().find_map(|(applies, why)| applies.then_some(why)),
            bidirectional: command.has(&["b", "bidirectional"]),
            on_gpu: on_gpu || command.has(&["use_cuda", "use_cuda_bus_id", "use_rocm"]),
            queue_pairs: command.value(&["q", "qp"]).map_or(Some(1), count),
            addresses: 0,
            depth: number(&["t", "tx-depth"]),
            mtu: number(&["m", "mtu"]),
            unmodelled: command.other_options(KNOWN_OPTIONS),
            verb: None,
        };
        run.name_test(command.program);
        command.value(&["c", "connection"]).into_iter().for_each(|kind| run.connect(kind));
        run
    }

    /// Reads a test's title, or the name of its program.
    fn name_test(&mut self, name: &str) {
        self.verb = ["write", "read", "send"].into_iter().find(|verb| name.contains(verb));
        let others = [("atomic", "atomic operations are not modelled"), ("ethernet", "raw Ethernet is not modelled")];
        self.obstacle = others.into_iter().find(|(word, _)| name.contains(word)).map(|(_, why)| why).or(self.obstacle);
    }

    fn connect(&mut self, kind: &str) {
        self.unmodelled
            .extend((!kind.eq_ignore_ascii_case("rc")).then(|| format!("connection type {}", kind.to_uppercase())));
    }

    fn note(&mut self, text: &str) {
        if text.trim_end().ends_with(" test") && (text.contains(" bw ") || text.contains(" latency ")) {
            self.name_test(text);
            self.bidirectional = text.contains("bidirectional");
        }
        if ["local results:", "remote results:"].contains(&text.trim()) {
            self.obstacle = Some("it is one direction of the bidirectional run above it");
        }
        self.on_gpu |= SIGNS_OF_A_GPU.iter().any(|sign| text.contains(sign));
        let setting = |label| text.split_once(label)?.1.trim_start().strip_prefix(':')?.split_whitespace().next();
        let number = |label| count(setting(label)?);
        self.queue_pairs = number("number of qps").or(self.queue_pairs);
        self.addresses += u32::from(text.contains("local address:"));
        self.depth = number("tx depth").or(self.depth);
        self.mtu = number("mtu").or(self.mtu);
        setting("connection type").into_iter().for_each(|kind| self.connect(kind));
        let others = [
            (setting("dual-port") == Some("on"), "two ports"),
            (setting("using srq") == Some("on"), "a shared receive queue"),
            (setting("pcie relax order") == Some("off"), "PCIe without relaxed ordering"),
            (number("post list") > Some(1), "a post list"),
            (number("outstand reads").is_some_and(|reads| reads < USUAL_READS), "few outstanding reads"),
            (text.contains("test with events"), "waiting for events"),
        ];
        self.unmodelled.extend(others.into_iter().filter(|(applies, _)| *applies).map(|(_, name)| name.to_owned()));
    }

    fn threads(&self) -> Option<u32> {
        self.queue_pairs.or(Some(self.addresses).filter(|count| *count > 0))
    }

    /// Whether its table, under `header`, gives rows. It warns of what they lack.
    fn is_read(&self, header: &Line, rows: &mut Rows) -> bool {
        if let Some(why) = self.obstacle {
            rows.warn(header.number, format!("left out: {why}"));
            return false;
        }
        if self.verb.is_none() {
            rows.warn(header.number, "no title or command names the test, so it is taken for RDMA writes");
        }
        if self.threads().is_none() {
            rows.warn(header.number, "nothing says how many queue pairs ran, so one is assumed; check `threads`");
        }
        if self.on_gpu {
            rows.warn(header.number, "this end used a GPU, and so is the other taken to; if not, edit `xfer`");
        }
        rows.name_unmodelled(header.number, self.unmodelled.iter().cloned());
        true
    }

    fn point(&self, table: Table, line: &Line) -> Result<Point> {
        let verb = self.verb.unwrap_or("write");
        let (test, gib_s, latency_us) = match table {
            Table::Bandwidth(unit) => ("bw", gib_s(Rate(cell(line, 3)? * unit.0)), None),
            Table::Latency(column) => ("lat", None, Some(cell(line, column)?).filter(|latency| *latency > 0.0)),
        };
        Ok(Point {
            op: verb.to_owned(),
            xfer: if self.on_gpu { "GPU_GPU" } else { "HOST_HOST" }.to_owned(),
            threads: self.threads().or(Some(1)),
            size: Some(Bytes(cell(line, 0)? as u64)).filter(|size| size.0 > 0),
            flags: flags([
                self.bidirectional.then(|| "bidirectional".to_owned()),
                self.depth.map(|depth| format!("tx_depth={depth}")),
                self.mtu.map(|mtu| format!("mtu={mtu}")),
            ]),
            gib_s,
            latency_us,
            ..row(&format!("ib_{verb}_{test}"), line)
        })
    }
}
