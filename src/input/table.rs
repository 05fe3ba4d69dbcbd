//! Tables as spreadsheets and people save them: any separator, quotes, title rows and decimal commas.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::error::{Error, Result};
use super::source::{Origin, Source};

/// How far down a table may start, and how many rows are looked at to tell its decimal mark.
const LOOK_AHEAD_ROWS: usize = 200;

/// The most cells in a row. What follows them stays in the last.
const MAX_COLUMNS: usize = 1024;
/// The most rows of a table that is read whole.
const MAX_ROWS: usize = 100_000;

/// The cells of one row. It is reused from row to row.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    text: String,
    spans: Vec<Range<usize>>,
}

impl Cells {
    /// A cell without the blanks round it. Past the end of the row, it is empty.
    pub fn get(&self, column: usize) -> &str {
        self.spans.get(column).map_or("", |span| &self.text[span.clone()])
    }

    /// The number of cells up to the last that is not empty.
    pub fn width(&self) -> usize {
        (0..self.spans.len()).rfind(|column| !self.get(*column).is_empty()).map_or(0, |last| last + 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.get(column))
    }

    /// An empty row, the rule under a Markdown header, or a comment that is not a spreadsheet's `#VALUE!`.
    pub fn is_filler(&self) -> bool {
        let is_error = |cell: &str| {
            cell == "#N/A"
                || cell.ends_with(['!', '?']) && !cell.contains(' ')
                || cell.bytes().all(|byte| byte == b'#') && self.width() > 1
        };
        self.get(0).starts_with('#') && !is_error(self.get(0))
            || self.iter().all(|cell| cell.bytes().all(|byte| b"-:=".contains(&byte)))
    }

    /// The cells as column names: `Time (µs)` gives `time_us`.
    pub fn names(&self) -> Vec<String> {
        self.iter().map(column_name).collect()
    }
}

pub fn column_name(cell: &str) -> String {
    let lower = cell.to_lowercase().replace(['\u{b5}', '\u{3bc}', '\u{fffd}'], "u").replace('%', " pct");
    lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// How a table separates its cells and writes its numbers.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    separator: char,
    /// The decimal mark, if the first rows show it.
    decimal: Option<char>,
}

/// The first row of a table, below any title.
pub struct Start {
    pub dialect: Dialect,
    /// How many lines come before it.
    pub line: usize,
    pub cells: Cells,
}

impl Dialect {
    /// Finds the first row of `text` that `is_start` accepts under some separator.
    pub fn find(text: &str, is_start: impl Fn(&Cells) -> bool) -> Option<Start> {
        let mut cells = Cells::default();
        for (line, row) in
            text.lines().enumerate().take(LOOK_AHEAD_ROWS).filter(|(_, row)| row.len() <= 64 * MAX_COLUMNS)
        {
            // The rarer separators go first, because commas may be decimal ones. A blank stands for any run of blanks.
            for separator in [';', '\t', '|', ',', ' '] {
                let mut dialect = Self { separator, decimal: None };
                if dialect.split(row, &mut cells) && is_start(&cells) {
                    dialect.decimal = dialect.decimal_mark(text.lines().skip(line));
                    return Some(Start { dialect, line, cells });
                }
            }
        }
        None
    }

    fn decimal_mark<'a>(self, rows: impl Iterator<Item = &'a str>) -> Option<char> {
        let mut cells = Cells::default();
        let (mut point, mut comma) = (false, false);
        for row in rows.take(LOOK_AHEAD_ROWS) {
            self.split(row, &mut cells);
            for cell in cells.iter().filter(|cell| cell.bytes().all(|byte| b"0123456789.,-".contains(&byte))) {
                let groups_with = |mark: char| {
                    cell.matches(mark).count() > 1 && cell.split(mark).skip(1).all(|group| group.len() == 3)
                };
                point |= certain_decimal(cell) == Some('.') || groups_with(',');
                comma |= certain_decimal(cell) == Some(',') || groups_with('.');
            }
        }
        (point != comma).then_some(if point { '.' } else { ',' })
    }

    /// Splits `row` into `cells`. Returns false if it ends inside quotes.
    pub fn split(self, row: &str, cells: &mut Cells) -> bool {
        cells.text.clear();
        cells.spans.clear();
        let blanks = self.separator == ' ';
        let ends_cell = |c: char| if blanks { c.is_whitespace() } else { c == self.separator };
        let mut rest = row;
        loop {
            rest = rest.trim_start_matches(|c: char| c == ' ' || blanks && c.is_whitespace());
            let start = cells.text.len();
            while let Some(quoted) = rest.strip_prefix('"') {
                let Some((inside, after)) = quoted.split_once('"') else { return false };
                cells.text.push_str(inside);
                cells.text.extend(after.starts_with('"').then_some('"'));
                rest = after;
            }
            let split = rest.split_once(ends_cell).filter(|_| cells.spans.len() < MAX_COLUMNS);
            let (cell, after) = split.map_or((rest, None), |(cell, after)| (cell, Some(after)));
            cells.text.push_str(cell);
            let whole = &cells.text[start..];
            let first = cells.text.len() - whole.trim_start().len();
            cells.spans.push(first..first + whole.trim().len());
            let Some(after) = after else { return true };
            rest = after;
        }
    }

    /// A numeric cell with a decimal point and no thousands separators.
    pub fn plain(self, cell: &str) -> Result<Cow<'_, str>> {
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        if cell
            .split_once('.')
            .filter(|_| self.decimal == Some('.'))
            .map_or(is_digits(cell), |(whole, fraction)| is_digits(whole) && is_digits(fraction))
        {
            return Ok(cell.into());
        }
        let bare = cell
            .replace([' ', '\u{a0}', '\u{fffd}', '\u{202f}', '\u{2009}', '\'', '\u{2019}', '_'], "")
            .replace('\u{2212}', "-");
        let marks = bare.matches(['.', ',']).count();
        let decimal = match (certain_decimal(&bare), self.decimal) {
            (Some(mark), _) => mark,
            _ if marks > 1 && bare.contains('.') => ',',
            (_, Some(mark)) if marks == 1 => mark,
            // Semicolons are the separator where the point marks thousands.
            _ if marks == 1 && (bare.contains(',') || self.separator == ';') => {
                return Err(Error::new(format!("the mark in `{cell}` could be for decimals or for thousands"))
                    .help("use no thousands separator, and write decimals with a point and other than three digits"));
            }
            _ => '.',
        };
        let (whole, fraction) = bare.split_once(decimal).unwrap_or((&bare, ""));
        if !whole.split(['.', ',']).skip(1).all(|group| group.len() == 3) {
            return Err(not_a_number(cell));
        }
        let point = if fraction.is_empty() { "" } else { "." };
        Ok(format!("{}{point}{fraction}", whole.replace(['.', ','], "")).into())
    }

    pub fn number(self, cell: &str) -> Result<f64> {
        self.plain(cell)?.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| not_a_number(cell))
    }
}

