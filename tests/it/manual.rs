//! Runs what the manual shows. Each page gets a folder that looks like the checkout, and its blocks go in order.
//!
//! | Block | What happens |
//! |---|---|
//! | any, with `file=NAME` or `append=NAME` | It is written there. |
//! | `tcsp` | Its assertions must hold, unless it has the word `fails`. |
//! | `sh` | Each command must succeed. |
//! | `console` | Each `$` line must print the lines after it. `...` stands for any text or lines. |
//!
//! A block with `needs=PROGRAM` runs only among the ignored tests, and where that program is installed.

use crate::support::{Folder, Ran, TCSP, project};
use regex::Regex;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// `cargo test` has built what `cargo build` would, and `.ci/install` tries `cargo install`.
const CARGO: &str = "cargo() { case $1 in build | install | test) ;; *) return 1 ;; esac; }";

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(project("docs")).expect("it is there").flatten().map(|entry| entry.path());
    let others = ["README.md", "examples/conference/README.md"].map(|path| project(path).into());
    docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")).chain(others).collect()
}

fn read(page: &Path) -> String {
    std::fs::read_to_string(page).expect("it is text")
}

fn checkout() -> Folder {
    let (folder, built) = (Folder::with(&[("target/.keep", "")]), Path::new(TCSP).with_file_name(""));
    let copy = Command::new("cp")
        .arg("-R")
        .args(["examples", "models", "benches", "editors"].map(project))
        .arg(folder.path(""))
        .status();
    assert!(
        copy.is_ok_and(|status| status.success()) && symlink(built, folder.path("target/release")).is_ok()
    );
    folder
}

fn shell(folder: &Folder, script: &str) -> Ran {
    let script = format!("PATH=$PWD/target/release:$PATH:/usr/sbin; {CARGO}; set -o pipefail\n{script}");
    Ran::of(
        Command::new("bash")
            .args(["-c", &script])
            .current_dir(folder.path(""))
            .env("NO_COLOR", "1")
            .stdin(Stdio::null()),
    )
}

fn pattern(expected: &str) -> Regex {
    let line = |line: &str| {
        if line.trim() == "..." {
            "(?s:.*)".to_owned()
        } else {
            regex::escape(line).replace(r"\.\.\.", ".*") + "\n"
        }
    };
    Regex::new(&format!("^{}$", expected.lines().map(line).collect::<String>())).expect("it was escaped")
}

fn follow(page: &Path, with_other_programs: bool) {
    let (text, folder) = (read(page), checkout());
    for block in text.split("\n```").skip(1).step_by(2) {
        let (head, body) = block
            .split_once('\n')
            .map(|(head, body)| (head, format!("{body}\n")))
            .expect("a block has a body");
        let setting =
            |name: &str| head.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        if setting("needs").is_some_and(|program| {
            !with_other_programs || shell(&folder, &format!("command -v {program}")).status != 0
        }) {
            continue;
        }
        let name = setting("file").or(setting("append")).unwrap_or("shown.tcsp");
        folder.write(name, setting("append").map(|name| folder.read(name)).unwrap_or_default() + &body);
        let require = |script: &str, status: i32| {
            let ran = shell(&folder, script);
            assert!(ran.status == status || ran.was_stalled(), "{}: {script}\n{ran:?}", page.display());
        };
        match head.split(' ').next() {
            Some("tcsp") => require(&format!("tcsp check {name}"), i32::from(head.ends_with(" fails"))),
            Some("sh") if name == "shown.tcsp" => {
                require(&format!("set -e\n{}", body.replace(" && ", "\n")), 0)
            }
            Some("console") => {
                for turn in format!("\n{body}").split("\n$ ").skip(1) {
                    let (command, expected) = turn.split_once('\n').unwrap_or((turn, ""));
                    let ran = shell(&folder, command);
                    let shown = if ran.status == 2 { ran.stdout + &ran.stderr } else { ran.stdout };
                    assert!(pattern(expected).is_match(&shown), "{}: {command}\n{shown}", page.display());
                }
            }
            _ => {}
        }
    }
}

/// One page that is wrong does not hide another.
fn follow_all(pages: Vec<PathBuf>, with_other_programs: bool) {
    let is_wrong = |page: &&PathBuf| std::panic::catch_unwind(|| follow(page, with_other_programs)).is_err();
    let wrong = Vec::from_iter(pages.iter().filter(is_wrong));
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn each_page_does_what_it_shows() {
    follow_all(pages(), false);
}

#[test]
#[ignore = "needs python3, cc, npm and nvim; .ci/run runs it"]
fn so_do_the_parts_that_need_other_programs() {
    follow_all(pages().into_iter().filter(|page| read(page).contains(" needs=")).collect(), true);
}

#[test]
fn every_option_and_link_exists() {
    let folder = Folder::with(&[]);
    let completions = folder.run(&["completions", "bash"]).stdout;
    let (option, link) = (
        Regex::new(r"`(?:tcsp [^`]*? )?(--[a-z-]+)").expect("it is valid"),
        Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").expect("it is valid"),
    );
    for page in pages() {
        let text = read(&page);
        for name in option
            .captures_iter(&text)
            .filter(|_| !page.starts_with(project("examples")))
            .map(|found| found[1].to_owned())
        {
            assert!(
                completions.contains(&format!(" {name} ")) || completions.contains(&format!(" {name}\"")),
                "{}: {name}",
                page.display()
            );
        }
        for found in link.captures_iter(&text).filter(|found| found[0].contains(['.', '#', '/'])) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let slug = |line: &str| {
                line.trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(['`', ',', ':'], "")
                    .replace(' ', "-")
            };
            let has_heading = |anchor: regex::Match<'_>| {
                read(&target).lines().any(|line| line.starts_with('#') && slug(line) == anchor.as_str())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}
