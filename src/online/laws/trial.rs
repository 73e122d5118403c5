//! One instance of a law, judged on the system.

use super::subject::{Dialogue, Subject};
use crate::eval::{Clause, Question, Value};
use crate::halt::{Result, Retry};
use crate::machine::Machine;
use crate::syntax::ExprId;
use std::rc::Rc;

#[derive(Clone, PartialEq)]
pub struct Trial {
    /// Leads from the first state to the one in which the law is tried.
    pub prefix: Vec<Value>,
    pub arguments: Vec<Value>,
    /// Follows both sides of each `same`. Only the answers to its observers count.
    pub sequel: Vec<Value>,
}

pub enum Finding {
    /// The condition does not hold.
    Vacuous,
    Holds,
    /// It is false only if two states that could not be told apart really are the same.
    Unsure,
    Violated(Violation),
}

pub struct Violation {
    pub reason: String,
    /// The runs that the law asked for, each with what was asked.
    pub runs: Vec<(String, Rc<Dialogue>)>,
}

pub struct Examiner<'e, 'p> {
    pub machine: &'e mut Machine<'p>,
    pub subject: Subject<'e>,
}

/// What one evaluation of a law has met.
#[derive(Default)]
struct Notes {
    runs: Vec<(String, Rc<Dialogue>)>,
    fault: Option<String>,
    /// The last answer that told two states apart, and one that had no value.
    difference: Option<String>,
    valueless: Option<String>,
    trusts_same: bool,
}

impl Examiner<'_, '_> {
    pub fn judge(&mut self, law: ExprId, trial: &Trial) -> Result<Finding> {
        let mut notes = Notes::default();
        let holds = self.evaluate(law, trial, true, &mut notes)?;
        Ok(match (holds, notes.fault) {
            (_, Some(reason)) => Finding::Violated(Violation { reason, runs: notes.runs }),
            (None, _) => Finding::Vacuous,
            (Some(true), _) => Finding::Holds,
            _ if notes.trusts_same
                && self.evaluate(law, trial, false, &mut Notes::default())? != Some(false) =>
            {
                Finding::Unsure
            }
            _ => Finding::Violated(Violation {
                reason: notes
                    .difference
                    .or(notes.valueless)
                    .unwrap_or_else(|| "the answers make it false".to_owned()),
                runs: notes.runs,
            }),
        })
    }

    /// `None` where the condition does not hold. `undistinguished` is the value of a `same` that no run refutes.
    fn evaluate(
        &mut self,
        law: ExprId,
        trial: &Trial,
        undistinguished: bool,
        notes: &mut Notes,
    ) -> Result<Option<bool>> {
        self.machine.eval.forget_answers();
        let mut holds = |clause| loop {
            match self.machine.eval.holds(law, &trial.arguments, clause) {
                Err(halt) if halt.retry() == Some(Retry::Unanswered) => {
                    let question = self.machine.eval.consultation.question.take().expect("it was asked");
                    let Some(answer) = self.answer(&question, trial, undistinguished, notes)? else {
                        return Ok(false);
                    };
                    self.machine.eval.consultation.answers.insert(question, answer);
                }
                // An answer with no value cannot be what a law compares or adds.
                Err(halt) if halt.problem().is_some() && notes.valueless.is_some() => return Ok(false),
                other => return other,
            }
        };
        holds(Clause::Condition)?.then(|| holds(Clause::Claim)).transpose()
    }

    /// `None` where a run broke down.
    fn answer(
        &mut self,
        question: &Question,
        trial: &Trial,
        undistinguished: bool,
        notes: &mut Notes,
    ) -> Result<Option<Value>> {
        let (lists, sequel) = match question {
            Question::Reply(only) => (vec![only], &[][..]),
            Question::Same(first, second) => (vec![first, second], &trial.sequel[..]),
        };
        let mut dialogues = Vec::new();
        for list in lists {
            let dialogue = self.subject.run(self.machine, [&trial.prefix, list, sequel].concat())?;
            notes.runs.push((self.machine.eval.show(&Value::sequence(list.clone())), dialogue.clone()));
            if dialogue.fault.is_some() {
                notes.fault.clone_from(&dialogue.fault);
                return Ok(None);
            }
            dialogues.push(dialogue);
        }
        let (eval, program) = (&self.machine.eval, self.machine.program());
        let show = |answer: &Option<Value>| {
            answer.as_ref().map_or("a refusal".to_owned(), |event| eval.quote(event))
        };
        let ends: Vec<_> = dialogues
            .iter()
            .map(|dialogue| &dialogue.turns[dialogue.turns.len() - sequel.len().max(2 - dialogues.len())..])
            .collect();
        Ok(Some(match ends[..] {
            [first, second] => {
                let is_observer =
                    |operation: &Value| operation.head().is_some_and(|tag| program.tag(tag).is_observer);
                let apart =
                    first.iter().zip(second).find(|(one, other)| is_observer(&one.0) && one.1 != other.1);
                let words = apart.map(|(one, other)| {
                    format!(
                        "{} tells the two sides apart: {} against {}",
                        eval.quote(&one.0),
                        show(&one.1),
                        show(&other.1)
                    )
                });
                (notes.trusts_same, notes.difference) =
                    (notes.trusts_same || apart.is_none(), words.or(notes.difference.take()));
                Value::Bool(apart.is_none() && undistinguished)
            }
            _ => match &ends[0][0] {
                (_, Some(Value::Dot(atoms))) => Value::dotted(&atoms[1..]),
                (operation, answer) => {
                    notes.valueless = Some(format!(
                        "the answer to {} is {}, which has no value",
                        eval.quote(operation),
                        show(answer)
                    ));
                    answer.clone().unwrap_or(Value::Tuple([].into()))
                }
            },
        }))
    }
}