fn not_a_number(cell: &str) -> Error {
    Error::new(format!("`{cell}` is not a number"))
}

/// The decimal mark of `number`, unless it has none or the mark could separate thousands.
fn certain_decimal(number: &str) -> Option<char> {
    let at = number.rfind(['.', ','])?;
    let (whole, mark, fraction) =
        (number[..at].trim_start_matches('-'), number.as_bytes()[at] as char, &number[at + 1..]);
    let could_group = fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    (!could_group && !whole.contains(mark)).then_some(mark)
}

/// A table with a header, read whole.
pub struct Table {
    pub dialect: Dialect,
    pub columns: Vec<String>,
    pub header: Origin,
    pub rows: Vec<(Cells, Origin)>,
}

impl Table {
    /// Reads the table under the first row whose column names `is_header` accepts, if there is one.
    pub fn read(source: &Arc<Source>, is_header: impl Fn(&[String]) -> bool) -> Result<Option<Self>> {
        let Some(start) = Dialect::find(&source.text, |cells| is_header(&cells.names())) else { return Ok(None) };
        let mut lines = source.lines().skip(start.line);
        let header = lines.next().map(|line| line.origin()).unwrap_or_default();
        let mut table = Self { dialect: start.dialect, columns: start.cells.names(), header, rows: Vec::new() };
        while let Some(line) = lines.next() {
            let (mut row, mut cells) = (line.text.to_owned(), Cells::default());
            let mut continuations = lines.by_ref().take(LOOK_AHEAD_ROWS);
            while !table.dialect.split(&row, &mut cells) {
                row.push('\n');
                row += continuations.next().ok_or_else(|| line.origin().place(open_quote()))?.text;
            }
            if cells.width() > table.columns.len() && !cells.is_filler() {
                return Err(line.origin().place(too_wide(cells.width(), table.columns.len())));
            }
            if table.rows.len() == MAX_ROWS {
                return Err(line.error(format!("the table has more rows than the limit of {MAX_ROWS}")));
            }
            if !cells.is_filler() && cells.names() != table.columns {
                table.rows.push((cells, line.origin()));
            }
        }
        Ok(Some(table))
    }

    /// The place of the column called `name`.
    pub fn column(&self, name: &str) -> Result<Option<usize>> {
        let mut places = (0..self.columns.len()).filter(|place| self.columns[*place] == name);
        match (places.next(), places.next()) {
            (_, Some(_)) => Err(self.header.error(format!("two columns are called `{name}`")).help("rename one")),
            (place, None) => Ok(place),
        }
    }
}

pub fn open_quote() -> Error {
    Error::new("a quote is opened and never closed").help("close it, and double any quote inside a cell")
}

pub fn too_wide(cells: usize, columns: usize) -> Error {
    Error::new(format!("the row has {cells} cells, but the table has {columns} columns"))
        .help("quote a cell that holds the separator, such as a number with a decimal comma")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Result<Vec<f64>> {
        let table =
            Table::read(&Source::inline("t", text), |names| names.iter().any(|name| name == "rate_us"))?.unwrap();
        let column = table.column("rate_us")?.unwrap();
        table.rows.iter().map(|(cells, _)| table.dialect.number(cells.get(column))).collect()
    }

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        for text in [
            "name,rate_us\na,1.5\nb,1024\nc,2.125",
            "Results, March\n\nName;Rate (\u{b5}s);\n\"a;\"\"x\"\"\nb\";1,5;\n;;\nb;1.024;\nc;2,125;\n",
            "name\tRATE_US\na\t1.5\nb\t1,024\nname\tRATE_US\nc\t2.125\n",
            "| name | rate us |\n|---|--:|\n| a | 1.5 |\n| b | 1 024 |\n| c | 2.125 |\n",
            "name   rate_us\n a  1.5\n b  1024\n c  2.125\n",
        ] {
            assert_eq!(numbers(text).unwrap(), [1.5, 1024.0, 2.125], "{text}");
        }
    }

    #[test]
    fn doubtful_cells_are_refused_with_the_cause() {
        for (row, cause) in [
            ("a,\"1,024\"", "thousands"),
            ("a,1,5", "3 cells"),
            ("#REF!,x", "number"),
            ("\"a,1", "quote"),
            ("a,1.2.3", "number"),
        ] {
            assert!(numbers(&format!("name,rate_us\n{row}")).unwrap_err().message().contains(cause), "{row}");
        }
    }
}
