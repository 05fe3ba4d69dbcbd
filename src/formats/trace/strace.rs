//! strace's output, best taken with `-f -ttt -T -y`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::calls::{data_call, is_system_file, mention_system_file};
use super::format::{Format, Parser, malformed};
use super::number::{SECOND, Stamp, bytes, duration, stamp, time_of_day};
use super::sink::{Io, Sink};
use crate::formats::text::leading_number;
use crate::input::Result;
use crate::units::{Bytes, Time};

pub const FORMAT: Format = Format {
    name: "strace",
    title: "strace output",
    grouped: false,
    detect: |head| head.lines().take(50).any(|line| is_call(prefix(line).2) && Call::split(prefix(line).2).is_some()),
    start: |_, _, _| Ok(Box::new(Strace::default())),
};

const DAY: Stamp = Time::secs(86_400).0 as Stamp;
/// Smaller mappings are mostly a program's own housekeeping.
const LARGE_MAPPING: Bytes = Bytes::mib(16);
/// Calls that make a descriptor which is not a file.
const NOT_FILES: [&str; 9] = [
    "socket",
    "accept",
    "accept4",
    "eventfd",
    "eventfd2",
    "timerfd_create",
    "inotify_init1",
    "signalfd4",
    "memfd_create",
];

/// Splits off the pid and the time, either of which may be absent.
fn prefix(line: &str) -> (Option<u64>, Option<&str>, &str) {
    let (mut pid, mut time, mut rest) = (None, None, line.trim_start());
    if let Some((number, after)) = rest.strip_prefix("[pid").and_then(|after| after.split_once(']')) {
        (pid, rest) = (leading_number(number.trim()), after.trim_start());
    }
    while let Some((word, after)) =
        rest.split_once([' ', '\t']).filter(|_| rest.starts_with(|c: char| c.is_ascii_digit()))
    {
        // `-Y` writes `1234<name>`, and `-t` alone whole seconds.
        match leading_number(word)
            .filter(|number| *number < 1 << 23 && (word.ends_with('>') || !word.contains(['.', ':', ','])))
        {
            Some(number) => pid = Some(number),
            None => time = Some(word),
        }
        rest = after.trim_start();
    }
    (pid, time, rest)
}

fn is_call(text: &str) -> bool {
    let is_name =
        |name: &str| name.len() > 2 && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    text.split_once('(').is_some_and(|(name, _)| is_name(name))
}

struct Call<'a> {
    name: &'a str,
    arguments: &'a str,
    result: &'a str,
}

impl<'a> Call<'a> {
    /// Splits from the right, because quoted data can hold anything.
    fn split(text: &'a str) -> Option<Self> {
        let (name, rest) = text.split_once('(')?;
        let (arguments, result) = rest.rsplit_once(" = ")?;
        let is_result = result.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '?');
        Some(Self { name, arguments: arguments.trim_end().strip_suffix(')').filter(|_| is_result)?, result })
    }

    fn latency(&self) -> Option<Time> {
        duration(self.result.strip_suffix('>')?.rsplit_once(" <")?.1, SECOND)
    }
}

/// The path that `-y` prints after a descriptor.
fn shown_path(text: &str) -> Option<&str> {
    let path = text.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('<')?;
    path.split(['>', '<']).next()
}

/// What descriptors made by `dup` and `fork` share.
struct OpenFile {
    name: String,
    position: AtomicU64,
}

impl OpenFile {
    fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned(), position: AtomicU64::new(0) })
    }

    fn is_storage(&self) -> bool {
        let devices = ["null", "zero", "tty", "pts", "urandom", "random", "nvidia", "infiniband", "ptmx"];
        let is_device =
            self.name.strip_prefix("/dev/").is_some_and(|name| devices.iter().any(|kind| name.starts_with(kind)));
        !is_device && !self.name.contains(":[") && !self.name.starts_with("anon_inode:")
    }
}

#[derive(Default)]
struct Strace {
    unfinished: FxHashMap<u64, (Stamp, String)>,
    /// The process whose descriptors a thread shares.
    owners: FxHashMap<u64, u64>,
    descriptors: FxHashMap<(u64, u64), Arc<OpenFile>>,
    /// Each descriptor's latest file in any process: for those inherited, and for threads whose start was not traced.
    latest: FxHashMap<u64, Arc<OpenFile>>,
    clock: Stamp,
}

