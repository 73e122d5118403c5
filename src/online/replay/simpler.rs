//! Simpler data and rounder delays, the simplest first.

use super::beats::Beat;
use crate::eval::Value;
use crate::halt::Result;
use crate::machine::Machine;
use crate::time::Time;
use crate::trace::Action;

const MOST_FOR_A_FIELD: usize = 4;

pub fn rounder(delay: Time) -> Result<Vec<Time>> {
    let mut delays = vec![Time::ZERO];
    for unit in [1, 10, 100, 1_000, 1_000_000].map(|parts| Time::new(1, parts)) {
        delays.extend([delay.round_down(unit)?, delay.round_up(unit)?]);
    }
    let mut seen = Vec::new();
    for candidate in delays.into_iter().take_while(|&candidate| candidate != delay) {
        seen.extend(Some(candidate).filter(|candidate| !seen.contains(candidate)));
    }
    Ok(seen)
}

/// The event with one field made simpler, and the place of that field.
pub fn simpler_events(machine: &mut Machine<'_>, event: &Value) -> Result<Vec<(usize, Value)>> {
    let events = machine.eval.completions(event.atoms()[..1].to_vec())?;
    let mut candidates = Vec::new();
    for (field, old) in event.atoms().iter().enumerate().skip(1) {
        let mut listed: Vec<&Value> = events
            .as_listed()
            .unwrap_or_default()
            .iter()
            .filter_map(|other| other.atoms().get(field))
            .collect();
        listed.sort();
        listed.dedup();
        let earlier = listed
            .into_iter()
            .filter(|&new| new < old && !matches!(new, Value::Number(_)))
            .take(MOST_FOR_A_FIELD);
        for new in earlier.cloned().chain(smaller(old)) {
            let mut atoms = event.atoms().to_vec();
            atoms[field] = new;
            candidates
                .extend(machine.eval.validate_event(&atoms).is_ok().then(|| (field, Value::dotted(&atoms))));
        }
    }
    Ok(candidates)
}

/// The beats with one field of one input made simpler: there alone, or with the two values changing
/// places in all later inputs too.
pub fn simpler_inputs(machine: &mut Machine<'_>, beats: &[Beat], place: usize) -> Result<Vec<Vec<Beat>>> {
    let Some(Action::Event(event)) = beats[place].input() else { return Ok(Vec::new()) };
    let mut candidates = Vec::new();
    for (field, simpler) in simpler_events(machine, event)? {
        let (old, new) = (&event.atoms()[field], simpler.atoms()[field].clone());
        let mut alone = beats.to_vec();
        alone[place].input = Some(Action::Event(simpler));
        let mut throughout = alone.clone();
        for beat in &mut throughout[place + 1..] {
            let Some(Action::Event(later)) = &mut beat.input else { continue };
            let swap = |atom: &Value| {
                if atom == old {
                    new.clone()
                } else if *atom == new {
                    old.clone()
                } else {
                    atom.clone()
                }
            };
            let atoms: Vec<Value> = later.atoms().iter().map(swap).collect();
            if machine.eval.validate_event(&atoms).is_ok() {
                *later = Value::dotted(&atoms);
            }
        }
        candidates.extend((throughout != alone).then_some(throughout).into_iter().chain([alone]));
    }
    Ok(candidates)
}

/// A number goes toward zero, by ever smaller steps, and a sequence loses a half or an end.
pub fn smaller(value: &Value) -> Vec<Value> {
    match value {
        Value::Number(number) if number.denom() == 1 => {
            let whole = number.numer();
            let steps =
                std::iter::successors(Some(whole), |step| Some(step / 2)).take_while(|&step| step != 0);
            steps.map(|step| Value::whole(whole - step)).collect()
        }
        Value::Sequence(items) if !items.is_empty() => {
            let (length, half) = (items.len(), items.len() / 2);
            let mut parts = vec![(0, 0), (0, half), (length - half, length), (0, length - 1), (1, length)];
            parts.dedup();
            parts.into_iter().map(|(start, end)| Value::Sequence(items.slice(start, end))).collect()
        }
        _ => Vec::new(),
    }
}
