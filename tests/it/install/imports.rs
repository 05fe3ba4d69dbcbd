//! Which modules of a source tree import which.

use std::collections::BTreeMap;
use std::path::Path;

use petgraph::algo::has_path_connecting;
use petgraph::graph::DiGraph;

/// The parts of a path from the crate's root.
type Name = Vec<String>;

/// Each module, with every path that its code mentions outside comments and tests.
#[derive(Default)]
pub struct Modules(BTreeMap<Name, Vec<Name>>);

impl Modules {
    pub fn read(root: &Path) -> Self {
        let mut modules = Self::default();
        modules.add_folder(root, &[]);
        modules
    }

    fn add_folder(&mut self, folder: &Path, name: &[String]) {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_string_lossy().into_owned();
            let own = if stem == "mod" { name.to_vec() } else { [name, std::slice::from_ref(&stem)].concat() };
            match path.extension() {
                _ if stem == "tests" => {}
                None => self.add_folder(&path, &own),
                Some(ending) if ending == "rs" => {
                    let paths = paths_in(&std::fs::read_to_string(&path).unwrap());
                    self.0.insert(own.clone(), paths.iter().map(|path| from_root(&own, path)).collect());
                }
                Some(_) => {}
            }
        }
    }

    /// The module that defines what `path` names, even where a folder passes it on.
    fn home<'a>(&'a self, path: &'a [String]) -> &'a [String] {
        let depth = (1..=path.len()).take_while(|&depth| self.0.contains_key(&path[..depth])).count();
        let (module, item) = (&path[..depth], path.get(depth));
        let is_from_inside = |other: &&Name| {
            other.starts_with(module) && other.len() > depth + 1 && self.0.contains_key(&other[..=depth])
        };
        let source = self.0.get(module).into_iter().flatten().filter(is_from_inside).find(|other| other.last() == item);
        source.map_or(module, |source| self.home(source))
    }

    /// The imports between a folder's files or subfolders that lead back to where they start.
    pub fn imports_in_circles(&self) -> Vec<String> {
        let mut graph = DiGraph::<&[String], ()>::new();
        let nodes: BTreeMap<_, _> = self.0.keys().map(|name| (&name[..], graph.add_node(name))).collect();
        for (from, paths) in &self.0 {
            for to in paths.iter().map(|path| self.home(path)) {
                if let Some(parting) = from.iter().zip(to).position(|(a, b)| a != b) {
                    graph.update_edge(nodes[&from[..=parting]], nodes[&to[..=parting]], ());
                }
            }
        }
        let imports = graph.edge_indices().filter_map(|edge| graph.edge_endpoints(edge));
        imports
            .filter(|&(from, to)| has_path_connecting(&graph, to, from, None))
            .map(|(from, to)| format!("{} imports {}", graph[from].join("/"), graph[to].join("/")))
            .collect()
    }
}

fn from_root(module: &[String], path: &[String]) -> Name {
    match path[0].as_str() {
        "crate" => path[1..].to_vec(),
        "self" => [module, &path[1..]].concat(),
        "super" => from_root(&module[..module.len() - 1], &path[1..]),
        _ => [module, path].concat(),
    }
}

/// Every path of several parts, with groups such as `a::{b, c}` written out.
fn paths_in(source: &str) -> Vec<Name> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<_> = code.lines().map(|line| line.split("//").next().unwrap()).collect();
    let code = code.join(" ").replace("::", " :: ").replace('{', " { ").replace('}', " } ");
    let words = code.split(|letter: char| !letter.is_alphanumeric() && !"_:{}".contains(letter));
    // Each open brace has the path that leads to it, which is empty unless it opens a group.
    let (mut paths, mut open, mut path, mut goes_on) = (Vec::new(), Vec::<Name>::new(), Name::new(), false);
    for word in words.filter(|word| !word.is_empty()) {
        match (word, goes_on) {
            ("::", _) => {}
            ("{", true) => open.push(std::mem::take(&mut path)),
            (_, true) => path.push(word.to_owned()),
            (_, false) => {
                paths.push(std::mem::take(&mut path));
                match word {
                    "{" => open.push(Name::new()),
                    "}" => drop(open.pop()),
                    _ => path = open.last().into_iter().flatten().cloned().chain([word.to_owned()]).collect(),
                }
            }
        }
        goes_on = word == "::";
    }
    paths.into_iter().chain([path]).filter(|path| path.len() > 1).collect()
}
