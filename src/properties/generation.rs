//! Holds generated suites against brute force: the grid interpreter, and random faulty machines.

use crate::adapter::Player;
use crate::generate::{Setting, Step, Suite, complete, cover};
use crate::machine::Machine;
use crate::online::{Bench, Timing, run_test};
use crate::properties::grid::observe::{self, Observation, Side, Standing, States};
use crate::properties::grid::process::{DONE, Event, P, VISIBLE, is_input, script};
use crate::properties::grid::steps::Grid;
use crate::properties::random::{Features, Generator};
use crate::properties::support::{check, seeds, with_machine};
use crate::syntax::TimedRelation::{self, *};
use crate::time::Time;
use crate::verdict::Verdict;
use std::collections::{BTreeSet, HashSet, VecDeque};

fn suite(source: &str, spec: &str, relation: TimedRelation, extra_states: Option<usize>) -> Option<Suite> {
    with_machine(source, &[spec], |program, machine| {
        let mut suite = Suite::new(&program.bundle, spec, relation, Time::ZERO);
        let mut setting = Setting::new(machine, program.expressions[0], relation, Time::ZERO).ok()?;
        match extra_states {
            Some(extra_states) => complete(machine, &setting, extra_states, &mut suite).ok()?,
            None => cover(machine, &mut setting, None, 400, &mut suite).ok()?,
        }
        Some(suite)
    })
}

#[test]
fn no_conforming_system_fails_a_suite() {
    let (mut conforming, mut caught) = (0, 0);
    for (seed, (relation, symbol)) in seeds(60).flat_map(|seed| {
        [(Ioco, "[IOCO="), (FailuresOutputs, "[TFO="), (Failures, "[TF="), (Traces, "[TT=")]
            .map(|each| (seed, each))
    }) {
        let definitions = Generator::pair(seed, Features::Everything);
        let ([spec, design], source) =
            ([2, 1].map(|back| format!("P{}", definitions.len() - back)), script(&definitions));
        let verdict = check(&format!("{source}assert {spec} {symbol} {design}"))[0].1.verdict;
        let Some(suite) = suite(&source, &spec, relation, None).filter(|_| verdict != Verdict::Error) else {
            continue;
        };
        let failure = with_machine(&source, &[&spec, &design], |program, machine| {
            let mut system =
                Player::new(Machine::new(program, machine.eval.budget.clone()), program.expressions[1], seed)
                    .expect("it starts");
            let mut bench = Bench::new(
                machine,
                program.expressions[0],
                relation,
                Timing { latency: Time::ZERO, longest_wait: Time::ZERO },
            )
            .expect("it starts");
            // A design that floods is an error, and slow to prove one.
            let runs = suite
                .tests
                .iter()
                .map(|test| run_test(&mut bench, &mut system, test))
                .take_while(|run| run.verdict != Verdict::Error);
            runs.into_iter().find(|run| run.verdict == Verdict::Fail).map(|run| run.reason)
        });
        assert!(verdict != Verdict::Pass || failure.is_none(), "seed {seed}, {symbol} {failure:?}\n{source}");
        conforming += usize::from(verdict == Verdict::Pass);
        caught += usize::from(failure.is_some());
    }
    assert!(conforming > 50 && caught > 20, "{conforming} conforming, {caught} caught");
}

