//! The system under test that the arguments name.

use super::arguments::SystemArguments;
use crate::adapter::{self, Mapped, Mapping, Player, System};
use crate::budget::{Budget, Limits};
use crate::halt::{Problem, Result};
use crate::machine::Machine;
use crate::syntax::TimedRelation;
use crate::typing::Program;
use std::sync::atomic::{AtomicBool, Ordering};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns signals into a request to stop, so that adapters are ended and reports are written.
pub fn interruptible(limits: Limits) -> Result<Limits, Problem> {
    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))
        .map_err(|error| Problem::new(error.to_string()))?;
    Ok(Limits { interrupted: || INTERRUPTED.load(Ordering::Relaxed), ..limits })
}

pub fn forget_interruption() {
    INTERRUPTED.store(false, Ordering::Relaxed);
}

/// For `--against`, the process is the last expression of `program`.
pub fn open<'p>(
    arguments: &SystemArguments,
    program: &'p Program,
    relation: TimedRelation,
    seed: u64,
    limits: Limits,
) -> Result<Box<dyn System + 'p>> {
    if let Some(path) = &arguments.adapter {
        let mapping = Mapping::read(path, &arguments.set, program)?;
        return Ok(Box::new(Mapped::new(
            mapping,
            seed,
            arguments.adapter_timeout.duration(),
            Budget::new(limits),
        )));
    }
    Ok(match program.expressions.last().filter(|_| arguments.against.is_some()) {
        Some(&process) => {
            let mut machine = Machine::new(program, Budget::new(limits));
            machine.for_testing(relation);
            Box::new(Player::new(machine, process, seed)?)
        }
        None => Box::new(adapter::Program::new(
            arguments.command.clone(),
            seed,
            arguments.adapter_timeout.duration(),
            Budget::new(limits),
        )),
    })
}
