//! What the grammar's actions call.

use super::*;
use crate::halt::{Problem, Span};

pub struct Builder<'t> {
    pub tree: &'t mut Tree,
    pub file: u32,
    pub dialect: Dialect,
}

pub enum Parsed {
    Script(Vec<Declaration>),
    Expression(ExprId),
    Assertion(Assertion),
}

/// What stands between the brackets of a set or a sequence.
pub enum Members {
    Listed(Vec<ExprId>, Vec<Statement>),
    Range(ExprId, Option<ExprId>),
}

impl Members {
    pub fn within(self, brackets: Collection) -> Expr {
        match self {
            Members::Listed(items, statements) => Expr::Collect(brackets, items, statements),
            Members::Range(from, to) => Expr::Range(brackets, from, to),
        }
    }
}

impl Builder<'_> {
    pub fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    pub fn add(&mut self, start: usize, end: usize, expr: Expr) -> ExprId {
        self.tree.add(expr, self.span(start, end))
    }

    pub fn process(&mut self, start: usize, end: usize, process: Process) -> ExprId {
        self.add(start, end, Expr::Process(process))
    }

    pub fn division(&self) -> Binary {
        match self.dialect {
            Dialect::Cspm => Binary::DivideDown,
            Dialect::Timed => Binary::Divide,
        }
    }

    /// `?x.y` is `?x?y`, unless a set restricts the whole of `x.y`.
    pub fn inputs(&self, pattern: ExprId, among: Option<ExprId>, chosen: bool) -> Vec<Field> {
        let patterns = match (&self.tree[pattern], among) {
            (Expr::Dot(parts), None) => parts.as_slice(),
            _ => std::slice::from_ref(&pattern),
        };
        patterns.iter().map(|&pattern| Field::Input { pattern, among, chosen }).collect()
    }

    pub fn property(&self, start: usize, text: &str) -> Result<Property, Problem> {
        let span = self.span(start, start + text.len());
        let words: Vec<&str> =
            text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
        let (words, model) = match words.split_last() {
            Some((&"F", rest)) => (rest, Model::Failures),
            Some((&"FD", rest)) => (rest, Model::FailuresDivergences),
            _ => (words.as_slice(), Model::FailuresDivergences),
        };
        match words {
            ["deadlock", "free"] => Ok(Property::DeadlockFree(model)),
            ["divergence" | "livelock", "free"] => Ok(Property::DivergenceFree),
            ["deterministic"] => Ok(Property::Deterministic(model)),
            ["timelock", "free"] => Ok(Property::TimelockFree),
            _ => Err(Problem::at(span, format!("unknown property `{text}`")).help(
                "the properties are `deadlock free`, `divergence free`, `deterministic` and `timelock free`, \
                 with `[F]` or `[FD]` as the model",
            )),
        }
    }
}
