//! A lock with a lease, speaking the line protocol. `examples/lease.tcsp` is its specification.
//!
//! `lease [--clock virtual|real] [--fault NAME]`

use clap::{Parser, ValueEnum};
use std::io::BufRead;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

#[derive(Parser)]
struct Options {
    #[arg(long, value_enum, default_value = "virtual")]
    clock: Clock,
    #[arg(long, value_enum)]
    fault: Option<Fault>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Clock {
    Virtual,
    Real,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Fault {
    /// The lease lasts 1 ms too long
    LateExpiry,
    /// The lease ends 1 ms too soon
    EarlyExpiry,
    /// The lease lasts 300 ms too long
    LongLease,
    /// A grant takes 250 ms
    SlowGrant,
    /// A renewal in the last millisecond of the lease is lost
    LateRenewalLost,
    /// A denied request restarts the holder's lease
    DenialRenews,
    /// A release leaves the timer running
    StaleTimer,
    /// Any client can release the lock
    AnyoneReleases,
}

/// Times count from the start.
#[derive(Default)]
struct Lock {
    fault: Option<Fault>,
    holder: Option<String>,
    /// When a grant or an expiry comes, and to whom.
    grant: Option<(Duration, String)>,
    expiry: Option<(Duration, String)>,
    denials: Vec<(Duration, String)>,
}

impl Lock {
    fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    fn start_lease(&mut self, now: Duration) {
        let milliseconds = match self.fault {
            Some(Fault::LateExpiry) => 2001,
            Some(Fault::EarlyExpiry) => 1999,
            Some(Fault::LongLease) => 2300,
            _ => 2000,
        };
        self.expiry = self.holder.clone().map(|holder| (now + Duration::from_millis(milliseconds), holder));
    }

    fn receive(&mut self, now: Duration, input: &str) -> Result<(), String> {
        let (command, client) = input.split_once('.').unwrap_or((input, ""));
        let holds = self.holder.as_deref() == Some(client);
        match command {
            "acquire" if self.holder.is_some() || self.grant.is_some() => {
                self.denials.push((now, client.to_owned()));
                if self.has(Fault::DenialRenews) {
                    self.start_lease(now);
                }
            }
            "acquire" => {
                let delay = Duration::from_millis(if self.has(Fault::SlowGrant) { 250 } else { 30 });
                self.grant = Some((now + delay, client.to_owned()));
            }
            "renew" if holds => {
                let is_late =
                    self.expiry.as_ref().is_some_and(|(end, _)| now + Duration::from_millis(1) >= *end);
                if !(is_late && self.has(Fault::LateRenewalLost)) {
                    self.start_lease(now);
                }
            }
            "release" if holds || self.has(Fault::AnyoneReleases) => {
                self.holder = None;
                if !self.has(Fault::StaleTimer) {
                    self.expiry = None;
                }
            }
            "renew" | "release" => {}
            _ => return Err(format!("unknown input {input}")),
        }
        Ok(())
    }

    fn next_due(&self) -> Option<Duration> {
        self.denials.iter().chain(&self.grant).chain(&self.expiry).map(|(time, _)| *time).min()
    }

    /// The first output that is due by `limit`, and its time.
    fn output(&mut self, limit: Duration) -> Option<(Duration, String)> {
        let due = self.next_due().filter(|&due| due <= limit)?;
        let (event, client) = if self.denials.first().is_some_and(|denial| denial.0 == due) {
            ("denied", self.denials.remove(0).1)
        } else if let Some((_, client)) = self.grant.take_if(|grant| grant.0 == due) {
            self.holder = Some(client.clone());
            self.start_lease(due);
            ("granted", client)
        } else {
            self.holder = None;
            ("expired", self.expiry.take()?.1)
        };
        Some((due, format!("{event}.{client}")))
    }
}

fn on_virtual_clock(fault: Option<Fault>) -> Result<(), String> {
    let (mut lock, mut now) = (Lock { fault, ..Lock::default() }, Duration::ZERO);
    println!("@ready virtual reset");
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        if line == "@reset" {
            (lock, now) = (Lock { fault, ..Lock::default() }, Duration::ZERO);
            println!("@ready virtual reset");
        } else if let Some(delay) = line.strip_prefix("@wait ") {
            let end = now + seconds(delay).ok_or_else(|| format!("bad delay {delay}"))?;
            let output = lock.output(end);
            match &output {
                Some((time, event)) => {
                    println!("@after {}.{:09} {event}", (*time - now).as_secs(), (*time - now).subsec_nanos())
                }
                None => println!("@idle"),
            }
            now = output.map_or(end, |(time, _)| time);
        } else {
            lock.receive(now, &line)?;
            println!("@ok");
        }
    }
    Ok(())
}

/// Reads a decimal without going through floating point.
fn seconds(text: &str) -> Option<Duration> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    Some(Duration::new(whole.parse().ok()?, format!("{fraction:0<9}").parse().ok()?))
}

fn on_real_clock(fault: Option<Fault>) -> Result<(), String> {
    let (sender, inputs) = channel();
    std::thread::spawn(move || {
        std::io::stdin().lock().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let (mut lock, started) = (Lock { fault, ..Lock::default() }, Instant::now());
    println!("@ready");
    loop {
        let input = inputs
            .recv_timeout(lock.next_due().map_or(Duration::MAX, |due| due.saturating_sub(started.elapsed())));
        let now = started.elapsed();
        while let Some((_, event)) = lock.output(now) {
            println!("{event}");
        }
        match input {
            Ok(line) => lock.receive(now, &line)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

fn main() {
    let Options { clock, fault } = Options::parse();
    let served = match clock {
        Clock::Virtual => on_virtual_clock(fault),
        Clock::Real => on_real_clock(fault),
    };
    if let Err(reason) = served {
        println!("@error {reason}");
    }
}
