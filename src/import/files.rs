//! Tells each file's format from its content, and gathers what the files hold.

use std::sync::Arc;

use super::jobs::JobFile;
use super::points::Measured;
use super::scenario::Parts;
use super::trace::Summary;
use super::{Imported, scenario};
use crate::formats::machine::{Survey, gdscheck, hwloc, lspci, lspci_tree, nccl, nvidia_smi};
use crate::formats::trace::{self, TraceOptions};
use crate::formats::{cufile_json, fio_job, fio_json, gdsio_job, gdsio_log, points};
use crate::input::{Error, Lines, Result, Source};

const READABLE: &str = "gdssim reads hwloc and NCCL XML, nvidia-smi topo, lspci, gdscheck -p, cufile.json, fio and gdsio \
    job files and results, and traces; name the columns of a table without a header with --columns";

/// A format that is read whole.
struct Format {
    title: &'static str,
    /// It may be pasted into one file with others that are.
    pasted: bool,
    detect: fn(&str) -> bool,
    read: fn(&Arc<Source>, &mut Gathered) -> Result<()>,
}

/// In the order in which they are tried.
const FORMATS: [Format; 13] = [
    Format {
        title: "hwloc XML",
        pasted: false,
        detect: hwloc::detect,
        read: |source, all| all.survey(source, hwloc::read(source)?),
    },
    Format {
        title: "NCCL topology XML",
        pasted: false,
        detect: nccl::detect,
        read: |source, all| all.survey(source, nccl::read(source)?),
    },
    Format {
        title: "fio results",
        pasted: false,
        detect: fio_json::detect,
        read: |source, all| all.measured.add_fio(source),
    },
    Format {
        title: "cufile.json",
        pasted: false,
        detect: cufile_json::detect,
        read: |source, all| all.parts.machine.add_cufile(source),
    },
    Format {
        title: "gdsio log",
        pasted: false,
        detect: gdsio_log::has_results,
        read: |source, all| all.measured.add_gdsio(source),
    },
    Format {
        title: "nvidia-smi topo",
        pasted: true,
        detect: nvidia_smi::detect,
        read: |source, all| all.parts.machine.matrix.read(source),
    },
    Format {
        title: "lspci tree",
        pasted: true,
        detect: lspci_tree::detect,
        read: |source, all| all.survey(source, lspci_tree::read(source)?),
    },
    Format {
        title: "lspci",
        pasted: true,
        detect: lspci::detect,
        read: |source, all| all.survey(source, lspci::read(source)?),
    },
    Format {
        title: "gdscheck",
        pasted: true,
        detect: gdscheck::detect,
        read: |source, all| all.survey(source, gdscheck::read(source)?),
    },
    Format {
        title: "gdsio job file",
        pasted: false,
        detect: gdsio_job::detect,
        read: |source, all| JobFile::of_gdsio(source, &variable).map(|file| all.parts.jobs.push(file)),
    },
    Format {
        title: "fio job file",
        pasted: false,
        detect: fio_job::detect,
        read: |source, all| JobFile::of_fio(source, &variable).map(|file| all.parts.jobs.push(file)),
    },
    Format {
        title: "points CSV",
        pasted: false,
        detect: points::detect,
        read: |source, all| all.measured.add_points(source),
    },
    Format {
        title: "gdsio log",
        pasted: false,
        detect: |text| gdsio_log::detect(text) && !gdsio_log::has_results(text),
        read: |source, all| all.measured.add_gdsio(source),
    },
];

fn variable(name: &str) -> Option<String> {
    std::env::var_os(Some(name).filter(|name| !name.is_empty() && !name.contains(['=', '\0']))?)?.into_string().ok()
}

/// What some files hold.
#[derive(Default)]
pub struct Gathered {
    parts: Parts,
    measured: Measured,
    warnings: Vec<String>,
}

impl Gathered {
    /// Reads one file. `progress` hears how much of a trace has been read, and its error ends the reading.
    pub fn add(&mut self, lines: Lines, options: &TraceOptions, progress: &dyn Fn(f64) -> Result<()>) -> Result<()> {
        let name = lines.name().to_owned();
        let is_told = options.format.is_some() || options.columns.is_some();
        let is_other = FORMATS.iter().any(|format| (format.detect)(lines.head()));
        // Other tools' output can quote cufile.log or look like a table, and a trace of calls can quote anything.
        let is_trace = trace::detect(lines.head())
            .is_some_and(|format| !is_other || ["strace", "dftracer", "fio"].contains(&format.name));
        if is_trace || is_told && !is_other {
            let summary = Summary::of(lines, options, progress)?;
            self.parts.files.push((name, summary.format));
            self.parts.traces.push(summary);
            return Ok(());
        }
        let unknown = lines.unrecognised("any format that gdssim imports").help(READABLE);
        let source = lines.into_source().map_err(|error| if is_other { error } else { unknown.clone() })?;
        self.warnings.extend(source.garbled());
        let formats: Vec<&Format> = FORMATS.iter().filter(|format| (format.detect)(&source.text)).collect();
        let first = formats.first().ok_or(unknown)?;
        for (index, format) in formats.iter().enumerate() {
            if index == 0 || first.pasted && format.pasted {
                (format.read)(&source, self)?;
                self.parts.files.push((name.clone(), format.title));
            } else if format.pasted || first.pasted {
                self.warnings
                    .push(format!("{name}: read as {}; put its {} in a file of its own", first.title, format.title));
            }
        }
        Ok(())
    }

    /// Reads the machine whose `sys` and `proc` folders are under `root`.
    #[cfg(feature = "fs")]
    pub fn add_running_system(&mut self, root: &std::path::Path) -> Result<()> {
        let name = root.join("sys").display().to_string();
        self.parts.machine.add(&name, crate::formats::machine::sysfs::read(root)?);
        self.parts.files.push((name, "sysfs"));
        Ok(())
    }

    fn survey(&mut self, source: &Source, survey: Survey) -> Result<()> {
        self.parts.machine.add(&source.name, survey);
        Ok(())
    }

    /// `topology` is the machine for jobs and traces, where no file describes one.
    pub fn finish(mut self, topology: Option<&str>) -> Result<Imported> {
        let mut imported = Imported { warnings: std::mem::take(&mut self.warnings), ..Imported::default() };
        let files: Vec<_> =
            self.parts.files.iter().map(|(file, format)| serde_json::json!({"file": file, "format": format})).collect();
        let has_work = !self.parts.jobs.is_empty() || !self.parts.traces.is_empty();
        match self.measured.first_file() {
            Some(file) if has_work || !self.parts.machine.is_empty() => {
                return Err(Error::new(format!("{file} holds results, which become a CSV and not part of a scenario"))
                    .help("import it alone, or give it and the imported machine to gdssim calibrate"));
            }
            Some(_) => self.measured.write(&mut imported),
            None => scenario::write(self.parts, topology, &mut imported)?,
        }
        imported.warnings = imported.warnings.iter().collect::<indexmap::IndexSet<_>>().into_iter().cloned().collect();
        imported.record(serde_json::json!({"files": files, "warnings": imported.warnings}));
        Ok(imported)
    }
}
