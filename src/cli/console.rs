//! Results go to standard output, and diagnostics to standard error.

use super::arguments::Format;
use super::progress;
use crate::halt::{Halt, Problem};
use crate::report::{MOST_PROBLEMS, Severity, colour, json, printable, render};
use crate::syntax::Sources;
use crate::verdict::Verdict;
use std::io::{IsTerminal, Write};
use std::path::Path;

/// The command could not do its job, and has said why.
pub struct Refused(pub Verdict);

/// It is `NO_COLOR`, `CLICOLOR_FORCE` and their like that decide, and else whether this is a terminal.
fn has_colour(stream: &impl anstream::stream::RawStream) -> bool {
    anstream::AutoStream::choice(stream) != anstream::ColorChoice::Never
}

/// A reader that has gone away, as `head` does, changes no verdict.
pub fn result(text: &str) {
    progress::aside(|| {
        let mut out = std::io::stdout().lock();
        let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    });
}

/// A result for people, with its verdicts in colour.
pub fn report(text: &str) {
    if has_colour(&std::io::stdout()) { result(&colour::verdicts(text)) } else { result(text) }
}

pub fn diagnose<'p>(sources: &Sources, problems: impl IntoIterator<Item = &'p Problem>, severity: Severity) {
    let mut problems = problems.into_iter();
    let shown = problems.by_ref().take(MOST_PROBLEMS);
    let mut text: String = shown
        .map(|problem| render(sources, problem, severity, has_colour(&std::io::stderr())) + "\n")
        .collect();
    if let more @ 1.. = problems.count() {
        text += &format!("and {more} more\n");
    }
    progress::aside(|| drop(std::io::stderr().write_all(text.as_bytes())));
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
        None if std::io::stdout().is_terminal() => result(&printable(text)),
        None => result(text),
    }
    Ok(())
}
