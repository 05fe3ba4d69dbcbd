//! What a run of fio was asked to do: its command, a job file above it, and the jobs that it announces.

use super::fio::Options;
use crate::formats::command::Command;

/// The most sections of one run that are remembered.
const MAX_SECTIONS: usize = 512;

#[derive(Clone)]
pub struct Section {
    pub name: String,
    /// Its reporting group.
    pub group: u64,
    pub options: Options,
}

impl Section {
    pub fn clones(&self) -> u32 {
        self.options.count("numjobs").unwrap_or(1)
    }
}

#[derive(Default)]
pub struct Plan {
    pub global: Options,
    written: Vec<Section>,
    /// The last of `written` takes the options that follow.
    is_open: bool,
    announced: Vec<Section>,
    /// The command has picked these of the job file's sections.
    picked: Vec<String>,
    pub has_command: bool,
    /// A job file or a command shows its options, and fio's defaults stand for the others.
    pub is_written: bool,
}

impl Plan {
    pub fn obey(&mut self, command: &Command) {
        (self.has_command, self.is_open) = (true, false);
        for (name, value) in &command.options {
            match name.as_str() {
                "name" => self.open(value),
                "section" => self.picked.push(value.clone()),
                name => self.set(name, value),
            }
        }
        // A command with no job file shows every option.
        if command.has(&["name"]) && self.global.get("direct").is_none() {
            self.global.set("direct", "0");
        }
    }

    pub fn open(&mut self, name: &str) {
        (self.is_written, self.is_open) = (true, !name.eq_ignore_ascii_case("global"));
        if self.is_open && self.written.len() < MAX_SECTIONS {
            self.written.push(Section { name: name.to_owned(), group: 0, options: Options::default() });
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        match self.written.last_mut().filter(|_| self.is_open) {
            Some(section) if name == "name" => section.name = value.to_owned(),
            Some(section) => section.options.set(name, value),
            None => self.global.set(name, value),
        }
    }

    pub fn announce(&mut self, section: Section) {
        self.announced.extend(Some(section).filter(|_| self.announced.len() < MAX_SECTIONS));
    }

    pub fn is_announced(&self) -> bool {
        !self.announced.is_empty()
    }

    /// Takes it for a run with O_DIRECT if nothing says, and tells whether it did so.
    pub fn assume_direct(&mut self) -> bool {
        let is_silent = |options: &Options| options.get("direct").is_none();
        let is_untold = is_silent(&self.global) && self.written.iter().all(|section| is_silent(&section.options));
        if is_untold {
            self.global.set("direct", "1");
        }
        is_untold
    }

    /// The sections that ran, in order, each with all its options.
    pub fn sections(&self) -> Vec<Section> {
        let is_picked = |section: &&Section| self.picked.is_empty() || self.picked.contains(&section.name);
        let mut written = Vec::<Section>::new();
        for section in self.written.iter().filter(is_picked) {
            let options = self.global.under(&section.options);
            let is_apart = options.is_on("stonewall") || options.is_on("new_group");
            let group = written.last().map_or(0, |last| last.group + u64::from(is_apart));
            written.push(Section { name: section.name.clone(), group, options });
        }
        let Some(first) = self.announced.first() else { return written };
        // The announcements of the sections before it were cut off.
        let mut sections =
            Vec::from_iter(written.drain(..written.iter().position(|it| it.name == first.name).unwrap_or(0)));
        for section in &self.announced {
            // A name in a command can be a shell's variable.
            let place = written.iter().position(|own| own.name == section.name || own.name.contains('$'));
            let own = place.map(|place| written.remove(place));
            let options = own.as_ref().map_or(&self.global, |own| &own.options).under(&section.options);
            sections.push(Section { options, ..section.clone() });
        }
        sections
    }
}
