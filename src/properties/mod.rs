//! Tests that look inside: seeded properties, held against the grid interpreter where they can be.

mod against_grid;
mod assertions;
mod compression;
mod fuzz;
mod generation;
mod grid;
mod laws;
mod random;
mod reductions;
mod support;
