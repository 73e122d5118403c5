//! Coverage as figures, and what was missed in words.

use super::{Count, Coverage, Item, ItemId};
use crate::eval::{Evaluator, Value};
use crate::halt::{Span, excerpt};
use crate::syntax::{Expr, ExprId, Process};
use crate::typing::Program;
use std::collections::{BTreeMap, BTreeSet};

/// No more than this many misses of one measure are named.
const MOST_NAMED: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Events,
    Pairs,
    Lines,
    Definitions,
    Transitions,
    Bounds,
}

impl Measure {
    pub const ALL: [Measure; 6] = [
        Measure::Events,
        Measure::Pairs,
        Measure::Lines,
        Measure::Definitions,
        Measure::Transitions,
        Measure::Bounds,
    ];

    pub fn name(self) -> &'static str {
        ["events", "pairs", "lines", "definitions", "transitions", "bounds"][self as usize]
    }

    pub fn counts(self, item: &Item) -> bool {
        matches!(
            (self, item),
            (Measure::Events, Item::Event(_))
                | (Measure::Pairs, Item::Pair(..))
                | (Measure::Lines | Measure::Definitions, Item::Place(_))
                | (Measure::Transitions, Item::Transition { .. })
                | (Measure::Bounds, Item::Bound { .. })
        )
    }
}

pub struct Tally {
    pub measure: Measure,
    pub covered: usize,
    pub total: usize,
    /// Those of the total that no run of the specification comes to.
    pub unreachable: usize,
    /// If not, there may be more than the total.
    pub is_whole: bool,
    pub missed: Vec<String>,
    /// The step at which each item was first covered, in order.
    pub gains: Vec<u64>,
}

/// An event or a delay in the text.
pub struct Mark {
    pub span: Span,
    pub hits: u32,
    pub is_unreachable: bool,
}

/// Of the places on one line, or in one definition.
#[derive(Default)]
struct Places {
    name: String,
    first_hit: Option<u64>,
    is_known: bool,
}

impl Count {
    fn first_hit(&self) -> Option<u64> {
        (self.hits > 0).then_some(self.first)
    }
}

impl Coverage {
    pub fn tally(&self, eval: &Evaluator<'_>, spec: ExprId, measure: Measure) -> Tally {
        let mut tally = Tally {
            measure,
            covered: 0,
            total: 0,
            unreachable: 0,
            is_whole: self.is_complete,
            missed: Vec::new(),
            gains: Vec::new(),
        };
        let mut add = |first_hit: Option<u64>, name: &dyn Fn() -> String| {
            tally.total += 1;
            tally.covered += usize::from(first_hit.is_some());
            tally.gains.extend(first_hit);
            tally.missed.extend((first_hit.is_none() && tally.missed.len() < MOST_NAMED).then(name));
        };
        if !matches!(measure, Measure::Lines | Measure::Definitions) {
            // On a real clock, a plan may join two events that only crossed on their way.
            let is_countable = |count: &Count| {
                measure != Measure::Pairs || !self.is_complete || count.is_possible || count.hits > 0
            };
            for (item, count) in
                self.items.iter().filter(|(item, count)| measure.counts(item) && is_countable(count))
            {
                add(count.first_hit(), &|| self.describe(eval, item, count));
            }
            tally.gains.sort_unstable();
            return tally;
        }
        let groups = self.places(eval, spec, measure);
        let is_dead = |group: &Places| self.is_complete && !group.is_known;
        for group in groups.values() {
            add(group.first_hit, &|| {
                format!("{}{}", group.name, if is_dead(group) { " (unreachable)" } else { "" })
            });
        }
        tally.gains.sort_unstable();
        Tally { is_whole: true, unreachable: groups.values().filter(|group| is_dead(group)).count(), ..tally }
    }

    /// Every event in the specification's own text, and every delay that is known.
    fn spans(&self, program: &Program, spec: ExprId) -> BTreeSet<Span> {
        let written = program.reachable(vec![spec]).into_iter().filter_map(|id| match &program.tree[id] {
            Expr::Process(Process::Prefix(prefix)) => Some(program.tree.span(prefix.event)),
            _ => None,
        });
        let known = self
            .items
            .keys()
            .filter_map(|item| if let Item::Place(span) = item { Some(*span) } else { None });
        written.chain(known).filter(|&span| !program.sources.is_built_in(span)).collect()
    }

    pub fn marks(&self, program: &Program, spec: ExprId) -> Vec<Mark> {
        let mark = |span| {
            let hits = self.items.get(&Item::Place(span)).map(|count| count.hits);
            Mark { span, hits: hits.unwrap_or(0), is_unreachable: self.is_complete && hits.is_none() }
        };
        self.spans(program, spec).into_iter().map(mark).collect()
    }

    fn places(&self, eval: &Evaluator<'_>, spec: ExprId, measure: Measure) -> BTreeMap<(u32, usize), Places> {
        let (program, mut groups) = (eval.program, BTreeMap::<_, Places>::new());
        for span in self.spans(program, spec) {
            let (key, place, text) = match measure {
                Measure::Lines => (program.sources.line(span), span, program.sources.line_text(span).trim()),
                _ => match program.owner_of(span) {
                    Some(owner) => (owner.span.start as usize, owner.span, &*owner.name),
                    None => continue,
                },
            };
            let group = groups.entry((span.file, key)).or_default();
            let count = self.items.get(&Item::Place(span));
            group.name = format!("{}: {}", program.sources.place(place), excerpt(text));
            group.is_known |= count.is_some();
            group.first_hit = group.first_hit.into_iter().chain(count.and_then(Count::first_hit)).min();
        }
        groups
    }

    fn describe(&self, eval: &Evaluator<'_>, item: &Item, count: &Count) -> String {
        let event = |event: &Value| match event {
            Value::Tag(channel) if eval.program.tag(*channel).fields.is_some() => {
                format!("{}?_", eval.show(event))
            }
            _ => excerpt(&eval.show(event)),
        };
        let other = |id: ItemId| self.describe(eval, self.item(id).0, count);
        let place = |span: Span| eval.program.sources.place(span);
        match item {
            Item::Event(value) => event(value),
            Item::Pair(first, second) => format!("{}, then {}", other(*first), other(*second)),
            Item::Place(span) | Item::Site(_, span) => place(*span),
            Item::Transition { source, event: label, .. } => format!(
                "{}{} from {}",
                label.as_ref().map_or("a hidden step".to_owned(), event),
                count.span.map_or(String::new(), |span| format!(" at {}", place(span))),
                eval.name_state(source)
            ),
            Item::Bound { span, time, before: true } => {
                format!("{}: an input just before {}", place(*span), time.human())
            }
            Item::Bound { span, time, before: false } => {
                format!("{}: time past {}", place(*span), time.human())
            }
        }
    }
}
