//! Checks on processes without delays.

mod divergence;
mod explain;
mod has_trace;
mod past;
mod refusals;
mod search;
mod store;
mod visited;
mod words;
mod worker;

use super::assertion::{Attempt, Finding, blame_growth};
use crate::eval::Term;
use crate::halt::{Result, Retry};
use crate::machine::Normal;
use crate::machine::{Detail, Graph, Label, Untimed};
use crate::machine::{Machine, Network, Requirement};
use crate::syntax::{Model, Property};
use search::Search;
use worker::Goal;

pub(super) use explain::{MOST_CONFIRMED, confirm, lacks_trace};

pub(super) fn refinement(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    spec: &Requirement,
    model: Model,
    design: &Term,
) -> Finding {
    let goal = Goal {
        refusals: model != Model::Traces,
        divergence: model == Model::FailuresDivergences,
        ..Goal::default()
    };
    run(machine, attempt, design, Some((spec, model)), goal)
}

pub(super) fn property(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    process: &Term,
    property: Property,
) -> Finding {
    let (Property::DeadlockFree(model) | Property::Deterministic(model)) = property else {
        return run(machine, attempt, process, None, Goal { divergence: true, ..Goal::default() });
    };
    let determinism = matches!(property, Property::Deterministic(_));
    let goal = Goal {
        determinism,
        deadlock: !determinism,
        divergence: model == Model::FailuresDivergences,
        refusals: false,
    };
    let itself = Requirement::whole(process.clone());
    run(machine, attempt, process, determinism.then_some((&itself, Model::Traces)), goal)
}

pub(super) fn refusal_refinement(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    sides: [&Term; 2],
    throughout: bool,
    divergence: bool,
) -> Finding {
    let model = if divergence { Model::FailuresDivergences } else { Model::Traces };
    let spec = normal_form(machine, attempt, &Requirement::whole(sides[0].clone()), model)?;
    let design = Graph::new(Untimed::new(untimed_network(machine, attempt, sides[1])?));
    refusals::search(machine, attempt, (spec, design), throughout, divergence)
}

pub(super) fn has_trace(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    process: &Term,
    model: Model,
    trace: &[Label],
) -> Finding {
    let process = normal_form(machine, attempt, &Requirement::whole(process.clone()), model)?;
    has_trace::follow(machine, attempt, process, trace)
}

fn normal_form(
    machine: &mut Machine<'_>,
    attempt: &Attempt,
    requirement: &Requirement,
    model: Model,
) -> Result<Normal<Untimed>> {
    let source = Untimed::new(untimed_network(machine, attempt, &requirement.start)?);
    Normal::new(machine, source, requirement, model)
}

fn untimed_network(machine: &mut Machine<'_>, attempt: &Attempt, term: &Term) -> Result<Network> {
    Some(attempt.network(machine, term, Detail::Moves)?)
        .filter(|network| !network.is_timed())
        .ok_or(Retry::Timed.into())
}

fn run(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    design: &Term,
    spec: Option<(&Requirement, Model)>,
    goal: Goal,
) -> Finding {
    let network = untimed_network(machine, attempt, design)?;
    let normal = spec.map(|(requirement, model)| normal_form(machine, attempt, requirement, model));
    let mut search = Search::new(network, normal.transpose()?, goal, machine.eval.budget.limits().reduces);
    let found = search.run(machine);
    attempt.outcome.states += search.states();
    attempt.outcome.transitions += search.transitions();
    let networks = [&search.network]
        .into_iter()
        .chain(search.normal.as_ref().map(|normal| &normal.graph.source.network));
    match found.map_err(|halt| blame_growth(halt, machine, networks))? {
        Some(violation) => explain::counterexample(machine, &mut search, violation, design).map(Some),
        None => Ok(None),
    }
}
