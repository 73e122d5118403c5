//! A program that speaks the line protocol on its standard streams.

use super::child::Child;
use super::inbox::{Arrival, Inbox};
use super::lines::{Lines, Next};
use super::protocol::{Line, Ready, parse, unexpected};
use super::stopwatch::Stopwatch;
use super::{Clock, GLANCE, Heard, Message, RealTime, Sent, System, VirtualTime};
use crate::budget::Budget;
use crate::halt::{Halt, Problem, Result};
use crate::time::Time;
use std::ffi::OsString;
use std::path::Path;
use std::process::ChildStdout;
use std::time::{Duration, Instant};

pub struct Program {
    command: Vec<OsString>,
    seed: u64,
    /// How long the adapter may take to answer.
    patience: Duration,
    budget: Budget,
    running: Option<Running>,
}

struct Running {
    child: Child,
    output: Output,
    ready: Ready,
    /// `None` once the clock is known to be virtual.
    stopwatch: Option<Stopwatch>,
    /// The requests that were written ahead, and are still to be asked.
    announced: usize,
    /// It has written `@done`, so it may exit.
    done: bool,
    patience: Duration,
    budget: Budget,
}

enum Output {
    /// Read when an answer is due.
    Direct(Lines<ChildStdout>),
    /// Read and stamped as it comes. `None` is its end.
    Stamped(Inbox<Option<String>>),
}

impl Program {
    pub fn new(command: Vec<OsString>, seed: u64, patience: Duration, budget: Budget) -> Program {
        Program { command, seed, patience, budget, running: None }
    }

    fn launch(&mut self) -> Result<()> {
        self.running = None;
        let (child, stdout) = Child::spawn(&self.command, Path::new("."), self.seed)?;
        let (output, budget) = (Output::Direct(Lines::new(stdout)), self.budget.clone());
        let running = Running {
            child,
            output,
            ready: Ready::default(),
            stopwatch: Some(Stopwatch::start()),
            announced: 0,
            done: false,
            patience: self.patience,
            budget,
        };
        let running = self.running.insert(running);
        let Some((stamp, text)) = running.next_line("`@ready`", Instant::now())? else {
            return Err(Halt::error(format!(
                "the adapter {} before it wrote `@ready`",
                running.child.ending()
            )));
        };
        let Line::Ready(ready) = parse(&text)? else { return Err(unexpected(&text, "`@ready`")) };
        running.begin(ready, stamp);
        if let Some(mut running) = self.running.take() {
            running.output = match running.output {
                Output::Direct(mut lines) if !ready.is_virtual => {
                    let inbox = Inbox::new();
                    inbox.feed(move || {
                        Ok(if let Next::Line(text) = lines.next(None)? {
                            (Some(text), true)
                        } else {
                            (None, false)
                        })
                    });
                    Output::Stamped(inbox)
                }
                direct => direct,
            };
            self.running = Some(running);
        }
        Ok(())
    }
}

impl System for Program {
    fn start(&mut self) -> Result<Clock<'_>> {
        let was_reset = match &mut self.running {
            Some(running) if running.ready.can_reset => running.reset()?,
            _ => false,
        };
        if !was_reset {
            self.launch()?;
        }
        let running = self.running.as_mut().expect("it was reset or launched");
        Ok(if running.ready.is_virtual { Clock::Virtual(running) } else { Clock::Real(running) })
    }

    fn stop(&mut self) -> String {
        self.running.take().map(|mut running| running.child.end()).unwrap_or_default()
    }
}

impl Running {
    fn begin(&mut self, ready: Ready, stamp: Instant) {
        self.stopwatch.take_if(|_| ready.is_virtual);
        if let Output::Direct(lines) = &mut self.output {
            lines.is_prompt = ready.is_virtual;
        }
        self.stopwatch.iter_mut().for_each(|stopwatch| stopwatch.started = stamp);
        (self.ready, self.done, self.announced) = (ready, false, 0);
    }

    /// Returns false if it has exited, as it may after `@done`.
    fn reset(&mut self) -> Result<bool> {
        self.stopwatch.iter_mut().for_each(|stopwatch| *stopwatch = Stopwatch::start());
        self.child.write("@reset", self.patience)?;
        let asked = Instant::now();
        loop {
            let Some((stamp, text)) = self.next_line("`@ready` after `@reset`", asked)? else {
                return if self.done {
                    Ok(false)
                } else {
                    Err(Halt::error(format!("the adapter {} on `@reset`", self.child.ending())))
                };
            };
            match parse(&text)? {
                Line::Ready(ready) if ready.is_virtual != self.ready.is_virtual => {
                    return Err(unexpected(&text, "the same clock as before"));
                }
                Line::Ready(ready) => self.begin(ready, stamp),
                _ => continue,
            }
            return Ok(true);
        }
    }

    /// `None` if the output has ended. `asked` is when the wait for `awaited` began.
    fn next_line(&mut self, awaited: &str, asked: Instant) -> Result<Option<(Instant, String)>> {
        let mut exited = false;
        loop {
            if asked.elapsed() > self.patience {
                let problem = Problem::new(format!(
                    "the adapter gave no answer in {:?}; the tester expected {awaited}",
                    self.patience
                ));
                return Err(problem.help("does it flush standard output after each line? If it is just slow, raise --adapter-timeout").into());
            }
            let arrival = match &mut self.output {
                Output::Stamped(inbox) => inbox.next(GLANCE.min(self.patience))?,
                Output::Direct(lines) => match lines.next(Some(GLANCE.min(self.patience)))? {
                    Next::Line(text) => Some(Arrival { stamp: Instant::now(), item: Some(text) }),
                    Next::Closed => return Ok(None),
                    Next::Silent => None,
                },
            };
            match arrival {
                Some(Arrival { stamp, item }) => return Ok(item.map(|text| (stamp, text))),
                // A descendant may keep the pipe open after the child has gone.
                None if exited => return Ok(None),
                None => exited = self.child.has_exited(),
            }
            self.budget.reserve(0)?;
        }
    }

