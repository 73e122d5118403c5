//! The part of the specification that plans have looked at.
//!
//! A node is a state at rest. A move is an input or a wait, with all that the system then does by
//! itself, found by playing the specification. The clocks of the first visit to a state stand for
//! all later ones, so a map only guesses; it learns which outcomes the system really has.

use super::view::is_busy;
use super::{Roam, Scene};
use crate::eval::{Term, Value};
use crate::halt::Result;
use crate::machine::{Label, Path, for_each_component};
use crate::online::coverage::{Item, ItemId, Root};
use crate::online::environment::joint_state;
use crate::syntax::Direction;
use crate::time::Time;
use crate::track::{Ground, Offered, Walker};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;

const MOST_NODES: usize = 20_000;
const MOST_INPUTS: usize = 256;
const SAMPLES_OF_AN_OPEN_OFFER: usize = 4;
/// A move ends after this many steps, or outputs, even if the system is not at rest.
const LONGEST_MOVE: usize = 128;
pub const MOST_OUTPUTS: usize = 6;
/// How often a move is played to see its outcomes. One that comes out the same twice is left at that.
const PLAYS: u32 = 4;
const MOST_OUTCOMES: usize = 8;

pub type NodeId = usize;

#[derive(Default)]
pub struct Map {
    nodes: IndexMap<Term, Node, FxBuildHasher>,
    /// The signs of the moves that bring an output somewhere.
    pub telling: FxHashSet<u64>,
    /// The components that some move leaves changed.
    pub changing: FxHashSet<u64>,
    /// Whether the system goes on making outputs from its start, as far as is known.
    pub is_restless: bool,
    /// The steps played so far.
    pub effort: u64,
}

pub struct Node {
    walker: Walker,
    pub moves: Option<Vec<Move>>,
    pub visits: u32,
}

pub struct Move {
    /// With the delay before it. `None` waits for the system.
    pub input: Option<(Value, Time)>,
    /// The same for moves that start at the same places in the same components.
    pub sign: u64,
    pub outcomes: Vec<Outcome>,
    pub tries: u32,
}

#[derive(Default)]
pub struct Outcome {
    pub target: NodeId,
    pub events: Vec<ItemId>,
    pub outputs: usize,
    pub items: Vec<ItemId>,
    pub components: Vec<u64>,
    pub changes: Vec<Change>,
    /// The components that take part in a silent move and end as they were. A faulty one may not.
    pub passes: Vec<Change>,
    /// Its share of the plays.
    share: f32,
    seen: u32,
}

/// What a move has done to one component, in the end.
#[derive(Clone, Copy)]
pub struct Change {
    pub component: u64,
    /// Tells the places in the text that did it.
    pub how: u64,
    /// Tells the states before and after.
    pub what: u64,
    /// The more data it changes, the more ways it has to go wrong.
    pub bulk: f32,
}

impl Move {
    pub fn chance(&self, outcome: &Outcome) -> f32 {
        match outcome.seen {
            // A system seldom makes a choice that it has passed up a few times.
            0 => outcome.share * 0.3f32.powi(self.tries.min(30) as i32),
            seen => (seen as f32 + outcome.share) / (self.tries as f32 + 1.0),
        }
    }
}

impl std::ops::Index<NodeId> for Map {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

impl Map {
    /// Returns whether it was emptied, which makes every `NodeId` stale.
    pub fn tidy(&mut self) -> bool {
        let is_full = self.nodes.len() > MOST_NODES;
        if is_full {
            self.nodes.clear();
        }
        is_full
    }

    pub fn moves(&self, node: NodeId) -> &[Move] {
        self.nodes[node].moves.as_deref().unwrap_or_default()
    }

    fn node(&mut self, walker: Walker) -> NodeId {
        let entry = self.nodes.entry(walker.term.clone());
        let id = entry.index();
        entry.or_insert(Node { walker, moves: None, visits: 0 });
        id
    }

    /// Where the run likely stands.
    pub fn locate(&mut self, scene: &mut Scene<'_, '_>) -> Result<Option<NodeId>> {
        let Some(members) = scene.view.likely()? else { return Ok(None) };
        let (terms, environment) =
            (members.iter().map(|member| member.term.clone()).collect(), scene.environment.as_deref());
        let mut walker =
            Walker::new(&joint_state(scene.machine, scene.requirements, Some(terms), environment)?, true);
        let parts = members.iter().chain(environment.map(|environment| &environment.walker));
        walker.clocks = parts.flat_map(|part| part.clocks.iter().copied()).collect();
        let node = self.node(walker);
        self.nodes[node].visits += 1;
        Ok(Some(node))
    }

    /// Where a reset leads.
    pub fn start(&mut self, scene: &mut Scene<'_, '_>, roam: &mut Roam) -> Result<NodeId> {
        let start = joint_state(scene.machine, scene.requirements, None, scene.environment.as_deref())?;
        let mut walker = Walker::new(&start, true);
        let rested = self.come_to_rest(
            &mut Ground { machine: scene.machine, sampler: &mut roam.sampler },
            &mut walker,
            scene.pace.latency,
        );
        self.is_restless = matches!(rested, Ok(MOST_OUTPUTS));
        Ok(self.node(if rested.is_ok() { walker } else { Walker::new(&start, true) }))
    }

