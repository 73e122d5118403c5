//! Arithmetic and comparison.

use super::{Evaluator, Linear, Value};
use crate::halt::{Halt, Problem, Result};
use crate::syntax::{Binary, Comparison};
use crate::time::{Overflow, Time};

impl Evaluator<'_> {
    pub(super) fn arithmetic(&mut self, operator: Binary, left: &Value, right: &Value) -> Result<Value> {
        use Value::{Infinity, Number};
        let divides = matches!(operator, Binary::Divide | Binary::DivideDown | Binary::Remainder);
        let is_positive = |value: &Value| *value > Value::whole(0) && *value <= Infinity;
        let result = match (operator, left, right) {
            (_, _, Number(divisor)) if divides && divisor.is_zero() => {
                return Err(Halt::error("division by zero"));
            }
            (_, Number(left), Number(right)) => exact(operator, *left, *right).map(Number),
            (Binary::Add, Infinity, Number(_) | Infinity | Value::Linear(_))
            | (Binary::Add, Number(_) | Value::Linear(_), Infinity)
            | (Binary::Subtract, Infinity, Number(_) | Value::Linear(_)) => Ok(Infinity),
            (Binary::Multiply, Infinity, other) | (Binary::Multiply, other, Infinity)
                if is_positive(other) =>
            {
                Ok(Infinity)
            }
            (Binary::Divide, Infinity, Number(_)) if is_positive(right) => Ok(Infinity),
            (Binary::Multiply, Value::Linear(linear), Number(factor))
            | (Binary::Multiply, Number(factor), Value::Linear(linear)) => {
                linear.times(*factor).map(Linear::into_value)
            }
            (Binary::Divide, Value::Linear(linear), Number(divisor)) => {
                Time::ONE.over(*divisor).and_then(|factor| linear.times(factor)).map(Linear::into_value)
            }
            (Binary::Add, ..) => self.as_linear(left)?.plus(&self.as_linear(right)?).map(Linear::into_value),
            (Binary::Subtract, ..) => {
                self.as_linear(left)?.minus(&self.as_linear(right)?).map(Linear::into_value)
            }
            (_, Number(_), other) | (_, other, _) => return Err(self.mismatch("a finite number", other)),
        };
        result.map_err(|Overflow| too_large())
    }

    pub(super) fn as_linear(&mut self, value: &Value) -> Result<Linear> {
        match value {
            Value::Number(number) => Ok(Linear::constant(*number)),
            Value::Linear(linear) => Ok(Linear::clone(linear)),
            other => Err(self.mismatch("a finite number", other)),
        }
    }

    pub(super) fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Result<bool> {
        match comparison {
            Comparison::Equal => self.equal(left, right),
            Comparison::Unequal => Ok(!self.equal(left, right)?),
            Comparison::Less => self.precedes(&left, &right, true),
            Comparison::AtMost => self.precedes(&left, &right, false),
            Comparison::Greater => self.precedes(&right, &left, true),
            Comparison::AtLeast => self.precedes(&right, &left, false),
        }
    }

    pub(super) fn equal(&mut self, left: Value, right: Value) -> Result<bool> {
        use Value::*;
        match (&left, &right) {
            (Number(left), Number(right)) => Ok(left == right),
            (Linear(_), _) | (_, Linear(_)) => {
                Ok(self.precedes(&left, &right, false)? && self.precedes(&right, &left, false)?)
            }
            (Stream(_), Sequence(items)) | (Sequence(items), Stream(_)) => {
                let stream = if let Stream(_) = left { &left } else { &right };
                self.written_out(stream, items.len())?
                    .map_or(Ok(false), |own| self.equal(Sequence(own), Sequence(items.clone())))
            }
            (Set(one), Set(other)) => self.are_equal_sets(one, other),
            (Number(_) | Infinity, Number(_) | Infinity)
            | (Tag(_), Tag(_))
            | (Dot(_), _)
            | (_, Dot(_))
            | (Bool(_), Bool(_))
            | (Char(_), Char(_))
            | (Tuple(_), Tuple(_))
            | (Sequence(_), Sequence(_))
            | (Stream(_), Stream(_))
            | (Map(_), Map(_)) => self.canonical(left).and_then(|left| self.is_same(&left, right)),
            _ => Err(self.incomparable(&left, &right)),
        }
    }

    pub(super) fn is_same(&mut self, canonical: &Value, other: Value) -> Result<bool> {
        let other = self.canonical(other)?;
        Ok(*canonical == other || self.are_alike(canonical, &other)?)
    }

    /// Two canonical values that differ can still be equal, where they describe a set in two ways.
    pub(super) fn are_alike(&mut self, left: &Value, right: &Value) -> Result<bool> {
        if let (Value::Set(one), Value::Set(other)) = (left, right) {
            return self.are_equal_sets(one, other);
        }
        let (parts, others) = (left.contents(), right.contents());
        let is_data = |value: &Value| !matches!(value, Value::Function(_) | Value::Process(_));
        let mut is_alike =
            is_data(left) && is_data(right) && !parts.is_empty() && parts.len() == others.len();
        for (part, other) in parts.iter().zip(others) {
            is_alike = is_alike && (part == other || self.are_alike(part, other)?);
        }
        Ok(is_alike)
    }

    /// Numbers by size, sets by inclusion, sequences by prefix and tuples as in a dictionary.
    pub(super) fn precedes(&mut self, left: &Value, right: &Value, strict: bool) -> Result<bool> {
        use Value::*;
        Ok(match (left, right) {
            (Number(_) | Infinity, Number(_) | Infinity) | (Char(_), Char(_)) | (Bool(_), Bool(_)) => {
                if strict {
                    left < right
                } else {
                    left <= right
                }
            }
            (Linear(_), Infinity) => true,
            (Infinity, Linear(_)) => false,
            (Linear(_), _) | (_, Linear(_)) => {
                let difference = self.as_linear(left)?.minus(&self.as_linear(right)?)?;
                self.is_negative(difference, strict)?
            }
            (Set(smaller), Set(larger)) => {
                self.is_subset(smaller, larger)? && !(strict && self.are_equal_sets(smaller, larger)?)
            }
            (Sequence(_) | Stream(_), _) => {
                let start = self.as_sequence(left)?;
                match self.take(right, start.len() + usize::from(strict))? {
                    Some((whole, _)) => self.equal(Sequence(whole.slice(0, start.len())), Sequence(start))?,
                    None => false,
                }
            }
            (Tuple(first), Tuple(second)) | (Map(first), Map(second)) => {
                for (one, other) in first.iter().zip(second.iter()) {
                    if !self.equal(one.clone(), other.clone())? {
                        return self.precedes(one, other, true);
                    }
                }
                first.len() + usize::from(strict) <= second.len()
            }
            _ => return Err(self.incomparable(left, right)),
        })
    }

    fn incomparable(&self, left: &Value, right: &Value) -> Halt {
        let problem = Problem::new(format!("cannot compare {} with {}", self.quote(left), self.quote(right)));
        match [left, right].iter().any(|side| matches!(side, Value::Tag(_) | Value::Dot(_))) {
            true => problem.help("`.` binds more loosely than a comparison: write `(A.1) == x`").into(),
            false => problem.into(),
        }
    }
}

pub(super) fn too_large() -> Halt {
    Halt::error("the result does not fit in 64 bits")
}

fn exact(operator: Binary, left: Time, right: Time) -> Result<Time, Overflow> {
    let quotient = || match (left.denom(), right.denom()) {
        (1, 1) => Ok(Time::whole(num_integer::div_floor(left.numer(), right.numer()))),
        _ => Ok(Time::whole(left.over(right)?.floor())),
    };
    match operator {
        Binary::Add => left.plus(right),
        Binary::Subtract => left.minus(right),
        Binary::Multiply => left.times(right),
        Binary::Divide => left.over(right),
        Binary::DivideDown => quotient(),
        Binary::Remainder => left.minus(quotient()?.times(right)?),
        Binary::Concat | Binary::Compare(_) | Binary::And | Binary::Or => unreachable!("not arithmetic"),
    }
}
