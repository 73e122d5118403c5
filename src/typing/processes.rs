//! Finds the definitions that are processes. Those are unfolded only on demand, which is what lets
//! `P(n) = Guarded(P(n + 1))` end.

use super::{DefinitionId, Form, Meaning, Program};
use crate::syntax::{Expr, ExprId};

pub(super) fn mark(program: &mut Program) {
    let mut followers = vec![Vec::new(); program.definitions.len()];
    let mut found = Vec::new();
    for (index, definition) in program.definitions.iter().enumerate() {
        if !matches!(definition.form, Form::Constant(_) | Form::Function { .. }) {
            continue;
        }
        let mut results = definition.form.bodies();
        while let Some(result) = results.pop() {
            match &program.tree[result] {
                Expr::Process(_) => found.push(index),
                Expr::Brackets(inner) | Expr::Let(_, inner) => results.push(*inner),
                Expr::If(_, yes, no) => results.extend([*yes, *no]),
                _ => match full_call(program, result) {
                    Some(Callee::Process) => found.push(index),
                    Some(Callee::Defined(id)) => followers[id.0 as usize].push(index),
                    None => {}
                },
            }
        }
    }
    while let Some(index) = found.pop() {
        program.definitions[index].is_process = true;
        found.append(&mut followers[index]);
    }
}

enum Callee {
    Process,
    Defined(DefinitionId),
}

/// What a name with all its arguments refers to.
fn full_call(program: &Program, mut call: ExprId) -> Option<Callee> {
    let mut given = 0;
    while let Expr::Apply(function, _) = program.tree[call] {
        (call, given) = (function, given + 1);
    }
    if let Meaning::Builtin(builtin) = program.meaning(call) {
        return (builtin.is_process() && given == usize::from(!builtin.is_constant()))
            .then_some(Callee::Process);
    }
    let id = program.referent(call)?;
    let wanted = match &program.definition(id).form {
        Form::Function { groups, .. } => groups.len(),
        _ => 0,
    };
    (given == wanted).then_some(Callee::Defined(id))
}
