//! Follows one process through observations whose times and order may be in doubt.
//!
//! Observations wait in lanes. Order is kept within a lane, and each must be taken within its own
//! interval. A state is a configuration and a place in each lane; one extra clock tells the time.
//! [`Tracker::advance`] finds every way to reach a later instant.

use super::{Config, Pool, Stepper, Trail};
use crate::halt::{Halt, Result, Retry};
use crate::machine::{Edge, Label, Machine, Requirement};
use crate::syntax::{Direction, TimedRelation};
use crate::time::{Bound, Constraint, Scale, Time, Zone};
use crate::trace::Action;
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;
use std::collections::VecDeque;

/// Clock 1 of each zone reads the time since [`Tracker::now`].
pub(super) const TIME: usize = 1;
/// Outputs wait in even lanes, and inputs in odd ones. Connection 0 owns the first two.
pub(super) const FIRST_LANES: usize = 2;
/// A search for one advance that needs more states than this goes on in shorter advances.
const USUAL_EFFORT: usize = 2_048;

/// How many of each lane's waiting observations a state has taken.
pub(super) type Cursor = SmallVec<[u32; 4]>;

/// An action that fits no channel has no label.
pub(super) type Labelled = (Action, Option<Label>);

#[derive(Clone, Debug)]
pub(super) struct Pending {
    pub from: Time,
    pub to: Time,
    /// When it was sent or seen, as the trace has it.
    pub stamp: Time,
    pub kind: Kind,
    pub actions: SmallVec<[Labelled; 1]>,
    /// How many observations of the other lane, counted from the start of the run, come first.
    pub after: u64,
    /// The caller's number for it, such as its line.
    pub origin: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Happened,
    /// An input was turned down at some instant of the interval.
    TurnedDown,
    /// Refused from the start of the interval, for some positive time.
    Refusing,
}

#[derive(Clone)]
pub(super) struct Tracker {
    pub requirement: Requirement,
    pub relation: TimedRelation,
    pub scale: Scale,
    pub now: Time,
    /// Where the present search ends.
    stop: Time,
    pub states: Vec<(Cursor, Config)>,
    pub lanes: Vec<VecDeque<Pending>>,
    /// The connection that last used each lane.
    owners: Vec<u32>,
    /// How many observations have left each lane.
    pub passed: Vec<u64>,
    /// Sets that are refused from now until the given time.
    pub refusals: Vec<(Time, Vec<Labelled>)>,
    /// Whether outputs that were never reported may come, once the reported ones are taken.
    pub outputs_unseen: bool,
    /// Whether an input that is not specified ends the judging, instead of being a fault.
    pub excuses_inputs: bool,
    /// The first input found to land where it is not specified.
    pub unspecified: Option<Pending>,
    pub furthest: Furthest,
    /// The most states that one advance may visit.
    pub most_effort: usize,
    pub keeps_trails: bool,
}

/// The states just after the last event of the longest explanation, from which a failure is told.
#[derive(Clone)]
pub(super) struct Furthest {
    pub taken: Vec<u64>,
    pub event: Option<Pending>,
    /// Their time clocks read zero.
    pub configs: Vec<Config>,
}

impl Tracker {
    /// The process starts at some time from `from` to `to`.
    pub fn new(
        machine: &mut Machine<'_>,
        requirement: Requirement,
        relation: TimedRelation,
        from: Time,
        to: Time,
    ) -> Result<Tracker> {
        let doubt = to.minus(from)?;
        let mut scale = Scale::SECONDS;
        scale.refine(doubt.denom())?;
        let mut instants = Zone::origin(1);
        instants.elapse();
        let instants = instants
            .with(Constraint::upper(TIME, scale.ticks(doubt)?, false))
            .expect("the start is not before itself");
        let start = Stepper { machine, scale, references: 1 }.begin(&requirement.start, &instants)?;
        Ok(Tracker {
            furthest: Furthest {
                configs: vec![Config { zone: Zone::origin(start.zone.clocks()), ..start.clone() }],
                taken: vec![0; FIRST_LANES],
                event: None,
            },
            states: vec![(smallvec![0; FIRST_LANES], start)],
            requirement,
            relation,
            scale,
            now: from,
            stop: from,
            lanes: vec![VecDeque::new(); FIRST_LANES],
            owners: vec![0; FIRST_LANES],
            passed: vec![0; FIRST_LANES],
            refusals: Vec::new(),
            outputs_unseen: false,
            excuses_inputs: relation == TimedRelation::Ioco,
            unspecified: None,
            most_effort: usize::MAX,
            keeps_trails: false,
        })
    }

