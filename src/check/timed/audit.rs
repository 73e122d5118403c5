//! Searches of one process alone: for a deadlock, a timelock, or what would mislead a refinement.

use super::automaton::Automaton;
use super::search::{Branch, Fate, Idling, Observer, Search, timeless};
use super::timelock::locked_readings;
use super::witness::Witness;
use crate::check::assertion::{Attempt, Finding, blame_growth};
use crate::check::graph::slot;
use crate::check::numbering::Numbering;
use crate::eval::Term;
use crate::halt::{Problem, Result};
use crate::machine::{Label, Machine};
use crate::syntax::{Direction, TimedRelation};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use std::rc::Rc;

/// How far a search goes when a verdict does not rest on it.
const GLANCE: usize = 100_000;

/// Explains everything, and ends the run at termination.
struct Indifferent(Rc<[Rc<Branch>]>);

impl Observer for Indifferent {
    fn step(
        &mut self,
        _: &mut Machine<'_>,
        _: u32,
        label: Label,
        _: Idling,
        _: &Numbering,
        _: Option<crate::time::Zone>,
    ) -> Result<Rc<[Rc<Branch>]>> {
        Ok(if label == Label::DONE { Rc::new([]) } else { self.0.clone() })
    }
}

#[derive(Clone, Copy, Default)]
struct Wanted {
    deadlock: bool,
    timelock: bool,
    endless_outputs: bool,
}

struct Audit {
    search: Search<Indifferent>,
    /// The due steps that were taken, as (source, target, label).
    due: Vec<(u32, u32, Label)>,
    finished: bool,
}

impl Audit {
    fn new(automaton: Automaton) -> Audit {
        let observer = Indifferent(timeless(Fate::Knows { known: 0, anchors: Vec::new() }));
        Audit { search: Search::new(automaton, observer), due: Vec::new(), finished: false }
    }

    fn run(
        &mut self,
        machine: &mut Machine<'_>,
        wanted: Wanted,
        most_nodes: usize,
    ) -> Result<Option<Witness>> {
        let found = self.explore(machine, wanted, most_nodes);
        found.map_err(|halt| blame_growth(halt, machine, [&self.search.design.network]))
    }

    fn explore(
        &mut self,
        machine: &mut Machine<'_>,
        wanted: Wanted,
        most_nodes: usize,
    ) -> Result<Option<Witness>> {
        let search = &mut self.search;
        search.faithful = wanted.timelock;
        search.begin(machine)?;
        let mut locks = Vec::new();
        while let Some(number) = search.take() {
            let state = search.nodes[number as usize].state;
            if wanted.timelock && slot::<Option<Vec<_>>>(&mut locks, state).is_none() {
                locks[state as usize] = Some(locked_readings(machine, &mut search.design, state)?);
            }
            let node = &search.nodes[number as usize];
            let reached = |locked: &&crate::time::Zone| {
                node.zone.clone().is_some_and(|mut zone| zone.intersect(locked))
            };
            let locked = locks.get(state as usize).into_iter().flatten().flatten().find(reached);
            if locked.is_some() || (wanted.deadlock && search.design.moves(machine, state)?.is_empty()) {
                let path = search.path(search.nodes[number as usize].arrival.clone());
                return Witness::new(machine, &mut search.design, &path, locked).map(Some);
            }
            for (step, target) in
                search.expand(machine, number)?.into_iter().filter(|_| wanted.endless_outputs)
            {
                if is_due(machine, step.label)
                    && !search.design.is_timed(state, &step)
                    && !search.design.location(machine, state)?.may_wait
                {
                    self.due.push((state, target, step.label));
                }
            }
            if search.nodes.len() > most_nodes {
                return Ok(None);
            }
        }
        self.finished = true;
        Ok(None)
    }

