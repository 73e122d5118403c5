//! Says what the specification expected where a trace stopped fitting.

use super::tracker::{Kind, Pending, TIME, Tracker};
use super::{Forecast, Offered};
use crate::eval::Interval;
use crate::halt::{Problem, Result, Span, list};
use crate::machine::{Label, Machine};
use crate::syntax::Direction;
use crate::time::Time;
use crate::trace::Action;
use crate::typing::Tag;
use std::collections::VecDeque;

/// The most windows that one complaint names.
const MOST_NAMED: usize = 6;

/// The kind of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symptom {
    /// An output that was owed did not come in time.
    Overdue,
    /// An event on this channel, or termination, was not allowed.
    Unexpected(Option<Tag>),
    Refusal,
    /// The system ended without terminating.
    Exit,
}

#[derive(Debug)]
pub struct Complaint {
    pub symptom: Symptom,
    /// Such as "expected `granted.1` between 0 and 200 ms after `acquire.1`; nothing by 250 ms".
    pub reason: String,
    /// All that the specification offered after the last event that fitted, one time range a line.
    pub allowed: Vec<String>,
    /// The member of `ALL` that did not hold.
    pub requirement: Option<String>,
    /// The lines of the specification that were in force.
    pub spans: Vec<Span>,
    /// The number that came with the entry that did not fit, unless silence was the fault.
    pub origin: Option<usize>,
    /// Set where the specification could never have let time pass again, so no system would do.
    pub impossible: Option<Problem>,
}

/// Recent events, each with its stamp.
pub(super) type History = VecDeque<(Time, Action)>;

impl Tracker {
    /// `stamp` is the time up to which the system was watched.
    pub(super) fn complain(
        &mut self,
        machine: &mut Machine<'_>,
        history: &History,
        stamp: Time,
        latency: Time,
    ) -> Result<Complaint> {
        let last_at = self.furthest.event.as_ref().map_or(Time::ZERO, |event| event.stamp);
        let mut forecast = self.rescaling(|this| this.forecast_from_furthest(machine, Time::ZERO))?;
        let (since, cause) = match self.timer_start(&forecast, history, last_at, latency)? {
            Some(start) => start,
            None => (last_at, self.furthest.event.as_ref().map(|event| event.actions[0].0.clone())),
        };
        if since != last_at {
            forecast = self.forecast_from_furthest(machine, rounded(last_at.minus(since)?, latency))?;
        }
        let after = cause
            .map_or("after the start".to_owned(), |event| format!("after `{}`", event.show(&machine.eval)));
        let head = |lane: usize| {
            self.lanes[lane].get(self.furthest.taken[lane].saturating_sub(self.passed[lane]) as usize)
        };
        let heads = (0..self.lanes.len()).filter_map(head).filter(|pending| pending.from <= self.now);
        let next = heads.min_by_key(|pending| (pending.to, pending.origin)).cloned();
        let elapsed = next.as_ref().map_or(stamp, |pending| pending.stamp).minus(since)?.max(Time::ZERO);
        let overdue = forecast.deadline.is_some_and(|deadline| deadline < elapsed);
        let mut impossible = None;
        if forecast.deadline.is_some_and(|deadline| deadline <= elapsed) {
            impossible = self.rescaling(|this| {
                let stays = this.forecast_from_furthest(machine, Time::ZERO)?.stays;
                this.standstill(machine, stays.into_iter().map(|stay| stay.0).collect())
            })?;
        }
        let teller = Teller { machine, forecast: &forecast, after, elapsed: rounded(elapsed, latency) };
        let refused: Vec<_> = self.refusals.iter().flat_map(|refusal| refusal.1.clone()).collect();
        let (reason, blamed, symptom) = match &next {
            Some(pending) if pending.kind == Kind::Happened && (!overdue || teller.is_output(pending)) => {
                let symptom = if overdue {
                    Symptom::Overdue
                } else {
                    Symptom::Unexpected(pending.actions[0].0.channel())
                };
                (teller.unexpected(pending, self.relation.outputs_are_due()), true, symptom)
            }
            Some(pending) if pending.kind != Kind::Happened && !overdue => {
                (teller.refused(&pending.actions), true, Symptom::Refusal)
            }
            _ if !overdue && !refused.is_empty() => (teller.refused(&refused), false, Symptom::Refusal),
            _ => (
                format!("{}; nothing by {}", teller.expected_outputs(), teller.elapsed.human()),
                false,
                Symptom::Overdue,
            ),
        };
        let requirement = self.requirement.name.as_deref().map(str::to_owned);
        let allowed = teller
            .windows(|_| true)
            .into_iter()
            .map(|(events, when)| format!("{} {when} {}", list(&events, ","), teller.after));
        Ok(Complaint {
            symptom,
            reason: requirement
                .as_ref()
                .map_or(reason.clone(), |name| format!("requirement `{name}`: {reason}")),
            allowed: allowed.collect(),
            requirement,
            spans: forecast.spans(teller.machine, |_| true),
            origin: next.filter(|_| blamed).map(|pending| pending.origin),
            impossible,
        })
    }

