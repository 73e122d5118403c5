//! Holds the zone engine and the tracker against the grid interpreter, on random processes.

use crate::check::Outcome;
use crate::properties::grid::observe::{self, Observation, Side, Standing};
use crate::properties::grid::process::{DONE, P, is_input, script};
use crate::properties::grid::steps::Grid;
use crate::properties::random::{Features, Generator};
use crate::properties::support::{check, seeds, with_machine};
use crate::syntax::TimedRelation::{self, *};
use crate::time::Time;
use crate::verdict::Verdict;

const RELATIONS: [(TimedRelation, &str); 4] =
    [(Traces, "[TT="), (Failures, "[TF="), (FailuresOutputs, "[TFO="), (Ioco, "[IOCO=")];
const MOST_GRID_STATES: usize = 1_500;
/// Strict bounds, as in `u < 1`, can need hidden instants between those of an observation.
const FINER: u32 = 3;

/// How often each verdict came, in the order of [`Verdict`].
type Tally = [usize; 4];

fn judge(
    definitions: &[P],
    fineness: u32,
    relation: TimedRelation,
    is_specification: bool,
    process: &P,
    trace: &[Observation],
) -> Standing {
    let grid = Grid { definitions, fineness: fineness * FINER };
    Side { grid: &grid, relation, is_specification }.judge(process, &observe::refined(trace, FINER))
}

fn has_timelock(definitions: &[P], fineness: u32, relation: TimedRelation, process: &P) -> bool {
    let side = Side { grid: &Grid { definitions, fineness }, relation, is_specification: false };
    side.reaches(process, 20 * MOST_GRID_STATES, |state| side.is_timelocked(state))
}

fn confirm(definitions: &[P], relation: TimedRelation, outcome: &Outcome) -> Result<(), String> {
    let [.., spec, design] = definitions else { unreachable!() };
    match outcome.verdict {
        Verdict::Pass => {
            let found = observe::counterexample(
                &Grid { definitions, fineness: 2 },
                relation,
                spec,
                design,
                MOST_GRID_STATES,
            );
            match found.filter(|trace| judge(definitions, 2, relation, true, spec, trace) == Standing::Fails)
            {
                Some(trace) => Err(format!("it fails on the grid:\n{}", observe::write(&trace, 2))),
                None if has_timelock(definitions, 1, relation, design) => {
                    Err("the design has a timelock".to_owned())
                }
                None => Ok(()),
            }
        }
        Verdict::Fail => {
            let lines: Vec<&str> = outcome
                .counterexample
                .iter()
                .flat_map(|found| &found.trace)
                .map(|line| line.text.as_str())
                .collect();
            let (trace, fineness) = observe::read(&lines);
            let standings = [(false, design), (true, spec)]
                .map(|(is_spec, process)| judge(definitions, fineness, relation, is_spec, process, &trace));
            if standings == [Standing::Fits, Standing::Fails] {
                Ok(())
            } else {
                Err(format!("it replays as {standings:?}"))
            }
        }
        // A specification's `within` lets it wait, as it can under timed failures.
        Verdict::Error
            if has_timelock(definitions, 2, relation, design)
                || has_timelock(definitions, 2, Failures, spec) =>
        {
            Ok(())
        }
        Verdict::Error => Err("the grid has no timelock".to_owned()),
        Verdict::Inconclusive => Ok(()),
    }
}

fn refinements(features: Features, usual: u64) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds(usual) {
        let definitions = Generator::pair(seed, features);
        let (spec, design) = (definitions.len() - 2, definitions.len() - 1);
        let source = RELATIONS.iter().fold(script(&definitions), |text, (_, symbol)| {
            format!("{text}assert P{spec} {symbol} P{design}\n")
        });
        for ((relation, _), (text, outcome)) in RELATIONS.into_iter().zip(check(&source)) {
            if let Err(complaint) = confirm(&definitions, relation, &outcome) {
                panic!("seed {seed}: `{text}` gave {outcome:#?}\nbut {complaint}\n{source}");
            }
            if (outcome.verdict == Verdict::Inconclusive && features != Features::Arithmetic)
                || outcome.seconds > 2.0
            {
                println!(
                    "seed {seed}: `{text}` took {:.1} s: {:?}\n{}",
                    outcome.seconds,
                    outcome.reason,
                    script(&definitions)
                );
            }
            tally[outcome.verdict as usize] += 1;
        }
    }
    println!("pass, inconclusive, fail, error: {tally:?}");
    let all: usize = tally.iter().sum();
    assert!(
        tally[Verdict::Pass as usize] * 5 > all && tally[Verdict::Fail as usize] * 10 > all,
        "too easy: {tally:?}"
    );
    tally
}

fn assert_nearly_all_decided(tally: Tally) {
    assert!(tally[Verdict::Inconclusive as usize] * 100 <= tally.iter().sum(), "{tally:?}");
}

#[test]
fn refinement_with_fixed_delays() {
    assert_nearly_all_decided(refinements(Features::FixedDelays, 200));
}

#[test]
fn refinement_with_windows() {
    assert_nearly_all_decided(refinements(Features::Windows, 200));
}

#[test]
fn refinement_with_time_variables_and_patience() {
    assert_nearly_all_decided(refinements(Features::Everything, 200));
}

/// Such models get a counterexample or `inconclusive`, so the check is that each one replays.
#[test]
#[ignore = "needs z3; .ci/run runs it"]
fn refinement_through_z3() {
    let tally = refinements(Features::Arithmetic, 25);
    assert!(tally[Verdict::Inconclusive as usize] > 0, "{tally:?}");
}

