//! What a process will offer, and when, if nothing is observed.

use super::tracker::{TIME, Tracker};
use super::{Config, Pool};
use crate::eval::{Interval, Open, Value};
use crate::halt::{Problem, Result, Span};
use crate::machine::{Behaviour, Label, Machine};
use crate::syntax::Direction;
use crate::time::{Bound, Constraint, Scale, Time, Zone};
use crate::typing::Tag;

/// A hidden loop has no end, so a forecast stops after this many states.
const MOST_STATES: usize = 400;
/// Up to here it does not look for a loop.
const FEW_STATES: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Offered {
    Listed(Label),
    Open(Open),
}

#[derive(Debug)]
pub struct Forecast {
    /// Each state that the process may pass through, and when it may be there.
    pub stays: Vec<(Config, Interval)>,
    /// The latest time until which it can stay silent, if there is one.
    pub deadline: Option<Time>,
    /// False where hidden steps go on beyond what was explored.
    pub complete: bool,
    /// The times at which an event starts to lead somewhere else, as `a@u` makes it.
    cuts: Vec<Time>,
    scale: Scale,
    /// The time at which the time clock of the zones reads zero.
    origin: Time,
}

impl Forecast {
    /// The times at which something changes.
    pub fn bounds(&self) -> impl Iterator<Item = Time> + '_ {
        self.stays
            .iter()
            .flat_map(|(_, stay)| [Some(stay.low.0), stay.high.map(|high| high.0)])
            .flatten()
            .chain(self.cuts.iter().copied())
    }

    /// What a clock of one of the stays reads, at the least.
    pub fn reading(&self, config: &Config, clock: usize) -> Time {
        self.scale.time(config.zone.least(TIME + 1 + clock))
    }

    /// The earliest and the latest time at which a clock of one of the stays started, where they are known.
    pub fn start(&self, config: &Config, clock: usize) -> Result<[Option<Time>; 2]> {
        let (place, zone) = (TIME + 1 + clock, &config.zone);
        let time = |bound: Bound, sign: i64| {
            bound.is_finite().then(|| self.origin.plus(self.scale.time(sign * bound.ticks()))).transpose()
        };
        Ok([time(zone.get(place, TIME), -1)?, time(zone.get(TIME, place), 1)?])
    }

    /// Each offer, with the times at which it may stand. The listed ones come first.
    pub fn offers(&self) -> Vec<(Offered, Vec<Interval>)> {
        let mut listed = indexmap::IndexMap::<Label, Vec<Interval>>::new();
        let mut open: Vec<(Offered, Vec<Interval>)> = Vec::new();
        for (config, stay) in &self.stays {
            config.behaviour.offers().for_each(|label| listed.entry(label).or_default().push(*stay));
            for offer in config.behaviour.open.iter().cloned().map(Offered::Open) {
                match open.iter_mut().find(|known| known.0 == offer) {
                    Some(known) => known.1.push(*stay),
                    None => open.push((offer, vec![*stay])),
                }
            }
        }
        let all = listed.into_iter().map(|(label, stays)| (Offered::Listed(label), stays)).chain(open);
        all.map(|(offer, stays)| (offer, merged(stays))).collect()
    }

    /// Where the source has the steps that `wanted` picks.
    pub fn spans(&self, machine: &Machine<'_>, wanted: impl Fn(Label) -> bool) -> Vec<Span> {
        let edges = self.stays.iter().flat_map(|(config, _)| config.behaviour.edges.iter());
        edges.filter(|edge| wanted(edge.label)).flat_map(|edge| machine.spans(edge.places)).collect()
    }
}

impl Offered {
    pub fn all(behaviour: &Behaviour) -> impl Iterator<Item = Offered> + '_ {
        behaviour.offers().map(Offered::Listed).chain(behaviour.open.iter().cloned().map(Offered::Open))
    }

    /// The event, or the part of it that is fixed. Termination has none.
    pub fn start<'o>(&'o self, machine: &'o Machine<'_>) -> Option<&'o Value> {
        match self {
            Offered::Listed(label) => machine.event(*label),
            Offered::Open(open) => Some(&open.start),
        }
    }

    pub fn show(&self, machine: &Machine<'_>) -> String {
        match self {
            Offered::Listed(label) => machine.show(*label),
            Offered::Open(open) => format!("{}?_", machine.eval.show(&open.start)),
        }
    }

    pub fn channel(&self, machine: &Machine<'_>) -> Option<Tag> {
        match self {
            Offered::Listed(label) => machine.channel(*label),
            Offered::Open(open) => open.start.head(),
        }
    }

    pub fn direction(&self, machine: &Machine<'_>) -> Option<Direction> {
        match self {
            Offered::Listed(label) => machine.direction(*label),
            Offered::Open(open) => machine.channel_direction(open.start.head()?),
        }
    }
}

/// In order, with those that touch joined.
pub fn merged(mut stays: Vec<Interval>) -> Vec<Interval> {
    stays.sort();
    stays.dedup_by(|next, kept| {
        let touches = kept
            .high
            .is_none_or(|high| next.low.0 < high.0 || (next.low.0 == high.0 && !(next.low.1 && high.1)));
        if touches {
            kept.high = kept
                .high
                .zip(next.high)
                .map(|(one, other)| std::cmp::max_by_key(one, other, |end| (end.0, !end.1)));
        }
        touches
    });
    stays
}

