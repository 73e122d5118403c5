//! What is known of a timed specification after an observation: a subset construction in dense time.
//!
//! The specification's own clocks may start at hidden instants, so each lies in a range. The ends of
//! those ranges are anchors: clocks that the observation determines, and that the search keeps in
//! its zone beside the design's. What is known is then a finite [`shape::Shape`], free of any zone.
//!
//! One step finds every configuration that an event and the delay after it can lead to, over the
//! old anchors and a new clock. It then cuts the readings of those into cells, in each of which the
//! same configurations exist and the same anchors bound their clocks.
//!
//! This is exact. The one approximation is to drop configurations when there are too many, which
//! can raise a false alarm but cannot give a false proof.

mod cells;
mod closure;
mod embed;
mod shape;

use super::timed::{Branch, Embeddings, Fate, Idling, Observer};
use crate::eval::Term;
use crate::halt::{Halt, Result};
use crate::machine::Numbering;
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::TimedRelation;
use crate::time::{Scale, Zone};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shape::Shape;
use std::rc::Rc;

/// Steps that depend on a zone are forgotten when there are this many.
const MOST_REMEMBERED: usize = 200_000;
/// With more shapes than this, a limit is blamed on the specification.
const MANY_SHAPES: usize = 100_000;

type Branches = Rc<[Rc<Branch>]>;

pub struct Knowledge<'r> {
    requirements: &'r [Requirement],
    relation: TimedRelation,
    scale: Scale,
    /// The most configurations with anchors that a shape may hold.
    capacity: usize,
    pub has_dropped: bool,
    /// Whether a delay comes with the events refused in it, instead of those on offer.
    pub is_told_refusals: bool,
    /// This requirement only steers a walk, so nothing in it is due or unspecified.
    pub goal: Option<usize>,
    /// The configurations handled so far that shared their term with another. It stays at zero for
    /// a deterministic specification, and measures how hard a nondeterministic one is.
    ambiguity: usize,
    /// An input that was met where it is not specified.
    pub unspecified: Option<Label>,
    /// Shape 0 is empty, and stands for the time before the start.
    shapes: IndexSet<Shape, FxBuildHasher>,
    timeless_steps: FxHashMap<(u32, Label, Idling), Branches>,
    timed_steps: FxHashMap<(u32, Label, Idling, Zone), Branches>,
    embeddings: FxHashMap<(u32, u32), Option<Embeddings>>,
}

