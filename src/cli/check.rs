//! `tcsp check`.

use super::arguments::{Check, Format};
use super::aut::Systems;
use super::console::{self, Refused};
use super::{load, progress};
use crate::budget::{Budget, Limits};
use crate::halt::Problem;
use crate::machine::Machine;
use crate::report::{Severity, json, plainly, printable, text};
use crate::syntax::{Sources, read_text};
use crate::verdict::Verdict;

pub fn check(arguments: &Check, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let format = arguments.common.format;
    let systems = Systems::named(&arguments.file, arguments.design.as_deref())
        .map_err(|problem| console::refuse(&Sources::default(), &[problem], format))?;
    let script = load::script(format, |script| {
        match &systems {
            Some(systems) => systems.declare(script)?,
            None => script.read(&arguments.file, &read_text(&arguments.file)?)?,
        }
        arguments.assert.iter().try_for_each(|text| script.add_assertion("--assert", text))
    })?;
    if arguments.syntax_only {
        return Ok(conclude(format, Verdict::Pass, json::Check::default(), "the syntax is right\n"));
    }
    let program = load::program(script, format)?;
    let (sources, limits) = (
        &program.sources,
        Limits {
            depth: arguments.depth,
            reduces: !arguments.no_reduce,
            ..arguments.common.limits(allocated)
        },
    );
    let refuse = |problem: Problem| console::refuse(sources, &[problem], format);
    if let Some(index) = arguments.only.iter().find(|&&index| index == 0 || index > program.assertions.len())
    {
        return Err(refuse(Problem::new(format!(
            "--only names assertion {index}, and they run from 1 to {}",
            program.assertions.len()
        ))));
    }
    let mut machine = Machine::new(&program, Budget::new(limits));
    for channel in program.channels() {
        machine.eval.fields(channel).map_err(|halt| refuse(halt.into_problem()))?;
    }
    if let Some(systems) = &systems {
        progress::during("reading", || systems.load(&mut machine))
            .map_err(|halt| console::give_up(sources, halt, format))?;
    }
    let warnings = program.warnings.iter().map(|warning| json::Diagnostic::new(sources, warning)).collect();
    let mut report = json::Check { warnings, ..json::Check::default() };
    if arguments.types_only {
        return Ok(conclude(format, Verdict::Pass, report, "the names and the types are right\n"));
    }
    let (draft, mut decided) = (arguments.reporting.draft(&program, limits, format)?, Vec::new());
    let mut worst = show_prints(&mut machine, format, &mut report);
    let mut verdicts = Vec::new();
    for (assertion, index) in program
        .assertions
        .iter()
        .zip(1..)
        .filter(|(_, index)| arguments.only.is_empty() || arguments.only.contains(index))
    {
        // What an earlier assertion left behind must not count against this one.
        if allocated() > limits.memory / 16 && systems.is_none() {
            machine = Machine::new(&program, Budget::new(limits));
        }
        let (outcome, claim) = (
            progress::during(&format!("assertion {index}"), || crate::check::check(&mut machine, assertion)),
            sources.compact(assertion.span),
        );
        let shown = || text::assertion(sources, index, &claim, &outcome, arguments.components);
        match format {
            Format::Text => console::report(&shown()),
            Format::Json => {
                report.assertions.push(json::Assertion::new(sources, index, claim.clone(), &outcome))
            }
        }
        console::diagnose(sources, &outcome.problem, Severity::Error);
        worst = worst.max(outcome.verdict);
        verdicts.push(outcome.verdict);
        if draft.is_some() {
            let text = shown() + &plainly(sources, &outcome.problem);
            decided.push((assertion, index, outcome, text));
        }
    }
    let summary = text::summary(&verdicts, "assertion");
    conclude(format, worst, report, &summary);
    let Some(mut draft) = draft else {
        // Freeing millions of terms one by one would only delay the exit.
        std::mem::forget(machine);
        return Ok(worst);
    };
    if systems.is_some() {
        draft.machine = machine;
    } else {
        drop(machine);
    }
    decided
        .into_iter()
        .for_each(|(assertion, index, outcome, text)| draft.add_assertion(assertion, index, &outcome, text));
    draft.write(arguments.file.display().to_string(), worst, summary, None)
}

fn show_prints(machine: &mut Machine<'_>, format: Format, report: &mut json::Check) -> Verdict {
    let (program, mut worst) = (machine.program(), Verdict::Pass);
    for &expression in &program.prints {
        match machine.eval.printed(expression) {
            Ok(value) if format == Format::Json => report.prints.push(value),
            Ok(value) => console::result(&printable(&format!(
                "print {}: {value}\n",
                program.sources.compact(program.tree.span(expression))
            ))),
            Err(halt) => {
                worst = worst.max(Verdict::of(&halt));
                let problem = halt.into_problem();
                console::diagnose(&program.sources, [&problem], Severity::Error);
                report.errors.push(json::Diagnostic::new(&program.sources, &problem));
                report.reason = report.errors.first().map(json::Diagnostic::reason);
            }
        }
    }
    worst
}

fn conclude(format: Format, verdict: Verdict, report: json::Check, summary: &str) -> Verdict {
    match format {
        Format::Text => console::report(summary),
        Format::Json => console::result(&json::Report::text(verdict, report)),
    }
    verdict
}
