//! Checks what the grammar leaves open: what may be declared where, annotations, and patterns.

use super::build::Builder;
use super::*;
use crate::halt::{Problem, Span};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Within {
    Script,
    Module,
    Let,
}

impl Declaration {
    /// The place and the name of one that is for a command, and so stands only at the top level.
    pub fn job(&self, tree: &Tree) -> Option<(Span, &'static str)> {
        match self {
            Declaration::Assert(assertion) => Some((assertion.span, "an assertion")),
            Declaration::Print(value) => Some((tree.span(*value), "`print`")),
            Declaration::Law(name, _) => Some((name.span, "a law")),
            Declaration::Observers(names) => Some((names[0].span, "`observer`")),
            _ => None,
        }
    }

    /// The declarations of a block, with those of its `Timed` sections in their place.
    fn flattened<'b>(block: &'b [Declaration]) -> Vec<&'b Declaration> {
        let of_one = |declaration: &'b Declaration| match declaration {
            Declaration::Timed { block, .. } => Declaration::flattened(block),
            other => vec![other],
        };
        block.iter().flat_map(of_one).collect()
    }
}

impl Builder<'_> {
    pub fn block(&self, block: &[Declaration], within: Within) -> Result<(), Problem> {
        let all = Declaration::flattened(block);
        for declaration in &all {
            let (span, what) = match (declaration, within) {
                (Declaration::Channel { names, .. } | Declaration::Directions(_, names), Within::Let) => {
                    (names[0].span, "a channel")
                }
                (
                    Declaration::Datatype(name, _)
                    | Declaration::Subtype(name, _)
                    | Declaration::Nametype(name, _),
                    Within::Let,
                ) => (name.span, "a type"),
                (
                    Declaration::Module(Module { name, .. }) | Declaration::Instance { name, .. },
                    Within::Let,
                ) => (name.span, "a module"),
                (Declaration::Include(name), Within::Let) => (name.span, "`include`"),
                _ => {
                    let is_timed_print = matches!(declaration, Declaration::Print(_))
                        && !block.iter().any(|own| std::ptr::eq(own, *declaration));
                    let job =
                        declaration.job(self.tree).filter(|_| within != Within::Script || is_timed_print);
                    let Some(job) = job else { continue };
                    job
                }
            };
            return Err(Problem::at(span, format!("{what} cannot stand here"))
                .help("move it to the top level of the file"));
        }
        if all.iter().any(|declaration| matches!(declaration, Declaration::Annotation(..))) {
            self.annotations(&all)
        } else {
            Ok(())
        }
    }

    fn annotations(&self, block: &[&Declaration]) -> Result<(), Problem> {
        let mut annotated = FxHashMap::<&str, (usize, Span)>::default();
        for (place, declaration) in block.iter().enumerate() {
            let Declaration::Annotation(names, _) = declaration else { continue };
            if let Some(twice) =
                names.iter().find(|named| annotated.insert(&named.name, (place, named.span)).is_some())
            {
                return Err(Problem::at(twice.span, format!("`{}` has two type annotations", twice.name)));
            }
        }
        for declaration in block {
            let names: Vec<&str> = match declaration {
                Declaration::Equation(equation) => {
                    let mut head = equation.left;
                    while let Expr::Apply(function, _) = self.tree[head] {
                        head = function;
                    }
                    if let Expr::Name(name) = &self.tree[head] { vec![name] } else { Vec::new() }
                }
                Declaration::Channel { names, .. } => names.iter().map(|named| &*named.name).collect(),
                Declaration::Datatype(name, alternatives) => {
                    alternatives.iter().map(|named| &*named.0.name).chain([&*name.name]).collect()
                }
                Declaration::Subtype(name, _) | Declaration::Nametype(name, _) => vec![&name.name],
                _ => Vec::new(),
            };
            let own: Vec<_> = names.into_iter().filter_map(|name| annotated.remove(name)).collect();
            if let (Declaration::Channel { .. }, Some(other)) =
                (declaration, own.iter().find(|other| other.0 != own[0].0))
            {
                return Err(Problem::at(other.1, "channels that are declared together share one annotation")
                    .help("write `a, b :: T`"));
            }
        }
        match annotated.into_iter().min_by_key(|entry| entry.1) {
            Some((name, (_, span))) => {
                Err(Problem::at(span, format!("`{name}` has a type annotation but no definition beside it")))
            }
            None => Ok(()),
        }
    }

    /// `Eq a => T` and `(Eq a, Ord b) => T` are read as types first.
    pub fn signature(&self, written: Type) -> Result<Signature, Problem> {
        let (context, body) = match written {
            Type::Wants(context, body) => match *context {
                constraint @ Type::Constraint(..) => (vec![constraint], *body),
                Type::Tuple(items) if matches!(items[0], Type::Constraint(..)) => (items, *body),
                field => (Vec::new(), Type::Wants(Box::new(field), body)),
            },
            other => (Vec::new(), other),
        };
        let constraints = context.into_iter().filter_map(|item| {
            if let Type::Constraint(class, name) = item { Some((class, name)) } else { None }
        });
        let names = Class::ALL.map(|class| format!("{class:?}"));
        let resolve =
            |(class, variable): (Named, Named)| match names.iter().position(|name| **name == *class.name) {
                Some(place) => Ok((Class::ALL[place], variable)),
                None => Err(Problem::at(class.span, format!("unknown constraint `{}`", class.name))
                    .help(format!("the constraints are {}", names.join(", ")))),
            };
        Ok(Signature { constraints: constraints.map(resolve).collect::<Result<_, _>>()?, body })
    }

    /// The left of an equation: a pattern, or a name with arguments.
    pub fn head(&mut self, mut left: ExprId) -> Result<(), Problem> {
        let mut arguments = Vec::new();
        while let Expr::Apply(function, own) = &self.tree[left] {
            arguments.extend(own);
            left = *function;
        }
        arguments.into_iter().chain([left]).try_for_each(|pattern| self.pattern(pattern).map(drop))
    }

    pub fn pattern(&mut self, whole: ExprId) -> Result<ExprId, Problem> {
        let mut waiting = vec![whole];
        while let Some(id) = waiting.pop() {
            self.stray.remove(&id);
            match &self.tree[id] {
                Expr::Name(_)
                | Expr::Number(_)
                | Expr::Bool(_)
                | Expr::Char(_)
                | Expr::Text(_)
                | Expr::Wildcard => {}
                Expr::Unary(Unary::Negate, inner) if matches!(self.tree[*inner], Expr::Number(_)) => {}
                Expr::Collect(Collection::Set, items, over) if items.len() < 2 && over.is_empty() => {
                    waiting.extend(items)
                }
                Expr::Collect(Collection::Sequence, items, over) if over.is_empty() => waiting.extend(items),
                Expr::Brackets(_)
                | Expr::Dot(_)
                | Expr::Tuple(_)
                | Expr::Both(..)
                | Expr::Binary(Binary::Concat, ..) => waiting.extend(self.tree.parts(id)),
                _ => return Err(Problem::at(self.tree.span(id), "this is not a pattern")),
            }
        }
        Ok(whole)
    }
}
