//! Plays a test on the specification itself, writing down its steps.

use super::{Branch, Step};
use crate::check::{Act, Aim, Counterexample};
use crate::eval::Interval;
use crate::halt::Result;
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::{Direction, ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact, TraceReader};
use crate::track::{Forecast, Judge, Offered, Ruling};
use crate::typing::Tag;

/// What all the tests of a suite share.
pub struct Setting {
    pub requirements: Vec<Requirement>,
    /// The one that judges, as [`Machine::for_testing`] gives it.
    pub relation: TimedRelation,
    /// Those that the specification mentions, with a direction.
    pub channels: Vec<Tag>,
    /// How far inputs keep from every bound.
    pub margin: Time,
    /// Silence for this long counts as quiescence.
    pub silence: Time,
}

impl Setting {
    pub fn new(
        machine: &mut Machine<'_>,
        spec: ExprId,
        relation: TimedRelation,
        latency: Time,
    ) -> Result<Setting> {
        let relation = machine.for_testing(relation);
        let whole = machine.eval.closure_of(spec)?;
        let channels = machine
            .eval
            .mentions(&whole)
            .into_iter()
            .filter(|&channel| machine.channel_direction(channel).is_some())
            .collect();
        // An input may land one latency late, after an event that was itself one latency early.
        let margin = latency.times(Time::new(5, 2))?;
        let silence = if latency.is_zero() { Time::ONE } else { latency.times(Time::whole(5))? };
        Ok(Setting {
            requirements: machine.specification(spec, relation)?,
            relation,
            channels,
            margin,
            silence,
        })
    }

    pub fn tests_refusals(&self) -> bool {
        self.relation != TimedRelation::Ioco
    }
}

#[derive(Clone)]
pub(super) struct Rehearsal<'s> {
    pub setting: &'s Setting,
    pub judge: Judge,
    pub now: Time,
    /// The start, then the time of each event and refusal.
    marks: Vec<Time>,
    pub steps: Vec<Step>,
    pub trace: Vec<Entry>,
}

/// What the requirements together foresee under silence, in times from now.
#[derive(PartialEq)]
pub(super) struct Outlook {
    /// Sorted by label.
    pub offers: Vec<(Label, Vec<Interval>)>,
    pub deadline: Option<Time>,
    /// Sorted, and above zero.
    pub bounds: Vec<Time>,
}

impl<'s> Rehearsal<'s> {
    pub fn new(machine: &mut Machine<'_>, setting: &'s Setting) -> Result<Rehearsal<'s>> {
        let mut judge =
            Judge::new(machine, &setting.requirements, setting.relation, Time::ZERO, Default::default())?;
        judge.wait_until(machine, Time::ZERO)?;
        Ok(Rehearsal {
            setting,
            judge,
            now: Time::ZERO,
            marks: vec![Time::ZERO],
            steps: Vec::new(),
            trace: Vec::new(),
        })
    }

    /// An aim at `delay` after the last event.
    pub fn after(&self, delay: Time) -> Result<Aim> {
        Ok(Aim { time: self.marks[self.marks.len() - 1].plus(delay)?, since: self.marks.len() - 1 })
    }

    /// Each of these returns false, and spoils the rehearsal, if the specification does not allow it.
    pub fn act(&mut self, machine: &mut Machine<'_>, act: Act, aim: Aim) -> Result<bool> {
        match act {
            Act::Event(label) if machine.direction(label) == Some(Direction::Output) => {
                self.expect(machine, label, aim.time)
            }
            _ if !self.wait(machine, aim)? || !self.can_send(machine)? => Ok(false),
            Act::Event(input) => self.send(machine, input),
            Act::Refusal(input) => self.refuse(machine, input),
        }
    }

    pub fn send(&mut self, machine: &mut Machine<'_>, input: Label) -> Result<bool> {
        self.steps.push(Step::Send(machine.show(input)));
        self.observe(machine, Fact::Action(Action::of(machine, input)))
    }

    pub fn refuse(&mut self, machine: &mut Machine<'_>, input: Label) -> Result<bool> {
        self.steps.push(Step::Refuse(machine.show(input)));
        self.observe(machine, Fact::Refused { actions: vec![Action::of(machine, input)], until: None })
    }

    /// Lets time pass, as a step of the test.
    pub fn wait(&mut self, machine: &mut Machine<'_>, aim: Aim) -> Result<bool> {
        if aim.time > self.now {
            let since = aim.since.min(self.marks.len() - 1);
            self.steps.push(Step::Wait { delay: aim.time.minus(self.marks[since])?, since: Some(since) });
        }
        self.pass(machine, aim.time)
    }

    /// Lets time pass, with no step.
    pub fn pass(&mut self, machine: &mut Machine<'_>, until: Time) -> Result<bool> {
        if until <= self.now {
            return Ok(until == self.now);
        }
        self.now = until;
        Ok(matches!(self.judge.wait_until(machine, until)?, Ruling::Fits))
    }

    /// A tester takes the outputs of an instant first, so it cannot send while one must come.
    pub fn can_send(&mut self, machine: &mut Machine<'_>) -> Result<bool> {
        let now = self.now;
        Ok(self.judge.forecasts(machine)?.iter().all(|forecast| forecast.deadline != Some(now)))
    }

    pub fn expect(&mut self, machine: &mut Machine<'_>, output: Label, time: Time) -> Result<bool> {
        let after = time.minus(self.marks[self.marks.len() - 1])?;
        if !self.pass(machine, time)? {
            return Ok(false);
        }
        let opens = self.judge.configs().flat_map(|config| &config.behaviour.open);
        let wide = machine.event(output).and_then(|event| {
            opens
                .into_iter()
                .find(|open| event.atoms().starts_with(open.start.atoms()) && *event != open.start)
        });
        let name =
            wide.map_or_else(|| machine.show(output), |open| format!("{}?_", machine.eval.show(&open.start)));
        self.steps.push(Step::Expect(vec![Branch {
            output: name,
            after,
            patience: after.plus(self.setting.silence)?,
            then: Vec::new(),
        }]));
        self.observe(machine, Fact::Action(Action::of(machine, output)))
    }

    fn observe(&mut self, machine: &mut Machine<'_>, fact: Fact) -> Result<bool> {
        let entry = Entry::at(self.now, fact);
        let ruling = self.judge.take_exact(machine, &entry, self.marks.len())?;
        self.marks.push(self.now);
        self.trace.push(entry);
        Ok(matches!(ruling, Ruling::Fits))
    }

    /// The steps so far, and a last one that sees out whatever is still to come.
    pub fn ending(&self) -> Vec<Step> {
        [&self.steps[..], &[Step::Listen(self.setting.silence)]].concat()
    }

    pub fn outlook(&mut self, machine: &mut Machine<'_>) -> Result<Outlook> {
        let forecasts = self.judge.forecasts(machine)?;
        let from_now = |time: Time| time.minus(self.now);
        let deadline =
            forecasts.iter().filter_map(|forecast| forecast.deadline).min().map(from_now).transpose()?;
        let mut bounds =
            forecasts.iter().flat_map(Forecast::bounds).map(from_now).collect::<Result<Vec<Time>, _>>()?;
        bounds.retain(|&bound| bound > Time::ZERO && deadline.is_none_or(|deadline| bound <= deadline));
        bounds.sort_unstable();
        bounds.dedup();
        let mut offers: Vec<(Label, Vec<Interval>)> = Vec::new();
        let each: Vec<_> = forecasts.iter().map(Forecast::offers).collect();
        for (offer, _) in each.iter().flatten() {
            let Offered::Listed(label) = *offer else { continue };
            let mut common = vec![Interval {
                low: (self.now, false),
                high: deadline.map(|left| self.now.plus(left)).transpose()?.map(|end| (end, false)),
            }];
            for (requirement, own) in self.setting.requirements.iter().zip(&each) {
                if requirement.sees(machine, label) {
                    let stays = own.iter().filter(|known| known.0 == *offer).flat_map(|known| &known.1);
                    common =
                        stays.flat_map(|stay| common.iter().filter_map(|part| part.meet(*stay))).collect();
                }
            }
            let common =
                common.into_iter().map(|stay| stay.shifted(-self.now)).collect::<Result<Vec<_>, _>>()?;
            offers.extend((!common.is_empty()).then_some((label, common)));
        }
        offers.sort_by_key(|offer| offer.0);
        offers.dedup_by_key(|offer| offer.0);
        Ok(Outlook { offers, deadline, bounds })
    }
}

