//! A Rust type as a system under test.

use crate::adapter::{self, Clock, Message, VirtualTime};
use crate::budget::Budget;
use crate::halt::Result;
use crate::time::Time;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// A system that is told the time, so that a test never has to wait.
///
/// Events are spelt as in the model, such as `put.3`. `now` counts from the start, and never goes back.
pub trait System {
    /// Takes an input. Returns false to refuse it.
    fn input(&mut self, now: Duration, event: &str) -> bool;

    /// The next output, if one is due. It is asked until it returns `None`: after each input, at
    /// [`System::wake_at`], and at other times. `@done` says that the system has terminated.
    fn output(&mut self, now: Duration) -> Option<String>;

    /// When it next has something to do if no input comes.
    fn wake_at(&self) -> Option<Duration> {
        None
    }
}

pub struct InProcess<S, F> {
    start: F,
    /// An error tells how it panicked.
    system: std::result::Result<S, String>,
    now: Duration,
    budget: Budget,
}

fn guarded<T>(work: impl FnOnce() -> T) -> std::result::Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        message
            .map_or("panicked".to_owned(), |message| format!("panicked ({})", crate::halt::excerpt(message)))
    })
}

impl<S: System, F: FnMut() -> S> InProcess<S, F> {
    pub fn new(start: F, budget: Budget) -> Self {
        InProcess { start, system: Err("has not started".to_owned()), now: Duration::ZERO, budget }
    }

    fn call<T>(&mut self, work: impl FnOnce(&mut S, Duration) -> T) -> std::result::Result<T, Message> {
        let system = self.system.as_mut().map_err(|how| Message::Exited(how.clone()))?;
        guarded(|| work(system, self.now)).map_err(Message::Exited)
    }
}

impl<S: System, F: FnMut() -> S> adapter::System for InProcess<S, F> {
    fn start(&mut self) -> Result<Clock<'_>> {
        // The old one goes first, since it may hold what the new one needs.
        self.system = Err(String::new());
        (self.system, self.now) = (guarded(&mut self.start), Duration::ZERO);
        Ok(Clock::Virtual(self))
    }
}

impl<S: System, F: FnMut() -> S> VirtualTime for InProcess<S, F> {
    fn is_exact(&self) -> bool {
        false
    }

    fn send(&mut self, input: &str) -> Result<Option<Message>> {
        Ok(self
            .call(|system, now| (!system.input(now, input)).then(|| Message::Refused(input.to_owned())))
            .unwrap_or_else(Some))
    }

    fn wait(&mut self, delay: Time) -> Result<Option<(Time, Message)>> {
        let (start, end) = (self.now, self.now + delay.duration());
        loop {
            self.budget.tick()?;
            let asked = self
                .call(|system, now| system.output(now).map(Message::Output).ok_or_else(|| system.wake_at()));
            match asked.unwrap_or_else(Ok) {
                Ok(message) => return Ok(Some((Time::from_duration(self.now - start), message))),
                Err(_) if self.now == end => return Ok(None),
                Err(wake) => {
                    self.now = wake.filter(|&wake| wake > self.now).map_or(end, |wake| wake.min(end))
                }
            }
        }
    }
}
