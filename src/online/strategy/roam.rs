//! Chooses times, and inputs where no route says which.
//!
//! Faults gather at bounds, so most waits end at one or just either side of it. Of a few random
//! candidates, the one that has been tried least in this state of the specification wins.

use super::{Act, Fit, Pace, Plan, View};
use crate::eval::{Open, Sampler, Value};
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::time::Time;
use crate::track::Offered;
use crate::typing::{Program, Tag};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::{BuildHasher, Hash};

const MOST_COUNTS: usize = 1 << 16;
const MOST_DELAYS: usize = 16;
const MOST_DRAWS: usize = 24;
/// How many inputs are tested for being specified before a moment is given up.
const MOST_CANDIDATES: usize = 256;

pub struct Roam {
    pub sampler: Sampler,
    tried: FxHashMap<u64, u32>,
    /// Distances to bounds that were seen, which a faulty system may keep where it should not.
    delays: Vec<Time>,
    /// Of the latest plan on a real clock, where each kind is to meet each input.
    kind: (usize, u8),
    /// A bound lay beyond the longest wait.
    pub has_skipped_bound: bool,
}

impl Roam {
    pub fn new(program: &Program, seed: u64) -> Roam {
        Roam {
            sampler: Sampler::new(program, seed),
            tried: FxHashMap::default(),
            delays: Vec::new(),
            kind: Default::default(),
            has_skipped_bound: false,
        }
    }

    /// Whether a plan that an output has interrupted is still worth its wait.
    pub fn keeps(&mut self, plan: &Plan, view: &View) -> bool {
        let stands = plan.aim.is_some_and(|aim| view.bounds.contains(&aim));
        plan.time >= view.now
            && view.deadline.is_none_or(|deadline| plan.time <= deadline)
            && (stands || self.sampler.random.u8(..4) == 0)
    }

    pub fn note_delays(&mut self, view: &View, pace: Pace) -> Result<()> {
        for bound in &view.bounds {
            let delay = bound.minus(view.now)?;
            if self.delays.last().is_none_or(|&longest| delay > longest)
                && pace.longest_wait.is_none_or(|most| delay <= most)
            {
                self.delays.drain(..self.delays.len().saturating_sub(MOST_DELAYS));
                self.delays.push(delay);
            }
        }
        Ok(())
    }

    /// `must_wait` rules out sending at once.
    pub fn plan(&mut self, view: &View, pace: Pace, must_wait: bool) -> Result<Plan> {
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

    /// Sends an input after `delay`, and before the next bound: at the start of that stretch, at its
    /// end or inside it, whichever it has tried least.
    pub fn timed(
        &mut self,
        view: &View,
        pace: Pace,
        input: &Value,
        delay: Time,
        must_wait: bool,
    ) -> Result<Plan> {
        let from = view.now.plus(delay)?;
        let next = view.bounds.iter().copied().find(|&bound| bound > from);
        let in_reach = |bound: &Time| {
            pace.longest_wait.is_none_or(|most| bound.minus(view.now).is_ok_and(|far| far <= most))
        };
        let mut time = if must_wait || !delay.is_zero() { from.plus(self.nudge(pace, None)?)? } else { from };
        if let Some(bound) = next.filter(in_reach) {
            // Real seconds are dear, so there a bound is waited for once in each state.
            let (kinds, key) =
                if pace.latency.is_zero() { (&[0, 3, 5][..], Some(input)) } else { (&[0, 5][..], None) };
            let tries = |kind: u8| {
                if kind == 5 && key.is_none() { 1 } else { 2 * self.count(view, (kind, key, delay)) }
            };
            let kind = kinds.iter().copied().min_by_key(|&kind| tries(kind)).unwrap_or(5);
            self.note(view, (kind, key, delay));
            time = time.max(match kind {
                0 => bound
                    .minus(self.nudge(pace, Some(bound.minus(from)?))?)?
                    .minus(pace.latency.plus(pace.latency)?)?,
                3 => Time::between(from, bound, self.sampler.random.u32(..))?,
                _ => from,
            });
        }
        self.fit(view, pace, Plan { time, aim: None, act: Act::Send(input.clone()) })
    }

    /// Any time in the stretch between bounds that has this number, or else in any stretch.
    pub fn anywhen(&mut self, view: &View, pace: Pace, stretch: usize) -> Result<Plan> {
        let stretches = (view.bounds.len() + usize::from(view.deadline.is_none())).max(1);
        let stretch = if stretch < stretches { stretch } else { self.sampler.random.usize(..stretches) };
        let from = stretch.checked_sub(1).map_or(view.now, |earlier| view.bounds[earlier]);
        let to = match view.bounds.get(stretch) {
            Some(&bound) => bound,
            None if pace.latency.is_zero() => from.plus(self.usual(pace)?)?,
            None => from.plus(pace.latency)?,
        };
        let time = Time::between(from, to, self.sampler.random.u32(..))?;
        self.fit(view, pace, Plan { time, aim: None, act: Act::Any })
    }

    /// Waits until just after the given time. Without one, or if an output is owed by then, it listens.
    pub fn pause(&mut self, view: &View, pace: Pace, until: Option<Time>) -> Result<Plan> {
        let Some(until) = until.filter(|&until| view.deadline.is_none_or(|deadline| until < deadline)) else {
            return Ok(Plan { act: Act::Pause, ..self.listen(view, pace)? });
        };
        let room =
            view.bounds.iter().find(|&&bound| bound > until).map(|next| next.minus(until)).transpose()?;
        let time = until.max(view.now).plus(self.nudge(pace, room)?)?.plus(pace.latency)?;
        self.fit(view, pace, Plan { time, aim: None, act: Act::Pause })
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
        self.fit(view, pace, Plan { time: time.plus(margin)?, aim: None, act: Act::Any })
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
        Ok(((place, kind), Plan { time, aim, act: Act::Any }))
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
    pub fn input<'p>(
        &mut self,
        machine: &mut Machine<'p>,
        view: &View,
        is_fit: Fit<'_, 'p>,
    ) -> Result<Option<Label>> {
        let mut untried: SmallVec<[SmallVec<[&Offered; 8]>; 4]> =
            view.inputs.iter().map(|channel| channel.1.iter().collect()).collect();
        let mut fit = SmallVec::<[Label; 2]>::new();
        let mut rejected = SmallVec::<[Label; 8]>::new();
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

    pub fn sample(&mut self, machine: &mut Machine<'_>, open: &Open) -> Result<Option<Label>> {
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
