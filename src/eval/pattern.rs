//! Pattern matching.

use super::{Evaluator, Value};
use crate::halt::{Problem, Result};
use crate::syntax::{Binary, Collection, Expr, ExprId, Tree};
use crate::typing::Meaning;

impl Evaluator<'_> {
    /// Binds the pattern's variables. After a mismatch the caller forgets those bound so far.
    pub(super) fn matches(&mut self, pattern: ExprId, value: &Value) -> Result<bool> {
        let program = self.program;
        Ok(match (&program.tree[pattern], value) {
            (Expr::Wildcard, _) => true,
            (expr, Value::Failed(problem))
                if !matches!(expr, Expr::Brackets(_))
                    && !matches!(program.meaning(pattern), Meaning::Binds(_)) =>
            {
                return Err(Problem::clone(problem).into());
            }
            (Expr::Collect(..) | Expr::Text(_), Value::Stream(_)) => {
                let items = self.written_out(value, program.tree.fixed_length(pattern).unwrap_or(0))?;
                items.map_or(Ok(false), |items| self.matches(pattern, &Value::Sequence(items)))?
            }
            (Expr::Name(_), _) => match program.meaning(pattern) {
                Meaning::Binds(symbol) => {
                    self.bind(symbol, value.clone());
                    true
                }
                Meaning::Tag(tag) => *value == Value::Tag(tag),
                _ => self.eval(pattern)? == *value,
            },
            (Expr::Brackets(inner), _) => self.matches(*inner, value)?,
            (Expr::Both(first, second), _) => self.matches(*first, value)? && self.matches(*second, value)?,
            (Expr::Number(_) | Expr::Unary(..), Value::Linear(_)) => {
                let literal = self.eval(pattern)?;
                self.equal(literal, value.clone())?
            }
            (Expr::Number(_) | Expr::Unary(..) | Expr::Bool(_) | Expr::Char(_) | Expr::Text(_), _) => {
                self.eval(pattern)? == *value
            }
            (Expr::Tuple(patterns), Value::Tuple(items)) => self.all_match(patterns, items)?,
            (Expr::Collect(Collection::Sequence, patterns, _), Value::Sequence(items)) => {
                self.all_match(patterns, items)?
            }
            (Expr::Collect(Collection::Set, patterns, _), Value::Set(set)) if patterns.is_empty() => {
                self.is_empty(set)?
            }
            (Expr::Collect(Collection::Set, patterns, _), Value::Set(set)) if !set.is_surely_endless() => {
                self.require_size(set)?;
                let members = self.members(set)?;
                self.all_match(patterns, &members)?
            }
            (Expr::Binary(Binary::Concat, front, back), _) => {
                let matched = self.halves_match(*front, *back, value);
                self.at(pattern, matched)?
            }
            (Expr::Dot(_), _) => self.fields_match(&dotted_parts(&program.tree, pattern), value.atoms())?,
            _ => false,
        })
    }

    pub(super) fn all_match(&mut self, patterns: &[ExprId], values: &[Value]) -> Result<bool> {
        if patterns.len() != values.len() {
            return Ok(false);
        }
        for (&pattern, value) in patterns.iter().zip(values) {
            if !self.matches(pattern, value)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn halves_match(&mut self, front: ExprId, back: ExprId, items: &Value) -> Result<bool> {
        let tree = &self.program.tree;
        let cut = match tree.fixed_length(front) {
            None => self.as_sequence(items)?.len().checked_sub(tree.fixed_length(back).unwrap_or(0)),
            known => known,
        };
        let Some((first, rest)) = cut.map(|cut| self.take(items, cut)).transpose()?.flatten() else {
            return Ok(false);
        };
        Ok(self.matches(front, &Value::Sequence(first))? && self.matches(back, &rest)?)
    }

    /// A constant takes one atom, the last part takes the rest, and any other takes a whole field.
    fn fields_match(&mut self, parts: &[ExprId], mut atoms: &[Value]) -> Result<bool> {
        for (index, &part) in parts.iter().enumerate() {
            if atoms.is_empty() {
                return Ok(false);
            }
            let taken = match self.program.meaning(part) {
                _ if index + 1 == parts.len() => atoms.len(),
                Meaning::Tag(_) => 1,
                _ => self.fields_length(atoms, field_count(&self.program.tree, part))?,
            };
            if !self.matches(part, &Value::dotted(&atoms[..taken]))? {
                return Ok(false);
            }
            atoms = &atoms[taken..];
        }
        Ok(true)
    }

    /// The number of atoms in the first `count` fields, or all of them.
    fn fields_length(&mut self, atoms: &[Value], count: usize) -> Result<usize> {
        (0..count).try_fold(0, |taken, _| {
            Ok(self.first_value(&atoms[taken..])?.map_or(atoms.len(), |end| taken + end))
        })
    }
}

pub(super) fn dotted_parts(tree: &Tree, pattern: ExprId) -> Vec<ExprId> {
    match &tree[tree.bare(pattern)] {
        Expr::Dot(parts) => parts.iter().flat_map(|&part| dotted_parts(tree, part)).collect(),
        _ => vec![tree.bare(pattern)],
    }
}

/// `p @@ q` spans as many fields as the longer of the two.
fn field_count(tree: &Tree, pattern: ExprId) -> usize {
    match &tree[tree.bare(pattern)] {
        Expr::Both(first, second) => field_count(tree, *first).max(field_count(tree, *second)),
        Expr::Dot(parts) => parts.iter().map(|&part| field_count(tree, part)).sum(),
        _ => 1,
    }
}
