//! The steps of each operator, in terms of those of its operands.
//!
//! Termination follows Roscoe, and time follows Schneider.

use super::behaviour::Timing;
use super::cache::misplaced_all;
use super::{Clock, Edge, Edges, Guard, Label, Machine, Places};
use crate::eval::{Alphabet, Closure, Coverage, Op, Open, Renaming, Term, Timer, Value};
use crate::halt::{Halt, Problem, Result};
use smallvec::SmallVec;
use std::rc::Rc;

/// Which steps are wanted.
pub(super) enum Probe {
    /// Those that can be listed.
    All,
    Event(Label),
    /// The one that takes in an exactly measured time.
    Reading(Value),
}

#[derive(Default)]
pub(super) struct Steps {
    pub edges: Vec<Edge>,
    pub open: Vec<Open>,
    /// The operator's own.
    pub clocks: Vec<Clock>,
}

/// What an operator makes of one step of an operand.
enum Effect<'c> {
    /// The operator stays around the operand.
    Stay(Label),
    /// The step is not possible alone.
    Drop,
    /// The operand takes over.
    Yield,
    /// The operand is dropped, and this starts.
    Start(Label, &'c Rc<Closure>),
}

impl Machine<'_> {
    pub(super) fn derive(&mut self, term: &Term, probe: &Probe) -> Result<Steps> {
        use Effect::*;
        let own_steps_wanted = matches!(probe, Probe::All);
        match &term.op {
            Op::Stop | Op::Done => Ok(Steps::default()),
            Op::Failed(problem) => Err(Problem::clone(problem).into()),
            Op::All(_) => Err(misplaced_all()),
            Op::Skip => Ok(Steps { edges: vec![self.termination()?], ..Steps::default() }),
            Op::Prefix { closure, stamped: false } => self.prefix(closure, probe),
            Op::Prefix { closure, stamped: true } => self.stamped_prefix(closure, probe),
            Op::Stopwatch { slot, ceiling } => self.stopwatch(term, *slot, *ceiling, probe),
            Op::Measuring { next, position } => self.measuring(next, *position, probe),
            Op::Internal(options) => {
                let edges = options
                    .iter()
                    .map(|option| self.start(Label::HIDDEN, option, Timing::default(), Places::default()));
                Ok(Steps { edges: edges.collect::<Result<_>>()?, ..Steps::default() })
            }
            Op::External => self.each_step(term, probe, |_, _, label| {
                Ok(if label == Label::HIDDEN { Stay(label) } else { Yield })
            }),
            Op::Sequence(next) => self.each_step(term, probe, |_, _, label| {
                Ok(if label == Label::DONE { Start(Label::HIDDEN, next) } else { Stay(label) })
            }),
            Op::Interrupt => self.each_step(term, probe, |_, operand, label| {
                Ok(if label == Label::DONE || (operand == 1 && label.is_event()) {
                    Yield
                } else {
                    Stay(label)
                })
            }),
            Op::SharedChoice(shared) | Op::SharedInterrupt(shared) => {
                let is_choice = matches!(term.op, Op::SharedChoice(_));
                let mut together = Vec::new();
                let mut steps = self.each_step(term, probe, |this, operand, label| {
                    Ok(match label {
                        _ if this.is_in(shared, label)? => Drop,
                        Label::HIDDEN => Stay(label),
                        _ if is_choice || operand == 1 || label == Label::DONE => Yield,
                        _ => Stay(label),
                    })
                })?;
                for operand in 0..term.operands.len() {
                    for edge in self.operand_edges(term, operand, probe)?.iter() {
                        together.extend(self.is_in(shared, edge.label)?.then_some(edge.label));
                    }
                }
                together.sort_unstable();
                together.dedup();
                let all: SmallVec<[usize; 8]> = (0..term.operands.len()).collect();
                together
                    .into_iter()
                    .try_for_each(|label| self.synchronise(term, label, &all, &mut steps.edges))?;
                Ok(steps)
            }
            Op::Priority(ranking) => self.prioritise(term, ranking, probe),
            Op::Compress(_) | Op::Watchdog(..) => {
                self.compressed_steps(term).and_then(|first| self.derive(&first, probe))
            }
            Op::Tabled(table, state) => self.tabled_steps(table, *state),
            Op::Ticking { tock, period, is_committed } => {
                self.tick(term, (tock, *period, *is_committed), probe)
            }
            Op::Exception(thrown, handler) => self.each_step(term, probe, |this, _, label| {
                Ok(match label {
                    Label::DONE => Yield,
                    _ if this.is_in(thrown, label)? => Start(label, handler),
                    _ => Stay(label),
                })
            }),
            Op::Timed { timer, disarmed_by_events, next } => {
                let mut steps = self.each_step(term, probe, |_, _, label| {
                    Ok(if label == Label::DONE || (*disarmed_by_events && label.is_event()) {
                        Yield
                    } else {
                        Stay(label)
                    })
                })?;
                if own_steps_wanted {
                    steps.edges.push(self.expiry(timer, next)?);
                    steps.clocks = timer_clocks(timer);
                }
                Ok(steps)
            }
            Op::Joint => self.each_step(term, probe, |_, _, label| {
                Ok(if label == Label::DONE { Yield } else { Stay(label) })
            }),
            Op::Hide(hidden) => self.hide(term, hidden, probe),
            Op::Rename(renaming) => self.rename(term, renaming, probe),
            Op::Ignoring(ignored) => self.ignore(term, ignored, probe),
            Op::Parallel(sharing) => self.parallel(term, sharing, probe),
            Op::Patient(counts) => self.patient_steps(term, counts, probe),
        }
    }

    /// The wanted edges of one operand.
    pub(super) fn operand_edges(&mut self, term: &Term, index: usize, probe: &Probe) -> Result<Edges> {
        let operand = &term.operands[index];
        match probe {
            Probe::Event(label) => self.edges_on(operand, *label),
            Probe::All => {
                let all = self.behaviour(operand)?.edges.clone();
                Ok(Edges { range: 0..all.len(), all })
            }
            Probe::Reading(_) => {
                let (first, own) = (self.behaviour(term)?.reading, self.behaviour(operand)?.reading);
                let is_first = own.is_some() && own.map(|clock| clock + clock_offset(term, index)) == first;
                Ok(if is_first { self.derive(operand, probe)?.edges } else { Vec::new() }.into())
            }
        }
    }

    fn each_step<'c>(
        &mut self,
        term: &Term,
        probe: &Probe,
        rule: impl Fn(&mut Self, usize, Label) -> Result<Effect<'c>>,
    ) -> Result<Steps> {
        let mut steps = Steps::default();
        let mut offset = term.op.own_clocks();
        for (index, operand) in term.operands.iter().enumerate() {
            for edge in self.operand_edges(term, index, probe)?.iter() {
                steps.edges.push(match rule(self, index, edge.label)? {
                    Effect::Stay(label) => self.lift(term, label, &[(index, edge)])?,
                    Effect::Drop => continue,
                    Effect::Yield => take_over(edge, offset),
                    Effect::Start(label, next) => {
                        let guards = edge.guards().iter().map(|guard| guard.shifted(offset)).collect();
                        self.start(label, next, Timing { guards, ..Timing::default() }, edge.places)?
                    }
                });
            }
            steps.open.extend_from_slice(&self.behaviour(operand)?.open);
            offset += operand.clocks as usize;
        }
        Ok(steps)
    }

    /// The edge of `term` in which these operands, in order, move and all else stays.
    pub(super) fn lift(&mut self, term: &Term, label: Label, moves: &[(usize, &Edge)]) -> Result<Edge> {
        let mut operands: SmallVec<[Term; 8]> = term.operands.iter().cloned().collect();
        let (mut timing, mut places, mut offset) =
            (Timing::default(), Places::default(), term.op.own_clocks());
        timing.keep(0..offset);
        let mut remaining = moves.iter().peekable();
        for (index, operand) in operands.iter_mut().enumerate() {
            let end = offset + operand.clocks as usize;
            match remaining.next_if(|(moved, _)| *moved == index) {
                Some((_, edge)) => {
                    timing.append(edge, offset);
                    places = self.join_places(places, edge.places);
                    *operand = edge.target.clone();
                }
                None => timing.keep(offset..end),
            }
            offset = end;
        }
        let target = self.eval.term(term.op.clone(), &operands)?;
        Ok(Edge {
            label,
            target,
            places,
            timed: moves.iter().any(|(_, edge)| edge.timed),
            timing: timing.shared(),
        })
    }

    /// An edge into a process that starts now.
    pub(super) fn start(
        &mut self,
        label: Label,
        next: &Rc<Closure>,
        mut timing: Timing,
        places: Places,
    ) -> Result<Edge> {
        let target = self.eval.unfold_target(next)?;
        timing.start(&target);
        Ok(Edge { label, target, places, timed: false, timing: timing.shared() })
    }

    pub(super) fn termination(&mut self) -> Result<Edge> {
        Ok(Edge {
            label: Label::DONE,
            target: self.eval.term(Op::Done, &[])?,
            places: Places::default(),
            timed: false,
            timing: None,
        })
    }

    pub(super) fn probed_event(&self, probe: &Probe) -> Option<Value> {
        if let Probe::Event(label) = probe { self.event(*label).cloned() } else { None }
    }

    fn prefix(&mut self, closure: &Closure, probe: &Probe) -> Result<Steps> {
        let offers = self.eval.offers(closure, self.probed_event(probe).as_ref())?;
        let places = self.place(Some(self.program().tree.span(offers.place)));
        let edges = offers.listed.iter().map(|offer| {
            let label = self.label(&offer.event);
            self.start(label, &offer.next, Timing::default(), places)
        });
        Ok(Steps { edges: edges.collect::<Result<_>>()?, open: offers.open, clocks: Vec::new() })
    }

    fn expiry(&mut self, timer: &Timer, next: &Rc<Closure>) -> Result<Edge> {
        let earliest = timer.earliest.iter().filter(|_| !timer.is_instant());
        let guards = earliest
            .map(|mark| Guard { clock: 0, bound: mark.reading, upper: false, strict: false })
            .collect();
        let places = self.place(timer.span);
        let due_with = timer.starts().len().checked_sub(1).filter(|_| timer.latest.is_some());
        Ok(Edge {
            timed: !timer.is_instant(),
            ..self.start(Label::HIDDEN, next, Timing { guards, due_with, ..Timing::default() }, places)?
        })
    }

    fn hide(&mut self, term: &Term, hidden: &Alphabet, probe: &Probe) -> Result<Steps> {
        if let Probe::Event(label) = probe
            && self.is_in(hidden, *label)?
        {
            return Ok(Steps::default());
        }
        let conceal = |this: &mut Self, _, label| match label {
            Label::DONE => Ok(Effect::Yield),
            _ => this.after_hiding(hidden, label).map(Effect::Stay),
        };
        let mut steps = self.each_step(term, probe, conceal)?;
        let coverage = |open: &Open| hidden.0.coverage(open.start.atoms());
        for open in
            steps.open.iter().filter(|open| matches!(probe, Probe::All) && coverage(open) != Coverage::None)
        {
            let events = match hidden.0.as_listed() {
                Some(listed) => listed.iter().filter(|event| event.atoms().starts_with(open.start.atoms())).cloned().collect(),
                None => self.eval.enumerate(open)?.ok_or_else(|| {
                    let (name, events) = (self.eval.name_state(term), self.eval.quote(&open.start));
                    Halt::limit(format!("{name} hides a choice among endlessly many events on {events}; give the field a finite set"))
                })?,
            };
            for event in events {
                let label = self.label(&event);
                if self.is_in(hidden, label)? {
                    steps.edges.extend(self.each_step(term, &Probe::Event(label), conceal)?.edges);
                }
            }
        }
        steps.open.retain(|open| coverage(open) != Coverage::All);
        Ok(steps)
    }

    fn rename(&mut self, term: &Term, renaming: &Renaming, probe: &Probe) -> Result<Steps> {
        let mut steps = Steps::default();
        if let Probe::Event(label) = *probe {
            for source in self.preimages(renaming, label)? {
                for edge in self.edges_on(&term.operands[0], source)?.iter() {
                    steps.edges.push(self.lift(term, label, &[(0, edge)])?);
                }
            }
            return Ok(steps);
        }
        for edge in self.operand_edges(term, 0, probe)?.iter() {
            for image in self.images(renaming, edge.label)? {
                steps.edges.push(if image == Label::DONE {
                    edge.clone()
                } else {
                    self.lift(term, image, &[(0, edge)])?
                });
            }
        }
        steps.open = self
            .behaviour(&term.operands[0])?
            .open
            .iter()
            .flat_map(|open| super::routing::open_images(renaming, open))
            .collect();
        Ok(steps)
    }

    fn ignore(&mut self, term: &Term, ignored: &Alphabet, probe: &Probe) -> Result<Steps> {
        let mut steps = self.each_step(term, probe, |_, _, label| {
            Ok(if label == Label::DONE { Effect::Yield } else { Effect::Stay(label) })
        })?;
        let inner = self.behaviour(&term.operands[0])?;
        if inner.urgent {
            return Ok(steps);
        }
        let mut timing = Timing::default();
        timing.keep(0..inner.clocks.len());
        for (clock, limit) in
            inner.clocks.iter().enumerate().filter_map(|(index, clock)| Some((index, clock.limit?)))
        {
            timing.guards.push(Guard { clock, bound: limit, upper: true, strict: true });
        }
        let timing = timing.shared();
        let probed = self.probed_event(probe);
        let (listed, open) = self.eval.spread(&ignored.0, probed.as_ref().map(Value::atoms))?;
        steps.open.extend(open);
        for event in listed {
            let label = self.label(&event);
            if self.edges_on(&term.operands[0], label)?.is_empty() {
                steps.edges.push(Edge {
                    label,
                    target: term.clone(),
                    places: Places::default(),
                    timed: false,
                    timing: timing.clone(),
                });
            }
        }
        Ok(steps)
    }
}

/// The edge of an operand whose clocks start at `offset`, as an edge that drops the operator.
pub(super) fn take_over(edge: &Edge, offset: usize) -> Edge {
    if offset == 0 {
        return edge.clone();
    }
    let mut timing = Timing::default();
    timing.append(edge, offset);
    Edge { timing: timing.shared(), ..edge.clone() }
}

fn clock_offset(term: &Term, operand: usize) -> usize {
    term.op.own_clocks() + term.operands[..operand].iter().map(|before| before.clocks as usize).sum::<usize>()
}

fn timer_clocks(timer: &Timer) -> Vec<Clock> {
    let mut clocks = vec![Clock { is_timer: true, ..Clock::default() }; timer.starts().len()];
    if let (Some(first), Some(mark)) = (clocks.first_mut(), &timer.earliest) {
        first.lower = Some(mark.reading);
    }
    if let (Some(last), Some(mark)) = (clocks.last_mut(), &timer.latest) {
        (last.limit, last.upper) = (Some(mark.reading), Some(mark.reading));
    }
    clocks
}
