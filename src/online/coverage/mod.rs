//! Which parts of the specification a run has exercised.
//!
//! An item is known once any step that would cover it has been seen: in the run, in a plan, or in
//! the census. It is covered once the run has taken such a step.

mod census;
mod goal;
mod tally;

pub use goal::Goal;
pub use tally::{Mark, Measure, Tally};

use crate::eval::{Term, Value};
use crate::halt::{Result, Span};
use crate::machine::{Edge, Label, Machine, Path, Requirement, Share};
use crate::syntax::Direction;
use crate::time::Time;
use crate::track::{Judge, Stride};
use crate::typing::Tag;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::rc::Rc;

/// Past this many, no more pairs, transitions or bounds are told apart.
const MOST_ITEMS: usize = 50_000;
const MOST_REMEMBERED_STEPS: usize = 20_000;
/// An input is near a bound within this share of it.
const NEAR: (i64, i64) = (1, 20);

pub type ItemId = u32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Item {
    /// A channel stands for all its events where they are too many to list.
    Event(Value),
    Pair(ItemId, ItemId),
    Place(Span),
    /// A place, in one component. Only plans count these.
    Site(u64, Span),
    Transition {
        component: u64,
        source: Term,
        event: Option<Value>,
        target: Term,
    },
    /// An input came just before it, or else time went past it.
    Bound {
        span: Span,
        time: Time,
        before: bool,
    },
}

#[derive(Default)]
pub struct Count {
    pub hits: u32,
    /// How often a plan has set out to cover it.
    pub attempts: u32,
    /// The step of the first hit.
    first: u64,
    /// For a pair: whether the census found it.
    is_possible: bool,
    span: Option<Span>,
}

/// Whose step it is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root {
    Whole,
    /// This member of `ALL`.
    Member(u32),
    /// The whole in parallel with the environment, which is not counted.
    Beside,
}

/// What one step covers.
#[derive(Default)]
pub struct Yield {
    pub items: Vec<ItemId>,
    /// The components that take part, each with a number for its place in the text.
    pub sites: Vec<(u64, u64)>,
    /// Items that need a clock to be near a time.
    near: Vec<(ItemId, usize, Time)>,
}

#[derive(Default)]
pub struct Coverage {
    items: IndexMap<Item, Count, FxBuildHasher>,
    yields: FxHashMap<(Root, Term, Label, Term, usize), Rc<Yield>>,
    /// The machine's count when `yields` was started.
    collections: u64,
    is_listed: FxHashMap<Tag, bool>,
    /// The latest event of the session.
    pub last_event: Option<ItemId>,
    /// How many items are covered.
    pub gains: u64,
    /// How far a real clock may blur the readings.
    doubt: Time,
    /// The present step, where the caller counts.
    pub step: u64,
    /// Whether a census has found every item.
    is_complete: bool,
}

impl Root {
    /// A number for a component that does not depend on the root.
    pub fn component(self, path: &Path) -> Option<u64> {
        let (first, rest) = match (self, &path[..]) {
            (Root::Whole, path) | (Root::Beside, [0, path @ ..]) => (None, path),
            (Root::Member(member), path) => (Some(member), path),
            (Root::Beside, _) => return None,
        };
        Some(
            first
                .iter()
                .chain(rest)
                .fold(0, |above: u64, operand| FxBuildHasher.hash_one((above, operand, 1))),
        )
    }
}

impl Coverage {
    pub fn item(&self, id: ItemId) -> (&Item, &Count) {
        self.items.get_index(id as usize).expect("items are never removed")
    }

    pub fn find(&self, item: &Item) -> Option<ItemId> {
        self.items.get_index_of(item).map(|index| index as ItemId)
    }

    pub fn note_attempt(&mut self, id: ItemId) {
        self.items[id as usize].attempts += 1;
    }

    fn is_full(&self) -> bool {
        self.items.len() >= MOST_ITEMS
    }

    /// Makes an item known, if there is room.
    pub fn know(&mut self, item: Item) -> Option<ItemId> {
        if self.is_full() && matches!(item, Item::Pair(..) | Item::Transition { .. } | Item::Bound { .. }) {
            return self.find(&item);
        }
        let entry = self.items.entry(item);
        let id = entry.index() as ItemId;
        entry.or_default();
        Some(id)
    }

    fn hit(&mut self, id: ItemId) {
        let Count { hits, first, .. } = &mut self.items[id as usize];
        if *hits == 0 {
            (self.gains, *first) = (self.gains + 1, self.step);
        }
        *hits = hits.saturating_add(1);
    }

    fn kind(&mut self, machine: &mut Machine<'_>, event: &Value) -> Result<Value> {
        let Some(channel) = event.head() else { return Ok(event.clone()) };
        let is_listed = match self.is_listed.get(&channel) {
            Some(&known) => known,
            None => {
                let events = machine.eval.completions(vec![Value::Tag(channel)])?;
                *self.is_listed.entry(channel).or_insert(events.as_listed().is_some())
            }
        };
        Ok(if is_listed { event.clone() } else { Value::Tag(channel) })
    }

    pub fn event_item(&mut self, machine: &mut Machine<'_>, event: &Value) -> Result<ItemId> {
        let kind = self.kind(machine, event)?;
        Ok(self.know(Item::Event(kind)).expect("there is always room for an event"))
    }

