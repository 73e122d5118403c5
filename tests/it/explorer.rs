//! `tcsp explore`, from a pipe.

use crate::support::{Folder, Ran, project};

fn explore(folder: &Folder, arguments: &[&str], commands: &str) -> Ran {
    folder.write("commands", commands);
    let input = std::fs::File::open(folder.path("commands")).expect("it was written");
    Ran::of(folder.command(&[&["explore"], arguments].concat()).stdin(input))
}

fn last_view(ran: &Ran) -> String {
    let view = ran.stdout.rsplit("\nat ").next().unwrap_or_default();
    view.split_whitespace().take_while(|word| *word != ">").collect::<Vec<_>>().join(" ")
}

#[test]
fn steps_are_taken_undone_saved_and_loaded() {
    let (folder, lease) = (Folder::with(&[]), project("examples/lease.tcsp"));
    let commands = "\u{feff}acquire.1\r\nwait 50ms\r\n\r\nwait 50ms -- twice\r\ngranted.1\r\n7\r\nundo\r\n1.1 renew.1\r\nwait 0.5\r\nsave 'a run'\r\n";
    let first = explore(&folder, &[&lease, "Lease"], commands).expect(0, &["at 2.1 s:"]);
    assert_eq!(folder.read("a run"), "0 acquire.1\n0.1 granted.1\n1.1 renew.1\n1.6 @end\n");
    assert!(last_view(&first).ends_with("7 ! expired.1 in 1.5 s at most 1.5 s can pass"), "{first:?}");
    assert_eq!(
        last_view(&explore(&folder, &[&lease, "Lease"], "acquire.2\nload a\\ run\n")),
        last_view(&first)
    );
    folder.run(&["monitor", &lease, "Lease", "a run"]).expect(0, &[]);
}

#[test]
fn an_impossible_step_changes_nothing() {
    let (folder, lease) = (
        Folder::with(&[("late", "0 acquire.1\n0.1 granted.1\n2.2 expired.1\n")]),
        project("examples/lease.tcsp"),
    );
    let ran = explore(&folder, &[&lease, "Lease"], "acquire.1\nwait 1s\ngranted.2\ngranted.1\ntrace\n");
    assert!(
        ran.expect(1, &["nothing by 1 s", "got `granted.2`"]).stdout.ends_with("0 acquire.1\n0 granted.1\n")
    );
    explore(&folder, &[&lease, "Lease", "--trace", "late"], "")
        .expect(1, &["not possible at `2.2 expired.1`", "at 100 ms:"]);
    explore(
        &folder,
        &[&lease, "Lease"],
        "undoo\n99\n1 renew.1\n0 renew.1\nwait soon\neval 1 / 0\neval card(Client) * 1.5\n",
    )
    .expect(
        2,
        &[
            "line 1: `undoo`",
            "a command `undo`",
            "no event 99",
            "line 4: the time 0 has passed",
            "after `wait`",
            "eval:1",
            "\n3\n",
        ],
    );
}

#[test]
fn choices_requirements_and_wide_channels_are_shown() {
    let model =
        "include \"requirements\"\ninput channel reset, other\ninput channel put : Int\noutput channel got
        Either = reset -> STOP |~| (reset -> STOP [] other -> STOP)
        Both = ALL(Reply({reset}, {got}, 1s, 5s), Separation({reset}, {got}, 2s))
        Wide = put?x -> if x > 5 then got -> SKIP else STOP\n";
    let folder = Folder::with(&[("m.tcsp", model)]);
    for (process, commands, view) in [
        ("Either", "show\n", "0: 1 ? reset now or later 2 ? other now or later; it may be refused"),
        ("Either", "reset\n", "0: nothing more can happen"),
        ("Both", "reset\n", "0: 1 ? reset now, up to 5 s 2 ! got in 2 s, up to 5 s at most 5 s can pass"),
        ("Wide", "put.9\n:reset\n", "0: 1 ? put?_ now or later"),
        ("Wide", "put.9\n1\n", "0: 1 @done now time cannot pass"),
    ] {
        assert_eq!(last_view(&explore(&folder, &["m.tcsp", process], commands).expect(0, &[])), view);
    }
}

#[test]
fn a_trace_of_a_real_clock_loads() {
    let trace = "0..0.02 @start\n0.1..0.12 set\n0.39..0.41 ring\n0.5..0.52 set\n0.6 @end\n";
    let ran = explore(
        &Folder::with(&[("t", trace)]),
        &[&project("examples/adapters/alarm.tcsp"), "Alarm"],
        "load t\n",
    );
    assert!(last_view(&ran.expect(0, &[])).contains("3 ! ring in 200 ms, up to 270 ms"));
}
