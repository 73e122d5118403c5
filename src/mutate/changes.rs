//! The ways in which a specification's text is changed.

use crate::eval::{Evaluator, Value};
use crate::halt::Span;
use crate::syntax::*;
use crate::typing::{Builtin, Form, Meaning, Program};
use std::collections::BTreeSet;

/// How many other channels or processes may stand in for one.
const MOST_STAND_INS: usize = 2;

#[derive(Clone, Debug)]
pub struct Change {
    /// One of delay, bound, event, guard, branch and continuation.
    pub kind: &'static str,
    pub span: Span,
    pub replacement: String,
}

struct Finder<'f, 'p> {
    eval: &'f mut Evaluator<'p>,
    program: &'p Program,
    reached: &'f BTreeSet<ExprId>,
    changes: Vec<Change>,
}

/// Every change to the user's definitions that `spec` uses, in source order.
pub fn changes(eval: &mut Evaluator<'_>, spec: ExprId) -> Vec<Change> {
    let program = eval.program;
    let reached = program.reachable(vec![spec]);
    let mut finder = Finder { eval, program, reached: &reached, changes: Vec::new() };
    let is_own = |&&id: &&ExprId| {
        (1..=program.bundle.len()).contains(&(program.tree.span(id).file as usize))
            && !program.sources.is_built_in(program.tree.span(id))
    };
    reached.iter().filter(is_own).for_each(|&id| finder.visit(id));
    finder.changes.sort_by_key(|change| change.span);
    // The instances of a module share its text.
    let mut seen = BTreeSet::new();
    finder.changes.retain(|change| seen.insert((change.span, change.kind, change.replacement.clone())));
    finder.changes
}

impl Finder<'_, '_> {
    fn text(&self, id: ExprId) -> String {
        self.program.sources.compact(self.program.tree.span(id))
    }

    fn add(&mut self, kind: &'static str, id: ExprId, replacement: String) {
        self.changes.push(Change { kind, span: self.program.tree.span(id), replacement });
    }

    /// Drops the module names that `written` leaves out of `full`. A module's text cannot name its instances.
    fn beside(&self, written: ExprId, full: &str, text: &str) -> String {
        text.replace(full.strip_suffix(&self.text(written)).unwrap_or(""), "")
    }

    fn visit(&mut self, id: ExprId) {
        let program = self.program;
        match &program.tree[id] {
            Expr::Apply(callee, ends)
                if program.meaning(*callee) == Meaning::Builtin(Builtin::Wait) && !ends.is_empty() =>
            {
                self.window(Window { from: ends[0], to: ends.get(1).copied() });
            }
            Expr::Apply(callee, arguments) => self.arguments(*callee, arguments),
            Expr::If(condition, ..) => self.guard(*condition),
            Expr::Binary(Binary::Compare(comparison), left, right) => {
                self.comparison(id, *comparison, *left, *right)
            }
            Expr::Process(Process::Guard(condition, _)) => self.guard(*condition),
            Expr::Process(Process::Delayed(window, next)) => {
                self.window(*window);
                self.continuation(*next);
            }
            Expr::Process(Process::Prefix(prefix)) => self.prefix(id, prefix),
            Expr::Process(Process::Compose(operator, operands)) => self.composition(id, operator, operands),
            _ => {}
        }
    }

    fn window(&mut self, window: Window) {
        let kind = if window.to.is_some() { "bound" } else { "delay" };
        for end in window.parts() {
            match (self.constant(end), window.to.filter(|&to| self.constant(to) != Some(Value::Infinity))) {
                (Some(Value::Infinity), _) => {}
                (Some(zero), None) if zero == Value::whole(0) => {}
                (Some(zero), Some(to)) if zero == Value::whole(0) && to != end => {
                    self.add(kind, end, format!("({}) / 10", self.text(to)))
                }
                _ => self.nudge(kind, end),
            }
        }
    }

    fn nudge(&mut self, kind: &'static str, amount: ExprId) {
        for factor in ["9/10", "11/10"] {
            self.add(kind, amount, format!("({}) * {factor}", self.text(amount)));
        }
    }

    fn constant(&mut self, id: ExprId) -> Option<Value> {
        self.program.captures(id).is_empty().then(|| self.eval.evaluate(id).ok()).flatten()
    }

    /// The numbers given to a library requirement are its bounds.
    fn arguments(&mut self, callee: ExprId, arguments: &[ExprId]) {
        let is_library = self
            .program
            .referent(callee)
            .is_some_and(|id| self.program.sources.is_built_in(self.program.definition(id).span));
        for &argument in arguments.iter().filter(|_| is_library) {
            if matches!(self.constant(argument), Some(Value::Number(number)) if !number.is_zero()) {
                self.nudge("bound", argument);
            }
        }
    }

    fn guard(&mut self, condition: ExprId) {
        for replacement in [format!("not ({})", self.text(condition)), "true".to_owned(), "false".to_owned()]
        {
            self.add("guard", condition, replacement);
        }
    }

    fn comparison(&mut self, id: ExprId, comparison: Comparison, left: ExprId, right: ExprId) {
        let other = match comparison {
            Comparison::Less => "<=",
            Comparison::AtMost => "<",
            Comparison::Greater => ">=",
            Comparison::AtLeast => ">",
            Comparison::Equal | Comparison::Unequal => return,
        };
        self.add("guard", id, format!("{} {other} {}", self.text(left), self.text(right)));
        if matches!(self.constant(right), Some(Value::Number(number)) if number.denom() != 1) {
            self.nudge("bound", right);
        }
    }

