//! The machine that imported jobs run on.

use std::sync::Arc;

use crate::input::{Error, Result, Source};
use crate::scenario::Document;
use crate::topology::Machine;

pub struct Site {
    pub machine: Arc<Machine>,
    /// The names of one node's GPUs, in order.
    pub gpus: Vec<String>,
    /// How many GPUs all the nodes have.
    pub all_gpus: u32,
}

impl Site {
    /// That of a scenario's `text`, which has no jobs yet.
    pub fn of(text: &str) -> Result<Self> {
        let topology = Document::parse(&Source::inline("the imported scenario", text))?.topology()?;
        let group = topology.groups.iter().find(|group| !group.machine.gpus.is_empty());
        let group = group.ok_or_else(|| {
            Error::new("the jobs need a GPU, and the machine has none").help("give another machine with --topology")
        })?;
        let node = match group.name.as_str() {
            "" => String::new(),
            name => format!("{name}{}.", if group.numbered { "0" } else { "" }),
        };
        Ok(Self {
            machine: Arc::clone(&group.machine),
            gpus: group.machine.gpus.iter().map(|gpu| format!("{node}{}", group.machine[*gpu].name)).collect(),
            all_gpus: topology.groups.iter().map(|group| group.count * group.machine.gpus.len() as u32).sum(),
        })
    }
}
