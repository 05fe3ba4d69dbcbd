//! Standard output for results, and standard error for everything else. Neither panics on a closed pipe.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

use crate::api::{Listener, Report, Scenario};
use crate::input::{Error, Result};

/// Prints a result. Styles are dropped unless it goes to a terminal that wants colour.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        // The reader has seen enough, as `head` does.
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the output: {cause}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(|cause| Error::new(cause.to_string()))?;
    print(&(json + "\n"))
}

pub fn print_report(report: &Report, as_json: bool) -> Result<()> {
    if as_json { print(&(report.to_json() + "\n")) } else { print(&report.styled) }
}

fn tell(word: &str, colour: AnsiColor, message: &dyn Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    // With standard error gone, there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{word}:{style:#} {message}");
}

pub fn note(message: impl Display) {
    tell("note", AnsiColor::Cyan, &message);
}

pub fn warn(message: impl Display) {
    tell("warning", AnsiColor::Yellow, &message);
}

pub fn error(error: &Error) {
    tell("error", AnsiColor::Red, error);
}

/// A progress bar that shows only on a terminal, and only once the work has taken a while.
pub struct Progress(ProgressBar);

impl Progress {
    const STEPS: u64 = 1000;
    const QUIET_FOR: Duration = Duration::from_millis(700);

    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left").expect("the template is valid");
        Self(ProgressBar::new(Self::STEPS).with_style(style))
    }

    /// `share` of the work is done.
    pub fn set(&self, share: f64) {
        if self.0.elapsed() > Self::QUIET_FOR {
            self.0.set_position((share * Self::STEPS as f64) as u64);
        }
    }
}

impl Listener for Progress {
    fn progress(&self, share: f64) {
        self.set(share);
    }

    fn note(&self, message: &str) {
        self.0.suspend(|| note(message));
    }

    fn warn(&self, message: &str) {
        self.0.suspend(|| warn(message));
    }
}

/// A copy of `scenario` whose work shows on standard error. The bar goes when the copy does.
pub fn watched(scenario: &Scenario) -> Scenario {
    let mut watched = scenario.clone();
    watched.listener = Arc::new(Progress::new());
    watched
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
