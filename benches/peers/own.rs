//! The figures that have no peer.

use crate::measure::{PROJECT, TCSP, problem, tcsp};
use std::path::Path;

const SHAPES: [(&str, &str, &str); 9] = [
    ("Philosophers", "philosophers.csp", "9"),
    ("A large nondeterministic specification", "nondeterministic.csp", "8"),
    ("`[FD=`", "divergence.csp", "16"),
    ("Heavy data", "data.csp", "40"),
    ("One huge sequential component", "sequential.csp", "600"),
    ("A state of 202 bits", "wide.csp", "200"),
    ("A timed specification with windows", "windows.tcsp", "4"),
    ("`Timed` sections", "sections.csp", "7"),
    ("Many tiny assertions", "tiny.csp", "5000"),
];

pub fn shapes(folder: &Path) {
    println!("\n| Shape | States | Transitions | Time | For each transition |\n|---|--:|--:|--:|--:|");
    for (title, name, size) in SHAPES {
        // A timed search is not a like-for-like one without its reductions.
        let plain = if name.ends_with(".csp") { &["--no-reduce"][..] } else { &[] };
        let measured =
            tcsp(folder, "check", &[&[problem(folder, name, size), "--threads", "1"], plain].concat());
        let (states, transitions) = (measured.total("states"), measured.total("transitions"));
        println!(
            "| {title} | {states} | {transitions} | {:.2} s | {:.0} ns |",
            measured.seconds,
            measured.seconds * 1e9 / transitions
        );
    }
    println!("\n| With default options | States | Time |\n|---|--:|--:|");
    for (title, file) in [
        ("scheduler 100", problem(folder, "scheduler.csp", "100")),
        ("models/deadline.tcsp", &format!("{PROJECT}/models/deadline.tcsp")),
    ] {
        let measured = tcsp(folder, "check", &[file]);
        println!("| {title} | {} | {:.1} ms |", measured.total("states"), measured.seconds * 1e3);
    }
}

pub fn online(folder: &Path) {
    let (mealy, lease) = (problem(folder, "mealy.tcsp", "50"), format!("{PROJECT}/examples/lease.tcsp"));
    let deadline = format!("{PROJECT}/models/deadline.tcsp");
    println!("\n| Run | Steps | Steps a second | Memory |\n|---|--:|--:|--:|");
    for (title, steps, arguments) in [
        ("Untimed, `--against`", "10000000", &[mealy, "Spec", "--against", "Spec"][..]),
        ("models/deadline.tcsp, `--against`", "1000000", &[&deadline, "Spec", "--against", "Right"]),
        ("examples/lease.tcsp, `--against`", "1000000", &[&lease, "Lease", "--against", "Lease"]),
        (
            "Untimed, over pipes to `tcsp serve`",
            "1000000",
            &[mealy, "Spec", "--", TCSP, "serve", mealy, "Spec"],
        ),
    ] {
        let measured = tcsp(folder, "test", &[&["--steps", steps, "--seed", "1"], arguments].concat());
        println!(
            "| {title} | {steps} | {:.0} | {:.0} MiB |",
            measured.json()["steps"].as_f64().unwrap_or(0.0) / measured.seconds,
            measured.mebibytes()
        );
    }
}

pub fn large(folder: &Path) {
    let measured = tcsp(folder, "check", &[problem(folder, "philosophers.csp", "12"), "--no-reduce"]);
    println!(
        "\nphilosophers 12: {} states in {:.1} s and {:.0} MiB",
        measured.total("states"),
        measured.seconds,
        measured.mebibytes()
    );
}
