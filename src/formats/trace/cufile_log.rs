//! `cufile.log`. Only its DEBUG and TRACE levels show I/O, on a clock of one millisecond.

use rustc_hash::FxHashMap;

use super::format::{Format, Parser};
use super::number::{MILLISECOND, Stamp, midnight, time_of_day};
use super::sink::{Io, Sink};
use crate::formats::machine::counters::fallback_after;
use crate::formats::text::number_after;
use crate::input::Result;
use crate::units::{Bytes, Op};

pub const FORMAT: Format = Format {
    name: "cufile-log",
    title: "cufile.log",
    grouped: false,
    detect: |head| {
        let is_entry = |line: &str| time(line).is_some() && line.contains("[pid=");
        head.lines()
            .take(50)
            .any(|line| is_entry(line) || line.contains("nvfs_io_submit ") || line.contains(" cufio_core:"))
    },
    start: |_, _, _| Ok(Box::new(CufileLog::default())),
};

const NO_DIRECTION: &str = "with a request whose direction no line gives";

/// `DD-MM-YYYY HH:MM:SS:ms`, where the milliseconds are not padded.
fn time(line: &str) -> Option<Stamp> {
    let mut words = line.split_whitespace();
    let mut date = words.next()?.split('-');
    let (day, month, year) = (date.next()?.parse().ok()?, date.next()?.parse().ok()?, date.next()?.parse().ok()?);
    let (clock, millis) = words.next()?.rsplit_once(':')?;
    Some(
        midnight(year, month, day)
            + time_of_day(clock)?
            + Stamp::from(millis.parse::<u16>().ok()?) * Stamp::from(MILLISECOND.0),
    )
}

#[derive(Clone, Copy)]
struct Request {
    time: Stamp,
    offset: Bytes,
    size: Bytes,
}

#[derive(Default)]
struct Thread {
    /// The direction of the call that it is in.
    op: Option<Op>,
    /// It logs at TRACE, where each request shows a second time as a submission.
    traced: bool,
    file: String,
    /// A submission that waits for a line to give its direction.
    undirected: Option<Request>,
}

impl Thread {
    fn emit(&self, tid: u64, op: Op, Request { time, offset, size }: Request, sink: &mut Sink) -> Result<()> {
        sink.warn("cufile.log's clock ticks once a millisecond, so the times are coarse");
        sink.io(Io { time, op, offset, size, stream: &tid.to_string(), file: &self.file, gpu: None, latency: None })
    }
}

#[derive(Default)]
struct CufileLog {
    threads: FxHashMap<u64, Thread>,
    /// Whether any read, and any write, was called: pool threads submit for callers on other threads.
    called: [bool; 2],
    clock: Stamp,
}

impl Parser for CufileLog {
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()> {
        self.clock = time(line).unwrap_or(self.clock);
        sink.fallback = fallback_after(sink.fallback.take(), line);
        if sink.fallback.is_some() {
            sink.warn("cuFile fell back to compatibility mode, so this I/O did not use GDS");
        }
        let named_tid = number_after(line, "tid=");
        let tid = named_tid.unwrap_or(0);
        let thread = self.threads.entry(tid).or_default();
        let which = |read: &str, write: &str| {
            if line.contains(read) { Some(Op::Read) } else { line.contains(write).then_some(Op::Write) }
        };
        let number = |labels: [&str; 2]| labels.iter().find_map(|label| number_after(line, label)).map(Bytes);
        let request = number(["offset:", "offset "]).zip(number(["length:", "size "]).filter(|size| size.0 > 0));
        let request = request.map(|(offset, size)| Request { time: self.clock, offset, size });
        if let Some((op, request)) =
            which("read inode:", "write inode:").or(which("cufile_posix_read", "cufile_posix_write")).zip(request)
        {
            thread.traced = true;
            thread.file = number_after(line, "inode:").map_or(thread.file.clone(), |inode| format!("inode {inode}"));
            return thread.emit(tid, op, request, sink);
        }
        if let Some(request) = request.filter(|_| line.contains("nvfs_io_submit ") && !thread.traced) {
            let only = (self.called[0] != self.called[1]).then_some(if self.called[0] { Op::Read } else { Op::Write });
            return match thread.op.or(only) {
                Some(op) => thread.emit(tid, op, request, sink),
                None => thread.undirected.replace(request).map_or(Ok(()), |_| sink.skip(NO_DIRECTION)),
            };
        }
        if let Some(op) =
            which("cuFileRead ", "cuFileWrite ").filter(|_| line.ends_with("invoked") || line.ends_with("done"))
        {
            // Lines without their prefix were picked out by hand, and may stand in either order.
            if let Some(request) = thread.undirected.take_if(|_| line.ends_with("done") || named_tid.is_none()) {
                return thread.emit(tid, op, request, sink);
            }
            thread.op = line.ends_with("invoked").then_some(op);
            self.called[usize::from(op == Op::Write)] = true;
            return Ok(());
        }
        if let Some(descriptor) = number_after(line, "ODIRECT fd:").filter(|_| !thread.traced) {
            thread.file = format!("descriptor {descriptor}");
        }
        sink.skip("without a request")
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        if sink.useful_line == 0 {
            sink.warn("the log shows no I/O; set logging.level to TRACE in cufile.json and run the program again");
        }
        self.threads.values().filter(|thread| thread.undirected.is_some()).try_for_each(|_| sink.skip(NO_DIRECTION))
    }
}
