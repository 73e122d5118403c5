//! The minimal unsatisfied traces and minimal acceptance sets of one observation.
//!
//! The method is that of Guo, Xu and Li.

use super::rehearsal::Rehearsal;
use crate::eval::Value;
use crate::halt::Result;
use crate::machine::{Label, Machine, minimal};
use crate::syntax::{Direction, TimedRelation};
use crate::track::Config;
use std::collections::BTreeSet;

/// Of a channel with more events than this, only the first ones are named.
const MOST_NAMED: usize = 64;
const MOST_SETS: usize = 32;

/// The events that the specification cannot perform now. Under `[IOCO=` only outputs count.
pub fn forbidden(machine: &mut Machine<'_>, rehearsal: &mut Rehearsal<'_>) -> Result<Vec<Label>> {
    let setting = rehearsal.setting;
    let forecasts = rehearsal.judge.forecasts(machine)?;
    let mut candidates = vec![Label::DONE];
    for &channel in setting
        .channels
        .iter()
        .filter(|&&channel| {
            setting.tests_refusals() || machine.channel_direction(channel) == Some(Direction::Output)
        })
        .collect::<Vec<_>>()
    {
        let events = machine.eval.completions(vec![Value::Tag(channel)])?;
        candidates.extend(
            events.as_listed().unwrap_or_default().iter().take(MOST_NAMED).map(|event| machine.label(event)),
        );
    }
    let mut found = Vec::new();
    for label in candidates {
        for (requirement, forecast) in setting.requirements.iter().zip(&forecasts) {
            let mut offered = !requirement.sees(machine, label);
            for (config, _) in forecast.stays.iter().filter(|(_, stay)| stay.low == (rehearsal.now, false)) {
                offered = offered || !machine.edges_on(&config.term, label)?.is_empty();
            }
            if !offered {
                found.push(label);
                break;
            }
        }
    }
    Ok(found)
}

/// The minimal sets that the specification cannot refuse entirely now.
pub fn acceptances(machine: &mut Machine<'_>, rehearsal: &mut Rehearsal<'_>) -> Result<Vec<Vec<Label>>> {
    if rehearsal.setting.relation == TimedRelation::Traces {
        return Ok(Vec::new());
    }
    let (now, mut sets) = (rehearsal.now, Vec::new());
    for forecast in rehearsal.judge.forecasts(machine)? {
        let present = forecast.stays.iter().filter(|(_, stay)| stay.low == (now, false));
        // A refusal takes time, so only the states that can wait can make one.
        let (waiting, hurried): (Vec<_>, Vec<_>) =
            present.partition(|(_, stay)| stay.high.is_none_or(|high| high.0 > now));
        let offers = |config: &Config, direction| {
            config.behaviour.offers().filter(|&label| machine.direction(label) == Some(direction)).collect()
        };
        if forecast.deadline == Some(now) {
            sets.push(
                hurried
                    .iter()
                    .flat_map(|stay| offers(&stay.0, Direction::Output))
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .collect(),
            );
        } else {
            sets.extend(hitting_sets(
                &waiting.iter().map(|stay| offers(&stay.0, Direction::Input)).collect::<Vec<Vec<Label>>>(),
            ));
        }
    }
    sets.retain(|set: &Vec<Label>| !set.is_empty());
    Ok(minimal(sets))
}

/// The minimal sets that meet each of `families`, by Berge's method.
fn hitting_sets(families: &[Vec<Label>]) -> Vec<Vec<Label>> {
    families.iter().fold(vec![Vec::new()], |sets, family| {
        let grown = sets.into_iter().flat_map(|set| match set.iter().any(|label| family.contains(label)) {
            true => vec![set],
            false => family
                .iter()
                .map(|&label| BTreeSet::from_iter(set.iter().copied().chain([label])).into_iter().collect())
                .collect(),
        });
        let mut sets = minimal(grown.collect());
        // Sets of one come first, and all of those are kept.
        sets.truncate(MOST_SETS.max(sets.partition_point(|set| set.len() < 2)));
        sets
    })
}
