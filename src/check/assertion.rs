//! Chooses the search that decides an assertion, and restarts it when the model turns out to need
//! another setting.

use super::{Counterexample, Outcome, solver, timed, untimed};
use crate::budget::Budget;
use crate::eval::Term;
use crate::halt::{Halt, Problem, Result, Retry};
use crate::machine::{Detail, Layout, Machine, Network, Requirement};
use crate::syntax::{Assertion, Claim, Model, Property, Relation, TimedRelation};
use crate::time::Scale;
use crate::verdict::Verdict;
use std::time::Instant;

/// The settings of one attempt at an assertion, and what it has to report.
pub(super) struct Attempt {
    pub scale: Scale,
    split: bool,
    timed: bool,
    pub outcome: Outcome,
}

/// A counterexample, or `None` for a proof.
pub(super) type Finding = Result<Option<Counterexample>>;

impl Attempt {
    pub fn network(&self, machine: &mut Machine<'_>, term: &Term, detail: Detail) -> Result<Network> {
        Network::new(machine, term, Layout { split: self.split, detail })
    }

    pub fn note(&mut self, note: String) {
        if !self.outcome.notes.contains(&note) {
            self.outcome.notes.push(note);
        }
    }
}

/// Adds the name of the process that grows to a limit's reason.
pub(super) fn blame_growth<'n>(
    halt: Halt,
    machine: &Machine<'_>,
    networks: impl IntoIterator<Item = &'n Network>,
) -> Halt {
    let largest = networks.into_iter().max_by_key(|network| network.sizes().map(|size| size.0).max());
    match largest.filter(|_| halt.is_limit()).and_then(|network| network.growth(machine)) {
        Some(growth) => Halt::limit(format!("{}; {growth}", halt.message())),
        None => halt,
    }
}

/// Runs `work` until it has the settings that the model needs.
pub(super) fn with_attempts<T>(mut work: impl FnMut(&mut Attempt) -> Result<T>) -> (Result<T>, Outcome) {
    let mut attempt =
        Attempt { scale: Scale::SECONDS, split: true, timed: false, outcome: Outcome::default() };
    loop {
        let result = work(&mut attempt);
        match result.as_ref().err().and_then(Halt::retry) {
            Some(Retry::Scale(denominator)) => {
                if let Err(overflow) = attempt.scale.refine(denominator) {
                    return (Err(overflow.into()), attempt.outcome);
                }
            }
            Some(Retry::Unsplit) if attempt.split => attempt.split = false,
            Some(Retry::Timed) if !attempt.timed => attempt.timed = true,
            _ => return (result, attempt.outcome),
        }
        attempt.outcome = Outcome::default();
    }
}

pub fn check(machine: &mut Machine<'_>, assertion: &Assertion) -> Outcome {
    let started = Instant::now();
    machine.eval.budget = Budget::new(machine.eval.budget.limits());
    let is_plain = assertion.priority.is_none()
        && !matches!(
            assertion.claim,
            Claim::Refines { relation: Relation::Timed(_) | Relation::Refusals { .. }, .. }
        );
    machine.see_only_failures(is_plain && machine.program().can_use_normal_forms(assertion.processes()));
    let (mut finding, mut outcome) = with_attempts(|attempt| decide(machine, attempt, assertion));
    if finding.as_ref().is_err_and(|halt| matches!(halt.retry(), Some(Retry::Unclocked | Retry::Undecided))) {
        outcome = Outcome::default();
        finding = solver::search(machine, assertion.claim, &mut outcome).map(Some);
    }
    outcome = conclude(finding.map_err(|halt| halt.located(assertion.span)), outcome);
    if assertion.negated {
        outcome.verdict = outcome.verdict.negated();
        if outcome.verdict == Verdict::Fail {
            outcome.reason = Some("the claim after `not` holds".to_owned());
        }
    }
    outcome.seconds = started.elapsed().as_secs_f64();
    outcome
}

/// Decides a timed refinement between terms. It has a budget of its own.
pub fn conformance(
    machine: &mut Machine<'_>,
    spec: &[Requirement],
    relation: TimedRelation,
    design: &Term,
) -> Outcome {
    machine.eval.budget = Budget::new(machine.eval.budget.limits());
    let (finding, outcome) =
        with_attempts(|attempt| timed::refinement(machine, attempt, spec, relation, design));
    conclude(finding, outcome)
}

