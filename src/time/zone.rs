//! Difference bound matrices (Dill 1989; Bengtsson and Yi 2004).

use super::{Bound, Overflow};
use smallvec::{SmallVec, smallvec};

/// `clock[left] - clock[right]` is within `bound`. Clock 0 always reads zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Constraint {
    pub left: usize,
    pub right: usize,
    pub bound: Bound,
}

impl Constraint {
    pub fn new(left: usize, right: usize, bound: Bound) -> Constraint {
        Constraint { left, right, bound }
    }

    pub fn upper(clock: usize, ticks: i64, strict: bool) -> Constraint {
        Constraint::new(clock, 0, Bound::new(ticks, strict))
    }

    pub fn lower(clock: usize, ticks: i64, strict: bool) -> Constraint {
        Constraint::new(0, clock, Bound::new(-ticks, strict))
    }

    pub fn negated(self) -> Constraint {
        Constraint::new(self.right, self.left, self.bound.negated())
    }
}

/// A convex set of clock readings.
///
/// Every operation keeps it canonical: no bound can be tightened by a path through other clocks.
/// One that would leave it empty returns `false`, after which the zone must be dropped.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Zone {
    /// The number of clocks, with clock 0.
    size: usize,
    /// Two clocks fit inline. With room for three, moving a zone costs more than allocating one.
    cells: SmallVec<[Bound; 9]>,
}

impl Clone for Zone {
    #[inline]
    fn clone(&self) -> Zone {
        // A copy of a known length needs no call.
        let cells = match <[Bound; 9]>::try_from(&self.cells[..]) {
            Ok(cells) => SmallVec::from_buf(cells),
            Err(_) => SmallVec::from_slice(&self.cells),
        };
        Zone { size: self.size, cells }
    }
}

#[inline(always)]
fn tighten(cells: &mut [Bound], size: usize, Constraint { left, right, bound }: Constraint) {
    for from in 0..size {
        let reach = cells[from * size + left] + bound;
        if reach < cells[from * size + right] {
            for to in 0..size {
                let through = reach + cells[right * size + to];
                cells[from * size + to] = cells[from * size + to].min(through);
            }
        }
    }
}

impl Zone {
    /// `clocks` clocks besides clock 0, all reading zero.
    pub fn origin(clocks: usize) -> Zone {
        let size = clocks + 1;
        Zone { size, cells: smallvec![Bound::ZERO; size * size] }
    }

    pub(super) fn from_cells(cells: SmallVec<[Bound; 9]>) -> Zone {
        Zone { size: cells.len().isqrt(), cells }
    }

    pub(super) fn cells(&self) -> &[Bound] {
        &self.cells
    }

    /// The number of clocks besides clock 0.
    pub fn clocks(&self) -> usize {
        self.size - 1
    }

    #[inline]
    pub fn get(&self, left: usize, right: usize) -> Bound {
        self.cells[left * self.size + right]
    }

    #[inline]
    fn set(&mut self, left: usize, right: usize, bound: Bound) {
        self.cells[left * self.size + right] = bound;
    }

    /// The least reading of `clock`, or the limit that its readings approach.
    pub fn least(&self, clock: usize) -> i64 {
        -self.get(0, clock).ticks()
    }

    /// The reading of `clock`, if it has only one.
    pub fn exact(&self, clock: usize) -> Option<i64> {
        (self.get(clock, 0) + self.get(0, clock) == Bound::ZERO).then(|| self.least(clock))
    }

    /// Whether some reading meets `constraint`.
    #[inline]
    pub fn admits(&self, constraint: Constraint) -> bool {
        self.get(constraint.right, constraint.left) + constraint.bound >= Bound::ZERO
    }

    /// Whether every reading meets `constraint`.
    #[inline]
    pub fn implies(&self, constraint: Constraint) -> bool {
        self.get(constraint.left, constraint.right) <= constraint.bound
    }

    #[must_use]
    #[inline]
    pub fn constrain(&mut self, constraint: Constraint) -> bool {
        self.implies(constraint) || self.tighten(constraint)
    }

    fn tighten(&mut self, constraint: Constraint) -> bool {
        if !self.admits(constraint) {
            return false;
        }
        // The usual sizes compile to straight code.
        match self.size {
            2 => tighten(&mut self.cells[..4], 2, constraint),
            3 => tighten(&mut self.cells[..9], 3, constraint),
            size => tighten(&mut self.cells, size, constraint),
        }
        debug_assert!(self.is_canonical());
        true
    }

    /// The part that meets `constraint`.
    #[inline]
    pub fn with(&self, constraint: Constraint) -> Option<Zone> {
        self.admits(constraint)
            .then(|| self.clone())
            .and_then(|mut part| part.constrain(constraint).then_some(part))
    }

