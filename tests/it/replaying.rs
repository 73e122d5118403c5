//! `tcsp replay`, shrinking, and failures that are saved as suites or C programs.

use crate::steering::conference;
use crate::support::{Folder, Ran, example_program, project};
use std::process::Command;

const MODEL: &str = "input channel put : Int\ninput channel get, flip\noutput channel value : Int\noutput channel oops
Cell(keep, n) = put?m -> Cell(keep, keep(m)) [] get -> value.n -> Cell(keep, n) [] flip -> flip -> Cell(keep, n)
Spec = Cell(\\ m @ m, 0)
Capped = Cell(\\ m @ if m > 1000 then 1000 else m, 0)
Noisy = put?_ -> oops -> STOP
Flaky = Capped |~| Spec
Worn(n) = put?_ -> Worn(n) [] flip -> flip -> Worn(n + 1) [] get -> value.(if n >= 2 then 1 else 0) -> Worn(n)";

const TRACE: &str =
    "0 put.7\n1.2345 flip\n2 flip\n3 get\n3 value.7\n4.5 put.54321\n5 flip\n6 flip\n7 get\n7 value.1000\n";

fn replay(trace: &str, arguments: &str) -> (Folder, Ran) {
    let folder = Folder::with(&[("m.tcsp", MODEL), ("t", trace)]);
    let words: Vec<&str> =
        "replay m.tcsp Spec t --seed 1 --against".split(' ').chain(arguments.split(' ')).collect();
    let ran = folder.run(&words);
    (folder, ran)
}

#[test]
fn a_replay_says_which_failure_it_met() {
    replay(TRACE, "Capped").1.expect(1, &["the same failure, in 10 of 10 plays"]);
    replay(TRACE, "Noisy").1.expect(1, &["another failure", "oops"]);
    replay(TRACE, "Spec").1.expect(0, &["not repeatable: no failure in 10 plays"]);
    let report = replay(TRACE, "Flaky --plays 40 --format json").1.expect(1, &[]).json();
    assert_eq!(report["replay"]["failure"], "same");
    assert!((8..=32).contains(&report["replay"]["repeats"].as_u64().expect("a count")), "{report}");
}

#[test]
fn a_trace_that_is_damaged_or_from_another_machine_is_read_or_refused() {
    replay(&format!("\u{feff}{}", TRACE.replace('\n', "\r\n")), "Capped").1.expect(1, &["the same failure"]);
    replay("0 put.7\n1 fetch\n", "Capped").1.expect(2, &["t:2", "fetch"]);
    replay("", "Capped").1.expect(0, &["not repeatable"]);
}

#[test]
fn paths_add_cycles_from_the_end() {
    let trace = "0 flip\n1 flip\n2 get\n2 value.0\n3 flip\n4 flip\n5 put.0\n6 get\n6 value.1\n";
    let cycles = [
        "1  is the direct path: get",
        "2  adds cycle 1: put.0",
        "3  adds cycle 2: flip, flip",
        "4  adds cycle 3: get",
    ];
    replay(trace, "Worn(0) --path 4").1.expect(0, &cycles);
    replay(trace, "Worn(0) --path 5").1.expect(1, &["the same failure"]);
    replay(trace, "Worn(0) --shrink").1.expect(1, &["from 9 to 6 steps", "from path 5 of 5"]);
    replay(trace, "Worn(0) --path 6").1.expect(2, &["paths 1 to 5"]);
}

#[test]
fn shrinking_simplifies_steps_data_and_delays() {
    for system in ["Capped", "Flaky"] {
        let (folder, ran) = replay(TRACE, &format!("{system} --shrink --save short"));
        ran.expect(1, &["shrunk from 10 to 3 steps"]);
        assert_eq!(
            folder.read("short").lines().skip(1).collect::<Vec<_>>(),
            ["0 put.1001", "0 get", "0 value.1000"]
        );
        assert_eq!(folder.read("short.full.trace").lines().count(), 11);
    }
}

/// The steps before and after.
fn shrunk(ran: Ran) -> [u64; 2] {
    let report = ran.expect(1, &[]).json();
    ["from", "to"].map(|name| report["shrunk"][name].as_u64().unwrap_or_else(|| panic!("{report:#}")))
}

