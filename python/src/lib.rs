//! `gdssim._core`. What users see is in `python/gdssim`, and the types of this module in its `_core.pyi`.

mod waiting;

use pyo3::prelude::*;

pyo3::create_exception!(gdssim, Error, pyo3::exceptions::PyValueError, "Bad input, in the words of the command.");

fn raised(error: gdssim::Error) -> PyErr {
    Error::new_err(error.to_string())
}

#[pymodule]
mod _core {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use gdssim::glue;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::Error;
    use super::raised;
    use super::waiting::Watch;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyclass]
    struct Scenario(gdssim::Scenario);

    impl Scenario {
        fn work<T: Send>(
            &self,
            progress: &Bound<PyAny>,
            work: impl FnOnce(&gdssim::Scenario) -> Result<T, gdssim::Error> + Send,
        ) -> PyResult<T> {
            let (mut scenario, watch) = (self.0.clone(), Watch::default());
            scenario.watch(watch.cancel.clone(), watch.listener());
            watch.wait_for(progress, move || work(&scenario))?.map_err(raised)
        }
    }

    #[pymethods]
    impl Scenario {
        #[staticmethod]
        fn load(py: Python, name: PathBuf) -> PyResult<Self> {
            py.detach(|| gdssim::Scenario::load(name)).map(Self).map_err(raised)
        }

        #[staticmethod]
        fn from_toml(text: &str) -> PyResult<Self> {
            gdssim::Scenario::from_toml(text).map(Self).map_err(raised)
        }

        fn set(&mut self, key: &str, value: &str) -> PyResult<()> {
            self.0.set(key, value).map(drop).map_err(raised)
        }

        fn warnings(&self) -> Vec<String> {
            self.0.warnings().to_vec()
        }

        fn run(&self, progress: &Bound<PyAny>) -> PyResult<Results> {
            self.work(progress, gdssim::Scenario::run).map(Results)
        }

        fn missed(&self, results: &Results) -> PyResult<Vec<String>> {
            glue::missed_expectations(&self.0, &results.0).map_err(raised)
        }

        fn plan(&self, progress: &Bound<PyAny>) -> PyResult<Report> {
            self.work(progress, gdssim::Scenario::plan).map(Report)
        }

        fn explain(&self, progress: &Bound<PyAny>) -> PyResult<Report> {
            self.work(progress, gdssim::Scenario::explain).map(Report)
        }

        fn diagnose(&self, measured: Vec<PathBuf>, progress: &Bound<PyAny>) -> PyResult<Report> {
            self.work(progress, |scenario| scenario.diagnose(&measured)).map(Report)
        }

        fn calibrate(&self, measured: Vec<PathBuf>, progress: &Bound<PyAny>) -> PyResult<Report> {
            self.work(progress, |scenario| scenario.calibrate(&measured)).map(Report)
        }
    }

    #[pyclass(frozen)]
    struct Results(gdssim::Results);

    #[pymethods]
    impl Results {
        fn render(&self, py: Python, extension: &str) -> PyResult<Vec<u8>> {
            py.detach(|| glue::render_results(&self.0, extension)).map_err(raised)
        }

        fn plot(&self, py: Python, kind: &str, extension: &str) -> PyResult<Vec<u8>> {
            py.detach(|| glue::plot(&self.0, kind, extension)).map_err(raised)
        }
    }

    #[pyclass(frozen)]
    struct Report(gdssim::Report);

    #[pymethods]
    impl Report {
        fn render(&self, py: Python, extension: &str) -> PyResult<Vec<u8>> {
            py.detach(|| glue::render_report(&self.0, extension)).map_err(raised)
        }

        fn met(&self) -> bool {
            self.0.met
        }

        fn warnings(&self) -> Vec<String> {
            self.0.warnings.clone()
        }
    }

    #[pyfunction]
    fn import_files(names: Vec<PathBuf>, progress: &Bound<PyAny>) -> PyResult<Report> {
        let watch = Watch::default();
        watch.wait_for(progress, || gdssim::import(&glue::Disk, &names, &watch.cancel))?.map(Report).map_err(raised)
    }

    #[pyfunction]
    fn toml_of_json(json: &str, whole: bool) -> PyResult<String> {
        glue::toml_of_json(json, whole).map_err(raised)
    }

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| gdssim::main_of_script(arguments))
    }
}
