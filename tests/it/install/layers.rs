//! Imports go one way.

use std::path::Path;

use crate::support::repository_file;

const LAYERS: [&str; 14] = [
    "units", "input", "formats", "engine", "topology", "path", "workload", "scenario", "sim", "import", "study",
    "report", "api", "cli",
];

fn code_in(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code_in(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path.with_extension("rs")).unwrap_or_default(),
    }
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    for (index, layer) in LAYERS.iter().enumerate() {
        let code = code_in(Path::new(&repository_file(&format!("src/{layer}"))));
        assert!(!code.is_empty(), "{layer}");
        let grouped = code.lines().filter_map(|line| line.strip_prefix("use crate::{")).collect::<String>();
        for below in &LAYERS[index + 1..] {
            assert!(!code.contains(&format!("crate::{below}")) && !grouped.contains(below), "{layer} imports {below}");
        }
    }
}
