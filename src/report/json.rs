//! The objects that `--format json` prints. Scripts depend on these names.

use super::distinct_lines;
use super::suite::Tested;
use crate::check::Outcome;
use crate::eval::Evaluator;
use crate::halt::{Problem, Span};
use crate::syntax::Sources;
use crate::verdict::Verdict;
use serde::Serialize;
use std::collections::BTreeMap;

const FORMAT: u32 = 1;

#[derive(Serialize)]
pub struct Report<Body> {
    format: u32,
    verdict: Verdict,
    #[serde(flatten)]
    body: Body,
}

impl<Body: Serialize> Report<Body> {
    pub fn text(verdict: Verdict, body: Body) -> String {
        let text = serde_json::to_string_pretty(&Report { format: FORMAT, verdict, body });
        // JSON lets these stand for themselves, but a terminal may obey them.
        let escape = |text: String, control: char| match text.contains(control) {
            true => text.replace(control, &format!("\\u{:04x}", u32::from(control))),
            false => text,
        };
        let text = text.expect("reports hold only strings and numbers") + "\n";
        if text.is_ascii() { text } else { ('\u{80}'..='\u{9f}').fold(text, escape) }
    }
}

#[derive(Serialize, Default)]
pub struct Check {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub assertions: Vec<Assertion>,
    pub prints: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
}

/// What any command prints when it cannot start its job.
#[derive(Serialize)]
pub struct Refusal {
    pub reason: String,
    pub errors: Vec<Diagnostic>,
    pub assertions: [Assertion; 0],
    pub steps: u64,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Diagnostic {
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<String>,
}

#[derive(Serialize)]
pub struct Assertion {
    index: usize,
    text: String,
    verdict: Verdict,
    states: u64,
    transitions: u64,
    seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    counterexample: Option<Vec<String>>,
    #[serde(flatten)]
    explanation: Explanation,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    design: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    components: Vec<Moment>,
}

#[derive(Serialize)]
struct Moment {
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<crate::time::Time>,
    event: Option<String>,
    parts: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct Run {
    steps: u64,
    inputs: u64,
    outputs: u64,
    resets: u64,
    races: u64,
    stalls: u64,
    ignored: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    lateness: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Failure>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    coverage: BTreeMap<&'static str, Covered>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replay: Option<Replay>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shrunk: Option<Shrunk>,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Vec<String>>,
    #[serde(flatten)]
    explanation: Explanation,
    #[serde(skip_serializing_if = "String::is_empty")]
    stderr: String,
}

#[derive(Serialize)]
struct Replay {
    failure: &'static str,
    repeats: u32,
    plays: u32,
    direct: Vec<String>,
    cycles: Vec<Vec<String>>,
}

#[derive(Serialize)]
struct Shrunk {
    from: usize,
    to: usize,
    path: Option<usize>,
    plays: u64,
    finished: bool,
}

#[derive(Serialize)]
struct Covered {
    covered: usize,
    total: usize,
    complete: bool,
    missed: Vec<String>,
}

#[derive(Serialize)]
struct Failure {
    reason: String,
    count: u64,
}

#[derive(Serialize)]
pub struct Generated {
    pub tests: usize,
    pub steps: usize,
    pub claims: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scenarios: Vec<crate::generate::Scenario>,
}

/// `reason` and `trace` are those of the first test with the run's own verdict.
#[derive(Serialize)]
pub struct SuiteRun<'t> {
    steps: u64,
    seconds: f64,
    seed: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<Vec<String>>,
    tests: &'t [Tested],
}

impl SuiteRun<'_> {
    pub fn new(tests: &[Tested], verdict: Verdict, seed: u64, seconds: f64) -> SuiteRun<'_> {
        let first = tests.iter().find(|test| test.verdict == verdict).map(|test| &test.run);
        let (reason, trace) =
            (first.and_then(Run::reason).map(str::to_owned), first.and_then(|run| run.trace.clone()));
        SuiteRun { steps: tests.iter().map(|test| test.run.steps).sum(), seconds, seed, reason, trace, tests }
    }
}

#[derive(Serialize)]
struct Explanation {
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Diagnostic>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requirement: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allowed: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    specification: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

impl Diagnostic {
    pub fn new(sources: &Sources, problem: &Problem) -> Diagnostic {
        Diagnostic {
            message: problem.message.clone(),
            position: problem.span.map(|span| sources.position(span)),
            help: problem.help.clone(),
        }
    }

