//! A child process, in a process group of its own so that none of its descendants outlives it.

use super::lines::{never_block, write_all};
use crate::halt::{Halt, Problem, Result};
use std::ffi::OsString;
use std::io::{ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How long a child has to exit after the end of its input, and again after a request to.
const GRACE: Duration = Duration::from_millis(500);
const KEPT_STDERR: usize = 4096;

pub struct Child {
    process: std::process::Child,
    stdin: Option<ChildStdin>,
    stderr: Arc<Mutex<Vec<u8>>>,
    collector: JoinHandle<()>,
    /// It does not exit at the end of its input.
    is_server: bool,
    ended: bool,
}

impl Child {
    pub fn spawn(command: &[OsString], folder: &Path, seed: u64) -> Result<(Child, ChildStdout)> {
        let (program, arguments) =
            command.split_first().ok_or_else(|| Halt::error("there is no command after `--`"))?;
        // Whether a relative path counts from the old or the new folder depends on the platform.
        let is_path = program.as_encoded_bytes().contains(&b'/');
        let absolute = std::path::absolute(folder.join(program)).ok().filter(|_| is_path);
        let mut command = Command::new(absolute.as_deref().map_or(program.as_os_str(), Path::as_os_str));
        command.args(arguments).current_dir(folder).env("TCSP_SEED", seed.to_string()).process_group(0);
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut process =
            spawned.map_err(|error| Halt::error(format!("cannot start `{}`: {error}", program.display())))?;
        let pipes = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        let (Some(stdin), Some(stdout), Some(errors)) = pipes else { unreachable!("all three were piped") };
        never_block(&stdin);
        let stderr = Arc::new(Mutex::new(Vec::new()));
        let collector = collect(errors, stderr.clone());
        Ok((Child { process, stdin: Some(stdin), stderr, collector, is_server: false, ended: false }, stdout))
    }

    /// A child that has closed its input is found out when its output ends or fails to come.
    pub fn write_bytes(&mut self, bytes: &[u8], patience: Duration) -> Result<()> {
        match self.stdin.as_mut().map(|stdin| write_all(stdin, bytes, patience)) {
            Some(Err(error)) if error.kind() == ErrorKind::TimedOut => {
                Err(Problem::new(format!("the adapter has not read its input for {patience:?}"))
                    .help("see --adapter-timeout")
                    .into())
            }
            Some(Err(_)) if !self.exits_within(GRACE) => {
                Err(Halt::error("the adapter closed its input and kept running"))
            }
            _ => Ok(()),
        }
    }

    pub fn write(&mut self, line: &str, patience: Duration) -> Result<()> {
        self.write_bytes(format!("{line}\n").as_bytes(), patience)
    }

    /// For a child whose standard streams are not what is tested. Its output is kept with its errors.
    pub fn serve(&mut self, stdout: ChildStdout) {
        self.is_server = true;
        collect(stdout, self.stderr.clone());
    }

    pub fn succeeds_within(&mut self, patience: Duration) -> bool {
        self.exits_within(patience) && self.process.wait().is_ok_and(|status| status.success())
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.process.try_wait(), Ok(None))
    }

    /// Says how it ended, once its output has.
    pub fn ending(&mut self) -> String {
        self.exits_within(GRACE);
        match self.process.try_wait() {
            Ok(Some(status)) => format!("exited ({status})"),
            _ => "closed its output".to_owned(),
        }
    }

    /// Returns the last of its standard error.
    pub fn end(&mut self) -> String {
        if !std::mem::replace(&mut self.ended, true) {
            self.stdin = None;
            if self.is_server || !self.exits_within(GRACE) {
                self.signal_group(libc::SIGTERM);
                self.exits_within(GRACE);
            }
            self.signal_group(libc::SIGKILL);
            let _ = self.process.kill();
            let _ = self.process.wait();
            // A descendant that left the group may hold the pipe open.
            holds_within(GRACE / 10, || self.collector.is_finished());
        }
        String::from_utf8_lossy(&self.stderr.lock().unwrap_or_else(PoisonError::into_inner))
            .trim_end()
            .to_owned()
    }

    pub fn exits_within(&mut self, patience: Duration) -> bool {
        holds_within(patience, || self.has_exited())
    }

    fn signal_group(&self, signal: libc::c_int) {
        // SAFETY: this only sends a signal, to the group that the child was started to lead.
        unsafe { libc::killpg(self.process.id() as libc::pid_t, signal) };
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}

/// Keeps the last of what `source` gives.
fn collect(mut source: impl Read + Send + 'static, kept: Arc<Mutex<Vec<u8>>>) -> JoinHandle<()> {
    std::thread::spawn(move || {
        let mut chunk = [0; KEPT_STDERR];
        while let Ok(count @ 1..) = source.read(&mut chunk) {
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            kept.extend_from_slice(&chunk[..count]);
            let excess = kept.len().saturating_sub(KEPT_STDERR);
            kept.drain(..excess);
        }
    })
}

fn holds_within(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let (started, mut pause) = (Instant::now(), Duration::from_micros(50));
    while !condition() {
        if started.elapsed() >= patience {
            return false;
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(10));
    }
    true
}
