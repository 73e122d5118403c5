//! Judges a trace against a specification, one entry at a time.

use super::explain::History;
use super::tracker::{Cursor, FIRST_LANES, Kind, Pending, TIME, Tracker};
use super::{Complaint, Config, Forecast, Latency, Pool, Stride, Trail};
use crate::eval::Term;
use crate::halt::{Halt, Result};
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::{Direction, TimedRelation};
use crate::time::{Time, Zone};
use crate::trace::{Action, Entry, Fact};
use smallvec::{SmallVec, smallvec};

/// The machine's caches are emptied when they outgrow this many terms and events.
const LARGEST_CACHE: usize = 50_000;
/// How far back a complaint looks for the event that started a timer.
const LONGEST_HISTORY: usize = 256;

/// Each state's term and the range of each of its clocks, in order.
pub type Fingerprint = Vec<(Term, Vec<Option<Time>>)>;

/// The states of each requirement, in order, where none has a clock.
pub type Rest = Vec<Vec<Term>>;

#[derive(Debug)]
pub enum Ruling {
    Fits,
    /// What follows this input is not judged. `origin` is the number that came with its entry.
    Unspecified {
        input: Action,
        origin: usize,
    },
    Fails(Box<Complaint>),
}

#[derive(Clone)]
pub struct Judge {
    trackers: Vec<Tracker>,
    relation: TimedRelation,
    latencies: Latency,
    /// The longest of them.
    latency: Time,
    /// Refusals for some positive time, which count only if time passes after them.
    brief: Option<Pending>,
    /// The time of the latest entry, at the earliest.
    latest: Time,
    /// For each tracker and lane, the number of observations up to the last with an exact time.
    exact_count: Vec<[u64; FIRST_LANES]>,
    history: History,
    pool: Pool<Cursor>,
    collect_at: usize,
}

impl Judge {
    /// The system started at some time within `start`, as stamped.
    pub fn new(
        machine: &mut Machine<'_>,
        requirements: &[Requirement],
        relation: TimedRelation,
        latencies: impl Into<Latency>,
        start: (Time, Time),
    ) -> Result<Judge> {
        let latencies = latencies.into();
        let latency = latencies.longest();
        let from = start.0.minus(latency)?;
        let trackers = requirements
            .iter()
            .map(|requirement| Tracker::new(machine, requirement.clone(), relation, from, start.1));
        Ok(Judge {
            trackers: trackers.collect::<Result<_>>()?,
            relation,
            latencies,
            latency,
            brief: None,
            latest: start.0,
            exact_count: vec![[0; FIRST_LANES]; requirements.len()],
            history: History::new(),
            pool: Pool::default(),
            collect_at: 0,
        })
    }

    /// Treats unspecified inputs as `[IOCO=` does, whatever the relation.
    pub fn excuse_inputs(&mut self) {
        self.trackers.iter_mut().for_each(|tracker| tracker.excuses_inputs = true);
    }

    /// It gives up if one delay takes more states than this.
    pub fn limit_effort(&mut self, most: usize) {
        self.trackers.iter_mut().for_each(|tracker| tracker.most_effort = most);
    }

    pub fn keep_trails(&mut self) {
        self.trackers.iter_mut().for_each(|tracker| tracker.keeps_trails = true);
    }

    /// Hands out the steps that each requirement has taken for certain since the last call, with
    /// its place in the list. With `all`, one way of explaining the rest is taken for certain.
    pub fn harvest(&mut self, all: bool, mut take: impl FnMut(usize, Stride) -> Result<()>) -> Result<()> {
        let mut strides = Vec::new();
        for (index, tracker) in self.trackers.iter_mut().enumerate() {
            let mut trails: SmallVec<[_; 4]> =
                tracker.states.iter_mut().map(|state| &mut state.1.trail).collect();
            Trail::harvest(&mut trails, all, &mut strides);
            strides.drain(..).try_for_each(|stride| take(index, stride))?;
        }
        Ok(())
    }

    /// Whether [`Judge::tidy`] would empty the caches.
    pub fn is_untidy(&self, machine: &Machine<'_>) -> bool {
        Judge::are_untidy(machine, self.collect_at)
    }

