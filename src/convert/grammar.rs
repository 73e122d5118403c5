//! A process as a right-linear grammar of its traces, with the times erased.

use crate::check::ErasedGraph;
use crate::machine::Machine;

/// One line for each state, the first state first.
pub fn grammar(machine: &Machine<'_>, graph: &ErasedGraph) -> String {
    let names = graph.names(machine);
    let rules = graph
        .rows
        .iter()
        .zip(&names)
        .enumerate()
        .filter(|&(state, _)| !graph.is_terminated(state as u32))
        .map(|(_, (row, name))| {
            let bodies: Vec<String> =
                row.iter().map(|&step| ErasedGraph::production(machine, &names, step)).collect();
            format!("{name} -> {}\n", if bodies.is_empty() { "ε".to_owned() } else { bodies.join(" | ") })
        });
    rules.collect()
}
