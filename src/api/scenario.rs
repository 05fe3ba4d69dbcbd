//! Loading a scenario, changing it, and everything that can be asked of it.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::listener::Listener;
use super::report::{Report, Subject};
use super::results::Results;
use crate::input::{Cancel, Error, Files, Item, Source, default_files};
use crate::report;
use crate::scenario::Document;
use crate::scenario::spec::FORMAT;
use crate::study::explain::explain;
use crate::study::plan::answer::Verdict;
use crate::study::plan::{DesignSearch, Watcher, check_expectations, read_expectations};
use crate::study::sweep::{Options, Sweep, all_cores, set_pinned};

const SWEEP_LEFT_OUT: &str = "the sweep is left out; choose one of its points with --set";

/// Some hardware, some jobs, and the paths to compare.
#[derive(Clone)]
pub struct Scenario {
    pub(crate) document: Document,
    /// The same without the calibrations that its file names, if it names any.
    pub(super) uncalibrated: Option<Document>,
    pub(crate) listener: Arc<dyn Listener>,
}

// A scenario is never left half changed by work that panics.
impl std::panic::UnwindSafe for Scenario {}
impl std::panic::RefUnwindSafe for Scenario {}

impl std::fmt::Debug for Scenario {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.document.fmt(f)
    }
}

impl Scenario {
    pub(crate) fn new(document: Document) -> Self {
        Self { document, uncalibrated: None, listener: Arc::new(|_| {}) }
    }

    /// Opens what `gdssim run` opens: a scenario, a machine or saved results, as a file or a built-in name.
    pub fn load(name: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open(default_files(), name.as_ref())
    }

    /// The same, where it and every file that it names come from `files`.
    pub fn load_from(files: impl Files + 'static, name: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open(Arc::new(files), name.as_ref())
    }

    /// Reads a scenario from text. The files that it names are found from the working folder.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Self::read(default_files(), &Source::inline("scenario", text))
    }

    fn open(files: Arc<dyn Files>, name: &Path) -> Result<Self, Error> {
        let source = Document::source_in(&*files, name)?;
        Self::read(files, &source)
    }

    pub(crate) fn read(files: Arc<dyn Files>, source: &Arc<Source>) -> Result<Self, Error> {
        let mut names_one = false;
        let plain = Document::parse_in(Arc::clone(&files), source, |tree| names_one = drop_calibrations(tree))?;
        if !names_one {
            return Ok(Self::new(plain));
        }
        Ok(Self { uncalibrated: Some(plain), ..Self::new(Document::parse_in(files, source, |_| {})?) })
    }

    /// Opens it without the calibration that it names, which may be a file that a fit has yet to write.
    pub(crate) fn load_uncalibrated(name: &Path) -> Result<Self, Error> {
        let source = Document::source_in(&*default_files(), name)?;
        Document::parse_in(default_files(), &source, |tree| _ = drop_calibrations(tree)).map(Self::new)
    }

    /// Changes a value as `--set` does: `value` is TOML, or a bare string. A wrong key is reported by [`Self::run`].
    pub fn set(&mut self, key: &str, value: &str) -> Result<&mut Self, Error> {
        self.assign(&format!("{key}={value}")).map(|()| self)
    }

    /// The same for `KEY=VALUE`.
    pub(crate) fn assign(&mut self, assignment: &str) -> Result<(), Error> {
        set_pinned(&mut self.document, assignment)?;
        self.uncalibrated.iter_mut().try_for_each(|document| set_pinned(document, assignment))
    }

    /// What the command would warn of on opening it, such as a name that is probably mistyped.
    pub fn warnings(&self) -> &[String] {
        &self.document.warnings
    }

    /// From now on, `progress` hears what share of long work is done, and `cancel` stops that work.
    pub fn watch(&mut self, cancel: Cancel, progress: impl Fn(f64) + Send + Sync + 'static) -> &mut Self {
        (self.document.cancel, self.listener) = (cancel, Arc::new(progress));
        self
    }

    /// Checks the scenario, and simulates every variant, sweep point and path on all cores.
    pub fn run(&self) -> Result<Results, Error> {
        self.simulate(&self.sweep(all_cores())?, Options::default())
    }

    /// Its runs, checked but not yet simulated.
    pub(crate) fn sweep(&self, threads: usize) -> Result<Sweep, Error> {
        read_expectations(&self.document)?;
        Sweep::new(&self.document, threads)
    }

    pub(crate) fn simulate(&self, sweep: &Sweep, options: Options) -> Result<Results, Error> {
        let progress = |share| self.listener.progress(share);
        let warn = |warning: &str| self.listener.warn(warning);
        let kept = |index| (options.kept)(index);
        sweep.run(&Options { progress: &progress, warn: &warn, kept: &kept, ..options }).map(Results)
    }

    /// How many targets of its `[expect]` apply to `results`, and each that they miss, in words.
    pub(crate) fn expectations(&self, results: &Results) -> Result<(usize, Vec<String>), Error> {
        let checked = check_expectations(&self.document, &results.0.runs)?;
        Ok((checked.len(), report::planning::misses(&checked, &results.0.runs)))
    }

    /// Answers its `[plan]`, as `gdssim plan` does.
    pub fn plan(&self) -> Result<Report, Error> {
        self.answer(&self.design_search(all_cores())?)
    }

    /// Its plan, checked but not yet answered.
    pub(crate) fn design_search(&self, threads: usize) -> Result<DesignSearch, Error> {
        self.whole(DesignSearch::new(&self.document, threads))
    }

    pub(crate) fn answer(&self, search: &DesignSearch) -> Result<Report, Error> {
        let watcher = Watcher {
            progress: &|share| self.listener.progress(share),
            tried: &|tried| self.listener.note(&report::planning::tried(tried)),
        };
        let answer = self.whole(search.answer(watcher))?;
        let report = Report::new(&report::planning::text(&answer), &answer);
        Ok(Report { met: answer.verdict == Verdict::Met, subject: Subject::Plan(Arc::new(answer)), ..report })
    }

    /// Each route, why it was taken, and what would help, as `gdssim explain` does.
    pub fn explain(&self) -> Result<Report, Error> {
        let warnings = Vec::from_iter(self.document.tree.get("sweep").map(|_| SWEEP_LEFT_OUT.to_owned()));
        warnings.iter().for_each(|note| self.listener.note(note));
        let explained = self.whole(explain(&self.document, &|share| self.listener.progress(share)))?;
        let json = json!({"format": FORMAT, "explanations": explained});
        Ok(Report { warnings, ..Report::new(&report::explain::explanations(&explained), &json) })
    }

    /// A study passes over runs that fail, so it may seem to end well after it was cancelled.
    pub(super) fn whole<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        self.document.cancel.check().and(result)
    }
}

/// Takes the names of calibration files out of a scenario and its variants, and says whether there were any.
fn drop_calibrations(table: &mut Item) -> bool {
    let Some(entries) = table.entries_mut() else { return false };
    let before = entries.len();
    entries.retain(|key, value| !(key.eq_ignore_ascii_case("calibration") && value.as_text().is_some()));
    let mut dropped = entries.len() < before;
    let variants = entries.iter_mut().filter(|(key, _)| key.eq_ignore_ascii_case("variant"));
    for variant in variants.filter_map(|(_, all)| all.entries_mut()).flat_map(|all| all.values_mut()) {
        dropped |= drop_calibrations(variant);
    }
    dropped
}