    /// The same for [`Judge::tidy_all`].
    pub fn are_untidy(machine: &Machine<'_>, collect_at: usize) -> bool {
        machine.footprint() >= LARGEST_CACHE.max(collect_at)
    }

    /// The most observations whose time or order some requirement still doubts.
    pub fn in_doubt(&self) -> usize {
        self.trackers
            .iter()
            .map(|tracker| tracker.lanes.iter().map(|lane| lane.len()).sum())
            .max()
            .unwrap_or(0)
    }

    /// Judges a whole trace with exact times. It gives up if one delay takes more than `most_effort` states.
    pub fn rule_on(
        machine: &mut Machine<'_>,
        requirements: &[Requirement],
        relation: TimedRelation,
        trace: &[Entry],
        most_effort: usize,
    ) -> Result<Ruling> {
        let mut judge = Judge::new(machine, requirements, relation, Time::ZERO, Default::default())?;
        judge.limit_effort(most_effort);
        for (index, entry) in trace.iter().enumerate() {
            match judge.take_exact(machine, entry, index)? {
                Ruling::Fits => {}
                other => return Ok(other),
            }
        }
        judge.finish(machine)
    }

    /// For an entry that nothing later can precede.
    pub fn take_exact(&mut self, machine: &mut Machine<'_>, entry: &Entry, origin: usize) -> Result<Ruling> {
        self.take(machine, entry, origin, entry.from, true)
    }

    /// Takes an entry, knowing that no later one is stamped before `horizon`, and where `settled`
    /// that none can precede one that is over by then.
    pub fn take(
        &mut self,
        machine: &mut Machine<'_>,
        entry: &Entry,
        origin: usize,
        horizon: Time,
        settled: bool,
    ) -> Result<Ruling> {
        let exact = entry.is_exact() && self.latency.is_zero();
        let exact_run = self.in_doubt() == 0;
        let is_sharp = exact && settled && horizon == entry.from;
        if let Some(brief) =
            self.brief.take_if(|brief| brief.from < entry.from || matches!(entry.fact, Fact::Action(_)))
            && brief.from < entry.from
        {
            self.queue(Pending { to: entry.to, ..brief }, 0, true, true);
        }
        // `@end` vouches for silence up to its own time, though a doubtful line may lie beyond it.
        self.latest =
            if entry.fact == Fact::End && !exact_run { entry.from } else { self.latest.max(entry.from) };
        match &entry.fact {
            Fact::Start => return Err(Halt::error("`@start` can only be the first line")),
            Fact::End => {}
            Fact::Action(action) => {
                let direction = match action.channel() {
                    Some(channel) if self.relation.outputs_are_due() => {
                        Some(machine.require_direction(channel)?)
                    }
                    Some(channel) => machine.channel_direction(channel),
                    None => Some(Direction::Output),
                };
                let latency = self.latencies.of(action.channel());
                // Where nobody knows who decides an event, it may have been either.
                let from = if direction == Some(Direction::Input) {
                    entry.from
                } else {
                    entry.from.minus(latency)?
                };
                let to =
                    if direction == Some(Direction::Output) { entry.to } else { entry.to.plus(latency)? };
                if self.history.len() == LONGEST_HISTORY {
                    self.history.pop_front();
                }
                self.history.push_back((entry.from, action.clone()));
                let actions = [(action.clone(), action.label(machine))].into();
                let pending =
                    Pending { from, to, stamp: entry.from, kind: Kind::Happened, actions, after: 0, origin };
                self.queue(pending, entry.connection, direction == Some(Direction::Input), exact);
            }
            Fact::Refused { .. } if self.relation == TimedRelation::Traces => {}
            Fact::Refused { actions, until } => {
                let mut actions: Vec<_> =
                    actions.iter().map(|action| (action.clone(), action.label(machine))).collect();
                // Outputs are folded into every refusal already.
                actions.retain(|(_, label)| {
                    !self.relation.outputs_are_due()
                        || label.and_then(|label| machine.direction(label)) != Some(Direction::Output)
                });
                let pending = Pending {
                    from: entry.from,
                    to: entry.to.plus(self.latency)?,
                    stamp: entry.from,
                    kind: Kind::TurnedDown,
                    actions: actions.into(),
                    after: 0,
                    origin,
                };
                if is_sharp {
                    return self.refuse(machine, pending, *until);
                }
                self.queue(pending, entry.connection, true, exact);
            }
        }
        self.advance(machine, horizon, settled)
    }

