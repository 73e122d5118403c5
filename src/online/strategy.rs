//! Chooses when to send an input, and which.
//!
//! Faults gather at bounds, so most waits end at one or just either side of it. Of a few random
//! candidates, the one that has been tried least in this state of the specification wins.

use crate::eval::{Open, Sampler, Value};
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::syntax::Direction;
use crate::time::Time;
use crate::track::{Forecast, Offered};
use crate::typing::{Program, Tag};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};

const MOST_COUNTS: usize = 1 << 16;
const MOST_DELAYS: usize = 16;
const MOST_DRAWS: usize = 24;
/// How many inputs are tested for being specified before a moment is given up.
const MOST_CANDIDATES: usize = 256;

/// What the clock allows.
#[derive(Clone, Copy)]
pub struct Pace {
    /// Zero on a virtual clock.
    pub latency: Time,
    /// Whether times may be any fraction, and not only whole nanoseconds.
    pub exact: bool,
    pub longest_wait: Option<Time>,
}

/// What the specification foresees from one instant, if the system stays silent.
pub struct View {
    pub now: Time,
    /// Tells states of the specification apart.
    pub state: u64,
    /// Sorted, and after `now`.
    bounds: Vec<Time>,
    pub deadline: Option<Time>,
    /// The inputs that some requirement offers at some time, by channel.
    inputs: Vec<(Tag, Vec<Offered>)>,
    has_outputs: bool,
    /// The shortest delay that a running timer tells apart.
    pub shortest: Option<Time>,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub time: Time,
    /// The bound that it aims at. While that stands, outputs do not change the plan.
    aim: Option<Time>,
}

pub struct Strategy {
    pub sampler: Sampler,
    tried: FxHashMap<u64, u32>,
    /// Distances to bounds that were seen, which a faulty system may keep where it should not.
    delays: Vec<Time>,
    /// Of the latest plan on a real clock, where each kind is to meet each input.
    kind: (usize, u8),
    /// A bound lay beyond the longest wait.
    pub has_skipped_bound: bool,
}

impl View {
    pub fn new(machine: &Machine<'_>, forecasts: &[Forecast], now: Time) -> Result<View> {
        let deadline = forecasts.iter().filter_map(|forecast| forecast.deadline).min();
        let mut bounds: Vec<Time> = forecasts
            .iter()
            .flat_map(Forecast::bounds)
            .filter(|&bound| bound > now && deadline.is_none_or(|end| bound <= end))
            .collect();
        bounds.sort_unstable();
        bounds.dedup();
        let (mut state, mut inputs, mut has_outputs) = (0u64, Vec::<(Tag, Vec<Offered>)>::new(), false);
        for (config, _) in forecasts.iter().flat_map(|forecast| &forecast.stays) {
            machine.require_directions(&config.behaviour)?;
            state = state.wrapping_add(FxBuildHasher.hash_one(&config.term));
            let listed =
                config.behaviour.offers().map(|label| (machine.channel(label), Offered::Listed(label)));
            for (channel, offer) in listed.chain(
                config.behaviour.open.iter().map(|open| (open.start.head(), Offered::Open(open.clone()))),
            ) {
                let Some(channel) =
                    channel.filter(|&channel| machine.channel_direction(channel) == Some(Direction::Input))
                else {
                    has_outputs = true;
                    continue;
                };
                match inputs.iter_mut().find(|known| known.0 == channel) {
                    Some(known) => known.1.push(offer),
                    None => inputs.push((channel, vec![offer])),
                }
            }
        }
        let clocks =
            forecasts.iter().flat_map(|forecast| &forecast.stays).flat_map(|stay| &stay.0.behaviour.clocks);
        let shortest = clocks
            .flat_map(|clock| [clock.limit, clock.lower, clock.upper])
            .flatten()
            .filter(|delay| !delay.is_zero())
            .min();
        Ok(View { now, state, bounds, deadline, inputs, has_outputs, shortest })
    }

    /// Nothing can ever happen again.
    pub fn is_stuck(&self) -> bool {
        self.inputs.is_empty() && !self.has_outputs
    }
}

impl Strategy {
    pub fn new(program: &Program, seed: u64) -> Strategy {
        Strategy {
            sampler: Sampler::new(program, seed),
            tried: FxHashMap::default(),
            delays: Vec::new(),
            kind: Default::default(),
            has_skipped_bound: false,
        }
    }

    /// Whether a plan that an output has interrupted is still worth its wait.
    pub fn keeps(&mut self, plan: Plan, view: &View) -> bool {
        let stands = plan.aim.is_some_and(|aim| view.bounds.contains(&aim));
        plan.time >= view.now
            && view.deadline.is_none_or(|deadline| plan.time <= deadline)
            && (stands || self.sampler.random.u8(..4) == 0)
    }

