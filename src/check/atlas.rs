//! Walks the determinised specification, for test generation.
//!
//! A class of observations is the set of states that the specification may then be in. The walk
//! finds a shortest way into each class and across each transition between classes, and the range of
//! times at which it can be taken.

use super::assertion::with_attempts;
use super::knowledge::Knowledge;
use super::timed::{Branch, Fate, Observer, Schedule, rebased};
use crate::eval::{Sampler, Term};
use crate::halt::Result;
use crate::machine::Numbering;
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::{Direction, TimedRelation};
use crate::time::{Bound, Constraint, Scale, Time, Zone};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::rc::Rc;

/// The event by which a class is left, and the class that it leads to.
type Exit = Option<(Label, usize)>;

const CAPACITY: usize = 64;
/// How many events stand for an offer that is too wide to list.
const SAMPLES: usize = 3;

pub struct Bearing<'b> {
    pub requirements: &'b [Requirement],
    pub relation: TimedRelation,
    /// How far inputs keep from every bound.
    pub margin: Time,
    /// A scenario. With one, the only visit is a shortest way to its end.
    pub goal: Option<Requirement>,
    pub most_visits: usize,
}

pub struct Atlas {
    pub visits: Vec<Visit>,
    /// Where the walk stopped short: the states whose transitions were not followed.
    pub frontier: Vec<Term>,
    /// Visits for which no times keep the margin.
    pub too_tight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Event(Label),
    Refusal(Label),
}

/// A time, and the leg whose timer sets it. Legs count from 1, and 0 is the start.
#[derive(Clone, Copy, Debug)]
pub struct Aim {
    pub time: Time,
    pub since: usize,
}

pub struct Leg {
    pub act: Act,
    pub aim: Aim,
}

/// After `lead`, a class is entered, or `event` is taken, at any time between two ends. A flag says
/// that an end is open.
pub struct Visit {
    pub lead: Vec<Leg>,
    pub event: Option<Label>,
    pub earliest: (Aim, bool),
    pub latest: Option<(Aim, bool)>,
}

/// With no `act`, time just goes on.
#[derive(Clone)]
struct Step {
    parent: Option<usize>,
    act: Option<Act>,
    branch: Rc<Branch>,
}

struct Walk<'w> {
    bearing: &'w Bearing<'w>,
    knowledge: Knowledge<'w>,
    scale: Scale,
    sampler: Sampler,
    refusals: Numbering,
    nodes: Vec<(Step, u32, Zone)>,
    zones: FxHashMap<u32, Vec<usize>>,
    classes: IndexSet<Vec<(usize, Term)>, FxBuildHasher>,
    /// The first step into each class, and across each transition (source, label, target).
    firsts: IndexMap<(usize, Exit), Step, FxBuildHasher>,
}

pub fn chart(machine: &mut Machine<'_>, bearing: &Bearing<'_>) -> Result<Atlas> {
    let followed: Vec<Requirement> = bearing.requirements.iter().chain(&bearing.goal).cloned().collect();
    let charted = with_attempts(|attempt| {
        attempt.scale.ticks(bearing.margin)?;
        let mut knowledge = Knowledge::new(&followed, bearing.relation, attempt.scale, CAPACITY);
        (knowledge.is_told_refusals, knowledge.goal) =
            (true, bearing.goal.as_ref().map(|_| bearing.requirements.len()));
        let (refusals, nodes, zones, classes, firsts) = Default::default();
        let sampler = Sampler::new(machine.program(), 0);
        Walk { bearing, knowledge, scale: attempt.scale, sampler, refusals, nodes, zones, classes, firsts }
            .run(machine)
    });
    charted.0
}

