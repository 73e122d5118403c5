//! Emptiness, inclusion and equality of sets that may be too large to list.
//!
//! A set with no size is not always endless: `diff(Int, diff(Int, {1}))` has one member. Each answer
//! here is exact, or an error.

use super::set::{Coverage, SMALL, Shape};
use super::{Evaluator, Set, Value};
use crate::halt::{Halt, Result};

impl Set {
    fn surely_has_members(&self) -> bool {
        match self.shape() {
            Shape::Union(left, right) => left.surely_has_members() || right.surely_has_members(),
            Shape::Dotted(factors) | Shape::Tuples(factors) => factors.iter().all(Set::surely_has_members),
            Shape::Intersection(..) | Shape::Difference(..) => self.is_surely_endless(),
            _ => self.size() != Some(0),
        }
    }

    pub(super) fn is_surely_endless(&self) -> bool {
        self.size().is_none()
            && match self.shape() {
                Shape::Union(left, right) => left.is_surely_endless() || right.is_surely_endless(),
                Shape::Difference(left, right) => left.is_surely_endless() && right.size().is_some(),
                Shape::Intersection(..) => false,
                Shape::Dotted(factors) | Shape::Tuples(factors) => {
                    self.surely_has_members() && factors.iter().any(Set::is_surely_endless)
                }
                Shape::Sequences(of) => of.surely_has_members(),
                Shape::Subsets(of) => of.is_surely_endless(),
                Shape::Maps(keys, values) => {
                    [keys, values].into_iter().all(Set::surely_has_members)
                        && [keys, values].into_iter().any(Set::is_surely_endless)
                }
                _ => true,
            }
    }

    /// The members and prefixes from which it was made, if it has no other parts.
    fn leaves(&self) -> Option<Vec<Value>> {
        match self.shape() {
            Shape::Listed(items) | Shape::Completions(items) => {
                items.iter().all(|item| item.head().is_some()).then(|| items.to_vec())
            }
            Shape::Union(left, right) | Shape::Intersection(left, right) | Shape::Difference(left, right) => {
                Some([left.leaves()?, right.leaves()?].concat())
            }
            _ => None,
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn is_empty(&mut self, set: &Set) -> Result<bool> {
        if set.surely_has_members() {
            return Ok(false);
        }
        match set.leaves() {
            Some(mut leaves) => {
                leaves.sort_by(|one, other| one.atoms().cmp(other.atoms()));
                leaves.dedup();
                Ok(!self.has_member_under_any(set, &leaves, &leaves)?)
            }
            None => self.require_size(set).and_then(|()| Ok(self.members(set)?.is_empty())),
        }
    }

    fn has_member_under_any(&mut self, set: &Set, leaves: &[Value], starts: &[Value]) -> Result<bool> {
        for start in starts {
            if self.has_member_under(set, leaves, start.atoms())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Leaves longer than `start` are asked about apart. `leaves` are sorted.
    fn has_member_under(&mut self, set: &Set, leaves: &[Value], start: &[Value]) -> Result<bool> {
        self.budget.tick()?;
        let fields = self.unfilled(start)?;
        let Some(field) = fields.first() else { return self.contains(set, start) };
        match set.coverage(start) {
            Coverage::Partial if fields.iter().all(|field| field.size() != Some(0)) => {}
            Coverage::All => return Ok(fields.iter().all(|field| field.size() != Some(0))),
            _ => return Ok(false),
        }
        let longer = leaves[leaves.partition_point(|leaf| leaf.atoms() <= start)..]
            .partition_point(|leaf| leaf.atoms().starts_with(start));
        let sequels = match (field.shape(), field.size()) {
            (Shape::Completions(starts), _) => starts.to_vec(),
            (_, Some(size)) if size <= SMALL.max(longer as u64) => self.members(field)?,
            // Some value of the field is in no leaf, and `inf` stands for it.
            _ => return Ok(set.coverage(&[start, &[Value::Infinity]].concat()) == Coverage::All),
        };
        let extend = |sequel: &Value| Value::dotted(&[start, sequel.atoms()].concat());
        self.has_member_under_any(set, leaves, &Vec::from_iter(sequels.iter().map(extend)))
    }

    pub(super) fn is_subset(&mut self, smaller: &Set, larger: &Set) -> Result<bool> {
        match (smaller.shape(), larger.shape()) {
            _ if smaller == larger => return Ok(true),
            (Shape::Range(from, to), Shape::Range(least, most)) => {
                return Ok(least <= from && most.is_none_or(|most| to.is_some_and(|to| to <= most)));
            }
            _ if smaller.is_surely_endless() && larger.size().is_some() => return Ok(false),
            (Shape::Listed(_), _) => {}
            _ if smaller.leaves().is_some() && larger.leaves().is_some() => {
                let rest = Shape::Difference(smaller.clone(), larger.clone());
                return self.is_empty(&Set::described(rest, smaller.size()));
            }
            _ => self.require_size(smaller)?,
        }
        let members = self.members(smaller)?;
        self.each_in(members.iter().map(|member| (larger, member)))
    }

    pub(super) fn are_equal_sets(&mut self, one: &Set, other: &Set) -> Result<bool> {
        // The smaller is the likelier to give an answer.
        let cost = |set: &Set| set.size().unwrap_or(u64::MAX);
        let (first, second) = if cost(one) <= cost(other) { (one, other) } else { (other, one) };
        if let (Some(first), Some(second)) = (first.as_listed(), second.as_listed()) {
            return Ok(first == second);
        }
        if first.size().is_some() && second.is_surely_endless() {
            return Ok(false);
        }
        Ok(self.is_subset(first, second)? && self.is_subset(second, first)?)
    }

    /// For a question that only a list of the members could answer.
    pub(super) fn require_size(&self, set: &Set) -> Result<()> {
        let refusal = || {
            format!(
                "cannot tell the members of {}, which may be endless",
                self.quote(&Value::Set(set.clone()))
            )
        };
        set.size().map(drop).ok_or_else(|| Halt::error(refusal()))
    }
}
