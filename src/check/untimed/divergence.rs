//! A depth-first search for a cycle of hidden steps among packed states.

use super::visited::Visited;
use crate::budget::Budget;
use crate::halt::Result;
use crate::machine::{Label, Stepper, Stepping};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

type State = SmallVec<[u64; 2]>;

pub enum Descent {
    Settles,
    Diverges,
    /// The search goes on once this state is prepared.
    Needs(State),
}

/// It is used again for each start, until one diverges.
pub struct Divergence {
    /// Those that are not on the path cannot diverge.
    entered: Visited,
    path: IndexSet<State, FxBuildHasher>,
    /// The states still to be entered, end to end, and how many words of them were waiting before each state on the path.
    waiting: Vec<u64>,
    marks: Vec<usize>,
    /// Whether the last state on the path still lacks its successors.
    is_open: bool,
    words: usize,
    room: Stepping,
}

impl Divergence {
    pub fn new(words: usize) -> Divergence {
        let (path, waiting, marks, room) = Default::default();
        Divergence { entered: Visited::new(words), path, waiting, marks, is_open: false, words, room }
    }

    pub fn bytes(&self) -> usize {
        self.entered.bytes(0)
    }

    pub fn start(&mut self, state: &[u64]) {
        self.waiting.extend_from_slice(state);
    }

    pub fn descend(&mut self, design: &Stepper<'_>, budget: &mut Budget) -> Result<Descent> {
        loop {
            if let Some(state) = self.path.last().filter(|_| self.is_open) {
                budget.tick()?;
                let push = |label, next: &mut [u64]| {
                    self.waiting.extend_from_slice(if label == Label::HIDDEN { next } else { &[] })
                };
                if !design.for_each::<0>(state, &mut self.room, push) {
                    return Ok(Descent::Needs(state.clone()));
                }
            }
            while self.marks.pop_if(|mark| *mark == self.waiting.len()).is_some() {
                self.path.pop();
            }
            self.is_open = false;
            let Some(first) = self.waiting.len().checked_sub(self.words) else { return Ok(Descent::Settles) };
            let state = State::from_slice(&self.waiting[first..]);
            self.waiting.truncate(first);
            self.entered.add_all::<0>(&state, |_| self.is_open = true)?;
            if self.is_open {
                self.path.insert(state);
                self.marks.push(first);
            } else if self.path.contains(&state) {
                return Ok(Descent::Diverges);
            }
        }
    }
}
