//! A process as a Mermaid state diagram.

use super::naming::conjunction;
use crate::check::{Place, Step, TimedGraph};
use crate::halt::Result;
use crate::machine::{Label, Machine};
use crate::syntax::Direction;
use std::fmt::Write;

/// Where each timer starts as its state is entered, timers are `after(..)` and the diagram can be
/// imported again. Otherwise the labels show clocks.
pub fn mermaid(machine: &Machine<'_>, graph: &TimedGraph) -> Result<String> {
    let clocks = |place: &Place| {
        place
            .limits
            .iter()
            .chain(place.steps.iter().flat_map(|step| &step.guards))
            .map(|bound| bound.left.max(bound.right))
            .collect::<Vec<_>>()
    };
    let is_timer = |step: &Step| {
        step.label == Label::HIDDEN
            && step.guards.iter().all(|guard| guard.left == 0 && !guard.bound.is_strict())
    };
    let is_plain = graph.places.iter().all(|place| {
        let timers = place.steps.iter().filter(|step| step.is_timed || !step.guards.is_empty());
        timers.clone().all(is_timer)
            && timers.count() <= 1
            && place.steps.iter().all(|step| {
                clocks(&graph.places[step.target]).iter().all(|clock| step.resets.contains(clock))
            })
    });
    let seconds = |ticks| {
        format!(
            "{}{}",
            graph.scale.time(ticks),
            if graph.scale.time(ticks).to_string().contains('/') { "" } else { "s" }
        )
    };
    let name =
        |place: usize| if graph.places[place].is_terminated { "[*]".to_owned() } else { format!("S{place}") };
    let mut text = "stateDiagram-v2\n    [*] --> S0\n".to_owned();
    for (number, place) in graph.places.iter().enumerate() {
        if !is_plain && !place.limits.is_empty() {
            let _ = writeln!(
                text,
                "    S{number} : {}",
                escaped(&format!(
                    "S{number}, while {}",
                    conjunction(&place.limits, |ticks| Ok(seconds(ticks)))?
                ))
            );
        }
        for step in &place.steps {
            let mark = machine
                .direction(step.label)
                .map_or("", |direction| if direction == Direction::Input { "?" } else { "!" });
            let mut words = Vec::from_iter(
                step.label.is_event().then(|| format!("{mark}{}", escaped(&machine.show(step.label)))),
            );
            if is_plain && step.is_timed {
                let from = seconds(step.guards.first().map_or(0, |guard| -guard.bound.ticks()));
                let to = place.limits.first().map_or("inf".to_owned(), |limit| seconds(limit.bound.ticks()));
                words.push(if from == to {
                    format!("after({from})")
                } else {
                    format!("after({from}, {to})")
                });
            } else if !is_plain {
                let guard = conjunction(&step.guards, |ticks| Ok(seconds(ticks)))?;
                words.extend((!guard.is_empty()).then(|| escaped(&format!("[{guard}]"))));
                words.extend(step.resets.iter().map(|clock| format!("/ x{clock} = 0")));
            }
            let _ = writeln!(
                text,
                "    S{number} --> {}{}{}",
                name(step.target),
                if words.is_empty() { "" } else { " : " },
                words.join(" ")
            );
        }
    }
    Ok(text)
}

/// Mermaid reads `#35;` as the character with that number.
fn escaped(text: &str) -> String {
    let one = |letter: char| {
        if letter.is_alphanumeric() || " _.,'-=[]/".contains(letter) {
            letter.to_string()
        } else {
            format!("#{};", u32::from(letter))
        }
    };
    text.chars().map(one).collect()
}
