//! Two ways to spare a search the state after a timer's step.

use super::behaviour::Timing;
use super::{Behaviour, Carry, Clock, Edge, Guard};

/// For searches that compare traces only. Where the end of a timer does nothing but add visible offers,
/// it can be put off until one of them is taken, so the states before and after it become one.
///
/// `after` is the state that the one hidden step of `before` leads to. None of its offers may be
/// hidden further out.
pub(super) fn folded(before: &Behaviour, after: &Behaviour) -> Option<Behaviour> {
    let ([timer], []) = (before.hidden(), after.hidden()) else { return None };
    let is_among = |edge: &Edge, others: &[Edge]| {
        others.iter().any(|other| {
            (other.label, &other.target, &other.timing) == (edge.label, &edge.target, &edge.timing)
        })
    };
    let only_adds =
        || before.visible().iter().all(|edge| is_among(edge, &after.edges[after.labelled(edge.label)]));
    if !(timer.timed
        && before.clocks.len() <= 1
        && after.clocks.is_empty()
        && after.open.is_empty()
        && only_adds())
    {
        return None;
    }
    let edges =
        after.edges.iter().map(|edge| match is_among(edge, &before.edges[before.labelled(edge.label)]) {
            true => edge.clone(),
            false => {
                let timing =
                    Timing { guards: timer.guards().into(), carry: edge.carry().into(), ..Timing::default() };
                Edge { timing: timing.shared(), ..edge.clone() }
            }
        });
    let clocks = before.clocks.iter().map(|clock| Clock { lower: clock.lower, ..Clock::default() }).collect();
    Some(Behaviour { edges: edges.collect(), open: Box::default(), clocks, ..*after })
}

/// Joins a timer's step to each step that can follow it at once. The timer's own step stays, but a
/// search needs it only where time can then pass: at any other point it can wait for its sequel.
/// That spares the states in which several timers have run out and their hidden events are pending.
pub(super) fn fused(before: &Behaviour, after: &Behaviour) -> Option<Behaviour> {
    let [timer] = before.hidden() else { return None };
    let only_adds = before.offers().all(|label| !after.labelled(label).is_empty());
    let starts_afresh = timer.carry().iter().all(|carry| *carry == Carry::Fresh);
    if !(timer.timed
        && only_adds
        && starts_afresh
        && after.open.is_empty()
        && after.clocks.iter().all(|clock| !clock.exact))
    {
        return None;
    }
    let holds_at_zero = |guard: &Guard| {
        if guard.bound.is_zero() { !guard.strict } else { guard.upper != guard.bound.is_negative() }
    };
    let mut edges = before.edges.to_vec();
    for edge in after.edges.iter().filter(|edge| edge.guards().iter().all(holds_at_zero)) {
        if edge.timed || edge.carry().iter().any(|carry| matches!(carry, Carry::From(_))) {
            return None;
        }
        let carry = edge.carry().iter().map(|_| Carry::Fresh).collect();
        let timing = Timing { guards: timer.guards().into(), carry, due_with: None, is_early: true }.shared();
        let is_known = |own: &Edge| {
            own.target == edge.target
                && own.guards().is_empty()
                && own.carry().iter().all(|carry| *carry == Carry::Fresh)
        };
        if !before.edges[before.labelled(edge.label)].iter().any(is_known) {
            edges.push(Edge { timing, ..edge.clone() });
        }
    }
    edges[0].timing =
        Timing { is_early: true, ..timer.timing.as_deref().cloned().unwrap_or_default() }.shared();
    edges.sort_by_key(|edge| edge.label);
    Some(Behaviour { edges: edges.into(), open: Box::default(), clocks: before.clocks.clone(), ..*before })
}
