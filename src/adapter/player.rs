//! Plays a model as a system: it makes the model's own choices at random, and its outputs at once.

use super::{Clock, Message, System, VirtualTime};
use crate::eval::{Reading, Sampler, Term};
use crate::halt::{Halt, Result};
use crate::machine::Machine;
use crate::syntax::{Direction, ExprId};
use crate::time::Time;
use crate::trace::TraceReader;
use crate::track::{Ground, Walker};

const LARGEST_CACHE: usize = 50_000;

pub struct Player<'p> {
    machine: Machine<'p>,
    start: Term,
    sampler: Sampler,
    reader: TraceReader,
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
        })
    }

    /// How long it will do nothing if no input comes, or `None` for ever.
    pub fn idle_for(&mut self) -> Result<Option<Time>> {
        self.walker.idle_for(&mut Ground { machine: &mut self.machine, sampler: &mut self.sampler })
    }

    fn tidy(&mut self) {
        if self.machine.footprint() > LARGEST_CACHE {
            self.machine.collect();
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
        let ground = &mut Ground { machine: &mut self.machine, sampler: &mut self.sampler };
        Ok((!self.walker.accept(ground, label)?).then(|| Message::Refused(input.to_owned())))
    }

    fn wait(&mut self, delay: Time) -> Result<Option<(Time, Message)>> {
        self.tidy();
        let heard = self
            .walker
            .wait(&mut Ground { machine: &mut self.machine, sampler: &mut self.sampler }, delay)?;
        Ok(heard.map(|(after, output)| (after, Message::Output(self.machine.show(output)))))
    }
}
