//! A network as one timed automaton, whose clocks are those running in its components, in order.

use crate::check::assertion::Attempt;
use crate::eval::Term;
use crate::halt::Result;
use crate::machine::Numbering;
use crate::machine::slot;
use crate::machine::{Detail, Edge, Label, Machine, Network, Part, Scratch};
use crate::syntax::{Direction, TimedRelation};
use crate::time::{Bound, Constraint, Scale, Zone};
use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub label: Label,
    pub parts: SmallVec<[Part; 2]>,
}

/// What a discrete state says about time.
#[derive(Clone, Copy)]
pub struct Location {
    pub clocks: usize,
    /// A hidden step is due, whatever the clocks read.
    pub urgent: bool,
    pub may_wait: bool,
    /// Its number in [`Automaton::offers`].
    pub offers: u32,
}

/// What a move asks of the clocks, and does to them.
#[derive(Default)]
pub struct Effect {
    pub guards: SmallVec<[Constraint; 2]>,
    /// As for [`Zone::select`].
    pub sources: SmallVec<[usize; 16]>,
}

/// A clock's constants in ticks, with -1 for none.
#[derive(Clone, Copy)]
struct Scaled {
    limit: Bound,
    is_timer: bool,
    lower: i64,
    upper: i64,
}

pub struct Automaton {
    pub network: Network,
    pub scale: Scale,
    pub states: Numbering,
    /// Sorted sets of labels.
    pub offers: Numbering,
    outputs_are_due: bool,
    locations: Vec<Option<Location>>,
    /// By component and state.
    scaled: Vec<Vec<Option<Box<[Scaled]>>>>,
    /// If not, every location has offers number 0.
    pub sees_offers: bool,
    room: Room,
}

#[derive(Default)]
struct Room {
    scratch: Scratch,
    offers: Vec<u32>,
}

impl Automaton {
    /// State 0 is the first. One that `reduces` keeps only what `relation` observes.
    pub fn new(
        machine: &mut Machine<'_>,
        attempt: &Attempt,
        term: &Term,
        relation: TimedRelation,
        reduces: bool,
    ) -> Result<Automaton> {
        let detail = match relation {
            _ if !(reduces && machine.eval.budget.limits().reduces) => Detail::Full,
            TimedRelation::Traces => Detail::Traces,
            _ => Detail::Observations,
        };
        let network = attempt.network(machine, term, detail)?;
        let outputs_are_due = relation.outputs_are_due();
        let (mut states, mut offers, locations, room): (Numbering, Numbering, _, _) = Default::default();
        let sees_offers = relation != TimedRelation::Traces;
        offers.number(&[]);
        states.number(&network.start());
        let scaled = vec![Vec::new(); network.width()];
        Ok(Automaton {
            network,
            scale: attempt.scale,
            states,
            offers,
            outputs_are_due,
            locations,
            scaled,
            sees_offers,
            room,
        })
    }

    /// Must come before anything else is asked about a state.
    pub fn location(&mut self, machine: &mut Machine<'_>, state: u32) -> Result<Location> {
        if let Some(known) = *slot(&mut self.locations, state) {
            return Ok(known);
        }
        let locals = self.states.get(state);
        let (urgent, may_wait) =
            survey(&mut self.network, machine, locals, self.outputs_are_due, &mut self.room)?;
        let mut clocks = 0;
        for (component, &local) in locals.iter().enumerate() {
            let own = &self.network.behaviour(locals, component).clocks;
            clocks += own.len();
            if slot(&mut self.scaled[component], local).is_none() {
                let ticks = |time: Option<_>| time.map_or(Ok(-1), |time| self.scale.ticks(time));
                let scaled = own.iter().map(|clock| {
                    let limit = clock
                        .limit
                        .map_or(Ok(Bound::NONE), |limit| self.scale.ticks(limit).map(Bound::at_most))?;
                    Ok(Scaled {
                        limit,
                        is_timer: clock.is_timer,
                        lower: ticks(clock.lower)?,
                        upper: ticks(clock.upper)?,
                    })
                });
                self.scaled[component][local as usize] = Some(scaled.collect::<Result<_>>()?);
            }
        }
        let offers = &mut self.room.offers;
        offers.sort_unstable();
        offers.dedup();
        let location = Location {
            clocks,
            urgent,
            may_wait,
            offers: if self.sees_offers { self.offers.number(offers) } else { 0 },
        };
        self.locations[state as usize] = Some(location);
        Ok(location)
    }

