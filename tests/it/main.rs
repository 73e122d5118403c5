//! Every integration test, in one binary so that it links once.

mod adapters;
mod against_grid;
mod assertions;
mod bad_input;
mod example;
mod generation;
mod grid;
mod laws;
mod monitoring;
mod random;
mod suites;
mod support;
