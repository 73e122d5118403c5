//! All contact with a system under test: processes, pipes and clocks.

mod child;
mod lines;
mod player;
mod program;
mod protocol;
mod real;
mod serve;

pub use player::Player;
pub use program::Program;
pub use serve::serve;

use crate::halt::Result;
use crate::time::Time;

pub trait System {
    /// Starts the system afresh. Its clock then reads zero.
    fn start(&mut self) -> Result<Clock<'_>>;

    /// Makes a model's own choices from here on depend on `seed` alone.
    fn reseed(&mut self, _seed: u64) {}

    /// Ends the system, and returns the last of what it wrote to its standard error.
    fn stop(&mut self) -> String {
        String::new()
    }
}

pub enum Clock<'s> {
    Virtual(&'s mut dyn VirtualTime),
    Real(&'s mut dyn RealTime),
}

/// What a system does.
#[derive(Debug, PartialEq)]
pub enum Message {
    /// An event as text, or `@done`.
    Output(String),
    Refused(String),
    /// It ended without `@done`. The text says how.
    Exited(String),
}

/// Time passes only when the tester says so.
pub trait VirtualTime {
    /// Whether a delay may be any fraction, and not only whole nanoseconds.
    fn is_exact(&self) -> bool;
    /// `None` if the input was accepted.
    fn send(&mut self, input: &str) -> Result<Option<Message>>;
    /// The first thing to happen within `delay`, and how long after the start of the wait.
    fn wait(&mut self, delay: Time) -> Result<Option<(Time, Message)>>;
}

pub trait RealTime {
    /// Returns the times just before and just after sending.
    fn send(&mut self, input: &str) -> Result<(Time, Time)>;
    /// Waits until something arrives, or `until`. Returns all that has arrived, each with its
    /// stamp, and a time before which nothing else did.
    fn receive(&mut self, until: Time) -> Result<(Vec<(Time, Message)>, Time)>;
}
