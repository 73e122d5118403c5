//! The time and memory that one job may use.

use crate::halt::{Halt, Result};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

pub const MOST_THREADS: usize = 64;
const USUAL_MEMORY: u64 = 4 << 30;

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
    /// The bytes in use now.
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

impl Limits {
    /// What suits this machine.
    pub fn usual() -> Limits {
        let memory = available_memory().map_or(USUAL_MEMORY, |all| USUAL_MEMORY.min(all / 2));
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Limits {
            memory: memory.try_into().unwrap_or(usize::MAX),
            threads,
            allocated: resident_bytes,
            ..Limits::default()
        }
    }
}

fn available_memory() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let total = Some(system.total_memory()).filter(|&total| total > 0)?;
    Some(system.cgroup_limits().map_or(total, |limits| limits.total_memory.min(total)))
}

/// For a process whose allocator does not count. Asking the system is slow, so an answer is kept a while.
fn resident_bytes() -> usize {
    const FRESH: Duration = Duration::from_millis(50);
    static LATEST: Mutex<Option<(Instant, usize)>> = Mutex::new(None);
    let ask = || {
        let (mut system, own) = (System::new(), sysinfo::get_current_pid().ok()?);
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[own]),
            false,
            ProcessRefreshKind::nothing().without_tasks().with_memory(),
        );
        system.process(own)?.memory().try_into().ok()
    };
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    latest.take_if(|(asked, _)| asked.elapsed() > FRESH);
    latest.get_or_insert_with(|| (Instant::now(), ask().unwrap_or(0))).1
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
