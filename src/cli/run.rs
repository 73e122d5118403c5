//! `tcsp run`.

use super::arguments::{Format, Run};
use super::console::{self, Refused};
use super::{interrupt, load, progress, system};
use crate::budget::{Budget, Limits};
use crate::generate::Suite;
use crate::halt::Problem;
use crate::machine::Machine;
use crate::online::{Bench, Journal, Timing, run_test};
use crate::report::suite::{Tested, junit, main_purpose};
use crate::report::{Severity, json, text};
use crate::syntax::{Sources, TimedRelation};
use crate::verdict::Verdict;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

/// What the jobs of one run share.
struct Work<'w> {
    arguments: &'w Run,
    suite: &'w Suite,
    /// The indices of the tests to run, and how many of them have been taken.
    chosen: Vec<usize>,
    taken: AtomicUsize,
    limits: Limits,
    seed: u64,
    journal: Option<Journal>,
    /// Set once a test has run on a real clock.
    is_real: AtomicBool,
}

pub fn run(arguments: &Run, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let (format, started) = (arguments.common.format, Instant::now());
    let refuse = |problem| console::refuse(&Sources::default(), &[problem], format);
    let suite = load::suite(&arguments.suite, format)?;
    if let Some(index) = arguments.only.iter().find(|&&index| index == 0 || index > suite.tests.len()) {
        return Err(refuse(Problem::new(format!(
            "--only names test {index}, and they run from 1 to {}",
            suite.tests.len()
        ))));
    }
    let (shard, shards) = arguments.shard;
    let is_chosen = |index: &usize| {
        index % shards == shard - 1 && (arguments.only.is_empty() || arguments.only.contains(&(index + 1)))
    };
    let chosen: Vec<usize> = (0..suite.tests.len()).filter(is_chosen).collect();
    arguments.junit.iter().try_for_each(|path| console::probe_file(path)).map_err(refuse)?;
    let limits = interrupt::heed(arguments.common.limits(allocated)).map_err(refuse)?;
    let jobs = usize::from(arguments.jobs).min(chosen.len()).max(1);
    let program = load::bundle(&suite.bundle(), &[("SPEC", &suite.specification)], format)?;
    let draft = arguments.reporting.draft(&program, limits, format)?;
    let work = Work {
        arguments,
        suite: &suite,
        chosen,
        taken: AtomicUsize::new(0),
        limits,
        seed: arguments.system.seed(),
        journal: arguments.reporting.journal(format)?,
        is_real: AtomicBool::new(false),
    };
    // One job goes through the loading first, so that its errors are shown once.
    let mut results = work.job(jobs == 1)?;
    std::thread::scope(|scope| {
        let others: Vec<_> = (0..jobs)
            .filter(|_| jobs > 1)
            .map(|_| scope.spawn(|| crate::stack::on_deep_stack(|| work.job(true))))
            .collect();
        others.into_iter().try_for_each(|job| {
            job.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .map(|more| results.extend(more))
        })
    })?;
    results.sort_by_key(|result| result.index);
    if let Some(path) = &arguments.junit {
        console::write_file(path, &junit(&suite.specification, &results)).map_err(refuse)?;
    }
    let mut verdicts: Vec<Verdict> = results.iter().map(|result| result.verdict).collect();
    // Tests that an interruption kept from running prove nothing.
    verdicts.resize(work.chosen.len(), Verdict::Inconclusive);
    let verdict = verdicts.iter().copied().max().unwrap_or_default();
    let (summary, seconds) = (text::summary(&verdicts, "test"), started.elapsed().as_secs_f64());
    match format {
        Format::Json => console::result(&json::Report::text(
            verdict,
            json::SuiteRun::new(&results, verdict, work.seed, seconds),
        )),
        Format::Text => {
            console::report(&(results.iter().map(|result| &*result.text).collect::<String>() + &summary))
        }
    }
    let latency =
        if work.is_real.load(Ordering::Relaxed) { work.timing().latency } else { Default::default() };
    let Some((mut draft, journal)) = draft.zip(work.journal) else { return Ok(verdict) };
    let subject = draft.tested(program.expressions[0], suite.relation().unwrap_or(TimedRelation::Ioco));
    for Tested { verdict, text, run, .. } in results {
        draft.add(verdict, text);
        run.trace
            .iter()
            .filter(|_| verdict == Verdict::Fail)
            .for_each(|trace| draft.illustrate(subject, &trace.join("\n")));
    }
    draft.add_journal(subject, journal, latency, None);
    draft.write(arguments.suite.display().to_string(), verdict, summary, Some(work.seed))
}

impl Work<'_> {
    fn timing(&self) -> Timing {
        self.arguments.system.timing(Some(self.suite.latency).filter(|latency| !latency.is_zero()))
    }

    /// Each job has its own model and its own system.
    fn job(&self, takes_tests: bool) -> Result<Vec<Tested>, Refused> {
        let (format, system) = (self.arguments.common.format, &self.arguments.system);
        let relation = self.suite.relation().unwrap_or(TimedRelation::Ioco);
        let against = system.against.as_deref().map(|process| ("--against", process));
        let expressions: Vec<_> = [("SPEC", self.suite.specification.as_str())]
            .into_iter()
            .chain(against.filter(|_| self.arguments.model.is_none()))
            .collect();
        let program = load::bundle(&self.suite.bundle(), &expressions, format)?;
        let other = self
            .arguments
            .model
            .as_deref()
            .map(|file| load::model(file, against.as_slice(), format))
            .transpose()?;
        let played = other.as_ref().unwrap_or(&program);
        let mut tested = system::open(system, played, relation, self.seed, self.limits)
            .map_err(|halt| console::give_up(&played.sources, halt, format))?;
        let mut machine = Machine::new(&program, Budget::new(self.limits));

        let mut bench = Bench::new(&mut machine, program.expressions[0], relation, self.timing())
            .and_then(|bench| bench.heeding(&system.observing.channels()))
            .map_err(|halt| console::give_up(&program.sources, halt, format))?;
        bench.journal = self.journal.as_ref();
        let mut results = Vec::new();
        while takes_tests
            && !(self.limits.interrupted)()
            && let Some(&index) = self.chosen.get(self.taken.fetch_add(1, Ordering::Relaxed))
        {
            let (test, mut attempts) = (&self.suite.tests[index], 0);
            tested.reseed(self.seed.wrapping_add(index as u64));
            let run = loop {
                attempts += 1;
                let run = run_test(&mut bench, &mut *tested, test);
                if run.verdict != Verdict::Inconclusive || attempts > self.arguments.retries {
                    break run;
                }
            };
            if run.verdict == Verdict::Error {
                // A broken adapter would fail every other test in the same way.
                self.taken.store(self.chosen.len(), Ordering::Relaxed);
                console::diagnose(&program.sources, &run.problem, Severity::Error);
            }
            let (eval, purpose) = (&bench.machine.eval, main_purpose(test));
            let text = text::test(eval, index + 1, &purpose, &run);
            results.push(Tested {
                index: index + 1,
                verdict: run.verdict,
                attempts,
                purpose,
                run: json::Run::new(eval, &run),
                text,
            });
            self.is_real.fetch_or(run.is_real, Ordering::Relaxed);
            progress::note_share(
                self.taken.load(Ordering::Relaxed).min(self.chosen.len()),
                self.chosen.len(),
                "tests",
            );
        }
        Ok(results)
    }
}
