//! Finds continuations that confirm which state a transition has led to.
//!
//! A faulty system most likely lands in some other state of the specification. So each state gets a
//! few short sequences after which a system in any other state would have shown itself.

use super::rehearsal::{Outlook, Rehearsal, nudge};
use crate::check::Act;
use crate::eval::{Interval, Op, Term};
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::syntax::{Direction, TimedRelation};
use crate::time::Time;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::rc::Rc;

/// Stands for a system that has stopped, which is a rival of every state.
const STOPPED: usize = usize::MAX;
const MOST_SEQUENCES: usize = 4;
const MOST_RIVALS: usize = 128;
/// How many sequences are tried in the search for each.
const MOST_TRIED: usize = 300;

/// An event, and how long after the last one it comes.
pub type Letter = (Label, Time);

struct State<'s> {
    /// The first run that led here.
    example: Rehearsal<'s>,
    outlook: Outlook,
    letters: Option<Rc<[Letter]>>,
}

#[derive(Default)]
pub struct Confirmer<'s> {
    states: IndexMap<Vec<Term>, State<'s>, FxBuildHasher>,
    moves: FxHashMap<(usize, Letter), Option<usize>>,
    sequences: FxHashMap<usize, Rc<[Vec<Letter>]>>,
    /// How many states there were when the search for sequences began. Those are the rivals.
    known: Option<usize>,
}

impl<'s> Confirmer<'s> {
    /// Numbers the state that a run has just entered.
    pub fn note(&mut self, machine: &mut Machine<'_>, run: &Rehearsal<'s>) -> Result<usize> {
        let terms: Vec<Term> = run.judge.fingerprint().into_iter().map(|state| state.0).collect();
        if let Some(known) = self.states.get_index_of(&terms) {
            return Ok(known);
        }
        let mut example = run.clone();
        (example.steps, example.trace) = Default::default();
        let outlook = example.outlook(machine)?;
        Ok(self.states.insert_full(terms, State { example, outlook, letters: None }).0)
    }

    /// There is always one, though it may be empty.
    pub fn sequences(&mut self, machine: &mut Machine<'_>, state: usize) -> Result<Rc<[Vec<Letter>]>> {
        if let Some(known) = self.sequences.get(&state) {
            return Ok(known.clone());
        }
        let count = *self.known.get_or_insert(self.states.len());
        let mut rivals: Vec<usize> = (0..count).filter(|&rival| rival != state).collect();
        // Those found at about the same time are most alike.
        rivals.sort_by_key(|rival| rival.abs_diff(state));
        rivals.truncate(MOST_RIVALS);
        rivals.push(STOPPED);
        let mut found = Vec::new();
        while found.len() < MOST_SEQUENCES {
            let (sequence, caught) = self.best(machine, state, &rivals)?;
            if found.is_empty() || !caught.is_empty() {
                found.push(sequence);
            }
            rivals.retain(|rival| !caught.contains(rival));
            if rivals.is_empty() || caught.is_empty() {
                break;
            }
        }
        // A part of the state may have stopped while the rest goes on.
        for input in self.witnesses(machine, state)? {
            let letter = self.letters(machine, state)?.iter().copied().find(|letter| letter.0 == input);
            found.extend(
                letter
                    .filter(|_| {
                        !found.iter().any(|known| known.first().is_some_and(|first| first.0 == input))
                    })
                    .map(|letter| vec![letter]),
            );
        }
        Ok(self.sequences.entry(state).or_insert(found.into()).clone())
    }

    /// An input for each process that runs beside others in this state.
    fn witnesses(&self, machine: &mut Machine<'_>, state: usize) -> Result<Vec<Label>> {
        let mut waiting: Vec<Term> =
            self.states.get_index(state).into_iter().flat_map(|state| state.0).cloned().collect();
        let mut inputs = Vec::new();
        while let Some(term) = waiting.pop() {
            if term.op != Op::External && !term.operands.is_empty() {
                waiting.extend_from_slice(&term.operands);
            } else {
                inputs.extend(
                    machine
                        .behaviour(&term)?
                        .offers()
                        .find(|&label| machine.direction(label) == Some(Direction::Input)),
                );
            }
        }
        inputs.sort_unstable();
        inputs.dedup();
        Ok(if inputs.len() > 1 { inputs } else { Vec::new() })
    }