    fn prefix(&mut self, id: ExprId, prefix: &Prefix) {
        let program = self.program;
        let head = match &program.tree[prefix.event] {
            Expr::Dot(parts) => parts[0],
            _ => prefix.event,
        };
        if let Meaning::Tag(channel) = program.meaning(head) {
            let kind =
                |tag| (program.tag(tag).direction, program.tag(tag).fields.map(|fields| self.text(fields)));
            let is_used = |tag| self.reached.iter().any(|&name| program.meaning(name) == Meaning::Tag(tag));
            let alike: Vec<_> = program
                .channels()
                .filter(|&other| other != channel && kind(other) == kind(channel) && is_used(other))
                .collect();
            for other in nearest_after(&alike, |&other| other > channel) {
                self.add(
                    "event",
                    head,
                    self.beside(head, &program.tag(channel).name, &program.tag(other).name),
                );
            }
        }
        self.values(prefix);
        if prefix.fields.is_empty()
            && prefix.stamp.is_none()
            && !matches!(program.tree[prefix.next], Expr::Process(Process::Delayed(..)))
        {
            self.add("event", id, program.sources.text(program.tree.span(prefix.next)).to_owned());
        }
        self.continuation(prefix.next);
    }

    /// Puts the next value of its set in the last field that the prefix gives.
    fn values(&mut self, prefix: &Prefix) {
        let program = self.program;
        let Expr::Dot(parts) = &program.tree[prefix.event] else { return };
        let (Meaning::Tag(channel), &[_, .., field], true) =
            (program.meaning(parts[0]), &parts[..], prefix.fields.is_empty())
        else {
            return;
        };
        let Some(sets) = self.eval.fields(channel).ok().filter(|sets| sets.len() + 1 == parts.len()) else {
            return;
        };
        let Some(members @ [first, second, ..]) = sets.last().and_then(|set| set.as_listed()) else { return };
        let constant = self.constant(field);
        let show = |value| self.beside(parts[0], &program.tag(channel).name, &self.eval.show(value));
        let replacement = match constant {
            Some(own) => show(members.iter().find(|member| **member > own).unwrap_or(first)),
            None => {
                format!("if ({}) == ({1}) then {2} else {1}", self.text(field), show(first), show(second))
            }
        };
        self.add("event", field, replacement);
    }

    /// Where `next` calls a process, stops instead, or calls another.
    fn continuation(&mut self, next: ExprId) {
        let program = self.program;
        let callee = match program.tree[program.tree.bare(next)] {
            Expr::Apply(callee, _) => callee,
            _ => program.tree.bare(next),
        };
        let Some(own) = program.referent(callee).filter(|&id| program.definition(id).is_process) else {
            return;
        };
        self.add("continuation", next, "STOP".to_owned());
        let shape = |id| {
            if let Form::Function { groups, .. } = &program.definition(id).form {
                groups.clone()
            } else {
                Vec::new()
            }
        };
        let used: BTreeSet<_> = self.reached.iter().filter_map(|&name| program.referent(name)).collect();
        let is_alike = |&id: &_| {
            id != own
                && program.definition(id).is_process
                && shape(id) == shape(own)
                && !program.sources.is_built_in(program.definition(id).span)
        };
        let alike: Vec<_> = used.into_iter().filter(is_alike).collect();
        for other in nearest_after(&alike, |&other| other > own) {
            let name = self.beside(callee, &program.definition(own).name, &program.definition(other).name);
            self.add("continuation", callee, name);
        }
    }

    fn composition(&mut self, id: ExprId, operator: &Operator, operands: &[ExprId]) {
        let sources = &self.program.sources;
        let texts: Vec<String> = operands
            .iter()
            .map(|&operand| format!("({})", sources.text(self.program.tree.span(operand))))
            .collect();
        match operator {
            Operator::External | Operator::Internal => {
                self.add(
                    "branch",
                    id,
                    texts.join(if matches!(operator, Operator::External) { " |~| " } else { " [] " }),
                );
                operands.iter().for_each(|&operand| self.add("branch", operand, "STOP".to_owned()));
            }
            Operator::Timeout(Some(window)) | Operator::Interrupt(Some(window)) => {
                self.window(*window);
                let ends: Vec<String> = window.parts().map(|end| self.text(end)).collect();
                let other = if matches!(operator, Operator::Timeout(_)) { "/\\" } else { "[>" };
                self.add("branch", id, texts.join(&format!(" {other}[{}] ", ends.join(", "))));
                self.add("branch", id, texts[0].clone());
                self.continuation(operands[1]);
            }
            Operator::Sequence => self.continuation(operands[operands.len() - 1]),
            _ => {}
        }
    }
}

/// The first few of the sorted `items`, starting from those that are `later` and wrapping round.
fn nearest_after<T: Copy>(items: &[T], later: impl Fn(&T) -> bool) -> Vec<T> {
    let start = items.partition_point(|item| !later(item));
    items[start..].iter().chain(&items[..start]).take(MOST_STAND_INS).copied().collect()
}
