//! Runs the program that users call.

pub use crate::cases::{models_in, project, seeds};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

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
    /// A busy machine may stall the tester, which is no fault of the system.
    pub fn was_stalled(&self) -> bool {
        self.status == 3 && self.stdout.contains("kept from running")
    }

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
