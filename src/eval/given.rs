//! The processes that are built in, and those that a `Timed` section adds.

use super::value::Code;
use super::{Closure, Evaluator, Op, Term, Value};
use crate::halt::{Halt, Result, Span};
use crate::time::Time;
use crate::typing::{Builtin, DefinitionId, Section};
use std::rc::Rc;

pub(super) fn constant(builtin: Builtin) -> Rc<Closure> {
    Closure::new(Code::Builtin(builtin), Vec::new())
}

impl Evaluator<'_> {
    pub fn stop(&self) -> Rc<Closure> {
        constant(Builtin::Stop)
    }

    pub(super) fn builtin_process(
        &mut self,
        builtin: Builtin,
        arguments: &[Value],
        span: Option<Span>,
    ) -> Result<Term> {
        let (op, inner) = match (builtin, arguments) {
            (Builtin::Stop, _) => return self.term(Op::Stop, &[]),
            (Builtin::Skip, _) => return self.term(Op::Skip, &[]),
            (Builtin::Wait, _) => {
                let timer = self.delay(&arguments[0], arguments.get(1), span)?;
                return self.wait(timer, constant(Builtin::Skip));
            }
            (Builtin::Ignoring, [events, inner]) => (Op::Ignoring(self.as_alphabet(events)?), inner),
            (Builtin::Prioritise, [inner, levels]) => (Op::Priority(self.ranking_by_levels(levels)?), inner),
            (Builtin::PrioritiseByOrder, [inner, sets @ ..]) => {
                (Op::Priority(self.ranking_by_order(sets)?), inner)
            }
            (Builtin::Compress(kind), [inner]) => (Op::Compress(kind), inner),
            (Builtin::Watchdog, [inner, events, bark]) => {
                (Op::Watchdog(self.as_alphabet(events)?, bark.clone()), inner)
            }
            (Builtin::Ticking, [tock, period, inner]) => match period {
                Value::Number(period) if *period > Time::ZERO => {
                    (Op::Ticking { tock: tock.clone(), period: *period, is_committed: false }, inner)
                }
                other => return Err(self.mismatch("a period above 0", other)),
            },
            _ => {
                let requirements =
                    arguments.iter().map(|argument| self.as_closure(argument)).collect::<Result<_>>()?;
                return self.term(Op::All(requirements), &[]);
            }
        };
        let inner = self.as_term(inner)?;
        self.term(op, &[inner])
    }

    pub(super) fn call_given(&mut self, function: DefinitionId, arguments: Vec<Value>) -> Result<Value> {
        let function = self.global(function)?;
        self.call(&function, arguments)
    }

    /// `STOP` or `SKIP`, as they are in a section if there is one.
    pub(super) fn idle(&mut self, op: Op, section: Option<&Section>) -> Result<Term> {
        let Some(section) = section else { return self.term(op, &[]) };
        let function = self.program.given(if op == Op::Stop { "stopped'" } else { "skipping'" });
        let process = self.call_given(function, vec![Value::Tag(section.tock)])?;
        self.as_term(&process)
    }

    /// `next`, after the `tock`s that the section puts after an event.
    pub(super) fn after_event(
        &mut self,
        section: &Section,
        event: &Value,
        next: Rc<Closure>,
    ) -> Result<Rc<Closure>> {
        let count = match section.function {
            Some(function) => {
                self.eval(function).and_then(|function| self.call(&function, vec![event.clone()]))?
            }
            None => Value::whole(1),
        };
        match count.cmp(&Value::whole(0)) {
            std::cmp::Ordering::Less => {
                Err(Halt::error(format!("the section gives {} a negative time", self.quote(event))))
            }
            std::cmp::Ordering::Equal => Ok(next),
            std::cmp::Ordering::Greater => {
                let process = self.call_given(
                    self.program.given("after'"),
                    vec![Value::Tag(section.tock), count, Value::Process(next)],
                )?;
                self.as_closure(&process)
            }
        }
    }
}
