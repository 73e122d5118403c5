//! The adapter's side of the line protocol, for a model.

use super::lines::{Lines, Next};
use super::{Message, Player, System, VirtualTime};
use crate::halt::{Halt, Result, excerpt};
use crate::time::Time;
use crate::trace::first_word;
use std::io::{BufWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::time::Instant;

/// Plays until `input` ends. A fault of the model or of the tester is written as `@error`, and returned.
pub fn serve(
    player: &mut Player<'_>,
    real_clock: bool,
    input: impl Read + AsRawFd,
    output: impl Write,
) -> Result<()> {
    let output = BufWriter::new(output);
    let mut server =
        Server { player, real_clock, output, started: Instant::now(), now: Time::ZERO, gone: false };
    let served = server.run(Lines::new(input));
    if let Err(halt) = &served {
        server.say(&format!("@error {}", halt.message().replace(['\n', '\r'], " ")));
    }
    server.flush();
    served
}

struct Server<'s, 'p, W> {
    player: &'s mut Player<'p>,
    real_clock: bool,
    output: W,
    started: Instant,
    /// How far the model has followed the real clock.
    now: Time,
    /// The tester has closed its end.
    gone: bool,
}

impl<W: Write> Server<'_, '_, W> {
    fn run(&mut self, mut lines: Lines<impl Read + AsRawFd>) -> Result<()> {
        lines.is_prompt = !self.real_clock;
        self.reset()?;
        while !self.gone {
            let idle = if self.real_clock { self.player.idle_for()? } else { None };
            let wake = idle.map(|idle| self.now.plus(idle)).transpose()?;
            // The answers to requests that came together leave together.
            let next = match lines.buffered() {
                Some(line) => Next::Line(line),
                None => {
                    self.flush();
                    lines.next(wake.map(|wake| wake.duration().saturating_sub(self.started.elapsed())))?
                }
            };
            if self.real_clock {
                self.catch_up()?;
            }
            match next {
                Next::Line(line) => self.answer(&line)?,
                Next::Silent => {}
                Next::Closed => break,
            }
        }
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        self.player.start()?;
        (self.started, self.now) = (Instant::now(), Time::ZERO);
        self.say(if self.real_clock { "@ready reset" } else { "@ready virtual reset exact" });
        Ok(())
    }

    fn catch_up(&mut self) -> Result<()> {
        let present = Time::from_duration(self.started.elapsed());
        while !self.gone
            && let Some((after, Message::Output(event))) = self.player.wait(present.minus(self.now)?)?
        {
            self.now = self.now.plus(after)?;
            self.say(&event);
        }
        self.now = present;
        Ok(())
    }

    fn answer(&mut self, line: &str) -> Result<()> {
        match first_word(line) {
            ("@reset", "") => self.reset()?,
            ("@wait", delay) if !self.real_clock => {
                let delay = Time::parse_nanos(delay)
                    .ok_or_else(|| Halt::error(format!("`{}` is not a number of seconds", excerpt(delay))))?;
                match self.player.wait(delay)? {
                    Some((after, Message::Output(event))) => self.say(&format!("@after {after} {event}")),
                    _ => self.say("@idle"),
                }
            }
            _ => match self.player.send(line)? {
                Some(_) => self.say(&format!("@refused {line}")),
                None if self.real_clock => {}
                None => self.say("@ok"),
            },
        }
        Ok(())
    }

    fn say(&mut self, line: &str) {
        self.gone |= writeln!(self.output, "{line}").is_err();
        if self.real_clock {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.gone |= self.output.flush().is_err();
    }
}