    /// `must_wait` rules out sending at once.
    pub fn plan(&mut self, view: &View, pace: Pace, must_wait: bool) -> Result<Plan> {
        for bound in &view.bounds {
            let delay = bound.minus(view.now)?;
            if self.delays.last().is_none_or(|&longest| delay > longest)
                && pace.longest_wait.is_none_or(|most| delay <= most)
            {
                self.delays.drain(..self.delays.len().saturating_sub(MOST_DELAYS));
                self.delays.push(delay);
            }
        }
        if view.inputs.is_empty() {
            return self.listen(view, pace);
        }
        let (first, second) = (self.draw(view, pace)?, self.draw(view, pace)?);
        let (mut kind, mut plan) =
            if self.count(view, second.0) < self.count(view, first.0) && first.1.time > view.now {
                second
            } else {
                first
            };
        // A real run is short, so it cannot leave the bounds to chance.
        if !pace.latency.is_zero() && !view.bounds.is_empty() && self.sampler.random.bool() {
            let draws = (0..MOST_DRAWS).map(|_| self.draw(view, pace)).collect::<Result<Vec<_>>>()?;
            let at_bounds = draws.into_iter().filter(|(kind, plan)| kind.1 <= 2 && plan.time > view.now);
            let least_tried = at_bounds.min_by_key(|draw| self.count(view, draw.0));
            (kind, plan) = least_tried
                .filter(|draw| (self.count(view, draw.0) as usize) < view.inputs.len())
                .unwrap_or((kind, plan));
        }
        self.note(view, kind);
        self.kind = if pace.latency.is_zero() { Default::default() } else { kind };
        if must_wait && plan.time <= view.now {
            plan.time = view.now.plus(self.nudge(pace, None)?)?;
        }
        match view.deadline.is_some_and(|deadline| plan.time > deadline) {
            true => self.listen(view, pace),
            false => self.fit(view, pace, plan),
        }
    }

    /// Waits past the deadline, far enough to see how late an output is, or else past every bound.
    pub fn listen(&mut self, view: &View, pace: Pace) -> Result<Plan> {
        let margin = pace.latency.times(Time::whole(3))?;
        let time =
            match view.deadline {
                Some(deadline) => {
                    let left = deadline.minus(view.now)?;
                    let more = self.delays.iter().copied().find(|&delay| delay >= left && !left.is_zero());
                    let more = more.map_or_else(|| self.usual(pace), Ok)?.max(left);
                    // Only a failing system uses up this wait, so on a real clock it can be long.
                    let more = if pace.latency.is_zero() {
                        more.over(Time::whole(4))?
                    } else {
                        self.usual(pace)?.max(Time::new(1, 2))
                    };
                    deadline.max(view.now).plus(more)?
                }
                None => {
                    let usual = self.usual(pace)?;
                    let more = Time::between(
                        usual,
                        usual.times(Time::whole(if pace.latency.is_zero() { 3 } else { 1 }))?,
                        self.sampler.random.u32(..),
                    )?;
                    view.bounds.last().copied().unwrap_or(view.now).plus(
                        if view.bounds.is_empty() || pace.latency.is_zero() { more } else { Time::ZERO },
                    )?
                }
            };
        self.fit(view, pace, Plan { time: time.plus(margin)?, aim: None })
    }

    /// A candidate, and a number for its kind.
    fn draw(&mut self, view: &View, pace: Pace) -> Result<((usize, u8), Plan)> {
        let dice = self.sampler.random.u32(..);
        let reachable = view.bounds.partition_point(|&bound| {
            pace.longest_wait.is_none_or(|most| bound.minus(view.now).is_ok_and(|wait| wait <= most))
        });
        self.has_skipped_bound |= reachable < view.bounds.len();
        let place = self.sampler.random.u32(..reachable.max(1) as u32) as usize;
        // Real seconds are dear, so on a real clock more inputs go at once.
        let haste = if pace.latency.is_zero() { 6 } else { 24 };
        let kind = self.sampler.random.u8(..14 + haste).min(14);
        let (bound, aim) = match view.bounds[..reachable].get(place) {
            Some(&bound) => (bound, Some(bound)),
            None => (
                view.now
                    .plus(self.sampler.pick(&self.delays).copied().map_or_else(|| self.usual(pace), Ok)?)?,
                None,
            ),
        };
        let before = place.checked_sub(1).map_or(view.now, |earlier| view.bounds[earlier]);
        let gap = bound.minus(before)?;
        let (kind, time) = match kind {
            0..=2 => (0, bound.minus(self.nudge(pace, Some(gap))?)?.minus(pace.latency)?),
            3..=5 => (
                1,
                bound.plus(
                    self.nudge(pace, view.bounds.get(place + 1).map(|next| next.minus(bound)).transpose()?)?,
                )?,
            ),
            // A reply tells when its request took effect, far more sharply than the latency does.
            6 | 7 => (2, bound.minus(pace.latency.over(Time::whole(8))?)?),
            8..=11 => (3, Time::between(before, bound, dice)?),
            12 | 13 => return Ok(((0, 4), self.listen(view, pace)?)),
            _ => (5, view.now),
        };
        Ok(((place, kind), Plan { time, aim }))
    }

