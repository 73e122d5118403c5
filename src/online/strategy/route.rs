//! Finds the route on the map that promises most for each step.
//!
//! A step is worth what it covers for the first time. But a fault in a silent step shows only later,
//! so a move is also worth each change that it *probes*: one that a component still bears, and that
//! no move of this sign has followed before. Moves that bring outputs somewhere probe best.

use super::map::{Change, Map, Move, NodeId, Outcome};
use super::{Roam, Scene};
use crate::halt::Result;
use crate::online::coverage::{Coverage, Item, ItemId, Measure};
use crate::syntax::Direction;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// Up to this many moves, the best few routes go on. Past it, only those to a state not yet seen do.
const DEPTH: usize = 6;
const WIDTH: usize = 24;
/// In steps.
const RESET_COST: f32 = 3.0;
const SILENT_WAIT_COST: f32 = 0.5;
/// Playing a step costs as much as weighing this many outcomes.
const EFFORT_OF_A_STEP: u64 = 16;
/// Every route is charged this many steps more, so that a longer and richer one can win.
const OVERHEAD: f32 = 4.0;
/// How well a move probes: one with an output, one that has outputs elsewhere, and any other.
const POWERS: [f32; 3] = [1.0, 0.5, 0.05];
/// The worth of a probe for each way of changing a component, and for each single change.
const PROBE_OF_A_WAY: f32 = 1.5;
const PROBE_OF_A_CHANGE: f32 = 0.15;
/// The share of its worth that a probe keeps each time it is made, and an item each time it is missed.
const WEAR: f32 = 0.3;
const MOST_PROBES: usize = 1 << 18;
const CLAIM_WORDS: usize = 32;

/// What the run has done that a move may probe.
#[derive(Clone, Default)]
pub struct Marks {
    /// The latest of each component.
    changes: SmallVec<[Change; 4]>,
    /// Those of the latest silent move, each told apart by the change before it.
    passes: SmallVec<[Change; 2]>,
}

#[derive(Default)]
pub struct Worth {
    pub goals: Vec<Measure>,
    probes: FxHashMap<u64, u32>,
}

#[derive(Clone, Copy)]
pub struct Leg {
    pub node: NodeId,
    pub index: usize,
    pub outcome: usize,
}

#[derive(Default)]
pub struct Route {
    pub resets: bool,
    /// The last one first.
    pub legs: Vec<Leg>,
    pub score: f32,
    /// What the search took.
    pub effort: u64,
}

#[derive(Clone)]
struct Way {
    node: NodeId,
    /// The way before its last leg.
    before: Option<(usize, Leg)>,
    cost: f32,
    gain: f32,
    chance: f32,
    last_event: Option<ItemId>,
    marks: Marks,
    /// A Bloom filter of what it has counted.
    claims: [u64; CLAIM_WORDS],
}

fn score(gain: f32, cost: f32) -> f32 {
    gain / (cost + OVERHEAD)
}

fn claim(key: u64) -> (usize, u64) {
    let bit = (FxBuildHasher.hash_one(key) >> 8) as usize % (CLAIM_WORDS * 64);
    (bit / 64, 1 << (bit % 64))
}

impl Marks {
    pub fn clear(&mut self) {
        *self = Marks::default();
    }

    pub fn apply(&mut self, map: &Map, made: &Move, outcome: &Outcome) {
        self.changes.retain(|mark| outcome.changes.iter().all(|change| change.component != mark.component));
        self.changes.extend_from_slice(&outcome.changes);
        if !map.telling.contains(&made.sign) {
            let history = |pass: &Change| {
                self.changes.iter().find(|mark| mark.component == pass.component).map(|mark| mark.how)
            };
            let passes = outcome.passes.iter().filter(|pass| map.changing.contains(&pass.component));
            self.passes = passes
                .map(|pass| Change {
                    how: FxBuildHasher.hash_one((pass.how, history(pass), made.sign)),
                    ..*pass
                })
                .collect();
        }
    }
}

