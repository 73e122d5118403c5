//! `--report`: gathers what the page of each command shows.

use super::arguments::Format;
use super::console::{self, Refused};
use super::{interrupt, progress};
use crate::budget::{Budget, Limits};
use crate::check::Outcome;
use crate::halt::{Halt, Span};
use crate::machine::Machine;
use crate::mutate::{Fate, Mutant};
use crate::online::{Findings, Journal, Mark, Review, Run};
use crate::report::page::{Colouring, Finding, Page};
use crate::syntax::{Assertion, Claim, ExprId, Model, Relation, TimedRelation};
use crate::time::Time;
use crate::typing::Program;
use crate::verdict::Verdict;
use clap::Args;
use std::path::PathBuf;
use std::time::Duration;

/// Further failures have only their text.
const MOST_PICTURES: usize = 20;
/// For the pictures of one failure, and for finding what there is to cover.
const PATIENCE: Duration = Duration::from_secs(5);
/// A variable with one of these in its name keeps its value out of the page.
const SECRETS: [&str; 6] = ["pass", "secret", "token", "key", "auth", "credential"];

#[derive(Args)]
pub struct Reporting {
    /// Write a page with the verdicts, timelines and coverage here
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

/// A page in the making.
pub struct Draft<'d, 'p> {
    path: &'d std::path::Path,
    /// Follows traces. It is not the machine that made them.
    pub machine: Machine<'p>,
    limits: Limits,
    results: Vec<Finding>,
    whole: Option<Findings>,
    colouring: Colouring,
}

/// A specification, as a tester sees it.
#[derive(Clone, Copy)]
pub struct Subject {
    pub spec: ExprId,
    pub relation: TimedRelation,
}

impl Reporting {
    /// `None` if no page is wanted.
    pub fn draft<'p>(
        &self,
        program: &'p Program,
        limits: Limits,
        format: Format,
    ) -> Result<Option<Draft<'_, 'p>>, Refused> {
        let Some(path) = &self.report else { return Ok(None) };
        console::probe_file(path).map_err(|problem| console::refuse(&program.sources, &[problem], format))?;
        let (limits, (results, whole, colouring)) = (Limits { timeout: None, ..limits }, Default::default());
        Ok(Some(Draft {
            path,
            machine: Machine::new(program, Budget::new(limits)),
            limits,
            results,
            whole,
            colouring,
        }))
    }

    pub fn journal(&self, format: Format) -> Result<Option<Journal>, Refused> {
        self.report
            .as_ref()
            .map(|_| Journal::new())
            .transpose()
            .map_err(|halt| console::give_up(&Default::default(), halt, format))
    }
}

impl Draft<'_, '_> {
    /// Readies it for the traces of a tester. It must come before anything else.
    pub fn tested(&mut self, spec: ExprId, relation: TimedRelation) -> Subject {
        Subject { spec, relation: self.machine.for_testing(relation) }
    }

    fn remark(&mut self, spans: &[Span], remark: &str) {
        spans.iter().for_each(|&span| self.colouring.remark(span, remark));
    }

    pub fn add(&mut self, verdict: Verdict, text: String) {
        self.results.push(Finding { verdict, text, pictures: None });
    }

    /// Gives the latest result a picture of its violation.
    pub fn illustrate(&mut self, subject: Subject, trace: &str) {
        self.picture(subject, trace, true, |review, _| review.without_totals());
    }

