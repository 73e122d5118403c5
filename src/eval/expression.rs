//! The values of expressions.

use super::value::{Code, Sequence};
use super::{Evaluator, Set, Value};
use crate::halt::{Halt, Problem, Result};
use crate::syntax::{Binary, Collection, Expr, ExprId, Statement, Unary};
use crate::typing::{Builtin, Meaning};

impl Evaluator<'_> {
    pub(super) fn eval(&mut self, id: ExprId) -> Result<Value> {
        let value = self.eval_form(id);
        self.at(id, value)
    }

    /// Places an error that has no place yet in the user's own text.
    pub fn at<T>(&self, id: ExprId, result: Result<T>) -> Result<T> {
        result.map_err(|halt| match halt.problem() {
            Some(problem) if problem.span.is_none_or(|span| self.program.sources.is_built_in(span)) => {
                Problem { span: Some(self.program.tree.span(id)), ..problem.clone() }.into()
            }
            _ => halt,
        })
    }

    fn eval_form(&mut self, id: ExprId) -> Result<Value> {
        let program = self.program;
        Ok(match &program.tree[id] {
            Expr::Number(number) => Value::Number(*number),
            Expr::Bool(truth) => Value::Bool(*truth),
            Expr::Char(letter) => Value::Char(*letter),
            Expr::Text(text) => Value::text(text),
            Expr::Name(_) => match program.meaning(id) {
                Meaning::Local(symbol) => self.local(symbol)?,
                Meaning::Global(definition) => self.global(definition)?,
                Meaning::Tag(tag) => Value::Tag(tag),
                Meaning::Builtin(builtin) => self.builtin(builtin)?,
                Meaning::Timed(function, tock) => self.call_given(function, vec![Value::Tag(tock)])?,
                Meaning::None | Meaning::Binds(_) => unreachable!("names were resolved"),
            },
            Expr::Wildcard | Expr::Both(..) => unreachable!("patterns were told from values"),
            Expr::Brackets(inner) => self.eval(*inner)?,
            Expr::Apply(function, arguments) => {
                let function = self.eval(*function)?;
                let is_lazy = matches!(&function, Value::Function(closure) if !matches!(closure.code, Code::Builtin(_)));
                let values = if is_lazy { self.eval_lazily(arguments) } else { self.eval_all(arguments) }?;
                self.call(&function, values)?
            }
            Expr::Unary(Unary::Not, inner) => Value::Bool(!self.truth(*inner)?),
            Expr::Unary(Unary::Length, inner) => Value::whole(self.sequence(*inner)?.len() as i64),
            Expr::Unary(Unary::Flatten, inner) => {
                let ranges = self.eval(*inner)?;
                self.call_builtin(
                    if let Value::Set(_) = ranges { Builtin::UnionAll } else { Builtin::Concat },
                    vec![ranges],
                )?
            }
            Expr::Map(items) => self.eval_all(items).and_then(|items| self.map_of(items.chunks(2)))?,
            Expr::Unary(Unary::Negate, inner) => {
                let inner = self.eval(*inner)?;
                self.arithmetic(Binary::Subtract, &Value::whole(0), &inner)?
            }
            Expr::Binary(operator, left, right) => self.binary(*operator, *left, *right)?,
            Expr::Dot(parts) => self.dot(parts)?,
            Expr::Tuple(items) => Value::Tuple(self.eval_all(items)?.into()),
            Expr::Collect(collection, items, statements) => {
                self.collect_values(id, *collection, items, statements)?
            }
            Expr::Range(collection, from, to) => self.range_value(*collection, *from, *to)?,
            Expr::If(condition, yes, no) => {
                let branch = if self.truth(*condition)? { yes } else { no };
                self.eval(*branch)?
            }
            Expr::Let(_, body) => self.scoped(|this| {
                this.enter_let(id);
                this.eval(*body)
            })?,
            Expr::Lambda(..) => Value::Function(self.close(id)?),
            Expr::Process(_) => Value::Process(self.close(id)?),
        })
    }

    fn eval_all(&mut self, expressions: &[ExprId]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for &expression in expressions {
            values.push(self.eval(expression)?);
        }
        Ok(values)
    }

    /// An error in one of them is raised only if its value is used.
    pub(super) fn eval_lazily(&mut self, expressions: &[ExprId]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for &expression in expressions {
            let value = self.eval(expression);
            values.push(self.put_off(value)?);
        }
        Ok(values)
    }

    fn binary(&mut self, operator: Binary, left: ExprId, right: ExprId) -> Result<Value> {
        Ok(match operator {
            Binary::And => Value::Bool(self.truth(left)? && self.truth(right)?),
            Binary::Or => Value::Bool(self.truth(left)? || self.truth(right)?),
            Binary::Concat => {
                let (left, right) = (self.eval(left)?, self.rest_of_sequence(right)?);
                self.join(left, right)?
            }
            _ => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                match operator {
                    Binary::Compare(comparison) => Value::Bool(self.compare(comparison, left, right)?),
                    _ => self.arithmetic(operator, &left, &right)?,
                }
            }
        })
    }

    #[inline(never)]
    fn dot(&mut self, parts: &[ExprId]) -> Result<Value> {
        let mut atoms = Vec::with_capacity(parts.len() + 1);
        for &part in parts {
            let value = self.eval(part)?;
            // The sets of a type such as `Int.{0..1000000}` stay described.
            let is_type =
                matches!(atoms.first().unwrap_or(&value.atoms()[0]), Value::Set(_) | Value::Tuple(_));
            let value = if is_type && !value.is_symbolic() { value } else { self.canonical(value)? };
            atoms.extend_from_slice(value.atoms());
        }
        self.validate(&atoms)?;
        Ok(Value::Dot(atoms.into()))
    }

    #[inline(never)]
    fn collect_values(
        &mut self,
        id: ExprId,
        collection: Collection,
        items: &[ExprId],
        statements: &[Statement],
    ) -> Result<Value> {
        let mut values = Vec::new();
        match statements.split_first() {
            Some((&Statement::Generator { pattern, source }, rest)) => match self.eval(source)? {
                stream @ Value::Stream(_) if collection == Collection::Sequence => {
                    return Ok(self.drawing(id, stream));
                }
                drawn => self.draw_each((pattern, source), &drawn, &mut |this| {
                    this.gather(items, rest, &mut values)
                })?,
            },
            _ => self.gather(items, statements, &mut values)?,
        }
        if collection != Collection::Sequence {
            values = values.into_iter().map(|value| self.canonical(value)).collect::<Result<_>>()?;
        }
        Ok(match collection {
            Collection::Sequence => Value::sequence(values),
            Collection::Set => Value::Set(Set::listed(values)),
            Collection::Closure => Value::Set(self.completions(values)?),
        })
    }

    /// Adds the items of a comprehension, for each binding that the statements allow.
    pub(super) fn gather(
        &mut self,
        items: &[ExprId],
        statements: &[Statement],
        values: &mut Vec<Value>,
    ) -> Result<()> {
        self.for_each(statements, &mut |this| {
            items.iter().try_for_each(|&item| this.eval(item).map(|value| values.push(value)))?;
            if values.len().is_power_of_two() { this.reserve_list(values.len() as u64 + 1) } else { Ok(()) }
        })
    }

    #[inline(never)]
    fn range_value(&mut self, collection: Collection, from: ExprId, to: Option<ExprId>) -> Result<Value> {
        let (from, to) = (self.integer(from)?, to.map(|to| self.integer(to)).transpose()?);
        if collection == Collection::Sequence && to.is_none() {
            return Ok(self.counting(from));
        }
        let range = self.range(Some(from), to)?;
        Ok(if collection == Collection::Set {
            Value::Set(range)
        } else {
            Value::sequence(self.members(&range)?)
        })
    }

    /// Calls `visit` with each binding that the statements of a comprehension allow.
    pub(super) fn for_each(
        &mut self,
        statements: &[Statement],
        visit: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match statements.split_first() {
            None => visit(self),
            Some((&Statement::Condition(condition), rest)) => {
                if self.truth(condition)? {
                    self.for_each(rest, visit)
                } else {
                    Ok(())
                }
            }
            Some((&Statement::Generator { pattern, source }, rest)) => {
                let items = self.eval(source)?;
                self.draw_each((pattern, source), &items, &mut |this| this.for_each(rest, visit))
            }
        }
    }

    fn draw_each(
        &mut self,
        (pattern, source): (ExprId, ExprId),
        items: &Value,
        visit: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let items = match items {
            Value::Set(set) => self.members(set).map(Sequence::from),
            other => self.as_sequence(other),
        };
        for item in self.at(source, items)?.iter() {
            self.budget.tick()?;
            self.scoped(|this| if this.matches(pattern, item)? { visit(this) } else { Ok(()) })?;
        }
        Ok(())
    }

    /// Evaluates `id` and reads it with one of the `as_` methods.
    pub(super) fn eval_as<T>(&mut self, id: ExprId, read: fn(&mut Self, &Value) -> Result<T>) -> Result<T> {
        let value = self.eval(id)?;
        let read = read(self, &value);
        self.at(id, read)
    }

    pub(super) fn truth(&mut self, id: ExprId) -> Result<bool> {
        self.eval_as(id, |this, value| match value {
            Value::Bool(truth) => Ok(*truth),
            other => Err(this.mismatch("true or false", other)),
        })
    }

    fn integer(&mut self, id: ExprId) -> Result<i64> {
        self.eval_as(id, |this, value| match value {
            Value::Number(number) if number.denom() == 1 => Ok(number.numer()),
            other => Err(this.mismatch("a whole number", other)),
        })
    }

    fn sequence(&mut self, id: ExprId) -> Result<Sequence> {
        self.eval_as(id, Self::as_sequence)
    }

    pub(super) fn as_set(&mut self, value: &Value) -> Result<Set> {
        match value {
            Value::Set(set) => Ok(set.clone()),
            other => Err(self.mismatch("a set", other)),
        }
    }

    pub(super) fn mismatch(&mut self, expected: &str, found: &Value) -> Halt {
        if let Value::Linear(linear) = found {
            return self.unclocked(linear);
        }
        let problem = Problem::new(format!("expected {expected}, found {}", self.quote(found)));
        match found {
            Value::Dot(atoms) if matches!(atoms[0], Value::Bool(_)) => {
                problem.help("`.` binds more loosely than a comparison: write `x == (A.1)`").into()
            }
            Value::Function(_) => problem.help("give it its arguments in brackets").into(),
            _ => problem.into(),
        }
    }
}
