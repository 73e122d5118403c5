//! Scores a suite against variants of its specification that differ in one place.

mod changes;
mod impostor;
mod score;
mod tally;

pub use score::{Fate, Mutant, Mutation, mutants};
pub use tally::Score;
