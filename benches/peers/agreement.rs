//! Whether TChecker agrees with the verdicts on the worked models.

use crate::measure::{PROJECT, TCSP, run};
use std::path::Path;
use std::process::Command;

/// Has TChecker confirm the verdict on each design under `models/`, through its observer.
pub fn agreement(folder: &Path) -> bool {
    let mut observers: Vec<_> = std::fs::read_dir(format!("{PROJECT}/benches/observers"))
        .expect("it exists")
        .flatten()
        .map(|entry| entry.path())
        .collect();
    observers.retain(|path| path.extension().is_some_and(|extension| extension == "tcsp"));
    observers.sort();
    println!("\n| Model | Design | tcsp | TChecker |\n|---|---|---|---|");
    let mut agreed = true;
    for (path, design) in observers.iter().flat_map(|path| [(path, "Right"), (path, "Wrong")]) {
        let (file, name) = (path.to_string_lossy(), path.file_stem().unwrap_or_default().display());
        let (symbol, relation) = if file.contains("fischer") { ("[TT=", "tt") } else { ("[IOCO=", "ioco") };
        let checked = Command::new(TCSP)
            .args(["check", &file, "--assert", &format!("Spec {symbol} {design}")])
            .output()
            .expect("tcsp is built");
        let own = match checked.status.code() {
            Some(0) => "pass",
            Some(1) => "fail",
            _ => "undecided",
        };
        run(
            folder,
            TCSP,
            &[
                "export",
                &file,
                &format!("Observed({design})"),
                "--to",
                "tchecker",
                "--relation",
                relation,
                "-o",
                "m.tck",
            ],
        );
        let reaches = |label| {
            run(folder, "tck-reach", &["-a", "covreach", "-l", label, "m.tck"])
                .map(|report| report.contains("REACHABLE true"))
        };
        let theirs = match (reaches("offers_violation"), reaches("unreachable")) {
            (_, Some(true)) => "reaches a state that tcsp does not",
            (Some(violated), _) => ["pass", "fail"][usize::from(violated)],
            (None, _) => "not installed",
        };
        agreed &= theirs == own || theirs == "not installed";
        println!("| {name} | {design} | {own} | {theirs} |");
    }
    agreed
}
