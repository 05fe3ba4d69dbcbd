//! Who hears how long work goes.

/// What it hears in words is in the report too, or says how the work goes. So most callers need only the progress.
pub(crate) trait Listener: Send + Sync {
    /// `share` of the work is done.
    fn progress(&self, share: f64);

    fn note(&self, _message: &str) {}

    fn warn(&self, _message: &str) {}
}

impl<F: Fn(f64) + Send + Sync> Listener for F {
    fn progress(&self, share: f64) {
        self(share);
    }
}
