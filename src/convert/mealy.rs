//! Mealy machines in DOT, as automata learners write them, to `.tcsp` text.
//!
//! Each label becomes a string field of the channel `input` or `output`. So a label is the same
//! event in every file, and an output that another machine lacks is a fault, not a protocol error.

use super::dot_syntax::{Edge, edges, place};
use crate::eval::quoted;
use crate::halt::Problem;
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeSet;

struct Transition {
    input: String,
    output: String,
    target: usize,
}

/// `file` is the number of `text` among the sources, for errors.
pub fn import_mealy(text: &str, file: u32) -> Result<String, Problem> {
    let edges = edges(text, file)?;
    let (marks, edges): (Vec<&Edge>, Vec<&Edge>) =
        edges.iter().partition(|edge| edge.from.starts_with("__start") || edge.label.trim().is_empty());
    if let Some(bare) = marks.iter().enumerate().find(|(index, mark)| {
        *index > 0 || edges.iter().any(|edge| edge.to == mark.from || edge.from == mark.from)
    }) {
        return Err(Problem::at(place(file, bare.1.at), "this edge has no label")
            .help("only the one edge that marks the first state may have none"));
    }
    let first = marks.first().map(|mark| &mark.to).or(edges.first().map(|edge| &edge.from));
    let first = first.ok_or_else(|| Problem::at(place(file, 0), "this graph has no edges"))?;
    let nodes: IndexSet<&String> =
        [first].into_iter().chain(edges.iter().flat_map(|edge| [&edge.from, &edge.to])).collect();
    let mut states: IndexMap<&String, Vec<Transition>> =
        nodes.iter().map(|&node| (node, Vec::new())).collect();
    for edge in edges {
        let (inputs, output) = split_label(&edge.label).ok_or_else(|| {
            Problem::at(place(file, edge.at), "expected a label of the form `input / output`")
        })?;
        let target = nodes.get_index_of(&edge.to).unwrap_or(0);
        states[&edge.from].extend(inputs.into_iter().map(|input| Transition {
            input,
            output: output.clone(),
            target,
        }));
    }
    Ok(write(&states))
}

/// LearnLib writes `in / out`. Others write the table `<in1 | in2<br/>out>`.
fn split_label(label: &str) -> Option<(Vec<String>, String)> {
    let (inputs, output) = match label
        .strip_prefix('<')
        .and_then(|inner| inner.strip_suffix('>'))
        .and_then(|inner| inner.split_once("<br"))
    {
        Some((inputs, rest)) => {
            let decode = |text: &str| {
                text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
            };
            (inputs.split('|').map(decode).collect(), decode(rest.split_once('>')?.1))
        }
        None => {
            let (input, output) = label.split_once(" / ").or_else(|| label.split_once('/'))?;
            (vec![input.to_owned()], output.to_owned())
        }
    };
    let inputs: Vec<String> = inputs.iter().map(|input| input.trim().to_owned()).collect();
    inputs.iter().all(|input| !input.is_empty()).then(|| (inputs, output.trim().to_owned()))
}

fn write(states: &IndexMap<&String, Vec<Transition>>) -> String {
    let is_plain =
        |node: &&String| node.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let names: Vec<String> = match states.keys().all(is_plain) {
        true => states.keys().map(|node| format!("State_{node}")).collect(),
        false => (0..states.len()).map(|number| format!("State_{number}")).collect(),
    };
    let set = |label: fn(&Transition) -> &String| {
        let labels: BTreeSet<String> =
            states.values().flatten().map(|transition| quoted(label(transition))).collect();
        labels.into_iter().collect::<Vec<_>>().join(",\n   ")
    };
    let mut text = format!(
        "-- A Mealy machine with {} states. To give a real system time to answer, add `within 1s` after `Response`.\n\n\
         input channel input : Stimulus\noutput channel output : Response\n\nStimulus =\n  {{{}}}\n\nResponse =\n  {{{}}}\n\nMachine = {}\n",
        states.len(),
        set(|transition| &transition.input),
        set(|transition| &transition.output),
        names[0],
    );
    for (name, transitions) in names.iter().zip(states.values()) {
        let line = |Transition { input, output, target }: &Transition| {
            format!("input.{} -> output.{} -> {}", quoted(input), quoted(output), names[*target])
        };
        let lines: Vec<String> = transitions.iter().map(line).collect();
        text += &format!(
            "\n{name} =\n  {}\n",
            if lines.is_empty() { "STOP".to_owned() } else { lines.join("\n  [] ") }
        );
    }
    text
}
