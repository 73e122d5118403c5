//! The real clock of one run, and how long the machine kept the tester from running.

use crate::time::Time;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A thread sleeps for this long again and again. What it oversleeps is a stall.
const NAP: Duration = Duration::from_millis(1);

struct Naps {
    last_woke: Instant,
    longest: Duration,
}

pub struct Stopwatch {
    /// Time 0.
    pub started: Instant,
    naps: Arc<Mutex<Naps>>,
}

impl Stopwatch {
    pub fn start() -> Stopwatch {
        let started = Instant::now();
        let naps = Arc::new(Mutex::new(Naps { last_woke: started, longest: NAP }));
        let owner = Arc::downgrade(&naps);
        std::thread::spawn(move || {
            while let Some(naps) = owner.upgrade() {
                std::thread::sleep(NAP);
                let (mut naps, now) = (naps.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
                *naps = Naps { last_woke: now, longest: naps.longest.max(now - naps.last_woke) };
            }
        });
        Stopwatch { started, naps }
    }

    pub fn time(&self, instant: Instant) -> Time {
        Time::from_duration(instant.saturating_duration_since(self.started))
    }

    pub fn now(&self) -> Time {
        self.time(Instant::now())
    }

    pub fn instant(&self, time: Time) -> Instant {
        self.started + time.duration()
    }

    /// The longest so far, which may still be going on.
    pub fn stall(&self) -> Time {
        let naps = self.naps.lock().unwrap_or_else(PoisonError::into_inner);
        Time::from_duration(naps.longest.max(naps.last_woke.elapsed()) - NAP)
    }
}
