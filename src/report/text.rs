//! Reports for a terminal.

use super::{distinct_lines, printable};
use crate::check::{Counterexample, Moment, Outcome};
use crate::eval::Evaluator;
use crate::halt::{Span, excerpt};
use crate::online::{Measure, Repeat, Replay, Run, Shrinking, Tally};
use crate::syntax::Sources;
use crate::verdict::Verdict;
use std::fmt::Write;

/// A longer trace is shown from its end; JSON and saved traces have more.
const LONGEST_COUNTEREXAMPLE: usize = 60;
const LONGEST_RUN: usize = 12;
const MOST_SOURCE_LINES: usize = 6;

pub fn assertion(
    sources: &Sources,
    index: usize,
    text: &str,
    outcome: &Outcome,
    by_component: bool,
) -> String {
    let mut report = format!("{index}. {text}: {}", outcome.verdict.name());
    if outcome.verdict != Verdict::Error {
        let _ = write!(report, " ({}, {:.3} s)", count(outcome.states, "state"), outcome.seconds);
    }
    report.push('\n');
    if outcome.verdict != Verdict::Pass {
        outcome.reason.iter().for_each(|reason| line(&mut report, reason));
        outcome
            .counterexample
            .iter()
            .for_each(|found| counterexample(&mut report, sources, found, by_component));
    }
    outcome.notes.iter().for_each(|note| line(&mut report, &format!("note: {note}")));
    printable(&report)
}

pub fn summary(verdicts: &[Verdict], noun: &str) -> String {
    let kinds = [
        (Verdict::Pass, "passed"),
        (Verdict::Fail, "failed"),
        (Verdict::Inconclusive, "inconclusive"),
        (Verdict::Error, "in error"),
    ];
    let counts =
        kinds.iter().map(|(kind, word)| (verdicts.iter().filter(|&verdict| verdict == kind).count(), word));
    let parts: Vec<String> =
        counts.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
    match parts.is_empty() {
        true => format!("no {noun}s to check\n"),
        false => format!("{}: {}\n", count(verdicts.len() as u64, noun), parts.join(", ")),
    }
}

/// `footer` holds further lines, such as the seed.
pub fn run(eval: &Evaluator<'_>, run: &Run, footer: &[String]) -> String {
    let mut report = match &run.reason {
        Some(reason) if run.verdict != Verdict::Error => format!("{}: {reason}\n", run.verdict.name()),
        _ => format!("{}\n", run.verdict.name()),
    };
    run.replay.iter().for_each(|replay| repeated(&mut report, replay));
    run.shrinking.iter().for_each(|shrinking| line(&mut report, &shrunk(shrinking)));
    if run.verdict != Verdict::Pass {
        let (before, lines) =
            run.trace.tail(eval, if run.shrinking.is_some() { LONGEST_COUNTEREXAMPLE } else { LONGEST_RUN });
        let rows: Vec<_> = lines.iter().map(|text| (text.as_str(), String::new())).collect();
        section(&mut report, "trace", trace(before, &rows));
        section(&mut report, "the specification allowed", run.allowed.clone());
        section(
            &mut report,
            "the specification stood at",
            source_lines(&eval.program.sources, &run.specification, MOST_SOURCE_LINES),
        );
        let errors: Vec<&str> = run.stderr.lines().collect();
        section(
            &mut report,
            "the system's standard error",
            errors[errors.len().saturating_sub(LONGEST_RUN)..].iter().map(|text| excerpt(text)).collect(),
        );
    }
    section(
        &mut report,
        "all failures",
        run.failures.iter().map(|kind| format!("{} like: {}", kind.count, kind.reason)).collect(),
    );
    let details = [
        (run.inputs, "input"),
        (run.outputs, "output"),
        (run.resets, "reset"),
        (run.races, "race"),
        (run.stalls, "stall"),
        (run.ignored, "ignored event"),
    ];
    let details: Vec<String> =
        details.iter().filter(|detail| detail.0 > 0).map(|detail| count(detail.0, detail.1)).collect();
    let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
    line(&mut report, &format!("{}{details} in {:.3} s", count(run.steps, "step"), run.seconds));
    coverage(&mut report, &run.coverage, run.lists_missed);
    footer.iter().for_each(|text| line(&mut report, text));
    run.notes.iter().for_each(|note| line(&mut report, &format!("note: {note}")));
    printable(&report)
}

