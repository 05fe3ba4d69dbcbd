//! What Ctrl-C does.

use std::sync::{Mutex, Once, PoisonError};

use crate::input::Cancel;

pub const EXIT_STATUS: u8 = 130;

static WRITING: Mutex<()> = Mutex::new(());
/// The work that the next Ctrl-C stops, in place of the process.
static STOPPABLE: Mutex<Option<Cancel>> = Mutex::new(None);

fn listen() {
    static HANDLER: Once = Once::new();
    let on_interrupt = || match replace_stoppable(None) {
        Some(work) => work.cancel(),
        None => {
            let _idle = WRITING.lock();
            std::process::exit(EXIT_STATUS.into())
        }
    };
    // Without the handler no file is harmed, so failing to set it is no reason to stop.
    HANDLER.call_once(|| drop(ctrlc::set_handler(on_interrupt)));
}

fn replace_stoppable(work: Option<Cancel>) -> Option<Cancel> {
    std::mem::replace(&mut STOPPABLE.lock().unwrap_or_else(PoisonError::into_inner), work)
}

/// Makes Ctrl-C wait while the guard lives, so that it leaves no temporary file behind.
pub fn defer() -> impl Sized {
    listen();
    WRITING.lock()
}

/// During `work`, the first Ctrl-C only cancels it. A second one ends the process.
pub fn cancelling<T>(cancel: &Cancel, work: impl FnOnce() -> T) -> T {
    replace_stoppable(Some(cancel.clone()));
    listen();
    let result = work();
    replace_stoppable(None);
    result
}
