//! Checks in dense time.

mod audit;
mod automaton;
mod erased;
mod erased_graph;
mod refine;
mod schedule;
mod search;
mod timelock;
mod unfold;
mod witness;

pub(super) use audit::{deadlock_freedom, timelock_freedom};
pub(super) use erased::traces;
pub use erased_graph::ErasedGraph;
pub(super) use refine::{confirm_design, polish, refinement};
pub(super) use schedule::Schedule;
pub(super) use search::{Branch, Embeddings, Fate, Idling, Observer, rebased};
pub use unfold::{Place, Step, TimedGraph, timed_graph};
pub(super) use witness::Witness;
