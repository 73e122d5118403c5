//! The steps and delays of each operator, straight from their definitions.

use super::process::{DONE, Event, P, Process, Usage, Window};
use std::rc::Rc;

pub type S = Rc<State>;

/// Ticks left until a timer may run out, and until it must.
type Left = (u32, Option<u32>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum State {
    Stop,
    Skip,
    Ended,
    Prefix(Event, P),
    /// With the ticks for which it has been on offer.
    Stamped(Event, Usage, P, P, u32),
    Wait(Left),
    /// One hidden step away.
    Soon(S),
    External(S, S),
    Internal(P, P),
    Sequence(S, P),
    Interrupt(S, S),
    /// A timeout where events disarm it, else a timed interrupt.
    Timer(S, Left, bool, P),
    Exception(S, Event, P),
    Parallel(S, Vec<Event>, S),
    Hide(S, Event),
    Rename(S, Event, Event),
    Ignoring(Event, S),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Visible(Event),
    /// A hidden step that stops time.
    Due,
    /// The end of a window that is still open.
    Possible,
}

pub struct Grid<'d> {
    pub definitions: &'d [P],
    /// Ticks in half a second.
    pub fineness: u32,
}

fn expiry((from, to): Left) -> Option<Step> {
    (from == 0).then_some(if to == Some(0) { Step::Due } else { Step::Possible })
}

