//! Follows a run for its pictures: the windows, the margins, and what it covered.
//!
//! It listens to [`monitor`]. A test is reviewed afterwards, from its journal and on a machine of
//! its own, so that a report changes neither the timing nor the choices of the run.

mod journal;
mod margins;
mod timeline;

pub use journal::Journal;
pub use margins::Margin;
pub use timeline::{Lane, Sighting, Timeline};

use super::coverage::{Coverage, Mark, Measure, Tally};
use super::environment::Environment;
use super::pursuit::FULL_CENSUS;
use super::{Run, Watch, monitor};
use crate::eval::Interval;
use crate::halt::Result;
use crate::machine::{Machine, Requirement};
use crate::syntax::{ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact, read_entries};
use crate::track::{Judge, Latency, Prospect, Ruling, Symptom};
use crate::verdict::Verdict;
use margins::{Margins, Stamps};
use timeline::MOST_SIGHTINGS;

/// Each key of a log keeps this many entries.
const SIGHTINGS_OF_A_KEY: usize = 32;
/// The most states of the specification in one wait, where no verdict depends on it.
const MOST_EFFORT: usize = 20_000;

pub struct Review {
    spec: ExprId,
    relation: TimedRelation,
    coverage: Coverage,
    margins: Margins,
    timeline: Timeline,
    is_afterwards: bool,
    is_blurred: bool,
    /// Why some of the run could not be followed.
    trouble: Option<String>,
}

pub struct Findings {
    pub timeline: Timeline,
    pub margins: Vec<Margin>,
    /// Events and refusals.
    pub steps: u64,
    pub tallies: Vec<Tally>,
    pub marks: Vec<Mark>,
    /// Whether some times are in doubt.
    pub is_blurred: bool,
    pub trouble: Option<String>,
}

/// Follows one session, or one key of a log.
pub(super) struct Follower {
    prospect: Prospect,
    /// The machine's count of collections when `prospect` was made.
    collections: u64,
    stamps: Stamps,
    timeline: Timeline,
    most_moments: usize,
}

/// What a [`Follower`] works with.
pub(super) struct Scene<'s, 'p> {
    pub machine: &'s mut Machine<'p>,
    pub requirements: &'s [Requirement],
    pub latency: &'s Latency,
    pub judge: &'s mut Judge,
}

impl Review {
    pub fn new(spec: ExprId, relation: TimedRelation) -> Review {
        let (coverage, margins, timeline, is_afterwards, is_blurred, trouble) = Default::default();
        Review { spec, relation, coverage, margins, timeline, is_afterwards, is_blurred, trouble }
    }

    /// `doubt` is the latency of a real clock, or zero.
    pub fn read_journal(&mut self, machine: &mut Machine<'_>, journal: Journal, doubt: Time) {
        let read = self.coverage.blur(doubt).and_then(|()| {
            journal.for_each_session(|session| {
                self.read_session(machine, session);
                machine.eval.budget.reserve(0)
            })
        });
        self.heed(read);
    }

    /// For a trace that is known to end in a violation. Unless `is_timed`, its times mean nothing.
    pub fn read_failure(&mut self, machine: &mut Machine<'_>, trace: &str, is_timed: bool) {
        self.read_session(machine, &mut trace.as_bytes());
        let is_step = |entry: &Entry| !matches!(entry.fact, Fact::Start | Fact::End);
        let fits = !self.timeline.sightings.iter().any(|sighting| sighting.is_violation);
        let followed = self.timeline.sightings.iter().filter(|sighting| is_step(&sighting.entry)).count()
            + self.timeline.dropped as usize;
        if !is_timed {
            self.timeline.sightings.retain(|sighting| sighting.entry.fact != Fact::End);
            self.margins = Margins::default();
        }
        for entry in
            read_entries(&mut machine.eval, trace).into_iter().flatten().filter(is_step).skip(followed)
        {
            self.timeline.push(Sighting::new(machine, &Prospect::default(), entry, 0), MOST_SIGHTINGS);
        }
        let sightings = &mut self.timeline.sightings;
        // What is wrong with a trace that fits, such as a deadlock, comes after it.
        if let Some(time) =
            sightings.back().filter(|last| fits && last.entry.fact != Fact::End).map(|last| last.entry.to)
        {
            sightings.push_back(Sighting::new(machine, &Prospect::default(), Entry::at(time, Fact::End), 0));
        }
        if !is_timed {
            // Only a window that is open throughout says anything without times.
            let is_open = |window: &Interval| window.high.is_none() && window.low.0 == Time::ZERO;
            for sighting in sightings
                .iter_mut()
                .filter(|sighting| !sighting.windows.iter().all(|window| is_open(&window.1)))
            {
                (sighting.windows, sighting.deadline) = Default::default();
            }
        }
        if fits || !is_timed {
            sightings
                .iter_mut()
                .rev()
                .enumerate()
                .for_each(|(from_end, sighting)| sighting.is_violation = from_end == 0);
        }
    }

    fn read_session(&mut self, machine: &mut Machine<'_>, trace: &mut dyn std::io::Read) {
        self.is_afterwards = true;
        let run = monitor(
            machine,
            self.spec,
            "the trace",
            trace,
            &Watch::new(self.relation, Time::ZERO),
            Some(self),
        );
        self.trouble = self.trouble.take().or(run.problem.map(|problem| problem.message));
    }

