//! A set of configurations, described by anchors and free of any zone.

use super::cells::tightest;
use super::closure::Member;
use crate::eval::Term;
use crate::halt::Result;
use crate::machine::Machine;
use crate::time::{Bound, Constraint, Zone};
use crate::track::Config;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

#[derive(Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub members: Vec<Outline>,
    pub anchors: usize,
    pub cut_short: bool,
    /// One bit for each term, to rule out most embeddings at a glance.
    pub signature: u64,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Outline {
    pub requirement: usize,
    pub term: Term,
    /// Between its own clocks, numbered from 1.
    pub gaps: Vec<Constraint>,
    /// The upper and then the lower end of each clock in turn.
    pub ends: Vec<End>,
}

/// The clock keeps within `bound` of this anchor. Anchor 0 reads zero; any other is the end itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct End {
    pub anchor: usize,
    pub bound: Bound,
}

pub struct Described {
    pub shape: Shape,
    /// Each anchor as a clock of the cell, plus some ticks.
    pub anchors: Vec<(usize, i64)>,
    pub has_dropped: bool,
}

impl Shape {
    /// `instant` holds the anchors' readings, then any other observed clocks.
    pub fn configs(&self, machine: &mut Machine<'_>, instant: &Zone) -> Result<Vec<Member>> {
        let observed = instant.clocks();
        let mut configs = Vec::with_capacity(self.members.len());
        for member in &self.members {
            let own = member.term.clocks as usize;
            let mut zone =
                instant.select(&(1..=observed).chain(std::iter::repeat_n(0, own)).collect::<Vec<_>>());
            (1..=own).for_each(|clock| zone.forget_upper(observed + clock));
            let ends = member.ends.iter().enumerate().map(|(place, end)| {
                match (observed + 1 + place / 2, place % 2) {
                    (clock, 0) => Constraint::new(clock, end.anchor, end.bound),
                    (clock, _) => Constraint::new(end.anchor, clock, end.bound),
                }
            });
            let gaps = member
                .gaps
                .iter()
                .map(|gap| Constraint::new(observed + gap.left, observed + gap.right, gap.bound));
            if ends.chain(gaps).all(|constraint| zone.constrain(constraint)) {
                configs.push((
                    member.requirement,
                    Config {
                        term: member.term.clone(),
                        behaviour: machine.behaviour(&member.term)?,
                        zone,
                        trail: Default::default(),
                    },
                ));
            }
        }
        Ok(configs)
    }
}

/// `cell` is sharp for `configs`. At most `capacity` of those that need anchors are kept.
pub fn describe(cell: &Zone, configs: &[Member], capacity: usize, cut_short: bool) -> Described {
    let mut members: Vec<Outline> =
        configs.iter().map(|(requirement, config)| outline(cell.clocks(), *requirement, config)).collect();
    // Youngest first, in terms that do not depend on how the old anchors were numbered.
    let age = |member: &Outline| {
        let values = member.ends.iter().enumerate().map(|(place, end)| value(*end, place));
        values
            .map(|(clock, ticks)| {
                (cell.least(clock).saturating_add(ticks), cell.get(clock, 0).shifted(ticks))
            })
            .collect::<Vec<_>>()
    };
    members
        .sort_by_cached_key(|member| (member.requirement, member.term.clone(), age(member), member.clone()));
    let has_dropped = thin_out(&mut members, capacity);
    let mut anchors: Vec<(usize, i64)> = Vec::new();
    for (place, end) in members
        .iter_mut()
        .flat_map(|member| member.ends.iter_mut().enumerate())
        .filter(|(_, end)| end.anchor != 0)
    {
        let (clock, ticks) = value(*end, place);
        let is_same = |&(other, offset): &(usize, i64)| {
            cell.get(clock, other) == Bound::at_most(offset - ticks)
                && cell.get(other, clock) == Bound::at_most(ticks - offset)
        };
        let anchor = anchors.iter().position(is_same).unwrap_or_else(|| {
            anchors.push((clock, ticks));
            anchors.len() - 1
        });
        *end = End { anchor: anchor + 1, bound: Bound::new(0, end.bound.is_strict()) };
    }
    let signature =
        members.iter().fold(0, |bits, member| bits | 1 << (FxBuildHasher.hash_one(&member.term) % 64));
    Described { shape: Shape { members, anchors: anchors.len(), cut_short, signature }, anchors, has_dropped }
}

/// An end as an observed clock plus some ticks. Even places hold upper ends.
fn value(end: End, place: usize) -> (usize, i64) {
    (end.anchor, if place.is_multiple_of(2) { end.bound.ticks() } else { -end.bound.ticks() })
}

/// Here each `anchor` is still a clock of the cell.
fn outline(observed: usize, requirement: usize, config: &Config) -> Outline {
    let zone = &config.zone;
    let own = observed + 1..=zone.clocks();
    let end = |clock, upper| {
        tightest(zone, observed, clock, upper)
            .first()
            .map_or(End { anchor: 0, bound: Bound::NONE }, |&(anchor, bound)| End { anchor, bound })
    };
    let is_news = |gap: &Constraint| {
        (0..=observed).all(|via| zone.get(gap.left, via) + zone.get(via, gap.right) > gap.bound)
    };
    let gaps =
        zone.constraints().filter(|gap| own.contains(&gap.left) && own.contains(&gap.right)).filter(is_news);
    Outline {
        requirement,
        term: config.term.clone(),
        gaps: gaps.map(|gap| Constraint::new(gap.left - observed, gap.right - observed, gap.bound)).collect(),
        ends: own.clone().flat_map(|clock| [end(clock, true), end(clock, false)]).collect(),
    }
}

/// Drops members with anchors until `capacity` are left, each time from the middle of the largest
/// group with one term. Returns whether it dropped any.
fn thin_out(members: &mut Vec<Outline>, capacity: usize) -> bool {
    let is_anchored = |member: &Outline| member.ends.iter().any(|end| end.anchor != 0);
    let excess = members.iter().filter(|member| is_anchored(member)).count().saturating_sub(capacity);
    for _ in 0..excess {
        let anchored: Vec<usize> = (0..members.len()).filter(|&place| is_anchored(&members[place])).collect();
        let groups = anchored.chunk_by(|&one, &other| members[one].term == members[other].term);
        if let Some(group) = groups.max_by_key(|group| group.len()) {
            members.remove(group[group.len() / 2]);
        }
    }
    excess > 0
}
