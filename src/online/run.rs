//! What testing or monitoring gives.

use super::Recorder;
use crate::halt::{Halt, Problem, Span};
use crate::track::Complaint;
use crate::verdict::Verdict;

#[derive(Default)]
pub struct Run {
    pub verdict: Verdict,
    /// Inputs, outputs and observed silences.
    pub steps: u64,
    pub inputs: u64,
    pub outputs: u64,
    pub resets: u64,
    /// The resets forced by an input that a race left unspecified.
    pub races: u64,
    pub seconds: f64,
    pub reason: Option<String>,
    /// With the verdict `error`.
    pub problem: Option<Problem>,
    /// What the specification allowed where the run left it.
    pub allowed: Vec<String>,
    /// The member of `ALL` that did not hold.
    pub requirement: Option<String>,
    /// Where the specification stood.
    pub specification: Vec<Span>,
    /// The line of the log at which the verdict fell.
    pub line: Option<usize>,
    /// Since the last reset.
    pub trace: Recorder,
    pub stderr: String,
    pub notes: Vec<String>,
}

impl Run {
    pub(super) fn conclude(&mut self, verdict: Verdict, reason: String) {
        (self.verdict, self.reason) = (verdict, Some(reason));
    }

    pub(super) fn fail(&mut self, complaint: Complaint) {
        if let Some(problem) = complaint.impossible {
            return self.halt(&problem.into());
        }
        (self.allowed, self.requirement, self.specification) =
            (complaint.allowed, complaint.requirement, complaint.spans);
        self.conclude(Verdict::Fail, complaint.reason);
    }

    pub(super) fn halt(&mut self, halt: &Halt) {
        self.problem = halt.problem().cloned();
        self.conclude(Verdict::of(halt), halt.message().to_owned());
    }
}
