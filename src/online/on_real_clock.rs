//! One stretch of a test on a real clock.
//!
//! A refusal may follow its input by twice the latency, so the judge hears of an input, and of all
//! after it, only once that time has passed. Plans are made with a copy that has heard everything.

use super::strategy::{Pace, Plan, View};
use super::tester::{Ending, Stop, Tester, heed};
use crate::adapter::{Message, RealTime};
use crate::halt::{Halt, Result, excerpt};
use crate::syntax::Direction;
use crate::time::Time;
use crate::trace::{Action, Entry, Fact};
use crate::track::Judge;
use std::collections::VecDeque;

/// No input is sent while this many observations are in doubt, since each multiplies the orders.
const MOST_IN_DOUBT: usize = 8;

struct Stretch<'s> {
    system: &'s mut dyn RealTime,
    judge: Judge,
    pace: Pace,
    /// Everything stamped before this has been received.
    now: Time,
    /// Entries that the judge has not heard yet. The flag marks an input that may still be refused.
    held: VecDeque<(Entry, bool)>,
    /// The stamp up to which the judge has heard everything.
    judged: Time,
    terminated: bool,
}

impl Tester<'_, '_> {
    pub(super) fn on_real_clock(&mut self, system: &mut dyn RealTime) -> Result<Ending, Stop> {
        let latency = self.settings.latency;
        if latency.is_zero() {
            return Err(Halt::error("a real clock needs a --latency above 0").into());
        }
        let pace = Pace { latency, exact: false, longest_wait: Some(self.settings.longest_wait) };
        let (judge, held) = (self.judge(latency)?, VecDeque::new());
        let mut stretch =
            Stretch { system, judge, pace, now: Time::ZERO, held, judged: Time::ZERO, terminated: false };
        self.run
            .trace
            .record(&self.machine.eval, Entry { from: Time::ZERO, to: latency, fact: Fact::Start })?;
        let ending = self.drive(&mut stretch).and_then(|ending| self.finish(&mut stretch).map(|()| ending));
        self.run.trace.record(
            &self.machine.eval,
            Entry::at(stretch.judged.round_down(self.stamp_unit())?, Fact::End),
        )?;
        ending
    }

    fn drive(&mut self, stretch: &mut Stretch<'_>) -> Result<Ending, Stop> {
        let (mut interrupted, mut must_wait): (Option<Plan>, _) = (None, false);
        loop {
            stretch.judge.tidy(self.machine)?;
            let (_, view) = self.look_ahead(stretch)?;
            if self.is_over() {
                return Ok(Ending::Finished);
            }
            if stretch.terminated || (view.is_stuck() && stretch.held.is_empty()) || self.has_strayed(&view) {
                self.run.steps += u64::from(view.is_stuck() && !stretch.terminated);
                return Ok(Ending::Restart);
            }
            let plan = match interrupted.take() {
                Some(plan) if self.strategy.keeps(plan, &view) => plan,
                _ => self.strategy.plan(&view, stretch.pace, must_wait)?,
            };
            let end = self.time_left().map(|left| stretch.now.plus(Time::from_duration(left))).transpose()?;
            if self.listen(stretch, end.map_or(plan.time, |end| end.min(plan.time)))? {
                interrupted = Some(plan);
                continue;
            }
            must_wait = !self.try_input(stretch, &view)?;
            // Only a silence longer than the doubt about it is an observation.
            self.run.steps += u64::from(
                must_wait && stretch.now.minus(view.now)? > stretch.pace.latency.times(Time::whole(2))?,
            );
        }
    }

    /// Returns whether an input was sent.
    fn try_input(&mut self, stretch: &mut Stretch<'_>, view: &View) -> Result<bool, Stop> {
        let (mut planner, _) = self.look_ahead(stretch)?;
        if planner.in_doubt() >= MOST_IN_DOUBT {
            return Ok(false);
        }
        // Choosing and sending take a moment too.
        let latest =
            stretch.now.plus(stretch.pace.latency.over(Time::whole(4))?.round_up(Time::NANOSECOND)?)?;
        let may_race = self.strategy.sampler.random.u8(..4) == 0;
        let Some(input) = self.choose_input(&mut planner, view, stretch.now, latest, may_race)? else {
            return Ok(false);
        };
        if self.listen(stretch, Time::ZERO)? || stretch.now > latest {
            return Ok(false);
        }
        let action = self.count_input(input);
        let (from, to) = stretch.system.send(&action.show(&self.machine.eval))?;
        stretch.held.push_back((Entry { from, to, fact: Fact::Action(action) }, true));
        Ok(true)
    }

