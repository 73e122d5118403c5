//! What checking one assertion gives.

use super::Moment;
use crate::halt::{Problem, Span};
use crate::verdict::Verdict;

pub(super) const DIVERGENCE: &str = "divergence: after this, hidden steps can go on for ever";
pub(super) const TIMED_DEADLOCK: &str = "deadlock: no event, hidden step or timer is left";

#[derive(Debug, Default)]
pub struct Outcome {
    pub verdict: Verdict,
    pub states: u64,
    pub transitions: u64,
    pub seconds: f64,
    /// Why the verdict is `inconclusive` or `error`, or why the claim does not hold.
    pub reason: Option<String>,
    /// With the verdict `error`.
    pub problem: Option<Problem>,
    pub counterexample: Option<Counterexample>,
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Counterexample {
    pub reason: String,
    pub trace: Vec<Line>,
    /// False where the times mean nothing.
    pub timed: bool,
    /// What the specification allowed where the trace leaves it.
    pub allowed: Vec<String>,
    /// The member of `ALL` that does not hold.
    pub requirement: Option<String>,
    /// Where each side stands at the end.
    pub specification: Vec<Span>,
    pub design: Vec<Span>,
    /// The design's run with its hidden events, where it has several components or hides any.
    pub moments: Vec<Moment>,
}

impl Counterexample {
    /// In the trace format.
    pub fn text(&self) -> String {
        self.trace.iter().flat_map(|line| [&line.text, "\n"]).collect()
    }
}

/// One line in the trace format, and the places in the design that produce it.
#[derive(Debug)]
pub struct Line {
    pub text: String,
    pub spans: Vec<Span>,
}
