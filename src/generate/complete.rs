//! Suites that catch every faulty system up to a number of states.
//!
//! This is the H method (Dorofeeva, El-Fakih and Yevtushenko 2005). Where unspecified inputs leave
//! states that nothing tells apart, words run on by state counting (Petrenko and Yevtushenko 2005).
//!
//! Take a shortest word from a state of the cover that shows a fault. If it ran past the suite, then
//! among its prefixes and the cover there would be more words than the system has states, pairwise
//! told apart unless the specification has one state for both. Two would meet in the system, and a
//! shorter word would show the fault.

use super::mealy::Mealy;
use super::separate::Words;
use super::{Purpose, Setting, Step, Suite, Test};
use crate::halt::{Halt, Result};
use crate::machine::Machine;

const MOST_NODES: usize = 2_000_000;

pub fn complete(
    machine: &mut Machine<'_>,
    setting: &Setting,
    extra_states: usize,
    suite: &mut Suite,
) -> Result<()> {
    let mealy = Mealy::new(machine, setting)?;
    let states = mealy.arrows.len() - usize::from(mealy.can_end && mealy.arrows.len() > 1);
    let mut words = Words::new(&mealy);
    let cover = state_cover(&mut words, mealy.arrows.len());
    let bound = states.saturating_add(extra_states);
    let mut duties = traverse(machine, &mut words, &cover, bound)?;
    // The deepest nodes are leaves, whose words cost nothing and often serve the shallower ones too.
    duties.sort_by_key(|(_, earlier)| std::cmp::Reverse(earlier.len()));
    for (node, earlier) in duties.into_iter().chain(cover.iter().map(|&node| (node, Vec::new()))) {
        machine.eval.budget.tick()?;
        words.separate(node, [&cover[..], &earlier].concat());
    }
    suite.claims.push(format!("Guarantee: every system with at most {bound} states that does not conform fails a test. The specification has {states}."));
    suite.claims.push("Assumes that the system is deterministic, that a reset restores its first state, and that its state changes only as follows.".to_owned());
    suite.claims.push(match mealy.grid {
        Some(grid) => format!("Assumes that it changes with an input and its outputs, or a multiple of {} after an event. Each such step counts as a state, and a timer goes before an input at the same instant.", grid.human()),
        None => "Assumes that it changes with an input and its outputs, and never by time alone.".to_owned(),
    });
    if mealy.grid.is_some() && !setting.margin.is_zero() {
        suite.claims.push("Assumes a virtual clock: inputs lie on the bounds, whatever the latency. On a real clock the tests are sound, but the guarantee is lost.".to_owned());
    }
    Writer { mealy: &mealy, words: &words, setting, tests: &mut suite.tests }.write(
        0,
        &mut mealy.opening.clone(),
        None,
    );
    Ok(())
}

/// A shortest word to each state.
fn state_cover(words: &mut Words, states: usize) -> Vec<u32> {
    let (mut cover, mut reached) = (vec![0], vec![false; states]);
    reached[0] = true;
    let mut next = 0;
    while let Some(&node) = cover.get(next) {
        for letter in 0..words.letters {
            if words
                .target(node, letter)
                .is_some_and(|target| !std::mem::replace(&mut reached[target as usize], true))
            {
                cover.push(words.grow(node, letter));
            }
        }
        next += 1;
    }
    cover
}

/// Sets of states, pairwise told apart, that hold every state between them.
fn cliques(words: &Words, states: u32) -> Vec<Vec<bool>> {
    let mut cliques: Vec<Vec<bool>> = Vec::new();
    for seed in 0..states {
        if !cliques.iter().any(|clique| clique[seed as usize]) {
            let mut members = vec![seed];
            for state in 0..states {
                if members.iter().all(|&member| words.differ(member, state)) {
                    members.push(state);
                }
            }
            cliques.push((0..states).map(|state| members.contains(&state)).collect());
        }
    }
    cliques
}

/// Extends each word of the cover until it has met the states of some clique more often than a
/// system of `bound` states has room for. Returns each new node with the new nodes above it.
fn traverse(
    machine: &mut Machine<'_>,
    words: &mut Words,
    cover: &[u32],
    bound: usize,
) -> Result<Vec<(u32, Vec<u32>)>> {
    let cliques = cliques(words, cover.len() as u32);
    let sizes: Vec<usize> =
        cliques.iter().map(|clique| clique.iter().filter(|&&member| member).count()).collect();
    let mut waiting: Vec<(u32, Vec<u32>, Vec<usize>)> =
        cover.iter().rev().map(|&node| (node, Vec::new(), sizes.clone())).collect();
    let mut duties = Vec::new();
    while let Some((node, above, counts)) = waiting.pop() {
        for letter in 0..words.letters {
            let Some(target) = words.target(node, letter).filter(|_| words.child(node, letter).is_none())
            else {
                continue;
            };
            machine.eval.budget.tick()?;
            if words.size() > MOST_NODES {
                let advice = if cliques.len() > 1 {
                    "; unspecified inputs make it so large, and --relation tfo avoids those"
                } else {
                    ""
                };
                return Err(Halt::limit(format!(
                    "the complete suite would have more than {MOST_NODES} steps{advice}"
                )));
            }
            let child = words.grow(node, letter);
            let counts: Vec<usize> = counts
                .iter()
                .zip(&cliques)
                .map(|(count, clique)| count + usize::from(clique[target as usize]))
                .collect();
            if counts.iter().all(|&count| count <= bound) {
                waiting.push((child, [&above[..], &[child]].concat(), counts));
            }
            duties.push((child, above.clone()));
        }
    }
    Ok(duties)
}

struct Writer<'w> {
    mealy: &'w Mealy,
    words: &'w Words,
    setting: &'w Setting,
    tests: &'w mut Vec<Test>,
}

impl Writer<'_> {
    /// Adds a test for each leaf below `node`. `source` is that of the last transition.
    fn write(&mut self, node: u32, steps: &mut Vec<Step>, source: Option<&String>) {
        let (known, written) = (steps.len(), self.tests.len());
        for (letter, arrow) in self.mealy.arrows[self.words.state(node) as usize].iter().enumerate() {
            if let Some((child, arrow)) = self.words.child(node, letter).zip(arrow.as_ref()) {
                steps.extend_from_slice(&arrow.steps);
                self.write(child, steps, arrow.source.as_ref());
                steps.truncate(known);
            }
        }
        if self.tests.len() == written {
            let purpose = Purpose {
                text: "every answer is right, and so is the state reached".to_owned(),
                source: source.cloned(),
                ..Purpose::default()
            };
            self.tests.push(Test {
                purposes: vec![purpose],
                steps: [&steps[..], &[Step::Listen(self.setting.silence)]].concat(),
            });
        }
    }
}