impl Grid<'_> {
    fn left(&self, (from, to): Window) -> Left {
        (from * self.fineness, to.map(|to| to * self.fineness))
    }

    pub fn start(&self, process: &P) -> S {
        Rc::new(match &**process {
            Process::Stop => State::Stop,
            Process::Skip => State::Skip,
            Process::Named(index) => return self.start(&self.definitions[*index]),
            Process::Prefix(event, next) => State::Prefix(*event, next.clone()),
            Process::Stamped(event, usage, p, q) => State::Stamped(*event, *usage, p.clone(), q.clone(), 0),
            Process::Wait(delay) => State::Wait(self.left(*delay)),
            Process::External(p, q) => State::External(self.start(p), self.start(q)),
            Process::Internal(p, q) => State::Internal(p.clone(), q.clone()),
            Process::Sequence(p, q) => State::Sequence(self.start(p), q.clone()),
            Process::Slide(p, q) => State::Timer(self.start(p), (0, Some(0)), true, q.clone()),
            Process::Interrupt(p, q) => State::Interrupt(self.start(p), self.start(q)),
            Process::Timeout(p, delay, q) => State::Timer(self.start(p), self.left(*delay), true, q.clone()),
            Process::TimedInterrupt(p, delay, q) => {
                State::Timer(self.start(p), self.left(*delay), false, q.clone())
            }
            Process::Exception(p, event, q) => State::Exception(self.start(p), *event, q.clone()),
            Process::Parallel(p, shared, q) => State::Parallel(self.start(p), shared.clone(), self.start(q)),
            Process::Hide(p, event) => State::Hide(self.start(p), *event),
            Process::Rename(p, from, to) => State::Rename(self.start(p), *from, *to),
            Process::Ignoring(event, p) => State::Ignoring(*event, self.start(p)),
        })
    }

    pub fn steps(&self, state: &S) -> Vec<(Step, S)> {
        use State::*;
        use Step::*;
        let around = |inner: &S, wrap: &dyn Fn(Step, S) -> (Step, S)| -> Vec<(Step, S)> {
            self.steps(inner).into_iter().map(|(step, next)| wrap(step, next)).collect()
        };
        // Termination removes the operator; any other step keeps it.
        let inside = |inner: &S, wrap: &dyn Fn(S) -> State| {
            around(inner, &|step, next| {
                (step, if step == Visible(DONE) { next } else { Rc::new(wrap(next)) })
            })
        };
        // Any visible step removes the operator.
        let until_visible = |inner: &S, wrap: &dyn Fn(S) -> State| {
            around(inner, &|step, next| {
                (step, if matches!(step, Visible(_)) { next } else { Rc::new(wrap(next)) })
            })
        };
        match &**state {
            Stop | Ended => Vec::new(),
            Skip => vec![(Visible(DONE), Rc::new(Ended))],
            Prefix(event, next) => vec![(Visible(*event), self.start(next))],
            Stamped(event, usage, p, q, waited) => {
                vec![(Visible(*event), self.after_stamp(*usage, p, q, *waited))]
            }
            Wait(left) => expiry(*left).map(|step| (step, Rc::new(Skip))).into_iter().collect(),
            Soon(next) => vec![(Due, next.clone())],
            Internal(p, q) => vec![(Due, self.start(p)), (Due, self.start(q))],
            External(p, q) => {
                [until_visible(p, &|p| External(p, q.clone())), until_visible(q, &|q| External(p.clone(), q))]
                    .concat()
            }
            Interrupt(p, q) => {
                [inside(p, &|p| Interrupt(p, q.clone())), until_visible(q, &|q| Interrupt(p.clone(), q))]
                    .concat()
            }
            Sequence(p, q) => around(p, &|step, next| {
                if step == Visible(DONE) {
                    (Due, self.start(q))
                } else {
                    (step, Rc::new(Sequence(next, q.clone())))
                }
            }),
            Timer(p, left, disarms, q) => {
                let wrap = |p| Timer(p, *left, *disarms, q.clone());
                let mut steps = if *disarms { until_visible(p, &wrap) } else { inside(p, &wrap) };
                steps.extend(expiry(*left).map(|step| (step, self.start(q))));
                steps
            }
            Exception(p, event, q) => {
                let steps = inside(p, &|p| Exception(p, *event, q.clone()));
                steps
                    .into_iter()
                    .map(|(step, next)| (step, if step == Visible(*event) { self.start(q) } else { next }))
                    .collect()
            }
            Hide(p, event) => inside(p, &|p| Hide(p, *event))
                .into_iter()
                .map(|(step, next)| (if step == Visible(*event) { Due } else { step }, next))
                .collect(),
            Rename(p, from, to) => {
                let steps = inside(p, &|p| Rename(p, *from, *to));
                steps
                    .into_iter()
                    .map(|(step, next)| (if step == Visible(*from) { Visible(*to) } else { step }, next))
                    .collect()
            }
            Ignoring(event, p) => {
                let mut steps = inside(p, &|p| Ignoring(*event, p));
                if steps.iter().all(|(step, _)| *step != Due && *step != Visible(*event)) {
                    steps.push((Visible(*event), state.clone()));
                }
                steps
            }
            Parallel(p, _, q) if **p == Ended && **q == Ended => vec![(Visible(DONE), p.clone())],
            Parallel(p, shared, q) => self.parallel_steps(p, shared, q),
        }
    }

    fn parallel_steps(&self, p: &S, shared: &[Event], q: &S) -> Vec<(Step, S)> {
        let join = |p: &S, q: &S| Rc::new(State::Parallel(p.clone(), shared.to_vec(), q.clone()));
        let is_shared = |step: Step| matches!(step, Step::Visible(event) if shared.contains(&event));
        let outward = |step: Step| if step == Step::Visible(DONE) { Step::Due } else { step };
        let (lefts, rights) = (self.steps(p), self.steps(q));
        let mut steps: Vec<_> = rights
            .iter()
            .filter(|right| !is_shared(right.0))
            .map(|(step, next)| (outward(*step), join(p, next)))
            .collect();
        for (step, next) in &lefts {
            match is_shared(*step) {
                true => steps.extend(
                    rights.iter().filter(|right| right.0 == *step).map(|right| (*step, join(next, &right.1))),
                ),
                false => steps.push((outward(*step), join(next, q))),
            }
        }
        steps
    }

    fn after_stamp(&self, usage: Usage, p: &P, q: &P, waited: u32) -> S {
        let bound = usage.bound() * self.fineness;
        let delayed = |from, to| Rc::new(State::Sequence(Rc::new(State::Wait((from, Some(to)))), p.clone()));
        match usage {
            Usage::Below(_) => self.start(if waited < bound { p } else { q }),
            Usage::Later(_) => {
                Rc::new(State::Prefix('x', if waited <= bound { p.clone() } else { q.clone() }))
            }
            _ if waited > bound => self.start(q),
            Usage::Remainder(_) => delayed(bound - waited, bound - waited),
            Usage::Deadline(_) => Rc::new(State::Soon(delayed(0, bound - waited))),
            Usage::Doubled(_) => delayed(2 * waited, 2 * waited),
        }
    }

    /// One tick later. The caller has made sure that no hidden step is due.
    pub fn tick(&self, state: &S) -> S {
        use State::*;
        let less = |(from, to): Left| (from.saturating_sub(1), to.map(|to| to - 1));
        Rc::new(match &**state {
            Stop | Skip | Ended | Prefix(..) | Internal(..) | Soon(_) => return state.clone(),
            // All waits beyond the bound are alike.
            Stamped(event, usage, p, q, waited) => Stamped(
                *event,
                *usage,
                p.clone(),
                q.clone(),
                (waited + 1).min(usage.bound() * self.fineness + 1),
            ),
            Wait(left) => Wait(less(*left)),
            External(p, q) => External(self.tick(p), self.tick(q)),
            Interrupt(p, q) => Interrupt(self.tick(p), self.tick(q)),
            Sequence(p, q) => Sequence(self.tick(p), q.clone()),
            Timer(p, left, disarms, q) => Timer(self.tick(p), less(*left), *disarms, q.clone()),
            Exception(p, event, q) => Exception(self.tick(p), *event, q.clone()),
            Parallel(p, shared, q) => Parallel(self.tick(p), shared.clone(), self.tick(q)),
            Hide(p, event) => Hide(self.tick(p), *event),
            Rename(p, from, to) => Rename(self.tick(p), *from, *to),
            Ignoring(event, p) => Ignoring(*event, self.tick(p)),
        })
    }
}