    pub fn moves(&mut self, machine: &mut Machine<'_>, state: u32) -> Result<Vec<Move>> {
        let locals = self.states.get(state);
        self.network.prepare(machine, locals)?;
        let mut moves = Vec::with_capacity(16);
        self.network.moves.for_each(locals, &mut self.room.scratch, |label, parts| {
            moves.push(Move { label, parts: SmallVec::from_slice(parts) })
        });
        let is_joined = |step: &Move| self.joined_timer(locals, step).is_some();
        if moves.iter().any(is_joined) {
            // The step of a timer that was joined to its sequels is left out where time could not pass after it.
            let (mut is_urgent, mut hurried) = (false, SmallVec::<[u32; 32]>::new());
            let is_due = |step: &&Move| {
                step.label == Label::HIDDEN
                    || (self.outputs_are_due && machine.direction(step.label) == Some(Direction::Output))
            };
            for step in moves.iter().filter(is_due) {
                let mut waiting = step.parts.iter().filter(|&&part| self.network.waits(part));
                match (waiting.next(), waiting.next()) {
                    (None, _) => is_urgent = true,
                    (Some(&only), None)
                        if self.network.edge(locals, only).is_some_and(|edge| !edge.timed) =>
                    {
                        hurried.push(only.component)
                    }
                    _ => {}
                }
            }
            moves.retain(|step| {
                !(is_joined(step) && (is_urgent || hurried.contains(&step.parts[0].component)))
            });
        }
        Ok(moves)
    }

    /// For an observer that sees neither time nor offers. A timer that was joined to its sequels, and
    /// whose sequels are blocked, runs out on its own only so that more time can pass. Its step is
    /// left out if `zone` has all the readings that this could add. Each of those is simulated by a
    /// real one, from which the timer can still run out, so the node stands for the states after it too.
    pub fn spare_blocked_timers(&self, state: u32, zone: &Zone, moves: &mut Vec<Move>) {
        let locals = self.states.get(state);
        // `moves` has left out those whose sequels could follow.
        let is_blocked = |step: &Move| {
            self.joined_timer(locals, step)
                .is_some_and(|edge| edge.carry().is_empty() && edge.guards().iter().all(|guard| !guard.upper))
        };
        let blocked: SmallVec<[u32; 32]> =
            moves.iter().filter(|step| is_blocked(step)).map(|step| step.parts[0].component).collect();
        // With no other move, a deadlock lies behind them.
        if blocked.is_empty() || blocked.len() == moves.len() {
            return;
        }
        let owners: SmallVec<[usize; 32]> = self.clock_owners(state).collect();
        let others: SmallVec<[_; 16]> =
            self.limits(state).filter(|limit| !blocked.contains(&(owners[limit.left - 1] as u32))).collect();
        let mut later = zone.clone();
        if others.iter().all(|&limit| later.constrain(limit)) {
            later.elapse_within(&others);
            if zone.includes(&later) {
                moves.retain(|step| !is_blocked(step));
            }
        }
    }

    /// The edge of a move that is the step of a timer alone, if that was also joined to its sequels.
    fn joined_timer(&self, locals: &[u32], step: &Move) -> Option<&Edge> {
        let part = step.parts[0];
        let edge = (step.label == Label::HIDDEN && self.network.waits(part))
            .then(|| self.network.edge(locals, part))?;
        edge.filter(|edge| edge.timed && edge.is_early())
    }

    pub fn may_be_instant(&self, state: u32, step: &Move) -> bool {
        let (locals, part) = (self.states.get(state), step.parts[0]);
        self.network
            .edge(locals, part)
            .is_none_or(|edge| self.network.behaviour(locals, part.component as usize).may_be_instant(edge))
    }

    pub fn effect(&self, state: u32, step: &Move) -> Result<Effect> {
        let (locals, mut effect, mut offset) = (self.states.get(state), Effect::default(), 0);
        for component in 0..locals.len() {
            let clocks =
                self.scaled[component][locals[component] as usize].as_deref().map_or(0, <[Scaled]>::len);
            match step
                .parts
                .iter()
                .find(|part| part.component as usize == component)
                .map(|&part| self.network.edge(locals, part))
            {
                None => (offset..offset + clocks).for_each(|clock| effect.sources.push(clock + 1)),
                Some(None) => {}
                Some(Some(edge)) => {
                    for guard in edge.guards() {
                        effect.guards.push(guard.constraint(self.scale, offset)?);
                    }
                    effect.sources.extend(edge.carry().iter().map(|carry| carry.source(offset)));
                }
            }
            offset += clocks;
        }
        Ok(effect)
    }

    pub fn target(&mut self, state: u32, step: &Move) -> u32 {
        let mut locals: SmallVec<[u32; 32]> = SmallVec::from_slice(self.states.get(state));
        Part::apply_all(&step.parts, &mut locals);
        self.states.number(&locals)
    }

