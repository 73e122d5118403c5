//! The values of the language.

use super::stream::Stream;
use super::{Linear, Set};
use crate::halt::Problem;
use crate::syntax::ExprId;
use crate::time::Time;
use crate::typing::{Builtin, DefinitionId, Tag};
use rustc_hash::FxBuildHasher;
use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Number(Time),
    Infinity,
    Bool(bool),
    Char(char),
    Tag(Tag),
    /// Two or more atoms, none of them dotted, so `(a.b).c` and `a.(b.c)` are one value.
    Dot(Rc<[Value]>),
    Tuple(Rc<[Value]>),
    Sequence(Sequence),
    Stream(Stream),
    Set(Set),
    /// Tuples of a key and a value, in order.
    Map(Rc<[Value]>),
    Function(Rc<Closure>),
    Process(Rc<Closure>),
    /// A number that depends on measured times.
    Linear(Rc<Linear>),
    /// An argument or a `let` value that has no value. It is an error only if it is used.
    Failed(Rc<Problem>),
}

impl Value {
    pub fn whole(number: i64) -> Value {
        Value::Number(Time::whole(number))
    }

    /// `atoms` must not be empty.
    pub fn dotted(atoms: &[Value]) -> Value {
        match atoms {
            [only] => only.clone(),
            _ => Value::Dot(atoms.into()),
        }
    }

    pub fn sequence(items: Vec<Value>) -> Value {
        Value::Sequence(Sequence::from(items))
    }

    pub fn text(text: &str) -> Value {
        Value::sequence(text.chars().map(Value::Char).collect())
    }

    pub fn atoms(&self) -> &[Value] {
        match self {
            Value::Dot(atoms) => atoms,
            atom => std::slice::from_ref(atom),
        }
    }

    /// The channel or datatype alternative that this starts with.
    pub fn head(&self) -> Option<Tag> {
        match self.atoms()[0] {
            Value::Tag(tag) => Some(tag),
            _ => None,
        }
    }

    /// The values directly inside this one, leaving out those of sets.
    pub fn contents(&self) -> &[Value] {
        match self {
            Value::Dot(items) | Value::Tuple(items) | Value::Map(items) => items,
            Value::Sequence(items) => items,
            Value::Function(closure) | Value::Process(closure) => &closure.values,
            _ => &[],
        }
    }

    /// The same kind of value, with each of its contents changed. A closure stays as it is.
    pub(super) fn with_contents<E>(
        &self,
        change: impl FnMut(&Value) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let build: fn(Vec<Value>) -> Value = match self {
            Value::Dot(_) => |items| Value::Dot(items.into()),
            Value::Tuple(_) => |items| Value::Tuple(items.into()),
            Value::Map(_) => |items| Value::Map(items.into()),
            Value::Sequence(_) => Value::sequence,
            other => return Ok(other.clone()),
        };
        self.contents().iter().map(change).collect::<Result<_, E>>().map(build)
    }

    pub(super) fn has_stream(&self) -> bool {
        match self {
            Value::Stream(_) => true,
            Value::Function(_) | Value::Process(_) => false,
            other => other.contents().iter().any(Value::has_stream),
        }
    }

    pub fn is_symbolic(&self) -> bool {
        match self {
            Value::Linear(_) => true,
            Value::Function(closure) | Value::Process(closure) => closure.symbolic,
            other => other.contents().iter().any(Value::is_symbolic),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Value::Number(_) => 0,
            Value::Infinity => 1,
            Value::Bool(_) => 2,
            Value::Char(_) => 3,
            Value::Tag(_) | Value::Dot(_) => 4,
            Value::Tuple(_) => 5,
            Value::Sequence(_) => 6,
            Value::Set(_) => 7,
            Value::Function(_) => 8,
            Value::Process(_) => 9,
            Value::Linear(_) => 10,
            Value::Failed(_) => 11,
            Value::Map(_) => 12,
            Value::Stream(_) => 13,
        }
    }
}

