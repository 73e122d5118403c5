//! The order in which definitions are typed: those that use each other together, after all that they use.

use super::resolve::{Node, Use};
use super::{DefinitionId, Form, Meaning, Program, Tag};
use crate::halt::Problem;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// The strongly connected groups of the numbers below `count`, each after those that it leads to.
pub(super) fn cycles(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(count, 0);
    (0..count).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges.map(|(from, to)| (from as u32, to as u32)));
    let in_order = |group: Vec<petgraph::graph::NodeIndex>| {
        let mut group: Vec<usize> = group.into_iter().map(|node| node.index()).collect();
        group.sort_unstable();
        group
    };
    kosaraju_scc(&graph).into_iter().map(in_order).collect()
}

impl Node {
    /// Tags come first, so that they lead their group.
    pub fn number(self, program: &Program) -> usize {
        match self {
            Node::Tag(tag) => tag.0 as usize,
            Node::Definition(id) => program.tags.len() + id.0 as usize,
        }
    }
}

/// Also marks the definitions that are recursive.
pub(super) fn groups(program: &mut Program, uses: &[Use]) -> (Vec<Vec<Node>>, Vec<Problem>) {
    let tags = program.tags.len();
    // The variables of a pattern's equation need the constructors in the pattern.
    let mut edges: Vec<(usize, usize)> =
        uses.iter().map(|used| (used.user.number(program), used.used.number(program))).collect();
    for (index, definition) in program.definitions.iter().enumerate() {
        let Form::Part { pattern, .. } = definition.form else { continue };
        for part in program.reachable(vec![pattern]) {
            edges.extend(if let Meaning::Tag(tag) = program.meaning(part) {
                Some((tags + index, tag.0 as usize))
            } else {
                None
            });
        }
    }
    let groups = cycles(tags + program.definitions.len(), edges.iter().copied());
    let mut group_of = vec![0; tags + program.definitions.len()];
    groups
        .iter()
        .enumerate()
        .for_each(|(number, group)| group.iter().for_each(|&member| group_of[member] = number));
    let mut problems = Vec::new();
    for (used, _) in uses.iter().zip(&edges).filter(|(_, edge)| group_of[edge.0] == group_of[edge.1]) {
        if let Node::Definition(id) = used.used {
            program.definitions[id.0 as usize].is_recursive = true;
        }
        if used.enters_instance {
            problems.push(Problem::at(
                program.tree.span(used.name),
                "a module cannot depend on its own instance",
            ));
        }
    }
    let node = |number: usize| match number.checked_sub(tags) {
        Some(index) => Node::Definition(DefinitionId(index as u32)),
        None => Node::Tag(Tag(number as u32)),
    };
    let mut is_local = vec![false; program.definitions.len()];
    program.locals.iter().filter_map(|local| local.definition).for_each(|id| is_local[id.0 as usize] = true);
    let is_global = |group: &Vec<usize>| {
        group[0] != Tag::LINK.0 as usize && group[0].checked_sub(tags).is_none_or(|index| !is_local[index])
    };
    (
        groups.into_iter().filter(is_global).map(|group| group.into_iter().map(node).collect()).collect(),
        problems,
    )
}
