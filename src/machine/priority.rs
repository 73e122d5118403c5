//! The steps of a process under an order of priority.

use super::rules::{Probe, Steps};
use super::{Label, Machine};
use crate::eval::{Coverage, Open, Ranking, Sampler, Set, Term};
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

    /// Whether an open offer really has one of `events`. Its start says only that it may.
    fn has_open_event(&mut self, term: &Term, events: &Set) -> Result<bool> {
        const SAMPLES: usize = 64;
        let mut in_doubt = None;
        for open in self
            .behaviour(term)?
            .open
            .iter()
            .filter(|open| events.coverage(open.start.atoms()) != Coverage::None)
        {
            let (mut candidates, wide) = self.eval.spread(events, None)?;
            let (start, mut sampler) = (open.start.atoms(), Sampler::new(self.program(), 0));
            let meets = |other: &&Open| {
                other.start.atoms().starts_with(start) || start.starts_with(other.start.atoms())
            };
            for other in wide.iter().filter(meets) {
                let narrower = if other.start.atoms().len() > start.len() { other } else { open };
                for _ in 0..SAMPLES {
                    candidates.extend(self.eval.sample_event(narrower, &mut sampler)?);
                }
                in_doubt = Some(open.start.clone());
            }
            for event in candidates.iter().filter(|event| event.atoms().starts_with(start)) {
                let label = self.label(event);
                if self.eval.contains(events, event.atoms())? && !self.edges_on(term, label)?.is_empty() {
                    return Ok(true);
                }
            }
        }
        let Some(start) = in_doubt else { return Ok(false) };
        let Some(listed) = self.listed(term)? else {
            let start = self.eval.quote(&start);
            return Err(Halt::limit(format!(
                "a priority depends on whether any of the endlessly many events on {start} is on offer"
            )));
        };
        for label in listed.offers() {
            if let Some(event) = self.event(label).cloned()
                && self.eval.contains(events, event.atoms())?
            {
                return Ok(true);
            }
        }
        Ok(false)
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
        for (class, events) in (1..).zip(&ranking.classes) {
            if !present.contains(&class)
                && ranking.order.outranks(class)
                && self.has_open_event(&term.operands[0], events)?
            {
                present.push(class);
            }
        }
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