    /// Waits for what the last inputs make due, so that they are judged too.
    fn finish(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Stop> {
        let counted = self.run.steps;
        let (_, view) = self.look_ahead(stretch)?;
        if !stretch.terminated
            && (view.deadline.is_some() || view.is_stuck())
            && self.time_left().is_none_or(|left| !left.is_zero())
        {
            let until = self.strategy.listen(&view, stretch.pace)?.time;
            self.listen(stretch, until)?;
        }
        let quiet = stretch.now.plus(stretch.pace.latency.times(Time::whole(3))?.max(Time::new(1, 10)))?;
        while stretch.now < quiet {
            self.listen(stretch, quiet)?;
        }
        self.run.steps = counted;
        heed(stretch.judge.finish(self.machine)?)
    }

    /// A judge that takes every held input for accepted, and what it foresees.
    fn look_ahead(&mut self, stretch: &Stretch<'_>) -> Result<(Judge, View)> {
        let mut planner = stretch.judge.clone();
        for (index, (entry, _)) in stretch.held.iter().enumerate() {
            planner.take(self.machine, entry, usize::MAX - 1 - index, stretch.judged, false)?;
        }
        let view = self.view(&mut planner, stretch.now)?;
        Ok((planner, view))
    }

    /// Waits until the given time, or until something arrives. Returns whether it did.
    fn listen(&mut self, stretch: &mut Stretch<'_>, until: Time) -> Result<bool, Stop> {
        let (messages, now) = stretch.system.receive(until)?;
        let heard = !messages.is_empty();
        for (stamp, message) in messages {
            match message {
                Message::Output(text) => {
                    let action = self.read_output(&text)?;
                    stretch.terminated |= action == Action::Done;
                    let place = stretch.held.partition_point(|held| held.0.from <= stamp);
                    stretch.held.insert(place, (Entry::at(stamp, Fact::Action(action)), false));
                }
                Message::Refused(text) => {
                    let refused = Fact::Action(self.read_action(&text)?);
                    let Some((entry, open)) =
                        stretch.held.iter_mut().find(|(entry, open)| *open && entry.fact == refused)
                    else {
                        let message = format!(
                            "the adapter wrote `@refused {}` more than twice the latency after any such input",
                            excerpt(&text)
                        );
                        return Err(Halt::error(message).into());
                    };
                    (entry.fact, *open) =
                        (Fact::Refused { actions: vec![self.read_action(&text)?], until: None }, false);
                }
                Message::Exited(how) => {
                    stretch.held.iter_mut().for_each(|held| held.1 = false);
                    self.release(stretch, stamp).or_else(|stop| {
                        if matches!(stop, Stop::Ended(Ending::Race)) { Ok(()) } else { Err(stop) }
                    })?;
                    let when = stamp.round_down(Time::new(1, 1000))?.human();
                    return Err(Stop::Ended(Ending::Died(format!("{how} at {when}, without `@done`"))));
                }
            }
        }
        stretch.now = now;
        self.release(stretch, now).map(|()| heard)
    }

    /// Tells the judge all that can no longer change.
    fn release(&mut self, stretch: &mut Stretch<'_>, now: Time) -> Result<(), Stop> {
        let sent_by = now.minus(stretch.pace.latency.times(Time::whole(2))?)?;
        while let Some((entry, _)) = stretch.held.pop_front_if(|(entry, open)| !*open || entry.to < sent_by) {
            stretch.judged = stretch.judged.max(entry.from);
            self.record_widened(&entry, stretch.pace.latency)?;
            heed(stretch.judge.take(
                self.machine,
                &entry,
                self.run.trace.count() as usize,
                stretch.judged,
                false,
            )?)?;
        }
        stretch.judged = stretch.held.front().map_or(now, |held| held.0.from.min(now)).max(stretch.judged);
        heed(stretch.judge.wait_until(self.machine, stretch.judged)?)
    }

    /// A saved trace holds when things may have happened, so it needs no `--latency` to be judged
    /// again. Its times count from one latency before `@ready` arrived.
    fn record_widened(&mut self, entry: &Entry, latency: Time) -> Result<()> {
        let is_output = match &entry.fact {
            Fact::Action(action) => action.channel().is_none_or(|channel| {
                self.machine.program().tag(channel).direction == Some(Direction::Output)
            }),
            _ => false,
        };
        let shift = if is_output { Time::ZERO } else { latency };
        let from = entry.from.plus(shift)?.round_down(self.stamp_unit())?;
        let to = entry.to.plus(shift)?.plus(latency)?.round_up(self.stamp_unit())?;
        self.run.trace.record(&self.machine.eval, Entry { from, to, fact: entry.fact.clone() })
    }

    fn stamp_unit(&self) -> Time {
        Time::new(1, 1_000_000)
    }
}
