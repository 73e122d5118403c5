//! The steps of a parallel composition that stands inside one component.

use super::routing::{Route, for_each_combination};
use super::rules::{Probe, Steps};
use super::{Edge, Label, Machine};
use crate::eval::{Coverage, Op, Open, Sharing, Term};
use crate::halt::Result;
use smallvec::SmallVec;

impl Machine<'_> {
    pub(super) fn parallel(&mut self, term: &Term, sharing: &Sharing, probe: &Probe) -> Result<Steps> {
        let mut steps = Steps::default();
        let mut shared = Vec::new();
        for index in 0..term.operands.len() {
            for edge in self.operand_edges(term, index, probe)?.iter() {
                match self.route(sharing, term.operands.len(), index, edge.label)? {
                    // An operand's termination is hidden; the whole ends when all have.
                    Route::Alone if edge.label == Label::DONE => {
                        steps.edges.push(self.lift(term, Label::HIDDEN, &[(index, edge)])?)
                    }
                    Route::Alone => steps.edges.push(self.lift(term, edge.label, &[(index, edge)])?),
                    Route::Together(members) => shared.push((edge.label, members)),
                    Route::Blocked => {}
                }
            }
        }
        shared.sort_by_key(|(label, _)| *label);
        shared.dedup_by_key(|(label, _)| *label);
        for (label, members) in shared {
            let is_live =
                |&member: &usize| !self.is_tock(sharing, label) || term.operands[member].op != Op::Done;
            let members: SmallVec<[usize; 8]> = members.iter().copied().filter(is_live).collect();
            self.synchronise(term, label, &members, &mut steps.edges)?;
        }
        if matches!(probe, Probe::All) {
            steps.open = self.open_offers(term, sharing)?;
            if term.operands.iter().all(|operand| operand.op == Op::Done) {
                steps.edges.push(self.termination()?);
            }
        }
        Ok(steps)
    }

    pub(super) fn synchronise(
        &mut self,
        term: &Term,
        label: Label,
        members: &[usize],
        edges: &mut Vec<Edge>,
    ) -> Result<()> {
        let mut offers = SmallVec::<[_; 4]>::new();
        for &member in members {
            offers.push(self.edges_on(&term.operands[member], label)?);
            if offers.last().is_some_and(|edges| edges.is_empty()) {
                return Ok(());
            }
        }
        let lists: SmallVec<[&[Edge]; 4]> = offers.iter().map(|edges| &edges[..]).collect();
        for_each_combination(&lists, |picks| {
            self.eval.budget.tick()?;
            let moves: SmallVec<[_; 4]> = members.iter().copied().zip(picks.iter().copied()).collect();
            edges.push(self.lift(term, label, &moves)?);
            Ok(())
        })
    }

    /// An operand's open offer stays open unless a partner that it needs has no such offer. What it
    /// shares with that partner's listed events is listed already.
    fn open_offers(&mut self, term: &Term, sharing: &Sharing) -> Result<Vec<Open>> {
        let behaviours = term
            .operands
            .iter()
            .map(|operand| self.behaviour(operand))
            .collect::<Result<SmallVec<[_; 8]>>>()?;
        let sharing = if let Sharing::Timed(inner, _) = sharing { inner } else { sharing };
        let mut kept: Vec<Open> = Vec::new();
        for (index, behaviour) in behaviours.iter().enumerate() {
            for open in &behaviour.open {
                let coverage = |operand: usize| match sharing {
                    Sharing::Common(shared) => shared.0.coverage(open.start.atoms()),
                    Sharing::Each(alphabets) => alphabets[operand].0.coverage(open.start.atoms()),
                    Sharing::Timed(..) => unreachable!("sections do not nest in one operator"),
                };
                let blocked = matches!(sharing, Sharing::Each(_)) && coverage(index) == Coverage::None;
                let mut needed =
                    behaviours.iter().enumerate().filter(|&(partner, _)| coverage(partner) == Coverage::All);
                if !blocked
                    && needed.all(|(_, partner)| partner.is_open_on(&open.start))
                    && !kept.contains(open)
                {
                    kept.push(open.clone());
                }
            }
        }
        Ok(kept)
    }
}
