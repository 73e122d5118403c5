//! `tcsp export`.

use super::arguments::{Export, Target};
use super::console::{self, Refused, unwritable};
use super::load;
use crate::budget::Budget;
use crate::check::{erased_graph, timed_graph};
use crate::convert;
use crate::halt::Result;
use crate::machine::Machine;
use crate::syntax::TimedRelation;
use crate::verdict::Verdict;

pub fn export(arguments: &Export, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let program = load::model(&arguments.file, &[("PROCESS", &arguments.process)], arguments.common.format)?;
    let mut machine = Machine::new(&program, Budget::new(arguments.common.limits(allocated)));
    let written = text(&mut machine, arguments).and_then(|text| match &arguments.output {
        Some(path) => std::fs::write(path, text).map_err(|error| unwritable(path, &error).into()),
        None => {
            console::result(&text);
            Ok(())
        }
    });
    Ok(console::verdict_of(&program.sources, written))
}

fn text(machine: &mut Machine<'_>, arguments: &Export) -> Result<String> {
    let process = machine.process(machine.program().expressions[0])?;
    let outputs_are_due = TimedRelation::from(arguments.relation).outputs_are_due();
    let write = match arguments.to {
        Target::Aut => {
            return erased_graph(machine, &process, outputs_are_due)
                .map(|graph| convert::aut(machine, &graph));
        }
        Target::Dot => convert::dot,
        Target::Tchecker => convert::tchecker,
        Target::Uppaal => convert::uppaal,
    };
    let graph = timed_graph(machine, &process, outputs_are_due)?;
    write(machine, &graph)
}
