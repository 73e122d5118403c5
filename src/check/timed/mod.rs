//! Checks in dense time.

mod audit;
mod automaton;
mod erased;
mod refine;
mod schedule;
mod search;
mod timelock;
mod witness;

pub(super) use audit::{deadlock_freedom, timelock_freedom};
pub(super) use erased::traces;
pub(super) use refine::refinement;
pub(super) use search::{Branch, Fate, Idling, Observer};
