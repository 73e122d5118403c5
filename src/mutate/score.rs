//! Decides what becomes of each mutant.

use super::changes::{Change, changes};
use super::impostor::Impostor;
use crate::budget::{Budget, Limits};
use crate::check::{Counterexample, conformance};
use crate::eval::Term;
use crate::generate::{Purpose, Setting, Test, from_counterexample};
use crate::halt::{Result, Span, excerpt};
use crate::machine::{Machine, Requirement};
use crate::online::{Bench, run_test};
use crate::syntax::{ExprId, Script, TimedRelation};
use crate::time::Time;
use crate::typing::{Program, resolve};
use crate::verdict::Verdict;
use std::time::Duration;

/// How many runs of a test may try a mutant's choices.
const ROUNDS: usize = 8;
const FIRST_PATIENCE: Duration = Duration::from_millis(300);

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// The changed text is no model.
    Invalid,
    Conforms,
    /// Whether it conforms is not known, for this reason.
    Undecided(String),
    /// By the test with this index.
    Killed(usize),
    Survived {
        counterexample: String,
        /// One that would kill it, if the counterexample makes one.
        test: Option<Test>,
    },
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub kind: &'static str,
    /// `file:line`
    pub source: String,
    pub description: String,
    change: Change,
}

impl Mutant {
    pub fn span(&self) -> Span {
        self.change.span
    }
}

/// The mutants of the program's first expression. The program must have been read from a bundle.
pub fn mutants(machine: &mut Machine<'_>) -> Vec<Mutant> {
    let program = machine.program();
    let describe = |change: Change| {
        let replacement = change.replacement.split_whitespace().collect::<Vec<_>>().join(" ");
        let description = format!(
            "`{}` becomes `{}`",
            excerpt(&program.sources.compact(change.span)),
            excerpt(&replacement)
        );
        Mutant { kind: change.kind, source: program.sources.place(change.span), description, change }
    };
    changes(&mut machine.eval, program.expressions[0]).into_iter().map(describe).collect()
}

pub struct Mutation<'m, 'b, 'p> {
    /// The one that [`mutants`] was given.
    pub original: &'m Program,
    /// As the user asked for it.
    pub relation: TimedRelation,
    pub limits: Limits,
    /// Judges the tests, by the suite's own copy of the specification.
    pub bench: Bench<'b, 'p>,
}