/// What must not happen now, and the minimal sets that cannot be refused, by trying every set.
fn duties(side: &Side<'_>, states: &States, alphabet: &[Event]) -> (BTreeSet<Event>, BTreeSet<Vec<Event>>) {
    let counts = |event: &Event| side.relation != Ioco || !is_input(*event);
    let forbidden = alphabet
        .iter()
        .copied()
        .filter(counts)
        .filter(|&event| side.after(states, &Observation::Event(event)) == Err(Standing::Fails));
    let inputs: Vec<Event> = alphabet.iter().copied().filter(|&event| is_input(event)).collect();
    let subsets = (0..1 << inputs.len()).map(|bits: usize| {
        inputs
            .iter()
            .enumerate()
            .filter(|(at, _)| bits >> at & 1 == 1)
            .map(|(_, &event)| event)
            .collect::<Vec<_>>()
    });
    let unrefusable: Vec<Vec<Event>> =
        subsets.filter(|set| side.after(states, &Observation::Tick(set.clone())).is_err()).collect();
    let is_minimal = |set: &&Vec<Event>| {
        !unrefusable
            .iter()
            .any(|other| other.len() < set.len() && other.iter().all(|event| set.contains(event)))
    };
    let mut sets: BTreeSet<Vec<Event>> = unrefusable.iter().filter(is_minimal).cloned().collect();
    // Where not even the empty set can be refused, an output is owed.
    if sets.remove(&Vec::new()) {
        sets.insert(
            alphabet
                .iter()
                .copied()
                .filter(|&event| !is_input(event) && side.after(states, &Observation::Event(event)).is_ok())
                .collect(),
        );
    }
    (forbidden.collect(), sets.into_iter().filter(|set| !set.is_empty()).collect())
}

/// The terms that the specification may be in, whatever their timers show.
fn class(side: &Side<'_>, states: &States) -> BTreeSet<String> {
    let shown = states.iter().map(|(state, _)| side.grid.steps(state)).filter(|steps| {
        steps.iter().any(|step| matches!(step.0, crate::properties::grid::steps::Step::Visible(_)))
    });
    let offers = |steps: Vec<_>| {
        format!(
            "{:?}",
            steps
                .iter()
                .filter_map(|(step, _): &(_, _)| {
                    if let crate::properties::grid::steps::Step::Visible(event) = step {
                        Some(*event)
                    } else {
                        None
                    }
                })
                .collect::<BTreeSet<_>>()
        )
    };
    shown.map(offers).collect()
}

/// Every observation on the grid with up to four events, in which no input races with an output.
fn observations(side: &Side<'_>, spec: &P) -> Vec<States> {
    let (mut seen, mut waiting) = (HashSet::new(), VecDeque::from([(side.start(spec), 0)]));
    while let Some((states, events)) = waiting.pop_front() {
        if seen.insert(states.clone()) {
            let later = side.after(&states, &Observation::Tick(Vec::new())).ok();
            let may_come =
                |event: &Event| events < 4 && *event != DONE && (!is_input(*event) || later.is_some());
            let after_events = VISIBLE
                .into_iter()
                .filter(may_come)
                .filter_map(|event| side.after(&states, &Observation::Event(event)).ok())
                .collect::<Vec<_>>();
            waiting.extend(after_events.into_iter().map(|next| (next, events + 1)));
            later.into_iter().for_each(|later| waiting.push_front((later, events)));
        }
    }
    seen.into_iter().collect()
}

