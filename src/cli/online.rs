//! `tcsp test`, `tcsp replay`, `tcsp monitor` and `tcsp serve`.

use super::arguments::{ClockName, Format, Monitor, RelationName, Replay, Serve, SystemArguments, Test};
use super::console::{self, Refused};
use super::keeping::Origin;
use super::model::Model;
use super::{interrupt, progress, system};
use crate::adapter::{self, Player};
use crate::budget::Budget;
use crate::halt::{Halt, Problem};
use crate::machine::Machine;
use crate::online::{self, Bench, Replaying, Review, Run, Settings, Watch};
use crate::report::suite::{Tested, junit};
use crate::report::{Severity, json, plainly, text};
use crate::syntax::{TimedRelation, read_text};
use crate::time::Time;
use crate::typing::Program;
use crate::verdict::Verdict;
use clap::ValueEnum;
use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::path::PathBuf;

pub fn test(arguments: &Test, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let (format, relation, seed) =
        (arguments.common.format, TimedRelation::from(arguments.relation), arguments.system.seed());
    let environment = arguments.steering.environment.as_deref();
    let program =
        load_with_system(&arguments.model, &arguments.spec, environment, &arguments.system, format)?;
    let refuse = |problem| console::refuse(&program.sources, &[problem], format);
    arguments
        .keeping
        .probe()
        .and_then(|()| arguments.junit.as_deref().map_or(Ok(()), console::probe_file))
        .map_err(refuse)?;
    let limits = interrupt::heed(arguments.common.limits(allocated)).map_err(refuse)?;
    let mut system = system::open(&arguments.system, &program, relation, seed, limits)
        .map_err(|halt| console::give_up(&program.sources, halt, format))?;
    let (draft, journal) =
        (arguments.reporting.draft(&program, limits, format)?, arguments.reporting.journal(format)?);
    let settings = Settings {
        channels: arguments.system.observing.channels(),
        keeps_going: arguments.keep_going,
        strategy: arguments.steering.strategy.into(),
        environment: environment.map(|_| program.expressions[1]),
        goals: arguments.steering.until.clone(),
        wants_coverage: arguments.steering.coverage,
        shrink_time: (!arguments.no_shrink).then(|| arguments.keeping.shrink_time.duration()),
        progress: &|run, failures| {
            progress::note(format!("steps: {}, resets: {}, failures: {failures}", run.steps, run.resets))
        },
        journal: journal.as_ref(),
        relation,
        steps: arguments.steps,
        duration: arguments.duration.map(Time::duration),
        seed,
        timing: arguments.system.timing(None),
    };
    let mut machine = Machine::new(&program, Budget::new(limits));
    machine.eval.quiescence = arguments.erasing.quiescence();
    let mut run = online::test(&mut machine, program.expressions[0], &mut *system, &settings);
    let usual = (run.verdict == Verdict::Fail).then(|| PathBuf::from(format!("tcsp-{seed}.trace")));
    let origin = Origin { relation, seed, latency: settings.timing.latency };
    let saved = arguments.keeping.keep(&mut machine, &mut run, &origin, usual);
    let verdict = report(&machine, &run, format, Some(seed), &saved);
    let text =
        text::run(&machine.eval, &run, &[format!("seed {seed}")]) + &plainly(&program.sources, &run.problem);
    if let Some(path) = &arguments.junit {
        let (purpose, text) = (format!("conforms under {}", relation.name()), text.clone());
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
    let (latency, environment) =
        (if run.is_real { origin.latency } else { Time::ZERO }, settings.environment);
    let Some((mut draft, journal)) = draft.zip(journal) else { return Ok(verdict) };
    draft.machine.eval.quiescence = arguments.erasing.quiescence();
    let subject = draft.tested(program.expressions[0], relation);
    draft.add_run(&run, text);
    if let (Verdict::Fail, Ok(trace)) = (verdict, run.trace.text(&machine.eval)) {
        draft.illustrate(subject, &trace);
    }
    draft.add_journal(subject, journal, latency, environment);
    draft.write(
        title(&arguments.model, &arguments.spec),
        verdict,
        format!("Tested under {}.", relation.name()),
        Some(seed),
    )
}

fn title(model: &Model, spec: &str) -> String {
    format!("{spec} in {}", model.file.display())
}

pub fn replay(arguments: &Replay, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let (format, environment) = (arguments.common.format, arguments.environment.as_deref());
    let program =
        load_with_system(&arguments.model, &arguments.spec, environment, &arguments.system, format)?;
    let refuse = |problem| console::refuse(&program.sources, &[problem], format);
    let give_up = |halt| console::give_up(&program.sources, halt, format);
    let trace = read_text(&arguments.trace).map_err(refuse)?;
    arguments.keeping.probe().map_err(refuse)?;
    let (saved_relation, saved_seed) = heading(&trace).unzip();
    let relation = arguments.relation.or(saved_relation).map_or(TimedRelation::Ioco, TimedRelation::from);
    let (seed, timing) = (arguments.system.seed_or(saved_seed), arguments.system.timing(None));
    let limits = interrupt::heed(arguments.common.limits(allocated)).map_err(refuse)?;
    let mut system = system::open(&arguments.system, &program, relation, seed, limits).map_err(give_up)?;
    let mut machine = Machine::new(&program, Budget::new(limits));
    machine.eval.quiescence = arguments.erasing.quiescence();
    let mut bench = Bench::new(&mut machine, program.expressions[0], relation, timing)
        .and_then(|bench| bench.heeding(&arguments.system.observing.channels()))
        .and_then(|bench| bench.choosing(environment.map(|_| program.expressions[1]), seed))
        .map_err(give_up)?;
    let replaying = Replaying {
        path: arguments.path.map(|path| path as usize),
        plays: arguments.plays,
        shrink_time: arguments.shrink.then(|| arguments.keeping.shrink_time.duration()),
    };
    let mut run =
        online::replay(&mut bench, &mut *system, &arguments.trace.display().to_string(), &trace, &replaying);
    let origin = Origin { relation, seed, latency: timing.latency };
    let saved = if run.verdict == Verdict::Error {
        Vec::new()
    } else {
        arguments.keeping.keep(&mut machine, &mut run, &origin, None)
    };
    Ok(report(&machine, &run, format, Some(seed), &saved))
}

/// The relation and the seed that the first line of a saved run names.
fn heading(trace: &str) -> Option<(RelationName, u64)> {
    let (start, end) = trace.lines().next()?.strip_prefix("--")?.rsplit_once(", seed ")?;
    Some((
        RelationName::from_str(start.rsplit(' ').next()?, false).ok()?,
        end.split(':').next()?.parse().ok()?,
    ))
}

/// Its expressions are the specification, then any environment, then any process under test.
fn load_with_system(
    model: &Model,
    spec: &str,
    environment: Option<&str>,
    system: &SystemArguments,
    format: Format,
) -> Result<Program, Refused> {
    let named =
        [("SPEC", Some(spec)), ("--environment", environment), ("--against", system.against.as_deref())];
    model.load(&named, format)
}

pub fn monitor(arguments: &Monitor, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let format = arguments.common.format;
    let program = arguments.model.load(&[("SPEC", Some(&arguments.spec))], format)?;
    let watch = Watch {
        relation: arguments.relation.into(),
        latency: arguments.observing.latency().unwrap_or_default(),
        channels: arguments.observing.channels(),
        progress: |steps| progress::note(format!("steps: {steps}")),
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
    let (spec, limits) = (program.expressions[0], arguments.common.limits(allocated));
    let (mut machine, draft) =
        (Machine::new(&program, Budget::new(limits)), arguments.reporting.draft(&program, limits, format)?);
    machine.eval.quiescence = arguments.erasing.quiescence();
    let mut review = draft.as_ref().map(|_| Review::new(spec, watch.relation));
    let run = online::monitor(&mut machine, spec, &name, log, &watch, review.as_mut());
    let verdict = report(&machine, &run, format, None, &[]);
    let Some((mut draft, review)) = draft.zip(review) else { return Ok(verdict) };
    draft.machine.eval.quiescence = arguments.erasing.quiescence();
    draft.add_run(
        &run,
        text::run(&machine.eval, &run, &footer(&run, None, &[])) + &plainly(&program.sources, &run.problem),
    );
    draft.add_review(review, None);
    draft.write(
        title(&arguments.model, &arguments.spec),
        verdict,
        format!("Judged {name} under {}.", watch.relation.name()),
        None,
    )
}

pub fn serve(arguments: &Serve, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let program = arguments.model.load(&[("PROCESS", Some(&arguments.process))], Format::Text)?;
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

fn report(
    machine: &Machine<'_>,
    run: &Run,
    format: Format,
    seed: Option<u64>,
    saved: &[(&str, String)],
) -> Verdict {
    console::diagnose(&machine.program().sources, &run.problem, Severity::Error);
    match format {
        Format::Json => {
            let mut body = json::Run::new(&machine.eval, run);
            (body.seed, body.saved) =
                (seed, saved.first().filter(|saved| saved.0 == "trace").map(|saved| saved.1.clone()));
            console::result(&json::Report::text(run.verdict, body));
        }
        Format::Text => console::report(&text::run(&machine.eval, run, &footer(run, seed, saved))),
    }
    run.verdict
}

fn footer(run: &Run, seed: Option<u64>, saved: &[(&str, String)]) -> Vec<String> {
    let lines =
        [run.line.map(|line| format!("at line {line} of the log")), seed.map(|seed| format!("seed {seed}"))];
    lines
        .into_iter()
        .flatten()
        .chain(saved.iter().map(|(what, path)| format!("{what} saved to {path}")))
        .collect()
}
