//! The one reader of traces that are tables.

use super::column::{Column, Role, TICK, guessed_time};
use super::format::Parser;
use super::number::{self, MICROSECOND, MILLISECOND, NANOSECOND, SECOND, Stamp};
use super::options::TraceOptions;
use super::options::Unit;
use super::sink::{Io, Sink};
use crate::input::table::{Cells, Dialect, Start, open_quote, too_wide};
use crate::input::{Error, FromItem, Located, Result};
use crate::units::{Bytes, Op, Time};

/// The most lines that the quoted cells of one row go on over.
const MAX_ROW_LINES: u64 = 8;

pub fn op_named(word: &str) -> Option<Op> {
    let among = |names: [&str; 4]| names.iter().any(|name| word.eq_ignore_ascii_case(name));
    if among(["r", "read", "rd", "get"]) {
        Some(Op::Read)
    } else {
        among(["w", "write", "wr", "put"]).then_some(Op::Write)
    }
}

pub struct Columns {
    dialect: Dialect,
    /// The line of the header, or of the first row if there is none.
    first_line: u64,
    header: Vec<String>,
    places: [Option<usize>; Role::WORDS.len()],
    time_unit: Time,
    latency_unit: Time,
    offset_unit: Bytes,
    size_unit: Bytes,
    read_flag: Option<u32>,
    row: Cells,
    /// A row that ended inside quotes, and its first line.
    unfinished: Option<(String, u64)>,
    stream: String,
    /// Where the next I/O starts, in a table without offsets.
    position: Bytes,
}

impl Columns {
    pub fn new(
        head: &str,
        start: &Start,
        header: Vec<String>,
        columns: &[Column],
        read_flag: Option<u32>,
        options: &TraceOptions,
        sink: &mut Sink,
    ) -> Result<Self> {
        let places = places(columns)?;
        let column = |role: Role| places[role as usize].map(|place| columns[place]).unwrap_or_default();
        let time_unit = match (given(&options.time_unit).or(column(Role::Time).time_unit), places[Role::Time as usize])
        {
            (Some(unit), _) => unit,
            (None, Some(place)) => infer_time_unit(head, start, place, sink),
            (None, None) => {
                sink.warn("there is no time column, so every I/O is issued as soon as its thread is free");
                MICROSECOND
            }
        };
        if places[Role::Offset as usize].is_none() {
            sink.warn("there is no offset column, so the I/Os are taken as sequential");
        }
        Ok(Self {
            dialect: start.dialect,
            first_line: start.line as u64 + 1,
            header,
            places,
            time_unit,
            latency_unit: column(Role::Latency).time_unit.unwrap_or(time_unit),
            offset_unit: given(&options.offset_unit).or(column(Role::Offset).byte_unit).unwrap_or(Bytes(1)),
            size_unit: given(&options.size_unit).or(column(Role::Size).byte_unit).unwrap_or(Bytes(1)),
            read_flag,
            row: Cells::default(),
            unfinished: None,
            stream: String::new(),
            position: Bytes::ZERO,
        })
    }

    fn cell(&self, role: Role) -> Option<&str> {
        self.places[role as usize].map(|place| self.row.get(place))
    }

    /// The number in a cell, and any unit of its own.
    fn quantity<'a, T: FromItem>(&self, role: Role, cell: &'a str, unit: T) -> Result<(std::borrow::Cow<'a, str>, T)> {
        if cell.is_empty() {
            return Err(Error::new(format!("the row has no {role}")).help("fill it in, or remove the row"));
        }
        if cell.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok((cell.into(), unit));
        }
        let digits = cell.trim_end_matches(char::is_alphabetic);
        let unit = if digits.len() == cell.len() || digits.is_empty() {
            unit
        } else {
            T::from_item(&format!("1 {}", &cell[digits.len()..]).as_str().into())?
        };
        if let Some((mantissa, exponent)) = digits.split_once('E')
            && exponent.parse().is_ok_and(|exponent: usize| exponent > mantissa.len().max(10))
        {
            return Err(Error::new(format!("a spreadsheet has rounded `{cell}`"))
                .help("format the column as whole numbers, and save it again"));
        }
        Ok((if digits.is_empty() { cell.into() } else { self.dialect.plain(digits)? }, unit))
    }

    fn time(&self, role: Role, cell: &str, unit: Time) -> Result<Stamp> {
        if let Some(stamp) = cell.contains(':').then(|| number::date_and_time(cell)).flatten() {
            return Ok(stamp);
        }
        let (digits, unit) = self.quantity(role, cell, unit)?;
        number::stamp(&digits, unit)
    }

    fn bytes(&self, role: Role, cell: &str, unit: Bytes) -> Result<Bytes> {
        if let Some(count) = cell.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()) {
            return number::bytes(&count.to_string(), unit);
        }
        let (digits, unit) = self.quantity(role, cell, unit)?;
        number::bytes(&digits, unit)
    }

    /// The operation, or `None` for one that moves no data.
    fn op(&self) -> Result<Option<Op>> {
        let cell = self.cell(Role::Op).unwrap_or("");
        match (op_named(cell), cell.parse::<u32>(), self.read_flag) {
            (Some(op), ..) => Ok(Some(op)),
            (_, Ok(flag), Some(read)) if flag == read => Ok(Some(Op::Read)),
            (_, Ok(0 | 1), Some(_)) | (_, Ok(_), Some(2..)) => Ok(Some(Op::Write)),
            (_, Ok(_), None) => Err(Error::new(format!("`{cell}` could mean a read or a write"))
                .help("write read and write, or give the number of a read with --read-flag (`read_flag`)")),
            _ if ["trim", "discard", "flush", "sync", "fsync", "open", "close"]
                .contains(&cell.to_lowercase().as_str()) =>
            {
                Ok(None)
            }
            _ if cell.is_empty() => {
                Err(Error::new("the row has no op").help("write read or write, or remove a row of units or totals"))
            }
            _ => Err(Error::new(format!("`{cell}` is not an operation")).help("write read or write")),
        }
    }

    fn gpu(&self) -> Result<Option<u32>> {
        let number = |cell: &str| {
            let digits = cell.trim_start_matches(char::is_alphabetic).trim_end_matches(".0");
            digits.parse().map_err(|_| Error::new(format!("`{cell}` is not a GPU")).help("number the GPUs from 0"))
        };
        self.cell(Role::Gpu).map(number).transpose()
    }

    fn emit(&mut self, op: Op, sink: &mut Sink) -> Result<()> {
        let time = self.cell(Role::Time).map_or(Ok(0), |cell| self.time(Role::Time, cell, self.time_unit))?;
        let offset = self
            .cell(Role::Offset)
            .map_or(Ok(self.position), |cell| self.bytes(Role::Offset, cell, self.offset_unit))?;
        let size = self.bytes(Role::Size, self.cell(Role::Size).unwrap_or(""), self.size_unit)?;
        if size == Bytes::ZERO && self.cell(Role::Device).is_none() {
            return Err(Error::new("the size is zero").help("give a size above zero, or remove the row"));
        }
        let latency = self.cell(Role::Latency).and_then(|cell| self.time(Role::Latency, cell, self.latency_unit).ok());
        let gpu = self.gpu()?;
        self.position = offset + size;
        let mut stream = std::mem::take(&mut self.stream);
        stream.clear();
        stream.extend(self.cell(Role::Gpu).into_iter().flat_map(|gpu| [gpu, "/"]));
        stream += self.cell(Role::Thread).or(self.cell(Role::Device)).unwrap_or("0");
        self.stream = stream;
        let file = self.cell(Role::File).or(self.cell(Role::Device)).unwrap_or("");
        let latency = latency.and_then(|latency| latency.try_into().ok()).map(Time);
        sink.io(Io { time, op, offset, size, stream: &self.stream, file, gpu, latency })
    }
}

