//! The normal form of a specification (Roscoe 1994): one node for each set of states that a trace
//! can lead to. Nodes are built as the design's traces reach them.

use super::graph::{Graph, Source, slot};
use super::numbering::Numbering;
use crate::halt::Result;
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::Model;

#[derive(Default)]
pub struct Node {
    /// Sorted by label.
    pub after: Box<[(Label, u32)]>,
    /// The least sets that a state here can offer while refusing all else.
    pub acceptances: Box<[Box<[Label]>]>,
    pub diverges: bool,
}

impl Node {
    #[inline]
    pub fn after(&self, label: Label) -> Option<u32> {
        self.after.binary_search_by_key(&label, |step| step.0).ok().map(|found| self.after[found].1)
    }

    /// Whether it may refuse all but the sorted `offers`.
    pub fn allows_offers(&self, offers: &[Label]) -> bool {
        self.acceptances.iter().any(|needed| is_subset(needed, offers))
    }
}

pub struct Normal<S> {
    pub graph: Graph<S>,
    pub requirement: Requirement,
    /// Whether each state after an event gets a node of its own, so that a label may have several.
    pub keeps_apart: bool,
    model: Model,
    members: Numbering,
    nodes: Vec<Option<Node>>,
    /// The round of `close` in which each state was last seen.
    seen: Vec<u64>,
    round: u64,
    /// The node that each state alone leads to, where that has been asked.
    closures: Vec<Option<u32>>,
}

impl<S: Source> Normal<S> {
    /// Node 0 is the first.
    pub fn new(
        machine: &mut Machine<'_>,
        source: S,
        requirement: &Requirement,
        model: Model,
    ) -> Result<Normal<S>> {
        let (members, nodes, seen, round, closures) = Default::default();
        let mut normal = Normal {
            graph: Graph::new(source),
            requirement: requirement.clone(),
            keeps_apart: false,
            model,
            members,
            nodes,
            seen,
            round,
            closures,
        };
        normal.close_one(machine, 0)?;
        Ok(normal)
    }

    pub fn count(&self) -> usize {
        self.members.count()
    }

    /// The members of all nodes together.
    pub fn weight(&self) -> usize {
        self.members.length()
    }

    pub fn may_diverge(&mut self, machine: &mut Machine<'_>, node: u32) -> Result<bool> {
        self.members
            .get(node)
            .iter()
            .try_fold(false, |any, &member| Ok(any || self.graph.diverges(machine, member)?))
    }

    /// The node of those members that are stable and offer no more than the sorted `offers`, if any.
    pub fn narrow(&mut self, machine: &mut Machine<'_>, node: u32, offers: &[Label]) -> Result<Option<u32>> {
        let mut kept = Vec::new();
        for &member in self.members.get(node) {
            let is_within =
                self.graph.edges(machine, member)?.iter().all(|edge| offers.binary_search(&edge.0).is_ok());
            kept.extend(is_within.then_some(member));
        }
        Ok((!kept.is_empty()).then(|| self.members.number(&kept)))
    }

    /// Those that have been built.
    pub fn nodes(&self) -> &[Option<Node>] {
        &self.nodes
    }

    /// A node that has been built.
    #[inline]
    pub fn built(&self, node: u32) -> Option<&Node> {
        self.nodes.get(node as usize)?.as_ref()
    }

    pub fn build(&mut self, machine: &mut Machine<'_>, node: u32) -> Result<&Node> {
        if self.built(node).is_none() {
            *slot(&mut self.nodes, node) = Some(self.work_out(machine, node)?);
        }
        Ok(self.built(node).expect("it was just built"))
    }

