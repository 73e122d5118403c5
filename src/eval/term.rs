//! Process terms: the states of a process. Equal terms are one object.

use super::{Closure, Linear, Ranking, Set, Value};
use crate::halt::{Problem, Span};
use crate::time::Time;
use crate::typing::{Compression, Tag};
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

/// An operator, with all but its running operands. What it starts later stays folded in a closure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Stop,
    Skip,
    /// What a process becomes when it terminates.
    Done,
    /// Evaluation failed here. That is an error only if this state is reached.
    Failed(Rc<Problem>),
    /// `stamped` where it has an `@u`, and so a clock.
    Prefix {
        closure: Rc<Closure>,
        stamped: bool,
    },
    External,
    Internal(Rc<[Rc<Closure>]>),
    Sequence(Rc<Closure>),
    /// A timeout, or a timed interrupt where events do not disarm it. `WAIT(d)` is `STOP [>[d] SKIP`.
    Timed {
        timer: Rc<Timer>,
        disarmed_by_events: bool,
        next: Rc<Closure>,
    },
    Interrupt,
    /// As the plain operators, but the operands take these events together, and that decides nothing.
    SharedChoice(Alphabet),
    SharedInterrupt(Alphabet),
    Priority(Rc<Ranking>),
    /// These two stand for the first state of a table, which is made when it is needed.
    Compress(Compression),
    Watchdog(Alphabet, Value),
    Tabled(Rc<Table>, u32),
    /// Its operand counts `tock`s. Once it is committed, it must make an output.
    Ticking {
        tock: Value,
        period: Time,
        is_committed: bool,
    },
    Exception(Alphabet, Rc<Closure>),
    Parallel(Sharing),
    Hide(Alphabet),
    Rename(Renaming),
    Ignoring(Alphabet),
    /// `ALL`, which has no steps of its own.
    All(Rc<[Rc<Closure>]>),
    /// `ALL` as a system: its members in parallel, where an output that one has due stops time.
    Joint,
    /// Keeps the clock of `a@u` running for the timers that start at that instant. Readings above
    /// `ceiling` are all alike.
    Stopwatch {
        slot: u32,
        ceiling: Option<Time>,
    },
    /// Waits to be told the exact time that `a@u` measured, the value at `position` in `next`.
    Measuring {
        next: Rc<Closure>,
        position: usize,
    },
    /// A specification, with the counts of its `within` channels. The flag marks a paused count.
    Patient(Rc<[(Tag, bool)]>),
}

/// A process with all its states written out.
#[derive(Debug)]
pub struct Table {
    pub serial: u64,
    /// Actions 0 and 1 are a hidden step and termination, and these follow.
    pub events: Vec<Value>,
    pub transitions: std::sync::Arc<Transitions>,
    /// The process that it came from, and some place in the text of that.
    pub origin: Term,
    pub place: Option<Rc<Closure>>,
}

#[derive(Debug)]
pub struct Transitions {
    /// Where the arcs of each state end.
    pub ends: Vec<usize>,
    /// Each is an action and a target.
    pub arcs: Vec<(u32, u32)>,
}

/// Where a row lies among rows that stand end to end.
#[inline]
pub fn row_range(ends: &[usize], row: usize) -> std::ops::Range<usize> {
    row.checked_sub(1).map_or(0, |before| ends[before])..ends[row]
}

impl Transitions {
    #[inline]
    pub fn row(&self, state: u32) -> &[(u32, u32)] {
        &self.arcs[row_range(&self.ends, state as usize)]
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        self.serial == other.serial
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.serial);
    }
}

/// When a timer may run out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timer {
    /// `None` for at once.
    pub earliest: Option<Mark>,
    /// `None` for never.
    pub latest: Option<Mark>,
    pub span: Option<Span>,
}

/// The instant at which a clock that starts from `start`, or from zero, shows `reading`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mark {
    pub reading: Time,
    pub start: Option<Rc<Linear>>,
}

impl Timer {
    /// Whether it has run out as soon as it starts, so that it is a plain hidden step.
    pub fn is_instant(&self) -> bool {
        self.latest.as_ref().is_some_and(|mark| mark.reading.is_zero() && mark.start.is_none())
    }

    /// Where each of its clocks starts. The first serves `earliest`, and the last `latest`.
    pub fn starts(&self) -> SmallVec<[Option<&Rc<Linear>>; 2]> {
        let marks = self.earliest.iter().chain(&self.latest).filter(|_| !self.is_instant());
        let mut starts: SmallVec<_> = marks.map(|mark| mark.start.as_ref()).collect();
        starts.dedup();
        starts
    }
}

impl Hash for Timer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.earliest, &self.latest).hash(state);
    }
}

/// Which operands of a parallel take part in an event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// All of them in these events, and any one in others.
    Common(Alphabet),
    /// Each in exactly the events of its own alphabet.
    Each(Rc<[Alphabet]>),
    /// As in a `Timed` section: all that have not terminated also share `tock`.
    Timed(Rc<Sharing>, Tag),
}

