//! The set of packed states seen so far, which is also the queue of a breadth-first search.

use crate::budget::Budget;
use crate::halt::Result;

const FIRST_SLOTS: usize = 1 << 10;

/// Methods take the words in a state as `W` too, or 0 for "look it up", so that the common sizes
/// compile to straight code.
pub struct Visited {
    words: usize,
    /// Open addressing over whole states. A slot whose first word is zero is empty.
    table: Vec<u64>,
    slots: usize,
    queue: Vec<u64>,
    count: usize,
}

impl Visited {
    pub fn new(words: usize) -> Visited {
        Visited {
            words,
            table: vec![0; FIRST_SLOTS * words],
            slots: FIRST_SLOTS,
            queue: Vec::new(),
            count: 0,
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The state that was added `index`th.
    #[inline]
    pub fn get<const W: usize>(&self, index: usize) -> &[u64] {
        let words = self.width::<W>();
        &self.queue[index * words..][..words]
    }

    /// Adds the new ones among `states`, which lie end to end. Fetching all their slots first lets
    /// the cache misses overlap.
    #[inline]
    pub fn add_all<const W: usize>(&mut self, states: &[u64], budget: &Budget) -> Result<()> {
        const AHEAD: usize = 24;
        let words = self.width::<W>();
        let incoming = states.len() / words;
        self.make_room::<W>(incoming, budget)?;
        let state = |index: usize| &states[index * words..][..words];
        for index in 0..incoming + AHEAD {
            if index < incoming {
                prefetch(&self.table[self.home(state(index)) * words]);
            }
            if index >= AHEAD && self.place::<W>(state(index - AHEAD)) {
                self.queue.extend_from_slice(state(index - AHEAD));
                self.count += 1;
            }
        }
        Ok(())
    }

    #[inline]
    fn width<const W: usize>(&self) -> usize {
        if W == 0 { self.words } else { W }
    }

    /// Slots follow the order of hashes, so growing reads and writes the tables front to back.
    #[inline]
    fn home(&self, state: &[u64]) -> usize {
        let mix = |hash: u64, word: &u64| {
            let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
            (product >> 64) as u64 ^ product as u64
        };
        let hash = state.iter().fold(0x243f_6a88_85a3_08d3, mix).wrapping_mul(0xd6e8_feb8_6659_fd93);
        ((u128::from(hash) * self.slots as u128) >> 64) as usize
    }

    /// Returns whether the state is new.
    #[inline]
    fn place<const W: usize>(&mut self, state: &[u64]) -> bool {
        let words = self.width::<W>();
        let mut slot = self.home(state);
        loop {
            let held = &mut self.table[slot * words..][..words];
            if held.iter().zip(state).all(|(held, word)| held == word) {
                return false;
            }
            if held[0] == 0 {
                held.copy_from_slice(state);
                return true;
            }
            slot = if slot + 1 == self.slots { 0 } else { slot + 1 };
        }
    }

    fn make_room<const W: usize>(&mut self, incoming: usize, budget: &Budget) -> Result<()> {
        let words = self.width::<W>();
        if self.queue.len() + incoming * words > self.queue.capacity() {
            let more = incoming * words + self.queue.len() / 8 + FIRST_SLOTS;
            budget.reserve(more * 8)?;
            self.queue.reserve_exact(more);
        }
        if (self.count + incoming) * 4 > self.slots * 3 {
            let slots = (self.slots * 2).max((self.count + incoming) * 2);
            budget.reserve(slots * words * 8)?;
            let old = std::mem::replace(&mut self.table, vec![0; slots * words]);
            prefer_huge_pages(&self.table);
            self.slots = slots;
            for state in old.chunks_exact(words).filter(|state| state[0] != 0) {
                self.place::<W>(state);
            }
        }
        Ok(())
    }

    /// The same states in the same order, each rewritten into `words` words.
    pub fn repack(
        &mut self,
        words: usize,
        budget: &Budget,
        mut rewrite: impl FnMut(&[u64], &mut [u64]),
    ) -> Result<()> {
        const BATCH: usize = 1 << 12;
        let (old, old_words) = (std::mem::take(&mut self.queue), self.words);
        let count = std::mem::replace(self, Visited::new(words)).count;
        self.make_room::<0>(count, budget)?;
        for batch in old.chunks(BATCH * old_words) {
            let mut rewritten = vec![0; batch.len() / old_words * words];
            batch
                .chunks_exact(old_words)
                .zip(rewritten.chunks_exact_mut(words))
                .for_each(|(from, to)| rewrite(from, to));
            self.add_all::<0>(&rewritten, budget)?;
        }
        Ok(())
    }
}

#[inline]
fn prefetch(word: &u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect on memory, and every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch(std::ptr::from_ref(word).cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(*word);
}

/// Random access to a large table otherwise misses the TLB on nearly every probe.
fn prefer_huge_pages(table: &[u64]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE: usize = 2 << 20;
        let range = table.as_ptr_range();
        let (start, end) = ((range.start as usize).next_multiple_of(HUGE), range.end as usize / HUGE * HUGE);
        if start < end {
            // SAFETY: the range lies inside the table, and this advice leaves its contents alone.
            unsafe { libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_HUGEPAGE) };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = table;
}
