//! The types of dotted values.
//!
//! `c.x` is an event if `x` has the type of all the fields of `c`, and wants more if it has the type
//! of the first few. So a variable in last place is left open until its use decides.

use super::types::{Class, Kind, Node, Parts, Ty, Types};
use super::unify::{Clash, Fit};

impl Types {
    /// The simplest form of a type, at its top.
    pub fn view(&mut self, ty: Ty) -> Fit<Ty> {
        self.burn()?;
        let root = self.root(ty);
        if root != ty {
            self[ty] = Node::Same(root);
        }
        let simpler = match &self[root] {
            Node::Built(Kind::Dot, items) => {
                let items = self.dot_on(items.clone())?;
                if items.len() > 1 {
                    self[root] = Node::Built(Kind::Dot, items);
                    return Ok(root);
                }
                items[0]
            }
            Node::Built(Kind::Extends, parts) => {
                match (parts[1], self.kind(parts[0]), self.parts(parts[0])) {
                    (result, Some(Kind::End), _) => result,
                    (result, Some(Kind::More), row) => {
                        let rest = self.build(Kind::Extends, &[row[1], result]);
                        self.wanting(&row[..1], rest)
                    }
                    _ => return Ok(root),
                }
            }
            Node::Built(Kind::Wants, parts) => {
                let (field, result) = (parts[0], parts[1]);
                let field = self.view(field)?;
                if self.kind(field) != Some(Kind::Dot) || self.is_unfilled(field) {
                    return Ok(root);
                }
                self.wanting(&self.parts(field), result)
            }
            _ => return Ok(root),
        };
        if self.root(simpler) != root {
            self[root] = Node::Same(simpler);
        }
        self.view(simpler)
    }

    /// Gives each item that wants fields those that follow it.
    fn dot_on(&mut self, mut waiting: Parts) -> Fit<Parts> {
        let mut done = Parts::new();
        waiting.reverse();
        while let Some(mut head) = self.next_item(&mut waiting)? {
            while let Some(next) = self.next_item(&mut waiting)? {
                if self.kind(head) == Some(Kind::Extends) && self.settle_row(head, true).is_ok() {
                    head = self.view(head)?;
                }
                if self.kind(head) != Some(Kind::Wants)
                    || (waiting.is_empty() && self.is_open(next, Some(Class::Yieldable)))
                {
                    waiting.push(next);
                    break;
                }
                let parts = self.parts(head);
                let filled = self.give(parts[0], next, parts[1])?;
                head = self.view(filled)?;
            }
            done.push(head);
        }
        Ok(done)
    }

    fn next_item(&mut self, reversed: &mut Parts) -> Fit<Option<Ty>> {
        while let Some(item) = reversed.pop() {
            self.burn()?;
            let item = if self.kind(item) == Some(Kind::Dot) { item } else { self.view(item)? };
            match self.kind(item) {
                Some(Kind::Dot) => reversed.extend(self.parts(item).into_iter().rev()),
                _ => return Ok(Some(item)),
            }
        }
        Ok(None)
    }

    /// Puts `value` in a field. If it wants fields itself, the result wants those first.
    fn give(&mut self, field: Ty, value: Ty, result: Ty) -> Fit<Ty> {
        let value = self.view(value)?;
        match self.kind(value) {
            Some(kind @ (Kind::Wants | Kind::Extends)) if self.kind(field) != Some(Kind::Wants) => {
                let parts = self.parts(value);
                let rest = self.give(field, parts[1], result)?;
                Ok(self.build(kind, &[parts[0], rest]))
            }
            _ => self.unify(field, value).map(|()| result),
        }
    }

    /// Decides whether the row of an `Extends` has another field.
    pub(super) fn settle_row(&mut self, extends: Ty, has_more: bool) -> Fit {
        let (row, parts) = (self.parts(extends)[0], [self.fresh(), self.fresh()]);
        let settled = if has_more { self.build(Kind::More, &parts) } else { Ty::END };
        self.unify(row, settled)
    }

    /// The fields that a type wants, and what it is after them.
    pub fn spread(&mut self, ty: Ty) -> Fit<(Parts, Ty)> {
        let (mut fields, mut rest) = (Parts::new(), self.view(ty)?);
        while self.kind(rest) == Some(Kind::Wants) {
            let parts = self.parts(rest);
            fields.push(parts[0]);
            rest = self.view(parts[1])?;
        }
        Ok((fields, rest))
    }

