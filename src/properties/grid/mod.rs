//! A naive interpreter on a time grid: the judge of the zone engine and of the tracker.
//!
//! It shares no code with them. A state is a term with the time left on each timer, and time moves
//! one tick at a time. With closed bounds, a grid that holds an observation's times decides it.

pub mod observe;
pub mod process;
pub mod steps;