impl Parser for Strace {
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()> {
        let (pid, time, text) = prefix(line);
        let resumed = text.strip_prefix("<... ").and_then(|rest| rest.split_once("resumed>"));
        if resumed.is_none() && !is_call(text) {
            return if time.is_some() && !text.starts_with(['+', '-', '[']) {
                Err(malformed("a call"))
            } else {
                sink.skip("without a call")
            };
        }
        let (pid, now) = (pid.unwrap_or(0), self.tick(time, sink)?);
        let (start, text) = match (resumed, text.strip_suffix("<unfinished ...>")) {
            (Some((_, tail)), _) => match self.unfinished.remove(&pid).or_else(|| self.unfinished.remove(&0)) {
                Some((start, head)) => (start, (head + tail).into()),
                None => return sink.skip("with the end of a call whose start is missing"),
            },
            (None, Some(head)) => {
                self.unfinished.insert(pid, (now, head.trim_end().to_owned() + " "));
                return Ok(());
            }
            (None, None) => (now, std::borrow::Cow::from(text)),
        };
        match Call::split(&text) {
            Some(call) => self.call(pid, start, &call, sink),
            None if sink.cut => Err(malformed("`call(arguments) = result`")),
            None => sink.skip("with a call that other output broke into"),
        }
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        if !self.unfinished.is_empty() {
            sink.warn(format!(
                "{} calls had not finished at the end, line {}, and are left out",
                self.unfinished.len(),
                sink.line
            ));
        }
        Ok(())
    }
}

impl Strace {
    fn tick(&mut self, time: Option<&str>, sink: &mut Sink) -> Result<Stamp> {
        self.clock = match time.map(|time| (time, time_of_day(time))) {
            None => {
                sink.warn("there are no times, so every I/O is issued at once; record with strace -f -ttt -T -y");
                self.clock
            }
            // The day that puts it nearest to the line before.
            Some((_, Some(of_day))) => of_day + (self.clock - of_day + DAY / 2).div_euclid(DAY).max(0) * DAY,
            Some((time, None)) => match stamp(time, SECOND)? {
                // `-r` prints the time since the line before.
                gap if gap < DAY => self.clock + gap,
                since_1970 => since_1970,
            },
        };
        Ok(self.clock)
    }

    fn call(&mut self, pid: u64, time: Stamp, call: &Call, sink: &mut Sink) -> Result<()> {
        let owner = self.owners.get(&pid).copied().unwrap_or(pid);
        let result = leading_number(call.result);
        if call.name == "io_submit" {
            return self.submitted(pid, time, call, sink);
        }
        let Some((op, positioned)) = data_call(call.name) else {
            self.mention_hidden_io(owner, call, sink);
            let followed = result.and_then(|result| self.follow(owner, call, result));
            return followed.map_or_else(|| sink.skip("with other calls"), Ok);
        };
        let Some(size) = result.filter(|size| *size > 0).map(Bytes) else {
            return sink.skip("with a call that moved no data");
        };
        let file = self.file(owner, call.arguments).ok_or_else(|| malformed("a descriptor as the first argument"))?;
        if !file.is_storage() {
            return sink.skip("on pipes, sockets and terminals");
        }
        if file.name.starts_with("descriptor ") {
            sink.warn("some descriptors were opened outside the trace, and are taken as files; strace -y names them");
        }
        // preadv2 and pwritev2 end in flags, and take -1 for the current position.
        let given = call.arguments.rsplit(',').nth(usize::from(call.name.ends_with("v2"))).map(str::trim);
        let offset = match given.filter(|offset| positioned && *offset != "-1") {
            Some(offset) => bytes(offset, Bytes(1))?,
            None => Bytes(file.position.fetch_add(size.0, Ordering::Relaxed)),
        };
        mention_system_file(&file.name, sink);
        sink.io(Io {
            time,
            op,
            offset,
            size,
            stream: &pid.to_string(),
            file: &file.name,
            gpu: None,
            latency: call.latency(),
        })
    }

