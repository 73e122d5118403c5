//! Membership, enumeration and the operations on sets.

use super::set::{SMALL, Shape, any_starts};
use super::{Evaluator, Set, Value};
use crate::halt::{Halt, Result};

/// No set or sequence is written out beyond this many members.
pub const LONGEST_LIST: u64 = 1 << 24;

impl Evaluator<'_> {
    /// Lists the set if it is small.
    pub(super) fn describe(&mut self, shape: Shape, size: Option<u64>) -> Result<Set> {
        self.settle(Set::described(shape, size))
    }

    pub(super) fn settle(&mut self, set: Set) -> Result<Set> {
        if set.size().is_some_and(|size| size <= SMALL) { self.list(&set) } else { Ok(set) }
    }

    pub(super) fn list(&mut self, set: &Set) -> Result<Set> {
        match set.shape() {
            Shape::Listed(_) => Ok(set.clone()),
            _ => Ok(Set::listed(self.members(set)?)),
        }
    }

    pub(super) fn range(&mut self, from: Option<i64>, to: Option<i64>) -> Result<Set> {
        let size = from
            .zip(to)
            .map(|(from, to)| (i128::from(to) - i128::from(from) + 1).clamp(0, u64::MAX.into()) as u64);
        self.describe(Shape::Range(from, to), size)
    }

    pub(super) fn product(&mut self, shape: fn(Box<[Set]>) -> Shape, factors: Vec<Set>) -> Result<Set> {
        let size = product_size(&factors);
        self.describe(shape(factors.into()), size)
    }

    /// `atoms` are those of one canonical value.
    pub fn contains(&mut self, set: &Set, atoms: &[Value]) -> Result<bool> {
        Ok(match (set.shape(), atoms) {
            (Shape::Listed(members), _) => {
                members.binary_search_by(|member| member.atoms().cmp(atoms)).is_ok()
            }
            (Shape::Range(from, to), [Value::Number(number)]) => {
                let whole = number.numer();
                number.denom() == 1
                    && from.is_none_or(|from| from <= whole)
                    && to.is_none_or(|to| whole <= to)
            }
            (Shape::Characters, [Value::Char(_)]) | (Shape::Processes, [Value::Process(_)]) => true,
            (Shape::Maps(keys, values), [Value::Map(pairs)]) => {
                self.each_in(pairs.iter().flat_map(|pair| [keys, values].into_iter().zip(pair.contents())))?
            }
            (Shape::Completions(prefixes), _) => {
                any_starts(prefixes, atoms) && self.first_value(atoms)? == Some(atoms.len())
            }
            (Shape::Dotted(fields), mut rest) => {
                for field in fields {
                    match self.first_value(rest)? {
                        Some(end) if self.contains(field, &rest[..end])? => rest = &rest[end..],
                        _ => return Ok(false),
                    }
                }
                rest.is_empty()
            }
            (Shape::Tuples(sets), [Value::Tuple(items)]) if sets.len() == items.len() => {
                self.each_in(sets.iter().zip(items.iter()))?
            }
            (Shape::Sequences(of), [Value::Sequence(items)]) => {
                self.each_in(items.iter().map(|item| (of, item)))?
            }
            (Shape::Subsets(of), [Value::Set(subset)]) => self.is_subset(subset, of)?,
            (Shape::Union(left, right), _) => self.contains(left, atoms)? || self.contains(right, atoms)?,
            (Shape::Intersection(left, right), _) => {
                self.contains(left, atoms)? && self.contains(right, atoms)?
            }
            (Shape::Difference(left, right), _) => {
                self.contains(left, atoms)? && !self.contains(right, atoms)?
            }
            _ => false,
        })
    }

    pub(super) fn each_in<'v>(&mut self, pairs: impl Iterator<Item = (&'v Set, &'v Value)>) -> Result<bool> {
        for (set, value) in pairs {
            if !self.contains(set, value.atoms())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// In order, with no repeats.
    pub fn members(&mut self, set: &Set) -> Result<Vec<Value>> {
        match set.size() {
            None => {
                return Err(Halt::error(format!(
                    "cannot go through the endless set {}",
                    self.quote(&Value::Set(set.clone()))
                )));
            }
            Some(size) => self.reserve_list(size)?,
        }
        let mut members = match set.shape() {
            Shape::Listed(members) => return Ok(members.to_vec()),
            Shape::Range(from, to) => (from.unwrap_or(0)..=to.unwrap_or(0)).map(Value::whole).collect(),
            Shape::Characters => (char::MIN..=char::MAX).map(Value::Char).collect(),
            Shape::Processes => unreachable!("they are endless"),
            Shape::Maps(keys, values) => self.all_maps(keys, values)?,
            Shape::Completions(prefixes) => {
                let mut members = Vec::new();
                for prefix in prefixes {
                    self.complete(&mut prefix.atoms().to_vec(), &mut members)?;
                }
                members
            }
            Shape::Dotted(fields) => {
                let flatten = |row: Vec<Value>| {
                    Value::dotted(&row.iter().flat_map(Value::atoms).cloned().collect::<Vec<_>>())
                };
                self.rows(fields)?.into_iter().map(flatten).collect()
            }
            Shape::Tuples(sets) => self.rows(sets)?.into_iter().map(|row| Value::Tuple(row.into())).collect(),
            // Only the sequences over nothing are finitely many.
            Shape::Sequences(_) => vec![Value::sequence(Vec::new())],
            Shape::Subsets(of) => {
                let all = self.members(of)?;
                let pick = |mask: u64| {
                    all.iter()
                        .enumerate()
                        .filter(|(at, _)| mask >> at & 1 == 1)
                        .map(|(_, v)| v.clone())
                        .collect()
                };
                (0..1 << all.len()).map(|mask| Value::Set(Set::listed(pick(mask)))).collect()
            }
            Shape::Union(left, right) => [self.members(left)?, self.members(right)?].concat(),
            Shape::Intersection(left, right) => self.filter(left, right, true)?,
            Shape::Difference(left, right) => self.filter(left, right, false)?,
        };
        members.sort();
        members.dedup();
        Ok(members)
    }

    pub(super) fn reserve_list(&mut self, size: u64) -> Result<()> {
        if size > LONGEST_LIST {
            return Err(Halt::error(format!(
                "this would list {size} values, and the limit is {LONGEST_LIST}"
            )));
        }
        if size > SMALL { self.budget.reserve(size as usize * size_of::<Value>()) } else { Ok(()) }
    }

    fn rows(&mut self, columns: &[Set]) -> Result<Vec<Vec<Value>>> {
        let mut rows = vec![Vec::new()];
        if columns.iter().any(|column| column.size() == Some(0)) {
            return Ok(Vec::new());
        }
        for column in columns {
            let values = self.members(column)?;
            self.budget.reserve(rows.len() * values.len() * columns.len() * size_of::<Value>())?;
            rows = rows
                .iter()
                .flat_map(|row| values.iter().map(|value| [row, std::slice::from_ref(value)].concat()))
                .collect();
        }
        Ok(rows)
    }

    /// The members of `set` whose presence in `other` is `wanted`.
    fn filter(&mut self, set: &Set, other: &Set, wanted: bool) -> Result<Vec<Value>> {
        let mut kept = Vec::new();
        for member in self.members(set)? {
            if self.contains(other, member.atoms())? == wanted {
                kept.push(member);
            }
        }
        Ok(kept)
    }

    pub fn union(&mut self, left: &Set, right: &Set) -> Result<Set> {
        let size = left.size().zip(right.size()).map(|(left, right)| left.saturating_add(right));
        match (left.shape(), right.shape()) {
            _ if left == right || right.size() == Some(0) => Ok(left.clone()),
            _ if left.size() == Some(0) => Ok(right.clone()),
            (Shape::Range(first, None), Shape::Range(second, None)) => self.range(*first.min(second), None),
            (Shape::Completions(first), Shape::Completions(second)) => {
                Ok(Set::starting_with([&first[..], second].concat(), size))
            }
            _ => self.combine(Shape::Union(left.clone(), right.clone()), size, &[left, right]),
        }
    }

    pub(super) fn intersection(&mut self, left: &Set, right: &Set) -> Result<Set> {
        if let (&Shape::Range(from, to), &Shape::Range(least, most)) = (left.shape(), right.shape()) {
            return self.range(from.max(least), to.into_iter().chain(most).min());
        }
        let cost = |set: &Set| set.size().unwrap_or(u64::MAX);
        let (smaller, larger) = if cost(right) < cost(left) { (right, left) } else { (left, right) };
        self.combine(Shape::Intersection(smaller.clone(), larger.clone()), smaller.size(), &[smaller])
    }

    pub(super) fn difference(&mut self, left: &Set, right: &Set) -> Result<Set> {
        match (left.shape(), right.shape()) {
            // Kept flat, so that taking the same members out in another order gives the same set.
            (Shape::Difference(whole, gone), _) => {
                let gone = self.union(gone, right)?;
                return Ok(Set::described(Shape::Difference(whole.clone(), gone), left.size()));
            }
            _ if right.size() == Some(0) => return Ok(left.clone()),
            (Shape::Range(..), Shape::Range(..)) if self.is_subset(left, right)? => {
                return Ok(Set::listed(Vec::new()));
            }
            (&Shape::Range(from, to), &Shape::Range(Some(cut), None)) => {
                return self.range(from, to.into_iter().chain([cut.saturating_sub(1)]).min());
            }
            (&Shape::Range(Some(from), None), Shape::Listed(gone)) => {
                let next = from.checked_add(gone.len() as i64);
                if next.is_some_and(|next| gone.iter().cloned().eq((from..next).map(Value::whole))) {
                    return self.range(next, None);
                }
            }
            _ => {}
        }
        self.combine(Shape::Difference(left.clone(), right.clone()), left.size(), &[left])
    }

    /// Lists the result where going through `sources` is cheap: a process that keeps a set as its
    /// state needs equal sets to look alike.
    fn combine(&mut self, shape: Shape, size: Option<u64>, sources: &[&Set]) -> Result<Set> {
        let cheap = |set: &&Set| match set.shape() {
            Shape::Listed(_) => true,
            Shape::Range(..) | Shape::Tuples(_) | Shape::Subsets(_) => {
                set.size().is_some_and(|size| size <= 64 * SMALL)
            }
            _ => false,
        };
        let set = Set::described(shape, size);
        if sources.iter().all(cheap) { self.list(&set) } else { Ok(set) }
    }

    /// The form in which a value is compared, or put in a set or an event: every set in it listed.
    pub(super) fn canonical(&mut self, value: Value) -> Result<Value> {
        fn is_canonical(value: &Value) -> bool {
            match value {
                Value::Set(set) => set.as_listed().is_some() || set.size().is_none(),
                Value::Linear(_) | Value::Stream(_) => false,
                Value::Function(closure) | Value::Process(closure) => !closure.symbolic,
                other => other.contents().iter().all(is_canonical),
            }
        }
        if is_canonical(&value) {
            return Ok(value);
        }
        match &value {
            Value::Set(set) => self.list(set).map(Value::Set),
            Value::Stream(_) => {
                self.as_sequence(&value).and_then(|items| self.canonical(Value::Sequence(items)))
            }
            Value::Linear(linear) => Err(self.unclocked(linear)),
            Value::Function(closure) | Value::Process(closure) => closure
                .values
                .iter()
                .try_for_each(|kept| self.canonical(kept.clone()).map(drop))
                .map(|()| value.clone()),
            other => other.with_contents(|item| self.canonical(item.clone())),
        }
    }
}

pub(super) fn product_size(factors: &[Set]) -> Option<u64> {
    if factors.iter().any(|factor| factor.size() == Some(0)) {
        return Some(0);
    }
    factors.iter().try_fold(1u64, |size, factor| Some(size.saturating_mul(factor.size()?)))
}
