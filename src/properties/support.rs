//! Runs the checker on text.

use crate::budget::{Budget, Limits};
use crate::check::Outcome;
use crate::machine::Machine;
use crate::syntax::Script;
use crate::typing::{Program, resolve};
use std::path::Path;

#[path = "../../tests/it/cases.rs"]
mod cases;

pub use cases::{models_in, project, seeds};

/// Calls `work` with a machine for `source`. `expressions` become `Program::expressions`.
pub fn with_machine<T: Send>(
    source: &str,
    expressions: &[&str],
    work: impl FnOnce(&Program, &mut Machine<'_>) -> T + Send,
) -> T {
    crate::stack::on_deep_stack(|| {
        let mut script = Script::default();
        let read = script.read(Path::new("model.tcsp"), source);
        let read =
            read.and_then(|()| expressions.iter().try_for_each(|text| script.add_expression("test", text)));
        read.unwrap_or_else(|problem| panic!("{problem:?} in\n{source}"));
        let program = resolve(script).unwrap_or_else(|(_, problems)| panic!("{problems:?} in\n{source}"));
        let limits = Limits { depth: 6, ..Limits::default() };
        work(&program, &mut Machine::new(&program, Budget::new(limits)))
    })
}

/// Each assertion's text and outcome.
pub fn check(source: &str) -> Vec<(String, Outcome)> {
    check_with(source, 1, true)
}

pub fn check_with(source: &str, threads: usize, reduces: bool) -> Vec<(String, Outcome)> {
    with_machine(source, &[], |program, machine| {
        machine.eval.budget = Budget::new(Limits { threads, reduces, ..machine.eval.budget.limits() });
        let outcomes = program.assertions.iter().map(|assertion| {
            (program.sources.compact(assertion.span), crate::check::check(machine, assertion))
        });
        outcomes.collect()
    })
}

pub fn assert_all_hold(source: &str) {
    let outcomes = check(source);
    assert!(!outcomes.is_empty(), "nothing is asserted in\n{source}");
    for (text, outcome) in outcomes {
        assert!(outcome.verdict == crate::verdict::Verdict::Pass, "`{text}` gave {outcome:#?}");
    }
}