    pub fn cover_event(&mut self, machine: &mut Machine<'_>, event: &Value) -> Result<()> {
        let id = self.event_item(machine, event)?;
        let pair = self.last_event.replace(id).and_then(|last| self.know(Item::Pair(last, id)));
        pair.into_iter().chain([id]).for_each(|id| self.hit(id));
        Ok(())
    }

    /// For a clock with this latency.
    pub fn blur(&mut self, latency: Time) -> Result<()> {
        self.doubt = latency.times(Time::whole(5))?;
        Ok(())
    }

    /// Covers the steps of [`Judge::harvest`].
    pub fn harvest(
        &mut self,
        machine: &mut Machine<'_>,
        requirements: &[Requirement],
        judge: &mut Judge,
        all: bool,
    ) -> Result<()> {
        judge.harvest(all, |member, stride| {
            let root = if requirements[member].channels.is_some() {
                Root::Member(member as u32)
            } else {
                Root::Whole
            };
            self.cover_step(machine, root, &stride)
        })
    }

    fn cover_step(&mut self, machine: &mut Machine<'_>, root: Root, stride: &Stride) -> Result<()> {
        let found = self.yield_of(machine, root, &stride.source, &stride.edge)?;
        found.items.iter().for_each(|&id| self.hit(id));
        let Some((zone, scale)) = &stride.readings else { return Ok(()) };
        for &(id, clock, bound) in &found.near {
            if self.item(id).1.hits == 0 {
                let margin = bound.times(Time::new(NEAR.0, NEAR.1))?.max(self.doubt);
                if scale.time(zone.least(clock + 2)).plus(margin)? >= bound {
                    self.hit(id);
                }
            }
        }
        Ok(())
    }

    pub fn yield_of(
        &mut self,
        machine: &mut Machine<'_>,
        root: Root,
        source: &Term,
        edge: &Edge,
    ) -> Result<Rc<Yield>> {
        if self.collections != machine.collections || self.yields.len() > MOST_REMEMBERED_STEPS {
            (self.yields, self.collections) = (FxHashMap::default(), machine.collections);
        }
        let guards = FxBuildHasher.hash_one(edge.guards().first().map(|guard| guard.bound)) as usize;
        let key = (root, source.clone(), edge.label, edge.target.clone(), guards);
        if let Some(known) = self.yields.get(&key) {
            return Ok(known.clone());
        }
        let mut found = Yield::default();
        for share in machine.shares(source, edge)? {
            if let Some(component) = root.component(&share.path) {
                self.add_share(machine, component, &share, &mut found)?;
            }
        }
        if machine.direction(edge.label) == Some(Direction::Input) {
            self.add_near_bounds(machine, root, source, edge, &mut found)?;
        }
        Ok(self.yields.entry(key).or_insert(Rc::new(found)).clone())
    }

    fn add_share(
        &mut self,
        machine: &mut Machine<'_>,
        component: u64,
        share: &Share,
        found: &mut Yield,
    ) -> Result<()> {
        let Share { source, edge, .. } = share;
        let spans = machine.spans(edge.places);
        found.sites.push((component, FxBuildHasher.hash_one(&spans)));
        let event = machine.event(edge.label).cloned().map(|event| self.kind(machine, &event)).transpose()?;
        let transition = self.know(Item::Transition {
            component,
            source: source.clone(),
            event,
            target: edge.target.clone(),
        });
        transition.iter().for_each(|&id| self.items[id as usize].span = spans.first().copied());
        found.items.extend(transition);
        for &span in &spans {
            found.items.extend(
                [Item::Place(span), Item::Site(component, span)]
                    .into_iter()
                    .filter_map(|item| self.know(item)),
            );
        }
        let passed = edge.guards().iter().find(|guard| !guard.upper).map(|guard| guard.bound);
        let limit = edge
            .due_with()
            .map(|clock| Ok::<_, crate::halt::Halt>(machine.behaviour(source)?.clocks[clock].limit));
        if let (Some(&span), Some(time)) = (spans.first(), passed.or(limit.transpose()?.flatten()))
            && !time.is_zero()
        {
            found.items.extend(self.know(Item::Bound { span, time, before: false }));
        }
        Ok(())
    }

    /// The bounds that an input can come just before: the start of a timer's window, or a guard of its own.
    fn add_near_bounds(
        &mut self,
        machine: &mut Machine<'_>,
        root: Root,
        source: &Term,
        input: &Edge,
        found: &mut Yield,
    ) -> Result<()> {
        let behaviour = machine.behaviour(source)?;
        let own_clocks =
            if root == Root::Beside { source.operands[0].clocks } else { source.clocks } as usize;
        let timers = behaviour.hidden().iter().filter(|edge| edge.timed).map(|edge| (edge, false));
        for (edge, upper) in timers.chain([(input, true)]) {
            let Some(&span) = machine.spans(edge.places).first() else { continue };
            let is_own = |clock: usize| clock < own_clocks && behaviour.clocks[clock].is_timer != upper;
            for guard in edge
                .guards()
                .iter()
                .filter(|guard| guard.upper == upper && !guard.bound.is_zero() && is_own(guard.clock))
            {
                let item = self.know(Item::Bound { span, time: guard.bound, before: true });
                found.near.extend(item.map(|id| (id, guard.clock, guard.bound)));
            }
        }
        Ok(())
    }
}
