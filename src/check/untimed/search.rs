//! Breadth-first search of a design, paired with the normal form of its specification.
//!
//! A state is the design's components and then the specification's node, packed into words. No
//! parent is stored: the path to a violation is found again by going back through the levels.

use super::visited::Visited;
use crate::check::components::Move;
use crate::halt::Result;
use crate::machine::{Graph, Untimed, prepare_untimed};
use crate::machine::{Label, Machine, Network, Packing, Part, Scratch};
use crate::machine::{Node, Normal, make_acceptance};

/// How many words of successors are gathered before they are looked up together.
const BATCH: usize = 4_096;

#[derive(Clone, Copy, Default)]
pub struct Goal {
    pub refusals: bool,
    pub divergence: bool,
    pub deadlock: bool,
    pub determinism: bool,
}

#[derive(Debug)]
pub enum Fault {
    Event(Label),
    /// It can refuse all but these.
    Offers(Vec<Label>),
    Divergence,
}

pub struct Violation {
    pub index: usize,
    pub fault: Fault,
}

pub struct Search {
    /// Holds the design, and the hidden steps explored in looking for divergence.
    hidden: Graph<Untimed>,
    pub normal: Option<Normal<Untimed>>,
    pub goal: Goal,
    packing: Packing,
    visited: Visited,
    /// Where each level of the search ends in `visited`.
    levels: Vec<usize>,
    next: usize,
    pub transitions: u64,
}

enum Pause {
    Found(Violation),
    Finished,
    /// A component has more states than its field can hold.
    Outgrown,
}

impl Search {
    pub fn new(network: Network, normal: Option<Normal<Untimed>>, mut goal: Goal) -> Search {
        goal.divergence &= network.may_repeat_instantly(|label| label == Label::HIDDEN);
        let packing = Packing::new(&network.sizes().chain([1]).collect::<Vec<_>>());
        let visited = Visited::new(packing.words());
        Search {
            hidden: Graph::new(Untimed::new(network, true)),
            normal,
            goal,
            packing,
            visited,
            levels: vec![1],
            next: 0,
            transitions: 0,
        }
    }

    pub fn network(&self) -> &Network {
        &self.hidden.source.network
    }

    pub fn states(&self) -> u64 {
        self.visited.count().max(self.next) as u64
    }

    pub fn run(&mut self, machine: &mut Machine<'_>) -> Result<Option<Violation>> {
        let mut first = vec![0; self.packing.words()];
        self.packing.pack(&[], &mut first);
        self.visited.add_all::<0>(&first, &machine.eval.budget)?;
        loop {
            let pause = match self.packing.words() {
                1 => self.explore::<1>(machine),
                2 => self.explore::<2>(machine),
                _ => self.explore::<0>(machine),
            };
            match pause? {
                Pause::Found(violation) => return Ok(Some(violation)),
                Pause::Finished => return Ok(None),
                Pause::Outgrown => self.widen(machine)?,
            }
        }
    }

