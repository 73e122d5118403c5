//! One thread's part in a search: it judges states and finds their successors, with no terms.

use super::store::Share;
use super::visited::share;
use crate::machine::{Field, Label, Node, Packing, Stepper, Stepping, make_acceptance};

/// A round ends after this many states, or words of successors.
const MOST_STATES: usize = 1 << 13;
const MOST_WORDS: usize = 1 << 15;

#[derive(Clone, Copy, Default)]
pub struct Goal {
    pub refusals: bool,
    pub divergence: bool,
    pub deadlock: bool,
    pub determinism: bool,
}

#[derive(Debug)]
pub enum Fault {
    Event(Label),
    /// It can refuse all but these.
    Offers(Vec<Label>),
    Divergence,
}

/// What the workers read.
#[derive(Clone, Copy)]
pub struct Product<'p> {
    pub design: Stepper<'p>,
    /// The specification's normal form, as far as it is built.
    pub nodes: Option<&'p [Option<Node>]>,
    pub node_field: Field,
    /// By label: whether the specification passes over it.
    pub unseen: &'p [bool],
    pub goal: Goal,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Worker {
    /// The next place in its share's present level.
    pub next: usize,
    /// States that need something built, and those for which that has been done.
    pub unbuilt: Vec<usize>,
    pub retried: Vec<usize>,
    /// States that may lie on a cycle of hidden steps.
    pub suspects: Vec<usize>,
    pub violation: Option<(usize, Fault)>,
    /// The successors for each share.
    pub found: Vec<Vec<u64>>,
    pub transitions: u64,
    pub room: Stepping,
    pub labels: Vec<Label>,
}

impl Product<'_> {
    /// Shows `visit` each move of the design, with its successor or the fault that it is. Returns
    /// `None`, having done nothing, if something is still to be built.
    #[inline(always)]
    pub fn successors<const W: usize>(
        &self,
        state: &[u64],
        room: &mut Stepping,
        mut visit: impl FnMut(Label, Option<&[u64]>),
    ) -> Option<Option<&Node>> {
        let number = self.node_field.read(state);
        let node = match self.nodes {
            Some(nodes) => Some(nodes.get(number as usize)?.as_ref()?),
            None => None,
        };
        if node.is_some_and(|node| node.diverges) {
            return Some(node);
        }
        let is_prepared = self.design.for_each::<W>(
            state,
            room,
            #[inline(always)]
            |label, next| {
                let is_followed = match node {
                    Some(node) if label != Label::HIDDEN => match node.after(label) {
                        Some(after) => {
                            self.node_field.toggle(next, number ^ after);
                            true
                        }
                        None => self.unseen.get(label.0 as usize) == Some(&true),
                    },
                    // What follows termination cannot go wrong, and must not count as a deadlock.
                    _ => label != Label::DONE,
                };
                visit(label, is_followed.then_some(next));
            },
        );
        is_prepared.then_some(node)
    }
}

impl Worker {
    /// How many states of the present level it has left.
    pub fn pending(&self, own: &Share) -> usize {
        own.present - self.next + self.retried.len()
    }

    pub fn needs_help(&self) -> bool {
        self.violation.is_some() || !self.unbuilt.is_empty() || !self.suspects.is_empty()
    }

    #[inline(always)]
    pub fn round<const W: usize>(&mut self, product: &Product<'_>, own: &Share) {
        let Worker { next, unbuilt, retried, suspects, violation, found, transitions, room, labels } = self;
        let (states, words, goal) = (own.states(), if W == 0 { own.words } else { W }, product.goal);
        let (end, shares, mut count) = (own.present.min(*next + MOST_STATES), found.len(), 0);
        let lists_labels = goal.refusals || goal.determinism;
        found.iter_mut().for_each(Vec::clear);
        while count * words < MOST_WORDS && (*next < end || !retried.is_empty()) {
            let index = retried.pop().unwrap_or_else(|| std::mem::replace(next, *next + 1));
            let (state, before, mut stray, mut falls) =
                (&states[index * words..][..words], count, None, false);
            labels.clear();
            let node = product.successors::<W>(
                state,
                room,
                #[inline(always)]
                |label, next| {
                    count += 1;
                    if lists_labels {
                        labels.push(label);
                    }
                    let Some(next) = next else { return stray = stray.or(Some(label)) };
                    // Every cycle has a step that does not lead to a larger state.
                    falls |= goal.divergence && label == Label::HIDDEN && Packing::is_at_most(next, state);
                    found[share(next, shares)].extend_from_slice(next);
                },
            );
            let is_refusing = match node {
                None => {
                    unbuilt.push(index);
                    continue;
                }
                Some(None) => goal.deadlock && count == before,
                Some(Some(_)) if stray.is_some() => {
                    *violation = stray.map(|label| (index, Fault::Event(label)));
                    break;
                }
                Some(Some(spec)) if !lists_labels || spec.diverges || !make_acceptance(labels) => false,
                Some(Some(spec)) if goal.refusals => !spec.allows_offers(labels),
                Some(Some(spec)) => labels.len() < spec.after.len(),
            };
            if is_refusing {
                *violation = Some((index, Fault::Offers(labels.clone())));
                break;
            }
            if falls {
                suspects.push(index);
            }
        }
        *transitions += count as u64;
    }
}
