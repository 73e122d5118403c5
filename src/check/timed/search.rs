//! Breadth-first search of a design's zones, in step with an observer.
//!
//! A node is a discrete state of the design, what the observer knows, and one zone over the
//! design's clocks and then the observer's anchors. The zone includes the delay after the step.

use super::automaton::{Automaton, Location, Move};
use crate::halt::Result;
use crate::machine::Numbering;
use crate::machine::{Label, Machine};
use crate::time::{Candidate, Stored, Zone};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::rc::Rc;

/// A state of the design is compared with at most this many other things known about it.
const MOST_RIVALS: usize = 48;
const EFFORT_PER_STATE: usize = 2_000;

/// How the design spends the time after a step: the number of its offers, if time may pass.
pub type Idling = Option<u32>;

/// Each gives, for every anchor of one thing known, an anchor of another.
pub type Embeddings = Rc<[Vec<usize>]>;

/// One outcome of a step and the delay after it.
#[derive(Debug)]
pub struct Branch {
    /// The readings of the old anchors, and then of a clock started at the step, for which this is
    /// the outcome. `None` for all, where there is no anchor before or after.
    pub cell: Option<Zone>,
    pub fate: Fate,
    /// The events whose refusal during the delay told the observer something.
    pub refused: Rc<[Label]>,
}

#[derive(Debug, PartialEq)]
pub enum Fate {
    /// The observer cannot explain this.
    Lost,
    /// Each new anchor is a clock of the cell, plus some ticks.
    Knows { known: u32, anchors: Vec<(usize, i64)> },
}

/// Follows what a design does, deterministically. It starts out knowing 0, with no anchors.
pub trait Observer {
    /// `span` is the zone that the cells must divide. It is given where there are anchors.
    fn step(
        &mut self,
        machine: &mut Machine<'_>,
        known: u32,
        label: Label,
        idling: Idling,
        offers: &Numbering,
        span: Option<Zone>,
    ) -> Result<Rc<[Rc<Branch>]>>;

    /// A measure of the work that has gone into telling like states apart.
    fn effort(&self) -> usize {
        0
    }

    /// Whether the cells that led to `known` covered only the start of a delay.
    fn is_cut_short(&self, _known: u32) -> bool {
        false
    }

    /// Each way of reading `harder`'s anchors among `easier`'s such that whatever passes from
    /// `harder` passes from `easier`.
    fn embeddings(&mut self, _harder: u32, _easier: u32) -> Option<Embeddings> {
        None
    }
}

pub struct Node {
    pub state: u32,
    pub known: u32,
    /// `None` once a later node has taken its place.
    pub zone: Option<Stored>,
    /// The rest of its [`Arrival`], kept small: [`NONE`] or a node, and a place in [`Search::steps`].
    parent: u32,
    step: u32,
    branch: Rc<Branch>,
}

const NONE: u32 = u32::MAX;

/// How a node was reached. With no `step`, the design did nothing.
#[derive(Clone)]
pub struct Arrival {
    pub parent: Option<u32>,
    pub step: Option<Move>,
    pub state: u32,
    pub branch: Rc<Branch>,
}

pub struct Search<O> {
    pub design: Automaton,
    pub observer: O,
    pub nodes: Vec<Node>,
    pub transitions: u64,
    steps: IndexSet<Option<Move>, FxBuildHasher>,
    losses: VecDeque<Arrival>,
    begun: bool,
    /// Whether zones must gain no reading that behaves worse than the real ones, nor better.
    pub faithful: bool,
    /// The search gives up when the observer's effort passes this, plus a share for each state.
    pub most_effort: Option<usize>,
    pub has_given_up: bool,
    live: FxHashMap<(u32, u32), SmallVec<[u32; 2]>>,
    /// The first things known at each state.
    rivals: Vec<SmallVec<[u32; 2]>>,
    next: usize,
    candidate: Candidate,
}

impl<O: Observer> Search<O> {
    pub fn new(design: Automaton, observer: O) -> Search<O> {
        let (nodes, transitions, most_effort, has_given_up, losses, begun, faithful, live, rivals, next) =
            Default::default();
        Search {
            design,
            observer,
            nodes,
            transitions,
            most_effort,
            has_given_up,
            losses,
            begun,
            faithful,
            live,
            rivals,
            next,
            steps: IndexSet::default(),
            candidate: Candidate::default(),
        }
    }

