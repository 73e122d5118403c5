//! A set of whole packed states.
//!
//! Functions take the words in a state as `W` too, or 0 for "look it up", so that the common sizes
//! compile to straight code.

use super::words::Words;
use crate::halt::Result;
use std::hint::select_unpredictable;

/// A bucket is one cache line, unless a state is longer.
const LINE: usize = 8;
const HUGE_PAGE: usize = 2 << 20;
const FIRST_BUCKETS: usize = 16;

/// Open addressing over buckets, which fill from the front. A slot whose first word is zero is empty.
pub struct Visited {
    words: usize,
    table: Words,
    buckets: usize,
    count: usize,
    /// Of the states being added: those that have met only full buckets, and whether each is new.
    open: Vec<u32>,
    is_new: Vec<bool>,
    /// Where a state is written that is not new.
    spare: Vec<u64>,
}

#[inline(always)]
fn hash(state: &[u64]) -> u64 {
    let mix = |hash: u64, word: &u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    state.iter().fold(0x243f_6a88_85a3_08d3, mix).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// Which of several sets a state belongs in. It uses other bits of the hash than a bucket does.
#[inline(always)]
pub fn share(state: &[u64], shares: usize) -> usize {
    if shares == 1 { 0 } else { ((hash(state) as u32 as u64 * shares as u64) >> 32) as usize }
}

/// Buckets follow the order of hashes, so growing reads and writes the table in order.
#[inline(always)]
fn home(state: &[u64], buckets: usize) -> usize {
    ((u128::from(hash(state)) * buckets as u128) >> 64) as usize
}

#[inline(always)]
fn bucket_words(words: usize) -> usize {
    (LINE / words).max(1) * words
}

/// Puts a state in a bucket unless it is there. Returns whether it did, and whether it lacked room.
/// Nothing here branches, since the processor cannot guess what a bucket holds.
#[inline(always)]
fn place(slots: &mut [u64], state: &[u64], spare: &mut [u64]) -> (bool, bool) {
    let (words, room) = (state.len(), slots.len() / state.len());
    let is_same =
        |slot: &[u64]| slot.iter().zip(state).fold(0, |other, (held, word)| other | held ^ word) == 0;
    // A match outweighs a full bucket, so that one sum tells all and compiles to vector code.
    let weight = |slot: &[u64]| if is_same(slot) { 2 * LINE } else { usize::from(slot[0] != 0) };
    let used: usize = slots.chunks_exact(words).map(weight).sum();
    select_unpredictable(used < room, &mut slots[used.min(room - 1) * words..][..words], &mut spare[..words])
        .copy_from_slice(state);
    (used < room, used == room)
}

impl Visited {
    pub fn new(words: usize) -> Visited {
        let (table, buckets, count, open, is_new) = Default::default();
        Visited { words, table, buckets, count, open, is_new, spare: vec![0; words] }
    }

    /// The bytes that it will take with room for `incoming` more states.
    pub fn bytes(&self, incoming: usize) -> usize {
        self.buckets_for(incoming) * bucket_words(self.words) * 8
    }

    fn buckets_for(&self, incoming: usize) -> usize {
        let (slots, page) =
            (bucket_words(self.words) / self.words, (HUGE_PAGE / 8 / bucket_words(self.words)).max(1));
        // A small table doubles. A large one grows by a quarter, to stay dense, and in whole huge pages.
        let (sixteenths, grown) = (
            if slots > 2 { 14 } else { 12 },
            self.buckets + if self.buckets < page { self.buckets } else { self.buckets / 4 },
        );
        match ((self.count + incoming) * 16).div_ceil(sixteenths * slots) {
            needed if needed <= self.buckets => self.buckets,
            needed if needed.max(grown) > page / 2 => needed.max(grown).next_multiple_of(page),
            needed => needed.max(grown).max(FIRST_BUCKETS),
        }
    }

    /// Adds `states`, which lie end to end, and shows the new ones to `keep` in their order. Each pass
    /// tries one bucket for each state, and fetches it ahead, so that the cache misses overlap.
    #[inline(always)]
    pub fn add_all<const W: usize>(&mut self, states: &[u64], mut keep: impl FnMut(&[u64])) -> Result<()> {
        const AHEAD: usize = 32;
        let words = if W == 0 { self.words } else { W };
        let incoming = states.len() / words;
        if self.buckets_for(incoming) > self.buckets {
            self.grow::<W>(self.buckets_for(incoming))?;
        }
        let Visited { table, buckets, open, is_new, spare, .. } = self;
        let (table, buckets, length, mut tried) = (&mut table[..], *buckets, bucket_words(words), [0; AHEAD]);
        let state = |index: u32| &states[index as usize * words..][..words];
        open.clear();
        open.extend(0..incoming as u32);
        is_new.resize(incoming, false);
        let (open, is_new, spare) = (&mut open[..], &mut is_new[..], &mut spare[..]);
        let (mut count, mut pass) = (incoming, 0);
        while count > 0 {
            let (ahead, mut left) = (AHEAD.min(count), 0);
            for turn in 0..count + ahead {
                if let Some(due) = turn.checked_sub(ahead) {
                    let (index, slots) = (open[due], &mut table[tried[due % AHEAD]..][..length]);
                    let (is_placed, lacks_room) = place(slots, state(index), spare);
                    (is_new[index as usize], open[left]) = (is_placed, index);
                    left += usize::from(lacks_room);
                }
                if turn < count {
                    let bucket = home(state(open[turn]), buckets) + pass;
                    tried[turn % AHEAD] = bucket.checked_sub(buckets).unwrap_or(bucket) * length;
                    prefetch(&table[tried[turn % AHEAD]]);
                }
            }
            (count, pass) = (left, pass + 1);
        }
        let mut added = 0;
        for (index, &is_new) in is_new.iter().enumerate() {
            open[added] = index as u32;
            added += usize::from(is_new);
        }
        open[..added].iter().for_each(|&index| keep(state(index)));
        self.count += added;
        Ok(())
    }

    /// In place, from the back: a state nearly always moves to a bucket that has been dealt with.
    #[inline(never)]
    fn grow<const W: usize>(&mut self, buckets: usize) -> Result<()> {
        // A search for a slot can wrap round to the first buckets, so those are emptied beforehand.
        const FRONT: usize = 4_096;
        let words = if W == 0 { self.words } else { W };
        let length = bucket_words(words);
        self.table.reach(buckets * length, true)?;
        let (table, front) = (&mut self.table[..], FRONT.min(self.buckets));
        let (mut later, mut taken) = (table[..front * length].to_vec(), vec![0; length]);
        table[..front * length].fill(0);
        let mut used = vec![0u8; buckets];
        let mut put = |table: &mut [u64], mut bucket: usize, state: &[u64]| {
            while used[bucket] as usize * words == length {
                bucket = if bucket + 1 == buckets { 0 } else { bucket + 1 };
            }
            table[bucket * length + used[bucket] as usize * words..][..words].copy_from_slice(state);
            used[bucket] += 1;
        };
        for bucket in (front..self.buckets).rev() {
            taken[..length].copy_from_slice(&table[bucket * length..][..length]);
            table[bucket * length..][..length].fill(0);
            for state in taken[..length].chunks_exact(words).take_while(|state| state[0] != 0) {
                match home(state, buckets) {
                    home if home >= bucket => put(table, home, state),
                    _ => later.extend_from_slice(state),
                }
            }
        }
        later
            .chunks_exact(words)
            .filter(|state| state[0] != 0)
            .for_each(|state| put(table, home(state, buckets), state));
        self.buckets = buckets;
        Ok(())
    }
}

#[inline(always)]
fn prefetch(word: &u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect on memory, and every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch(std::ptr::from_ref(word).cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(*word);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_state_is_new_once_however_the_table_grows() {
        for words in [1, 2, 3, 11] {
            let (mut visited, mut plain, mut random) =
                (Visited::new(words), rustc_hash::FxHashSet::default(), fastrand::Rng::with_seed(1));
            for _ in 0..300 {
                let numbers: Vec<u64> = (0..random.usize(..2_000)).map(|_| random.u64(..200_000)).collect();
                let states: Vec<u64> =
                    numbers.iter().flat_map(|&number| (1..words).map(|_| 1).chain([number + 1])).collect();
                let mut new = Vec::new();
                visited.add_all::<0>(&states, |state| new.push(state[words - 1] - 1)).unwrap();
                assert_eq!(
                    new,
                    numbers.into_iter().filter(|&number| plain.insert(number)).collect::<Vec<_>>()
                );
            }
        }
    }
}