impl Worth {
    fn of_item(&self, scene: &Scene<'_, '_>, item: &Item, hits: u32, attempts: u32) -> f32 {
        if hits > 0 {
            return 0.0;
        }
        let weight = match item {
            Item::Event(event)
                if event.head().and_then(|tag| scene.machine.channel_direction(tag))
                    == Some(Direction::Input) =>
            {
                0.3
            }
            Item::Event(_) => 1.0,
            Item::Place(_) => 4.0,
            Item::Site(..) => 1.0,
            Item::Bound { .. } => 2.0,
            Item::Pair(..) => 0.05,
            Item::Transition { .. } => 0.03,
        };
        let weight = if self.goals.iter().any(|goal| goal.counts(item)) { 20.0 } else { weight };
        weight * WEAR.powi(attempts.min(30) as i32)
    }

    /// Calls `visit` with a key for each probe that an outcome makes, and its weight.
    fn probes(map: &Map, marks: &Marks, made: &Move, outcome: &Outcome, mut visit: impl FnMut(u64, f32)) {
        let power = match (outcome.outputs > 0, map.telling.contains(&made.sign)) {
            (true, _) => POWERS[0],
            (false, true) => POWERS[1],
            (false, false) => POWERS[2],
        };
        let near =
            |mark: &Change| if outcome.components.contains(&mark.component) { power } else { power * 0.2 };
        // What a component passed over by mistake shows most plainly where silence is due.
        let on_passes = if outcome.outputs == 0 { power * 3.5 } else { power * 0.5 };
        let passes = marks.passes.iter().map(|mark| (mark, on_passes));
        for (mark, power) in marks.changes.iter().map(|mark| (mark, near(mark))).chain(passes) {
            let manner = (made.sign, outcome.outputs > 0);
            visit(FxBuildHasher.hash_one((mark.how, manner)), power * PROBE_OF_A_WAY);
            visit(FxBuildHasher.hash_one((mark.what, manner)), power * mark.bulk * PROBE_OF_A_CHANGE);
        }
    }

    /// Calls `visit` with a key for each thing that an outcome may gain, and its worth.
    fn gains(
        &self,
        scene: &Scene<'_, '_>,
        map: &Map,
        way: &Way,
        made: &Move,
        outcome: &Outcome,
        mut visit: impl FnMut(u64, f32),
    ) {
        for &id in &outcome.items {
            let (item, count) = scene.coverage.item(id);
            visit(u64::from(id), self.of_item(scene, item, count.hits, count.attempts));
        }
        if let (Some(last), Some(&first)) = (way.last_event, outcome.events.first()) {
            let pair = Item::Pair(last, first);
            let count = scene.coverage.find(&pair).map(|id| scene.coverage.item(id).1);
            let (hits, attempts) = count.map_or((0, 0), |count| (count.hits, count.attempts));
            visit(FxBuildHasher.hash_one((last, first)), self.of_item(scene, &pair, hits, attempts));
        }
        Worth::probes(map, &way.marks, made, outcome, |key, weight| {
            visit(key, weight * WEAR.powi(self.probes.get(&key).map_or(0, |&count| count.min(30) as i32)))
        });
    }

    /// The run sets out on this leg.
    pub fn spend(&mut self, coverage: &mut Coverage, map: &Map, marks: &Marks, leg: Leg) {
        let made = &map.moves(leg.node)[leg.index];
        let outcome = &made.outcomes[leg.outcome];
        let pair = coverage
            .last_event
            .zip(outcome.events.first())
            .and_then(|(last, &first)| coverage.know(Item::Pair(last, first)));
        outcome.items.iter().chain(&pair).for_each(|&id| coverage.note_attempt(id));
        if self.probes.len() > MOST_PROBES {
            self.probes.clear();
        }
        Worth::probes(map, marks, made, outcome, |key, _| *self.probes.entry(key).or_default() += 1);
    }

