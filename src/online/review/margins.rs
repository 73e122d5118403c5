//! How near a run came to each bound of the specification.

use crate::eval::Interval;
use crate::halt::{Result, Span};
use crate::machine::Machine;
use crate::syntax::Direction;
use crate::time::Time;
use crate::trace::{Action, Entry, Fact};
use crate::track::{Countdown, Latency, Prospect};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

const MOST_BOUNDS: usize = 500;
/// How far back the event that started a timer is looked for.
const MOST_STAMPS: usize = 256;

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

fn is_input(machine: &Machine<'_>, action: &Action) -> bool {
    action.channel().is_some_and(|channel| machine.program().tag(channel).direction == Some(Direction::Input))
}

/// An input is stamped when it is sent, and all else when it arrives.
fn stamp(machine: &Machine<'_>, entry: &Entry) -> Time {
    if matches!(&entry.fact, Fact::Action(action) if is_input(machine, action)) {
        entry.from
    } else {
        entry.to
    }
}

fn lessen(least: &mut Option<Time>, value: Option<Time>) {
    *least = least.iter().copied().chain(value).min();
}

impl Margins {
    pub fn note(
        &mut self,
        machine: &mut Machine<'_>,
        prospect: &Prospect,
        stamps: &Stamps,
        entry: &Entry,
    ) -> Result<()> {
        let (Fact::Action(action), time) = (&entry.fact, stamp(machine, entry)) else { return Ok(()) };
        if is_input(machine, action) {
            return prospect.timers.iter().try_for_each(|timer| self.note_input(timer, stamps, time));
        }
        let (Some(label), Some(channel)) = (action.label(machine), action.channel()) else { return Ok(()) };
        let windows = prospect.times(machine, label);
        let Some(window) = windows.iter().rfind(|window| window.low.0 <= entry.to).or(windows.first()) else {
            return Ok(());
        };
        let (Some((timer, high)), info) = (cause(prospect, window), machine.program().tag(channel)) else {
            return Ok(());
        };
        let Some(span) = timer.span.or(info.within.map(|within| machine.program().tree.span(within))) else {
            return Ok(());
        };
        let (start, low, high) = match (stamps.start(timer), stamps.0.front()) {
            (Some(start), _) => (start, timer.low, high),
            (None, Some(&(_, _, last))) => {
                (last, window.low.0.minus(last)?, window.high.map(|high| high.0.minus(last)).transpose()?)
            }
            (None, None) => return Ok(()),
        };
        let (Some(margin), delay) = (self.row(span, timer), time.minus(start)?) else { return Ok(()) };
        (margin.low, margin.high) = match margin.outputs {
            0 => (low, high),
            _ => (margin.low.min(low), margin.high.zip(high).map(|(one, other)| one.max(other))),
        };
        margin.outputs += 1;
        margin.channels.insert(info.name.to_string());
        margin.seen =
            Some(margin.seen.map_or([delay; 2], |[least, most]| [least.min(delay), most.max(delay)]));
        lessen(&mut margin.spare[0], Some(delay.minus(low)?));
        lessen(&mut margin.spare[1], high.map(|high| high.minus(delay)).transpose()?);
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

/// The timer that closes or opens a window, and its upper bound with any `within` on top.
fn cause<'p>(prospect: &'p Prospect, window: &Interval) -> Option<(&'p Countdown, Option<Time>)> {
    let end = window.high.map(|high| high.0);
    let count = prospect.timers.iter().find(|timer| timer.span.is_none() && timer.closes() == end);
    let longer = |time: Option<Time>| time?.plus(count.and_then(|count| count.high).unwrap_or_default()).ok();
    let timers = || prospect.timers.iter().filter(|timer| timer.span.is_some());
    let closing = timers().find(|timer| end.is_some() && longer(timer.closes()) == end);
    let timer = closing.or_else(|| timers().find(|timer| timer.opens() == Some(window.low.0)));
    timer.map(|timer| (timer, longer(timer.high))).or(count.map(|count| (count, count.high)))
}
