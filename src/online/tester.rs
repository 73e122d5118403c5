//! Derives tests on the fly, in sessions that each start the system afresh.

use super::session::{Session, Stop};
use super::strategy::{Plan, Strategy, View};
use super::{Bench, Run, Timing};
use crate::adapter::System;
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::syntax::{Direction, ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::Action;
use crate::typing::Tag;
use crate::verdict::Verdict;
use std::time::{Duration, Instant};

const VIRTUAL_STEPS: u64 = 1_000;
const REAL_STEPS: u64 = 100;
/// The first session is ended if it stays away from the first state for this many steps, and each
/// later one gets twice as long. A specification that keeps returning there needs no reset.
const FIRST_ABSENCE: u64 = 32;
/// How many outputs a session waits for at its end, so that its last input is judged too.
const LAST_OUTPUTS: usize = 4;

pub struct Settings {
    pub relation: TimedRelation,
    pub steps: Option<u64>,
    pub duration: Option<Duration>,
    pub seed: u64,
    pub timing: Timing,
}

struct Tester<'t> {
    settings: &'t Settings,
    strategy: Strategy,
    /// Those that the specification mentions.
    input_channels: Vec<Tag>,
    started: Instant,
    most_steps: u64,
    absence: u64,
}

pub fn test(machine: &mut Machine<'_>, spec: ExprId, system: &mut dyn System, settings: &Settings) -> Run {
    let (strategy, started) = (Strategy::new(machine.program(), settings.seed), Instant::now());
    let mut tester = Tester {
        settings,
        strategy,
        input_channels: Vec::new(),
        started,
        most_steps: 0,
        absence: FIRST_ABSENCE,
    };
    let mut run = Run::default();
    let tested = Bench::new(machine, spec, settings.relation, settings.timing).and_then(|mut bench| {
        let tested = tester.sessions(&mut bench, spec, system);
        run = bench.run;
        tested
    });
    if let Err(halt) = tested {
        run.halt(&halt);
    }
    if tester.strategy.has_skipped_bound {
        run.notes.push(format!(
            "bounds more than {} away were not waited for (see --longest-wait)",
            settings.timing.longest_wait.human()
        ));
    }
    Run { stderr: system.stop(), seconds: started.elapsed().as_secs_f64(), ..run }
}