    /// The shortest of the sequences tried that catches most rivals, and which those are.
    fn best(
        &mut self,
        machine: &mut Machine<'_>,
        state: usize,
        rivals: &[usize],
    ) -> Result<(Vec<Letter>, Vec<usize>)> {
        let hiding: Vec<(usize, usize)> = rivals.iter().map(|&rival| (rival, rival)).collect();
        let mut waiting = VecDeque::from([(Vec::new(), state, hiding, Vec::new())]);
        let (mut best, mut seen) = ((Vec::new(), Vec::new()), FxHashSet::default());
        while let Some((sequence, own, mut hiding, caught)) =
            waiting.pop_front().filter(|_| seen.len() < MOST_TRIED)
        {
            hiding.retain(|&(_, now)| now != own);
            let shown = hiding.iter().filter(|(_, now)| self.shows(machine, own, *now)).map(|rival| rival.0);
            let at_the_end: Vec<usize> = caught.iter().copied().chain(shown).collect();
            if at_the_end.len() > best.1.len() {
                best = (sequence.clone(), at_the_end);
            }
            if caught.len() + hiding.len() <= best.1.len() || !seen.insert((own, hiding.clone())) {
                continue;
            }
            for &letter in self.letters(machine, own)?.iter() {
                let Some(next) = self.after(machine, own, letter)? else { continue };
                let (mut still, mut caught) = (Vec::new(), caught.clone());
                let is_input = machine.direction(letter.0) != Some(Direction::Output);
                let sees_refusals = self.states[own].example.setting.relation != TimedRelation::Traces;
                for &(rival, now) in &hiding {
                    match self.after(machine, now, letter)? {
                        Some(later) => still.push((rival, later)),
                        None if (is_input && sees_refusals) || self.shows(machine, own, now) => {
                            caught.push(rival)
                        }
                        None => {}
                    }
                }
                waiting.push_back(([&sequence[..], &[letter]].concat(), next, still, caught));
            }
        }
        Ok(best)
    }

    /// Whether mere listening can tell that a system is in `rival` and not in `own`.
    fn shows(&self, machine: &Machine<'_>, own: usize, rival: usize) -> bool {
        if rival == STOPPED {
            return self.states[own].outlook.deadline.is_some();
        }
        let (own, rival) = (&self.states[own].outlook, &self.states[rival].outlook);
        let is_allowed = |label: Label, stay: &Interval| {
            let allowed = own.offers.iter().filter(|offer| offer.0 == label).flat_map(|offer| &offer.1);
            allowed.into_iter().any(|wider| wider.meet(*stay) == Some(*stay))
        };
        let mut outputs =
            rival.offers.iter().filter(|offer| machine.direction(offer.0) == Some(Direction::Output));
        own.deadline.is_some_and(|deadline| rival.deadline.is_none_or(|later| later > deadline))
            || outputs.any(|(label, stays)| !stays.iter().all(|stay| is_allowed(*label, stay)))
    }

    /// Each event at the first and last of its telling times for each state that it can lead to.
    fn letters(&mut self, machine: &mut Machine<'_>, state: usize) -> Result<Rc<[Letter]>> {
        if let Some(known) = &self.states[state].letters {
            return Ok(known.clone());
        }
        let State { outlook, example, .. } = &self.states[state];
        let aside = nudge(outlook.bounds.iter().copied()).max(example.setting.margin);
        let mut delays = vec![Time::ZERO];
        for &bound in &outlook.bounds {
            delays.extend(
                [bound.minus(aside)?, bound.plus(aside)?].into_iter().filter(|delay| !delay.is_negative()),
            );
        }
        let mut letters = Vec::new();
        for (label, stays) in outlook.offers.clone() {
            if machine.direction(label) == Some(Direction::Output) {
                letters
                    .push((label, if stays[0].low.1 { stays[0].low.0.plus(aside)? } else { stays[0].low.0 }));
                continue;
            }
            let targets = delays
                .iter()
                .map(|&delay| Ok((self.after(machine, state, (label, delay))?, delay)))
                .collect::<Result<Vec<_>>>()?;
            for same in targets.chunk_by(|one, other| one.0 == other.0).filter(|same| same[0].0.is_some()) {
                letters.extend([(label, same[0].1), (label, same[same.len() - 1].1)]);
            }
        }
        letters.dedup();
        Ok(self.states[state].letters.insert(letters.into()).clone())
    }

    fn after(&mut self, machine: &mut Machine<'_>, state: usize, letter: Letter) -> Result<Option<usize>> {
        if state == STOPPED {
            return Ok(None);
        }
        if let Some(&known) = self.moves.get(&(state, letter)) {
            return Ok(known);
        }
        let State { example, outlook, .. } = &self.states[state];
        let mut run = outlook.offers.iter().any(|offer| offer.0 == letter.0).then(|| example.clone());
        let next = match &mut run {
            Some(run) => {
                if play(machine, run, letter)? {
                    Some(self.note(machine, run)?)
                } else {
                    None
                }
            }
            None => None,
        };
        self.moves.insert((state, letter), next);
        Ok(next)
    }
}

pub fn play(machine: &mut Machine<'_>, run: &mut Rehearsal<'_>, (label, delay): Letter) -> Result<bool> {
    let aim = run.after(delay)?;
    run.act(machine, Act::Event(label), aim)
}
