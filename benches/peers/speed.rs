//! tcsp on one thread and on two, beside each peer with its best flags.

use crate::measure::{Measured, TCSP, best, problem, run, tcsp, time};
use std::path::Path;

fn heading(peer: &str) {
    println!(
        "\n| Problem | States | One thread | Two | Memory | {peer} | Its memory | Ratios |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    );
}

/// `peer` is told the number of states.
fn compare(folder: &Path, title: &str, arguments: &[&str], peer: impl FnOnce(f64) -> Option<Measured>) {
    let [one, two] =
        ["1", "2"].map(|threads| tcsp(folder, "check", &[arguments, &["--threads", threads]].concat()));
    let (states, larger) = (one.total("states"), if one.bytes > two.bytes { &one } else { &two });
    let theirs = peer(states).map_or("not installed | | ".to_owned(), |peer| {
        format!(
            "{:.2} s | {:.0} MiB | {:.1}, {:.1}",
            peer.seconds,
            peer.mebibytes(),
            peer.seconds / one.seconds,
            peer.seconds / two.seconds
        )
    });
    println!(
        "| {title} | {states} | {:.2} s | {:.2} s | {:.0} MiB, {:.1} B a state | {theirs} |",
        one.seconds,
        two.seconds,
        larger.mebibytes(),
        larger.bytes / states
    );
}

/// The better of its two search orders, without the time to compile the verifier.
pub fn spin(folder: &Path) {
    heading("SPIN");
    for (name, size) in [("philosophers", "10"), ("scheduler", "16"), ("tock-fischer", "8")] {
        let (own, theirs) = (format!("{name}.csp"), format!("{name}.pml"));
        compare(folder, &format!("{name} {size}"), &[problem(folder, &own, size), "--no-reduce"], |states| {
            run(folder, "spin", &["-o3", "-a", problem(folder, &theirs, size)])?;
            best([("-DDFS_ORDER", "-m5000000"), ("-DBFS", "-m10000")].into_iter().filter_map(
                |(order, depth)| {
                    run(folder, "cc", &["-O2", "-w", "-DSAFETY", "-DNOREDUCE", order, "-o", "pan", "pan.c"])?;
                    let measured = time(folder, &folder.join("pan").to_string_lossy(), &[depth, "-w24"])?;
                    let is_same = measured.output.contains("errors: 0")
                        && measured.output.contains(&format!("{states} states, stored"));
                    assert!(is_same, "SPIN searched something else:\n{}", measured.output);
                    Some(measured)
                },
            ))
        });
    }
}

/// The better of its two subsumptions.
pub fn tchecker(folder: &Path) {
    heading("TChecker");
    for (name, size, labels) in [
        ("fischer", "9", &["-l", "cs1,cs2"][..]),
        ("fischer", "10", &["-l", "cs1,cs2"]),
        ("csmacd", "10", &[]),
    ] {
        let (own, theirs) = (format!("{name}.tcsp"), format!("{name}.tck"));
        compare(folder, &format!("{name} {size}"), &[problem(folder, &own, size)], |_| {
            best(["covreach", "aLU-covreach"].into_iter().filter_map(|algorithm| {
                let measured = time(
                    folder,
                    "tck-reach",
                    &[&["-a", algorithm, "-s", "bfs"], labels, &[problem(folder, &theirs, size)]].concat(),
                )?;
                assert!(measured.output.contains("REACHABLE false"), "{}", measured.output);
                Some(measured)
            }))
        });
    }
}

/// `merc-refines MODEL SPEC DESIGN [preprocess]` is any program that prints what `refines` in the
/// merc_refinement crate returns. It gets the better of its two ways.
pub fn merc(folder: &Path) {
    heading("merc");
    for (process, file) in [("Spec", "spec.aut"), ("Quiet", "design.aut")] {
        run(
            folder,
            TCSP,
            &[
                "export",
                problem(folder, "cycler.csp", "16"),
                process,
                "--to",
                "aut",
                "-o",
                file,
                "--memory",
                "8G",
            ],
        );
    }
    for (model, only) in [("T", "1"), ("F", "2"), ("FD", "3")] {
        compare(
            folder,
            &format!("scheduler 16, `[{model}=`"),
            &["spec.aut", "design.aut", "--only", only],
            |_| {
                let arguments = [model, "spec.aut", "design.aut", "preprocess"];
                let runs =
                    [3, 4].into_iter().filter_map(|count| time(folder, "merc-refines", &arguments[..count]));
                best(runs.inspect(|measured| assert_eq!(measured.output.trim(), "true")))
            },
        );
    }
}