#[test]
fn a_timed_failure_after_5000_random_steps_shrinks_to_the_shortest() {
    let late = "Late(n) = if n == 0 then RUN(Inputs) else [] e : {| acquire, release |} @ e -> Late(n - 1)";
    let folder =
        Folder::with(&[("m.tcsp", &format!("include \"{}\"\n{late}", project("examples/lease.tcsp")))]);
    let system = ["--", &example_program("lease"), "--fault", "late-renewal-lost"];
    let long = "test m.tcsp Lease --environment Late(3500) --strategy random --seed 1 --steps 20000 --no-shrink --save t";
    folder.run(&[&long.split(' ').collect::<Vec<_>>()[..], &system].concat()).expect(1, &[]);
    let options = [
        "replay",
        "m.tcsp",
        "Lease",
        "t",
        "--plays",
        "1",
        "--shrink",
        "--shrink-time",
        "5min",
        "--format",
        "json",
    ];
    let [before, after] = shrunk(folder.run(&[&options[..], &system].concat()));
    assert!(before > 5_000 && after == 4, "{before} {after}");
}

#[test]
fn mutant_29_shrinks_to_its_five_steps() {
    let folder = Folder::with(&[]);
    let options =
        ["Spec", "--environment", "Restrictor", "--strategy", "random", "--steps", "10000", "--seed", "3"];
    let options =
        [&options[..], &["--shrink-time", "5min", "--format", "json", "--save-suite", "s.json"]].concat();
    let [before, after] = shrunk(conference(&folder, "test", &options, &["--mutant", "29"]));
    assert!(before > 100 && after == 5, "{before} {after}");
    let run = |mutant| {
        folder.run(&[
            "run",
            "s.json",
            "--seed",
            "3",
            "--",
            &example_program("conference"),
            "--mutant",
            mutant,
        ])
    };
    run("29").expect(1, &["hear."]);
    run("0").expect(0, &["1 passed"]);
}

#[test]
#[ignore = "needs cc"]
fn a_saved_c_program_tells_whether_the_failure_repeats() {
    let (lease, model) = (example_program("lease"), project("examples/lease.tcsp"));
    for (clock, fault) in [
        ("virtual", "early-expiry"),
        ("virtual", "late-expiry"),
        ("virtual", "stale-timer"),
        ("real", "long-lease"),
    ] {
        let folder = Folder::with(&[]);
        let options = [
            "test",
            &model,
            "Lease",
            "--seed",
            "1",
            "--latency",
            "50ms",
            "--shrink-time",
            "3s",
            "--save-c",
            "r.c",
        ];
        folder
            .run(&[&options[..], &["--", &lease, "--clock", clock, "--fault", fault]].concat())
            .expect(1, &["C program saved"]);
        let strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-o"];
        Ran::of(Command::new("cc").args(strict).arg(folder.path("r")).arg(folder.path("r.c"))).expect(0, &[]);
        let run = |fault: &[&str]| {
            Ran::of(Command::new(folder.path("r")).args([&lease, "--clock", clock]).args(fault))
        };
        run(&["--fault", fault]).expect(1, &["the failure repeats: expected"]);
        run(&[]).expect(0, &["the failure is gone"]);
    }
}

#[test]
#[ignore = "needs cc"]
fn events_stay_text_in_a_c_program() {
    let model = r#"input channel ask : {"\"}, */ ??/ é\\"}
output channel yes, no
Spec = ask?_ -> yes -> Spec
Wrong = ask?_ -> no -> Wrong"#;
    let folder = Folder::with(&[("m.tcsp", model)]);
    folder.run(&["test", "m.tcsp", "Spec", "--against", "Wrong", "--save-c", "r.c"]).expect(1, &[]);
    Ran::of(
        Command::new("cc").args(["-std=c99", "-Werror", "-o"]).arg(folder.path("r")).arg(folder.path("r.c")),
    )
    .expect(0, &[]);
    let mut command = Command::new(folder.path("r"));
    Ran::of(command.args([crate::support::TCSP, "serve"]).arg(folder.path("m.tcsp")).arg("Wrong"))
        .expect(1, &["*/ ??/ é"]);
}
