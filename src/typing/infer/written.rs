//! The types that annotations and built-ins are given.

use super::types::{GENERIC, Kind, Node, Ty};
use super::{Checked, Checker};
use crate::halt::Problem;
use crate::syntax::{Named, Type, parse_signature};
use crate::typing::{Annotation, Builtin};

impl Checker<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin) -> Ty {
        if let Some(&known) = self.builtins.get(&builtin) {
            return known;
        }
        let signature =
            parse_signature(builtin.signature()).expect("the table of built-ins is well formed").into();
        let outer = std::mem::take(&mut self.variables);
        let ty = self
            .scheme(&Annotation { signature, datatypes: Vec::new() })
            .expect("the table of built-ins is well formed");
        self.variables = outer;
        *self.builtins.entry(builtin).or_insert(ty)
    }

    /// For the users of a definition.
    pub(super) fn scheme(&mut self, annotation: &Annotation) -> Checked<Ty> {
        let outside = self.variables.len();
        let ty = self.rigid(annotation)?;
        for (_, variable) in self.variables.drain(outside..) {
            if let Node::Variable { level, .. } = &mut self.types[variable] {
                *level = GENERIC;
            }
        }
        Ok(ty)
    }

    /// For the text of a definition. Its new variables stay in reach.
    pub(super) fn rigid(&mut self, annotation: &Annotation) -> Checked<Ty> {
        let outside = self.variables.len();
        let ty = self.written(annotation, &annotation.signature.body)?;
        for &(wanted, ref named) in &annotation.signature.constraints {
            match self.variables.iter().rposition(|known| known.0 == named.name) {
                Some(place) if place < outside => self.demand(named.span, wanted, self.variables[place].1)?,
                Some(place) => {
                    if let Node::Variable { classes, .. } = &mut self.types[self.variables[place].1] {
                        *classes |= wanted as u8;
                    }
                }
                None => {
                    return Err(Problem::at(
                        named.span,
                        format!("`{}` is not a variable of this type", named.name),
                    )
                    .into());
                }
            }
        }
        Ok(ty)
    }

    fn written(&mut self, annotation: &Annotation, written: &Type) -> Checked<Ty> {
        let (kind, parts): (Kind, Vec<&Type>) = match written {
            Type::Name(named) => return self.named(annotation, named),
            Type::Constraint(class, _) => {
                return Err(Problem::at(class.span, "a constraint stands before the whole type")
                    .help("write `Eq a => (a) -> Bool`")
                    .into());
            }
            Type::Set(member) => (Kind::Set, vec![member]),
            Type::Sequence(member) => (Kind::Sequence, vec![member]),
            Type::Map(key, value) => (Kind::Map, vec![key, value]),
            Type::Tuple(items) => (Kind::Tuple, items.iter().collect()),
            Type::Function(arguments, result) => {
                (Kind::Function, arguments.iter().chain([&**result]).collect())
            }
            Type::Dot(first, rest) => (Kind::Dot, vec![first, rest]),
            Type::Wants(field, result) => (Kind::Wants, vec![field, result]),
            Type::Extends(row, result) => (Kind::Extends, vec![row, result]),
        };
        let parts =
            parts.into_iter().map(|part| self.written(annotation, part)).collect::<Checked<Vec<Ty>>>()?;
        if kind == Kind::Extends && self.types.kind(parts[0]).is_some() {
            return Err(Problem::at(
                written.names().first().map_or_else(Default::default, |named| named.span),
                "only a variable can stand before `=>*`",
            )
            .into());
        }
        Ok(self.types.build(kind, &parts))
    }

    fn named(&mut self, annotation: &Annotation, named: &Named) -> Checked<Ty> {
        if let Some(&(_, id)) = annotation.datatypes.iter().find(|known| known.0 == named.name) {
            return Ok(self.types.build(Kind::Data(id), &[]));
        }
        Ok(match (&*named.name, self.variables.iter().rfind(|known| known.0 == named.name)) {
            ("Int", _) => Ty::INT,
            ("Bool", _) => Ty::BOOL,
            ("Char", _) => Ty::CHAR,
            ("Event", _) => Ty::EVENT,
            ("Proc", _) => Ty::PROC,
            (name, _) if name.contains("::") => {
                return Err(Problem::at(named.span, format!("unknown datatype `{name}`")).into());
            }
            (_, Some(known)) => known.1,
            _ => {
                let variable = self.types.add(Node::Variable {
                    level: self.types.level,
                    classes: 0,
                    rigid: Some(named.name.clone()),
                });
                self.variables.push((named.name.clone(), variable));
                variable
            }
        })
    }
}
