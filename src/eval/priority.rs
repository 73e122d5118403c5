//! Orders of priority among events.

use super::{Evaluator, Set, Value};
use crate::halt::{Halt, Result};
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

/// A step is left out where one of a class above its own is possible.
#[derive(Debug, PartialEq, Eq)]
pub struct Ranking {
    hash: u64,
    /// The events of classes 1 and on. Class 0 holds hidden steps and termination.
    pub classes: Vec<Set>,
    pub order: Order,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    /// For each class, those above it, in order.
    above: Vec<Vec<u32>>,
    /// Instead of all that, a state with hidden steps keeps only the first.
    pub chases: bool,
}

impl Hash for Ranking {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Ranking {
    fn new(classes: Vec<Set>, above: Vec<Vec<u32>>, chases: bool) -> Rc<Ranking> {
        Rc::new(Ranking {
            hash: FxBuildHasher.hash_one((&classes, &above)),
            classes,
            order: Order { above, chases },
        })
    }

    pub fn chase() -> Rc<Ranking> {
        Ranking::new(Vec::new(), vec![Vec::new()], true)
    }

    /// The first level is equal to hidden steps.
    pub fn levels(levels: Vec<Set>) -> Rc<Ranking> {
        let above =
            (0..=levels.len() as u32).map(|class| (0..class).filter(|_| class > 1).collect()).collect();
        Ranking::new(levels, above, false)
    }
}

impl Order {
    pub fn classes(&self) -> usize {
        self.above.len()
    }

    pub fn outranks(&self, class: u32) -> bool {
        self.above.iter().any(|above| above.binary_search(&class).is_ok())
    }

    /// `class` is `None` for an event with no rank.
    #[inline]
    pub fn yields(&self, class: Option<u32>, present: &[u32]) -> bool {
        class.is_some_and(|class| {
            present.iter().any(|other| self.above[class as usize].binary_search(other).is_ok())
        })
    }
}

impl Evaluator<'_> {
    pub(super) fn ranking_by_levels(&mut self, levels: &Value) -> Result<Rc<Ranking>> {
        let levels = self.as_sequence(levels)?;
        if levels.is_empty() {
            return Err(Halt::error("`prioritise` needs at least one set of events"));
        }
        Ok(Ranking::levels(levels.iter().map(|level| Ok(self.as_alphabet(level)?.0)).collect::<Result<_>>()?))
    }

    /// `sets` are the events, the pairs of a higher and a lower one, and those that are equal to hidden steps.
    pub(super) fn ranking_by_order(&mut self, sets: &[Value]) -> Result<Rc<Ranking>> {
        let mut listed = sets
            .iter()
            .map(|set| self.as_set(set).and_then(|set| self.members(&set)))
            .collect::<Result<Vec<_>>>()?;
        let (greatest, pairs, events) = (listed.remove(2), listed.remove(1), listed.remove(0));
        let class = |event: &Value| match events.binary_search(event) {
            Ok(place) => Ok(place + 1),
            Err(_) => Err(Halt::error(format!(
                "{} is not among the events that `prioritisepo` orders",
                self.quote(event)
            ))),
        };
        let mut direct = vec![Vec::new(); events.len() + 1];
        for pair in &pairs {
            direct[class(&pair.contents()[1])?].push(class(&pair.contents()[0])?);
        }
        let greatest = greatest.iter().map(class).collect::<Result<Vec<_>>>()?;
        let mut above = vec![Vec::new()];
        for (own, event) in (1..).zip(&events) {
            let (mut higher, mut waiting) = (std::collections::BTreeSet::new(), direct[own].clone());
            while let Some(next) = waiting.pop() {
                self.budget.tick()?;
                waiting.extend(higher.insert(next as u32).then(|| &direct[next]).into_iter().flatten());
            }
            let is_greatest = greatest.binary_search(&own).is_ok();
            if higher.contains(&(own as u32)) || (is_greatest && !higher.is_empty()) {
                let fault = if is_greatest {
                    "is to be equal to hidden steps, and has an event above it"
                } else {
                    "is above itself"
                };
                return Err(Halt::error(format!(
                    "in the order of `prioritisepo`, {} {fault}",
                    self.quote(event)
                )));
            }
            above.push((!is_greatest).then_some(0).into_iter().chain(higher).collect());
        }
        Ok(Ranking::new(events.into_iter().map(|event| Set::listed(vec![event])).collect(), above, false))
    }
}
