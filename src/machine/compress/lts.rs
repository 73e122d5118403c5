//! A labelled transition system in full.

use crate::halt::Result;
use crate::machine::graph::Source;
use crate::machine::{Label, Machine};

#[derive(Clone, Default)]
pub struct Lts {
    pub start: u32,
    /// Where the arcs of each state end. Those of one state are sorted, with no repeats.
    pub ends: Vec<usize>,
    pub arcs: Vec<(Label, u32)>,
}

impl Lts {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn size(&self) -> usize {
        self.ends.len() + self.arcs.len()
    }

    pub fn states(&self) -> std::ops::Range<u32> {
        0..self.count() as u32
    }

    pub fn row(&self, state: u32) -> &[(Label, u32)] {
        &self.arcs[crate::eval::row_range(&self.ends, state as usize)]
    }

    pub fn hidden(&self, state: u32) -> impl Iterator<Item = u32> + '_ {
        self.row(state).iter().take_while(|arc| arc.0 == Label::HIDDEN).map(|arc| arc.1)
    }

    /// The arcs that were added since the last call are those of a new state.
    pub fn end_row(&mut self) {
        let first = self.ends.last().copied().unwrap_or(0);
        self.arcs[first..].sort_unstable();
        let mut end = first;
        for next in first..self.arcs.len() {
            if end == first || self.arcs[end - 1] != self.arcs[next] {
                self.arcs[end] = self.arcs[next];
                end += 1;
            }
        }
        self.arcs.truncate(end);
        self.ends.push(end);
    }

    /// What can be reached from `start`. `row` adds the arcs of a key.
    pub fn reached<K: Clone + Eq + std::hash::Hash>(
        start: K,
        mut row: impl FnMut(&K, &mut Vec<(Label, K)>) -> Result<()>,
    ) -> Result<Lts> {
        let (mut keys, mut lts, mut arcs) = (
            indexmap::IndexSet::<K, rustc_hash::FxBuildHasher>::from_iter([start]),
            Lts::default(),
            Vec::new(),
        );
        while let Some(key) = keys.get_index(lts.count()) {
            row(key, &mut arcs)?;
            lts.arcs.extend(arcs.drain(..).map(|(label, target)| (label, keys.insert_full(target).0 as u32)));
            lts.end_row();
        }
        Ok(lts)
    }

    /// One state for each class. A hidden step within a class becomes a loop, unless it is `inert`.
    pub fn quotient(&self, classes: &[u32], inert: bool) -> Lts {
        let (mut members, mut merged): (Vec<u32>, _) =
            (self.states().collect(), Lts { start: classes[self.start as usize], ..Lts::default() });
        members.sort_by_key(|&state| classes[state as usize]);
        for class in members.chunk_by(|&one, &other| classes[one as usize] == classes[other as usize]) {
            for &state in class {
                let is_inert = |&&(label, target): &&(Label, u32)| {
                    inert
                        && label == Label::HIDDEN
                        && target != state
                        && classes[target as usize] == classes[state as usize]
                };
                merged.arcs.extend(
                    self.row(state)
                        .iter()
                        .filter(|arc| !is_inert(arc))
                        .map(|&(label, target)| (label, classes[target as usize])),
                );
            }
            merged.end_row();
        }
        merged
    }

    /// Each cycle of hidden steps becomes one state with a loop. No hidden step then leads to a higher number.
    pub fn without_cycles(&self) -> Lts {
        let hidden = self.states().flat_map(|state| self.hidden(state).map(move |target| (state, target)));
        let classes = crate::machine::cycles::strong_components(self.count(), hidden);
        self.quotient(&classes, false)
    }
}

/// The first state and state 0 change places.
impl Source for Lts {
    fn successors(&mut self, _: &mut Machine<'_>, state: u32, found: &mut Vec<(Label, u32)>) -> Result<()> {
        let swapped = |state| crate::machine::moves::swapped(self.start, state);
        found.extend(self.row(swapped(state)).iter().map(|&(label, target)| (label, swapped(target))));
        Ok(())
    }
}