fn conclude(finding: Finding, mut outcome: Outcome) -> Outcome {
    match finding {
        Ok(None) => outcome.verdict = Verdict::Pass,
        Ok(Some(counterexample)) => {
            (outcome.verdict, outcome.reason) = (Verdict::Fail, Some(counterexample.reason.clone()));
            outcome.counterexample = Some(counterexample);
        }
        Err(halt) => {
            (outcome.verdict, outcome.problem) = (Verdict::of(&halt), halt.problem().cloned());
            let established = match outcome.states {
                states if halt.is_limit() && states > 0 => {
                    format!("; no counterexample in the first {states} states")
                }
                _ => String::new(),
            };
            outcome.reason = Some(format!("{}{established}", halt.message()));
        }
    }
    outcome
}

fn decide(machine: &mut Machine<'_>, attempt: &mut Attempt, assertion: &Assertion) -> Finding {
    let ranked = |machine: &mut Machine<'_>, term: Term| {
        assertion.priority.map_or(Ok(term.clone()), |events| machine.eval.under_priority(term, events))
    };
    let process = |machine: &mut Machine<'_>, expression| {
        machine.process(expression).and_then(|term| ranked(machine, term))
    };
    let untimed_only = |what: &str, instead: &str| {
        Err(Problem::new(format!("{what} is for processes without delays; use {instead} on timed ones"))
            .into())
    };
    let specification = |machine: &mut Machine<'_>, expression, relation| -> Result<Vec<Requirement>> {
        let own = machine.specification(expression, relation)?.into_iter();
        own.map(|requirement| {
            Ok(Requirement { start: ranked(machine, requirement.start.clone())?, ..requirement })
        })
        .collect()
    };
    match assertion.claim {
        Claim::Refines { relation: Relation::Refusals { .. }, .. } | Claim::HasTrace { .. }
            if attempt.timed =>
        {
            untimed_only("this assertion", "a refinement such as `[TF=`")
        }
        Claim::Refines { spec, relation: Relation::Refusals { throughout, divergence }, design } => {
            let sides = [&process(machine, spec)?, &process(machine, design)?];
            untimed::refusal_refinement(machine, attempt, sides, throughout, divergence)
        }
        Claim::HasTrace { process: own, model, trace } => {
            let trace: Vec<_> = machine.eval.trace(trace)?.iter().map(|event| machine.label(event)).collect();
            let own = process(machine, own)?;
            untimed::has_trace(machine, attempt, &own, model, &trace)
        }
        Claim::Refines { spec, relation: Relation::Timed(relation), design } => {
            let (requirements, design) = (specification(machine, spec, relation)?, process(machine, design)?);
            timed::refinement(machine, attempt, &requirements, relation, &design)
        }
        Claim::Refines { spec, relation: Relation::Untimed(model), design } => {
            let (requirements, design) =
                (specification(machine, spec, TimedRelation::Traces)?, process(machine, design)?);
            for requirement in &requirements {
                let found = match (attempt.timed, model) {
                    (false, _) => untimed::refinement(machine, attempt, requirement, model, &design)?,
                    (true, Model::Traces) => timed::traces(machine, attempt, requirement, &design)?,
                    (true, Model::Failures) => return untimed_only("`[F=`", "`[TF=`"),
                    (true, Model::FailuresDivergences) => return untimed_only("`[FD=`", "`[TF=`"),
                };
                if found.is_some() {
                    return Ok(found);
                }
            }
            Ok(None)
        }
        Claim::Has(own, property) => {
            let process = process(machine, own)?;
            match (attempt.timed, property) {
                (_, Property::TimelockFree) => timed::timelock_freedom(machine, attempt, &process),
                (true, Property::DeadlockFree(_)) => timed::deadlock_freedom(machine, attempt, &process),
                (true, Property::DivergenceFree) => {
                    untimed_only("`:[divergence free]`", "`:[timelock free]`")
                }
                (true, Property::Deterministic(_)) => {
                    untimed_only("`:[deterministic]`", "a refinement such as `[TF=`")
                }
                (false, _) => untimed::property(machine, attempt, &process, property),
            }
        }
    }
}