    /// A small step aside from a bound, well within `room`.
    fn nudge(&mut self, pace: Pace, room: Option<Time>) -> Result<Time> {
        if !pace.latency.is_zero() {
            return Ok(pace.latency.over(Time::whole(4))?.round_up(Time::NANOSECOND)?);
        }
        let sizes = [Time::new(1, 1000), Time::new(1, 1_000_000), Time::NANOSECOND];
        let first = self.sampler.random.u32(..sizes.len() as u32) as usize;
        let fits = |size: &&Time| room.is_none_or(|room| **size < room);
        Ok(sizes[first..].iter().find(fits).copied().unwrap_or(Time::NANOSECOND))
    }

    /// The size of the model's delays, as far as it is known.
    fn usual(&self, pace: Pace) -> Result<Time> {
        let unknown = if pace.latency.is_zero() { Time::ONE } else { pace.latency.times(Time::whole(5))? };
        Ok(self.delays.last().copied().unwrap_or(unknown))
    }

    fn fit(&mut self, view: &View, pace: Pace, plan: Plan) -> Result<Plan> {
        let mut wait = plan.time.minus(view.now)?.max(Time::ZERO);
        if let Some(most) = pace.longest_wait {
            let most = most.plus(pace.latency.times(Time::whole(4))?)?;
            self.has_skipped_bound |=
                view.bounds.last().is_some_and(|bound| bound.minus(view.now).is_ok_and(|far| far > most));
            wait = wait.min(most);
        }
        let wait = if pace.exact && plan.aim.is_some() { wait } else { wait.round_up(Time::NANOSECOND)? };
        Ok(Plan { time: view.now.plus(wait)?, ..plan })
    }

    /// An input that passes `is_fit`. Each channel has the same chance, however many events it has.
    pub fn input(
        &mut self,
        machine: &mut Machine<'_>,
        view: &View,
        mut is_fit: impl FnMut(&mut Machine<'_>, Label) -> Result<bool>,
    ) -> Result<Option<Label>> {
        let mut untried: Vec<Vec<&Offered>> =
            view.inputs.iter().map(|channel| channel.1.iter().collect()).collect();
        let mut fit: Vec<Label> = Vec::new();
        let mut rejected: Vec<Label> = Vec::new();
        for _ in 0..MOST_CANDIDATES {
            if untried.is_empty() || fit.len() == 2 {
                break;
            }
            let channel = self.sampler.random.u32(..untried.len() as u32) as usize;
            let place = self.sampler.random.u32(..untried[channel].len() as u32) as usize;
            let label = match untried[channel][place] {
                Offered::Open(open) => self.sample(machine, open)?,
                Offered::Listed(label) => {
                    untried[channel].swap_remove(place);
                    untried.retain(|offers| !offers.is_empty());
                    Some(*label)
                }
            };
            if let Some(label) = label.filter(|label| !rejected.contains(label)) {
                if fit.contains(&label) || is_fit(machine, label)? {
                    fit.push(label)
                } else {
                    rejected.push(label)
                }
            }
        }
        // Going only by the counts would take inputs in turn, and never the same one twice.
        let by_count = self.sampler.random.bool() || (1..=2).contains(&self.kind.1);
        let chosen = fit
            .into_iter()
            .min_by_key(|label| if by_count { self.count(view, (self.kind, label)) } else { 0 });
        chosen.inspect(|label| self.note(view, (self.kind, label)));
        Ok(chosen)
    }

    /// Any event of one of `channels`, whether or not the specification offers it.
    pub fn any_input(&mut self, machine: &mut Machine<'_>, channels: &[Tag]) -> Result<Option<Label>> {
        let Some(&channel) = self.sampler.pick(channels) else { return Ok(None) };
        self.sample(machine, &Open { start: Value::Tag(channel), among: None })
    }

    fn sample(&mut self, machine: &mut Machine<'_>, open: &Open) -> Result<Option<Label>> {
        Ok(machine.eval.sample_event(open, &mut self.sampler)?.map(|event| machine.label(&event)))
    }

    fn count(&self, view: &View, choice: impl Hash) -> u32 {
        self.tried.get(&FxBuildHasher.hash_one((view.state, choice))).copied().unwrap_or(0)
    }

    fn note(&mut self, view: &View, choice: impl Hash) {
        if self.tried.len() == MOST_COUNTS {
            self.tried.clear();
        }
        *self.tried.entry(FxBuildHasher.hash_one((view.state, choice))).or_default() += 1;
    }
}
