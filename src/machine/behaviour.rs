//! One state of a timed automaton: its clocks and its edges.

use super::Label;
use crate::eval::{Linear, Open, Term, Value};
use crate::halt::Result;
use crate::time::{Constraint, Scale, Time};
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;

#[derive(Debug)]
pub struct Behaviour {
    /// Sorted by label.
    pub edges: Rc<[Edge]>,
    /// Offers too wide to list. For an event that one covers, ask [`super::Machine::edges_on`].
    pub open: Box<[Open]>,
    pub clocks: Box<[Clock]>,
    /// A hidden step is due, whatever the clocks read.
    pub urgent: bool,
    /// An output or termination is on offer, and no `within` lets it wait.
    pub output_due: bool,
    /// The clock whose exact reading must go to [`super::Machine::measure`] before any other step.
    pub reading: Option<usize>,
}

impl Behaviour {
    pub fn hidden(&self) -> &[Edge] {
        &self.edges[self.labelled(Label::HIDDEN)]
    }

    pub fn visible(&self) -> &[Edge] {
        &self.edges[self.labelled(Label::HIDDEN).end..]
    }

    /// The listed events on offer, and termination, in order.
    pub fn offers(&self) -> impl Iterator<Item = Label> + '_ {
        self.visible().chunk_by(|one, other| one.label == other.label).map(|same| same[0].label)
    }

    pub fn is_open_on(&self, event: &Value) -> bool {
        self.open.iter().any(|open| event.atoms().starts_with(open.start.atoms()))
    }

    /// Whether time may pass, as far as the clocks allow.
    pub fn may_wait(&self, outputs_are_due: bool) -> bool {
        !(self.urgent || (outputs_are_due && self.output_due))
    }

    /// Whether `edge` could be due in every round of a cycle that takes no time. A timer restarts in
    /// each round, so it could only if its limit is zero.
    pub fn may_be_instant(&self, edge: &Edge) -> bool {
        !edge.timed
            || edge
                .due_with()
                .is_some_and(|clock| self.clocks[clock].limit.is_some_and(|limit| limit <= Time::ZERO))
    }

    /// Whether a timer is running.
    pub fn is_timed(&self) -> bool {
        !self.clocks.is_empty() || self.hidden().iter().any(|edge| edge.timed)
    }

    pub(super) fn labelled(&self, label: Label) -> Range<usize> {
        let start = self.edges.partition_point(|edge| edge.label < label);
        start..start + self.edges[start..].iter().take_while(|edge| edge.label == label).count()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    /// Time cannot carry it past this.
    pub limit: Option<Time>,
    /// Whether a hidden step is due at the limit, as for a timer and unlike for `within`.
    pub is_timer: bool,
    /// The largest constants that it must pass, and stay under, in its whole life.
    pub lower: Option<Time>,
    pub upper: Option<Time>,
    /// Its exact reading will be used, so no two readings are alike.
    pub exact: bool,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub label: Label,
    pub target: Term,
    pub places: Places,
    /// The step of a timer. Unlike other hidden steps, it is due only at its clock's limit.
    pub timed: bool,
    /// `None` where there is no guard, and the target has no clock.
    pub(super) timing: Option<Rc<Timing>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Timing {
    pub guards: SmallVec<[Guard; 1]>,
    pub carry: SmallVec<[Carry; 3]>,
    pub due_with: Option<usize>,
    pub is_early: bool,
}

impl Timing {
    pub fn shared(self) -> Option<Rc<Timing>> {
        (self != Timing::default()).then(|| Rc::new(self))
    }

    /// Adds the timing of an operand's edge. The operand's clocks start at `offset`.
    pub fn append(&mut self, edge: &Edge, offset: usize) {
        self.due_with = edge.due_with().map(|clock| clock + offset);
        self.guards.extend(edge.guards().iter().map(|guard| guard.shifted(offset)));
        self.carry.extend(edge.carry().iter().map(|carry| match carry {
            Carry::Kept(clock) => Carry::Kept(clock + offset),
            other => other.clone(),
        }));
    }

    pub fn keep(&mut self, clocks: Range<usize>) {
        self.carry.extend(clocks.map(Carry::Kept));
    }

    /// Starts every clock of a new term.
    pub fn start(&mut self, term: &Term) {
        match &term.op {
            _ if term.clocks == 0 => return,
            crate::eval::Op::Timed { timer, .. } => {
                self.carry.extend(
                    timer.starts().into_iter().map(|start| start.cloned().map_or(Carry::Fresh, Carry::From)),
                );
            }
            other => self.carry.extend(std::iter::repeat_n(Carry::Fresh, other.own_clocks())),
        }
        term.operands.iter().for_each(|operand| self.start(operand));
    }
}

impl Edge {
    pub fn guards(&self) -> &[Guard] {
        self.timing.as_ref().map_or(&[], |timing| &timing.guards)
    }

    /// For the step of a timer: the clock whose limit makes it due.
    pub fn due_with(&self) -> Option<usize> {
        self.timing.as_ref()?.due_with
    }

    /// In a network: this is a timer's step that was joined to its sequels, or one of those. Such a
    /// sequel is neither on offer nor due.
    pub fn is_early(&self) -> bool {
        self.timing.as_ref().is_some_and(|timing| timing.is_early)
    }

    /// Where each clock of the target comes from.
    pub fn carry(&self) -> &[Carry] {
        self.timing.as_ref().map_or(&[], |timing| &timing.carry)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Carry {
    Kept(usize),
    Fresh,
    /// It starts from a sum of measured times. Only a solver search ever meets this.
    From(Rc<Linear>),
}

impl Carry {
    /// Its source in a zone where the state's clocks follow `offset` others.
    pub fn source(&self, offset: usize) -> usize {
        match self {
            Carry::Kept(clock) => offset + clock + 1,
            Carry::Fresh => 0,
            Carry::From(_) => unreachable!("a time that no clock can stand for is measured exactly"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub clock: usize,
    pub bound: Time,
    /// Whether the clock must stay under the bound, or have reached it.
    pub upper: bool,
    pub strict: bool,
}

impl Guard {
    pub(super) fn shifted(&self, offset: usize) -> Guard {
        Guard { clock: self.clock + offset, ..*self }
    }

    /// For a zone where the state's clocks follow `offset` others.
    pub fn constraint(&self, scale: Scale, offset: usize) -> Result<Constraint> {
        let side = if self.upper { Constraint::upper } else { Constraint::lower };
        Ok(side(offset + self.clock + 1, scale.ticks(self.bound)?, self.strict))
    }
}

/// The places in the source that take part in a step. [`super::Machine::spans`] lists them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Places(pub(super) u32);

/// Some of a state's edges.
pub struct Edges {
    pub(super) all: Rc<[Edge]>,
    pub(super) range: Range<usize>,
}

impl std::ops::Deref for Edges {
    type Target = [Edge];

    fn deref(&self) -> &[Edge] {
        &self.all[self.range.clone()]
    }
}

impl From<Vec<Edge>> for Edges {
    fn from(edges: Vec<Edge>) -> Edges {
        Edges { range: 0..edges.len(), all: edges.into() }
    }
}
