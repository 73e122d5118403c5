//! A session on a real clock.
//!
//! A refusal may follow its input by twice the latency, so the judge hears of an input, and of all
//! after it, only once that time has passed. Plans are made with a copy that has heard everything.

use super::session::{Session, Stop, died, heed};
use super::strategy::Pace;
use super::{Bench, Watch, monitor};
use crate::adapter::{Heard, Message, RealTime, Sent};
use crate::halt::{Halt, Result, excerpt};
use crate::syntax::Direction;
use crate::time::Time;
use crate::trace::{Action, Entry, Fact};
use crate::track::Judge;
use crate::verdict::Verdict;
use std::collections::VecDeque;

/// No input is sent while this many observations are in doubt, since each multiplies the orders.
const MOST_IN_DOUBT: usize = 8;

pub(super) struct RealSession<'s> {
    system: &'s mut dyn RealTime,
    judge: Judge,
    /// `None` once it is out of date.
    planner: Option<Judge>,
    pace: Pace,
    /// Everything stamped before this has been received.
    now: Time,
    /// Entries that the judge has not heard yet. The flag marks an input that may still be refused.
    held: VecDeque<(Entry, bool)>,
    /// The stamp up to which the judge has heard everything.
    judged: Time,
    /// Outputs that `listen` has not returned yet.
    heard: VecDeque<(Time, Action)>,
    refusals: usize,
    terminated: bool,
}

fn microsecond() -> Time {
    Time::new(1, 1_000_000)
}

