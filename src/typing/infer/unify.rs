//! Makes two types equal, asks classes of them, and copies them for each use.

use super::types::{Class, GENERIC, Kind, Node, Parts, Ty, Types};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub enum Clash {
    /// What was expected, and what was found.
    Differ(Ty, Ty),
    Lacks(Class, Ty),
    /// A variable would have to contain itself.
    Endless(Ty, Ty),
    TooLarge,
}

pub type Fit<T = ()> = Result<T, Clash>;

impl Types {
    pub(super) fn burn(&mut self) -> Fit {
        self.fuel = self.fuel.checked_sub(1).ok_or(Clash::TooLarge)?;
        Ok(())
    }

    pub fn unify(&mut self, expected: Ty, found: Ty) -> Fit {
        let (one, other) = (self.view(expected)?, self.view(found)?);
        match (self.kind(one), self.kind(other)) {
            _ if one == other => Ok(()),
            _ if self.is_open(one, None) => self.bind(one, other),
            _ if self.is_open(other, None) => self.bind(other, one),
            (Some(Kind::Dot), _) | (_, Some(Kind::Dot)) => self.unify_dots(one, other),
            (Some(Kind::Wants), Some(Kind::Wants)) => self.unify_wants(one, other),
            (left, right) if left != right && [left, right].contains(&Some(Kind::Extends)) => {
                let (extends, given) = if left == Some(Kind::Extends) { (one, other) } else { (other, one) };
                self.settle_row(extends, self.kind(given) == Some(Kind::Wants))
                    .map_err(|_| Clash::Differ(one, other))?;
                self.unify(one, other)
            }
            (Some(left), Some(right))
                if left == right && self.parts(one).len() == self.parts(other).len() =>
            {
                self.parts(one)
                    .into_iter()
                    .zip(self.parts(other))
                    .try_for_each(|(one, other)| self.unify(one, other))
            }
            _ => Err(Clash::Differ(one, other)),
        }
    }

    fn bind(&mut self, variable: Ty, ty: Ty) -> Fit {
        let Node::Variable { level, classes, .. } = self[variable] else {
            unreachable!("only variables are bound")
        };
        if self.contains(ty, variable, level)? {
            // `A.x` has the type of `x` if `x` fills every field of `A`.
            return match self.fill(ty, usize::MAX)? {
                Some(filled) => self.unify(variable, filled),
                None => Err(Clash::Endless(variable, ty)),
            };
        }
        Class::ALL
            .into_iter()
            .filter(|&class| classes & class as u8 != 0)
            .try_for_each(|class| self.require(class, ty))?;
        match self[variable] {
            Node::Variable { .. } => self[variable] = Node::Same(ty),
            _ => self.unify(variable, ty)?,
        }
        Ok(())
    }

    /// Also lowers the variables in `ty` to `level`, since they now live as long as `variable`.
    fn contains(&mut self, ty: Ty, variable: Ty, level: u32) -> Fit<bool> {
        let ty = self.view(ty)?;
        if let Node::Variable { level: own, .. } = &mut self[ty] {
            *own = level.min(*own);
            return Ok(ty == variable);
        }
        self.parts(ty)
            .into_iter()
            .try_fold(false, |found, part| Ok(self.contains(part, variable, level)? || found))
    }

    pub fn require(&mut self, class: Class, ty: Ty) -> Fit {
        let ty = self.view(ty)?;
        let implying = class as u8
            | if class == Class::Set {
                Class::Eq as u8 | Class::Ord as u8
            } else if class == Class::Eq {
                Class::Ord as u8
            } else {
                0
            };
        let kind = match &mut self[ty] {
            Node::Variable { classes, rigid: Some(_), .. }
                if *classes & implying == 0 && class != Class::Complete =>
            {
                return Err(Clash::Lacks(class, ty));
            }
            Node::Variable { classes, .. } => {
                *classes |= class as u8;
                return Ok(());
            }
            Node::Built(kind, _) => *kind,
            Node::Same(_) => unreachable!("a view is a root"),
        };
        let inner = match (class, kind) {
            (Class::Complete | Class::Yieldable, Kind::Extends) => {
                return self.settle_row(ty, false).and_then(|()| self.require(class, ty));
            }
            (Class::Complete | Class::Yieldable, Kind::Dot) if self.is_unfilled(ty) => {
                return self.fill(ty, usize::MAX).and_then(|_| self.require(class, ty));
            }
            (Class::Eq, Kind::Data(id)) => {
                self.compared.push(id);
                None
            }
            (Class::Ord, Kind::Bool) if self.orders_truths => None,
            (Class::Yieldable, Kind::Event | Kind::Data(_)) | (Class::Ord, Kind::Int | Kind::Char) => None,
            (Class::Ord, Kind::Set | Kind::Sequence) => Some(Class::Eq),
            (Class::Ord, Kind::Tuple | Kind::Map) | (Class::Complete, Kind::Dot) => Some(class),
            (Class::Ord | Class::Yieldable, _) | (Class::Complete, Kind::Wants) | (Class::Eq, Kind::Proc) => {
                return Err(Clash::Lacks(class, ty));
            }
            (Class::Eq | Class::Set, Kind::Function) => return Err(Clash::Lacks(class, ty)),
            (Class::Complete, _) | (_, Kind::Extends) => None,
            (Class::Eq | Class::Set, _) => Some(class),
        };
        inner
            .map_or(Ok(()), |class| self.parts(ty).into_iter().try_for_each(|part| self.require(class, part)))
    }

    /// Frees the variables above the present level, and returns whether there are any.
    pub fn generalise(&mut self, ty: Ty) -> Fit<bool> {
        let (ty, outer) = (self.view(ty)?, self.level);
        if let Node::Variable { level, .. } = &mut self[ty] {
            *level = if *level > outer { GENERIC } else { *level };
            return Ok(*level == GENERIC);
        }
        self.parts(ty).into_iter().try_fold(false, |any, part| Ok(self.generalise(part)? || any))
    }

    /// The copies keep only the classes in `mask`.
    pub fn instantiate(&mut self, ty: Ty, mask: u8, copies: &mut FxHashMap<Ty, Ty>) -> Fit<Ty> {
        self.burn()?;
        let ty = self.root(ty);
        if let Some(&copy) = copies.get(&ty) {
            return Ok(copy);
        }
        let copy = match self[ty].clone() {
            Node::Variable { level: GENERIC, classes, .. } => {
                self.add(Node::Variable { level: self.level, classes: classes & mask, rigid: None })
            }
            Node::Built(kind, parts) if !parts.is_empty() => {
                let parts = parts
                    .into_iter()
                    .map(|part| self.instantiate(part, mask, copies))
                    .collect::<Fit<Parts>>()?;
                self.add(Node::Built(kind, parts))
            }
            _ => return Ok(ty),
        };
        copies.insert(ty, copy);
        Ok(copy)
    }
}
