//! Makes a failure short. A candidate counts only once the system has failed on it in the same way.

use super::beats::{self, Beat};
use super::cycles::Cycles;
use super::playback::play;
use super::simpler::{rounder, simpler_inputs};
use crate::adapter::System;
use crate::halt::{Halt, Result};
use crate::online::{Bench, Recorder, Run};
use crate::time::Time;
use crate::trace::{Entry, Fact};
use crate::track::Symptom;
use crate::verdict::Verdict;
use std::time::{Duration, Instant};

const LONGEST_TRACE: u64 = 1_000_000;
/// Paths are tried one by one until they have taken this many times the trace's own steps, and then by halving.
const SCAN_SHARE: usize = 20;
/// Up to this many inputs, any two are tried for removal together.
const FEW: usize = 24;
/// A candidate is given up if it makes the specification pass through this many states in one wait.
const MOST_EFFORT: usize = 10_000;
/// How often the result is played to see whether the system is flaky, and each candidate if it is.
const CHECKS: u32 = 16;
const REAL_CHECKS: u32 = 2;
const FLAKY_PLAYS: u32 = 12;

pub struct Shrinking {
    /// Inputs and outputs, before and after.
    pub before: usize,
    pub after: usize,
    /// The least path that failed, and how many there are.
    pub path: Option<(usize, usize)>,
    pub plays: u64,
    /// Why it stopped early, if it did.
    pub cut_short: Option<String>,
    /// The trace as it was.
    pub full: Recorder,
}

struct Shrinker<'s, 'b, 'p> {
    bench: &'s mut Bench<'b, 'p>,
    system: &'s mut dyn System,
    original: &'s Run,
    /// `None` until a candidate has failed.
    best: Option<Run>,
    entries: Vec<Entry>,
    beats: Vec<Beat>,
    ends: Instant,
    plays_each: u32,
    plays: u64,
    path: Option<(usize, usize)>,
}

fn length(entries: &[Entry]) -> usize {
    entries.iter().filter(|entry| !matches!(entry.fact, Fact::Start | Fact::End)).count()
}

/// An input weighs more than an output, so that none is kept just to cut off a late output.
fn weight(beats: &[Beat]) -> usize {
    beats.iter().map(|beat| 2 + beat.outputs).sum()
}

/// `run` has failed. Its verdict and its counts stay, whatever happens here.
pub fn shrink(bench: &mut Bench<'_, '_>, system: &mut dyn System, run: &mut Run, time: Duration) {
    let read = match run.trace.count() {
        ..=LONGEST_TRACE => run
            .trace
            .text(&bench.machine.eval)
            .and_then(|text| crate::trace::read_entries(&mut bench.machine.eval, &text)),
        _ => Err(Halt::limit(format!("it has more than {LONGEST_TRACE} lines"))),
    };
    let (beats, entries) =
        match read.and_then(|entries| Ok((beats::beats(bench.machine, &entries)?, entries))) {
            Ok(read) => read,
            Err(halt) => return run.notes.push(format!("the trace was not shrunk: {}", halt.message())),
        };
    let (before, ends) = (length(&entries), Instant::now() + time);
    (bench.coverage, bench.most_effort) = (None, MOST_EFFORT);
    let mut shrinker = Shrinker {
        bench,
        system,
        original: run,
        best: None,
        entries,
        beats,
        ends,
        plays_each: 1,
        plays: 0,
        path: None,
    };
    let cut_short = shrinker.work().err().map(|halt| halt.message().to_owned());
    let Shrinker { best, entries, plays, path, .. } = shrinker;
    let Some(mut best) = best else {
        let why = cut_short.unwrap_or_else(|| format!("it did not fail again in {plays} plays"));
        return run.notes.push(format!("the trace was not shrunk: {why}"));
    };
    if best.stderr.is_empty() {
        best.stderr = std::mem::take(&mut run.stderr);
    }
    run.swap_details(&mut best);
    run.shrinking = Some(Box::new(Shrinking {
        before,
        after: length(&entries),
        path,
        plays,
        cut_short,
        full: best.trace,
    }));
}

