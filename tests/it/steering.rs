//! Strategies, environments and coverage.

use crate::support::{Folder, Ran, example_program, project};

const STRATEGIES: [&str; 4] = ["default", "random", "greedy", "player"];

fn test(model: &str, arguments: &str) -> (Folder, Ran) {
    let folder = Folder::with(&[("m.tcsp", model)]);
    let words: Vec<&str> = "test m.tcsp Spec --seed 1".split(' ').chain(arguments.split(' ')).collect();
    let ran = folder.run(&words);
    (folder, ran)
}

fn steps_to_failure(model: &str, arguments: &str) -> u64 {
    let ran = test(model, &format!("--against Wrong --no-shrink --format json {arguments}")).1.expect(1, &[]);
    ran.json()["steps"].as_u64().expect("a count")
}

pub fn conference(folder: &Folder, command: &str, before: &[&str], after: &[&str]) -> Ran {
    let (model, program) = (project("examples/conference/conference.tcsp"), example_program("conference"));
    folder.run(&[&[command, &model], before, &["--", &program], after].concat())
}

#[test]
fn every_mutant_that_the_paper_exposed_is_exposed() {
    let folder = Folder::with(&[]);
    for mutant in [
        10, 11, 12, 13, 14, 15, 17, 19, 21, 22, 24, 26, 27, 28, 29, 34, 35, 37, 38, 40, 43, 45, 52, 53, 54,
        55, 56, 57, 60,
    ] {
        let number = mutant.to_string();
        let options =
            ["Spec", "--environment", "Restrictor", "--steps", "10000", "--no-shrink", "--seed", &number];
        conference(&folder, "test", &options, &["--mutant", &number]).expect(1, &["hear."]);
    }
}

#[test]
fn the_right_conference_passes_under_every_strategy() {
    let folder = Folder::with(&[]);
    for strategy in STRATEGIES {
        for [spec, environment] in [["Spec", "Restrictor"], ["Unruly", "Hasty"]] {
            let options =
                [spec, "--environment", environment, "--steps", "80", "--seed", "1", "--strategy", strategy];
            conference(&folder, "test", &options, &[]).expect(0, &["covered: events"]);
        }
    }
}

#[test]
fn three_processes_confer_over_udp() {
    let folder = Folder::with(&[]);
    let options = [
        "Spec",
        "--environment",
        "Restrictor",
        "--steps",
        "25",
        "--seed",
        "1",
        "--latency",
        "60ms",
        "--no-shrink",
    ];
    assert_ne!(conference(&folder, "test", &options, &["--udp"]).status, 1);
    conference(&folder, "test", &options, &["--udp", "--mutant", "40", "--faulty", "A,B,C"])
        .expect(1, &["hear."]);
}

#[test]
fn a_route_opens_a_combination_lock() {
    let model = "input channel key : {0..9}\noutput channel open, alarm
        Lock(code, end) = if null(code) then end -> Lock(Code, end) else key?k -> Lock(if k == head(code) then tail(code) else Code, end)
        Code = <3, 1, 4, 1, 5, 9, 2, 6>\nSpec = Lock(Code, open)\nWrong = Lock(Code, alarm)";
    assert!(steps_to_failure(model, "--steps 1000") < 20);
    test(model, "--against Wrong --strategy random").1.expect(0, &["missed events", "open"]);
}

#[test]
fn a_route_counts_up_to_a_bound_of_the_specification() {
    let model = "input channel up, down, clear\noutput channel full
        Count(top, n) = if n == top then full -> Count(top, 0)
          else up -> Count(top, n + 1) [] n > 0 & down -> Count(top, n - 1) [] clear -> Count(top, 0)
        Spec = Count(150, 0)\nWrong = Count(151, 0)";
    assert!(steps_to_failure(model, "--steps 1000") < 250);
}

#[test]
fn a_repeated_loop_reaches_a_counter_that_only_the_system_has() {
    let model = "input channel ask : {1..3}\noutput channel yes, no\nSpec = ask?_ -> yes -> Spec
        Tiring(n) = ask?k -> if k != 2 then yes -> Tiring(0) else if n < 17 then yes -> Tiring(n + 1) else no -> STOP
        Wrong = Tiring(0)";
    steps_to_failure(model, "--steps 1000");
    test(model, "--against Wrong --strategy greedy").1.expect(0, &[]);
}

#[test]
fn a_reset_is_taken_where_it_is_the_only_way_back() {
    let model = "input channel pick : {1..6}\ninput channel ask\noutput channel tell : {0..6}
        Fixed(n) = ask -> tell.n -> Fixed(n)\nSpec = pick?n -> Fixed(n)\nWrong = pick?n -> Fixed(n % 6)";
    assert!(steps_to_failure(model, "--steps 1000") < 40);
}

#[test]
fn a_route_allows_for_a_choice_that_the_system_never_makes() {
    let model = "input channel go, long : {0..1}\noutput channel near, far, bad
        Way(n, end) = if n == 0 then end else long.1 -> Way(n - 1, end) [] long.0 -> Top(end)
        Top(end) = go?_ -> ((near -> end) |~| (far -> Way(6, end)))
        Spec = Top(go?_ -> near -> STOP)
        Slow(n) = if n == 0 then go?_ -> bad -> STOP else long.1 -> Slow(n - 1) [] long.0 -> Wrong
        Wrong = go?_ -> far -> Slow(6)";
    assert!(steps_to_failure(model, "--steps 1000") < 150);
}

const COUNTER: &str = "input channel add : Int\ninput channel wipe\noutput channel total : Int
    Sum(s) = add?n -> total.(s + n) -> Sum(s + n) [] wipe -> Sum(0)\nSpec = Sum(0)
    Wrong = add?n -> total.(if n == 777 then 0 else n) -> wipe -> Wrong [] wipe -> Wrong
    Paced = add?_ : {5, 777} -> total?_ -> (WAIT(2) ; wipe -> Paced)\nOnce = wipe -> SKIP";

