//! Notices that a forecast is going round a hidden loop, in which nothing changes but the time.

use super::Config;
use crate::eval::Term;
use crate::time::Zone;
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_ROUNDS: u32 = 32;

#[derive(Default)]
pub(super) struct Rounds {
    /// By state and the readings of its own clocks.
    visits: FxHashMap<(Term, Zone), u32>,
    steps: FxHashMap<Term, FxHashSet<Term>>,
}

impl Rounds {
    pub fn note_step(&mut self, from: &Term, to: &Term) {
        self.steps.entry(from.clone()).or_default().insert(to.clone());
    }

    /// Counts a visit. Many ways into a state that lies on no loop are never enough.
    pub fn are_enough(&mut self, config: &Config) -> bool {
        let own = config.zone.select(&Vec::from_iter(super::tracker::TIME + 1..=config.zone.clocks()));
        let visits = self.visits.entry((config.term.clone(), own)).or_default();
        *visits += 1;
        *visits > MOST_ROUNDS && self.is_on_a_loop(&config.term)
    }

    fn is_on_a_loop(&self, start: &Term) -> bool {
        let (mut waiting, mut seen) = (vec![start], FxHashSet::default());
        while let Some(term) = waiting.pop() {
            waiting.extend(self.steps.get(term).into_iter().flatten().filter(|&next| seen.insert(next)));
        }
        seen.contains(start)
    }
}
