//! Unfolds process expressions into terms.

use super::value::Code;
use super::{Alphabet, Closure, Evaluator, Mark, Op, Ranking, Renaming, Set, Sharing, Term, Timer, Value};
use crate::halt::{Halt, Problem, Result, Span};
use crate::syntax::{Binary, Direction, Expr, ExprId, Operator, Pairs, Process, Statement, Window};
use crate::time::Time;
use crate::typing::{Builtin, Compression, Tag};
use std::rc::Rc;

const DEEPEST_TERM: u32 = 2_000;

impl Evaluator<'_> {
    /// The process that an expression outside every definition stands for, still folded.
    pub fn closure_of(&mut self, expression: ExprId) -> Result<Rc<Closure>> {
        self.in_frame(&[], &[], |this| this.close(expression))
    }

    pub fn unfold(&mut self, closure: &Rc<Closure>) -> Result<Term> {
        match self.unfolded.get(closure) {
            Some(Some(term)) => return Ok(term.clone()),
            Some(None) => {
                let name = self.name_process(closure);
                let problem = Problem::new(format!(
                    "unguarded recursion: `{name}` needs its own first steps to find them"
                ));
                return Err(problem.help("put an event or a delay before the recursive call").into());
            }
            None => drop(self.unfolded.insert(closure.clone(), None)),
        }
        let assumed = self.enquiry.answers_assumed;
        let term = self.unfold_afresh(closure);
        match &term {
            Ok(term) if assumed == self.enquiry.answers_assumed => {
                self.unfolded.insert(closure.clone(), Some(term.clone()))
            }
            _ => self.unfolded.remove(closure),
        };
        term
    }

    /// For the state after a step, which may never be reached: an error in it waits there.
    pub fn unfold_target(&mut self, closure: &Rc<Closure>) -> Result<Term> {
        self.unfold(closure).or_else(|halt| match halt.problem() {
            Some(problem) => self.term(Op::Failed(Rc::new(problem.clone())), &[]),
            None => Err(halt),
        })
    }

    /// Simplifies where that lets recursion through an operator keep finitely many states. The
    /// clocks of the operands keep their order.
    pub fn term(&mut self, op: Op, operands: &[Term]) -> Result<Term> {
        let term = match (&op, operands) {
            (Op::External, _)
                if operands.iter().any(|operand| matches!(operand.op, Op::External | Op::Stop))
                    || operands.len() < 2 =>
            {
                let mut seen = rustc_hash::FxHashSet::default();
                let flat = operands.iter().flat_map(|operand| match operand.op {
                    Op::External | Op::Stop => &operand.operands,
                    _ => std::slice::from_ref(operand),
                });
                let repeats = |operand: &&Term| {
                    !matches!(operand.op, Op::Prefix { stamped: false, .. })
                        || seen.insert(Term::clone(operand))
                };
                match &flat.filter(repeats).cloned().collect::<Vec<_>>()[..] {
                    [] => self.terms.intern(Op::Stop, &[]),
                    [only] => only.clone(),
                    several => self.terms.intern(op, several),
                }
            }
            (Op::Hide(_) | Op::Rename(_), [inner]) if matches!(inner.op, Op::Stop | Op::Skip | Op::Done) => {
                inner.clone()
            }
            (Op::Hide(outer), [inner]) => match &inner.op {
                Op::Hide(hidden) => {
                    let both = self.union(&outer.0, &hidden.0)?;
                    let both = self.shared_alphabet(both);
                    self.terms.intern(Op::Hide(both), &inner.operands)
                }
                _ => self.terms.intern(op, operands),
            },
            (Op::Ignoring(_) | Op::Priority(_), [inner]) if inner.op == op => inner.clone(),
            (Op::SharedChoice(_), _) if operands.iter().any(|operand| operand.op == op) => {
                let flat = operands.iter().flat_map(|operand| {
                    if operand.op == op { &operand.operands } else { std::slice::from_ref(operand) }
                });
                self.terms.intern(op.clone(), &flat.cloned().collect::<Vec<_>>())
            }
            (Op::Compress(kind), [inner]) if inner.clocks > 0 && *kind < Compression::Chase => inner.clone(),
            _ => self.terms.intern(op, operands),
        };
        if term.depth > DEEPEST_TERM {
            let name = self.name_state(&term);
            return Err(Halt::limit(format!(
                "{name} grows: recursion has nested its operators more than {DEEPEST_TERM} deep"
            )));
        }
        Ok(term)
    }

    fn unfold_afresh(&mut self, closure: &Rc<Closure>) -> Result<Term> {
        match closure.code {
            Code::Expr(id) if self.stand_ins.contains_key(&id) => Ok(self.stand_ins[&id].clone()),
            Code::Expr(id) => {
                self.in_frame(self.program.captures(id), &closure.values, |this| this.process(id))
            }
            Code::Chosen(id) => self.prefix_term(id, closure.clone()),
            Code::Builtin(builtin) => self.builtin_process(builtin, &closure.values, None),
            Code::Chain => {
                let (first, rest) = (self.as_term(&closure.values[0])?, self.as_closure(&closure.values[1])?);
                self.then(first, rest)
            }
            Code::Defined { .. } => unreachable!("only functions have this code"),
        }
    }

    pub(super) fn as_closure(&mut self, value: &Value) -> Result<Rc<Closure>> {
        match value {
            Value::Process(closure) => Ok(closure.clone()),
            other => Err(self.mismatch("a process", other)),
        }
    }

    pub(super) fn as_term(&mut self, value: &Value) -> Result<Term> {
        let closure = self.as_closure(value)?;
        self.unfold(&closure)
    }

    fn process(&mut self, id: ExprId) -> Result<Term> {
        let term = match &self.program.tree[id] {
            Expr::Process(process) => self.operator_term(id, process),
            Expr::Brackets(inner) => self.process(*inner),
            Expr::If(condition, yes, no) => {
                self.truth(*condition).and_then(|truth| self.process(if truth { *yes } else { *no }))
            }
            Expr::Let(_, body) => self.scoped(|this| {
                this.enter_let(id);
                this.process(*body)
            }),
            _ => self.eval_as(id, Self::as_closure).and_then(|closure| match closure.code {
                Code::Builtin(builtin) => {
                    self.builtin_process(builtin, &closure.values, Some(self.program.tree.span(id)))
                }
                _ => self.unfold(&closure),
            }),
        };
        self.at(id, term)
    }

    fn operator_term(&mut self, id: ExprId, process: &Process) -> Result<Term> {
        match process {
            Process::Prefix(_) => self.close(id).and_then(|closure| self.prefix_or_choice(id, closure)),
            Process::Replicate(..) if self.event_choice(id).is_some() => {
                self.close(id).and_then(|closure| self.prefix_term(id, closure))
            }
            Process::Guard(condition, next) => {
                if self.truth(*condition)? {
                    self.process(*next)
                } else {
                    self.idle(Op::Stop, self.program.section(id))
                }
            }
            Process::Delayed(window, next) => {
                let (timer, next) = (self.window(*window)?, self.close(*next)?);
                self.wait(timer, next)
            }
            Process::Hide(inner, events) => {
                let (inner, events) = (self.process(*inner)?, self.alphabet(*events)?);
                self.term(Op::Hide(events), &[inner])
            }
            Process::Project(inner, kept) => {
                let (inner, kept) = (self.process(*inner)?, self.alphabet(*kept)?);
                let all = self.builtin(Builtin::Events).and_then(|all| self.as_set(&all))?;
                let hidden = self.difference(&all, &kept.0)?;
                let hidden = self.shared_alphabet(hidden);
                self.term(Op::Hide(hidden), &[inner])
            }
            Process::Rename(inner, pairs) => {
                let (inner, pairs) = (self.process(*inner)?, self.pairs(pairs)?);
                self.term(Op::Rename(Renaming::new(pairs, self.program.tree.span(id))), &[inner])
            }
            Process::Compose(operator, operands) => self.compose(id, operator, &mut |this, visit| {
                operands.iter().try_for_each(|&operand| visit(this, operand))
            }),
            Process::Replicate(operator, over, body) => self.compose(id, operator, &mut |this, visit| {
                this.for_each(over, &mut |this| visit(this, *body))
            }),
            Process::ReplicateAlphabetised(over, alphabet, body) => {
                self.alphabetised(id, over, *alphabet, *body)
            }
        }
    }

    /// `operands` presents each operand with its variables bound, for the binary and the replicated
    /// form alike.
    fn compose(&mut self, id: ExprId, operator: &Operator, operands: Operands<'_, Self>) -> Result<Term> {
        let (span, section) = (self.program.tree.span(id), self.program.section(id));
        let running = match operator {
            Operator::Internal => 0,
            Operator::Sequence
            | Operator::Timeout(_)
            | Operator::Interrupt(Some(_))
            | Operator::Exception(_) => 1,
            _ => usize::MAX,
        };
        let (mut terms, mut folded, mut links) = (Vec::new(), Vec::new(), Vec::new());
        operands(self, &mut |this, operand| {
            if terms.len() < running {
                terms.push(this.process(operand)?)
            } else {
                folded.push(this.close(operand)?)
            }
            if let Operator::Linked(pairs) = operator {
                links.push(this.pairs(pairs)?);
            }
            Ok(())
        })?;
        let op = match operator {
            Operator::Sequence if terms.is_empty() => return self.idle(Op::Skip, section),
            Operator::External | Operator::SharedChoice(_) if terms.is_empty() => {
                return self.idle(Op::Stop, section);
            }
            Operator::Internal | Operator::Linked(_) if terms.len() + folded.len() == 0 => {
                return Err(Halt::error("this operator needs at least one process, and there is none"));
            }
            Operator::External | Operator::Interrupt(None) if section.is_none() => {
                if let Operator::External = operator { Op::External } else { Op::Interrupt }
            }
            Operator::External => Op::SharedChoice(self.with_tock(None, id)?),
            Operator::SharedChoice(events) => Op::SharedChoice(self.with_tock(Some(*events), id)?),
            Operator::SharedInterrupt(events) => Op::SharedInterrupt(self.with_tock(Some(*events), id)?),
            Operator::Internal => Op::Internal(folded.into()),
            Operator::Sequence => {
                let chain = |rest, first| {
                    Closure::new(Code::Chain, vec![Value::Process(first), Value::Process(rest)])
                };
                let first = terms.remove(0);
                return folded
                    .into_iter()
                    .rev()
                    .reduce(chain)
                    .map_or(Ok(first.clone()), |rest| self.then(first, rest));
            }
            Operator::Interrupt(None) => Op::SharedInterrupt(self.with_tock(None, id)?),
            Operator::Timeout(window) | Operator::Interrupt(window) => {
                let timer = match window {
                    Some(window) => self.window(*window)?,
                    None => self.timer(&Value::whole(0), None, Some(span))?,
                };
                Op::Timed {
                    timer,
                    disarmed_by_events: matches!(operator, Operator::Timeout(_)),
                    next: folded.remove(0),
                }
            }
            Operator::Exception(events) => Op::Exception(self.alphabet(*events)?, folded.remove(0)),
            Operator::Interleave => {
                Op::Parallel(Sharing::Common(self.shared_alphabet(Set::listed(Vec::new()))))
            }
            Operator::Shared(events) => Op::Parallel(Sharing::Common(self.alphabet(*events)?)),
            Operator::Alphabetised(left, right) => {
                Op::Parallel(Sharing::Each([self.alphabet(*left)?, self.alphabet(*right)?].into()))
            }
            Operator::Linked(_) => {
                let last = terms.remove(terms.len() - 1);
                return terms
                    .into_iter()
                    .zip(links)
                    .rev()
                    .try_fold(last, |right, (left, pairs)| self.link(left, pairs, right, span));
            }
        };
        match op {
            Op::Parallel(sharing) => self.parallel(id, sharing, &terms),
            other => self.term(other, &terms),
        }
    }

    fn parallel(&mut self, id: ExprId, sharing: Sharing, operands: &[Term]) -> Result<Term> {
        match (self.program.section(id), operands) {
            (None, []) => self.term(Op::Skip, &[]),
            (section, []) => self.idle(Op::Stop, section),
            (None, _) => self.term(Op::Parallel(sharing), operands),
            (Some(section), _) => {
                self.term(Op::Parallel(Sharing::Timed(sharing.into(), section.tock)), operands)
            }
        }
    }

    /// The events of an operator, with `tock` if it stands in a `Timed` section.
    fn with_tock(&mut self, events: Option<ExprId>, operator: ExprId) -> Result<Alphabet> {
        let mut all = Set::listed(
            self.program.section(operator).map(|section| Value::Tag(section.tock)).into_iter().collect(),
        );
        if let Some(events) = events {
            all = self.alphabet(events).and_then(|own| self.union(&own.0, &all))?;
        }
        Ok(self.shared_alphabet(all))
    }

    fn alphabetised(
        &mut self,
        id: ExprId,
        over: &[Statement],
        alphabet: ExprId,
        body: ExprId,
    ) -> Result<Term> {
        let (mut alphabets, mut terms) = (Vec::new(), Vec::new());
        self.for_each(over, &mut |this| {
            alphabets.push(this.alphabet(alphabet)?);
            terms.push(this.process(body)?);
            Ok(())
        })?;
        self.parallel(id, Sharing::Each(alphabets.into()), &terms)
    }

    /// Renames both ends of each link to a private event, which the two then share and hide.
    fn link(&mut self, left: Term, pairs: Vec<(Value, Value)>, right: Term, span: Span) -> Result<Term> {
        let private = |end: &Value| Value::dotted(&[&[Value::Tag(Tag::LINK)], end.atoms()].concat());
        let mut ends: Vec<_> = pairs.iter().map(|pair| &pair.0).collect();
        ends.sort();
        if let Some(twice) = ends.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Halt::error(format!("{} is linked twice", self.quote(twice[0]))));
        }
        let lefts = Renaming::new(pairs.iter().map(|(from, to)| (from.clone(), private(to))).collect(), span);
        let rights = Renaming::new(pairs.iter().map(|(_, to)| (to.clone(), private(to))).collect(), span);
        let sides = [self.term(Op::Rename(lefts), &[left])?, self.term(Op::Rename(rights), &[right])?];
        let links = self.shared_alphabet(Set::starting_with(vec![Value::Tag(Tag::LINK)], None));
        let joined = self.term(Op::Parallel(Sharing::Common(links.clone())), &sides)?;
        self.term(Op::Hide(links), &[joined])
    }

    /// The process in which hidden steps and termination come before these events.
    pub fn under_priority(&mut self, process: Term, events: ExprId) -> Result<Term> {
        let events = self.in_frame(&[], &[], |this| this.alphabet(events))?;
        self.term(Op::Priority(Ranking::levels(vec![Set::listed(Vec::new()), events.0])), &[process])
    }

    /// The events of a sequence that stands outside every definition.
    pub fn trace(&mut self, id: ExprId) -> Result<Vec<Value>> {
        let events = self.evaluate(id).and_then(|events| self.as_sequence(&events));
        self.at(id, events).map(|events| events.to_vec())
    }

    /// `WAIT(d) ; P` goes straight to `P`: the state between offers nothing and lasts no time.
    fn then(&mut self, first: Term, next: Rc<Closure>) -> Result<Term> {
        match &first.op {
            Op::Timed { timer, next: after, .. }
                if first.operands[0].op == Op::Stop && after.code == Code::Builtin(Builtin::Skip) =>
            {
                self.wait(timer.clone(), next)
            }
            _ => self.term(Op::Sequence(next), &[first]),
        }
    }

    pub(super) fn wait(&mut self, timer: Rc<Timer>, next: Rc<Closure>) -> Result<Term> {
        let stop = self.term(Op::Stop, &[])?;
        self.term(Op::Timed { timer, disarmed_by_events: true, next }, &[stop])
    }

    fn window(&mut self, window: Window) -> Result<Rc<Timer>> {
        let span = window.span(&self.program.tree);
        let (from, to) = (self.eval(window.from)?, window.to.map(|to| self.eval(to)).transpose()?);
        self.delay(&from, to.as_ref(), Some(span)).map_err(|halt| halt.located(span))
    }

    /// The timer of a delay that the model has, as it stands or with its times erased.
    pub(super) fn delay(
        &mut self,
        from: &Value,
        to: Option<&Value>,
        span: Option<Span>,
    ) -> Result<Rc<Timer>> {
        let timer = self.timer(from, to, span)?;
        let Some(quiescence) = self.quiescence.filter(|_| !timer.is_instant()) else { return Ok(timer) };
        let latest =
            timer.latest.as_ref().map(|mark| Mark { reading: mark.reading.max(quiescence), start: None });
        Ok(Rc::new(Timer { earliest: None, latest, span: timer.span }))
    }

    fn timer(&mut self, from: &Value, to: Option<&Value>, span: Option<Span>) -> Result<Rc<Timer>> {
        if *from == Value::Infinity {
            let problem = Problem::new("a delay cannot be `inf`; only the end of a window can");
            return Err(problem.help("`STOP` waits for ever, and `WAIT(0, inf)` may").into());
        }
        let earliest = self.mark(from)?;
        let latest = to.unwrap_or(from);
        let latest = (*latest != Value::Infinity).then(|| self.mark(latest)).transpose()?;
        if self.precedes(from, &Value::whole(0), true)? || self.precedes(to.unwrap_or(from), from, true)? {
            let number = |end: &Value| if let Value::Number(number) = end { Some(*number) } else { None };
            let fault = number(from).and_then(|from| Window::fault(from, to.and_then(number)));
            return Err(Halt::error(fault.unwrap_or_else(|| {
                "for some measured times this delay is negative, or its window ends before it starts"
                    .to_owned()
            })));
        }
        let earliest = Some(earliest).filter(|mark| !mark.reading.is_zero() || mark.start.is_some());
        Ok(Rc::new(Timer { earliest, latest, span }))
    }

    /// Whether a specification may hold the channel's outputs back.
    pub fn is_patient(&self, channel: Tag) -> bool {
        let info = self.program.tag(channel);
        info.within.is_some() || (self.quiescence.is_some() && info.direction == Some(Direction::Output))
    }

    /// For how long, or `None` for ever.
    pub fn patience(&mut self, channel: Tag) -> Result<Option<Time>> {
        let Some(within) = self.program.tag(channel).within else { return Ok(self.quiescence) };
        let value = self.evaluate(within)?;
        let timer = self.timer(&Value::whole(0), Some(&value), None);
        Ok(self.at(within, timer)?.latest.as_ref().map(|mark| mark.reading))
    }

    /// A delay of `c - u` ends when a clock that starts from `u` shows `c`.
    fn mark(&mut self, delay: &Value) -> Result<Mark> {
        let reading: Time = self.as_linear(delay)?.constant;
        let start = match self.arithmetic(Binary::Subtract, &Value::Number(reading), delay)? {
            Value::Linear(start) => Some(start),
            _ => None,
        };
        Ok(Mark { reading, start })
    }

    fn pairs(&mut self, pairs: &Pairs) -> Result<Vec<(Value, Value)>> {
        let mut values = Vec::new();
        let as_start = |this: &mut Self, value: &Value| this.require_channel(value).map(|()| value.clone());
        self.for_each(&pairs.statements, &mut |this| {
            for &(from, to) in &pairs.pairs {
                values.push((this.eval_as(from, as_start)?, this.eval_as(to, as_start)?));
            }
            Ok(())
        })?;
        Ok(values)
    }

    fn alphabet(&mut self, id: ExprId) -> Result<Alphabet> {
        self.eval_as(id, Self::as_alphabet)
    }

    pub(super) fn as_alphabet(&mut self, value: &Value) -> Result<Alphabet> {
        let Value::Set(set) = value else { return Err(self.mismatch("a set of events", value)) };
        if !self.terms.alphabets.contains(set) {
            if !set.may_hold_events() {
                return Err(self.mismatch("a set of events", value));
            }
            for start in &set.prefixes() {
                self.require_channel(start)?;
            }
            for event in set.as_listed().unwrap_or_default() {
                self.require_event(event.atoms()).map_err(|halt| match halt.problem() {
                    Some(problem) => problem
                        .clone()
                        .help(format!("`{{| {} |}}` is the set of all its events", self.show(event)))
                        .into(),
                    None => halt,
                })?;
            }
        }
        Ok(self.shared_alphabet(set.clone()))
    }

    fn shared_alphabet(&mut self, set: Set) -> Alphabet {
        let known = self.terms.alphabets.get(&set).cloned();
        Alphabet(known.unwrap_or_else(|| {
            self.terms.alphabets.insert(set.clone());
            set
        }))
    }
}

type Operands<'a, E> = &'a mut dyn FnMut(&mut E, &mut dyn FnMut(&mut E, ExprId) -> Result<()>) -> Result<()>;
