//! Plays a model as a system: it makes the model's own choices at random, and its outputs at once.

use super::{Clock, Message, System, VirtualTime};
use crate::eval::{Reading, Sampler, Term};
use crate::halt::{Halt, Result};
use crate::machine::{Label, Machine};
use crate::syntax::{Direction, ExprId};
use crate::time::Time;
use crate::trace::TraceReader;
use crate::track::{Ground, Walker};
use rustc_hash::FxHashMap;

const LARGEST_CACHE: usize = 50_000;

pub struct Player<'p> {
    machine: Machine<'p>,
    start: Term,
    sampler: Sampler,
    reader: TraceReader,
    /// The texts met since the machine's labels last changed.
    inputs: FxHashMap<Box<str>, Label>,
    outputs: FxHashMap<Label, String>,
    walker: Walker,
}

impl<'p> Player<'p> {
    pub fn new(mut machine: Machine<'p>, process: ExprId, seed: u64) -> Result<Player<'p>> {
        let start = machine.process(process)?;
        let behaviour = machine.behaviour(&start)?;
        machine.require_directions(&behaviour)?;
        // The tester draws from the same seed, and the two must not move in step.
        let sampler = Sampler::new(machine.program(), !seed);
        Ok(Player {
            machine,
            walker: Walker::new(&start, true),
            start,
            sampler,
            reader: TraceReader::default(),
            inputs: FxHashMap::default(),
            outputs: FxHashMap::default(),
        })
    }

    /// How long it will do nothing if no input comes, or `None` for ever.
    pub fn idle_for(&mut self) -> Result<Option<Time>> {
        self.walker.idle_for(&mut Ground { machine: &mut self.machine, sampler: &mut self.sampler })
    }

    /// `None` for an input of another model that is outside this one's channel.
    fn read_input(&mut self, input: &str) -> Result<Option<Label>> {
        let label = match self.reader.action(&mut self.machine.eval, input) {
            Ok(action) => action.label(&mut self.machine),
            Err(_) if matches!(self.machine.eval.read_event(input)?, Reading::Misfit(..)) => return Ok(None),
            Err(halt) => return Err(halt),
        };
        let label = label.filter(|&label| self.machine.direction(label) == Some(Direction::Input));
        let label =
            label.ok_or_else(|| Halt::error(format!("`{}` is not an input", crate::halt::excerpt(input))))?;
        if self.inputs.len() < LARGEST_CACHE {
            self.inputs.insert(input.into(), label);
        }
        Ok(Some(label))
    }

    fn tidy(&mut self) {
        if self.machine.footprint() > LARGEST_CACHE {
            self.machine.collect();
            (self.inputs, self.outputs) = Default::default();
        }
    }
}

impl System for Player<'_> {
    fn reseed(&mut self, seed: u64) {
        self.sampler = Sampler::new(self.machine.program(), !seed);
    }

    fn start(&mut self) -> Result<Clock<'_>> {
        self.walker = Walker::new(&self.start, true);
        Ok(Clock::Virtual(self))
    }
}

impl VirtualTime for Player<'_> {
    fn is_exact(&self) -> bool {
        true
    }

    fn send(&mut self, input: &str) -> Result<Option<Message>> {
        self.tidy();
        let known = self.inputs.get(input).copied();
        let Some(label) = known.map_or_else(|| self.read_input(input), |label| Ok(Some(label)))? else {
            return Ok(Some(Message::Refused(input.to_owned())));
        };
        let ground = &mut Ground { machine: &mut self.machine, sampler: &mut self.sampler };
        Ok((!self.walker.accept(ground, label)?).then(|| Message::Refused(input.to_owned())))
    }

    fn wait(&mut self, delay: Time) -> Result<Option<(Time, Message)>> {
        self.tidy();
        let heard = self
            .walker
            .wait(&mut Ground { machine: &mut self.machine, sampler: &mut self.sampler }, delay)?;
        Ok(heard.map(|(after, output)| {
            (
                after,
                Message::Output(
                    self.outputs.entry(output).or_insert_with(|| self.machine.show(output)).clone(),
                ),
            )
        }))
    }
}