impl Mutation<'_, '_, '_> {
    pub fn fate(&mut self, mutant: &Mutant, tests: &[Test]) -> Result<Fate> {
        let Some(program) = self.variant(&mutant.change) else { return Ok(Fate::Invalid) };
        // A mutant with endlessly many states takes all the time there is, and a test often kills it at once.
        let is_patient = self.limits.timeout.is_none_or(|timeout| timeout > FIRST_PATIENCE);
        if is_patient {
            let fate = self.fate_within(&program, mutant, tests, Some(FIRST_PATIENCE))?;
            if !matches!(fate, Fate::Undecided(_)) {
                return Ok(fate);
            }
        }
        self.fate_within(&program, mutant, tests, self.limits.timeout)
    }

    fn fate_within(
        &mut self,
        program: &Program,
        mutant: &Mutant,
        tests: &[Test],
        timeout: Option<Duration>,
    ) -> Result<Fate> {
        let mut machine = Machine::new(program, Budget::new(Limits { timeout, ..self.limits }));
        let setting = Setting::new(&mut machine, program.expressions[0], self.relation, Time::ZERO)?;
        let Ok(system) = as_system(&mut machine, program.expressions[1]) else { return Ok(Fate::Invalid) };
        let outcome = conformance(&mut machine, &setting.requirements, setting.relation, &system);
        let members = [Requirement::whole(system)];
        let found = match (outcome.verdict, outcome.counterexample) {
            (Verdict::Fail, Some(found)) => Ok(found),
            (Verdict::Pass, _) => return Ok(Fate::Conforms),
            // A run that fails settles the question too.
            (Verdict::Inconclusive, _) => Err(outcome.reason.unwrap_or_default()),
            _ => return Ok(Fate::Invalid),
        };
        machine.eval.budget =
            Budget::new(Limits { timeout: timeout.filter(|_| found.is_err()), ..self.limits });
        match (self.killer(&mut machine, &members, &setting, tests)?, found) {
            (Some(test), _) => Ok(Fate::Killed(test)),
            (None, Ok(found)) => {
                let test = self.own_test(&mut machine, mutant, &members, &setting, &found)?;
                Ok(Fate::Survived { counterexample: found.text(), test })
            }
            (None, Err(reason)) => Ok(Fate::Undecided(reason)),
        }
    }

    /// An error of the specification itself would make every mutant look invalid.
    pub fn vet(&self) -> Result<()> {
        let limits = Limits { timeout: Some(FIRST_PATIENCE), ..self.limits };
        let (mut machine, spec) =
            (Machine::new(self.original, Budget::new(limits)), self.original.expressions[0]);
        let setting = Setting::new(&mut machine, spec, self.relation, Time::ZERO)?;
        let Ok(system) = as_system(&mut machine, spec) else { return Ok(()) };
        let outcome = conformance(&mut machine, &setting.requirements, setting.relation, &system);
        outcome.problem.map_or(Ok(()), |problem| Err(problem.into()))
    }

    /// Runs each test on the original itself, for the bench's journal.
    pub fn rehearse(&mut self, tests: &[Test]) -> Result<()> {
        let (mut machine, spec) = (
            Machine::new(self.original, Budget::new(Limits { timeout: None, ..self.limits })),
            self.original.expressions[0],
        );
        let setting = Setting::new(&mut machine, spec, self.relation, Time::ZERO)?;
        let members = [Requirement::whole(as_system(&mut machine, spec)?)];
        let mut impostor = Impostor::new(&mut machine, &members, &setting.requirements, setting.relation)?;
        for test in tests {
            impostor.prepare(test, 0);
            run_test(&mut self.bench, &mut impostor, test);
        }
        Ok(())
    }

    fn variant(&self, change: &Change) -> Option<Program> {
        let mut changed = self.original.bundle.clone();
        let place = change.span.start as usize..change.span.end as usize;
        // Brackets would keep a name from being the head of an event or a call.
        let is_name =
            change.replacement.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '\''));
        let text = if is_name { change.replacement.clone() } else { format!("({})", change.replacement) };
        changed[change.span.file as usize - 1].text.replace_range(place, &text);
        let (spec, mut script) = (
            self.original.sources.text(self.original.tree.span(self.original.expressions[0])),
            Script::default(),
        );
        script.read_bundle(&self.original.bundle).and_then(|()| script.add_expression("SPEC", spec)).ok()?;
        script.read_variant(&changed).and_then(|()| script.add_expression("SPEC", spec)).ok()?;
        resolve(script).ok()
    }

    /// The first test that some run of the mutant fails.
    fn killer(
        &mut self,
        machine: &mut Machine<'_>,
        mutant: &[Requirement],
        setting: &Setting,
        tests: &[Test],
    ) -> Result<Option<usize>> {
        let mut impostor = Impostor::new(machine, mutant, &setting.requirements, setting.relation)?;
        let mut open: Vec<usize> = (0..tests.len()).collect();
        for round in 0..ROUNDS {
            for index in std::mem::take(&mut open) {
                impostor.prepare(&tests[index], round);
                if run_test(&mut self.bench, &mut impostor, &tests[index]).verdict == Verdict::Fail {
                    return Ok(Some(index));
                }
                open.extend(impostor.had_choice.then_some(index));
            }
            self.bench.machine.eval.budget.reserve(0)?;
        }
        Ok(None)
    }

    fn own_test(
        &mut self,
        machine: &mut Machine<'_>,
        mutant: &Mutant,
        members: &[Requirement],
        setting: &Setting,
        found: &Counterexample,
    ) -> Result<Option<Test>> {
        let purpose = Purpose {
            text: format!("kills the mutant in which {}", mutant.description),
            source: Some(mutant.source.clone()),
            ..Purpose::default()
        };
        let test = Test { purposes: vec![purpose], steps: from_counterexample(machine, setting, found)? };
        Ok(self.killer(machine, members, setting, std::slice::from_ref(&test))?.map(|_| test))
    }
}

/// A system has no `within`, which a relation without due outputs leaves out.
fn as_system(machine: &mut Machine<'_>, spec: ExprId) -> Result<Term> {
    let members = machine.specification(spec, TimedRelation::Failures)?;
    machine.conjunction(&members)
}
