//! Types, held in one table, and their text.

pub use crate::syntax::Class;
use crate::syntax::Name;
use crate::typing::{DefinitionId, Program};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The level of a variable that each use replaces.
pub const GENERIC: u32 = u32::MAX;
const LONGEST_TEXT: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(u32);

pub type Parts = SmallVec<[Ty; 3]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Bool,
    Char,
    Event,
    Proc,
    /// A row of no fields.
    End,
    Data(DefinitionId),
    Set,
    Sequence,
    Map,
    Tuple,
    /// The arguments, then the result.
    Function,
    /// Two or more values with dots between, none of which takes the next as a field.
    Dot,
    /// A field, and what comes of dotting it on.
    Wants,
    /// A row of fields that is not known yet, and what comes of dotting them on.
    Extends,
    /// A row: a field, and the rest.
    More,
}

#[derive(Clone, Debug)]
pub enum Node {
    /// One that is `rigid` comes from an annotation, and stands for any type.
    Variable {
        level: u32,
        classes: u8,
        rigid: Option<Name>,
    },
    Same(Ty),
    Built(Kind, Parts),
}

pub struct Types {
    nodes: Vec<Node>,
    pub level: u32,
    /// Counts down the work on one definition, since types can double at each step.
    pub fuel: u64,
    /// Whether truth values are ordered, as they are in a `.tcsp` file.
    pub orders_truths: bool,
    /// The datatypes that must turn out to be comparable.
    pub compared: Vec<DefinitionId>,
}

impl Ty {
    pub const INT: Ty = Ty(0);
    pub const BOOL: Ty = Ty(1);
    pub const CHAR: Ty = Ty(2);
    pub const EVENT: Ty = Ty(3);
    pub const PROC: Ty = Ty(4);
    pub const END: Ty = Ty(5);
}

impl std::ops::Index<Ty> for Types {
    type Output = Node;

    fn index(&self, ty: Ty) -> &Node {
        &self.nodes[ty.0 as usize]
    }
}

impl std::ops::IndexMut<Ty> for Types {
    fn index_mut(&mut self, ty: Ty) -> &mut Node {
        &mut self.nodes[ty.0 as usize]
    }
}

impl Types {
    pub fn new() -> Types {
        let plain = [Kind::Int, Kind::Bool, Kind::Char, Kind::Event, Kind::Proc, Kind::End];
        Types {
            nodes: plain.map(|kind| Node::Built(kind, Parts::new())).into(),
            level: 0,
            fuel: 0,
            orders_truths: false,
            compared: Vec::new(),
        }
    }

    pub fn add(&mut self, node: Node) -> Ty {
        self.nodes.push(node);
        Ty(self.nodes.len() as u32 - 1)
    }

    pub fn fresh(&mut self) -> Ty {
        self.add(Node::Variable { level: self.level, classes: 0, rigid: None })
    }

    pub fn build(&mut self, kind: Kind, parts: &[Ty]) -> Ty {
        self.add(Node::Built(kind, Parts::from_slice(parts)))
    }

    /// One type stands for itself.
    pub fn dots(&mut self, items: &[Ty]) -> Ty {
        if let [only] = items { *only } else { self.build(Kind::Dot, items) }
    }

    pub fn wanting(&mut self, fields: &[Ty], result: Ty) -> Ty {
        fields.iter().rev().fold(result, |rest, &field| self.build(Kind::Wants, &[field, rest]))
    }

    pub fn root(&self, mut ty: Ty) -> Ty {
        while let Node::Same(other) = self[ty] {
            ty = other;
        }
        ty
    }

    pub fn kind(&self, ty: Ty) -> Option<Kind> {
        if let Node::Built(kind, _) = self[self.root(ty)] { Some(kind) } else { None }
    }

    pub fn parts(&self, ty: Ty) -> Parts {
        if let Node::Built(_, parts) = &self[self.root(ty)] { parts.clone() } else { Parts::new() }
    }

    /// Whether it is a variable that may still become anything but a member of `unless`.
    pub fn is_open(&self, ty: Ty, unless: Option<Class>) -> bool {
        matches!(self[self.root(ty)], Node::Variable { rigid: None, classes, .. } if classes & unless.map_or(0, |class| class as u8) == 0)
    }

    /// The types in the syntax of annotations, with the same letters for the same variables.
    pub fn show<const N: usize>(&self, program: &Program, types: [Ty; N]) -> [String; N] {
        let mut letters = FxHashMap::default();
        types.map(|ty| {
            let mut text = String::new();
            self.write(program, ty, &mut letters, &mut text);
            if text.len() > LONGEST_TEXT { text + "..." } else { text }
        })
    }

    fn write(&self, program: &Program, ty: Ty, letters: &mut FxHashMap<Ty, usize>, text: &mut String) {
        let ty = self.root(ty);
        let (kind, parts) = match &self[ty] {
            _ if text.len() > LONGEST_TEXT => return,
            Node::Built(kind, parts) => (*kind, parts),
            Node::Variable { rigid: Some(name), .. } => return text.push_str(name),
            _ => {
                let count = letters.len();
                let number = *letters.entry(ty).or_insert(count);
                return text.extend(
                    [char::from(b'a' + (number % 26) as u8)]
                        .into_iter()
                        .chain(std::iter::repeat_n('\'', number / 26)),
                );
            }
        };
        let (open, between, last, close) = match kind {
            Kind::Data(id) => return text.push_str(&program.definition(id).name),
            Kind::Set => ("{", "", "", "}"),
            Kind::Sequence => ("<", "", "", ">"),
            Kind::Map => ("(| ", "", " => ", " |)"),
            Kind::Tuple => ("(", ", ", ", ", ")"),
            Kind::Function => (if parts.len() == 1 { "() -> " } else { "(" }, ", ", ") -> ", ""),
            Kind::Dot | Kind::More => ("", ".", ".", ""),
            Kind::Wants => ("", "", " => ", ""),
            Kind::Extends => ("", "", " =>* ", ""),
            plain => return text.push_str(&format!("{plain:?}")),
        };
        text.push_str(open);
        for (index, &part) in parts.iter().enumerate() {
            let is_last = index + 1 == parts.len();
            text.push_str(if index == 0 {
                ""
            } else if is_last {
                last
            } else {
                between
            });
            let is_loose = matches!(self.kind(part), Some(Kind::Wants | Kind::Extends | Kind::Function));
            let brackets = if is_loose && open.is_empty() && (kind == Kind::Dot || !is_last) {
                ["(", ")"]
            } else {
                ["", ""]
            };
            text.push_str(brackets[0]);
            self.write(program, part, letters, text);
            text.push_str(brackets[1]);
        }
        text.push_str(close);
    }
}