    fn sizes(&self) -> impl Iterator<Item = usize> + '_ {
        self.network().sizes().chain([self.normal.as_ref().map_or(1, Normal::count)])
    }

    fn widen(&mut self, machine: &Machine<'_>) -> Result<()> {
        let wider = Packing::new(&self.sizes().collect::<Vec<_>>());
        let mut numbers = vec![0; self.network().width() + 1];
        self.visited.repack(wider.words(), &machine.eval.budget, |old, new| {
            self.packing.unpack(old, &mut numbers);
            wider.pack(&numbers, new);
        })?;
        self.packing = wider;
        Ok(())
    }

    fn explore<const W: usize>(&mut self, machine: &mut Machine<'_>) -> Result<Pause> {
        let width = self.network().width();
        let mut numbers = vec![0; width + 1];
        let (mut found, mut parts, mut labels) =
            (Vec::with_capacity(2 * BATCH), Scratch::default(), Vec::new());
        loop {
            let level_end = self.levels[self.levels.len() - 1];
            if self.next == level_end || found.len() >= BATCH {
                self.visited.add_all::<W>(&found, &machine.eval.budget)?;
                found.clear();
                match self.visited.count() {
                    count if self.next == count => return Ok(Pause::Finished),
                    count if self.next == level_end => self.levels.push(count),
                    _ => {}
                }
            }
            machine.eval.budget.tick()?;
            self.packing.unpack(self.visited.get::<W>(self.next), &mut numbers);
            let (state, node) = (&numbers[..width], numbers[width]);
            if !(self.network().is_prepared(state)
                && self.normal.as_ref().is_none_or(|normal| normal.built(node).is_some()))
            {
                self.build(machine, state, node)?;
                if !self.packing.holds(self.sizes()) {
                    self.visited.add_all::<W>(&found, &machine.eval.budget)?;
                    return Ok(Pause::Outgrown);
                }
            }
            let index = self.next;
            self.next += 1;
            if self.node(node).is_some_and(|node| node.diverges) {
                continue;
            }
            labels.clear();
            let mut fault = self.successors::<W>(
                machine,
                index,
                &numbers,
                &mut parts,
                |label, _| labels.push(label),
                &mut found,
            );
            self.transitions += labels.len() as u64;
            if fault.is_none() && self.goal.divergence && labels.contains(&Label::HIDDEN) {
                let start = self.hidden.source.states.number(state);
                fault = self.hidden.diverges(machine, start)?.then_some(Fault::Divergence);
                if fault.is_none() && !self.packing.holds(self.sizes()) {
                    self.next -= 1;
                    self.transitions -= labels.len() as u64;
                    self.visited.add_all::<W>(&found, &machine.eval.budget)?;
                    return Ok(Pause::Outgrown);
                }
            }
            if let Some(fault) = fault.or_else(|| self.judge_offers(node, &mut labels)) {
                return Ok(Pause::Found(Violation { index, fault }));
            }
        }
    }

    #[cold]
    fn build(&mut self, machine: &mut Machine<'_>, state: &[u32], node: u32) -> Result<()> {
        prepare_untimed(&mut self.hidden.source.network, machine, state)?;
        self.normal.iter_mut().try_for_each(|normal| normal.build(machine, node).map(drop))
    }

    #[inline]
    pub fn node(&self, node: u32) -> Option<&Node> {
        self.normal.as_ref()?.built(node)
    }

    /// Appends the successors of a prepared state to `found`, showing each move to `visit` first.
    #[inline]
    fn successors<const W: usize>(
        &self,
        machine: &Machine<'_>,
        index: usize,
        numbers: &[u32],
        scratch: &mut Scratch,
        mut visit: impl FnMut(Label, &[Part]),
        found: &mut Vec<u64>,
    ) -> Option<Fault> {
        let (state, node) = (&numbers[..numbers.len() - 1], numbers[numbers.len() - 1]);
        let (packed, spec) = (self.visited.get::<W>(index), self.normal.as_ref().zip(self.node(node)));
        let mut fault = None;
        self.network().for_each_move(state, scratch, |label, parts| {
            visit(label, parts);
            let next_node = match spec {
                Some((normal, current)) if label != Label::HIDDEN => match current.after(label) {
                    Some(next) => next,
                    None if normal.requirement.sees(machine, label) => {
                        return fault = Some(Fault::Event(label));
                    }
                    None => node,
                },
                // What follows termination cannot go wrong, and must not count as a deadlock.
                None if label == Label::DONE => return,
                _ => node,
            };
            let start = found.len();
            found.extend_from_slice(packed);
            let next = &mut found[start..][..packed.len()];
            for part in parts {
                self.packing.toggle(
                    next,
                    part.component as usize,
                    state[part.component as usize] ^ part.target,
                );
            }
            self.packing.toggle(next, state.len(), node ^ next_node);
        });
        fault
    }

    #[inline]
    fn judge_offers(&self, node: u32, labels: &mut Vec<Label>) -> Option<Fault> {
        let Goal { deadlock, refusals, determinism, .. } = self.goal;
        let wrong = match self.node(node) {
            None => deadlock && labels.is_empty(),
            Some(spec) if refusals => make_acceptance(labels) && !spec.allows_offers(labels),
            Some(spec) => determinism && make_acceptance(labels) && labels.len() < spec.after.len(),
        };
        wrong.then(|| Fault::Offers(labels.clone()))
    }

    /// The components and the node of the state added `index`th.
    pub fn numbers(&self, index: usize) -> Vec<u32> {
        let mut numbers = vec![0; self.network().width() + 1];
        self.packing.unpack(self.visited.get::<0>(index), &mut numbers);
        numbers
    }

    /// A shortest way to the state added `index`th.
    pub fn path(&mut self, machine: &mut Machine<'_>, mut index: usize) -> Result<Vec<Move>> {
        let (mut steps, mut found, mut scratch) = (Vec::new(), Vec::new(), Scratch::default());
        let mut numbers = self.numbers(0);
        let width = self.network().width();
        for level in (0..self.levels.partition_point(|&end| end <= index)).rev() {
            for earlier in level.checked_sub(1).map_or(0, |before| self.levels[before])..self.levels[level] {
                self.packing.unpack(self.visited.get::<0>(earlier), &mut numbers);
                self.hidden.source.network.prepare(machine, &numbers[..width])?;
                found.clear();
                self.successors::<0>(machine, earlier, &numbers, &mut scratch, |_, _| {}, &mut found);
                let Some(place) = found
                    .chunks_exact(self.packing.words())
                    .position(|next| next == self.visited.get::<0>(index))
                else {
                    continue;
                };
                let mut moves = Vec::new();
                self.successors::<0>(
                    machine,
                    earlier,
                    &numbers,
                    &mut scratch,
                    |label, parts| moves.push((label, parts.to_vec())),
                    &mut found,
                );
                moves.retain(|(label, _)| self.normal.is_some() || *label != Label::DONE);
                if self.node(numbers[width]).is_some_and(|node| node.diverges) {
                    continue;
                }
                let (label, parts) = moves.swap_remove(place);
                steps.push(Move { state: numbers[..width].to_vec(), label, parts, time: None });
                index = earlier;
                break;
            }
        }
        steps.reverse();
        Ok(steps)
    }
}
