//! A real system that is reached through an adapter file, with no code of the user's.

mod file;
mod frames;
mod http;
mod message;
mod rules;
mod server;
mod streams;

pub use rules::Mapping;

use super::inbox::{Arrival, Inbox};
use super::stopwatch::Stopwatch;
use super::{Clock, GLANCE, Heard, Message, RealTime, Sent, System};
use crate::budget::Budget;
use crate::halt::Result;
use crate::time::Time;
use file::Transport;
use http::{Client, Response};
use server::Server;
use std::time::{Duration, Instant};
use streams::Streams;

/// What the threads that read hand in. The number is that of a stream or of a request.
enum Raw {
    Bytes(u32, Vec<u8>),
    Closed(u32),
    Answer(u32, Result<Response, String>),
}

pub struct Mapped<'p> {
    mapping: Mapping<'p>,
    server: Server,
    budget: Budget,
    inbox: Inbox<Raw>,
    streams: Streams,
    client: Client,
    stopwatch: Stopwatch,
    /// What is known without waiting for the system.
    heard: Vec<Heard>,
}

impl<'p> Mapped<'p> {
    pub fn new(mapping: Mapping<'p>, seed: u64, patience: Duration, budget: Budget) -> Mapped<'p> {
        Mapped {
            server: Server::new(seed, patience, budget.clone()),
            inbox: Inbox::new(),
            streams: Streams::new(patience),
            client: Client::new(patience),
            stopwatch: Stopwatch::start(),
            heard: Vec::new(),
            mapping,
            budget,
        }
    }

    /// Turns an arrival into messages.
    fn take(&mut self, Arrival { stamp, item }: Arrival<Raw>) -> Result<()> {
        let (connection, messages) = match item {
            Raw::Bytes(stream, bytes) => self.streams.read(&self.mapping, stream, &bytes)?,
            Raw::Closed(stream) => self.streams.ended(&self.mapping, stream)?,
            Raw::Answer(slot, answer) => {
                (slot, self.client.read(&self.mapping, slot, answer)?.into_iter().collect())
            }
        };
        for message in messages {
            let message = match message {
                Message::Exited(how) => Message::Exited(self.server.ending(GLANCE).unwrap_or(how)),
                other => other,
            };
            self.heard.push(Heard { stamp: self.stopwatch.time(stamp), connection, message });
        }
        Ok(())
    }

    /// Waits for the line that says that a program on standard streams is ready.
    fn await_greeting(&mut self) -> Result<()> {
        let asked = Instant::now();
        while self.streams.awaits_greeting() {
            self.server.check_start(asked, "no line of its output matches `ready`")?;
            if let Some(arrival @ Arrival { item: Raw::Bytes(..), stamp }) = self.inbox.next(GLANCE)? {
                self.stopwatch.started = stamp;
                self.take(arrival)?;
            }
        }
        Ok(())
    }
}

impl System for Mapped<'_> {
    fn start(&mut self) -> Result<Clock<'_>> {
        self.streams.clear();
        self.client.clear();
        (self.inbox, self.heard) = (Inbox::new(), Vec::new());
        let stdout = self.server.reset(&mut self.mapping)?;
        self.stopwatch = Stopwatch::start();
        match stdout {
            Some(stdout) => self.streams.attach(&self.mapping, &self.inbox, stdout),
            None if self.mapping.transport == Transport::Tcp => {
                self.streams.begin(&self.mapping, &self.inbox)?
            }
            None => {}
        }
        self.await_greeting()?;
        Ok(Clock::Real(self))
    }

    fn stop(&mut self) -> String {
        self.streams.clear();
        self.server.stop()
    }
}

impl RealTime for Mapped<'_> {
    fn send(&mut self, input: &str) -> Result<Sent> {
        let (rule, fields) = self.mapping.input(input)?;
        let from = self.stopwatch.now();
        let (connection, is_taken) = match self.mapping.transport {
            Transport::Http => (self.client.send(&self.mapping, &self.inbox, rule, fields, input)?, true),
            _ => self.streams.send(&self.mapping, &self.inbox, &mut self.server, rule, &fields)?,
        };
        let to = self.stopwatch.now();
        if !is_taken {
            let message = self
                .server
                .ending(Duration::ZERO)
                .map_or(Message::Refused(input.to_owned()), Message::Exited);
            self.heard.push(Heard { stamp: to, connection, message });
        }
        Ok(Sent { from, to, connection })
    }

    fn receive(&mut self, until: Time) -> Result<(Vec<Heard>, Time)> {
        loop {
            let left = self.stopwatch.instant(until).saturating_duration_since(Instant::now());
            let ending = self.server.ending(Duration::ZERO);
            // What it wrote before it ended comes first.
            let patience = if ending.is_some() {
                GLANCE
            } else if self.heard.is_empty() {
                left.min(GLANCE)
            } else {
                Duration::ZERO
            };
            let (arrivals, now) = self.inbox.drain(patience)?;
            let now = self.stopwatch.time(now);
            if let Some(how) = ending.filter(|_| arrivals.is_empty()) {
                self.heard.push(Heard { stamp: now, connection: 0, message: Message::Exited(how) });
            }
            arrivals.into_iter().try_for_each(|arrival| self.take(arrival))?;
            self.budget.reserve(0)?;
            if !self.heard.is_empty() || now >= until {
                return Ok((std::mem::take(&mut self.heard), now));
            }
        }
    }

    fn quiet_until(&mut self, until: Time) -> Result<Option<Time>> {
        Ok((self.heard.is_empty() && self.inbox.is_empty_until(self.stopwatch.instant(until))?)
            .then(|| self.stopwatch.now()))
    }

    fn stall(&self) -> Time {
        self.stopwatch.stall()
    }
}
