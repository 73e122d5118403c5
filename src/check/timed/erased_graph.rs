//! The zone graph in full, which has a process's traces with the times erased.

use super::automaton::Automaton;
use super::erased::Zones;
use crate::check::assertion::{blame_growth, with_attempts};
use crate::eval::Term;
use crate::halt::Result;
use crate::machine::{Graph, Label, Machine};
use crate::syntax::TimedRelation;
use rustc_hash::{FxHashMap, FxHashSet};

/// Beyond this many states, they are just numbered.
const MOST_NAMED: usize = 2_000;

pub struct ErasedGraph {
    /// The steps of each state. State 0 is the first.
    pub rows: Vec<Vec<(Label, u32)>>,
    /// That of each state, where the process is small and has one component.
    terms: Vec<Term>,
    terminated: FxHashSet<u32>,
}

impl ErasedGraph {
    pub fn of(machine: &mut Machine<'_>, process: &Term, outputs_are_due: bool) -> Result<ErasedGraph> {
        let unfolded = with_attempts(|attempt| {
            let automaton =
                Automaton::new(machine, attempt, process, TimedRelation::finest(outputs_are_due), false)?;
            let (mut graph, mut rows) = (Graph::new(Zones::new(machine, automaton)?), Vec::new());
            while rows.len() < graph.source.count() {
                let edges = graph.edges(machine, rows.len() as u32).map(<[_]>::to_vec);
                rows.push(edges.map_err(|halt| blame_growth(halt, machine, [graph.source.network()]))?);
            }
            rows.iter_mut().for_each(Vec::dedup);
            let is_named = rows.len() <= MOST_NAMED && graph.source.network().width() == 1;
            let terms = (0..if is_named { rows.len() } else { 0 })
                .map(|node| graph.source.first_term(node).clone())
                .collect();
            let terminated =
                rows.iter().flatten().filter(|step| step.0 == Label::DONE).map(|step| step.1).collect();
            Ok(ErasedGraph { rows, terms, terminated })
        });
        unfolded.0
    }

    pub fn is_terminated(&self, state: u32) -> bool {
        self.terminated.contains(&state)
    }

    /// Each state is named for its definition where it can be. No two names are alike.
    pub fn names(&self, machine: &Machine<'_>) -> Vec<String> {
        let mut uses = FxHashMap::<String, usize>::default();
        let names = (0..self.rows.len()).map(|state| {
            let own = self
                .terms
                .get(state)
                .filter(|term| term.first_closure().is_some())
                .map(|term| machine.eval.name_component(term));
            let name = own.map_or(format!("S{state}"), |name| name.replace(' ', ""));
            match *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                count => format!("{name}#{count}"),
            }
        });
        names.collect()
    }

    /// The right side of the grammar's rule for a step.
    pub fn production(machine: &Machine<'_>, names: &[String], (label, target): (Label, u32)) -> String {
        match label {
            Label::HIDDEN => names[target as usize].clone(),
            Label::DONE => "ε".to_owned(),
            event => format!("{} {}", machine.show(event), names[target as usize]),
        }
    }
}
