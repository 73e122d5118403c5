//! Time variables: `a@u -> P`.
//!
//! The prefix has a clock. Before its edges are used, the states that hold `u` are explored to see
//! how they use it. Each comparison with a constant cuts the clock's range, and `a` gets one edge
//! for each piece. A delay `c - u` that starts at that instant takes the clock over. Any other use
//! makes the prefix exact: its edge leads to a state that must be told the reading.

use super::behaviour::Timing;
use super::rules::{Probe, Steps, take_over};
use super::{Carry, Clock, Edge, Guard, Label, Machine, Places};
use crate::eval::{Closure, Interval, Linear, Op, Term, Value, Variable};
use crate::halt::{Halt, Result, Retry};
use crate::time::Time;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::rc::Rc;

/// Past these, measuring exactly is the better plan.
const MOST_CUTS: usize = 512;
const MOST_STATES_EXPLORED: usize = 50_000;

#[derive(Default)]
pub(super) struct Stopwatches {
    /// By prefix, with the measured times among its values blanked out.
    plans: IndexMap<Rc<Closure>, Plan, FxBuildHasher>,
    /// While exploring: the states cached since, which a change of plan makes stale.
    exploring: Option<Vec<Term>>,
    all_exact: bool,
}

#[derive(Clone, Default)]
struct Plan {
    /// Sorted. The flag says that the time itself belongs to the piece below.
    cuts: Vec<(Time, bool)>,
    exact: bool,
}

impl Stopwatches {
    pub fn note_cached(&mut self, term: &Term) {
        if let Some(cached) = &mut self.exploring {
            cached.push(term.clone());
        }
    }

    pub fn forget(&mut self) {
        self.plans = IndexMap::default();
    }
}

impl Plan {
    fn ceiling(&self) -> Option<Time> {
        self.cuts.last().map(|cut| cut.0)
    }

    fn pieces(&self) -> impl Iterator<Item = Interval> + '_ {
        let lows = std::iter::once((Time::ZERO, false)).chain(self.cuts.iter().copied());
        let highs = self.cuts.iter().map(|&(time, below)| Some((time, !below))).chain([None]);
        lows.zip(highs).map(|(low, high)| Interval { low, high })
    }
}

fn watch(ceiling: Option<Time>, exact: bool) -> Vec<Clock> {
    vec![Clock { lower: ceiling, upper: ceiling, exact, ..Clock::default() }]
}

