//! The syntax tree. Patterns are expressions too; name resolution tells them apart.

use crate::halt::Span;
use crate::time::Time;
use std::rc::Rc;

pub type Name = Rc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub u32);

/// All the expressions of a script.
#[derive(Debug, Default)]
pub struct Tree {
    pub(super) exprs: Vec<Expr>,
    spans: Vec<Span>,
}

impl Tree {
    pub fn add(&mut self, expr: Expr, span: Span) -> ExprId {
        self.exprs.push(expr);
        self.spans.push(span);
        ExprId(self.exprs.len() as u32 - 1)
    }

    pub fn span(&self, id: ExprId) -> Span {
        self.spans[id.0 as usize]
    }

    pub fn size(&self) -> usize {
        self.exprs.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = ExprId> + use<> {
        (0..self.exprs.len() as u32).map(ExprId)
    }
}

impl std::ops::Index<ExprId> for Tree {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }
}

#[derive(Clone, Debug)]
pub enum Expr {
    Number(Time),
    Bool(bool),
    Char(char),
    Text(Name),
    Name(Name),
    Wildcard,
    /// Kept so that lints can tell `(a -> P) [> Q` from `a -> P [> Q`.
    Brackets(ExprId),
    Apply(ExprId, Vec<ExprId>),
    Unary(Unary, ExprId),
    Binary(Binary, ExprId, ExprId),
    Dot(Vec<ExprId>),
    Tuple(Vec<ExprId>),
    /// `{a, b | statements}`; with no statements, a plain list.
    Collect(Collection, Vec<ExprId>, Vec<Statement>),
    Range(Collection, ExprId, Option<ExprId>),
    If(ExprId, ExprId, ExprId),
    /// Keys and values in turn.
    Map(Vec<ExprId>),
    Let(Vec<Declaration>, ExprId),
    Lambda(Vec<ExprId>, ExprId),
    /// The pattern `p @@ q`.
    Both(ExprId, ExprId),
    Process(Process),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Length,
    Not,
    /// Joins the ranges of a comprehension such as `{a..b | statements}`.
    Flatten,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Concat,
    Add,
    Subtract,
    Multiply,
    /// `/` in a `.tcsp` file.
    Divide,
    /// `/` in CSPm.
    DivideDown,
    Remainder,
    Compare(Comparison),
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Set,
    Sequence,
    /// `{| c |}`
    Closure,
}

#[derive(Clone, Copy, Debug)]
pub enum Statement {
    Generator { pattern: ExprId, source: ExprId },
    Condition(ExprId),
}

#[derive(Clone, Debug)]
pub enum Process {
    Prefix(Prefix),
    Guard(ExprId, ExprId),
    /// Two or more operands; only the associative operators have more than two.
    Compose(Operator, Vec<ExprId>),
    Hide(ExprId, ExprId),
    /// `P |\ A` hides all but `A`.
    Project(ExprId, ExprId),
    Rename(ExprId, Box<Pairs>),
    Replicate(Operator, Vec<Statement>, ExprId),
    /// `|| statements @ [alphabet] process`
    ReplicateAlphabetised(Vec<Statement>, ExprId, ExprId),
    /// What follows `->[..]`.
    Delayed(Window, ExprId),
}

#[derive(Clone, Debug)]
pub struct Prefix {
    pub event: ExprId,
    pub fields: Vec<Field>,
    /// The `u` of `a@u`.
    pub stamp: Option<ExprId>,
    pub next: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub enum Field {
    Output(ExprId),
    /// `?`, or `$` where `chosen`.
    Input {
        pattern: ExprId,
        among: Option<ExprId>,
        chosen: bool,
    },
}

/// `[d]` or `[l, u]`.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub from: ExprId,
    pub to: Option<ExprId>,
}

impl Window {
    /// What is wrong with a window that has these ends, if anything.
    pub fn fault(from: Time, to: Option<Time>) -> Option<String> {
        match [Some(from), to].into_iter().flatten().find(|end| end.is_negative()) {
            Some(end) => Some(format!("a delay cannot be negative, and this one is {end}")),
            None => to
                .filter(|&to| to < from)
                .map(|to| format!("this window ends at {to}, before it starts at {from}")),
        }
    }
}