impl Walk<'_> {
    fn run(mut self, machine: &mut Machine<'_>) -> Result<Atlas> {
        self.refusals.number(&[]);
        self.take(machine, None, None)?;
        let mut atlas = Atlas { visits: Vec::new(), frontier: Vec::new(), too_tight: 0 };
        let mut next = 0;
        while next < self.nodes.len()
            && self.firsts.len().max(self.nodes.len() / 4) < self.bearing.most_visits
        {
            if self.is_at_goal(machine, next)?
                && let Some(visit) = self.visit(machine, &self.nodes[next].0, false)?
            {
                return Ok(Atlas { visits: vec![visit], ..atlas });
            }
            for act in self.acts(machine, next)? {
                self.take(machine, Some(next), act)?;
            }
            next += 1;
        }
        atlas.frontier = self.nodes[next..]
            .iter()
            .flat_map(|node| self.knowledge.terms(node.1))
            .map(|member| member.1)
            .collect();
        for ((_, transition), step) in self.firsts.iter().filter(|_| self.bearing.goal.is_none()) {
            match self.visit(machine, step, transition.is_some())? {
                Some(visit) => atlas.visits.push(visit),
                None => atlas.too_tight += 1,
            }
        }
        Ok(atlas)
    }

    /// A scenario is over when it can terminate, or has nothing more to do.
    fn is_at_goal(&self, machine: &mut Machine<'_>, node: usize) -> Result<bool> {
        for (_, term) in self
            .knowledge
            .terms(self.nodes[node].1)
            .iter()
            .filter(|member| Some(member.0) == self.knowledge.goal)
        {
            let behaviour = machine.behaviour(term)?;
            if (behaviour.edges.is_empty() && behaviour.open.is_empty())
                || behaviour.offers().any(|label| label == Label::DONE)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn acts(&mut self, machine: &mut Machine<'_>, node: usize) -> Result<Vec<Option<Act>>> {
        let (step, known, _) = &self.nodes[node];
        let (mut labels, mut waiting) = (IndexSet::<Label, FxBuildHasher>::default(), Vec::new());
        for (requirement, term) in self.knowledge.terms(*known) {
            let behaviour = machine.behaviour(&term)?;
            labels.extend(behaviour.offers());
            for open in behaviour.open.iter().flat_map(|open| [open; SAMPLES]) {
                labels.extend(
                    machine.eval.sample_event(open, &mut self.sampler)?.map(|event| machine.label(&event)),
                );
            }
            if Some(requirement) != self.knowledge.goal
                && behaviour.may_wait(self.bearing.relation.outputs_are_due())
            {
                waiting.push((requirement, behaviour.offers().collect::<FxHashSet<Label>>()));
            }
        }
        // A tester takes the outputs of an instant first, so it cannot send while one is due.
        let may_send =
            (0..self.bearing.requirements.len()).all(|index| waiting.iter().any(|state| state.0 == index));
        let (inputs, outputs): (Vec<Label>, Vec<Label>) =
            labels.into_iter().partition(|&label| machine.direction(label) != Some(Direction::Output));
        let inputs = if may_send { inputs } else { Vec::new() };
        // A refusal is news only where some states of a requirement offer the input and others do not.
        let is_telling = |input: &&Label| {
            waiting
                .windows(2)
                .any(|pair| pair[0].0 == pair[1].0 && pair[0].1.contains(input) != pair[1].1.contains(input))
        };
        let refusals = inputs
            .iter()
            .filter(is_telling)
            .filter(|_| self.bearing.relation != TimedRelation::Traces)
            .map(|&input| Some(Act::Refusal(input)));
        let goes_on = self.knowledge.is_cut_short(*known) || matches!(step.act, Some(Act::Refusal(_)));
        Ok(outputs
            .iter()
            .chain(&inputs)
            .map(|&label| Some(Act::Event(label)))
            .chain(refusals)
            .chain(goes_on.then_some(None))
            .collect())
    }

    fn take(&mut self, machine: &mut Machine<'_>, parent: Option<usize>, act: Option<Act>) -> Result<()> {
        let (known, zone) = parent
            .map_or((0, Zone::origin(0)), |parent| (self.nodes[parent].1, self.nodes[parent].2.clone()));
        let mut span = zone.select(&(1..=zone.clocks()).chain([0]).collect::<Vec<_>>());
        span.elapse();
        let since = span.clocks();
        let (label, refused) = match act {
            Some(Act::Event(label)) => (label, 0),
            Some(Act::Refusal(input)) => (Label::HIDDEN, self.refusals.number(&[input.0])),
            None => (Label::HIDDEN, 0),
        };
        let branches = self.knowledge.step(
            machine,
            known,
            label,
            Some(refused),
            &self.refusals,
            (since > 1).then(|| span.clone()),
        )?;
        for branch in branches.iter() {
            let Fate::Knows { known: next, anchors } = &branch.fate else { continue };
            let cell = branch.cell.as_ref().unwrap_or(&span);
            // A refusal is followed only just beyond its own instant.
            if refused != 0 && (cell.least(since) > 0 || !cell.admits(Constraint::lower(since, 0, true))) {
                continue;
            }
            let (step, class) = (
                Step { parent, act, branch: branch.clone() },
                self.classes.insert_full(self.knowledge.terms(*next)).0,
            );
            if label != Label::HIDDEN && cell.admits(Constraint::upper(since, 0, false)) {
                let source = self.classes.insert_full(self.knowledge.terms(known)).0;
                self.firsts.entry((source, Some((label, class)))).or_insert_with(|| step.clone());
            }
            self.firsts.entry((class, None)).or_insert_with(|| step.clone());
            let (zone, alike) = (rebased(cell, 0, anchors), self.zones.entry(*next).or_default());
            if !alike.iter().any(|&other| self.nodes[other].2.includes(&zone)) && label != Label::DONE {
                alike.push(self.nodes.len());
                self.nodes.push((step, *next, zone));
            }
        }
        Ok(())
    }

    /// The times for the way to `last`, and the range for its event or else for the end of its delay.
    fn visit(&self, machine: &Machine<'_>, last: &Step, of_event: bool) -> Result<Option<Visit>> {
        let mut path: Vec<&Step> =
            std::iter::successors(Some(last), |step| Some(&self.nodes[step.parent?].0)).collect();
        path.reverse();
        let (mut schedule, mut anchors) = (Schedule::default(), Vec::new());
        for (instant, step) in path.iter().enumerate() {
            schedule.follow(&mut anchors, &step.branch, instant);
            if matches!(step.act, Some(Act::Refusal(_))) {
                schedule.require(instant, instant + 1, Bound::below(0));
            }
        }
        let aimed = path.len() - usize::from(of_event);
        let is_sent = |instant: usize| match path.get(instant).and_then(|step| step.act) {
            Some(Act::Event(label)) => machine.direction(label) != Some(Direction::Output),
            Some(Act::Refusal(_)) => true,
            None => false,
        };
        let margin = self.scale.ticks(self.bearing.margin)?;
        for (later, earlier, bound) in &mut schedule.constraints {
            (*later, *earlier) = ((*later).min(aimed), (*earlier).min(aimed));
            if later != earlier && bound.ticks() != 0 && is_sent((*later).max(*earlier)) {
                *bound = bound.shifted(-margin);
            }
        }
        let Ok(times) = schedule.solve(aimed + 1, self.scale) else { return Ok(None) };
        let legs_up_to: Vec<usize> = path
            .iter()
            .scan(0, |legs, step| {
                Some(*legs + usize::from(step.act.is_some())).inspect(|&count| *legs = count)
            })
            .collect();
        let end = |instant: usize, upper: bool| -> Result<Option<(Aim, bool)>> {
            let mut tightest: Option<(Aim, bool)> = None;
            for &(later, earlier, bound) in &schedule.constraints {
                let (own, other, ticks) =
                    if upper { (later, earlier, bound.ticks()) } else { (earlier, later, -bound.ticks()) };
                if own != instant || other >= instant {
                    continue;
                }
                let found = (
                    Aim { time: times[other].plus(self.scale.time(ticks))?, since: legs_up_to[other] },
                    bound.is_strict(),
                );
                let rank = |(aim, strict): (Aim, bool)| {
                    (if upper { -aim.time } else { aim.time }, strict, aim.since)
                };
                tightest = tightest.into_iter().chain([found]).max_by_key(|&end| rank(end));
            }
            Ok(tightest)
        };
        let mut lead = Vec::new();
        for (instant, step) in path[..aimed].iter().enumerate() {
            if let Some(act) = step.act {
                lead.push(Leg {
                    act,
                    aim: Aim {
                        time: times[instant],
                        since: end(instant, false)?.map_or(0, |end| end.0.since),
                    },
                });
            }
        }
        let event =
            if let (Some(Act::Event(label)), true) = (last.act, of_event) { Some(label) } else { None };
        let earliest = end(aimed, false)?.unwrap_or((Aim { time: Time::ZERO, since: 0 }, false));
        Ok(Some(Visit { lead, event, earliest, latest: end(aimed, true)? }))
    }
}
