//! Reads events from text: logs, and the lines of an adapter.

use super::{Evaluator, Set, Value};
use crate::halt::{Result, excerpt, suggestion};
use crate::syntax::{Binary, Collection, Expr, ExprId, Tree, Unary, parse_literal};
use crate::typing::Tag;

#[derive(Debug, PartialEq)]
pub enum Reading {
    Event(Value),
    /// On a declared channel, with fields that do not fit it. The text says how.
    Misfit(Tag, String),
    /// Not an event of the model at all. The text says why.
    Foreign(String),
}

/// The first word of an event's text.
pub fn channel_name(event: &str) -> &str {
    event.split('.').next().unwrap_or(event).trim_end()
}

/// Whether the text of an event is `start`, or that with more fields.
pub fn is_under(event: &str, start: &str) -> bool {
    event.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Evaluator<'_> {
    pub fn read_event(&mut self, text: &str) -> Result<Reading> {
        let program = self.program;
        let channel = match program.channel_named(channel_name(text)) {
            Ok(channel) => channel,
            Err(near) => {
                return Ok(Reading::Foreign(format!(
                    "`{}` is not an event of the model{}",
                    excerpt(text),
                    suggestion(near)
                )));
            }
        };
        self.fields(channel)?;
        let Some(event) = self.plain_fields(text).or_else(|| self.read_value(text)) else {
            return Ok(Reading::Misfit(
                channel,
                format!("`{}` has a field that is no value of the model", excerpt(text)),
            ));
        };
        match self.validate_event(event.atoms()) {
            Ok(()) => Ok(Reading::Event(event)),
            Err(halt) if halt.problem().is_some() => Ok(Reading::Misfit(channel, halt.message().to_owned())),
            Err(halt) => Err(halt),
        }
    }

    /// The members of a set of events, written `{a, b.1}` or `{| a |}`.
    pub fn read_events(&mut self, text: &str) -> Option<Vec<Value>> {
        let Value::Set(set) = self.read_value(text)? else { return None };
        let events = self.members(&set).ok()?;
        let fits = |event: &Value| self.validate_event(event.atoms()).is_ok();
        events.iter().all(fits).then_some(events)
    }

    /// Most events hold only names and integers, and need no parser.
    fn plain_fields(&self, text: &str) -> Option<Value> {
        let atom = |part: &str| match part.parse::<i64>() {
            Ok(number) if number != i64::MIN => Some(Value::whole(number)),
            _ => self.program.tag_named(part).map(Value::Tag),
        };
        text.split('.').map(atom).collect::<Option<Vec<_>>>().map(|atoms| Value::dotted(&atoms))
    }

    fn read_value(&mut self, text: &str) -> Option<Value> {
        let (tree, root) = parse_literal(text)?;
        self.literal(&tree, root)
    }

    fn literal(&mut self, tree: &Tree, id: ExprId) -> Option<Value> {
        let mut parts =
            tree.parts(id).into_iter().map(|part| self.literal(tree, part)).collect::<Option<Vec<_>>>()?;
        Some(match &tree[id] {
            Expr::Number(number) => Value::Number(*number),
            Expr::Bool(truth) => Value::Bool(*truth),
            Expr::Char(letter) => Value::Char(*letter),
            Expr::Text(text) => Value::text(text),
            Expr::Name(name) => match self.program.tag_named(name) {
                Some(tag) => Value::Tag(tag),
                None => Value::Bool(["False", "True"].iter().position(|word| **word == **name)? == 1),
            },
            Expr::Brackets(_) => parts.pop()?,
            Expr::Unary(Unary::Negate, _) => {
                self.arithmetic(Binary::Subtract, &Value::whole(0), &parts[0]).ok()?
            }
            Expr::Binary(Binary::Divide, ..) => self.arithmetic(Binary::Divide, &parts[0], &parts[1]).ok()?,
            Expr::Dot(_) => Value::Dot(parts.iter().flat_map(Value::atoms).cloned().collect()),
            Expr::Map(_) => self.map_of(parts.chunks(2)).ok()?,
            Expr::Tuple(_) => Value::Tuple(parts.into()),
            Expr::Collect(collection, _, statements) if statements.is_empty() => match collection {
                Collection::Set => Value::Set(Set::listed(parts)),
                Collection::Sequence => Value::sequence(parts),
                Collection::Closure => Value::Set(self.completions(parts).ok()?),
            },
            _ => return None,
        })
    }
}
