//! The channels that a process mentions: in its text, in the definitions that it uses, and in its
//! arguments.

use super::value::Code;
use super::{Closure, Evaluator, Value};
use crate::syntax::{Direction, Expr, ExprId};
use crate::typing::{Builtin, Meaning, Program, Tag};
use std::collections::BTreeSet;

impl Evaluator<'_> {
    pub fn mentions(&self, process: &Closure) -> BTreeSet<Tag> {
        let program = self.program;
        let (mut tags, mut expressions) = (BTreeSet::new(), Vec::new());
        self.note_closure(process, &mut tags, &mut expressions);
        let reached = program.reachable(expressions);
        let sieves: BTreeSet<ExprId> = reached.iter().flat_map(|&id| sieves(program, id)).collect();
        for expression in reached {
            tags.extend(program.section(expression).map(|section| section.tock));
            match program.meaning(expression) {
                Meaning::Tag(tag) | Meaning::Timed(_, tag) => drop(tags.insert(tag)),
                Meaning::Builtin(Builtin::Events) => tags.extend(program.channels()),
                Meaning::Builtin(Builtin::Inputs) if !sieves.contains(&expression) => {
                    tags.extend(program.directed(Direction::Input))
                }
                _ => {}
            }
        }
        tags.retain(|&tag| program.tag(tag).is_channel);
        tags
    }

    fn note_closure(&self, closure: &Closure, tags: &mut BTreeSet<Tag>, expressions: &mut Vec<ExprId>) {
        expressions.extend(closure.expression());
        if let Code::Defined { id, .. } = closure.code {
            expressions.extend(self.program.definition(id).form.bodies());
        }
        closure.values.iter().for_each(|value| self.note_value(value, tags, expressions));
    }

    fn note_value(&self, value: &Value, tags: &mut BTreeSet<Tag>, expressions: &mut Vec<ExprId>) {
        match value {
            Value::Tag(tag) => drop(tags.insert(*tag)),
            Value::Function(closure) | Value::Process(closure) => {
                self.note_closure(closure, tags, expressions)
            }
            Value::Set(set) => {
                set.prefixes().iter().for_each(|member| self.note_value(member, tags, expressions))
            }
            other => other.contents().iter().for_each(|item| self.note_value(item, tags, expressions)),
        }
    }
}

/// The arguments of a call that only sort other events, and so bring in none of their own.
fn sieves(program: &Program, call: ExprId) -> impl Iterator<Item = ExprId> {
    let arguments = match &program.tree[call] {
        Expr::Apply(callee, arguments) => match program.meaning(*callee) {
            Meaning::Builtin(Builtin::Inter) => &arguments[..],
            Meaning::Builtin(Builtin::Diff | Builtin::Member) => &arguments[1..],
            _ => &[],
        },
        _ => &[],
    };
    arguments.iter().map(|&argument| program.tree.bare(argument))
}
