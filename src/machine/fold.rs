//! Folds a timer's step into guards, for searches that compare traces only.
//!
//! Where the end of a timer does nothing but add visible offers, it can be put off until one of them
//! is taken. The states before and after it become one, which halves the states for each component
//! that waits. Refusals and urgency would tell the two apart, so other searches must not do this.

use super::behaviour::Timing;
use super::{Behaviour, Clock, Edge};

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
                    Timing { guards: timer.guards().into(), carry: edge.carry().into(), due_with: None };
                Edge { timing: timing.shared(), ..edge.clone() }
            }
        });
    let clocks = before.clocks.iter().map(|clock| Clock { lower: clock.lower, ..Clock::default() }).collect();
    Some(Behaviour { edges: edges.collect(), open: Box::default(), clocks, ..*after })
}
