//! UPPAAL's XML format. Each event is a broadcast, so it needs no partner and an observer can listen.

use super::naming::{conjunction, identifiers, in_32_bits, offers};
use crate::check::TimedGraph;
use crate::halt::Result;
use crate::machine::{Label, Machine};

pub fn uppaal(machine: &Machine<'_>, graph: &TimedGraph) -> Result<String> {
    let mut names = identifiers(machine, graph);
    names.shift_remove(&Label::HIDDEN);
    let mut lines = vec![r#"<?xml version="1.0" encoding="utf-8"?>"#.to_owned(), "<nta>".to_owned()];
    lines.push(format!("<declaration>// One unit of time is {} s.", graph.scale.time(1)));
    lines.extend(names.values().map(|name| format!("broadcast chan e_{name};")));
    lines.extend((1..=graph.clocks).map(|clock| format!("clock x{clock};")));
    lines.push("</declaration>\n<template>\n<name>P</name>".to_owned());
    let columns = graph.places.len().isqrt() + 1;
    for (number, place) in graph.places.iter().enumerate() {
        let (x, y) = (number % columns * 200, number / columns * 150);
        let (invariant, urgent) = (
            label("invariant", &conjunction(&place.limits, in_32_bits)?),
            if place.stops_time { "<urgent/>" } else { "" },
        );
        lines.push(format!(r#"<location id="id{number}" x="{x}" y="{y}"><name>l{number}</name>{invariant}{urgent}</location>"#));
    }
    lines.push(r#"<init ref="id0"/>"#.to_owned());
    for (number, place) in graph.places.iter().enumerate() {
        for step in &place.steps {
            let resets: Vec<String> = step.resets.iter().map(|clock| format!("x{clock} = 0")).collect();
            let labels = [
                label("guard", &conjunction(&step.guards, in_32_bits)?),
                label(
                    "synchronisation",
                    &names.get(&step.label).map_or(String::new(), |name| format!("e_{name}!")),
                ),
                label("assignment", &resets.join(", ")),
            ];
            lines.push(format!(
                r#"<transition><source ref="id{number}"/><target ref="id{}"/>{}</transition>"#,
                step.target,
                labels.concat()
            ));
        }
    }
    lines.push("</template>\n<system>system P;</system>\n<queries>".to_owned());
    let mut offering = vec![Vec::new(); names.len()];
    for (number, place) in graph.places.iter().enumerate() {
        offers(place)
            .iter()
            .filter_map(|label| names.get_index_of(label))
            .for_each(|event| offering[event].push(format!("P.l{number}")));
    }
    for (name, places) in names.values().zip(offering) {
        lines.push(format!(
            "<query><formula>E&lt;&gt; {}</formula><comment>offers_{name}</comment></query>",
            places.join(" or ")
        ));
    }
    Ok(lines.join("\n") + "\n</queries>\n</nta>\n")
}

/// `text` holds only identifiers, numbers and operators.
fn label(kind: &str, text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    if text.is_empty() { escaped } else { format!(r#"<label kind="{kind}">{escaped}</label>"#) }
}
