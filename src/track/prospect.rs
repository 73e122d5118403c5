//! What a whole specification allows from now on if nothing is observed, for showing to people.

use super::forecast::merged;
use super::{Forecast, Offered};
use crate::eval::{Interval, Value};
use crate::halt::{Result, Span};
use crate::machine::{Label, Machine, Requirement};
use crate::time::Time;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Prospect {
    /// Each with the times at which every requirement may offer it.
    pub offers: Vec<(Offered, Vec<Interval>)>,
    /// The latest time until which nothing need happen.
    pub deadline: Option<Time>,
    /// Those that run now, and those that will.
    pub timers: Vec<Countdown>,
    /// Where hidden steps go on without end: the time up to which the offers are known.
    pub horizon: Option<Time>,
}

/// A timer, with a window from `low` to `high` after its start.
#[derive(Clone, Copy, PartialEq)]
pub struct Countdown {
    /// `None` for the count of a `within`.
    pub span: Option<Span>,
    /// The place of its requirement.
    pub member: usize,
    pub low: Time,
    pub high: Option<Time>,
    /// The earliest start if `low` is not zero, and the latest if there is a `high`.
    pub earliest: Option<Time>,
    pub latest: Option<Time>,
}

/// The offers of one requirement.
struct Member<'m> {
    requirement: &'m Requirement,
    offers: Vec<(Offered, Vec<Interval>)>,
    /// The places of the listed ones, which come first.
    listed: FxHashMap<Label, usize>,
}

impl Countdown {
    pub fn opens(&self) -> Option<Time> {
        self.earliest?.plus(self.low).ok()
    }

    pub fn closes(&self) -> Option<Time> {
        self.latest?.plus(self.high?).ok()
    }
}

impl Prospect {
    pub fn new(
        machine: &Machine<'_>,
        requirements: &[Requirement],
        forecasts: &[Forecast],
    ) -> Result<Prospect> {
        let mut prospect = Prospect {
            deadline: forecasts.iter().filter_map(|forecast| forecast.deadline).min(),
            horizon: forecasts
                .iter()
                .filter(|forecast| !forecast.complete)
                .filter_map(|forecast| forecast.bounds().max())
                .min(),
            ..Prospect::default()
        };
        let members: Vec<Member<'_>> = requirements.iter().zip(forecasts).map(Member::new).collect();
        let until = Interval {
            high: prospect.deadline.map(|end| (end, false)),
            low: (-Time::whole(i64::MAX), false),
        };
        for (index, member) in members.iter().enumerate() {
            for (offer, stays) in &member.offers {
                if members[..index].iter().any(|earlier| earlier.lists(offer)) {
                    continue;
                }
                let mut stays = common(stays, &[until]);
                let judges = |other: &&Member<'_>| {
                    !std::ptr::eq(*other, member) && other.requirement.sees_channel(offer.channel(machine))
                };
                members
                    .iter()
                    .filter(judges)
                    .for_each(|other| stays = common(&stays, &other.times(machine, offer)));
                prospect.offers.extend((!stays.is_empty()).then(|| (offer.clone(), stays)));
            }
        }
        for (member, (requirement, forecast)) in requirements.iter().zip(forecasts).enumerate() {
            prospect.add_timers(machine, (member, requirement), forecast)?;
        }
        Ok(prospect)
    }

    /// When this event may be on offer.
    pub fn times(&self, machine: &Machine<'_>, event: Label) -> Vec<Interval> {
        covering(machine, &self.offers, &Offered::Listed(event))
    }

    fn add_timers(
        &mut self,
        machine: &Machine<'_>,
        (member, requirement): (usize, &Requirement),
        forecast: &Forecast,
    ) -> Result<()> {
        let sources = &machine.program().sources;
        for (config, _) in &forecast.stays {
            let clocks = &config.behaviour.clocks;
            let timers = config.behaviour.hidden().iter().filter(|edge| edge.timed).filter_map(|edge| {
                let guard = edge.guards().iter().find(|guard| !guard.upper);
                let spans = machine.spans(edge.places);
                let own = spans.iter().copied().find(|&span| !sources.is_built_in(span));
                let span = own.or(requirement.span).or(spans.first().copied())?;
                Some((
                    edge.due_with().or(guard.map(|guard| guard.clock))?,
                    Some(span),
                    guard.map_or(Time::ZERO, |guard| guard.bound),
                ))
            });
            let counts =
                (0..clocks.len()).filter(|&clock| !clocks[clock].is_timer && clocks[clock].limit.is_some());
            for (clock, span, low) in timers.chain(counts.map(|clock| (clock, None, Time::ZERO))) {
                let ([earliest, latest], high) = (forecast.start(config, clock)?, clocks[clock].limit);
                let timer = Countdown {
                    span,
                    member,
                    low,
                    high,
                    earliest: earliest.filter(|_| !low.is_zero()),
                    latest: high.and(latest),
                };
                if timer.earliest.or(timer.latest).is_some() && !self.timers.contains(&timer) {
                    self.timers.push(timer);
                }
            }
        }
        Ok(())
    }
}

impl<'m> Member<'m> {
    fn new((requirement, forecast): (&'m Requirement, &Forecast)) -> Member<'m> {
        let offers = forecast.offers();
        let place = |(place, (offer, _)): (usize, &(Offered, _))| {
            if let Offered::Listed(label) = offer { Some((*label, place)) } else { None }
        };
        Member { requirement, listed: offers.iter().enumerate().filter_map(place).collect(), offers }
    }

    fn open(&self) -> &[(Offered, Vec<Interval>)] {
        &self.offers[self.listed.len()..]
    }

    fn lists(&self, offer: &Offered) -> bool {
        match offer {
            Offered::Listed(label) => self.listed.contains_key(label),
            Offered::Open(_) => self.open().iter().any(|own| own.0 == *offer),
        }
    }

    fn times(&self, machine: &Machine<'_>, offer: &Offered) -> Vec<Interval> {
        let listed = if let Offered::Listed(label) = offer { self.listed.get(label) } else { None };
        covering(machine, listed.map(|&place| &self.offers[place]).into_iter().chain(self.open()), offer)
    }
}

/// The times of those `offers` that take in `wanted`.
fn covering<'o>(
    machine: &Machine<'_>,
    offers: impl IntoIterator<Item = &'o (Offered, Vec<Interval>)>,
    wanted: &Offered,
) -> Vec<Interval> {
    let atoms = wanted.start(machine).map_or(&[][..], Value::atoms);
    let covers = |own: &Offered| {
        own == wanted || matches!(own, Offered::Open(open) if atoms.starts_with(open.start.atoms()))
    };
    merged(offers.into_iter().filter(|own| covers(&own.0)).flat_map(|own| own.1.iter().copied()).collect())
}

fn common(one: &[Interval], other: &[Interval]) -> Vec<Interval> {
    one.iter().flat_map(|own| other.iter().filter_map(|theirs| own.meet(*theirs))).collect()
}
