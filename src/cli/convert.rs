//! `tcsp export` and `tcsp import`.

use super::arguments::{Export, Format, Import, Target};
use super::console::{self, Refused};
use crate::budget::{Budget, Limits};
use crate::check::{ErasedGraph, timed_graph};
use crate::convert;
use crate::halt::Result;
use crate::machine::Machine;
use crate::syntax::{Dialect, Sources, TimedRelation, read_text};
use crate::verdict::Verdict;

pub fn export(arguments: &Export, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let program = arguments.model.load(&[("PROCESS", Some(&arguments.process))], arguments.common.format)?;
    let mut machine = Machine::new(&program, Budget::new(arguments.common.limits(allocated)));
    let written = text(&mut machine, arguments)
        .and_then(|text| Ok(console::deliver(arguments.output.as_deref(), &text)?));
    written
        .map(|()| Verdict::Pass)
        .map_err(|halt| console::give_up(&program.sources, halt, arguments.common.format))
}

pub fn import(arguments: &Import) -> Result<Verdict, Refused> {
    let mut sources = Sources::default();
    if convert::is_aut(&arguments.file) {
        let read = convert::Aut::read(&arguments.file, &Budget::new(Limits::usual()));
        let written =
            read.and_then(|system| Ok(console::deliver(arguments.output.as_deref(), &system.to_script())?));
        return written
            .map(|()| Verdict::Pass)
            .map_err(|halt| console::give_up(&sources, halt, Format::Text));
    }
    let written = read_text(&arguments.file).and_then(|text| {
        let file = sources.add(arguments.file.display().to_string(), &text, Dialect::Timed);
        console::deliver(
            arguments.output.as_deref(),
            &if convert::is_diagram(&sources.file(file).text) {
                convert::import_diagram
            } else {
                convert::import_mealy
            }(&sources.file(file).text, file)?,
        )
    });
    written.map(|()| Verdict::Pass).map_err(|problem| console::refuse(&sources, &[problem], Format::Text))
}

fn text(machine: &mut Machine<'_>, arguments: &Export) -> Result<String> {
    let process = machine.process(machine.program().expressions[0])?;
    let outputs_are_due = TimedRelation::from(arguments.relation).outputs_are_due();
    let write = match arguments.to {
        Target::Aut => {
            return ErasedGraph::of(machine, &process, outputs_are_due)
                .map(|graph| convert::aut(machine, &graph.rows));
        }
        Target::Grammar => {
            return ErasedGraph::of(machine, &process, outputs_are_due)
                .map(|graph| convert::grammar(machine, &graph));
        }
        Target::Mermaid => convert::mermaid,
        Target::Dot => convert::dot,
        Target::Tchecker => convert::tchecker,
        Target::Uppaal => convert::uppaal,
    };
    let graph = timed_graph(machine, &process, outputs_are_due)?;
    write(machine, &graph)
}
