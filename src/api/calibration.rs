//! Holding a scenario against measurements: fitting it to them, and saying why they differ.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::report::{Report, Subject};
use super::scenario::Scenario;
use crate::formats::points::Point;
use crate::input::Error;
use crate::report;
use crate::scenario::spec::FORMAT;
use crate::study::calibrate::{MeasuredSystem, Measurements, calibrate, read_measurements};
use crate::study::explain::diagnose;

const WITHOUT_GDS: &str = "the log says that cuFile ran in compatibility mode, so these runs did not use GDS";

impl Scenario {
    /// Why a real machine differs from this one, as `gdssim explain --measured` says.
    pub fn diagnose(&self, measurements: &[impl AsRef<Path>]) -> Result<Report, Error> {
        let mut measured = self.measurements(measurements)?;
        measured.warnings.extend(measured.without_driver.then(|| WITHOUT_GDS.to_owned()));
        measured.warnings.iter().for_each(|warning| self.listener.warn(warning));
        let diagnosis = self.whole(diagnose(&self.document, &measured))?;
        let json = json!({"format": FORMAT, "diagnosis": diagnosis});
        Ok(Report { warnings: measured.warnings, ..Report::new(&report::explain::diagnosis(&diagnosis), &json) })
    }

    /// Fits it to measurements, as `gdssim calibrate` does. The report's `file` is the calibration. The fit starts
    /// from the description, without any calibration that the scenario's file names.
    pub fn calibrate(&self, measurements: &[impl AsRef<Path>]) -> Result<Report, Error> {
        let (mut system, mut measured) = (self.measured_system()?, self.measurements(measurements)?);
        system.admit(&mut measured)?;
        measured.warnings.iter().for_each(|warning| self.listener.warn(warning));
        let missing_runs = system.script(&measured.points)?;
        let report = self.fit(&system, &measured.points.iter().collect::<Vec<_>>(), missing_runs.as_deref())?;
        Ok(Report { warnings: [measured.warnings, report.warnings].concat(), ..report })
    }

    /// The script of the gdsio runs that a calibration needs.
    pub(crate) fn measuring_script(&self) -> Result<String, Error> {
        Ok(self.measured_system()?.script(&[])?.unwrap_or_default())
    }

    pub(crate) fn fit(&self, system: &MeasuredSystem, rows: &[&Point], script: Option<&str>) -> Result<Report, Error> {
        let calibration = self.whole(calibrate(system, rows, &|share| self.listener.progress(share)))?;
        calibration.warnings.iter().for_each(|warning| self.listener.warn(warning));
        let report = Report::new(&report::calibration::calibration_report(&calibration, script), &calibration);
        let (file, warnings) = (Some(calibration.toml()), calibration.warnings.clone());
        Ok(Report { file, warnings, subject: Subject::Calibration(Arc::new(calibration)), ..report })
    }

    fn measured_system(&self) -> Result<MeasuredSystem, Error> {
        let mut description = self.uncalibrated.as_ref().unwrap_or(&self.document).clone();
        description.cancel = self.document.cancel.clone();
        MeasuredSystem::new(description)
    }

    fn measurements(&self, names: &[impl AsRef<Path>]) -> Result<Measurements, Error> {
        let names: Vec<PathBuf> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        read_measurements(&**self.document.files(), &names)
    }
}
