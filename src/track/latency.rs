//! How long messages may be on their way.

use crate::time::Time;
use crate::typing::Tag;

#[derive(Clone, Default)]
pub struct Latency {
    pub usual: Time,
    pub exceptions: Vec<(Tag, Time)>,
}

impl Latency {
    pub fn of(&self, channel: Option<Tag>) -> Time {
        self.exceptions
            .iter()
            .rfind(|exception| Some(exception.0) == channel)
            .map_or(self.usual, |exception| exception.1)
    }

    pub fn longest(&self) -> Time {
        self.exceptions.iter().map(|exception| exception.1).fold(self.usual, Time::max)
    }
}

impl From<Time> for Latency {
    fn from(usual: Time) -> Latency {
        Latency { usual, exceptions: Vec::new() }
    }
}
