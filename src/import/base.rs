//! The machine that imported jobs or settings are laid over.

use super::page::Entry;
use crate::input::{Error, Result};
use crate::scenario::Document;
use crate::topology::catalogue;

/// The machine that stands in where the files describe none.
pub struct Base<'a> {
    pub name: &'a str,
    pub chosen: bool,
}

impl Base<'_> {
    /// The line that names it, if it opens.
    pub fn entry(&self, key: &str) -> Result<Entry> {
        Document::open(self.name)?.topology()?;
        let file = || {
            std::path::absolute(self.name).map_err(|cause| Error::new(format!("cannot find {}: {cause}", self.name)))
        };
        let name =
            if catalogue::machine(self.name).is_some() { self.name.to_owned() } else { file()?.display().to_string() };
        Ok(Entry::new(key, name).note(if self.chosen {
            ""
        } else {
            "assumed: also import the output of lstopo --of xml, or give --topology"
        }))
    }
}
