//! Plays a model as a system: it makes the model's own choices at random, and its outputs at once.

use super::{Clock, Message, System, VirtualTime};
use crate::eval::{Reading, Sampler, Term, Value};
use crate::halt::{Halt, Result};
use crate::machine::{Behaviour, Carry, Edge, Guard, Label, Machine};
use crate::syntax::{Direction, ExprId};
use crate::time::Time;
use crate::trace::TraceReader;

/// More hidden steps than this at one instant are taken for a timelock.
const MOST_INSTANT_STEPS: usize = 1_000_000;
const LARGEST_CACHE: usize = 50_000;

pub struct Player<'p> {
    machine: Machine<'p>,
    start: Term,
    sampler: Sampler,
    reader: TraceReader,
    term: Term,
    clocks: Vec<Time>,
    /// The timer step that it has settled on, and how long until then. The outer `None` is "not
    /// chosen yet", and the inner one "none".
    plan: Option<Option<(Time, Edge)>>,
    /// The longest delay met so far, which gives endless windows a size.
    longest: Time,
}

impl<'p> Player<'p> {
    pub fn new(mut machine: Machine<'p>, process: ExprId, seed: u64) -> Result<Player<'p>> {
        let start = machine.process(process)?;
        let behaviour = machine.behaviour(&start)?;
        machine.require_directions(&behaviour)?;
        // The tester draws from the same seed, and the two must not move in step.
        let sampler = Sampler::new(machine.program(), !seed);
        let (term, clocks) = (start.clone(), vec![Time::ZERO; start.clocks as usize]);
        Ok(Player {
            machine,
            start,
            sampler,
            reader: TraceReader::default(),
            term,
            clocks,
            plan: None,
            longest: Time::ZERO,
        })
    }

    /// How long it will do nothing if no input comes, or `None` for ever.
    pub fn idle_for(&mut self) -> Result<Option<Time>> {
        let behaviour = self.machine.behaviour(&self.term)?;
        if behaviour.urgent || behaviour.output_due {
            return Ok(Some(Time::ZERO));
        }
        Ok(self.planned(&behaviour)?.map(|plan| plan.0))
    }

    fn allows(&self, edge: &Edge) -> bool {
        edge.guards().iter().all(|&Guard { clock, bound, upper, strict }| {
            let (small, large) =
                if upper { (self.clocks[clock], bound) } else { (bound, self.clocks[clock]) };
            small < large || (!strict && small == large)
        })
    }

    fn take(&mut self, edge: &Edge) -> Result<()> {
        self.machine.eval.budget.tick()?;
        let reading =
            |carry: &Carry| carry.source(0).checked_sub(1).map_or(Time::ZERO, |clock| self.clocks[clock]);
        self.clocks = edge.carry().iter().map(reading).collect();
        (self.term, self.plan) = (edge.target.clone(), None);
        if let Some(clock) = self.machine.behaviour(&self.term)?.reading {
            let measured = self.machine.measure(&self.term.clone(), Value::Number(self.clocks[clock]))?;
            return self.take(&measured);
        }
        Ok(())
    }

    fn take_one(&mut self, edges: &[Edge]) -> Result<Option<Label>> {
        let allowed: Vec<&Edge> = edges.iter().filter(|edge| self.allows(edge)).collect();
        let Some(&edge) = self.sampler.pick(&allowed) else { return Ok(None) };
        self.take(edge).map(|()| Some(edge.label))
    }

    /// Takes one of the steps that are due now, if there is one.
    fn take_due(&mut self, with_outputs: bool) -> Result<Option<Label>> {
        let behaviour = self.machine.behaviour(&self.term)?;
        self.machine.require_directions(&behaviour)?;
        let mut due: Vec<Edge> = behaviour.hidden().iter().filter(|edge| !edge.timed).cloned().collect();
        due.extend(self.planned(&behaviour)?.filter(|plan| plan.0.is_zero()).map(|plan| plan.1));
        if with_outputs && behaviour.output_due {
            due.extend(
                behaviour
                    .visible()
                    .iter()
                    .filter(|edge| self.machine.direction(edge.label) == Some(Direction::Output))
                    .cloned(),
            );
            for open in &behaviour.open {
                if open
                    .start
                    .head()
                    .is_some_and(|channel| self.machine.channel_direction(channel) == Some(Direction::Output))
                {
                    due.extend(self.sample_output(open)?);
                }
            }
        }
        self.take_one(&due)
    }

    fn sample_output(&mut self, open: &crate::eval::Open) -> Result<Option<Edge>> {
        for _ in 0..1000 {
            let Some(event) = self.machine.eval.sample_event(open, &mut self.sampler)? else { continue };
            let label = self.machine.label(&event);
            let edges = self.machine.edges_on(&self.term.clone(), label)?;
            if let Some(edge) = edges.iter().find(|edge| self.allows(edge)) {
                return Ok(Some(edge.clone()));
            }
        }
        Err(Halt::limit(format!("found no value for the output {}", self.machine.eval.quote(&open.start))))
    }

    fn planned(&mut self, behaviour: &Behaviour) -> Result<Option<(Time, Edge)>> {
        if self.plan.is_none() {
            let limits = behaviour
                .clocks
                .iter()
                .zip(&self.clocks)
                .filter_map(|(clock, &reading)| Some(clock.limit?.minus(reading)));
            let latest = limits.collect::<Result<Vec<Time>, _>>()?.into_iter().min();
            let mut timers: Vec<&Edge> = behaviour.hidden().iter().filter(|edge| edge.timed).collect();
            self.sampler.random.shuffle(&mut timers);
            let mut plan: Option<(Time, Edge)> = None;
            for edge in timers {
                let delay = self
                    .choose_delay(behaviour, edge)?
                    .filter(|&delay| latest.is_none_or(|latest| delay <= latest));
                if let Some(delay) = delay.filter(|&delay| plan.as_ref().is_none_or(|plan| delay < plan.0)) {
                    plan = Some((delay, edge.clone()));
                }
            }
            self.plan = Some(plan);
        }
        Ok(self.plan.clone().flatten())
    }

    /// An instant in what is left of a timer's window. The ends find most faults.
    fn choose_delay(&mut self, behaviour: &Behaviour, edge: &Edge) -> Result<Option<Time>> {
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
        Ok(match self.sampler.random.u8(..8) {
            0 | 1 => Some(earliest),
            2 | 3 => limit,
            _ => Some(Time::between(earliest, latest, self.sampler.random.u32(..))?),
        })
    }

    fn pass(&mut self, delay: Time) -> Result<()> {
        for clock in &mut self.clocks {
            *clock = clock.plus(delay)?;
        }
        if let Some(Some((left, _))) = &mut self.plan {
            *left = left.minus(delay)?;
        }
        Ok(())
    }

    /// Takes due steps until an output, or until none is due.
    fn settle(&mut self, with_outputs: bool) -> Result<Option<Label>> {
        for _ in 0..MOST_INSTANT_STEPS {
            match self.take_due(with_outputs)? {
                Some(Label::HIDDEN) => {}
                other => return Ok(other),
            }
        }
        let name = self.machine.eval.name_state(&self.term);
        Err(Halt::error(format!(
            "the model has a timelock: {name} takes hidden steps without letting time pass"
        )))
    }

    fn tidy(&mut self) {
        if self.machine.footprint() > LARGEST_CACHE {
            self.machine.collect();
        }
    }
}

impl System for Player<'_> {
    fn reseed(&mut self, seed: u64) {
        (self.sampler, self.longest) = (Sampler::new(self.machine.program(), !seed), Time::ZERO);
    }

