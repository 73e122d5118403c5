//! A model that counts `tock`s, in dense time.
//!
//! Each `tock` becomes a hidden step at a multiple of the period. An output may come at any time
//! for which it is on offer, so a hidden step commits to the outputs, and only then are they due.
//! A state with outputs and no `tock` must make one before the period ends.

use super::behaviour::Timing;
use super::priority::needs_no_delays;
use super::rules::{Probe, Steps};
use super::{Carry, Clock, Edge, Guard, Label, Machine, Places};
use crate::eval::{Op, Open, Term, Value};
use crate::halt::Result;
use crate::syntax::Direction;
use crate::time::Time;

impl Machine<'_> {
    pub(super) fn tick(
        &mut self,
        term: &Term,
        (tock, period, is_committed): (&Value, Time, bool),
        probe: &Probe,
    ) -> Result<Steps> {
        let (operand, tock_label) = (&term.operands[0], self.label(tock));
        let inner = self.behaviour(operand)?;
        if inner.is_timed() {
            return Err(needs_no_delays());
        }
        let is_output =
            |this: &Self, label| label != tock_label && this.direction(label) == Some(Direction::Output);
        let is_open_output = |open: &&Open| {
            open.start.head().and_then(|channel| self.channel_direction(channel)) == Some(Direction::Output)
        };
        let has_output = inner.offers().any(|label| is_output(self, label))
            || inner.open.iter().any(|open| is_open_output(&open));
        let open = inner.open.iter().filter(|open| is_committed || !is_open_output(open)).cloned().collect();
        let may_wait = has_output || inner.offers().any(|label| label == tock_label);
        let step = |this: &mut Self, label, target: &Term, places, is_committed| {
            let is_tock = label == tock_label;
            let timed = is_tock || (label == Label::HIDDEN && may_wait);
            let timing = Timing {
                guards: is_tock
                    .then_some(Guard { clock: 0, bound: period, upper: false, strict: false })
                    .into_iter()
                    .collect(),
                carry: [if is_tock { Carry::Fresh } else { Carry::Kept(0) }].into_iter().collect(),
                due_with: timed.then_some(0),
                is_early: false,
            };
            let target = this.eval.term(
                Op::Ticking { tock: tock.clone(), period, is_committed },
                std::slice::from_ref(target),
            )?;
            Ok::<_, crate::halt::Halt>(Edge {
                label: if is_tock { Label::HIDDEN } else { label },
                target,
                places,
                timed,
                timing: timing.shared(),
            })
        };
        let (mut edges, wants_all) = (Vec::new(), matches!(probe, Probe::All));
        for edge in self.operand_edges(term, 0, probe)?.iter() {
            match edge.label {
                _ if edge.target.clocks > 0 => return Err(needs_no_delays()),
                label if (is_output(self, label) && !is_committed) || (label == tock_label && !wants_all) => {
                }
                Label::HIDDEN if is_committed => {}
                Label::DONE => edges.push(edge.clone()),
                label => edges.push(step(self, label, &edge.target, edge.places, false)?),
            }
        }
        if wants_all && has_output && !is_committed {
            edges.push(step(self, Label::HIDDEN, operand, Places::default(), true)?);
        }
        // A state that only waits for inputs cannot stop the tester's time.
        if wants_all && !may_wait && !inner.urgent {
            edges.push(step(self, tock_label, operand, Places::default(), false)?);
        }
        let clock = Clock {
            limit: Some(period),
            is_timer: true,
            lower: Some(period),
            upper: Some(period),
            exact: false,
        };
        Ok(Steps { edges, open, clocks: vec![clock] })
    }
}