#[test]
fn purposes_are_minimal_and_no_class_is_missing() {
    let event = |name: &String| if name == "@done" { DONE } else { name.chars().next().expect("a name") };
    let mut confirmed = [0, 0];
    for (seed, relation) in
        seeds(80).flat_map(|seed| [Ioco, FailuresOutputs].map(|relation| (seed, relation)))
    {
        let definitions = [Generator::new(seed, Features::Windows).finite(3)];
        let source = script(&definitions);
        let body = definitions[0].to_string();
        let is_named = |event: &Event| {
            *event == DONE
                || body.split(|letter: char| !letter.is_alphabetic()).any(|word| word == event.to_string())
        };
        let alphabet: Vec<Event> = VISIBLE.into_iter().filter(is_named).collect();
        let suite = suite(&source, "P0", relation, None).expect("it has a suite");
        let mut found = HashSet::new();
        for purpose in
            suite.tests.iter().flat_map(|test| &test.purposes).filter(|purpose| !purpose.after.is_empty())
        {
            // A grid that holds a step aside of 1 ms would be too slow, and a twelfth falls alike.
            let lines: Vec<String> = purpose.after.iter().map(|line| coarse(line)).collect();
            let (trace, fineness) = observe::read(&lines.iter().map(String::as_str).collect::<Vec<_>>());
            let side = Side {
                grid: &Grid { definitions: &definitions, fineness: fineness * 2 },
                relation,
                is_specification: true,
            };
            let states = observe::refined(&trace, 2)
                .iter()
                .try_fold(side.start(&definitions[0]), |states, next| side.after(&states, next));
            let states =
                states.unwrap_or_else(|_| panic!("seed {seed}: {purpose:?} is no observation of\n{source}"));
            let (forbidden, sets) = duties(&side, &states, &alphabet);
            for name in &purpose.forbids {
                assert!(forbidden.contains(&event(name)), "seed {seed}: {purpose:?}\n{source}");
                found.insert((class(&side, &states), format!("{:?}", event(name))));
                confirmed[0] += 1;
            }
            for set in &purpose.accepts {
                let set: Vec<Event> = alphabet
                    .iter()
                    .copied()
                    .filter(|member| set.iter().any(|name| event(name) == *member))
                    .collect();
                assert!(sets.contains(&set), "seed {seed}: {purpose:?} against {sets:?}\n{source}");
                found.insert((class(&side, &states), format!("{set:?}")));
                confirmed[1] += 1;
            }
        }
        let side =
            Side { grid: &Grid { definitions: &definitions, fineness: 2 }, relation, is_specification: true };
        for states in observations(&side, &definitions[0]) {
            let ((forbidden, sets), is_hurried) = (
                duties(&side, &states, &alphabet),
                side.after(&states, &Observation::Tick(Vec::new())).is_err(),
            );
            let wanted = forbidden
                .iter()
                .filter(|&&event| !(is_hurried && is_input(event)))
                .map(|event| format!("{event:?}"))
                .chain(sets.iter().map(|set| format!("{set:?}")));
            for duty in wanted {
                assert!(
                    found.contains(&(class(&side, &states), duty.clone())),
                    "seed {seed}, {relation:?}: nothing tests {duty} in {:?}\n{source}",
                    class(&side, &states)
                );
            }
        }
    }
    assert!(confirmed[0] > 500 && confirmed[1] > 100, "{confirmed:?}");
}

/// Moves each time that lies a few thousandths off an eighth to as many 96ths off it.
fn coarse(line: &str) -> String {
    let (stamp, rest) = line.split_once(' ').expect("a line has a time");
    let time = Time::parse(stamp).expect("it is a time");
    let eighths =
        time.plus(Time::new(1, 16)).and_then(|above| above.round_down(Time::new(1, 8))).expect("it is small");
    let aside = time.minus(eighths).expect("it is small");
    let moved = if aside.max(-aside) < Time::new(1, 100) {
        eighths.plus(Time::new(aside.numer().signum(), 96)).expect("it is small")
    } else {
        time
    };
    format!("{moved} {rest}")
}

/// By state and input: the output and the next state. State 0 is the first.
type Mealy = Vec<Vec<Option<(String, usize)>>>;

fn conforms(spec: &Mealy, system: &Mealy) -> bool {
    let (mut seen, mut waiting) = (HashSet::new(), vec![(0, 0)]);
    while let Some((own, other)) = waiting.pop() {
        for (wanted, given) in spec[own].iter().zip(&system[other]).filter(|_| !seen.contains(&(own, other)))
        {
            match (wanted, given) {
                (None, _) => {}
                (Some(wanted), Some(given)) if wanted.0 == given.0 => waiting.push((wanted.1, given.1)),
                _ => return false,
            }
        }
        seen.insert((own, other));
    }
    true
}

