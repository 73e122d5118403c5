//! A quick proof that a network cannot take some kind of step for ever at one instant.
//!
//! An endless run repeats a cycle in every component that takes part. So a rule cannot recur if one
//! of its ports lies on no cycle of the rules that can. Most models lose all their rules this way,
//! which spares a search for divergence or for a timelock.

use super::moves::Rows;
use super::network::Component;
use super::{Label, Network};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;

impl Network {
    /// False only if no endless run of `counted` labels fits in no time.
    pub fn may_repeat_instantly(&self, counted: impl Fn(Label) -> bool) -> bool {
        if !self.is_surveyed() {
            return true;
        }
        let mut rules: Vec<_> = self.moves.rules.iter().filter(|rule| counted(rule.label)).collect();
        loop {
            let used: FxHashSet<u32> = rules.iter().flat_map(|rule| rule.ports.iter().copied()).collect();
            let cyclic: FxHashSet<u32> = self
                .components
                .iter()
                .zip(&self.moves.components)
                .flat_map(|(component, table)| cyclic_ports(component, table, &used))
                .collect();
            let before = rules.len();
            rules.retain(|rule| rule.ports.iter().all(|port| cyclic.contains(port)));
            if rules.is_empty() || rules.len() == before {
                return !rules.is_empty();
            }
        }
    }
}

fn cyclic_ports(component: &Component, table: &Rows, used: &FxHashSet<u32>) -> Vec<u32> {
    let mut arcs = Vec::new();
    for (source, behaviour) in component.behaviours.iter().flatten().enumerate() {
        let is_instant =
            |edge: u32| behaviour.edges.get(edge as usize).is_none_or(|edge| behaviour.may_be_instant(edge));
        let own = table.arcs(source as u32).iter();
        arcs.extend(
            own.filter(|arc| used.contains(&arc.port) && is_instant(arc.edge))
                .map(|arc| (source as u32, arc.target, arc.port)),
        );
    }
    on_cycles(arcs)
}

/// The marks of those arcs, given as (source, target, mark), that lie on a cycle.
pub fn on_cycles<T>(arcs: Vec<(u32, u32, T)>) -> Vec<T> {
    let group = strong_components(0, arcs.iter().map(|arc| (arc.0, arc.1)));
    arcs.into_iter().filter(|arc| group[arc.0 as usize] == group[arc.1 as usize]).map(|arc| arc.2).collect()
}

/// The number of each state's strongly connected component. There are at least `count` states.
pub(super) fn strong_components(count: usize, arcs: impl Iterator<Item = (u32, u32)>) -> Vec<u32> {
    let mut graph = DiGraph::<(), ()>::with_capacity(count, 0);
    (0..count).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(arcs);
    let mut numbers = vec![0; graph.node_count()];
    for (number, members) in (0..).zip(kosaraju_scc(&graph)) {
        members.into_iter().for_each(|member| numbers[member.index()] = number);
    }
    numbers
}
