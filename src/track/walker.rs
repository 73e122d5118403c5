//! One run of a process with exact clocks, whose own choices are made at random.

use crate::eval::{Open, Sampler, Term, Value};
use crate::halt::{Halt, Result};
use crate::machine::{Behaviour, Carry, Edge, Guard, Label, Machine};
use crate::syntax::Direction;
use crate::time::Time;
use smallvec::{SmallVec, smallvec};

/// More hidden steps than this at one instant are taken for a timelock.
const MOST_INSTANT_STEPS: usize = 1_000_000;

#[derive(Clone)]
pub struct Walker {
    pub term: Term,
    pub clocks: SmallVec<[Time; 2]>,
    /// The timer step that it has settled on, and how long until then. The outer `None` is "not
    /// chosen yet", and the inner one "none".
    plan: Option<Option<(Time, Edge)>>,
    /// The longest delay met so far, which gives endless windows a size.
    longest: Time,
    /// If not, an output happens only when it is asked for.
    makes_outputs: bool,
    /// Where this is set, it collects each step with its source.
    pub taken: Option<Vec<(Term, Edge)>>,
}

/// What a walker needs for a step.
pub struct Ground<'g, 'p> {
    pub machine: &'g mut Machine<'p>,
    pub sampler: &'g mut Sampler,
}

impl Walker {
    pub fn new(term: &Term, makes_outputs: bool) -> Walker {
        let clocks = smallvec![Time::ZERO; term.clocks as usize];
        Walker { term: term.clone(), clocks, plan: None, longest: Time::ZERO, makes_outputs, taken: None }
    }

    /// A copy that makes its choices anew, and collects its steps.
    pub fn afresh(&self) -> Walker {
        Walker { plan: None, taken: Some(Vec::new()), ..self.clone() }
    }

    /// How long it will do nothing if no input comes, or `None` for ever.
    pub fn idle_for(&mut self, ground: &mut Ground<'_, '_>) -> Result<Option<Time>> {
        let behaviour = ground.machine.behaviour(&self.term)?;
        if !behaviour.may_wait(self.makes_outputs) {
            return Ok(Some(Time::ZERO));
        }
        Ok(self.planned(ground, &behaviour)?.map(|plan| plan.0))
    }

    pub fn allows(&self, edge: &Edge) -> bool {
        edge.guards().iter().all(|&Guard { clock, bound, upper, strict }| {
            let (small, large) =
                if upper { (self.clocks[clock], bound) } else { (bound, self.clocks[clock]) };
            small < large || (!strict && small == large)
        })
    }

    /// Takes the hidden steps that are due, and then the event if it can.
    pub fn accept(&mut self, ground: &mut Ground<'_, '_>, label: Label) -> Result<bool> {
        self.settle(ground, false)?;
        let edges = ground.machine.edges_on(&self.term, label)?;
        Ok(self.take_one(ground, &edges)?.is_some())
    }

    /// The first output within `delay`, and how long after the start of the wait.
    pub fn wait(&mut self, ground: &mut Ground<'_, '_>, delay: Time) -> Result<Option<(Time, Label)>> {
        let mut left = delay;
        loop {
            if let Some(output) = self.settle(ground, self.makes_outputs)? {
                return Ok(Some((delay.minus(left)?, output)));
            }
            match self.idle_for(ground)?.filter(|&idle| idle <= left && !idle.is_zero()) {
                Some(idle) => {
                    self.pass(idle)?;
                    left = left.minus(idle)?;
                }
                None => return self.pass(left).map(|()| None),
            }
        }
    }

    /// The caller knows that nothing falls due meanwhile.
    pub fn pass(&mut self, delay: Time) -> Result<()> {
        for clock in &mut self.clocks {
            *clock = clock.plus(delay)?;
        }
        if let Some(Some((left, _))) = &mut self.plan {
            *left = left.minus(delay)?;
        }
        Ok(())
    }

    /// Takes one of the steps that are due now, if there is one.
    pub fn take_due(&mut self, ground: &mut Ground<'_, '_>, with_outputs: bool) -> Result<Option<Label>> {
        let behaviour = ground.machine.behaviour(&self.term)?;
        ground.machine.require_directions(&behaviour)?;
        let timer = self.planned(ground, &behaviour)?.filter(|plan| plan.0.is_zero()).map(|plan| &plan.1);
        if timer.is_none() && !behaviour.urgent && !(with_outputs && behaviour.output_due) {
            return Ok(None);
        }
        let mut due: SmallVec<[Edge; 2]> =
            behaviour.hidden().iter().filter(|edge| !edge.timed).chain(timer).cloned().collect();
        if with_outputs && behaviour.output_due {
            let is_output = |edge: &&Edge| ground.machine.direction(edge.label) == Some(Direction::Output);
            due.extend(behaviour.visible().iter().filter(is_output).cloned());
            for open in &behaviour.open {
                let channel = open.start.head();
                if channel.and_then(|channel| ground.machine.channel_direction(channel))
                    == Some(Direction::Output)
                {
                    due.push(self.sample_output(ground, open)?);
                }
            }
        }
        self.take_one(ground, &due)
    }

