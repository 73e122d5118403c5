//! `tcsp check --watch`. Each check is a process of its own, so a change ends it at once and frees all.

use super::arguments::{Check, Format};
use super::console::{self, Refused};
use super::interrupt;
use crate::budget::Limits;
use crate::halt::Problem;
use crate::report::printable;
use crate::syntax::{Script, Sources, read_text};
use crate::verdict::Verdict;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

/// A model has few files, and asking survives the renames with which editors save.
const GLANCE: Duration = Duration::from_millis(50);
const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

pub fn watch(arguments: &Check) -> Result<Verdict, Refused> {
    let refuse = |problem| console::refuse(&Sources::default(), &[problem], arguments.common.format);
    let is_interrupted = interrupt::heed(Limits::default()).map_err(refuse)?.interrupted;
    let mut verdict = Verdict::Inconclusive;
    while !is_interrupted() {
        let files = files(arguments);
        let before = versions(&files);
        if std::io::stdout().is_terminal() && arguments.common.format == Format::Text {
            let _ = write!(std::io::stdout(), "{CLEAR_SCREEN}").and_then(|()| std::io::stdout().flush());
        }
        let own = std::env::args_os().skip(1).filter(|argument| argument != "--watch");
        let started = std::env::current_exe()
            .and_then(|program| Command::new(program).args(own).stdin(Stdio::null()).spawn());
        let mut running =
            Some(started.map_err(|error| refuse(Problem::new(format!("cannot start a check: {error}"))))?);
        verdict = Verdict::Inconclusive;
        while !is_interrupted() && versions(&files) == before {
            if let Some(Ok(Some(status))) = running.as_mut().map(|check| check.try_wait()) {
                (running, verdict) = (
                    None,
                    Verdict::ALL
                        .into_iter()
                        .find(|own| status.code() == Some(own.status()))
                        .unwrap_or(verdict),
                );
                let _ = writeln!(
                    std::io::stderr(),
                    "watching {} for changes; Ctrl-C ends",
                    printable(&arguments.file.display().to_string())
                );
            }
            std::thread::sleep(GLANCE);
        }
        running.iter_mut().for_each(|check| drop(check.kill().and_then(|()| check.wait())));
        // The editor may be in the middle of saving.
        std::thread::sleep(GLANCE);
    }
    Ok(verdict)
}

fn files(arguments: &Check) -> Vec<PathBuf> {
    let mut script = Script::default();
    if !crate::convert::is_aut(&arguments.file) {
        // The check itself reports what is wrong.
        let _ = read_text(&arguments.file).and_then(|text| script.read(&arguments.file, &text));
    }
    [&arguments.file].into_iter().chain(&arguments.design).cloned().chain(script.wanted).collect()
}

fn versions(files: &[PathBuf]) -> Vec<Option<(SystemTime, u64)>> {
    files
        .iter()
        .map(|file| file.metadata().and_then(|facts| Ok((facts.modified()?, facts.len()))).ok())
        .collect()
}
