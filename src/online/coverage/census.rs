//! Finds what there is to cover, by a search of the specification that may stop short.

use super::{Coverage, Item, ItemId, Root};
use crate::eval::{Sampler, Term};
use crate::halt::{Result, Retry};
use crate::machine::{Edge, Machine, Requirement};
use crate::online::environment::{Environment, joint_state};
use crate::syntax::{Direction, TimedRelation};
use crate::time::{Scale, Zone};
use crate::track::{Pool, Stepper};
use rustc_hash::{FxHashMap, FxHashSet};

const SAMPLES_OF_AN_OPEN_OFFER: usize = 3;

/// The steps out of each state: an event or none, and the target.
type Graph = FxHashMap<Term, Vec<(Option<ItemId>, Term)>>;

impl Coverage {
    /// Visits at most about `most` states. One that is in error is left for the run to meet.
    pub fn take_census(
        &mut self,
        machine: &mut Machine<'_>,
        requirements: &[Requirement],
        environment: Option<&Environment>,
        relation: TimedRelation,
        most: usize,
    ) {
        let Ok(start) = joint_state(machine, requirements, None, environment) else { return };
        let root = if environment.is_some() { Root::Beside } else { Root::Whole };
        let (mut scale, mut graph) = (Scale::SECONDS, Graph::default());
        self.is_complete = loop {
            let mut stepper = Stepper { machine, scale, references: 0 };
            match self
                .search(&mut stepper, &start, root, relation.outputs_are_due(), most, &mut graph)
                .map_err(|halt| halt.retry())
            {
                Err(Some(Retry::Scale(denominator))) if scale.refine(denominator).is_ok() => {}
                other => break other.unwrap_or(false),
            }
        };
        self.know_pairs(&graph);
        self.is_complete &= !self.is_full();
    }

    /// Returns whether it saw everything.
    fn search(
        &mut self,
        stepper: &mut Stepper<'_, '_>,
        start: &Term,
        root: Root,
        outputs_are_due: bool,
        most: usize,
        graph: &mut Graph,
    ) -> Result<bool> {
        let (mut pool, mut sampler, mut is_whole) =
            (Pool::default(), Sampler::new(stepper.machine.program(), 0), true);
        let mut arrived = vec![stepper.begin(start, &Zone::origin(0))?];
        loop {
            for mut config in arrived.drain(..) {
                if config.behaviour.may_wait(outputs_are_due) {
                    stepper.wait(&mut config)?;
                }
                pool.add(stepper, &(), config)?;
            }
            let Some(((), config)) = pool.take() else { return Ok(is_whole) };
            if pool.effort() > most || self.is_full() {
                return Ok(false);
            }
            let mut edges: Vec<Edge> = config.behaviour.edges.to_vec();
            for open in config.behaviour.open.iter().flat_map(|open| [open; SAMPLES_OF_AN_OPEN_OFFER]) {
                is_whole = false;
                if let Some(event) = stepper.machine.eval.sample_event(open, &mut sampler)? {
                    let label = stepper.machine.label(&event);
                    edges.extend_from_slice(&stepper.machine.edges_on(&config.term, label)?);
                }
            }
            // The tester lets hidden steps and outputs that are due go first.
            let at_rest =
                stepper.while_stable(&config)?.filter(|_| config.behaviour.may_wait(outputs_are_due));
            for edge in &edges {
                let is_input = stepper.machine.direction(edge.label) == Some(Direction::Input);
                let Some(zone) = (if is_input { at_rest.as_ref() } else { Some(&config.zone) }) else {
                    continue;
                };
                let next = match stepper.fire(zone, edge) {
                    Err(halt) if halt.retry() == Some(Retry::Unclocked) => {
                        is_whole = false;
                        continue;
                    }
                    other => other?,
                };
                let Some(next) = next else { continue };
                self.yield_of(stepper.machine, root, &config.term, edge)?;
                let event = stepper.machine.event(edge.label).cloned();
                let step = (
                    event.map(|event| self.event_item(stepper.machine, &event)).transpose()?,
                    next.term.clone(),
                );
                graph.entry(config.term.clone()).or_default().push(step);
                arrived.push(next);
            }
        }
    }

    fn know_pairs(&mut self, graph: &Graph) {
        let mut waiting: Vec<(ItemId, &Term)> =
            graph.values().flatten().filter_map(|(event, target)| Some(((*event)?, target))).collect();
        waiting.sort();
        let mut seen = FxHashSet::default();
        while let Some((last, term)) = waiting.pop().filter(|_| !self.is_full()) {
            for (event, target) in graph.get(term).filter(|_| seen.insert((last, term))).into_iter().flatten()
            {
                match event {
                    Some(event) => self
                        .know(Item::Pair(last, *event))
                        .into_iter()
                        .for_each(|pair| self.items[pair as usize].is_possible = true),
                    None => waiting.push((last, target)),
                }
            }
        }
    }
}
