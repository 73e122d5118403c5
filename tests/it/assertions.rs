//! Models whose assertions must all hold.

use crate::support::{Folder, assert_all_hold, check, models_in, project};
use tcsp::verdict::Verdict;

#[test]
fn every_case_and_model_holds() {
    for (path, _) in [models_in("tests/cases"), models_in("models")].concat() {
        let report = Folder::with(&[]).run(&["check", &path, "--format", "json"]);
        let assertions = report.json()["assertions"].as_array().cloned().unwrap_or_default();
        let broken: Vec<_> = assertions.iter().filter(|assertion| assertion["verdict"] != "pass").collect();
        assert!(
            report.status == 0
                && assertions.len() > 1
                && (report.stderr.is_empty() || path.contains("cases")),
            "{path}: {broken:#?}\n{}",
            report.stderr
        );
    }
}

/// Wraps each number that has a unit, as every delay under `models/` does.
fn scaled(model: &str, factor: &str) -> String {
    let words = model.split_inclusive(|letter: char| !letter.is_alphanumeric());
    words
        .map(|word| {
            let body = word.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            let is_delay = body.starts_with(|first: char| first.is_ascii_digit()) && body.ends_with('s');
            if is_delay { format!("({body} * {factor}){}", &word[body.len()..]) } else { word.to_owned() }
        })
        .collect()
}

#[test]
fn the_size_of_delays_changes_nothing() {
    let results = |model: &str| {
        check(model)
            .into_iter()
            .map(|(_, outcome)| (outcome.verdict, outcome.states, outcome.transitions))
            .collect::<Vec<_>>()
    };
    for (path, model) in models_in("models") {
        for factor in ["1000", "1/7"] {
            assert_ne!(scaled(&model, factor), model, "{path} has no delay");
            assert_eq!(results(&scaled(&model, factor)), results(&model), "{path} times {factor}");
        }
    }
}

