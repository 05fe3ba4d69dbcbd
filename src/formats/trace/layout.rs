//! What the columns of a table mean: from its header, from the user, or from a well-known block trace's layout.

use super::column::{Column, Role, guessed_time};
use super::columns::Columns;
use super::format::{Format, Parser};
use super::options::TraceOptions;
use super::sink::Sink;
use crate::input::table::{Cells, Dialect, Start, column_name};
use crate::input::{Error, Result, suggest};

/// A block trace's fixed layout.
struct Preset {
    /// As a header would name them, with their units.
    columns: &'static [&'static str],
    read_flag: Option<u32>,
    /// A column name that only this trace's header has, where someone has added one.
    marks: &'static [&'static str],
    /// What tells its rows from others of the same shape.
    fits: fn(&Cells) -> bool,
    /// What the format leaves open.
    guess: Option<Guess>,
}

enum Guess {
    TimeUnit,
    OffsetUnit,
}

macro_rules! preset {
    ($name:literal, $title:literal, $preset:expr) => {{
        const PRESET: Preset = $preset;
        Format {
            name: $name,
            title: $title,
            grouped: false,
            detect: |head| PRESET.detect(head),
            start: |head, options, sink| PRESET.start(head, options, sink),
        }
    }};
}

const PLAIN: Preset = Preset { columns: &[], read_flag: None, marks: &[], fits: |_| true, guess: None };
const SIMULATOR: Preset = Preset { read_flag: Some(1), guess: Some(Guess::TimeUnit), ..PLAIN };

pub const MSR: Format = preset!(
    "msr",
    "MSR Cambridge block trace",
    Preset {
        columns: &["time_ticks", "-", "device", "op", "offset", "size", "latency_ticks"],
        marks: &["disknumber", "disk_number"],
        fits: |row| row.width() == 7,
        ..PLAIN
    }
);
pub const ALIBABA: Format = preset!(
    "alibaba",
    "Alibaba block trace",
    Preset { columns: &["device", "op", "offset", "size", "time_us"], fits: |row| row.width() == 5, ..PLAIN }
);
pub const TENCENT: Format = preset!(
    "tencent",
    "Tencent CBS block trace",
    Preset {
        columns: &["time_s", "offset_sectors", "size_sectors", "op", "device"],
        read_flag: Some(0),
        marks: &["volumeid", "volume_id"],
        fits: |row| row.width() == 5 && row.get(0).len() == 10 && row.get(0).starts_with('1'),
        ..PLAIN
    }
);
pub const SPC: Format = preset!(
    "spc",
    "SPC block trace",
    Preset {
        columns: &["device", "offset_sectors", "size", "op", "time_s"],
        marks: &["asu"],
        guess: Some(Guess::OffsetUnit),
        ..PLAIN
    }
);
pub const MQSIM: Format = preset!(
    "mqsim",
    "MQSim block trace",
    Preset {
        columns: &["time_ns", "device", "offset_sectors", "size_sectors", "op"],
        fits: |row| row.width() == 5 && !row.get(0).contains(['.', ',']),
        ..SIMULATOR
    }
);
pub const DISKSIM: Format = preset!(
    "disksim",
    "DiskSim block trace",
    Preset {
        columns: &["time_ms", "device", "offset_sectors", "size_sectors", "op"],
        fits: |row| row.width() == 5,
        ..SIMULATOR
    }
);
pub const CSV: Format =
    Format { name: "csv", title: "CSV trace", grouped: false, detect: |head| header(head).is_some(), start };

impl Preset {
    fn roles(&self) -> Vec<Column> {
        self.columns.iter().map(|name| Column::named(name)).collect()
    }

    fn detect(&self, head: &str) -> bool {
        let roles = self.roles();
        let fits = |row: &Cells| is_row(row, &roles, self.read_flag.is_some()) && (self.fits)(row);
        let marked = |header: Start| header.cells.names().iter().any(|name| self.marks.contains(&name.as_str()));
        let Some(first) = Dialect::find(head, fits).filter(|_| header(head).is_none_or(marked)) else { return false };
        // One row can fit by chance, and a later one can be damaged.
        let mut row = Cells::default();
        let rows = head.lines().skip(first.line).take(100);
        let votes = rows.filter_map(|line| {
            let is_row = first.dialect.split(line, &mut row) && !row.is_filler();
            is_row.then(|| fits(&row))
        });
        let (fitting, all) = votes.fold((0, 0), |(fitting, all), fits| (fitting + usize::from(fits), all + 1));
        first.line < 20 && all - fitting <= 1 + all / 10
    }

