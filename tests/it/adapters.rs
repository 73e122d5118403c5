//! The line protocol, from both ends, with shell scripts as adapters.

use crate::support::{Folder, Ran, TCSP};
use std::io::Write;
use std::process::Stdio;

const MODEL: &str = "include \"requirements\"
input channel ping, other\noutput channel pong : {0..1}
input channel put : Int\noutput channel got : Int
Spec = ping ->[0, 1] pong.0 -> Spec
Chatty = ANY({| pong |})
Once = ping -> pong.0 -> SKIP
Keen = Spec [] other -> Keen
Total(n) = put?k ->[0, 1] got!(n + k) -> Total(n + k)
Capped(n) = put?k -> got!(if k == 100 then n else n + k) -> Capped(n + k)
Thirds = ping ->[1/3] pong.0 -> Thirds
";

/// Answers each `ping` with `$reply` at once.
const VIRTUAL: &str = "echo '@ready virtual'; due=
while read -r line; do case $line in
  @wait*) if [ -n \"$due\" ]; then echo \"@after 0 $reply\"; due=; else echo @idle; fi ;;
  *) due=1; echo @ok ;;
esac; done";

fn test(spec: &str, options: &[&str], script: &str) -> (Folder, Ran) {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    let ran = folder.run(
        &[&["test", "m.tcsp", spec, "--steps", "20", "--seed", "5"], options, &["--", "sh", "-c", script]]
            .concat(),
    );
    (folder, ran)
}

fn replying(reply: &str) -> Ran {
    test("Spec", &[], &format!("reply='{reply}'; {VIRTUAL}")).1
}

#[test]
fn a_shell_script_is_an_adapter() {
    replying("pong.0").expect(0, &["20 steps"]);
    replying("pong.0 -- a comment\r\n").expect(0, &[]);
    replying("pong.1").expect(1, &["expected `pong.0` between 0 and 1 s after `ping`; got `pong.1`"]);
    replying("pong.7").expect(1, &["`pong.7` is outside the channel `pong`"]);
    replying("@done").expect(1, &["got `@done`"]);
    test("Spec", &["--latency", "200ms"], "echo @ready; while read -r line; do echo pong.0; done")
        .1
        .expect(0, &[]);
    test("Spec", &[], "test \"$TCSP_SEED\" = 5 && echo '@error seeded'")
        .1
        .expect(2, &["reports an error: seeded"]);
}

#[test]
fn nonsense_is_an_error_that_quotes_the_line() {
    replying("pnog.0").expect(2, &["`pnog.0`", "did you mean `pong`?"]);
    replying("ping").expect(2, &["which is an input"]);
    replying("\u{1b}[2J").expect(2, &[]).stderr.chars().for_each(|letter| assert_ne!(letter, '\u{1b}'));
    for (script, quoted) in [
        ("echo Starting up; cat", "`Starting up`"),
        ("echo '@ready virtual'; read -r line; echo @ok; cat", "`@ok`"),
        ("echo '@ready virtual'; read -r line; echo '@after 99999 pong.0'; cat", "a time within"),
        ("echo '@ready virtual'; read -r line; echo '@after -1 pong.0'; cat", "`@after -1 pong.0`"),
        ("echo @ready; echo @idle; cat", "`@idle`"),
        ("echo '@ready virtual'; yes @idle", "`@idle`"),
    ] {
        test("Spec", &[], script).1.expect(2, &[quoted]);
    }
}

#[test]
fn an_exit_is_a_failure_once_ready() {
    test("Spec", &[], "exit 3").1.expect(2, &["before it wrote `@ready`"]);
    test("Spec", &[], "echo '@ready virtual'; echo broken >&2; exit 3")
        .1
        .expect(1, &["exited (exit status: 3)", "broken"]);
    test("Chatty", &[], "echo @ready; exit 0").1.expect(1, &["without `@done`"]);
    test("Chatty", &[], "echo @ready; sleep 60 & exit 0").1.expect(1, &["without `@done`"]);
    Folder::with(&[("m.tcsp", MODEL)])
        .run(&["test", "m.tcsp", "Spec", "--", "./absent"])
        .expect(2, &["cannot start `./absent`"]);
}

#[test]
fn after_done_the_system_is_started_again() {
    let script = "echo @ready; read -r line || exit; echo pong.0; echo @done";
    test("Once", &["--latency", "200ms", "--duration", "2"], script).1.expect(0, &["reset"]);
}

#[test]
fn a_flood_never_passes() {
    test("Chatty", &[], "echo @ready; yes pong.0").1.expect(2, &["floods"]);
    test("Chatty", &[], "echo '@ready virtual'; while read -r line; do echo '@after 0 pong.0'; done")
        .1
        .expect(2, &["floods"]);
    test("Spec", &[], "echo '@ready virtual'; yes | tr -d '\\n'").1.expect(2, &["longer than"]);
    test("Spec", &["--adapter-timeout", "300ms"], "echo '@ready virtual'; yes ''")
        .1
        .expect(2, &["no answer"]);
}

