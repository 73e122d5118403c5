//! Stamps what arrives from a system, on threads that do nothing else.

use crate::halt::{Halt, Result};
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// More arrivals than this in one period are a flood.
const MOST_ARRIVALS: usize = 10_000;
const PERIOD: Duration = Duration::from_millis(100);
/// A sleep ends too late for a planned input, so the last of the wait is spent awake.
const VIGIL: Duration = Duration::from_millis(1);

pub struct Arrival<T> {
    pub stamp: Instant,
    pub item: T,
}

struct Queue<T> {
    arrivals: VecDeque<Arrival<T>>,
    broken: Option<Halt>,
}

pub struct Inbox<T>(Arc<(Mutex<Queue<T>>, Condvar)>);

impl<T: Send + 'static> Inbox<T> {
    pub fn new() -> Inbox<T> {
        Inbox(Arc::new((Mutex::new(Queue { arrivals: VecDeque::new(), broken: None }), Condvar::new())))
    }

    /// Calls `next` on a thread of its own, for as long as it says that more may follow.
    pub fn feed(&self, mut next: impl FnMut() -> Result<(T, bool)> + Send + 'static) {
        let owner = Arc::downgrade(&self.0);
        std::thread::spawn(move || {
            let (mut period_start, mut count, mut goes_on) = (Instant::now(), 0, true);
            while goes_on {
                let next = next();
                let Some(inbox) = owner.upgrade().map(Inbox) else { return };
                // Stamped under the lock, so a reader that finds nothing knows that nothing came.
                let mut queue = inbox.lock();
                let stamp = Instant::now();
                (period_start, count) =
                    if stamp - period_start > PERIOD { (stamp, 1) } else { (period_start, count + 1) };
                match next {
                    Ok(_) if count > MOST_ARRIVALS || queue.arrivals.len() > 100 * MOST_ARRIVALS => {
                        queue.broken = Some(Halt::error(format!(
                            "the adapter floods: it wrote more than {MOST_ARRIVALS} lines in {PERIOD:?}"
                        )))
                    }
                    Ok((item, more)) => {
                        queue.arrivals.push_back(Arrival { stamp, item });
                        goes_on = more;
                    }
                    Err(halt) => queue.broken = Some(halt),
                }
                goes_on &= queue.broken.is_none();
                drop(queue);
                inbox.0.1.notify_one();
            }
        });
    }

    /// The oldest arrival, waiting at most `patience` for one.
    pub fn next(&self, patience: Duration) -> Result<Option<Arrival<T>>> {
        Ok(self.wait(patience)?.arrivals.pop_front())
    }

    /// All arrivals, waiting at most `patience` for one, and an instant before which no other came.
    pub fn drain(&self, patience: Duration) -> Result<(Vec<Arrival<T>>, Instant)> {
        let mut queue = self.wait(patience)?;
        Ok((queue.arrivals.drain(..).collect(), Instant::now()))
    }

    /// Returns true as soon after `end` as it can, unless something arrives first.
    pub fn is_empty_until(&self, end: Instant) -> Result<bool> {
        loop {
            let left = end.saturating_duration_since(Instant::now());
            let queue = if left > VIGIL { self.wait(left - VIGIL)? } else { self.lock() };
            if left.is_zero() || !queue.arrivals.is_empty() {
                return Ok(queue.arrivals.is_empty());
            }
            drop(queue);
            (0..64).for_each(|_| std::hint::spin_loop());
        }
    }

    fn lock(&self) -> MutexGuard<'_, Queue<T>> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(&self, patience: Duration) -> Result<MutexGuard<'_, Queue<T>>> {
        let waited = self.0.1.wait_timeout_while(self.lock(), patience, |queue| {
            queue.arrivals.is_empty() && queue.broken.is_none()
        });
        let queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        queue.broken.clone().map_or(Ok(queue), Err)
    }
}
