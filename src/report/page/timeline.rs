//! A timeline as the data that `page.js` draws.

use crate::eval::{Evaluator, Interval};
use crate::halt::excerpt;
use crate::online::{Lane, Sighting, Timeline};
use crate::report::printable;
use crate::syntax::Direction;
use crate::time::Time;
use crate::trace::Fact;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Sessions follow each other on one axis.
#[derive(Serialize, Default)]
struct Drawing {
    /// Each name, with `input`, `output` or nothing.
    lanes: Vec<(String, &'static str)>,
    texts: Vec<String>,
    /// Each different fact: its kind, its place in `texts`, and its lanes.
    facts: Vec<(&'static str, usize, Vec<usize>)>,
    /// From, to, and its place in `facts`.
    events: Vec<(f64, f64, usize)>,
    /// A lane, then for each end the event before it and the time.
    windows: Vec<(usize, usize, f64, usize, Option<f64>)>,
    /// An event, with its words.
    violations: Vec<(usize, String)>,
}

pub fn seconds(time: Time) -> f64 {
    time.numer() as f64 / time.denom() as f64
}

/// It is safe inside a `script` element.
pub fn json(eval: &Evaluator<'_>, timeline: &Timeline) -> String {
    let lanes = lanes(eval, timeline);
    let (mut drawing, mut texts, mut facts) = (Drawing::default(), IndexSet::new(), IndexSet::new());
    let (mut offset, mut end, mut last_windows) = (0.0, 0.0f64, BTreeMap::new());
    for (index, sighting) in timeline.sightings.iter().enumerate() {
        let (kind, text, until) = describe(eval, sighting);
        if kind == "start" && index > 0 {
            offset = end;
        }
        // Nanoseconds are enough for a picture, and make short numbers.
        let place = |time: Time| ((offset + seconds(time)) * 1e9).round() / 1e9;
        let own: BTreeSet<usize> =
            sighting.actions().iter().filter_map(|action| lanes.get_index_of(&action.channel())).collect();
        if sighting.is_violation {
            let plain = if kind == "end" { "it fails here" } else { &text };
            drawing
                .violations
                .push((index, sighting.miss().map_or(plain.to_owned(), |miss| format!("{text}, {miss}"))));
        }
        let fact = facts.insert_full((kind, texts.insert_full(text).0, own.into_iter().collect())).0;
        drawing.events.push((place(sighting.entry.from), place(until), fact));
        end = end.max(place(until));
        let Some(before) = index.checked_sub(1).map(|before| &timeline.sightings[before].entry) else {
            continue;
        };
        let first = sighting.windows.iter().map(|window| window.1.low.0).min();
        for &(lane, window) in &sighting.windows {
            let Some(high) = shown_until(eval, sighting, lane, window) else { continue };
            // On a real clock the look ahead starts only where the doubt about the last event ends.
            let low = if Some(window.low.0) == first && window.low.0 <= before.to {
                window.low.0.min(before.from)
            } else {
                window.low.0
            };
            drawing.add_window(
                &mut last_windows,
                (lanes.get_index_of(&lane).unwrap_or(0), index - 1, place(low), index - 1, high.map(place)),
            );
        }
    }
    (drawing.lanes, drawing.texts, drawing.facts) =
        (lanes.into_values().collect(), texts.into_iter().collect(), facts.into_iter().collect());
    serde_json::to_string(&drawing).expect("it holds only strings and numbers").replace('<', "\\u003c")
}

impl Drawing {
    /// One that goes on from the last of its lane is joined to it.
    fn add_window(
        &mut self,
        last: &mut BTreeMap<usize, usize>,
        window: (usize, usize, f64, usize, Option<f64>),
    ) {
        let (lane, event, low, _, high) = window;
        let (from, to, _) = self.events[event];
        match last.get(&lane).map(|&last| &mut self.windows[last]) {
            Some(last)
                if last.3 + 1 == event
                    && low <= to
                    && last.4.is_some_and(|end| (from..=to).contains(&end)) =>
            {
                (last.3, last.4) = (event, high)
            }
            _ => {
                last.insert(lane, self.windows.len());
                self.windows.push(window);
            }
        }
    }
}

/// A window ends at the next event, unless that is its own output or the violation. `None` if it never opened.
fn shown_until(
    eval: &Evaluator<'_>,
    sighting: &Sighting,
    lane: Lane,
    window: Interval,
) -> Option<Option<Time>> {
    let (high, to) = (window.high.map(|high| high.0), sighting.entry.to);
    let is_own = matches!(&sighting.entry.fact, Fact::Action(action) if action.channel() == lane)
        && direction(eval, lane) == "output";
    match window.low.0 <= to {
        _ if sighting.is_violation => Some(high),
        true if is_own && high.is_some() => Some(high),
        true => Some(Some(high.map_or(to, |high| high.min(to)))),
        false => None,
    }
}

fn describe(eval: &Evaluator<'_>, sighting: &Sighting) -> (&'static str, String, Time) {
    let names: Vec<String> = sighting.actions().iter().map(|action| action.show(eval)).collect();
    let (names, to) = (printable(&excerpt(&names.join(", "))), sighting.entry.to);
    match sighting.entry.fact {
        Fact::Start => ("start", "start".to_owned(), to),
        Fact::End => ("end", "silence".to_owned(), to),
        Fact::Action(_) => ("event", names, to),
        Fact::Refused { until, .. } => ("refusal", format!("refuses {names}"), until.unwrap_or(to)),
    }
}

fn direction(eval: &Evaluator<'_>, lane: Lane) -> &'static str {
    match lane.map_or(Some(Direction::Output), |channel| eval.program.tag(channel).direction) {
        Some(Direction::Input) => "input",
        Some(Direction::Output) => "output",
        None => "",
    }
}

/// Inputs first, each in the order of the model.
fn lanes(eval: &Evaluator<'_>, timeline: &Timeline) -> IndexMap<Lane, (String, &'static str)> {
    let mut all = BTreeSet::new();
    for sighting in &timeline.sightings {
        all.extend(
            sighting
                .actions()
                .iter()
                .map(|action| action.channel())
                .chain(sighting.windows.iter().map(|window| window.0)),
        );
    }
    let name =
        |lane: Lane| lane.map_or("@done".to_owned(), |channel| eval.program.tag(channel).name.to_string());
    let mut lanes: IndexMap<_, _> =
        all.into_iter().map(|lane| (lane, (name(lane), direction(eval, lane)))).collect();
    lanes.sort_by_key(|lane, (_, direction)| (*direction != "input", lane.is_none()));
    lanes
}
