//! What every session of a test shares: the specification, and the tally so far.

use super::channels::Sieve;
use super::coverage::Coverage;
use super::environment::Environment;
use super::real_session::RealSession;
use super::session::{Session, Stop, heed};
use super::strategy::View;
use super::virtual_session::VirtualSession;
use super::{Channels, Journal, Recorder, Run};
use crate::adapter::{Clock, System};
use crate::halt::{Problem, Result};
use crate::machine::{Machine, Requirement};
use crate::syntax::{Direction, ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact, TraceReader};
use crate::track::{Judge, Latency, Ruling, Symptom};
use crate::verdict::Verdict;

/// These apply to a real clock.
#[derive(Clone, Copy)]
pub struct Timing {
    pub latency: Time,
    pub longest_wait: Time,
}

impl Timing {
    pub fn usual() -> Timing {
        Timing { latency: Time::new(1, 50), longest_wait: Time::whole(10) }
    }
}

pub struct Bench<'b, 'p> {
    pub machine: &'b mut Machine<'p>,
    pub(super) relation: TimedRelation,
    pub(super) timing: Timing,
    pub(super) spec: ExprId,
    pub(super) latency: Latency,
    pub(super) run: Run,
    sieve: Sieve,
    /// Whether an input that is not specified is a race and no fault, whatever the relation.
    pub(super) excuses_inputs: bool,
    /// Whether an input is not sent again while the last one may still be refused.
    pub(super) avoids_repeats: bool,
    pub(super) requirements: Vec<Requirement>,
    pub(super) environment: Option<Environment>,
    /// The most states that a judge may pass through in one wait.
    pub(super) most_effort: usize,
    /// Kept only where it is set.
    pub(super) coverage: Option<Coverage>,
    /// Gets the trace of each session.
    pub journal: Option<&'b Journal>,
    reader: TraceReader,
}

impl<'b, 'p> Bench<'b, 'p> {
    pub fn new(
        machine: &'b mut Machine<'p>,
        spec: ExprId,
        relation: TimedRelation,
        timing: Timing,
    ) -> Result<Bench<'b, 'p>> {
        let relation = machine.for_testing(relation);
        let requirements = machine.specification(spec, relation)?;
        let mut bench = Bench {
            machine,
            relation,
            timing,
            spec,
            latency: timing.latency.into(),
            sieve: Sieve::default(),
            run: Run::default(),
            excuses_inputs: false,
            avoids_repeats: relation == TimedRelation::FailuresOutputs,
            requirements,
            environment: None,
            coverage: None,
            journal: None,
            most_effort: usize::MAX,
            reader: TraceReader::default(),
        };
        // A fault of the model should not have to wait for a slow system to start.
        let forecasts = bench.judge(Time::ZERO)?.forecasts(bench.machine)?;
        View::new(bench.machine, forecasts, Time::ZERO)?;
        Ok(bench)
    }

    pub fn heeding(mut self, channels: &Channels) -> Result<Bench<'b, 'p>> {
        self.latency = channels.latency(self.machine, self.timing.latency)?;
        self.sieve = channels.sieve(self.machine, self.spec)?;
        Ok(self)
    }

    /// Readies it for choosing its own inputs, from those that `environment` offers if there is one.
    pub fn choosing(mut self, environment: Option<ExprId>, seed: u64) -> Result<Bench<'b, 'p>> {
        self.environment =
            environment.map(|process| Environment::new(self.machine, process, seed)).transpose()?;
        // Only specified inputs are sent under timed traces, so any other is a race.
        self.excuses_inputs = self.relation == TimedRelation::Traces;
        Ok(self)
    }

    /// Starts the system afresh, and lets `drive` work it. Returns `None` if the run's verdict fell,
    /// and else what `drive` gave, or `unspecified`.
    pub(super) fn session<T>(
        &mut self,
        system: &mut dyn System,
        unspecified: T,
        drive: impl FnOnce(&mut Self, &mut dyn Session) -> Result<T, Stop>,
    ) -> Result<Option<T>> {
        self.run.trace = Recorder::keeping_all();
        self.environment.iter_mut().for_each(Environment::restart);
        self.coverage.iter_mut().for_each(|coverage| coverage.last_event = None);
        let mut session: Box<dyn Session> = match system.start()? {
            Clock::Virtual(system) => Box::new(VirtualSession::new(self, system)?),
            Clock::Real(system) => Box::new(RealSession::new(self, system)?),
        };
        self.run.is_real = !session.pace().latency.is_zero();
        let driven = drive(self, &mut *session).and_then(|result| session.close(self).map(|()| result));
        self.harvest(session.judge(), true)?;
        let stall = if let Err(Stop::Failed(_)) = driven { session.excuse(self)? } else { None };
        session.seal(self)?;
        self.journal.iter().try_for_each(|journal| journal.add(&self.machine.eval, &mut self.run.trace))?;
        match driven {
            Ok(result) => return Ok(Some(result)),
            Err(Stop::Unspecified) => return Ok(Some(unspecified)),
            Err(Stop::Halted(halt)) => return Err(halt),
            Err(Stop::Failed(complaint)) => match stall {
                Some(stall) => {
                    self.run.stalls += 1;
                    let reason = format!(
                        "the tester was kept from running for {}, which may explain this: {}",
                        stall.human(),
                        complaint.reason
                    );
                    self.run.conclude(Verdict::Inconclusive, reason);
                }
                None => self.run.fail(*complaint),
            },
            Err(Stop::Died(how)) => {
                self.run.symptom = Some(Symptom::Exit);
                self.run.conclude(Verdict::Fail, how)
            }
        }
        Ok(None)
    }