fn repeated(report: &mut String, replay: &Replay) {
    let plays = count(replay.plays.into(), "play");
    let which = if replay.repeat == Repeat::Same { "the same failure" } else { "another failure" };
    line(
        report,
        &match replay.repeat {
            Repeat::Nothing => format!("not repeatable: no failure in {plays}"),
            _ if replay.repeats == replay.plays => format!("{which}, in {} of {plays}", replay.repeats),
            _ => format!("{which}, but not repeatable at will: in {} of {plays}", replay.repeats),
        },
    );
    let inputs = |inputs: &[String]| match inputs.len().saturating_sub(LONGEST_RUN) {
        _ if inputs.is_empty() => "no inputs".to_owned(),
        0 => excerpt(&inputs.join(", ")),
        more => format!("{} and {more} more", excerpt(&inputs[..LONGEST_RUN].join(", "))),
    };
    let cycles = replay.cycles.iter().zip(2..).take(LONGEST_RUN);
    let cycles = cycles.map(|(cycle, path)| format!("{path}  adds cycle {}: {}", path - 1, inputs(cycle)));
    let last = replay.cycles.len() + 1;
    let rest = (last > LONGEST_RUN + 1).then(|| format!("and so on, up to {last}, the whole trace"));
    let direct = format!("1  is the direct path: {}", inputs(&replay.direct));
    section(report, "paths (see --path)", [direct].into_iter().chain(cycles).chain(rest).collect());
}

fn shrunk(shrinking: &Shrinking) -> String {
    let Shrinking { before, after, plays, .. } = *shrinking;
    let path =
        shrinking.path.filter(|path| path.1 > 1).map(|(least, all)| format!(", from path {least} of {all}"));
    let ending = shrinking.cut_short.as_ref().map(|why| format!("; it stopped early: {why}"));
    let change = match after < before {
        true => format!("shrunk from {before} to {}", count(after as u64, "step")),
        false => "no shorter failure was found".to_owned(),
    };
    format!("{change} in {}{}{}", count(plays, "play"), path.unwrap_or_default(), ending.unwrap_or_default())
}

pub(super) fn figure(tally: &Tally) -> String {
    format!(
        "{} {}/{}{}",
        tally.measure.name(),
        tally.covered,
        tally.total,
        if tally.is_whole { "" } else { "+" }
    )
}

/// Unless `in_full`, only the first few events and lines that were missed are named.
fn coverage(report: &mut String, tallies: &[Tally], in_full: bool) {
    let counted = || tallies.iter().filter(|tally| tally.total > 0);
    if counted().next().is_some() {
        line(report, &format!("covered: {}", counted().map(figure).collect::<Vec<_>>().join(", ")));
    }
    for tally in
        counted().filter(|tally| in_full || matches!(tally.measure, Measure::Events | Measure::Lines))
    {
        let mut missed = tally.missed
            [..tally.missed.len().min(if in_full { usize::MAX } else { MOST_SOURCE_LINES })]
            .to_vec();
        let unnamed = tally.total - tally.covered - missed.len();
        missed.extend(
            (unnamed > 0)
                .then(|| format!("and {unnamed} more{}", if in_full { "" } else { " (see --coverage)" })),
        );
        section(report, &format!("missed {}", tally.measure.name()), missed);
    }
}

/// One test of a suite.
pub fn test(eval: &Evaluator<'_>, index: usize, purpose: &str, tested: &Run) -> String {
    let details = match (tested.verdict, &tested.reason) {
        (Verdict::Fail | Verdict::Error, _) => {
            run(eval, tested, &[]).lines().map(|text| format!("   {text}\n")).collect()
        }
        (_, Some(reason)) => format!("   {reason}\n"),
        _ => String::new(),
    };
    printable(&format!("{index}. {}: {purpose}\n{details}", tested.verdict.name()))
}

