//! What the grammar's actions call.

use super::*;
use crate::halt::{Problem, Span};
use std::collections::BTreeSet;

pub struct Builder<'t> {
    pub tree: &'t mut Tree,
    pub file: u32,
    pub dialect: Dialect,
    /// The forms that can stand only in a pattern, until they are seen to.
    pub stray: BTreeSet<ExprId>,
}

pub type Hiding = fn(ExprId, ExprId) -> Process;

pub enum Parsed {
    Script(Vec<Declaration>),
    Expression(ExprId),
    Assertion(Assertion),
    Signature(Signature),
}

/// What stands between the brackets of a set or a sequence.
pub enum Members {
    Listed(Vec<ExprId>, Vec<Statement>),
    Range(ExprId, Option<ExprId>, Vec<Statement>),
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect()
}

impl Builder<'_> {
    pub fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    pub fn add(&mut self, start: usize, end: usize, expr: Expr) -> ExprId {
        let is_pattern = matches!(expr, Expr::Wildcard | Expr::Both(..));
        let id = self.tree.add(expr, self.span(start, end));
        self.stray.extend(is_pattern.then_some(id));
        id
    }

    pub fn collection(&mut self, start: usize, end: usize, brackets: Collection, members: Members) -> Expr {
        match members {
            Members::Listed(items, statements) => Expr::Collect(brackets, items, statements),
            Members::Range(from, to, statements) if statements.is_empty() => Expr::Range(brackets, from, to),
            Members::Range(from, to, statements) => {
                let range = self.add(start, end, Expr::Range(brackets, from, to));
                Expr::Unary(
                    Unary::Flatten,
                    self.add(start, end, Expr::Collect(brackets, vec![range], statements)),
                )
            }
        }
    }

    /// `:[tau priority]` gives a set, and `:[partial order reduce]` asks for nothing that changes a verdict.
    pub fn assertion(
        &self,
        span: Span,
        negated: bool,
        claim: Claim,
        options: Vec<Option<ExprId>>,
    ) -> Result<Assertion, Problem> {
        let mut priorities = options.into_iter().flatten();
        let priority = priorities.next();
        match priorities.next() {
            Some(second) => {
                Err(Problem::at(self.tree.span(second), "an assertion has one `tau priority` at most"))
            }
            None => Ok(Assertion { span, negated, claim, priority }),
        }
    }

    pub fn law(
        &mut self,
        name: Named,
        mut statements: Vec<Statement>,
        condition: Option<ExprId>,
        claim: ExprId,
    ) -> Declaration {
        let condition = condition.unwrap_or_else(|| self.tree.add(Expr::Bool(true), name.span));
        statements.extend([condition, claim].map(Statement::Condition));
        let law = self.tree.add(Expr::Collect(Collection::Set, Vec::new(), statements), name.span);
        Declaration::Law(name, law)
    }

    pub fn trace_model(&self, start: usize, text: &str) -> Result<Model, Problem> {
        match words(text)[..] {
            ["has", "trace", "T"] => Ok(Model::Traces),
            ["has", "trace", "F"] => Ok(Model::Failures),
            ["has", "trace"] | ["has", "trace", "FD"] => Ok(Model::FailuresDivergences),
            _ => Err(Problem::at(self.span(start, start + text.len()), format!("unknown property `{text}`"))
                .help("write `:[has trace]`, with `[T]`, `[F]` or `[FD]` as the model")),
        }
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
        let words = words(text);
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
                "the properties are `deadlock free`, `divergence free`, `deterministic`, `timelock free` and `has trace`, \
                 with `[F]` or `[FD]` as the model",
            )),
        }
    }
}
