//! Splits the run of a counterexample by component, with the events that were hidden or renamed.
//!
//! A compressed component has forgotten its own. They are found again by a search of the process
//! that it came from, for a run with the same events.

use crate::eval::{Op, Term};
use crate::halt::Result;
use crate::machine::{
    Detail, Label, Layout, Machine, Network, Numbering, Part, Path, Scratch, for_each_component,
};
use crate::time::Time;
use indexmap::IndexMap;

/// How many states the search inside one compression may visit.
const MOST_STATES: usize = 200_000;
const DEEPEST: usize = 16;

/// One move of a network.
pub struct Move {
    pub state: Vec<u32>,
    pub label: Label,
    pub parts: Vec<Part>,
    pub time: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Moment {
    pub time: Option<Time>,
    /// `None` for a hidden step.
    pub event: Option<String>,
    /// The components that take part, each with its own event.
    pub shares: Vec<(String, String)>,
}

/// A step of the whole, and those of the components in it.
struct Row {
    label: Label,
    time: Option<Time>,
    shares: Vec<(Path, Label)>,
}

type Names = IndexMap<Path, Term>;

/// Empty where there is nothing to split or reveal.
pub fn split(machine: &mut Machine<'_>, network: &Network, moves: &[Move]) -> Vec<Moment> {
    let mut names = Names::default();
    // The verdict stands without it.
    let rows = rows(machine, network, moves, &Path::new(), &mut names, 0).unwrap_or_default();
    if names.len() < 2 && rows.iter().all(|row| row.shares.iter().all(|share| share.1 == row.label)) {
        return Vec::new();
    }
    let plain: Vec<String> = names.values().map(|first| machine.eval.name_component(first)).collect();
    let name = |place: usize| match plain.iter().filter(|other| **other == plain[place]).count() {
        1 => plain[place].clone(),
        _ => format!(
            "{} #{}",
            plain[place],
            plain[..=place].iter().filter(|other| **other == plain[place]).count()
        ),
    };
    let titles: Vec<String> = (0..plain.len()).map(name).collect();
    let moments = rows.iter().map(|row| {
        let shown = row.shares.iter().filter(|share| share.1 != Label::HIDDEN);
        Moment {
            time: row.time,
            event: (row.label != Label::HIDDEN).then(|| machine.show(row.label)),
            shares: shown
                .filter_map(|(path, label)| {
                    Some((titles[names.get_index_of(path)?].clone(), machine.show(*label)))
                })
                .collect(),
        }
    });
    moments.filter(|moment| moment.event.is_some() || !moment.shares.is_empty()).collect()
}

fn rows(
    machine: &mut Machine<'_>,
    network: &Network,
    moves: &[Move],
    above: &Path,
    names: &mut Names,
    depth: usize,
) -> Result<Vec<Row>> {
    let (mut rows, mut own) = (Vec::new(), Names::default());
    for step in moves {
        let mut shares = Vec::new();
        for &part in &step.parts {
            let Some(edge) = network.edge(&step.state, part).cloned() else { continue };
            let (source, outer) = (
                network.term(&step.state, part.component as usize),
                [&above[..], &[part.component]].concat(),
            );
            for_each_component(source, &mut Path::from_slice(&outer), &mut |path, first| {
                _ = own.entry(path.clone()).or_insert(first.clone())
            });
            for share in machine.shares(source, &edge)? {
                let path: Path = outer.iter().chain(&share.path).copied().collect();
                own.entry(path.clone()).or_insert(share.source);
                shares.push((path, share.edge.label));
            }
        }
        rows.push(Row { label: step.label, time: step.time, shares });
    }
    for (path, first) in own {
        let is_own = |share: &(Path, Label)| share.0 == path && share.1 != Label::HIDDEN;
        let trace: Vec<Label> = rows
            .iter()
            .flat_map(|row| &row.shares)
            .filter(|share| is_own(share))
            .map(|share| share.1)
            .collect();
        let origin = match &first.op {
            Op::Compress(_) => Some(&first.operands[0]),
            Op::Tabled(table, _) => Some(&table.origin),
            _ => None,
        };
        let origin = origin.filter(|_| depth < DEEPEST && !trace.is_empty());
        let inner = origin.map(|origin| run_with(machine, origin, &trace)).transpose()?.flatten();
        let Some((network, moves)) = inner else {
            names.insert(path, first);
            continue;
        };
        let mut inner = self::rows(machine, &network, &moves, &path, names, depth + 1)?.into_iter();
        for mut row in std::mem::take(&mut rows) {
            if row.shares.iter().any(is_own) {
                row.shares.retain(|share| !is_own(share));
                for step in inner.by_ref() {
                    if step.label != Label::HIDDEN {
                        row.shares.extend(step.shares);
                        break;
                    }
                    rows.push(Row { time: row.time, ..step });
                }
            }
            rows.push(row);
        }
    }
    Ok(rows)
}

/// A shortest run of `term` that shows `trace`.
fn run_with(machine: &mut Machine<'_>, term: &Term, trace: &[Label]) -> Result<Option<(Network, Vec<Move>)>> {
    let Ok(mut network) = Network::new(machine, term, Layout { split: true, detail: Detail::Full }) else {
        return Ok(None);
    };
    // A state ends in the number of events that it has shown.
    let (mut states, mut arrivals, mut scratch) =
        (Numbering::default(), vec![(0, Label::HIDDEN, Vec::new())], Scratch::default());
    states.number(&[network.start(), vec![0]].concat());
    let width = network.width();
    for mut number in 0..MOST_STATES as u32 {
        if number as usize == states.count() {
            break;
        }
        let state = states.get(number).to_vec();
        let Some(&wanted) = trace.get(state[width] as usize) else {
            let mut moves = Vec::new();
            while number > 0 {
                let (before, label, parts) = arrivals[number as usize].clone();
                moves.push(Move { state: states.get(before)[..width].to_vec(), label, parts, time: None });
                number = before;
            }
            moves.reverse();
            return Ok(Some((network, moves)));
        };
        network.prepare(machine, &state[..width])?;
        network.moves.for_each(&state[..width], &mut scratch, |label, parts| {
            let mut next = state.clone();
            Part::apply_all(parts, &mut next);
            next[width] += u32::from(label == wanted);
            if [wanted, Label::HIDDEN].contains(&label) && states.number(&next) as usize == arrivals.len() {
                arrivals.push((number, label, parts.to_vec()));
            }
        });
    }
    Ok(None)
}