    fn refuse(&mut self, machine: &mut Machine<'_>, refusal: Pending, until: Option<Time>) -> Result<Ruling> {
        let ruling = self.advance(machine, refusal.from, true)?;
        match (until, &mut self.brief) {
            (Some(until), _) => {
                self.latest = self.latest.max(until);
                for tracker in &mut self.trackers {
                    let seen = refusal.actions.iter().filter(|(_, label)| {
                        label.is_some_and(|label| tracker.requirement.sees(machine, label))
                    });
                    tracker.refusals.push((until, seen.cloned().collect()));
                }
            }
            (None, Some(brief)) => brief.actions.extend(refusal.actions),
            (None, none) => *none = Some(Pending { kind: Kind::Refusing, ..refusal }),
        }
        Ok(ruling)
    }

    fn queue(&mut self, pending: Pending, connection: u32, is_input: bool, exact: bool) {
        for (tracker, counts) in self.trackers.iter_mut().zip(&mut self.exact_count) {
            let mut own = pending.clone();
            if tracker.requirement.channels.is_some() {
                own.actions.retain(|(action, _)| {
                    tracker.requirement.sees_channel(action.channel()) || matches!(action, Action::Misfit(_))
                });
            }
            if own.actions.is_empty() {
                continue;
            }
            // Lines with exact times keep their order, also at one instant.
            let lane = tracker.lane(if exact { 0 } else { connection }, is_input);
            if exact {
                own.after = counts[lane ^ 1];
                counts[lane] = tracker.passed[lane] + tracker.lanes[lane].len() as u64 + 1;
            }
            tracker.lanes[lane].push_back(own);
        }
    }

    /// Notes that nothing more was stamped before `horizon`.
    pub fn wait_until(&mut self, machine: &mut Machine<'_>, horizon: Time) -> Result<Ruling> {
        self.take(machine, &Entry::at(horizon, Fact::End), 0, horizon, self.latency.is_zero())
    }

    fn advance(&mut self, machine: &mut Machine<'_>, horizon: Time, settled: bool) -> Result<Ruling> {
        let certain = horizon.minus(self.latency)?;
        for tracker in &mut self.trackers {
            tracker.advance(machine, &mut self.pool, certain, settled && self.latency.is_zero())?;
        }
        self.ruling(machine, horizon, |tracker| tracker.states.is_empty())
    }

    fn ruling(
        &mut self,
        machine: &mut Machine<'_>,
        stamp: Time,
        failed: impl Fn(&Tracker) -> bool,
    ) -> Result<Ruling> {
        if let Some(pending) = self.trackers.iter().find_map(|tracker| tracker.unspecified.as_ref()) {
            return Ok(Ruling::Unspecified { input: pending.actions[0].0.clone(), origin: pending.origin });
        }
        match self.trackers.iter_mut().find(|tracker| failed(tracker)) {
            Some(tracker) => {
                Ok(Ruling::Fails(Box::new(tracker.complain(machine, &self.history, stamp, self.latency)?)))
            }
            None => Ok(Ruling::Fits),
        }
    }

    /// The trace is over. What is still in doubt must fit somehow, perhaps beside outputs that had
    /// not arrived yet.
    pub fn finish(&mut self, machine: &mut Machine<'_>) -> Result<Ruling> {
        if let Some(brief) = self.brief.take().filter(|brief| brief.from < self.latest) {
            self.queue(Pending { to: self.latest, ..brief }, 0, true, true);
        }
        let ruling = self.advance(machine, self.latest, false)?;
        if !matches!(ruling, Ruling::Fits) {
            return Ok(ruling);
        }
        for tracker in &mut self.trackers {
            tracker.outputs_unseen = true;
            while let Some(next) = tracker.next_deadline() {
                tracker.advance(machine, &mut self.pool, next, true)?;
            }
        }
        self.ruling(machine, self.latest, |tracker| !tracker.took_everything())
    }