    /// The stamp and event at which the timer behind the deadline started, if that was before the
    /// last event. "2 s after `granted`" says more than "1 ms after `denied`".
    fn timer_start(
        &self,
        forecast: &Forecast,
        history: &History,
        last_at: Time,
        latency: Time,
    ) -> Result<Option<(Time, Option<Action>)>> {
        let Some(deadline) = forecast.deadline else { return Ok(None) };
        let doubt = latency.plus(latency)?;
        for config in &self.furthest.configs {
            for (index, clock) in config.behaviour.clocks.iter().enumerate() {
                let age = self.scale.time(config.zone.least(TIME + 1 + index));
                if age.is_zero() || clock.limit != Some(age.plus(deadline)?) {
                    continue;
                }
                let (earliest, latest) =
                    (last_at.minus(age)?.minus(doubt)?, last_at.minus(age)?.plus(doubt)?);
                let seen =
                    history.iter().rev().filter(|(_, event)| self.requirement.sees_channel(event.channel()));
                let mut near = seen.filter(|(stamp, _)| (earliest..=latest).contains(stamp));
                let found = near.next().map(|(stamp, event)| (*stamp, Some(event.clone())));
                return Ok(found.or((earliest <= Time::ZERO).then_some((Time::ZERO, None))));
            }
        }
        Ok(None)
    }
}

/// A real clock's nanoseconds would only distract.
fn rounded(elapsed: Time, latency: Time) -> Time {
    let units = [Time::new(1, 1000), Time::new(1, 1_000_000)];
    let unit = units.into_iter().find(|&unit| unit <= latency);
    unit.and_then(|unit| elapsed.round_down(unit).ok()).unwrap_or(elapsed)
}

struct Teller<'t, 'p> {
    machine: &'t Machine<'p>,
    forecast: &'t Forecast,
    /// Names the event that times count from.
    after: String,
    elapsed: Time,
}

impl Teller<'_, '_> {
    fn is_output(&self, pending: &Pending) -> bool {
        pending.actions[0].1.is_none_or(|label| self.machine.direction(label) == Some(Direction::Output))
    }

    fn unexpected(&self, pending: &Pending, outputs_are_due: bool) -> String {
        let (action, label) = &pending.actions[0];
        if let Action::Misfit(misfit) = action {
            return misfit.fault.clone();
        }
        let got = format!("got `{}` at {}", action.show(&self.machine.eval), self.elapsed.human());
        if outputs_are_due && self.is_output(pending) {
            return format!("{}; {got}", self.expected_outputs());
        }
        let same = self.phrase(|offer| Some(offer) == label.map(Offered::Listed).as_ref());
        match same.or_else(|| self.phrase(|_| true)) {
            Some(allowed) => format!("allowed {allowed} {}; {got}", self.after),
            None => format!("allowed no event {}; {got}", self.after),
        }
    }

    fn refused(&self, actions: &[(Action, Option<Label>)]) -> String {
        let is_refused = |offer: &Offered| {
            actions.iter().any(|(_, label)| label.map(Offered::Listed).as_ref() == Some(offer))
        };
        let names: Vec<String> = actions.iter().map(|(action, _)| action.show(&self.machine.eval)).collect();
        let expected = self.phrase(is_refused).unwrap_or_else(|| list(&names, " or"));
        let verb = if names.len() == 1 { "it was" } else { "all were" };
        format!("expected an offer of {expected} {}; {verb} refused at {}", self.after, self.elapsed.human())
    }

    fn expected_outputs(&self) -> String {
        let outputs = self.phrase(|offer| offer.direction(self.machine) == Some(Direction::Output));
        format!("expected {} {}", outputs.as_deref().unwrap_or("no output"), self.after)
    }

    fn phrase(&self, wanted: impl Fn(&Offered) -> bool) -> Option<String> {
        let parts: Vec<String> = self
            .windows(wanted)
            .iter()
            .take(MOST_NAMED)
            .map(|(events, when)| format!("{} {when}", list(events, " or")))
            .collect();
        (!parts.is_empty()).then(|| parts.join(", or "))
    }

    /// The wanted offers, grouped by when they stand.
    fn windows(&self, wanted: impl Fn(&Offered) -> bool) -> Vec<(Vec<String>, String)> {
        let mut offers: Vec<_> =
            self.forecast.offers().into_iter().filter(|(offer, _)| wanted(offer)).collect();
        offers.sort_by_cached_key(|(offer, stays)| (stays.clone(), offer.start(self.machine).cloned()));
        let groups = offers.chunk_by(|one, other| one.1 == other.1).map(|group| {
            let stays = &group[0].1;
            let mut times: Vec<String> = stays.iter().take(3).map(when).collect();
            times.extend((stays.len() > 3 || !self.forecast.complete).then(|| "later".to_owned()));
            (group.iter().map(|(offer, _)| offer.show(self.machine)).collect(), times.join(" or "))
        });
        groups.collect()
    }
}

/// Words that fit before "after `a`".
fn when(stay: &Interval) -> String {
    let low = stay.low.0.human();
    match stay.high {
        None if stay.low.0.is_zero() => "at any time".to_owned(),
        None if stay.low.1 => format!("more than {low}"),
        None => format!("{low} or more"),
        Some((high, _)) if high.is_zero() => "at once".to_owned(),
        Some((high, _)) if high == stay.low.0 => format!("exactly {low}"),
        Some((high, _)) => format!("between {low} and {}", high.human()),
    }
}