    /// Intersects with `other`, whose clock `i` is this zone's clock `place(i)`.
    #[must_use]
    pub fn intersect_at(&mut self, other: &Zone, place: impl Fn(usize) -> usize) -> bool {
        other.constraints().all(|c| self.constrain(Constraint::new(place(c.left), place(c.right), c.bound)))
    }

    /// Intersects with a zone over this one's first clocks.
    #[must_use]
    pub fn intersect(&mut self, other: &Zone) -> bool {
        self.intersect_at(other, |clock| clock)
    }

    pub fn constraints(&self) -> impl Iterator<Item = Constraint> + '_ {
        let pairs = (0..self.size).flat_map(|left| (0..self.size).map(move |right| (left, right)));
        pairs
            .map(|(left, right)| Constraint::new(left, right, self.get(left, right)))
            .filter(|c| c.left != c.right && c.bound.is_finite())
    }

    /// Lets any amount of time pass.
    pub fn elapse(&mut self) {
        for clock in 1..self.size {
            self.set(clock, 0, Bound::NONE);
        }
    }

    /// Lets time pass as far as the upper bounds in `limits` allow. They must hold already.
    pub fn elapse_within(&mut self, limits: &[Constraint]) {
        debug_assert!(limits.iter().all(|&limit| limit.right == 0 && self.implies(limit)));
        for row in self.cells.chunks_exact_mut(self.size).skip(1) {
            row[0] = limits.iter().map(|limit| row[limit.left] + limit.bound).min().unwrap_or(Bound::NONE);
        }
        debug_assert!(self.is_canonical());
    }

    /// Adds `ticks` to the reading of `clock`.
    pub fn shift(&mut self, clock: usize, ticks: i64) {
        for other in (0..self.size).filter(|&other| other != clock) {
            self.set(clock, other, self.get(clock, other).shifted(ticks));
            self.set(other, clock, self.get(other, clock).shifted(-ticks));
        }
    }

    /// A zone whose clock `i + 1` copies clock `sources[i]`. Source 0 starts a clock afresh.
    pub fn select(&self, sources: &[usize]) -> Zone {
        let size = sources.len() + 1;
        let mut cells = smallvec![Bound::ZERO; size * size];
        let rows = std::iter::once(&0).chain(sources);
        for (&source, row) in rows.zip(cells.chunks_exact_mut(size)) {
            let from = &self.cells[source * self.size..][..self.size];
            row[0] = from[0];
            for (cell, &column) in row[1..].iter_mut().zip(sources) {
                *cell = from[column];
            }
        }
        Zone { size, cells }
    }

    /// Forgets all but the first `clocks` clocks.
    pub fn project(&self, clocks: usize) -> Zone {
        self.select(&(1..=clocks).collect::<SmallVec<[usize; 16]>>())
    }

    /// Adds every reading that differs from one here only by a larger `clock`.
    pub fn forget_upper(&mut self, clock: usize) {
        for other in (0..self.size).filter(|&other| other != clock) {
            self.set(clock, other, Bound::NONE);
        }
    }

    /// Adds every reading that differs from one here only by a smaller `clock`.
    pub fn forget_lower(&mut self, clock: usize) {
        for other in (0..self.size).filter(|&other| other != clock) {
            self.set(other, clock, self.get(other, 0));
        }
    }

    pub fn includes(&self, other: &Zone) -> bool {
        debug_assert_eq!(self.size, other.size);
        self.cells.iter().zip(other.cells.iter()).all(|(mine, theirs)| theirs <= mine)
    }

    /// Disjoint zones that hold what is here and not in `other`, a zone over the first clocks.
    pub fn subtract(&self, other: &Zone) -> Vec<Zone> {
        if !self.clone().intersect(other) {
            return vec![self.clone()];
        }
        let (mut rest, mut parts) = (self.clone(), Vec::new());
        for constraint in other.constraints() {
            parts.extend(rest.with(constraint.negated()));
            if !rest.constrain(constraint) {
                break;
            }
        }
        parts
    }

    /// The union, if that is convex.
    pub fn union(&self, other: &Zone) -> Option<Zone> {
        let is_apart = |(left, row): (usize, &[Bound])| {
            row.iter().enumerate().any(|(right, &bound)| bound + other.get(right, left) < Bound::below(0))
        };
        let apart = self.cells.chunks_exact(self.size).enumerate().any(is_apart);
        if apart {
            return None;
        }
        let mut hull = self.clone();
        for (mine, theirs) in hull.cells.iter_mut().zip(other.cells.iter()) {
            *mine = (*mine).max(*theirs);
        }
        let covered =
            self.constraints().all(|c| hull.with(c.negated()).is_none_or(|beyond| other.includes(&beyond)));
        covered.then_some(hull)
    }

    /// Widens by Extra+LU (Behrmann, Bouyer, Larsen and Pelánek 2006), so that searches end.
    ///
    /// `bounds[i]` holds the largest constants that clock `i + 1` must exceed or stay under in any
    /// later guard, or -1 for none. Clocks past the end of `bounds` stay exact.
    pub fn extrapolate(&mut self, bounds: &[(i64, i64)]) {
        let least: SmallVec<[i64; 32]> = (0..self.size).map(|clock| self.least(clock)).collect();
        let (mut widened, size, cells) = (false, self.size, self.cells.as_mut_slice());
        for (clock, &(lower, upper)) in (1..).zip(bounds) {
            let (most, row) = (
                if least[clock] > lower { Bound(i64::MIN) } else { Bound::at_most(lower) },
                &mut cells[clock * size..][..size],
            );
            row[clock] = Bound::NONE;
            for cell in row.iter_mut().filter(|cell| **cell > most) {
                widened |= std::mem::replace(cell, Bound::NONE).is_finite();
            }
            if least[clock] > upper {
                let floor = Bound::below(-upper).min(Bound::ZERO);
                cells.iter_mut().skip(clock).step_by(size).for_each(|cell| *cell = Bound::NONE);
                (cells[clock], widened) = (floor, true);
            }
            cells[clock * size + clock] = Bound::ZERO;
        }
        if widened {
            self.close();
        }
    }

    /// Counts in ticks that are `factor` times finer.
    pub fn refine(&mut self, factor: i64) -> Result<(), Overflow> {
        for cell in self.cells.iter_mut().filter(|cell| cell.is_finite()) {
            let ticks = cell.ticks().checked_mul(factor).ok_or(Overflow)?;
            if ticks.abs() > Bound::MOST_TICKS {
                return Err(Overflow);
            }
            *cell = Bound::new(ticks, cell.is_strict());
        }
        Ok(())
    }

    /// Fails before a run of long delays can carry a clock out of range.
    pub fn check_range(&self) -> Result<(), Overflow> {
        let fits = |bound: Bound| !bound.is_finite() || bound.ticks().abs() <= 2 * Bound::MOST_TICKS;
        let all_fit = (1..self.size).all(|clock| fits(self.get(clock, 0)) && fits(self.get(0, clock)));
        if all_fit { Ok(()) } else { Err(Overflow) }
    }

    fn close(&mut self) {
        close(&mut self.cells, self.size);
    }

    fn is_canonical(&self) -> bool {
        let mut closed = self.clone();
        closed.close();
        closed == *self
    }
}

