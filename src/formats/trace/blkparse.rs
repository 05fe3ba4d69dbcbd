//! blkparse's default output.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::column::SECTOR;
use super::format::{Format, Parser, malformed};
use super::number::{SECOND, Stamp, bytes, stamp};
use super::sink::{Io, Sink};
use crate::input::Result;
use crate::units::{Bytes, Op, Time};

pub const FORMAT: Format = Format {
    name: "blkparse",
    title: "blkparse output",
    grouped: false,
    detect: |head| head.lines().take(50).any(|line| matches!(event(line), Some(Ok(_)))),
    start: |head, _, sink| {
        let has =
            |action: &&str| head.lines().any(|line| event(line).is_some_and(|e| e.is_ok_and(|e| e.action == *action)));
        let action = ["Q", "D", "C"].into_iter().find(has).unwrap_or("Q");
        if action == "C" {
            sink.warn("the trace starts with completions only, so their times stand in for the times of issue");
        }
        Ok(Box::new(Blkparse { action, waiting: VecDeque::new(), sent: 0, by_sector: FxHashMap::default() }))
    },
};

/// How many requests may wait for their completions. One that was merged into another never gets one.
const MAX_WAITING: usize = 8192;

type Device = (u32, u32);

struct Event<'a> {
    device: Device,
    time: &'a str,
    pid: &'a str,
    action: &'a str,
    rwbs: &'a str,
    rest: std::str::SplitWhitespace<'a>,
}

/// `None` for a line that does not start with a device, such as one of the summary's.
fn event(line: &str) -> Option<Result<Event<'_>>> {
    let mut words = line.split_whitespace();
    let (major, minor) = words.next()?.split_once(',')?;
    let device = (major.parse().ok()?, minor.parse().ok()?);
    let event = match std::array::from_fn(|_| words.next().unwrap_or("")) {
        [_, _, time, pid, action, rwbs] if time.contains(['.', ',']) && !rwbs.is_empty() && action.len() <= 2 => {
            Ok(Event { device, time, pid, action, rwbs, rest: words })
        }
        _ => Err(malformed("`major,minor cpu sequence time pid action RWBS`")),
    };
    Some(event)
}

/// blkparse prints a time before its first event as 2^64 nanoseconds later, some versions in 32-bit seconds.
fn unwrapped(time: Stamp) -> Stamp {
    let (wrap, second) = (1000 << 64, Stamp::from(SECOND.0));
    let is_just_before = |wrap: &Stamp| (0..86_400 * second).contains(&(wrap - time));
    time - [wrap, wrap % (second << 32)].into_iter().find(is_just_before).unwrap_or(0)
}

struct Request {
    device: Device,
    pid: String,
    time: Stamp,
    op: Op,
    offset: Bytes,
    size: Bytes,
    latency: Option<Time>,
}

struct Blkparse {
    /// The one action that is counted, since a request shows up to six times.
    action: &'static str,
    waiting: VecDeque<Request>,
    /// How many requests have left `waiting`.
    sent: usize,
    by_sector: FxHashMap<(Device, Bytes), usize>,
}

impl Blkparse {
    fn send_while(&mut self, ready: impl Fn(&Request, usize) -> bool, sink: &mut Sink) -> Result<()> {
        while self.waiting.front().is_some_and(|front| ready(front, self.waiting.len())) {
            let Some(Request { device, pid, time, op, offset, size, latency }) = self.waiting.pop_front() else {
                break;
            };
            if self.by_sector.get(&(device, offset)) == Some(&self.sent) {
                self.by_sector.remove(&(device, offset));
            }
            self.sent += 1;
            let file = format!("{},{}", device.0, device.1);
            // A completion names whichever process the interrupt met.
            let stream = if self.action == "C" { &file } else { &pid };
            sink.io(Io { time, op, offset, size, stream, file: &file, gpu: None, latency })?;
        }
        Ok(())
    }
}

impl Parser for Blkparse {
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()> {
        let Some(mut event) = event(line).transpose()? else { return sink.skip("outside the list of events") };
        if event.action != self.action && event.action != "C" {
            return sink.skip("with another stage of a request");
        }
        let op = if event.rwbs.contains('R') { Some(Op::Read) } else { event.rwbs.contains('W').then_some(Op::Write) };
        let (op, sector, count) = match (op, std::array::from_fn(|_| event.rest.next())) {
            (Some(op), [Some(sector), Some("+"), Some(count), Some(_)]) if count != "0" => (op, sector, count),
            (Some(_), [_, _, _, None]) if !line.ends_with(']') => return Err(malformed("`sector + count [process]`")),
            _ => return sink.skip("with a flush, a discard or another request without data"),
        };
        let (device, time, offset) = (event.device, unwrapped(stamp(event.time, SECOND)?), bytes(sector, SECTOR)?);
        if event.action == self.action {
            self.by_sector.insert((device, offset), self.sent + self.waiting.len());
            let (pid, size) = (event.pid.to_owned(), bytes(count, SECTOR)?);
            self.waiting.push_back(Request { device, pid, time, op, offset, size, latency: None });
        } else if let Some(index) = self.by_sector.remove(&(device, offset)) {
            let request = &mut self.waiting[index - self.sent];
            request.latency = u64::try_from(time - request.time).ok().map(Time);
        }
        self.send_while(|front, count| front.latency.is_some() || count > MAX_WAITING, sink)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        self.send_while(|_, _| true, sink)
    }
}
