//! All contact with a system under test: processes, pipes and clocks.

mod child;
mod inbox;
mod lines;
mod mapped;
mod player;
mod program;
mod protocol;
mod serve;
mod stopwatch;

pub use mapped::{Mapped, Mapping};
pub use player::Player;
pub use program::Program;
pub use protocol::echoed;
pub use serve::serve;

use crate::halt::Result;
use crate::time::Time;
use std::time::Duration;

/// How often a wait looks up to see whether the child is alive and the user still waiting.
const GLANCE: Duration = Duration::from_millis(50);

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
    /// Says that `input` and then `waits` waits of no time come next, so that they can travel together.
    fn announce(&mut self, _input: &str, _waits: usize) -> Result<()> {
        Ok(())
    }

    /// `None` if the input was accepted.
    fn send(&mut self, input: &str) -> Result<Option<Message>>;
    /// The first thing to happen within `delay`, and how long after the start of the wait.
    fn wait(&mut self, delay: Time) -> Result<Option<(Time, Message)>>;
}

/// The times just before and just after an input was sent.
pub struct Sent {
    pub from: Time,
    pub to: Time,
    pub connection: u32,
}

pub struct Heard {
    pub stamp: Time,
    /// Order is kept only within a connection.
    pub connection: u32,
    pub message: Message,
}

pub trait RealTime {
    fn send(&mut self, input: &str) -> Result<Sent>;
    /// Waits until something arrives, or `until`. Returns all that has arrived, and a time before
    /// which nothing else did.
    fn receive(&mut self, until: Time) -> Result<(Vec<Heard>, Time)>;
    /// Returns the time, as soon after `until` as it can; or `None` if there is something to receive.
    fn quiet_until(&mut self, until: Time) -> Result<Option<Time>>;
    /// The longest that the tester has been kept from running since the start.
    fn stall(&self) -> Time;
}
