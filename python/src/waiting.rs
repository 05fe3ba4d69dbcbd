//! Long work on a thread of its own, while the caller's thread attends to Python.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use gdssim::Cancel;
use pyo3::prelude::*;

const TICK: Duration = Duration::from_millis(50);
/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// How far some work has got, and the means to stop it.
#[derive(Default)]
pub struct Watch {
    pub cancel: Cancel,
    /// The bits of the share that is done. Those of positive numbers sort as the numbers do.
    share: Arc<AtomicU64>,
}

impl Watch {
    pub fn listener(&self) -> impl Fn(f64) + Send + Sync + use<> {
        let done = Arc::clone(&self.share);
        move |share| {
            if share > 0.0 {
                done.fetch_max(share.min(1.0).to_bits(), Ordering::Relaxed);
            }
        }
    }

    /// Does `work` without the GIL. Python sees Ctrl-C only on the caller's thread, so that one waits in short steps
    /// and calls `progress`. An exception from either cancels the work.
    pub fn wait_for<T: Send>(&self, progress: &Bound<PyAny>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
        let (py, caller, ended) = (progress.py(), thread::current(), AtomicBool::new(false));
        thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                let result = work();
                ended.store(true, Ordering::Relaxed);
                caller.unpark();
                result
            })?;
            let mut attended = Ok(());
            while attended.is_ok() && !ended.load(Ordering::Relaxed) && !worker.is_finished() {
                py.detach(|| thread::park_timeout(TICK));
                let share = f64::from_bits(self.share.load(Ordering::Relaxed));
                attended = py.check_signals().and_then(|()| progress.call1((share,)).map(drop));
            }
            if attended.is_err() {
                self.cancel.cancel();
            }
            let result = py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            attended.map(|()| result)
        })
    }
}