    /// Takes due steps until an output, or until none is due.
    fn settle(&mut self, ground: &mut Ground<'_, '_>, with_outputs: bool) -> Result<Option<Label>> {
        for _ in 0..MOST_INSTANT_STEPS {
            match self.take_due(ground, with_outputs)? {
                Some(Label::HIDDEN) => {}
                other => return Ok(other),
            }
        }
        let name = ground.machine.eval.name_state(&self.term);
        Err(Halt::error(format!(
            "the model has a timelock: {name} takes hidden steps without letting time pass"
        )))
    }

    fn take(&mut self, machine: &mut Machine<'_>, edge: &Edge) -> Result<()> {
        machine.eval.budget.tick()?;
        let reading =
            |carry: &Carry| carry.source(0).checked_sub(1).map_or(Time::ZERO, |clock| self.clocks[clock]);
        self.clocks = edge.carry().iter().map(reading).collect();
        let source = std::mem::replace(&mut self.term, edge.target.clone());
        self.plan = None;
        if let Some(taken) = &mut self.taken {
            taken.push((source, edge.clone()));
        }
        if let Some(clock) = machine.behaviour(&self.term)?.reading {
            let measured = machine.measure(&self.term, Value::Number(self.clocks[clock]))?;
            return self.take(machine, &measured);
        }
        Ok(())
    }

    fn take_one(&mut self, ground: &mut Ground<'_, '_>, edges: &[Edge]) -> Result<Option<Label>> {
        let allowed: SmallVec<[&Edge; 4]> = edges.iter().filter(|edge| self.allows(edge)).collect();
        // Drawing only for a real choice keeps a run the same however its waits are cut up.
        let chosen = if allowed.len() > 1 { ground.sampler.pick(&allowed) } else { allowed.first() };
        let Some(&edge) = chosen else { return Ok(None) };
        self.take(ground.machine, edge).map(|()| Some(edge.label))
    }

    fn sample_output(&self, ground: &mut Ground<'_, '_>, open: &Open) -> Result<Edge> {
        for _ in 0..1000 {
            let Some(event) = ground.machine.eval.sample_event(open, ground.sampler)? else { continue };
            let label = ground.machine.label(&event);
            if let Some(edge) =
                ground.machine.edges_on(&self.term, label)?.iter().find(|edge| self.allows(edge))
            {
                return Ok(edge.clone());
            }
        }
        Err(Halt::limit(format!("found no value for the output {}", ground.machine.eval.quote(&open.start))))
    }

    fn planned(
        &mut self,
        ground: &mut Ground<'_, '_>,
        behaviour: &Behaviour,
    ) -> Result<Option<&(Time, Edge)>> {
        if self.plan.is_none() && behaviour.is_timed() {
            let limits = behaviour
                .clocks
                .iter()
                .zip(&self.clocks)
                .filter_map(|(clock, &reading)| Some(clock.limit?.minus(reading)));
            let latest = limits.collect::<Result<SmallVec<[Time; 4]>, _>>()?.into_iter().min();
            let mut timers: SmallVec<[&Edge; 4]> =
                behaviour.hidden().iter().filter(|edge| edge.timed).collect();
            ground.sampler.random.shuffle(&mut timers);
            let mut plan: Option<(Time, Edge)> = None;
            for edge in timers {
                let delay = self
                    .choose_delay(&mut ground.sampler.random, behaviour, edge)?
                    .filter(|&delay| latest.is_none_or(|latest| delay <= latest));
                if let Some(delay) = delay.filter(|&delay| plan.as_ref().is_none_or(|plan| delay < plan.0)) {
                    plan = Some((delay, edge.clone()));
                }
            }
            self.plan = Some(plan);
        }
        Ok(self.plan.as_ref().and_then(Option::as_ref))
    }

    /// An instant in what is left of a timer's window. The ends find most faults.
    fn choose_delay(
        &mut self,
        random: &mut fastrand::Rng,
        behaviour: &Behaviour,
        edge: &Edge,
    ) -> Result<Option<Time>> {
        let earliest = edge.guards().iter().try_fold(Time::ZERO, |most, guard| {
            guard.bound.minus(self.clocks[guard.clock]).map(|left| most.max(left))
        })?;
        let limit = edge
            .due_with()
            .and_then(|clock| Some(behaviour.clocks[clock].limit?.minus(self.clocks[clock])))
            .transpose()?;
        self.longest = self.longest.max(limit.unwrap_or(earliest));
        let size = if self.longest.is_zero() { Time::ONE } else { self.longest };
        let latest = limit.map_or_else(|| earliest.plus(size), Ok)?;
        Ok(match random.u8(..8) {
            0 | 1 => Some(earliest),
            2 | 3 => limit,
            _ => Some(Time::between(earliest, latest, random.u32(..))?),
        })
    }
}
