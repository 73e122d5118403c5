//! Long runs, stalls, and the examples that test real programs.

use crate::support::{Folder, Ran, TCSP, project};

const MODEL: &str = "input channel ping\noutput channel pong, noise
Spec = ping ->[0, 50ms] pong -> Spec
Moody = ping -> (pong -> Moody |~| WAIT(1) ; pong -> Moody |~| noise -> Moody)
Noisy = ping -> noise ->[10ms] noise -> pong -> Noisy
Slow = ping ->[700ms] pong -> Slow
Mute = ping -> STOP
";

fn test(arguments: &[&str]) -> (Folder, Ran) {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    let ran = folder.run(&[&["test", "m.tcsp", "Spec", "--seed", "1", "--no-shrink"], arguments].concat());
    (folder, ran)
}

#[test]
fn a_run_that_keeps_going_groups_its_failures() {
    let (folder, ran) = test(&["--against", "Moody", "--keep-going", "--junit", "r.xml", "--format", "json"]);
    let report = ran.expect(1, &[]).json();
    let kinds = report["failures"].as_array().expect("a list");
    assert!((2..=3).contains(&kinds.len()) && kinds[0]["count"].as_u64() > Some(20), "{kinds:?}");
    assert!(report["steps"].as_u64() >= Some(1000) && report["reason"] == kinds[0]["reason"]);
    assert!(folder.read("r.xml").contains("<failure message=\"expected `pong`"));
    folder.run(&["monitor", "m.tcsp", "Spec", "tcsp-1.trace"]).expect(1, &[]);
}

#[test]
fn ignored_outputs_and_erased_times_are_not_judged() {
    test(&["--against", "Noisy"]).1.expect(1, &["got `noise`"]);
    test(&["--against", "Noisy", "--ignore-others"]).1.expect(0, &["ignored events"]);
    test(&["--against", "Slow", "--untimed"]).1.expect(0, &[]);
    test(&["--against", "Slow", "--untimed", "--quiescence", "300ms"]).1.expect(1, &[]);
    test(&["--against", "Mute", "--untimed"]).1.expect(1, &["expected `pong`"]);
}

/// The adapter freezes the tester, its own parent, while it is late with its first answer.
#[test]
fn a_miss_that_a_stall_explains_is_inconclusive() {
    let script = |pause: &str| {
        format!(
            "echo @ready; while read -r line; do [ -e once ] || {{ : > once; {pause}; }}; echo pong; done"
        )
    };
    let run = |pause| test(&["--steps", "12", "--latency", "40ms", "--", "sh", "-c", &script(pause)]).1;
    run("kill -STOP $PPID; sleep 0.8; kill -CONT $PPID")
        .expect(3, &["the tester was kept from running for", "1 stall", "too large to see"]);
    run("sleep 3").expect(1, &["expected `pong`"]);
}

#[test]
fn a_refusal_is_never_laid_on_an_earlier_input_of_the_same_name() {
    let folder = Folder::with(&[("m.tcsp", "input channel a, b\nOnce = a -> RUN({b})\n")]);
    for seed in ["1", "2", "3"] {
        let options = ["--relation", "tfo", "--latency", "100ms", "--steps", "12", "--seed", seed];
        let served = ["--", TCSP, "serve", "m.tcsp", "Once", "--clock", "real"];
        assert_conforms(folder.run(&[&["test", "m.tcsp", "Once"], &options[..], &served].concat()));
    }
}

fn example(model: &str, spec: &str, options: &[&str]) -> Ran {
    let model = project(&format!("examples/{model}.tcsp"));
    Folder::with(&[]).run(&[&["test", &model, spec, "--seed", "1", "--no-shrink"], options].concat())
}

fn server(model: &str, spec: &str, adapter: &str, options: &[&str]) -> Ran {
    let adapter = project(&format!("examples/servers/{adapter}.toml"));
    example(&format!("servers/{model}"), spec, &[&["--adapter", &adapter], options].concat())
}

#[track_caller]
fn assert_conforms(ran: Ran) {
    assert!(ran.status == 0 || ran.was_stalled(), "{ran:?}");
}