impl Tracker {
    /// From the present states, as if every waiting observation had been taken by now.
    pub(super) fn outlook(&self, machine: &mut Machine<'_>) -> Result<Forecast> {
        if self.lanes.iter().all(|lane| lane.is_empty()) {
            return self.forecast(
                machine,
                self.states.iter().map(|state| state.1.clone()).collect(),
                self.now,
                false,
            );
        }
        let mut ahead = self.clone();
        let last = self.lanes.iter().flatten().map(|pending| pending.to).fold(self.now, Time::max);
        ahead.advance(machine, &mut Pool::default(), last, true)?;
        // An output falls due while an earlier observation is still in doubt.
        let overtaken = ahead.states.is_empty();
        let forecast = ahead.rescaling(|ahead| match overtaken {
            true => ahead.forecast_from_furthest(machine, last),
            false => ahead.outlook(machine),
        })?;
        Ok(forecast)
    }

    /// From the last event that could be taken, as if that had happened at `time`.
    pub(super) fn forecast_from_furthest(&self, machine: &mut Machine<'_>, time: Time) -> Result<Forecast> {
        self.forecast(machine, self.furthest.configs.clone(), time, false)
    }

    /// `origin` is the time at which the zones' time clock reads zero.
    fn forecast(
        &self,
        machine: &mut Machine<'_>,
        configs: Vec<Config>,
        origin: Time,
        with_outputs: bool,
    ) -> Result<Forecast> {
        let (mut stepper, mut pool) = (self.stepper(machine), Pool::default());
        let most = MOST_STATES + 8 * configs.len();
        let (mut arrived, mut rounds, mut has_looped) = (configs, super::rounds::Rounds::default(), false);
        let complete = loop {
            for mut config in arrived.drain(..) {
                if config.behaviour.may_wait(self.relation.outputs_are_due()) {
                    stepper.wait(&mut config)?;
                }
                pool.add(&mut stepper, &(), config)?;
            }
            let Some(((), config)) = pool.take() else { break !has_looped };
            if pool.effort() > most {
                break false;
            }
            let is_long = pool.effort() > FEW_STATES;
            if is_long && rounds.are_enough(&config) {
                has_looped = true;
                continue;
            }
            for edge in if with_outputs { &config.behaviour.edges } else { config.behaviour.hidden() } {
                if stepper.machine.direction(edge.label) != Some(Direction::Input)
                    && let Some(next) = stepper.fire(&config.zone, edge)?
                {
                    if is_long {
                        rounds.note_step(&config.term, &next.term);
                    }
                    arrived.push(next);
                }
            }
        };
        let mut cuts = Vec::new();
        for ((), config) in pool.iter() {
            for guard in
                config.behaviour.visible().iter().flat_map(|edge| edge.guards()).filter(|guard| !guard.upper)
            {
                let passed = config.zone.with(guard.constraint(self.scale, 1)?);
                cuts.extend(passed.map(|zone| origin.plus(self.scale.time(zone.least(TIME)))).transpose()?);
            }
        }
        let mut stays = Vec::with_capacity(pool.effort());
        for ((), config) in pool.drain() {
            let when = self.interval(&config.zone, origin)?;
            stays.push((config, when));
        }
        let ends = stays.iter().map(|(_, stay)| stay.high.map(|high| high.0));
        let has_deadline = complete && ends.clone().all(|end| end.is_some());
        Ok(Forecast {
            deadline: ends.max().flatten().filter(|_| has_deadline),
            stays,
            complete,
            cuts,
            scale: self.scale,
            origin,
        })
    }

    fn interval(&self, zone: &Zone, origin: Time) -> Result<Interval> {
        let end = |ticks, open| Ok::<_, crate::time::Overflow>((origin.plus(self.scale.time(ticks))?, open));
        let (low, high) = (zone.get(0, TIME), zone.get(TIME, 0));
        let high = high.is_finite().then(|| end(high.ticks(), high.is_strict())).transpose()?;
        Ok(Interval { low: end(-low.ticks(), low.is_strict())?, high })
    }

    /// The problem, if no run of outputs and hidden steps takes time beyond the latest instant in `configs`.
    pub(super) fn standstill(
        &self,
        machine: &mut Machine<'_>,
        configs: Vec<Config>,
    ) -> Result<Option<Problem>> {
        let Some(latest) =
            configs.iter().map(|config| config.zone.get(TIME, 0)).max().filter(|bound| bound.is_finite())
        else {
            return Ok(None);
        };
        let last = |config: Config| {
            Some(Config { zone: config.zone.with(Constraint::lower(TIME, latest.ticks(), false))?, ..config })
        };
        let future =
            self.forecast(machine, configs.into_iter().filter_map(last).collect(), Time::ZERO, true)?;
        let wide = future
            .stays
            .iter()
            .flat_map(|(config, _)| &config.behaviour.open)
            .any(|open| Offered::Open(open.clone()).direction(machine) == Some(Direction::Output));
        if wide || future.deadline != Some(self.scale.time(latest.ticks())) {
            return Ok(None);
        }
        let span = future
            .spans(machine, |label| machine.direction(label) != Some(Direction::Input))
            .first()
            .copied();
        let message =
            "the specification can never let time pass again: it has outputs or hidden steps due without end";
        let help = "an output on offer is due at once; for outputs that may come, use `MAY` or `ANY` from `include \"requirements\"`";
        Ok(Some(Problem { span, ..Problem::new(message).help(help) }))
    }
}