impl<'r> Knowledge<'r> {
    pub fn new(
        requirements: &'r [Requirement],
        relation: TimedRelation,
        scale: Scale,
        capacity: usize,
    ) -> Knowledge<'r> {
        let (has_dropped, ambiguity, unspecified, timeless_steps, timed_steps, embeddings) =
            Default::default();
        let shapes = [Shape::default()].into_iter().collect();
        Knowledge {
            is_told_refusals: false,
            goal: None,
            requirements,
            relation,
            scale,
            capacity,
            has_dropped,
            ambiguity,
            unspecified,
            shapes,
            timeless_steps,
            timed_steps,
            embeddings,
        }
    }

    /// The states that each requirement may be in, in order.
    pub fn terms(&self, known: u32) -> Vec<(usize, Term)> {
        let mut terms: Vec<_> = self.shapes[known as usize]
            .members
            .iter()
            .map(|member| (member.requirement, member.term.clone()))
            .collect();
        terms.dedup();
        terms
    }

    pub fn blame_growth(&self, halt: Halt, machine: &Machine<'_>) -> Halt {
        let latest = self
            .shapes
            .last()
            .filter(|_| halt.is_limit() && self.shapes.len() > MANY_SHAPES)
            .and_then(|shape| shape.members.last());
        match latest {
            Some(member) => Halt::limit(format!(
                "{}; the specification has {} sets of states, the latest in {}",
                halt.message(),
                self.shapes.len(),
                machine.eval.name_state(&member.term)
            )),
            None => halt,
        }
    }

    fn branches(
        &mut self,
        machine: &mut Machine<'_>,
        known: u32,
        label: Label,
        offers: Option<&[u32]>,
        span: Zone,
    ) -> Result<Branches> {
        let reach = self.reach(machine, known, label, offers, &span)?;
        let mut outcomes: Vec<(Zone, Fate)> = Vec::new();
        for cell in cells::divide(&mut machine.eval.budget, &reach, self.requirements.len())? {
            let (mut zone, fate) = match cell.configs {
                None => (cell.zone, Fate::Lost),
                Some(configs) => {
                    let described = shape::describe(&cell.zone, &configs, self.capacity, reach.cut_short);
                    self.has_dropped |= described.has_dropped;
                    let members = &described.shape.members;
                    self.ambiguity += members.windows(2).filter(|pair| pair[0].term == pair[1].term).count()
                        * (1 + described.anchors.len());
                    (
                        cell.zone,
                        Fate::Knows {
                            known: self.shapes.insert_full(described.shape).0 as u32,
                            anchors: described.anchors,
                        },
                    )
                }
            };
            while let Some((place, union)) = outcomes
                .iter()
                .enumerate()
                .filter(|(_, other)| other.1 == fate)
                .find_map(|(place, other)| Some((place, other.0.union(&zone)?)))
            {
                outcomes.remove(place);
                zone = union;
            }
            outcomes.push((zone, fate));
        }
        // The earliest loss makes the plainest counterexample.
        outcomes.sort_by_key(|(zone, _)| std::cmp::Reverse(zone.get(0, zone.clocks())));
        let branches = outcomes.into_iter().map(|(zone, fate)| {
            let anchorless =
                span.clocks() == 1 && !matches!(&fate, Fate::Knows { anchors, .. } if !anchors.is_empty());
            Rc::new(Branch {
                cell: (!anchorless || zone != span).then_some(zone),
                fate,
                refused: reach.refused.clone(),
            })
        });
        Ok(branches.collect())
    }
}

impl Observer for Knowledge<'_> {
    fn step(
        &mut self,
        machine: &mut Machine<'_>,
        known: u32,
        label: Label,
        idling: Idling,
        offers: &Numbering,
        span: Option<Zone>,
    ) -> Result<Branches> {
        let offered = idling.map(|number| offers.get(number));
        // Timed traces show no refusals, so all offers are alike.
        let idling = idling.map(|number| if self.relation == TimedRelation::Traces { 0 } else { number });
        let Some(span) = span else {
            if let Some(branches) = self.timeless_steps.get(&(known, label, idling)) {
                return Ok(branches.clone());
            }
            let mut span = Zone::origin(1);
            if idling.is_some() {
                span.elapse();
            }
            let branches = self.branches(machine, known, label, offered, span)?;
            self.timeless_steps.insert((known, label, idling), branches.clone());
            return Ok(branches);
        };
        let key = (known, label, idling, span);
        if let Some(branches) = self.timed_steps.get(&key) {
            return Ok(branches.clone());
        }
        let branches = self.branches(machine, known, label, offered, key.3.clone())?;
        if self.timed_steps.len() == MOST_REMEMBERED {
            self.timed_steps.clear();
        }
        self.timed_steps.insert(key, branches.clone());
        Ok(branches)
    }

    fn effort(&self) -> usize {
        self.ambiguity
    }

    fn is_cut_short(&self, known: u32) -> bool {
        self.shapes[known as usize].cut_short
    }

    fn embeddings(&mut self, harder: u32, easier: u32) -> Option<Embeddings> {
        let (small, large) = (&self.shapes[harder as usize], &self.shapes[easier as usize]);
        if small.signature & !large.signature != 0 || small.cut_short != large.cut_short {
            return None;
        }
        let found = self.embeddings.entry((harder, easier)).or_insert_with(|| {
            Some(embed::embeddings(small, large)).filter(|ways| !ways.is_empty()).map(Rc::from)
        });
        found.clone()
    }
}
