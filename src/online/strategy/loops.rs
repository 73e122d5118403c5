//! Repeats the last few inputs many times, to reach counters that the specification does not show.

use crate::eval::Value;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::VecDeque;
use std::hash::BuildHasher;

const LONGEST_LOOP: usize = 3;
/// The rounds of a loop's first run, and of each later one. They pass 16, 256 and 4,096, then 65,536.
const ROUNDS: [u64; 4] = [20, 270, 4_200, 66_000];
/// Loops take at most one input in this many steps.
const SHARE: u64 = 3;
const MOST_REMEMBERED: usize = 1 << 14;

#[derive(Default)]
pub struct Loops {
    /// The latest first.
    recent: VecDeque<Value>,
    /// How often each loop has been run.
    runs: FxHashMap<u64, usize>,
    /// The loop under way with its next input first, and how many are left.
    body: VecDeque<Value>,
    left: u64,
    sent: u64,
}

impl Loops {
    pub fn is_running(&self) -> bool {
        self.left > 0
    }

    pub fn stop(&mut self) {
        self.left = 0;
    }

    pub fn note_sent(&mut self, event: &Value) {
        // Another input was sent because the loop's own was not possible.
        if self.is_running() && self.body.back() != Some(event) {
            self.stop();
        }
        self.sent += u64::from(self.is_running());
        self.recent.truncate(LONGEST_LOOP - 1);
        self.recent.push_front(event.clone());
    }

    pub fn next(&mut self) -> Option<Value> {
        self.left = self.left.checked_sub(1)?;
        self.body.rotate_left(1);
        self.body.back().cloned()
    }

    /// Starts the cheapest loop that ends in the last input, if its share allows.
    pub fn starts(&mut self, steps: u64, random: &mut fastrand::Rng) -> bool {
        let room = (steps / SHARE).saturating_sub(self.sent);
        if room < ROUNDS[0] || random.u8(..2) > 0 {
            return false;
        }
        // The order of the turns does not matter to the key, so a loop is the same from any start.
        let mut key = 0u64;
        let candidates = self.recent.iter().zip(1..).filter_map(|(event, length)| {
            key = key.wrapping_add(FxBuildHasher.hash_one(event));
            let is_repeat =
                length > 1 && self.recent.iter().take(length).all(|event| *event == self.recent[0]);
            let rounds = ROUNDS.get(self.runs.get(&key).copied().unwrap_or(0)).filter(|_| !is_repeat)?;
            Some((rounds * length as u64, length, key))
        });
        // A longer loop waits for more room, so that single inputs get their turn first.
        let Some((inputs, length, key)) = candidates.filter(|found| found.0 * found.1 as u64 <= room).min()
        else {
            return false;
        };
        if self.runs.len() == MOST_REMEMBERED {
            self.runs.clear();
        }
        *self.runs.entry(key).or_default() += 1;
        (self.body, self.left) = (self.recent.iter().take(length).rev().cloned().collect(), inputs);
        true
    }
}
