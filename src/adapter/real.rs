//! Stamps lines as they arrive, on a thread that does nothing else.

use super::lines::{Lines, Next};
use crate::halt::{Halt, Result};
use std::collections::VecDeque;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// More lines than this in one period are a flood.
const MOST_LINES: usize = 10_000;
const PERIOD: Duration = Duration::from_millis(100);

pub struct Arrival {
    pub stamp: Instant,
    /// `None` for the end of the output.
    pub line: Option<String>,
}

#[derive(Default)]
struct Queue {
    arrivals: VecDeque<Arrival>,
    broken: Option<Halt>,
}

pub struct Inbox(Arc<(Mutex<Queue>, Condvar)>);

impl Inbox {
    pub fn new<R: Read + AsRawFd + Send + 'static>(mut lines: Lines<R>) -> Inbox {
        let inbox = Inbox(Arc::default());
        let shared = Inbox(inbox.0.clone());
        std::thread::spawn(move || {
            let (mut period_start, mut count) = (Instant::now(), 0);
            loop {
                let next = lines.next(None);
                // Stamped under the lock, so a reader that finds nothing knows that nothing came.
                let mut queue = shared.lock();
                let stamp = Instant::now();
                (period_start, count) =
                    if stamp - period_start > PERIOD { (stamp, 1) } else { (period_start, count + 1) };
                let goes_on = match next {
                    Ok(_) if count > MOST_LINES || queue.arrivals.len() > 100 * MOST_LINES => {
                        queue.broken = Some(Halt::error(format!(
                            "the adapter floods: it wrote more than {MOST_LINES} lines in {PERIOD:?}"
                        )));
                        false
                    }
                    Ok(next) => {
                        let line = if let Next::Line(text) = next { Some(text) } else { None };
                        queue.arrivals.push_back(Arrival { stamp, line });
                        queue.arrivals.back().is_some_and(|last| last.line.is_some())
                    }
                    Err(halt) => {
                        queue.broken = Some(halt);
                        false
                    }
                };
                drop(queue);
                shared.0.1.notify_one();
                if !goes_on || Arc::strong_count(&shared.0) == 1 {
                    return;
                }
            }
        });
        inbox
    }

    /// The oldest arrival, waiting at most `patience` for one.
    pub fn next(&self, patience: Duration) -> Result<Option<Arrival>> {
        Ok(self.wait(patience)?.arrivals.pop_front())
    }

    /// All arrivals, waiting at most `patience` for one, and an instant before which no other came.
    pub fn drain(&self, patience: Duration) -> Result<(Vec<Arrival>, Instant)> {
        let mut queue = self.wait(patience)?;
        Ok((queue.arrivals.drain(..).collect(), Instant::now()))
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(&self, patience: Duration) -> Result<MutexGuard<'_, Queue>> {
        let waited = self.0.1.wait_timeout_while(self.lock(), patience, |queue| {
            queue.arrivals.is_empty() && queue.broken.is_none()
        });
        let queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        queue.broken.clone().map_or(Ok(queue), Err)
    }
}
