//! Runs tcsp: as a library on text, or as the program that users call.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tcsp::budget::{Budget, Limits};
use tcsp::check::Outcome;
use tcsp::machine::Machine;
use tcsp::syntax::Script;
use tcsp::typing::{Program, resolve};

/// Calls `work` with a machine for `source`. `expressions` become `Program::expressions`.
pub fn with_machine<T: Send>(
    source: &str,
    expressions: &[&str],
    work: impl FnOnce(&Program, &mut Machine<'_>) -> T + Send,
) -> T {
    tcsp::on_deep_stack(|| {
        let mut script = Script::default();
        let read = script.read(Path::new("model.tcsp"), source);
        let read =
            read.and_then(|()| expressions.iter().try_for_each(|text| script.add_expression("test", text)));
        read.unwrap_or_else(|problem| panic!("{problem:?} in\n{source}"));
        let program = resolve(script).unwrap_or_else(|(_, problems)| panic!("{problems:?} in\n{source}"));
        let limits = Limits { depth: 6, ..Limits::default() };
        work(&program, &mut Machine::new(&program, Budget::new(limits)))
    })
}

/// Each assertion's text and outcome.
pub fn check(source: &str) -> Vec<(String, Outcome)> {
    check_with(source, 1, true)
}

pub fn check_with(source: &str, threads: usize, reduces: bool) -> Vec<(String, Outcome)> {
    with_machine(source, &[], |program, machine| {
        machine.eval.budget = Budget::new(Limits { threads, reduces, ..machine.eval.budget.limits() });
        let outcomes = program.assertions.iter().map(|assertion| {
            (program.sources.compact(assertion.span), tcsp::check::check(machine, assertion))
        });
        outcomes.collect()
    })
}

pub fn assert_all_hold(source: &str) {
    let outcomes = check(source);
    assert!(!outcomes.is_empty(), "nothing is asserted in\n{source}");
    for (text, outcome) in outcomes {
        assert!(outcome.verdict == tcsp::verdict::Verdict::Pass, "`{text}` gave {outcome:#?}");
    }
}

/// How many random cases to try. `TCSP_CASES` and `TCSP_FIRST_SEED` ask for more, or others.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let first = setting("TCSP_FIRST_SEED").unwrap_or(0);
    first..first + setting("TCSP_CASES").unwrap_or(usual)
}

pub fn project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The models in a folder of the project, as (path, text).
pub fn models_in(folder: &str) -> Vec<(String, String)> {
    let entries = std::fs::read_dir(project(folder)).expect("the folder exists");
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("it is readable").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "tcsp" || extension == "csp"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
        .iter()
        .map(|path| (path.display().to_string(), std::fs::read_to_string(path).expect("it is text")))
        .collect()
}

pub const TCSP: &str = env!("CARGO_BIN_EXE_tcsp");

/// `cargo test` builds the examples beside the program.
pub fn example_program(name: &str) -> String {
    Path::new(TCSP).with_file_name("examples").join(name).display().to_string()
}

/// A temporary folder in which the program runs.
pub struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().expect("a temporary folder"));
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().expect("it is in the folder"))
            .expect("the folder is writable");
        std::fs::write(self.path(name), content).expect("the folder is writable");
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).expect("the file was written")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(TCSP);
        command.args(arguments).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().expect("the program starts");
        let text = |bytes| String::from_utf8(bytes).expect("the program writes UTF-8");
        Ran {
            status: output.status.code().expect("no signal ended it"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Asserts the exit status, and that each fragment is somewhere in the output.
    #[track_caller]
    pub fn expect(self, status: i32, fragments: &[&str]) -> Ran {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.status, status, "{all}");
        for fragment in fragments {
            assert!(all.contains(fragment), "no `{fragment}` in\n{all}");
        }
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }
}
