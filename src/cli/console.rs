//! Results go to standard output, and diagnostics to standard error.

use super::arguments::Format;
use crate::halt::{Problem, Result};
use crate::report::{Severity, json, render};
use crate::syntax::Sources;
use crate::verdict::Verdict;
use std::io::Write;
use std::path::Path;

/// A broken file can have thousands of errors, and the first few are what helps.
const MOST_SHOWN: usize = 20;

/// The command could not start its job, and has said why.
pub struct Refused;

/// A reader that has gone away, as `head` does, changes no verdict.
pub fn result(text: &str) {
    let mut out = std::io::stdout().lock();
    let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
}

pub fn diagnose<'p>(sources: &Sources, problems: impl IntoIterator<Item = &'p Problem>, severity: Severity) {
    let mut problems = problems.into_iter();
    let mut errors = std::io::stderr().lock();
    for problem in problems.by_ref().take(MOST_SHOWN) {
        let _ = writeln!(errors, "{}", render(sources, problem, severity));
    }
    if let more @ 1.. = problems.count() {
        let _ = writeln!(errors, "and {more} more");
    }
}

/// For a command with no result to report.
pub fn verdict_of(sources: &Sources, done: Result<()>) -> Verdict {
    let Err(halt) = done else { return Verdict::Pass };
    let verdict = Verdict::of(&halt);
    diagnose(sources, [&halt.into_problem()], Severity::Error);
    verdict
}

pub fn unwritable(path: &Path, error: &std::io::Error) -> Problem {
    Problem::new(format!("cannot write {}: {error}", path.display()))
}

pub fn refuse(sources: &Sources, problems: &[Problem], format: Format) -> Refused {
    diagnose(sources, problems, Severity::Error);
    if format == Format::Json {
        let errors: Vec<_> = problems.iter().map(|problem| json::Diagnostic::new(sources, problem)).collect();
        let reason = errors.first().map(json::Diagnostic::reason).unwrap_or_default();
        result(&json::Report::text(
            Verdict::Error,
            json::Refusal { reason, errors, assertions: [], steps: 0, seconds: 0.0 },
        ));
    }
    Refused
}
