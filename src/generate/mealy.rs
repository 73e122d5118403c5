//! A deterministic specification as a minimal Mealy machine.
//!
//! A letter is an input, or one step of the time grid. Its answer is the outputs that follow before
//! the specification is ready for the next.

use super::cover::source;
use super::rehearsal::Rehearsal;
use super::{Setting, Step};
use crate::eval::Value;
use crate::halt::{Halt, Problem, Result};
use crate::machine::{Label, Machine};
use crate::syntax::{Direction, TimedRelation};
use crate::time::Time;
use crate::track::Fingerprint;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

const MOST_STATES: usize = 4_000;
const MOST_OUTPUTS_IN_A_ROW: usize = 1_000;

#[derive(Clone)]
pub struct Arrow {
    pub target: usize,
    /// Equal for equal answers.
    pub answer: usize,
    pub steps: Vec<Step>,
    pub source: Option<String>,
}

/// State 0 is the first.
pub struct Mealy {
    /// By state and letter. `None` where the letter is not specified.
    pub arrows: Vec<Vec<Option<Arrow>>>,
    /// What comes before the first letter.
    pub opening: Vec<Step>,
    pub grid: Option<Time>,
    /// Whether one state stands for "terminated".
    pub can_end: bool,
}

struct Builder<'s> {
    inputs: Vec<Label>,
    grid: Option<Time>,
    states: IndexMap<Fingerprint, Rehearsal<'s>, FxBuildHasher>,
    answers: IndexSet<(bool, Vec<Label>), FxBuildHasher>,
    /// A finer grid is needed than the one in use.
    is_stale: bool,
    ended: Option<usize>,
}

impl Mealy {
    pub fn new(machine: &mut Machine<'_>, setting: &Setting) -> Result<Mealy> {
        if setting.relation == TimedRelation::Traces {
            return Err(Halt::error("a complete suite needs deadlines; use --relation ioco or tfo"));
        }
        let channels = setting
            .channels
            .iter()
            .filter(|&&channel| machine.channel_direction(channel) == Some(Direction::Input));
        let events = machine.eval.completions(channels.map(|&channel| Value::Tag(channel)).collect())?;
        let events = events
            .as_listed()
            .ok_or_else(|| Halt::error("a complete suite needs at most 1,024 different inputs"))?;
        let inputs = events.iter().map(|event| machine.label(event)).collect();
        let mut builder = Builder {
            inputs,
            grid: None,
            states: IndexMap::default(),
            answers: IndexSet::default(),
            is_stale: false,
            ended: None,
        };
        loop {
            if let Some(mealy) = builder.build(machine, setting)? {
                return Ok(mealy.minimal());
            }
        }
    }

    /// Joins states that have the same letters, and give the same answers to all words.
    fn minimal(self) -> Mealy {
        let (mut blocks, mut count) = (vec![0; self.arrows.len()], 1);
        loop {
            let mut numbers = FxHashMap::default();
            let signature = |row: &Vec<Option<Arrow>>| {
                row.iter()
                    .map(|arrow| arrow.as_ref().map(|arrow| (arrow.answer, blocks[arrow.target])))
                    .collect::<Vec<_>>()
            };
            let finer = self.arrows.iter().map(|row| {
                let next = numbers.len();
                *numbers.entry(signature(row)).or_insert(next)
            });
            blocks = finer.collect();
            if std::mem::replace(&mut count, numbers.len()) == numbers.len() {
                break;
            }
        }
        let mut arrows: Vec<Vec<Option<Arrow>>> = Vec::new();
        for (row, &block) in self.arrows.into_iter().zip(&blocks) {
            if block == arrows.len() {
                arrows.push(
                    row.into_iter()
                        .map(|arrow| arrow.map(|arrow| Arrow { target: blocks[arrow.target], ..arrow }))
                        .collect(),
                );
            }
        }
        Mealy { arrows, ..self }
    }
}

impl<'s> Builder<'s> {
    /// `None` if it must start again on a finer grid.
    fn build(&mut self, machine: &mut Machine<'_>, setting: &'s Setting) -> Result<Option<Mealy>> {
        (self.states, self.is_stale, self.ended) = Default::default();
        let start = Rehearsal::new(machine, setting)?;
        let (opening, _, _) = self.arrive(machine, start)?;
        let mut arrows = Vec::new();
        while let Some(state) = self.states.get_index(arrows.len()).map(|state| state.1.clone()) {
            if self.is_stale {
                return Ok(None);
            }
            if self.states.len() > MOST_STATES {
                return Err(Halt::limit(format!(
                    "a complete suite needs a specification with at most {MOST_STATES} states on its grid"
                )));
            }
            let letters =
                self.inputs.iter().copied().map(Some).chain(self.grid.map(|_| None)).collect::<Vec<_>>();
            let is_over = self.ended == Some(arrows.len());
            arrows.push(
                letters
                    .into_iter()
                    .map(|letter| if is_over { Ok(None) } else { self.arrow(machine, &state, letter) })
                    .collect::<Result<_>>()?,
            );
        }
        Ok((!self.is_stale).then(|| Mealy {
            arrows,
            opening,
            grid: self.grid,
            can_end: self.ended.is_some(),
        }))
    }

