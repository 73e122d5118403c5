//! `within M`: a specification may hold an output back for `M` in all.
//!
//! Each such channel on offer has a count. When the offer is withdrawn the count is paused, and a
//! second clock tells whether any time passes before it returns.

use super::behaviour::Timing;
use super::routing::for_each_combination;
use super::rules::{Probe, Steps, take_over};
use super::{Carry, Clock, Edge, Guard, Label, Machine};
use crate::eval::{Op, Term};
use crate::halt::{Halt, Result};
use crate::time::Time;
use crate::typing::Tag;
use std::collections::BTreeSet;

/// One way in which a channel's count goes on after a step.
struct Count {
    channel: Tag,
    guard: Option<Guard>,
    /// No clock where the channel is idle, one where it counts, two where it is paused.
    clocks: Vec<Carry>,
}

impl Machine<'_> {
    /// `term` as a specification whose `within` channels may wait.
    pub(super) fn patient(&mut self, term: Term) -> Result<Term> {
        if !self.program().channels().any(|channel| self.eval.is_patient(channel)) {
            return Ok(term);
        }
        let counts = self.waiting_channels(&term)?.into_iter().map(|channel| (channel, false)).collect();
        self.eval.term(Op::Patient(counts), &[term])
    }

    pub(super) fn patient_steps(
        &mut self,
        term: &Term,
        counts: &[(Tag, bool)],
        probe: &Probe,
    ) -> Result<Steps> {
        let mut steps = Steps { open: self.behaviour(&term.operands[0])?.open.to_vec(), ..Steps::default() };
        let mut first_clocks = Vec::new();
        for &(channel, paused) in counts {
            let patience = self.eval.patience(channel)?;
            first_clocks.push(steps.clocks.len());
            steps.clocks.push(Clock {
                limit: patience.filter(|_| !paused),
                upper: patience,
                ..Clock::default()
            });
            steps.clocks.extend(paused.then_some(Clock {
                lower: Some(Time::ZERO),
                upper: Some(Time::ZERO),
                ..Clock::default()
            }));
        }
        for edge in self.operand_edges(term, 0, probe)?.iter() {
            if edge.label == Label::DONE {
                steps.edges.push(take_over(edge, steps.clocks.len()));
                continue;
            }
            let offered = self.waiting_channels(&edge.target)?;
            let channels: BTreeSet<Tag> =
                counts.iter().map(|count| count.0).chain(offered.iter().copied()).collect();
            let options = channels.into_iter().map(|channel| {
                let running = counts
                    .iter()
                    .position(|count| count.0 == channel)
                    .filter(|_| self.channel(edge.label) != Some(channel));
                continuations(
                    channel,
                    running.map(|at| (first_clocks[at], counts[at].1)),
                    offered.contains(&channel),
                )
            });
            let options: Vec<Vec<Count>> = options.collect();
            for_each_combination(&options.iter().map(Vec::as_slice).collect::<Vec<_>>(), |picks| {
                steps.edges.push(self.counted(edge, picks, steps.clocks.len())?);
                Ok::<(), Halt>(())
            })?;
        }
        Ok(steps)
    }

    fn counted(&mut self, edge: &Edge, counts: &[&Count], offset: usize) -> Result<Edge> {
        let guards = counts.iter().filter_map(|count| count.guard).collect();
        let mut timing = Timing {
            guards,
            carry: counts.iter().flat_map(|count| count.clocks.clone()).collect(),
            ..Timing::default()
        };
        timing.append(edge, offset);
        let active = counts
            .iter()
            .filter(|count| !count.clocks.is_empty())
            .map(|count| (count.channel, count.clocks.len() == 2));
        let target = self.eval.term(Op::Patient(active.collect()), std::slice::from_ref(&edge.target))?;
        Ok(Edge { target, timing: timing.shared(), ..*edge })
    }

    fn waiting_channels(&mut self, term: &Term) -> Result<BTreeSet<Tag>> {
        let behaviour = match self.behaviour(term) {
            // The error is raised again if that state is ever reached.
            Err(halt) if halt.problem().is_some() => return Ok(BTreeSet::new()),
            other => other?,
        };
        let listed = behaviour.offers().filter_map(|label| self.channel(label));
        let channels = listed.chain(behaviour.open.iter().filter_map(|open| open.start.head()));
        Ok(channels.filter(|&channel| self.eval.is_patient(channel)).collect())
    }
}

/// `running` holds the count's clock and whether it is paused, unless the step restarts it.
fn continuations(channel: Tag, running: Option<(usize, bool)>, offered: bool) -> Vec<Count> {
    let restarted =
        |guard| Count { channel, guard, clocks: offered.then_some(Carry::Fresh).into_iter().collect() };
    let kept = |guard, clock, pause| Count {
        channel,
        guard,
        clocks: [Carry::Kept(clock)].into_iter().chain((!offered).then_some(pause)).collect(),
    };
    match running {
        None => vec![restarted(None)],
        Some((clock, false)) => vec![kept(None, clock, Carry::Fresh)],
        Some((clock, true)) => {
            let pause =
                |upper: bool| Some(Guard { clock: clock + 1, bound: Time::ZERO, upper, strict: !upper });
            vec![kept(pause(true), clock, Carry::Kept(clock + 1)), restarted(pause(false))]
        }
    }
}
