//! `tcsp laws`: on the stack service over HTTP, and on models.

use crate::support::{Folder, Ran, example_program, project};

fn stack(fault: &str, rounds: &str) -> Ran {
    let (program, fault) = (format!("program={}", example_program("stack")), format!("fault={fault}"));
    let (model, adapter) = (project("examples/stack/stack.tcsp"), project("examples/stack/stack.toml"));
    Folder::with(&[]).run(&[
        "laws",
        &model,
        "--adapter",
        &adapter,
        "--set",
        &program,
        "--set",
        &fault,
        "--seed",
        "1",
        "--rounds",
        rounds,
        "--shrink-time",
        "5min",
        "--format",
        "json",
    ])
}

#[test]
fn the_right_stack_keeps_every_law() {
    let report = stack("none", "30").expect(0, &[]).json();
    for (measure, total) in [("operations", 4), ("pairs", 4), ("laws", 7)] {
        assert_eq!(
            report["coverage"][measure],
            serde_json::json!({"covered": total, "total": total, "missed": []})
        );
    }
}

#[test]
fn each_fault_is_found_and_shrunk() {
    let faults = [
        ("full-overwrites", "FullIgnoresPush", 10),
        ("pop-underflows", "EmptyIgnoresPop", 0),
        ("top-pops", "LookingChangesNothing", 1),
        ("push-merges", "PushAddsOne", 1),
        ("push-damages-bottom", "PopUndoesPush", 3),
    ];
    std::thread::scope(|scope| {
        for (fault, law, prefix) in faults {
            scope.spawn(move || {
                let report = stack(fault, "100").expect(1, &[]).json();
                let found = report["laws"]
                    .as_array()
                    .and_then(|laws| laws.iter().find(|found| found["name"] == law))
                    .cloned()
                    .unwrap_or_default();
                assert_eq!(found["prefix"].as_array().map(Vec::len), Some(prefix), "{fault}: {report:#}");
            });
        }
    });
}

const COUNTER: &str = "input channel up, down, read, ping\noutput channel ok\noutput channel count : Int\nobserver read
Counter(n) = up -> ok -> Counter(n + 1) [] down -> ok -> Counter(n - 1) [] read -> count!n -> Counter(n) [] ping -> ok -> Counter(n)
Noisy = up -> ok -> Noisy [] down -> ok -> Noisy [] ping -> ok -> Noisy [] read -> count$n:{0..999} -> Noisy
Mute = [] e : {up, down, ping} @ e -> ok -> Mute [] read -> STOP
Curt = [] e : {up, down, ping, read} @ e -> ok -> Curt
";

#[test]
fn a_verdict_says_no_more_than_the_runs_show() {
    for (law, system, status, words) in [
        (
            "law Undo = same(<up, down>, <>)",
            "Counter(0)",
            0,
            "operations that no law mentions:\n     read\n     ping",
        ),
        (
            "law Far = same(<up>, <>)\n  when reply(<read>) > 1000",
            "Counter(0)",
            3,
            "its condition never held",
        ),
        ("law Idle = not same(<ping>, <>)", "Counter(0)", 3, "testing cannot show"),
        ("law Undo = same(<up, down>, <>)", "Noisy", 3, "different answers"),
        ("law Undo = same(<up, down>, <>)", "Mute", 1, "`read` got no answer"),
        ("law Rises = reply(<up, read>) > reply(<read>)", "Curt", 1, "which has no value"),
        (
            "law Small(k : {1..9}) = reply(<read>) < 3 + k",
            "Counter(0)",
            1,
            "with k = 1\n   after a reset and up, up, up, up\n",
        ),
        ("law Odd = same(<ok>, <>)", "Counter(0)", 2, "`ok` is not an input"),
        ("law Odd(k : {1}) = k when true", "Counter(0)", 2, "expected `Bool`, found `Int`"),
        ("law = 1\nwhen = 2\nobserver = 3", "Counter(0)", 2, "has no laws"),
    ] {
        let folder = Folder::with(&[("m.tcsp", &format!("{COUNTER}{law}\n"))]);
        folder.run(&["laws", "m.tcsp", "--against", system, "--seed", "1"]).expect(status, &[words]);
    }
}
