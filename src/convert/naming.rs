//! Events and clock constraints as the timed-automata tools spell them.

use crate::check::{Place, TimedGraph};
use crate::halt::{Halt, Result};
use crate::machine::{Label, Machine};
use crate::time::Constraint;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

/// UPPAAL and TChecker keep a bound and its strictness in 32 bits.
const MOST_TICKS: i64 = (1 << 30) - 2;

/// An identifier for each label in the graph, such as `put_1_a` for `put.1."a"`.
pub fn identifiers(machine: &Machine<'_>, graph: &TimedGraph) -> IndexMap<Label, String> {
    let (mut names, mut taken) = (IndexMap::new(), FxHashSet::default());
    for &label in &graph.labels {
        names.entry(label).or_insert_with(|| {
            let text = machine.show(label).replace('-', "m");
            let words: Vec<&str> = text
                .split(|letter: char| !letter.is_ascii_alphanumeric())
                .filter(|word| !word.is_empty())
                .collect();
            let base = words.join("_");
            let mut candidates =
                std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}__{number}")));
            candidates.find(|name| taken.insert(name.clone())).unwrap_or_default()
        });
    }
    names
}

/// The visible labels of a place, once each.
pub fn offers(place: &Place) -> Vec<Label> {
    let mut labels: Vec<Label> =
        place.steps.iter().map(|step| step.label).filter(|&label| label != Label::HIDDEN).collect();
    labels.sort_unstable();
    labels.dedup();
    labels
}

/// Such as `x1 <= 5 && x2 > 3`, with `number` writing each constant.
pub fn conjunction(constraints: &[Constraint], number: impl Fn(i64) -> Result<String>) -> Result<String> {
    let one = |&Constraint { left, right, bound }: &Constraint| {
        let equal = if bound.is_strict() { "" } else { "=" };
        Ok(match right {
            0 => format!("x{left} <{equal} {}", number(bound.ticks())?),
            _ => format!("x{right} >{equal} {}", number(-bound.ticks())?),
        })
    };
    Ok(constraints.iter().map(one).collect::<Result<Vec<_>>>()?.join(" && "))
}

pub fn in_32_bits(ticks: i64) -> Result<String> {
    match ticks.abs() <= MOST_TICKS {
        true => Ok(ticks.to_string()),
        false => Err(Halt::error(format!(
            "a delay is {ticks} times the unit that all delays share, and this format holds only {MOST_TICKS}"
        ))),
    }
}
