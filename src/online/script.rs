//! Runs one test of a suite.

use super::session::{Session, Stop};
use super::{Bench, Run};
use crate::adapter::System;
use crate::generate::{Branch, Step, Test};
use crate::halt::{Halt, Result};
use crate::syntax::TimedRelation;
use crate::time::Time;
use crate::trace::Action;
use crate::verdict::Verdict;
use std::time::Instant;

/// How many outputs the last step of a test waits for.
const LAST_OUTPUTS: usize = 8;

/// How far a script got.
enum Progress {
    GoesOn,
    Done,
    /// The system did something legal that the test has no plan for.
    Departed(String),
}

struct Script<'s, 'b, 'p> {
    bench: &'s mut Bench<'b, 'p>,
    session: &'s mut dyn Session,
    /// The start, then the stamp of each event and refusal.
    marks: Vec<Time>,
    planned_refusals: usize,
    /// Whether the last input needs no more than to be accepted.
    is_offering: &'s mut bool,
}

pub fn run_test(bench: &mut Bench<'_, '_>, system: &mut dyn System, test: &Test) -> Run {
    let (started, mut is_offering) = (Instant::now(), false);
    let unspecified = Progress::Departed(
        "an input raced with the system, and may have landed where it is not specified".to_owned(),
    );
    let played = bench.session(system, unspecified, |bench, session| {
        let mut script = Script {
            bench,
            session,
            marks: vec![Time::ZERO],
            planned_refusals: 0,
            is_offering: &mut is_offering,
        };
        let progress = script.play(&test.steps)?;
        script.session.await_refusals(script.bench)?;
        Ok(match progress {
            Progress::GoesOn | Progress::Done if script.session.refusals() > script.planned_refusals => {
                departed("the system refused an input, as it may")
            }
            other => other,
        })
    });
    let mut run = std::mem::take(&mut bench.run);
    match played {
        Ok(Some(Progress::Departed(reason))) if !is_offering => run.conclude(Verdict::Inconclusive, reason),
        Ok(_) => {}
        Err(halt) => run.halt(&halt),
    }
    if run.verdict >= Verdict::Fail {
        run.stderr = system.stop();
    }
    Run { seconds: started.elapsed().as_secs_f64(), ..run }
}

fn departed(reason: impl Into<String>) -> Progress {
    Progress::Departed(reason.into())
}

