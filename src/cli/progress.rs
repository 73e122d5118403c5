//! Shows on standard error that a long job is alive. A terminal gets one changing line after a
//! second; anything else gets a new line now and then.

use indicatif::HumanCount;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(200);
const FIRST_ON_A_TERMINAL: Duration = Duration::from_secs(1);
const FIRST_LINE: Duration = Duration::from_secs(3);

static STATES: AtomicU64 = AtomicU64::new(0);
static JOB: Mutex<Option<Job>> = Mutex::new(None);

struct Job {
    name: String,
    started: Instant,
    next_line: Duration,
    line: Option<indicatif::ProgressBar>,
}

fn job() -> MutexGuard<'static, Option<Job>> {
    JOB.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

pub fn note_states(states: u64) {
    STATES.store(states, Ordering::Relaxed);
}

pub fn during<T>(name: &str, work: impl FnOnce() -> T) -> T {
    static TICKER: Once = Once::new();
    TICKER.call_once(|| {
        // Without the thread there is just no progress.
        let _ = std::thread::Builder::new().spawn(|| {
            loop {
                std::thread::sleep(TICK);
                job().iter_mut().for_each(Job::show);
            }
        });
    });
    note_states(0);
    *job() = Some(Job { name: name.to_owned(), started: Instant::now(), next_line: FIRST_LINE, line: None });
    let result = work();
    *job() = None;
    result
}

impl Job {
    fn show(&mut self) {
        let (elapsed, states) = (self.started.elapsed(), STATES.load(Ordering::Relaxed));
        let count = if states == 0 { String::new() } else { format!(", {} states", HumanCount(states)) };
        let text = format!("{}: {} s{count}", self.name, elapsed.as_secs());
        if !std::io::stderr().is_terminal() {
            if elapsed >= self.next_line {
                self.next_line += self.next_line.min(Duration::from_secs(60));
                let _ = writeln!(std::io::stderr(), "{text}");
            }
        } else if elapsed >= FIRST_ON_A_TERMINAL {
            self.line.get_or_insert_with(super::console::status).set_message(text);
        }
    }
}
