//! The matrices of `nvidia-smi topo -m`, `-mp` and `-nvme`, raw or pasted among other text.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::survey::Kind;
use crate::input::{Line, Result, Source};

/// The most rows or columns.
const MAX_DEVICES: usize = 256;
/// nvidia-smi's words for the PCIe distances, nearest first.
pub const DISTANCES: [&str; 5] = ["PIX", "PXB", "PHB", "NODE", "SYS"];

#[derive(Clone, Debug, Default)]
pub struct Member {
    pub kind: Kind,
    /// What the legend calls it.
    pub label: Option<String>,
    pub cpus: Option<String>,
    pub numa: Option<u32>,
    /// Its own memory is a NUMA node, as on Grace.
    pub has_memory_node: bool,
}

/// Everything that the tables say. Pairs are places in `members`, the lower first.
#[derive(Clone, Debug, Default)]
pub struct Matrix {
    pub members: IndexMap<String, Member>,
    /// Places in [`DISTANCES`].
    pub distances: BTreeMap<(usize, usize), usize>,
    pub nvlinks: BTreeMap<(usize, usize), u32>,
    /// Some table was not made with `-mp`, which hides NVLink.
    pub shows_nvlink: bool,
    pub warnings: Vec<String>,
}

enum Cell {
    Same,
    Distance(usize),
    Nvlinks(u32),
    /// An entry of the `-p2p` matrix, or a distance that the driver does not know.
    Other,
}

fn cell(word: &str) -> Option<Cell> {
    match word.to_ascii_uppercase().as_str() {
        "X" => Some(Cell::Same),
        "SOC" => Some(Cell::Distance(DISTANCES.len() - 1)),
        "OK" | "NS" | "CNS" | "GNS" | "TNS" | "U" | "N/A" | "ERR" => Some(Cell::Other),
        word => {
            let links = word
                .strip_prefix("NV")
                .and_then(|count| count.parse::<u8>().ok())
                .map(|count| Cell::Nvlinks(count.into()));
            links.or(DISTANCES.iter().position(|known| *known == word).map(Cell::Distance))
        }
    }
}

fn kind_of(name: &str) -> Kind {
    match name.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_uppercase().as_str() {
        "GPU" => Kind::Gpu,
        "NVME" => Kind::Nvme,
        _ => Kind::Nic,
    }
}

/// The words of a line, without underlining, even where a paste has mangled its escape character.
fn words(line: &str, commas: bool) -> Vec<String> {
    let plain = ["\\x1b", "\\033", "\\u001b", "^[", "[4m", "[0m", "<u>", "</u>"]
        .iter()
        .fold(line.to_owned(), |line, code| line.replace(code, " "));
    let parts = plain.split(|c: char| !c.is_ascii_graphic() || "|;\"*`".contains(c) || commas && c == ',');
    parts.filter(|word| !word.is_empty()).take(2 * MAX_DEVICES).map(str::to_owned).collect()
}

struct Header<'a> {
    line: Line<'a>,
    columns: Vec<String>,
    has_numa: bool,
    commas: bool,
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic)
        && word.contains(|c: char| c.is_ascii_digit())
        && cell(word).is_none()
        && !word.contains(':')
}

fn columns_of(line: &str) -> Option<Vec<String>> {
    let lower = line.to_ascii_lowercase();
    if !lower.contains("gpu") && !lower.contains("nvme") {
        return None;
    }
    let words = words(line, true);
    let first = words.iter().position(|word| is_name(word) && kind_of(word) != Kind::Nic)?;
    let count = words[first..].iter().take_while(|word| is_name(word)).count();
    let after = words.get(first + count).map(|word| word.to_ascii_uppercase());
    after
        .is_none_or(|word| word.starts_with("CPU") || word.starts_with("NUMA"))
        .then(|| words[first..first + count].to_vec())
}

/// The row's name, and the words after it.
fn row_of(line: &str, commas: bool) -> Option<(String, Vec<String>)> {
    let mut words = words(line, commas);
    let name = words.windows(2).position(|pair| is_name(&pair[0]) && cell(&pair[1]).is_some())?;
    let rest = words.split_off(name + 1);
    Some((words.pop()?, rest))
}

pub fn detect(text: &str) -> bool {
    let lines = || text.lines().filter(|line| line.contains(char::is_alphabetic));
    let mut pairs = lines().zip(lines().skip(1).chain([""]));
    pairs
        .any(|(line, next)| columns_of(line).is_some_and(|_| line.contains("Affinity") || row_of(next, true).is_some()))
}

