use std::io::Cursor;

use super::order::WINDOW;
use super::*;
use crate::input::{FromItem, Item, Source};
use crate::units::{Op, Time};

fn reader(text: &str, options: &str) -> Result<Reader> {
    let options = TraceOptions::from_item(&Item::parse(&Source::inline("options", options))?)?;
    read(Lines::new("trace", Cursor::new(text.to_owned()))?, &options)
}

/// Each record's microseconds, operation, offset and size.
fn ios(text: &str, options: &str) -> Result<Vec<(u64, Op, u64, u64)>> {
    reader(text, options)?.map(|record| record.map(|r| (r.time.0 / 1_000_000, r.op, r.offset.0, r.size.0))).collect()
}

/// What every `trace.*` fixture holds.
const TWO: [(u64, Op, u64, u64); 2] = [(0, Op::Read, 4096, 8192), (2000, Op::Write, 12288, 1024)];

#[test]
fn every_format_is_detected_and_gives_the_same_two_ios() {
    let files = [
        ("csv", "csv"),
        ("iolog2", "fio"),
        ("iolog3", "fio"),
        ("msr", "msr"),
        ("alibaba", "alibaba"),
        ("tencent", "tencent"),
        ("spc", "spc"),
        ("mqsim", "mqsim"),
        ("disksim", "disksim"),
        ("blkparse", "blkparse"),
        ("dxt", "darshan"),
        ("pfw", "dftracer"),
        ("strace", "strace"),
        ("cufile", "cufile-log"),
    ];
    assert!(FORMATS.iter().all(|format| files.iter().any(|(_, name)| *name == format.name)));
    for (ending, format) in files {
        let text =
            std::fs::read_to_string(format!("{}/tests/it/import/files/trace.{ending}", env!("CARGO_MANIFEST_DIR")))
                .unwrap();
        assert_eq!(detect(&text).map(|format| format.name), Some(format));
        // Tencent's clock ticks in whole seconds.
        let options = if format == "tencent" { "time_unit = 'ms'" } else { "" };
        assert_eq!(ios(&text, options).unwrap(), TWO, "{ending}");
    }
}

#[test]
fn a_table_gives_the_same_ios_however_it_was_saved() {
    for (text, options) in [
        ("My trace\n\nSize (KiB);Time [ms];OP;Offset\n8;1,5;Read;4.096\n;;;\n1;3,5;W;12.288\n", ""),
        ("time\top\toffset\tsize\n80 us\tr\t4 KiB\t8K\n2.08ms\tw\t0x3000\t1024.0\n", ""),
        ("time,op,offset,size\n2026-02-28 23:59:59.999,r,4096,8192\n2026-03-01T00:00:00.001Z,w,12288,1024\n", ""),
        ("time_us,op,offset,size\n2005,w,12288,1024\n5,r,4096,8192\n", ""),
        (
            "x 1 16 8 0\ny 0 2 24 2\n",
            "columns = '-,op,size_sectors,offset,time'\noffset_unit = 512\ntime_unit = 'ms'\nread_flag = 1",
        ),
    ] {
        assert_eq!(ios(text, options).unwrap(), TWO, "{text}");
    }
}

#[test]
fn doubtful_tables_are_refused_at_their_line() {
    for (row, cause) in [
        ("1,read,0,\"1,024\"", "thousands"),
        ("1,1,0,512", "read or a write"),
        ("1,read,0,0", "zero"),
        ("-1,read,0,512", "not a time"),
        ("1,read,1.28E+17,512", "rounded"),
        ("1,read,0,1.5", "not a size"),
        ("1,read,0", "no size"),
        ("1e15,read,0,512", "100 days"),
    ] {
        let error = ios(&format!("time_us,op,offset,size\n0,read,0,512\n{row}\n"), "").unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("trace:3"), "{error}");
    }
}

#[test]
fn a_guessed_unit_and_skipped_lines_are_told() {
    let text = "time,op,size,file\n0.5,read,512,/data/a.bin\n0.6,read,512,/data/a.idx\n0.7,trim,512,/data/a.bin\n";
    let mut reader = reader(text, "include = '/data/*.bin'").unwrap();
    assert_eq!(reader.by_ref().count(), 1);
    let warnings = reader.warnings().join("\n");
    assert!(
        warnings.contains("taken as 1 s; --time-unit") && warnings.contains("skipped 2 lines: 1 filtered"),
        "{warnings}"
    );
}

#[test]
fn sorting_agrees_with_a_sort_in_memory_and_the_window_owns_up() {
    let count = WINDOW as u64 + 2500;
    let mut rows: Vec<_> =
        (0..count).map(|n| (n * 7919 % 1000, if n % 3 == 0 { Op::Write } else { Op::Read }, n, n + 1)).collect();
    let lines = rows.iter().map(|(time, op, offset, size)| format!("{time},{op:?},{offset},{size}\n"));
    let text = "time_us,op,offset,size\n".to_owned() + &lines.collect::<String>();
    rows.sort_by_key(|row| row.0);
    assert!(ios(&text, "sort = true").unwrap() == rows);
    let mut windowed = reader(&text, "").unwrap();
    let times: Vec<Time> = windowed.by_ref().map(|record| record.unwrap().time).collect();
    assert!(times.is_sorted() && times.len() as u64 == count);
    assert!(windowed.warnings()[0].contains("--sort"));
}
