//! Shows on standard error that a long job is alive. A terminal gets one changing line after a
//! second; anything else gets a new line now and then.

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(200);
const FIRST_ON_A_TERMINAL: Duration = Duration::from_secs(1);
const FIRST_LINE: Duration = Duration::from_secs(3);

static STATES: AtomicU64 = AtomicU64::new(0);
/// The innermost is shown.
static JOBS: Mutex<Vec<Job>> = Mutex::new(Vec::new());

struct Job {
    name: String,
    detail: String,
    started: Instant,
    next_line: Duration,
    line: Option<ProgressBar>,
}

fn jobs() -> MutexGuard<'static, Vec<Job>> {
    JOBS.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

pub fn note_states(states: u64) {
    STATES.store(states, Ordering::Relaxed);
}

/// Stands in place of the states.
pub fn note(detail: String) {
    jobs().last_mut().into_iter().for_each(|job| job.detail.clone_from(&detail));
}

pub fn note_share(done: usize, total: usize, noun: &str) {
    note(format!("{done} of {total} {noun}"));
}

/// Takes the line away while something else is written.
pub fn aside(write: impl FnOnce()) {
    let mut jobs = jobs();
    jobs.iter_mut().for_each(|job| job.line = None);
    write();
}

pub fn during<T>(name: &str, work: impl FnOnce() -> T) -> T {
    static TICKER: Once = Once::new();
    TICKER.call_once(|| {
        // Without the thread there is just no progress.
        let _ = std::thread::Builder::new().spawn(|| {
            loop {
                std::thread::sleep(TICK);
                jobs().last_mut().into_iter().for_each(Job::show);
            }
        });
    });
    aside(|| note_states(0));
    jobs().push(Job {
        name: name.to_owned(),
        detail: String::new(),
        started: Instant::now(),
        next_line: FIRST_LINE,
        line: None,
    });
    let result = work();
    note_states(0);
    let mut jobs = jobs();
    jobs.pop();
    // The outer job has not been silent meanwhile.
    jobs.iter_mut().for_each(|job| job.next_line = job.started.elapsed() + FIRST_LINE);
    result
}

impl Job {
    fn show(&mut self) {
        let elapsed = self.started.elapsed();
        let detail = match STATES.load(Ordering::Relaxed) {
            _ if !self.detail.is_empty() => format!(", {}", self.detail),
            0 => String::new(),
            states => format!(", {} states", HumanCount(states)),
        };
        let text = format!("{}: {} s{detail}", self.name, elapsed.as_secs());
        if !std::io::stderr().is_terminal() {
            if elapsed >= self.next_line {
                self.next_line += self.next_line.min(Duration::from_secs(60));
                let _ = writeln!(std::io::stderr(), "{text}");
            }
        } else if elapsed >= FIRST_ON_A_TERMINAL {
            let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
            self.line
                .get_or_insert_with(|| {
                    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
                })
                .set_message(text);
        }
    }
}
