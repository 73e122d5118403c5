//! The types of values and patterns.

use super::types::{Class, Kind, Ty};
use super::{Checked, Checker, FUEL_OF_AN_EXPRESSION};
use crate::halt::Problem;
use crate::syntax::{Binary, Collection, Comparison, Dialect, Expr, ExprId, Statement, Unary};
use crate::typing::{Builtin, Meaning};
use rustc_hash::FxHashMap;

impl Checker<'_> {
    pub(super) fn check(&mut self, id: ExprId, expected: Ty) -> Checked {
        match &self.program.tree[id] {
            Expr::Brackets(inner) => self.check(*inner, expected),
            Expr::If(condition, yes, no) => {
                self.check(*condition, Ty::BOOL)?;
                self.check(*yes, expected).and_then(|()| self.check(*no, expected))
            }
            Expr::Let(_, body) => self.block(id).and_then(|()| self.check(*body, expected)),
            _ => self.infer(id).and_then(|found| self.agree(self.program.tree.span(id), expected, found)),
        }
    }

    pub(super) fn infer(&mut self, id: ExprId) -> Checked<Ty> {
        let span = self.program.tree.span(id);
        self.types.fuel += FUEL_OF_AN_EXPRESSION;
        Ok(match &self.program.tree[id] {
            Expr::Number(_) => Ty::INT,
            Expr::Bool(_) => Ty::BOOL,
            Expr::Char(_) => Ty::CHAR,
            Expr::Text(_) => self.types.build(Kind::Sequence, &[Ty::CHAR]),
            Expr::Name(_) => self.name(id)?,
            // The argument of a phantom instance.
            Expr::Wildcard | Expr::Both(..) => self.types.fresh(),
            Expr::Brackets(inner) => self.infer(*inner)?,
            Expr::If(..) | Expr::Let(..) => self.checked_fresh(|this, ty| this.check(id, ty))?,
            Expr::Apply(function, arguments) => self.apply(id, *function, arguments)?,
            Expr::Unary(Unary::Negate, inner) => self.check(*inner, Ty::INT).map(|()| Ty::INT)?,
            Expr::Unary(Unary::Not, inner) => self.check(*inner, Ty::BOOL).map(|()| Ty::BOOL)?,
            Expr::Unary(Unary::Length, inner) => self.member(*inner, Kind::Sequence).map(|_| Ty::INT)?,
            Expr::Unary(Unary::Flatten, inner) => {
                self.infer(*inner).map(|ranges| self.types.parts(ranges)[0])?
            }
            Expr::Binary(operator, left, right) => self.binary(*operator, *left, *right)?,
            Expr::Dot(parts) => {
                let items = self.infer_all(parts)?;
                self.dot(id, parts, &items)?
            }
            Expr::Tuple(items) => self.infer_all(items).map(|items| self.types.build(Kind::Tuple, &items))?,
            Expr::Map(items) => {
                let parts = [self.types.fresh(), self.types.fresh()];
                items.iter().zip(parts.iter().cycle()).try_for_each(|(&item, &ty)| self.check(item, ty))?;
                self.demand(span, Class::Set, parts[0])?;
                self.types.build(Kind::Map, &parts)
            }
            Expr::Collect(collection, items, statements) => {
                let kind = if *collection == Collection::Sequence { Kind::Sequence } else { Kind::Set };
                self.statements(statements, kind)?;
                let member = self.types.fresh();
                for &item in items {
                    let expected =
                        if *collection == Collection::Closure { self.extending(member) } else { member };
                    self.check(item, expected)?;
                }
                match collection {
                    Collection::Closure => self.demand(span, Class::Yieldable, member)?,
                    Collection::Set if self.dialect(span) == Dialect::Cspm => {
                        self.demand(span, Class::Set, member)?
                    }
                    _ => {}
                }
                self.types.build(kind, &[member])
            }
            Expr::Range(collection, from, to) => {
                [from].into_iter().chain(to).try_for_each(|&end| self.check(end, Ty::INT))?;
                self.types.build(
                    if *collection == Collection::Set { Kind::Set } else { Kind::Sequence },
                    &[Ty::INT],
                )
            }
            Expr::Lambda(patterns, body) => {
                let mut parts = Vec::new();
                patterns.iter().try_for_each(|&pattern| {
                    self.checked_fresh(|this, ty| this.pattern(pattern, ty)).map(|ty| parts.push(ty))
                })?;
                parts.push(self.infer(*body)?);
                self.types.build(Kind::Function, &parts)
            }
            Expr::Process(process) => self.process(id, process).map(|()| Ty::PROC)?,
        })
    }

    pub(super) fn checked_fresh(&mut self, check: impl FnOnce(&mut Self, Ty) -> Checked) -> Checked<Ty> {
        let ty = self.types.fresh();
        check(self, ty).map(|()| ty)
    }

    fn infer_all(&mut self, expressions: &[ExprId]) -> Checked<Vec<Ty>> {
        expressions.iter().map(|&expression| self.infer(expression)).collect()
    }

    /// The type of the members of a set or a sequence.
    pub(super) fn member(&mut self, id: ExprId, kind: Kind) -> Checked<Ty> {
        self.checked_fresh(|this, member| {
            let collection = this.types.build(kind, &[member]);
            this.check(id, collection)
        })
    }

    /// `items` are the types of `parts`.
    pub(super) fn dot(&mut self, id: ExprId, parts: &[ExprId], items: &[Ty]) -> Checked<Ty> {
        let whole = self.types.dots(items);
        match self.types.view(whole) {
            Ok(viewed) => {
                self.dotted.extend((self.types.kind(viewed) == Some(Kind::Dot)).then_some((id, whole)))
            }
            Err(clash) => return Err(self.field_problem(self.culprit(parts, items, clash), clash)),
        }
        Ok(whole)
    }

    fn name(&mut self, id: ExprId) -> Checked<Ty> {
        let span = self.program.tree.span(id);
        let ((ty, is_generic), mask) = match (self.program.meaning(id), self.program.referent(id)) {
            (Meaning::Timed(definition, _), _) => {
                return Ok(self.types.parts(self.definitions[definition.0 as usize].0)[1]);
            }
            (_, Some(definition)) => (self.definitions[definition.0 as usize], u8::MAX),
            (Meaning::Local(symbol), _) => return Ok(self.locals[symbol.0 as usize]),
            (Meaning::Tag(tag), _) => return Ok(self.tags[tag.0 as usize]),
            (Meaning::Builtin(builtin), _) if self.dialect(span) == Dialect::Timed => {
                ((self.builtin(builtin), true), Class::Yieldable as u8)
            }
            (Meaning::Builtin(builtin), _) => ((self.builtin(builtin), true), u8::MAX),
            _ => unreachable!("names were resolved"),
        };
        if !is_generic {
            return Ok(ty);
        }
        self.types
            .instantiate(ty, mask, &mut FxHashMap::default())
            .map_err(|clash| self.field_problem(span, clash))
    }

    fn apply(&mut self, id: ExprId, function: ExprId, arguments: &[ExprId]) -> Checked<Ty> {
        let tree = &self.program.tree;
        let repeated = match (self.program.meaning(function), arguments.len()) {
            (Meaning::Builtin(Builtin::Wait), 2) => Some(Ty::INT),
            (Meaning::Builtin(Builtin::All), 1..) => Some(Ty::PROC),
            _ => None,
        };
        if let Some(each) = repeated {
            return arguments.iter().try_for_each(|&argument| self.check(argument, each)).map(|()| Ty::PROC);
        }
        let callee = self.infer(function)?;
        if self.types.is_open(callee, None) {
            let parts: Vec<Ty> = (0..=arguments.len()).map(|_| self.types.fresh()).collect();
            let wanted = self.types.build(Kind::Function, &parts);
            self.agree(tree.span(function), wanted, callee)?;
        }
        let (parts, name) = (self.types.parts(callee), || {
            crate::halt::excerpt(&self.program.sources.compact(tree.span(function)))
        });
        let fault = match (self.types.kind(callee), parts.len().saturating_sub(1)) {
            (Some(Kind::Function), wanted) if wanted == arguments.len() => None,
            (Some(Kind::Function), 1) => {
                Some(format!("`{}` takes 1 argument, not {}", name(), arguments.len()))
            }
            (Some(Kind::Function), wanted) => {
                Some(format!("`{}` takes {wanted} arguments, not {}", name(), arguments.len()))
            }
            _ => Some(format!("`{}` is not a function", name())),
        };
        if let Some(fault) = fault {
            let [shown] = self.types.show(self.program, [callee]);
            let dots = if self.types.kind(callee) == Some(Kind::Wants) {
                "; fields go after dots, as in `c.1`"
            } else {
                ""
            };
            return Err(Problem::at(tree.span(id), fault)
                .help(format!("its type is `{shown}`{dots}"))
                .into());
        }
        arguments.iter().zip(&parts).try_for_each(|(&argument, &ty)| self.check(argument, ty))?;
        Ok(parts[arguments.len()])
    }

    fn binary(&mut self, operator: Binary, left: ExprId, right: ExprId) -> Checked<Ty> {
        let operands = match operator {
            Binary::And | Binary::Or => Ty::BOOL,
            Binary::Compare(_) => self.types.fresh(),
            Binary::Concat => {
                let member = self.types.fresh();
                self.types.build(Kind::Sequence, &[member])
            }
            _ => Ty::INT,
        };
        self.check(left, operands).and_then(|()| self.check(right, operands))?;
        let Binary::Compare(comparison) = operator else { return Ok(operands) };
        let class = if matches!(comparison, Comparison::Equal | Comparison::Unequal) {
            Class::Eq
        } else {
            Class::Ord
        };
        self.demand(self.program.tree.span(left).to(self.program.tree.span(right)), class, operands)
            .map(|()| Ty::BOOL)
    }

    /// `kind` is what the generators draw from.
    pub(super) fn statements(&mut self, statements: &[Statement], kind: Kind) -> Checked {
        for statement in statements {
            match *statement {
                Statement::Condition(condition) => self.check(condition, Ty::BOOL)?,
                Statement::Generator { pattern, source } => {
                    let (found, member, span) =
                        (self.infer(source)?, self.types.fresh(), self.program.tree.span(source));
                    let either = self.types.kind(found).filter(|own| {
                        matches!(own, Kind::Set | Kind::Sequence) && self.dialect(span) == Dialect::Timed
                    });
                    let expected = self.types.build(either.unwrap_or(kind), &[member]);
                    self.agree(span, expected, found)?;
                    self.pattern(pattern, member)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn pattern(&mut self, id: ExprId, expected: Ty) -> Checked {
        let (tree, span) = (&self.program.tree, self.program.tree.span(id));
        self.types.fuel += FUEL_OF_AN_EXPRESSION;
        let (kind, items) = match (&tree[id], self.program.meaning(id)) {
            (Expr::Wildcard, _) => return Ok(()),
            (_, Meaning::Binds(symbol)) => {
                self.locals[symbol.0 as usize] = expected;
                return Ok(());
            }
            (Expr::Brackets(_) | Expr::Both(..), _) => {
                return tree.parts(id).into_iter().try_for_each(|part| self.pattern(part, expected));
            }
            (Expr::Binary(_, front, back), _) => {
                self.checked_fresh(|this, member| {
                    let sequence = this.types.build(Kind::Sequence, &[member]);
                    this.agree(span, expected, sequence)
                })?;
                return self.pattern(*front, expected).and_then(|()| self.pattern(*back, expected));
            }
            (Expr::Collect(collection, items, _), _) => {
                (if *collection == Collection::Set { Kind::Set } else { Kind::Sequence }, items)
            }
            (Expr::Tuple(items), _) => (Kind::Tuple, items),
            (Expr::Dot(parts), _) => {
                let items =
                    parts.iter().map(|&part| self.field_pattern(part)).collect::<Checked<Vec<Ty>>>()?;
                let found = self.dot(id, parts, &items)?;
                return self.agree(span, expected, found);
            }
            _ => return self.check(id, expected),
        };
        let parts: Vec<Ty> =
            (0..if kind == Kind::Tuple { items.len() } else { 1 }).map(|_| self.types.fresh()).collect();
        let found = self.types.build(kind, &parts);
        self.agree(span, expected, found)?;
        if kind == Kind::Set && !items.is_empty() && self.dialect(span) == Dialect::Cspm {
            self.demand(span, Class::Eq, parts[0])?;
        }
        items.iter().zip(parts.iter().cycle()).try_for_each(|(&item, &ty)| self.pattern(item, ty))
    }

    /// A variable between dots takes whole fields, so it never splits an event or a constructor's value.
    pub(super) fn field_pattern(&mut self, id: ExprId) -> Checked<Ty> {
        let ty = self.checked_fresh(|this, ty| this.pattern(id, ty))?;
        if self.types.is_open(ty, None) {
            self.demand(self.program.tree.span(id), Class::Complete, ty)?;
        }
        Ok(ty)
    }
}
