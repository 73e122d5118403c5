//! The machine: works out each state's behaviour on demand, and remembers it.

use super::compress::Tables;
use super::label::Events;
use super::routing::Routes;
use super::rules::{Probe, Steps};
use super::stopwatch::Stopwatches;
use super::{Behaviour, Edge, Edges, Label, Places};
use crate::budget::Budget;
use crate::eval::{Evaluator, Op, Term, Value};
use crate::halt::{Halt, Problem, Result, Span};
use crate::syntax::{Direction, ExprId, TimedRelation};
use crate::typing::{Program, Tag};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::rc::Rc;

#[derive(PartialEq, Eq, Hash)]
enum Place {
    Span(Span),
    Both(Places, Places),
}

pub struct Machine<'p> {
    pub eval: Evaluator<'p>,
    /// Whether every channel has a direction.
    is_directed: bool,
    pub(super) behaviours: FxHashMap<Term, Rc<Behaviour>>,
    pub(super) routes: Routes,
    pub(super) tables: Tables,
    pub(super) stopwatches: Stopwatches,
    /// Behaviours with their open offers written out.
    listings: FxHashMap<Term, Rc<Behaviour>>,
    events: Events,
    /// The direction of channels that declare none.
    undirected: Option<Direction>,
    places: IndexSet<Place, FxBuildHasher>,
    /// How often [`Machine::collect`] has run, so that others can tell when their labels are stale.
    pub collections: u64,
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program, budget: Budget) -> Machine<'p> {
        let (behaviours, routes, stopwatches, listings, events, places) = Default::default();
        Machine {
            undirected: None,
            tables: Tables::default(),
            collections: 0,
            eval: Evaluator::new(program, budget),
            is_directed: program.channels().all(|channel| program.tag(channel).direction.is_some()),
            behaviours,
            routes,
            stopwatches,
            listings,
            events,
            places,
        }
    }

    pub fn program(&self) -> &'p Program {
        self.eval.program
    }

    /// The first state of a process expression that stands outside every definition.
    pub fn process(&mut self, expression: ExprId) -> Result<Term> {
        let term = self.eval.closure_of(expression).and_then(|closure| self.eval.unfold(&closure));
        let span = self.program().tree.span(expression);
        match term {
            Ok(term) if matches!(term.op, Op::All(_)) => Err(misplaced_all().located(span)),
            other => other.map_err(|halt| halt.located(span)),
        }
    }

    #[inline]
    pub fn behaviour(&mut self, term: &Term) -> Result<Rc<Behaviour>> {
        match self.behaviours.get(term) {
            Some(known) => Ok(known.clone()),
            None => self.work_out(term),
        }
    }

    fn work_out(&mut self, term: &Term) -> Result<Rc<Behaviour>> {
        self.eval.budget.tick()?;
        let assumed = self.eval.enquiry.answers_assumed;
        let Steps { edges, open, mut clocks } = self.derive(term, &Probe::All)?;
        let mut reading = matches!(term.op, Op::Measuring { .. }).then_some(0);
        for operand in term.operands.iter().filter(|operand| operand.clocks > 0) {
            let inner = self.behaviour(operand)?;
            reading = reading.or(inner.reading.map(|clock| clocks.len() + clock));
            clocks.extend_from_slice(&inner.clocks);
        }
        let mut output_due = false;
        if term.op == Op::Joint {
            for member in &term.operands[0].operands {
                output_due |= self.behaviour(member)?.output_due;
            }
        }
        let patient = matches!(term.op, Op::Patient(_));
        let is_due = |channel: Option<Tag>| {
            channel.is_none_or(|tag| {
                self.program().tag(tag).direction == Some(Direction::Output)
                    && !(patient && self.eval.is_patient(tag))
            })
        };
        let behaviour = Rc::new(Behaviour {
            urgent: reading.is_some() || edges.iter().any(|edge| edge.label == Label::HIDDEN && !edge.timed),
            output_due: output_due
                || edges.iter().any(|edge| edge.label != Label::HIDDEN && is_due(self.channel(edge.label)))
                || open.iter().any(|open| is_due(open.start.head())),
            edges: in_order(edges),
            open: open.into(),
            clocks: clocks.into(),
            reading,
        });
        if assumed == self.eval.enquiry.answers_assumed {
            self.stopwatches.note_cached(term);
            self.behaviours.insert(term.clone(), behaviour.clone());
        }
        Ok(behaviour)
    }

    /// Every edge of `term` with this label, open offers included.
    pub fn edges_on(&mut self, term: &Term, label: Label) -> Result<Edges> {
        let behaviour = self.behaviour(term)?;
        if !behaviour.open.is_empty() && self.event(label).is_some_and(|event| behaviour.is_open_on(event)) {
            return Ok(self.derive(term, &Probe::Event(label))?.edges.into());
        }
        Ok(Edges { range: behaviour.labelled(label), all: behaviour.edges.clone() })
    }

    /// The behaviour with no offer left open, unless some are endless.
    pub fn listed(&mut self, term: &Term) -> Result<Option<Rc<Behaviour>>> {
        let behaviour = self.behaviour(term)?;
        if behaviour.open.is_empty() {
            return Ok(Some(behaviour));
        }
        if let Some(known) = self.listings.get(term) {
            return Ok(Some(known.clone()));
        }
        let mut edges = behaviour.edges.to_vec();
        for open in &behaviour.open {
            let Some(events) = self.eval.enumerate(open)? else { return Ok(None) };
            for event in events {
                let label = self.label(&event);
                edges.extend_from_slice(&self.edges_on(term, label)?);
            }
        }
        let listed = Behaviour {
            edges: in_order(edges),
            open: Box::default(),
            clocks: behaviour.clocks.clone(),
            ..*behaviour
        };
        Ok(Some(self.listings.entry(term.clone()).or_insert(Rc::new(listed)).clone()))
    }

    /// As [`Machine::listed`], for a search that cannot go on without the list.
    pub fn listed_in_full(&mut self, term: &Term) -> Result<Rc<Behaviour>> {
        match self.listed(term)? {
            Some(behaviour) => Ok(behaviour),
            None => {
                let behaviour = self.behaviour(term)?;
                let events =
                    behaviour.open.first().map(|open| self.eval.quote(&open.start)).unwrap_or_default();
                let name = self.eval.name_state(term);
                Err(Halt::limit(format!(
                    "{name} offers endlessly many events on {events}; give the field a finite set"
                )))
            }
        }
    }

    /// The step that gives a state its [`Behaviour::reading`].
    pub fn measure(&mut self, term: &Term, reading: Value) -> Result<Edge> {
        Ok(self.derive(term, &Probe::Reading(reading))?.edges.swap_remove(0))
    }

    pub fn label(&mut self, event: &Value) -> Label {
        let (program, fallback) = (self.eval.program, self.undirected);
        self.events.label(event, |channel| program.tag(channel).direction.or(fallback))
    }

    pub fn event(&self, label: Label) -> Option<&Value> {
        self.events.get(label).map(|found| found.0)
    }

    pub fn channel(&self, label: Label) -> Option<Tag> {
        self.events.get(label).map(|found| found.1.0)
    }

    /// Termination counts as an output.
    pub fn direction(&self, label: Label) -> Option<Direction> {
        if label == Label::DONE { Some(Direction::Output) } else { self.events.get(label)?.1.1 }
    }

    pub fn channel_direction(&self, channel: Tag) -> Option<Direction> {
        self.program().tag(channel).direction.or(self.undirected)
    }

    /// Readies a fresh machine for tests under `relation`, and returns the relation that judges them.
    ///
    /// A tester takes every output at once, so it cannot tell `[TF=` from `[TFO=`. Where a relation
    /// needs no directions, the tester offers the events that have none.
    pub fn for_testing(&mut self, relation: TimedRelation) -> TimedRelation {
        self.undirected = (!relation.outputs_are_due()).then_some(Direction::Input);
        if relation == TimedRelation::Failures { TimedRelation::FailuresOutputs } else { relation }
    }

    /// For the relations that must know who decides each event.
    pub fn require_direction(&self, channel: Tag) -> Result<Direction> {
        let info = self.program().tag(channel);
        self.channel_direction(channel).ok_or_else(|| {
            let help =
                format!("declare it as `input channel {0}` or `output channel {0}`, or hide it", info.name);
            Problem::at(info.span, format!("channel `{}` is visible but has no direction", info.name))
                .help(help)
                .into()
        })
    }

    /// Checks every event that a state offers.
    pub fn require_directions(&self, behaviour: &Behaviour) -> Result<()> {
        if self.is_directed {
            return Ok(());
        }
        let listed = behaviour.offers().filter_map(|label| self.channel(label));
        let mut channels = listed.chain(behaviour.open.iter().filter_map(|open| open.start.head()));
        channels.try_for_each(|channel| self.require_direction(channel).map(drop))
    }

    /// As traces spell it.
    pub fn show(&self, label: Label) -> String {
        match self.event(label) {
            Some(event) => self.eval.show(event),
            None if label == Label::DONE => "@done".to_owned(),
            None => "tau".to_owned(),
        }
    }

    pub fn spans(&self, places: Places) -> Vec<Span> {
        let (mut spans, mut waiting) = (Vec::new(), vec![places]);
        while let Some(Places(next)) = waiting.pop() {
            match next.checked_sub(1).map(|index| &self.places[index as usize]) {
                Some(Place::Span(span)) => spans.push(*span),
                Some(Place::Both(first, second)) => waiting.extend([*second, *first]),
                None => {}
            }
        }
        spans
    }

    pub(super) fn place(&mut self, span: Option<Span>) -> Places {
        span.map_or(Places::default(), |span| Places(self.places.insert_full(Place::Span(span)).0 as u32 + 1))
    }

    pub(super) fn join_places(&mut self, first: Places, second: Places) -> Places {
        match (first, second) {
            (Places(0), only) | (only, Places(0)) => only,
            _ => Places(self.places.insert_full(Place::Both(first, second)).0 as u32 + 1),
        }
    }

    /// A measure of what [`Machine::collect`] could free.
    pub fn footprint(&self) -> usize {
        // A state of many components has hundreds of terms, and must not fill the cache at once.
        self.behaviours.len() + self.events.count() + self.eval.term_count() / 8
    }

    /// Forgets all that can be worked out again. Terms stay valid; labels, places and edges do not.
    pub fn collect(&mut self) {
        (self.behaviours, self.routes, self.listings, self.events, self.places) = Default::default();
        self.stopwatches.forget();
        self.collections += 1;
        self.eval.collect();
    }
}

pub(super) fn misplaced_all() -> Halt {
    Problem::new("`ALL` can stand only as a whole specification")
        .help("to run processes side by side, use `|||` or `[| A |]`")
        .into()
}

fn in_order(mut edges: Vec<Edge>) -> Rc<[Edge]> {
    edges.sort_by(|one, other| (one.label, &one.target).cmp(&(other.label, &other.target)));
    edges.dedup_by(|one, other| {
        (one.label, &one.target, one.timed, &one.timing)
            == (other.label, &other.target, other.timed, &other.timing)
    });
    edges.into()
}
