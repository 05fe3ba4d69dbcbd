//! What the tracers of POSIX calls have in common.

use super::sink::Sink;
use crate::units::Op;

/// The direction of a call that moves data, and whether it names its own offset.
pub fn data_call(name: &str) -> Option<(Op, bool)> {
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "read" | "readv" => Some((Op::Read, false)),
        "write" | "writev" => Some((Op::Write, false)),
        "pread" | "preadv" => Some((Op::Read, true)),
        "pwrite" | "pwritev" => Some((Op::Write, true)),
        _ => None,
    }
}

pub fn is_system_file(file: &str) -> bool {
    ["/proc/", "/sys/", "/etc/", "/usr/lib", "/usr/share/", "/lib/", "/lib64/"]
        .iter()
        .any(|folder| file.starts_with(folder))
}

/// Warns, once, that a trace holds a program's own housekeeping.
pub fn mention_system_file(file: &str, sink: &mut Sink) {
    if is_system_file(file) {
        sink.warn_unless_filtered("some I/Os are on system files, such as libraries or /proc; --include FOLDER (`include`) keeps only your data");
    }
}
