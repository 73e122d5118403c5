//! Words for types that do not agree.

use super::types::{Class, Kind, Ty};
use super::unify::Clash;
use super::{Checked, Checker};
use crate::halt::{Problem, Span};
use crate::syntax::ExprId;

impl Checker<'_> {
    pub(super) fn agree(&mut self, span: Span, expected: Ty, found: Ty) -> Checked {
        let clash = match self.types.unify(expected, found) {
            Ok(()) => return self.note_compared(span),
            Err(clash @ Clash::Differ(..)) => clash,
            Err(other) => return Err(self.field_problem(span, other)),
        };
        let [wanted, given] = self.types.show(self.program, [expected, found]);
        let inner = self.field_problem(span, clash);
        let message = format!("mismatched types: expected `{wanted}`, found `{given}`");
        let cause = inner
            .message
            .strip_prefix("mismatched types: ")
            .filter(|_| inner.message != message)
            .map(|cause| format!("inside these: {cause}"));
        Err(Problem {
            help: self.hint(expected, found).or(inner.help).or(cause),
            ..Problem::at(span, message)
        }
        .into())
    }

    pub(super) fn demand(&mut self, span: Span, class: Class, ty: Ty) -> Checked {
        self.types.require(class, ty).map_err(|clash| self.field_problem(span, clash))?;
        self.note_compared(span)
    }

    fn note_compared(&mut self, span: Span) -> Checked {
        self.types.compared.drain(..).for_each(|id| _ = self.compared.entry(id).or_insert(span));
        Ok(())
    }

    /// The part of a dotted value that a clash is about, or else the whole.
    pub(super) fn culprit(&self, parts: &[ExprId], items: &[Ty], clash: Clash) -> Span {
        let tree = &self.program.tree;
        let is_found =
            |item: &Ty| matches!(clash, Clash::Differ(_, found) if self.types.root(*item) == found);
        match items.iter().filter(|item| is_found(item)).count() {
            1 => tree.span(parts[items.iter().position(is_found).unwrap_or(0)]),
            _ => tree.span(parts[0]).to(tree.span(parts[parts.len() - 1])),
        }
    }

    /// For a clash that has no larger types around it.
    pub(super) fn field_problem(&self, span: Span, clash: Clash) -> Box<Problem> {
        let show = |one, other| self.types.show(self.program, [one, other]);
        let (message, help) = match clash {
            Clash::Differ(expected, found) => {
                let [wanted, given] = show(expected, found);
                (
                    format!("mismatched types: expected `{wanted}`, found `{given}`"),
                    self.hint(expected, found),
                )
            }
            Clash::Endless(variable, whole) => {
                let [variable, whole] = show(variable, whole);
                (
                    format!("mismatched types: `{variable}` would have to be `{whole}`, which contains it"),
                    Some("a recursive type needs a `datatype`".to_owned()),
                )
            }
            Clash::TooLarge => ("the types here grow too large to check".to_owned(), None),
            Clash::Lacks(class, ty) => {
                let [shown, _] = show(ty, ty);
                let fault = match class {
                    Class::Eq => "cannot be compared",
                    Class::Ord => "have no order",
                    Class::Set => "cannot be in a set",
                    Class::Complete => "lack a field",
                    Class::Yieldable => "are neither events nor of a datatype",
                };
                let help = self
                    .types
                    .kind(ty)
                    .is_none()
                    .then(|| format!("start the annotation with `{class:?} {shown} =>`"));
                (format!("values of type `{shown}` {fault}"), help)
            }
        };
        Problem { help, ..Problem::at(span, message) }.into()
    }

    fn hint(&self, expected: Ty, found: Ty) -> Option<String> {
        let (types, parts) = (&self.types, self.types.parts(found));
        let (first, last) = (
            parts.first().and_then(|&part| types.kind(part)),
            parts.last().and_then(|&part| types.kind(part)),
        );
        let is_channel = |kind| matches!(kind, Some(Kind::Wants));
        let hint = match (types.kind(expected)?, types.kind(found)?) {
            (Kind::Dot, _) | (_, Kind::Dot) if first == Some(Kind::Bool) || parts.is_empty() => {
                "`.` binds more loosely than a comparison: write `x == (A.1)`"
            }
            (Kind::Data(_) | Kind::Event, Kind::Dot)
                if matches!(first, Some(Kind::Event | Kind::Data(_))) =>
            {
                "this has more fields than its declaration"
            }
            (Kind::Data(_) | Kind::Event, Kind::Wants) => {
                let [field] = types.show(self.program, [parts[0]]);
                return Some(format!(
                    "it lacks a field of type `{field}`. In a comparison, put a dotted value in brackets"
                ));
            }
            (Kind::Set, Kind::Set) if is_channel(first) => "`{| c |}` is the set of all the events of `c`",
            (wanted, Kind::Function) if last == Some(wanted) => "give it its arguments in brackets",
            (Kind::Proc, Kind::Event | Kind::Wants) => {
                "an event is not a process; write `a -> STOP` or `a -> SKIP`"
            }
            (Kind::Proc, Kind::Bool) => "to guard a process, write `condition & P`",
            (Kind::Event, Kind::Proc) => {
                "only an event can stand before `->`; to run one process after another, write `P ; Q`"
            }
            (Kind::Set, Kind::Sequence) => "`set(s)` is the set of the members of a sequence",
            (Kind::Sequence, Kind::Set) => "`seq(S)` lists the members of a set",
            (Kind::Set, Kind::Event | Kind::Wants) => "write `{| c |}` for a set of events",
            (Kind::Set, Kind::Int) => "write `{1}` or `{0..n}` for a set of numbers",
            (Kind::Sequence, Kind::Int | Kind::Data(_)) => "write `<x>` for a sequence of one member",
            _ => return None,
        };
        Some(hint.to_owned())
    }
}