    /// Notes that a move was made, and where it led. Returns the outcome, if it was foreseen; if not, it is from now on.
    pub fn learn(&mut self, (node, index): (NodeId, usize), reached: Option<NodeId>) -> Option<usize> {
        let made = &mut self.nodes[node].moves.as_mut()?[index];
        made.tries += 1;
        let target = reached?;
        let Some(outcome) = made.outcomes.iter().position(|outcome| outcome.target == target) else {
            let events = made.outcomes[0].events[..usize::from(made.input.is_some())].to_vec();
            made.outcomes.extend((made.outcomes.len() < MOST_OUTCOMES).then(|| Outcome {
                target,
                events,
                seen: 1,
                ..Outcome::default()
            }));
            return None;
        };
        made.outcomes[outcome].seen += 1;
        Some(outcome)
    }

    /// Finds the moves of a node. A fault in the model is left for the run to meet.
    pub fn expand(&mut self, scene: &mut Scene<'_, '_>, roam: &mut Roam, node: NodeId) -> Result<()> {
        if self.nodes[node].moves.is_some() {
            return Ok(());
        }
        let (from, mut moves) = (self.nodes[node].walker.clone(), Vec::new());
        for input in inputs(scene, roam, &from).unwrap_or_default().into_iter().map(Some).chain([None]) {
            moves.extend(self.try_out(scene, roam, &from, input).ok().flatten());
            scene.machine.eval.budget.tick()?;
        }
        self.nodes[node].moves = Some(moves);
        Ok(())
    }

    fn try_out(
        &mut self,
        scene: &mut Scene<'_, '_>,
        roam: &mut Roam,
        from: &Walker,
        input: Option<(Label, Time)>,
    ) -> Result<Option<Move>> {
        let event = input.and_then(|(label, delay)| Some((scene.machine.event(label)?.clone(), delay)));
        let (mut found, mut plays) = (Move { input: event, sign: 0, outcomes: Vec::new(), tries: 0 }, 0);
        while plays < if found.outcomes.len() == 1 { 2 } else { PLAYS } {
            plays += 1;
            let ground = &mut Ground { machine: scene.machine, sampler: &mut roam.sampler };
            let mut walker = from.afresh();
            let has_begun = match input {
                Some((label, delay)) => {
                    walker.wait(ground, delay)?.is_none() && walker.accept(ground, label)?
                }
                None => match walker.idle_for(ground)? {
                    Some(idle) => walker.pass(idle).and_then(|()| walker.take_due(ground, true))?.is_some(),
                    None => false,
                },
            };
            if !has_begun {
                continue;
            }
            self.come_to_rest(ground, &mut walker, scene.pace.latency)?;
            let outcome = self.outcome(scene, from, walker, &mut found.sign)?;
            self.telling.extend((outcome.outputs > 0).then_some(found.sign));
            match found
                .outcomes
                .iter_mut()
                .find(|known| (known.target, known.outputs) == (outcome.target, outcome.outputs))
            {
                Some(known) => known.share += 1.0,
                None => found.outcomes.push(outcome),
            }
        }
        found.outcomes.iter_mut().for_each(|outcome| outcome.share /= plays as f32);
        Ok((!found.outcomes.is_empty()).then_some(found))
    }

    /// Returns how many outputs came.
    fn come_to_rest(
        &mut self,
        ground: &mut Ground<'_, '_>,
        walker: &mut Walker,
        latency: Time,
    ) -> Result<usize> {
        let mut outputs = 0;
        for _ in 0..LONGEST_MOVE {
            self.effort += 1;
            let behaviour = ground.machine.behaviour(&walker.term)?;
            let takes_input = Offered::all(&behaviour)
                .any(|offer| offer.direction(ground.machine) == Some(Direction::Input));
            let Some(idle) = walker.idle_for(ground)? else { break };
            // On a real clock, the tester cannot get in before a timer that ends within the doubt.
            let is_at_rest = takes_input
                && !is_busy(ground.machine, &behaviour)
                && (latency.is_zero() || idle > latency.plus(latency)?);
            if is_at_rest || outputs == MOST_OUTPUTS {
                break;
            }
            walker.pass(idle)?;
            let Some(label) = walker.take_due(ground, true)? else { break };
            outputs += usize::from(label != Label::HIDDEN);
        }
        Ok(outputs)
    }

