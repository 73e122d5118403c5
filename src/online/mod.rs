//! Judges runs of a system: live, with tests derived on the fly, or from a log.

mod monitor;
mod on_real_clock;
mod on_virtual_clock;
mod recorder;
mod run;
mod strategy;
mod tester;

pub use monitor::monitor;
pub use recorder::Recorder;
pub use run::Run;
pub use tester::{Settings, test};
