//! How transitions stand to the composite states around them.
//!
//! Most composite states are flattened: each state inside inherits their transitions. One with
//! several regions or with a timer is a *box*, which runs as a process of its own.

use super::{Chart, Kind, RegionId, StateId};
use crate::halt::Problem;
use crate::syntax::Direction;
use std::collections::{BTreeMap, BTreeSet};

pub struct Nesting {
    /// For each transition that leaves boxes from inside, the outermost of them.
    pub exits: BTreeMap<usize, StateId>,
    /// The events that several regions of a box listen to.
    pub broadcasts: BTreeMap<StateId, BTreeSet<usize>>,
    /// The state in which each region starts.
    pub entries: Vec<Option<StateId>>,
}

impl Chart {
    /// The states around a region, the innermost first.
    pub fn outward(&self, region: RegionId) -> impl Iterator<Item = StateId> + Clone + '_ {
        std::iter::successors(self.regions[region].owner, |&state| {
            self.regions[self.states[state].home].owner
        })
    }

    /// The regions around a state, the innermost first.
    pub fn homes(&self, state: StateId) -> impl Iterator<Item = RegionId> + Clone + '_ {
        [state].into_iter().chain(self.outward(self.states[state].home)).map(|state| self.states[state].home)
    }

    pub fn is_box(&self, state: StateId) -> bool {
        let state = &self.states[state];
        state.regions.len() > 1
            || (state.regions.len() == 1
                && state.leaving.iter().any(|&step| self.transitions[step].delay.is_some()))
    }

    /// A state's own transitions, and those that it inherits and does not override.
    pub fn offered(&self, state: StateId) -> Vec<usize> {
        let (own, mut offered) = (&self.states[state], self.states[state].leaving.clone());
        let rests = match own.kind {
            Kind::Plain | Kind::Final => true,
            Kind::Choice => !own.leaving.iter().any(|&step| self.transitions[step].is_automatic()),
            Kind::Initial => false,
        };
        let flattened = self.outward(own.home).take_while(|&outer| rests && !self.is_box(outer));
        for (level, outer) in flattened.enumerate() {
            let taken: BTreeSet<_> = offered.iter().map(|&step| self.transitions[step].trigger()).collect();
            offered.extend(self.states[outer].leaving.iter().filter(|&&step| {
                match self.transitions[step].trigger() {
                    None => level == 0 && own.kind == Kind::Final,
                    trigger => !taken.contains(&trigger),
                }
            }));
        }
        offered
    }
}

impl Nesting {
    pub fn of(chart: &Chart) -> Result<Nesting, Problem> {
        let mut entries: Vec<_> = chart.regions.iter().map(|region| region.initial).collect();
        for (id, state) in chart.states.iter().enumerate().filter(|(_, state)| state.kind != Kind::Final) {
            entries[state.home].get_or_insert(id);
        }
        let (mut exits, mut heard) = (BTreeMap::new(), vec![BTreeSet::new(); chart.regions.len()]);
        for (index, step) in chart.transitions.iter().enumerate() {
            let refuse = |fault: String, help| Err(Problem::at(step.span, fault).help(help));
            let boxes_between = |from, to| {
                let apart =
                    chart.homes(from).filter(move |&region| !chart.homes(to).any(|other| other == region));
                apart.filter_map(|region| chart.regions[region].owner).filter(|&owner| chart.is_box(owner))
            };
            if let Some(entered) = boxes_between(step.target, step.source).next() {
                let name = &chart.states[entered].name;
                return refuse(
                    format!(
                        "`{name}` has regions or a timer, so a transition cannot lead into the middle of it"
                    ),
                    "lead it to the state itself. In Mermaid, a state belongs to the braces that name it, so write a way out after the `}`",
                );
            }
            exits.extend(boxes_between(step.source, step.target).last().map(|left| (index, left)));
            let source = &chart.states[step.source];
            if step.is_automatic() && source.regions.iter().any(|&region| chart.regions[region].end.is_none())
            {
                return refuse(
                    format!(
                        "this transition waits for `{}` to end, and nothing in some region of it leads to `[*]`",
                        source.name
                    ),
                    "draw its end, or give the transition a trigger",
                );
            }
            let listened =
                step.events.iter().filter(|&&event| chart.events[event] != Some(Direction::Output));
            chart.homes(step.source).for_each(|region| heard[region].extend(listened.clone().copied()));
        }
        let mut broadcasts = BTreeMap::<_, BTreeSet<usize>>::new();
        for (id, state) in chart.states.iter().enumerate().filter(|&(id, _)| chart.is_box(id)) {
            let mut inside = BTreeSet::new();
            let twice = state
                .regions
                .iter()
                .flat_map(|&region| &heard[region])
                .filter(|&&event| !inside.insert(event));
            broadcasts.insert(id, twice.copied().collect());
            if let Some(step) = chart
                .offered(id)
                .into_iter()
                .map(|step| &chart.transitions[step])
                .find(|step| step.trigger().is_some_and(|event| inside.contains(&event)))
            {
                return Err(Problem::at(
                    step.span,
                    format!("`{}` has regions or a timer, and uses this event inside too", state.name),
                )
                .help("draw the transition from each inner state that it applies to"));
            }
        }
        let is_broadcast = |event: &usize| broadcasts.values().any(|events| events.contains(event));
        match exits.keys().map(|&step| &chart.transitions[step]).find(|step| step.events.first().is_some_and(is_broadcast)) {
            Some(step) => Err(Problem::at(step.span, "this transition leaves a state with regions or a timer, on an event that several regions listen to").help("draw it from the whole state")),
            None => Ok(Nesting { exits, broadcasts, entries }),
        }
    }
}
