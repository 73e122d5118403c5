//! The steps of processes. Every command takes its successors from here.
//!
//! [`Machine`] gives the steps of any term. [`Network`] splits a term at its static operators, so
//! that a search handles vectors of small numbers.

mod behaviour;
mod bitwise;
mod cache;
mod compress;
mod cycles;
mod fold;
mod graph;
mod label;
mod moves;
mod network;
mod normal;
mod numbering;
mod packing;
mod parallel;
mod patience;
mod priority;
mod requirement;
mod reveal;
mod routing;
mod rules;
mod stepper;
mod stopwatch;
mod stubborn;
mod ticking;
mod wiring;

pub use behaviour::{Behaviour, Carry, Clock, Edge, Edges, Guard, Places};
pub use bitwise::Bitwise;
pub use cache::Machine;
pub use compress::Lts;
pub use cycles::on_cycles;
pub use graph::{Graph, Source, Untimed, prepare_untimed, slot};
pub use label::Label;
pub use moves::{Part, Scratch};
pub use network::{Detail, Layout, Network};
pub use normal::{Node, Normal, make_acceptance, minimal};
pub use numbering::Numbering;
pub use packing::{Field, Packing};
pub use requirement::Requirement;
pub use reveal::{Path, Share, for_each_component};
pub use stepper::{Stepper, Stepping};
pub use stubborn::Stubborn;
