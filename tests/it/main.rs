//! Every integration test, in one binary so that it links once.

mod adapters;
mod assertions;
mod bad_input;
mod cases;
mod console;
mod corpus;
mod cspm;
mod diagrams;
mod editor;
mod example;
mod explorer;
mod library;
mod logs;
mod manual;
mod mapped;
mod monitoring;
mod page;
mod real_clock;
mod replaying;
mod stack;
mod steering;
mod suites;
mod support;
mod systems;
