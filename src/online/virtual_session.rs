//! A session on a virtual clock, where every time is exact.

use super::Bench;
use super::session::{Session, Stop, died, heed};
use super::sprint::Sprint;
use super::strategy::{Pace, Strategy};
use crate::adapter::{Message, VirtualTime};
use crate::halt::{Halt, Result, excerpt};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact};
use crate::track::Judge;
use std::collections::VecDeque;

/// More outputs than this at one instant are a flood.
const MOST_AT_ONCE: u64 = 100_000;

/// The answer to an input, and then those to waits. One to an input has no delay.
pub(super) type Answers = VecDeque<Result<Option<(Time, Message)>>>;

pub(super) struct VirtualSession<'s> {
    /// Given by the system already, and still to be judged.
    ahead: Answers,
    system: &'s mut dyn VirtualTime,
    judge: Judge,
    now: Time,
    outputs_at_once: u64,
    refusals: usize,
    /// What the trace ends in, if it is not silence.
    last: Option<Fact>,
}

impl<'s> VirtualSession<'s> {
    pub fn new(bench: &mut Bench<'_, '_>, system: &'s mut dyn VirtualTime) -> Result<VirtualSession<'s>> {
        Ok(VirtualSession {
            ahead: Answers::new(),
            system,
            judge: bench.judge(Time::ZERO)?,
            now: Time::ZERO,
            outputs_at_once: 0,
            refusals: 0,
            last: None,
        })
    }

    /// Sends an input and takes up to `most` outputs of this instant, all unjudged. It asks for `expected` at once.
    pub fn ask_ahead(&mut self, input: &str, (expected, most): (usize, usize), answers: &mut Answers) {
        answers.clear();
        let sent = self.system.announce(input, expected + 1).and_then(|()| self.system.send(input));
        answers.push_back(sent.map(|refusal| refusal.map(|message| (Time::ZERO, message))));
        for asked in 0..=most.max(expected) {
            let is_silent = match answers.back() {
                Some(Err(_) | Ok(Some((_, Message::Exited(_))))) => return,
                Some(Ok(Some((_, Message::Output(text))))) if text == "@done" => return,
                last => asked > 0 && matches!(last, Some(Ok(None))),
            };
            if is_silent && asked > expected {
                return;
            }
            let answer = self.system.wait(Time::ZERO);
            answers.extend((!(is_silent && matches!(answer, Ok(None)))).then_some(answer));
        }
    }

    /// Judges what [`VirtualSession::ask_ahead`] gave.
    pub fn catch_up(
        &mut self,
        bench: &mut Bench<'_, '_>,
        input: Action,
        answers: &mut Answers,
    ) -> Result<(), Stop> {
        std::mem::swap(&mut self.ahead, answers);
        self.send(bench, input)?;
        while !self.ahead.is_empty() {
            self.listen(bench, self.now)?;
        }
        Ok(())
    }

    fn observe(&mut self, bench: &mut Bench<'_, '_>, fact: Fact) -> Result<(), Stop> {
        let entry = Entry::at(self.now, fact.clone());
        self.last = Some(fact);
        let ruling = self.judge.take_exact(bench.machine, &entry, bench.run.trace.count() as usize);
        bench.enter(entry, ruling)
    }
}

impl Session for VirtualSession<'_> {
    fn sprint(
        &mut self,
        sprint: &mut Sprint,
        bench: &mut Bench<'_, '_>,
        strategy: &mut Strategy,
        most_steps: u64,
    ) -> Result<bool, Stop> {
        sprint.run(bench, self, strategy, most_steps)
    }

    fn pace(&self) -> Pace {
        Pace { latency: Time::ZERO, exact: self.system.is_exact(), longest_wait: None }
    }

    fn now(&self) -> Time {
        self.now
    }

    fn has_terminated(&self) -> bool {
        self.last == Some(Fact::Action(Action::Done))
    }

    fn refusals(&self) -> usize {
        self.refusals
    }

    fn judge(&mut self) -> &mut Judge {
        &mut self.judge
    }

