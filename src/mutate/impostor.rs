//! Plays a mutant as a system, making whichever of its choices would show it up.
//!
//! A mutant is killed if some run of it fails. It follows all its hidden states at once, so only
//! visible choices remain. Of those it takes one that the original forbids if it can, and otherwise
//! mostly the one that the test plans for.

use crate::adapter::{Clock, Message, System, VirtualTime};
use crate::eval::Sampler;
use crate::generate::{Step, Test};
use crate::halt::{Halt, Result};
use crate::machine::{Machine, Requirement};
use crate::syntax::{Direction, TimedRelation};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact, TraceReader};
use crate::track::{Judge, Offered, Ruling};
use std::collections::VecDeque;

/// The mutant's judge, then the original's.
type Judges = [Judge; 2];

pub struct Impostor<'i, 'p> {
    machine: &'i mut Machine<'p>,
    first: Judges,
    judges: Judges,
    reader: TraceReader,
    sampler: Sampler,
    now: Time,
    last_event: Time,
    /// What the test plans next: an output and its delay, or an input and whether it is accepted.
    plan: VecDeque<Planned>,
    /// Whether it sometimes leaves the plan.
    strays: bool,
    /// Whether this run has had more than one way to go.
    pub had_choice: bool,
}

enum Planned {
    Output(String, Time),
    Input { accepted: bool },
}

/// One thing that the mutant can do next.
struct Choice {
    entry: Entry,
    judges: Judges,
    is_fault: bool,
}

impl<'i, 'p> Impostor<'i, 'p> {
    pub fn new(
        machine: &'i mut Machine<'p>,
        mutant: &[Requirement],
        original: &[Requirement],
        relation: TimedRelation,
    ) -> Result<Impostor<'i, 'p>> {
        let mut judge = |requirements, relation| {
            Judge::new(machine, requirements, relation, Time::ZERO, Default::default())
        };
        let first = [judge(mutant, TimedRelation::FailuresOutputs)?, judge(original, relation)?];
        let (sampler, judges) = (Sampler::new(machine.program(), 0), first.clone());
        let (reader, now, last_event, plan, strays, had_choice) = Default::default();
        Ok(Impostor { machine, first, judges, reader, sampler, now, last_event, plan, strays, had_choice })
    }

    /// Learns the plan of the next test. Round 0 keeps to it.
    pub fn prepare(&mut self, test: &Test, round: usize) {
        (self.plan, self.strays, self.had_choice) = (VecDeque::new(), round > 0, false);
        self.learn(&test.steps);
    }

