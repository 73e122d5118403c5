//! Counts the steps that each strategy takes to expose a fault, with the same seeds.
//!
//! `cargo bench --bench strategies [-- conference|models|unruly]`

use std::path::Path;
use std::process::Command;

const TCSP: &str = env!("CARGO_BIN_EXE_tcsp");
const STRATEGIES: [&str; 4] = ["default", "player", "greedy", "random"];
const CONFERENCE: &str = "examples/conference/conference.tcsp";
/// The mutants that the paper exposed, and the others that have a meaning.
const EXPOSED: [u8; 29] = [
    10, 11, 12, 13, 14, 15, 17, 19, 21, 22, 24, 26, 27, 28, 29, 34, 35, 37, 38, 40, 43, 45, 52, 53, 54, 55,
    56, 57, 60,
];
const FURTHER: [u8; 14] = [16, 18, 20, 23, 25, 31, 32, 33, 36, 39, 41, 42, 50, 51];
/// `fischer` has no inputs or outputs.
const MODELS: [&str; 7] =
    ["circuit-breaker", "deadline", "dimmer", "level-crossing", "pacemaker", "retransmission", "watchdog"];
const STEPS: &str = "10000";

/// The steps of all runs, and how many of them failed.
fn measure(strategy: &str, seeds: u64, arguments: &[&str]) -> (u64, u64) {
    let run = |seed: u64| {
        let options = ["--strategy", strategy, "--seed", &seed.to_string(), "--steps", STEPS];
        let quiet = ["--no-shrink", "--save", "/dev/null", "--format", "json"];
        let output = Command::new(TCSP)
            .arg("test")
            .args(options)
            .args(quiet)
            .args(arguments)
            .output()
            .expect("tcsp runs");
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).expect("tcsp writes JSON");
        assert!(report["verdict"] == "pass" || report["verdict"] == "fail", "{report}");
        (report["steps"].as_u64().expect("a count"), u64::from(report["verdict"] == "fail"))
    };
    let add = |sum: (u64, u64), next: (u64, u64)| (sum.0 + next.0, sum.1 + next.1);
    let half = |first: u64| (first..=seeds).step_by(2).map(run).fold((0, 0), add);
    std::thread::scope(|scope| {
        let other = scope.spawn(|| half(2));
        add(half(1), other.join().expect("the runs end"))
    })
}

/// Prints the mean steps of each row and their sums. A run that passes counts all its steps.
fn table(title: &str, strategies: &[&str], seeds: u64, rows: &[(String, Vec<String>)]) {
    println!(
        "\n{title}, {seeds} seeds\n{:16}{}",
        "",
        strategies.iter().map(|name| format!("{name:>22}")).collect::<String>()
    );
    let mut sums = vec![0; strategies.len()];
    for (name, arguments) in rows {
        print!("{name:16}");
        for (strategy, sum) in strategies.iter().zip(&mut sums) {
            let (steps, failed) =
                measure(strategy, seeds, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
            let passed = if failed < seeds { format!("({} passed) ", seeds - failed) } else { String::new() };
            print!("{:>22}", format!("{passed}{:.1}", steps as f64 / seeds as f64));
            *sum += steps;
        }
        println!();
    }
    println!("{:16}{}", "all steps", sums.iter().map(|sum| format!("{sum:>22}")).collect::<String>());
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wants = |part: &str| wanted.is_empty() || wanted.iter().any(|word| word == part);
    let built = Command::new(env!("CARGO")).args(["build", "--release", "--example", "conference"]).status();
    assert!(built.is_ok_and(|status| status.success()), "the example builds");
    let program = Path::new(TCSP).with_file_name("examples").join("conference").display().to_string();
    let mutants = |spec: &str, environment: &str, numbers: &[u8]| -> Vec<_> {
        let arguments = |number: &u8| {
            [CONFERENCE, spec, "--environment", environment, "--", &program, "--mutant", &number.to_string()]
                .map(str::to_owned)
        };
        numbers.iter().map(|number| (format!("mutant {number}"), arguments(number).into())).collect()
    };
    if wants("conference") {
        table(
            "The mutants that the paper exposed",
            &STRATEGIES,
            20,
            &mutants("Spec", "Restrictor", &EXPOSED),
        );
        table("The right implementation", &STRATEGIES[..1], 20, &mutants("Spec", "Restrictor", &[0]));
    }
    if wants("models") {
        let row = |name: &str| {
            (
                name.to_owned(),
                [&format!("models/{name}.tcsp"), "Spec", "--against", "Wrong"].map(str::to_owned).into(),
            )
        };
        table("The wrong designs of models/", &STRATEGIES, 600, &MODELS.map(row));
    }
    if wants("unruly") {
        let numbers = [&[0], &FURTHER[..]].concat();
        table(
            "The other mutants, by the first specification",
            &STRATEGIES[..1],
            4,
            &mutants("Spec", "Restrictor", &numbers),
        );
        table("The other mutants, by the second", &STRATEGIES[..1], 4, &mutants("Unruly", "Hasty", &numbers));
    }
}
