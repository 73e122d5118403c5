//! Numbers lists of integers, such as the states of a network or sets of states.

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

#[derive(Default)]
pub struct Numbering {
    /// Each number with its hash, so that growing reads no list.
    table: HashTable<(u32, u32)>,
    items: Vec<u32>,
    ends: Vec<usize>,
}

impl Numbering {
    /// Numbers count up from 0 in the order of first sight.
    pub fn number(&mut self, list: &[u32]) -> u32 {
        let Numbering { table, items, ends } = self;
        let hash = (FxBuildHasher.hash_one(list) >> 16) as u32;
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        if let Some(known) =
            table.find(spread(hash), |known| known.1 == hash && slice(items, ends, known.0) == list)
        {
            return known.0;
        }
        items.extend_from_slice(list);
        ends.push(items.len());
        table.insert_unique(spread(hash), (ends.len() as u32 - 1, hash), |known| spread(known.1)).get().0
    }

    pub fn get(&self, number: u32) -> &[u32] {
        slice(&self.items, &self.ends, number)
    }

    /// Of all the lists together.
    pub fn length(&self) -> usize {
        self.items.len()
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }
}

fn slice<'i>(items: &'i [u32], ends: &[usize], number: u32) -> &'i [u32] {
    &items[crate::eval::row_range(ends, number as usize)]
}