    fn picture(
        &mut self,
        subject: Subject,
        trace: &str,
        is_timed: bool,
        end: fn(Review, &mut Machine<'_>) -> Findings,
    ) {
        if self.results.iter().filter(|result| result.pictures.is_some()).count() < MOST_PICTURES {
            self.allow(Some(PATIENCE));
            let mut review = Review::new(subject.spec, subject.relation);
            review.read_failure(&mut self.machine, trace, is_timed);
            let pictures = end(review, &mut self.machine);
            self.results.last_mut().expect("a result was added").pictures = Some(pictures);
        }
    }

    /// A first Ctrl-C ended the run, and a second one ends this.
    fn allow(&mut self, timeout: Option<Duration>) {
        interrupt::forget();
        self.machine.eval.budget = Budget::new(Limits { timeout, ..self.limits });
    }

    pub fn add_assertion(&mut self, assertion: &Assertion, index: usize, outcome: &Outcome, text: String) {
        self.add(outcome.verdict, text);
        let Some(found) = outcome.counterexample.as_ref().filter(|_| outcome.verdict == Verdict::Fail) else {
            return;
        };
        let relation = match assertion.claim {
            Claim::Refines { relation: Relation::Timed(relation), .. } => relation,
            Claim::Refines { relation, .. } if relation != Relation::Untimed(Model::Traces) => {
                TimedRelation::Failures
            }
            _ => TimedRelation::Traces,
        };
        let subject = Subject { spec: assertion.processes()[0], relation };
        let is_timed =
            found.timed && !matches!(assertion.claim, Claim::Refines { relation: Relation::Untimed(_), .. });
        self.picture(subject, &found.text(), is_timed, |review, machine| review.conclude(machine, None));
        let steps = found.trace.iter().flat_map(|line| &line.spans);
        self.colouring.add(&Vec::from_iter(steps.map(|&span| Mark { span, hits: 1, is_unreachable: false })));
        self.remark(&found.specification, &format!("{index}: the specification stood here"));
        self.remark(&found.design, &format!("{index}: the design stood here"));
    }

    pub fn add_mutant(&mut self, relation: TimedRelation, mutant: &Mutant, fate: &Fate) {
        let name = format!("{} ({}): {}", mutant.source, mutant.kind, mutant.description);
        match fate {
            Fate::Invalid | Fate::Conforms => {}
            Fate::Killed(test) => self.add(Verdict::Pass, format!("killed by test {}: {name}\n", test + 1)),
            Fate::Undecided(reason) => {
                self.add(Verdict::Inconclusive, format!("undecided: {name}\n{reason}"))
            }
            Fate::Survived { counterexample, .. } => {
                let subject = self.tested(self.machine.program().expressions[0], relation);
                self.add(
                    Verdict::Fail,
                    format!(
                        "survived: {name}\nThe mutant can do this, and no test makes it:\n{counterexample}"
                    ),
                );
                self.illustrate(subject, counterexample);
                self.remark(&[mutant.span()], &format!("survived: {}", mutant.description));
            }
        }
    }

    pub fn add_run(&mut self, run: &Run, text: String) {
        self.add(run.verdict, text);
        self.remark(&run.specification, "the specification stood here");
    }

    /// `latency` is that of a real clock, or zero.
    pub fn add_journal(
        &mut self,
        subject: Subject,
        journal: Journal,
        latency: Time,
        environment: Option<ExprId>,
    ) {
        self.allow(None);
        let mut review = Review::new(subject.spec, subject.relation);
        progress::during("reviewing", || review.read_journal(&mut self.machine, journal, latency));
        self.add_review(review, environment);
    }

    pub fn add_review(&mut self, review: Review, environment: Option<ExprId>) {
        self.allow(Some(PATIENCE));
        (self.whole, self.colouring.shows_misses) =
            (Some(review.conclude(&mut self.machine, environment)), true);
    }

    /// The result has been printed by now, so a failure to write prints no second one.
    pub fn write(
        self,
        title: String,
        verdict: Verdict,
        summary: String,
        seed: Option<u64>,
    ) -> Result<Verdict, Refused> {
        let Draft { path, machine, results, whole, colouring, .. } = self;
        let page = Page { title, verdict, summary, command: command(seed), results, whole, colouring };
        let written = console::write_file(path, &page.html(&machine.eval));
        written.map(|()| verdict).map_err(|problem| {
            console::give_up(&machine.program().sources, Halt::from(problem), Format::Text)
        })
    }
}

/// As it was typed, with the seed.
fn command(seed: Option<u64>) -> String {
    let mut words: Vec<String> =
        std::env::args_os().skip(1).map(|word| conceal(&word.to_string_lossy())).collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    if let Some(seed) =
        seed.filter(|_| !words[..end].iter().any(|word| word.split('=').next() == Some("--seed")))
    {
        words.splice(end..end, ["--seed".to_owned(), seed.to_string()]);
    }
    shlex::try_join(["tcsp"].into_iter().chain(words.iter().map(String::as_str))).unwrap_or_default()
}

fn conceal(word: &str) -> String {
    let setting = word.strip_prefix("--set=").unwrap_or(word);
    let is_secret = |name: &str| {
        !name.contains(char::is_whitespace)
            && SECRETS.iter().any(|secret| name.to_lowercase().contains(secret))
    };
    match setting.split_once('=') {
        Some((name, value)) if is_secret(name) && name != "--key" => {
            format!("{}...", &word[..word.len() - value.len()])
        }
        _ => word.to_owned(),
    }
}
