//! The traces of all the sessions of a run, kept on disk until the run is over.

use crate::eval::Evaluator;
use crate::halt::{Halt, Result};
use crate::online::Recorder;
use std::fs::File;
use std::io::{BufWriter, Read, Seek};
use std::sync::{Mutex, PoisonError};

/// The jobs of a suite share one.
pub struct Journal(Mutex<Pages>);

struct Pages {
    file: BufWriter<File>,
    /// Where each session ends.
    ends: Vec<u64>,
}

fn lost(error: std::io::Error) -> Halt {
    Halt::error(format!("cannot keep the run in a temporary file: {error}"))
}

impl Journal {
    pub fn new() -> Result<Journal> {
        Ok(Journal(Mutex::new(Pages {
            file: BufWriter::new(tempfile::tempfile().map_err(lost)?),
            ends: Vec::new(),
        })))
    }

    pub(in crate::online) fn add(&self, eval: &Evaluator<'_>, trace: &mut Recorder) -> Result<()> {
        let Pages { file, ends } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        trace.write(eval, file).and_then(|()| file.stream_position()).map(|end| ends.push(end)).map_err(lost)
    }

    pub(super) fn for_each_session(self, mut read: impl FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
        let Pages { mut file, ends } = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut start = 0;
        for end in ends {
            file.seek(std::io::SeekFrom::Start(start)).map_err(lost)?;
            read(&mut file.get_mut().take(end - std::mem::replace(&mut start, end)))?;
        }
        Ok(())
    }
}