    fn planner(&mut self, _: &mut Bench<'_, '_>) -> Result<&mut Judge> {
        Ok(&mut self.judge)
    }

    fn listen(&mut self, bench: &mut Bench<'_, '_>, until: Time) -> Result<Option<(Time, Action)>, Stop> {
        loop {
            bench.tidy(&mut self.judge)?;
            let wait = until.minus(self.now)?.max(Time::ZERO);
            let wait = if self.system.is_exact() { wait } else { wait.round_up(Time::NANOSECOND)? };
            let heard = self.ahead.pop_front().unwrap_or_else(|| self.system.wait(wait))?;
            let passed = heard.as_ref().map_or(wait, |heard| heard.0);
            if !passed.is_zero() {
                (self.now, self.outputs_at_once, self.last) = (self.now.plus(passed)?, 0, None);
            }
            let text = match heard {
                None => {
                    self.outputs_at_once = 0;
                    // The judge has been brought up to this instant already, unless the last thing was a refusal.
                    if passed.is_zero() && matches!(self.last, Some(Fact::Action(_))) {
                        return Ok(None);
                    }
                    return heed(self.judge.wait_until(bench.machine, self.now)?).map(|()| None);
                }
                Some((_, Message::Exited(how))) => return Err(died(&how, self.now)),
                Some((_, Message::Output(text) | Message::Refused(text))) => text,
            };
            self.outputs_at_once += 1;
            if self.outputs_at_once > MOST_AT_ONCE {
                self.judge.require_progress(bench.machine)?;
                return Err(Halt::error(format!(
                    "the system floods: it made more than {MOST_AT_ONCE} outputs at one instant"
                ))
                .into());
            }
            if let Some(output) = bench.read_output(&text)? {
                return self.observe(bench, Fact::Action(output.clone())).map(|()| Some((self.now, output)));
            }
        }
    }

    fn sending_time(&mut self, _: &mut Bench<'_, '_>, _: Time) -> Result<Option<Time>> {
        Ok(Some(self.now))
    }

    fn send(&mut self, bench: &mut Bench<'_, '_>, input: Action) -> Result<Time, Stop> {
        bench.count_input();
        let text = input.show(&bench.machine.eval);
        let answer = self.ahead.pop_front().map(|answer| answer.map(|heard| heard.map(|heard| heard.1)));
        let fact = match answer.unwrap_or_else(|| self.system.send(&text))? {
            None => Fact::Action(input),
            Some(Message::Refused(named)) if named == text || bench.read_action(&named)? == input => {
                self.refusals += 1;
                Fact::Refused { actions: vec![input], until: None }
            }
            Some(Message::Exited(how)) => {
                bench.record(Entry::at(self.now, Fact::Action(input)))?;
                return Err(died(&how, self.now));
            }
            Some(Message::Refused(other) | Message::Output(other)) => {
                return Err(Halt::error(format!(
                    "the adapter wrote `@refused {}` in answer to `{text}`",
                    excerpt(&other)
                ))
                .into());
            }
        };
        self.observe(bench, fact).map(|()| self.now)
    }

    fn await_refusals(&mut self, _: &mut Bench<'_, '_>) -> Result<(), Stop> {
        Ok(())
    }

    fn close(&mut self, bench: &mut Bench<'_, '_>) -> Result<(), Stop> {
        let counted = bench.run.steps;
        // A refusal counts only once time has passed.
        if matches!(self.last, Some(Fact::Refused { .. })) {
            self.listen(bench, self.now.plus(Time::NANOSECOND)?)?;
        }
        // A burst is drained in full, so that a flood cannot slip through.
        while self.outputs_at_once > 1 && !self.has_terminated() {
            self.listen(bench, self.now)?;
        }
        bench.run.steps = counted;
        Ok(())
    }

    fn seal(&mut self, bench: &mut Bench<'_, '_>) -> Result<()> {
        if self.last.is_none() { bench.record(Entry::at(self.now, Fact::End)) } else { Ok(()) }
    }
}
