//! Watches a run's coverage, and says when its goals are met or out of reach.

use super::Bench;
use super::coverage::{Goal, Measure};
use crate::verdict::Verdict;

/// How many states are searched for what there is to cover: usually, and where the user asks.
const BRIEF_CENSUS: usize = 1_000;
pub const FULL_CENSUS: usize = 30_000;
/// A goal is given up after nothing new in this many usual runs, and three times the steps so far.
const LEAST_PATIENCE: u64 = 3;

pub struct Pursuit {
    goals: Vec<Goal>,
    has_census: bool,
    /// The items covered at the last review, and the step at which the goals' own last rose.
    gains: u64,
    covered: usize,
    gained_at: u64,
    next_review: u64,
    /// Holds the reason where a goal is out of reach.
    ending: Option<Result<(), String>>,
}

impl Pursuit {
    pub fn new(goals: &[Goal]) -> Pursuit {
        Pursuit {
            goals: goals.to_vec(),
            has_census: false,
            gains: 0,
            covered: 0,
            gained_at: 0,
            next_review: 0,
            ending: None,
        }
    }

    pub fn is_over(&self) -> bool {
        self.ending.is_some()
    }

    /// `usual` is the length of a run with no goal.
    pub fn review(&mut self, bench: &mut Bench<'_, '_>, usual: u64) {
        let (steps, gains) = (bench.run.steps, bench.coverage.as_ref().map_or(0, |coverage| coverage.gains));
        let is_stalled = steps - self.gained_at > LEAST_PATIENCE * usual.max(self.gained_at);
        if self.goals.is_empty() || steps < self.next_review || (gains == self.gains && !is_stalled) {
            return;
        }
        // A review takes longer as more is known.
        (self.gains, self.next_review) = (gains, steps + steps / 64);
        self.take_census(bench, FULL_CENSUS);
        let Some(coverage) = &bench.coverage else { return };
        let tallies: Vec<_> = self
            .goals
            .iter()
            .map(|goal| (*goal, coverage.tally(&bench.machine.eval, bench.spec, goal.measure)))
            .collect();
        let covered = tallies.iter().map(|(_, tally)| tally.covered).sum();
        let has_gained = std::mem::replace(&mut self.covered, covered) < covered;
        self.gained_at = if has_gained { steps } else { self.gained_at };
        let obstacle = |(goal, tally): &(Goal, _)| {
            let stall = (is_stalled && !has_gained).then(|| {
                format!("nothing new came in the last {} steps; the system may never make the choices that the rest needs", steps - self.gained_at)
            });
            let reason = goal.obstacle(coverage, tally).or(stall.filter(|_| !goal.is_met(tally)))?;
            Some(format!("the goal {goal} cannot be reached: {reason}"))
        };
        let is_settled = |entry: &(Goal, _)| entry.0.is_met(&entry.1) || obstacle(entry).is_some();
        if tallies.iter().all(is_settled) {
            self.ending = Some(tallies.iter().find_map(obstacle).map_or(Ok(()), Err));
        }
    }

    /// Puts the figures in the run. One that has passed without meeting its goals is inconclusive.
    pub fn conclude(&mut self, bench: &mut Bench<'_, '_>, in_full: bool, has_passed: bool) {
        self.take_census(bench, if in_full || !self.goals.is_empty() { FULL_CENSUS } else { BRIEF_CENSUS });
        let Some(coverage) = &bench.coverage else { return };
        let tallies = Measure::ALL.map(|measure| coverage.tally(&bench.machine.eval, bench.spec, measure));
        let unmet = self.goals.iter().find(|goal| !goal.is_met(&tallies[goal.measure as usize]));
        let reason = match (self.ending.take(), unmet) {
            (Some(Err(reason)), _) => Some(reason),
            (None, Some(goal)) => Some(format!("the run ended before the goal {goal} was reached")),
            _ => None,
        };
        if let Some(reason) = reason.filter(|_| has_passed) {
            bench.run.conclude(Verdict::Inconclusive, reason);
        }
        (bench.run.coverage, bench.run.lists_missed) = (tallies.into(), in_full || unmet.is_some());
    }

    fn take_census(&mut self, bench: &mut Bench<'_, '_>, most: usize) {
        if !std::mem::replace(&mut self.has_census, true)
            && let Some(coverage) = &mut bench.coverage
        {
            coverage.take_census(
                bench.machine,
                &bench.requirements,
                bench.environment.as_ref(),
                bench.relation,
                most,
            );
        }
    }
}
