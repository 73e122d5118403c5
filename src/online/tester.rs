//! Runs a test in stretches, each from a fresh start of the system.

use super::strategy::{Strategy, View};
use super::{Recorder, Run};
use crate::adapter::{Clock, System};
use crate::halt::{Halt, Problem, Result};
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::{Direction, ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::{Action, TraceReader};
use crate::track::{Complaint, Judge, Ruling};
use crate::typing::Tag;
use crate::verdict::Verdict;
use std::time::{Duration, Instant};

const VIRTUAL_STEPS: u64 = 1_000;
const REAL_STEPS: u64 = 100;
/// The first stretch is ended if it stays away from the first state for this many steps, and each
/// later one gets twice as long. A specification that keeps returning there needs no reset.
const FIRST_ABSENCE: u64 = 32;

pub struct Settings {
    pub relation: TimedRelation,
    pub steps: Option<u64>,
    pub duration: Option<Duration>,
    pub seed: u64,
    /// These two apply to a real clock.
    pub latency: Time,
    pub longest_wait: Time,
}

/// Why a stretch ended.
pub(super) enum Ending {
    Finished,
    /// There is more to see from the start than from here.
    Restart,
    Race,
    Failed(Box<Complaint>),
    /// The text says how and when.
    Died(String),
}

/// Ends a stretch early, through `?`.
pub(super) enum Stop {
    Ended(Ending),
    Halted(Halt),
}

impl<E: Into<Halt>> From<E> for Stop {
    fn from(halt: E) -> Stop {
        Stop::Halted(halt.into())
    }
}

pub(super) struct Tester<'t, 'p> {
    pub machine: &'t mut Machine<'p>,
    pub settings: &'t Settings,
    pub strategy: Strategy,
    pub run: Run,
    requirements: Vec<Requirement>,
    /// Those that the specification mentions.
    input_channels: Vec<Tag>,
    reader: TraceReader,
    started: Instant,
    most_steps: u64,
    /// The first state of the stretch, and the step at which it was last seen.
    home: Option<(u64, u64)>,
    absence: u64,
}

pub fn test(machine: &mut Machine<'_>, spec: ExprId, system: &mut dyn System, settings: &Settings) -> Run {
    let (strategy, started) = (Strategy::new(machine.program(), settings.seed), Instant::now());
    let (run, requirements, input_channels, reader, home) = Default::default();
    let mut tester = Tester {
        machine,
        settings,
        strategy,
        run,
        requirements,
        input_channels,
        reader,
        started,
        most_steps: 0,
        home,
        absence: FIRST_ABSENCE,
    };
    if let Err(halt) = tester.prepare(spec).and_then(|()| tester.stretches(system)) {
        tester.run.halt(&halt);
    }
    let Tester { mut run, strategy, .. } = tester;
    if strategy.has_skipped_bound {
        run.notes.push(format!(
            "bounds more than {} away were not waited for (see --longest-wait)",
            settings.longest_wait.human()
        ));
    }
    run.stderr = system.stop();
    run.seconds = started.elapsed().as_secs_f64();
    run
}

impl Tester<'_, '_> {
    fn prepare(&mut self, spec: ExprId) -> Result<()> {
        self.requirements = self.machine.specification(spec, self.settings.relation)?;
        let whole = self.machine.eval.closure_of(spec)?;
        let program = self.machine.program();
        let is_input = |&channel: &Tag| program.tag(channel).direction == Some(Direction::Input);
        self.input_channels = self.machine.eval.mentions(&whole).into_iter().filter(is_input).collect();
        // A fault of the model should not have to wait for a slow system to start.
        let mut judge = self.judge(Time::ZERO)?;
        self.view(&mut judge, Time::ZERO).map(drop)
    }

    fn stretches(&mut self, system: &mut dyn System) -> Result<()> {
        loop {
            (self.run.trace, self.home) = (Recorder::keeping_all(), None);
            let clock = system.start()?;
            let usual = if matches!(clock, Clock::Real(_)) { REAL_STEPS } else { VIRTUAL_STEPS };
            self.most_steps = self.settings.steps.unwrap_or(if self.settings.duration.is_some() {
                u64::MAX
            } else {
                usual
            });
            let stretch = match clock {
                Clock::Virtual(system) => self.on_virtual_clock(system),
                Clock::Real(system) => self.on_real_clock(system),
            };
            match stretch.or_else(|stop| match stop {
                Stop::Ended(ending) => Ok(ending),
                Stop::Halted(halt) => Err(halt),
            })? {
                Ending::Failed(complaint) => self.run.fail(*complaint),
                Ending::Died(how) => self.run.conclude(Verdict::Fail, format!("the system {how}")),
                Ending::Race => self.run.races += 1,
                Ending::Restart | Ending::Finished => {}
            }
            if self.run.verdict != Verdict::Pass {
                return Ok(());
            }
            if self.is_over() {
                break;
            }
            self.run.resets += 1;
        }
        if self.run.races * 2 > self.run.inputs {
            let Run { races, inputs, .. } = self.run;
            let reason = format!(
                "{races} of {inputs} inputs raced with the system, and may have landed where they are not specified"
            );
            self.run.conclude(Verdict::Inconclusive, reason);
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.run.steps >= self.most_steps || self.time_left().is_some_and(|left| left.is_zero())
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.settings.duration.map(|duration| duration.saturating_sub(self.started.elapsed()))
    }

    pub fn judge(&mut self, latency: Time) -> Result<Judge> {
        let mut judge = Judge::new(
            self.machine,
            &self.requirements,
            self.settings.relation,
            latency,
            Default::default(),
        )?;
        // Only specified inputs are sent under timed traces, so any other is a race and no fault.
        if self.settings.relation == TimedRelation::Traces {
            judge.excuse_inputs();
        }
        Ok(judge)
    }

    pub fn view(&mut self, judge: &mut Judge, now: Time) -> Result<View> {
        let forecasts = judge.forecasts(self.machine)?;
        let mut behaviours =
            forecasts.iter().flat_map(|forecast| &forecast.stays).map(|stay| &stay.0.behaviour);
        behaviours.try_for_each(|behaviour| self.machine.require_directions(behaviour))?;
        Ok(View::new(self.machine, &forecasts, now))
    }

    /// Whether the stretch has been away from its first state for so long that it should end.
    pub fn has_strayed(&mut self, view: &View) -> bool {
        let (home, seen) = self.home.get_or_insert((view.state, self.run.steps));
        if *home == view.state {
            *seen = self.run.steps;
        }
        let strayed = self.run.steps - *seen > self.absence;
        self.absence *= 1 + u64::from(strayed);
        strayed
    }

    /// An input to send at some time from `from` to `to`.
    pub fn choose_input(
        &mut self,
        judge: &mut Judge,
        view: &View,
        from: Time,
        to: Time,
        may_race: bool,
    ) -> Result<Option<Label>> {
        let tests_refusals =
            matches!(self.settings.relation, TimedRelation::Failures | TimedRelation::FailuresOutputs);
        if tests_refusals && self.strategy.sampler.random.u8(..4) == 0 {
            return self.strategy.any_input(self.machine, &self.input_channels);
        }
        let safe = self
            .strategy
            .input(self.machine, view, |machine, input| judge.is_specified(machine, input, from, to, true))?;
        match safe {
            None if tests_refusals => self.strategy.any_input(self.machine, &self.input_channels),
            None if may_race => self.strategy.input(self.machine, view, |machine, input| {
                judge.is_specified(machine, input, from, to, false)
            }),
            _ => Ok(safe),
        }
    }

    pub fn count_input(&mut self, input: Label) -> Action {
        self.run.steps += 1;
        self.run.inputs += 1;
        self.machine.event(input).inspect(|event| self.strategy.sampler.recall(event));
        Action::of(self.machine, input)
    }

    pub fn read_action(&mut self, text: &str) -> Result<Action> {
        self.reader.action(&mut self.machine.eval, text).map_err(|halt| match halt.problem() {
            Some(problem) if problem.span.is_none() => {
                Problem::new(format!("the adapter wrote a line that makes no sense: {}", problem.message))
                    .help(
                        "anything that is not part of the protocol belongs on standard error, or after `--`",
                    )
                    .into()
            }
            _ => halt,
        })
    }

    pub fn read_output(&mut self, text: &str) -> Result<Action> {
        let action = self.read_action(text)?;
        if let Some(channel) = action.channel()
            && self.machine.require_direction(channel)? == Direction::Input
        {
            return Err(Halt::error(format!(
                "the adapter wrote `{text}`, which is an input; does it echo what it reads?"
            )));
        }
        if let Action::Event(event) = &action {
            self.strategy.sampler.recall(event);
        }
        self.run.steps += 1;
        self.run.outputs += 1;
        Ok(action)
    }
}

/// Goes on only if the trace still fits.
pub(super) fn heed(ruling: Ruling) -> Result<(), Stop> {
    match ruling {
        Ruling::Fits => Ok(()),
        Ruling::Unspecified { .. } => Err(Stop::Ended(Ending::Race)),
        Ruling::Fails(complaint) => Err(Stop::Ended(Ending::Failed(complaint))),
    }
}
