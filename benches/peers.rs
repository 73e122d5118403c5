//! Runs tcsp beside whichever of `spin` and `tck-reach` are on the PATH.
//!
//! `cargo bench --bench peers [speed | agreement]`

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

const TCSP: &str = env!("CARGO_BIN_EXE_tcsp");
const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const RUNS: usize = 3;

/// The problem, its size, and the file types for tcsp and for the peer.
const PROBLEMS: [(&str, &str, &str, &str); 4] = [
    ("philosophers", "9", "csp", "pml"),
    ("scheduler", "16", "csp", "pml"),
    ("tock-fischer", "7", "csp", "pml"),
    ("fischer", "8", "tcsp", "tck"),
];

fn main() -> ExitCode {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |part: &str| wanted.is_empty() || wanted.iter().any(|name| name == part);
    let folder = tempfile::tempdir().expect("a temporary folder");
    if is_wanted("speed") {
        speed(folder.path());
    }
    if is_wanted("agreement") && !agreement(folder.path()) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Its standard output, or `None` if it is not installed.
fn run(folder: &Path, program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).current_dir(folder).output().ok()?;
    assert!(output.status.success(), "{program} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The shortest wall time of a few runs, and the output of one.
fn time(folder: &Path, program: &str, arguments: &[&str]) -> Option<(f64, String)> {
    let once = |_| {
        let started = Instant::now();
        run(folder, program, arguments).map(|output| (started.elapsed().as_secs_f64(), output))
    };
    (0..RUNS)
        .map(once)
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .min_by(|one, other| one.0.total_cmp(&other.0))
}

fn speed(folder: &Path) {
    println!("| Problem | tcsp states | tcsp | Peer | Peer's time | Ratio |\n|---|--:|--:|---|--:|--:|");
    for (name, size, own_type, peer_type) in PROBLEMS {
        for kind in [own_type, peer_type] {
            let model = run(
                folder,
                "python3",
                &[&format!("{PROJECT}/benches/model.py"), &format!("{name}.{kind}"), size],
            );
            std::fs::write(folder.join(format!("m.{kind}")), model.expect("python3 is installed"))
                .expect("the folder is writable");
        }
        let (seconds, report) =
            time(folder, TCSP, &["check", &format!("m.{own_type}"), "--threads", "1", "--format", "json"])
                .expect("tcsp is built");
        let states =
            serde_json::from_str::<serde_json::Value>(&report).expect("JSON")["assertions"][0]["states"]
                .to_string();
        let (peer, peer_seconds) =
            if peer_type == "pml" { ("SPIN", spin(folder, &states)) } else { ("TChecker", tchecker(folder)) };
        let comparison = peer_seconds.map_or("not installed | ".to_owned(), |theirs| {
            format!("{theirs:.2} s | {:.1}", theirs / seconds)
        });
        println!("| {name} {size} | {states} | {seconds:.2} s | {peer} | {comparison} |");
    }
}

/// The better of its two search orders, without the time to compile the verifier.
fn spin(folder: &Path, states: &str) -> Option<f64> {
    run(folder, "spin", &["-o3", "-a", "m.pml"])?;
    let times = [("-DDFS_ORDER", "-m5000000"), ("-DBFS", "-m10000")].map(|(order, depth)| {
        run(folder, "cc", &["-O2", "-w", "-DSAFETY", "-DNOREDUCE", order, "-o", "pan", "pan.c"])?;
        let (seconds, report) = time(folder, &folder.join("pan").to_string_lossy(), &[depth, "-w24"])?;
        assert!(
            report.contains("errors: 0") && report.contains(&format!("{states} states, stored")),
            "SPIN searched something else:\n{report}"
        );
        Some(seconds)
    });
    times.into_iter().flatten().min_by(f64::total_cmp)
}

/// The better of its two subsumptions.
fn tchecker(folder: &Path) -> Option<f64> {
    let times = ["covreach", "aLU-covreach"].map(|algorithm| {
        let (seconds, report) =
            time(folder, "tck-reach", &["-a", algorithm, "-s", "bfs", "-l", "cs1,cs2", "m.tck"])?;
        assert!(report.contains("REACHABLE false"), "{report}");
        Some(seconds)
    });
    times.into_iter().flatten().min_by(f64::total_cmp)
}

/// Has TChecker confirm the verdict on each design under `models/`, through its observer.
fn agreement(folder: &Path) -> bool {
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
