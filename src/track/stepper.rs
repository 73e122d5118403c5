//! Steps and delays of a state whose clocks lie in a zone.

use super::Trail;
use crate::eval::{Term, Value};
use crate::halt::{Result, Retry};
use crate::machine::{Behaviour, Clock, Edge, Machine};
use crate::time::{Constraint, Scale, Zone};
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;

/// A term and the readings of its clocks.
#[derive(Clone, Debug)]
pub struct Config {
    pub term: Term,
    pub behaviour: Rc<Behaviour>,
    pub zone: Zone,
    /// Empty, unless a tracker was asked to keep it.
    pub trail: Trail,
}

pub struct Stepper<'m, 'p> {
    pub machine: &'m mut Machine<'p>,
    pub scale: Scale,
    /// Each zone starts with this many clocks of the caller's own, which no step touches.
    pub references: usize,
}

impl Stepper<'_, '_> {
    /// `term` with all its clocks at zero, at the instants in `references`.
    pub fn begin(&mut self, term: &Term, references: &Zone) -> Result<Config> {
        let sources: Vec<usize> =
            (1..=self.references).chain(std::iter::repeat_n(0, term.clocks as usize)).collect();
        Ok(Config {
            term: term.clone(),
            behaviour: self.machine.behaviour(term)?,
            zone: references.select(&sources),
            trail: Trail::default(),
        })
    }

    /// Takes `edge` from the part of `zone` that allows it.
    pub fn fire(&mut self, zone: &Zone, edge: &Edge) -> Result<Option<Config>> {
        let mut allowed = None;
        for guard in edge.guards() {
            let Some(part) =
                allowed.as_ref().unwrap_or(zone).with(guard.constraint(self.scale, self.references)?)
            else {
                return Ok(None);
            };
            allowed = Some(part);
        }
        let carried = edge.carry().iter().map(|carry| carry.source(self.references));
        let sources: SmallVec<[usize; 8]> = (1..=self.references).chain(carried).collect();
        let mut zone = allowed.as_ref().unwrap_or(zone).select(&sources);
        let behaviour = self.machine.behaviour(&edge.target)?;
        if !self.keep_limits(&mut zone, &behaviour, false)? {
            return Ok(None);
        }
        let Some(clock) = behaviour.reading else {
            return Ok(Some(Config { term: edge.target.clone(), behaviour, zone, trail: Trail::default() }));
        };
        let reading = zone.exact(self.references + clock + 1).ok_or(Retry::Unclocked)?;
        let measured = self.machine.measure(&edge.target, Value::Number(self.scale.time(reading)))?;
        self.fire(&zone, &measured)
    }

    /// Lets time pass for as long as the state's limits allow. The caller knows that it may pass.
    pub fn wait(&self, config: &mut Config) -> Result<()> {
        config.zone.elapse();
        let holds = self.keep_limits(&mut config.zone, &config.behaviour, false)?;
        debug_assert!(holds, "the limits held before the delay");
        Ok(config.zone.check_range()?)
    }

    /// The part of the zone in which no hidden step is due.
    pub fn while_stable(&self, config: &Config) -> Result<Option<Zone>> {
        let mut zone = config.zone.clone();
        Ok((!config.behaviour.urgent && self.keep_limits(&mut zone, &config.behaviour, true)?)
            .then_some(zone))
    }

    fn keep_limits(&self, zone: &mut Zone, behaviour: &Behaviour, before_timers: bool) -> Result<bool> {
        for (index, clock) in behaviour.clocks.iter().enumerate() {
            let Some(limit) = clock.limit else { continue };
            if !zone.constrain(Constraint::upper(
                self.references + index + 1,
                self.scale.ticks(limit)?,
                before_timers && clock.is_timer,
            )) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds readings that can do nothing which those present cannot. Without this, a clock with no
    /// limit would make endlessly many zones.
    pub fn widen(&self, zone: Zone, clocks: &[Clock]) -> Result<SmallVec<[Zone; 1]>> {
        let mut zones: SmallVec<[Zone; 1]> = smallvec![zone];
        for (index, clock) in clocks.iter().enumerate() {
            if Stepper::widens(clock) {
                for zone in std::mem::take(&mut zones) {
                    self.widen_clock(zone, self.references + index + 1, clock, &mut zones)?;
                }
            }
        }
        Ok(zones)
    }

    pub fn widens(clock: &Clock) -> bool {
        !clock.exact && (clock.limit.is_none() || clock.lower.is_none())
    }

    fn widen_clock(
        &self,
        mut zone: Zone,
        place: usize,
        clock: &Clock,
        wider: &mut SmallVec<[Zone; 1]>,
    ) -> Result<()> {
        if let Some(limit) = clock.limit {
            // Nothing waits for this clock, so a younger one can do all that an older one can.
            zone.forget_upper(place);
            if zone.constrain(Constraint::upper(place, self.scale.ticks(limit)?, false)) {
                wider.push(zone);
            }
            return Ok(());
        }
        let ceiling = clock.lower.max(clock.upper).map(|ceiling| self.scale.ticks(ceiling)).transpose()?;
        let past = Constraint::lower(place, ceiling.unwrap_or(0), clock.upper.is_some());
        if let Some(mut beyond) = zone.with(past) {
            beyond.forget_upper(place);
            beyond.forget_lower(place);
            wider.extend(if clock.upper.is_some() { beyond.with(past) } else { Some(beyond) });
        }
        if zone.constrain(past.negated()) {
            match (clock.lower, clock.upper) {
                (_, None) => zone.forget_lower(place),
                (None, _) => zone.forget_upper(place),
                _ => {}
            }
            wider.push(zone);
        }
        Ok(())
    }
}
