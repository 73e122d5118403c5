//! What an editor asks of a program: the name at a place, and the names that can stand there.

use super::builtin::Reach;
use super::{Builtin, DefinitionId, Form, Meaning, Program, Tag};
use crate::halt::Span;
use crate::syntax::{Direction, Expr};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Channel(Option<Direction>),
    Constructor,
    Type,
    Process,
    Function,
    Value,
}

/// Something that has a name.
pub struct Known<'p> {
    pub name: &'p str,
    pub kind: Kind,
    /// Where it is defined, unless it is built in.
    pub span: Option<Span>,
    meaning: Meaning,
}

impl Known<'_> {
    /// Whether a pattern binds it.
    pub fn is_variable(&self) -> bool {
        matches!(self.meaning, Meaning::Local(_) | Meaning::Binds(_))
    }
}

impl Program {
    /// The name that touches this offset, with its place.
    pub fn known_at(&self, file: u32, offset: u32) -> Option<(Span, Known<'_>)> {
        let touches = |span: &Span| span.file == file && (span.start..=span.end).contains(&offset);
        let used = self.names().find(|name| touches(&name.0));
        let defined =
            || self.declared().find_map(|meaning| Some((self.defined_at(meaning).filter(touches)?, meaning)));
        used.or_else(defined).and_then(|(span, meaning)| Some((span, self.known(meaning)?)))
    }

    /// Each use of a name in this file, with its kind.
    pub fn kinds_in(&self, file: u32) -> impl Iterator<Item = (Span, Kind)> {
        let defined = self.declared().filter_map(|meaning| Some((self.defined_at(meaning)?, meaning)));
        self.names()
            .chain(defined)
            .filter(move |name| name.0.file == file)
            .filter_map(|(span, meaning)| Some((span, self.kind(meaning)?)))
    }

    /// All that is declared outside every `let`.
    pub fn globals(&self) -> impl Iterator<Item = Known<'_>> {
        let local: rustc_hash::FxHashSet<_> =
            self.locals.iter().filter_map(|local| local.definition).collect();
        let is_global =
            move |meaning: &Meaning| !matches!(meaning, Meaning::Global(id) if local.contains(id));
        self.declared().filter(is_global).filter_map(|meaning| self.known(meaning))
    }

    /// The local names of the definition around an offset come first.
    pub fn known_near(&self, file: u32, offset: u32) -> Vec<Known<'_>> {
        let starts = || {
            self.globals()
                .filter_map(|known| known.span)
                .filter(|span| span.file == file)
                .map(|span| span.start)
        };
        let (start, end) =
            (starts().filter(|&start| start <= offset).max(), starts().filter(|&start| start > offset).min());
        let is_after =
            |span: Span, end: u32| span.file == file && (start.unwrap_or(0)..end).contains(&span.start);
        let bound = self
            .names()
            .filter(|&(span, meaning)| matches!(meaning, Meaning::Binds(_)) && is_after(span, offset))
            .map(|name| name.1);
        let lets = self
            .locals
            .iter()
            .filter_map(|local| local.definition)
            .filter(|&id| is_after(self.definition(id).span, end.unwrap_or(u32::MAX)));
        let bound = bound.filter_map(|meaning| self.known_but_for_its_place(meaning));
        let dialect = self.sources.file(file).dialect;
        let is_usable = |known: &Known<'_>| {
            known.span.is_none_or(|span| span.file > 0) || Reach::of(known.name).covers(dialect)
        };
        let built_in = Builtin::ALL
            .iter()
            .filter(|row| row.2.covers(dialect))
            .filter_map(|row| self.known(Meaning::Builtin(row.1)));
        bound
            .chain(lets.filter_map(|id| self.known(Meaning::Global(id))))
            .chain(self.globals().filter(is_usable))
            .chain(built_in)
            .collect()
    }

    pub fn type_of(&self, known: &Known<'_>) -> Option<String> {
        match known.meaning {
            Meaning::Builtin(builtin) => Some(builtin.signature().to_owned()),
            meaning => self.types.as_ref()?.show(self, meaning),
        }
    }

    /// Every name in an expression or a pattern. One that a `let` defines stands for that definition.
    fn names(&self) -> impl Iterator<Item = (Span, Meaning)> {
        let names = self
            .tree
            .ids()
            .filter(|&id| matches!(self.tree[id], Expr::Name(_)) && self.meaning(id) != Meaning::None);
        names.map(|id| (self.tree.span(id), self.referent(id).map_or(self.meaning(id), Meaning::Global)))
    }

    fn declared(&self) -> impl Iterator<Item = Meaning> {
        let tags =
            (1..self.tags.len() as u32).map(Tag).filter(|&tag| !self.tag(tag).is_phantom).map(Meaning::Tag);
        tags.chain((0..self.definitions.len() as u32).map(|id| Meaning::Global(DefinitionId(id))))
    }

    fn defined_at(&self, meaning: Meaning) -> Option<Span> {
        match meaning {
            Meaning::Global(id) => Some(self.definition(id).span),
            Meaning::Tag(tag) => Some(self.tag(tag).span),
            Meaning::Local(symbol) | Meaning::Binds(symbol) => {
                self.names().find(|name| name.1 == Meaning::Binds(symbol)).map(|name| name.0)
            }
            Meaning::Builtin(_) | Meaning::Timed(..) | Meaning::None => None,
        }
    }

    fn known(&self, meaning: Meaning) -> Option<Known<'_>> {
        Some(Known { span: self.defined_at(meaning), ..self.known_but_for_its_place(meaning)? })
    }

    fn known_but_for_its_place(&self, meaning: Meaning) -> Option<Known<'_>> {
        let name = match meaning {
            Meaning::Global(id) => &self.definition(id).name,
            Meaning::Tag(tag) => &self.tag(tag).name,
            Meaning::Local(symbol) | Meaning::Binds(symbol) => &self.local(symbol).name,
            Meaning::Builtin(builtin) => builtin.name(),
            Meaning::Timed(..) | Meaning::None => return None,
        };
        Some(Known { name, kind: self.kind(meaning)?, span: None, meaning })
    }

    fn kind(&self, meaning: Meaning) -> Option<Kind> {
        Some(match meaning {
            Meaning::Global(id) => match self.definition(id).form {
                _ if self.definition(id).is_process => Kind::Process,
                Form::Datatype(_) | Form::Subtype(_) | Form::Nametype(_) => Kind::Type,
                Form::Function { .. } => Kind::Function,
                Form::Constant(_) | Form::Part { .. } => Kind::Value,
            },
            Meaning::Tag(tag) if self.tag(tag).datatype.is_some() => Kind::Constructor,
            Meaning::Tag(tag) => Kind::Channel(self.tag(tag).direction),
            Meaning::Builtin(builtin) if builtin.is_process() => Kind::Process,
            Meaning::Builtin(builtin) if builtin.signature().contains("->") => Kind::Function,
            Meaning::Timed(..) => Kind::Process,
            Meaning::Builtin(_) | Meaning::Local(_) | Meaning::Binds(_) => Kind::Value,
            Meaning::None => return None,
        })
    }
}
