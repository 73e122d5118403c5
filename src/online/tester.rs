//! Derives tests on the fly, in sessions that each start the system afresh.

use super::coverage::{Coverage, Goal};
use super::failures::Failures;
use super::pursuit::Pursuit;
use super::replay::shrink;
use super::session::{Session, Stop};
use super::sprint::Sprint;
use super::strategy::{Act, Pace, Plan, Roam, Scene, Strategy, StrategyName, View};
use super::{Bench, Channels, Journal, Run, Timing};
use crate::adapter::System;
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::syntax::{Direction, ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::Action;
use crate::track::Offered;
use crate::typing::Tag;
use crate::verdict::Verdict;
use std::time::{Duration, Instant};

const VIRTUAL_STEPS: u64 = 1_000;
const REAL_STEPS: u64 = 100;
/// A session in which nothing happens in this many plans is ended.
const MOST_IDLE_PLANS: u32 = 6;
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
    pub strategy: StrategyName,
    /// A process that offers the inputs that may be chosen.
    pub environment: Option<ExprId>,
    /// The run stops when it has met them all.
    pub goals: Vec<Goal>,
    /// Whether to search further for what there is to cover, and to do so after a failure too.
    pub wants_coverage: bool,
    /// How long shrinking a failure may take, if it is wanted.
    pub shrink_time: Option<Duration>,
    pub journal: Option<&'s Journal>,
    /// Hears of the run so far, and how often it has failed.
    pub progress: &'s dyn Fn(&Run, u64),
}

impl Settings<'_> {
    pub fn usual(relation: TimedRelation, seed: u64) -> Self {
        let (steps, duration, channels, keeps_going, environment, goals, wants_coverage, journal) =
            Default::default();
        let (timing, strategy, shrink_time) =
            (Timing::usual(), StrategyName::Guided, Some(Duration::from_secs(10)));
        Settings {
            relation,
            steps,
            duration,
            seed,
            timing,
            channels,
            keeps_going,
            strategy,
            environment,
            goals,
            wants_coverage,
            shrink_time,
            journal,
            progress: &|_, _| {},
        }
    }
}

struct Tester<'t> {
    settings: &'t Settings<'t>,
    strategy: Strategy,
    /// Those that the specification mentions.
    input_channels: Vec<Tag>,
    started: Instant,
    most_steps: u64,
    pursuit: Pursuit,
    sprint: Sprint,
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
    let measures = settings.goals.iter().map(|goal| goal.measure).collect();
    let (roam, started) = (Roam::new(machine.program(), settings.seed), Instant::now());
    let strategy = Strategy::new(settings.strategy, roam, measures);
    let mut tester = Tester {
        settings,
        strategy,
        input_channels: Vec::new(),
        started,
        most_steps: 0,
        pursuit: Pursuit::new(&settings.goals),
        sprint: Sprint::default(),
        plans: 0,
        failures: Failures::default(),
        excused: None,
        hidden: None,
    };
    let mut run = Run::default();
    let tested = Bench::new(machine, spec, settings.relation, settings.timing)
        .and_then(|bench| bench.heeding(&settings.channels))
        .and_then(|bench| bench.choosing(settings.environment, settings.seed))
        .and_then(|mut bench| {
            bench.journal = settings.journal;
            let tested = tester.sessions(&mut bench, spec, system);
            bench.journal = None;
            let has_passed =
                tested.is_ok() && bench.run.verdict == Verdict::Pass && tester.failures.count() == 0;
            if has_passed || settings.wants_coverage || !settings.goals.is_empty() {
                tester.pursuit.conclude(&mut bench, settings.wants_coverage, has_passed);
            }
            run = std::mem::take(&mut bench.run);
            tester.failures.settle(&mut run, tested.as_ref().is_err_and(|halt| !halt.is_limit()));
            if let Some(time) =
                settings.shrink_time.filter(|_| tested.is_ok() && run.verdict == Verdict::Fail)
            {
                run.stderr += &system.stop();
                shrink(&mut bench, system, &mut run, time);
                system.stop();
            }
            tested
        });
    if let Some(halt) = tested.err().filter(|halt| !halt.is_limit() || run.verdict != Verdict::Fail) {
        run.halt(&halt);
    }
    if tester.strategy.roam.has_skipped_bound {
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
    let stderr = system.stop();
    if run.stderr.is_empty() && run.shrinking.is_none() {
        run.stderr = stderr;
    }
    if let Some(excused) = tester.excused.as_mut().filter(|_| run.verdict == Verdict::Pass) {
        run.swap_details(excused);
    }
    Run { seconds: started.elapsed().as_secs_f64(), ..run }
}

