//! Derives tests on the fly, in sessions that each start the system afresh.

use super::failures::Failures;
use super::session::{Session, Stop};
use super::strategy::{Plan, Strategy, View};
use super::{Bench, Channels, Run, Timing};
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

/// On a real clock an input is chosen this long before its time, so that choosing does not delay it.
const LEAD: Duration = Duration::from_millis(3);
/// On a virtual clock, progress is reported after this many plans.
const PLANS_PER_REPORT: u64 = 1_024;

pub struct Settings<'s> {
    pub relation: TimedRelation,
    pub steps: Option<u64>,
    pub duration: Option<Duration>,
    pub seed: u64,
    pub timing: Timing,
    pub channels: Channels,
    pub keeps_going: bool,
    /// Hears of the run so far, and how often it has failed.
    pub progress: &'s dyn Fn(&Run, u64),
}

struct Tester<'t> {
    settings: &'t Settings<'t>,
    strategy: Strategy,
    /// Those that the specification mentions.
    input_channels: Vec<Tag>,
    started: Instant,
    most_steps: u64,
    absence: u64,
    plans: u64,
    failures: Failures,
    /// Holds the details of the first miss that a stall explains.
    excused: Option<Run>,
    /// The shortest delay of the model that the latency hides, and that latency.
    hidden: Option<(Time, Time)>,
}

pub fn test(
    machine: &mut Machine<'_>,
    spec: ExprId,
    system: &mut dyn System,
    settings: &Settings<'_>,
) -> Run {
    let (strategy, started) = (Strategy::new(machine.program(), settings.seed), Instant::now());
    let mut tester = Tester {
        settings,
        strategy,
        input_channels: Vec::new(),
        started,
        most_steps: 0,
        absence: FIRST_ABSENCE,
        plans: 0,
        failures: Failures::default(),
        excused: None,
        hidden: None,
    };
    let mut run = Run::default();
    let tested = Bench::new(machine, spec, settings.relation, settings.timing)
        .and_then(|bench| bench.heeding(&settings.channels))
        .and_then(|mut bench| {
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
    if let Some((delay, latency)) = tester.hidden {
        run.notes.push(format!(
            "a latency of {} is too large to see the model's bound of {}",
            latency.human(),
            delay.human()
        ));
    }
    run.stderr = system.stop();
    if let Some(excused) = tester.excused.as_mut().filter(|_| run.verdict == Verdict::Pass) {
        run.swap_details(excused);
    }
    tester.failures.settle(&mut run);
    Run { seconds: started.elapsed().as_secs_f64(), ..run }
}

impl Tester<'_> {
    fn sessions(&mut self, bench: &mut Bench<'_, '_>, spec: ExprId, system: &mut dyn System) -> Result<()> {
        let whole = bench.machine.eval.closure_of(spec)?;
        let is_input = |&channel: &Tag| bench.machine.channel_direction(channel) == Some(Direction::Input);
        self.input_channels = bench.machine.eval.mentions(&whole).into_iter().filter(is_input).collect();
        // Only specified inputs are sent under timed traces, so any other is a race.
        bench.excuses_inputs = bench.relation == TimedRelation::Traces;
        loop {
            let before = bench.run.steps;
            let raced =
                bench.session(system, true, |bench, session| self.drive(bench, session).map(|()| false))?;
            let run = &mut bench.run;
            match (raced, run.verdict) {
                (Some(raced), _) => run.races += u64::from(raced),
                (None, Verdict::Inconclusive) => {
                    let mut excused = Run::default();
                    excused.swap_details(run);
                    self.excused.get_or_insert(excused);
                }
                (None, Verdict::Fail) if self.settings.keeps_going => {
                    run.stderr = system.stop();
                    self.failures.set_aside(run);
                }
                (None, _) => break,
            }
            // A run of sessions that each miss at once must end too.
            run.steps += u64::from(raced.is_none() && run.steps == before);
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
            self.take_stock(bench, &view, pace.latency)?;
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
            let lead = Time::from_duration(LEAD).min(pace.latency);
            if self.hears(bench, session, plan.time.minus(lead)?)? {
                interrupted = Some(plan);
                continue;
            }
            let refusals = session.refusals();
            let sent = self.try_input(bench, session, &view, plan.time)?;
            if !sent && !lead.is_zero() && self.hears(bench, session, plan.time)? {
                interrupted = Some(plan);
                continue;
            }
            must_wait = !sent || session.refusals() > refusals;
            // Only a silence longer than the doubt about it is an observation.
            bench.run.steps +=
                u64::from(!sent && session.now().minus(view.now)? > pace.latency.plus(pace.latency)?);
        }
        self.wind_down(bench, session)
    }

    fn take_stock(&mut self, bench: &Bench<'_, '_>, view: &View, latency: Time) -> Result<()> {
        self.plans += 1;
        if !latency.is_zero() || self.plans.is_multiple_of(PLANS_PER_REPORT) {
            (self.settings.progress)(&bench.run, self.failures.count());
        }
        if let Some(delay) = view.shortest
            && delay <= latency.plus(latency)?
        {
            self.hidden = Some((self.hidden.map_or(delay, |hidden| hidden.0.min(delay)), latency));
        }
        Ok(())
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
        planned: Time,
    ) -> Result<bool, Stop> {
        if self.is_over(&bench.run) {
            return Ok(false);
        }
        let Some(latest) = session.sending_time(bench, planned)? else { return Ok(false) };
        let Some(label) = self.choose_input(bench, session, view, latest)? else { return Ok(false) };
        let input = Action::of(bench.machine, label);
        if bench.avoids_repeats && session.is_unsettled(&input) {
            return Ok(false);
        }

        if let Action::Event(event) = &input {
            self.strategy.sampler.recall(event);
        }
        if session.quiet_until(planned)?.is_none_or(|now| now > latest) {
            return Ok(false);
        }
        let stamp = session.send(bench, input)?;
        if !session.pace().latency.is_zero() && planned > view.now {
            bench.run.lateness.add(stamp.minus(planned)?);
        }
        Ok(true)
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
