//! The clock readings at which no run of hidden steps lets time pass.

use super::automaton::Automaton;
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::time::{Constraint, Zone};
use rustc_hash::FxHashSet;

/// The locked readings of a state's clocks, as boxes.
pub fn locked_readings(
    machine: &mut Machine<'_>,
    automaton: &mut Automaton,
    state: u32,
) -> Result<Vec<Zone>> {
    let clocks = automaton.location(machine, state)?.clocks;
    let mut all = Zone::origin(clocks);
    (1..=clocks).for_each(|clock| all.forget_upper(clock));
    let mut locked =
        Vec::from_iter(automaton.limits(state).all(|limit| all.constrain(limit)).then(|| all.clone()));
    // No time passes on these runs, so each later clock is one of the first state's, or reads zero.
    let mut waiting = vec![(state, (1..=clocks).collect::<Vec<usize>>(), all)];
    let mut seen = FxHashSet::default();
    while let Some((state, origins, zone)) = waiting.pop() {
        machine.eval.budget.tick()?;
        if !locked.iter().any(|part| part.clone().intersect(&zone))
            || !seen.insert((state, origins.clone(), zone.clone()))
        {
            continue;
        }
        let origin = |clock: usize| clock.checked_sub(1).map_or(0, |index| origins[index]);
        let meeting = |constraints: &[Constraint]| {
            constraints.iter().try_fold(zone.clone(), |part, c| {
                part.with(Constraint::new(origin(c.left), origin(c.right), c.bound))
            })
        };
        if !automaton.location(machine, state)?.urgent
            && let Some(free) = meeting(&automaton.before_timers(state).collect::<Vec<_>>())
        {
            locked = locked.iter().flat_map(|part| part.subtract(&free)).collect();
        }
        if locked.is_empty() {
            break;
        }
        for step in automaton.moves(machine, state)?.iter().filter(|step| step.label == Label::HIDDEN) {
            let effect = automaton.effect(state, step)?;
            if let Some(allowed) = meeting(&effect.guards) {
                waiting.push((
                    automaton.target(state, step),
                    effect.sources.into_iter().map(origin).collect(),
                    allowed,
                ));
            }
        }
    }
    Ok(locked)
}
