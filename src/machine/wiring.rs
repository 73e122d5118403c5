//! Synchronisation rules: which components move together, and what the whole then shows.
//!
//! A port is one label of one component. When a component first offers a label, the new port is
//! passed up the tree of static operators and joined with the ports met before, so no rule exists
//! before all its members have turned up.

use super::routing::{Labels, Route, for_each_combination};
use super::{Label, Machine};
use crate::eval::{Op, Ranking, Sharing, Term, Value};
use crate::halt::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;

/// Offered by a terminated component. When all offer it, the whole terminates.
pub(super) const JOINED: Label = Label(u32::MAX);

/// Offered by a terminated component, which stays as it is. It lets a timed parallel go on with `tock`.
pub(super) const RESTING: Label = Label(u32::MAX - 1);

pub(super) type Ports = SmallVec<[u32; 4]>;

pub(super) type Classes = SmallVec<[Option<u32>; 2]>;

pub(super) struct Rule {
    pub label: Label,
    pub ports: Ports,
    /// Its class in each order of priority, the innermost first.
    pub classes: Classes,
}

struct Junction {
    term: Term,
    above: Option<Socket>,
}

/// One operand of a junction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Socket {
    junction: usize,
    operand: usize,
}

#[derive(Default)]
pub(super) struct Wiring {
    junctions: Vec<Junction>,
    /// Where each component hangs.
    leaves: Vec<Option<Socket>>,
    /// The ways in which an operand of a parallel can offer a shared label.
    offers: FxHashMap<(Socket, Label), Vec<Ports>>,
    resting: FxHashSet<u32>,
    /// The innermost first. No parallel stands above one, so each can judge the moves of the whole.
    pub rankings: Vec<Rc<Ranking>>,
}

impl Wiring {
    /// Returns the first state of each component.
    pub fn new(term: &Term, split: bool) -> (Wiring, Vec<Term>) {
        let (mut wiring, mut starts) = (Wiring::default(), Vec::new());
        let mut waiting = vec![(term.clone(), None)];
        while let Some((term, above)) = waiting.pop() {
            let ranking = if let Op::Priority(ranking) = &term.op {
                Some(ranking).filter(|_| !wiring.has_parallel())
            } else {
                None
            };
            if split && (ranking.is_some() || term.op.is_static()) {
                wiring.rankings.splice(..0, ranking.cloned());
                let junction = wiring.junctions.len();
                let operands = term.operands.iter().enumerate().rev();
                waiting.extend(
                    operands.map(|(operand, inner)| (inner.clone(), Some(Socket { junction, operand }))),
                );
                wiring.junctions.push(Junction { term, above });
            } else {
                wiring.leaves.push(above);
                starts.push(term);
            }
        }
        (wiring, starts)
    }

    pub fn is_split(&self) -> bool {
        !self.junctions.is_empty()
    }

    pub fn has_parallel(&self) -> bool {
        self.junctions.iter().any(|junction| matches!(junction.term.op, Op::Parallel(_)))
    }

    pub fn has_timed_parallel(&self) -> bool {
        self.junctions.iter().any(|junction| matches!(junction.term.op, Op::Parallel(Sharing::Timed(..))))
    }

    /// Whether some operator further out could make a component's label a hidden step.
    pub fn may_hide(&self, machine: &mut Machine<'_>, component: usize, label: Label) -> Result<bool> {
        let mut rising = vec![(self.leaves[component], label)];
        while let Some((socket, label)) = rising.pop() {
            let Some(Junction { term, above }) = socket.map(|socket| &self.junctions[socket.junction]) else {
                continue;
            };
            match &term.op {
                Op::Hide(hidden) if machine.is_in(hidden, label)? => return Ok(true),
                Op::Parallel(_) if label == Label::DONE => return Ok(true),
                Op::Rename(renaming) => {
                    rising.extend(machine.images(renaming, label)?.into_iter().map(|image| (*above, image)))
                }
                _ => rising.push((*above, label)),
            }
        }
        Ok(false)
    }

    /// The rules that a new port completes.
    pub fn connect(
        &mut self,
        machine: &mut Machine<'_>,
        component: usize,
        label: Label,
        port: u32,
    ) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        self.resting.extend((label == RESTING).then_some(port));
        let mut rising = vec![(self.leaves[component], label, Ports::from_slice(&[port]), Classes::new())];
        while let Some((socket, label, ports, mut classes)) = rising.pop() {
            machine.eval.budget.tick()?;
            let shown = if label == JOINED { Label::DONE } else { label };
            let Some(socket) = socket else {
                rules.extend((label != RESTING).then_some(Rule { label: shown, ports, classes }));
                continue;
            };
            let Junction { term, above } = &self.junctions[socket.junction];
            let images = match &term.op {
                Op::Parallel(_) if label == Label::DONE => smallvec![Label::HIDDEN],
                Op::Parallel(_) => Labels::new(),
                Op::Hide(hidden) => smallvec![machine.after_hiding(hidden, label)?],
                Op::Rename(renaming) => machine.images(renaming, label)?,
                Op::Priority(ranking) => {
                    classes.push(machine.class(ranking, shown)?);
                    smallvec![label]
                }
                _ => unreachable!("only static operators are junctions"),
            };
            let (Op::Parallel(sharing), true) = (&term.op, images.is_empty()) else {
                rising
                    .extend(images.into_iter().map(|image| (*above, image, ports.clone(), classes.clone())));
                continue;
            };
            if let (Sharing::Timed(_, tock), RESTING) = (sharing, label) {
                rising.push((Some(socket), machine.label(&Value::Tag(*tock)), ports.clone(), Classes::new()));
            }
            let route = match label {
                JOINED | RESTING => Route::Together((0..term.operands.len()).collect()),
                _ => machine.route(sharing, term.operands.len(), socket.operand, label)?,
            };
            match route {
                Route::Blocked => {}
                Route::Alone => rising.push((*above, label, ports, classes)),
                Route::Together(members) => {
                    let ways = |&operand: &usize| match operand == socket.operand {
                        true => std::slice::from_ref(&ports),
                        false => self
                            .offers
                            .get(&(Socket { operand, ..socket }, label))
                            .map_or(&[][..], Vec::as_slice),
                    };
                    for_each_combination(&members.iter().map(ways).collect::<Vec<_>>(), |picks| {
                        let joined: Ports = picks.iter().flat_map(|way| way.iter().copied()).collect();
                        // When all have terminated, so does the whole, and time is no longer its affair.
                        if label == RESTING || !joined.iter().all(|port| self.resting.contains(port)) {
                            rising.push((*above, label, joined, Classes::new()));
                        }
                        machine.eval.budget.tick()
                    })?;
                    self.offers.entry((socket, label)).or_default().push(ports);
                }
            }
        }
        Ok(rules)
    }
}