    pub(super) fn judge(&mut self, latency: impl Into<Latency>) -> Result<Judge> {
        self.judge_from(latency, Default::default())
    }

    pub(super) fn judge_from(&mut self, latency: impl Into<Latency>, start: (Time, Time)) -> Result<Judge> {
        let mut judge = Judge::new(self.machine, &self.requirements, self.relation, latency, start)?;
        judge.limit_effort(self.most_effort);
        if self.excuses_inputs {
            judge.excuse_inputs();
        }
        if self.coverage.is_some() {
            judge.keep_trails();
        }
        Ok(judge)
    }

    pub(super) fn harvest(&mut self, judge: &mut Judge, all: bool) -> Result<()> {
        self.coverage
            .as_mut()
            .map_or(Ok(()), |coverage| coverage.harvest(self.machine, &self.requirements, judge, all))
    }

    /// Keeps memory bounded over a long run.
    pub(super) fn tidy(&mut self, judge: &mut Judge) -> Result<()> {
        if judge.is_untidy(self.machine) {
            self.harvest(judge, true)?;
            judge.tidy(self.machine)?;
        }
        Ok(())
    }

    /// Records an entry that the judge has ruled on, and goes on only if the trace still fits.
    pub(super) fn enter(&mut self, entry: Entry, ruling: Result<Ruling>) -> Result<(), Stop> {
        if let (Ok(Ruling::Fits), Fact::Action(Action::Event(event)), Some(coverage)) =
            (&ruling, &entry.fact, &mut self.coverage)
        {
            coverage.cover_event(self.machine, event)?;
        }
        self.record(entry)?;
        heed(ruling?)
    }

    pub(super) fn view(&mut self, session: &mut dyn Session) -> Result<View> {
        self.harvest(session.judge(), false)?;
        let forecasts = session.planner(self)?.forecasts(self.machine)?;
        View::new(self.machine, forecasts, session.now())
    }

    /// Waits until the given time, or until an output, which the environment hears too.
    pub(super) fn listen(
        &mut self,
        session: &mut dyn Session,
        until: Time,
    ) -> Result<Option<(Time, Action)>, Stop> {
        let heard = session.listen(self, until)?;
        heard.iter().try_for_each(|(stamp, output)| self.tell_environment(output, *stamp))?;
        Ok(heard)
    }

    /// Waits for an output: past the deadline if there is one, and else for `patience`.
    pub(super) fn hear(
        &mut self,
        session: &mut dyn Session,
        patience: Time,
    ) -> Result<Option<(Time, Action)>, Stop> {
        let (view, pace) = (self.view(session)?, session.pace());
        let owed = view
            .deadline
            .map(|deadline| deadline.minus(view.now))
            .transpose()?
            .map(|left| left.max(Time::ZERO));
        let wait = owed.map_or(Ok(patience), |left| {
            left.plus(left.max(patience).over(Time::whole(4))?.max(Time::NANOSECOND))
        })?;
        let wait = pace
            .longest_wait
            .map_or(wait, |most| wait.min(most))
            .plus(pace.latency.times(Time::whole(3))?)?;
        if session.has_terminated() { Ok(None) } else { self.listen(session, view.now.plus(wait)?) }
    }

    /// Returns its stamp.
    pub(super) fn send(&mut self, session: &mut dyn Session, input: Action) -> Result<Time, Stop> {
        let refusals = session.refusals();
        let stamp = session.send(self, input.clone())?;
        if session.refusals() == refusals {
            self.tell_environment(&input, stamp)?;
        }
        Ok(stamp)
    }

    fn tell_environment(&mut self, action: &Action, stamp: Time) -> Result<()> {
        let (Some(environment), Action::Event(event)) = (&mut self.environment, action) else {
            return Ok(());
        };
        let label = self.machine.label(event);
        environment.follow(self.machine, label, stamp)
    }

    pub(super) fn record(&mut self, entry: Entry) -> Result<()> {
        self.run.trace.record(&self.machine.eval, entry)
    }

    pub(super) fn count_input(&mut self) {
        self.run.steps += 1;
        self.run.inputs += 1;
    }

    pub(super) fn action(&mut self, text: &str) -> Result<Action> {
        self.reader.action(&mut self.machine.eval, text)
    }

    /// An event that the adapter wrote.
    pub(super) fn read_action(&mut self, text: &str) -> Result<Action> {
        self.action(text).map_err(|halt| match halt.problem() {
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

    /// `None` for one that is passed over.
    pub(super) fn read_output(&mut self, text: &str) -> Result<Option<Action>> {
        if self.sieve.drops(text) {
            self.run.ignored += 1;
            return Ok(None);
        }
        let action = self.read_action(text)?;
        if let Some(channel) = action.channel()
            && self.machine.require_direction(channel)? == Direction::Input
        {
            return Err(crate::adapter::echoed(text));
        }
        self.run.steps += 1;
        self.run.outputs += 1;
        Ok(Some(action))
    }
}