    /// Takes a move from the part of `zone` that allows it. Clocks after the automaton's own stay.
    pub fn fire(
        &mut self,
        machine: &mut Machine<'_>,
        state: u32,
        zone: &Zone,
        step: &Move,
    ) -> Result<Option<(u32, Zone)>> {
        let Effect { guards, mut sources } = self.effect(state, step)?;
        if !guards.iter().all(|&guard| zone.admits(guard)) {
            return Ok(None);
        }
        let mut allowed = None;
        for &guard in guards.iter().filter(|&&guard| !zone.implies(guard)) {
            let Some(part) = allowed.as_ref().unwrap_or(zone).with(guard) else { return Ok(None) };
            allowed = Some(part);
        }
        sources.extend(self.location(machine, state)?.clocks + 1..=zone.clocks());
        let (target, mut zone) =
            (self.target(state, step), allowed.as_ref().unwrap_or(zone).select(&sources));
        self.location(machine, target)?;
        Ok(self.limits(target).all(|limit| zone.constrain(limit)).then_some((target, zone)))
    }

    /// Lets time pass, if it may.
    pub fn wait(&self, state: u32, location: Location, zone: &mut Zone) {
        if location.may_wait {
            let mut limits = SmallVec::<[_; 16]>::new();
            self.limits(state).for_each(|limit| limits.push(limit));
            // An extrapolated zone may have lost them.
            let holds = limits.iter().all(|&limit| zone.constrain(limit));
            debug_assert!(holds, "the limits held before the delay");
            zone.elapse_within(&limits);
        }
    }

    /// The component of each clock.
    pub fn clock_owners(&self, state: u32) -> impl Iterator<Item = usize> + '_ {
        let locals = self.states.get(state);
        (0..locals.len())
            .flat_map(|owner| std::iter::repeat_n(owner, self.network.behaviour(locals, owner).clocks.len()))
    }

    pub fn limits(&self, state: u32) -> impl Iterator<Item = Constraint> + '_ {
        let limited = self.clocks(state).enumerate().filter(|(_, clock)| clock.limit.is_finite());
        limited.map(|(index, clock)| Constraint::new(index + 1, 0, clock.limit))
    }

    /// The constraints under which no timer is due.
    pub fn before_timers(&self, state: u32) -> impl Iterator<Item = Constraint> + '_ {
        let timers =
            self.clocks(state).enumerate().filter(|(_, clock)| clock.is_timer && clock.limit.is_finite());
        timers.map(|(index, clock)| Constraint::upper(index + 1, clock.limit.ticks(), true))
    }

    /// A `faithful` zone gains only readings that behave exactly like one that it had.
    pub fn extrapolate(&self, state: u32, zone: &mut Zone, faithful: bool) {
        let bounds = self.clocks(state).map(|clock| match faithful {
            true => (clock.lower.max(clock.upper), clock.lower.max(clock.upper)),
            false => (clock.lower, clock.upper),
        });
        zone.extrapolate(&bounds.collect::<SmallVec<[_; 16]>>());
    }

    fn clocks(&self, state: u32) -> impl Iterator<Item = &Scaled> {
        self.states
            .get(state)
            .iter()
            .zip(&self.scaled)
            .flat_map(|(&local, scaled)| scaled[local as usize].as_deref().unwrap_or_default())
    }
}

/// Whether a hidden step is due in a state, and whether time may pass. Its offers are left in `room`.
fn survey(
    network: &mut Network,
    machine: &mut Machine<'_>,
    locals: &[u32],
    outputs_are_due: bool,
    room: &mut Room,
) -> Result<(bool, bool)> {
    network.prepare(machine, locals)?;
    room.offers.clear();
    let (mut urgent, mut output_due) = (false, false);
    network.moves.for_each(locals, &mut room.scratch, |label, parts| {
        if parts.iter().all(|&part| !network.waits(part)) {
            urgent |= label == Label::HIDDEN;
            room.offers.extend((label != Label::HIDDEN).then_some(label.0));
        }
    });
    if outputs_are_due {
        for channel in room.offers.iter().map(|&label| machine.channel(Label(label))) {
            output_due |= channel
                .map_or(Ok(Direction::Output), |channel| machine.require_direction(channel))?
                == Direction::Output;
        }
        // Terms for `within` and `ALL` have their own say, and are then the only component.
        if !network.is_split() {
            output_due = network.behaviour(locals, 0).output_due;
        }
    }
    Ok((urgent, !urgent && !output_due))
}
