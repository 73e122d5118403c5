//! What the specification foresees from one instant, if the system stays silent.

use crate::eval::{Interval, Op};
use crate::halt::Result;
use crate::machine::{Behaviour, Machine};
use crate::syntax::Direction;
use crate::time::Time;
use crate::track::{Config, Forecast, Offered, Walker};
use crate::typing::Tag;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};
use std::hash::BuildHasher;

pub struct View {
    pub now: Time,
    /// Tells states of the specification apart.
    pub state: u64,
    /// Sorted, and after `now`.
    pub bounds: Vec<Time>,
    pub deadline: Option<Time>,
    /// The inputs that some requirement offers at some time, by channel.
    pub inputs: Vec<(Tag, SmallVec<[Offered; 3]>)>,
    pub outputs: Vec<Offered>,
    /// The shortest delay that a running timer tells apart.
    pub shortest: Option<Time>,
    forecasts: Vec<Forecast>,
}

/// Whether the system may act at any moment and must soon, so that an input would race with it.
pub fn is_busy(machine: &Machine<'_>, behaviour: &Behaviour) -> bool {
    behaviour.urgent
        || behaviour
            .clocks
            .iter()
            .any(|clock| clock.is_timer && clock.limit.is_some() && clock.lower.is_none())
        || Offered::all(behaviour).any(|offer| offer.direction(machine) == Some(Direction::Output))
}

impl View {
    pub fn new(machine: &Machine<'_>, forecasts: Vec<Forecast>, now: Time) -> Result<View> {
        let deadline = forecasts.iter().filter_map(|forecast| forecast.deadline).min();
        let mut bounds: Vec<Time> = forecasts
            .iter()
            .flat_map(Forecast::bounds)
            .filter(|&bound| bound > now && deadline.is_none_or(|end| bound <= end))
            .collect();
        bounds.sort_unstable();
        bounds.dedup();
        let configs = || forecasts.iter().flat_map(|forecast| &forecast.stays).map(|stay| &stay.0);
        let shortest = configs()
            .flat_map(|config| &config.behaviour.clocks)
            .flat_map(|clock| [clock.limit, clock.lower, clock.upper])
            .flatten()
            .filter(|delay| !delay.is_zero())
            .min();
        let (inputs, outputs) = Default::default();
        let mut view =
            View { now, state: 0, bounds, deadline, inputs, outputs, shortest, forecasts: Vec::new() };
        for config in configs() {
            machine.require_directions(&config.behaviour)?;
            view.state = view.state.wrapping_add(FxBuildHasher.hash_one(&config.term));
            Offered::all(&config.behaviour).for_each(|offer| view.add(machine, offer));
        }
        view.forecasts = forecasts;
        Ok(view)
    }

    pub fn add(&mut self, machine: &Machine<'_>, offer: Offered) {
        match offer.channel(machine).filter(|_| offer.direction(machine) == Some(Direction::Input)) {
            None => self.outputs.push(offer),
            Some(channel) => match self.inputs.iter_mut().find(|known| known.0 == channel) {
                Some(known) => known.1.push(offer),
                None => self.inputs.push((channel, smallvec![offer])),
            },
        }
    }

    /// Nothing can ever happen again.
    pub fn is_stuck(&self) -> bool {
        self.inputs.is_empty() && self.outputs.is_empty()
    }

    /// The stays of one requirement that it may be in now. On a real clock they may start a little later.
    fn present<'f>(&self, forecast: &'f Forecast) -> impl Iterator<Item = &'f (Config, Interval)> + use<'f> {
        let now = forecast
            .stays
            .iter()
            .map(|stay| stay.1.low.0)
            .min()
            .map_or(self.now, |first| first.max(self.now));
        forecast
            .stays
            .iter()
            .filter(move |(_, stay)| stay.low.0 <= now && stay.high.is_none_or(|high| high.0 >= now))
    }

    /// If the system may be busy now: when it no longer can be.
    pub fn settles_at(&self, machine: &Machine<'_>) -> Option<Time> {
        let of_one = |forecast: &Forecast| {
            let busy_until = |(config, stay): &(Config, Interval)| {
                stay.high.map(|high| high.0).filter(|_| is_busy(machine, &config.behaviour))
            };
            let mut end = self.present(forecast).filter_map(busy_until).max()?;
            let mut later: Vec<_> =
                forecast.stays.iter().filter_map(|stay| Some((stay.1.low.0, busy_until(stay)?))).collect();
            later.sort_unstable();
            later.into_iter().for_each(|(from, to)| end = if from <= end { end.max(to) } else { end });
            Some(end)
        };
        self.forecasts
            .iter()
            .filter_map(of_one)
            .max()
            .filter(|&end| end > self.now || self.deadline == Some(end))
    }

    /// The first time by which some requirement must have left the states that it is in.
    pub fn changes_by(&self) -> Option<Time> {
        let of_one = |forecast| self.present(forecast).filter_map(|stay| Some(stay.1.high?.0)).max();
        self.forecasts.iter().filter_map(of_one).min()
    }

    /// For each requirement, one state that it may be in now, without its counts for `within`.
    pub fn likely(&self) -> Result<Option<Vec<Walker>>> {
        let mut walkers = Vec::new();
        for forecast in &self.forecasts {
            let lasting = |(config, stay): &&(Config, Interval)| {
                let is_over = stay.high.is_some_and(|high| high.0 <= self.now);
                (config.behaviour.may_wait(true), !is_over)
            };
            let Some((config, stay)) = self.present(forecast).max_by_key(lasting) else { return Ok(None) };
            let term =
                if let Op::Patient(_) = config.term.op { &config.term.operands[0] } else { &config.term };
            let (mut walker, age) = (Walker::new(term, true), self.now.minus(stay.low.0)?.max(Time::ZERO));
            let first = (config.term.clocks - term.clocks) as usize;
            for (reading, index) in walker.clocks.iter_mut().zip(first..) {
                *reading = forecast.reading(config, index).plus(age)?;
                *reading = config.behaviour.clocks[index].limit.map_or(*reading, |limit| limit.min(*reading));
            }
            walkers.push(walker);
        }
        Ok(Some(walkers))
    }
}
