//! The steps of a process under an order of priority.

use super::rules::{Probe, Steps};
use super::{Label, Machine};
use crate::eval::{Coverage, Ranking, Term};
use crate::halt::{Halt, Problem, Result};
use rustc_hash::FxHashSet;

pub(super) fn needs_no_delays() -> Halt {
    Problem::new("priority, `chase` and `ticking` are for processes without delays").into()
}

impl Machine<'_> {
    /// `None` for a step with no rank.
    pub(super) fn class(&mut self, ranking: &Ranking, label: Label) -> Result<Option<u32>> {
        let Some(event) = self.event(label).cloned() else {
            return Ok((label == Label::HIDDEN || !ranking.order.chases).then_some(0));
        };
        for (class, events) in (1..).zip(&ranking.classes) {
            if self.eval.contains(events, event.atoms())? {
                return Ok(Some(class));
            }
        }
        Ok(None)
    }

    /// Follows first hidden steps until there is none, or until they go round.
    fn chase(&mut self, start: &Term) -> Result<Term> {
        let (mut end, mut seen) = (start.clone(), FxHashSet::default());
        while let Some(next) = self
            .behaviour(&end)?
            .hidden()
            .first()
            .filter(|edge| !edge.timed && edge.target.clocks == 0 && seen.insert(end.clone()))
        {
            end = next.target.clone();
        }
        Ok(end)
    }

    pub(super) fn prioritise(&mut self, term: &Term, ranking: &Ranking, probe: &Probe) -> Result<Steps> {
        let settled;
        let term = match ranking.order.chases {
            true => {
                settled =
                    self.chase(&term.operands[0]).and_then(|end| self.eval.term(term.op.clone(), &[end]))?;
                &settled
            }
            false => term,
        };
        let inner = self.behaviour(&term.operands[0])?;
        if inner.is_timed() {
            return Err(needs_no_delays());
        }
        let mut present = Vec::new();
        for edge in inner.edges.iter() {
            present.extend(self.class(ranking, edge.label)?.filter(|class| !present.contains(class)));
        }
        let is_open = |events: &crate::eval::Set| {
            inner.open.iter().any(|open| events.coverage(open.start.atoms()) != Coverage::None)
        };
        present.extend((1..).zip(&ranking.classes).filter(|class| is_open(class.1)).map(|class| class.0));
        let chased = inner.hidden().first().filter(|_| ranking.order.chases);
        let mut steps = Steps {
            open: if chased.is_some() { Vec::new() } else { inner.open.to_vec() },
            ..Steps::default()
        };
        for edge in self.operand_edges(term, 0, probe)?.iter() {
            let is_kept = match chased {
                Some(first) => (first.label, &first.target) == (edge.label, &edge.target),
                None => !ranking.order.yields(self.class(ranking, edge.label)?, &present),
            };
            if is_kept {
                steps.edges.push(if edge.label == Label::DONE {
                    edge.clone()
                } else {
                    self.lift(term, edge.label, &[(0, edge)])?
                });
            }
        }
        Ok(steps)
    }
}
