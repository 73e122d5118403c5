//! What `--report` puts in a page. `tests/web/` looks at it in a browser.

use crate::support::{Folder, example_program, project};
use serde_json::{Value, json};

const SERVER: &str = "input channel ask\noutput channel reply within 10ms\nchannel never
Spec = ask ->[50ms, 200ms] reply -> Spec [] false & never -> STOP
Slow = ask ->[300ms] reply -> Slow\n";

fn timelines(page: &str) -> Vec<Value> {
    let data = page
        .split("<script type=\"application/json\">")
        .skip(1)
        .filter_map(|rest| rest.split_once("</script>"));
    data.map(|(json, _)| serde_json::from_str(json).expect("it is JSON")).collect()
}

/// The words of the page before its script, with `|` for each tag.
fn words(page: &str) -> String {
    let pieces =
        page.split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).filter(|text| !text.is_empty());
    pieces.collect::<Vec<_>>().join("|")
}

#[track_caller]
fn assert_has(text: &str, fragments: &[&str]) {
    fragments.iter().for_each(|fragment| assert!(text.contains(fragment), "no `{fragment}` in\n{text}"));
}

#[test]
fn a_log_gets_its_windows_margins_and_coverage() {
    let folder = Folder::with(&[
        ("m.tcsp", SERVER),
        ("log", "0 ask\n0.06 reply\n1 ask\n1.205 reply\n2 ask\n2.01 reply\n"),
    ]);
    folder.run(&["monitor", "m.tcsp", "Spec", "log", "--report", "r.html"]).expect(1, &[]);
    let page = folder.read("r.html");
    let timeline = &timelines(&page)[0];
    assert_eq!(timeline["lanes"], json!([["ask", "input"], ["reply", "output"]]));
    let replies = timeline["windows"].as_array().into_iter().flatten().filter(|window| window[0] == 1);
    assert_eq!(
        Value::from_iter(replies.map(|window| json!([window[2], window[4]]))),
        json!([[0.05, 0.21], [1.05, 1.21], [2.05, 2.21]])
    );
    assert_eq!(timeline["violations"], json!([[6, "reply, 40 ms early"]]));
    assert_has(
        &words(&page),
        &[
            "m.tcsp:4|50 ms to 210 ms|3 on |reply|10 ms to 205 ms|40 ms early|5 ms|",
            "events 2/2",
            "tcsp monitor m.tcsp Spec log --report r.html",
        ],
    );
    assert_has(&page, &["title=\"taken: 3\">ask<", "title=\"no run comes here\">never<"]);
}

#[test]
fn only_the_key_that_fails_is_drawn() {
    let log = "time,event,user\n0,ask,a\n0.01,ask,b\n0.1,reply,a\n5,ask,a\n";
    let folder = Folder::with(&[("m.tcsp", SERVER), ("log.csv", log)]);
    folder
        .run(&["monitor", "m.tcsp", "Spec", "log.csv", "--key=user", "--report", "r.html"])
        .expect(1, &["`b`"]);
    let page = folder.read("r.html");
    assert_eq!(timelines(&page)[0]["violations"], json!([[2, "silence, 4.78 s past the deadline"]]));
    assert_has(&page, &["--key=user"]);
}

#[test]
fn each_kind_of_counterexample_is_marked_where_it_goes_wrong() {
    for (claim, violation) in [
        ("Spec [IOCO= Slow", "past the deadline"),
        ("Spec [TF= STOP", "refuses ask"),
        ("Spec [T= ask -> reply -> reply -> STOP", "[[3,\"reply\"]]"),
        ("ask -> STOP :[deadlock free]", "[2,\"it fails here"),
    ] {
        let folder = Folder::with(&[("m.tcsp", SERVER)]);
        folder
            .run(&["check", "m.tcsp", "--assert", claim, "--assert", "Spec [TT= Spec", "--report", "r.html"])
            .expect(1, &[]);
        let page = folder.read("r.html");
        assert_has(&timelines(&page)[0]["violations"].to_string(), &[violation]);
        assert_has(&page, &["2 assertions: 1 passed, 1 failed", "2. Spec [TT= Spec: pass"]);
    }
}

#[test]
fn a_report_changes_nothing_and_its_command_repeats_the_run() {
    let (folder, lease) = (Folder::with(&[]), project("examples/lease.tcsp"));
    let ran = folder
        .run(&[
            "test",
            &lease,
            "Lease",
            "--save",
            "a.trace",
            "--report",
            "r.html",
            "--",
            &example_program("lease"),
        ])
        .expect(0, &[]);
    let words = words(&folder.read("r.html"));
    let covered = ran.stdout.lines().find_map(|line| line.strip_prefix("   covered: ")).expect("it passed");
    assert_has(&words, &[&covered.replace(", ", "|")]);
    let command =
        shlex::split(words.split('|').find(|text| text.starts_with("tcsp test")).expect("it has a command"))
            .expect("it is quoted");
    let again = command[1..].iter().filter(|word| !["--report", "r.html"].contains(&word.as_str()));
    folder
        .run(&again.map(|word| if word == "a.trace" { "b.trace" } else { word }).collect::<Vec<_>>())
        .expect(0, &[]);
    assert_eq!(folder.read("a.trace"), folder.read("b.trace"));
}

#[test]
fn suites_and_mutants_get_pages() {
    let folder = Folder::with(&[("m.tcsp", &SERVER.replace("channel never", "input channel never"))]);
    folder.run(&["gen", "m.tcsp", "Spec", "--goal", "ask -> SKIP", "-o", "s.json"]).expect(0, &[]);
    folder.run(&["run", "s.json", "--against", "Slow", "-j", "2", "--report", "r.html"]).expect(1, &[]);
    assert_has(&words(&folder.read("r.html")), &["1 test: 1 failed", "The whole run", "reply, 90 ms late"]);
    folder.run(&["mutate", "m.tcsp", "Spec", "--suite", "s.json", "--report", "r.html"]).expect(1, &[]);
    let page = folder.read("r.html");
    assert_has(&page, &["survived: m.tcsp:4", "killed by test 1", "class=\"remarked\"", "\">ask</span>"]);
    assert!(timelines(&page).len() > 1);
}

#[test]
fn a_path_that_cannot_be_written_stops_the_run_before_it_starts() {
    let folder = Folder::with(&[("m.tcsp", SERVER)]);
    let ran = folder
        .run(&["test", "m.tcsp", "Spec", "--report", "no/r.html", "--", "touch", "started"])
        .expect(2, &["cannot write no/r.html"]);
    assert!(ran.stdout.is_empty() && !folder.path("started").exists());
}

#[test]
fn a_secret_stays_out_of_the_command() {
    let folder = Folder::with(&[("m.tcsp", SERVER)]);
    folder
        .run(&["test", "m.tcsp", "Spec", "--report", "r.html", "--", "env", "API_TOKEN=hunter2", "true"])
        .expect(2, &[]);
    let page = folder.read("r.html");
    assert!(page.contains("API_TOKEN=...") && !page.contains("hunter2"));
}
