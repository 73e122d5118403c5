//! Judges runs of a system: with tests derived on the fly, with those of a suite, or from a log.

mod bench;
mod channels;
mod failures;
mod lateness;
mod monitor;
mod real_session;
mod recorder;
mod run;
mod script;
mod session;
mod strategy;
mod tester;
mod virtual_session;

pub use bench::{Bench, Timing};
pub use channels::Channels;
pub use monitor::{Table, TableKind, Watch, monitor};
pub use recorder::Recorder;
pub use run::Run;
pub use script::run_test;
pub use tester::{Settings, test};
