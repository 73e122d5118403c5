//! What each compression does to a transition system.

use super::Lts;
use crate::eval::{Op, Term};
use crate::halt::Result;
use crate::machine::{Label, Machine, Normal, Requirement};
use crate::syntax::Model;
use crate::typing::Compression;

/// A normal form is given up at this many times the states, and a hundred thousand more.
const MOST_GROWTH: usize = 10;

/// A state of a normal form or of a watchdog.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Node(u32),
    /// It offers just one of the node's least acceptances.
    Accepting(u32, usize),
    Barking,
    Stopped,
}

impl Machine<'_> {
    pub(super) fn reduce(&mut self, lts: Lts, op: &Op, process: &Term) -> Result<Lts> {
        let budget = &mut self.eval.budget;
        match *op {
            Op::Compress(Compression::Explicate) => Ok(lts),
            Op::Compress(Compression::Strong) => lts.strong(budget),
            Op::Compress(Compression::TauLoops) => Ok(lts.without_cycles()),
            Op::Compress(Compression::Delay) => lts.weak(false, budget),
            Op::Compress(kind @ (Compression::Chase | Compression::Deter)) => {
                chased(&lts, kind == Compression::Deter)
            }
            Op::Compress(kind @ (Compression::Diamond | Compression::Normal)) if self.tables.is_coarse => {
                let smaller = lts.weak(true, budget)?;
                let normal = self.normal_form(&smaller, process, kind == Compression::Diamond)?;
                let normal = normal.map(|normal| normal.strong(&mut self.eval.budget)).transpose()?;
                Ok(normal.filter(|normal| normal.size() <= smaller.size()).unwrap_or(smaller))
            }
            Op::Watchdog(ref watched, ref bark) => {
                let watched: Vec<Label> =
                    self.eval.members(&watched.0)?.iter().map(|event| self.label(event)).collect();
                let bark = self.label(bark);
                let mut normal = Normal::new(self, lts, &Requirement::whole(process.clone()), Model::Traces)?;
                Lts::reached(Place::Node(0), |place, arcs| {
                    if let Place::Node(node) = *place {
                        let node = normal.build(self, node)?;
                        arcs.extend(
                            watched
                                .iter()
                                .map(|&event| (event, node.after(event).map_or(Place::Barking, Place::Node))),
                        );
                    }
                    arcs.extend((*place == Place::Barking).then_some((bark, Place::Stopped)));
                    Ok(())
                })
            }
            _ => lts.weak(true, budget),
        }
    }

    /// It has the same traces, stable failures and divergences. With `apart`, the states after an event
    /// are not joined, as in FDR's diamond elimination.
    fn normal_form(&mut self, lts: &Lts, process: &Term, apart: bool) -> Result<Option<Lts>> {
        let mut normal =
            Normal::new(self, lts.clone(), &Requirement::whole(process.clone()), Model::Failures)?;
        normal.keeps_apart = apart;
        let most = MOST_GROWTH * lts.size() + 100_000;
        let found = Lts::reached(Place::Node(0), |place, arcs| {
            let (Place::Node(number) | Place::Accepting(number, _)) = *place else { return Ok(()) };
            if normal.weight() > most {
                return Ok(());
            }
            let diverges = normal.may_diverge(self, number)?;
            let node = normal.build(self, number)?;
            let steps = node.after.iter().map(|&(label, next)| (label, Place::Node(next)));
            let is_plain = matches!(&node.acceptances[..], [only] if !diverges && node.after.iter().all(|step| only.contains(&step.0)));
            match *place {
                Place::Accepting(_, index) => {
                    arcs.extend(steps.filter(|step| node.acceptances[index].contains(&step.0)))
                }
                _ if is_plain => arcs.extend(steps),
                _ => {
                    arcs.extend(
                        steps.filter(|step| {
                            node.acceptances.iter().all(|accepted| !accepted.contains(&step.0))
                        }),
                    );
                    arcs.extend(
                        (0..node.acceptances.len())
                            .map(|index| (Label::HIDDEN, Place::Accepting(number, index))),
                    );
                    arcs.extend(diverges.then_some((Label::HIDDEN, *place)));
                }
            }
            Ok(())
        })?;
        Ok((normal.weight() <= most).then_some(found))
    }
}

/// Each state of `lts` has one hidden step and nothing else, or no hidden step. Only the ends of those
/// chains are kept, and with `is_deterministic` only one step for each event.
fn chased(lts: &Lts, is_deterministic: bool) -> Result<Lts> {
    let acyclic = lts.without_cycles();
    let mut ends: Vec<u32> = Vec::with_capacity(acyclic.count());
    for state in acyclic.states() {
        ends.push(
            acyclic.hidden(state).find(|&next| next != state).map_or(state, |next| ends[next as usize]),
        );
    }
    Lts::reached(ends[acyclic.start as usize], |&state, arcs| {
        arcs.extend(acyclic.row(state).iter().map(|&(label, target)| (label, ends[target as usize])));
        arcs.dedup_by(|one, other| is_deterministic && one.0 == other.0);
        Ok(())
    })
}
