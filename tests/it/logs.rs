//! `tcsp monitor` on logs as real systems write them.

use crate::support::{Folder, Ran};

const MODEL: &str = "input channel req : {0..9}\noutput channel resp : {0..9}\noutput channel tick, a, b
input channel login : {\"ann\", \"7\", \"a.b\"}
Spec = req?x ->[0, 1] resp.x -> Spec
Once = req?x ->[0, 1] resp.x -> SKIP
Names = login?_ -> Names
Pair = req.0 ->[0, 1] a ->[0, 1] b -> Pair
Waiting = req.0 -> WAIT(3) ; a -> Waiting
";

fn monitor(spec: &str, name: &str, log: &str, options: &[&str]) -> Ran {
    Folder::with(&[("m.tcsp", MODEL), (name, log)])
        .run(&[&["monitor", "m.tcsp", spec, name], options].concat())
}

#[test]
fn a_table_gives_one_verdict_however_it_was_saved() {
    let (right, late) =
        (["2025-03-01T10:00:00.5Z", "2025-03-01T11:00:01.5+01:00"], ["1740823200.5", "1740823201.500000001"]);
    for (stamps, status) in [(right, 0), (["2025-03-01 10:00:00", "2025-03-01 10:00:01.001"], 1), (late, 1)] {
        let [asked, answered] = stamps;
        for (log, line) in [
            (format!("time,event\n{asked},req.1\n{answered},resp.1"), 3),
            (
                format!(
                    "\u{feff}Export\r\n\r\nEvent;Note;TIME\r\nreq.1;\"a;\r\nb\";{asked}\r\n;;\r\n\r\n resp.1 ;;{answered}\r\n"
                ),
                8,
            ),
            (format!("time\tevent\r{asked}\treq.1\r{answered}\tresp.1\r"), 3),
        ] {
            let report = monitor("Spec", "log.CSV", &log, &["--format", "json"]).expect(status, &[]).json();
            assert!(status == 0 || report["line"] == line, "{log}\n{report}");
        }
    }
}

#[test]
fn json_lines_keep_every_digit_and_reach_into_objects() {
    let log = |last| {
        format!(
            "{{\"t\":1740823200000000000,\"e\":{{\"kind\":\"req\",\"id\":3}}}}\n\n{{\"e\":{{\"id\":3,\"kind\":\"r\\u0065sp\"}},\"t\":{last}}}\n"
        )
    };
    let options = ["--time", "t", "--time-unit", "ns", "--event", "{e.kind}.{e.id}"];
    monitor("Spec", "l.jsonl", &log("1740823201000000000"), &options).expect(0, &["2 steps"]);
    monitor("Spec", "l.jsonl", &log("1740823201000000001"), &options).expect(1, &["at line 3"]);
}

#[test]
fn a_cell_is_one_field_whatever_it_holds() {
    monitor("Names", "l.csv", "time,who\n1,ann\n2,a.b\n", &["--event", "login.{who}"])
        .expect(0, &["2 steps"]);
    monitor("Names", "l.csv", "time,who\n1,7\n", &["--event", "login.\"{who}\""]).expect(0, &["1 step"]);
}

#[test]
fn a_broken_table_is_an_error_with_its_line() {
    for (name, log, message) in [
        ("l.csv", "when,event\n1,req.1\n", "l.csv:1: there is no column `time`"),
        ("l.csv", "time,what\n1,req.1\n", "there is no column `event` among time, what"),
        ("l.csv", "time,event\n01/02/2025 10:00,req.1\n", "l.csv:2: `01/02/2025 10:00` is not a time"),
        ("l.csv", "time,event\n1740823200000,req.1\n", "--time-unit"),
        ("l.csv", "time,event\n1,5,req.1\n", "l.csv:2: this row has 3 cells"),
        (
            "l.csv",
            "time,event,note\n1,req.1,\"oops\n9,resp.1,\n",
            "l.csv:2: a quote in this row is never closed",
        ),
        ("l.csv", "time,event\n2,req.1\n1,resp.1\n", "l.csv:3: the time 1 is before 2"),
        ("l.jsonl", "{\"time\":1,\"event\":\"req.1\"}\n{\"time\":2}", "l.jsonl:2: this row has no `event`"),
        ("l.jsonl", "[1]", "l.jsonl:1: this line is not one JSON object"),
    ] {
        monitor("Spec", name, log, &[]).expect(2, &[message]);
    }
}

#[test]
fn each_key_has_its_own_instance() {
    let log = "time,event,user\n1,req.1,ann\n1.2,req.2,bob\n1.5,resp.1,ann\n";
    let run = |spec, rest| monitor(spec, "l.csv", &format!("{log}{rest}"), &["--key", "user"]);
    run("Spec", "2,resp.2,bob\n").expect(0, &["4 steps"]);
    run("Spec", "2.3,req.1,ann\n").expect(1, &["for the key `bob`: expected `resp.2`", "nothing by 1.1 s"]);
    run("Spec", "2,resp.2,ann\n").expect(1, &["for the key `ann`", "at line 5"]);
    run("Once", "1.5,@done,ann\n1.6,req.3,ann\n").expect(0, &["5 steps"]);
}

#[test]
fn keys_that_are_back_at_the_start_take_no_memory() {
    let rows: String =
        (0..40_000).map(|user| format!("{user},req.1,{user}\n{user}.5,resp.1,{user}\n")).collect();
    monitor("Spec", "l.csv", &format!("time,event,user\n{rows}"), &["--key", "user", "--memory", "30M"])
        .expect(0, &["80000 steps"]);
}

#[test]
fn ignored_events_are_counted_and_show_that_time_passes() {
    let log = "0 boot\n1 req.1\n1.5 tick\n2 resp.1\n";
    monitor("Spec", "l", log, &["--ignore-others"]).expect(0, &["2 ignored events"]);
    monitor("Spec", "l", log, &["--ignore", "boot,tick"]).expect(0, &["2 ignored events"]);
    monitor("Spec", "l", log, &["--ignore", "boot"]).expect(1, &["got `tick`"]);
    monitor("Spec", "l", log, &["--ignore", "resp"]).expect(2, &["which the specification is about"]);
    monitor("Spec", "l", "1 req.1\n2.5 tick\n", &["--ignore-others"]).expect(1, &["nothing by 1.5 s"]);
    monitor("Spec", "l", "1 tick\n", &["--ignore-others"]).expect(3, &["was passed over"]);
}

#[test]
fn a_log_can_be_joined_midway() {
    let log = "5 resp.4\n6 req.1\n6.5 resp.1\n";
    monitor("Spec", "l", log, &[]).expect(1, &[]);
    monitor("Spec", "l", log, &["--start-at", "req"]).expect(0, &["2 steps (1 ignored event)"]);
    monitor("Spec", "l", log, &["--start-at", "req.2"]).expect(3, &[]);
}

#[test]
fn order_is_kept_only_within_a_connection() {
    monitor("Pair", "l", "0 req.0\n0.1..0.3 b\n0.2..0.4 a\n", &[]).expect(1, &[]);
    monitor("Pair", "l", "0 req.0\n0.1..0.3 @via 7 b\n0.2..0.4 a\n", &[]).expect(0, &[]);
    monitor("Pair", "l", "0 req.0\n0.1..0.19 @via 7 b\n0.2..0.4 a\n1 @end", &[]).expect(1, &[]);
    for log in ["0 req.0\n0.51 a\n0.5 b\n", "0 req.0\n0.51 b\n0.5 a\n"] {
        monitor("Pair", "l", log, &["--latency", "20ms"]).expect(0, &[]);
    }
}

#[test]
fn a_channel_can_have_its_own_latency() {
    let run = |latency| monitor("Spec", "l", "0 req.1\n1.3 resp.1\n", &["--latency", latency]);
    run("10ms,resp=290ms").expect(0, &[]);
    run("10ms,resp=289ms").expect(1, &[]);
    run("10ms,tick=1s").expect(1, &[]);
    run("rsp=1s").expect(2, &["did you mean `resp`"]);
}

#[test]
fn untimed_judging_needs_only_order_and_no_quiescence() {
    let run = |log| monitor("Pair", "l", log, &["--untimed", "--quiescence", "5"]);
    run("0 req.0\n4 a\n8 b\n100 @end").expect(0, &[]);
    monitor("Waiting", "l", "0 req.0\n0.1 a\n", &["--untimed"]).expect(0, &[]);
    run("0 req.0\n4 b\n").expect(1, &[]);
    run("0 req.0\n4 a\n100 @end").expect(1, &["expected `b`"]);
}

#[test]
fn a_last_cell_may_end_in_a_line_break() {
    monitor("Spec", "l.csv", "time,event,note\n0,req.1,\"x\n\"\n", &[]).expect(0, &[]);
    monitor("Spec", "l.csv", "time,event,note\n0,req.1,\"x\n", &[]).expect(2, &["l.csv:2", "never closed"]);
}

#[test]
fn a_line_reaches_back_over_the_end_of_a_batch() {
    for padding in (1 << 16) - 24..1 << 16 {
        let log = format!("{}\n1 resp.1\n0.9..1.1 req.1\n", "-".repeat(padding));
        monitor("Spec", "l", &log, &[]).expect(0, &["2 steps"]);
    }
}
