//! How near a run came to each bound of the specification.

use crate::eval::Interval;
use crate::halt::{Result, Span};
use crate::machine::{Machine, Requirement};
use crate::time::Time;
use crate::trace::{Entry, Fact};
use crate::track::{Countdown, Latency, Prospect};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

const MOST_BOUNDS: usize = 500;
/// How far back the event that started a timer is looked for.
const MOST_STAMPS: usize = 256;

type Ends = (Time, Option<Time>);

pub struct Margin {
    pub span: Span,
    /// From the start of the timer, or from the last event where that start is hidden.
    pub low: Time,
    pub high: Option<Time>,
    /// Of the outputs that it timed.
    pub channels: BTreeSet<String>,
    pub outputs: u64,
    /// Their shortest and longest delay.
    pub seen: Option<[Time; 2]>,
    /// The least room that one left at each end. It is negative for one outside.
    pub spare: [Option<Time>; 2],
    /// The least time that an input left before the timer ran out.
    pub nearest_input: Option<Time>,
}

#[derive(Default)]
pub(super) struct Margins(BTreeMap<(Span, Time, Option<Time>), Margin>);

/// The recent events of one session: when each may have happened, and its stamp.
#[derive(Default)]
pub(super) struct Stamps(VecDeque<(Time, Time, Time)>);

impl Stamps {
    pub fn add(&mut self, machine: &Machine<'_>, entry: &Entry, latency: &Latency) -> Result<()> {
        let latency = match &entry.fact {
            Fact::Action(action) => latency.of(action.channel()),
            Fact::Start => latency.longest(),
            Fact::Refused { .. } | Fact::End => return Ok(()),
        };
        self.0.truncate(MOST_STAMPS);
        self.0.push_front((entry.from.minus(latency)?, entry.to.plus(latency)?, stamp(machine, entry)));
        Ok(())
    }

    /// The stamp of the event at which a timer started, or the time of a hidden start that is certain.
    fn start(&self, timer: &Countdown) -> Option<Time> {
        let (first, last) = (timer.earliest.or(timer.latest)?, timer.latest.or(timer.earliest)?);
        let event = self.0.iter().find(|(from, to, _)| *from <= first && last <= *to);
        event.map(|event| event.2).or((first == last).then_some(first))
    }
}

/// An input is stamped when it is sent, and all else when it arrives.
fn stamp(machine: &Machine<'_>, entry: &Entry) -> Time {
    if matches!(&entry.fact, Fact::Action(action) if action.is_input(machine)) {
        entry.from
    } else {
        entry.to
    }
}

fn lessen(least: &mut Option<Time>, value: Option<Time>) {
    *least = least.iter().copied().chain(value).min();
}

impl Margin {
    fn add(&mut self, channel: &str, delay: Time, (low, high): Ends) -> Result<()> {
        (self.low, self.high) = match self.outputs {
            0 => (low, high),
            _ => (self.low.min(low), self.high.into_iter().chain(high).max()),
        };
        self.outputs += 1;
        self.channels.insert(channel.to_owned());
        self.seen = Some(self.seen.map_or([delay; 2], |[least, most]| [least.min(delay), most.max(delay)]));
        lessen(&mut self.spare[0], Some(delay.minus(low)?));
        lessen(&mut self.spare[1], high.map(|high| high.minus(delay)).transpose()?);
        Ok(())
    }
}

impl Margins {
    pub fn note(
        &mut self,
        machine: &mut Machine<'_>,
        requirements: &[Requirement],
        prospect: &Prospect,
        stamps: &Stamps,
        entry: &Entry,
    ) -> Result<()> {
        let (Fact::Action(action), time) = (&entry.fact, stamp(machine, entry)) else { return Ok(()) };
        if action.is_input(machine) {
            return prospect.timers.iter().try_for_each(|timer| self.note_input(timer, stamps, time));
        }
        let (Some(label), Some(channel)) = (action.label(machine), action.channel()) else { return Ok(()) };
        let windows = prospect.times(machine, label);
        let Some(window) = windows.iter().rfind(|window| window.low.0 <= entry.to).or(windows.first()) else {
            return Ok(());
        };
        let info = machine.program().tag(channel);
        let own: Vec<&Countdown> = prospect
            .timers
            .iter()
            .filter(|timer| requirements[timer.member].sees_channel(Some(channel)))
            .collect();
        for (timer, ends) in causes(&own, window) {
            let Some(span) = timer.span.or(info.within.map(|within| machine.program().tree.span(within)))
            else {
                continue;
            };
            let (start, ends) = match (stamps.start(timer), stamps.0.front()) {
                (Some(start), _) => (start, ends),
                (None, Some(&(_, _, last))) => (
                    last,
                    (window.low.0.minus(last)?, window.high.map(|high| high.0.minus(last)).transpose()?),
                ),
                (None, None) => continue,
            };
            if let Some(margin) = self.row(span, timer) {
                margin.add(&info.name, time.minus(start)?, ends)?;
            }
        }
        Ok(())
    }

    fn note_input(&mut self, timer: &Countdown, stamps: &Stamps, time: Time) -> Result<()> {
        let (Some(span), Some(start)) = (timer.span, stamps.start(timer).filter(|&start| start <= time))
        else {
            return Ok(());
        };
        let left = start.plus(timer.high.unwrap_or(timer.low))?.minus(time)?;
        if let Some(margin) = self.row(span, timer).filter(|_| !left.is_negative()) {
            lessen(&mut margin.nearest_input, Some(left));
        }
        Ok(())
    }

    fn row(&mut self, span: Span, &Countdown { low, high, .. }: &Countdown) -> Option<&mut Margin> {
        let (key, (channels, outputs, seen, spare, nearest_input)) = ((span, low, high), Default::default());
        let has_room = self.0.len() < MOST_BOUNDS || self.0.contains_key(&key);
        has_room.then(|| {
            self.0.entry(key).or_insert(Margin {
                span,
                low,
                high,
                channels,
                outputs,
                seen,
                spare,
                nearest_input,
            })
        })
    }

    pub fn into_rows(self) -> Vec<Margin> {
        self.0.into_values().collect()
    }
}

/// The timers that open or close a window, each with the bounds that it sets. Any `within` comes on top.
fn causes<'c>(timers: &[&'c Countdown], window: &Interval) -> Vec<(&'c Countdown, Ends)> {
    let end = window.high.map(|high| high.0);
    let count = timers.iter().find(|timer| timer.span.is_none() && timer.closes() == end);
    let longer = |time: Option<Time>| time?.plus(count.and_then(|count| count.high).unwrap_or_default()).ok();
    let cause = |&timer: &&'c Countdown| {
        let closes = end.is_some() && longer(timer.closes()) == end;
        let low = if timer.opens() <= Some(window.low.0) { timer.low } else { Time::ZERO };
        (timer.span.is_some() && (closes || timer.opens() == Some(window.low.0)))
            .then(|| (timer, (low, longer(timer.high).filter(|_| closes))))
    };
    let found: Vec<_> = timers.iter().filter_map(cause).collect();
    if found.is_empty() {
        Vec::from_iter(count.map(|&count| (count, (Time::ZERO, count.high))))
    } else {
        found
    }
}