/// Tightens every bound, after Floyd and Warshall.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512bw", "x86_64+avx2"))]
fn close(cells: &mut [Bound], size: usize) {
    let mut onward: SmallVec<[Bound; 32]> = smallvec![Bound::NONE; size];
    for via in 0..size {
        onward.copy_from_slice(&cells[via * size..][..size]);
        if onward.iter().filter(|bound| bound.is_finite()).count() == 1 {
            continue;
        }
        for row in cells.chunks_exact_mut(size) {
            let reach = row[via];
            if reach.is_finite() {
                row.iter_mut().zip(&onward).for_each(|(cell, &rest)| *cell = (*cell).min(reach + rest));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One clock between `low` and `high`; a flag makes that end open.
    fn interval(low: (i64, bool), high: (i64, bool)) -> Zone {
        let mut zone = Zone::origin(1);
        zone.elapse();
        assert!(zone.constrain(Constraint::lower(1, low.0, low.1)));
        assert!(zone.constrain(Constraint::upper(1, high.0, high.1)));
        zone
    }

    #[test]
    fn a_union_must_have_no_gap() {
        let first = interval((0, false), (1, true));
        assert_eq!(first.union(&interval((1, false), (2, false))), Some(interval((0, false), (2, false))));
        assert_eq!(first.union(&interval((1, true), (2, false))), None);
    }

    #[test]
    fn subtraction_keeps_the_open_ends() {
        let parts = interval((0, false), (3, false)).subtract(&interval((1, false), (2, true)));
        assert_eq!(parts, [interval((0, false), (1, true)), interval((2, false), (3, false))]);
    }

    #[test]
    fn a_fresh_clock_lags_by_the_time_that_had_passed() {
        let mut zone = interval((2, false), (3, false)).select(&[1, 0]);
        zone.elapse();
        assert_eq!((zone.get(1, 2), zone.get(2, 1)), (Bound::at_most(3), Bound::at_most(-2)));
    }
}