    /// A letter of `None` is one step of the grid.
    fn arrow(
        &mut self,
        machine: &mut Machine<'_>,
        state: &Rehearsal<'s>,
        letter: Option<Label>,
    ) -> Result<Option<Arrow>> {
        let (mut run, mut refused) = (state.clone(), false);
        match letter {
            None => {
                let delay = self.grid.unwrap_or_default();
                run.pass(machine, run.now.plus(delay)?)?;
                if run.can_send(machine)? {
                    run.steps.push(Step::Wait { delay, since: None });
                }
            }
            Some(input) if run.judge.is_specified(machine, input, run.now, run.now, false)? => {
                run.send(machine, input)?;
            }
            Some(_) if !run.setting.tests_refusals() => return Ok(None),
            Some(input) if run.clone().send(machine, input)? => {
                return Err(undetermined(
                    machine,
                    &run,
                    &format!("`{}` may be accepted or refused", machine.show(input)),
                ));
            }
            Some(input) => {
                run.steps.push(Step::Refuse(machine.show(input)));
                refused = true;
            }
        }
        let (steps, outputs, target) = self.arrive(machine, run)?;
        Ok(Some(Arrow {
            target,
            answer: self.answers.insert_full((refused, outputs)).0,
            steps,
            source: source(machine, state, letter),
        }))
    }

    /// Takes the outputs that come before the next letter can, and numbers the state after them.
    fn arrive(
        &mut self,
        machine: &mut Machine<'_>,
        mut run: Rehearsal<'s>,
    ) -> Result<(Vec<Step>, Vec<Label>, usize)> {
        let mut outputs = Vec::new();
        while let Some(output) = next_output(machine, &mut run)? {
            outputs.push(output);
            if outputs.len() > MOST_OUTPUTS_IN_A_ROW {
                return Err(undetermined(machine, &run, "outputs go on and no input is ever awaited"));
            }
        }
        run.judge.drop_unstable(machine)?;
        let constants = run
            .judge
            .configs()
            .flat_map(|config| config.behaviour.clocks.iter())
            .flat_map(|clock| [clock.lower, clock.upper])
            .flatten();
        for constant in constants.filter(|constant| !constant.is_zero()).collect::<Vec<_>>() {
            let common = self.grid.map_or(Ok(constant), |grid| common_unit(grid, constant))?;
            self.is_stale |= self.grid.replace(common) != Some(common);
        }
        let steps = std::mem::take(&mut run.steps);
        let entry = self.states.entry(run.judge.fingerprint());
        let number = entry.index();
        entry.or_insert(run);
        if outputs.last() == Some(&Label::DONE) {
            self.ended = Some(number);
        }
        Ok((steps, outputs, number))
    }
}

/// Takes the one output that must come before any input can, if there is one.
fn next_output(machine: &mut Machine<'_>, run: &mut Rehearsal<'_>) -> Result<Option<Label>> {
    let outlook = run.outlook(machine)?;
    let (outputs, inputs): (Vec<_>, Vec<_>) =
        outlook.offers.iter().partition(|offer| machine.direction(offer.0) == Some(Direction::Output));
    let (output, first, deadline) = match (&outputs[..], outlook.deadline) {
        ([], None) => return Ok(None),
        ([(output, stays)], Some(deadline)) if !stays[0].low.1 => (*output, stays[0].low.0, deadline),
        ([(output, _)], _) => {
            return Err(undetermined(
                machine,
                run,
                &format!("`{}` may or may not come", machine.show(*output)),
            ));
        }
        _ => return Err(undetermined(machine, run, "there is a choice of outputs")),
    };
    if !inputs.is_empty() && !deadline.is_zero() {
        return if first == deadline {
            Ok(None)
        } else {
            Err(undetermined(
                machine,
                run,
                &format!("inputs may come within the window of `{}`", machine.show(output)),
            ))
        };
    }
    let mut late = (first < deadline).then(|| run.clone());
    let now = run.now;
    run.expect(machine, output, now.plus(first)?)?;
    if let Some(late) = &mut late
        && !(late.expect(machine, output, now.plus(deadline)?)?
            && late.judge.fingerprint() == run.judge.fingerprint())
    {
        return Err(undetermined(machine, run, "what follows depends on when the last output came"));
    }
    Ok(Some(output))
}

fn common_unit(one: Time, other: Time) -> Result<Time> {
    let ratio = one.over(other)?;
    Ok(other.over(Time::whole(ratio.denom()))?)
}

fn undetermined(machine: &Machine<'_>, run: &Rehearsal<'_>, what: &str) -> Halt {
    let events: Vec<String> = run.trace.iter().map(|entry| entry.show(&machine.eval)).collect();
    let place = if events.is_empty() {
        "at the start".to_owned()
    } else {
        format!("after `{}`", crate::halt::excerpt(&events.join(", ")))
    };
    let problem =
        Problem::new(format!("a complete suite needs a deterministic specification, and {place} {what}"));
    problem
        .help("without --complete, `tcsp gen` covers every transition and bound of any specification")
        .into()
}
