//! The adaptive player of Kervinen and Virolainen (MBT 2004).
//!
//! It looks five steps ahead, and takes the move that is likeliest to bring most untested events.
//! After those it counts unvisited states, then untaken edges, and last it shuns worn edges.

use super::map::{MOST_OUTPUTS, Map, NodeId};
use super::{Act, Plan, Roam, Scene};
use crate::halt::Result;
use crate::online::coverage::ItemId;

const LOOK_AHEAD: usize = 5;
/// Where states have many edges, it looks only as far as this many outcomes allow.
const MOST_WEIGHED: usize = 100_000;
const WORTH_OF_AN_EVENT: f64 = 1e6;
const WORTH_OF_A_STATE: f64 = 1e4;
const WORTH_OF_AN_EDGE: f64 = 1e2;

#[derive(Default)]
pub struct Player {
    map: Map,
    made: Option<(NodeId, usize)>,
    pauses: usize,
    /// What the line of play under study has counted.
    events: Vec<ItemId>,
    edges: Vec<(NodeId, usize, NodeId)>,
}

impl Player {
    pub fn plan(&mut self, scene: &mut Scene<'_, '_>, roam: &mut Roam) -> Result<Plan> {
        if let Some(pause) = scene.settling(roam)?.filter(|_| self.pauses < MOST_OUTPUTS) {
            self.pauses += 1;
            return Ok(pause);
        }
        self.pauses = 0;
        let made = self.made.take().filter(|_| !self.map.tidy());
        let Some(here) = self.map.locate(scene)? else {
            return roam.anywhen(scene.view, scene.pace, usize::MAX);
        };
        made.map(|made| self.map.learn(made, Some(here)));
        self.map.expand(scene, roam, here)?;
        let breadth = self.map.moves(here).iter().map(|made| made.outcomes.len()).sum::<usize>().max(2);
        let steps = LOOK_AHEAD.min(MOST_WEIGHED.ilog(breadth) as usize).max(1);
        let mut order: Vec<usize> = (0..self.map.moves(here).len()).collect();
        roam.sampler.random.shuffle(&mut order);
        let mut best: Option<(f64, usize)> = None;
        for index in order {
            let worth = self.worth(scene, roam, (here, index), steps)?;
            best = best.filter(|best| best.0 >= worth).or(Some((worth, index)));
        }
        let Some((_, index)) = best else { return roam.anywhen(scene.view, scene.pace, usize::MAX) };
        self.made = Some((here, index));
        match &self.map.moves(here)[index].input {
            None => roam.pause(scene.view, scene.pace, scene.view.changes_by()),
            Some((event, delay)) => {
                let stretch = scene
                    .view
                    .bounds
                    .partition_point(|bound| bound.minus(scene.view.now).is_ok_and(|far| far <= *delay));
                Ok(Plan { act: Act::Send(event.clone()), ..roam.anywhen(scene.view, scene.pace, stretch)? })
            }
        }
    }

    /// What a move and the best play after it bring, on average over the system's choices.
    fn worth(
        &mut self,
        scene: &mut Scene<'_, '_>,
        roam: &mut Roam,
        (node, index): (NodeId, usize),
        steps: usize,
    ) -> Result<f64> {
        let mut sum = 0.0;
        for place in 0..self.map.moves(node)[index].outcomes.len() {
            let made = &self.map.moves(node)[index];
            let (outcome, counted) = (&made.outcomes[place], self.events.len());
            for &event in outcome.events.iter().take(steps) {
                self.events.extend(
                    Some(event).filter(|event| {
                        scene.coverage.item(*event).1.hits == 0 && !self.events.contains(event)
                    }),
                );
            }
            let (target, chance) = (outcome.target, f64::from(made.chance(outcome)));
            let is_new_state = self.map[target].visits == 0 && self.edges.iter().all(|edge| edge.2 != target);
            let wear = made.tries as usize
                + self.edges.iter().filter(|edge| (edge.0, edge.1) == (node, index)).count();
            let own = (self.events.len() - counted) as f64 * WORTH_OF_AN_EVENT
                + if is_new_state { WORTH_OF_A_STATE } else { 0.0 }
                + if wear == 0 { WORTH_OF_AN_EDGE } else { 1.0 / wear as f64 };
            let (left, mut later) = (steps.saturating_sub(outcome.events.len().max(1)), 0.0f64);
            if left > 0 {
                self.edges.push((node, index, target));
                self.map.expand(scene, roam, target)?;
                for next in 0..self.map.moves(target).len() {
                    later = later.max(self.worth(scene, roam, (target, next), left)?);
                }
                self.edges.pop();
            }
            self.events.truncate(counted);
            // A gain is a little better sooner, or it could be put off for ever.
            sum += chance * (own + 0.999 * later);
        }
        Ok(sum)
    }
}
