//! What testing or monitoring gives.

use super::Recorder;
use super::failures::Kind;
use super::lateness::Lateness;
use crate::halt::{Halt, Problem, Span};
use crate::track::Complaint;
use crate::verdict::Verdict;
use std::mem::swap;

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
    /// The resets after a miss that a stall of the tester explains.
    pub stalls: u64,
    /// Events that were passed over.
    pub ignored: u64,
    /// Of the inputs that were planned for a real time.
    pub lateness: Lateness,
    /// Where the run kept going.
    pub failures: Vec<Kind>,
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

    /// Exchanges the verdict and all that explains it.
    pub(super) fn swap_details(&mut self, other: &mut Run) {
        swap(&mut self.verdict, &mut other.verdict);
        swap(&mut self.reason, &mut other.reason);
        swap(&mut self.allowed, &mut other.allowed);
        swap(&mut self.requirement, &mut other.requirement);
        swap(&mut self.specification, &mut other.specification);
        swap(&mut self.trace, &mut other.trace);
        swap(&mut self.stderr, &mut other.stderr);
    }

    pub(super) fn halt(&mut self, halt: &Halt) {
        self.problem = halt.problem().cloned();
        self.conclude(Verdict::of(halt), halt.message().to_owned());
    }
}