    fn outcome(
        &mut self,
        scene: &mut Scene<'_, '_>,
        from: &Walker,
        mut walker: Walker,
        sign: &mut u64,
    ) -> Result<Outcome> {
        let (root, taken) = (scene.root(), walker.taken.take().unwrap_or_default());
        let (mut events, mut outputs, mut items) = (Vec::new(), 0, Vec::new());
        let mut sites = FxHashMap::<u64, FxHashSet<u64>>::default();
        for (index, (source, edge)) in taken.iter().enumerate() {
            let found = scene.coverage.yield_of(scene.machine, root, source, edge)?;
            items.extend_from_slice(&found.items);
            found
                .sites
                .iter()
                .for_each(|&(component, place)| sites.entry(component).or_default().extend([place]));
            let direction = scene.machine.direction(edge.label);
            if index == 0 || direction == Some(Direction::Input) {
                *sign = FxBuildHasher.hash_one(&found.sites);
            }
            outputs += usize::from(direction == Some(Direction::Output));
            if let Some(event) = scene.machine.event(edge.label).cloned() {
                let id = scene.coverage.event_item(scene.machine, &event)?;
                items.extend(
                    events
                        .last()
                        .and_then(|&last| scene.coverage.know(Item::Pair(last, id)))
                        .into_iter()
                        .chain([id]),
                );
                events.push(id);
            }
        }
        items.sort_unstable();
        items.dedup();
        let before = components(root, &from.term);
        let changed = components(root, &walker.term)
            .into_iter()
            .filter(|(component, state)| before.get(component) != Some(state));
        let changes = changed.map(|(component, state)| {
            let places = sites
                .get(&component)
                .into_iter()
                .flatten()
                .fold(0, |sum: u64, &place| sum.wrapping_add(place));
            let what = FxBuildHasher.hash_one((component, before.get(&component), &state));
            let how = FxBuildHasher.hash_one((component, places));
            Change {
                component,
                how,
                bulk: 1.0 + 3.0 * before.get(&component).map_or(0, size).min(2).pow(2) as f32,
                what,
            }
        });
        let (changes, components): (Vec<Change>, Vec<u64>) =
            (changes.collect(), sites.keys().copied().collect());
        self.changing.extend(changes.iter().map(|change| change.component));
        let mut passes = Vec::new();
        for (&component, places) in sites.iter().filter(|_| outputs == 0) {
            if let Some(state) =
                before.get(&component).filter(|_| changes.iter().all(|change| change.component != component))
            {
                let offered: FxHashSet<_> = scene
                    .machine
                    .behaviour(state)?
                    .edges
                    .iter()
                    .flat_map(|edge| scene.machine.spans(edge.places))
                    .collect();
                let mode = offered
                    .iter()
                    .map(|span| FxBuildHasher.hash_one(span))
                    .chain(places.iter().copied())
                    .fold(0, u64::wrapping_add);
                passes.push(Change {
                    component,
                    how: FxBuildHasher.hash_one((component, mode)),
                    bulk: 0.1,
                    what: FxBuildHasher.hash_one((component, state, &events)),
                });
            }
        }
        Ok(Outcome {
            target: self.node(walker),
            events,
            outputs,
            items,
            components,
            changes,
            passes,
            share: 1.0,
            seen: 0,
        })
    }
}

/// The members of the largest set or sequence that a state holds.
fn size(state: &Term) -> u64 {
    let of_value = |value: &Value| match value {
        Value::Set(set) => set.size().unwrap_or(0),
        Value::Sequence(items) => items.len() as u64,
        _ => 0,
    };
    state.closures().iter().flat_map(|closure| closure.values.iter().map(of_value)).max().unwrap_or(0)
}

fn components(root: Root, term: &Term) -> FxHashMap<u64, Term> {
    let mut found = FxHashMap::default();
    for_each_component(term, &mut Path::new(), &mut |path, state| {
        found.extend(root.component(path).map(|component| (component, state.clone())))
    });
    found
}

/// Each input, once for each delay that makes it lead somewhere else.
fn inputs(scene: &mut Scene<'_, '_>, roam: &mut Roam, from: &Walker) -> Result<Vec<(Label, Time)>> {
    let (behaviour, mut labels) = (scene.machine.behaviour(&from.term)?, Vec::new());
    for offer in Offered::all(&behaviour)
        .filter(|offer| offer.direction(scene.machine) == Some(Direction::Input))
        .collect::<Vec<_>>()
    {
        match offer {
            Offered::Listed(label) => labels.push(label),
            Offered::Open(open) => {
                for _ in 0..SAMPLES_OF_AN_OPEN_OFFER {
                    labels.extend(roam.sample(scene.machine, &open)?.filter(|label| !labels.contains(label)));
                }
            }
        }
    }
    roam.sampler.random.shuffle(&mut labels);
    let mut inputs = Vec::new();
    for label in labels.into_iter().take(MOST_INPUTS) {
        for edge in scene.machine.edges_on(&from.term, label)?.iter() {
            let delay = match edge.guards().iter().find(|guard| !guard.upper && !from.allows(edge)) {
                Some(guard) => {
                    guard.bound.minus(from.clocks[guard.clock])?.plus(Time::NANOSECOND)?.max(Time::ZERO)
                }
                None => Time::ZERO,
            };
            inputs.extend(Some((label, delay)).filter(|input| !inputs.contains(input)));
        }
    }
    Ok(inputs)
}
