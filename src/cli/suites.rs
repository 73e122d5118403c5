//! `tcsp gen` and `tcsp mutate`.

use super::arguments::{Format, Gen, Mutate};
use super::console::{self, Refused};
use super::model::Model;
use super::reporting::Draft;
use super::{load, progress};
use crate::budget::{Budget, Limits};
use crate::generate::{self, Scenario, Setting, Suite};
use crate::halt::{Halt, Problem, Result};
use crate::machine::Machine;
use crate::mutate::{Fate, Mutation, Score, mutants};
use crate::online::{Bench, Journal, Timing};
use crate::report::json;
use crate::report::suite::{listing, scenario_listing, summary};
use crate::syntax::TimedRelation;
use crate::time::Time;
use crate::typing::Program;
use crate::verdict::Verdict;
use std::time::Duration;

/// For deciding whether one mutant conforms, unless `--timeout` is given.
const MUTANT_PATIENCE: Duration = Duration::from_secs(10);

/// Reads the model as a suite will hold it, so that places in it do not depend on the folder.
fn bundled(model: &Model, processes: &[(&str, Option<&str>)], format: Format) -> Result<Program, Refused> {
    let Program { bundle, sources, tree, expressions, .. } = &model.load(processes, format)?;
    let spans = expressions.iter().map(|&expression| tree.span(expression));
    let texts: Vec<_> = spans.map(|span| (&*sources.file(span.file).name, sources.text(span))).collect();
    load::bundle(bundle, &texts, format)
}

pub fn generate(arguments: &Gen, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let (format, limits) = (arguments.common.format, arguments.common.limits(allocated));
    let program = bundled(
        &arguments.model,
        &[("SPEC", Some(&arguments.spec)), ("--goal", arguments.goal.as_deref())],
        format,
    )?;
    let give_up = |halt| console::give_up(&program.sources, halt, format);
    // A diagram often has no directions. The tester then offers every event.
    let is_undirected =
        arguments.scenarios && program.channels().all(|channel| program.tag(channel).direction.is_none());
    let asked = TimedRelation::from(arguments.relation);
    let relation = if is_undirected && asked.outputs_are_due() { TimedRelation::Failures } else { asked };
    let method = match arguments.complete {
        _ if arguments.scenarios => Method::Scenarios(arguments.max_visits),
        Some(extra_states) => Method::Complete(extra_states),
        None => Method::Cover(arguments.max_visits),
    };
    let (mut suite, scenarios) =
        derive(&program, relation, arguments.latency, method, limits).map_err(give_up)?;
    if arguments.kill_mutants {
        let score = score(&program, &program, relation, &mut suite, Extra::Tests, limits).map_err(give_up)?;
        let left = score.survivors.len() + score.undecided.len();
        suite.claims.push(format!("Kills {} faulty mutants; {left} survive or are undecided.", score.killed));
    }
    if let Some(path) = &arguments.output {
        if suite.tests.is_empty() {
            return Err(give_up(Halt::error(format!(
                "there is no test to write. {}",
                suite.claims.join(" ")
            ))));
        }
        console::write_file(path, &suite.to_json()).map_err(|problem| give_up(problem.into()))?;
    }
    console::result(&match format {
        Format::Json => json::Report::text(
            Verdict::Pass,
            json::Generated {
                tests: suite.tests.len(),
                steps: suite.steps(),
                claims: suite.claims,
                scenarios,
            },
        ),
        Format::Text if arguments.quiet => summary(&suite),
        Format::Text if arguments.scenarios => scenario_listing(&scenarios) + &summary(&suite),
        Format::Text => listing(&suite) + &summary(&suite),
    });
    Ok(Verdict::Pass)
}

enum Method {
    /// With the most visits.
    Cover(usize),
    Scenarios(usize),
    /// With the number of extra states.
    Complete(usize),
}