impl Matrix {
    /// Adds the tables of one file. Several files may each give a table of the same machine.
    pub fn read(&mut self, source: &Arc<Source>) -> Result<()> {
        let mut lines = source.lines().filter(|line| line.text.contains(char::is_alphabetic)).peekable();
        let (mut pcie_only, mut other_matrix) = (false, None);
        while let Some(line) = lines.next() {
            pcie_only = if line.text.contains("nvidia-smi") { line.text.contains("-mp") } else { pcie_only };
            let Some(columns) = columns_of(line.text) else {
                self.legend(line.text);
                continue;
            };
            let header = Header {
                line,
                columns,
                has_numa: line.text.to_lowercase().contains("numa affinity"),
                commas: line.text.contains(','),
            };
            let mut rows = Vec::new();
            while let Some((line, (name, words))) =
                lines.peek().and_then(|line| Some((*line, row_of(line.text, header.commas)?)))
            {
                rows.push((line, name, words));
                lines.next();
            }
            if rows.iter().any(|(_, _, words)| {
                words.iter().any(|word| ["OK", "NS", "CNS", "GNS", "TNS"].contains(&word.as_str()))
            }) {
                other_matrix = Some(line);
            } else if !rows.is_empty() || line.text.contains("Affinity") {
                self.table(&header, &rows)?;
                self.shows_nvlink |= !pcie_only && kind_of(&header.columns[0]) == Kind::Gpu;
            }
        }
        match other_matrix.filter(|_| self.members.is_empty()) {
            Some(line) => {
                Err(line.error("this is the matrix of peer access, not of the topology").help("run nvidia-smi topo -m"))
            }
            None => Ok(()),
        }
    }

    fn legend(&mut self, line: &str) {
        if let [name, label] = &words(line, false)[..]
            && let Some(member) =
                name.strip_suffix(':').and_then(|name| self.members.get_mut(&name.to_ascii_uppercase()))
        {
            member.label = Some(label.clone());
        }
    }

    fn member(&mut self, name: &str, line: &Line) -> Result<usize> {
        let kind = kind_of(name);
        let label = (kind == Kind::Nic && !name.to_ascii_uppercase().starts_with("NIC")).then(|| name.to_owned());
        let entry = self.members.entry(name.to_ascii_uppercase());
        let index = entry.index();
        entry.or_insert(Member { kind, label, ..Member::default() });
        if index >= MAX_DEVICES {
            return Err(line.error(format!("the matrix has more devices than the limit of {MAX_DEVICES}")));
        }
        Ok(index)
    }

    fn table(&mut self, header: &Header, rows: &[(Line, String, Vec<String>)]) -> Result<()> {
        let columns: Vec<usize> =
            header.columns.iter().map(|name| self.member(name, &header.line)).collect::<Result<_>>()?;
        for (line, name, words) in rows {
            let cells: Vec<Cell> = words.iter().take(columns.len()).map_while(|word| cell(word)).collect();
            let more = words
                .get(columns.len())
                .is_some_and(|word| matches!(cell(word), Some(Cell::Distance(_) | Cell::Nvlinks(_) | Cell::Same)));
            if cells.len() < columns.len() || more {
                let message =
                    format!("the row of {name} does not have one distance for each of the {} columns", columns.len());
                return Err(line
                    .error(message)
                    .help("it is cut short or wrapped; save it with nvidia-smi topo -m > topo.txt"));
            }
            let row = self.member(name, line)?;
            for (cell, column) in cells.into_iter().zip(&columns).filter(|(_, column)| **column != row) {
                let pair = (row.min(*column), row.max(*column));
                match cell {
                    Cell::Distance(distance) => _ = self.distances.entry(pair).or_insert(distance),
                    Cell::Nvlinks(links) => _ = self.nvlinks.insert(pair, links),
                    Cell::Same | Cell::Other => {}
                }
            }
            self.members[row].locate(&words[columns.len()..], header);
        }
        let has_row = |column: &&String| rows.iter().any(|(_, name, _)| name.eq_ignore_ascii_case(column));
        let last = rows.last().map_or(header.line, |(line, ..)| *line);
        match header.columns.iter().filter(|column| kind_of(column) != Kind::Nvme).find(|column| !has_row(column)) {
            Some(gpu) if kind_of(gpu) == Kind::Gpu && !rows.iter().any(|(_, name, _)| kind_of(name) == Kind::Nvme) => {
                Err(last
                    .error(format!("the matrix ends before the row of {gpu}"))
                    .help("it is truncated; paste all of it"))
            }
            Some(other) if kind_of(other) == Kind::Nic => {
                self.warnings.push(last.remark(format!(
                    "the matrix ends before the row of {other}, so distances between NICs are assumed"
                )));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

impl Member {
    /// Reads the affinity columns.
    fn locate(&mut self, words: &[String], header: &Header) {
        let number = |place: usize| crate::formats::text::leading_number(words.get(place)?)?.try_into().ok();
        if number(0).is_some() {
            self.cpus = words.first().cloned();
        }
        if header.has_numa && !header.commas {
            // An affinity that spans nodes, such as `0-1`, names none.
            self.numa = self.numa.or(number(1).filter(|_: &u32| !words[1].contains('-')));
            self.has_memory_node |= number(2).is_some();
        }
    }
}
