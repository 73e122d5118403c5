//! Models whose assertions must all hold.

use crate::support::{Folder, models_in, project};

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

#[test]
fn the_observers_of_the_benchmark_load() {
    for (path, _) in models_in("benches/observers") {
        Folder::with(&[]).run(&["check", &path, "--types-only"]).expect(0, &[]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_process_stays_within_its_memory_limit() {
    let model = "channel a : Int\nUp(n) = a.n -> Up(n + 1)\nassert Up(0) :[deadlock free]\n";
    let folder = Folder::with(&[("m.csp", model)]);
    let mut command = folder.command(&["check", "m.csp", "--memory", "200M"]);
    let id = command.stdout(std::process::Stdio::null()).spawn().map(|child| child.id()).expect("tcsp runs");
    let mut status = 0;
    // SAFETY: the usage is plain numbers, and the process is our own child.
    let kibibytes = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(id as libc::pid_t, &mut status, 0, &mut usage);
        usage.ru_maxrss
    };
    assert_eq!(libc::WEXITSTATUS(status), 3);
    assert!((100 << 10..200 << 10).contains(&kibibytes), "{kibibytes} KiB");
}
