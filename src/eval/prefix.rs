//! The events that a prefix offers.
//!
//! An input over a large set is not listed. The prefix reports it as open, and answers for one
//! event at a time.

use super::dotted::Scan;
use super::pattern::dotted_parts;
use super::set::SMALL;
use super::set_algebra::{LONGEST_LIST, product_size};
use super::value::Code;
use super::{Closure, Evaluator, Op, Set, Term, Value};
use crate::halt::{Halt, Result};
use crate::syntax::{Expr, ExprId, Field, Operator, Prefix, Process, Statement};
use crate::typing::{Meaning, Section};
use std::rc::Rc;

pub struct Offer {
    pub event: Value,
    pub next: Rc<Closure>,
}

/// Events, too many to list, that may be on offer.
#[derive(Clone, Debug, PartialEq)]
pub struct Open {
    /// What they all start with.
    pub start: Value,
    /// The set that `?x:S` draws the next field from.
    pub among: Option<Set>,
}

pub struct Offers {
    pub listed: Vec<Offer>,
    pub open: Vec<Open>,
    /// The expression of the event.
    pub place: ExprId,
    /// Where each `next` holds the `u` of `a@u`, if it uses it.
    pub stamp: Option<usize>,
}

/// One walk through the fields of a prefix.
struct Walk<'w> {
    prefix: &'w Prefix,
    section: Option<&'w Section>,
    /// Look only for this event.
    probe: Option<&'w [Value]>,
    /// The values of the `$` fields, or `None` while they are being found.
    chosen: Option<&'w [Value]>,
    atoms: Vec<Value>,
    picks: Vec<Value>,
    choices: Vec<Vec<Value>>,
    offers: Offers,
}

impl<'p> Evaluator<'p> {
    /// The parts of `[] e : A @ e -> P`, which acts as one prefix so that `A` can stay described.
    pub(super) fn event_choice(&self, id: ExprId) -> Option<(ExprId, ExprId, &'p Prefix)> {
        let tree = &self.program.tree;
        let Expr::Process(Process::Replicate(Operator::External, over, body)) = &tree[id] else {
            return None;
        };
        let ([Statement::Generator { pattern, source }], Expr::Process(Process::Prefix(prefix))) =
            (&over[..], &tree[tree.bare(*body)])
        else {
            return None;
        };
        let same = matches!((self.program.meaning(*pattern), self.program.meaning(prefix.event)), (Meaning::Binds(a), Meaning::Local(b)) if a == b);
        (same && prefix.fields.is_empty() && self.program.section(id).is_none())
            .then_some((*pattern, *source, prefix))
    }