#[test]
fn timelock_and_deadlock() {
    let mut found = [0, 0];
    for seed in seeds(400) {
        let definitions = Generator::pair(seed, Features::Everything);
        let last = definitions.len() - 1;
        let source = format!(
            "{}assert P{last} :[timelock free]\nassert P{last} :[deadlock free [F]]\n",
            script(&definitions)
        );
        let grid = Grid { definitions: &definitions, fineness: 2 };
        let side = Side { grid: &grid, relation: Failures, is_specification: false };
        let on_grid = [
            has_timelock(&definitions, 2, Failures, &definitions[last]),
            side.reaches(&definitions[last], 20 * MOST_GRID_STATES, |state| {
                grid.steps(state).is_empty() && grid.tick(state) == *state
            }),
        ];
        for (index, (text, outcome)) in check(&source).into_iter().enumerate() {
            assert_eq!(
                outcome.verdict,
                if on_grid[index] { Verdict::Fail } else { Verdict::Pass },
                "seed {seed}: {text}\n{source}"
            );
            found[index] += usize::from(on_grid[index]);
        }
    }
    assert!(found[0] > 0 && found[1] > 0, "{found:?}");
}

/// A random run of `process`, which claims only some of its refusals.
fn walk(side: &Side<'_>, process: &P, random: &mut fastrand::Rng) -> Vec<Observation> {
    let (mut state, mut trace) = (side.grid.start(process), Vec::new());
    for _ in 0..40 {
        let moves = side.moves(&state);
        let waits = moves.last().filter(|last| matches!(last.0, Some(Observation::Tick(_))) && random.bool());
        let Some((mut shown, next)) = waits.or_else(|| random.choice(&moves)).cloned() else { break };
        if let Some(Observation::Tick(refused)) = &mut shown {
            refused.retain(|_| random.u8(..3) == 0);
        }
        trace.extend(shown);
        state = next;
    }
    trace
}

fn monitor(
    source: &str,
    process: usize,
    log: &str,
    relation: TimedRelation,
    latency: Time,
) -> (Verdict, Option<String>) {
    with_machine(source, &[&format!("P{process}")], |program, machine| {
        let run = crate::online::monitor(
            machine,
            program.expressions[0],
            "log",
            log.as_bytes(),
            &crate::online::Watch::new(relation, latency),
            None,
        );
        (run.verdict, run.reason)
    })
}

#[test]
fn the_tracker_judges_as_the_grid_does() {
    let mut tally = Tally::default();
    for seed in seeds(300) {
        let definitions = Generator::pair(seed, Features::Everything);
        let ([.., spec, design], source) = (&definitions[..], script(&definitions)) else { unreachable!() };
        let (grid, mut random) =
            (Grid { definitions: &definitions, fineness: 2 }, fastrand::Rng::with_seed(seed));
        for (relation, _) in RELATIONS {
            let trace = walk(&Side { grid: &grid, relation, is_specification: false }, design, &mut random);
            let log = observe::write(&trace, 2);
            let (verdict, reason) = monitor(&source, definitions.len() - 2, &log, relation, Time::ZERO);
            let agrees = match judge(&definitions, 2, relation, true, spec, &trace) {
                Standing::Fits => verdict == Verdict::Pass,
                Standing::Unspecified => verdict == Verdict::Inconclusive,
                Standing::Fails => {
                    verdict == Verdict::Fail
                        || reason.as_ref().is_some_and(|reason| reason.contains("never let time pass"))
                }
            };
            assert!(agrees, "seed {seed}, {relation:?}: {verdict:?} {reason:?} on\n{log}\n{source}");
            tally[verdict as usize] += 1;
        }
    }
    assert!(tally[..3].iter().all(|&count| count > 0), "{tally:?}");
}

/// Stamps a true run as a tester would: inputs early and outputs late, each direction in order.
#[test]
fn latency_never_fails_a_true_run() {
    const LATENCY: u32 = 3;
    for seed in seeds(900) {
        let definitions = Generator::pair(seed, Features::Windows);
        let (last, source) = (definitions.len() - 1, script(&definitions));
        let (grid, mut random) =
            (Grid { definitions: &definitions, fineness: 2 }, fastrand::Rng::with_seed(seed));
        let trace = walk(
            &Side { grid: &grid, relation: FailuresOutputs, is_specification: false },
            &definitions[last],
            &mut random,
        );
        // Time 0 is stamped late too, which moves every other stamp back.
        let lag = i64::from(random.u32(..=LATENCY));
        let (mut now, mut latest, mut stamped) = (-lag, [[0, 0]; 3], Vec::new());
        for observation in trace {
            let Observation::Event(event) = observation else {
                now += 1;
                continue;
            };
            let doubt = i64::from(random.u32(..=LATENCY));
            if is_input(event) && now < 0 {
                break;
            }
            let connection = random.usize(..=seed as usize % latest.len());
            let lane = &mut latest[connection][usize::from(is_input(event))];
            *lane = (*lane).max(if is_input(event) { now - doubt } else { now + doubt });
            stamped.push((*lane, connection, event));
        }
        // The log ends while the run is still known, so nothing that it should hold is missing.
        stamped.retain(|&(stamp, ..)| stamp < now - i64::from(LATENCY));
        stamped.sort_by_key(|&(stamp, ..)| stamp);
        let lines = stamped.iter().map(|&(stamp, connection, event)| {
            format!(
                "{stamp}/4 @via {connection} {}\n",
                if event == DONE { "@done".to_owned() } else { event.to_string() }
            )
        });
        let log: String = lines.collect();
        let (verdict, reason) = monitor(&source, last, &log, FailuresOutputs, Time::new(LATENCY.into(), 4));
        assert_eq!(verdict, Verdict::Pass, "seed {seed}: {reason:?} on\n{log}\n{source}");
    }
}
