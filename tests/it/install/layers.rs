//! Imports go one way.

use std::path::Path;

use super::imports::Modules;
use crate::support::{Sandbox, repository_file};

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

#[test]
fn the_files_of_a_folder_import_each_other_in_no_circle() {
    let circles = Modules::read(Path::new(&repository_file("src"))).imports_in_circles();
    assert_eq!(circles, [""; 0]);
}

#[test]
fn a_circle_is_found_through_groups_subfolders_and_re_exports() {
    let sandbox = Sandbox::new();
    sandbox
        .write("top/mod.rs", "mod a; mod b; mod c; mod d; pub use a::{Apple, Axe};")
        .write("top/a.rs", "use super::{b::{self, Bean}, d};")
        .write("top/b/mod.rs", "mod deep;")
        .write("top/b/deep.rs", "fn f() { crate::top::c::corn() }")
        .write("top/c.rs", "use super::Axe as Tool;")
        .write("top/d.rs", "// Unlike super::a.\n#[cfg(test)]\nmod tests { use crate::top::a; }");
    let circle = ["top/a imports top/b", "top/b imports top/c", "top/c imports top/a"];
    assert_eq!(Modules::read(&sandbox.path("")).imports_in_circles(), circle);
}