    /// Writes a request of the virtual clock, and reads its one answer.
    fn ask(&mut self, request: &str, awaited: &str) -> Result<Option<String>> {
        match self.announced {
            0 => self.write_request(request)?,
            _ => self.announced -= 1,
        }
        Ok(self.next_line(awaited, Instant::now())?.map(|answer| answer.1))
    }

    fn write_request(&mut self, request: &str) -> Result<()> {
        if let Output::Direct(lines) = &mut self.output
            && let Some(extra) = lines.buffered()
        {
            parse(&extra)?;
            return Err(unexpected(&extra, "nothing: on the virtual clock each request has one answer"));
        }
        self.child.write(request, self.patience)
    }

    fn output(&mut self, text: &str) -> Message {
        self.done |= text == "@done";
        Message::Output(text.to_owned())
    }

    fn real(&self) -> (&Inbox<Option<String>>, &Stopwatch) {
        let (Output::Stamped(inbox), Some(stopwatch)) = (&self.output, &self.stopwatch) else {
            unreachable!("a real clock has both")
        };
        (inbox, stopwatch)
    }

    fn since_start(&self, instant: Instant) -> Time {
        self.real().1.time(instant)
    }
}

impl VirtualTime for Running {
    fn is_exact(&self) -> bool {
        self.ready.is_exact
    }

    fn announce(&mut self, input: &str, waits: usize) -> Result<()> {
        self.write_request(&(input.to_owned() + &"\n@wait 0".repeat(waits)))?;
        self.announced = 1 + waits;
        Ok(())
    }

    fn send(&mut self, input: &str) -> Result<Option<Message>> {
        const AWAITED: &str = "`@ok` or `@refused`";
        let Some(text) = self.ask(input, AWAITED)? else {
            return Ok(Some(Message::Exited(self.child.ending())));
        };
        match parse(&text)? {
            Line::Accepted => Ok(None),
            Line::Refused(event) => {
                Ok(Some(Message::Refused(if event.is_empty() { input } else { event }.to_owned())))
            }
            _ => Err(unexpected(&text, &format!("{AWAITED} in answer to `{input}`"))),
        }
    }

    fn wait(&mut self, delay: Time) -> Result<Option<(Time, Message)>> {
        const AWAITED: &str = "`@idle` or `@after`";
        let request = format!("@wait {delay}");
        let Some(text) = self.ask(&request, AWAITED)? else {
            return Ok(Some((Time::ZERO, Message::Exited(self.child.ending()))));
        };
        match parse(&text)? {
            Line::Idle => Ok(None),
            Line::After(after, event) if after <= delay => Ok(Some((after, self.output(event)))),
            Line::After(..) => Err(unexpected(&text, &format!("a time within `{request}`"))),
            Line::Output("@done") => Ok(Some((Time::ZERO, self.output("@done")))),
            _ => Err(unexpected(&text, &format!("{AWAITED} in answer to `{request}`"))),
        }
    }
}

impl RealTime for Running {
    fn send(&mut self, input: &str) -> Result<Sent> {
        let before = Instant::now();
        self.child.write(input, self.patience)?;
        Ok(Sent { from: self.since_start(before), to: self.since_start(Instant::now()), connection: 0 })
    }

    fn quiet_until(&mut self, until: Time) -> Result<Option<Time>> {
        let (inbox, stopwatch) = self.real();
        Ok(inbox.is_empty_until(stopwatch.instant(until))?.then(|| stopwatch.now()))
    }

    fn stall(&self) -> Time {
        self.real().1.stall()
    }

    fn receive(&mut self, until: Time) -> Result<(Vec<Heard>, Time)> {
        let mut exited = false;
        loop {
            let (inbox, stopwatch) = self.real();
            let left = until.duration().saturating_sub(stopwatch.started.elapsed());
            let (mut arrivals, now) = inbox.drain(if exited { GLANCE } else { left.min(GLANCE) })?;
            if exited && arrivals.is_empty() {
                arrivals.push(Arrival { stamp: now, item: None });
            }
            exited = arrivals.is_empty() && !self.done && self.child.has_exited();
            self.budget.reserve(0)?;
            if exited || (arrivals.is_empty() && self.since_start(now) < until) {
                continue;
            }
            let mut messages = Vec::new();
            for Arrival { stamp, item: line } in arrivals {
                let message =
                    match line.as_deref().map(|text| parse(text).map(|line| (text, line))).transpose()? {
                        None if self.done => continue,
                        None => Message::Exited(self.child.ending()),
                        Some((_, Line::Output(event))) => self.output(event),
                        Some((_, Line::Refused(event))) => Message::Refused(event.to_owned()),
                        Some((text, _)) => {
                            return Err(unexpected(
                                text,
                                "an event or `@refused`; a virtual clock starts with `@ready virtual`",
                            ));
                        }
                    };
                messages.push(Heard { stamp: self.since_start(stamp), connection: 0, message });
            }
            return Ok((messages, self.since_start(now)));
        }
    }
}
