//! The results of `tcsp laws`, as text and as JSON.

use super::printable;
use super::text::{count, line, section, summary};
use crate::eval::Evaluator;
use crate::online::{Dialogue, Examination, LawResult};
use serde_json::{Value, json};

/// Each measure with its items, and whether each was covered.
fn measures(examination: &Examination) -> [(&'static str, Vec<(String, bool)>); 3] {
    let laws = examination.laws.iter().map(|law| (law.name.clone(), law.trials > 0)).collect();
    [("operations", examination.operations.clone()), ("pairs", examination.pairs.clone()), ("laws", laws)]
}

fn missed(items: &[(String, bool)]) -> Vec<String> {
    items.iter().filter(|item| !item.1).map(|item| item.0.clone()).collect()
}

/// In the trace format.
fn trace(eval: &Evaluator<'_>, dialogue: &Dialogue) -> Vec<String> {
    let lines = dialogue.turns.iter().enumerate().flat_map(|(place, (operation, answer))| match answer {
        None if dialogue.fault.is_none() || place + 1 < dialogue.turns.len() => {
            vec![format!("0 @refused {{{}}}", eval.show(operation))]
        }
        _ => [operation].into_iter().chain(answer).map(|event| format!("0 {}", eval.show(event))).collect(),
    });
    lines.collect()
}

fn law(eval: &Evaluator<'_>, index: usize, result: &LawResult) -> String {
    let mut report = format!(
        "{index}. {}: {} ({})\n",
        result.name,
        result.verdict.name(),
        count(result.trials.into(), "trial")
    );
    result.reason.iter().for_each(|reason| line(&mut report, reason));
    if let Some((trial, violation, arguments)) = &result.violation {
        let prefix: Vec<String> = trial.prefix.iter().map(|operation| eval.show(operation)).collect();
        arguments.iter().for_each(|argument| line(&mut report, &format!("with {argument}")));
        line(
            &mut report,
            &format!(
                "after {}",
                if prefix.is_empty() {
                    "a reset".to_owned()
                } else {
                    format!("a reset and {}", prefix.join(", "))
                }
            ),
        );
        for (asked, dialogue) in &violation.runs {
            let turns = dialogue.turns.iter().skip(prefix.len().min(dialogue.turns.len().saturating_sub(1)));
            let turns = turns.map(|(operation, answer)| {
                format!(
                    "{}  ->  {}",
                    eval.show(operation),
                    answer.as_ref().map_or("no answer".to_owned(), |answer| eval.show(answer))
                )
            });
            section(&mut report, asked, turns.collect());
        }
    }
    report
}

pub fn text(eval: &Evaluator<'_>, examination: &Examination, seed: u64) -> String {
    let mut report: String =
        examination.laws.iter().zip(1..).map(|(result, index)| law(eval, index, result)).collect();
    report += &summary(&examination.laws.iter().map(|law| law.verdict).collect::<Vec<_>>(), "law");
    let figures = measures(examination)
        .map(|(name, items)| format!("{name} {}/{}", items.len() - missed(&items).len(), items.len()));
    line(&mut report, &format!("covered: {}", figures.join(", ")));
    measures(examination)[..2]
        .iter()
        .for_each(|(name, items)| section(&mut report, &format!("missed {name}"), missed(items)));
    section(&mut report, "operations that no law mentions", examination.unmentioned.clone());
    line(
        &mut report,
        &format!(
            "{} and {} in {:.3} s, seed {seed}",
            count(examination.steps, "step"),
            count(examination.resets, "reset"),
            examination.seconds
        ),
    );
    printable(&report)
}

pub fn json(eval: &Evaluator<'_>, examination: &Examination, seed: u64) -> Value {
    let laws = examination.laws.iter().map(|law| {
        let mut object = json!({"name": law.name, "verdict": law.verdict, "trials": law.trials});
        law.reason.iter().for_each(|reason| object["reason"] = json!(reason));
        if let Some((trial, violation, arguments)) = &law.violation {
            (object["arguments"], object["prefix"]) =
                (json!(arguments), trial.prefix.iter().map(|operation| eval.show(operation)).collect());
            object["runs"] = violation.runs.iter().map(|run| json!(trace(eval, &run.1))).collect();
        }
        object
    });
    let coverage = measures(examination).map(|(name, items)| (name.to_owned(), json!({"covered": items.len() - missed(&items).len(), "total": items.len(), "missed": missed(&items)})));
    let mut report = json!({
        "laws": Value::from_iter(laws), "coverage": serde_json::Map::from_iter(coverage), "unmentioned": examination.unmentioned,
        "steps": examination.steps, "resets": examination.resets, "seconds": examination.seconds, "seed": seed,
    });
    let worst = examination.laws.iter().find(|law| law.verdict == examination.verdict());
    let reason = worst
        .and_then(|law| Some(format!("{}: {}", law.name, law.reason.as_ref()?)))
        .or(examination.halt.as_ref().map(|halt| halt.message().to_owned()));
    reason.into_iter().for_each(|reason| report["reason"] = json!(reason));
    if let Some((_, dialogue)) = worst.and_then(|law| law.violation.as_ref()?.1.runs.last()) {
        (report["trace"], report["stderr"]) = (json!(trace(eval, dialogue)), json!(examination.stderr));
    }
    report
}
