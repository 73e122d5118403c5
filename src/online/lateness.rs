//! How late inputs were sent, in constant memory.

use crate::time::Time;

const GRAIN_NANOS: u128 = 1_000;
/// Anything later counts as this many grains.
const MOST_GRAINS: u128 = 100_000;

#[derive(Default)]
pub struct Lateness(std::collections::BTreeMap<u32, u64>);

impl Lateness {
    pub(super) fn add(&mut self, late: Time) {
        *self
            .0
            .entry(late.duration().as_nanos().div_ceil(GRAIN_NANOS).min(MOST_GRAINS) as u32)
            .or_default() += 1;
    }

    /// The 99th percentile, in seconds.
    pub fn nearly_worst(&self) -> Option<f64> {
        let mut left = (self.0.values().sum::<u64>() * 99).div_ceil(100);
        let (&grains, _) = self.0.iter().find(|&(_, &count)| {
            left = left.saturating_sub(count);
            left == 0
        })?;
        Some(f64::from(grains) * GRAIN_NANOS as f64 / 1e9)
    }
}