fn assert_gone(folder: &Folder) {
    let mut system = sysinfo::System::new();
    system.refresh_processes(sysinfo::ProcessesToUpdate::All, true);
    assert!(system.process(sysinfo::Pid::from_u32(std::process::id())).is_some());
    for pid in folder.read("pids").split_whitespace() {
        let status = system.process(pid.parse().expect("a process id")).map(sysinfo::Process::status);
        assert!(
            matches!(status, None | Some(sysinfo::ProcessStatus::Zombie)),
            "process {pid} is still running"
        );
    }
}

const STUBBORN: &str = "trap '' TERM; sleep 60 & echo $$ $! > pids; echo '@ready virtual'; wait";

#[test]
fn a_hung_adapter_is_an_error_and_is_killed_with_its_children() {
    let (folder, ran) = test("Spec", &["--adapter-timeout", "300ms"], STUBBORN);
    ran.expect(2, &["no answer in 300ms", "flush"]);
    assert_gone(&folder);
}

#[test]
fn a_signal_ends_the_adapter_too() {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    let mut tester = folder
        .command(&["test", "m.tcsp", "Spec", "--", "sh", "-c", STUBBORN])
        .stdout(Stdio::null())
        .spawn()
        .expect("it starts");
    while !std::fs::read_to_string(folder.path("pids")).is_ok_and(|pids| pids.ends_with('\n')) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill {}", tester.id())])
        .status()
        .expect("sh runs");
    assert_eq!(tester.wait().expect("it ends").code(), Some(3));
    assert_gone(&folder);
}

#[test]
fn refusals_are_judged_by_the_relation() {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    for (spec, system, relation, status) in [
        ("Keen", "Spec", "ioco", 1),
        ("Spec", "Keen", "ioco", 0),
        ("Spec", "Keen", "tfo", 0),
        ("Keen", "Spec", "tt", 0),
        ("Keen", "Keen", "tfo", 0),
    ] {
        folder
            .run(&["test", "m.tcsp", spec, "--against", system, "--relation", relation, "--seed", "1"])
            .expect(status, &[]);
    }
    folder
        .run(&[
            "test",
            "m.tcsp",
            "ping -> other -> STOP",
            "--against",
            "RUN({ping, other})",
            "--relation",
            "tfo",
            "--seed",
            "1",
        ])
        .expect(1, &[]);
    let served = [
        "--no-shrink",
        "--latency",
        "200ms",
        "--steps",
        "12",
        "--seed",
        "1",
        "--",
        TCSP,
        "serve",
        "m.tcsp",
        "--clock",
        "real",
    ];
    folder
        .run(&[&["test", "m.tcsp", "RUN({ping, other})"], &served[..], &["RUN({ping})"]].concat())
        .expect(1, &["`other`", "refused"]);
    folder
        .run(
            &[
                &["test", "m.tcsp", "ping -> other -> RUN({ping})", "--relation", "tfo"],
                &served[..],
                &["ping -> other -> RUN({ping})"],
            ]
            .concat(),
        )
        .expect(0, &[]);
}

#[test]
fn endless_data_is_sampled_and_matched() {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    folder
        .run(&[
            "test",
            "m.tcsp",
            "Total(0)",
            "--against",
            "Total(0)",
            "--steps",
            "100000",
            "--memory",
            "150M",
        ])
        .expect(0, &[]);
    folder
        .run(&["test", "m.tcsp", "Total(0)", "--against", "Capped(0)", "--seed", "1"])
        .expect(1, &["after `put.100`"]);
}

#[test]
fn a_specification_that_stops_time_is_the_error() {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    folder
        .run(&["test", "m.tcsp", "RUN({| pong |})", "--against", "pong.0 -> STOP"])
        .expect(2, &["can never let time pass"]);
    folder
        .run(&["test", "m.tcsp", "RUN({| pong |})", "--against", "RUN({pong.1})"])
        .expect(2, &["can never let time pass"]);
}

#[test]
fn serve_speaks_the_protocol() {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    let mut server = folder
        .command(&["serve", "m.tcsp", "Thirds"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("it starts");
    let requests =
        "other\nping\r\n\n@wait 0.25 -- not yet\n@wait 1\n@wait 0\nping\n@reset\n@wait 7/2\nwhat\n";
    server.stdin.take().expect("it is piped").write_all(requests.as_bytes()).expect("it reads");
    let output = server.wait_with_output().expect("it ends");
    let ready = "@ready virtual reset exact";
    let expected = format!(
        "{ready}\n@refused other\n@ok\n@idle\n@after 1/12 pong.0\n@idle\n@ok\n{ready}\n@idle\n@error `what` is not an event of the model\n"
    );
    assert_eq!(
        (String::from_utf8_lossy(&output.stdout).as_ref(), output.status.code()),
        (expected.as_str(), Some(2))
    );
}
