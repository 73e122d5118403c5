//! Tests the example program, and each model's designs, as the README does.

use crate::support::{Folder, Ran, TCSP, example_program, models_in, project, seeds};

fn test_lease(folder: &Folder, options: &[&str], program_options: &[&str]) -> Ran {
    let (spec, program) = (project("examples/lease.tcsp"), example_program("lease"));
    folder.run(&[&["test", &spec, "Lease"], options, &["--", &program], program_options].concat())
}

#[test]
fn each_fault_is_found_and_its_saved_trace_fails_again() {
    let faults = [
        "late-expiry",
        "early-expiry",
        "long-lease",
        "slow-grant",
        "late-renewal-lost",
        "denial-renews",
        "stale-timer",
        "anyone-releases",
    ];
    let folder = Folder::with(&[]);
    for (fault, seed) in
        faults.into_iter().flat_map(|fault| seeds(5).map(move |seed| (fault, seed.to_string())))
    {
        let report = test_lease(
            &folder,
            &["--seed", &seed, "--steps", "1000", "--format", "json"],
            &["--fault", fault],
        )
        .json();
        assert_eq!(report["verdict"], "fail", "{fault}, seed {seed}");
        let again = folder
            .run(&[
                "monitor",
                &project("examples/lease.tcsp"),
                "Lease",
                &format!("tcsp-{seed}.trace"),
                "--format",
                "json",
            ])
            .json();
        assert_eq!((&again["verdict"], &again["reason"]), (&report["verdict"], &report["reason"]));
    }
}

#[test]
fn a_failure_names_the_bound_and_what_came() {
    let run = |fault| test_lease(&Folder::with(&[]), &["--seed", "1"], &["--fault", fault]);
    run("slow-grant").expect(
        1,
        &["between 0 and 200 ms after `acquire.", "at 250 ms", "seed 1", "trace saved to tcsp-1.trace"],
    );
    run("late-expiry").expect(1, &["exactly 2 s after", "at 2.001 s"]);
}

#[test]
fn the_right_program_passes_a_hundred_seeds() {
    let folder = Folder::with(&[]);
    for seed in seeds(100) {
        test_lease(&folder, &["--seed", &seed.to_string()], &[]).expect(0, &["1000 steps"]);
    }
}

#[test]
fn a_seed_decides_the_run() {
    let folder = Folder::with(&[]);
    let traces = ["7", "7", "8"].map(|seed| {
        test_lease(&folder, &["--seed", seed, "--save", "run.trace"], &[]).expect(0, &[]);
        folder.read("run.trace").lines().skip(1).collect::<String>()
    });
    assert!(traces[0] == traces[1] && traces[0] != traces[2]);
}

/// The latency is generous because the other tests keep the machine busy.
#[test]
fn on_the_real_clock_only_the_fault_fails() {
    let (folder, spec) = (Folder::with(&[]), project("examples/lease.tcsp"));
    let options = ["--latency", "120ms", "--seed", "1", "--save", "run.trace"];
    test_lease(&folder, &[&options[..], &["--steps", "12"]].concat(), &["--clock", "real"]).expect(0, &[]);
    folder.run(&["monitor", &spec, "Lease", "run.trace"]).expect(0, &[]);
    test_lease(&folder, &options, &["--clock", "real", "--fault", "long-lease"])
        .expect(1, &["expected `expired."]);
    folder.run(&["monitor", &spec, "Lease", "run.trace"]).expect(1, &["expected `expired."]);
}

#[test]
fn testing_tells_each_right_design_from_the_wrong_one() {
    let folder = Folder::with(&[]);
    for (path, _) in models_in("models").iter().filter(|(_, text)| text.contains("[IOCO=")) {
        for seed in seeds(3).map(|seed| seed.to_string()) {
            for (design, status) in [("Right", 0), ("Wrong", 1)] {
                let ran = folder.run(&["test", path, "Spec", "--against", design, "--seed", &seed]);
                assert_eq!(ran.status, status, "{path}, {design}, seed {seed}: {ran:?}");
            }
        }
        folder
            .run(&["test", path, "Spec", "--steps", "200", "--", TCSP, "serve", path, "Right"])
            .expect(0, &[]);
    }
}
