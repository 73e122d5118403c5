//! Sequences that are worked out as far as they are used, and so may be endless.
//!
//! One starts at `<n..>`, or at a `^` whose right side is a recursive call. It is written out when it
//! is compared or put in a set or an event, and when a process keeps it and it turns out to be short.

use super::evaluator::Memo;
use super::value::Sequence;
use super::{Evaluator, Value};
use crate::halt::{Halt, Result};
use crate::syntax::{Binary, Expr, ExprId, Statement};
use crate::typing::Symbol;
use std::cell::RefCell;
use std::rc::Rc;

/// A process keeps a longer one as it is, and two of those are equal only if they are one object.
const LONGEST_KEPT: usize = 2_048;
const LONGEST_WRITTEN_OUT: usize = 1 << 22;
const COUNTED_AT_ONCE: i64 = 64;

#[derive(Clone, Debug)]
pub struct Stream(u64, Rc<RefCell<State>>);

/// Some first members, at least one, and the rest.
type Split = Option<(Sequence, Value)>;
type Frame = Vec<(Symbol, Memo<Value>)>;

#[derive(Clone, Debug)]
enum State {
    Known(Split),
    Working,
    Counting(i64),
    Expression(Frame, ExprId),
    Joining(Value, Value),
    /// A comprehension, with what is left of its first generator.
    Drawing(Frame, ExprId, Value),
}

impl PartialEq for Stream {
    fn eq(&self, other: &Stream) -> bool {
        self.0 == other.0
    }
}

impl Eq for Stream {}

impl std::hash::Hash for Stream {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.0);
    }
}

impl Stream {
    pub fn serial(&self) -> u64 {
        self.0
    }
}

