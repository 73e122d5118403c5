//! The entries of a run, each with the windows that were open in the wait before it.

use crate::eval::Interval;
use crate::machine::Machine;
use crate::time::Time;
use crate::trace::{Action, Entry, Fact};
use crate::track::{Prospect, merged};
use crate::typing::Tag;
use std::collections::{BTreeMap, VecDeque};

/// A longer run keeps its end.
pub const MOST_SIGHTINGS: usize = 200_000;
/// Of one channel in one wait. A hidden loop can open hundreds.
const MOST_WINDOWS: usize = 16;

/// A channel, or `None` for termination.
pub type Lane = Option<Tag>;

pub struct Sighting {
    pub entry: Entry,
    pub windows: Box<[(Lane, Interval)]>,
    pub deadline: Option<Time>,
    pub is_violation: bool,
    pub(super) line: usize,
}

#[derive(Default)]
pub struct Timeline {
    /// Each session begins with [`Fact::Start`], unless that was dropped.
    pub sightings: VecDeque<Sighting>,
    /// How many came before them.
    pub dropped: u64,
}

impl Sighting {
    pub(super) fn new(machine: &Machine<'_>, prospect: &Prospect, entry: Entry, line: usize) -> Sighting {
        let mut lanes = BTreeMap::<Lane, Vec<Interval>>::new();
        prospect
            .offers
            .iter()
            .for_each(|(offer, stays)| lanes.entry(offer.channel(machine)).or_default().extend(stays));
        let windows = lanes.into_iter().flat_map(|(lane, stays)| {
            merged(stays).into_iter().take(MOST_WINDOWS).map(move |stay| (lane, stay))
        });
        Sighting { entry, windows: windows.collect(), deadline: prospect.deadline, is_violation: false, line }
    }

    pub fn actions(&self) -> &[Action] {
        match &self.entry.fact {
            Fact::Action(action) => std::slice::from_ref(action),
            Fact::Refused { actions, .. } => actions,
            Fact::Start | Fact::End => &[],
        }
    }

    /// How it misses the windows of its channel, or the deadline.
    pub fn miss(&self) -> Option<String> {
        let Entry { from, to, .. } = self.entry;
        let by = |later: Time, earlier: Time| later.minus(earlier).ok().filter(|gap| *gap > Time::ZERO);
        let lane = if let Fact::Action(action) = &self.entry.fact { Some(action.channel()) } else { None };
        let gaps = self.windows.iter().filter(|window| Some(window.0) == lane).map(|(_, window)| {
            let late = window.high.and_then(|high| by(from, high.0)).map(|gap| (gap, "late"));
            late.or(by(window.low.0, to).map(|gap| (gap, "early")))
        });
        let overdue =
            self.deadline.and_then(|deadline| by(from, deadline)).map(|gap| (gap, "past the deadline"));
        gaps.min().flatten().or(overdue).map(|(gap, how)| format!("{} {how}", gap.human()))
    }
}

impl Timeline {
    pub(super) fn push(&mut self, sighting: Sighting, most: usize) {
        if self.sightings.len() == most {
            self.sightings.pop_front();
            self.dropped += 1;
        }
        self.sightings.push_back(sighting);
    }
}
