//! The system under test that the arguments name.

use super::arguments::SystemArguments;
use crate::adapter::{self, Mapped, Mapping, Player, System};
use crate::budget::{Budget, Limits};
use crate::halt::Result;
use crate::machine::Machine;
use crate::syntax::TimedRelation;
use crate::typing::Program;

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