impl Shrinker<'_, '_, '_> {
    fn work(&mut self) -> Result<()> {
        self.reduce()?;
        for _ in 0..if self.original.is_real { REAL_CHECKS } else { CHECKS } {
            if self.failure(&self.beats.clone())?.is_none() {
                self.plays_each = FLAKY_PLAYS;
                return self.reduce();
            }
        }
        Ok(())
    }

    fn reduce(&mut self) -> Result<()> {
        self.least_path()?;
        while self.remove_runs()? || self.remove_pairs()? || self.simplify_data()? {}
        self.simplify_delays()?;
        while self.remove_runs()? {}
        Ok(())
    }

    /// The run, if the system fails on these beats as it did at first.
    fn failure(&mut self, beats: &[Beat]) -> Result<Option<Run>> {
        if Instant::now() >= self.ends {
            return Err(Halt::limit("the time for it ran out (see --shrink-time)"));
        }
        self.plays += 1;
        let mut beats = beats.to_vec();
        // Playing ends with a wait past the deadline, which shows as much as a longer one.
        if let Some(last) = beats.last_mut().filter(|_| self.original.symptom == Some(Symptom::Overdue)) {
            (last.span, last.pause) = (last.span.minus(last.pause)?, Time::ZERO);
        }
        let run = match play(self.bench, self.system, &beats, Some(self.ends)) {
            Err(halt) if halt.is_limit() => return self.bench.machine.eval.budget.reserve(0).map(|()| None),
            played => played?.run,
        };
        Ok((run.verdict == Verdict::Fail && run.repeats(self.original, true)).then_some(run))
    }

    /// Takes the candidate for the best if it fails and weighs no more than `most`.
    fn accepts(&mut self, beats: &[Beat], most: usize) -> Result<bool> {
        for _ in 0..self.plays_each {
            let Some(mut run) = self.failure(beats)? else { continue };
            let text = run.trace.text(&self.bench.machine.eval)?;
            let entries = crate::trace::read_entries(&mut self.bench.machine.eval, &text)?;
            let beats = beats::beats(self.bench.machine, &entries)?;
            if weight(&beats) <= most {
                (self.beats, self.entries, self.best) = (beats, entries, Some(run));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_shorter(&mut self, beats: &[Beat]) -> Result<bool> {
        self.accepts(beats, weight(&self.beats).saturating_sub(1))
    }

    fn least_path(&mut self) -> Result<()> {
        let (cycles, whole, most) =
            (Cycles::of(self.bench, &self.entries)?, self.beats.clone(), weight(&self.beats));
        let (mut low, mut high, mut played) = (1, cycles.paths() + 1, 0);
        while low < high {
            let number = if played < SCAN_SHARE * whole.len() { low } else { (low + high) / 2 };
            let path = cycles.path(&whole, number);
            played += path.len();
            if self.accepts(&path, most)? { high = number } else { low = number + 1 }
        }
        self.path = self.path.or((high <= cycles.paths()).then_some((high, cycles.paths())));
        Ok(())
    }

    /// Leaves out the beats that `is_gone` picks: with their time, and then with their time kept.
    fn remove(&mut self, is_gone: impl Fn(usize) -> bool) -> Result<bool> {
        let (mut closed, mut kept) = (Vec::new(), Vec::<Beat>::new());
        for (place, beat) in self.beats.iter().enumerate() {
            match kept.last_mut().filter(|_| is_gone(place)) {
                Some(last) => {
                    (last.pause, last.span) = (last.pause.plus(beat.span)?, last.span.plus(beat.span)?)
                }
                None => [&mut closed, &mut kept].into_iter().for_each(|beats| beats.push(beat.clone())),
            }
        }
        Ok(self.is_shorter(&closed)? || (kept != closed && self.is_shorter(&kept)?))
    }

    fn remove_runs(&mut self) -> Result<bool> {
        let (before, mut size) = (weight(&self.beats), self.beats.len() - 1);
        while size > 0 {
            let mut first = 1;
            while first < self.beats.len() {
                if !self.remove(|place| (first..first + size).contains(&place))? {
                    first += if self.beats.len() <= FEW { 1 } else { size };
                }
            }
            size = if size > 4 { size / 2 } else { size - 1 }.min(self.beats.len() - 1);
        }
        // A wait for an output that does not matter can go too.
        for place in 0..self.beats.len() {
            let mut beats = self.beats.clone();
            if let Some(beat) = beats.get_mut(place).filter(|beat| beat.outputs > 0) {
                *beat = Beat {
                    input: beat.input.take(),
                    outputs: beat.outputs - 1,
                    span: beat.span.minus(beat.pause)?,
                    ..Beat::default()
                };
                self.is_shorter(&beats)?;
            }
        }
        Ok(weight(&self.beats) < before)
    }

    /// A step and the one that undoes it can only go together. Two that change places may free a third.
    fn remove_pairs(&mut self) -> Result<bool> {
        let count = if self.beats.len() <= FEW { self.beats.len() } else { 0 };
        for (first, second) in
            (1..count).flat_map(|first| (first + 1..count).map(move |second| (first, second)))
        {
            let mut moved = self.beats.clone();
            moved[first] = moved.remove(second);
            if self.remove(|place| place == first || place == second)? || self.is_shorter(&moved)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn simplify_data(&mut self) -> Result<bool> {
        let before = weight(&self.beats);
        let mut place = 1;
        while place < self.beats.len() {
            let mut is_changed = false;
            for beats in simpler_inputs(self.bench.machine, &self.beats, place)? {
                let was = self.beats[place].input.clone();
                if self.accepts(&beats, weight(&self.beats))? {
                    is_changed = self
                        .beats
                        .get(place)
                        .is_some_and(|beat| beat.input != was && beat.input == beats[place].input);
                    break;
                }
            }
            place += usize::from(!is_changed);
        }
        Ok(weight(&self.beats) < before)
    }

    fn simplify_delays(&mut self) -> Result<()> {
        for place in 0..self.beats.len() {
            for pause in
                self.beats.get(place).map(|beat| rounder(beat.pause)).transpose()?.unwrap_or_default()
            {
                let mut beats = self.beats.clone();
                let beat = &mut beats[place];
                (beat.span, beat.pause) = (beat.span.minus(beat.pause)?.plus(pause)?, pause);
                // A shorter delay can start a race, which fails only now and then.
                if self.failure(&beats)?.is_some() && self.accepts(&beats, weight(&self.beats))? {
                    break;
                }
            }
        }
        Ok(())
    }
}
