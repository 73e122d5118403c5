//! The tests of FDR's front end, from the folder that `TCSP_CSPM` names.

use crate::support::Folder;
use std::path::{Path, PathBuf};

/// `docs/cspm.md` gives the reasons.
const EXCEPTIONS: [&str; 2] = ["non_rect.csp", "typechecker/should_fail/module_instances_6.csp"];

fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder)
        .expect("the folder exists")
        .map(|entry| entry.expect("it is readable").path())
        .collect()
}

/// The definitions whose names start with `start`.
fn named<'t>(text: &'t str, start: &str) -> Vec<&'t str> {
    let names = text.lines().filter_map(|line| Some(line.split_once('=')?.0.trim_end()));
    names
        .filter(|name| {
            name.starts_with(start) && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        })
        .collect()
}

fn is_right(file: &Path, stage: &str, should_pass: bool) -> bool {
    let (folder, path) = (Folder::with(&[]), file.display().to_string());
    let status = |option| folder.run(&["check", &path, option]).status;
    let expected = if should_pass { 0 } else { 2 };
    match stage {
        "parser" | "prettyprinter" => return status("--syntax-only") == expected,
        "typechecker" | "desugar" => {
            return status("--syntax-only") == 0 && status("--types-only") == expected;
        }
        _ => {}
    }
    let text = String::from_utf8_lossy(&std::fs::read(file).expect("it is readable")).into_owned();
    let (values, processes) = (named(&text, "test"), named(&text, "procTest"));
    let mut script = format!("include {path:?}\n");
    values.iter().for_each(|name| script += &format!("print {name}\n"));
    processes
        .iter()
        .filter(|_| !should_pass)
        .for_each(|name| script += &format!("assert {name} [T= {name}\n"));
    folder.write("m.csp", script);
    let ran = folder.run(&["check", "m.csp", "--format", "json"]);
    let printed = ran.json()["prints"].as_array().cloned().unwrap_or_default();
    match should_pass {
        true => {
            status("--types-only") == 0
                && printed.iter().filter(|value| *value == "true").count() >= values.len()
        }
        false => ran.status == 2,
    }
}

#[test]
#[ignore = "needs the folder that TCSP_CSPM names"]
fn each_file_stops_at_its_own_stage() {
    let Some(root) = std::env::var_os("TCSP_CSPM") else { return };
    let (mut count, mut wrong) = (0, Vec::new());
    for stage in entries(&Path::new(&root).join("libcspm/tests")) {
        let name = stage.file_name().unwrap_or_default().to_string_lossy();
        for file in entries(&stage).iter().flat_map(|folder| entries(folder)) {
            if file.extension().is_some_and(|extension| extension == "csp") {
                count += 1;
                let should_pass = file.parent().is_some_and(|folder| folder.ends_with("should_pass"));
                let is_excepted = EXCEPTIONS.iter().any(|exception| file.ends_with(exception));
                wrong.extend((is_right(&file, &name, should_pass) == is_excepted).then_some(file));
            }
        }
    }
    assert!(count > 400 && wrong.is_empty(), "of {count}: {wrong:#?}");
}
