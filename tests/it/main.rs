//! Every integration test, in one binary so that it links once.

mod adapters;
mod against_grid;
mod assertions;
mod bad_input;
mod compression;
mod corpus;
mod cspm;
mod diagrams;
mod example;
mod fuzz;
mod generation;
mod grid;
mod laws;
mod logs;
mod mapped;
mod monitoring;
mod random;
mod real_clock;
mod reductions;
mod replaying;
mod stack;
mod steering;
mod suites;
mod support;
mod systems;