    /// An output on a cycle of steps that are all due.
    fn endless_output(&self) -> Option<Label> {
        let graph =
            DiGraph::<(), ()>::from_edges(self.due.iter().map(|&(source, target, _)| (source, target)));
        let mut group = vec![0; graph.node_count()];
        for (number, members) in kosaraju_scc(&graph).into_iter().enumerate() {
            members.into_iter().for_each(|member| group[member.index()] = number);
        }
        let mut cyclic = self.due.iter().filter(|step| group[step.0 as usize] == group[step.1 as usize]);
        cyclic.find(|step| step.2.is_event()).map(|step| step.2)
    }
}

/// The automaton, and each of its states that can be reached.
pub fn reachable(machine: &mut Machine<'_>, automaton: Automaton) -> Result<(Automaton, Vec<u32>)> {
    let mut audit = Audit::new(automaton);
    audit.run(machine, Wanted::default(), usize::MAX)?;
    let states = audit.search.nodes.iter().map(|node| node.state).collect();
    Ok((audit.search.design, states))
}

fn is_due(machine: &Machine<'_>, label: Label) -> bool {
    label == Label::HIDDEN || machine.direction(label) == Some(Direction::Output)
}

fn freedom(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    process: &Term,
    wanted: Wanted,
    reason: &str,
) -> Finding {
    let mut audit = Audit::new(Automaton::new(machine, attempt, process, TimedRelation::Failures)?);
    let timelock =
        wanted.timelock && audit.search.design.network.may_repeat_instantly(|label| label == Label::HIDDEN);
    let found = audit.run(machine, Wanted { timelock, ..wanted }, usize::MAX);
    (attempt.outcome.states, attempt.outcome.transitions) = (audit.search.states(), audit.search.transitions);
    Ok(found?.map(|witness| witness.counterexample(machine, reason.to_owned())))
}

pub fn deadlock_freedom(machine: &mut Machine<'_>, attempt: &mut Attempt, process: &Term) -> Finding {
    let wanted = Wanted { deadlock: true, ..Wanted::default() };
    freedom(machine, attempt, process, wanted, "deadlock: no event, hidden step or timer is left")
}

const TIMELOCK: &str = "hidden steps go on for ever, and never let time pass";

pub fn timelock_freedom(machine: &mut Machine<'_>, attempt: &mut Attempt, process: &Term) -> Finding {
    freedom(
        machine,
        attempt,
        process,
        Wanted { timelock: true, ..Wanted::default() },
        &format!("timelock: {TIMELOCK}"),
    )
}

/// Fails if one side of a timed refinement has a timelock, or an event that needs a direction and
/// has none. Unless `thorough`, a large process is searched only in part.
pub fn vet(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    side: &str,
    process: &Term,
    outputs_are_due: bool,
    thorough: bool,
) -> Result<()> {
    let mut audit =
        Audit::new(Automaton::new(machine, attempt, process, TimedRelation::finest(outputs_are_due))?);
    let network = &audit.search.design.network;
    let wanted = Wanted {
        timelock: network.may_repeat_instantly(|label| label == Label::HIDDEN),
        endless_outputs: outputs_are_due && network.may_repeat_instantly(|label| is_due(machine, label)),
        deadlock: false,
    };
    let undirected = outputs_are_due
        && network.labels().any(|label| label.is_event() && machine.direction(label).is_none());
    if !(wanted.timelock || wanted.endless_outputs || undirected) {
        return Ok(());
    }
    let thorough = thorough && (wanted.timelock || undirected);
    if let Some(witness) = audit.run(machine, wanted, if thorough { usize::MAX } else { GLANCE })? {
        let reason = format!("{side} has a timelock, so it would meet every deadline: {TIMELOCK}");
        let span = witness.standing.first().copied();
        attempt.outcome.counterexample = Some(witness.counterexample(machine, reason.clone()));
        return Err(Problem { span, ..Problem::new(reason) }.into());
    }
    if wanted.timelock && !audit.finished {
        attempt.note(format!("{side} was searched for a timelock only in its first {GLANCE} states"));
    }
    if let Some(output) = audit.endless_output() {
        let output = machine.show(output);
        attempt.note(format!("{side} can have `{output}` due again and again at one instant; `ANY` from the library lets time pass between"));
    }
    Ok(())
}
