//! A bounded search for models that compute with measured times in ways that no clock can follow.
//!
//! Each run of the design is followed with unknowns for its instants. Beside it go all the runs of
//! the specification that could explain it, and Z3 looks for instants at which none does. A
//! candidate counts only after the tracker has replayed it with exact times. Finding none proves
//! nothing.

mod runs;
mod z3;

use super::timed::{Witness, confirm_design, polish};
use super::untimed::lacks_trace;
use super::{Counterexample, Outcome};
use crate::check::outcome::TIMED_DEADLOCK;
use crate::eval::{Linear, Term};
use crate::halt::{Halt, Problem, Result, Span};
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::{Claim, Direction, ExprId, Model, Property, Relation, TimedRelation};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact};
use crate::track::{Judge, Ruling, states_after};
use runs::{Run, Runner};
use std::collections::VecDeque;

/// Without a time limit, the search ends after this many questions to Z3.
const MOST_QUESTIONS: usize = 20_000;
/// Leaving out runs of the specification can only give a candidate that the replay rejects.
const MOST_HIDDEN_STEPS: usize = 12;
const MOST_EXPLANATIONS: usize = 200;

#[derive(Clone, Copy)]
enum Goal {
    Refute(ExprId, TimedRelation),
    RefuteTraces(ExprId),
    Deadlock,
}

/// A run of the design up to its last step, and what could explain it.
#[derive(Clone)]
struct Path {
    design: Run,
    /// Each step, with the delay before it. The last instant of `design` is that of the last step.
    steps: Vec<Taken>,
    /// For each requirement.
    explanations: Vec<Vec<Run>>,
    /// Runs that have met an unspecified input.
    excuses: Vec<Run>,
}

#[derive(Clone)]
struct Taken {
    instant: Linear,
    /// What the specification offered during the delay, and the design did not.
    refused: Vec<Label>,
    label: Label,
    spans: Vec<Span>,
}

struct Searcher<'s, 'p> {
    runner: Runner<'p>,
    /// Replays candidates. It has labels and terms of its own.
    exact: &'s mut Machine<'p>,
    goal: Goal,
    design: Term,
    requirements: Vec<Requirement>,
    relation: TimedRelation,
}

pub(super) fn search(
    machine: &mut Machine<'_>,
    claim: Claim,
    outcome: &mut Outcome,
) -> Result<Counterexample> {
    const WHY: &str = "the model computes with a measured time (`a@u`) in a way that no clock can follow";
    let (design, goal) = match claim {
        Claim::Refines { spec, relation: Relation::Timed(relation), design } => {
            (design, Goal::Refute(spec, relation))
        }
        Claim::Refines { spec, relation: Relation::Untimed(Model::Traces), design } => {
            (design, Goal::RefuteTraces(spec))
        }
        Claim::Has(process, Property::DeadlockFree(_)) => (process, Goal::Deadlock),
        Claim::Has(_, Property::TimelockFree) => {
            return Err(Halt::limit(format!("{WHY}, so a timelock cannot be searched for")));
        }
        _ => {
            return Err(
                Problem::new("this check is for processes without delays; use `[TF=` on timed ones").into()
            );
        }
    };
    let limits = machine.eval.budget.limits();
    let mut runner = Runner::new(machine)
        .map_err(|halt| Halt::limit(format!("{WHY}, so the search needs Z3: {}", halt.message())))?;
    let (requirements, relation) = match goal {
        Goal::Refute(spec, relation) => (runner.machine.specification(spec, relation)?, relation),
        _ => (Vec::new(), TimedRelation::Traces),
    };
    let first = runner.machine.process(design)?;
    let explanations = requirements.iter().map(|requirement| vec![Run::start(&requirement.start)]).collect();
    let mut waiting = VecDeque::from([Path {
        design: Run::start(&first),
        steps: Vec::new(),
        explanations,
        excuses: Vec::new(),
    }]);
    let mut searcher =
        Searcher { runner, design: machine.process(design)?, exact: machine, goal, requirements, relation };
    let mut depth = 0;
    while let Some(path) = waiting.pop_front() {
        depth = path.steps.len();
        if limits.timeout.is_none() && searcher.runner.questions() > MOST_QUESTIONS {
            depth = depth.saturating_sub(1);
            break;
        }
        outcome.transitions += 1;
        if let Some(found) = searcher.visit(path, depth < limits.depth, &mut waiting)? {
            return Ok(found);
        }
    }
    Err(Halt::limit(format!(
        "{WHY}; Z3 found no counterexample within {depth} steps (see --depth and --timeout)"
    )))
}