fn counterexample(report: &mut String, sources: &Sources, found: &Counterexample, by_component: bool) {
    let rows = found.trace.iter().filter_map(|step| {
        let text = match step.text.split_once(' ') {
            _ if found.timed => step.text.as_str(),
            Some((_, fact)) if !fact.starts_with("@refused") && fact != "@end" => fact,
            _ => return None,
        };
        let places: Vec<String> = distinct_lines(sources, &step.spans)
            .into_iter()
            .take(3)
            .map(|span| sources.place(span))
            .collect();
        Some((text, places.join(", ")))
    });
    let rows: Vec<_> = rows.collect();
    let skipped = rows.len().saturating_sub(LONGEST_COUNTEREXAMPLE);
    section(
        report,
        "trace",
        if rows.is_empty() {
            vec!["(no events)".to_owned()]
        } else {
            trace(skipped as u64, &rows[skipped..])
        },
    );
    section(report, "the specification allowed", found.allowed.clone());
    section(
        report,
        "the specification stood at",
        source_lines(sources, &found.specification, MOST_SOURCE_LINES),
    );
    if by_component {
        section(report, "by component", moments(&found.moments));
    } else if !found.moments.is_empty() {
        line(report, "(--components shows what each component did, with the hidden events)");
    }
    section(report, "the design stood at", source_lines(sources, &found.design, MOST_SOURCE_LINES));
}

/// Each step of the whole, and then the events of each component.
fn moments(moments: &[Moment]) -> Vec<String> {
    let whole = |moment: &Moment| {
        let event = moment.event.clone().unwrap_or_else(|| "(hidden)".to_owned());
        moment.time.map_or(event.clone(), |time| format!("{time}  {event}"))
    };
    let width = moments.iter().map(|moment| whole(moment).len()).max().unwrap_or(0).min(40);
    let mut own = indexmap::IndexMap::<&str, Vec<&str>>::new();
    moments
        .iter()
        .flat_map(|moment| &moment.shares)
        .for_each(|(name, event)| own.entry(name).or_default().push(event));
    let steps = moments.iter().map(|moment| {
        let shares: Vec<String> =
            moment.shares.iter().map(|(name, event)| format!("{name}: {event}")).collect();
        format!("{:width$}  {}", whole(moment), shares.join(";  "))
    });
    steps.chain(own.iter().map(|(name, events)| format!("{name} did <{}>", events.join(", ")))).collect()
}

/// Lines in the trace format, in columns, each with a comment.
fn trace(before: u64, rows: &[(&str, String)]) -> Vec<String> {
    let split = |text| {
        str::split_once(text, ' ')
            .filter(|(stamp, _)| stamp.starts_with(|c: char| c.is_ascii_digit()))
            .unwrap_or(("", text))
    };
    let stamps = rows.iter().map(|row| split(row.0).0.len()).max().unwrap_or(0);
    let facts = rows
        .iter()
        .filter(|row| !row.1.is_empty())
        .map(|row| split(row.0).1.len())
        .max()
        .unwrap_or(0)
        .min(40);
    let lines = rows.iter().map(|(text, comment)| {
        let ((stamp, fact), gap) = (split(text), if stamps == 0 { "" } else { "  " });
        match comment.is_empty() {
            true => format!("{stamp:stamps$}{gap}{}", excerpt(fact)),
            false => format!("{stamp:stamps$}{gap}{:facts$}  -- {comment}", excerpt(fact)),
        }
    });
    (before > 0)
        .then(|| format!("-- {} before these", count(before, "line")))
        .into_iter()
        .chain(lines)
        .collect()
}

pub(super) fn source_lines(sources: &Sources, spans: &[Span], most: usize) -> Vec<String> {
    let lines = distinct_lines(sources, spans).into_iter().take(most);
    lines
        .map(|span| format!("{}: {}", sources.place(span), excerpt(sources.line_text(span).trim())))
        .collect()
}

pub(super) fn section(report: &mut String, title: &str, lines: Vec<String>) {
    if !lines.is_empty() {
        line(report, &format!("{title}:"));
        lines.iter().for_each(|text| line(report, &format!("  {text}")));
    }
}

pub(super) fn line(report: &mut String, text: &str) {
    let _ = writeln!(report, "   {text}");
}

pub(super) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
