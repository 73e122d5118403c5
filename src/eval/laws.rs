//! Algebraic laws. The evaluator never reaches a system: `reply` and `same` stop it with a question,
//! and its caller starts it again with the answer.

use super::{Evaluator, Sampler, Value};
use crate::halt::{Halt, Result, Retry};
use crate::syntax::{Direction, Expr, ExprId, Statement};
use rustc_hash::FxHashMap;

/// Each list is operations, taken from one state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Reply(Vec<Value>),
    Same(Vec<Value>, Vec<Value>),
}

#[derive(Default)]
pub struct Consultation {
    pub answers: FxHashMap<Question, Value>,
    /// What stopped evaluation with [`Retry::Unanswered`].
    pub question: Option<Question>,
}

/// A law's parts, as the parser arranges them.
#[derive(Clone, Copy)]
pub enum Clause {
    Condition,
    Claim,
}

impl<'p> Evaluator<'p> {
    /// The generators of a law, then its condition and its claim.
    fn statements(&self, law: ExprId) -> (&'p [Statement], &'p [Statement]) {
        let Expr::Collect(_, _, statements) = &self.program.tree[law] else {
            unreachable!("a law is a comprehension")
        };
        statements.split_at(statements.len() - 2)
    }

    /// The text of each parameter.
    pub fn parameters(&self, law: ExprId) -> Vec<String> {
        let patterns = self.statements(law).0.iter().filter_map(|statement| {
            if let Statement::Generator { pattern, .. } = statement { Some(*pattern) } else { None }
        });
        patterns.map(|pattern| self.program.sources.compact(self.program.tree.span(pattern))).collect()
    }

    /// Binds the parameters to the values that `pick` gives for their sets. Returns `None` if one does not fit.
    fn bind_parameters(
        &mut self,
        law: ExprId,
        mut pick: impl FnMut(&mut Self, usize, &super::Set) -> Result<Option<Value>>,
    ) -> Result<Option<Vec<Value>>> {
        let mut values = Vec::new();
        for (index, statement) in self.statements(law).0.iter().enumerate() {
            let Statement::Generator { pattern, source } = *statement else { continue };
            let set = self.eval_as(source, Self::as_set)?;
            match pick(self, index, &set)? {
                Some(value) if self.contains(&set, value.atoms())? && self.matches(pattern, &value)? => {
                    values.push(value)
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(values))
    }

    pub fn sample_arguments(&mut self, law: ExprId, sampler: &mut Sampler) -> Result<Option<Vec<Value>>> {
        self.in_frame(&[], &[], |this| this.bind_parameters(law, |this, _, set| this.sample(set, sampler, 0)))
    }

    /// False too where the arguments are not in their sets.
    pub fn holds(&mut self, law: ExprId, arguments: &[Value], clause: Clause) -> Result<bool> {
        let Statement::Condition(truth) = self.statements(law).1[clause as usize] else {
            unreachable!("a law ends in two conditions")
        };
        self.in_frame(&[], &[], |this| {
            Ok(this.bind_parameters(law, |_, index, _| Ok(arguments.get(index).cloned()))?.is_some()
                && this.truth(truth)?)
        })
    }

    pub(super) fn consult(&mut self, arguments: &[Value]) -> Result<Value> {
        let mut lists = Vec::new();
        for argument in arguments {
            let operations =
                self.canonical(argument.clone()).and_then(|list| self.as_sequence(&list))?.to_vec();
            if let Some(other) = operations.iter().find(|event| {
                event.head().and_then(|tag| self.program.tag(tag).direction) != Some(Direction::Input)
            }) {
                return Err(Halt::error(format!(
                    "{} is not an input, so it is no operation",
                    self.quote(other)
                )));
            }
            lists.push(operations);
        }
        let question = match (lists.pop().unwrap_or_default(), lists.pop()) {
            (second, Some(first)) => Question::Same(first, second),
            (only, None) if only.is_empty() => {
                return Err(Halt::error("`reply` needs at least one operation"));
            }
            (only, None) => Question::Reply(only),
        };
        self.consultation.answers.get(&question).cloned().ok_or_else(|| {
            self.consultation.question = Some(question);
            Retry::Unanswered.into()
        })
    }
}
