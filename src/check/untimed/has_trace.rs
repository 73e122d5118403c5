//! `:[has trace]`: the process can perform the trace. In the finer models it cannot refuse or diverge on the way.

use super::explain::{lines, set};
use crate::check::Counterexample;
use crate::check::assertion::{Attempt, Finding};
use crate::check::outcome::DIVERGENCE;
use crate::machine::{Label, Machine, Normal, Untimed};

pub(super) fn follow(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    mut process: Normal<Untimed>,
    trace: &[Label],
) -> Finding {
    let mut number = 0;
    for (done, next) in trace.iter().copied().map(Some).chain([None]).enumerate() {
        attempt.outcome.states += 1;
        let node = process.build(machine, number)?;
        let refusing = next.and_then(|next| node.acceptances.iter().find(|offers| !offers.contains(&next)));
        let reason = match (next, next.and_then(|next| node.after(next)), refusing) {
            _ if node.diverges => DIVERGENCE.to_owned(),
            (None, ..) => break,
            (Some(next), None, _) => format!("the process cannot do `{}` after this", machine.show(next)),
            (Some(next), _, Some(offers)) => format!(
                "the process can refuse `{}` after this, and offer only {}",
                machine.show(next),
                set(machine, offers)
            ),
            (_, Some(after), None) => {
                number = after;
                continue;
            }
        };
        let events = trace[..done].iter().map(|&label| (Vec::new(), label, Vec::new()));
        let refusal = next.filter(|_| !node.diverges).map(|next| (vec![next], Label::HIDDEN, Vec::new()));
        return Ok(Some(Counterexample {
            reason,
            trace: lines(machine, events.chain(refusal)),
            ..Counterexample::default()
        }));
    }
    Ok(None)
}