    /// The message with its place in front.
    pub fn reason(&self) -> String {
        self.position
            .as_ref()
            .map_or(self.message.clone(), |position| format!("{position}: {}", self.message))
    }
}

impl Explanation {
    fn new(
        sources: &Sources,
        reason: &Option<String>,
        problem: &Option<Problem>,
        notes: &[String],
    ) -> Explanation {
        let error = problem.as_ref().map(|problem| Diagnostic::new(sources, problem));
        let reason = error.as_ref().map(Diagnostic::reason).or_else(|| reason.clone());
        Explanation {
            reason,
            error,
            requirement: None,
            allowed: Vec::new(),
            specification: Vec::new(),
            notes: notes.to_vec(),
        }
    }

    fn with(
        self,
        sources: &Sources,
        requirement: &Option<String>,
        allowed: &[String],
        specification: &[Span],
    ) -> Explanation {
        Explanation {
            requirement: requirement.clone(),
            allowed: allowed.to_vec(),
            specification: places(sources, specification),
            ..self
        }
    }
}

impl Assertion {
    pub fn new(sources: &Sources, index: usize, text: String, outcome: &Outcome) -> Assertion {
        let &Outcome { verdict, states, transitions, seconds, .. } = outcome;
        let found = outcome.counterexample.as_ref();
        let mut explanation = Explanation::new(sources, &outcome.reason, &outcome.problem, &outcome.notes);
        if let Some(found) = found {
            explanation = explanation.with(sources, &found.requirement, &found.allowed, &found.specification);
        }
        let counterexample = found.map(|found| found.trace.iter().map(|line| line.text.clone()).collect());
        let design = found.map(|found| places(sources, &found.design)).unwrap_or_default();
        let moments = found.into_iter().flat_map(|found| found.moments.clone());
        let components = moments
            .map(|moment| Moment {
                time: moment.time,
                event: moment.event,
                parts: moment.shares.into_iter().collect(),
            })
            .collect();
        Assertion {
            components,
            index,
            text,
            verdict,
            states,
            transitions,
            seconds,
            counterexample,
            explanation,
            design,
        }
    }
}

impl Run {
    pub fn reason(&self) -> Option<&str> {
        self.explanation.reason.as_deref()
    }

    pub fn new(eval: &Evaluator<'_>, run: &crate::online::Run) -> Run {
        let (sources, &crate::online::Run { steps, inputs, outputs, resets, races, seconds, line, .. }) =
            (&eval.program.sources, run);
        let explanation = Explanation::new(sources, &run.reason, &run.problem, &run.notes).with(
            sources,
            &run.requirement,
            &run.allowed,
            &run.specification,
        );
        let failed = run.verdict != Verdict::Pass;
        let trace = failed.then(|| {
            let (before, lines) = run.trace.tail(eval, usize::MAX);
            (before > 0).then(|| format!("-- {before} lines before these")).into_iter().chain(lines).collect()
        });
        let stderr = if failed { run.stderr.clone() } else { String::new() };
        Run {
            steps,
            inputs,
            outputs,
            resets,
            races,
            stalls: run.stalls,
            ignored: run.ignored,
            lateness: run.lateness.nearly_worst(),
            failures: run
                .failures
                .iter()
                .map(|kind| Failure { reason: kind.reason.clone(), count: kind.count })
                .collect(),
            seconds,
            coverage: run
                .coverage
                .iter()
                .map(|tally| {
                    (
                        tally.measure.name(),
                        Covered {
                            covered: tally.covered,
                            total: tally.total,
                            complete: tally.is_whole,
                            missed: tally.missed.clone(),
                        },
                    )
                })
                .collect(),
            replay: run.replay.as_ref().map(|replay| Replay {
                failure: ["none", "another", "same"][replay.repeat as usize],
                repeats: if replay.repeat == crate::online::Repeat::Nothing { 0 } else { replay.repeats },
                plays: replay.plays,
                direct: replay.direct.clone(),
                cycles: replay.cycles.clone(),
            }),
            shrunk: run.shrinking.as_ref().map(|shrunk| Shrunk {
                from: shrunk.before,
                to: shrunk.after,
                path: shrunk.path.map(|path| path.0),
                plays: shrunk.plays,
                finished: shrunk.cut_short.is_none(),
            }),
            seed: None,
            saved: None,
            line,
            trace,
            explanation,
            stderr,
        }
    }
}

fn places(sources: &Sources, spans: &[Span]) -> Vec<String> {
    distinct_lines(sources, spans).into_iter().map(|span| sources.place(span)).collect()
}
