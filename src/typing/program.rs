//! A script with its names resolved.

use super::Builtin;
use crate::halt::{Problem, Span};
use crate::syntax::{
    Assertion, Bundled, Direction, Expr, ExprId, Name, Named, Operator, Process, Signature, Sources, Tree,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

/// A local name. Each binding place has its own, numbered in the order of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DefinitionId(pub u32);

/// A channel, or one alternative of a datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tag(pub u32);

impl Tag {
    /// Starts the private events of a linked parallel. No script can name it.
    pub const LINK: Tag = Tag(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The expression is not a name.
    None,
    /// A pattern's variable.
    Binds(Symbol),
    Local(Symbol),
    Global(DefinitionId),
    Tag(Tag),
    Builtin(Builtin),
    /// A name that a `Timed` section gives its own meaning: this function of the prelude, applied to `tock`.
    Timed(DefinitionId, Tag),
}

#[derive(Debug)]
pub struct Annotation {
    pub signature: Rc<Signature>,
    /// The names in it that are datatypes.
    pub datatypes: Vec<(Name, DefinitionId)>,
}

/// A `Timed` section.
#[derive(Debug)]
pub struct Section {
    pub tock: Tag,
    /// Gives the number of `tock`s after each event. Without it that is 1.
    pub function: Option<ExprId>,
    pub(super) is_local: bool,
}

#[derive(Debug)]
pub struct Definition {
    pub name: Name,
    /// That of the name.
    pub span: Span,
    pub form: Form,
    /// Whether it is a process, or gives one.
    pub is_process: bool,
    pub is_recursive: bool,
    pub(super) annotation: Option<Annotation>,
    /// The local names that it uses and does not bind.
    pub(super) free: Box<[Symbol]>,
    pub(super) captures: OnceCell<Box<[Symbol]>>,
}

#[derive(Debug)]
pub enum Form {
    Constant(ExprId),
    /// `groups` counts the arguments in each pair of brackets.
    Function {
        groups: Vec<usize>,
        clauses: Vec<Clause>,
    },
    /// One variable of an equation such as `(a, b) = e`.
    Part {
        pattern: ExprId,
        variable: Symbol,
        body: ExprId,
    },
    Datatype(Vec<Tag>),
    Subtype(Vec<ExprId>),
    Nametype(ExprId),
}

#[derive(Debug)]
pub struct Clause {
    pub patterns: Vec<ExprId>,
    pub body: ExprId,
}

impl Form {
    /// The expressions that give the definition its value.
    pub fn bodies(&self) -> Vec<ExprId> {
        match self {
            Form::Constant(body) | Form::Part { body, .. } | Form::Nametype(body) => vec![*body],
            Form::Function { clauses, .. } => clauses.iter().map(|clause| clause.body).collect(),
            Form::Subtype(alternatives) => alternatives.clone(),
            Form::Datatype(_) => Vec::new(),
        }
    }
}

#[derive(Debug, Default)]
pub struct TagInfo {
    pub name: Name,
    pub span: Span,
    pub fields: Option<ExprId>,
    pub is_channel: bool,
    /// Its answers tell states apart, for laws.
    pub is_observer: bool,
    pub direction: Option<Direction>,
    pub within: Option<ExprId>,
    pub(super) datatype: Option<DefinitionId>,
    /// It belongs to a module that has parameters, and not to an instance.
    pub(super) is_phantom: bool,
    pub(super) annotation: Option<Annotation>,
}

#[derive(Debug)]
pub struct Local {
    pub name: Name,
    /// Set where a `let` defines the name.
    pub definition: Option<DefinitionId>,
}

#[derive(Default)]
pub struct Program {
    pub sources: Sources,
    pub tree: Tree,
    pub bundle: Vec<Bundled>,
    pub definitions: Vec<Definition>,
    pub tags: Vec<TagInfo>,
    pub assertions: Vec<Assertion>,
    pub prints: Vec<ExprId>,
    pub laws: Vec<(Named, ExprId)>,
    /// The expressions that were given beside the file, in order.
    pub expressions: Vec<ExprId>,
    /// Things that are legal and seldom meant.
    pub warnings: Vec<Problem>,
    pub(super) types: Option<super::infer::Inferred>,
    pub(super) tags_by_name: FxHashMap<Name, Tag>,
    pub(super) prelude: FxHashMap<Name, DefinitionId>,
    pub(super) sections: Vec<Section>,
    /// Whether it uses `normal` or `diamond`.
    pub(super) has_normal_forms: bool,
    /// The section of each process operator that stands in one.
    pub(super) timed: FxHashMap<ExprId, u32>,
    /// The functions of the sections in each `let`.
    pub(super) local_sections: FxHashMap<ExprId, Vec<ExprId>>,
    pub(super) uses_all_events: FxHashSet<DefinitionId>,
    pub(super) locals: Vec<Local>,
    /// The names that each `let` defines.
    pub(super) lets: FxHashMap<ExprId, Vec<Symbol>>,
    /// The rest are indexed by expression.
    pub(super) meanings: Vec<Meaning>,
    pub(super) free: Vec<Box<[Symbol]>>,
    pub(super) captures: Vec<OnceCell<Box<[Symbol]>>>,
}

impl Program {
    pub fn meaning(&self, name: ExprId) -> Meaning {
        self.meanings[name.0 as usize]
    }

    pub fn definition(&self, id: DefinitionId) -> &Definition {
        &self.definitions[id.0 as usize]
    }

    pub fn tag(&self, tag: Tag) -> &TagInfo {
        &self.tags[tag.0 as usize]
    }

    /// A definition of the prelude.
    pub fn given(&self, name: &str) -> DefinitionId {
        self.prelude[name]
    }

    pub fn section(&self, operator: ExprId) -> Option<&Section> {
        self.timed.get(&operator).map(|&index| &self.sections[index as usize])
    }

    pub fn tag_named(&self, name: &str) -> Option<Tag> {
        self.tags_by_name.get(name).copied()
    }

    /// The channel of this name, or else the nearest name that one has.
    pub fn channel_named(&self, name: &str) -> Result<Tag, Option<&str>> {
        let channel = self.tag_named(name).filter(|&tag| self.tag(tag).is_channel);
        channel.ok_or_else(|| crate::halt::nearest(name, self.channels().map(|tag| &*self.tag(tag).name)))
    }

    pub fn channels(&self) -> impl Iterator<Item = Tag> + '_ {
        (0..self.tags.len() as u32).map(Tag).filter(|&tag| self.tag(tag).is_channel)
    }

    pub fn directed(&self, direction: Direction) -> impl Iterator<Item = Tag> + '_ {
        self.channels().filter(move |&tag| self.tag(tag).direction == Some(direction))
    }

    pub fn local(&self, symbol: Symbol) -> &Local {
        &self.locals[symbol.0 as usize]
    }

    pub fn defined_by(&self, let_expression: ExprId) -> &[Symbol] {
        &self.lets[&let_expression]
    }

    /// The definition that a name refers to, whether global or in a `let`.
    pub fn referent(&self, name: ExprId) -> Option<DefinitionId> {
        match self.meaning(name) {
            Meaning::Global(id) => Some(id),
            Meaning::Local(symbol) => self.local(symbol).definition,
            _ => None,
        }
    }

    /// Every expression in `roots`, and in the definitions that they use.
    pub fn reachable(&self, mut roots: Vec<ExprId>) -> BTreeSet<ExprId> {
        let mut seen = BTreeSet::new();
        while let Some(expression) = roots.pop() {
            if seen.insert(expression) {
                roots.extend(self.tree.parts(expression));
                roots.extend(self.section(expression).and_then(|section| section.function));
                roots.extend(
                    self.referent(expression).iter().flat_map(|&id| self.definition(id).form.bodies()),
                );
            }
        }
        seen
    }

    /// Whether the model asks for normal forms, and these processes have no priority and no delays,
    /// which would see more than those keep.
    pub fn can_use_normal_forms(&self, processes: Vec<ExprId>) -> bool {
        let sees_more = |&id: &ExprId| match (&self.tree[id], self.meaning(id)) {
            (_, Meaning::Builtin(builtin)) => matches!(
                builtin,
                Builtin::Prioritise
                    | Builtin::PrioritiseByOrder
                    | Builtin::Wait
                    | Builtin::Ticking
                    | Builtin::Ignoring
            ),
            (_, Meaning::Timed(function, _)) => function == self.given("urgent'"),
            (
                Expr::Process(Process::Compose(Operator::Timeout(window) | Operator::Interrupt(window), _)),
                _,
            ) => window.is_some(),
            (expr, _) => matches!(expr, Expr::Process(Process::Delayed(..))),
        };
        self.has_normal_forms && !self.reachable(processes).iter().any(sees_more)
    }

    /// The innermost definition whose text holds `expression`.
    pub fn owner(&self, expression: ExprId) -> Option<&Definition> {
        self.owner_of(self.tree.span(expression))
    }

    pub fn owner_of(&self, inner: Span) -> Option<&Definition> {
        let size_around = |definition: &Definition| {
            let spans = definition.form.bodies().into_iter().map(|body| self.tree.span(body));
            let mut around =
                spans.filter(|s| s.file == inner.file && s.start <= inner.start && inner.end <= s.end);
            around.next().map(|span| span.end - span.start)
        };
        self.definitions
            .iter()
            .filter_map(|d| Some((size_around(d)?, d)))
            .min_by_key(|found| found.0)
            .map(|found| found.1)
    }
}
