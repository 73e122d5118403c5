//! Finds simple exact times that meet a set of difference constraints.

use super::search::{Branch, Fate};
use crate::halt::{Halt, Result};
use crate::time::{Bound, Constraint, Scale, Time, Zone};
use std::collections::VecDeque;

/// A clock reads the time since an instant, plus some ticks.
pub type Reading = (usize, i64);

/// Clock 0 reads zero at the instant `now`.
pub fn reading(clocks: &[Reading], clock: usize, now: usize) -> Reading {
    clock.checked_sub(1).map_or((now, 0), |index| clocks[index])
}

/// Instant 0 is time zero, and no instant is before it.
#[derive(Default)]
pub struct Schedule {
    /// `(later, earlier, bound)`: `later - earlier` is within `bound`.
    pub constraints: Vec<(usize, usize, Bound)>,
}

impl Schedule {
    pub fn require(&mut self, later: usize, earlier: usize, bound: Bound) {
        self.constraints.push((later, earlier, bound));
    }

    /// Requires constraints on `clocks` to hold at the instant `now`.
    pub fn require_all(
        &mut self,
        constraints: impl IntoIterator<Item = Constraint>,
        clocks: &[Reading],
        now: usize,
    ) {
        for Constraint { left, right, bound } in constraints {
            let (left, right) = (reading(clocks, left, now), reading(clocks, right, now));
            self.require(right.0, left.0, bound.shifted(right.1 - left.1));
        }
    }

    /// Requires the delay from `instant` to the next to lead into `branch`, and moves the anchors on.
    pub fn follow(&mut self, anchors: &mut Vec<Reading>, branch: &Branch, instant: usize) {
        self.require(instant, instant + 1, Bound::ZERO);
        anchors.push((instant, 0));
        self.require_all(branch.cell.iter().flat_map(Zone::constraints), anchors, instant + 1);
        if let Fate::Knows { anchors: rebased, .. } = &branch.fate {
            *anchors = rebased
                .iter()
                .map(|&(clock, ticks)| (anchors[clock - 1].0, anchors[clock - 1].1 + ticks))
                .collect();
        }
    }

    /// The earliest times for `count` instants. A strict bound is passed by a round amount.
    pub fn solve(&self, count: usize, scale: Scale) -> Result<Vec<Time>> {
        let earliest = self
            .earliest(count)
            .ok_or_else(|| Halt::limit("the search found a path that no choice of times fits"))?;
        let fits = |parts: i128| {
            self.constraints.iter().all(|&(later, earlier, bound)| {
                let at = |instant: usize| earliest[instant].0 * parts + i128::from(earliest[instant].1);
                at(later) - at(earlier) + i128::from(bound.is_strict()) <= i128::from(bound.ticks()) * parts
            })
        };
        let round_numbers = (0..12).flat_map(|power| [1, 2, 4].map(|lead| lead * 10i64.pow(power)));
        let parts =
            round_numbers.into_iter().find(|&parts| fits(parts.into())).ok_or(crate::time::Overflow)?;
        let times = earliest.iter().map(|&(ticks, nudges)| {
            let ticks = i64::try_from(ticks).map_err(|_| crate::time::Overflow)?;
            Ok(scale.time(ticks).plus(scale.time(nudges).over(Time::whole(parts))?)?)
        });
        times.collect()
    }

    /// Longest paths by Bellman and Ford. Each time is whole ticks, and a number of small nudges.
    fn earliest(&self, count: usize) -> Option<Vec<(i128, i64)>> {
        let mut pushes = vec![Vec::new(); count];
        for &(later, earlier, bound) in &self.constraints {
            pushes[later].push((earlier, -i128::from(bound.ticks()), i64::from(bound.is_strict())));
        }
        let (mut times, mut hops) = (vec![(0, 0); count], vec![0; count]);
        let (mut waiting, mut queued): (VecDeque<usize>, _) = ((0..count).collect(), vec![true; count]);
        while let Some(from) = waiting.pop_front() {
            queued[from] = false;
            for &(to, ticks, nudges) in &pushes[from] {
                let pushed = (times[from].0 + ticks, times[from].1 + nudges);
                if pushed > times[to] {
                    (times[to], hops[to]) = (pushed, hops[from] + 1);
                    if to == 0 || hops[to] > count {
                        return None;
                    }
                    waiting.extend((!std::mem::replace(&mut queued[to], true)).then_some(to));
                }
            }
        }
        Some(times)
    }
}