    fn learn(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Send(_) => self.plan.push_back(Planned::Input { accepted: true }),
                Step::Refuse(_) => self.plan.push_back(Planned::Input { accepted: false }),
                Step::Offer(inputs) => {
                    self.plan.extend(inputs.iter().map(|_| Planned::Input { accepted: false }))
                }
                Step::Expect(branches) => {
                    self.had_choice |= branches.len() > 1;
                    if let Some(branch) = self.sampler.pick(branches) {
                        self.plan.push_back(Planned::Output(branch.output.clone(), branch.after));
                        self.learn(&branch.then);
                    }
                }
                Step::Wait { .. } | Step::Listen(_) => {}
            }
        }
    }

    /// `None` if the mutant cannot do this.
    fn attempt(&mut self, entry: Entry) -> Result<Option<Choice>> {
        let mut judges = self.judges.clone();
        // A refusal needs time to pass, which a copy can try at once.
        let is_brief = matches!(entry.fact, Fact::Refused { .. });
        let mut rule = |judge: &mut Judge| match judge.take_exact(self.machine, &entry, 0)? {
            Ruling::Fits if is_brief => {
                judge.clone().wait_until(self.machine, entry.from.plus(Time::NANOSECOND)?)
            }
            other => Ok(other),
        };
        if !matches!(rule(&mut judges[0])?, Ruling::Fits) {
            return Ok(None);
        }
        let is_fault = matches!(rule(&mut judges[1])?, Ruling::Fails(_));
        Ok(Some(Choice { entry, judges, is_fault }))
    }

    /// `entries` start with the planned one.
    fn choose(&mut self, entries: Vec<Entry>) -> Result<Entry> {
        let mut choices = Vec::new();
        for entry in entries {
            choices.extend(self.attempt(entry)?);
        }
        self.had_choice |= choices.len() > 1;
        let strays = (self.strays && self.sampler.random.u8(..4) == 0) || self.plan.is_empty();
        let usual = if strays { self.sampler.random.u32(..choices.len().max(1) as u32) as usize } else { 0 };
        let chosen = choices.iter().position(|choice| choice.is_fault).unwrap_or(usual);
        let Choice { entry, judges, .. } =
            choices.into_iter().nth(chosen).ok_or_else(|| Halt::limit("the mutant has no way to go on"))?;
        (self.judges, self.now) = (judges, entry.from);
        if entry.fact != Fact::End {
            self.last_event = self.now;
            self.plan.pop_front();
        }
        Ok(entry)
    }

    /// Each output that the mutant may make by `end`, at each bound of either side and between them.
    fn outputs(&mut self, end: Time) -> Result<Vec<Entry>> {
        let own = self.judges[0].forecasts(self.machine)?;
        let theirs = self.judges[1].forecasts(self.machine)?;
        let last = own.iter().filter_map(|forecast| forecast.deadline).fold(end, Time::min);
        let mut times: Vec<Time> = own
            .iter()
            .chain(&theirs)
            .flat_map(|forecast| forecast.bounds())
            .chain([self.now, last])
            .filter(|&time| time <= last)
            .collect();
        times.sort_unstable();
        times.dedup();
        let middles = times
            .windows(2)
            .map(|pair| pair[0].plus(pair[1])?.over(Time::whole(2)))
            .collect::<Result<Vec<_>, _>>()?;
        let mut entries = Vec::new();
        for (offer, stays) in own.iter().flat_map(|forecast| forecast.offers()) {
            let action = match &offer {
                _ if offer.direction(self.machine) != Some(Direction::Output) => None,
                Offered::Listed(label) => Some(Action::of(self.machine, *label)),
                Offered::Open(open) => {
                    self.machine.eval.sample_event(open, &mut self.sampler)?.map(Action::Event)
                }
            };
            let fits = |&&time: &&Time| {
                stays.iter().any(|stay| stay.low.0 <= time && stay.high.is_none_or(|high| time <= high.0))
            };
            for (action, &time) in action
                .iter()
                .flat_map(|action| times.iter().chain(&middles).filter(fits).map(move |time| (action, time)))
            {
                let entry = Entry::at(time, Fact::Action(action.clone()));
                entries.extend((!entries.contains(&entry)).then_some(entry));
            }
        }
        Ok(entries)
    }
}

impl System for Impostor<'_, '_> {
    fn start(&mut self) -> Result<Clock<'_>> {
        (self.judges, self.now, self.last_event) = (self.first.clone(), Time::ZERO, Time::ZERO);
        Ok(Clock::Virtual(self))
    }
}

impl VirtualTime for Impostor<'_, '_> {
    fn is_exact(&self) -> bool {
        true
    }

    fn send(&mut self, input: &str) -> Result<Option<Message>> {
        let action = self.reader.action(&mut self.machine.eval, input)?;
        let mut facts = [Fact::Action(action.clone()), Fact::Refused { actions: vec![action], until: None }];
        if matches!(self.plan.front(), Some(Planned::Input { accepted: false })) {
            facts.reverse();
        }
        let chosen = self.choose(facts.into_iter().map(|fact| Entry::at(self.now, fact)).collect())?;
        Ok(matches!(chosen.fact, Fact::Refused { .. }).then(|| Message::Refused(input.to_owned())))
    }

    fn wait(&mut self, delay: Time) -> Result<Option<(Time, Message)>> {
        let (start, end) = (self.now, self.now.plus(delay)?);
        let (mut entries, silence) = (self.outputs(end)?, Entry::at(end, Fact::End));
        if let Some(Planned::Output(name, after)) = self.plan.front() {
            let is_planned = |entry: &Entry| matches!(&entry.fact, Fact::Action(action) if crate::generate::Branch::covers(name, &action.show(&self.machine.eval)));
            entries.sort_by_cached_key(|entry| !is_planned(entry));
            let on_time = entries
                .first()
                .map(|first| {
                    self.last_event
                        .plus(*after)
                        .map(|time| Entry::at(time.clamp(start, end), first.fact.clone()))
                })
                .transpose()?;
            entries = on_time.into_iter().chain(entries).chain([silence]).collect();
            entries.dedup();
        } else {
            entries.insert(0, silence);
        }
        match self.choose(entries)?.fact {
            Fact::Action(output) => {
                Ok(Some((self.now.minus(start)?, Message::Output(output.show(&self.machine.eval)))))
            }
            _ => Ok(None),
        }
    }
}