impl Parser for Columns {
    fn line(&mut self, line: &str, sink: &mut Sink) -> Result<()> {
        let joined = self.unfinished.take().map(|(start, number)| (format!("{start}\n{line}"), number));
        let (line, start) = joined.as_ref().map_or((line, sink.line), |(row, number)| (row, *number));
        let closed = self.dialect.split(line, &mut self.row);
        if self.row.is_filler() && closed || sink.line == self.first_line && !self.header.is_empty() {
            return Ok(());
        }
        // A row with this many numbers is a damaged I/O, not a title.
        let numbers = || self.row.iter().filter(|cell| cell.starts_with(|c: char| c.is_ascii_digit())).count();
        if sink.line < self.first_line && (!self.header.is_empty() || numbers() < 3) {
            return sink.skip("above the table");
        }
        if !closed {
            self.unfinished = Some((line.to_owned(), start));
            return if sink.line - start < MAX_ROW_LINES { Ok(()) } else { self.finish(sink) };
        }
        if !self.header.is_empty() && self.row.width() > self.header.len() {
            return Err(too_wide(self.row.width(), self.header.len()));
        }
        match self.op() {
            Ok(Some(op)) => self.emit(op, sink),
            Ok(None) => sink.skip("with an operation that moves no data"),
            Err(_) if self.row.names() == self.header => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn finish(&mut self, _: &mut Sink) -> Result<()> {
        let Some((_, start)) = self.unfinished else { return Ok(()) };
        Err(open_quote().help(format!("close the quote of line {start}, and double any quote inside a cell")))
    }
}

fn places(columns: &[Column]) -> Result<[Option<usize>; Role::WORDS.len()]> {
    let mut places = [None; Role::WORDS.len()];
    for (place, role) in columns.iter().enumerate().filter_map(|(place, column)| Some((place, column.role?))) {
        if let Some(other) = places[role as usize].replace(place) {
            let message = format!("columns {} and {} could both be the {role}", other + 1, place + 1);
            return Err(Error::new(message).help("rename one, or choose with --columns (`columns`)"));
        }
    }
    match [Role::Op, Role::Size].into_iter().find(|role| places[*role as usize].is_none()) {
        Some(role) => Err(Error::new(format!("the table has no `{role}` column"))
            .help("name its columns like time_us,op,offset,size")),
        None => Ok(places),
    }
}

fn given<T: Copy>(unit: &Option<Located<Unit<T>>>) -> Option<T> {
    unit.as_ref().map(|unit| unit.0)
}

/// A present-day date shows its unit by its size. Otherwise decimals suggest seconds, and whole numbers microseconds.
fn infer_time_unit(head: &str, start: &Start, place: usize, sink: &mut Sink) -> Time {
    let mut row = Cells::default();
    let number =
        |line| start.dialect.split(line, &mut row).then(|| start.dialect.number(row.get(place)).ok()).flatten();
    let times: Vec<f64> = head.lines().skip(start.line).take(1000).filter_map(number).collect();
    let Some(first) = times.first() else { return SECOND };
    let dated = [SECOND, MILLISECOND, MICROSECOND, NANOSECOND]
        .into_iter()
        .find(|unit| (1e9..2.5e9).contains(&(first * unit.as_secs())));
    let unit = match dated {
        Some(unit) => unit,
        None if (1.2e17..1.5e17).contains(first) => TICK,
        None if times.iter().any(|time| time.fract() != 0.0) => SECOND,
        None => MICROSECOND,
    };
    sink.warn(guessed_time(Some(unit)));
    unit
}
