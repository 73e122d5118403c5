//! The states of a breadth-first search, in one share for each thread.

use super::past::Past;
use super::visited::{Visited, share};
use super::words::Words;
use crate::budget::Budget;
use crate::halt::Result;

/// A share, and a place in its present level.
pub type Index = (usize, usize);

/// Aligned so that no two threads write to one cache line.
#[repr(align(128))]
pub struct Share {
    /// After a repacking, it may hold other states than the share's levels do.
    visited: Visited,
    /// The present level, and then the next as far as it is found.
    queue: Words,
    queued: usize,
    pub present: usize,
    past: Past,
    pub words: usize,
    /// Of all its levels.
    pub count: usize,
}

impl Share {
    pub fn new(words: usize) -> Share {
        let (queue, queued, present, past, count) = Default::default();
        Share { visited: Visited::new(words), queue, queued, present, past, words, count }
    }

    pub fn states(&self) -> &[u64] {
        &self.queue[..self.queued * self.words]
    }

    pub fn get(&self, index: usize) -> &[u64] {
        &self.queue[index * self.words..][..self.words]
    }

    /// How many are finished. The first is empty.
    pub fn levels(&self) -> usize {
        self.past.levels()
    }

    pub fn level(&self, level: usize) -> Vec<u64> {
        self.past.level(level, self.words)
    }

    pub fn end_level(&mut self) -> Result<()> {
        let (finished, end) = (self.present * self.words, self.queued * self.words);
        self.past.push(&self.queue[..finished], self.words)?;
        self.queue.copy_within(finished..end, 0);
        self.queued -= self.present;
        self.present = self.queued;
        Ok(())
    }

    /// What it may take once `incoming` more words are added, and its present level has ended.
    pub fn bytes(&self, incoming: usize) -> usize {
        let words = (self.queued + self.present) * self.words + incoming;
        self.visited.bytes(incoming / self.words) + self.past.bytes() + words * 8
    }

    #[inline(always)]
    pub fn add_all<const W: usize>(&mut self, states: &[u64]) -> Result<()> {
        let mut end = self.queued * self.words;
        self.queue.reach(end + states.len(), false)?;
        let queue = &mut self.queue[..];
        self.visited.add_all::<W>(states, |state| {
            queue[end..][..state.len()].copy_from_slice(state);
            end += state.len();
        })?;
        self.count += end / self.words - self.queued;
        self.queued = end / self.words;
        Ok(())
    }
}

/// Rewrites each state into `words` words, and deals all out to `count` sets. Every [`Index`] stays valid.
pub fn repack(
    shares: &mut Vec<Share>,
    count: usize,
    words: usize,
    budget: &Budget,
    mut rewrite: impl FnMut(&[u64], &mut [u64]),
) -> Result<()> {
    const BATCH: usize = 1 << 12;
    budget.reserve(shares.iter().map(|share| share.bytes(0) / share.words * words).sum())?;
    shares.iter_mut().for_each(|share| share.visited = Visited::new(words));
    let (levels, mut sets) = (shares[0].levels(), Vec::from_iter((0..count).map(|_| Visited::new(words))));
    let mut dealt = vec![Vec::new(); count];
    let mut rewritten = |old: &[u64], old_words: usize| -> Result<Vec<u64>> {
        let mut new = vec![0; old.len() / old_words * words];
        old.chunks_exact(old_words).zip(new.chunks_exact_mut(words)).for_each(|(old, new)| rewrite(old, new));
        for batch in new.chunks(BATCH * words) {
            batch.chunks_exact(words).for_each(|state| dealt[share(state, count)].extend_from_slice(state));
            for (set, states) in sets.iter_mut().zip(&mut dealt) {
                set.add_all::<0>(states, |_| {})?;
                states.clear();
            }
        }
        Ok(new)
    };
    shares.resize_with(count, || Share::new(words));
    for share in shares.iter_mut() {
        let mut past = Past::default();
        for level in 0..levels {
            let old = if level < share.levels() { share.level(level) } else { Vec::new() };
            past.push(&rewritten(&old, share.words)?, words)?;
        }
        let queued = rewritten(share.states(), share.words)?;
        share.queue.reach(queued.len(), false)?;
        share.queue[..queued.len()].copy_from_slice(&queued);
        (share.past, share.words) = (past, words);
    }
    shares.iter_mut().zip(sets).for_each(|(share, set)| share.visited = set);
    Ok(())
}
