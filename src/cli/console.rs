//! Results go to standard output, and diagnostics to standard error.

use super::arguments::Format;
use crate::halt::{Halt, Problem};
use crate::report::{Severity, json, render};
use crate::syntax::Sources;
use crate::verdict::Verdict;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::Write;
use std::path::Path;

/// A broken file can have thousands of errors, and the first few are what helps.
const MOST_SHOWN: usize = 20;

/// The command could not do its job, and has said why.
pub struct Refused(pub Verdict);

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

/// For a command that a problem or a limit has stopped before it had a result.
pub fn give_up(sources: &Sources, halt: Halt, format: Format) -> Refused {
    stop(sources, Verdict::of(&halt), &[halt.into_problem()], format)
}

pub fn refuse(sources: &Sources, problems: &[Problem], format: Format) -> Refused {
    stop(sources, Verdict::Error, problems, format)
}

fn stop(sources: &Sources, verdict: Verdict, problems: &[Problem], format: Format) -> Refused {
    diagnose(sources, problems, Severity::Error);
    if format == Format::Json {
        let errors: Vec<_> = problems.iter().map(|problem| json::Diagnostic::new(sources, problem)).collect();
        let reason = errors.first().map(json::Diagnostic::reason).unwrap_or_default();
        result(&json::Report::text(
            verdict,
            json::Refusal { reason, errors, assertions: [], steps: 0, seconds: 0.0 },
        ));
    }
    Refused(verdict)
}

/// Drawn only on a terminal.
pub fn progress(total: usize, noun: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}").expect("the template is valid");
    ProgressBar::new(total as u64).with_style(style).with_message(noun).with_finish(ProgressFinish::AndClear)
}

/// One line that is drawn only on a terminal.
pub fn status() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn unwritable(path: &Path, error: &std::io::Error) -> Problem {
    Problem::new(format!("cannot write {}: {error}", path.display()))
}

pub fn write_file(path: &Path, text: &str) -> Result<(), Problem> {
    std::fs::write(path, text).map_err(|error| unwritable(path, &error))
}

/// Better to learn of a bad path before a long run than after it. Nothing is overwritten yet.
pub fn probe_file(path: &Path) -> Result<(), Problem> {
    let is_new = path.symlink_metadata().is_err();
    let opened = std::fs::File::options().create(true).append(true).open(path);
    opened
        .and_then(|_| if is_new { std::fs::remove_file(path) } else { Ok(()) })
        .map_err(|error| unwritable(path, &error))
}

/// To the file if there is one, and else to standard output.
pub fn deliver(path: Option<&Path>, text: &str) -> Result<(), Problem> {
    match path {
        Some(path) => return write_file(path, text),
        None => result(text),
    }
    Ok(())
}