    /// The lane in which an observation waits. An empty one serves any connection.
    pub fn lane(&mut self, connection: u32, is_input: bool) -> usize {
        let side = usize::from(is_input);
        if connection == 0 {
            return side;
        }
        let others = (FIRST_LANES + side..self.lanes.len()).step_by(2);
        let own = others.clone().find(|&lane| self.owners[lane] == connection);
        let lane = own
            .or_else(|| others.clone().find(|&lane| self.lanes[lane].is_empty()))
            .unwrap_or(self.lanes.len() + side);
        if lane >= self.lanes.len() {
            let count = self.lanes.len() + 2;
            self.lanes.resize(count, VecDeque::new());
            self.owners.resize(count, 0);
            self.passed.resize(count, 0);
            self.furthest.taken.resize(count, 0);
            self.states.iter_mut().for_each(|state| state.0.resize(count, 0));
        }
        self.owners[lane] = connection;
        lane
    }

    /// The next observation of each lane, for a state with this cursor.
    pub fn heads<'t>(&'t self, cursor: &'t Cursor) -> impl Iterator<Item = &'t Pending> + Clone {
        self.lanes.iter().zip(cursor).filter_map(|(lane, &taken)| lane.get(taken as usize))
    }

    pub fn stepper<'m, 'p>(&self, machine: &'m mut Machine<'p>) -> Stepper<'m, 'p> {
        Stepper { machine, scale: self.scale, references: 1 }
    }

    /// Runs `work`, refining the scale whenever it meets a time that does not fit.
    pub fn rescaling<T>(&mut self, mut work: impl FnMut(&mut Tracker) -> Result<T>) -> Result<T> {
        loop {
            match work(self) {
                Err(halt) => match halt.retry() {
                    Some(Retry::Scale(denominator)) => {
                        let factor = self.scale.refine(denominator)?;
                        let mut configs = self
                            .states
                            .iter_mut()
                            .map(|state| &mut state.1)
                            .chain(&mut self.furthest.configs);
                        configs.try_for_each(|config| config.zone.refine(factor))?;
                    }
                    _ => return Err(halt),
                },
                done => return done,
            }
        }
    }

