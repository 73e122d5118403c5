//! What must wait until a transition inside a box has made all its events.
//!
//! That is an event that several regions hear, and each way out of the box. All regions share those
//! events, and only a state at rest offers them: by a transition, or else by passing over them.

use super::nesting::Nesting;
use super::{Chart, StateId};
use crate::syntax::Direction;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signal {
    Event(usize),
    /// The transition with this place, which leaves a box from inside.
    Exit(usize),
    /// A timer of this box has run out.
    Timer(StateId),
}

pub struct Waiting<'w> {
    chart: &'w Chart,
    nesting: &'w Nesting,
    /// The boxes whose ways out wait. The others are simply interrupted.
    careful: BTreeSet<StateId>,
}

impl<'w> Waiting<'w> {
    pub fn new(chart: &'w Chart, nesting: &'w Nesting) -> Waiting<'w> {
        let around =
            |state: StateId| chart.outward(chart.states[state].home).filter(|&outer| chart.is_box(outer));
        let busy = chart.transitions.iter().filter(|step| step.has_effects());
        let mut careful: BTreeSet<StateId> = busy.flat_map(|step| around(step.source)).collect();
        let shares = |outer: StateId| careful.contains(&outer) || !nesting.broadcasts[&outer].is_empty();
        let inner = Vec::from_iter(nesting.broadcasts.keys().copied().filter(|&own| around(own).any(shares)));
        careful.extend(inner);
        Waiting { chart, nesting, careful }
    }

    /// The event with which a state offers a transition.
    fn first(&self, step: usize) -> Option<Signal> {
        let trigger = self.chart.transitions[step].trigger()?;
        Some(if self.nesting.exits.contains_key(&step) { Signal::Exit(step) } else { Signal::Event(trigger) })
    }

    /// What a transition that the box `owner` offers waits on, if it does.
    pub fn way_out(&self, owner: StateId, step: usize) -> Option<Signal> {
        let transition = &self.chart.transitions[step];
        let is_output =
            transition.trigger().is_some_and(|event| self.chart.events[event] == Some(Direction::Output));
        match transition.delay {
            _ if is_output || !self.careful.contains(&owner) => None,
            Some(_) => Some(Signal::Timer(owner)),
            None => self.first(step),
        }
    }

    /// What the regions of a box share.
    pub fn shared(&self, owner: StateId) -> BTreeSet<Signal> {
        self.signals(self.chart.outward(self.chart.states[owner].regions[0]), |_| true)
    }

    /// What a state at rest passes over.
    pub fn passed_over(&self, state: StateId) -> BTreeSet<Signal> {
        let chart = self.chart;
        let runs_beside = |other: StateId| {
            let is_beside = |own: usize, theirs: usize| {
                own != theirs && chart.regions[own].owner == chart.regions[theirs].owner
            };
            chart.homes(state).any(|own| chart.homes(other).any(|theirs| is_beside(own, theirs)))
        };
        let mut signals = self.signals(chart.outward(chart.states[state].home), runs_beside);
        chart
            .offered(state)
            .into_iter()
            .filter_map(|step| self.first(step))
            .for_each(|own| _ = signals.remove(&own));
        signals
    }

    /// `counts` tells whether the exits of a state are among them.
    fn signals(
        &self,
        around: impl Iterator<Item = StateId>,
        counts: impl Fn(StateId) -> bool,
    ) -> BTreeSet<Signal> {
        let mut signals = BTreeSet::new();
        for owner in around.filter(|&owner| self.chart.is_box(owner)) {
            signals.extend(self.nesting.broadcasts[&owner].iter().map(|&event| Signal::Event(event)));
            signals
                .extend(self.chart.offered(owner).into_iter().filter_map(|step| self.way_out(owner, step)));
            let exits = self.nesting.exits.iter().filter(|&(&step, &left)| {
                left == owner && self.careful.contains(&owner) && counts(self.chart.transitions[step].source)
            });
            signals.extend(exits.map(|(&step, _)| Signal::Exit(step)));
        }
        signals
    }
}