impl Searcher<'_, '_> {
    /// Looks for a fault in the delay after the last step, then queues the steps that can end it.
    fn visit(
        &mut self,
        path: Path,
        go_on: bool,
        waiting: &mut VecDeque<Path>,
    ) -> Result<Option<Counterexample>> {
        let end = self.runner.unknown();
        for (state, behaviour) in self.runner.behaviours(&path.design, &[])? {
            let may_wait = behaviour.may_wait(self.relation.outputs_are_due());
            let mut delayed = Path { design: state.delayed(&behaviour, &end, may_wait)?, ..path.clone() };
            let offers: Option<Vec<Label>> = may_wait.then(|| behaviour.offers().collect());
            let mut refused = Vec::new();
            for runs in &mut delayed.explanations {
                *runs = self.explain_delay(
                    std::mem::take(runs),
                    &delayed.design,
                    offers.as_deref(),
                    &mut refused,
                )?;
            }
            let rest = Taken { instant: end.clone(), refused, label: Label::HIDDEN, spans: Vec::new() };
            if let Some(found) = self.find_fault(&delayed, &rest, behaviour.edges.is_empty())? {
                return Ok(Some(found));
            }
            for edge in behaviour.edges.iter().filter(|_| go_on) {
                for design in self.runner.fire(&delayed.design, edge, &[])? {
                    let step = Taken {
                        label: edge.label,
                        spans: self.runner.machine.spans(edge.places),
                        ..rest.clone()
                    };
                    let mut next =
                        Path { design, steps: [&delayed.steps[..], &[step]].concat(), ..delayed.clone() };
                    self.explain_event(&mut next, edge.label)?;
                    waiting.push_back(next);
                }
            }
        }
        Ok(None)
    }

    /// Every way for these runs to reach the design's instant, by hidden steps and like refusals.
    fn explain_delay(
        &mut self,
        runs: Vec<Run>,
        design: &Run,
        offers: Option<&[Label]>,
        refused: &mut Vec<Label>,
    ) -> Result<Vec<Run>> {
        let folded = self.relation.outputs_are_due();
        let mut waiting: VecDeque<(Run, usize)> = runs.into_iter().map(|run| (run, 0)).collect();
        let mut arrived = Vec::new();
        while let Some((run, hidden_steps)) =
            waiting.pop_front().filter(|_| arrived.len() < MOST_EXPLANATIONS)
        {
            for (run, behaviour) in self.runner.behaviours(&run, &design.conditions)? {
                let machine = &self.runner.machine;
                let shown = |label: &Label| {
                    self.relation != TimedRelation::Traces
                        && (!folded || machine.direction(*label) == Some(Direction::Input))
                };
                let missing = behaviour
                    .offers()
                    .filter(shown)
                    .find(|label| offers.is_some_and(|offers| !offers.contains(label)));
                refused.extend(missing.filter(|label| !refused.contains(label)));
                let may_wait = offers.is_some() && missing.is_none() && behaviour.may_wait(folded);
                let stayed = run.delayed(&behaviour, &design.now, may_wait)?;
                if !(behaviour.urgent && behaviour.visible().is_empty())
                    && self.runner.is_possible(&stayed, &design.conditions)?
                {
                    arrived.push(stayed);
                }
                for edge in behaviour.hidden().iter().filter(|_| hidden_steps < MOST_HIDDEN_STEPS) {
                    let stepping = self.runner.until_step(&run, &behaviour, edge, may_wait, &design.now)?;
                    waiting.extend(
                        self.runner
                            .fire(&stepping, edge, &design.conditions)?
                            .into_iter()
                            .map(|next| (next, hidden_steps + 1)),
                    );
                }
            }
        }
        Ok(arrived)
    }

    fn explain_event(&mut self, path: &mut Path, label: Label) -> Result<()> {
        let is_input = self.relation == TimedRelation::Ioco
            && self.runner.machine.direction(label) == Some(Direction::Input);
        for (requirement, runs) in self.requirements.iter().zip(&mut path.explanations) {
            if label == Label::HIDDEN || !requirement.sees(&self.runner.machine, label) {
                continue;
            }
            for run in std::mem::take(runs) {
                for (run, behaviour) in self.runner.behaviours(&run, &path.design.conditions)? {
                    if is_input && !behaviour.urgent && behaviour.offers().all(|offer| offer != label) {
                        path.excuses.push(run.before_timers(&behaviour)?);
                    }
                    for edge in behaviour.visible().iter().filter(|edge| edge.label == label) {
                        runs.extend(self.runner.fire(&run, edge, &path.design.conditions)?);
                    }
                }
            }
        }
        Ok(())
    }

