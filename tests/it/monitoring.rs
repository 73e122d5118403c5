//! `tcsp monitor`, on the trace format.

use crate::support::Folder;
use std::io::Write;
use std::process::Stdio;

const MODEL: &str = "include \"requirements\"
input channel req : {1..3}\noutput channel resp : {1..3}
input channel put : Int.Seq(Char).Set({1, 2})\ninput channel press, release\noutput channel short, long
Spec = req?n ->[1, 2] resp.n -> Spec
Quick = req?n -> resp.n -> Quick
Store = put?_ -> Store
Both = ALL(Reply({| req |}, {| resp |}, 0, 2), MinSeparation({| resp |}, 5))
Button = press -> release@u -> (if u < 1 then short -> Button else long -> Button)
Echo = press -> release@u ->[2 * u] long -> Echo
Poll = WAIT(1ms, 2ms) ; Poll
";

#[track_caller]
fn assert_judged(spec: &str, options: &[&str], log: &str, status: i32, fragments: &[&str]) {
    Folder::with(&[("m.tcsp", MODEL), ("log", log)])
        .run(&[&["monitor", "m.tcsp", spec, "log"], options].concat())
        .expect(status, fragments);
}

#[test]
fn exact_times_are_judged_exactly() {
    assert_judged("Spec", &[], "0 req.1\n1 resp.1\n4/3 req.2\n10/3 resp.2\n99 @end\n", 0, &["4 steps"]);
    assert_judged("Spec", &[], "0 req.1\n2 @end\n", 0, &[]);
    assert_judged(
        "Spec",
        &[],
        "0 req.1\n2.000000001 @end\n",
        1,
        &["expected `resp.1` between 1 s and 2 s after `req.1`; nothing by 2.000000001 s"],
    );
    assert_judged("Spec", &[], "0 req.1\n\n0.5 resp.1\n", 1, &["got `resp.1` at 500 ms", "line 3"]);
    assert_judged("Spec", &[], "0 req.1\n1 resp.9\n", 1, &["outside the channel"]);
    assert_judged("Spec", &[], "0 req.1\n0.5 req.2\n9 resp.3\n", 3, &["`req.2` on line 2 is not specified"]);
    assert_judged("Spec", &["--relation", "tfo"], "0 req.1\n0.5 req.2\n", 1, &[]);
    assert_judged("Spec", &["--relation", "tt"], "0 req.1\n50 resp.1\n", 0, &[]);
    assert_judged("Spec", &[], "1798884000.25 req.1\n1798884001.250000001 resp.1\n", 0, &[]);
    assert_judged("Poll", &[], "86400 @end\n", 0, &[]);
    assert_judged(
        "Store",
        &[],
        "0 put.-3.\"a -- b\".{1, 2} -- the first\n1 put.5.\"\".{}\n",
        0,
        &["2 steps"],
    );
}

#[test]
fn a_refusal_counts_only_if_time_passes() {
    assert_judged("Spec", &[], "1 @refused {req.3}\n", 0, &[]);
    assert_judged("Spec", &[], "1 @refused {req.3}\n1 req.1\n2 resp.1\n", 0, &[]);
    assert_judged("Spec", &[], "1 @refused {req.3}\n2 @end\n", 1, &["`req.3`", "refused"]);
    assert_judged("Spec", &[], "0 req.1\n0 @refused {req.3} until 2\n2 resp.1\n3 @end\n", 0, &[]);
    assert_judged("Spec", &[], "0 req.1\n0 @refused {req.3} until 7/2\n2 resp.1\n", 1, &[]);
}

#[test]
fn doubtful_times_fail_only_if_no_choice_fits() {
    assert_judged("Spec", &[], "0..0.5 req.1\n2.5 resp.1\n", 0, &[]);
    assert_judged("Spec", &[], "0..0.5 req.1\n2.6..3 resp.1\n", 1, &[]);
    assert_judged("Quick", &[], "1 resp.1\n0.5..1.5 req.1\n", 0, &[]);
    assert_judged("Quick", &[], "1 resp.1\n1 req.1\n", 1, &[]);
    assert_judged("Spec", &["--latency", "0.1"], "0 req.1\n2.2 resp.1\n", 0, &[]);
    assert_judged("Spec", &["--latency", "0.1"], "0 req.1\n2.21 resp.1\n", 1, &[]);
    assert_judged("Spec", &["--latency", "0.1"], "0 req.1\n0.99 resp.1\n", 1, &[]);
}

#[test]
fn a_failure_names_its_requirement() {
    assert_judged("Both", &[], "0 req.1\n1 resp.1\n1 press\n5 req.2\n6 resp.2\n", 0, &[]);
    assert_judged(
        "Both",
        &[],
        "0 req.1\n1 resp.1\n4 req.2\n5 resp.2\n",
        1,
        &["requirement `MinSeparation({| resp |}, 5)`"],
    );
}

#[test]
fn measured_times_are_computed_when_known_and_never_guessed() {
    assert_judged("Button", &[], "0 press\n0.999 release\n0.999 short\n2 press\n3 release\n3 long\n", 0, &[]);
    assert_judged("Button", &["--latency", "0.1"], "0 press\n0.95 release\n1.05 long\n", 0, &[]);
    assert_judged("Button", &["--latency", "0.1"], "0 press\n0.8 release\n0.85 long\n", 1, &[]);
    assert_judged("Echo", &[], "0 press\n1/3 release\n1 long\n", 0, &[]);
    assert_judged("Echo", &[], "0 press\n1/3 release\n1.01 long\n", 1, &["exactly 2/3 s"]);
    assert_judged("Echo", &["--latency", "0.1"], "0 press\n1/3 release\n1 long\n", 3, &["not known exactly"]);
}

#[test]
fn a_bad_line_is_named() {
    for (log, message) in [
        ("0 req.1\nsoon resp.1\n", "log:2: `soon` is not a time"),
        ("0 rqe.1\n", "did you mean `req`?"),
        ("0 req.9\n", "log:1: `req.9` is outside"),
        ("5 req.1\n4 resp.1\n", "log:2: the time 4 is before 5"),
        ("2..1 req.1\n", "ends before it starts"),
        ("1 @end\n2 req.1\n", "log:2: this line comes after `@end`"),
        ("1\n", "expected an event"),
        ("1 @refused {req}\n", "not a set of the model's events"),
    ] {
        assert_judged("Spec", &[], log, 2, &[message]);
    }
}

#[test]
fn a_log_reads_alike_however_it_was_saved() {
    let log = "-- a run\n0\treq.1\n\n  1.50   resp.1  \n3e0 req.2\n3500ms resp.2";
    let utf16: Vec<u8> = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [log.replace('\n', "\r\n"), log.replace('\n', "\r"), format!("\u{feff}{log}")]
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16])
    {
        let folder = Folder::with(&[("m.tcsp", MODEL)]);
        folder.write("log", bytes);
        folder.run(&["monitor", "m.tcsp", "Spec", "log"]).expect(1, &["got `resp.2` at 500 ms", "line 6"]);
    }
}

#[test]
fn a_stream_fails_without_waiting_for_its_end() {
    let folder = Folder::with(&[("m.tcsp", MODEL)]);
    let mut monitor = folder
        .command(&["monitor", "m.tcsp", "Spec", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .expect("it starts");
    let mut stream = monitor.stdin.take().expect("it is piped");
    stream.write_all(b"0 req.1\n0.5 resp.1\n").expect("it reads");
    assert_eq!(monitor.wait().expect("it ends").code(), Some(1));
}
