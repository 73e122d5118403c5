//! The built-in constants and functions.

use super::given::constant;
use super::number::too_large;
use super::set::Shape;
use super::value::Code;
use super::{Closure, Evaluator, Set, Value};
use crate::halt::{Halt, Result};
use crate::syntax::{Binary, Direction};
use crate::typing::Builtin;

impl Evaluator<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin) -> Result<Value> {
        let closure = || constant(builtin);
        Ok(match builtin {
            Builtin::Stop | Builtin::Skip => Value::Process(closure()),
            Builtin::True | Builtin::False => Value::Bool(builtin == Builtin::True),
            Builtin::Infinity => Value::Infinity,
            Builtin::Integers => Value::Set(self.range(None, None)?),
            Builtin::Booleans => Value::Set(Set::listed(vec![Value::Bool(false), Value::Bool(true)])),
            Builtin::Characters => Value::Set(Set::described(Shape::Characters, Some(u64::from(char::MAX)))),
            Builtin::Processes => Value::Set(Set::described(Shape::Processes, None)),
            Builtin::Events => {
                Value::Set(self.completions(self.program.channels().map(Value::Tag).collect())?)
            }
            Builtin::Inputs => {
                let inputs = self.program.directed(Direction::Input);
                Value::Set(self.completions(inputs.map(Value::Tag).collect())?)
            }
            _ => Value::Function(closure()),
        })
    }

    #[inline(never)]
    pub(super) fn call_builtin(&mut self, builtin: Builtin, arguments: Vec<Value>) -> Result<Value> {
        if builtin.is_process() {
            let arguments =
                arguments.into_iter().map(|argument| self.settled(argument)).collect::<Result<_>>()?;
            return Ok(Value::Process(Closure::new(Code::Builtin(builtin), arguments)));
        }
        let (first, last) = (&arguments[0], &arguments[arguments.len() - 1]);
        Ok(match builtin {
            Builtin::Reply | Builtin::Same => self.consult(&arguments)?,
            Builtin::Div => self.arithmetic(Binary::DivideDown, first, last)?,
            Builtin::Member => {
                let (member, set) = (self.canonical(first.clone())?, self.as_set(last)?);
                let mut is_member = self.contains(&set, member.atoms())?;
                if matches!(&member, Value::Set(own) if own.size().is_none()) {
                    for other in set.as_listed().unwrap_or_default() {
                        is_member = is_member || self.are_alike(&member, other)?;
                    }
                }
                Value::Bool(is_member)
            }
            Builtin::Empty => Value::Bool(self.as_set(first).and_then(|set| self.is_empty(&set))?),
            Builtin::Card => {
                let set = self.as_set(first)?;
                let count = match (set.shape(), set.size()) {
                    (Shape::Listed(_) | Shape::Range(..), Some(size)) => size,
                    _ => self.members(&set)?.len() as u64,
                };
                Value::whole(i64::try_from(count).map_err(|_| too_large())?)
            }
            Builtin::ToSequence => Value::sequence(self.as_set(first).and_then(|set| self.members(&set))?),
            Builtin::Length => Value::whole(self.as_sequence(first)?.len() as i64),
            Builtin::Null => Value::Bool(self.take(first, 1)?.is_none()),
            Builtin::Head | Builtin::Tail => match self.take(first, 1)? {
                None => return Err(Halt::error(format!("the empty sequence has no {}", builtin.name()))),
                Some((head, _)) if builtin == Builtin::Head => head[0].clone(),
                Some((_, tail)) => tail,
            },
            Builtin::Concat => {
                let (mut joined, parts) = (Vec::new(), self.as_sequence(first)?);
                let finite = parts.iter().take_while(|part| matches!(part, Value::Sequence(_))).count();
                for part in &parts[..finite] {
                    self.reserve_list((joined.len() + part.contents().len()) as u64)?;
                    joined.extend_from_slice(part.contents());
                }
                let rest = parts[finite..]
                    .iter()
                    .rev()
                    .try_fold(Value::sequence(Vec::new()), |rest, part| self.join(part.clone(), rest))?;
                self.join(Value::sequence(joined), rest)?
            }
            Builtin::Elem => {
                let (item, mut rest) = (self.canonical(first.clone())?, last.clone());
                loop {
                    self.budget.tick()?;
                    match self.take(&rest, 1)? {
                        Some((head, tail)) if !self.is_same(&item, head[0].clone())? => rest = tail,
                        found => break Value::Bool(found.is_some()),
                    }
                }
            }
            Builtin::MapFromList
            | Builtin::MapToList
            | Builtin::MapLookup
            | Builtin::MapMember
            | Builtin::MapDelete => self.call_on_map(builtin, first, last)?,
            Builtin::Show => self.canonical(first.clone()).map(|value| Value::text(&self.show(&value)))?,
            Builtin::Error => {
                let letters = self.as_sequence(first)?;
                let text = letters
                    .iter()
                    .filter_map(|letter| if let Value::Char(letter) = letter { Some(*letter) } else { None });
                return Err(Halt::error(text.collect::<String>()));
            }
            _ => Value::Set(self.call_for_set(builtin, first, last)?),
        })
    }

    fn call_for_set(&mut self, builtin: Builtin, first: &Value, last: &Value) -> Result<Set> {
        match builtin {
            Builtin::Productions => return self.completions(vec![first.clone()]),
            Builtin::Extensions => {
                let complete = self.completions(vec![first.clone()]).and_then(|set| self.members(&set))?;
                let rests = complete.iter().map(|value| &value.atoms()[first.atoms().len()..]);
                return Ok(Set::listed(rests.filter(|rest| !rest.is_empty()).map(Value::dotted).collect()));
            }
            Builtin::ToSet => {
                let items = self.canonical(first.clone())?;
                return Ok(Set::listed(self.as_sequence(&items)?.to_vec()));
            }
            _ => {}
        }
        let (set, other) = (self.as_set(first)?, self.as_set(last)?);
        match builtin {
            Builtin::Union => self.union(&set, &other),
            Builtin::Inter => self.intersection(&set, &other),
            Builtin::Diff => self.difference(&set, &other),
            Builtin::UnionAll | Builtin::InterAll => {
                let sets = self
                    .members(&set)?
                    .iter()
                    .map(|member| self.as_set(member))
                    .collect::<Result<Vec<_>>>()?;
                if builtin == Builtin::UnionAll {
                    return self.union_all(&sets);
                }
                let (start, rest) =
                    sets.split_first().ok_or_else(|| Halt::error("`Inter` needs at least one set"))?;
                rest.iter().try_fold(start.clone(), |common, next| self.intersection(&common, next))
            }
            Builtin::Subsets => {
                let size = set.size().map(|size| if size < 64 { 1 << size } else { u64::MAX });
                self.describe(Shape::Subsets(set), size)
            }
            Builtin::Sequences => {
                let size = (set.size() == Some(0)).then_some(1);
                self.describe(Shape::Sequences(set), size)
            }
            Builtin::Maps => {
                let choices = other.size().map(|size| size.saturating_add(1));
                let size = set
                    .size()
                    .zip(choices)
                    .map(|(keys, choices)| choices.saturating_pow(keys.min(64) as u32));
                self.describe(Shape::Maps(set, other), size)
            }
            Builtin::Channels => {
                self.completions(set.prefixes().iter().map(|event| event.atoms()[0].clone()).collect())
            }
            _ => unreachable!("every other built-in was handled"),
        }
    }

    fn union_all(&mut self, sets: &[Set]) -> Result<Set> {
        let listed = Set::listed(sets.iter().filter_map(Set::as_listed).flatten().cloned().collect());
        sets.iter()
            .filter(|set| set.as_listed().is_none())
            .try_fold(listed, |all, next| self.union(&all, next))
    }
}
