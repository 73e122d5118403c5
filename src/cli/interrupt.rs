//! Ctrl-C.

use crate::budget::Limits;
use crate::halt::Problem;
use std::sync::atomic::{AtomicBool, Ordering};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns signals into a request to stop, so that adapters are ended and reports are written.
pub fn heed(limits: Limits) -> Result<Limits, Problem> {
    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))
        .map_err(|error| Problem::new(error.to_string()))?;
    Ok(Limits { interrupted: || INTERRUPTED.load(Ordering::Relaxed), ..limits })
}

pub fn forget() {
    INTERRUPTED.store(false, Ordering::Relaxed);
}
