//! Sets. A small one is always listed; a large or endless one keeps its description.

use super::Value;
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

/// Described sets up to this size are listed as soon as they are made.
pub const SMALL: u64 = 1024;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Set(Rc<Body>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Body {
    shape: Shape,
    /// At least the number of members, or `None` where that is endless.
    size: Option<u64>,
    hash: u64,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shape {
    /// Sorted, with no repeats.
    Listed(Box<[Value]>),
    /// The integers between two ends.
    Range(Option<i64>, Option<i64>),
    Characters,
    Processes,
    /// All complete values that start with one of these sorted prefixes.
    Completions(Box<[Value]>),
    /// Dotted values with one field from each set.
    Dotted(Box<[Set]>),
    Tuples(Box<[Set]>),
    Sequences(Set),
    Subsets(Set),
    /// From keys in the first to values in the second.
    Maps(Set, Set),
    Union(Set, Set),
    Intersection(Set, Set),
    Difference(Set, Set),
}

/// How many of the values that start with some prefix lie in a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    None,
    /// Some may, and some may not.
    Partial,
    All,
}

impl Set {
    pub(super) fn described(shape: Shape, size: Option<u64>) -> Set {
        let hash = FxBuildHasher.hash_one(&shape);
        Set(Rc::new(Body { shape, size, hash }))
    }

    /// The members must hold no described set.
    pub fn listed(mut members: Vec<Value>) -> Set {
        members.sort();
        members.dedup();
        let size = members.len() as u64;
        Set::described(Shape::Listed(members.into()), Some(size))
    }

    /// Described, whatever its size.
    pub fn starting_with(mut prefixes: Vec<Value>, size: Option<u64>) -> Set {
        prefixes.sort();
        prefixes.dedup_by(|later, earlier| later.atoms().starts_with(earlier.atoms()));
        Set::described(Shape::Completions(prefixes.into()), size)
    }

    pub(super) fn shape(&self) -> &Shape {
        &self.0.shape
    }

    pub fn size(&self) -> Option<u64> {
        self.0.size
    }

    pub fn as_listed(&self) -> Option<&[Value]> {
        match self.shape() {
            Shape::Listed(members) => Some(members),
            _ => None,
        }
    }

    pub(super) fn is_shared(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }

    pub(super) fn may_hold_events(&self) -> bool {
        match self.shape() {
            Shape::Listed(_) | Shape::Completions(_) => true,
            Shape::Union(left, right) => left.may_hold_events() && right.may_hold_events(),
            Shape::Intersection(left, _) | Shape::Difference(left, _) => left.may_hold_events(),
            _ => false,
        }
    }

    /// For a set of events: how it meets the events that start with `prefix`.
    pub fn coverage(&self, prefix: &[Value]) -> Coverage {
        let partial_if = |some| if some { Coverage::Partial } else { Coverage::None };
        match self.shape() {
            Shape::Listed(members) => partial_if(any_extends(members, prefix)),
            Shape::Completions(starts) if any_starts(starts, prefix) => Coverage::All,
            Shape::Completions(starts) => partial_if(any_extends(starts, prefix)),
            Shape::Union(left, right) => left.coverage(prefix).max(right.coverage(prefix)),
            Shape::Intersection(left, right) => left.coverage(prefix).min(right.coverage(prefix)),
            Shape::Difference(left, right) => left.coverage(prefix).min(match right.coverage(prefix) {
                Coverage::None => Coverage::All,
                Coverage::Partial => Coverage::Partial,
                Coverage::All => Coverage::None,
            }),
            _ => Coverage::Partial,
        }
    }

    /// For a set of events: prefixes, one of which starts each member.
    pub fn prefixes(&self) -> Vec<Value> {
        match self.shape() {
            Shape::Listed(items) | Shape::Completions(items) => items.to_vec(),
            Shape::Union(left, right) => [left.prefixes(), right.prefixes()].concat(),
            Shape::Intersection(left, _) | Shape::Difference(left, _) => left
                .prefixes()
                .into_iter()
                .filter(|start| self.coverage(start.atoms()) != Coverage::None)
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// Whether one of the sorted `values` starts with `prefix`.
fn any_extends(values: &[Value], prefix: &[Value]) -> bool {
    let first = values.partition_point(|value| value.atoms() < prefix);
    values.get(first).is_some_and(|value| value.atoms().starts_with(prefix))
}

/// Whether `atoms` starts with one of the sorted `prefixes`, none of which starts another.
pub(super) fn any_starts(prefixes: &[Value], atoms: &[Value]) -> bool {
    let after = prefixes.partition_point(|prefix| prefix.atoms() <= atoms);
    after > 0 && atoms.starts_with(prefixes[after - 1].atoms())
}

impl Hash for Set {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