/// A set of events that an operator uses. Equal ones share their set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alphabet(pub Set);

/// Sorted pairs of prefixes: an event that starts with the first gets the second in its place.
#[derive(Clone, Debug, Eq)]
pub struct Renaming {
    hash: u64,
    pub pairs: Rc<[(Value, Value)]>,
    pub span: Span,
}

impl Renaming {
    pub fn new(mut pairs: Vec<(Value, Value)>, span: Span) -> Renaming {
        pairs.sort();
        pairs.dedup();
        Renaming { hash: FxBuildHasher.hash_one(&pairs), pairs: pairs.into(), span }
    }
}

impl PartialEq for Renaming {
    fn eq(&self, other: &Renaming) -> bool {
        self.span == other.span && (Rc::ptr_eq(&self.pairs, &other.pairs) || self.pairs == other.pairs)
    }
}

impl Hash for Renaming {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

#[derive(Clone, Debug)]
pub struct Term(Rc<Node>);

#[derive(Debug)]
pub struct Node {
    /// Counts the terms made before this one.
    serial: u64,
    hash: u64,
    pub op: Op,
    pub operands: Box<[Term]>,
    /// Its clocks: first the operator's own, then those of each operand in turn.
    pub clocks: u32,
    pub depth: u32,
    /// Whether a measured time occurs in it.
    pub symbolic: bool,
}

impl Op {
    /// Whether it stays around its operands for as long as they run.
    pub fn is_static(&self) -> bool {
        matches!(self, Op::Parallel(_) | Op::Hide(_) | Op::Rename(_))
    }

    pub fn own_clocks(&self) -> usize {
        match self {
            Op::Prefix { stamped, .. } => usize::from(*stamped),
            Op::Timed { timer, .. } => timer.starts().len(),
            Op::Stopwatch { .. } | Op::Measuring { .. } | Op::Ticking { .. } => 1,
            Op::Patient(counts) => counts.iter().map(|&(_, paused)| 1 + usize::from(paused)).sum(),
            _ => 0,
        }
    }

    fn closures(&self) -> &[Rc<Closure>] {
        match self {
            Op::Prefix { closure: one, .. }
            | Op::Sequence(one)
            | Op::Timed { next: one, .. }
            | Op::Exception(_, one)
            | Op::Measuring { next: one, .. } => std::slice::from_ref(one),
            Op::Internal(many) | Op::All(many) => many,
            _ => &[],
        }
    }
}

impl Term {
    /// All that it or an operand will start later.
    pub fn closures(&self) -> Vec<&Rc<Closure>> {
        if let Op::Tabled(table, _) = &self.op {
            return table.place.iter().collect();
        }
        self.operands.iter().flat_map(Term::closures).chain(self.op.closures()).collect()
    }

    /// Some place in the text where this state is.
    pub fn first_closure(&self) -> Option<&Rc<Closure>> {
        self.closures().into_iter().find(|closure| closure.expression().is_some())
    }
}

impl std::ops::Deref for Term {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Term) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.serial);
    }
}

impl Ord for Term {
    fn cmp(&self, other: &Term) -> std::cmp::Ordering {
        self.serial.cmp(&other.serial)
    }
}

impl PartialOrd for Term {
    fn partial_cmp(&self, other: &Term) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Default)]
pub(super) struct Terms {
    table: HashTable<Term>,
    made: u64,
    pub alphabets: FxHashSet<Set>,
}

impl Terms {
    pub fn intern(&mut self, op: Op, operands: &[Term]) -> Term {
        let hash = FxBuildHasher.hash_one((&op, operands));
        if let Some(known) =
            self.table.find(hash, |term| term.hash == hash && term.op == op && *term.operands == *operands)
        {
            return known.clone();
        }
        self.made += 1;
        let term = Term(Rc::new(Node {
            serial: self.made,
            hash,
            clocks: op.own_clocks() as u32 + operands.iter().map(|operand| operand.clocks).sum::<u32>(),
            depth: 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0),
            symbolic: op.closures().iter().any(|closure| closure.symbolic)
                || operands.iter().any(|operand| operand.symbolic),
            op,
            operands: operands.into(),
        }));
        self.table.insert_unique(hash, term.clone(), |term| term.hash);
        term
    }

    pub fn count(&self) -> usize {
        self.table.len()
    }

    pub fn sweep(&mut self) {
        // A term is younger than its operands, so youngest first frees whole trees in one pass.
        let mut terms: Vec<Term> = std::mem::take(&mut self.table).into_iter().collect();
        terms.sort_unstable();
        while let Some(term) = terms.pop() {
            if Rc::strong_count(&term.0) > 1 {
                self.table.insert_unique(term.hash, term, |term| term.hash);
            }
        }
        self.alphabets.retain(Set::is_shared);
    }
}
