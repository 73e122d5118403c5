//! `[T=` on timed processes: traces with the times erased.

use super::automaton::Automaton;
use super::search::{Branch, Fate, Idling, Observer, Search, timeless};
use super::witness::Witness;
use crate::check::assertion::{Attempt, Finding, blame_growth};
use crate::check::untimed::{MOST_CONFIRMED, confirm, lacks_trace};
use crate::eval::Term;
use crate::halt::Result;
use crate::machine::Normal;
use crate::machine::Numbering;
use crate::machine::Source;
use crate::machine::{Label, Machine, Network, Requirement};
use crate::syntax::{Model, TimedRelation};
use crate::time::Zone;
use crate::track::states_after;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::rc::Rc;

/// The zone graph, which has the same untimed traces as its automaton.
pub struct Zones {
    automaton: Automaton,
    nodes: IndexSet<(u32, Zone), FxBuildHasher>,
}

impl Zones {
    pub fn new(machine: &mut Machine<'_>, mut automaton: Automaton) -> Result<Zones> {
        let start = Zone::origin(automaton.location(machine, 0)?.clocks);
        let mut zones = Zones { automaton, nodes: IndexSet::default() };
        zones.number(machine, 0, start)?;
        Ok(zones)
    }

    pub fn network(&self) -> &Network {
        &self.automaton.network
    }

    /// That of a node's first component.
    pub fn first_term(&self, node: usize) -> &Term {
        self.automaton.network.term(self.automaton.states.get(self.nodes[node].0), 0)
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    fn number(&mut self, machine: &mut Machine<'_>, state: u32, mut zone: Zone) -> Result<u32> {
        let location = self.automaton.location(machine, state)?;
        self.automaton.wait(state, location, &mut zone);
        self.automaton.extrapolate(state, &mut zone, false);
        Ok(self.nodes.insert_full((state, zone)).0 as u32)
    }
}

impl Source for Zones {
    fn successors(
        &mut self,
        machine: &mut Machine<'_>,
        node: u32,
        found: &mut Vec<(Label, u32)>,
    ) -> Result<()> {
        let (state, zone) = self.nodes[node as usize].clone();
        for step in self.automaton.moves(machine, state)? {
            if let Some((target, next)) = self.automaton.fire(machine, state, &zone, &step)? {
                found.push((step.label, self.number(machine, target, next)?));
            }
        }
        Ok(())
    }
}

impl Observer for Normal<Zones> {
    fn step(
        &mut self,
        machine: &mut Machine<'_>,
        known: u32,
        label: Label,
        _: Idling,
        _: &Numbering,
        _: Option<Zone>,
    ) -> Result<Rc<[Rc<Branch>]>> {
        let unseen = label == Label::HIDDEN || !self.requirement.sees(machine, label);
        let next = if unseen { Some(known) } else { self.build(machine, known)?.after(label) };
        Ok(timeless(next.map_or(Fate::Lost, |known| Fate::Knows { known, anchors: Vec::new() })))
    }
}

pub fn traces(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    spec: &Requirement,
    design: &Term,
) -> Finding {
    let zones = Automaton::new(machine, attempt, &spec.start, TimedRelation::Traces, true)
        .and_then(|automaton| Zones::new(machine, automaton))?;
    let mut search = Search::new(
        Automaton::new(machine, attempt, design, TimedRelation::Traces, true)?,
        Normal::new(machine, zones, spec, Model::Traces)?,
    );
    let lost = search.next_loss(machine);
    attempt.outcome.states += search.states();
    attempt.outcome.transitions += search.transitions;
    let networks = [&search.design.network, search.observer.graph.source.network()];
    let Some(path) = lost.map_err(|halt| blame_growth(halt, machine, networks))? else { return Ok(None) };
    let labels: Vec<Label> = path
        .iter()
        .filter_map(|arrival| Some(arrival.step.as_ref()?.label))
        .filter(|&label| label != Label::HIDDEN)
        .collect();
    confirm(states_after(machine, design, &labels, MOST_CONFIRMED)?.is_none_or(|states| !states.is_empty()))?;
    let mut found =
        Witness::new(machine, &mut search.design, &path, None)?.counterexample(machine, String::new());
    lacks_trace(machine, spec, &labels, &mut found)?;
    Ok(Some(found))
}