    pub fn begin(&mut self, machine: &mut Machine<'_>) -> Result<()> {
        self.begun = true;
        let clocks = self.design.location(machine, 0)?.clocks;
        self.arrive(machine, None, None, 0, Zone::origin(clocks))
    }

    /// Searches on until the observer is lost, and returns the path there.
    pub fn next_loss(&mut self, machine: &mut Machine<'_>) -> Result<Option<Vec<Arrival>>> {
        if !self.begun {
            self.begin(machine)?;
        }
        loop {
            if let Some(loss) = self.losses.pop_front() {
                return Ok(Some(self.path(loss)));
            }
            self.has_given_up = self.most_effort.is_some_and(|most| {
                self.observer.effort() > most + EFFORT_PER_STATE * self.design.states.count()
            });
            let Some(node) = self.take().filter(|_| !self.has_given_up) else { return Ok(None) };
            self.expand(machine, node, |_, _| {})?;
            (machine.eval.budget.limits().progress)(self.nodes.len() as u64);
        }
    }

    /// The number of nodes that no other covers.
    pub fn states(&self) -> u64 {
        self.nodes.iter().filter(|node| node.zone.is_some()).count() as u64
    }

    /// The next node whose successors are still to be found.
    pub fn take(&mut self) -> Option<u32> {
        self.next += self.nodes.get(self.next..)?.iter().position(|node| node.zone.is_some())? + 1;
        Some(self.next as u32 - 1)
    }

    /// Shows `taken` each move that could be taken, with its target.
    pub fn expand(
        &mut self,
        machine: &mut Machine<'_>,
        node: u32,
        mut taken: impl FnMut(Move, u32),
    ) -> Result<()> {
        let Node { state, known, zone: Some(ref zone), ref branch, .. } = self.nodes[node as usize] else {
            return Ok(());
        };
        let (zone, mut moves) = (zone.zone(), self.design.moves(machine, state)?);
        if !self.design.sees_offers && branch.cell.is_none() {
            self.design.spare_blocked_timers(state, &zone, &mut moves);
        }
        for step in moves {
            machine.eval.budget.tick()?;
            if let Some((target, next)) = self.design.fire(machine, state, &zone, &step)? {
                self.transitions += 1;
                self.arrive(machine, Some(node), Some(&step), target, next)?;
                taken(step, target);
            }
        }
        if self.observer.is_cut_short(known) {
            self.arrive(machine, Some(node), None, state, zone)?;
        }
        Ok(())
    }

    fn arrive(
        &mut self,
        machine: &mut Machine<'_>,
        parent: Option<u32>,
        step: Option<&Move>,
        state: u32,
        mut zone: Zone,
    ) -> Result<()> {
        let location = self.design.location(machine, state)?;
        let known = parent.map_or(0, |parent| self.nodes[parent as usize].known);
        let own = location.clocks;
        let mut timed = (zone.clocks() > own).then(|| self.delay_with_clock(state, location, &zone));
        let span = timed
            .as_ref()
            .map(|timed| timed.select(&(own + 1..=timed.clocks()).collect::<SmallVec<[_; 8]>>()));
        let (label, idling) =
            (step.map_or(Label::HIDDEN, |step| step.label), location.may_wait.then_some(location.offers));
        for branch in self.observer.step(machine, known, label, idling, &self.design.offers, span)?.iter() {
            let arrival = || Arrival { parent, step: step.cloned(), state, branch: branch.clone() };
            let Some(cell) = &branch.cell else {
                self.design.wait(state, location, &mut zone);
                self.settle(arrival(), own, zone);
                break;
            };
            let mut part = timed.get_or_insert_with(|| self.delay_with_clock(state, location, &zone)).clone();
            if part.intersect_at(cell, |clock| if clock == 0 { 0 } else { own + clock }) {
                self.settle(arrival(), own, part);
            }
        }
        Ok(())
    }

