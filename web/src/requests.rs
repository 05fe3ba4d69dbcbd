//! What the page can ask of the simulator. `page/types.d.ts` has the same shapes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use gdssim::{Cancel, Results, Scenario, glue};
use serde::Deserialize;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What errors call the editor's text.
const SCENARIO_FILE: &str = "scenario.toml";

/// Those of the last run, for downloads.
static RESULTS: Mutex<Option<Results>> = Mutex::new(None);

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "lowercase")]
enum Request {
    List,
    Inspect { draft: Draft },
    Run { draft: Draft, lesson: Option<String> },
    Import { files: Vec<(String, String)> },
    Render { extension: String },
}

/// A scenario as the page holds it.
#[derive(Default, Deserialize)]
struct Draft {
    toml: String,
    /// Keys and values, as `--set` takes them.
    changes: Vec<(String, String)>,
    /// The names and contents of the files that it names.
    files: Vec<(String, String)>,
}

fn in_memory(files: &[(String, String)]) -> HashMap<PathBuf, Vec<u8>> {
    files.iter().map(|(name, text)| (name.into(), text.clone().into())).collect()
}

impl Draft {
    fn open(&self) -> Result<Scenario> {
        let mut files = in_memory(&self.files);
        files.insert(SCENARIO_FILE.into(), self.toml.clone().into());
        let mut scenario = Scenario::load_from(files, SCENARIO_FILE)?;
        for (key, value) in &self.changes {
            scenario.set(key, value)?;
        }
        Ok(scenario)
    }
}

pub fn answer(request: &[u8], progress: fn(f64)) -> Result<Value> {
    match serde_json::from_slice(request)? {
        Request::List => Ok(json!(glue::built_ins()?)),
        Request::Inspect { draft } => inspect(&draft),
        Request::Run { draft, lesson } => run(&draft, lesson.as_deref(), progress),
        Request::Import { files } => import(&files),
        Request::Render { extension } => {
            let results = RESULTS.lock()?;
            Ok(json!(glue::render_results(results.as_ref().ok_or("nothing has been run")?, &extension)?))
        }
    }
}

fn inspect(draft: &Draft) -> Result<Value> {
    let scenario = draft.open()?;
    // Unchanged, it keeps its comments.
    let toml = if draft.changes.is_empty() { draft.toml.clone() } else { glue::scenario_toml(&scenario)? };
    Ok(json!({"controls": glue::controls(&scenario)?, "toml": toml, "warnings": scenario.warnings()}))
}

fn run(draft: &Draft, lesson: Option<&str>, progress: fn(f64)) -> Result<Value> {
    let results = draft.open()?.watch(Cancel::default(), progress).run()?;
    let page = match lesson {
        Some(lesson) => glue::lesson_page(&results, lesson)?,
        None => String::from_utf8(glue::render_results(&results, "html")?)?,
    };
    *RESULTS.lock()? = Some(results);
    Ok(page.into())
}

fn import(files: &[(String, String)]) -> Result<Value> {
    let names: Vec<_> = files.iter().map(|(name, _)| name).collect();
    let report = gdssim::import(&in_memory(files), &names, &Cancel::default())?;
    let toml = glue::render_report(&report, "toml")
        .map_err(|_| "these are measurements, not a machine or a workload: `gdssim calibrate` takes them")?;
    let toml = String::from_utf8(toml)?;
    // A trace is replayed from its file. The others have been turned into the scenario.
    let is_named =
        |name: &str| toml.lines().any(|line| !line.starts_with('#') && line.contains(&json!(name).to_string()));
    let files: Vec<_> = files.iter().filter(|(name, _)| is_named(name)).cloned().collect();
    let draft = Draft { toml, files, ..Draft::default() };
    let drives = draft.open().ok().and_then(|scenario| glue::missing_drives(&scenario).ok()).unwrap_or_default();
    Ok(json!({"toml": draft.toml, "files": draft.files, "drives": drives, "warnings": report.warnings}))
}
