//! Refinement in the revivals and refusal-testing models (Roscoe 2010, chapters 11 and 12).
//!
//! Both see that a state was stable and what it refused, and then that it took an event. So at each
//! stable state of the design, the specification is narrowed to its own states that refuse as much.
//! Revivals look one event ahead from there; refusal testing goes on from there.

use super::explain::{lines, set};
use crate::check::Counterexample;
use crate::check::assertion::{Attempt, Finding};
use crate::check::outcome::DIVERGENCE;
use crate::machine::{Graph, Label, Machine, Normal, Untimed, make_acceptance};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// An event, after a refusal of all but these offers if there are any.
type Step = (Option<Vec<Label>>, Label);

pub(super) fn search(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    (mut spec, mut design): (Normal<Untimed>, Graph<Untimed>),
    throughout: bool,
    divergence: bool,
) -> Finding {
    // Each pair of a state and a node has the place of the one before, and the step from there.
    let mut pairs =
        IndexMap::<(u32, u32), (usize, Label), FxBuildHasher>::from_iter([((0, 0), (0, Label::HIDDEN))]);
    for index in 0.. {
        let Some((&(state, node), _)) = pairs.get_index(index) else { break };
        attempt.outcome.states += 1;
        machine.eval.budget.tick()?;
        if spec.build(machine, node)?.diverges {
            continue;
        }
        let (edges, offers) =
            (design.edges(machine, state)?.to_vec(), stable_offers(machine, &mut design, state)?);
        let narrowed = offers.as_ref().map(|offers| spec.narrow(machine, node, offers)).transpose()?;
        let mut fault = match (&offers, narrowed) {
            (Some(offers), Some(None)) => Some((
                format!("the design can offer only {} here", set(machine, offers)),
                Some((Some(offers.clone()), Label::HIDDEN)),
            )),
            _ if divergence && design.diverges(machine, state)? => Some((DIVERGENCE.to_owned(), None)),
            _ => None,
        };
        for (label, target) in edges {
            attempt.outcome.transitions += 1;
            let mut after = |node| {
                Ok::<_, crate::halt::Halt>(if label == Label::HIDDEN {
                    Some(node)
                } else {
                    spec.build(machine, node)?.after(label)
                })
            };
            let (plain, strict) = (after(node)?, after(narrowed.flatten().unwrap_or(node))?);
            match (plain.zip(strict), fault.is_some()) {
                (_, true) => break,
                (Some((plain, strict)), _) => {
                    _ = pairs
                        .entry((target, if throughout { strict } else { plain }))
                        .or_insert((index, label))
                }
                (None, _) => {
                    let refusal = offers.clone().filter(|_| plain.is_some());
                    let when = refusal.as_ref().map_or("here".to_owned(), |offers| {
                        format!("from a state that offers only {}", set(machine, offers))
                    });
                    fault = Some((
                        format!("the specification does not allow `{}` {when}", machine.show(label)),
                        Some((refusal, label)),
                    ));
                }
            }
        }
        let Some((reason, last)) = fault else { continue };
        let (mut steps, mut at): (Vec<Step>, _) = (last.into_iter().collect(), index);
        while at > 0 {
            let (before, label) = pairs[at];
            let state = pairs.get_index(before).map_or(0, |pair| pair.0.0);
            steps.push((stable_offers(machine, &mut design, state)?.filter(|_| throughout), label));
            at = before;
        }
        let mut known: Vec<Label> = design
            .source
            .network
            .labels()
            .chain(spec.graph.source.network.labels())
            .filter(|label| label.is_event())
            .collect();
        known.sort_unstable();
        known.dedup();
        let refused =
            |offers: Vec<Label>| known.iter().copied().filter(|label| !offers.contains(label)).collect();
        let steps = steps
            .into_iter()
            .rev()
            .map(|(offers, label)| (offers.map(refused).unwrap_or_default(), label, Vec::new()));
        return Ok(Some(Counterexample {
            reason,
            trace: lines(machine, steps),
            timed: true,
            ..Counterexample::default()
        }));
    }
    Ok(None)
}

/// A state that can terminate shows no refusal before its other events.
fn stable_offers(
    machine: &mut Machine<'_>,
    design: &mut Graph<Untimed>,
    state: u32,
) -> crate::halt::Result<Option<Vec<Label>>> {
    let mut labels = design.edges(machine, state)?.iter().map(|edge| edge.0).collect();
    Ok((make_acceptance(&mut labels) && labels != [Label::DONE]).then_some(labels))
}
