//! Steps through a process by hand. It follows every state that the process may be in.

use crate::halt::{Halt, Result, Span};
use crate::machine::{Machine, Requirement};
use crate::syntax::{ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::{Entry, Fact};
use crate::track::{Judge, Offered, Prospect, Ruling};

/// A step that takes more states than this is given up.
const MOST_EFFORT: usize = 1_000_000;

pub struct Explorer<'p> {
    pub machine: Machine<'p>,
    requirements: Vec<Requirement>,
    relation: TimedRelation,
    judge: Judge,
    /// Each wait is an `@end`.
    steps: Vec<Entry>,
}

pub struct Situation {
    pub now: Time,
    /// Its offers are in the order of their first times, and then of the model.
    pub prospect: Prospect,
    /// For each offer: whether it is possible now, but not in every state.
    pub is_unsure: Vec<bool>,
    pub spans: Vec<Span>,
}

/// An entry that the process cannot do.
pub struct Obstacle {
    pub entry: Entry,
    pub reason: String,
}

impl<'p> Explorer<'p> {
    pub fn new(mut machine: Machine<'p>, process: ExprId, outputs_are_due: bool) -> Result<Explorer<'p>> {
        machine.for_testing(TimedRelation::Failures);
        let relation = TimedRelation::finest(outputs_are_due);
        let requirements = machine.specification(process, relation)?;
        let judge = Judge::new(&mut machine, &requirements, relation, Time::ZERO, Default::default())?;
        let mut explorer = Explorer { machine, requirements, relation, judge, steps: Vec::new() };
        explorer.restart(Vec::new()).map(|_| explorer)
    }

    pub fn now(&self) -> Time {
        self.steps.iter().map(|step| step.from).max().unwrap_or_default()
    }

    pub fn trace(&self) -> impl Iterator<Item = &Entry> {
        let is_kept =
            |(place, step): &(usize, &Entry)| step.fact != Fact::End || place + 1 == self.steps.len();
        self.steps.iter().enumerate().filter(is_kept).map(|(_, step)| step)
    }

    pub fn situation(&mut self) -> Result<Situation> {
        let (now, machine) = (self.now(), &mut self.machine);
        let forecasts = self.judge.forecasts(machine)?;
        let mut prospect = Prospect::new(machine, &self.requirements, &forecasts)?;
        prospect.offers.sort_by_cached_key(|(offer, stays)| (stays[0].low, offer.start(machine).cloned()));
        let is_unsure = prospect.offers.iter().map(|(offer, stays)| match offer {
            Offered::Listed(label)
                if stays[0].low == (now, false)
                    && machine.direction(*label) == Some(crate::syntax::Direction::Input) =>
            {
                Ok(!self.judge.is_specified(machine, *label, now, now, false)?)
            }
            _ => Ok(false),
        });
        let is_unsure = is_unsure.collect::<Result<_>>()?;
        let spans = forecasts.iter().flat_map(|forecast| forecast.spans(machine, |_| true)).collect();
        Ok(Situation { now, prospect, is_unsure, spans })
    }

    /// Takes as many of the entries as it can.
    pub fn take(&mut self, entries: Vec<Entry>) -> Result<Option<Obstacle>> {
        if let Some(early) = entries.first().filter(|first| first.to < self.now()) {
            return Err(Halt::error(format!("the time {} has passed; it is {}", early.to, self.now())));
        }
        let judged = self.judge_all(entries);
        if !matches!(judged, Ok(None)) {
            self.undo(0)?;
        }
        judged
    }

    /// Returns how many steps it took back.
    pub fn undo(&mut self, count: usize) -> Result<usize> {
        let count = count.min(self.steps.len());
        self.restart(self.steps[..self.steps.len() - count].to_vec()).map(|_| count)
    }

    /// Starts afresh, with as much of this trace as it can take.
    pub fn load(&mut self, trace: Vec<Entry>) -> Result<Option<Obstacle>> {
        let before = self.steps.clone();
        match self.restart(trace) {
            Ok(None) => Ok(None),
            Ok(obstacle) => self.undo(0).map(|_| obstacle),
            Err(halt) => self.restart(before).and(Err(halt)),
        }
    }

    fn restart(&mut self, mut trace: Vec<Entry>) -> Result<Option<Obstacle>> {
        self.steps = trace
            .drain(..usize::from(trace.first().is_some_and(|first| first.fact == Fact::Start)))
            .collect();
        let start = self.steps.first().map(|start| (start.from, start.to)).unwrap_or_default();
        self.judge = Judge::new(&mut self.machine, &self.requirements, self.relation, Time::ZERO, start)?;
        self.judge.limit_effort(MOST_EFFORT);
        self.judge.wait_until(&mut self.machine, start.0)?;
        self.judge_all(trace)
    }

    /// After an obstacle the judge is spent, and `steps` has what came before.
    fn judge_all(&mut self, entries: Vec<Entry>) -> Result<Option<Obstacle>> {
        let horizons = crate::trace::horizons(&entries);
        let is_settled = self.steps.iter().chain(&entries).all(Entry::is_exact);
        for (entry, horizon) in entries.into_iter().zip(horizons) {
            self.judge.tidy(&mut self.machine)?;
            if let Ruling::Fails(complaint) =
                self.judge.take(&mut self.machine, &entry, self.steps.len(), horizon, is_settled)?
            {
                return Ok(Some(Obstacle {
                    entry,
                    reason: complaint.impossible.map_or(complaint.reason, |problem| problem.message),
                }));
            }
            self.steps.push(entry);
        }
        Ok(None)
    }
}
