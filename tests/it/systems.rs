//! Transition systems in `.aut` files.

use crate::support::Folder;

const SPEC: &str = "des (0, 3, 2)\n(0, \"coin\", 1)\n(1, \"tea(1, hot)\", 0)\n(1, coffee, 0)\n";
/// Out of order, with another first state. It may choose for the customer.
const DESIGN: &str =
    "des(2,5,4)\n(3,\"coffee\",2)\n(0,i,1)\n(2,\"coin\",0)\n(0,\"tau\",3)\n(1,\"tea(1, hot)\",2)\n";

fn verdicts(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let report = folder.run(&[&["check", "--format", "json"], arguments].concat()).json();
    report["assertions"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|assertion| assertion["verdict"].as_str().unwrap_or("").to_owned())
        .collect()
}

#[test]
fn two_files_are_compared_in_three_models() {
    for line_end in ["\n", "\r\n", "\r", "\n\n"] {
        let saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', line_end));
        let folder = Folder::with(&[("s.aut", &saved(SPEC)), ("d.AUT", &saved(DESIGN))]);
        assert_eq!(verdicts(&folder, &["s.aut", "d.AUT"]), ["pass", "fail", "fail"]);
        assert_eq!(verdicts(&folder, &["d.AUT", "s.aut", "--threads", "1"]), ["pass"; 3]);
        assert_eq!(verdicts(&folder, &["d.AUT", "--assert", "Machine :[deterministic]"]), ["fail"]);
        folder.run(&["check", "s.aut", "d.AUT", "--only", "2"]).expect(1, &["action.\"coin\"", "can refuse"]);
    }
}

#[test]
fn an_imported_file_means_the_same() {
    let folder = Folder::with(&[("d.aut", DESIGN), ("spin.aut", "des (0, 2, 2)\n(0, a, 1)\n(1, i, 1)\n")]);
    folder.run(&["import", "d.aut", "-o", "d.tcsp"]).expect(0, &[]);
    folder
        .run(&[
            "check",
            "d.tcsp",
            "--assert",
            "Machine :[has trace [T]]: <action.\"coin\", action.\"coffee\">",
        ])
        .expect(0, &[]);
    assert_eq!(verdicts(&folder, &["d.tcsp", "--assert", "Machine :[deterministic]"]), ["fail"]);
    assert_eq!(verdicts(&folder, &["spin.aut"]), ["pass", "fail"]);
}

#[test]
fn a_broken_file_is_refused_with_its_line() {
    for (text, fault) in [
        ("", "is empty"),
        ("(0, a, 1)\n", "m.aut:1: expected `des"),
        ("des (0, 2, 2)\n(0, a, 1)\n", "promises 2 transitions"),
        ("des (0, 1, 2)\n(0, a, 2)\n", "m.aut:2: this state is beyond"),
        ("des (0, 1, 2)\n(0, 1)\n", "m.aut:2: expected"),
    ] {
        Folder::with(&[("m.aut", text)]).run(&["check", "m.aut"]).expect(2, &[fault]);
    }
}
