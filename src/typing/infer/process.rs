//! The types of the operands of process operators.

use super::types::{Class, Kind, Ty};
use super::{Checked, Checker};
use crate::syntax::{ExprId, Field, Operator, Pairs, Prefix, Process};

impl Checker<'_> {
    pub(super) fn process(&mut self, id: ExprId, process: &Process) -> Checked {
        let body = match process {
            Process::Prefix(prefix) => self.event(id, prefix).map(|()| prefix.next)?,
            Process::Guard(condition, next) => self.check(*condition, Ty::BOOL).map(|()| *next)?,
            Process::Delayed(window, next) => {
                window.parts().try_for_each(|end| self.check(end, Ty::INT)).map(|()| *next)?
            }
            Process::Hide(inner, events) | Process::Project(inner, events) => {
                return self.check(*inner, Ty::PROC).and_then(|()| self.events(*events));
            }
            Process::Rename(inner, pairs) => {
                return self.check(*inner, Ty::PROC).and_then(|()| self.pairs(pairs));
            }
            Process::Compose(operator, operands) => {
                self.operator(operator)?;
                return operands.iter().try_for_each(|&operand| self.check(operand, Ty::PROC));
            }
            Process::Replicate(operator, over, body) => {
                let is_ordered = matches!(operator, Operator::Sequence | Operator::Linked(_));
                self.statements(over, if is_ordered { Kind::Sequence } else { Kind::Set })?;
                self.operator(operator).map(|()| *body)?
            }
            Process::ReplicateAlphabetised(over, alphabet, body) => {
                self.statements(over, Kind::Set)?;
                self.events(*alphabet).map(|()| *body)?
            }
        };
        self.check(body, Ty::PROC)
    }

    fn events(&mut self, id: ExprId) -> Checked {
        let events = self.set_of(Ty::EVENT);
        self.check(id, events)
    }

    fn operator(&mut self, operator: &Operator) -> Checked {
        match operator {
            Operator::Linked(pairs) => self.pairs(pairs),
            Operator::Timeout(_) | Operator::Interrupt(_) => {
                operator.parts().into_iter().try_for_each(|end| self.check(end, Ty::INT))
            }
            _ => operator.parts().into_iter().try_for_each(|events| self.events(events)),
        }
    }

    fn pairs(&mut self, pairs: &Pairs) -> Checked {
        self.statements(&pairs.statements, Kind::Set)?;
        for &(from, to) in &pairs.pairs {
            let sides = [self.extending(Ty::EVENT), self.extending(Ty::EVENT)];
            self.check(from, sides[0]).and_then(|()| self.check(to, sides[1]))?;
            self.agree(self.program.tree.span(to), sides[0], sides[1])?;
        }
        Ok(())
    }

    fn event(&mut self, id: ExprId, prefix: &Prefix) -> Checked {
        let tree = &self.program.tree;
        let (mut parts, mut items) = (vec![prefix.event], vec![self.infer(prefix.event)?]);
        for field in &prefix.fields {
            let (part, item) = match *field {
                Field::Output(value) => (value, self.infer(value)?),
                Field::Input { pattern, among: None, .. } => (pattern, self.field_pattern(pattern)?),
                Field::Input { pattern, among: Some(among), .. } => {
                    let member = self.member(among, Kind::Set)?;
                    self.demand(tree.span(among), Class::Complete, member)?;
                    (among, self.pattern(pattern, member).map(|()| member)?)
                }
            };
            parts.push(part);
            items.push(item);
        }
        let event = self.dot(id, &parts, &items)?;
        self.agree(tree.span(prefix.event).to(tree.span(parts[parts.len() - 1])), Ty::EVENT, event)?;
        prefix.stamp.map_or(Ok(()), |stamp| self.pattern(stamp, Ty::INT))
    }
}