impl Tester<'_> {
    fn sessions(&mut self, bench: &mut Bench<'_, '_>, spec: ExprId, system: &mut dyn System) -> Result<()> {
        let whole = bench.machine.eval.closure_of(spec)?;
        let is_input = |&channel: &Tag| bench.machine.channel_direction(channel) == Some(Direction::Input);
        self.input_channels = bench.machine.eval.mentions(&whole).into_iter().filter(is_input).collect();
        bench.coverage = Some(Coverage::default());
        loop {
            self.strategy.restart();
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
        run.steps >= self.most_steps
            || self.pursuit.is_over()
            || self.time_left().is_some_and(|left| left.is_zero())
    }

    fn time_left(&self) -> Option<Duration> {
        self.settings.duration.map(|duration| duration.saturating_sub(self.started.elapsed()))
    }

    fn drive(&mut self, bench: &mut Bench<'_, '_>, session: &mut dyn Session) -> Result<(), Stop> {
        let pace = session.pace();
        let usual = if pace.latency.is_zero() { VIRTUAL_STEPS } else { REAL_STEPS };
        let is_open_ended = self.settings.duration.is_some() || !self.settings.goals.is_empty();
        bench.coverage.iter_mut().try_for_each(|coverage| coverage.blur(pace.latency))?;
        self.most_steps = self.settings.steps.unwrap_or(if is_open_ended { u64::MAX } else { usual });
        let (mut interrupted, mut must_wait): (Option<Plan>, _) = (None, false);
        let (mut idle_plans, mut events) = (0, bench.run.inputs + bench.run.outputs);
        while !session.has_terminated() && !self.is_over(&bench.run) {
            let may_sprint = self.sprint.is_due(bench.run.steps)
                && bench.environment.is_none()
                && self.strategy.is_roaming(bench.run.steps);
            if may_sprint && session.sprint(&mut self.sprint, bench, &mut self.strategy, self.most_steps)? {
                (self.settings.progress)(&bench.run, self.failures.count());
                interrupted = None;
                continue;
            }
            let mut view = bench.view(session)?;
            self.take_stock(bench, &view, pace.latency)?;
            self.pursuit.review(bench, usual);
            idle_plans = if events == bench.run.inputs + bench.run.outputs { idle_plans + 1 } else { 0 };
            events = bench.run.inputs + bench.run.outputs;
            let is_idle = idle_plans > MOST_IDLE_PLANS && view.bounds.is_empty();
            if view.is_stuck() || is_idle || self.pursuit.is_over() {
                bench.run.steps += u64::from(view.is_stuck());
                break;
            }
            let plan = match interrupted.take() {
                Some(plan) if self.strategy.keeps(&plan, &view) => Some(plan),
                _ => self.plan(bench, &view, pace, must_wait)?,
            };
            let Some(plan) = plan else { break };
            let lead =
                if plan.act == Act::Pause { Time::ZERO } else { Time::from_duration(LEAD).min(pace.latency) };
            if self.hears(bench, session, plan.time.minus(lead)?)? {
                interrupted = Some(plan);
                continue;
            }
            let refusals = session.refusals();
            let sent = plan.act != Act::Pause && self.try_input(bench, session, &mut view, &plan)?;
            if !sent && !lead.is_zero() && self.hears(bench, session, plan.time)? {
                interrupted = Some(plan);
                continue;
            }
            must_wait = (!sent && plan.act != Act::Pause) || session.refusals() > refusals;
            // The first few pauses are only the delay before an input or an owed output, and a silence is
            // an observation only if it is longer than the doubt about it.
            let is_delay = (plan.act == Act::Pause || view.deadline.is_some()) && idle_plans <= 3;
            let is_long = session.now().minus(view.now)? > pace.latency.plus(pace.latency)?;
            bench.run.steps += u64::from(!sent && !is_delay && is_long);
        }
        self.wind_down(bench, session)
    }

    /// `None` asks for a reset.
    fn plan(
        &mut self,
        bench: &mut Bench<'_, '_>,
        view: &View,
        pace: Pace,
        must_wait: bool,
    ) -> Result<Option<Plan>> {
        self.strategy.plan(&mut Scene {
            machine: bench.machine,
            requirements: &bench.requirements,
            coverage: bench.coverage.as_mut().expect("a tester keeps coverage"),
            environment: bench.environment.as_mut(),
            view,
            pace,
            steps: bench.run.steps,
            must_wait,
        })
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
        let heard = bench.listen(session, until)?;
        if let Some((_, Action::Event(event))) = &heard {
            self.strategy.roam.sampler.recall(event);
        }
        Ok(heard.is_some())
    }

    fn wind_down(&mut self, bench: &mut Bench<'_, '_>, session: &mut dyn Session) -> Result<(), Stop> {
        let (counted, is_real) = (bench.run.steps, !session.pace().latency.is_zero());
        for _ in 0..LAST_OUTPUTS {
            let view = bench.view(session)?;
            let until = self.strategy.roam.listen(&view, session.pace())?.time;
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
        view: &mut View,
        plan: &Plan,
    ) -> Result<bool, Stop> {
        if self.is_over(&bench.run) {
            return Ok(false);
        }
        let Some(latest) = session.sending_time(bench, plan.time)? else { return Ok(false) };
        bench
            .environment
            .iter_mut()
            .try_for_each(|environment| environment.advance(bench.machine, plan.time))?;
        // Where the specification's offer is too wide to list, sampling would miss the environment's.
        if let Some(environment) = &bench.environment
            && view
                .inputs
                .iter()
                .flat_map(|channel| &channel.1)
                .any(|offer| matches!(offer, Offered::Open(_)))
        {
            view.inputs.clear();
            environment.inputs(bench.machine)?.into_iter().for_each(|offer| view.add(bench.machine, offer));
        }
        let Some(label) = self.choose_input(bench, session, view, &plan.act, latest)? else {
            return Ok(false);
        };
        let input = Action::of(bench.machine, label);
        if (bench.avoids_repeats && session.is_unsettled(&input))
            || session.quiet_until(plan.time)?.is_none_or(|now| now > latest)
        {
            return Ok(false);
        }
        let stamp = bench.send(session, input.clone())?;
        if let Action::Event(event) = &input {
            self.strategy.note_sent(event);
        }
        if !session.pace().latency.is_zero() && plan.time > view.now {
            bench.run.lateness.add(stamp.minus(plan.time)?);
        }
        Ok(true)
    }

    fn choose_input(
        &mut self,
        bench: &mut Bench<'_, '_>,
        session: &mut dyn Session,
        view: &View,
        act: &Act,
        latest: Time,
    ) -> Result<Option<Label>> {
        let (tests_refusals, dice) =
            (bench.relation == TimedRelation::FailuresOutputs, self.strategy.roam.sampler.random.u8(..4));
        let (now, judge) = (session.now(), session.planner(bench)?);
        let environment = bench.environment.as_ref();
        let is_permitted = |machine: &mut Machine<'_>, input| {
            environment.map_or(Ok(true), |environment| environment.permits(machine, input))
        };
        let mut specified = |strategy: &mut Strategy, machine: &mut Machine<'_>, wary| {
            strategy.input(machine, view, act, &mut |machine, input| {
                Ok(is_permitted(machine, input)? && judge.is_specified(machine, input, now, latest, wary)?)
            })
        };
        let tries_any = tests_refusals && dice == 0 && *act == Act::Any;
        match if tries_any { None } else { specified(&mut self.strategy, bench.machine, true)? } {
            None if tests_refusals => {
                match self.strategy.roam.any_input(bench.machine, &self.input_channels)? {
                    Some(input) if is_permitted(bench.machine, input)? => Ok(Some(input)),
                    _ => Ok(None),
                }
            }
            // Where every input could race with an output, some risk is the only way on.
            None if latest > now && dice == 0 => specified(&mut self.strategy, bench.machine, false),
            safe => Ok(safe),
        }
    }
}
