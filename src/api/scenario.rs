//! Loading a scenario, changing it, and everything that can be asked of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::report::Report;
use super::results::Results;
use crate::input::{Cancel, Error, Files, Source};
use crate::report;
use crate::scenario::Document;
use crate::scenario::spec::FORMAT;
use crate::study::calibrate::{MeasuredSystem, Measurements, calibrate, read_measurements};
use crate::study::explain;
use crate::study::plan::DesignSearch;
use crate::study::plan::answer::Verdict;
use crate::study::sweep::{Options, Sweep, all_cores, set_pinned};

/// Some hardware, some jobs, and the paths to compare.
#[derive(Clone)]
pub struct Scenario {
    pub(super) document: Document,
    progress: Arc<dyn Fn(f64) + Send + Sync>,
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
    fn new(document: Document) -> Self {
        Self { document, progress: Arc::new(|_| {}) }
    }

    /// Opens what `gdssim run` opens: a scenario, a machine or saved results, as a file or a built-in name.
    pub fn load(name: impl AsRef<Path>) -> Result<Self, Error> {
        Document::open(name).map(Self::new)
    }

    /// The same, where it and every file that it names come from `files`.
    pub fn load_from(files: impl Files + 'static, name: impl AsRef<Path>) -> Result<Self, Error> {
        Document::open_in(Arc::new(files), name).map(Self::new)
    }

    /// Reads a scenario from text. The files that it names are found from the working folder.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Document::parse(&Source::inline("scenario", text)).map(Self::new)
    }

    /// Changes a value as `--set` does: `value` is TOML, or a bare string. A wrong key is reported by [`Self::run`].
    pub fn set(&mut self, key: &str, value: &str) -> Result<&mut Self, Error> {
        set_pinned(&mut self.document, &format!("{key}={value}")).map(|()| self)
    }

    /// What the command would warn of on opening it, such as a name that is probably mistyped.
    pub fn warnings(&self) -> &[String] {
        &self.document.warnings
    }

    /// From now on, `progress` hears what share of long work is done, and `cancel` stops that work.
    pub fn watch(&mut self, cancel: Cancel, progress: impl Fn(f64) + Send + Sync + 'static) -> &mut Self {
        (self.document.cancel, self.progress) = (cancel, Arc::new(progress));
        self
    }

    /// Checks the scenario, and simulates every variant, sweep point and path on all cores.
    pub fn run(&self) -> Result<Results, Error> {
        let options = Options { progress: &*self.progress, ..Options::default() };
        Sweep::new(&self.document, all_cores())?.run(&options).map(Results)
    }

    /// Answers its `[plan]`, as `gdssim plan` does.
    pub fn plan(&self) -> Result<Report, Error> {
        let answer =
            self.whole(DesignSearch::new(&self.document, all_cores()).and_then(|it| it.answer(&*self.progress)))?;
        let report = Report::new(&report::planning::text(&answer), &answer);
        Ok(Report { met: answer.verdict == Verdict::Met, plan: Some(Arc::new(answer)), ..report })
    }

    /// Each route, why it was taken, and what would help, as `gdssim explain` does.
    pub fn explain(&self) -> Result<Report, Error> {
        let explained = self.whole(explain::explain(&self.document, &*self.progress))?;
        Ok(Report::new(
            &report::explain::explanations(&explained),
            &json!({"format": FORMAT, "explanations": explained}),
        ))
    }

    /// Why a real machine differs from this one, as `gdssim explain --measured` says.
    pub fn diagnose(&self, measurements: &[impl AsRef<Path>]) -> Result<Report, Error> {
        let measured = self.measurements(measurements)?;
        let diagnosis = self.whole(explain::diagnose(&self.document, &measured))?;
        let json = json!({"format": FORMAT, "diagnosis": diagnosis});
        Ok(Report { warnings: measured.warnings, ..Report::new(&report::explain::diagnosis(&diagnosis), &json) })
    }

    /// Fits it to measurements, as `gdssim calibrate` does. The report's `file` is the calibration.
    pub fn calibrate(&self, measurements: &[impl AsRef<Path>]) -> Result<Report, Error> {
        let (mut system, mut measured) =
            (MeasuredSystem::new(self.document.clone())?, self.measurements(measurements)?);
        system.admit(&mut measured)?;
        let calibration =
            self.whole(calibrate(&system, &measured.points.iter().collect::<Vec<_>>(), &*self.progress))?;
        let text = report::calibration::calibration_report(&calibration, system.script(&measured.points)?.as_deref());
        let warnings = [measured.warnings, calibration.warnings.clone()].concat();
        Ok(Report { file: Some(calibration.toml()), warnings, ..Report::new(&text, &calibration) })
    }

    fn measurements(&self, names: &[impl AsRef<Path>]) -> Result<Measurements, Error> {
        let names: Vec<PathBuf> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        read_measurements(&**self.document.files(), &names)
    }

    /// A study passes over runs that fail, so it may seem to end well after it was cancelled.
    fn whole<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        self.document.cancel.check().and(result)
    }
}
