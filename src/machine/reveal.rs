//! Splits a step of a whole process into the steps of its components.
//!
//! A component is what stands under the static operators. Its own event shows here as it wrote it,
//! before any renaming or hiding.

use super::routing::Route;
use super::{Edge, Label, Machine};
use crate::eval::{Op, Sharing, Term};
use crate::halt::Result;
use smallvec::SmallVec;

/// The operand taken at each parallel on the way down to a component.
pub type Path = SmallVec<[u32; 4]>;

/// One component's part in a step.
pub struct Share {
    pub path: Path,
    pub source: Term,
    pub edge: Edge,
}

fn is_wrapper(op: &Op) -> bool {
    matches!(
        op,
        Op::Hide(_)
            | Op::Rename(_)
            | Op::Ignoring(_)
            | Op::Joint
            | Op::Patient(_)
            | Op::Priority(_)
            | Op::Sequence(_)
            | Op::Exception(..)
    )
}

/// Calls `visit` with each component of a term.
pub fn for_each_component(term: &Term, path: &mut Path, visit: &mut impl FnMut(&Path, &Term)) {
    match &term.op {
        Op::Parallel(_) => {
            for (index, operand) in term.operands.iter().enumerate() {
                path.push(index as u32);
                for_each_component(operand, path, visit);
                path.pop();
            }
        }
        op if is_wrapper(op) => for_each_component(&term.operands[0], path, visit),
        _ => visit(path, term),
    }
}

impl Machine<'_> {
    /// `edge` is one of `term`. An event that `ignoring` swallows has no share.
    pub fn shares(&mut self, term: &Term, edge: &Edge) -> Result<Vec<Share>> {
        let mut shares = Vec::new();
        let mut waiting = vec![Share { path: Path::new(), source: term.clone(), edge: edge.clone() }];
        while let Some(share) = waiting.pop() {
            let moved = match &share.source.op {
                Op::Parallel(sharing) => self.moved_operands(&share.source, sharing, &share.edge)?,
                op if is_wrapper(op) => {
                    self.inner_edge(&share.source, &share.edge)?.map(|edge| vec![(0, edge)])
                }
                _ => None,
            };
            match moved {
                None if matches!(share.source.op, Op::Ignoring(_)) && share.edge.target == share.source => {}
                None => shares.push(share),
                Some(moved) => waiting.extend(moved.into_iter().rev().map(|(index, edge)| {
                    let mut path = share.path.clone();
                    path.extend(matches!(share.source.op, Op::Parallel(_)).then_some(index as u32));
                    Share { path, source: share.source.operands[index].clone(), edge }
                })),
            }
        }
        Ok(shares)
    }

    fn inner_edge(&mut self, term: &Term, outer: &Edge) -> Result<Option<Edge>> {
        let inner = &term.operands[0];
        let labels = match &term.op {
            Op::Rename(renaming) => self.preimages(renaming, outer.label)?.to_vec(),
            Op::Hide(hidden) if outer.label == Label::HIDDEN => {
                let behaviour = self.listed(inner)?.map_or_else(|| self.behaviour(inner), Ok)?;
                let mut labels = vec![Label::HIDDEN];
                for edge in behaviour.visible().iter().filter(|edge| edge.places == outer.places) {
                    labels.extend(self.is_in(hidden, edge.label)?.then_some(edge.label));
                }
                labels
            }
            _ => vec![outer.label],
        };
        for label in labels {
            for edge in self.edges_on(inner, label)?.iter().filter(|edge| edge.places == outer.places) {
                let fits = match term.op {
                    _ if label == Label::DONE => true,
                    Op::Exception(ref thrown, _) if self.is_in(thrown, label)? => true,
                    Op::Patient(_) => outer.target.operands[0] == edge.target,
                    _ => self.lift(term, outer.label, &[(0, edge)])?.target == outer.target,
                };
                if fits {
                    return Ok(Some(edge.clone()));
                }
            }
        }
        Ok(None)
    }

    fn moved_operands(
        &mut self,
        term: &Term,
        sharing: &Sharing,
        outer: &Edge,
    ) -> Result<Option<Vec<(usize, Edge)>>> {
        let (before, after) = (&term.operands, &outer.target.operands);
        if outer.label == Label::DONE {
            return Ok(Some(Vec::new()));
        }
        let changed = (0..before.len()).find(|&index| before[index] != after[index]);
        for first in changed.map_or(0..before.len(), |index| index..index + 1) {
            let members = match self.route(sharing, before.len(), first, outer.label)? {
                Route::Together(members) => members.to_vec(),
                Route::Alone => vec![first],
                Route::Blocked => continue,
            };
            let (mut moved, mut members) = (Vec::new(), members);
            members.retain(|&member| before[member].op != Op::Done);
            for &member in &members {
                let ends = outer.label == Label::HIDDEN && after[member].op == Op::Done;
                let edges = self.edges_on(&before[member], if ends { Label::DONE } else { outer.label })?;
                let fits = |edge: &&Edge| {
                    edge.target == after[member] && (members.len() > 1 || edge.places == outer.places)
                };
                moved.extend(edges.iter().find(fits).map(|edge| (member, edge.clone())));
            }
            if moved.len() == members.len() && !moved.is_empty() {
                return Ok(Some(moved));
            }
        }
        Ok(None)
    }
}
