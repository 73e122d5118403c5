//! Searches of one process alone: for a deadlock, a timelock, or what would mislead a refinement.

use super::automaton::Automaton;
use super::search::{Branch, Fate, Idling, Observer, Search, timeless};
use super::timelock::locked_readings;
use super::witness::Witness;
use crate::check::assertion::{Attempt, Finding, blame_growth};
use crate::check::outcome::TIMED_DEADLOCK;
use crate::eval::Term;
use crate::halt::{Problem, Result};
use crate::machine::Numbering;
use crate::machine::slot;
use crate::machine::{Label, Machine, on_cycles};
use crate::syntax::{Direction, TimedRelation};
use crate::time::Zone;
use std::rc::Rc;

const TIMELOCK: &str = "hidden steps go on for ever, and never let time pass";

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
        _: Option<Zone>,
    ) -> Result<Rc<[Rc<Branch>]>> {
        Ok(if label == Label::DONE { Rc::new([]) } else { self.0.clone() })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Sought {
    Nothing,
    Deadlock,
    /// A cycle of hidden steps that take no time. Without one there is no timelock.
    Spin,
    Timelock,
}

struct Audit {
    search: Search<Indifferent>,
    /// The steps taken that need no time and that nobody outside decides, as (source, target, label).
    due: Vec<(u32, u32, Label)>,
    keeps_outputs: bool,
    finished: bool,
}

impl Audit {
    fn new(automaton: Automaton) -> Audit {
        let observer = Indifferent(timeless(Fate::Knows { known: 0, anchors: Vec::new() }));
        Audit {
            search: Search::new(automaton, observer),
            due: Vec::new(),
            keeps_outputs: false,
            finished: false,
        }
    }

    /// Finding the locked readings of every state is dear, so a plain search looks for a spin first.
    fn find_timelock(
        mut self,
        machine: &mut Machine<'_>,
        most_nodes: usize,
    ) -> (Audit, Result<Option<Witness>>) {
        let mut found = self.run(machine, Sought::Spin, most_nodes);
        if found.is_ok() && self.spins() {
            self = Audit { keeps_outputs: self.keeps_outputs, ..Audit::new(self.search.design) };
            found = self.run(machine, Sought::Timelock, most_nodes);
        }
        (self, found)
    }

    fn run(
        &mut self,
        machine: &mut Machine<'_>,
        sought: Sought,
        most_nodes: usize,
    ) -> Result<Option<Witness>> {
        let found = self.explore(machine, sought, most_nodes);
        found.map_err(|halt| blame_growth(halt, machine, [&self.search.design.network]))
    }

    fn explore(
        &mut self,
        machine: &mut Machine<'_>,
        sought: Sought,
        most_nodes: usize,
    ) -> Result<Option<Witness>> {
        self.search.faithful = sought == Sought::Timelock;
        self.search.begin(machine)?;
        let (mut locks, mut next_look) = (Vec::new(), 64);
        while let Some(number) = self.search.take() {
            let search = &mut self.search;
            let state = search.nodes[number as usize].state;
            if sought == Sought::Timelock && slot::<Option<Vec<_>>>(&mut locks, state).is_none() {
                locks[state as usize] = Some(locked_readings(machine, &mut search.design, state)?);
            }
            let node = &search.nodes[number as usize];
            let reached =
                |locked: &&Zone| node.zone.as_ref().is_some_and(|zone| zone.zone().intersect(locked));
            let locked = locks.get(state as usize).into_iter().flatten().flatten().find(reached);
            if locked.is_some()
                || (sought == Sought::Deadlock && search.design.moves(machine, state)?.is_empty())
            {
                let path = search.path(search.arrival(number));
                return Witness::new(machine, &mut search.design, &path, locked).map(Some);
            }
            let mut taken = Vec::new();
            search.expand(machine, number, |step, target| taken.push((step, target)))?;
            for (step, target) in taken {
                let is_kept = match step.label {
                    Label::HIDDEN => sought == Sought::Spin || self.keeps_outputs,
                    label => {
                        self.keeps_outputs
                            && is_output(machine, label)
                            && !search.design.location(machine, state)?.may_wait
                    }
                };
                self.due.extend(
                    (is_kept && search.design.may_be_instant(state, &step))
                        .then_some((state, target, step.label)),
                );
            }
            let count = search.nodes.len();
            if count > most_nodes || (sought == Sought::Spin && count > next_look && self.spins()) {
                return Ok(None);
            }
            next_look = if count > next_look { count * 4 } else { next_look };
        }
        self.finished = true;
        Ok(None)
    }

    fn spins(&self) -> bool {
        !on_cycles(self.due.iter().copied().filter(|step| step.2 == Label::HIDDEN).collect()).is_empty()
    }
}

/// The automaton, and each of its states that can be reached.
pub fn reachable(machine: &mut Machine<'_>, automaton: Automaton) -> Result<(Automaton, Vec<u32>)> {
    let mut audit = Audit::new(automaton);
    audit.run(machine, Sought::Nothing, usize::MAX)?;
    let states = audit.search.nodes.iter().map(|node| node.state).collect();
    Ok((audit.search.design, states))
}

fn is_output(machine: &Machine<'_>, label: Label) -> bool {
    machine.direction(label) == Some(Direction::Output)
}

fn conclude(
    machine: &Machine<'_>,
    attempt: &mut Attempt,
    audit: &Audit,
    found: Result<Option<Witness>>,
    reason: &str,
) -> Finding {
    (attempt.outcome.states, attempt.outcome.transitions) = (audit.search.states(), audit.search.transitions);
    Ok(found?.map(|witness| witness.counterexample(machine, reason.to_owned())))
}

pub fn deadlock_freedom(machine: &mut Machine<'_>, attempt: &mut Attempt, process: &Term) -> Finding {
    let mut audit = Audit::new(Automaton::new(machine, attempt, process, TimedRelation::Failures, true)?);
    audit.search.design.sees_offers = false;
    let found = audit.run(machine, Sought::Deadlock, usize::MAX);
    conclude(machine, attempt, &audit, found, TIMED_DEADLOCK)
}

pub fn timelock_freedom(machine: &mut Machine<'_>, attempt: &mut Attempt, process: &Term) -> Finding {
    let automaton = Automaton::new(machine, attempt, process, TimedRelation::Failures, false)?;
    let (audit, found) = Audit::new(automaton).find_timelock(machine, usize::MAX);
    conclude(machine, attempt, &audit, found, &format!("timelock: {TIMELOCK}"))
}

/// Fails if one side of a timed refinement has, in its first `most_nodes` states, a timelock or an
/// event that needs a direction and has none.
pub fn vet(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    side: &str,
    process: &Term,
    outputs_are_due: bool,
    most_nodes: usize,
) -> Result<()> {
    /// A mere note is not worth a full search.
    const MOST_FOR_A_NOTE: usize = 10_000;
    let automaton = Automaton::new(machine, attempt, process, TimedRelation::finest(outputs_are_due), false)?;
    let network = &automaton.network;
    let may_spin = network.may_repeat_instantly(|label| label == Label::HIDDEN);
    let may_flood = outputs_are_due
        && network.may_repeat_instantly(|label| label == Label::HIDDEN || is_output(machine, label));
    let undirected = outputs_are_due
        && network.labels().any(|label| label.is_event() && machine.direction(label).is_none());
    if !(may_spin || may_flood || undirected) {
        return Ok(());
    }
    let most_nodes = if may_spin || undirected { most_nodes } else { most_nodes.min(MOST_FOR_A_NOTE) };
    let (audit, found) =
        Audit { keeps_outputs: may_flood, ..Audit::new(automaton) }.find_timelock(machine, most_nodes);
    if let Some(witness) = found? {
        let reason = format!("{side} has a timelock, so it would meet every deadline: {TIMELOCK}");
        let span = witness.standing.first().copied();
        attempt.outcome.counterexample = Some(witness.counterexample(machine, reason.clone()));
        return Err(Problem { span, ..Problem::new(reason) }.into());
    }
    if may_spin && !audit.finished {
        attempt.note(format!("{side} was searched for a timelock only in its first {most_nodes} states"));
    }
    if let Some(output) = on_cycles(audit.due).into_iter().find(|label| label.is_event()) {
        let output = machine.show(output);
        attempt.note(format!("{side} can have `{output}` due again and again at one instant; `ANY` from the library lets time pass between"));
    }
    Ok(())
}
