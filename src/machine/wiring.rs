//! Synchronisation rules: which components move together, and what the whole then shows.
//!
//! A port is one label of one component. When a component first offers a label, the new port is
//! passed up the tree of static operators and joined with the ports met before, so no rule exists
//! before all its members have turned up.

use super::routing::{Route, for_each_combination};
use super::{Label, Machine};
use crate::eval::{Op, Term};
use crate::halt::Result;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Offered by a terminated component. When all offer it, the whole terminates.
pub(super) const JOINED: Label = Label(u32::MAX);

pub(super) type Ports = SmallVec<[u32; 4]>;

pub(super) struct Rule {
    pub label: Label,
    pub ports: Ports,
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
}

impl Wiring {
    /// Returns the first state of each component.
    pub fn new(term: &Term, split: bool) -> (Wiring, Vec<Term>) {
        let (mut wiring, mut starts) = (Wiring::default(), Vec::new());
        let mut waiting = vec![(term.clone(), None)];
        while let Some((term, above)) = waiting.pop() {
            if split && matches!(term.op, Op::Parallel(_) | Op::Hide(_) | Op::Rename(_)) {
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
        let mut rising = vec![(self.leaves[component], label, Ports::from_slice(&[port]))];
        while let Some((socket, label, ports)) = rising.pop() {
            machine.eval.budget.tick()?;
            let Some(socket) = socket.filter(|_| label != Label::HIDDEN) else {
                rules.push(Rule { label: if label == JOINED { Label::DONE } else { label }, ports });
                continue;
            };
            let Junction { term, above } = &self.junctions[socket.junction];
            let route = match &term.op {
                Op::Parallel(_) if label == JOINED => Route::Together((0..term.operands.len()).collect()),
                Op::Parallel(_) if label == Label::DONE => {
                    rising.push((None, Label::HIDDEN, ports));
                    continue;
                }
                Op::Parallel(sharing) => {
                    machine.route(sharing, term.operands.len(), socket.operand, label)?
                }
                Op::Hide(hidden) => {
                    rising.push((*above, machine.after_hiding(hidden, label)?, ports));
                    continue;
                }
                Op::Rename(renaming) => {
                    rising.extend(
                        machine
                            .images(renaming, label)?
                            .into_iter()
                            .map(|image| (*above, image, ports.clone())),
                    );
                    continue;
                }
                _ => unreachable!("only static operators are junctions"),
            };
            match route {
                Route::Blocked => {}
                Route::Alone => rising.push((*above, label, ports)),
                Route::Together(members) => {
                    let ways = |&operand: &usize| match operand == socket.operand {
                        true => std::slice::from_ref(&ports),
                        false => self
                            .offers
                            .get(&(Socket { operand, ..socket }, label))
                            .map_or(&[][..], Vec::as_slice),
                    };
                    for_each_combination(&members.iter().map(ways).collect::<Vec<_>>(), |picks| {
                        rising.push((
                            *above,
                            label,
                            picks.iter().flat_map(|way| way.iter().copied()).collect(),
                        ));
                        machine.eval.budget.tick()
                    })?;
                    self.offers.entry((socket, label)).or_default().push(ports);
                }
            }
        }
        Ok(rules)
    }
}
