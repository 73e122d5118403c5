//! Graphviz's DOT language.

use super::naming::conjunction;
use crate::check::TimedGraph;
use crate::halt::Result;
use crate::machine::{Label, Machine};

pub fn dot(machine: &Machine<'_>, graph: &TimedGraph) -> Result<String> {
    let seconds = |ticks| Ok(graph.scale.time(ticks).to_string());
    let mut lines =
        vec!["digraph process {".to_owned(), "  start [shape=point];".to_owned(), "  start -> 0;".to_owned()];
    for (number, place) in graph.places.iter().enumerate().filter(|(_, place)| place.is_reachable) {
        let shape = match (place.is_terminated, place.stops_time) {
            (true, _) => "doublecircle",
            (_, true) => "box",
            _ => "ellipse",
        };
        lines.push(format!(
            "  {number} [shape={shape}, label={}];",
            quoted(&[number.to_string(), conjunction(&place.limits, seconds)?])
        ));
        for step in place.steps.iter().filter(|step| graph.places[step.target].is_reachable) {
            let resets: Vec<String> = step.resets.iter().map(|clock| format!("x{clock} := 0")).collect();
            let label =
                quoted(&[machine.show(step.label), conjunction(&step.guards, seconds)?, resets.join(", ")]);
            let style = if step.label == Label::HIDDEN { ", style=dashed" } else { "" };
            lines.push(format!("  {number} -> {} [label={label}{style}];", step.target));
        }
    }
    Ok(lines.join("\n") + "\n}\n")
}

/// One row for each text that is not empty. Graphviz reads `&lt;` even in a plain string.
fn quoted(rows: &[String]) -> String {
    let escape = |row: &String| row.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", rows.iter().filter(|row| !row.is_empty()).map(escape).collect::<Vec<_>>().join("\\n"))
}
