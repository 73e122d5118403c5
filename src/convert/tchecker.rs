//! TChecker's text format.

use super::naming::{conjunction, identifiers, in_32_bits, offers};
use crate::check::TimedGraph;
use crate::halt::Result;
use crate::machine::{Label, Machine};

pub fn tchecker(machine: &Machine<'_>, graph: &TimedGraph) -> Result<String> {
    let names = identifiers(machine, graph);
    let mut lines = vec![
        format!("# One unit of time is {} s.", graph.scale.time(1)),
        "system:tcsp".to_owned(),
        "process:P".to_owned(),
    ];
    lines.extend(names.values().map(|name| format!("event:e_{name}")));
    lines.extend((1..=graph.clocks).map(|clock| format!("clock:1:x{clock}")));
    for (number, place) in graph.places.iter().enumerate() {
        let mut labels: Vec<String> =
            offers(place).iter().map(|label| format!("offers_{}", names[label])).collect();
        labels.extend(place.steps.is_empty().then(|| match (place.is_terminated, place.is_reachable) {
            (true, _) => "terminated".to_owned(),
            (_, true) => "deadlock".to_owned(),
            (_, false) => "unreachable".to_owned(),
        }));
        let flags = [(number == 0, "initial:"), (place.stops_time, "urgent:")]
            .into_iter()
            .filter(|flag| flag.0)
            .map(|flag| flag.1.to_owned());
        let values = [("invariant", conjunction(&place.limits, in_32_bits)?), ("labels", labels.join(","))];
        lines.push(format!("location:P:l{number}{}", attributes(flags, values)));
    }
    // TChecker refuses to search for a label that no location has, so one with no way in has all.
    let all = names.iter().filter(|name| *name.0 != Label::HIDDEN).map(|name| format!(",offers_{}", name.1));
    lines.push(format!(
        "location:P:never{{labels: terminated,deadlock,unreachable{}}}",
        all.collect::<String>()
    ));
    for (number, place) in graph.places.iter().enumerate() {
        for step in &place.steps {
            let resets: Vec<String> = step.resets.iter().map(|clock| format!("x{clock} = 0")).collect();
            let values = [("provided", conjunction(&step.guards, in_32_bits)?), ("do", resets.join("; "))];
            lines.push(format!(
                "edge:P:l{number}:l{}:e_{}{}",
                step.target,
                names[&step.label],
                attributes([], values)
            ));
        }
    }
    Ok(lines.join("\n") + "\n")
}

fn attributes(flags: impl IntoIterator<Item = String>, values: [(&str, String); 2]) -> String {
    let values = values
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| format!("{key}: {value}"));
    format!("{{{}}}", flags.into_iter().chain(values).collect::<Vec<_>>().join(" : "))
}