/// Makes random faulty machines with at most `bound` states, and asserts that the suite catches each.
fn assert_all_caught(
    spec: &Mealy,
    inputs: &[String],
    suite: &Suite,
    bound: usize,
    count: usize,
    random: &mut fastrand::Rng,
) {
    let words = suite.tests.iter().map(|test| {
        let pairs = test.steps.chunks_exact(2).map(|pair| match pair {
            [Step::Send(input), Step::Expect(branches)] => {
                (inputs.iter().position(|own| own == input).expect("an input"), &branches[0].output)
            }
            other => panic!("{other:?} is no input with its output"),
        });
        pairs.collect::<Vec<_>>()
    });
    let words: Vec<_> = words.collect();
    let outputs: Vec<&String> = spec.iter().flatten().flatten().map(|arrow| &arrow.0).collect();
    let mut faulty = 0;
    for _ in 0..count * 50 {
        // Extra states copy real ones, which is how they hide best.
        let mut system = spec.clone();
        while system.len() < bound {
            let copied = random.usize(..system.len());
            system.push(system[copied].clone());
            let last = system.len() - 1;
            let mut arrows: Vec<_> =
                system.iter_mut().flatten().flatten().filter(|arrow| arrow.1 == copied).collect();
            random.shuffle(&mut arrows);
            arrows.into_iter().take(1).for_each(|arrow| arrow.1 = last);
        }
        for _ in 0..random.usize(1..=2) {
            let state = if random.bool() { system.len() - 1 } else { random.usize(..system.len()) };
            let (target, input) = (random.usize(..system.len()), random.usize(..inputs.len()));
            match &mut system[state][input] {
                Some(arrow) if random.u8(..4) > 0 => arrow.1 = target,
                arrow => {
                    *arrow = Some((
                        outputs[random.usize(..outputs.len())].clone(),
                        arrow.as_ref().map_or(target, |arrow| arrow.1),
                    ))
                }
            }
        }
        if !conforms(spec, &system) {
            let fails = |word: &Vec<(usize, &String)>| {
                word.iter()
                    .try_fold(0, |state: usize, (input, output)| {
                        system[state][*input]
                            .as_ref()
                            .filter(|arrow| arrow.0 == **output)
                            .map(|arrow| arrow.1)
                    })
                    .is_none()
            };
            assert!(words.iter().any(fails), "{system:?} passes the suite for {spec:?}");
            faulty += 1;
        }
        if faulty == count {
            return;
        }
    }
    panic!("only {faulty} of the machines were faulty");
}

/// The number of states that the suite's guarantee covers.
fn guaranteed(suite: &Suite) -> usize {
    suite.claims[0].split(' ').find_map(|word| word.parse().ok()).expect("the guarantee has a number")
}

#[test]
fn complete_suites_catch_every_faulty_machine_within_the_bound() {
    for seed in seeds(60) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (is_partial, extra) = (seed % 3 == 0, random.usize(0..=2));
        let (states, inputs) = if is_partial { (3, 2) } else { (random.usize(3..=8), 3) };
        // The first input goes round every state, so that all can be reached.
        let mut arrow = |state: usize, input: usize| {
            (input == 0 || !is_partial || random.bool()).then(|| {
                (
                    format!("o.{}", if input == 0 { usize::from(state == 0) } else { random.usize(..2) }),
                    if input == 0 { (state + 1) % states } else { random.usize(..states) },
                )
            })
        };
        let spec: Mealy =
            (0..states).map(|state| (0..inputs).map(|input| arrow(state, input)).collect()).collect();
        let names: Vec<String> = (0..inputs).map(|input| format!("i.{input}")).collect();
        let mut source = format!("input channel i : {{0..{}}}\noutput channel o : {{0, 1}}\n", inputs - 1);
        for (state, row) in spec.iter().enumerate() {
            let choices = row.iter().zip(&names).filter_map(|(arrow, input)| {
                arrow.as_ref().map(|(output, next)| format!("{input} -> {output} -> S{next}"))
            });
            source += &format!("S{state} = {}\n", choices.collect::<Vec<_>>().join(" [] "));
        }
        let suite = suite(&source, "S0", Ioco, Some(extra)).expect("it is deterministic");
        assert_eq!(guaranteed(&suite), states + extra);
        assert_all_caught(&spec, &names, &suite, states + extra, 200, &mut random);
    }
}