    fn prefix_at(&self, id: ExprId) -> &'p Prefix {
        match (&self.program.tree[id], self.event_choice(id)) {
            (Expr::Process(Process::Prefix(prefix)), _) | (_, Some((_, _, prefix))) => prefix,
            _ => unreachable!("only prefixes make prefix terms"),
        }
    }

    fn stamp_position(&self, prefix: &Prefix) -> Option<usize> {
        let Meaning::Binds(symbol) = self.program.meaning(prefix.stamp?) else { return None };
        self.program.captures(prefix.next).iter().position(|&captured| captured == symbol)
    }

    pub(super) fn prefix_term(&mut self, id: ExprId, closure: Rc<Closure>) -> Result<Term> {
        let stamped = self.stamp_position(self.prefix_at(id)).is_some();
        self.term(Op::Prefix { closure, stamped }, &[])
    }

    /// With `$`, the process first chooses those fields.
    pub(super) fn prefix_or_choice(&mut self, id: ExprId, closure: Rc<Closure>) -> Result<Term> {
        if !self.prefix_at(id).fields.iter().any(is_chosen) {
            return self.prefix_term(id, closure);
        }
        let mut choices = self.walk(&closure, None, false)?.choices;
        choices.sort();
        choices.dedup();
        if choices.is_empty() {
            return Err(Halt::error("`$` has nothing to choose from"));
        }
        let options = choices
            .into_iter()
            .map(|picks| Closure::new(Code::Chosen(id), [&closure.values[..], &picks].concat()));
        self.term(Op::Internal(options.collect()), &[])
    }

    /// With a `probe`, only the offers of that event, and none open.
    pub fn offers(&mut self, closure: &Closure, probe: Option<&Value>) -> Result<Offers> {
        Ok(self.walk(closure, probe.map(Value::atoms), true)?.offers)
    }

    fn walk<'w>(
        &mut self,
        closure: &'w Closure,
        probe: Option<&'w [Value]>,
        has_chosen: bool,
    ) -> Result<Walk<'w>>
    where
        'p: 'w,
    {
        let id = closure.expression().expect("a prefix is an expression");
        let (prefix, symbols) = (self.prefix_at(id), self.program.captures(id));
        let offers = Offers {
            listed: Vec::new(),
            open: Vec::new(),
            place: prefix.event,
            stamp: self.stamp_position(prefix),
        };
        let chosen = has_chosen.then(|| &closure.values[symbols.len()..]);
        let mut walk = Walk {
            prefix,
            section: self.program.section(id),
            probe,
            chosen,
            atoms: Vec::new(),
            picks: Vec::new(),
            choices: Vec::new(),
            offers,
        };
        let walked = self.in_frame(symbols, &closure.values, |this| match this.event_choice(id) {
            Some((pattern, source, _)) => this.any_event(&mut walk, pattern, source),
            None => {
                let start = this.eval(prefix.event)?;
                this.require_channel(&start)?;
                walk.atoms = start.atoms().to_vec();
                this.fill(&mut walk, &prefix.fields, 1)
            }
        });
        self.at(prefix.event, walked)?;
        if let Some(tock) = walk
            .section
            .map(|section| Value::Tag(section.tock))
            .filter(|tock| probe.is_none_or(|probe| probe == tock.atoms()))
        {
            walk.offers
                .listed
                .push(Offer { event: tock, next: Closure::new(closure.code, closure.values.to_vec()) });
        }
        Ok(walk)
    }

    fn any_event(&mut self, walk: &mut Walk<'_>, pattern: ExprId, source: ExprId) -> Result<()> {
        let events = self
            .eval_as(source, |this, value| match value {
                Value::Sequence(items) => this.as_alphabet(&Value::Set(Set::listed(items.to_vec()))),
                other => this.as_alphabet(other),
            })?
            .0;
        let (listed, open) = self.spread(&events, walk.probe)?;
        walk.offers.open = open;
        for event in listed {
            walk.atoms = event.atoms().to_vec();
            self.scoped(|this| this.matches(pattern, &event).and_then(|_| this.finish(walk)))?;
        }
        Ok(())
    }

    /// A set of events as offers. With a `probe`, only that event.
    pub fn spread(&mut self, events: &Set, probe: Option<&[Value]>) -> Result<(Vec<Value>, Vec<Open>)> {
        let (mut candidates, mut open) = (Vec::new(), Vec::new());
        match (probe, events.as_listed()) {
            (Some(probe), _) => candidates.push(Value::dotted(probe)),
            (None, Some(listed)) => return Ok((listed.to_vec(), open)),
            (None, None) => {
                for start in events.prefixes() {
                    match self.completions(vec![start.clone()])?.as_listed() {
                        Some(listed) => candidates.extend_from_slice(listed),
                        None => open.push(Open { start, among: None }),
                    }
                }
            }
        }
        let mut listed = Vec::new();
        for event in candidates {
            listed.extend(self.contains(events, event.atoms())?.then_some(event));
        }
        Ok((listed, open))
    }

    /// The events that an open offer may stand for, unless they are too many even to try.
    pub fn enumerate(&mut self, open: &Open) -> Result<Option<Vec<Value>>> {
        let starts =
            match open.among.as_ref().filter(|among| among.size().is_some_and(|size| size <= LONGEST_LIST)) {
                Some(among) => {
                    let extend = |field: &Value| Value::dotted(&[open.start.atoms(), field.atoms()].concat());
                    self.members(among)?.iter().map(extend).collect()
                }
                None => vec![open.start.clone()],
            };
        let events = self.completions(starts)?;
        events.size().filter(|&size| size <= LONGEST_LIST).map(|_| self.members(&events)).transpose()
    }

    /// `breadth` is the number of ways in which the earlier fields were filled.
    fn fill(&mut self, walk: &mut Walk<'_>, fields: &[Field], breadth: u64) -> Result<()> {
        if walk.probe.is_some_and(|probe| !probe.starts_with(&walk.atoms)) {
            return Ok(());
        }
        if walk.chosen.is_none() && !fields.iter().any(is_chosen) {
            walk.choices.push(walk.picks.clone());
            return Ok(());
        }
        let Some((field, rest)) = fields.split_first() else { return self.finish(walk) };
        let known = walk.atoms.len();
        let filled = match *field {
            Field::Output(id) => {
                let value = self.eval_as(id, |this, value| this.canonical(value.clone()))?;
                walk.atoms.extend_from_slice(value.atoms());
                let valid = self.validate(&walk.atoms);
                self.at(id, valid).and_then(|()| self.fill(walk, rest, breadth))
            }
            Field::Input { pattern, among, chosen } => {
                let filled = self.input(walk, pattern, among, chosen, rest, breadth);
                self.at(pattern, filled)
            }
        };
        walk.atoms.truncate(known);
        filled
    }

    fn input(
        &mut self,
        walk: &mut Walk<'_>,
        pattern: ExprId,
        among: Option<ExprId>,
        chosen: bool,
        rest: &[Field],
        breadth: u64,
    ) -> Result<()> {
        let among = among.map(|among| self.eval_as(among, Self::as_set)).transpose()?;
        let Some(candidates) =
            self.candidates(walk, pattern, among.as_ref(), chosen, rest.is_empty(), breadth)?
        else {
            walk.offers.open.push(Open { start: Value::dotted(&walk.atoms), among });
            return Ok(());
        };
        let (known, breadth) = (walk.atoms.len(), breadth.saturating_mul(candidates.len() as u64));
        for candidate in candidates {
            self.budget.tick()?;
            walk.atoms.extend_from_slice(candidate.atoms());
            if among.is_some() {
                self.validate(&walk.atoms)?;
            }
            if !matches!(self.scan(&walk.atoms, 0)?, Scan::Outside { .. }) {
                let picked = walk.picks.len();
                walk.picks.extend(chosen.then(|| candidate.clone()));
                self.scoped(|this| {
                    if this.matches(pattern, &candidate)? { this.fill(walk, rest, breadth) } else { Ok(()) }
                })?;
                walk.picks.truncate(picked);
            }
            walk.atoms.truncate(known);
        }
        Ok(())
    }

    /// The values to try for one input, or `None` where they are too many.
    fn candidates(
        &mut self,
        walk: &Walk<'_>,
        pattern: ExprId,
        among: Option<&Set>,
        chosen: bool,
        last: bool,
        breadth: u64,
    ) -> Result<Option<Vec<Value>>> {
        let unfilled = self.unfilled(&walk.atoms)?;
        if unfilled.is_empty() {
            return Err(Halt::error(format!(
                "{} has no field left for this input",
                self.quote(&Value::dotted(&walk.atoms))
            )));
        }
        if let (true, Some(picks)) = (chosen, walk.chosen) {
            return Ok(Some(vec![picks[walk.picks.len()].clone()]));
        }
        let parts = dotted_parts(&self.program.tree, pattern);
        if let (Meaning::Tag(tag), None, 1) = (self.program.meaning(parts[0]), among, parts.len()) {
            return Ok(Some(vec![Value::Tag(tag)]));
        }
        if let Some(probe) = walk.probe {
            let remaining = &probe[walk.atoms.len()..];
            let mut fitting = Vec::new();
            match among {
                Some(among) => {
                    for end in 1..=remaining.len() {
                        fitting.extend(
                            self.contains(among, &remaining[..end])?
                                .then(|| Value::dotted(&remaining[..end])),
                        );
                    }
                }
                None if last => fitting.push(Value::dotted(remaining)),
                None => {
                    fitting.extend(self.first_value(remaining)?.map(|end| Value::dotted(&remaining[..end])))
                }
            }
            return Ok(Some(fitting));
        }
        let fields = if last { &unfilled[..] } else { &unfilled[..1] };
        let declared = product_size(fields);
        let size = among.and_then(Set::size).or(declared);
        if walk.chosen.is_some() && size.is_none_or(|size| size > 1 && size.saturating_mul(breadth) > SMALL) {
            return Ok(None);
        }
        if let Some(among) = among.filter(|among| among.size().is_some()) {
            return self.members(among).map(Some);
        }
        let all = match fields {
            [only] => only.clone(),
            several => self.product(super::set::Shape::Dotted, several.to_vec())?,
        };
        let allowed = among.map_or(Ok(all.clone()), |among| self.intersection(&all, among))?;
        self.members(&allowed).map(Some)
    }

    fn finish(&mut self, walk: &mut Walk<'_>) -> Result<()> {
        self.require_event(&walk.atoms)?;
        let next = self.scoped(|this| {
            // The machine puts the measured time in this place.
            if let Some(stamp) = walk.prefix.stamp {
                this.matches(stamp, &Value::Infinity)?;
            }
            this.close(walk.prefix.next)
        })?;
        let event = Value::dotted(&walk.atoms);
        let next =
            walk.section.map_or(Ok(next.clone()), |section| self.after_event(section, &event, next))?;
        walk.offers.listed.push(Offer { event, next });
        Ok(())
    }
}

fn is_chosen(field: &Field) -> bool {
    matches!(field, Field::Input { chosen: true, .. })
}
