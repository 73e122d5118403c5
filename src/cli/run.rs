//! `tcsp run`.

use super::arguments::{Format, Run};
use super::console::{self, Refused};
use super::{load, system};
use crate::budget::{Budget, Limits};
use crate::generate::Suite;
use crate::halt::Problem;
use crate::machine::Machine;
use crate::online::{Bench, run_test};
use crate::report::suite::{Tested, junit, main_purpose};
use crate::report::{Severity, json, text};
use crate::syntax::{Sources, TimedRelation};
use crate::verdict::Verdict;
use indicatif::ProgressBar;
use std::sync::atomic::{AtomicUsize, Ordering};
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
    progress: ProgressBar,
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
    let limits = system::interruptible(arguments.common.limits(allocated)).map_err(refuse)?;
    let (jobs, progress) =
        (usize::from(arguments.jobs).min(chosen.len()).max(1), console::progress(chosen.len(), "tests"));
    let work = Work {
        arguments,
        suite: &suite,
        chosen,
        taken: AtomicUsize::new(0),
        limits,
        seed: arguments.system.seed(),
        progress,
    };
    // One job goes through the loading first, so that its errors are shown once.
    let mut results = work.job(jobs == 1)?;
    std::thread::scope(|scope| {
        let others: Vec<_> = (0..jobs)
            .filter(|_| jobs > 1)
            .map(|_| scope.spawn(|| crate::on_deep_stack(|| work.job(true))))
            .collect();
        others.into_iter().try_for_each(|job| {
            job.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .map(|more| results.extend(more))
        })
    })?;
    work.progress.finish_and_clear();
    results.sort_by_key(|result| result.index);
    if let Some(path) = &arguments.junit {
        console::write_file(path, &junit(&suite.specification, &results)).map_err(refuse)?;
    }
    let mut verdicts: Vec<Verdict> = results.iter().map(|result| result.verdict).collect();
    // Tests that an interruption kept from running prove nothing.
    verdicts.resize(work.chosen.len(), Verdict::Inconclusive);
    let verdict = verdicts.iter().copied().max().unwrap_or_default();
    console::result(&match format {
        Format::Json => json::Report::text(
            verdict,
            json::SuiteRun::new(results, verdict, work.seed, started.elapsed().as_secs_f64()),
        ),
        Format::Text => {
            results.into_iter().map(|result| result.text).collect::<String>()
                + &text::summary(&verdicts, "test")
        }
    });
    Ok(verdict)
}

impl Work<'_> {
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
        let timing = system.timing(Some(self.suite.latency).filter(|latency| !latency.is_zero()));
        let mut bench = Bench::new(&mut machine, program.expressions[0], relation, timing)
            .and_then(|bench| bench.heeding(&system.observing.channels()))
            .map_err(|halt| console::give_up(&program.sources, halt, format))?;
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
                self.progress.suspend(|| console::diagnose(&program.sources, &run.problem, Severity::Error));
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
            self.progress.inc(1);
        }
        Ok(results)
    }
}
