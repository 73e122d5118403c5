//! The instances of the specification that judge a log: one, or one for each key.

use super::Watch;
use crate::halt::{Halt, Problem, Result, excerpt};
use crate::machine::{Machine, Requirement};
use crate::online::channels::Sieve;
use crate::online::review::{Follower, Scene};
use crate::online::{Recorder, Review, Run};
use crate::syntax::{Direction, ExprId};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact, Stamped, TraceReader};
use crate::track::{Judge, Latency, Ruling};
use crate::typing::Program;
use crate::verdict::Verdict;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// How many lines of its trace each key keeps.
const KEPT_BY_KEY: usize = 32;
/// Keys that have gone quiet are looked at after this many rows for each key.
const ROWS_PER_SWEEP: usize = 8;
const LINES_PER_REPORT: usize = 4_096;

struct Instance {
    judge: Judge,
    trace: Recorder,
    has_terminated: bool,
    follower: Option<Box<Follower>>,
}

pub struct Row {
    entry: Entry,
    line: usize,
    instance: usize,
}

pub struct Instances<'m, 'p> {
    machine: &'m mut Machine<'p>,
    /// Names the log in messages.
    name: &'m str,
    watch: &'m Watch,
    run: &'m mut Run,
    review: Option<&'m mut Review>,
    /// The line that is being read or judged.
    pub line: usize,
    latency: Latency,
    requirements: Vec<Requirement>,
    sieve: Sieve,
    reader: TraceReader,
    by_key: IndexMap<String, Instance, FxBuildHasher>,
    is_keyed: bool,
    /// Rows that some instance has not seen since the last sweep.
    unswept: usize,
    /// How many keys that sweep left.
    survivors: usize,
    collect_at: usize,
    /// The latest start of any entry so far, and the widest interval.
    latest: Time,
    widest: Time,
    ended: bool,
    /// For each row of a batch: the earliest stamp after it, and whether none of those is in doubt.
    horizons: Vec<(Time, bool)>,
}

impl<'m, 'p> Instances<'m, 'p> {
    pub fn new(
        machine: &'m mut Machine<'p>,
        spec: ExprId,
        name: &'m str,
        watch: &'m Watch,
        run: &'m mut Run,
        review: Option<&'m mut Review>,
    ) -> Result<Instances<'m, 'p>> {
        let (line, reader, by_key, unswept, survivors, collect_at, latest, widest, ended, horizons) =
            Default::default();
        Ok(Instances {
            requirements: machine.specification(spec, watch.relation)?,
            latency: watch.channels.latency(machine, watch.latency)?,
            sieve: watch.channels.sieve(machine, spec)?,
            is_keyed: watch.table.as_ref().is_some_and(|table| table.key.is_some()),
            machine,
            name,
            watch,
            run,
            review,
            line,
            reader,
            by_key,
            unswept,
            survivors,
            collect_at,
            latest,
            widest,
            ended,
            horizons,
        })
    }

