//! Finds the usual slips in timed models from their text alone.

use super::{Builtin, DefinitionId, Meaning, Program};
use crate::halt::Problem;
use crate::syntax::{Expr, ExprId, Operator, Process, Unary, Window};
use crate::time::Time;
use rustc_hash::FxHashSet;

/// Delays written as plain numbers that can never be right, whether or not a check reaches them.
pub(super) fn impossible_delays(program: &Program) -> Vec<Problem> {
    let tree = &program.tree;
    let windows = tree.ids().filter_map(|id| match &tree[id] {
        Expr::Apply(callee, ends) if program.meaning(*callee) == Meaning::Builtin(Builtin::Wait) => {
            Some(Window { from: *ends.first()?, to: ends.get(1).copied() })
        }
        Expr::Process(Process::Delayed(window, _)) => Some(*window),
        Expr::Process(Process::Compose(Operator::Timeout(window) | Operator::Interrupt(window), _)) => {
            *window
        }
        _ => None,
    });
    let faults = windows.filter_map(|window @ Window { from, to }| {
        Window::fault(number(program, from)?, to.and_then(|to| number(program, to)))
            .map(|fault| Problem::at(window.span(tree), fault))
    });
    faults.collect()
}

fn number(program: &Program, id: ExprId) -> Option<Time> {
    match program.tree[program.tree.bare(id)] {
        Expr::Number(number) => Some(number),
        Expr::Unary(Unary::Negate, inner) => number(program, inner).map(|positive| -positive),
        _ => None,
    }
}

pub(super) fn slips(program: &Program) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for id in program.tree.ids().filter(|&id| !program.sources.is_built_in(program.tree.span(id))) {
        match &program.tree[id] {
            Expr::Process(Process::Compose(Operator::External | Operator::Internal, operands)) => {
                warnings.extend(operands[1..].iter().filter_map(|&operand| narrow_timer(program, operand)));
            }
            Expr::Process(Process::Compose(Operator::Interrupt(Some(_)), operands)) => {
                warnings.extend(stale_timer(program, id, operands[0]))
            }
            _ => {}
        }
    }
    warnings
}

/// `a -> P [] b -> Q [>[5] R`
fn narrow_timer(program: &Program, alternative: ExprId) -> Option<Problem> {
    let Expr::Process(Process::Compose(operator, operands)) = &program.tree[alternative] else { return None };
    let (kind, symbol) = match operator {
        Operator::Timeout(Some(_)) => ("timeout", "[>"),
        Operator::Interrupt(Some(_)) => ("timed interrupt", "/\\"),
        _ => return None,
    };
    let message = format!(
        "the {kind} applies to this alternative alone, because `{symbol}` binds tighter than a choice"
    );
    let help = format!(
        "to time the whole choice, write `(P [] Q) {symbol}[d] R`; to keep this meaning, write `P [] (Q {symbol}[d] R)`"
    );
    Some(Problem::at(program.tree.span(operands[0]), message).help(help))
}

/// `P = (a -> P) /\[5] Q`
fn stale_timer(program: &Program, interrupt: ExprId, left: ExprId) -> Option<Problem> {
    let mut seen: FxHashSet<DefinitionId> = FxHashSet::default();
    // Each expression comes with the name in `left` that led to it.
    let mut waiting = vec![(left, None)];
    while let Some((id, entry)) = waiting.pop() {
        if let (true, Some(call)) = (id == interrupt, entry) {
            let message = "this recursion is on the left of `/\\[..]`, so the old timer keeps running beside the new one";
            let help = "for a timer that each event restarts, use `[>[d]`; for one that covers a whole loop, recurse to a process without the timer";
            return Some(Problem::at(program.tree.span(call), message).help(help));
        }
        waiting.extend(program.tree.parts(id).into_iter().map(|part| (part, entry)));
        if let Some(definition) = program.referent(id).filter(|&definition| seen.insert(definition)) {
            waiting.extend(
                program
                    .definition(definition)
                    .form
                    .bodies()
                    .into_iter()
                    .map(|body| (body, entry.or(Some(id)))),
            );
        }
    }
    None
}
