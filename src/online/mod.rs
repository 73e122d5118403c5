//! Judges runs of a system: with tests derived on the fly, with those of a suite, or from a log.

mod bench;
mod channels;
mod coverage;
mod environment;
mod failures;
mod lateness;
mod laws;
mod monitor;
mod pursuit;
mod real_session;
mod recorder;
mod replay;
mod review;
mod run;
mod script;
mod session;
mod sprint;
mod strategy;
mod tester;
mod virtual_session;

pub use bench::{Bench, Timing};
pub use channels::Channels;
pub use coverage::{Goal, Mark, Measure, Tally};
pub use laws::{Dialogue, Examination, LawResult, LawSettings, examine};
pub use monitor::{Table, TableKind, Watch, monitor};
pub use recorder::Recorder;
pub use replay::{Cue, Repeat, Replay, Replaying, Shrinking, cues, replay};
pub use review::{Findings, Journal, Lane, Margin, Review, Sighting, Timeline};
pub use run::Run;
pub use script::run_test;
pub use strategy::StrategyName;
pub use tester::{Settings, test};