/// The order in which sets keep their members. Dotted values sort by their atoms, so all that
/// start alike lie together.
impl Ord for Value {
    fn cmp(&self, other: &Value) -> Ordering {
        use Value::*;
        match (self, other) {
            (Number(a), Number(b)) => a.cmp(b),
            (Tag(a), Tag(b)) => a.cmp(b),
            (Dot(_), _) | (_, Dot(_)) => self.atoms().cmp(other.atoms()),
            (Bool(a), Bool(b)) => a.cmp(b),
            (Char(a), Char(b)) => a.cmp(b),
            (Tuple(a), Tuple(b)) | (Map(a), Map(b)) => a.cmp(b),
            (Stream(a), Stream(b)) => a.serial().cmp(&b.serial()),
            (Sequence(a), Sequence(b)) => a[..].cmp(b),
            (Set(a), Set(b)) => a.cmp(b),
            (Function(a), Function(b)) | (Process(a), Process(b)) => {
                (a.code, &a.values).cmp(&(b.code, &b.values))
            }
            (Linear(a), Linear(b)) => a.cmp(b),
            (Failed(a), Failed(b)) => (a.span, &a.message).cmp(&(b.span, &b.message)),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A stretch of a shared list, so that taking a tail copies nothing.
#[derive(Clone, Debug)]
pub struct Sequence {
    items: Rc<Vec<Value>>,
    start: u32,
    end: u32,
}

impl Sequence {
    pub fn slice(&self, start: usize, end: usize) -> Sequence {
        Sequence { items: self.items.clone(), start: self.start + start as u32, end: self.start + end as u32 }
    }
}

impl From<Vec<Value>> for Sequence {
    fn from(items: Vec<Value>) -> Sequence {
        Sequence { start: 0, end: items.len() as u32, items: Rc::new(items) }
    }
}

impl std::ops::Deref for Sequence {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items[self.start as usize..self.end as usize]
    }
}

impl PartialEq for Sequence {
    fn eq(&self, other: &Sequence) -> bool {
        self[..] == other[..]
    }
}

impl Eq for Sequence {}

impl Hash for Sequence {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self[..].hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Code {
    /// A process expression or a lambda. The values are those that it captures.
    Expr(ExprId),
    /// A function. The values are those that it captures, then the arguments of the first
    /// `groups_given` pairs of brackets.
    Defined { id: DefinitionId, groups_given: u32 },
    /// The values are its arguments.
    Builtin(Builtin),
    /// A prefix with `$`. The values are those that it captures, then the chosen ones.
    Chosen(ExprId),
    /// The rest of a `;` chain. The values are the processes.
    Chain,
}

/// Code with the values that it needs.
#[derive(Debug, PartialEq, Eq)]
pub struct Closure {
    /// First, so that unequal closures are told apart at once.
    hash: u64,
    pub code: Code,
    pub values: Box<[Value]>,
    /// Whether a measured time occurs in it.
    pub symbolic: bool,
    /// How many closures deep it is.
    pub depth: u32,
}

impl Closure {
    pub fn new(code: Code, values: Vec<Value>) -> Rc<Closure> {
        let hash = FxBuildHasher.hash_one((code, &values));
        let symbolic = values.iter().any(Value::is_symbolic);
        let depths = values.iter().map(|value| match value {
            Value::Function(inner) | Value::Process(inner) => inner.depth,
            _ => 0,
        });
        let depth = 1 + depths.max().unwrap_or(0);
        Rc::new(Closure { hash, code, values: values.into(), symbolic, depth })
    }

    pub fn with_value(&self, position: usize, value: Value) -> Rc<Closure> {
        let mut values = self.values.to_vec();
        values[position] = value;
        Closure::new(self.code, values)
    }

    pub fn expression(&self) -> Option<ExprId> {
        match self.code {
            Code::Expr(id) | Code::Chosen(id) => Some(id),
            _ => None,
        }
    }
}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}
