//! Reading other tools' files.

use std::path::Path;

use super::report::Report;
use crate::formats::trace::TraceOptions;
use crate::import::Gathered;
use crate::input::{Cancel, Error, Files, Lines};

/// Turns other tools' files into a machine, a scenario or a table of points, as `gdssim import` does.
pub fn import(files: &dyn Files, names: &[impl AsRef<Path>], cancel: &Cancel) -> Result<Report, Error> {
    let mut import = Import::default();
    for name in names {
        import.add(Lines::open(files, name.as_ref())?, &|_| cancel.check())?;
    }
    import.finish(None)
}

/// The same step by step, with what only the command can ask for.
#[derive(Default)]
pub(crate) struct Import {
    pub gathered: Gathered,
    pub traces: TraceOptions,
}

impl Import {
    pub fn add(&mut self, file: Lines, progress: &dyn Fn(f64) -> Result<(), Error>) -> Result<(), Error> {
        self.gathered.add(file, &self.traces, progress)
    }

    /// `topology` is the machine for jobs and traces, where no file describes one.
    pub fn finish(self, topology: Option<&str>) -> Result<Report, Error> {
        let imported = self.gathered.finish(topology)?;
        // Warnings quote the files, whose control characters must not reach a terminal.
        let warnings = imported.warnings.iter().map(|warning| warning.replace(char::is_control, " ")).collect();
        let report = Report::new(&imported.text, &imported.found);
        Ok(Report { file: Some(imported.text), warnings, ..report })
    }
}