impl Tester<'_> {
    fn sessions(&mut self, bench: &mut Bench<'_, '_>, spec: ExprId, system: &mut dyn System) -> Result<()> {
        let whole = bench.machine.eval.closure_of(spec)?;
        let is_input = |&channel: &Tag| bench.machine.channel_direction(channel) == Some(Direction::Input);
        self.input_channels = bench.machine.eval.mentions(&whole).into_iter().filter(is_input).collect();
        // Only specified inputs are sent under timed traces, so any other is a race.
        bench.excuses_inputs = bench.relation == TimedRelation::Traces;
        while let Some(raced) =
            bench.session(system, true, |bench, session| self.drive(bench, session).map(|()| false))?
        {
            let run = &mut bench.run;
            run.races += u64::from(raced);
            if self.is_over(run) {
                if run.races * 2 > run.inputs {
                    let reason = format!(
                        "{} of {} inputs raced with the system, and may have landed where they are not specified",
                        run.races, run.inputs
                    );
                    run.conclude(Verdict::Inconclusive, reason);
                }
                break;
            }
            run.resets += 1;
        }
        Ok(())
    }

    fn is_over(&self, run: &Run) -> bool {
        run.steps >= self.most_steps || self.time_left().is_some_and(|left| left.is_zero())
    }

    fn time_left(&self) -> Option<Duration> {
        self.settings.duration.map(|duration| duration.saturating_sub(self.started.elapsed()))
    }

    fn drive(&mut self, bench: &mut Bench<'_, '_>, session: &mut dyn Session) -> Result<(), Stop> {
        let pace = session.pace();
        let usual = if pace.latency.is_zero() { VIRTUAL_STEPS } else { REAL_STEPS };
        self.most_steps =
            self.settings.steps.unwrap_or(if self.settings.duration.is_some() { u64::MAX } else { usual });
        let (mut interrupted, mut must_wait): (Option<Plan>, _) = (None, false);
        // The first state of the session, and the step at which it was last seen.
        let mut home = None;
        while !session.has_terminated() && !self.is_over(&bench.run) {
            let view = bench.view(session)?;
            let (first, seen) = home.get_or_insert((view.state, bench.run.steps));
            *seen = if *first == view.state { bench.run.steps } else { *seen };
            if view.is_stuck() || bench.run.steps - *seen > self.absence {
                bench.run.steps += u64::from(view.is_stuck());
                self.absence = self.absence.saturating_mul(2 - u64::from(view.is_stuck()));
                break;
            }
            let plan = match interrupted.take() {
                Some(plan) if self.strategy.keeps(plan, &view) => plan,
                _ => self.strategy.plan(&view, pace, must_wait)?,
            };
            if self.hears(bench, session, plan.time)? {
                interrupted = Some(plan);
                continue;
            }
            let refusals = session.refusals();
            let sent = self.try_input(bench, session, &view)?;
            must_wait = !sent || session.refusals() > refusals;
            // Only a silence longer than the doubt about it is an observation.
            bench.run.steps +=
                u64::from(!sent && session.now().minus(view.now)? > pace.latency.plus(pace.latency)?);
        }
        self.wind_down(bench, session)
    }

    /// Waits until the given time, or until an output. Returns whether there was one.
    fn hears(
        &mut self,
        bench: &mut Bench<'_, '_>,
        session: &mut dyn Session,
        mut until: Time,
    ) -> Result<bool, Stop> {
        if let Some(left) = self.time_left().filter(|_| !session.pace().latency.is_zero()) {
            until = until.min(session.now().plus(Time::from_duration(left))?);
        }
        let heard = session.listen(bench, until)?;
        if let Some((_, Action::Event(event))) = &heard {
            self.strategy.sampler.recall(event);
        }
        Ok(heard.is_some())
    }

    fn wind_down(&mut self, bench: &mut Bench<'_, '_>, session: &mut dyn Session) -> Result<(), Stop> {
        let (counted, is_real) = (bench.run.steps, !session.pace().latency.is_zero());
        for _ in 0..if is_real { 1 } else { LAST_OUTPUTS } {
            let view = bench.view(session)?;
            let until = self.strategy.listen(&view, session.pace())?.time;
            // Real seconds are spent only on an output that is owed, or on seeing that none comes.
            if session.has_terminated()
                || (is_real && view.deadline.is_none() && !view.is_stuck())
                || !self.hears(bench, session, until)?
            {
                break;
            }
        }
        bench.run.steps = counted;
        Ok(())
    }

    /// Returns whether an input was sent.
    fn try_input(
        &mut self,
        bench: &mut Bench<'_, '_>,
        session: &mut dyn Session,
        view: &View,
    ) -> Result<bool, Stop> {
        let Some(latest) = session.sending_time(bench)? else { return Ok(false) };
        let Some(label) = self.choose_input(bench, session, view, latest)? else { return Ok(false) };
        let input = Action::of(bench.machine, label);
        if !session.pace().latency.is_zero()
            && (self.hears(bench, session, Time::ZERO)? || session.now() > latest)
        {
            return Ok(false);
        }
        if let Action::Event(event) = &input {
            self.strategy.sampler.recall(event);
        }
        session.send(bench, input).map(|_| true)
    }

    fn choose_input(
        &mut self,
        bench: &mut Bench<'_, '_>,
        session: &mut dyn Session,
        view: &View,
        latest: Time,
    ) -> Result<Option<Label>> {
        let tests_refusals = bench.relation == TimedRelation::FailuresOutputs;
        let dice = self.strategy.sampler.random.u8(..4);
        if tests_refusals && dice == 0 {
            return self.strategy.any_input(bench.machine, &self.input_channels);
        }
        let (now, judge) = (session.now(), session.planner(bench)?);
        let mut specified = |wary| {
            self.strategy.input(bench.machine, view, |machine, input| {
                judge.is_specified(machine, input, now, latest, wary)
            })
        };
        match specified(true)? {
            None if tests_refusals => self.strategy.any_input(bench.machine, &self.input_channels),
            // Where every input could race with an output, some risk is the only way on.
            None if latest > now && dice == 0 => specified(false),
            safe => Ok(safe),
        }
    }
}