#[test]
#[ignore = "needs redis-server; .ci/run runs it"]
fn redis_expires_keys_on_time() {
    assert_conforms(server("redis", "Expiry", "redis", &[]));
    server("redis", "Expiry", "redis", &["--set", "ttl=500"])
        .expect(1, &["expected `expired` between 399 ms and 452 ms after `set`; got `expired` at"]);
    let generous = ["--ignore", "expired", "--latency", "150ms"];
    assert_conforms(server("redis", "Lookup", "redis", &[&generous[..], &["--steps", "30"]].concat()));
    server("redis", "Lookup", "redis", &[&generous[..], &["--set", "ttl=500", "--steps", "400"]].concat())
        .expect(1, &["got `hit`"]);
}

#[test]
#[ignore = "needs nginx; .ci/run runs it"]
fn nginx_keeps_its_timeouts() {
    assert_conforms(server("nginx", "KeepAlive", "nginx-keepalive", &[]));
    server("nginx", "KeepAlive", "nginx-keepalive", &["--set", "timeout=300ms"])
        .expect(1, &["between 398 ms and 452 ms after `ok`; got `closed` at"]);
    server("nginx", "KeepAlive", "nginx-keepalive", &["--set", "timeout=500ms"])
        .expect(1, &["; got `closed` at"]);
    assert_conforms(server("nginx", "Limit", "nginx-limit", &[]));
    server("nginx", "Limit", "nginx-limit", &["--set", "rate=3r/s", "--steps", "400"])
        .expect(1, &["got `limited`"]);
}

#[test]
#[ignore = "needs mosquitto 2.0.11; .ci/run runs it"]
fn mosquitto_misses_its_keep_alive() {
    server("mosquitto", "Broker", "mosquitto", &[])
        .expect(1, &["expected `closed` between 2.99 s and 3.1 s"]);
}

#[test]
#[ignore = "needs python3, bash and cc; .ci/run runs it"]
fn the_example_adapters_conform() {
    let (folder, source) = (Folder::with(&[]), |name| project(&format!("examples/adapters/alarm.{name}")));
    let built = folder.path("alarm").display().to_string();
    Ran::of(std::process::Command::new("cc").args([
        "-Wall",
        "-Wextra",
        "-Werror",
        "-o",
        &built,
        &source("c"),
    ]))
    .expect(0, &[]);
    example("adapters/alarm", "Alarm", &["--", &built]).expect(0, &[]);
    for script in ["py", "sh"] {
        assert_conforms(example("adapters/alarm", "Alarm", &["--steps", "40", "--", &source(script)]));
    }
}

#[test]
fn a_run_waits_for_the_second_output_that_is_owed() {
    let model =
        "input channel ask\noutput channel ack, reply\nSpec = ask ->[0, 1s] ack ->[0, 200ms] reply -> Spec\n";
    let adapter = "echo @ready; while read -r _; do echo ack; done";
    let ran = Folder::with(&[("m.tcsp", model)]).run(&[
        "test",
        "m.tcsp",
        "Spec",
        "--steps",
        "1",
        "--seed",
        "1",
        "--no-shrink",
        "--",
        "sh",
        "-c",
        adapter,
    ]);
    assert!(ran.was_stalled() || ran.stdout.starts_with("fail: expected `reply`"), "{ran:?}");
}

#[test]
fn a_mapped_system_may_exit_once_it_is_done() {
    let adapter = "transport = 'stdio'\nstart = ['sh', '-c', 'read x; echo bye']
        [[input]]\nevent = 'quit'\nsend = 'quit'\n[[output]]\nevent = '@done'\nmatch = 'bye'\n";
    let folder =
        Folder::with(&[("m.tcsp", "input channel quit\nSpec = quit ->[0, 2s] SKIP\n"), ("a.toml", adapter)]);
    assert_conforms(folder.run(&[
        "test",
        "m.tcsp",
        "Spec",
        "--adapter",
        "a.toml",
        "--steps",
        "4",
        "--seed",
        "1",
    ]));
}

#[test]
fn a_run_that_never_starts_keeps_the_old_trace() {
    let folder = Folder::with(&[("m.tcsp", MODEL), ("old.trace", "0 ping\n")]);
    folder.run(&["test", "m.tcsp", "Spec", "--save", "old.trace", "--", "./missing"]).expect(2, &[]);
    assert_eq!(folder.read("old.trace"), "0 ping\n");
}