#[test]
fn a_microsecond_beside_a_day_takes_few_states() {
    let outcomes = check(
        "input channel get\noutput channel value, expired
        Serve(reply) = get ->[reply] value -> Serve(reply)
        Spec = let Loop = get ->[0, 1us] value -> Loop within Loop /\\[24h] expired -> Spec
        Design(reply, life) = Serve(reply) /\\[life] expired -> Design(reply, life)
        assert Spec [IOCO= Design(1us, 24h)
        assert not Spec [IOCO= Design(1001ns, 24h)
        assert not Spec [IOCO= Design(1us, 24h + 1ns)",
    );
    for (text, outcome) in outcomes {
        assert!(outcome.verdict == Verdict::Pass && outcome.states < 100, "{text}: {outcome:?}");
    }
}

#[test]
#[ignore = "needs python3; .ci/run runs it"]
fn state_counts_are_those_of_the_benchmark_problems() {
    // From the Promela twin of each problem, under SPIN.
    for (problem, size, states) in
        [("philosophers.csp", "5", 2164), ("scheduler.csp", "8", 3072), ("tock-fischer.csp", "4", 3280)]
    {
        let model = std::process::Command::new("python3")
            .args([&project("benches/model.py"), problem, size])
            .output()
            .expect("python3 runs");
        let folder = Folder::with(&[("m.csp", &String::from_utf8_lossy(&model.stdout))]);
        assert_eq!(
            folder.run(&["check", "m.csp", "--no-reduce", "--format", "json"]).expect(0, &[]).json()["assertions"]
                [0]["states"],
            states,
            "{problem}"
        );
    }
}

#[test]
fn fields_widen_when_a_component_outgrows_its_survey() {
    let outcomes = check(
        "channel up, left, right : {0..0}\nchannel full
        Count(c, n) = if n < 70000 then c.0 -> Count(c, n + 1) else full -> STOP
        Flip(c) = c.0 -> c.0 -> Flip(c)
        assert (Count(up, 0) ||| Flip(left) ||| Flip(right)) [| {full} |] RUN({full}) :[deadlock free [F]]
        assert RUN({| up, left |}) [T= Count(up, 0) ||| Flip(left)
        assert Count(up, 0) [F= Count(up, 0)",
    );
    assert_eq!((outcomes[0].1.verdict, outcomes[0].1.states), (Verdict::Pass, 70_002 * 4));
    assert_eq!(outcomes[1].1.counterexample.as_ref().map(|found| found.trace.len()), Some(70_001));
    assert_eq!((outcomes[2].1.verdict, outcomes[2].1.states), (Verdict::Pass, 70_002));
}

#[test]
fn a_state_may_span_many_words() {
    assert_all_hold(
        "N = 70\nchannel token, work : {0..N-1}
        Cell(i) = token.i -> work.i -> token.(i+1)%N -> Cell(i)
        Ring = || i : {0..N-1} @ [{token.i, work.i, token.(i+1)%N}] if i == 0 then work.0 -> token.1 -> Cell(0) else Cell(i)
        Turn(i) = work.i -> Turn((i+1)%N)
        assert Turn(0) [FD= Ring \\ {| token |}
        assert not Turn(1) [T= Ring \\ {| token |}",
    );
}

#[test]
fn a_failure_tells_what_happened_what_was_allowed_and_where() {
    let folder = Folder::with(&[(
        "m.tcsp",
        "input channel req\noutput channel resp\nSpec = req ->[1] resp -> STOP\nImpl = req ->[2] resp -> STOP\nassert Spec [TF= Impl\n",
    )]);
    folder
        .run(&["check", "m.tcsp"])
        .expect(1, &["`resp` 1 s or more after `req`", "m.tcsp:3: Spec =", "m.tcsp:4: Impl ="]);
    let report = folder.run(&["check", "m.tcsp", "--format", "json"]).json();
    assert_eq!((&report["format"], &report["verdict"]), (&1.into(), &"fail".into()));
    assert_eq!(report["assertions"][0]["text"], "Spec [TF= Impl");
    assert_eq!(
        report["assertions"][0]["counterexample"],
        serde_json::json!(["0 req", "0 @refused {resp} until 2", "2 @end"])
    );
}

#[test]
fn options_choose_assertions_and_the_worst_verdict_wins() {
    let folder = Folder::with(&[(
        "m.tcsp",
        "channel a : Int\nUp(n) = a.n -> Up(n + 1)\nprint 7/2\nassert STOP [T= STOP\nassert Up(0) :[deadlock free]\nassert STOP [T= a.1 -> STOP\nassert STOP [F= WAIT(1)\n",
    )]);
    for (only, status) in [("1", 0), ("1,2", 3), ("1,2,3", 1), ("1,2,3,4", 2), ("5", 2)] {
        folder.run(&["check", "m.tcsp", "--only", only, "--memory", "20M"]).expect(status, &[]);
    }
    folder
        .run(&["check", "m.tcsp", "--only", "2", "--memory", "20M"])
        .expect(3, &["memory limit of 20 MiB", "`Up` (m.tcsp:2) with n = "]);
    folder.run(&["check", "m.tcsp", "--only", "2", "--timeout", "50ms"]).expect(3, &["time limit"]);
    folder.run(&["check", "m.tcsp", "--assert", "not STOP [T= a.2 -> STOP"]).expect(0, &["1 passed"]);
    assert_eq!(
        folder.run(&["check", "m.tcsp", "--only", "1", "--format", "json"]).json()["prints"][0],
        "3.5"
    );
}

#[test]
fn each_file_is_read_by_its_own_type() {
    let folder = Folder::with(&[
        ("lib/old.csp", "include \"older.csp\"\nhalf = 7/2\n"),
        ("lib/older.csp", "dotted = 1.5\n"),
        ("m.tcsp", "include \"lib/old.csp\"\nprint (half, 7/2, dotted == (1).5, 1.5 * 2)\n"),
    ]);
    folder.run(&["check", "m.tcsp"]).expect(2, &["`.` binds more loosely"]);
    folder.write("m.tcsp", "include \"lib/old.csp\"\nprint (half, 7/2, dotted == ((1).5), 1.5 * 2)\n");
    folder.run(&["check", "m.tcsp"]).expect(0, &["(3, 3.5, true, 3)"]);
}

const DOUBLED: &str = "input channel a, b\noutput channel x
Spec = a -> b ->[0, 3] x -> Spec
Design(limit) = a -> ((b@u ->[2*u] x -> Design(limit)) [>[limit] b -> x -> Design(limit))
assert Spec [IOCO= Design(2)
assert Spec [IOCO= Design(1.5)
assert Spec [IOCO= Spec
";

#[test]
#[ignore = "needs z3; .ci/run runs it"]
fn z3_finds_a_fault_that_needs_arithmetic_and_never_claims_a_proof() {
    let folder = Folder::with(&[("m.tcsp", DOUBLED)]);
    folder.run(&["check", "m.tcsp", "--only", "1"]).expect(1, &["expected `x` between 0 and 3 s after `b`"]);
    folder
        .run(&["check", "m.tcsp", "--only", "2", "--depth", "7"])
        .expect(3, &["no counterexample within 7 steps"]);
    folder.run(&["test", "m.tcsp", "Design(1.5)", "--against", "Design(1.5)"]).expect(0, &[]);
    folder.run(&["test", "m.tcsp", "Spec", "--against", "Design(2)", "--seed", "1"]).expect(1, &[]);
}

#[test]
fn without_z3_the_rest_still_works() {
    let folder = Folder::with(&[("m.tcsp", DOUBLED)]);
    let ran = crate::support::Ran::of(folder.command(&["check", "m.tcsp"]).env("PATH", ""));
    ran.expect(3, &["apt install z3", "1 passed, 2 inconclusive"]);
}

#[test]
fn exports_hold_the_automaton() {
    let folder = Folder::with(&[(
        "m.tcsp",
        "input channel a : Seq(Char)\noutput channel x\nP = a.\"<\\\"\" ->[1/2, 3/4] x -> SKIP\n",
    )]);
    let export = |format| folder.run(&["export", "m.tcsp", "P", "--to", format, "--relation", "ioco"]);
    export("tchecker").expect(
        0,
        &[
            "is 0.25 s",
            "invariant: x1 <= 3",
            "provided: x1 >= 2",
            "urgent: : labels: offers_x",
            "labels: terminated",
        ],
    );
    export("uppaal")
        .expect(0, &["broadcast chan e_x;", "<label kind=\"invariant\">x1 &lt;= 3</label>", "<urgent/>"]);
    export("dot").expect(0, &[r#"label="a.\"<\\\"\"\nx1 := 0""#, "x1 >= 0.5"]);
    export("aut").expect(0, &["des (0, 4, 5)", "(1, \"tau\", 2)", "a.%22<\\%22%22"]);
}
