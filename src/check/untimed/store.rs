//! The states of a breadth-first search, in one share for each thread.

use super::visited::{Visited, share};
use super::words::Words;
use crate::budget::Budget;
use crate::halt::Result;

/// A share, and a place in its queue.
pub type Index = (usize, usize);

/// Aligned so that no two threads write to one cache line.
#[repr(align(128))]
pub struct Share {
    visited: Visited,
    /// In the order of their adding. After a repacking, `visited` may hold other ones.
    queue: Words,
    pub words: usize,
    pub count: usize,
    /// Where each level ends in the queue.
    pub levels: Vec<usize>,
}

impl Share {
    pub fn new(words: usize, levels: usize) -> Share {
        Share {
            visited: Visited::new(words),
            queue: Words::default(),
            words,
            count: 0,
            levels: vec![0; levels],
        }
    }

    pub fn states(&self) -> &[u64] {
        &self.queue[..self.count * self.words]
    }

    pub fn get(&self, index: usize) -> &[u64] {
        &self.queue[index * self.words..][..self.words]
    }

    pub fn level(&self, level: usize) -> std::ops::Range<usize> {
        crate::eval::row_range(&self.levels, level)
    }

    /// What it may take once `incoming` more words are added.
    pub fn bytes(&self, incoming: usize) -> usize {
        self.visited.bytes(incoming / self.words) + (self.count * self.words + incoming) * 8
    }

    #[inline(always)]
    pub fn add_all<const W: usize>(&mut self, states: &[u64]) -> Result<()> {
        let mut end = self.count * self.words;
        self.queue.reach(end + states.len(), false)?;
        let queue = &mut self.queue[..];
        self.visited.add_all::<W>(states, |state| {
            queue[end..][..state.len()].copy_from_slice(state);
            end += state.len();
        })?;
        self.count = end / self.words;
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
    for share in shares.iter_mut() {
        share.visited = Visited::new(words);
        let mut queue = Words::default();
        queue.reach(share.count * words, false)?;
        share
            .states()
            .chunks_exact(share.words)
            .zip(queue.chunks_exact_mut(words))
            .for_each(|(old, new)| rewrite(old, new));
        (share.queue, share.words) = (queue, words);
    }
    let levels = shares[0].levels.len();
    shares.resize_with(count, || Share::new(words, levels));
    let mut dealt = vec![Vec::new(); count];
    for source in 0..count {
        for first in (0..shares[source].count).step_by(BATCH) {
            let states = shares[source].states()[first * words..].chunks_exact(words).take(BATCH);
            states.for_each(|state| dealt[share(state, count)].extend_from_slice(state));
            for (share, states) in shares.iter_mut().zip(&mut dealt) {
                share.visited.add_all::<0>(states, |_| {})?;
                states.clear();
            }
        }
    }
    Ok(())
}
