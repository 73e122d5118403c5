//! The common unit in which zones count time.

use super::{Bound, Overflow, Time};
use crate::halt::{Result, Retry};

/// Ticks in a second. Delays are found as the model unfolds, so the owner refines it on demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scale(i64);

impl Scale {
    pub const SECONDS: Scale = Scale(1);

    #[inline]
    pub fn ticks(self, time: Time) -> Result<i64> {
        let ticks = time.ticks(self.0).ok_or_else(|| Retry::Scale(time.denom()))??;
        Ok(Some(ticks).filter(|ticks| ticks.unsigned_abs() <= Bound::MOST_TICKS as u64).ok_or(Overflow)?)
    }

    /// Whether a bound can be as long as this.
    pub fn spans(self, time: Time) -> bool {
        time.is_at_most(Bound::MOST_TICKS, self.0)
    }

    pub fn time(self, ticks: i64) -> Time {
        Time::from_ticks(ticks, self.0)
    }

    /// Makes room for `denominator`, and returns the factor by which every count of ticks grows.
    pub fn refine(&mut self, denominator: i64) -> Result<i64, Overflow> {
        let factor = denominator / num_integer::gcd(self.0, denominator);
        self.0 = self.0.checked_mul(factor).filter(|&n| n <= Bound::MOST_TICKS).ok_or(Overflow)?;
        Ok(factor)
    }
}
