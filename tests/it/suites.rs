//! `tcsp gen`, `run`, `mutate` and `import`, as users call them.

use crate::support::{Folder, TCSP, example_program, models_in, project};
use serde_json::Value;

const MODEL: &str = "input channel ask, cancel\noutput channel yes, no\nchannel knock
Spec = ask -> (cancel -> Spec [] (WAIT(1, 2) ; (yes -> Spec |~| no -> Spec)))
Agreeable = ask -> (cancel -> Agreeable [] (WAIT(2) ; yes -> Agreeable))
Late = ask -> (cancel -> Late [] (WAIT(2.001) ; yes -> Late))
Prompt = ask ->[1, 2] (yes -> Prompt |~| no -> Prompt)
Door = (knock -> Door) [>[2] STOP
Either = ask -> STOP |~| cancel -> STOP
Counter(n) = ask -> Counter(n + 1) [] cancel -> (if n == 3 then yes -> Counter(0) else no -> Counter(0))
Lamp = ask -> ((cancel -> Lamp [] ask -> STOP) [>[1.5] no -> Lamp)
";

fn generated(spec: &str, options: &[&str]) -> Folder {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    folder.run(&[&["gen", "m.tcsp", spec, "-o", "suite.json"], options].concat()).expect(0, &[]);
    folder
}

#[test]
fn a_suite_needs_nothing_but_itself() {
    let folder = Folder::with(&[(
        "m.tcsp",
        "include \"parts/lease.tcsp\"\ninclude \"requirements\"\nSpec = ALL(Lease)\n",
    )]);
    folder.write("parts/lease.tcsp", std::fs::read(project("examples/lease.tcsp")).expect("it is there"));
    folder
        .run(&["gen", "m.tcsp", "Spec", "-o", "suite.json"])
        .expect(0, &["send acquire.1; expect granted.1", "-- parts/lease.tcsp:11", "Covers "]);
    let elsewhere = Folder::with(&[("suite.json", &folder.read("suite.json"))]);
    let run = |options: &[&str]| {
        elsewhere.run(&[&["run", "suite.json", "--", &example_program("lease")], options].concat())
    };
    run(&[]).expect(0, &["passed"]);
    for fault in [
        "late-expiry",
        "early-expiry",
        "slow-grant",
        "late-renewal-lost",
        "denial-renews",
        "stale-timer",
        "anyone-releases",
    ] {
        run(&["--fault", fault]).expect(1, &["expected"]);
    }
}

/// `tests/saved/` holds files as each format version wrote them. They must never change.
#[test]
fn saved_suites_and_traces_still_open() {
    let folder = Folder::with(&[]);
    let (suite, program) = (project("tests/saved/lease-1.json"), example_program("lease"));
    folder.run(&["run", &suite, "--", &program]).expect(0, &[]);
    folder.run(&["run", &suite, "--", &program, "--fault", "late-expiry"]).expect(1, &[]);
    folder
        .run(&["monitor", &project("examples/lease.tcsp"), "Lease", &project("tests/saved/lease-1.trace")])
        .expect(1, &["expired"]);
}

#[test]
fn tests_adapt_to_the_systems_choices_or_are_inconclusive() {
    let folder = generated("Prompt", &[]);
    assert!(folder.read("suite.json").contains(r#"{"expect":[{"output":"yes""#));
    folder.run(&["run", "suite.json", "--against", "let P = ask ->[1.3] no -> P within P"]).expect(0, &[]);
    let folder = generated("Spec", &[]);
    folder.run(&["run", "suite.json", "--against", "Late"]).expect(1, &["between 1 s and 2 s after `ask`"]);
    let early = "let P = ask -> (cancel -> P [] (WAIT(1) ; yes -> P)) within P";
    let report = folder
        .run(&["run", "suite.json", "--against", early, "--retries", "4", "--format", "json"])
        .expect(3, &["as it may"])
        .json();
    let attempts = |verdict: &str| {
        report["tests"]
            .as_array()
            .expect("a list")
            .iter()
            .filter(|test| test["verdict"] == verdict)
            .map(|test| test["attempts"].clone())
            .next()
    };
    assert_eq!((attempts("pass"), attempts("inconclusive")), (Some(1.into()), Some(5.into())));
}

#[test]
fn every_relation_has_its_own_tests() {
    for (spec, relation, system, status) in [
        ("Door", "tt", "STOP", 3),
        ("Door", "tt", "RUN({knock})", 1),
        ("Door", "tf", "(knock -> Door) [>[1.9] STOP", 1),
        ("Door", "tf", "let P = (knock -> P) [>[2] STOP within P", 3),
        ("Prompt", "tfo", "ignoring({ask}, Prompt)", 1),
        ("Prompt", "ioco", "ignoring({ask}, let P = ask ->[1] yes -> P within P)", 0),
        ("Either", "ioco", "cancel -> STOP", 3),
        ("Either", "ioco", "STOP", 1),
    ] {
        let ran = generated(spec, &["--relation", relation]).run(&[
            "run",
            "suite.json",
            "--against",
            system,
            "--seed",
            "1",
        ]);
        assert!(
            ran.status == status || (status == 3 && ran.status == 0),
            "{spec} {relation} {system}: {ran:?}"
        );
    }
}

#[test]
fn jobs_and_shards_run_each_test_once() {
    let folder = generated("Spec", &[]);
    let verdicts = |options: &[&str]| {
        let report = folder
            .run(
                &[&["run", "suite.json", "--against", "Spec", "--seed", "3", "--format", "json"], options]
                    .concat(),
            )
            .json();
        report["tests"]
            .as_array()
            .expect("a list")
            .iter()
            .map(|test| (test["index"].as_u64(), test["steps"].as_u64()))
            .collect::<Vec<_>>()
    };
    let mut sharded = ["1/3", "2/3", "3/3"].map(|shard| verdicts(&["--shard", shard])).concat();
    sharded.sort();
    assert!(sharded.len() > 5 && sharded == verdicts(&[]) && sharded == verdicts(&["--jobs", "4"]));
    folder.run(&["run", "suite.json", "--against", "Late", "--junit", "report.xml"]).expect(1, &[]);
    assert!(
        ["<testsuite name=\"Spec\"", "<failure message=\"expected `"]
            .iter()
            .all(|part| folder.read("report.xml").contains(part))
    );
}

#[test]
fn a_suite_for_a_latency_runs_on_the_real_clock() {
    let folder = Folder::with(&[(
        "m.tcsp",
        "input channel on, off\noutput channel dark\nLamp(d) = on -> (off -> Lamp(d) [] (WAIT(d) ; dark -> Lamp(d)))\n",
    )]);
    folder
        .run(&["gen", "m.tcsp", "Lamp(0.8)", "--latency", "100ms", "-o", "suite.json"])
        .expect(0, &["wait 549.9 ms"]);
    let run = |lamp| {
        folder.run(&[
            "run",
            "suite.json",
            "--jobs",
            "8",
            "--",
            TCSP,
            "serve",
            "m.tcsp",
            lamp,
            "--clock",
            "real",
        ])
    };
    run("Lamp(0.8)").expect(0, &[]);
    run("Lamp(0.4)").expect(1, &[]);
}

#[test]
fn a_goal_gets_one_scenario() {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    folder
        .run(&["gen", "m.tcsp", "Counter(0)", "--goal", "yes -> SKIP"])
        .expect(0, &["1. send ask; send ask; send ask; send cancel; expect yes; listen", "1 test"]);
    folder
        .run(&["gen", "m.tcsp", "Spec", "--goal", "ask ->[1.5] cancel -> STOP"])
        .expect(0, &["send ask; wait 1.5 s from event 1; send cancel"]);
    folder
        .run(&["gen", "m.tcsp", "Prompt", "--goal", "ask -> cancel -> ask -> ask -> yes -> STOP"])
        .expect(2, &["no run of the specification follows"]);
}

#[test]
fn a_specification_too_large_says_what_is_left_out() {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    folder
        .run(&["gen", "m.tcsp", "Counter(0)", "--max-visits", "40", "-q"])
        .expect(0, &["Not covered: all that lies beyond", "`Counter` (m.tcsp:10) with n = "]);
    folder
        .run(&["gen", "m.tcsp", "Prompt", "--complete", "0"])
        .expect(2, &["needs a deterministic specification", "a choice of outputs"]);
}

#[test]
fn a_complete_suite_on_a_grid_states_what_it_assumes() {
    let folder = generated("Lamp", &["--complete", "3", "--relation", "tfo"]);
    assert!(
        ["at most 6 states", "a multiple of 1.5 s"]
            .iter()
            .all(|claim| folder.read("suite.json").contains(claim))
    );
    folder.run(&["run", "suite.json", "--against", "Lamp"]).expect(0, &[]);
    let second_time_slow = "ask -> ((cancel -> Lamp [] ask -> STOP) [>[1.5] no -> ask -> ((cancel -> Lamp [] ask -> STOP) [>[3] no -> Lamp))";
    folder.run(&["run", "suite.json", "--against", second_time_slow]).expect(1, &[]);
}

#[test]
fn a_damaged_or_newer_suite_is_an_error() {
    let folder = generated("Prompt", &[]);
    let whole = folder.read("suite.json");
    for (text, message) in [
        (whole[..whole.len() / 2].to_owned(), "is not a whole suite: EOF"),
        (whole.replace("\"format\": 1", "\"format\": 2, \"more\": 0"), "has format 2"),
        (whole.replace("\"send\"", "\"sned\""), "unknown variant `sned`"),
        (whole.replace("{\"send\":\"ask\"}", "{\"send\":\"yes\"}"), "`yes` is not an input"),
        (whole.replace("\"ioco\"", "\"best\""), "`best` is no relation"),
        (MODEL.to_owned(), "is not a whole suite"),
    ] {
        folder.write("suite.json", text);
        folder.run(&["run", "suite.json", "--against", "Prompt"]).expect(2, &[message]);
    }
}

fn score(folder: &Folder, model: &str, spec: &str, options: &[&str]) -> (u64, Value) {
    folder
        .run(&[&["gen", model, spec, "-q", "-o", "suite.json", "--timeout", "5"], options].concat())
        .expect(0, &[]);
    let report = folder
        .run(&["mutate", model, spec, "--suite", "suite.json", "--timeout", "5", "--format", "json"])
        .json();
    (report["killed"].as_u64().expect("a count"), report["survivors"].clone())
}

#[test]
fn suites_kill_the_mutants_of_every_model() {
    let folder = Folder::with(&[]);
    for (path, _) in models_in("models").iter().filter(|(_, text)| text.contains("input channel")) {
        for relation in ["ioco", "tfo"] {
            let (killed, survivors) = score(&folder, path, "Spec", &["--relation", relation]);
            let left = survivors.as_array().expect("a list").len() as u64;
            assert!(
                killed >= 5 && left * 20 <= killed + left,
                "{path} {relation}: killed {killed}, not {survivors:#}"
            );
            if left > 0 {
                assert_eq!(
                    score(&folder, path, "Spec", &["--relation", relation, "--kill-mutants"]),
                    (killed + left, Value::Array(Vec::new()))
                );
            }
        }
    }
}

#[test]
fn survivors_are_named_and_can_be_killed() {
    let folder = generated("Spec", &["--goal", "ask -> SKIP"]);
    folder
        .run(&["mutate", "m.tcsp", "Spec", "--suite", "suite.json"])
        .expect(1, &["survived: m.tcsp:4 (event): `cancel` becomes `ask`"]);
    let (killed, survivors) = score(&folder, "m.tcsp", "Spec", &["--goal", "ask -> SKIP", "--kill-mutants"]);
    assert!(killed > 10 && survivors == Value::Array(Vec::new()), "{survivors:#}");
    folder
        .run(&["run", "suite.json", "--against", "Agreeable"])
        .stdout
        .lines()
        .for_each(|line| assert!(!line.contains("fail"), "{line}"));
}

#[test]
fn an_imported_machine_shows_how_another_differs() {
    let first = "digraph g {\n  __start0 [label=\"\" shape=none]; __start0 -> on;\n  off -> on [label=\"press(\\\"1\\\") / light\"]\n  on -> off [label=\"press(\\\"1\\\")/dark\"];\n}";
    let second = "// learned\ndigraph { node [shape=circle]; 7 -> 8 [label=<press(&quot;1&quot;)<br />dark>]; 8 -> 7 [label=<press(&quot;1&quot;) | hold<br/>flash / beep>] }";
    let folder = Folder::with(&[
        ("first.dot", first),
        ("second.dot", second),
        ("bad.dot", "digraph {\n a -> b [label=\"x\"]\n}"),
    ]);
    folder
        .run(&["import", "first.dot"])
        .expect(0, &["Machine = State_on", r#"input."press(\"1\")" -> output."dark" -> State_off"#]);
    for name in ["first", "second"] {
        folder.run(&["import", &format!("{name}.dot"), "-o", &format!("{name}.tcsp")]).expect(0, &[]);
    }
    folder.run(&["gen", "first.tcsp", "Machine", "--complete", "0", "-o", "suite.json"]).expect(0, &[]);
    folder.run(&["run", "suite.json", "--against", "Machine"]).expect(0, &[]);
    folder
        .run(&["run", "suite.json", "--against", "Machine", "--model", "second.tcsp"])
        .expect(1, &["flash / beep"]);
    folder
        .run(&["run", "suite.json", "--", TCSP, "serve", "second.tcsp", "Machine"])
        .expect(1, &["flash / beep"]);
    folder.run(&["import", "bad.dot"]).expect(2, &["bad.dot:2:2", "`input / output`"]);
}

#[test]
fn a_suite_claims_no_more_than_it_holds() {
    let folder = Folder::with(&[(
        "m.tcsp",
        "input channel a\noutput channel b\nW = (a -> b -> W) [>[100ms] a -> W\n",
    )]);
    folder
        .run(&["gen", "m.tcsp", "W", "--complete", "0", "--latency", "20ms"])
        .expect(0, &["the guarantee is lost"]);
    folder.run(&["gen", "m.tcsp", "STOP", "--scenarios", "-o", "s.json"]).expect(2, &["no test to write"]);
    assert!(!folder.path("s.json").exists());
}

#[test]
fn a_faulty_specification_is_no_score() {
    let model = "input channel ask, stop\noutput channel yes\nchannel reset\nS = ask -> (yes -> S [] stop -> reset -> S)\n";
    Folder::with(&[("m.tcsp", model)])
        .run(&["mutate", "m.tcsp", "S"])
        .expect(2, &["`reset` is visible but has no direction"]);
}

#[test]
fn a_module_has_the_mutants_of_its_text() {
    let body = "channel ask\ndatatype Turn = Left | Right\nchannel tell : Turn\n\
                P = ask -> tell.Left -> Q\nQ = ask -> tell.Right -> P\n";
    let score = |model: &str, prefix: &str| {
        let [spec, ask, tell] = ["P", "ask", "tell"].map(|name| format!("{prefix}{name}"));
        let arguments = ["mutate", "m.csp", &spec, "--inputs", &ask, "--outputs", &tell, "--format", "json"];
        let report = Folder::with(&[("m.csp", model)]).run(&arguments).json();
        ["mutants", "killed", "conforming", "invalid"].map(|name| report[name].as_u64().expect("a count"))
    };
    let plain = score(body, "");
    assert!(plain[1] >= 5, "{plain:?}");
    assert_eq!(score(&format!("module M\nexports\n{body}endmodule\n"), "M::"), plain);
    assert_eq!(score(&format!("module M(n)\nexports\n{body}endmodule\ninstance I = M(1)\n"), "I::"), plain);
}
