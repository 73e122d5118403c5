//! Measured times whose values are not known, and sums of them.
//!
//! The `u` of `a@u` is usually a variable that lies in an interval. A comparison that the interval
//! does not settle stops evaluation with a question. The machine then splits the interval, or a
//! solver search assumes each answer in turn.

use super::{Evaluator, Value};
use crate::halt::{Halt, Result, Retry};
use crate::time::{Overflow, Time};
use std::rc::Rc;

/// Each end is a time, and whether that end is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Interval {
    pub low: (Time, bool),
    pub high: Option<(Time, bool)>,
}

impl Interval {
    pub const ANY: Interval = Interval { low: (Time::ZERO, false), high: None };

    /// What the two have in common, if anything.
    pub fn meet(self, other: Interval) -> Option<Interval> {
        let low = self.low.max(other.low);
        let high = self.high.into_iter().chain(other.high).min_by_key(|&(time, open)| (time, !open));
        high.is_none_or(|high| low.0 < high.0 || (low.0 == high.0 && !low.1 && !high.1))
            .then_some(Interval { low, high })
    }

    pub fn shifted(self, delay: Time) -> Result<Interval, Overflow> {
        let end = |(time, open): (Time, bool)| Ok((time.plus(delay)?, open));
        Ok(Interval { low: end(self.low)?, high: self.high.map(end).transpose()? })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    /// The time measured by the prefix numbered `site`. `slot` tells it from others in its process.
    Measured { slot: u32, site: u32, range: Interval },
    /// An unknown of a solver search.
    Unknown(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Linear {
    /// Sorted by variable, with no zero factor.
    pub terms: Vec<(Variable, Time)>,
    pub constant: Time,
}

impl Linear {
    pub fn constant(constant: Time) -> Linear {
        Linear { terms: Vec::new(), constant }
    }

    pub fn variable(variable: Variable) -> Linear {
        Linear { terms: vec![(variable, Time::ONE)], constant: Time::ZERO }
    }

    pub fn into_value(self) -> Value {
        if self.terms.is_empty() { Value::Number(self.constant) } else { Value::Linear(Rc::new(self)) }
    }

    pub fn times(&self, factor: Time) -> Result<Linear, Overflow> {
        let terms = self
            .terms
            .iter()
            .filter(|_| !factor.is_zero())
            .map(|&(variable, own)| Ok((variable, own.times(factor)?)));
        Ok(Linear { terms: terms.collect::<Result<_, _>>()?, constant: self.constant.times(factor)? })
    }

    pub fn plus(&self, other: &Linear) -> Result<Linear, Overflow> {
        let mut terms = self.terms.clone();
        for &(variable, factor) in &other.terms {
            match terms.binary_search_by_key(&variable, |term| term.0) {
                Ok(at) => terms[at].1 = terms[at].1.plus(factor)?,
                Err(at) => terms.insert(at, (variable, factor)),
            }
        }
        terms.retain(|term| !term.1.is_zero());
        Ok(Linear { terms, constant: self.constant.plus(other.constant)? })
    }

    pub fn minus(&self, other: &Linear) -> Result<Linear, Overflow> {
        self.plus(&other.times(-Time::ONE)?)
    }

    /// The greatest value over the variables' intervals, and whether it is only approached.
    fn greatest(&self) -> Result<Option<(Time, bool)>, Overflow> {
        let mut greatest = (self.constant, false);
        for &(variable, factor) in &self.terms {
            let Variable::Measured { range, .. } = variable else { return Ok(None) };
            let Some((end, open)) = (if factor.is_negative() { Some(range.low) } else { range.high }) else {
                return Ok(None);
            };
            greatest = (greatest.0.plus(end.times(factor)?)?, greatest.1 || open);
        }
        Ok(Some(greatest))
    }
}

/// `sum < 0`, or `sum <= 0` where not strict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub sum: Linear,
    pub strict: bool,
}

impl Condition {
    pub fn negated(&self) -> Result<Condition, Overflow> {
        Ok(Condition { sum: self.sum.times(-Time::ONE)?, strict: !self.strict })
    }

    pub fn always_holds(&self) -> Result<bool, Overflow> {
        let holds =
            |(most, open): (Time, bool)| most.is_negative() || (most.is_zero() && (open || !self.strict));
        Ok(self.sum.greatest()?.is_some_and(holds))
    }
}

/// How the evaluator and its caller talk about measured times.
#[derive(Debug, Default)]
pub struct Enquiry {
    /// What the caller takes to be true.
    pub assumptions: Vec<Condition>,
    /// Counts the answers drawn from assumptions. A result that needed one must not be cached.
    pub answers_assumed: u64,
    /// What stopped evaluation with [`Retry::Undecided`] or [`Retry::Unclocked`].
    pub question: Option<Condition>,
}

impl Evaluator<'_> {
    pub(super) fn is_negative(&mut self, sum: Linear, strict: bool) -> Result<bool> {
        let condition = Condition { sum, strict };
        let negation = condition.negated()?;
        for (case, answer) in [(&condition, true), (&negation, false)] {
            if case.always_holds()? {
                return Ok(answer);
            }
            if self.enquiry.assumptions.contains(case) {
                self.enquiry.answers_assumed += 1;
                return Ok(answer);
            }
        }
        self.enquiry.question = Some(condition);
        Err(Retry::Undecided.into())
    }

    /// Stops evaluation, because it needs the exact value of `sum`.
    pub fn unclocked(&mut self, sum: &Linear) -> Halt {
        self.enquiry.question = Some(Condition { sum: sum.clone(), strict: false });
        Retry::Unclocked.into()
    }
}