impl Machine<'_> {
    /// For a solver search, which puts its own unknowns in every `u`.
    pub fn measure_all_exactly(&mut self) {
        self.stopwatches.all_exact = true;
    }

    pub(super) fn stamped_prefix(&mut self, closure: &Rc<Closure>, probe: &Probe) -> Result<Steps> {
        let blanked = closure
            .values
            .iter()
            .map(|value| if value.is_symbolic() { Value::Infinity } else { value.clone() });
        let entry = self.stopwatches.plans.entry(Closure::new(closure.code, blanked.collect()));
        let site = entry.index();
        entry.or_default().exact |= self.stopwatches.all_exact;
        if self.stopwatches.exploring.is_some() || self.stopwatches.all_exact {
            return self.planned_steps(closure, site, probe);
        }
        loop {
            self.stopwatches.exploring = Some(Vec::new());
            let steps = self
                .planned_steps(closure, site, probe)
                .and_then(|steps| self.explore(&steps.edges).map(|()| steps));
            let cached = self.stopwatches.exploring.take().unwrap_or_default();
            let Err(halt) = &steps else { return steps };
            cached.iter().for_each(|term| drop(self.behaviours.remove(term)));
            if !self.learn(halt)? {
                return steps;
            }
        }
    }

    fn planned_steps(&mut self, closure: &Closure, site: usize, probe: &Probe) -> Result<Steps> {
        let offers = self.eval.offers(closure, self.probed_event(probe).as_ref())?;
        let position = offers.stamp.expect("a stamped prefix uses its variable");
        self.stopwatches.plans[site].exact |= !offers.open.is_empty();
        let plan = self.stopwatches.plans[site].clone();
        let places = self.place(Some(self.program().tree.span(offers.place)));
        let used = variables(&closure.values);
        let slot = (0..)
            .find(|slot| {
                !used.iter().any(|v| matches!(v, Variable::Measured { slot: taken, .. } if taken == slot))
            })
            .unwrap_or(0);
        let mut edges = Vec::new();
        for offer in &offers.listed {
            let label = self.label(&offer.event);
            if plan.exact {
                let target = self.eval.term(Op::Measuring { next: offer.next.clone(), position }, &[])?;
                let mut timing = Timing::default();
                timing.keep(0..1);
                edges.push(Edge { label, target, places, timed: false, timing: timing.shared() });
                continue;
            }
            for range in plan.pieces() {
                let value = match range.high {
                    Some((end, _)) if end == range.low.0 => Value::Number(end),
                    _ => Linear::variable(Variable::Measured { slot, site: site as u32, range }).into_value(),
                };
                let ends =
                    [(Some(range.low).filter(|&low| low != Interval::ANY.low), false), (range.high, true)];
                let guards = ends.into_iter().filter_map(|(end, upper)| {
                    end.map(|(bound, strict)| Guard { clock: 0, bound, upper, strict })
                });
                let timing = Timing { guards: guards.collect(), ..Timing::default() };
                let edge = self.start(label, &offer.next.with_value(position, value), timing, places)?;
                edges.push(self.hand_over(edge, slot, plan.ceiling())?);
            }
        }
        Ok(Steps { edges, open: offers.open, clocks: watch(plan.ceiling(), plan.exact) })
    }

    /// Gives clock 0 to the timers that start from the variable in `slot`, and keeps it running
    /// for any that may yet start at this instant.
    fn hand_over(&mut self, mut edge: Edge, slot: u32, ceiling: Option<Time>) -> Result<Edge> {
        let mut timing = edge.timing.as_deref().cloned().unwrap_or_default();
        for carry in &mut timing.carry {
            if matches!(carry, Carry::From(start) if matches!(start.terms[..], [(Variable::Measured { slot: own, .. }, Time::ONE)] if own == slot))
            {
                *carry = Carry::Kept(0);
            }
        }
        if edge.target.symbolic {
            edge.target = self.eval.term(Op::Stopwatch { slot, ceiling }, &[edge.target])?;
            timing.carry.insert(0, Carry::Kept(0));
        }
        Ok(Edge { timing: timing.shared(), ..edge })
    }

    pub(super) fn stopwatch(
        &mut self,
        term: &Term,
        slot: u32,
        ceiling: Option<Time>,
        probe: &Probe,
    ) -> Result<Steps> {
        let inner = self.behaviour(&term.operands[0])?;
        let mut edges = Vec::new();
        for edge in self.operand_edges(term, 0, probe)?.iter() {
            // Once time can pass, the clock has stopped showing `u`.
            edges.push(if inner.urgent {
                self.hand_over(take_over(edge, 1), slot, ceiling)?
            } else {
                take_over(edge, 1)
            });
        }
        Ok(Steps { edges, open: inner.open.to_vec(), clocks: watch(ceiling.filter(|_| inner.urgent), false) })
    }

    pub(super) fn measuring(&mut self, next: &Closure, position: usize, probe: &Probe) -> Result<Steps> {
        let mut steps = Steps { clocks: watch(None, true), ..Steps::default() };
        if let Probe::Reading(reading) = probe {
            let next = next.with_value(position, reading.clone());
            steps.edges.push(self.start(Label::HIDDEN, &next, Timing::default(), Places::default())?);
        }
        Ok(steps)
    }

    /// Visits the states that hold a measured time, until one needs more than the plans give.
    fn explore(&mut self, first: &[Edge]) -> Result<()> {
        let (mut seen, mut waiting) = (FxHashSet::default(), first.to_vec());
        while let Some(edge) = waiting.pop() {
            if let Some(Carry::From(start)) =
                edge.carry().iter().find(|carry| matches!(carry, Carry::From(_)))
            {
                return Err(self.eval.unclocked(start));
            }
            if !edge.target.symbolic || !seen.insert(edge.target.clone()) {
                continue;
            }
            match self.behaviour(&edge.target) {
                Ok(next)
                    if next.open.is_empty()
                        && next.reading.is_none()
                        && seen.len() <= MOST_STATES_EXPLORED =>
                {
                    waiting.extend_from_slice(&next.edges);
                }
                Ok(_) => {
                    let terms = edge
                        .target
                        .closures()
                        .iter()
                        .flat_map(|closure| variables(&closure.values))
                        .map(|v| (v, Time::ONE))
                        .collect();
                    return Err(self.eval.unclocked(&Linear { terms, constant: Time::ZERO }));
                }
                // The error is raised again if that state is ever reached.
                Err(halt) if halt.problem().is_some() => {}
                Err(halt) => return Err(halt),
            }
        }
        Ok(())
    }

    /// Changes the plans so that `halt` does not recur, if that can be done.
    fn learn(&mut self, halt: &Halt) -> Result<bool> {
        let (Some(retry @ (Retry::Undecided | Retry::Unclocked)), Some(question)) =
            (halt.retry(), self.eval.enquiry.question.take())
        else {
            return Ok(false);
        };
        let mut learned = false;
        for &(variable, factor) in &question.sum.terms {
            let Variable::Measured { site, .. } = variable else { continue };
            let Some((_, plan)) = self.stopwatches.plans.get_index_mut(site as usize) else { continue };
            if retry == Retry::Undecided && question.sum.terms.len() == 1 && plan.cuts.len() < MOST_CUTS {
                let cut = ((-question.sum.constant).over(factor)?, question.strict == factor.is_negative());
                if let Err(at) = plan.cuts.binary_search(&cut) {
                    plan.cuts.insert(at, cut);
                    learned = true;
                }
            } else {
                learned |= !std::mem::replace(&mut plan.exact, true);
            }
        }
        Ok(learned)
    }
}

fn variables(values: &[Value]) -> Vec<Variable> {
    let of_one = |value: &Value| match value {
        Value::Linear(linear) => linear.terms.iter().map(|term| term.0).collect(),
        other => variables(other.contents()),
    };
    values.iter().filter(|value| value.is_symbolic()).flat_map(of_one).collect()
}