    fn start(&self, head: &str, options: &TraceOptions, sink: &mut Sink) -> Result<Box<dyn Parser>> {
        match self.guess {
            Some(Guess::TimeUnit) if options.time_unit.is_none() => sink.warn(guessed_time(self.roles()[0].time_unit)),
            Some(Guess::OffsetUnit) if options.offset_unit.is_none() => {
                sink.warn("offsets are taken as 512-byte blocks; --offset-unit (`offset_unit`) overrides that");
            }
            _ => {}
        }
        headless(head, self.roles(), options.read_flag.or(self.read_flag), options, sink)
    }
}

fn is_row(row: &Cells, columns: &[Column], numeric_op: bool) -> bool {
    let is_number = |cell: &str| {
        cell.starts_with(|c: char| c.is_ascii_digit())
            && !cell.contains(|c: char| c.is_alphabetic() && !"eE".contains(c))
    };
    columns.iter().enumerate().all(|(place, column)| match column.role {
        Some(Role::Op) if numeric_op => matches!(row.get(place), "0" | "1"),
        Some(Role::Op) => super::columns::op_named(row.get(place)).is_some(),
        Some(Role::Time | Role::Offset | Role::Size) => is_number(row.get(place)),
        _ => true,
    })
}

/// The first row that names a size and two other columns of a trace, or an operation.
fn header(head: &str) -> Option<Start> {
    Dialect::find(head, |cells| {
        let roles: Vec<Role> = cells.names().iter().filter_map(|name| Column::named(name).role).collect();
        // Words of a sentence, or of another tool's output, are not a header.
        roles.contains(&Role::Size)
            && (roles.contains(&Role::Op) || roles.len() > 2)
            && 3 * roles.len() >= cells.width()
            && !cells.iter().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()) || cell.ends_with(':'))
    })
    .filter(|start| start.line < 20)
}

fn start(head: &str, options: &TraceOptions, sink: &mut Sink) -> Result<Box<dyn Parser>> {
    if let Some(names) = &options.columns {
        let column = |name: &str| match Column::named(&column_name(name)) {
            Column { role: None, .. } if !column_name(name).is_empty() => Err(names
                .origin
                .error(format!("`{name}` is not a column"))
                .help(suggest(name, Role::WORDS.iter().map(|word| word.0)))),
            column => Ok(column),
        };
        let columns = names.iter().flat_map(|list| list.split(',')).map(column).collect::<Result<_>>()?;
        return headless(head, columns, options.read_flag, options, sink);
    }
    let header = header(head).ok_or_else(|| {
        Error::new("the table has no header")
            .help("add one such as time_us,op,offset,size, or give --columns (`columns`)")
    })?;
    sink.line = header.line as u64 + 1;
    let names = header.cells.names();
    let columns: Vec<Column> = names.iter().map(|name| Column::named(name)).collect();
    let unused: Vec<&str> = names
        .iter()
        .zip(&columns)
        .filter(|(name, column)| column.role.is_none() && !name.is_empty())
        .map(|(name, _)| name.as_str())
        .collect();
    if !unused.is_empty() {
        sink.warn(format!("these columns are not used: {}", unused.join(", ")));
    }
    Ok(Box::new(Columns::new(head, &header, names, &columns, options.read_flag, options, sink)?))
}

fn headless(
    head: &str,
    columns: Vec<Column>,
    read_flag: Option<u32>,
    options: &TraceOptions,
    sink: &mut Sink,
) -> Result<Box<dyn Parser>> {
    let first =
        Dialect::find(head, |row| is_row(row, &columns, false) || is_row(row, &columns, true)).ok_or_else(|| {
            Error::new("no row fits the columns").help("check --format or --columns (`format`, `columns`)")
        })?;
    Ok(Box::new(Columns::new(head, &first, Vec::new(), &columns, read_flag, options, sink)?))
}