    /// The requests of libaio that the kernel accepted.
    fn submitted(&mut self, pid: u64, time: Stamp, call: &Call, sink: &mut Sink) -> Result<()> {
        let (owner, accepted) =
            (self.owners.get(&pid).copied().unwrap_or(pid), leading_number(call.result).unwrap_or(0));
        let blocks: Vec<_> = call.arguments.split("aio_lio_opcode=IOCB_CMD_").skip(1).take(accepted as usize).collect();
        if (blocks.len() as u64) < accepted {
            sink.warn("strace cut some lists of io_submit short, and those requests are missing; record with -s 1024");
        }
        for block in blocks {
            let Some((op, _)) = data_call(&block.split(',').next().unwrap_or_default().to_lowercase()) else {
                continue;
            };
            let last = |label| leading_number(block.rsplit_once(label)?.1);
            let vectors = block.split("iov_len=").skip(1).filter_map(leading_number).reduce(u64::saturating_add);
            let file = block.split_once("aio_fildes=").and_then(|(_, rest)| self.file(owner, rest));
            let ((size, offset), file) = last("aio_nbytes=")
                .or(vectors)
                .zip(last("aio_offset="))
                .zip(file)
                .ok_or_else(|| malformed("a request's descriptor, length and offset"))?;
            let (offset, size, stream) = (Bytes(offset), Bytes(size), &pid.to_string());
            sink.io(Io { time, op, offset, size, stream, file: &file.name, gpu: None, latency: None })?;
        }
        Ok(())
    }

    /// Warns of data that moves without a call of its own.
    fn mention_hidden_io(&mut self, owner: u64, call: &Call, sink: &mut Sink) {
        let mapped = call.arguments.splitn(5, ", ").nth(4).filter(|_| call.name.starts_with("mmap"));
        let is_large = || call.arguments.split(", ").nth(1).and_then(leading_number) >= Some(LARGE_MAPPING.0);
        let is_data =
            |file: &Arc<OpenFile>| file.is_storage() && !is_system_file(&file.name) && !file.name.contains(".so");
        if mapped.filter(|_| is_large()).and_then(|rest| self.file(owner, rest)).as_ref().is_some_and(is_data) {
            sink.warn("a data file is mapped with mmap, whose reads strace cannot see, so they are missing here");
        } else if call.name == "io_uring_enter" {
            sink.warn("the program uses io_uring, whose requests strace cannot see; record them with blktrace");
        }
    }

    /// Follows a call that changes descriptors, or returns `None` for any other.
    fn follow(&mut self, owner: u64, call: &Call, result: u64) -> Option<()> {
        match call.name {
            "open" | "openat" | "openat2" | "creat" => {
                let name = shown_path(call.result).or_else(|| call.arguments.split('"').nth(1))?;
                self.set(owner, result, OpenFile::new(name));
            }
            "dup" | "dup2" | "dup3" | "fcntl" if call.name != "fcntl" || call.arguments.contains("F_DUPFD") => {
                let file = self.file(owner, call.arguments)?;
                self.set(owner, result, file);
            }
            "lseek" => self.file(owner, call.arguments)?.position.store(result, Ordering::Relaxed),
            "close" => _ = self.descriptors.remove(&(owner, leading_number(call.arguments)?)),
            "clone" | "clone3" if call.arguments.contains("CLONE_FILES") => _ = self.owners.insert(result, owner),
            "pipe" | "pipe2" | "socketpair" => {
                for descriptor in call.arguments.split_once('[')?.1.split(", ").take(2).filter_map(leading_number) {
                    self.set(owner, descriptor, OpenFile::new("pipe:[]"));
                }
            }
            name if NOT_FILES.contains(&name) => self.set(owner, result, OpenFile::new("socket:[]")),
            _ => return None,
        }
        Some(())
    }

    fn set(&mut self, owner: u64, descriptor: u64, file: Arc<OpenFile>) {
        self.latest.insert(descriptor, Arc::clone(&file));
        self.descriptors.insert((owner, descriptor), file);
    }

    /// The file of the descriptor that `arguments` start with.
    fn file(&mut self, owner: u64, arguments: &str) -> Option<Arc<OpenFile>> {
        let (descriptor, shown) = (leading_number(arguments)?, shown_path(arguments));
        let known = self.descriptors.get(&(owner, descriptor)).or(self.latest.get(&descriptor));
        if let Some(file) = known.filter(|file| shown.is_none_or(|shown| shown == file.name)) {
            return Some(Arc::clone(file));
        }
        let file = match (shown, descriptor) {
            (Some(shown), _) => OpenFile::new(shown),
            (None, 2) => OpenFile::new("/dev/tty"),
            (None, _) => OpenFile::new(&format!("descriptor {descriptor}")),
        };
        self.set(owner, descriptor, Arc::clone(&file));
        Some(file)
    }
}