impl Evaluator<'_> {
    fn stream(&mut self, state: State) -> Value {
        self.streams += 1;
        Value::Stream(Stream(self.streams, Rc::new(RefCell::new(state))))
    }

    pub(super) fn counting(&mut self, from: i64) -> Value {
        self.stream(State::Counting(from))
    }

    pub(super) fn drawing(&mut self, comprehension: ExprId, source: Value) -> Value {
        self.stream(State::Drawing(self.frame_copy(), comprehension, source))
    }

    /// The right side of a `^`.
    pub(super) fn rest_of_sequence(&mut self, id: ExprId) -> Result<Value> {
        if self.may_be_endless(id) {
            Ok(self.stream(State::Expression(self.frame_copy(), id)))
        } else {
            self.eval(id)
        }
    }

    fn may_be_endless(&self, id: ExprId) -> bool {
        match &self.program.tree[id] {
            Expr::Brackets(inner) | Expr::Let(_, inner) => self.may_be_endless(*inner),
            Expr::If(_, one, other) | Expr::Binary(Binary::Concat, one, other) => {
                self.may_be_endless(*one) || self.may_be_endless(*other)
            }
            Expr::Apply(function, arguments) => {
                [function].into_iter().chain(arguments).any(|&part| self.may_be_endless(part))
            }
            Expr::Collect(_, _, statements) => {
                matches!(statements.first(), Some(Statement::Generator { source, .. }) if self.may_be_endless(*source))
            }
            _ => self.program.referent(id).is_some_and(|id| self.program.definition(id).is_recursive),
        }
    }

    pub(super) fn join(&mut self, front: Value, back: Value) -> Result<Value> {
        Ok(match (front, back) {
            (Value::Sequence(empty), only) | (only, Value::Sequence(empty)) if empty.is_empty() => only,
            (Value::Sequence(front), Value::Sequence(back)) => {
                self.reserve_list((front.len() + back.len()) as u64)?;
                Value::sequence([&front[..], &back].concat())
            }
            (Value::Sequence(front), back) => self.stream(State::Known(Some((front, back)))),
            (front, back) => self.stream(State::Joining(front, back)),
        })
    }

    fn split(&mut self, value: &Value) -> Result<Split> {
        let cell = match value {
            Value::Stream(stream) => &stream.1,
            Value::Sequence(items) => {
                return Ok((!items.is_empty()).then(|| (items.clone(), Value::Sequence(items.slice(0, 0)))));
            }
            other => return Err(self.mismatch("a sequence", other)),
        };
        if let State::Known(split) = &*cell.borrow() {
            return Ok(split.clone());
        }
        let mut state = cell.replace(State::Working);
        let split = self.in_frame(&[], &[], |this| this.work(&mut state));
        cell.replace(split.clone().map_or(state, State::Known));
        split
    }

    /// What it has got through is dropped from `state`, so that a long search takes no memory.
    fn work(&mut self, state: &mut State) -> Result<Split> {
        match state {
            State::Known(split) => Ok(split.clone()),
            State::Working => Err(Halt::error("this sequence needs its own next member to find it")),
            State::Counting(from) => {
                let end = from.checked_add(COUNTED_AT_ONCE).ok_or_else(super::number::too_large)?;
                Ok(Some(((*from..end).map(Value::whole).collect::<Vec<_>>().into(), self.counting(end))))
            }
            State::Expression(frame, id) => {
                self.bindings.extend_from_slice(frame);
                let value = self.eval(*id)?;
                self.split(&value)
            }
            State::Joining(front, back) => match self.split(front)? {
                Some((first, rest)) => Ok(Some((first, self.join(rest, back.clone())?))),
                None => self.split(back),
            },
            State::Drawing(frame, id, source) => {
                let Expr::Collect(_, items, statements) = &self.program.tree[*id] else {
                    unreachable!("only a comprehension draws")
                };
                let Statement::Generator { pattern, .. } = statements[0] else {
                    unreachable!("it starts with a generator")
                };
                let mut values = Vec::new();
                self.bindings.extend_from_slice(frame);
                while values.is_empty() {
                    self.budget.tick()?;
                    let Some((first, rest)) = self.take(source, 1)? else { return Ok(None) };
                    self.scoped(|this| match this.matches(pattern, &first[0])? {
                        true => this.gather(items, &statements[1..], &mut values),
                        false => Ok(()),
                    })?;
                    *source = rest;
                }
                Ok(Some((values.into(), self.drawing(*id, source.clone()))))
            }
        }
    }

    /// The first `count` members of a sequence and the rest, unless it is shorter.
    pub(super) fn take(&mut self, value: &Value, count: usize) -> Result<Option<(Sequence, Value)>> {
        if let Value::Sequence(items) = value {
            return Ok((count <= items.len())
                .then(|| (items.slice(0, count), Value::Sequence(items.slice(count, items.len())))));
        }
        let (mut taken, mut rest) = (Vec::new(), value.clone());
        while taken.len() < count {
            let Some((first, later)) = self.split(&rest)? else { return Ok(None) };
            let wanted = first.len().min(count - taken.len());
            taken.extend_from_slice(&first[..wanted]);
            rest = self.join(Value::Sequence(first.slice(wanted, first.len())), later)?;
        }
        Ok(Some((taken.into(), rest)))
    }

    /// All its members, unless there are more than `most`.
    pub(super) fn written_out(&mut self, value: &Value, most: usize) -> Result<Option<Sequence>> {
        let (mut all, mut rest) = (Vec::new(), value.clone());
        while let Some((first, later)) = self.split(&rest)? {
            all.extend_from_slice(&first);
            if all.len() > most {
                return Ok(None);
            }
            rest = later;
        }
        Ok(Some(all.into()))
    }

    pub(super) fn as_sequence(&mut self, value: &Value) -> Result<Sequence> {
        match value {
            Value::Sequence(items) => Ok(items.clone()),
            other => self.written_out(other, LONGEST_WRITTEN_OUT)?.ok_or_else(|| {
                Halt::error(format!("this needs the whole of a sequence that is still going after {LONGEST_WRITTEN_OUT} members"))
            }),
        }
    }

    /// The form in which a process keeps a value, so that equal states look alike.
    pub(super) fn settled(&mut self, value: Value) -> Result<Value> {
        match &value {
            _ if !value.has_stream() => Ok(value),
            Value::Stream(_) => match self.written_out(&value, LONGEST_KEPT) {
                Ok(Some(items)) => self.settled(Value::Sequence(items)),
                Err(halt) if halt.problem().is_none() => Err(halt),
                _ => Ok(value),
            },
            _ => value.with_contents(|item| self.settled(item.clone())),
        }
    }
}
