//! Test suites: what they hold, and how they are derived from a specification.

mod complete;
mod confirm;
mod cover;
mod file;
mod mealy;
mod merge;
mod purposes;
mod rehearsal;
mod scenarios;
mod separate;
mod suite;

pub use complete::complete;
pub use cover::cover;
pub use rehearsal::{Setting, from_counterexample};
pub use scenarios::{Scenario, scenarios};
pub use suite::*;