    fn delay_with_clock(&self, state: u32, location: Location, zone: &Zone) -> Zone {
        let mut timed = zone.select(&(1..=zone.clocks()).chain([0]).collect::<SmallVec<[_; 16]>>());
        self.design.wait(state, location, &mut timed);
        timed
    }

    /// `zone` has the design's `own` clocks, then those of the branch's cell.
    fn settle(&mut self, arrival: Arrival, own: usize, mut zone: Zone) {
        let Fate::Knows { known, ref anchors } = arrival.branch.fate else {
            return self.losses.push_back(arrival);
        };
        if arrival.branch.cell.is_some() {
            zone = rebased(&zone, own, anchors);
        }
        let state = arrival.state;
        if self.is_covered(state, known, &zone) {
            return;
        }
        self.design.extrapolate(state, &mut zone, self.faithful);
        if self.is_covered(state, known, &zone) || self.is_easier(state, known, own, &zone) {
            return;
        }
        let alike = self.live.entry((state, known)).or_insert_with(|| {
            let rivals = crate::machine::slot(&mut self.rivals, state);
            rivals.extend((rivals.len() < MOST_RIVALS).then_some(known));
            SmallVec::new()
        });
        self.candidate.set(&zone);
        alike.retain(|other| {
            self.nodes[*other as usize]
                .zone
                .take_if(|smaller| self.candidate.includes(&zone, smaller))
                .is_none()
        });
        alike.push(self.nodes.len() as u32);
        let (parent, step) = (arrival.parent.unwrap_or(NONE), self.steps.insert_full(arrival.step).0 as u32);
        let zone = Some(self.candidate.stored(&zone));
        self.nodes.push(Node { state, known, zone, parent, step, branch: arrival.branch });
    }

    fn is_covered(&mut self, state: u32, known: u32, zone: &Zone) -> bool {
        let Some(alike) = self.live.get(&(state, known)) else { return false };
        self.candidate.set(zone);
        // The latest are likeliest to be large.
        alike
            .iter()
            .rev()
            .filter_map(|&other| self.nodes[other as usize].zone.as_ref())
            .any(|larger| self.candidate.is_within(zone, larger))
    }

    /// Antichain subsumption (Wang, Sun and others 2014): with more states of the specification
    /// than a node already has, nothing new can go wrong.
    fn is_easier(&mut self, state: u32, known: u32, own: usize, zone: &Zone) -> bool {
        let rivals = self.rivals.get(state as usize).cloned().unwrap_or_default();
        rivals.into_iter().filter(|&rival| rival != known).any(|rival| {
            self.observer.embeddings(rival, known).iter().flat_map(|ways| ways.iter()).any(|places| {
                let sources: SmallVec<[usize; 16]> =
                    (1..=own).chain(places.iter().map(|place| own + place)).collect();
                self.is_covered(state, rival, &zone.select(&sources))
            })
        })
    }

    pub fn arrival(&self, node: u32) -> Arrival {
        let Node { state, parent, step, ref branch, .. } = self.nodes[node as usize];
        let (parent, step) = ((parent != NONE).then_some(parent), self.steps[step as usize].clone());
        Arrival { parent, step, state, branch: branch.clone() }
    }

    /// The arrivals from the start up to `last`.
    pub fn path(&self, last: Arrival) -> Vec<Arrival> {
        let mut path: Vec<Arrival> =
            std::iter::successors(Some(last), |arrival| Some(self.arrival(arrival.parent?))).collect();
        path.reverse();
        path
    }
}

/// Keeps the first `own` clocks, and replaces those of a cell after them by the new anchors.
pub fn rebased(zone: &Zone, own: usize, anchors: &[(usize, i64)]) -> Zone {
    let mut zone = zone
        .select(&(1..=own).chain(anchors.iter().map(|anchor| own + anchor.0)).collect::<SmallVec<[_; 16]>>());
    anchors.iter().enumerate().for_each(|(index, anchor)| zone.shift(own + index + 1, anchor.1));
    zone
}

/// The one outcome of a step that does not depend on time.
pub fn timeless(fate: Fate) -> Rc<[Rc<Branch>]> {
    Rc::new([Rc::new(Branch { cell: None, fate, refused: Rc::new([]) })])
}
