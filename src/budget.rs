//! The time and memory that one job may use.

use crate::halt::{Halt, Result};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Option<Duration>,
    /// In bytes.
    pub memory: usize,
    /// How many steps of the design a solver search follows.
    pub depth: usize,
    pub threads: usize,
    /// Whether a search may leave out states that cannot change its verdict.
    pub reduces: bool,
    /// Is told how many states a search has found.
    pub progress: fn(u64),
    /// The bytes in use now. Only the program can know, because it owns the allocator.
    pub allocated: fn() -> usize,
    /// True once the user has asked to stop.
    pub interrupted: fn() -> bool,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            timeout: None,
            memory: usize::MAX,
            depth: 12,
            threads: 1,
            reduces: true,
            progress: |_| {},
            allocated: || 0,
            interrupted: || false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Budget {
    limits: Limits,
    started: Instant,
    /// Calls of `tick` left before the next look at the clock.
    countdown: u32,
}

impl Budget {
    pub fn new(limits: Limits) -> Budget {
        Budget { limits, started: Instant::now(), countdown: 0 }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Cheap enough for inner loops.
    #[inline]
    pub fn tick(&mut self) -> Result<()> {
        if self.countdown == 0 {
            self.countdown = 256;
            return self.reserve(0);
        }
        self.countdown -= 1;
        Ok(())
    }

    /// Checks every limit, counting `bytes` that the caller is about to allocate.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        if (self.limits.interrupted)() {
            return Err(Halt::limit("interrupted"));
        }
        if (self.limits.allocated)().saturating_add(bytes) > self.limits.memory {
            let mebibytes = self.limits.memory >> 20;
            return Err(Halt::limit(format!("reached the memory limit of {mebibytes} MiB (see --memory)")));
        }
        match self.limits.timeout {
            Some(timeout) if self.started.elapsed() > timeout => {
                Err(Halt::limit(format!("reached the time limit of {timeout:?} (see --timeout)")))
            }
            _ => Ok(()),
        }
    }
}