/// Nothing tells these states apart but the inputs that they specify, so words must run on.
#[test]
fn complete_suites_allow_for_states_that_look_alike() {
    let spec: Mealy = vec![
        vec![Some(("o.0".into(), 1)), None],
        vec![Some(("o.0".into(), 2)), Some(("o.0".into(), 0))],
        vec![None, Some(("o.1".into(), 0))],
    ];
    let source = "input channel i : {0, 1}\noutput channel o : {0, 1}\nS0 = i.0 -> o.0 -> S1\nS1 = i.0 -> o.0 -> S2 [] i.1 -> o.0 -> S0\nS2 = i.1 -> o.1 -> S0\n";
    for extra in 0..=2 {
        let suite = suite(source, "S0", Ioco, Some(extra)).expect("it is deterministic");
        assert_all_caught(
            &spec,
            &["i.0".into(), "i.1".into()],
            &suite,
            3 + extra,
            2_000,
            &mut fastrand::Rng::with_seed(1),
        );
    }
}

/// A small machine is built in. `TCSP_MEALY` names a folder of learned ones, and `.ci/run` sets it.
#[test]
fn complete_suites_of_imported_machines_catch_ten_thousand_faulty_ones() {
    let folder = std::env::var("TCSP_MEALY").ok();
    // Each with its K, and the tests that fsmlib-cpp's H method needs.
    let learned = [
        ("OpenSSL_1.0.2_server_regular", 1, 308),
        ("mosquitto__two_client_will_retain", 1, 2131),
        ("tcp_server_ubuntu_trans", 0, 1856),
    ];
    let read = |folder: &String| {
        learned.map(|(name, extra, most)| {
            (std::fs::read_to_string(format!("{folder}/{name}.dot")).expect("it is there"), extra, most)
        })
    };
    let built_in = r#"digraph { a -> b [label="x/0"] a -> a [label="y/0"] b -> c [label="x/0"] b -> a [label="y/0"] c -> c [label="x/1"] c -> a [label="y/0"] }"#;
    for (dot, extra, most) in folder.iter().flat_map(read).chain([(built_in.to_owned(), 2, 40)]) {
        let source = crate::convert::import_mealy(&dot, 0).expect("it is a Mealy machine");
        let suite = suite(&source, "Machine", Ioco, Some(extra)).expect("it is deterministic");
        assert!(suite.tests.len() <= most, "{} tests", suite.tests.len());
        let states: Vec<&str> = source.split("\n\n").filter(|part| part.starts_with("State_")).collect();
        let arrows = |state: &str| {
            state
                .lines()
                .skip(1)
                .map(|line| {
                    line.trim_start_matches([' ', '[', ']'])
                        .split(" -> ")
                        .map(str::to_owned)
                        .collect::<Vec<_>>()
                })
                .collect::<Vec<_>>()
        };
        let inputs: Vec<String> = arrows(states[0]).into_iter().map(|arrow| arrow[0].clone()).collect();
        let number = |name: &str| {
            states.iter().position(|state| state.starts_with(&format!("{name} ="))).expect("a state")
        };
        let row = |state: &&str| {
            inputs
                .iter()
                .map(|input| {
                    arrows(state)
                        .into_iter()
                        .find(|arrow| arrow[0] == *input)
                        .map(|arrow| (arrow[1].clone(), number(&arrow[2])))
                })
                .collect()
        };
        assert_all_caught(
            &states.iter().map(row).collect(),
            &inputs,
            &suite,
            guaranteed(&suite),
            10_000,
            &mut fastrand::Rng::with_seed(2),
        );
    }
}
