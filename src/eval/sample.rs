//! Picks values from sets that are too large to list.

use super::dotted::Scan;
use super::set::Shape;
use super::{Evaluator, Open, Set, Value};
use crate::halt::Result;
use crate::syntax::Expr;
use crate::typing::Program;
use std::collections::VecDeque;

const MOST_TRIES: usize = 20;
const MOST_NESTED: usize = 12;
const MOST_RECALLED: usize = 32;

pub struct Sampler {
    pub random: fastrand::Rng,
    /// The integers in the model's text. Faults gather at and beside them.
    constants: Vec<i64>,
    /// Fields of recent events, such as an identifier that the system handed out.
    recent: VecDeque<Value>,
}

impl Sampler {
    pub fn new(program: &Program, seed: u64) -> Sampler {
        let literal =
            |id| if let Expr::Number(number) = program.tree[id] { Some(number.floor()) } else { None };
        let mut constants: Vec<i64> = program.tree.ids().filter_map(literal).chain([0]).collect();
        constants.sort_unstable();
        constants.dedup();
        Sampler { random: fastrand::Rng::with_seed(seed), constants, recent: VecDeque::new() }
    }

    pub fn recall(&mut self, event: &Value) {
        // Sending a sum back to be added again would soon overflow the model's own arithmetic.
        let is_worth_it = |atom: &&Value| match atom {
            Value::Number(number) => number.numer().unsigned_abs() <= 1 << 53,
            other => !matches!(other, Value::Tag(_) | Value::Bool(_)),
        };
        for field in event.atoms().iter().filter(is_worth_it) {
            if !self.recent.contains(field) {
                self.recent.truncate(MOST_RECALLED - 1);
                self.recent.push_front(field.clone());
            }
        }
    }

    pub fn pick<'i, T>(&mut self, items: &'i [T]) -> Option<&'i T> {
        items.get(self.random.u32(..items.len().max(1) as u32) as usize)
    }

    fn integer(&mut self, from: Option<i64>, to: Option<i64>) -> i64 {
        // Far inside 64 bits, so that the model's own arithmetic has room.
        const REACH: i64 = 1 << 30;
        let low = from.unwrap_or(-REACH);
        let high = to.unwrap_or(low.max(0).saturating_add(REACH));
        let near = match self.random.u8(..8) {
            0 => return self.random.i64(low..=high),
            1 => low,
            2 => high,
            3 => self.random.i64(-20..=100),
            _ => self.constants[self.random.u32(..self.constants.len() as u32) as usize],
        };
        near.saturating_add(self.random.i64(-1..=1)).clamp(low, to.unwrap_or(i64::MAX))
    }
}

impl Evaluator<'_> {
    /// An event that the open offer may stand for, if one turns up.
    pub fn sample_event(&mut self, open: &Open, sampler: &mut Sampler) -> Result<Option<Value>> {
        let mut atoms = open.start.atoms().to_vec();
        if let Some(among) = &open.among {
            let Some(field) = self.sample(among, sampler, 0)? else { return Ok(None) };
            atoms.extend_from_slice(field.atoms());
        }
        self.sample_rest(atoms, sampler, 0)
    }

    fn sample_rest(
        &mut self,
        mut atoms: Vec<Value>,
        sampler: &mut Sampler,
        depth: usize,
    ) -> Result<Option<Value>> {
        loop {
            match self.scan(&atoms, 0)? {
                Scan::Ends(end) => return Ok((end == atoms.len()).then(|| Value::dotted(&atoms))),
                Scan::Outside { .. } => return Ok(None),
                Scan::Needs(set) => match self.sample(&set, sampler, depth + 1)? {
                    Some(field) => atoms.extend_from_slice(field.atoms()),
                    None => return Ok(None),
                },
            }
        }
    }

    pub(super) fn sample(&mut self, set: &Set, sampler: &mut Sampler, depth: usize) -> Result<Option<Value>> {
        for attempt in 0..if depth == 0 { MOST_TRIES } else { usize::from(depth < MOST_NESTED) * 2 } {
            let candidate = match sampler.recent.len() {
                // The newest are likeliest to be in use.
                count if count > 0 && attempt == 0 && sampler.random.bool() => {
                    let reach = sampler.random.u32(..count as u32);
                    Some(sampler.recent[sampler.random.u32(..=reach) as usize].clone())
                }
                _ => self.draw(set, sampler, depth)?,
            };
            if let Some(value) = candidate
                && self.contains(set, value.atoms())?
            {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn draw(&mut self, set: &Set, sampler: &mut Sampler, depth: usize) -> Result<Option<Value>> {
        let length = sampler.random.u8(..5).into();
        let mut several =
            |this: &mut Self, sets: &mut dyn Iterator<Item = &Set>| -> Result<Option<Vec<Value>>> {
                sets.map(|set| this.sample(set, sampler, depth + 1)).collect()
            };
        Ok(match set.shape() {
            Shape::Dotted(sets) => several(self, &mut sets.iter())?
                .map(|fields| Value::Dot(fields.iter().flat_map(Value::atoms).cloned().collect())),
            Shape::Tuples(sets) => several(self, &mut sets.iter())?.map(|items| Value::Tuple(items.into())),
            Shape::Sequences(of) => several(self, &mut std::iter::repeat_n(of, length))?.map(Value::sequence),
            Shape::Subsets(of) => several(self, &mut std::iter::repeat_n(of, length))?
                .map(|items| Value::Set(Set::listed(items))),
            Shape::Listed(members) => sampler.pick(members).cloned(),
            Shape::Range(from, to) => Some(Value::whole(sampler.integer(*from, *to))),
            Shape::Processes => None,
            Shape::Maps(keys, values) => {
                several(self, &mut [keys, values].into_iter().cycle().take(2 * length))?
                    .map(|items| Value::map(items.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone()))))
            }
            Shape::Characters => Some(Value::Char(sampler.random.char(' '..='~'))),
            Shape::Completions(starts) => match sampler.pick(starts) {
                Some(start) => self.sample_rest(start.atoms().to_vec(), sampler, depth)?,
                None => None,
            },
            Shape::Union(_, right) if sampler.random.bool() => self.draw(right, sampler, depth)?,
            Shape::Union(left, _) | Shape::Intersection(left, _) | Shape::Difference(left, _) => {
                self.draw(left, sampler, depth)?
            }
        })
    }
}
