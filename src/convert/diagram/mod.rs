//! State diagrams in Mermaid and PlantUML, to `.tcsp` text.

mod label;
mod nesting;
mod read;
mod waiting;
mod write;

use crate::halt::{Problem, Span};
use crate::syntax::Direction;
use indexmap::IndexMap;

/// Places in [`Chart::states`] and [`Chart::regions`].
type StateId = usize;
type RegionId = usize;

#[derive(Default)]
struct Chart {
    states: Vec<State>,
    /// Region 0 is the whole diagram.
    regions: Vec<Region>,
    transitions: Vec<Transition>,
    events: IndexMap<String, Option<Direction>>,
}

struct State {
    name: String,
    span: Span,
    kind: Kind,
    home: RegionId,
    /// None in a simple state, and several in a concurrent one.
    regions: Vec<RegionId>,
    /// Places in [`Chart::transitions`].
    leaving: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Choice,
    Initial,
    Final,
}

#[derive(Default)]
struct Region {
    owner: Option<StateId>,
    initial: Option<StateId>,
    end: Option<StateId>,
}

struct Transition {
    source: StateId,
    target: StateId,
    span: Span,
    /// What stands in the brackets of `after`.
    delay: Option<String>,
    /// Places in [`Chart::events`], in the order in which they happen.
    events: Vec<usize>,
    /// It leaves a composite state, and has an effect with no trigger.
    awaits_end: bool,
}

impl Transition {
    /// The event that sets it off, if one does.
    fn trigger(&self) -> Option<usize> {
        self.events.first().copied().filter(|_| self.delay.is_none() && !self.awaits_end)
    }

    /// Neither an event nor a timer sets it off.
    fn is_automatic(&self) -> bool {
        self.delay.is_none() && self.trigger().is_none()
    }

    /// Whether events are still to come once it has been set off.
    fn has_effects(&self) -> bool {
        self.events.len() > usize::from(self.trigger().is_some())
    }
}

pub fn is_diagram(text: &str) -> bool {
    text.lines().any(|line| read::Notation::of_heading(line).is_some())
}

/// `file` is the number of `text` among the sources, for errors.
pub fn import_diagram(text: &str, file: u32) -> Result<String, Problem> {
    let chart = read::chart(text, file)?;
    Ok(write::script(&chart, &nesting::Nesting::of(&chart)?))
}
