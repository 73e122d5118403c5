//! Judges a log in the trace format, as it is read.

use super::Run;
use crate::halt::{Halt, Problem, Result};
use crate::machine::{Machine, Requirement};
use crate::syntax::{ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::{Entry, Fact, LONGEST_LINE, TraceReader};
use crate::track::{Judge, Ruling};
use crate::verdict::Verdict;
use std::io::{ErrorKind, Read};
use std::time::Instant;

const CHUNK: usize = 1 << 16;

struct Monitor<'m, 'p> {
    machine: &'m mut Machine<'p>,
    /// Names the log in messages.
    name: &'m str,
    relation: TimedRelation,
    latency: Time,
    requirements: Vec<Requirement>,
    /// Made at the first entry, which may say when the system started.
    judge: Option<Judge>,
    reader: TraceReader,
    run: Run,
    lines_read: usize,
    /// The latest start of any entry so far, and the widest interval.
    latest: Time,
    widest: Time,
    ended: bool,
}

pub fn monitor(
    machine: &mut Machine<'_>,
    spec: ExprId,
    name: &str,
    log: impl Read,
    relation: TimedRelation,
    latency: Time,
) -> Run {
    let started = Instant::now();
    let (requirements, judge, reader, run, lines_read, latest, widest, ended) = Default::default();
    let mut monitor = Monitor {
        machine,
        name,
        relation,
        latency,
        requirements,
        judge,
        reader,
        run,
        lines_read,
        latest,
        widest,
        ended,
    };
    if let Err(halt) =
        monitor.read(spec, encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(log))
    {
        monitor.run.halt(&halt);
    }
    Run { seconds: started.elapsed().as_secs_f64(), ..monitor.run }
}

impl Monitor<'_, '_> {
    fn read(&mut self, spec: ExprId, mut log: impl Read) -> Result<()> {
        self.requirements = self.machine.specification(spec, self.relation)?;
        let (mut text, mut chunk) = (Vec::new(), vec![0; CHUNK]);
        let mut after_return = false;
        while self.run.verdict == Verdict::Pass {
            let count = match log.read(&mut chunk) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                read => read.map_err(|error| Halt::error(format!("cannot read {}: {error}", self.name)))?,
            };
            for &byte in &chunk[..count] {
                if !(std::mem::replace(&mut after_return, byte == b'\r') && byte == b'\n') {
                    text.push(if byte == b'\r' { b'\n' } else { byte });
                }
            }
            let whole = if count == 0 {
                text.len()
            } else {
                text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
            };
            self.batch(&String::from_utf8_lossy(&text[..whole]), count == 0)?;
            text.drain(..whole);
            if text.len() > LONGEST_LINE {
                return Err(self.at_line(
                    self.lines_read + 1,
                    Halt::error(format!("this line is longer than {LONGEST_LINE} bytes")),
                ));
            }
            if count == 0 && self.run.verdict == Verdict::Pass {
                return self.finish();
            }
        }
        Ok(())
    }

    /// Lines are judged a batch at a time, because a later one may reach back before an earlier one.
    fn batch(&mut self, text: &str, is_last: bool) -> Result<()> {
        let (mut entries, mut broken) = (Vec::new(), None);
        for line in text.lines() {
            self.lines_read += 1;
            match self.entry(line) {
                Ok(entry) => entries.extend(entry.map(|entry| (entry, self.lines_read))),
                Err(halt) => {
                    broken = Some(halt);
                    break;
                }
            }
        }
        // For each entry: the earliest stamp after it, and the earliest among those in doubt.
        let doubt = self.widest.max(self.latency);
        let beyond = if is_last { self.latest } else { self.latest.minus(doubt)? };
        let mut reach = (beyond, Some(beyond).filter(|_| !doubt.is_zero() && !is_last));
        let mut horizons = vec![(Time::ZERO, false); entries.len()];
        for ((entry, _), horizon) in entries.iter().zip(&mut horizons).rev() {
            reach.0 = reach.0.min(entry.from);
            *horizon = (reach.0, reach.1.is_none_or(|doubted| doubted > reach.0));
            if !entry.is_exact() {
                reach.1 = Some(reach.1.map_or(entry.from, |doubted| doubted.min(entry.from)));
            }
        }
        for ((entry, line), (horizon, settled)) in entries.into_iter().zip(horizons) {
            self.take(entry, line, horizon, settled).map_err(|halt| self.at_line(line, halt))?;
            if self.run.verdict != Verdict::Pass {
                return Ok(());
            }
        }
        broken.map_or(Ok(()), |halt| Err(self.at_line(self.lines_read, halt)))
    }

    fn entry(&mut self, line: &str) -> Result<Option<Entry>> {
        let Some(entry) = self.reader.entry(&mut self.machine.eval, line)? else { return Ok(None) };
        if std::mem::replace(&mut self.ended, entry.fact == Fact::End) {
            return Err(Halt::error("this line comes after `@end`"));
        }
        // A doubtful line may lie beyond the time up to which `@end` vouches for silence.
        let is_excused = self.ended && !self.widest.is_zero();
        if entry.to < self.latest && entry.to.plus(self.latency)? < self.latest && !is_excused {
            let problem = Problem::new(format!(
                "the time {} is before {}, that of an earlier line",
                entry.to, self.latest
            ));
            return Err(problem.help("sort the log, or allow for the disorder with --latency").into());
        }
        self.latest = self.latest.max(entry.from);
        if !entry.is_exact() {
            self.widest = self.widest.max(entry.to.minus(entry.from)?);
        }
        Ok(Some(entry))
    }

    fn take(&mut self, entry: Entry, line: usize, horizon: Time, settled: bool) -> Result<()> {
        let ruling = match &mut self.judge {
            None if entry.fact == Fact::Start => {
                self.judge = Some(Judge::new(
                    self.machine,
                    &self.requirements,
                    self.relation,
                    self.latency,
                    (entry.from, entry.to),
                )?);
                Ruling::Fits
            }
            Some(judge) => {
                judge.tidy(self.machine)?;
                judge.take(self.machine, &entry, line, horizon, settled)?
            }
            None => {
                self.judge = Some(Judge::new(
                    self.machine,
                    &self.requirements,
                    self.relation,
                    self.latency,
                    Default::default(),
                )?);
                return self.take(entry, line, horizon, settled);
            }
        };
        self.run.steps += u64::from(!matches!(entry.fact, Fact::Start | Fact::End));
        self.run.trace.record(&self.machine.eval, entry)?;
        self.heed(ruling, line);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        match &mut self.judge {
            Some(judge) => {
                let ruling = judge.finish(self.machine)?;
                self.heed(ruling, self.lines_read);
            }
            None => self.run.notes.push(format!("{} holds no events", self.name)),
        }
        Ok(())
    }

    fn heed(&mut self, ruling: Ruling, line: usize) {
        match ruling {
            Ruling::Fits => {}
            Ruling::Fails(complaint) => {
                self.run.line = Some(complaint.origin.unwrap_or(line));
                self.run.fail(*complaint);
            }
            Ruling::Unspecified { input, origin } => {
                self.run.line = Some(origin);
                let input = input.show(&self.machine.eval);
                self.run.conclude(
                    Verdict::Inconclusive,
                    format!(
                        "the input `{input}` on line {origin} is not specified, so what follows is not judged"
                    ),
                );
            }
        }
    }

    /// Places a problem in the log, unless it is in the model.
    fn at_line(&mut self, line: usize, halt: Halt) -> Halt {
        self.run.line = Some(line);
        match halt.problem() {
            Some(problem) if problem.span.is_none() => {
                Problem { message: format!("{}:{line}: {}", self.name, problem.message), ..problem.clone() }
                    .into()
            }
            _ => halt,
        }
    }
}
