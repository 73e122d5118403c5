//! Lines over a pipe, with a limit on every wait.

use crate::halt::{Halt, Result};
use crate::trace::{LONGEST_LINE, strip_comment};
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::time::{Duration, Instant};

/// Waking a sleeping process takes about this long, and so an answer is awaited awake for as long.
const BRIEF: Duration = Duration::from_micros(50);

pub enum Next {
    /// Without its comment, and not blank.
    Line(String),
    Closed,
    Silent,
}

pub struct Lines<R> {
    source: R,
    buffer: Vec<u8>,
    /// What comes before this in the buffer has been handed out.
    start: usize,
    closed: bool,
    /// Whether the other side usually answers at once, as on a virtual clock.
    pub is_prompt: bool,
}

impl<R: Read + AsRawFd> Lines<R> {
    pub fn new(source: R) -> Lines<R> {
        Lines { source, buffer: Vec::new(), start: 0, closed: false, is_prompt: false }
    }

    /// With no `patience`, waits for as long as it takes.
    pub fn next(&mut self, patience: Option<Duration>) -> Result<Next> {
        let mut deadline = None;
        loop {
            if let Some(line) = self.buffered() {
                return Ok(Next::Line(line));
            }
            if self.closed {
                return Ok(Next::Closed);
            }
            self.buffer.drain(..std::mem::take(&mut self.start));
            if self.buffer.len() > LONGEST_LINE {
                return Err(Halt::error(format!("a line is longer than {LONGEST_LINE} bytes")));
            }
            let has_come = self.is_prompt && self.comes_soon();
            if let Some(patience) = patience {
                let is_repeat = deadline.is_some();
                let left = deadline
                    .get_or_insert_with(|| Instant::now() + patience)
                    .saturating_duration_since(Instant::now());
                if (is_repeat && left.is_zero()) || !(has_come || self.comes_within(left)) {
                    return Ok(Next::Silent);
                }
            }
            self.fill()?;
        }
    }

    fn comes_within(&self, patience: Duration) -> bool {
        is_ready(self.source.as_raw_fd(), libc::POLLIN, patience)
    }

    fn comes_soon(&self) -> bool {
        let started = Instant::now();
        while started.elapsed() < BRIEF {
            if self.comes_within(Duration::ZERO) {
                return true;
            }
            std::thread::yield_now();
        }
        false
    }

    /// A line that has been read already.
    pub fn buffered(&mut self) -> Option<String> {
        while let Some(length) = self.buffer[self.start..].iter().position(|&byte| byte == b'\n') {
            let text = String::from_utf8_lossy(&self.buffer[self.start..][..length]);
            self.start += length + 1;
            match strip_comment(text.trim_start_matches('\u{feff}')) {
                "" => {}
                line => return Some(line.to_owned()),
            }
        }
        None
    }

    fn fill(&mut self) -> Result<()> {
        let mut chunk = [0; 8192];
        match self.source.read(&mut chunk) {
            Ok(0) => {
                self.closed = true;
                self.buffer.push(b'\n');
            }
            Ok(count) => self.buffer.extend_from_slice(&chunk[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Halt::error(format!("cannot read from the pipe: {error}"))),
        }
        Ok(())
    }
}

/// Makes writes to `pipe` return at once when it is full, so that [`write_all`] can give up.
pub fn never_block(pipe: &impl AsRawFd) {
    // SAFETY: the descriptor is open, and these calls only change its flags.
    unsafe {
        libc::fcntl(
            pipe.as_raw_fd(),
            libc::F_SETFL,
            libc::fcntl(pipe.as_raw_fd(), libc::F_GETFL) | libc::O_NONBLOCK,
        )
    };
}

/// Fails with `TimedOut` if the reader takes nothing for `patience`.
pub fn write_all(
    pipe: &mut (impl Write + AsRawFd),
    mut rest: &[u8],
    patience: Duration,
) -> std::io::Result<()> {
    while !rest.is_empty() {
        match pipe.write(rest) {
            Ok(count) => rest = &rest[count..],
            Err(error) if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                return Err(error);
            }
            Err(_) if is_ready(pipe.as_raw_fd(), libc::POLLOUT, patience) => {}
            Err(_) => return Err(ErrorKind::TimedOut.into()),
        }
    }
    Ok(())
}

fn is_ready(fd: RawFd, events: libc::c_short, patience: Duration) -> bool {
    let mut request = libc::pollfd { fd, events, revents: 0 };
    let milliseconds = patience.as_micros().div_ceil(1000).try_into().unwrap_or(libc::c_int::MAX);
    // SAFETY: the pointer is to one valid request, which is the count given.
    unsafe { libc::poll(&mut request, 1, milliseconds) > 0 }
}