/// The body of a renaming or of a linked parallel.
#[derive(Clone, Debug)]
pub struct Pairs {
    pub pairs: Vec<(ExprId, ExprId)>,
    pub statements: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub enum Operator {
    Sequence,
    Timeout(Option<Window>),
    Interrupt(Option<Window>),
    External,
    Internal,
    /// `[+ A +]` and `/+ A +\`
    SharedChoice(ExprId),
    SharedInterrupt(ExprId),
    Exception(ExprId),
    Shared(ExprId),
    Alphabetised(ExprId, ExprId),
    Linked(Box<Pairs>),
    Interleave,
}

#[derive(Clone, Copy, Debug)]
pub struct Equation {
    pub left: ExprId,
    pub right: ExprId,
}

#[derive(Clone, Debug)]
pub struct Named {
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Input,
    Output,
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Equation(Equation),
    Channel {
        names: Vec<Named>,
        direction: Option<Direction>,
        fields: Option<ExprId>,
        within: Option<ExprId>,
    },
    Datatype(Named, Vec<(Named, Option<ExprId>)>),
    Subtype(Named, Vec<ExprId>),
    Nametype(Named, ExprId),
    Assert(Assertion),
    Print(ExprId),
    Include(Named),
    /// `external` or `transparent`.
    Import(Vec<Named>),
    /// `inputs` or `outputs`, for channels that were declared without a direction.
    Directions(Direction, Vec<Named>),
    Observers(Vec<Named>),
    /// Its parameters, its condition and its claim are the statements of a comprehension.
    Law(Named, ExprId),
    Annotation(Vec<Named>, Rc<Signature>),
    Timed {
        keyword: Span,
        function: Option<ExprId>,
        block: Vec<Declaration>,
    },
    Module(Module),
    Instance {
        name: Named,
        module: Named,
        arguments: Vec<ExprId>,
    },
}

#[derive(Clone, Debug)]
pub struct Module {
    pub name: Named,
    pub parameters: Vec<ExprId>,
    pub private: Vec<Declaration>,
    pub exported: Vec<Declaration>,
}

#[derive(Clone, Debug)]
pub struct Signature {
    /// Each is a class and a type variable.
    pub constraints: Vec<(Class, Named)>,
    pub body: Type,
}

/// What may be asked of a type. A variable holds a set of these as bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Eq = 1,
    Ord = 2,
    /// It can be a member of a set.
    Set = 4,
    /// It lacks no field.
    Complete = 8,
    /// It is an event or a datatype.
    Yieldable = 16,
}

impl Class {
    pub const ALL: [Class; 5] = [Class::Eq, Class::Ord, Class::Set, Class::Complete, Class::Yieldable];
}

/// A type as it is written.
#[derive(Clone, Debug)]
pub enum Type {
    Name(Named),
    /// Only the start of a signature can have these.
    Constraint(Named, Named),
    Set(Box<Type>),
    Sequence(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Tuple(Vec<Type>),
    Function(Vec<Type>, Box<Type>),
    Dot(Box<Type>, Box<Type>),
    /// `a => b` becomes a `b` when an `a` is dotted on.
    Wants(Box<Type>, Box<Type>),
    /// `a =>* b` becomes a `b` after any number of fields.
    Extends(Box<Type>, Box<Type>),
}

#[derive(Clone, Copy, Debug)]
pub struct Assertion {
    /// All that follows `assert`.
    pub span: Span,
    pub negated: bool,
    pub claim: Claim,
    /// The events that yield to hidden steps, on both sides.
    pub priority: Option<ExprId>,
}

#[derive(Clone, Copy, Debug)]
pub enum Claim {
    Refines { spec: ExprId, relation: Relation, design: ExprId },
    Has(ExprId, Property),
    HasTrace { process: ExprId, model: Model, trace: ExprId },
}

impl Assertion {
    pub fn processes(&self) -> Vec<ExprId> {
        match self.claim {
            Claim::Refines { spec, design, .. } => vec![spec, design],
            Claim::Has(process, _) | Claim::HasTrace { process, .. } => vec![process],
        }
    }

    pub fn parts(&self) -> Vec<ExprId> {
        let trace = if let Claim::HasTrace { trace, .. } = self.claim { Some(trace) } else { None };
        self.processes().into_iter().chain(trace).chain(self.priority).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Untimed(Model),
    Timed(TimedRelation),
    /// Refusal testing sees a refusal before each event, and revivals only before the last.
    Refusals {
        throughout: bool,
        divergence: bool,
    },
}

/// The untimed semantic models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Traces,
    Failures,
    FailuresDivergences,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimedRelation {
    Traces,
    Failures,
    FailuresOutputs,
    Ioco,
}

impl TimedRelation {
    /// Whether an output on offer stops time.
    pub fn outputs_are_due(self) -> bool {
        matches!(self, TimedRelation::FailuresOutputs | TimedRelation::Ioco)
    }

    /// The relation that observes most, with or without due outputs.
    pub fn finest(outputs_are_due: bool) -> TimedRelation {
        if outputs_are_due { TimedRelation::FailuresOutputs } else { TimedRelation::Failures }
    }

    /// As `--relation` spells it.
    pub fn name(self) -> &'static str {
        match self {
            TimedRelation::Traces => "tt",
            TimedRelation::Failures => "tf",
            TimedRelation::FailuresOutputs => "tfo",
            TimedRelation::Ioco => "ioco",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    DeadlockFree(Model),
    DivergenceFree,
    Deterministic(Model),
    TimelockFree,
}
