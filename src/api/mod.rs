//! The interface for other crates.

mod system;

pub use system::System;

use crate::budget::{Budget, Limits};
use crate::halt::Problem;
use crate::machine::Machine;
use crate::online::{self, Settings};
use crate::report::{plainly, text};
use crate::syntax::{Bundled, Script, Sources, TimedRelation, read_text};
use crate::typing::{Program, resolve};
use crate::verdict::Verdict;
use std::fmt;
use std::path::Path;
use std::time::Duration;

/// A model whose names and types are right.
#[derive(Clone, Debug)]
pub struct Model {
    bundle: Vec<Bundled>,
    limits: Limits,
}

/// A fault in a model or in an expression. It shows with its place, as `tcsp check` shows it.
#[derive(Clone)]
pub struct Error(String);

/// The result of one assertion, or of a test. It shows as the program's report does.
#[derive(Clone, Debug)]
#[must_use = "it may be a failure"]
pub struct Outcome {
    verdict: Verdict,
    trace: Vec<String>,
    report: String,
}

/// A test that is ready to [run](Test::run).
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is run"]
pub struct Test<'m> {
    model: &'m Model,
    spec: String,
    relation: TimedRelation,
    steps: Option<u64>,
    seed: u64,
}

impl Model {
    /// Reads a `.tcsp` or `.csp` file, and all that it includes.
    pub fn load(path: impl AsRef<Path>) -> Result<Model, Error> {
        let text =
            read_text(path.as_ref()).map_err(|problem| Error(plainly(&Sources::default(), [&problem])))?;
        Model::from_text(path, &text)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn from_text(path: impl AsRef<Path>, text: &str) -> Result<Model, Error> {
        let path = path.as_ref();
        let bundle = crate::stack::on_deep_stack(|| {
            program(|script| script.read(path, text)).map(|program| program.bundle)
        })?;
        Ok(Model::from_bundle(bundle, Limits::usual()))
    }

    pub(crate) fn from_bundle(bundle: Vec<Bundled>, limits: Limits) -> Model {
        Model { bundle, limits }
    }

    /// Makes each assertion or test [inconclusive](Verdict::Inconclusive) after this long.
    pub fn timeout(self, timeout: Duration) -> Model {
        Model { limits: Limits { timeout: Some(timeout), ..self.limits }, ..self }
    }

    /// Decides the model's assertions, in order.
    pub fn check(&self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        self.check_some(None, |_| true, |_, outcome| outcomes.push(outcome))
            .expect("the model was read before");
        outcomes
    }

    /// Decides one claim, such as `Spec [IOCO= Design`.
    pub fn check_claim(&self, claim: &str) -> Result<Outcome, Error> {
        let mut only = None;
        self.check_some(Some(claim), |_| true, |_, outcome| only = Some(outcome))?;
        Ok(only.expect("there was one claim"))
    }

    /// Assertions are counted from 1.
    pub(crate) fn check_some(
        &self,
        claim: Option<&str>,
        is_wanted: impl Fn(usize) -> bool + Sync,
        mut hear: impl FnMut(usize, Outcome) + Send,
    ) -> Result<(), Error> {
        crate::stack::on_deep_stack(|| {
            let program = self
                .program(|script| claim.map_or(Ok(()), |claim| script.add_assertion("the claim", claim)))?;
            for (assertion, index) in
                program.assertions.iter().zip(1..).filter(|(_, index)| is_wanted(*index))
            {
                let outcome =
                    crate::check::check(&mut Machine::new(&program, Budget::new(self.limits)), assertion);
                let report = text::assertion(
                    &program.sources,
                    index,
                    &program.sources.compact(assertion.span),
                    &outcome,
                    false,
                );
                let trace = outcome
                    .counterexample
                    .into_iter()
                    .flat_map(|found| found.trace)
                    .map(|line| line.text)
                    .collect();
                hear(index, Outcome::new(&program.sources, outcome.verdict, trace, report, outcome.problem));
            }
            Ok(())
        })
    }

    /// Prepares a test against `spec`, a process expression such as `Server(3)`.
    pub fn test(&self, spec: &str) -> Test<'_> {
        Test { model: self, spec: spec.to_owned(), relation: TimedRelation::Ioco, steps: None, seed: 0 }
    }

    fn program(&self, extend: impl FnOnce(&mut Script) -> Result<(), Problem>) -> Result<Program, Error> {
        program(|script| script.read_bundle(&self.bundle).and_then(|()| extend(script)))
    }
}

fn program(read: impl FnOnce(&mut Script) -> Result<(), Problem>) -> Result<Program, Error> {
    let mut script = Script::default();
    read(&mut script).map_err(|problem| Error(plainly(&script.sources, [&problem])))?;
    resolve(script).map_err(|(sources, problems)| Error(plainly(&sources, &problems)))
}

impl Test<'_> {
    /// How many inputs, outputs and silences to observe; 1,000 by default.
    pub fn steps(self, steps: u64) -> Self {
        Test { steps: Some(steps.max(1)), ..self }
    }

    /// The same seed gives the same run. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Test { seed, ..self }
    }

    /// Also tests which inputs are accepted and refused, as `--relation tfo` does.
    pub fn refusals(self) -> Self {
        Test { relation: TimedRelation::FailuresOutputs, ..self }
    }

    /// Runs it in virtual time, and shrinks any failure. `start` makes a system in its first state,
    /// once for each reset. A panic in the system is a failure.
    pub fn run<S: System>(self, start: impl FnMut() -> S + Send) -> Result<Outcome, Error> {
        crate::stack::on_deep_stack(|| {
            let program =
                self.model.program(|script| script.add_expression("the specification", &self.spec))?;
            let (budget, settings) = (
                Budget::new(self.model.limits),
                Settings { steps: self.steps, ..Settings::usual(self.relation, self.seed) },
            );
            let (mut system, mut machine) =
                (system::InProcess::new(start, budget.clone()), Machine::new(&program, budget));
            let run = online::test(&mut machine, program.expressions[0], &mut system, &settings);
            let trace = if run.verdict == Verdict::Fail {
                run.trace.tail(&machine.eval, usize::MAX).1
            } else {
                Vec::new()
            };
            let report = text::run(&machine.eval, &run, &[format!("seed {}", self.seed)]);
            Ok(Outcome::new(&program.sources, run.verdict, trace, report, run.problem))
        })
    }
}

impl Outcome {
    fn new(
        sources: &Sources,
        verdict: Verdict,
        trace: Vec<String>,
        report: String,
        problem: Option<Problem>,
    ) -> Outcome {
        Outcome { verdict, trace, report: report + &plainly(sources, &problem) }
    }

    /// Only [`Verdict::Pass`] says that all is well.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The counterexample or the failing run, as lines in the trace format.
    pub fn trace(&self) -> &[String] {
        &self.trace
    }

    /// Panics with the report, unless the verdict is [`Verdict::Pass`].
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.verdict == Verdict::Pass, "{self}");
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.report.trim_end())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.trim_end())
    }
}

/// A test that returns the error shows it this way.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}")
    }
}

impl std::error::Error for Error {}
