//! Runs programs, and takes their time and memory.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const TCSP: &str = env!("CARGO_BIN_EXE_tcsp");
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
/// A program is run up to three times, until it has had this many seconds.
const ENOUGH: f64 = 3.0;

pub struct Measured {
    pub seconds: f64,
    /// The peak of its resident set.
    pub bytes: f64,
    pub output: String,
}

/// `None` if it is not installed.
fn once(folder: &Path, program: &str, arguments: &[&str]) -> Option<Measured> {
    let started = Instant::now();
    let mut child =
        Command::new(program).args(arguments).current_dir(folder).stdout(Stdio::piped()).spawn().ok()?;
    let output = std::io::read_to_string(child.stdout.take()?).expect("it writes text");
    let mut status = 0;
    // SAFETY: the usage is plain numbers, and the process is our own child.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    assert!(status == 0, "{program} {arguments:?}: {output}");
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Some(Measured { seconds: started.elapsed().as_secs_f64(), bytes: usage.ru_maxrss as f64 * unit, output })
}

pub fn run(folder: &Path, program: &str, arguments: &[&str]) -> Option<String> {
    once(folder, program, arguments).map(|measured| measured.output)
}

pub fn best(runs: impl IntoIterator<Item = Measured>) -> Option<Measured> {
    runs.into_iter().min_by(|one, other| one.seconds.total_cmp(&other.seconds))
}

pub fn time(folder: &Path, program: &str, arguments: &[&str]) -> Option<Measured> {
    let started = Instant::now();
    best(
        (0..3)
            .take_while(|_| started.elapsed().as_secs_f64() < ENOUGH)
            .map_while(|_| once(folder, program, arguments)),
    )
}

/// Writes a problem of `model.py`, and returns the name of its file.
pub fn problem<'n>(folder: &Path, name: &'n str, size: &str) -> &'n str {
    let model = run(folder, "python3", &[&format!("{PROJECT}/benches/model.py"), name, size]);
    std::fs::write(folder.join(name), model.expect("python3 is installed")).expect("the folder is writable");
    name
}

pub fn tcsp(folder: &Path, command: &str, arguments: &[&str]) -> Measured {
    time(folder, TCSP, &[&[command, "--format", "json"], arguments].concat()).expect("tcsp is built")
}

impl Measured {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.output).expect("tcsp writes JSON")
    }

    /// Over all the assertions.
    pub fn total(&self, member: &str) -> f64 {
        self.json()["assertions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|assertion| assertion[member].as_f64())
            .sum()
    }

    pub fn mebibytes(&self) -> f64 {
        self.bytes / f64::from(1 << 20)
    }
}