    pub fn search(
        &self,
        scene: &mut Scene<'_, '_>,
        roam: &mut Roam,
        map: &mut Map,
        (here, marks): (NodeId, &Marks),
        most: u64,
    ) -> Result<Route> {
        let played = map.effort;
        let first = Way {
            node: here,
            before: None,
            cost: 0.0,
            gain: 0.0,
            chance: 1.0,
            last_event: scene.coverage.last_event,
            marks: marks.clone(),
            claims: [0; CLAIM_WORDS],
        };
        let afresh = Way {
            node: map.start(scene, roam)?,
            cost: RESET_COST,
            last_event: None,
            marks: Marks::default(),
            ..first.clone()
        };
        let (mut ways, mut weighed) = (vec![first, afresh], 0);
        let (mut layer, mut seen) = (0..ways.len(), FxHashSet::from_iter([here]));
        let effort = |map: &Map, weighed: u64| weighed + (map.effort - played) * EFFORT_OF_A_STEP;
        for depth in 1.. {
            let mut best = IndexMap::<NodeId, (f32, usize, Leg), FxBuildHasher>::default();
            for from in layer.clone() {
                if from > 0 && effort(map, weighed) > most {
                    break;
                }
                let way = &ways[from];
                map.expand(scene, roam, way.node)?;
                for (index, made) in map.moves(way.node).iter().enumerate() {
                    for (place, outcome) in made.outcomes.iter().enumerate() {
                        weighed += 1;
                        let (gain, cost, _) = self.extend(scene, map, way, made, outcome, |_| {});
                        let found = (score(gain, cost), from, Leg { node: way.node, index, outcome: place });
                        let known = best.entry(outcome.target).or_insert(found);
                        *known = if found.0 > known.0 { found } else { *known };
                    }
                }
            }
            best.sort_by(|_, one, _, other| other.0.total_cmp(&one.0));
            for (rank, (node, (_, from, leg))) in best.into_iter().enumerate() {
                if seen.insert(node) || (depth <= DEPTH && rank < WIDTH) {
                    let (made, mut next) = (&map.moves(leg.node)[leg.index], ways[from].clone());
                    let outcome = &made.outcomes[leg.outcome];
                    (next.gain, next.cost, next.chance) =
                        self.extend(scene, map, &ways[from], made, outcome, |key| {
                            next.claims[claim(key).0] |= claim(key).1
                        });
                    next.marks.apply(map, made, outcome);
                    let last_event = outcome.events.last().copied().or(next.last_event);
                    ways.push(Way { node, before: Some((from, leg)), last_event, ..next });
                }
            }
            layer = layer.end..ways.len();
            if layer.is_empty() {
                break;
            }
        }
        let scores = ways.iter().map(|way| score(way.gain, way.cost)).enumerate();
        let (mut at, score) = scores.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best });
        let mut legs = Vec::new();
        while let Some((from, leg)) = ways[at].before {
            legs.push(leg);
            at = from;
        }
        Ok(Route { resets: at == 1, legs, score, effort: effort(map, weighed) })
    }

    /// The gain, cost and chance of a way with one more leg. `count` hears of what it newly counts.
    fn extend(
        &self,
        scene: &Scene<'_, '_>,
        map: &Map,
        way: &Way,
        made: &Move,
        outcome: &Outcome,
        mut count: impl FnMut(u64),
    ) -> (f32, f32, f32) {
        let (chance, mut gain) = (way.chance * made.chance(outcome), 0.0);
        self.gains(scene, map, way, made, outcome, |key, worth| {
            if worth > 0.0 && way.claims[claim(key).0] & claim(key).1 == 0 {
                gain += worth;
                count(key);
            }
        });
        let cost = (outcome.events.len() as f32).max(SILENT_WAIT_COST);
        (way.gain + gain * chance, way.cost + cost, chance)
    }
}