    /// With an `environment`, the totals count only what it lets a run reach.
    pub fn conclude(mut self, machine: &mut Machine<'_>, environment: Option<ExprId>) -> Findings {
        let counted = machine.specification(self.spec, self.relation).and_then(|requirements| {
            let environment = environment.map(|process| Environment::new(machine, process, 0)).transpose()?;
            self.coverage.take_census(
                machine,
                &requirements,
                environment.as_ref(),
                self.relation,
                FULL_CENSUS,
            );
            Ok(())
        });
        self.heed(counted);
        let tallies =
            Measure::ALL.map(|measure| self.coverage.tally(&machine.eval, self.spec, measure)).into();
        Findings {
            tallies,
            marks: self.coverage.marks(machine.program(), self.spec),
            steps: self.coverage.step,
            ..self.without_totals()
        }
    }

    pub fn without_totals(self) -> Findings {
        let (Review { timeline, margins, is_blurred, trouble, .. }, (steps, tallies, marks)) =
            (self, Default::default());
        Findings { timeline, margins: margins.into_rows(), steps, tallies, marks, is_blurred, trouble }
    }

    /// A picture that cannot be drawn changes no verdict.
    fn heed(&mut self, result: Result<()>) {
        self.trouble = self.trouble.take().or(result.err().map(|halt| halt.message().to_owned()));
    }

    pub(super) fn begin(
        &mut self,
        mut scene: Scene<'_, '_>,
        (from, to): (Time, Time),
        is_keyed: bool,
    ) -> Follower {
        scene.judge.keep_trails();
        if self.is_afterwards {
            scene.judge.limit_effort(MOST_EFFORT);
        }
        let (prospect, collections, stamps, timeline) = Default::default();
        let mut follower = Follower {
            prospect,
            collections,
            stamps,
            timeline,
            most_moments: if is_keyed { SIGHTINGS_OF_A_KEY } else { MOST_SIGHTINGS },
        };
        let start = Entry { from, to, fact: Fact::Start, connection: 0 };
        follower
            .timeline
            .push(Sighting::new(scene.machine, &follower.prospect, start.clone(), 0), follower.most_moments);
        self.coverage.last_event = None;
        let looked = follower
            .stamps
            .add(scene.machine, &start, scene.latency)
            .and_then(|()| follower.look_ahead(&mut scene));
        self.heed(looked);
        follower
    }

    /// Before the judge hears an entry.
    pub(super) fn prepare(&mut self, mut scene: Scene<'_, '_>, follower: &mut Follower) {
        if follower.collections != scene.machine.collections {
            let looked = follower.look_ahead(&mut scene);
            self.heed(looked);
        }
    }

    /// After the judge has ruled on it.
    pub(super) fn observe(
        &mut self,
        mut scene: Scene<'_, '_>,
        follower: &mut Follower,
        (entry, line): (&Entry, usize),
        ruling: &Ruling,
    ) {
        self.is_blurred |= !entry.is_exact() || !scene.latency.longest().is_zero();
        self.coverage.step += u64::from(entry.fact != Fact::End);
        follower.timeline.push(
            Sighting::new(scene.machine, &follower.prospect, entry.clone(), line),
            follower.most_moments,
        );
        let noted = self
            .margins
            .note(scene.machine, scene.requirements, &follower.prospect, &follower.stamps, entry)
            .and_then(|()| {
                if !matches!(ruling, Ruling::Fits) {
                    return Ok(());
                }
                if let Fact::Action(Action::Event(event)) = &entry.fact {
                    self.coverage.cover_event(scene.machine, event)?;
                }
                self.coverage.harvest(scene.machine, scene.requirements, scene.judge, false)?;
                follower.stamps.add(scene.machine, entry, scene.latency)?;
                follower.look_ahead(&mut scene)
            });
        self.heed(noted);
    }

    /// Takes one way of explaining the steps that are still in doubt.
    pub(super) fn settle(&mut self, scene: Scene<'_, '_>) {
        let harvested = self.coverage.harvest(scene.machine, scene.requirements, scene.judge, true);
        self.heed(harvested);
    }

    /// Adds a session to the timeline. `run` has its verdict, which fell by `time`.
    pub(super) fn end(&mut self, machine: &Machine<'_>, mut follower: Follower, run: &Run, time: Time) {
        if let Some(line) = run.line.filter(|_| run.verdict == Verdict::Fail) {
            // A refusal is seen to fail only once time has passed.
            let is_blamed = |sighting: &&mut Sighting| match run.symptom {
                Some(Symptom::Refusal) => {
                    sighting.line <= line && matches!(sighting.entry.fact, Fact::Refused { .. })
                }
                _ => sighting.line == line,
            };
            match follower.timeline.sightings.iter_mut().rfind(is_blamed) {
                Some(sighting) => sighting.is_violation = true,
                None => {
                    let silence =
                        Sighting::new(machine, &follower.prospect, Entry::at(time, Fact::End), line);
                    follower.timeline.sightings.push_back(Sighting { is_violation: true, ..silence });
                }
            }
        }
        self.timeline.dropped += follower.timeline.dropped;
        follower
            .timeline
            .sightings
            .into_iter()
            .for_each(|sighting| self.timeline.push(sighting, MOST_SIGHTINGS));
    }
}

impl Follower {
    fn look_ahead(&mut self, scene: &mut Scene<'_, '_>) -> Result<()> {
        (self.prospect, self.collections) = (Prospect::default(), scene.machine.collections);
        let forecasts = scene.judge.forecasts(scene.machine)?;
        self.prospect = Prospect::new(scene.machine, scene.requirements, &forecasts)?;
        Ok(())
    }
}
