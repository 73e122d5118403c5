//! The random and greedy strategies of Kervinen and Virolainen, "Heuristics for Faster Error
//! Detection with Automated Black Box Testing" (MBT 2004).
//!
//! Each takes one edge of the present state: it sends an input, or listens for an output. The random
//! one takes any. The greedy one takes one that it has not taken before, outputs first.

use super::{Fit, Plan, Roam, Scene, View};
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::track::Offered;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

const MOST_REMEMBERED: usize = 1 << 20;
const SAMPLES_OF_AN_OPEN_OFFER: usize = 8;

pub struct Walk {
    pub is_greedy: bool,
    taken: FxHashSet<u64>,
}

fn distinct<'o>(offers: impl Iterator<Item = &'o Offered>) -> usize {
    offers
        .map(|offer| if let Offered::Listed(label) = offer { Some(*label) } else { None })
        .collect::<FxHashSet<_>>()
        .len()
}

impl Walk {
    pub fn new(is_greedy: bool) -> Walk {
        Walk { is_greedy, taken: FxHashSet::default() }
    }

    pub fn plan(&mut self, scene: &mut Scene<'_, '_>, roam: &mut Roam) -> Result<Plan> {
        let view = scene.view;
        let (outputs, inputs) =
            (distinct(view.outputs.iter()), distinct(view.inputs.iter().flat_map(|channel| &channel.1)));
        let is_unheard = outputs > 0 && self.take(view, None);
        let listens = match self.is_greedy {
            true if is_unheard => true,
            true if view
                .inputs
                .iter()
                .flat_map(|channel| &channel.1)
                .any(|offer| self.is_new(view, offer)) =>
            {
                false
            }
            _ => inputs == 0 || roam.sampler.random.usize(..outputs + inputs) < outputs,
        };
        if listens { roam.pause(view, scene.pace, None) } else { roam.anywhen(view, scene.pace, usize::MAX) }
    }

    pub fn input<'p>(
        &mut self,
        machine: &mut Machine<'p>,
        view: &View,
        roam: &mut Roam,
        is_fit: Fit<'_, 'p>,
    ) -> Result<Option<Label>> {
        let mut labels = Vec::new();
        for offer in view.inputs.iter().flat_map(|channel| &channel.1) {
            match offer {
                Offered::Listed(label) => labels.push(*label),
                Offered::Open(open) => {
                    for _ in 0..SAMPLES_OF_AN_OPEN_OFFER {
                        labels.extend(roam.sample(machine, open)?);
                    }
                }
            }
        }
        labels.sort_unstable();
        labels.dedup();
        roam.sampler.random.shuffle(&mut labels);
        labels.sort_by_key(|&label| self.is_greedy && !self.is_new(view, &Offered::Listed(label)));
        for label in labels {
            if is_fit(machine, label)? {
                self.take(view, Some(label));
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    fn is_new(&self, view: &View, offer: &Offered) -> bool {
        let Offered::Listed(label) = offer else { return true };
        !self.taken.contains(&FxBuildHasher.hash_one((view.state, Some(*label))))
    }

    /// Returns whether it is the first time. `None` is listening.
    fn take(&mut self, view: &View, input: Option<Label>) -> bool {
        if self.taken.len() == MOST_REMEMBERED {
            self.taken.clear();
        }
        self.is_greedy && self.taken.insert(FxBuildHasher.hash_one((view.state, input)))
    }
}
