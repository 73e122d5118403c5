//! The fields of channels and datatypes, and the dotted values that fill them.

use super::evaluator::Memo;
use super::set::Shape;
use super::set_algebra::product_size;
use super::{Coverage, Evaluator, Set, Value};
use crate::halt::{Halt, Problem, Result};
use crate::typing::Tag;
use std::rc::Rc;

/// What the atoms of a value that starts at some place amount to.
pub(super) enum Scan {
    /// It is complete just before this place.
    Ends(usize),
    /// The atoms run out where a member of this set must come.
    Needs(Set),
    /// The atoms in `place` are not in the set that `tag` declares for them.
    Outside { tag: Tag, place: std::ops::Range<usize>, set: Set },
}

impl Evaluator<'_> {
    /// One set for each field of `tag`.
    pub fn fields(&mut self, tag: Tag) -> Result<Rc<[Set]>> {
        let info = self.program.tag(tag);
        match &self.fields[tag.0 as usize] {
            Memo::Known(fields) => return Ok(fields.clone()),
            Memo::Working => {
                return Err(Problem::at(
                    info.span,
                    format!("the fields of `{}` depend on themselves", info.name),
                )
                .into());
            }
            Memo::Unknown => self.fields[tag.0 as usize] = Memo::Working,
        }
        let fields = match info.fields {
            None => Ok(Vec::new()),
            Some(declared) => self
                .in_frame(&[], &[], |this| this.eval(declared))
                .and_then(|value| self.columns(&value))
                .map_err(|halt| halt.located(self.program.tree.span(declared))),
        };
        let fields = fields.map(Rc::from);
        self.fields[tag.0 as usize] = fields.clone().map_or(Memo::Unknown, Memo::Known);
        fields
    }

    /// Reads a type such as `A.B` as one set for each field.
    fn columns(&mut self, declared: &Value) -> Result<Vec<Set>> {
        let mut columns = Vec::new();
        for atom in declared.atoms() {
            let set = match atom {
                Value::Set(set) => set.clone(),
                Value::Tuple(items) => {
                    let sets = items.iter().map(|item| self.type_set(item)).collect::<Result<_>>()?;
                    self.product(Shape::Tuples, sets)?
                }
                other => return Err(self.mismatch("a set", other)),
            };
            match set.shape() {
                Shape::Dotted(fields) => columns.extend(fields.iter().cloned()),
                Shape::Listed(members) => columns.extend(self.split_columns(&set, members)?),
                _ => columns.push(set),
            }
        }
        Ok(columns)
    }

    /// The set that a type stands for.
    pub(super) fn type_set(&mut self, declared: &Value) -> Result<Set> {
        if let Value::Set(set) = declared {
            return Ok(set.clone());
        }
        let mut columns = self.columns(declared)?;
        if columns.len() == 1 { Ok(columns.remove(0)) } else { self.product(Shape::Dotted, columns) }
    }

    /// A set such as `{0.0, 0.1}` fills several fields, which must vary independently.
    fn split_columns(&mut self, set: &Set, members: &[Value]) -> Result<Vec<Set>> {
        let several = match members.first() {
            Some(Value::Dot(atoms)) => self.first_value(atoms)?.is_some_and(|end| end < atoms.len()),
            _ => false,
        };
        if !several {
            return Ok(vec![set.clone()]);
        }
        let mut columns: Vec<Vec<Value>> = Vec::new();
        for member in members {
            let (mut rest, mut column) = (member.atoms(), 0);
            while let Some(end) = self.first_value(rest)? {
                columns.resize_with(columns.len().max(column + 1), Vec::new);
                columns[column].push(Value::dotted(&rest[..end]));
                (rest, column) = (&rest[end..], column + 1);
            }
        }
        let columns: Vec<Set> = columns.into_iter().map(Set::listed).collect();
        if product_size(&columns) != set.size() {
            return Err(Halt::error("a set of dotted values must hold every combination of its fields here"));
        }
        Ok(columns)
    }

    /// The number of atoms in the first value, if that is complete.
    pub(super) fn first_value(&mut self, atoms: &[Value]) -> Result<Option<usize>> {
        let mut missing = 1;
        for (at, atom) in atoms.iter().enumerate() {
            if let Value::Tag(tag) = atom {
                missing += self.fields(*tag)?.len();
            }
            missing -= 1;
            if missing == 0 {
                return Ok(Some(at + 1));
            }
        }
        Ok(None)
    }

    pub(super) fn scan(&mut self, atoms: &[Value], start: usize) -> Result<Scan> {
        let Value::Tag(tag) = atoms[start] else { return Ok(Scan::Ends(start + 1)) };
        let mut at = start + 1;
        for set in self.fields(tag)?.iter() {
            if at == atoms.len() {
                return Ok(Scan::Needs(set.clone()));
            }
            let end = match self.scan(atoms, at)? {
                Scan::Ends(end) if self.contains(set, &atoms[at..end])? => {
                    at = end;
                    continue;
                }
                Scan::Ends(end) => end,
                Scan::Needs(_) if set.coverage(&atoms[at..]) == Coverage::None => atoms.len(),
                inner => return Ok(inner),
            };
            return Ok(Scan::Outside { tag, place: at..end, set: set.clone() });
        }
        Ok(Scan::Ends(at))
    }

    /// Fails if a field holds a value outside its declared set.
    pub(super) fn validate(&mut self, atoms: &[Value]) -> Result<()> {
        let mut at = 0;
        while at < atoms.len() {
            match self.scan(atoms, at)? {
                Scan::Ends(end) => at = end,
                Scan::Needs(_) => break,
                Scan::Outside { tag, place, set } => {
                    let (whole, value) =
                        (self.quote(&Value::dotted(atoms)), self.quote(&Value::dotted(&atoms[place])));
                    let info = self.program.tag(tag);
                    let kind = if info.is_channel { "channel" } else { "type of" };
                    let message = format!(
                        "{whole} is outside the {kind} `{}`: {value} is not in {}",
                        info.name,
                        self.quote(&Value::Set(set))
                    );
                    let help =
                        format!("`{}` is declared at {}", info.name, self.program.sources.place(info.span));
                    return Err(Problem::new(message).help(help).into());
                }
            }
        }
        Ok(())
    }

    /// Fails unless `atoms` are one event, with each field in its set.
    pub fn validate_event(&mut self, atoms: &[Value]) -> Result<()> {
        self.validate(atoms)?;
        self.require_event(atoms)
    }

    /// Fails unless `atoms` have the length of one event.
    pub(super) fn require_event(&mut self, atoms: &[Value]) -> Result<()> {
        if atoms[0] != Value::Tag(Tag::LINK) {
            self.require_channel(&atoms[0])?;
        }
        let fault = match self.first_value(atoms)? {
            Some(end) if end == atoms.len() => return Ok(()),
            Some(_) => "has more fields than its channel",
            None => "lacks a field of its channel",
        };
        Err(Halt::error(format!("{} {fault}", self.quote(&Value::dotted(atoms)))))
    }

    pub(super) fn require_channel(&mut self, start: &Value) -> Result<()> {
        match start.head() {
            Some(tag) if self.program.tag(tag).is_channel => Ok(()),
            _ => Err(self.mismatch("an event", start)),
        }
    }

    /// Adds each complete value that starts with `atoms` to `found`.
    pub(super) fn complete(&mut self, atoms: &mut Vec<Value>, found: &mut Vec<Value>) -> Result<()> {
        self.budget.tick()?;
        match self.scan(atoms, 0)? {
            Scan::Ends(_) => found.push(Value::dotted(atoms)),
            Scan::Outside { .. } => {}
            Scan::Needs(set) => {
                let known = atoms.len();
                for member in self.members(&set)? {
                    atoms.extend_from_slice(member.atoms());
                    self.complete(atoms, found)?;
                    atoms.truncate(known);
                }
            }
        }
        Ok(())
    }

    /// The sets of the fields that `atoms` leave unfilled, in order.
    pub fn unfilled(&mut self, atoms: &[Value]) -> Result<Vec<Set>> {
        let mut reversed: Vec<Set> = Vec::new();
        for atom in atoms {
            reversed.pop();
            if let Value::Tag(tag) = atom {
                reversed.extend(self.fields(*tag)?.iter().rev().cloned());
            }
        }
        reversed.reverse();
        Ok(reversed)
    }

    /// `{| prefixes |}`.
    pub fn completions(&mut self, prefixes: Vec<Value>) -> Result<Set> {
        let mut size = Some(0u64);
        for prefix in &prefixes {
            let Some(tag) = prefix.head() else {
                return Err(self.mismatch("a channel or a datatype's alternative", prefix));
            };
            // Only a recursive datatype asks for itself while its fields are being worked out.
            let own = match self.fields[tag.0 as usize] {
                Memo::Working => None,
                _ => product_size(&self.unfilled(prefix.atoms())?),
            };
            size = size.zip(own).map(|(sum, own)| sum.saturating_add(own));
        }
        let described = Set::starting_with(prefixes, size);
        if let Some(listed) = self.listings.get(&described) {
            return Ok(listed.clone());
        }
        let settled = self.settle(described.clone())?;
        self.listings.insert(described, settled.clone());
        Ok(settled)
    }
}
