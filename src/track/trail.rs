//! The steps by which a tracked state was reached.
//!
//! States that branched from one share the older part of their trails. What all of them share has
//! happened whichever is right, and is handed out once.

use super::Config;
use crate::eval::Term;
use crate::machine::Edge;
use crate::time::{Scale, Zone};
use std::cell::Cell;
use std::rc::Rc;

/// Where states have differed for this many steps, one of their trails stands for all.
const LONGEST_DOUBT: u64 = 512;

pub struct Stride {
    pub source: Term,
    pub edge: Edge,
    /// The clocks of the source when the step was taken, after one that tells the time.
    pub readings: Option<(Zone, Scale)>,
}

struct Link {
    /// Empty once it has been handed out, and so is `earlier`.
    stride: Cell<Option<Stride>>,
    earlier: Cell<Trail>,
    length: u64,
}

#[derive(Clone, Default)]
pub struct Trail(Option<Rc<Link>>);

impl std::fmt::Debug for Trail {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} steps", self.length())
    }
}

impl Trail {
    /// That of the state which `edge` leads to.
    pub(super) fn after(config: &Config, edge: &Edge, scale: Scale) -> Trail {
        let is_timed = !config.behaviour.clocks.is_empty() && !edge.timed;
        let readings = is_timed.then(|| (config.zone.clone(), scale));
        Trail(Some(Rc::new(Link {
            stride: Cell::new(Some(Stride { source: config.term.clone(), edge: edge.clone(), readings })),
            earlier: Cell::new(config.trail.clone()),
            length: config.trail.length() + 1,
        })))
    }

    fn length(&self) -> u64 {
        self.0.as_ref().map_or(0, |link| link.length)
    }

    fn earlier(&self) -> Trail {
        let Some(link) = &self.0 else { return Trail::default() };
        let earlier = link.earlier.take();
        link.earlier.set(earlier.clone());
        earlier
    }

    fn shared_with(mut self, mut other: Trail) -> Trail {
        while self.0.as_ref().map(Rc::as_ptr) != other.0.as_ref().map(Rc::as_ptr) {
            let longer = if self.length() >= other.length() { &mut self } else { &mut other };
            *longer = longer.earlier();
        }
        self
    }

    /// Adds the steps that all the trails share, newest first. With `all`, it settles every doubt.
    pub(super) fn harvest(trails: &mut [&mut Trail], all: bool, strides: &mut Vec<Stride>) {
        let Some(first) = trails.first().map(|first| Trail::clone(first)) else { return };
        let shared =
            trails[1..].iter().fold(first.clone(), |shared, trail| shared.shared_with(Trail::clone(trail)));
        let is_final = all || first.length() - shared.length() > LONGEST_DOUBT;
        let mut next = if is_final { first } else { shared };
        while let Some(link) = next.0 {
            strides.extend(link.stride.take());
            next = link.earlier.take();
        }
        if is_final {
            trails.iter_mut().for_each(|trail| **trail = Trail::default());
        }
    }
}