    /// Keeps the states that can be at `horizon`. All that may have happened before it must be in
    /// the lanes. Where `settled`, nothing still to come can precede what happened by then.
    pub fn advance(
        &mut self,
        machine: &mut Machine<'_>,
        pool: &mut Pool<Cursor>,
        horizon: Time,
        settled: bool,
    ) -> Result<()> {
        let (mut stride, mut effort) = (None::<Time>, USUAL_EFFORT + 8 * self.states.len());
        while !self.states.is_empty() && horizon >= self.now {
            self.refusals.retain(|refusal| refusal.0 > self.now);
            let mut stop = self.refusals.iter().map(|refusal| refusal.0).fold(horizon, Time::min);
            if let Some(stride) = stride {
                stop = stop.min(self.now.plus(stride)?);
            }
            let before = stride.is_some().then(|| self.states.clone());
            let reached = self.rescaling(|this| this.search(machine, pool, stop, effort))?;
            match reached {
                Some(reached) if reached > Time::ZERO && self.now.plus(reached)? < stop => {
                    stride = Some(reached)
                }
                Some(_) if effort >= self.most_effort => {
                    return Err(Halt::limit("the process may be in too many states to follow"));
                }
                Some(_) => effort = effort.saturating_mul(8),
                None => {
                    let length = stop.minus(self.now)?;
                    self.keep_survivors(pool, self.scale.ticks(length)?, stop, settled && stop == horizon);
                    if stop == horizon {
                        break;
                    }
                    if before.is_some_and(|before| self.is_idle_in(&before)) {
                        let next = self
                            .lanes
                            .iter()
                            .filter_map(|lane| lane.front())
                            .map(|pending| pending.from)
                            .fold(horizon, Time::min);
                        self.now =
                            self.now.plus(next.minus(self.now)?.round_down(length)?.max(Time::ZERO))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether a stride of hidden steps has led back to the same states, as more of them would.
    fn is_idle_in(&self, before: &[(Cursor, Config)]) -> bool {
        let is_among = |states: &[(Cursor, Config)], (cursor, config): &(Cursor, Config)| {
            states.iter().any(|(other, known)| {
                other == cursor && known.term == config.term && known.zone == config.zone
            })
        };
        self.refusals.is_empty()
            && before.len() == self.states.len()
            && self.states.iter().all(|state| is_among(before, state))
    }

    /// Fills the pool with the states up to `stop`. If that takes more than `effort` of them,
    /// returns a shorter delay that may do.
    fn search(
        &mut self,
        machine: &mut Machine<'_>,
        pool: &mut Pool<Cursor>,
        stop: Time,
        effort: usize,
    ) -> Result<Option<Time>> {
        self.stop = stop;
        let length = stop.minus(self.now)?;
        if !self.scale.spans(length) {
            return Ok(Some(self.scale.time(Bound::MOST_TICKS)));
        }
        let mut stepper = self.stepper(machine);
        let end = Constraint::upper(TIME, self.scale.ticks(length)?, false);
        pool.clear();
        for (cursor, config) in &self.states {
            // A start that is still in doubt waits for a later advance.
            if let Some(zone) = config.zone.with(end.negated()) {
                pool.insert(cursor.clone(), Config { zone, ..config.clone() });
            }
            self.arrive(&mut stepper, pool, cursor, config.clone(), end)?;
        }
        while let Some((cursor, mut config)) = pool.take() {
            if pool.effort() > effort {
                let latest = config.zone.get(TIME, 0).min(end.bound).ticks();
                return Ok(Some(self.scale.time(latest / 2)));
            }
            if !config.zone.constrain(end) {
                continue;
            }
            if self.relation.outputs_are_due() {
                stepper.machine.require_directions(&config.behaviour)?;
            }
            // On another connection, one may even precede those that were reported.
            let unseen = self.outputs_unseen
                && (self.lanes.len() > FIRST_LANES || cursor[0] as usize == self.lanes[0].len());
            for edge in if unseen { &config.behaviour.edges } else { config.behaviour.hidden() } {
                if (edge.label == Label::HIDDEN
                    || stepper.machine.direction(edge.label) == Some(Direction::Output))
                    && let Some(next) = self.follow(&mut stepper, &config, edge)?
                {
                    self.arrive(&mut stepper, pool, &cursor, next, end)?;
                }
            }
            for lane in 0..self.lanes.len() {
                self.take_pending(&mut stepper, pool, &cursor, lane, &config, end)?;
            }
        }
        Ok(None)
    }

    #[inline]
    fn follow(&self, stepper: &mut Stepper<'_, '_>, config: &Config, edge: &Edge) -> Result<Option<Config>> {
        let mut next = stepper.fire(&config.zone, edge)?;
        if let Some(next) = next.as_mut().filter(|_| self.keeps_trails) {
            next.trail = Trail::after(config, edge, self.scale);
        }
        Ok(next)
    }

    fn offset(&self, time: Time) -> Result<i64> {
        self.scale.ticks(time.minus(self.now)?)
    }

    /// Adds a state that a step has just led to, with the delays that may follow.
    fn arrive(
        &self,
        stepper: &mut Stepper<'_, '_>,
        pool: &mut Pool<Cursor>,
        cursor: &Cursor,
        mut config: Config,
        end: Constraint,
    ) -> Result<()> {
        let heads = self.heads(cursor);
        let refused = heads.clone().filter(|head| head.kind == Kind::Refusing).flat_map(|head| &head.actions);
        let mut may_wait = config.behaviour.may_wait(self.relation.outputs_are_due());
        for (_, label) in refused.chain(self.refusals.iter().flat_map(|refusal| &refusal.1)) {
            may_wait = may_wait && !offers(stepper.machine, &config, *label)?;
        }
        if !config.zone.constrain(end) {
            return Ok(());
        }
        if may_wait {
            stepper.wait(&mut config)?;
        }
        let mut latest = end;
        if let Some(deadline) = heads.map(|head| head.to).min().filter(|&to| to < self.stop) {
            latest = Constraint::upper(TIME, self.offset(deadline)?, false);
        }
        if config.zone.constrain(latest) { pool.add(stepper, cursor, config) } else { Ok(()) }
    }

    fn take_pending(
        &mut self,
        stepper: &mut Stepper<'_, '_>,
        pool: &mut Pool<Cursor>,
        cursor: &Cursor,
        lane: usize,
        config: &Config,
        end: Constraint,
    ) -> Result<()> {
        let Some(pending) = self.lanes[lane].get(cursor[lane] as usize) else { return Ok(()) };
        let other = lane ^ 1;

        if self.passed[other] + u64::from(cursor[other]) < pending.after || pending.from > self.stop {
            return Ok(());
        }
        let label = pending.actions.first().and_then(|action| action.1);
        let edges = label
            .filter(|_| pending.kind == Kind::Happened)
            .map(|label| stepper.machine.edges_on(&config.term, label));
        // Most states do not offer the output that is next, and need no zone to show it.
        if lane.is_multiple_of(2) && matches!(&edges, Some(Ok(edges)) if edges.is_empty()) {
            return Ok(());
        }
        let start = Constraint::lower(
            TIME,
            if pending.from < self.now { -1 } else { self.offset(pending.from)? },
            pending.kind == Kind::Refusing,
        );
        let mut here = Cow::Borrowed(config);
        if !config.zone.admits(start) || !(config.zone.implies(start) || here.to_mut().zone.constrain(start))
        {
            return Ok(());
        }
        let next_cursor = &mut Cursor::from_slice(cursor);
        next_cursor[lane] += 1;
        match (pending.kind, edges) {
            (Kind::Refusing, _) => self.arrive(stepper, pool, next_cursor, here.into_owned(), end),
            (Kind::TurnedDown, _) => {
                // A refusal that an output follows at once does not count, and here that cannot be told.
                let mut fits = !here.behaviour.urgent;
                for (_, label) in &pending.actions {
                    fits = fits && (here.behaviour.output_due || !offers(stepper.machine, &here, *label)?);
                }
                if fits { self.arrive(stepper, pool, next_cursor, here.into_owned(), end) } else { Ok(()) }
            }
            (Kind::Happened, None) => Ok(()),
            (Kind::Happened, Some(edges)) => {
                let edges = edges?;
                if edges.is_empty()
                    && lane % 2 == 1
                    && self.excuses_inputs
                    && stepper.while_stable(&here)?.is_some()
                {
                    self.unspecified.get_or_insert_with(|| pending.clone());
                }
                for edge in edges.iter() {
                    if let Some(next) = self.follow(stepper, &here, edge)? {
                        self.note_progress(next_cursor, lane, &next);
                        self.arrive(stepper, pool, next_cursor, next, end)?;
                    }
                }
                Ok(())
            }
        }
    }

    fn note_progress(&mut self, cursor: &Cursor, lane: usize, config: &Config) {
        let taken = self.passed.iter().zip(cursor).map(|(passed, &taken)| passed + u64::from(taken));
        let furthest = &mut self.furthest;
        if taken.clone().sum::<u64>() > furthest.taken.iter().sum() {
            furthest.taken.clear();
            furthest.taken.extend(taken.clone());
            furthest.event = Some(self.lanes[lane][cursor[lane] as usize - 1].clone());
            furthest.configs.clear();
        }
        let same_event = furthest
            .event
            .as_ref()
            .is_some_and(|event| event.origin == self.lanes[lane][cursor[lane] as usize - 1].origin);
        if taken.eq(furthest.taken.iter().copied()) && same_event && furthest.configs.len() < USUAL_EFFORT {
            let sources: SmallVec<[usize; 8]> =
                [0].into_iter().chain(TIME + 1..=config.zone.clocks()).collect();
            furthest.configs.push(Config {
                term: config.term.clone(),
                behaviour: config.behaviour.clone(),
                zone: config.zone.select(&sources),
                trail: Trail::default(),
            });
        }
    }

    fn keep_survivors(&mut self, pool: &mut Pool<Cursor>, length: i64, stop: Time, settled: bool) {
        self.states.clear();
        for (cursor, mut config) in pool.drain() {
            if !(settled && self.heads(&cursor).any(|head| head.to <= stop))
                && config.zone.constrain(Constraint::lower(TIME, length, false))
            {
                config.zone.shift(TIME, -length);
                self.states.push((cursor, config));
            }
        }
        // Two states of different terms, the usual case in a window, cannot be joined.
        if self.states.len() > 1 && !matches!(&self.states[..], [one, other] if one.1.term != other.1.term) {
            self.states.drain(..).for_each(|(cursor, config)| pool.insert(cursor, config));
            self.states.extend(pool.drain());
        }
        self.now = stop;
        for lane in 0..self.lanes.len() {
            let gone = self.states.iter().map(|state| state.0[lane]).min().unwrap_or(0);
            self.states.iter_mut().for_each(|state| state.0[lane] -= gone);
            self.lanes[lane].drain(..gone as usize);
            self.passed[lane] += u64::from(gone);
        }
    }

    /// Mends what [`Machine::collect`] made stale.
    pub fn refresh(&mut self, machine: &mut Machine<'_>) -> Result<()> {
        for config in self.states.iter_mut().map(|state| &mut state.1).chain(&mut self.furthest.configs) {
            config.behaviour = machine.behaviour(&config.term)?;
        }
        let waiting = self.lanes.iter_mut().flatten().flat_map(|pending| &mut pending.actions);
        for (action, label) in waiting.chain(self.refusals.iter_mut().flat_map(|refusal| &mut refusal.1)) {
            *label = action.label(machine);
        }
        Ok(())
    }
}

fn offers(machine: &mut Machine<'_>, config: &Config, label: Option<Label>) -> Result<bool> {
    label.map_or(Ok(false), |label| Ok(!machine.edges_on(&config.term, label)?.is_empty()))
}
