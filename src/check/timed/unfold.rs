//! Writes a process out as one automaton, for other tools.

use super::audit::reachable;
use super::automaton::Automaton;
use crate::check::assertion::with_attempts;
use crate::eval::{Term, Value};
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::syntax::TimedRelation;
use crate::time::{Constraint, Scale};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// A timed automaton whose clocks are only ever reset. Place 0 is the first.
pub struct TimedGraph {
    pub places: Vec<Place>,
    /// Numbered from 1 in constraints.
    pub clocks: usize,
    pub scale: Scale,
    /// Its own labels, and others that a user may ask about, such as every channel with no fields.
    pub labels: Vec<Label>,
}

#[derive(Default)]
pub struct Place {
    pub limits: Vec<Constraint>,
    pub stops_time: bool,
    pub is_terminated: bool,
    /// False for the target of a step whose guard never holds. It has no steps of its own here.
    pub is_reachable: bool,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub label: Label,
    pub target: usize,
    pub guards: Vec<Constraint>,
    pub resets: Vec<usize>,
    /// It is a timer running out.
    pub is_timed: bool,
}

pub fn timed_graph(machine: &mut Machine<'_>, process: &Term, outputs_are_due: bool) -> Result<TimedGraph> {
    let unfolded = with_attempts(|attempt| {
        let automaton =
            Automaton::new(machine, attempt, process, TimedRelation::finest(outputs_are_due), false)?;
        let (automaton, states) = reachable(machine, automaton)?;
        Unfolder {
            automaton,
            reached: states.into_iter().collect(),
            places: IndexSet::default(),
            names: IndexSet::default(),
        }
        .unfold(machine)
    });
    unfolded.0
}

/// The automaton's clocks move up and down as timers start and stop, and other tools cannot copy
/// one clock to another. So a place is a state together with a name for each of its clocks.
struct Unfolder {
    automaton: Automaton,
    reached: FxHashSet<u32>,
    /// `None` after termination.
    places: IndexSet<Option<(u32, Vec<usize>)>, FxBuildHasher>,
    /// Each component has names of its own, so that they do not multiply the places.
    names: IndexSet<(usize, usize), FxBuildHasher>,
}

impl Unfolder {
    fn unfold(mut self, machine: &mut Machine<'_>) -> Result<TimedGraph> {
        let fresh = vec![None; self.automaton.location(machine, 0)?.clocks];
        let first = self.name_clocks(0, &fresh);
        self.places.insert(Some((0, first)));
        let mut places = Vec::new();
        while let Some(place) = self.places.get_index(places.len()).cloned() {
            machine.eval.budget.tick()?;
            places.push(match place {
                Some((state, names)) if self.reached.contains(&state) => {
                    self.place(machine, state, &names)?
                }
                other => Place {
                    is_terminated: other.is_none(),
                    is_reachable: other.is_none(),
                    ..Place::default()
                },
            });
        }
        let program = machine.program();
        let plain = program.channels().filter(|&channel| program.tag(channel).fields.is_none());
        let labels = plain
            .map(|channel| machine.label(&Value::Tag(channel)))
            .chain(self.automaton.network.labels())
            .collect();
        Ok(TimedGraph { labels, places, clocks: self.names.len(), scale: self.automaton.scale })
    }

    fn place(&mut self, machine: &mut Machine<'_>, state: u32, names: &[usize]) -> Result<Place> {
        let name = |clock: usize| clock.checked_sub(1).map(|index| names[index]);
        let renamed =
            |c: Constraint| Constraint::new(name(c.left).unwrap_or(0), name(c.right).unwrap_or(0), c.bound);
        let mut steps = Vec::new();
        let stops_time = !self.automaton.location(machine, state)?.may_wait;
        for step in self.automaton.moves(machine, state)? {
            let (effect, target) =
                (self.automaton.effect(state, &step)?, self.automaton.target(state, &step));
            let kept: Vec<Option<usize>> = effect.sources.iter().map(|&source| name(source)).collect();
            let next =
                if self.reached.contains(&target) { self.name_clocks(target, &kept) } else { Vec::new() };
            let resets =
                next.iter().zip(&kept).filter(|(_, kept)| kept.is_none()).map(|(&name, _)| name).collect();
            let target = self.places.insert_full((step.label != Label::DONE).then_some((target, next))).0;
            steps.push(Step {
                is_timed: self.automaton.network.waits(step.parts[0]),
                label: step.label,
                target,
                guards: effect.guards.into_iter().map(renamed).collect(),
                resets,
            });
        }
        Ok(Place {
            limits: self.automaton.limits(state).map(renamed).collect(),
            stops_time,
            is_terminated: false,
            is_reachable: true,
            steps,
        })
    }

    /// Gives each fresh clock the first name that its component has free.
    fn name_clocks(&mut self, state: u32, kept: &[Option<usize>]) -> Vec<usize> {
        let owners = self.automaton.clock_owners(state);
        let mut names: Vec<usize> = Vec::new();
        for (owner, known) in owners.zip(kept) {
            let mut candidates = (0..).map(|number| self.names.insert_full((owner, number)).0 + 1);
            names.extend(
                known.or_else(|| {
                    candidates.find(|name| !names.contains(name) && !kept.contains(&Some(*name)))
                }),
            );
        }
        names
    }
}
