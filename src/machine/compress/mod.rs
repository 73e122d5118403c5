//! Compression: a process is written out as a table of states, which is then made smaller.
//!
//! One that has delays or endless offers, or does not fit in memory, is left as it is.

mod bisimulation;
mod lts;
mod reductions;

pub use lts::Lts;

use super::graph::{Source, Untimed};
use super::rules::Steps;
use super::{Detail, Edge, Label, Layout, Machine, Network};
use crate::eval::{Op, Ranking, Table, Term, Transitions};
use crate::halt::{Halt, Result, Retry};
use crate::typing::Compression;
use rustc_hash::FxHashMap;
use std::rc::Rc;

const MOST_STATES: usize = 20_000_000;
/// For a table that nobody asked for.
pub(super) const FEW_STATES: usize = 200_000;
const DEEPEST: usize = 200;

#[derive(Default)]
pub(super) struct Tables {
    /// What stands for each compression. While it is being made, that is the process itself.
    made: FxHashMap<Term, Term>,
    count: u64,
    depth: usize,
    /// Whether only traces, failures and divergences can be seen, so that `normal` and `diamond` are safe.
    is_coarse: bool,
}

impl Machine<'_> {
    /// Priority, time and refusal testing all tell more, and are assumed until this is called.
    pub fn see_only_failures(&mut self, is_coarse: bool) {
        if self.tables.is_coarse != is_coarse {
            self.tables = Tables { is_coarse, count: self.tables.count, ..Tables::default() };
            self.collect();
        }
    }

    /// The first state of what a compression or a watchdog comes to.
    pub(super) fn compressed(&mut self, term: &Term, most: usize) -> Result<Term> {
        if let Some(known) = self.tables.made.get(term) {
            return Ok(known.clone());
        }
        let mut whole = term.operands[0].clone();
        if matches!(term.op, Op::Compress(Compression::Chase | Compression::Deter)) {
            whole = self.eval.term(Op::Priority(Ranking::chase()), &[whole])?;
        }
        self.tables.made.insert(term.clone(), whole.clone());
        self.tables.depth += 1;
        let lts = if self.tables.depth > DEEPEST { Ok(Err(None)) } else { self.write_out(&whole, most) };
        self.tables.depth -= 1;
        self.tables.made.remove(term);
        let needs_table = matches!(term.op, Op::Watchdog(..) | Op::Compress(Compression::Deter));
        let lts = match lts {
            // An error in some state waits until that state is reached.
            Err(halt) if halt.problem().is_some() && !needs_table => Err(None),
            other => other?,
        };
        let first = match (lts, &term.op) {
            (Ok(lts), op) => {
                let lts = self.reduce(lts, op, &whole)?;
                self.first_state(lts, &term.operands[0])?
            }
            (Err(cause), _) if needs_table => {
                let needs = "`deter` and `trace_watchdog` need a process";
                return Err(match cause {
                    Some(Retry::Timed) => Halt::error(format!("{needs} without delays")),
                    _ => Halt::limit(format!("{needs} whose states and events are few enough to list")),
                });
            }
            (Err(_), _) => whole,
        };
        Ok(self.tables.made.entry(term.clone()).or_insert(first).clone())
    }

    /// The inner error is what stood in the way, if it was not the size.
    fn write_out(&mut self, term: &Term, most: usize) -> Result<std::result::Result<Lts, Option<Retry>>> {
        for split in [true, false] {
            let lts = Network::new(self, term, Layout { split, detail: Detail::Full }).and_then(|network| {
                let (mut source, mut lts) = (Untimed::new(network), Lts::default());
                while lts.count() < source.states.count() && lts.count() <= most {
                    self.eval.budget.tick()?;
                    source.successors(self, lts.count() as u32, &mut lts.arcs)?;
                    lts.end_row();
                }
                Ok((lts.count() <= most).then_some(lts).ok_or(None))
            });
            match lts {
                Err(halt) if halt.retry() == Some(Retry::Unsplit) => {}
                Err(halt) if halt.problem().is_none() => {
                    return self.eval.budget.reserve(0).map(|()| Err(halt.retry()));
                }
                other => return other,
            }
        }
        Ok(Err(None))
    }

    /// `origin` is the process before it was compressed.
    pub fn first_state(&mut self, Lts { start, ends, arcs }: Lts, origin: &Term) -> Result<Term> {
        let (mut actions, mut events) = (vec![Some(0), Some(1)], Vec::new());
        let mut action = |label: Label| {
            *super::slot(&mut actions, label.0).get_or_insert_with(|| {
                events.extend(self.event(label).cloned());
                events.len() as u32 + 1
            })
        };
        let transitions = Transitions {
            ends,
            arcs: arcs.into_iter().map(|(label, target)| (action(label), target)).collect(),
        }
        .into();
        self.tables.count += 1;
        let table = Table {
            serial: self.tables.count,
            events,
            transitions,
            origin: origin.clone(),
            place: origin.first_closure().cloned(),
        };
        self.eval.term(Op::Tabled(Rc::new(table), start), &[])
    }

    pub(super) fn compressed_steps(&mut self, term: &Term) -> Result<Term> {
        // What `chase` is applied to is often endless without its partners.
        self.compressed(
            term,
            if term.op == Op::Compress(Compression::Chase) { FEW_STATES } else { MOST_STATES },
        )
    }

    pub(super) fn tabled_steps(&mut self, table: &Rc<Table>, state: u32) -> Result<Steps> {
        let origin = table.place.as_ref().and_then(|closure| closure.expression());
        let places = self.place(origin.map(|expression| self.program().tree.span(expression)));
        let edges = table.transitions.row(state).iter().map(|&(action, target)| {
            let label = match action.checked_sub(2) {
                Some(event) => self.label(&table.events[event as usize]),
                None if Label(action) == Label::DONE => return self.termination(),
                None => Label::HIDDEN,
            };
            Ok(Edge {
                label,
                target: self.eval.term(Op::Tabled(table.clone(), target), &[])?,
                places,
                timed: false,
                timing: None,
            })
        });
        Ok(Steps { edges: edges.collect::<Result<_>>()?, ..Steps::default() })
    }
}
