//! Random processes with finitely many states.

use crate::properties::grid::process::{Event, P, Process, Usage, Window};
use fastrand::Rng;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Features {
    Untimed,
    FixedDelays,
    Windows,
    /// Also `within`, `ignoring`, and time variables that clocks can stand for.
    Everything,
    /// Also time variables that they cannot.
    Arithmetic,
}

pub struct Generator {
    random: Rng,
    features: Features,
    /// Choice number `changed` is made afresh, so two generators with one seed give close relatives.
    changed: Option<(u32, Rng)>,
    choices: u32,
}

/// Where a process stands in its definition.
#[derive(Clone, Copy)]
struct Place {
    /// The definition to recurse to, where that keeps the states finite.
    home: Option<usize>,
    guarded: bool,
    /// Whether `h` may occur.
    private: bool,
}

impl Generator {
    pub fn new(seed: u64, features: Features) -> Generator {
        Generator { random: Rng::with_seed(seed), features, changed: None, choices: 0 }
    }

    /// Definitions, the last two of which are a specification and a design.
    pub fn pair(seed: u64, features: Features) -> Vec<P> {
        let (mut first, mut dice) = (Generator::new(seed, features), Rng::with_seed(!seed));
        let mut definitions = Vec::new();
        let one = first.system(&mut definitions);
        let mut second = Generator {
            changed: Some((dice.u32(..first.choices), dice.fork())),
            ..Generator::new(seed, features)
        };
        let other = second.system(&mut definitions);
        definitions.extend(match dice.u8(..8) {
            0 => [Rc::new(Process::Internal(one, other.clone())), other],
            1..=4 => [one, other],
            _ => [other, one],
        });
        definitions
    }

    /// One recursive process, or two that talk in private.
    pub fn system(&mut self, definitions: &mut Vec<P>) -> P {
        let private = self.below(3) == 0;
        let mut define = |this: &mut Generator, depth| {
            let body = this.process(depth, Place { home: Some(definitions.len()), guarded: false, private });
            definitions.push(body);
            Rc::new(Process::Named(definitions.len() - 1))
        };
        if !private {
            return define(self, 4);
        }
        let (left, right) = (define(self, 3), define(self, 2));
        Rc::new(Process::Hide(Rc::new(Process::Parallel(left, vec!['h'], right)), 'h'))
    }

    /// A process with no recursion.
    pub fn finite(&mut self, depth: u32) -> P {
        self.process(depth, Place { home: None, guarded: false, private: false })
    }

    fn below(&mut self, limit: u32) -> u32 {
        let usual = self.random.u32(..) % limit;
        self.choices += 1;
        match &mut self.changed {
            Some((changed, dice)) if *changed == self.choices - 1 => {
                (usual + dice.u32(1..limit.max(2))) % limit
            }
            _ => usual,
        }
    }

    fn event(&mut self, place: Place) -> Event {
        let last = if self.features >= Features::Everything { 'z' } else { 'x' };
        let events = ['a', 'b', 'a', 'x', 'y', last, 'h', 'h'];
        events[self.below(if place.private { 8 } else { 6 }) as usize]
    }

    pub fn window(&mut self) -> Window {
        let from = self.below(5);
        let (kind, width) = (self.below(8), 1 + self.below(4));
        match kind {
            _ if self.features < Features::Windows => (from, Some(from)),
            0 => (from, None),
            1 | 2 => (from, Some(from)),
            _ => (from.saturating_sub(1), Some(from + width)),
        }
    }

    fn process(&mut self, depth: u32, place: Place) -> P {
        // Each subtree has its own stream, so a change in one leaves the others as they were.
        let outer = self.random.fork();
        let process = self.operator(depth, place);
        self.random = outer;
        Rc::new(process)
    }

    fn operator(&mut self, depth: u32, place: Place) -> Process {
        use Process::*;
        let Some(depth) = depth.checked_sub(1) else {
            return match (self.below(8), place.home) {
                (0, _) => Skip,
                (1 | 2, _) | (_, None) => Stop,
                (_, Some(home)) if place.guarded => Named(home),
                (_, Some(home)) => Prefix(self.event(place), Rc::new(Named(home))),
            };
        };
        let (after, inner) = (Place { guarded: true, ..place }, Place { home: None, ..place });
        let small = depth.min(1);
        let (timed, rich) = (self.features > Features::Untimed, self.features >= Features::Everything);
        match self.below(30) {
            0..=2 => External(self.process(depth, place), self.process(depth, place)),
            3 | 4 => Internal(self.process(depth, place), self.process(depth, place)),
            5 => Sequence(self.process(small, inner), self.process(depth, place)),
            6 => Interrupt(self.process(small, inner), self.process(depth, place)),
            7 => Slide(self.process(small, place), self.process(depth, place)),
            8 => {
                let shared = if self.below(2) == 0 { vec![self.event(place)] } else { Vec::new() };
                Sequence(
                    Rc::new(Parallel(self.process(small, inner), shared, self.process(small, inner))),
                    self.process(depth, place),
                )
            }
            9 => Exception(self.process(small, inner), self.event(place), self.process(depth, after)),
            10 => Hide(self.process(depth, inner), self.event(place)),
            11 => Rename(self.process(depth, inner), self.event(place), self.event(place)),
            12..=16 if timed => Sequence(Rc::new(Wait(self.window())), self.process(depth, place)),
            17..=19 if timed => {
                Timeout(self.process(depth, place), self.window(), self.process(depth, place))
            }
            20 if timed => {
                TimedInterrupt(self.process(depth, inner), self.window(), self.process(depth, place))
            }
            21 if rich => Interrupt(
                Rc::new(Ignoring(self.event(place), self.process(depth, inner))),
                self.process(small, place),
            ),
            22 | 23 if rich => {
                let usages = [Usage::Below, Usage::Later, Usage::Remainder, Usage::Deadline, Usage::Doubled];
                let usage = match self.features {
                    Features::Arithmetic => Usage::Doubled,
                    _ => usages[self.below(4) as usize],
                };
                Stamped(
                    self.event(place),
                    usage(self.below(5)),
                    self.process(depth, after),
                    self.process(small, after),
                )
            }
            _ => Prefix(self.event(place), self.process(depth, after)),
        }
    }
}
