//! Type errors, warnings, counterexamples by component, and tests from a model that counts `tock`s.

use crate::support::Folder;

#[test]
fn type_errors_name_the_place_both_types_and_a_hint() {
    let model = "channel c : {0..2}\nP = c!true -> STOP\nQ = c -> STOP\nf(x) = x + 1\nR = f(1, 2)\nS = STOP \\ {c}\nT = P\n";
    let ran = Folder::with(&[("m.csp", model)]).run(&["check", "m.csp"]).expect(
        2,
        &[
            "m.csp:2:7",
            "expected `Int`, found `Bool`",
            "m.csp:3:5",
            "lacks a field of type `Int`",
            "`f` takes 1 argument, not 2",
            "`{| c |}`",
        ],
    );
    assert_eq!(ran.stderr.matches("error:").count(), 4, "{}", ran.stderr);
}

#[test]
fn likely_slips_get_a_warning() {
    let model = "channel a, b\nchannel c : {0..Limit}\nLimit = 2\nP = c?Limit -> STOP\nQ = a -> STOP [| {b} |] b -> STOP\n";
    Folder::with(&[("m.csp", model)])
        .run(&["check", "m.csp"])
        .expect(0, &["`Limit` is a new variable", "`b` can never happen"]);
}

#[test]
fn true_and_false_can_be_redefined() {
    let model = "datatype Test = True | False | Maybe\nf(True) = 1\nf(_) = 2\nprint (f(True), f(Maybe))\n";
    Folder::with(&[("m.csp", model)]).run(&["check", "m.csp"]).expect(0, &["(1, 2)"]);
}

#[test]
fn a_counterexample_is_split_by_component_through_compression() {
    let model = "transparent wbisim\nchannel put, pass, get, oops\nFront = put -> pass -> Front\nBack = pass -> get -> oops -> STOP\n\
        assert RUN({put, get}) [T= wbisim((Front [| {pass} |] Back) \\ {pass})\n";
    let folder = Folder::with(&[("m.csp", model)]);
    folder
        .run(&["check", "m.csp", "--components"])
        .expect(1, &["(hidden)", "Front did <put, pass>", "Back did <pass, get, oops>"]);
    let report = folder.run(&["check", "m.csp", "--format", "json"]).json();
    assert_eq!(
        report["assertions"][0]["components"][1],
        serde_json::json!({"event": null, "parts": {"Front": "pass", "Back": "pass"}})
    );
}

const ALARM: &str = "channel tock, set, ring
Alarm(n) = tock -> Alarm(n) [] set -> Count(n, n)
Count(n, left) = if left == 0 then ring -> Alarm(n) else tock -> Count(n, left - 1)
";
const TICKING: [&str; 6] = ["--tock", "100ms", "--inputs", "set", "--outputs", "ring"];

#[test]
fn a_tock_model_judges_a_log() {
    let folder = Folder::with(&[("m.csp", ALARM)]);
    // The third tock after 0.05 is at 0.3, and the output is due before the fourth.
    for (time, status) in [("0.29", 1), ("0.3", 0), ("0.39", 0), ("0.41", 1)] {
        folder.write("log", format!("0.05 set\n{time} ring\n2 @end\n"));
        folder.run(&[&["monitor", "m.csp", "Alarm(3)", "log"][..], &TICKING].concat()).expect(status, &[]);
    }
}

#[test]
fn a_tock_model_tests_a_system() {
    let folder = Folder::with(&[("m.csp", ALARM)]);
    let run = |arguments: &[&str]| folder.run(&[arguments, &TICKING].concat());
    run(&["gen", "m.csp", "Alarm(3)", "-o", "suite.json"]).expect(0, &["send set"]);
    for (design, status) in [("Alarm(3)", 0), ("Alarm(1)", 1), ("Alarm(5)", 1)] {
        run(&["test", "m.csp", "Alarm(3)", "--against", design, "--seed", "1"]).expect(status, &[]);
        let served = [
            &["run", "suite.json", "--seed", "1", "--", crate::support::TCSP, "serve", "m.csp", design][..],
            &TICKING,
        ]
        .concat();
        folder.run(&served).expect(status, &[]);
    }
    folder
        .run(&["test", "m.csp", "Alarm(3)", "--against", "STOP", "--inputs", "sett"])
        .expect(2, &["did you mean `set`?"]);
}
