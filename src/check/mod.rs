//! Decides assertions: refinement, deadlock, divergence, determinism and timelock.

mod assertion;
mod atlas;
mod components;
mod knowledge;
mod outcome;
mod solver;
mod timed;
mod untimed;

pub use assertion::{check, conformance};
pub use atlas::{Act, Aim, Atlas, Bearing, Visit, chart};
pub use components::Moment;
pub use outcome::{Counterexample, Line, Outcome};
pub use timed::{ErasedGraph, Place, Step, TimedGraph, timed_graph};