impl<'s> RealSession<'s> {
    pub fn new(bench: &mut Bench<'_, '_>, system: &'s mut dyn RealTime) -> Result<RealSession<'s>> {
        let latency = bench.latency.longest();
        if bench.latency.usual.is_zero()
            || bench.latency.exceptions.iter().any(|exception| exception.1.is_zero())
        {
            return Err(Halt::error("a real clock needs a --latency above 0"));
        }
        bench.record(Entry { from: Time::ZERO, to: latency, fact: Fact::Start, connection: 0 })?;
        let pace = Pace { latency, exact: false, longest_wait: Some(bench.timing.longest_wait) };
        let (planner, now, held, judged, heard, refusals, terminated) = Default::default();
        Ok(RealSession {
            system,
            judge: bench.judge(bench.latency.clone())?,
            pace,
            planner,
            now,
            held,
            judged,
            heard,
            refusals,
            terminated,
        })
    }

    fn latencies(&self, count: i64) -> Result<Time> {
        Ok(self.pace.latency.times(Time::whole(count))?)
    }

    /// An observation in doubt may prove a failure with no further message, so a long wait is cut
    /// short for it. That is never just before `until`, when an input may be due.
    fn next_look(&self, until: Time) -> Result<Time> {
        let is_in_doubt = !self.held.is_empty() || self.judge.in_doubt() > 0;
        let has_room = self.now.plus(self.latencies(3)?)? < until;
        Ok(if is_in_doubt && has_room { self.now.plus(self.pace.latency)? } else { until })
    }

    /// Waits until the given time, or until something arrives.
    fn receive(&mut self, bench: &mut Bench<'_, '_>, until: Time) -> Result<(), Stop> {
        self.collect(bench, until)?;
        self.release(bench, self.now)
    }

    /// As `receive`, without judging.
    fn collect(&mut self, bench: &mut Bench<'_, '_>, until: Time) -> Result<(), Stop> {
        let (messages, now) = self.system.receive(until)?;
        self.planner = None;
        for Heard { stamp, connection, message } in messages {
            match message {
                Message::Output(text) => {
                    let Some(output) = bench.read_output(&text)? else { continue };
                    self.terminated |= output == Action::Done;
                    self.heard.push_back((stamp, output.clone()));
                    let place = self.held.partition_point(|held| held.0.from <= stamp);
                    self.held.insert(
                        place,
                        (Entry { connection, ..Entry::at(stamp, Fact::Action(output)) }, false),
                    );
                }
                Message::Refused(text) => {
                    let input = bench.read_action(&text)?;
                    if self.unsettled(&input).count() > 1 {
                        bench.avoids_repeats = true;
                        return Err(Stop::Unspecified);
                    }
                    self.refuse(input, &text)?
                }
                Message::Exited(_) if self.terminated => {}
                Message::Exited(how) => {
                    self.held.iter_mut().for_each(|held| held.1 = false);
                    return match self.release(bench, stamp) {
                        Ok(()) | Err(Stop::Unspecified) => {
                            Err(died(&how, stamp.round_down(Time::new(1, 1000))?))
                        }
                        Err(earlier) => Err(earlier),
                    };
                }
            }
        }
        self.now = now;
        Ok(())
    }

    /// The places in `held` at which this input may still be refused.
    fn unsettled(&self, input: &Action) -> impl Iterator<Item = usize> {
        let is_it = move |(entry, open): &(Entry, bool)| {
            *open && matches!(&entry.fact, Fact::Action(sent) if sent == input)
        };
        (0..self.held.len()).filter(move |&place| is_it(&self.held[place]))
    }

    fn refuse(&mut self, input: Action, text: &str) -> Result<()> {
        let Some(place) = self.unsettled(&input).next() else {
            return Err(Halt::error(format!(
                "the adapter wrote `@refused {}` more than twice the latency after any such input",
                excerpt(text)
            )));
        };
        let (entry, open) = &mut self.held[place];
        (entry.fact, *open) = (Fact::Refused { actions: vec![input], until: None }, false);
        self.refusals += 1;
        Ok(())
    }

    /// Tells the judge all that can no longer change.
    fn release(&mut self, bench: &mut Bench<'_, '_>, now: Time) -> Result<(), Stop> {
        if self.judge.is_untidy(bench.machine) {
            self.planner = None;
        }
        bench.tidy(&mut self.judge)?;
        let sent_by = now.minus(self.latencies(2)?)?;
        while let Some((entry, _)) = self.held.pop_front_if(|(entry, open)| !*open || entry.to < sent_by) {
            self.judged = self.judged.max(entry.from);
            let ruling =
                self.judge.take(bench.machine, &entry, bench.run.trace.count() as usize, self.judged, false);
            bench.enter(self.widened(bench, &entry)?, ruling)?;
        }
        self.judged = self.held.front().map_or(now, |held| held.0.from.min(now)).max(self.judged);
        heed(self.judge.wait_until(bench.machine, self.judged)?)
    }

    /// A saved trace holds when things may have happened, so it needs no `--latency` to be judged
    /// again. Its times count from one latency before `@ready` arrived.
    fn widened(&self, bench: &Bench<'_, '_>, entry: &Entry) -> Result<Entry> {
        let (mut from, mut to) = (entry.from.plus(self.pace.latency)?, entry.to.plus(self.pace.latency)?);
        match &entry.fact {
            Fact::Action(action) => match action.channel() {
                Some(channel) if bench.machine.channel_direction(channel) != Some(Direction::Output) => {
                    to = to.plus(bench.latency.of(Some(channel)))?
                }
                channel => from = from.minus(bench.latency.of(channel))?,
            },
            _ => to = to.plus(self.pace.latency)?,
        }
        Ok(Entry { from: from.round_down(microsecond())?, to: to.round_up(microsecond())?, ..entry.clone() })
    }
}

impl Session for RealSession<'_> {
    fn pace(&self) -> Pace {
        self.pace
    }

    fn now(&self) -> Time {
        self.now
    }

    fn has_terminated(&self) -> bool {
        self.terminated && self.heard.is_empty()
    }

    fn refusals(&self) -> usize {
        self.refusals
    }

    fn is_unsettled(&self, input: &Action) -> bool {
        self.unsettled(input).next().is_some()
    }

    fn judge(&mut self) -> &mut Judge {
        &mut self.judge
    }