    fn work_out(&mut self, machine: &mut Machine<'_>, node: u32) -> Result<Node> {
        if self.model == Model::FailuresDivergences && self.may_diverge(machine, node)? {
            return Ok(Node { diverges: true, ..Node::default() });
        }
        let (mut steps, mut acceptances) = (Vec::new(), Vec::new());
        for &member in self.members.get(node) {
            let edges = self.graph.edges(machine, member)?;
            steps.extend(edges.iter().filter(|edge| edge.0 != Label::HIDDEN));
            if self.model != Model::Traces {
                let mut offers = edges.iter().map(|edge| edge.0).collect();
                acceptances.extend(make_acceptance(&mut offers).then(|| offers.into_boxed_slice()));
            }
        }
        steps.sort_unstable();
        steps.dedup();
        let mut after = Vec::with_capacity(steps.len());
        for group in steps.chunk_by(|one: &(Label, u32), other| one.0 == other.0) {
            if let [(label, only)] = *group {
                after.push((label, self.close_one(machine, only)?));
                continue;
            }
            let (label, mut targets): (_, Vec<u32>) = (group[0].0, group.iter().map(|step| step.1).collect());
            if !self.keeps_apart {
                after.push((label, self.close(machine, targets)?));
                continue;
            }
            // A state that another reaches by hidden steps adds nothing.
            let mut nodes: Vec<(u32, u32)> = Vec::new();
            while let Some(target) = targets.pop() {
                let node = self.close_one(machine, target)?;
                let is_apart = |state: &u32| self.members.get(node).binary_search(state).is_err();
                targets.retain(is_apart);
                nodes.retain(|other| is_apart(&other.0));
                nodes.push((target, node));
            }
            after.extend(nodes.into_iter().map(|found| (label, found.1)));
        }
        Ok(Node { after: after.into(), acceptances: minimal(acceptances).into(), diverges: false })
    }

    fn close_one(&mut self, machine: &mut Machine<'_>, state: u32) -> Result<u32> {
        match *slot(&mut self.closures, state) {
            Some(known) => Ok(known),
            None => self.close(machine, vec![state]).map(|node| *self.closures[state as usize].insert(node)),
        }
    }

    /// The node of `states` and all that hidden steps lead to.
    fn close(&mut self, machine: &mut Machine<'_>, mut waiting: Vec<u32>) -> Result<u32> {
        self.round += 1;
        let mut members = Vec::new();
        while let Some(state) = waiting.pop() {
            if std::mem::replace(slot(&mut self.seen, state), self.round) != self.round {
                members.push(state);
                let edges = self.graph.edges(machine, state)?;
                waiting.extend(edges.iter().take_while(|edge| edge.0 == Label::HIDDEN).map(|edge| edge.1));
            }
        }
        machine.eval.budget.tick()?;
        members.sort_unstable();
        Ok(self.members.number(&members))
    }
}

/// Turns the labels of a state's steps into what it cannot refuse, or returns false if it is not
/// stable. A state that can terminate may refuse every event.
pub fn make_acceptance(labels: &mut Vec<Label>) -> bool {
    if labels.contains(&Label::DONE) {
        *labels = vec![Label::DONE];
    }
    if labels.contains(&Label::HIDDEN) {
        return false;
    }
    labels.sort_unstable();
    labels.dedup();
    true
}

/// Those of the sorted sets that include no other, the smallest first.
pub fn minimal<S: std::ops::Deref<Target = [Label]>>(mut sets: Vec<S>) -> Vec<S> {
    sets.sort_unstable_by(|one, other| (one.len(), &one[..]).cmp(&(other.len(), &other[..])));
    sets.dedup_by(|one, other| one[..] == other[..]);
    let mut kept: Vec<S> = Vec::new();
    for set in sets {
        if !kept
            .iter()
            .take_while(|smaller| smaller.len() < set.len())
            .any(|smaller| is_subset(smaller, &set))
        {
            kept.push(set);
        }
    }
    kept
}

fn is_subset(smaller: &[Label], larger: &[Label]) -> bool {
    let mut rest = larger.iter();
    smaller.iter().all(|wanted| rest.find(|&label| label >= wanted) == Some(wanted))
}