    fn start(&mut self) -> Result<Clock<'_>> {
        (self.term, self.clocks, self.plan) =
            (self.start.clone(), vec![Time::ZERO; self.start.clocks as usize], None);
        Ok(Clock::Virtual(self))
    }
}

impl VirtualTime for Player<'_> {
    fn is_exact(&self) -> bool {
        true
    }

    fn send(&mut self, input: &str) -> Result<Option<Message>> {
        self.tidy();
        let label = match self.reader.action(&mut self.machine.eval, input) {
            Ok(action) => action.label(&mut self.machine),
            // Another model's input may be outside this one's channel.
            Err(_) if matches!(self.machine.eval.read_event(input)?, Reading::Misfit(..)) => {
                return Ok(Some(Message::Refused(input.to_owned())));
            }
            Err(halt) => return Err(halt),
        };
        let label = label.filter(|&label| self.machine.direction(label) == Some(Direction::Input));
        let label =
            label.ok_or_else(|| Halt::error(format!("`{}` is not an input", crate::halt::excerpt(input))))?;
        self.settle(false)?;
        let edges = self.machine.edges_on(&self.term.clone(), label)?;
        Ok(self.take_one(&edges)?.is_none().then(|| Message::Refused(input.to_owned())))
    }

    fn wait(&mut self, delay: Time) -> Result<Option<(Time, Message)>> {
        let mut left = delay;
        loop {
            self.tidy();
            if let Some(output) = self.settle(true)? {
                return Ok(Some((delay.minus(left)?, Message::Output(self.machine.show(output)))));
            }
            match self.idle_for()?.filter(|&idle| idle <= left && !idle.is_zero()) {
                Some(idle) => {
                    self.pass(idle)?;
                    left = left.minus(idle)?;
                }
                None => return self.pass(left).map(|()| None),
            }
        }
    }
}
