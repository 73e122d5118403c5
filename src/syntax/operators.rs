//! The precedence of binary process operators.
//!
//! The grammar reads them as a flat chain because hiding is no ordinary level: `X ||| Y \ Z` hides
//! over the whole, yet `X \ Y ||| Z` uses the hiding as an operand.

use super::{Expr, ExprId, Operator, Process, Tree};

pub enum Link {
    Operand(Operator, ExprId),
    /// Hiding or projection, with its set.
    Hide(fn(ExprId, ExprId) -> Process, ExprId),
}

fn tightness(operator: &Operator) -> u8 {
    match operator {
        Operator::Sequence => 7,
        Operator::Timeout(_) => 6,
        Operator::Interrupt(_) | Operator::SharedInterrupt(_) => 5,
        Operator::External | Operator::SharedChoice(_) => 4,
        Operator::Internal => 3,
        Operator::Exception(_) | Operator::Shared(_) | Operator::Alphabetised(..) | Operator::Linked(_) => 2,
        Operator::Interleave => 1,
    }
}

fn is_associative(operator: &Operator) -> bool {
    matches!(operator, Operator::Sequence | Operator::External | Operator::Internal | Operator::Interleave)
}

/// Groups a chain to the left, keeping runs of an associative operator flat.
pub fn group(tree: &mut Tree, first: ExprId, links: Vec<Link>) -> ExprId {
    let mut waiting: Vec<(Operator, Vec<ExprId>)> = Vec::new();
    let mut last = first;
    for link in links {
        match link {
            Link::Hide(form, events) => {
                let process = reduce(tree, &mut waiting, last, 0);
                let span = tree.span(process).to(tree.span(events));
                last = tree.add(Expr::Process(form(process, events)), span);
            }
            Link::Operand(operator, operand) => {
                let level = tightness(&operator);
                last = reduce(tree, &mut waiting, last, level + 1);
                let joins = |open: &Operator| is_associative(open) && is_associative(&operator);
                if !waiting.last().is_some_and(|(open, _)| joins(open)) {
                    last = reduce(tree, &mut waiting, last, level);
                }
                match waiting.last_mut() {
                    Some((open, operands)) if tightness(open) == level => operands.push(last),
                    _ => waiting.push((operator, vec![last])),
                }
                last = operand;
            }
        }
    }
    reduce(tree, &mut waiting, last, 0)
}

/// Completes the waiting operators that are at least as tight as `level`.
fn reduce(
    tree: &mut Tree,
    waiting: &mut Vec<(Operator, Vec<ExprId>)>,
    mut last: ExprId,
    level: u8,
) -> ExprId {
    while let Some((operator, mut operands)) = waiting.pop_if(|(open, _)| tightness(open) >= level) {
        let span = tree.span(operands[0]).to(tree.span(last));
        operands.push(last);
        last = tree.add(Expr::Process(Process::Compose(operator, operands)), span);
    }
    last
}
