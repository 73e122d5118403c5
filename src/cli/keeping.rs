//! Saves the outcome of `test` and `replay`: as a trace, as a suite, or as a C program.

use super::arguments::duration;
use super::console::{self, unwritable};
use crate::generate::Suite;
use crate::halt::{Halt, Problem};
use crate::machine::Machine;
use crate::online::{Recorder, Run, cues};
use crate::report::{Severity, failure};
use crate::syntax::TimedRelation;
use crate::time::Time;
use crate::verdict::Verdict;
use clap::Args;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Keeping {
    /// How long shrinking a failure may take
    #[arg(long, value_name = "D", value_parser = duration, default_value = "10s")]
    pub shrink_time: Time,
    /// Write the trace here [default for `test`: tcsp-SEED.trace, on a failure]
    #[arg(long, value_name = "TRACE")]
    pub save: Option<PathBuf>,
    /// Write a failure here as a suite of one test
    #[arg(long, value_name = "SUITE")]
    save_suite: Option<PathBuf>,
    /// Write a failure here as a C program that repeats it on the line protocol
    #[arg(long, value_name = "FILE.c")]
    save_c: Option<PathBuf>,
}

/// What a saved failure was found under.
pub struct Origin {
    pub relation: TimedRelation,
    pub seed: u64,
    pub latency: Time,
}

impl Keeping {
    pub fn probe(&self) -> Result<(), Problem> {
        [&self.save, &self.save_suite, &self.save_c]
            .into_iter()
            .flatten()
            .try_for_each(|path| console::probe_file(path))
    }

    /// Returns what was written and where, the trace first. `usual` is the trace's path if none was given.
    pub fn keep(
        &self,
        machine: &mut Machine<'_>,
        run: &mut Run,
        origin: &Origin,
        usual: Option<PathBuf>,
    ) -> Vec<(&'static str, String)> {
        let (program, mut saved) = (machine.program(), Vec::new());
        if run.verdict == Verdict::Error && run.steps == 0 {
            return saved;
        }
        let spec = program.tree.span(program.expressions[0]);
        let heading = format!(
            "-- {} under {}, seed {}: {}",
            program.sources.compact(spec),
            origin.relation.name(),
            origin.seed,
            run.verdict.name()
        );
        let mut note = |what, path: &Path, written: Result<(), Problem>| match written {
            Ok(()) => saved.push((what, path.display().to_string())),
            Err(problem) => console::diagnose(&program.sources, [&problem], Severity::Warning),
        };
        if let Some(path) = self.save.as_ref().or(usual.as_ref()) {
            note("trace", path, write_trace(machine, &mut run.trace, path, &heading));
            // A device or a pipe has no place beside it.
            if let Some(shrinking) = run
                .shrinking
                .as_mut()
                .filter(|shrinking| shrinking.after < shrinking.before && path.is_file())
            {
                let full = path.with_extension("full.trace");
                note("full trace", &full, write_trace(machine, &mut shrinking.full, &full, &heading));
            }
        }
        if run.verdict != Verdict::Fail || (self.save_suite.is_none() && self.save_c.is_none()) {
            return saved;
        }
        let latency = if run.is_real { origin.latency } else { Time::ZERO };
        let cues = cues(machine, run).map_err(Halt::into_problem);
        if let Some(path) = &self.save_suite {
            let mut suite = Suite::new(&program.bundle, program.sources.text(spec), origin.relation, latency);
            suite.claims.push("Repeats one failure.".to_owned());
            let test = cues
                .as_ref()
                .map_err(Problem::clone)
                .and_then(|cues| failure::test(&machine.eval, run, cues).map_err(Halt::into_problem));
            note(
                "suite",
                path,
                test.and_then(|test| {
                    console::write_file(path, &Suite { tests: vec![test], ..suite }.to_json())
                }),
            );
        }
        if let Some(path) = &self.save_c {
            let slack = origin.latency.plus(origin.latency).unwrap_or(origin.latency);
            note(
                "C program",
                path,
                cues.and_then(|cues| {
                    console::write_file(path, &failure::c_program(&machine.eval, run, &cues, slack))
                }),
            );
        }
        saved
    }
}

fn write_trace(
    machine: &Machine<'_>,
    trace: &mut Recorder,
    path: &Path,
    heading: &str,
) -> Result<(), Problem> {
    let written = File::create(path).map(BufWriter::new).and_then(|mut file| {
        writeln!(file, "{heading}")?;
        trace.write(&machine.eval, &mut file)?;
        file.flush()
    });
    written.map_err(|error| unwritable(path, &error))
}
