//! `tcsp test`, `tcsp monitor` and `tcsp serve`.

use super::arguments::{ClockName, Format, Monitor, Serve, Test};
use super::console::{self, Refused, unwritable};
use super::{load, system};
use crate::adapter::{self, Player};
use crate::budget::Budget;
use crate::halt::{Halt, Problem};
use crate::machine::Machine;
use crate::online::{self, Run, Settings, Watch};
use crate::report::suite::{Tested, junit};
use crate::report::{Severity, json, text};
use crate::syntax::TimedRelation;
use crate::time::Time;
use crate::verdict::Verdict;
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

pub fn test(arguments: &Test, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let (format, relation, seed) =
        (arguments.common.format, TimedRelation::from(arguments.relation), arguments.system.seed());
    let against = arguments.system.against.as_deref().map(|process| ("--against", process));
    let expressions: Vec<_> = [("SPEC", arguments.spec.as_str())].into_iter().chain(against).collect();
    let program = load::model(&arguments.file, &expressions, format)?;
    let refuse = |problem| console::refuse(&program.sources, &[problem], format);
    arguments
        .save
        .iter()
        .chain(&arguments.junit)
        .try_for_each(|path| console::probe_file(path))
        .map_err(refuse)?;
    let limits = system::interruptible(arguments.common.limits(allocated)).map_err(refuse)?;
    let mut system = system::open(&arguments.system, &program, relation, seed, limits)
        .map_err(|halt| console::give_up(&program.sources, halt, format))?;
    let status = console::status();
    let settings = Settings {
        channels: arguments.system.observing.channels(),
        keeps_going: arguments.keep_going,
        progress: &|run, failures| {
            status.set_message(format!("steps: {}, resets: {}, failures: {failures}", run.steps, run.resets))
        },
        relation,
        steps: arguments.steps,
        duration: arguments.duration.map(Time::duration),
        seed,
        timing: arguments.system.timing(None),
    };
    let mut machine = Machine::new(&program, Budget::new(limits));
    machine.eval.quiescence = arguments.erasing.quiescence();
    let mut run = online::test(&mut machine, program.expressions[0], &mut *system, &settings);
    status.finish_and_clear();
    let path = arguments
        .save
        .clone()
        .or_else(|| (run.verdict == Verdict::Fail).then(|| PathBuf::from(format!("tcsp-{seed}.trace"))));
    let heading = format!(
        "-- {} under {}, seed {seed}: {}",
        program.sources.compact(program.tree.span(program.expressions[0])),
        settings.relation.name(),
        run.verdict.name()
    );
    let saved = path.filter(|path| match save(&machine, &mut run, path, &heading) {
        Ok(()) => true,
        Err(error) => {
            console::diagnose(&program.sources, [&unwritable(path, &error)], Severity::Warning);
            false
        }
    });
    let verdict = report(&machine, &run, format, Some(seed), saved.map(|path| path.display().to_string()));
    if let Some(path) = &arguments.junit {
        let (purpose, text) = (
            format!("conforms under {}", relation.name()),
            text::run(&machine.eval, &run, &[format!("seed {seed}")]),
        );
        let tested = Tested {
            index: 1,
            verdict,
            attempts: 1,
            purpose,
            run: json::Run::new(&machine.eval, &run),
            text,
        };
        console::write_file(path, &junit(&arguments.spec, &[tested]))
            .map_err(|problem| console::refuse(&program.sources, &[problem], Format::Text))?;
    }
    Ok(verdict)
}

pub fn monitor(arguments: &Monitor, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let format = arguments.common.format;
    let program = load::model(&arguments.file, &[("SPEC", &arguments.spec)], format)?;
    let watch = Watch {
        relation: arguments.relation.into(),
        latency: arguments.observing.latency().unwrap_or_default(),
        channels: arguments.observing.channels(),
        start_at: arguments.layout.start_at.clone(),
        table: arguments
            .layout
            .table(&arguments.log)
            .map_err(|problem| console::refuse(&program.sources, &[problem], format))?,
    };
    let (name, log): (String, Box<dyn Read>) = match arguments.log.to_str() {
        Some("-") => ("standard input".to_owned(), Box::new(std::io::stdin())),
        _ => match File::open(&arguments.log) {
            Ok(file) => (arguments.log.display().to_string(), Box::new(file)),
            Err(error) => {
                return Err(console::refuse(
                    &program.sources,
                    &[Problem::new(format!("cannot read {}: {error}", arguments.log.display()))],
                    format,
                ));
            }
        },
    };
    let mut machine = Machine::new(&program, Budget::new(arguments.common.limits(allocated)));
    machine.eval.quiescence = arguments.erasing.quiescence();
    let run = online::monitor(&mut machine, program.expressions[0], &name, log, &watch);
    Ok(report(&machine, &run, format, None, None))
}

pub fn serve(arguments: &Serve, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let program = load::model(&arguments.file, &[("PROCESS", &arguments.process)], Format::Text)?;
    let seed = arguments
        .seed
        .or_else(|| std::env::var("TCSP_SEED").ok()?.parse().ok())
        .unwrap_or_else(|| fastrand::u64(..));
    let mut machine = Machine::new(&program, Budget::new(arguments.common.limits(allocated)));
    // The tester's relation is not known here, so it may offer events that have no direction.
    machine.for_testing(TimedRelation::Failures);
    // The buffer of the standard handle would hide waiting lines from `poll`.
    let input = std::io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .map_err(|error| Halt::error(format!("cannot read standard input: {error}")));
    let served = Player::new(machine, program.expressions[0], seed).and_then(|mut player| {
        adapter::serve(
            &mut player,
            arguments.clock == ClockName::Real,
            File::from(input?),
            std::io::stdout().lock(),
        )
    });
    served.map(|()| Verdict::Pass).map_err(|halt| console::give_up(&program.sources, halt, Format::Text))
}

fn save(machine: &Machine<'_>, run: &mut Run, path: &Path, heading: &str) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "{heading}")?;
    run.trace.write(&machine.eval, &mut file)?;
    file.flush()
}

fn report(
    machine: &Machine<'_>,
    run: &Run,
    format: Format,
    seed: Option<u64>,
    saved: Option<String>,
) -> Verdict {
    console::diagnose(&machine.program().sources, &run.problem, Severity::Error);
    match format {
        Format::Json => {
            let mut body = json::Run::new(&machine.eval, run);
            (body.seed, body.saved) = (seed, saved);
            console::result(&json::Report::text(run.verdict, body));
        }
        Format::Text => {
            let lines = [
                run.line.map(|line| format!("at line {line} of the log")),
                seed.map(|seed| format!("seed {seed}")),
                saved.map(|path| format!("trace saved to {path}")),
            ];
            console::result(&text::run(&machine.eval, run, &lines.into_iter().flatten().collect::<Vec<_>>()));
        }
    }
    run.verdict
}
