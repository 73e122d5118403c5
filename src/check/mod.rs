//! Decides assertions: refinement, deadlock, divergence, determinism and timelock.

mod assertion;
mod atlas;
mod graph;
mod knowledge;
mod normal;
mod numbering;
mod outcome;
mod solver;
mod timed;
mod untimed;

pub use assertion::{check, conformance};
pub use atlas::{Act, Aim, Atlas, Bearing, Leg, Visit, chart};
pub use outcome::{Counterexample, Line, Outcome};
pub use timed::{Place, Step, TimedGraph, erased_graph, timed_graph};
