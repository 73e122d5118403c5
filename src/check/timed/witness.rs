//! Turns a path of the zone search into a trace with exact times.

use super::automaton::Automaton;
use super::schedule::{Reading, Schedule, reading};
use super::search::Arrival;
use crate::check::components::{Move, split};
use crate::check::{Counterexample, Line, Moment};
use crate::halt::{Result, Span};
use crate::machine::{Label, Machine};
use crate::time::{Bound, Time, Zone};
use crate::trace::{Action, Entry, Fact};
use crate::track::Complaint;

#[derive(Clone)]
pub struct Witness {
    /// Each with the places in the design that produce it.
    pub entries: Vec<(Entry, Vec<Span>)>,
    /// Where the design stands at the end.
    pub standing: Vec<Span>,
    pub moments: Vec<Moment>,
}

impl Witness {
    /// Step `i` of the path happens at instant `i`, and the last delay ends at one more. `ending`
    /// constrains the design's clocks there.
    pub fn new(
        machine: &mut Machine<'_>,
        design: &mut Automaton,
        path: &[Arrival],
        ending: Option<&Zone>,
    ) -> Result<Witness> {
        let mut schedule = Schedule::default();
        let mut clocks: Vec<Reading> = vec![(0, 0); design.location(machine, 0)?.clocks];
        let mut anchors: Vec<Reading> = Vec::new();
        for (instant, arrival) in path.iter().enumerate() {
            if let Some(step) = &arrival.step {
                let effect = design.effect(path[instant - 1].state, step)?;
                schedule.require_all(effect.guards, &clocks, instant);
                clocks = effect.sources.iter().map(|&source| reading(&clocks, source, instant)).collect();
            }
            let end = instant + 1;
            if !design.location(machine, arrival.state)?.may_wait {
                schedule.require(end, instant, Bound::ZERO);
            }
            schedule.require_all(design.limits(arrival.state), &clocks, end);
            schedule.follow(&mut anchors, &arrival.branch, instant);
        }
        schedule.require_all(ending.into_iter().flat_map(Zone::constraints), &clocks, path.len());
        let times = schedule.solve(path.len() + 1, design.scale)?;
        let last = design.states.get(path[path.len() - 1].state);
        let moves = path.windows(2).zip(&times[1..]).filter_map(|(pair, &time)| {
            let step = pair[1].step.as_ref()?;
            Some(Move {
                state: design.states.get(pair[0].state).to_vec(),
                label: step.label,
                parts: step.parts.to_vec(),
                time: Some(time),
            })
        });
        let moments = split(machine, &design.network, &moves.collect::<Vec<_>>());
        let mut witness =
            Witness { entries: Vec::new(), standing: design.network.standing(machine, last), moments };
        for (instant, arrival) in path.iter().enumerate() {
            if let Some(step) = arrival.step.as_ref().filter(|step| step.label != Label::HIDDEN) {
                let spans =
                    design.network.spans(machine, design.states.get(path[instant - 1].state), &step.parts);
                witness
                    .entries
                    .push((Entry::at(times[instant], Fact::Action(Action::of(machine, step.label))), spans));
            }
            let refused = arrival.branch.refused.iter().map(|&label| Action::of(machine, label));
            witness.refuse(refused.collect(), times[instant], times[instant + 1]);
        }
        witness.end_at(times[path.len()]);
        Ok(witness)
    }

    pub fn refuse(&mut self, refused: Vec<Action>, start: Time, end: Time) {
        match self.entries.last_mut().map(|last| &mut last.0.fact) {
            _ if refused.is_empty() || start == end => {}
            Some(Fact::Refused { actions, until }) if *actions == refused && *until == Some(start) => {
                *until = Some(end)
            }
            _ => self
                .entries
                .push((Entry::at(start, Fact::Refused { actions: refused, until: Some(end) }), Vec::new())),
        }
    }

    pub fn end_at(&mut self, end: Time) {
        if self.entries.last().is_none_or(|last| last.0.from < end) {
            self.entries.push((Entry::at(end, Fact::End), Vec::new()));
        }
    }

    pub fn trace(&self) -> Vec<Entry> {
        self.entries.iter().map(|entry| entry.0.clone()).collect()
    }

    pub fn refutation(self, machine: &Machine<'_>, complaint: Complaint) -> Counterexample {
        let Complaint { reason, allowed, requirement, spans: specification, .. } = complaint;
        Counterexample { allowed, requirement, specification, ..self.counterexample(machine, reason) }
    }

    pub fn counterexample(self, machine: &Machine<'_>, reason: String) -> Counterexample {
        let design = match self.entries.last() {
            Some((Entry { fact: Fact::Action(_), .. }, spans)) => spans.clone(),
            _ => self.standing,
        };
        let trace = self
            .entries
            .into_iter()
            .map(|(entry, spans)| Line { text: entry.show(&machine.eval), spans })
            .collect();
        Counterexample {
            reason,
            trace,
            timed: true,
            design,
            moments: self.moments,
            ..Counterexample::default()
        }
    }
}
