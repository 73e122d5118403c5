//! The finished levels of a search, which only a counterexample or a repacking reads again.
//!
//! Neighbours in a level differ in few fields. So each word is kept as the bytes in which it differs
//! from the state before, after one byte that says which those are.

use super::words::Words;
use crate::halt::Result;

#[derive(Default)]
pub struct Past {
    bytes: Words,
    /// Where each level ends.
    ends: Vec<usize>,
}

impl Past {
    pub fn levels(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// `states` lie end to end.
    pub fn push(&mut self, states: &[u64], words: usize) -> Result<()> {
        let mut end = self.bytes();
        self.bytes.reach((end + 9 * states.len()).div_ceil(8), false)?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.bytes);
        for (place, word) in states.iter().enumerate() {
            let change = word ^ place.checked_sub(words).map_or(0, |before| states[before]);
            let (room, mut length, mut which) = (&mut bytes[end..end + 9], 1, 0);
            for (bit, byte) in change.to_le_bytes().into_iter().enumerate() {
                room[length] = byte;
                length += usize::from(byte != 0);
                which |= u8::from(byte != 0) << bit;
            }
            room[0] = which;
            end += length;
        }
        self.ends.push(end);
        Ok(())
    }

    pub fn level(&self, level: usize, words: usize) -> Vec<u64> {
        let bytes: &[u8] = bytemuck::cast_slice(&self.bytes);
        let (mut rest, mut states) = (bytes[crate::eval::row_range(&self.ends, level)].iter(), Vec::new());
        while let Some(which) = rest.next() {
            let byte = |bit| if which >> bit & 1 == 1 { rest.next().copied().unwrap_or(0) } else { 0 };
            let before = states.len().checked_sub(words).map_or(0, |before| states[before]);
            states.push(before ^ u64::from_le_bytes(std::array::from_fn(byte)));
        }
        states
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_reads_back_and_near_states_take_less_room() {
        let mut random = fastrand::Rng::with_seed(1);
        for words in [1, 2, 5] {
            let levels = [0, 1, 40_000, 0, 3].map(|count| {
                let mut word = |_| if random.u8(..9) == 0 { random.u64(..) } else { 1 << random.u8(..64) };
                (0..count * words).map(&mut word).collect::<Vec<u64>>()
            });
            let mut past = Past::default();
            levels.iter().for_each(|level| past.push(level, words).unwrap());
            assert!((0..past.levels()).map(|level| past.level(level, words)).eq(levels));
            assert!(past.bytes() < 40_000 * words * 5);
        }
    }
}
