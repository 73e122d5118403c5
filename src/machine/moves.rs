//! The flat tables from which a network's moves come. They hold no terms, so threads can share them.

use super::Label;
use super::wiring::Rule;
use crate::eval::{Order, Transitions};

/// One component's share in a move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Part {
    pub component: u32,
    /// Its state after the move.
    pub target: u32,
    pub(super) arc: u32,
}

impl Part {
    pub fn apply_all(parts: &[Part], state: &mut [u32]) {
        parts.iter().for_each(|part| state[part.component as usize] = part.target);
    }
}

/// Room for [`Moves::for_each`] to work in.
#[derive(Default)]
pub struct Scratch {
    parts: Vec<Part>,
    /// Moves that wait to be ranked: each is a rule, and a stretch of `held`.
    moves: Vec<(u32, usize, usize)>,
    held: Vec<Part>,
    present: Vec<u32>,
}

#[derive(Default)]
pub struct Moves {
    pub(super) components: Vec<Rows>,
    pub(super) rules: Vec<Rule>,
    /// The members of each rule but its leader, as (component, port).
    pub(super) followers: Vec<(u32, u32)>,
    /// The component of each port.
    pub(super) owners: Vec<u32>,
    /// The innermost first.
    pub(super) orders: Vec<Order>,
    /// Where this is set, it stands for all the rest.
    pub(super) lone: Option<Lone>,
}

/// A network whose one component is already a table.
pub(super) struct Lone {
    pub transitions: std::sync::Arc<Transitions>,
    /// That of each action.
    pub labels: Vec<Label>,
    pub start: u32,
}

#[derive(Default)]
pub(super) struct Rows {
    pub rows: Vec<Row>,
    pub arcs: Vec<Arc>,
    pub leads: Vec<Lead>,
    /// Rises when a port that some row already uses comes to lead another rule.
    pub version: u32,
    /// How many rows are built.
    pub built: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    /// `leads` is current where this is the component's version.
    pub version: u32,
    pub is_built: bool,
    /// Sorted by port.
    pub arcs: (u32, u32),
    pub leads: (u32, u32),
}

#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub port: u32,
    pub target: u32,
    /// Its place among the edges of the state's behaviour.
    pub edge: u32,
    /// It needs a timer to run out first.
    pub waits: bool,
}

/// An arc with one of the rules that its port leads.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub label: Label,
    pub rule: u32,
    pub arc: u32,
    pub target: u32,
    pub followers: (u32, u32),
}

impl Lone {
    /// A network starts in state 0, so that and the table's first state change places.
    pub fn swapped(&self, state: u32) -> u32 {
        swapped(self.start, state)
    }
}

/// Lets `start` and 0 change places.
#[inline]
pub(super) fn swapped(start: u32, state: u32) -> u32 {
    match state {
        0 => start,
        _ if state == start => 0,
        _ => state,
    }
}

impl Rows {
    pub fn arcs(&self, local: u32) -> &[Arc] {
        let (first, end) = self.rows[local as usize].arcs;
        &self.arcs[first as usize..end as usize]
    }

    pub fn is_complete(&self) -> bool {
        self.built == self.rows.len()
    }
}

impl Moves {
    #[inline]
    pub fn is_prepared(&self, state: &[u32]) -> bool {
        self.lone.is_some()
            || self
                .components
                .iter()
                .zip(state)
                .all(|(component, &local)| component.rows[local as usize].version == component.version)
    }

    /// Calls `visit` with each move of a prepared state.
    #[inline]
    pub fn for_each(&self, state: &[u32], scratch: &mut Scratch, mut visit: impl FnMut(Label, &[Part])) {
        if let Some(lone) = &self.lone {
            for &(action, target) in lone.transitions.row(lone.swapped(state[0])) {
                visit(
                    lone.labels[action as usize],
                    &[Part { component: 0, target: lone.swapped(target), arc: 0 }],
                );
            }
        } else if self.orders.is_empty() {
            self.for_each_unranked(state, &mut scratch.parts, |lead, parts| visit(lead.label, parts));
        } else {
            self.rank(state, scratch);
            scratch.moves.iter().for_each(|&(rule, first, end)| {
                visit(self.rules[rule as usize].label, &scratch.held[first..end])
            });
        }
    }

    fn rank(&self, state: &[u32], Scratch { parts, moves, held, present }: &mut Scratch) {
        moves.clear();
        held.clear();
        self.for_each_unranked(state, parts, |lead, parts| {
            moves.push((lead.rule, held.len(), held.len() + parts.len()));
            held.extend_from_slice(parts);
        });
        for (stage, order) in self.orders.iter().enumerate() {
            let class = |rule: u32| self.rules[rule as usize].classes[stage];
            present.clear();
            moves
                .iter()
                .filter_map(|step| class(step.0))
                .for_each(|class| present.extend((!present.contains(&class)).then_some(class)));
            match moves.iter().find(|step| order.chases && class(step.0).is_some()) {
                Some(&first) => drop(moves.splice(.., [first])),
                None => moves.retain(|step| !order.yields(class(step.0), present)),
            }
        }
    }

    #[inline]
    fn for_each_unranked(&self, state: &[u32], parts: &mut Vec<Part>, mut visit: impl FnMut(&Lead, &[Part])) {
        for (index, (component, &local)) in self.components.iter().zip(state).enumerate() {
            let (first, end) = component.rows[local as usize].leads;
            for lead in &component.leads[first as usize..end as usize] {
                let leader = Part { component: index as u32, target: lead.target, arc: lead.arc };
                match self.followers[lead.followers.0 as usize..lead.followers.1 as usize] {
                    [] => visit(lead, &[leader]),
                    [only] => self.offers(state, only).for_each(|partner| visit(lead, &[leader, partner])),
                    ref several => {
                        parts.clear();
                        parts.push(leader);
                        self.join(state, several, parts, &mut |parts| visit(lead, parts));
                    }
                }
            }
        }
    }

    fn join(
        &self,
        state: &[u32],
        followers: &[(u32, u32)],
        parts: &mut Vec<Part>,
        visit: &mut impl FnMut(&[Part]),
    ) {
        let Some((&next, rest)) = followers.split_first() else { return visit(parts) };
        for part in self.offers(state, next) {
            parts.push(part);
            self.join(state, rest, parts, visit);
            parts.pop();
        }
    }

    #[inline]
    pub(super) fn offers(
        &self,
        state: &[u32],
        (component, port): (u32, u32),
    ) -> impl Iterator<Item = Part> + '_ {
        let table = &self.components[component as usize];
        let (first, end) = table.rows[state[component as usize] as usize].arcs;
        let arcs = &table.arcs[first as usize..end as usize];
        let before = arcs.partition_point(|arc| arc.port < port);
        let found = arcs[before..].iter().take_while(move |arc| arc.port == port);
        found.zip(first + before as u32..).map(move |(found, arc)| Part {
            component,
            target: found.target,
            arc,
        })
    }
}
