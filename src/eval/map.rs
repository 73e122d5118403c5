//! Maps. Each is its pairs of a key and a value, in the order of the keys.

use super::{Evaluator, Set, Value};
use crate::halt::{Halt, Result};
use crate::typing::Builtin;
use std::collections::BTreeMap;

impl Value {
    /// The keys must be canonical. Of two equal ones the later counts.
    pub(super) fn map(pairs: impl IntoIterator<Item = (Value, Value)>) -> Value {
        let sorted: BTreeMap<Value, Value> = pairs.into_iter().collect();
        Value::Map(sorted.into_iter().map(|(key, value)| Value::Tuple([key, value].into())).collect())
    }
}

impl Evaluator<'_> {
    pub(super) fn map_of<'v>(&mut self, pairs: impl Iterator<Item = &'v [Value]>) -> Result<Value> {
        let pairs = pairs.map(|pair| Ok((self.canonical(pair[0].clone())?, pair[1].clone())));
        pairs.collect::<Result<Vec<_>>>().map(Value::map)
    }

    /// `key` is the last argument.
    pub(super) fn call_on_map(&mut self, builtin: Builtin, map: &Value, key: &Value) -> Result<Value> {
        let pairs = map.contents();
        match builtin {
            Builtin::MapFromList => {
                return self
                    .as_sequence(map)
                    .and_then(|pairs| self.map_of(pairs.iter().map(Value::contents)));
            }
            Builtin::MapToList => return Ok(Value::sequence(pairs.to_vec())),
            _ => {}
        }
        let key = self.canonical(key.clone())?;
        match (builtin, pairs.binary_search_by(|pair| pair.contents()[0].cmp(&key))) {
            (Builtin::MapMember, found) => Ok(Value::Bool(found.is_ok())),
            (Builtin::MapDelete, Ok(place)) => {
                Ok(Value::Map([&pairs[..place], &pairs[place + 1..]].concat().into()))
            }
            (Builtin::MapDelete, Err(_)) => Ok(map.clone()),
            (_, Ok(place)) => Ok(pairs[place].contents()[1].clone()),
            (_, Err(_)) => Err(Halt::error(format!("the map has no key {}", self.quote(&key)))),
        }
    }

    /// Every map from some of `keys` to `values`.
    pub(super) fn all_maps(&mut self, keys: &Set, values: &Set) -> Result<Vec<Value>> {
        let (mut maps, values) = (vec![Vec::new()], self.members(values)?);
        for key in self.members(keys)? {
            self.budget.reserve(maps.len() * (values.len() + 1) * size_of::<Value>())?;
            let pairs: Vec<_> =
                values.iter().map(|value| Value::Tuple([key.clone(), value.clone()].into())).collect();
            let longer: Vec<_> = maps
                .iter()
                .flat_map(|map| pairs.iter().map(|pair| [map, std::slice::from_ref(pair)].concat()))
                .collect();
            maps.extend(longer);
        }
        Ok(maps.into_iter().map(|pairs| Value::Map(pairs.into())).collect())
    }
}