#[test]
fn an_environment_restricts_inputs_and_their_times_but_not_the_verdict() {
    for strategy in STRATEGIES {
        let (folder, ran) = test(
            COUNTER,
            &format!("--against Spec --environment Paced --steps 30 --save t --strategy {strategy}"),
        );
        ran.expect(0, &[]);
        let trace = folder.read("t");
        let lines: Vec<(f64, &str)> = trace
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter_map(|(time, event)| Some((time.parse().ok()?, event)))
            .collect();
        for pair in lines.windows(2) {
            assert!(!pair[0].1.starts_with("add") || ["add.5", "add.777"].contains(&pair[0].1), "{trace}");
            assert!(
                pair[1].1 != "wipe" || (pair[0].1.starts_with("total") && pair[1].0 >= pair[0].0 + 1.999),
                "{trace}"
            );
        }
        test(COUNTER, &format!("--against Wrong --environment Paced --strategy {strategy}"))
            .1
            .expect(1, &["add.777"]);
        test(COUNTER, &format!("--against Spec --environment Once --steps 50 --strategy {strategy}"))
            .1
            .expect(0, &["resets"]);
    }
    test(COUNTER, "--against Spec --environment Nothing").1.expect(2, &["Nothing"]);
}

const DOOR: &str = "input channel push, hold\noutput channel opened, closed, jammed
Spec = push -> (opened -> Open |~| Jam)
Open = (hold -> Open) [>[2] closed -> Spec
Jam = jammed -> Spec
Sound = push -> opened -> Wide\nWide = (hold -> Wide) [>[2] closed -> Sound
Dead = Spec [] false & hold -> Spec";

#[test]
fn coverage_counts_only_what_the_run_did() {
    let report = test(DOOR, "--against Sound --format json").1.expect(0, &[]).json();
    let figures = |measure: &str| {
        ["covered", "total"].map(|name| report["coverage"][measure][name].as_u64().expect("a count"))
    };
    let measures = ["events", "pairs", "lines", "definitions", "transitions", "bounds"];
    assert_eq!(measures.map(figures), [[4, 5], [6, 8], [2, 3], [2, 3], [6, 8], [2, 2]], "{report:#}");
    assert_eq!(report["coverage"]["lines"]["missed"][0], "m.tcsp:5: Jam = jammed -> Spec");
    test(DOOR, "--against Sound --coverage")
        .1
        .expect(0, &["push, then jammed", "m.tcsp:5: Jam\n", "jammed at m.tcsp:5"]);
}

#[test]
fn coverage_tells_components_apart() {
    let model = "input channel a, b\noutput channel done\nchannel pass
        Front = a -> pass -> Front [] b -> Front\nBack = pass -> done -> Back
        Spec = (Front [| {pass} |] Back) \\ {pass}";
    test(model, "--against Spec --until transitions").1.expect(0, &["transitions 5/5"]);
    test(&format!("{model}\nOnly = b -> Only"), "--against Spec --environment Only")
        .1
        .expect(0, &["transitions 1/1", "lines 1/2"]);
}

#[test]
fn a_run_stops_at_its_goal_or_says_why_it_cannot() {
    let ran = test(DOOR, "--against Spec --until lines,bounds,pairs --format json").1.expect(0, &[]);
    assert!(ran.json()["steps"].as_u64() < Some(100));
    test(DOOR, "--against Sound --until EVENTS=80%").1.expect(0, &["events 4/5"]);
    test(DOOR, "--against Sound --until events")
        .1
        .expect(3, &["the goal events=100% cannot be reached", "jammed"]);
    test(DOOR, "--against Sound --until events --steps 9").1.expect(3, &["ended before the goal"]);
    let dead = DOOR.replace("Spec", "Door").replace("Dead", "Spec");
    test(&dead, "--against Door --until lines").1.expect(3, &["comes to 1 of its 4 lines", "(unreachable)"]);
    test(COUNTER, "--against Spec --until transitions").1.expect(3, &["too many transitions"]);
    test(DOOR, "--against Sound --until states").1.expect(2, &["events, pairs"]);
}

/// Past 20,000 steps, exchanges that the judge has heard before are only looked up.
#[test]
fn a_long_untimed_run_misses_no_fault_and_saves_a_true_trace() {
    let model = "input channel ask : {0..3}\noutput channel reply : {0..2}\n\
        State(s) = ask?i -> reply!((s + i) % 3) -> State((s * 2 + i) % 5)\n\
        Worn(s, n, End) = if n == 30000 then End else ask?i -> reply!((s + i) % 3) -> Worn((s * 2 + i) % 5, n + 1, End)\n";
    let folder = Folder::with(&[("m.tcsp", model)]);
    let test = |design: &str| {
        let options =
            ["--steps", "400000", "--seed", "1", "--strategy", "random", "--no-shrink", "--save", "t.trace"];
        folder.run(&[&["test", "m.tcsp", "State(0)", "--against", design][..], &options].concat())
    };
    test("State(0)").expect(0, &["400000 steps"]);
    folder.run(&["monitor", "m.tcsp", "State(0)", "t.trace"]).expect(0, &[]);
    for end in ["STOP", "ask?_ -> STOP", "ask?_ -> reply.0 -> reply.0 -> STOP", "ask?_ ->[1] reply.0 -> STOP"]
    {
        test(&format!("Worn(0, 0, {end})")).expect(1, &["30001 inputs"]);
        folder.run(&["monitor", "m.tcsp", "State(0)", "t.trace"]).expect(1, &[]);
    }
}