impl Script<'_, '_, '_> {
    fn play(&mut self, steps: &[Step]) -> Result<Progress, Stop> {
        for step in steps {
            let progress = match step {
                Step::Wait { delay, since } => self.wait(*delay, *since)?,
                Step::Send(input) => self.send(input)?,
                Step::Refuse(input) => match self.is_accepted(input)? {
                    Ok(true) => departed(format!("the system accepted `{input}`, as it may")),
                    Ok(false) => Progress::GoesOn,
                    Err(progress) => progress,
                },
                Step::Offer(inputs) => self.offer(inputs)?,
                Step::Expect(branches) => self.expect(branches)?,
                Step::Listen(silence) => self.listen(*silence)?,
            };
            if !matches!(progress, Progress::GoesOn) {
                return Ok(progress);
            }
        }
        Ok(Progress::GoesOn)
    }

    /// Any output before `until` is a departure.
    fn stay_silent(&mut self, until: Time) -> Result<Progress, Stop> {
        if self.session.has_terminated() {
            return Ok(departed("the system terminated, as it may"));
        }
        let heard = self.session.listen(self.bench, until)?;
        Ok(heard.map_or(Progress::GoesOn, |(_, output)| {
            departed(format!(
                "`{}` came before the next step, as it may",
                output.show(&self.bench.machine.eval)
            ))
        }))
    }

    fn wait(&mut self, delay: Time, since: Option<usize>) -> Result<Progress, Stop> {
        let start = since.map_or(Some(&self.session.now()), |event| self.marks.get(event)).copied();
        let until = start
            .ok_or_else(|| {
                Halt::error("the suite is damaged: a wait counts from an event that has not happened")
            })?
            .plus(delay)?;
        let pace = self.session.pace();
        if until.plus(pace.latency)?.plus(Time::NANOSECOND)? < self.session.now() {
            return Ok(departed("an output came so late that the planned time had passed"));
        }
        if pace.longest_wait.is_some_and(|most| until.minus(self.session.now()).is_ok_and(|wait| wait > most))
        {
            return Ok(departed(format!("it needs a wait of {} (see --longest-wait)", delay.human())));
        }
        self.stay_silent(until)
    }

    fn input(&mut self, text: &str) -> Result<Action> {
        let action = self.bench.action(text).ok();
        action.filter(|action| action.is_input(self.bench.machine)).ok_or_else(|| {
            Halt::error(format!(
                "the suite is damaged: `{}` is not an input of its model",
                crate::halt::excerpt(text)
            ))
        })
    }

    fn settled_input(&mut self, text: &str) -> Result<Action, Stop> {
        let input = self.input(text)?;
        if self.bench.avoids_repeats && self.session.is_unsettled(&input) {
            self.session.await_refusals(self.bench)?;
        }
        Ok(input)
    }

    fn send(&mut self, text: &str) -> Result<Progress, Stop> {
        let input = self.settled_input(text)?;
        let latest = loop {
            let ready = self.session.sending_time(self.bench, Time::ZERO)?;
            let pause = if ready.is_some() { Time::ZERO } else { self.session.pace().latency };
            match (self.stay_silent(self.session.now().plus(pause)?)?, ready) {
                (Progress::GoesOn, Some(latest)) => break latest.max(self.session.now()),
                (Progress::GoesOn, None) => {}
                (departure, _) => return Ok(departure),
            }
        };
        if let (TimedRelation::Ioco, Some(label)) = (self.bench.relation, input.label(self.bench.machine)) {
            let now = self.session.now();
            if !self.session.planner(self.bench)?.is_specified(
                self.bench.machine,
                label,
                now,
                latest,
                false,
            )? {
                return Ok(departed(format!(
                    "`{text}` is not specified at the time that the system's choices led to"
                )));
            }
        }
        self.marks.push(self.session.send(self.bench, input)?);
        Ok(if self.session.refusals() > self.planned_refusals {
            departed(format!("the system refused `{text}`, as it may"))
        } else {
            Progress::GoesOn
        })
    }

    /// Sends an input that may well be refused, unless an output comes first.
    fn is_accepted(&mut self, text: &str) -> Result<Result<bool, Progress>, Stop> {
        let input = self.settled_input(text)?;
        if let departure @ Progress::Departed(_) = self.stay_silent(self.session.now())? {
            return Ok(Err(departure));
        }
        let before = self.session.refusals();
        self.marks.push(self.session.send(self.bench, input)?);
        self.session.await_refusals(self.bench)?;
        self.planned_refusals += self.session.refusals() - before;
        Ok(Ok(self.session.refusals() == before))
    }

    fn offer(&mut self, inputs: &[String]) -> Result<Progress, Stop> {
        *self.is_offering = true;
        for input in inputs {
            match self.is_accepted(input)? {
                Ok(false) => {}
                Ok(true) => return Ok(Progress::Done),
                Err(departure) => {
                    *self.is_offering = false;
                    return Ok(departure);
                }
            }
        }
        Ok(Progress::Done)
    }

    fn expect(&mut self, branches: &[Branch]) -> Result<Progress, Stop> {
        let planned =
            || branches.iter().map(|branch| format!("`{}`", branch.output)).collect::<Vec<_>>().join(" or ");
        let Some((stamp, output)) = self
            .bench
            .hear(self.session, branches.iter().map(|branch| branch.patience).max().unwrap_or_default())?
        else {
            return Ok(departed(format!(
                "the test needs {}, and the system stayed silent, as it may",
                planned()
            )));
        };
        self.marks.push(stamp);
        let output = output.show(&self.bench.machine.eval);
        match branches.iter().find(|branch| branch.matches(&output)) {
            Some(branch) => self.play(&branch.then),
            None => Ok(departed(format!(
                "the test needs {}, and the system chose `{output}`, as it may",
                planned()
            ))),
        }
    }

    fn listen(&mut self, silence: Time) -> Result<Progress, Stop> {
        for _ in 0..if self.session.pace().latency.is_zero() { LAST_OUTPUTS } else { 2 } {
            if self.bench.hear(self.session, silence)?.is_none() {
                self.bench.run.steps += 1;
                break;
            }
        }
        Ok(Progress::GoesOn)
    }
}
