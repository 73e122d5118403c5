//! Bisimulations, by refining a partition with signatures (Blom and Orzan 2003).
//!
//! A state's signature is its steps, each with the class that it leads to. Only states whose
//! successors have changed class are signed again, so a long chain takes linear time. All the weak
//! kinds respect divergence.

use super::Lts;
use crate::budget::Budget;
use crate::halt::Result;
use crate::machine::{Label, Numbering};

/// Stands for a loop of hidden steps.
const DIVERGES: Label = Label(u32::MAX);
/// The closure under hidden steps is given up at this many times the size, and a million more.
const MOST_GROWTH: usize = 30;

impl Lts {
    pub(super) fn strong(&self, budget: &mut Budget) -> Result<Lts> {
        Ok(self.quotient(&self.classes(false, budget)?, false))
    }

    /// Branching bisimulation, which is finer than the two below and much cheaper.
    pub(super) fn branching(&self, budget: &mut Budget) -> Result<Lts> {
        let acyclic = self.without_cycles();
        Ok(acyclic.quotient(&acyclic.classes(true, budget)?, true))
    }

    /// Delay bisimulation lets hidden steps come before an event, and weak bisimulation after it too.
    pub(super) fn weak(&self, also_after: bool, budget: &mut Budget) -> Result<Lts> {
        let smaller = self.branching(budget)?;
        if smaller.arcs.iter().all(|arc| arc.0 != Label::HIDDEN) {
            return Ok(smaller);
        }
        let smaller = smaller.without_cycles();
        let most = MOST_GROWTH * smaller.size() + 1_000_000;
        let mut closed = Lts::default();
        for state in smaller.states() {
            budget.tick()?;
            closed.arcs.push((Label::HIDDEN, state));
            for &(label, target) in smaller.row(state) {
                match label {
                    Label::HIDDEN if target == state => closed.arcs.push((DIVERGES, 0)),
                    Label::HIDDEN => {
                        closed.arcs.extend_from_within(crate::eval::row_range(&closed.ends, target as usize))
                    }
                    _ => closed.arcs.push((label, target)),
                }
            }
            closed.end_row();
            if closed.size() > most {
                return Ok(smaller);
            }
        }
        let mut both = Lts::default();
        for state in closed.states().filter(|_| also_after) {
            for &(label, target) in closed.row(state) {
                match label {
                    Label::HIDDEN | DIVERGES => both.arcs.push((label, target)),
                    _ => both.arcs.extend(closed.hidden(target).map(|later| (label, later))),
                }
                if both.size() > most {
                    return Ok(smaller.quotient(&closed.classes(false, budget)?, true));
                }
            }
            both.end_row();
        }
        Ok(smaller.quotient(&if also_after { both } else { closed }.classes(false, budget)?, true))
    }

    /// With `is_branching`, no hidden step may lead to a higher number.
    fn classes(&self, is_branching: bool, budget: &mut Budget) -> Result<Vec<u32>> {
        let before = self.reversed();
        let (mut classes, mut signed) = (vec![0u32; self.count()], vec![0u32; self.count()]);
        // The size of each class, and the signature of its members that are not being signed again.
        let (mut sizes, mut signatures) = (vec![(self.count(), 0)], Numbering::default());
        let (mut stale, mut is_stale): (Vec<u32>, _) = (self.states().collect(), vec![false; self.count()]);
        let (mut steps, mut flat) = (Vec::<[u32; 2]>::new(), Vec::new());
        while !stale.is_empty() {
            stale.sort_unstable();
            for &state in &stale {
                budget.tick()?;
                is_stale[state as usize] = false;
                for &(label, target) in self.row(state) {
                    match (is_branching && label == Label::HIDDEN, classes[target as usize]) {
                        (true, _) if target == state => steps.push([DIVERGES.0, 0]),
                        (true, class) if class == classes[state as usize] => {
                            steps.extend(signatures.get(signed[target as usize]).as_chunks().0)
                        }
                        (_, class) => steps.push([label.0, class]),
                    }
                }
                steps.sort_unstable();
                steps.dedup();
                flat.splice(.., steps.drain(..).flatten());
                signed[state as usize] = signatures.number(&flat);
            }
            stale.sort_unstable_by_key(|&state| (classes[state as usize], signed[state as usize]));
            let mut moves = Vec::new();
            for members in stale.chunk_by(|&one, &other| classes[one as usize] == classes[other as usize]) {
                let (class, groups) = (
                    classes[members[0] as usize] as usize,
                    members.chunk_by(|&one, &other| signed[one as usize] == signed[other as usize]),
                );
                if let Some(largest) =
                    groups.clone().max_by_key(|group| group.len()).filter(|_| members.len() == sizes[class].0)
                {
                    sizes[class].1 = signed[largest[0] as usize];
                }
                let kept = sizes[class].1;
                for group in groups.filter(|group| signed[group[0] as usize] != kept) {
                    sizes[class].0 -= group.len();
                    moves.extend(group.iter().map(|&state| (state, sizes.len() as u32)));
                    sizes.push((group.len(), signed[group[0] as usize]));
                }
            }
            stale.clear();
            let mut mark = |stale: &mut Vec<u32>, state: u32| {
                stale.extend((!std::mem::replace(&mut is_stale[state as usize], true)).then_some(state))
            };
            for (state, class) in moves {
                classes[state as usize] = class;
                before
                    .row(state)
                    .iter()
                    .map(|arc| arc.1)
                    .chain(is_branching.then_some(state))
                    .for_each(|earlier| mark(&mut stale, earlier));
            }
            let mut next = 0;
            while let Some(&state) = stale.get(next).filter(|_| is_branching) {
                before
                    .hidden(state)
                    .filter(|&earlier| classes[earlier as usize] == classes[state as usize])
                    .for_each(|earlier| mark(&mut stale, earlier));
                next += 1;
            }
        }
        Ok(classes)
    }

    /// Hidden steps still come first in each row.
    fn reversed(&self) -> Lts {
        let mut ends = vec![0; self.count()];
        self.arcs.iter().for_each(|arc| ends[arc.1 as usize] += 1);
        (1..ends.len()).for_each(|state| ends[state] += ends[state - 1]);
        let (mut free, mut arcs) = (ends.clone(), vec![(Label::HIDDEN, 0); self.arcs.len()]);
        for is_hidden in [false, true] {
            for state in self.states() {
                for &(label, target) in
                    self.row(state).iter().filter(|arc| (arc.0 == Label::HIDDEN) == is_hidden)
                {
                    free[target as usize] -= 1;
                    arcs[free[target as usize]] = (label, state);
                }
            }
        }
        Lts { start: self.start, ends, arcs }
    }
}
