//! One stretch of a test on a virtual clock, where every time is exact.

use super::strategy::{Pace, Plan};
use super::tester::{Ending, Stop, Tester, heed};
use crate::adapter::{Message, VirtualTime};
use crate::halt::{Halt, excerpt};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact};
use crate::track::Judge;

/// More outputs than this at one instant are a flood.
const MOST_AT_ONCE: u64 = 100_000;
/// How many outputs a stretch waits for at its end, so that its last input is judged too.
const LAST_OUTPUTS: usize = 4;

struct Stretch<'s> {
    system: &'s mut dyn VirtualTime,
    judge: Judge,
    pace: Pace,
    now: Time,
    outputs_at_once: u64,
    terminated: bool,
}

impl Tester<'_, '_> {
    pub(super) fn on_virtual_clock(&mut self, system: &mut dyn VirtualTime) -> Result<Ending, Stop> {
        let pace = Pace { latency: Time::ZERO, exact: system.is_exact(), longest_wait: None };
        let mut stretch = Stretch {
            system,
            judge: self.judge(Time::ZERO)?,
            pace,
            now: Time::ZERO,
            outputs_at_once: 0,
            terminated: false,
        };
        let (mut interrupted, mut must_wait): (Option<Plan>, _) = (None, false);
        let ending = loop {
            stretch.judge.tidy(self.machine)?;
            let view = self.view(&mut stretch.judge, stretch.now)?;
            if self.is_over() {
                break Ending::Finished;
            }
            if stretch.terminated || view.is_stuck() || self.has_strayed(&view) {
                self.run.steps += u64::from(view.is_stuck() && !stretch.terminated);
                break Ending::Restart;
            }
            let plan = match interrupted.take() {
                Some(plan) if self.strategy.keeps(plan, &view) => plan,
                _ => self.strategy.plan(&view, pace, must_wait)?,
            };
            if self.hears(&mut stretch, plan.time)? {
                interrupted = Some(plan);
                continue;
            }
            must_wait = match self.choose_input(&mut stretch.judge, &view, stretch.now, stretch.now, false)? {
                Some(input) => self.is_refused(&mut stretch, input)?,
                None => {
                    self.run.steps += u64::from(stretch.now > view.now);
                    true
                }
            };
        };
        self.wind_down(&mut stretch)?;
        Ok(ending)
    }

    fn wind_down(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Stop> {
        let counted = self.run.steps;
        let mut waits = 0;
        // Outputs at one instant are drained in full, so a flood cannot slip through.
        while !stretch.terminated && (waits < LAST_OUTPUTS || stretch.outputs_at_once > 1) {
            stretch.judge.tidy(self.machine)?;
            let view = self.view(&mut stretch.judge, stretch.now)?;
            let until = if waits < LAST_OUTPUTS {
                self.strategy.listen(&view, stretch.pace)?.time
            } else {
                stretch.now
            };
            if !self.hears(stretch, until)? {
                break;
            }
            waits += 1;
        }
        self.run.steps = counted;
        self.run.trace.record(&self.machine.eval, Entry::at(stretch.now, Fact::End))?;
        Ok(())
    }

    /// Waits until the given time, or until an output. Returns whether there was one.
    fn hears(&mut self, stretch: &mut Stretch<'_>, until: Time) -> Result<bool, Stop> {
        let heard = stretch.system.wait(until.minus(stretch.now)?)?;
        let before = stretch.now;
        stretch.now = heard.as_ref().map_or(Ok(until), |heard| before.plus(heard.0))?;
        if stretch.now > before {
            stretch.outputs_at_once = 0;
        }
        let text = match heard {
            Some((_, Message::Output(text))) => text,
            Some((_, other)) => return Err(self.death(stretch, other)),
            None => {
                let ruling = heed(stretch.judge.wait_until(self.machine, until)?);
                if ruling.is_err() {
                    self.run.trace.record(&self.machine.eval, Entry::at(until, Fact::End))?;
                }
                return ruling.map(|()| false);
            }
        };
        stretch.outputs_at_once += 1;
        if stretch.outputs_at_once > MOST_AT_ONCE {
            stretch.judge.require_progress(self.machine)?;
            return Err(Halt::error(format!(
                "the system floods: it made more than {MOST_AT_ONCE} outputs at one instant"
            ))
            .into());
        }
        let action = self.read_output(&text)?;
        stretch.terminated = action == Action::Done;
        self.observe(stretch, Fact::Action(action)).map(|()| true)
    }

    fn is_refused(&mut self, stretch: &mut Stretch<'_>, input: crate::machine::Label) -> Result<bool, Stop> {
        let action = self.count_input(input);
        let text = action.show(&self.machine.eval);
        match stretch.system.send(&text)? {
            None => self.observe(stretch, Fact::Action(action)).map(|()| false),
            Some(Message::Refused(named)) if self.read_action(&named)? != action => Err(Halt::error(
                format!("the adapter wrote `@refused {}` in answer to `{text}`", excerpt(&named)),
            )
            .into()),
            Some(Message::Refused(_)) => {
                self.observe(stretch, Fact::Refused { actions: vec![action], until: None }).map(|()| true)
            }
            Some(other) => {
                self.run.trace.record(&self.machine.eval, Entry::at(stretch.now, Fact::Action(action)))?;
                Err(self.death(stretch, other))
            }
        }
    }

    fn observe(&mut self, stretch: &mut Stretch<'_>, fact: Fact) -> Result<(), Stop> {
        let entry = Entry::at(stretch.now, fact);
        let ruling = stretch.judge.take_exact(self.machine, &entry, self.run.steps as usize);
        self.run.trace.record(&self.machine.eval, entry)?;
        heed(ruling?)
    }

    fn death(&self, stretch: &Stretch<'_>, message: Message) -> Stop {
        let (Message::Exited(how) | Message::Output(how) | Message::Refused(how)) = message;
        Stop::Ended(Ending::Died(format!("{how} at {}, without `@done`", stretch.now.human())))
    }
}
