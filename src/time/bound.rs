//! Upper bounds on the difference of two clocks.

/// `< n` or `<= n` ticks, packed so that a tighter bound is a smaller integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound(pub(super) i64);

impl Bound {
    /// No constant exceeds this, so that a sum of three bounds cannot overflow.
    pub const MOST_TICKS: i64 = 1 << 58;
    pub const NONE: Bound = Bound(i64::MAX);
    pub const ZERO: Bound = Bound::at_most(0);

    pub const fn at_most(ticks: i64) -> Bound {
        Bound(ticks * 2 + 1)
    }

    pub const fn below(ticks: i64) -> Bound {
        Bound(ticks * 2)
    }

    pub const fn new(ticks: i64, strict: bool) -> Bound {
        Bound(ticks * 2 + !strict as i64)
    }

    pub fn is_finite(self) -> bool {
        self != Bound::NONE
    }

    /// Meaningless for [`Bound::NONE`].
    pub fn ticks(self) -> i64 {
        self.0 >> 1
    }

    pub fn is_strict(self) -> bool {
        self.0 & 1 == 0
    }

    /// Where `x - y` breaks this finite bound, `y - x` meets the result.
    pub fn negated(self) -> Bound {
        Bound(1 - self.0)
    }

    pub fn shifted(self, ticks: i64) -> Bound {
        if self.is_finite() { Bound(self.0 + ticks * 2) } else { self }
    }
}

impl std::ops::Add for Bound {
    type Output = Bound;

    #[inline]
    fn add(self, other: Bound) -> Bound {
        let sum = self.0.wrapping_add(other.0).wrapping_sub((self.0 | other.0) & 1);
        if self.is_finite() & other.is_finite() { Bound(sum) } else { Bound::NONE }
    }
}
