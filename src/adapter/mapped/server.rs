//! Starts, resets and ends the server that an adapter file names.

use super::file::{Text, Transport};
use super::rules::Mapping;
use crate::adapter::child::Child;
use crate::budget::Budget;
use crate::halt::{Halt, Problem, Result};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::process::ChildStdout;
use std::time::{Duration, Instant};
use tempfile::TempDir;

const RETRY: Duration = Duration::from_millis(5);

pub struct Server {
    /// Before `folder`, so that it ends before its files go.
    child: Option<Child>,
    folder: Option<TempDir>,
    seed: u64,
    patience: Duration,
    budget: Budget,
}

pub fn connect(address: &str, patience: Duration) -> std::io::Result<TcpStream> {
    let none = Err(ErrorKind::AddrNotAvailable.into());
    address
        .to_socket_addrs()?
        .fold(none, |found, address| found.or_else(|_| TcpStream::connect_timeout(&address, patience)))
}

impl Server {
    pub fn new(seed: u64, patience: Duration, budget: Budget) -> Server {
        Server { child: None, folder: None, seed, patience, budget }
    }

    /// Brings it to its first state. Returns the standard output of one that is tested there.
    pub fn reset(&mut self, mapping: &mut Mapping<'_>) -> Result<Option<ChildStdout>> {
        let restarts = mapping.file.reset.is_none() && !mapping.file.start.is_empty();
        if self.folder.is_none() || restarts || self.ending(Duration::ZERO).is_some() {
            self.stop();
            self.prepare(mapping)?;
            if let Some(stdout) = self.launch(mapping)? {
                return Ok(Some(stdout));
            }
        }
        if let Some(command) = mapping.file.reset.as_ref().filter(|command| !command.is_empty()) {
            let (mut child, stdout) = self.spawn(mapping, command)?;
            child.serve(stdout);
            if !child.succeeds_within(self.patience) {
                return Err(Problem::new(format!("the `reset` command of {} failed or hung", mapping.name))
                    .help(child.end())
                    .into());
            }
        }
        Ok(None)
    }

    /// Gives `{port}` and `{folder}` their values, and writes the files.
    fn prepare(&mut self, mapping: &mut Mapping<'_>) -> Result<()> {
        let unable =
            |error: std::io::Error| Halt::error(format!("cannot prepare to start the server: {error}"));
        let folder = self.folder.insert(tempfile::tempdir().map_err(unable)?).path();
        let port = TcpListener::bind("127.0.0.1:0")
            .and_then(|listener| listener.local_addr())
            .map_err(unable)?
            .port();
        for (name, value) in [("port", port.to_string()), ("folder", folder.display().to_string())] {
            if !mapping.file.variables.contains_key(name) {
                mapping.set(name, value);
            }
        }
        mapping.file.files.iter().try_for_each(|(name, text)| {
            std::fs::write(folder.join(name.get_ref()), mapping.expand(text)?).map_err(unable)
        })
    }

    fn launch(&mut self, mapping: &Mapping<'_>) -> Result<Option<ChildStdout>> {
        let address = mapping.address()?;
        if mapping.file.start.is_empty() {
            return connect(&address, self.patience)
                .map(|_| None)
                .map_err(|error| Halt::error(format!("cannot connect to {address}: {error}")));
        }
        if mapping.transport != Transport::Stdio && connect(&address, self.patience).is_ok() {
            return Err(Problem::new(format!("something already listens on {address}"))
                .help("`{port}` stands for a free port")
                .into());
        }
        let (child, stdout) = self.spawn(mapping, &mapping.file.start)?;
        let (child, asked) = (self.child.insert(child), Instant::now());
        if mapping.transport == Transport::Stdio {
            return Ok(Some(stdout));
        }
        child.serve(stdout);
        while let Err(error) = connect(&address, self.patience) {
            self.check_start(asked, &format!("{address}: {error}"))?;
            std::thread::sleep(RETRY);
        }
        Ok(None)
    }

    fn spawn(&self, mapping: &Mapping<'_>, command: &[Text]) -> Result<(Child, ChildStdout)> {
        let words = command
            .iter()
            .map(|word| mapping.expand(word).map(OsString::from))
            .collect::<Result<Vec<_>>>()?;
        Child::spawn(&words, &mapping.folder, self.seed)
    }

    /// Fails once it is pointless to wait any longer for the server to be ready.
    pub fn check_start(&mut self, asked: Instant, symptom: &str) -> Result<()> {
        self.budget.reserve(0)?;
        match self.ending(Duration::ZERO) {
            Some(how) => Err(Halt::error(format!("the server {how} before it was ready"))),
            None if asked.elapsed() > self.patience => {
                Err(Problem::new(format!("the server was not ready in {:?}: {symptom}", self.patience))
                    .help("see --adapter-timeout")
                    .into())
            }
            None => Ok(()),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.child.as_mut().map_or(Ok(()), |child| child.write_bytes(bytes, self.patience))
    }

    /// How it ended, if it has or soon does.
    pub fn ending(&mut self, patience: Duration) -> Option<String> {
        self.child.as_mut().and_then(|child| child.exits_within(patience).then(|| child.ending()))
    }

    /// Returns the last of what it wrote.
    pub fn stop(&mut self) -> String {
        let last = self.child.take().map(|mut child| child.end());
        self.folder = None;
        last.unwrap_or_default()
    }
}
