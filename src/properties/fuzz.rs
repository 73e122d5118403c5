//! Damaged scripts get an answer or an error, in good time. `TCSP_CSPM` adds scripts to start from.

use crate::budget::{Budget, Limits};
use crate::machine::Machine;
use crate::properties::support::{project, seeds};
use crate::report::{Severity, render};
use crate::syntax::Script;
use crate::typing::resolve;
use fastrand::Rng;
use std::path::Path;
use std::time::{Duration, Instant};

const LONGEST: usize = 6_000;
const HANG: Duration = Duration::from_secs(60);

fn scripts(folder: &Path, found: &mut Vec<String>) {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    for path in paths {
        scripts(&path, found);
        let is_script = path.extension().is_some_and(|extension| extension == "csp" || extension == "tcsp");
        found.extend(
            std::fs::read_to_string(path).ok().filter(|text| is_script && (1..LONGEST).contains(&text.len())),
        );
    }
}

/// Words, numbers, spaces and runs of symbols.
fn tokens(text: &str) -> Vec<&str> {
    let kind = |letter: char| (letter.is_alphanumeric(), letter.is_whitespace(), "(){},".contains(letter));
    let (mut start, mut found) = (0, Vec::new());
    for ((_, before), (at, next)) in text.char_indices().zip(text.char_indices().skip(1)) {
        if kind(before) != kind(next) || kind(next).2 {
            found.push(&text[std::mem::replace(&mut start, at)..at]);
        }
    }
    found.push(&text[start..]);
    found
}

fn damaged(all: &[String], random: &mut Rng) -> String {
    let (mut own, other) = (tokens(&all[random.usize(..all.len())]), tokens(&all[random.usize(..all.len())]));
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..own.len());
        let class = |token: &str| {
            token.chars().next().map(|first| {
                (first.is_numeric(), first.is_uppercase(), first.is_lowercase(), first.is_whitespace())
            })
        };
        let from = if random.u8(..4) == 0 { &other } else { &own };
        let alike: Vec<&str> = from.iter().copied().filter(|&token| class(token) == class(own[at])).collect();
        match random.u8(..12) {
            0 => own[at] = "",
            1 => drop(own.splice(
                at..at,
                other.iter().copied().skip(random.usize(..other.len())).take(random.usize(..12)),
            )),
            2 => {
                own[at] = ["0", "-1", "9223372036854775807", "{}", "<>", "Int", "<0..>", "Events", "_"]
                    [random.usize(..9)]
            }
            // A token of the same kind often leaves the script well typed.
            _ => own[at] = random.choice(alike).unwrap_or(own[at]),
        }
    }
    let text = own.concat();
    let names = text
        .lines()
        .filter_map(|line| line.split_once(" ="))
        .map(|line| line.0)
        .filter(|name| name.chars().all(char::is_alphanumeric));
    let prints: String =
        names.filter(|name| !name.is_empty()).map(|name| format!("\nprint {name}")).collect();
    text + &prints
}

/// Returns whether the script was well typed.
fn exercise(name: &str, text: &str) -> bool {
    let mut script = Script::default();
    if let Err(problem) = script.read(Path::new(name), text) {
        assert!(render(&script.sources, &problem, Severity::Error, false).starts_with("error"));
        return false;
    }
    let program = match resolve(script) {
        Ok(program) => program,
        Err((sources, problems)) => {
            assert!(render(&sources, &problems[0], Severity::Error, false).starts_with("error"));
            return false;
        }
    };
    let limits = Limits { timeout: Some(Duration::from_millis(30)), depth: 0, ..Limits::default() };
    let mut machine = Machine::new(&program, Budget::new(limits));
    program.prints.iter().for_each(|&value| drop(machine.eval.printed(value)));
    program
        .assertions
        .iter()
        .take(12)
        .for_each(|assertion| drop(crate::check::check(&mut machine, assertion)));
    true
}

#[test]
fn no_script_panics_or_hangs() {
    let mut all = Vec::new();
    scripts(Path::new(&project("tests/cases")), &mut all);
    std::env::var_os("TCSP_CSPM").iter().for_each(|folder| scripts(Path::new(folder), &mut all));
    let typed = seeds(1_500).filter(|&seed| {
        let (text, started) = (damaged(&all, &mut Rng::with_seed(seed)), Instant::now());
        let name = if seed % 2 == 0 { "m.csp" } else { "m.tcsp" };
        let ended = std::panic::catch_unwind(|| crate::stack::on_deep_stack(|| exercise(name, &text)));
        assert!(started.elapsed() < HANG, "seed {seed} hangs as {name}:\n{text}");
        ended.unwrap_or_else(|_| panic!("seed {seed} panics as {name}:\n{text}"))
    });
    assert!(typed.count() > 0);
}