    /// Whether a viewed type ends in something that wants fields, and a variable.
    pub(super) fn is_unfilled(&self, ty: Ty) -> bool {
        self.kind(ty) == Some(Kind::Dot)
            && matches!(self.parts(ty)[..], [.., head, last] if self.kind(head) == Some(Kind::Wants) && self.is_open(last, None))
    }

    /// Lets the last variable of an unfilled type stand for up to `count` fields.
    pub(super) fn fill(&mut self, ty: Ty, count: usize) -> Fit<Option<Ty>> {
        let ty = self.view(ty)?;
        if !self.is_unfilled(ty) {
            return Ok(None);
        }
        let mut items = self.parts(ty);
        let (last, head) = (items.remove(items.len() - 1), items.remove(items.len() - 1));
        let (fields, result) = self.spread(head)?;
        let (taken, left) = fields.split_at(count.clamp(1, fields.len()));
        items.push(self.wanting(left, result));
        self[ty] = Node::Same(self.dots(&items));
        let taken = self.dots(taken);
        self.unify(taken, last).map(|()| Some(ty))
    }

    /// At least one of the two is a viewed `Dot`.
    pub(super) fn unify_dots(&mut self, one: Ty, other: Ty) -> Fit {
        let (left, right) = (self.parts(one), self.parts(other));
        let is_pair = |this: &Types, ty: Ty| this.is_unfilled(ty) && this.parts(ty).len() == 2;
        if self.kind(one) == self.kind(other) {
            let (pair, whole) =
                match [(one, other), (other, one)].into_iter().find(|sides| is_pair(self, sides.0)) {
                    Some((pair, whole)) if !self.is_open(self.parts(whole)[0], Some(Class::Complete)) => {
                        (pair, whole)
                    }
                    _ => {
                        let rests = [self.dots(&left[1..]), self.dots(&right[1..])];
                        return self.unify(left[0], right[0]).and_then(|()| self.unify(rests[0], rests[1]));
                    }
                };
            if is_pair(self, whole) {
                return self.fill(pair, usize::MAX).and_then(|_| self.unify(one, other));
            }
            // The variable fills the fields, and goes on after them.
            let (own, others) = (self.parts(pair), self.parts(whole));
            let (mut fields, result) = self.spread(own[0])?;
            fields.extend_from_slice(&others[1..]);
            let rest = self.dots(&fields);
            return self.unify(result, others[0]).and_then(|()| self.unify(rest, own[1]));
        }
        let (dot, single) = if self.kind(one) == Some(Kind::Dot) { (one, other) } else { (other, one) };
        let first = self.parts(dot)[0];
        if is_pair(self, dot) {
            let (wanted, end) = self.spread(single)?;
            let count = if self.kind(end) == Some(Kind::Extends) {
                1
            } else {
                self.spread(first)?.0.len().saturating_sub(wanted.len())
            };
            self.fill(dot, count)?;
        } else if self.is_open(first, Some(Class::Complete))
            && matches!(
                self.kind(single),
                None | Some(Kind::Event | Kind::Data(_) | Kind::Wants | Kind::Extends)
            )
        {
            let parts = [self.fresh(), self.fresh()];
            let wants = self.build(Kind::Wants, &parts);
            self.unify(first, wants)?;
        } else {
            return Err(Clash::Differ(one, other));
        }
        self.unify(one, other)
    }

    /// One field on one side may be several on the other.
    pub(super) fn unify_wants(&mut self, one: Ty, other: Ty) -> Fit {
        let ((left, left_end), (right, right_end)) = (self.spread(one)?, self.spread(other)?);
        let goes_on = |this: &Types, end: Ty| {
            this.is_open(end, Some(Class::Yieldable)) || this.kind(end) == Some(Kind::Extends)
        };
        if left.len() == right.len() || goes_on(self, left_end) || goes_on(self, right_end) {
            return self
                .parts(one)
                .into_iter()
                .zip(self.parts(other))
                .try_for_each(|(one, other)| self.unify(one, other));
        }
        let fields = [self.dots(&left), self.dots(&right)];
        self.unify(left_end, right_end).and_then(|()| self.unify(fields[0], fields[1]))
    }
}