    /// It takes every held input for accepted.
    fn planner(&mut self, bench: &mut Bench<'_, '_>) -> Result<&mut Judge> {
        let planner = match self.planner.take() {
            Some(planner) => planner,
            None => {
                let mut planner = self.judge.clone();
                for (index, (entry, _)) in self.held.iter().enumerate() {
                    planner.take(bench.machine, entry, usize::MAX - 1 - index, self.judged, false)?;
                }
                planner
            }
        };
        Ok(self.planner.insert(planner))
    }

    fn listen(&mut self, bench: &mut Bench<'_, '_>, until: Time) -> Result<Option<(Time, Action)>, Stop> {
        while self.heard.is_empty() {
            self.receive(bench, self.next_look(until)?)?;
            if self.now >= until {
                break;
            }
        }
        Ok(self.heard.pop_front())
    }

    fn quiet_until(&mut self, until: Time) -> Result<Option<Time>> {
        if self.heard.is_empty() { self.system.quiet_until(until) } else { Ok(None) }
    }

    fn sending_time(&mut self, bench: &mut Bench<'_, '_>, planned: Time) -> Result<Option<Time>> {
        // Choosing and sending take a moment too.
        let latest = self
            .now
            .max(planned)
            .plus(self.pace.latency.over(Time::whole(4))?.round_up(Time::NANOSECOND)?)?;
        Ok((self.planner(bench)?.in_doubt() < MOST_IN_DOUBT).then_some(latest))
    }

    fn send(&mut self, bench: &mut Bench<'_, '_>, input: Action) -> Result<Time, Stop> {
        let Sent { from, to, connection } = self.system.send(&input.show(&bench.machine.eval))?;
        bench.count_input();
        self.held.push_back((Entry { from, to, fact: Fact::Action(input), connection }, true));
        self.planner = None;
        Ok(from)
    }

    fn await_refusals(&mut self, bench: &mut Bench<'_, '_>) -> Result<(), Stop> {
        while let Some((entry, _)) = self.held.iter().find(|held| held.1) {
            self.receive(bench, entry.to.plus(self.latencies(2)?)?.plus(microsecond())?)?;
        }
        Ok(())
    }

    fn close(&mut self, bench: &mut Bench<'_, '_>) -> Result<(), Stop> {
        let counted = bench.run.steps;
        // A tenth of a second is enough to tell a flood.
        let quiet = self.now.plus(self.latencies(3)?.max(Time::new(1, 10)))?;
        while self.now < quiet {
            self.receive(bench, quiet)?;
        }
        bench.run.steps = counted;
        heed(self.judge.finish(bench.machine)?)
    }

    /// Judges the whole session again, with each message allowed to have been held up on both sides.
    fn excuse(&mut self, bench: &mut Bench<'_, '_>) -> Result<Option<Time>> {
        let stall = self.system.stall().round_up(microsecond())?;
        let allowance = stall.times(Time::whole(2))?;
        // What was held up must have the time to arrive.
        let end = self.now.plus(allowance)?.plus(self.latencies(2)?)?;
        let mut trace = bench.run.trace.text(&bench.machine.eval)?;
        let counts = (bench.run.steps, bench.run.outputs);
        while self.now < end && self.collect(bench, end).is_ok() {}
        (bench.run.steps, bench.run.outputs) = counts;
        let rest = self.held.iter().map(|held| self.widened(bench, &held.0));
        for entry in rest.chain([Ok(Entry::at(self.now, Fact::End))]) {
            trace += &(entry?.show(&bench.machine.eval) + "\n");
        }
        let again = monitor(
            bench.machine,
            bench.spec,
            "the trace",
            trace.as_bytes(),
            &Watch::new(bench.relation, allowance),
            None,
        );
        Ok(matches!(again.verdict, Verdict::Pass | Verdict::Inconclusive).then_some(stall))
    }

    fn seal(&mut self, bench: &mut Bench<'_, '_>) -> Result<()> {
        bench.record(Entry::at(self.judged.round_down(microsecond())?, Fact::End))
    }
}