    pub fn program(&self) -> &'p Program {
        self.machine.program()
    }

    pub fn verdict(&self) -> Verdict {
        self.run.verdict
    }

    /// Reads the present line. `None` if there is nothing in it to judge.
    pub fn admit(&mut self, line: &Stamped<'_>, key: &str) -> Result<Option<Row>> {
        let is_in_order = self.note_time(line)?;
        let known =
            if self.is_keyed { self.by_key.get_index_of(key) } else { self.by_key.len().checked_sub(1) };
        let is_under = |start: &String| crate::eval::is_under(line.text, start);
        let is_early = known.is_none() && !self.watch.start_at.as_ref().is_none_or(is_under);
        let is_ignored = is_early || self.sieve.drops(line.text);
        self.unswept += usize::from(is_ignored || self.is_keyed);
        self.run.ignored += u64::from(is_ignored);
        if is_early || (is_ignored && (known.is_some() || self.is_keyed)) {
            return Ok(None);
        }
        let is_start = known.is_none() && line.text == "@start";
        let instance = match known {
            Some(instance) if !(self.is_keyed && self.by_key[instance].has_terminated) => instance,
            Some(_) => return self.reuse(key).and_then(|()| self.admit(line, key)),
            None if is_start || self.is_keyed || self.watch.start_at.is_some() => {
                self.begin(key, (line.from, line.to))?
            }
            None => self.begin(key, Default::default())?,
        };
        if is_ignored {
            return Ok(None);
        }
        let mut entry = self.reader.entry(&mut self.machine.eval, line)?;
        if is_start {
            return self.by_key[instance].trace.record(&self.machine.eval, entry).map(|()| None);
        }
        if let Fact::Action(action) = &entry.fact {
            self.by_key[instance].has_terminated |= *action == Action::Done;
            // Either the stamps or the lines have two outputs in the wrong order.
            if !is_in_order
                && action
                    .channel()
                    .is_none_or(|tag| self.machine.channel_direction(tag) == Some(Direction::Output))
            {
                entry.connection = self.line as u32;
            }
        }
        Ok(Some(Row { entry, line: self.line, instance }))
    }

    /// Returns whether it comes after every earlier line.
    fn note_time(&mut self, line: &Stamped<'_>) -> Result<bool> {
        if std::mem::replace(&mut self.ended, line.text == "@end") {
            return Err(Halt::error("this line comes after `@end`"));
        }
        // A doubtful line may lie beyond the time up to which `@end` vouches for silence.
        let is_in_order = line.to >= self.latest || (self.ended && !self.widest.is_zero());
        if !is_in_order && line.to.plus(self.latency.longest())? < self.latest {
            let problem = Problem::new(format!(
                "the time {} is before {}, that of an earlier line",
                line.to, self.latest
            ));
            return Err(problem.help("sort the log, or allow for the disorder with --latency").into());
        }
        self.latest = self.latest.max(line.from);
        if line.from != line.to {
            self.widest = self.widest.max(line.to.minus(line.from)?);
        }
        Ok(is_in_order)
    }

    fn begin(&mut self, key: &str, start: (Time, Time)) -> Result<usize> {
        let mut judge =
            Judge::new(self.machine, &self.requirements, self.watch.relation, self.latency.clone(), start)?;
        let trace = if self.is_keyed { Recorder::keeping(KEPT_BY_KEY) } else { Recorder::default() };
        let scene = Scene {
            machine: self.machine,
            requirements: &self.requirements,
            latency: &self.latency,
            judge: &mut judge,
        };
        let follower = self.review.as_mut().map(|review| Box::new(review.begin(scene, start, self.is_keyed)));
        Ok(self
            .by_key
            .insert_full(key.to_owned(), Instance { judge, trace, has_terminated: false, follower })
            .0)
    }

    /// A key whose instance has terminated is free for a new one.
    fn reuse(&mut self, key: &str) -> Result<()> {
        if let Some(instance) = self.by_key.get_index_of(key) {
            let ruling = self.by_key[instance].judge.finish(self.machine)?;
            self.heed(instance, ruling);
            self.by_key.swap_remove_index(instance);
        }
        Ok(())
    }

    /// Takes `rows`, which are the latest that were admitted, but for the last `held`.
    pub fn judge(&mut self, rows: &mut Vec<Row>, held: usize) -> Result<()> {
        let doubt = self.widest.max(self.latency.longest());
        let beyond = if doubt.is_zero() { self.latest } else { self.latest.minus(doubt)? };
        let mut reach = (beyond, Some(beyond).filter(|_| !doubt.is_zero()));
        self.horizons.clear();
        for Row { entry, .. } in rows.iter().rev() {
            reach.0 = reach.0.min(entry.from);
            self.horizons.push((reach.0, reach.1.is_none_or(|doubted| doubted > reach.0)));
            if !entry.is_exact() {
                reach.1 = Some(reach.1.map_or(entry.from, |doubted| doubted.min(entry.from)));
            }
        }
        for Row { entry, line, instance } in rows.drain(..rows.len().saturating_sub(held)) {
            let Some((horizon, settled)) = self.horizons.pop().filter(|_| self.run.verdict == Verdict::Pass)
            else {
                break;
            };
            self.line = line;
            if self.review.is_some() && Judge::are_untidy(self.machine, self.collect_at) {
                self.settle_review();
            }
            Judge::tidy_all(
                self.machine,
                self.by_key.values_mut().map(|instance| &mut instance.judge),
                &mut self.collect_at,
            )?;
            self.tell_review(instance, Review::prepare);
            let ruling = self.by_key[instance].judge.take(self.machine, &entry, line, horizon, settled)?;
            self.tell_review(instance, |review, scene, follower| {
                review.observe(scene, follower, (&entry, line), &ruling)
            });
            self.run.steps += u64::from(entry.fact != Fact::End);
            if line.is_multiple_of(LINES_PER_REPORT) {
                (self.watch.progress)(self.run.steps);
            }
            self.by_key[instance].trace.record(&self.machine.eval, entry)?;
            self.heed(instance, ruling);
        }
        let due = if self.is_keyed { ROWS_PER_SWEEP * (1 + self.survivors) } else { 0 };
        if self.unswept > due && !self.ended && rows.is_empty() { self.sweep(beyond) } else { Ok(()) }
    }

    /// The lines of other keys, and ignored ones, show that time has passed.
    fn sweep(&mut self, horizon: Time) -> Result<()> {
        let settled = self.widest.is_zero();
        for instance in 0..self.by_key.len() {
            let silence = Entry::at(horizon, Fact::End);
            let ruling =
                self.by_key[instance].judge.take(self.machine, &silence, self.line, horizon, settled)?;
            self.heed(instance, ruling);
        }
        if self.is_keyed {
            let forgets_idle = self.watch.start_at.is_none();
            self.by_key.retain(|_, Instance { judge, has_terminated, .. }| {
                !((*has_terminated && judge.in_doubt() == 0) || (forgets_idle && judge.is_at_start()))
            });
        }
        (self.unswept, self.survivors) = (0, self.by_key.len());
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.run.verdict != Verdict::Pass {
            return Ok(());
        }
        if self.is_keyed || (self.run.ignored > 0 && !self.ended) {
            self.sweep(self.latest)?;
        }
        for instance in 0..self.by_key.len() {
            let ruling = self.by_key[instance].judge.finish(self.machine)?;
            self.heed(instance, ruling);
        }
        match (self.run.steps, self.run.ignored, self.run.verdict) {
            (0, 1.., Verdict::Pass) => self
                .run
                .conclude(Verdict::Inconclusive, format!("every event of {} was passed over", self.name)),
            (0, 0, _) if self.by_key.is_empty() => {
                self.run.notes.push(format!("{} holds no events", self.name))
            }
            _ => {}
        }
        Ok(())
    }

    fn heed(&mut self, instance: usize, ruling: Ruling) {
        match ruling {
            Ruling::Fits => return,
            _ if self.run.verdict != Verdict::Pass => return,
            Ruling::Fails(complaint) => {
                self.run.line = Some(complaint.origin.unwrap_or(self.line));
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
        if let Some((key, instance)) = self.by_key.get_index_mut(instance) {
            self.run.trace = std::mem::take(&mut instance.trace);
            if let (Some(review), Some(follower)) = (&mut self.review, instance.follower.take()) {
                review.end(self.machine, *follower, self.run, self.latest);
            }
            if self.is_keyed {
                self.run.reason =
                    self.run.reason.take().map(|reason| format!("for the key `{}`: {reason}", excerpt(key)));
            }
        }
    }

    #[inline]
    fn tell_review(&mut self, instance: usize, tell: impl FnOnce(&mut Review, Scene<'_, '_>, &mut Follower)) {
        if let Some(review) = &mut self.review
            && let Instance { judge, follower: Some(follower), .. } = &mut self.by_key[instance]
        {
            tell(
                review,
                Scene {
                    machine: self.machine,
                    requirements: &self.requirements,
                    latency: &self.latency,
                    judge,
                },
                follower,
            );
        }
    }

    fn settle_review(&mut self) {
        (0..self.by_key.len())
            .for_each(|instance| self.tell_review(instance, |review, scene, _| review.settle(scene)));
    }

    /// Of many keys that all fit, none is worth a timeline.
    pub fn end_review(&mut self) {
        self.settle_review();
        let only = self.by_key.pop().and_then(|only| only.1.follower).filter(|_| !self.is_keyed);
        if let (Some(review), Some(follower)) = (&mut self.review, only) {
            review.end(self.machine, *follower, self.run, self.latest);
        }
    }

    /// Places a problem in the log, unless it is in the model.
    pub fn locate(&mut self, halt: Halt) -> Halt {
        self.run.line = Some(self.line);
        match halt.problem() {
            Some(problem) if problem.span.is_none() => Problem {
                message: format!("{}:{}: {}", self.name, self.line, problem.message),
                ..problem.clone()
            }
            .into(),
            _ => halt,
        }
    }
}