    /// Whether `input`, sent at some time from `from` to `to`, is specified wherever it may land.
    /// Where `wary`, that must hold even if outputs are on their way.
    pub fn is_specified(
        &mut self,
        machine: &mut Machine<'_>,
        input: Label,
        from: Time,
        to: Time,
        wary: bool,
    ) -> Result<bool> {
        let to = to.plus(self.latencies.of(machine.channel(input)))?;
        for tracker in &mut self.trackers {
            if !tracker.requirement.sees(machine, input) {
                continue;
            }
            let specified = match to == tracker.now {
                true => tracker.rescaling(|tracker| tracker.specifies_now(machine, input))?,
                false => {
                    let mut trial = tracker.clone();
                    (trial.excuses_inputs, trial.outputs_unseen, trial.keeps_trails) = (true, wary, false);
                    // Where there are several connections, it may overtake other inputs.
                    let lane = trial.lane(if trial.lanes.len() > FIRST_LANES { u32::MAX } else { 0 }, true);
                    let actions = [(Action::Done, Some(input))].into();
                    trial.lanes[lane].push_back(Pending {
                        from,
                        to,
                        stamp: from,
                        kind: Kind::Happened,
                        actions,
                        after: 0,
                        origin: usize::MAX,
                    });
                    trial.advance(machine, &mut self.pool, to, true)?;
                    trial.unspecified.is_none() && trial.took_everything()
                }
            };
            if !specified {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What each requirement foresees if the system stays silent, in times since the start.
    pub fn forecasts(&mut self, machine: &mut Machine<'_>) -> Result<Vec<Forecast>> {
        self.trackers
            .iter_mut()
            .map(|tracker| tracker.rescaling(|tracker| tracker.outlook(machine)))
            .collect()
    }

    /// The states that each requirement may be in.
    pub fn configs(&self) -> impl Iterator<Item = &Config> {
        self.trackers.iter().flat_map(|tracker| tracker.states.iter().map(|state| &state.1))
    }

    /// Assumes that every hidden step that is due now has been taken.
    pub fn drop_unstable(&mut self, machine: &mut Machine<'_>) -> Result<()> {
        for tracker in &mut self.trackers {
            tracker.states = tracker.rescaling(|tracker| {
                let mut stable = Vec::new();
                for (cursor, config) in &tracker.states {
                    stable.extend(
                        tracker
                            .stepper(machine)
                            .while_stable(config)?
                            .map(|zone| (cursor.clone(), Config { zone, ..config.clone() })),
                    );
                }
                Ok(stable)
            })?;
        }
        Ok(())
    }

    /// Whether it stands just as a new judge would, at any time.
    pub fn is_at_start(&self) -> bool {
        let is_fresh = |tracker: &Tracker| {
            tracker.refusals.is_empty()
                && matches!(&tracker.states[..], [(_, config)] if config.term == tracker.requirement.start && config.behaviour.clocks.is_empty())
        };
        self.brief.is_none() && self.in_doubt() == 0 && self.trackers.iter().all(is_fresh)
    }

    /// All that it knows, if times have no bearing on that.
    pub fn rest(&self) -> Option<Rest> {
        let is_timeless =
            self.configs().all(|config| config.behaviour.clocks.is_empty() && !config.behaviour.is_timed());
        if !is_timeless
            || self.brief.is_some()
            || self.in_doubt() > 0
            || self.trackers.iter().any(|tracker| !tracker.refusals.is_empty())
        {
            return None;
        }
        let mut rest: Rest = self
            .trackers
            .iter()
            .map(|tracker| tracker.states.iter().map(|state| state.1.term.clone()).collect())
            .collect();
        rest.iter_mut().for_each(|terms| terms.sort_unstable());
        Some(rest)
    }

    /// Goes from one rest to another, at the same instant.
    pub fn stand_at(&mut self, machine: &mut Machine<'_>, rest: &Rest) -> Result<()> {
        for (tracker, terms) in self.trackers.iter_mut().zip(rest) {
            let configs = terms.iter().map(|term| tracker.stepper(machine).begin(term, &Zone::origin(1)));
            (tracker.furthest.configs, tracker.furthest.event) = (configs.collect::<Result<_>>()?, None);
            tracker.states = tracker
                .furthest
                .configs
                .iter()
                .map(|config| (smallvec![0; tracker.lanes.len()], config.clone()))
                .collect();
        }
        self.history.clear();
        Ok(())
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let of_tracker = |tracker: &Tracker| -> Vec<_> {
            let ends = |zone: &Zone, clock| {
                [zone.get(0, clock), zone.get(clock, 0)]
                    .map(|end| end.is_finite().then(|| tracker.scale.time(end.ticks())))
            };
            let ranges =
                |zone: &Zone| (TIME + 1..=zone.clocks()).flat_map(|clock| ends(zone, clock)).collect();
            let mut states: Vec<_> = tracker
                .states
                .iter()
                .map(|(_, config)| (config.term.clone(), ranges(&config.zone)))
                .collect();
            states.sort();
            states
        };
        self.trackers.iter().flat_map(of_tracker).collect()
    }

    /// Fails if the specification can never let time pass again.
    pub fn require_progress(&mut self, machine: &mut Machine<'_>) -> Result<()> {
        for tracker in &mut self.trackers {
            let configs = |tracker: &Tracker| tracker.states.iter().map(|state| state.1.clone()).collect();
            if let Some(problem) =
                tracker.rescaling(|tracker| tracker.standstill(machine, configs(tracker)))?
            {
                return Err(problem.into());
            }
        }
        Ok(())
    }

    /// Keeps memory bounded over a long run. Returns whether labels from before are now stale.
    pub fn tidy(&mut self, machine: &mut Machine<'_>) -> Result<bool> {
        let mut collect_at = self.collect_at;
        let tidied = Judge::tidy_all(machine, [&mut *self], &mut collect_at);
        self.collect_at = collect_at;
        tidied
    }

    /// For all the judges that share a machine. `collect_at` starts at 0.
    pub fn tidy_all<'j>(
        machine: &mut Machine<'_>,
        judges: impl IntoIterator<Item = &'j mut Judge>,
        collect_at: &mut usize,
    ) -> Result<bool> {
        if !Judge::are_untidy(machine, *collect_at) {
            return Ok(false);
        }
        let mut judges: Vec<&mut Judge> = judges.into_iter().collect();
        judges.iter_mut().for_each(|judge| judge.pool.clear());
        machine.collect();
        for judge in judges {
            judge.trackers.iter_mut().try_for_each(|tracker| tracker.refresh(machine))?;
            for (action, label) in judge.brief.iter_mut().flat_map(|brief| &mut brief.actions) {
                *label = action.label(machine);
            }
        }
        *collect_at = 2 * machine.footprint();
        Ok(true)
    }
}

impl Tracker {
    /// When some state's next observation must be over, unless a state has none left.
    fn next_deadline(&self) -> Option<Time> {
        let deadline = |cursor: &Cursor| self.heads(cursor).map(|head| head.to).min();
        self.states.iter().map(|state| deadline(&state.0)).min().flatten().map(|to| to.max(self.now))
    }

    fn took_everything(&self) -> bool {
        let total = |lane: usize| self.passed[lane] + self.lanes[lane].len() as u64;
        (0..self.lanes.len()).all(|lane| self.furthest.taken[lane] == total(lane))
            || self.states.iter().any(|state| self.heads(&state.0).next().is_none())
    }

    fn specifies_now(&self, machine: &mut Machine<'_>, input: Label) -> Result<bool> {
        let mut accepted = false;
        for (_, config) in &self.states {
            let offered = !machine.edges_on(&config.term, input)?.is_empty();
            if !offered && self.stepper(machine).while_stable(config)?.is_some() {
                return Ok(false);
            }
            accepted |= offered;
        }
        Ok(accepted)
    }
}