    /// `rest` is the delay after the last step.
    fn find_fault(&mut self, path: &Path, rest: &Taken, is_stuck: bool) -> Result<Option<Counterexample>> {
        let last = path.steps.last().map(|step| step.label);
        let goal = self.goal;
        let unexplained: Vec<Vec<&Run>> = match goal {
            Goal::Refute(..) => {
                path.explanations.iter().map(|runs| runs.iter().chain(&path.excuses).collect()).collect()
            }
            Goal::RefuteTraces(spec)
                if last.is_some_and(|label| label != Label::HIDDEN)
                    && self.lacking(spec, path)?.is_some() =>
            {
                vec![Vec::new()]
            }
            Goal::Deadlock if is_stuck && last != Some(Label::DONE) => vec![Vec::new()],
            _ => Vec::new(),
        };
        let steps: Vec<&Taken> = path.steps.iter().chain([rest]).collect();
        let instants: Vec<&Linear> = steps.iter().map(|step| &step.instant).collect();
        for runs in unexplained {
            if let Some(times) = self.runner.instants(&path.design, &runs, &instants)? {
                let witness = self.witness(&steps, &times);
                if let Some(found) = self.replay(witness, path)? {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    fn witness(&self, steps: &[&Taken], times: &[Time]) -> Witness {
        let action = |label: Label| Action::of(&self.runner.machine, label);
        let mut witness = Witness { moments: Vec::new(), entries: Vec::new(), standing: Vec::new() };
        for (step, (&start, &end)) in steps.iter().zip([Time::ZERO].iter().chain(times).zip(times)) {
            witness.refuse(step.refused.iter().copied().map(action).collect(), start, end);
            if step.label != Label::HIDDEN {
                witness.entries.push((Entry::at(end, Fact::Action(action(step.label))), step.spans.clone()));
            }
        }
        witness.end_at(times[times.len() - 1]);
        witness
    }

    fn replay(&mut self, mut witness: Witness, path: &Path) -> Result<Option<Counterexample>> {
        let (spec, relation) = match self.goal {
            Goal::Refute(spec, relation) => (spec, relation),
            Goal::Deadlock => {
                return Ok(Some(witness.counterexample(self.exact, TIMED_DEADLOCK.to_owned())));
            }
            Goal::RefuteTraces(spec) => {
                let Some((requirement, labels)) = self.lacking(spec, path)? else { return Ok(None) };
                let mut found = witness.counterexample(self.exact, String::new());
                return lacks_trace(self.exact, &requirement, &labels, &mut found).map(|()| Some(found));
            }
        };
        let requirements = self.exact.specification(spec, relation)?;
        let mut complaint =
            match Judge::rule_on(self.exact, &requirements, relation, &witness.trace(), usize::MAX) {
                Ok(Ruling::Fails(complaint)) => *complaint,
                Err(halt) if halt.retry().is_none() => return Err(halt),
                _ => return Ok(None),
            };
        polish(self.exact, &requirements, relation, &mut witness, &mut complaint)?;
        confirm_design(self.exact, &self.design, relation, &witness)?;
        Ok(Some(witness.refutation(self.exact, complaint)))
    }

    /// A requirement that cannot perform the events of `path` at any times, and those events.
    fn lacking(&mut self, spec: ExprId, path: &Path) -> Result<Option<(Requirement, Vec<Label>)>> {
        let visible = path.steps.iter().filter(|step| step.label != Label::HIDDEN);
        let labels: Vec<Label> = visible
            .filter_map(|step| Action::of(&self.runner.machine, step.label).label(self.exact))
            .collect();
        for requirement in self.exact.specification(spec, TimedRelation::Traces)? {
            let seen: Vec<Label> =
                labels.iter().copied().filter(|&label| requirement.sees(self.exact, label)).collect();
            if states_after(self.exact, &requirement.start, &seen, crate::check::untimed::MOST_CONFIRMED)?
                .is_some_and(|states| states.is_empty())
            {
                return Ok(Some((requirement, labels)));
            }
        }
        Ok(None)
    }
}