/// A small step aside from a bound: a hundredth of the finest digit in `times`, and 1 ms at most.
pub(super) fn nudge(times: impl IntoIterator<Item = Time>) -> Time {
    let finest = times.into_iter().map(Time::denom).max().unwrap_or(1);
    let digits = (3..9).find(|&digits| 10i64.pow(digits) >= finest.saturating_mul(100)).unwrap_or(9);
    Time::new(1, 10i64.pow(digits))
}

/// A test that leads a system through a counterexample. Where the trace leaves the specification,
/// the test asks for what a right system does instead.
pub fn from_counterexample(
    machine: &mut Machine<'_>,
    setting: &Setting,
    found: &Counterexample,
) -> Result<Vec<Step>> {
    let (mut reader, mut rehearsal) = (TraceReader::default(), Rehearsal::new(machine, setting)?);
    let mut end = Time::ZERO;
    for line in &found.trace {
        let Some(line) = crate::trace::Stamped::read(&line.text)? else { continue };
        let Entry { from, fact, .. } = reader.entry(&mut machine.eval, &line)?;
        let (before, aim) = (rehearsal.clone(), Aim { time: from, since: usize::MAX });
        end = from;
        let (actions, is_refusal) = match fact {
            Fact::Action(action) => (vec![action], false),
            Fact::Refused { actions, .. } => (actions, true),
            Fact::Start | Fact::End => continue,
        };
        let labels: Vec<Label> = actions.iter().filter_map(|action| action.label(machine)).collect();
        let is_output = machine.direction(labels[0]) == Some(Direction::Output);
        if !(if is_output {
            rehearsal.expect(machine, labels[0], from)?
        } else {
            rehearsal.wait(machine, aim)?
        }) {
            rehearsal = before;
            break;
        }
        let (waited, names) =
            (rehearsal.steps.clone(), labels.iter().map(|&label| machine.show(label)).collect::<Vec<_>>());
        if is_refusal {
            labels.iter().try_for_each(|&input| rehearsal.refuse(machine, input).map(drop))?;
            if !rehearsal.clone().pass(machine, from.plus(Time::NANOSECOND)?)? {
                return Ok([waited, vec![Step::Offer(names)]].concat());
            }
        } else if !is_output && !rehearsal.send(machine, labels[0])? {
            return Ok(waited.into_iter().chain(names.into_iter().map(Step::Refuse)).collect());
        }
    }
    let last = rehearsal.marks[rehearsal.marks.len() - 1];
    rehearsal.steps.push(Step::Listen(setting.silence.max(end.minus(last)?)));
    Ok(rehearsal.steps)
}
