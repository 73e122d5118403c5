//! What testing or monitoring gives.

use super::Recorder;
use super::coverage::Tally;
use super::failures::Kind;
use super::lateness::Lateness;
use super::replay::{Replay, Shrinking};
use crate::halt::{Halt, Problem, Span};
use crate::track::{Complaint, Symptom};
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
    /// With the verdict `fail`.
    pub symptom: Option<Symptom>,
    /// The place in the trace of the entry that did not fit, unless silence was the fault.
    pub blamed: Option<usize>,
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
    pub coverage: Vec<Tally>,
    /// Whether the user asked for all that was missed.
    pub lists_missed: bool,
    pub is_real: bool,
    pub replay: Option<Replay>,
    pub shrinking: Option<Box<Shrinking>>,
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
        (self.symptom, self.blamed) = (Some(complaint.symptom), complaint.origin);
        self.conclude(Verdict::Fail, complaint.reason);
    }

    /// Where the specification stood, and the words of the reason without its numbers.
    pub(super) fn kind(&self) -> (Vec<Span>, String) {
        let is_worth_keeping = |word: &&str| !["s", "ms", "us", "µs", "ns"].contains(word);
        let words = self.reason.as_deref().unwrap_or_default().split(|letter: char| !letter.is_alphabetic());
        (self.specification.clone(), words.filter(is_worth_keeping).collect())
    }

    /// Whether it has failed as `first` did. That must be at the same step, or in the same words.
    pub(super) fn repeats(&self, first: &Run, at_same_step: bool) -> bool {
        // A trace cannot show that the system ended.
        let symptom = first.symptom.unwrap_or(Symptom::Exit);
        self.symptom == Some(symptom)
            && self.requirement == first.requirement
            && (at_same_step || self.kind() == first.kind())
    }

    /// Exchanges the verdict and all that explains it.
    pub(super) fn swap_details(&mut self, other: &mut Run) {
        swap(&mut self.verdict, &mut other.verdict);
        swap(&mut self.reason, &mut other.reason);
        swap(&mut self.symptom, &mut other.symptom);
        swap(&mut self.blamed, &mut other.blamed);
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