fn derive(
    program: &Program,
    relation: TimedRelation,
    latency: Time,
    method: Method,
    limits: Limits,
) -> Result<(Suite, Vec<Scenario>)> {
    let (machine, spec) = (&mut Machine::new(program, Budget::new(limits)), program.expressions[0]);
    let mut suite =
        Suite::new(&program.bundle, program.sources.text(program.tree.span(spec)), relation, latency);
    let (setting, mut scenarios) = (&mut Setting::new(machine, spec, relation, latency)?, Vec::new());
    match method {
        Method::Cover(most) => {
            generate::cover(machine, setting, program.expressions.get(1).copied(), most, &mut suite)?
        }
        Method::Scenarios(most) => scenarios = generate::scenarios(machine, setting, most, &mut suite)?,
        Method::Complete(extra_states) => generate::complete(machine, setting, extra_states, &mut suite)?,
    }
    Ok((suite, scenarios))
}

pub fn mutate(arguments: &Mutate, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let (format, limits) = (arguments.common.format, arguments.common.limits(allocated));
    let program = bundled(&arguments.model, &[("SPEC", Some(&arguments.spec))], format)?;
    let give_up = |halt| console::give_up(&program.sources, halt, format);
    let asked = arguments.relation.map(TimedRelation::from);
    let mut suite = match &arguments.suite {
        Some(path) => load::suite(path, format)?,
        None => {
            derive(
                &program,
                asked.unwrap_or(TimedRelation::Ioco),
                Time::ZERO,
                Method::Cover(super::arguments::USUAL_VISITS),
                limits,
            )
            .map_err(give_up)?
            .0
        }
    };
    let relation = suite.relation().filter(|&own| asked.is_none_or(|asked| asked == own));
    let relation = relation.ok_or_else(|| {
        give_up(Problem::new(format!("the suite is for --relation {}", suite.relation)).into())
    })?;
    let oracle = load::bundle(&suite.bundle(), &[("SPEC", &suite.specification)], format)?;
    let mut page =
        arguments.reporting.draft(&program, limits, format)?.zip(arguments.reporting.journal(format)?);
    let extra = page.as_mut().map_or(Extra::Nothing, |(draft, journal)| Extra::Page(draft, journal));
    let score = score(&program, &oracle, relation, &mut suite, extra, limits).map_err(give_up)?;
    let verdict = score.verdict();
    console::result(&if format == Format::Json { json::Report::text(verdict, &score) } else { score.text() });
    let Some((mut draft, journal)) = page else { return Ok(verdict) };
    let subject = draft.tested(program.expressions[0], relation);
    draft.add_journal(subject, journal, Time::ZERO, None);
    draft.write(format!("mutants of {}", arguments.spec), verdict, score.total(), None)
}

/// What scoring makes besides the score.
enum Extra<'e, 'd, 'p> {
    Nothing,
    /// Each survivor's test joins the suite.
    Tests,
    /// The journal gets the suite's runs on the specification itself.
    Page(&'e mut Draft<'d, 'p>, &'e Journal),
}

/// `oracle` holds the suite's own specification.
fn score(
    program: &Program,
    oracle: &Program,
    relation: TimedRelation,
    suite: &mut Suite,
    mut extra: Extra<'_, '_, '_>,
    limits: Limits,
) -> Result<Score, Halt> {
    let mut judging = Machine::new(oracle, Budget::new(Limits { timeout: None, ..limits }));
    let bench = Bench::new(
        &mut judging,
        oracle.expressions[0],
        relation,
        Timing { latency: Time::ZERO, longest_wait: Time::ZERO },
    )?;
    let limits = Limits { timeout: limits.timeout.or(Some(MUTANT_PATIENCE)), ..limits };
    let all = mutants(&mut Machine::new(program, Budget::new(limits)));
    let (mut mutation, mut score) =
        (Mutation { original: program, relation, limits, bench }, Score::default());
    mutation.vet()?;
    for mutant in &all {
        progress::note_share(score.mutants, all.len(), "mutants");
        let fate = match (mutation.fate(mutant, &suite.tests)?, &mut extra) {
            (Fate::Survived { test: Some(test), .. }, Extra::Tests) => {
                suite.tests.push(test);
                Fate::Killed(suite.tests.len() - 1)
            }
            (fate, Extra::Page(draft, _)) => {
                draft.add_mutant(relation, mutant, &fate);
                fate
            }
            (fate, _) => fate,
        };
        score.add(mutant, &fate);
    }
    if let Extra::Page(_, journal) = extra {
        mutation.bench.journal = Some(journal);
        mutation.rehearse(&suite.tests)?;
    }
    Ok(score)
}
