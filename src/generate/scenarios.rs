//! Independent paths (McCabe 1976), as in Altan, "Yazılım Testinde Sonlu Durum Otomatlarının Kullanılması".
//!
//! Shortest ways from the start form a tree. Each step outside the tree makes one scenario, which
//! no other contains, and so does each dead end. A scenario then goes on to the next choice.

use super::cover::follow;
use super::{Purpose, Setting, Suite};
use crate::check::ErasedGraph;
use crate::halt::{Halt, Result};
use crate::machine::{Label, Lts, Machine, Requirement};

#[derive(serde::Serialize)]
pub struct Scenario {
    pub events: Vec<String>,
    /// The rules of the grammar that derive it, in order.
    pub derivation: Vec<String>,
    pub has_test: bool,
}

/// A state, and a step from it.
type Rule = (u32, (Label, u32));

fn paths(graph: &ErasedGraph, most: usize) -> Result<Vec<Vec<Rule>>> {
    // States are numbered breadth first, so the first step into each lies on a shortest way.
    let (mut arrivals, mut last_rules): (Vec<Option<Rule>>, Vec<Rule>) =
        (vec![None; graph.rows.len()], Vec::new());
    for (state, row) in (0..).zip(&graph.rows) {
        for &step in row {
            let is_first = step.1 != 0 && arrivals[step.1 as usize].is_none();
            arrivals[step.1 as usize] = arrivals[step.1 as usize].or(is_first.then_some((state, step)));
            last_rules.extend((!is_first || graph.rows[step.1 as usize].is_empty()).then_some((state, step)));
        }
    }
    if last_rules.len() > most {
        return Err(Halt::limit(format!("there are {} scenarios (see --max-visits)", last_rules.len())));
    }
    let path = |last: Rule| {
        let mut rules: Vec<Rule> =
            std::iter::successors(Some(last), |rule| arrivals[rule.0 as usize]).collect();
        rules.reverse();
        let (mut state, mut seen) = (last.1.1, rustc_hash::FxHashSet::from_iter([0, last.0]));
        while let ([only], true) = (&graph.rows[state as usize][..], seen.insert(state)) {
            rules.push((std::mem::replace(&mut state, only.1), *only));
        }
        rules
    };
    Ok(last_rules.into_iter().map(path).collect())
}

/// Also gives the suite a test for each scenario that a tester can follow.
pub fn scenarios(
    machine: &mut Machine<'_>,
    setting: &mut Setting,
    most: usize,
    suite: &mut Suite,
) -> Result<Vec<Scenario>> {
    let plain = |requirement: &Requirement| Requirement {
        start: requirement.impatient_start(),
        ..requirement.clone()
    };
    let whole = machine.conjunction(&setting.requirements.iter().map(plain).collect::<Vec<_>>())?;
    let graph = ErasedGraph::of(machine, &whole, false)?;
    let (names, mut found) = (graph.names(machine), Vec::new());
    for (rules, number) in paths(&graph, most)?.into_iter().zip(1..) {
        let labels: Vec<Label> = rules.iter().map(|rule| rule.1.0).filter(|label| label.is_event()).collect();
        let line = Lts {
            start: 0,
            ends: (1..=labels.len()).chain([labels.len()]).collect(),
            arcs: labels.iter().copied().zip(1..).collect(),
        };
        let goal = Requirement::whole(machine.first_state(line, &whole)?);
        let events: Vec<String> = labels.iter().map(|&label| machine.show(label)).collect();
        let derivation: Vec<String> = rules
            .iter()
            .map(|&(state, step)| {
                format!("{} -> {}", names[state as usize], ErasedGraph::production(machine, &names, step))
            })
            .collect();
        let mut test = follow(machine, setting, goal, most)?;
        test.iter_mut().for_each(|test| {
            test.purposes.push(Purpose {
                text: format!("scenario {number}: {}", derivation.join(", ")),
                ..Purpose::default()
            })
        });
        found.push(Scenario { events, derivation, has_test: test.is_some() });
        suite.tests.extend(test);
    }
    suite.claims.push(format!("Follows {} of {} independent paths.", suite.tests.len(), found.len()));
    Ok(found)
}
