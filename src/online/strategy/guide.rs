//! The default strategy. It follows routes toward what is not yet covered, and between them it
//! roams among the time bounds and repeats short loops.

use super::loops::Loops;
use super::map::{MOST_OUTPUTS, Map, NodeId};
use super::route::{Leg, Marks, Route, Worth};
use super::{Act, Plan, Roam, Scene};
use crate::eval::Value;
use crate::halt::Result;
use crate::online::coverage::Measure;

/// A route with a lower score is not worth following.
const LEAST_SCORE: f32 = 0.002;
/// Below this score only details are left, and roaming gets a share of the steps.
const RICH_SCORE: f32 = 0.05;
const SHORTEST_ROAM: u64 = 8;
const LONGEST_ROAM: u64 = 1 << 16;
/// While roaming, a session is ended if it stays away from its first state for this many steps, and
/// each later one gets twice as long.
const FIRST_ABSENCE: u64 = 32;
/// The effort of one search. All of them together grow with the root of the steps, so that a long
/// run is not slowed.
const FIRST_EFFORT: u64 = 8_000;
const USUAL_EFFORT: u64 = 30_000;

pub struct Guide {
    map: Map,
    worth: Worth,
    route: Route,
    /// The leg under way.
    leg: Option<Leg>,
    marks: Marks,
    pub loops: Loops,
    effort: u64,
    /// The step up to which it roams, and for how long it next does if there is no route.
    roams_until: u64,
    next_roam: u64,
    /// Legs of poor routes since it last roamed.
    poor_legs: u64,
    /// Waits since the last input.
    pauses: usize,
    /// The first state of the session, and the step at which it was last seen.
    home: Option<(u64, u64)>,
    absence: u64,
}

impl Guide {
    pub fn new(goals: Vec<Measure>) -> Guide {
        let (map, mut worth, route, leg, marks, loops, home) = <(_, Worth, _, _, _, _, _)>::default();
        worth.goals = goals;
        Guide {
            map,
            worth,
            route,
            leg,
            marks,
            loops,
            effort: 0,
            roams_until: 0,
            next_roam: SHORTEST_ROAM,
            poor_legs: 0,
            pauses: 0,
            home,
            absence: FIRST_ABSENCE,
        }
    }

    pub fn restart(&mut self) {
        if let Some(leg) = self.leg.take() {
            self.map.learn((leg.node, leg.index), None);
        }
        (self.home, self.pauses) = (None, 0);
        self.marks.clear();
        self.loops.stop();
    }

    pub fn is_roaming(&self, steps: u64) -> bool {
        steps < self.roams_until && !self.loops.is_running()
    }

    pub fn note_sent(&mut self, event: &Value) {
        self.pauses = 0;
        self.loops.note_sent(event);
    }

    pub fn plan(&mut self, scene: &mut Scene<'_, '_>, roam: &mut Roam) -> Result<Option<Plan>> {
        let is_roaming = self.is_roaming(scene.steps);
        let (home, seen) = self.home.get_or_insert((scene.view.state, scene.steps));

        *seen = if *home == scene.view.state || !is_roaming { scene.steps } else { *seen };
        if scene.steps - *seen > self.absence {
            self.absence = self.absence.saturating_mul(2);
            return Ok(None);
        }
        if is_roaming && !self.loops.starts(scene.steps, &mut roam.sampler.random) {
            return roam.plan(scene.view, scene.pace, scene.must_wait).map(Some);
        }
        if let Some(pause) = scene.settling(roam)? {
            self.pauses += 1;
            if scene.steps == 0 {
                self.map.start(scene, roam)?;
            }
            // A system that never rests can only be raced.
            return if self.pauses > MOST_OUTPUTS || self.map.is_restless {
                self.start_roaming(scene, roam)
            } else {
                Ok(Some(pause))
            };
        }
        if let Some(input) = self.loops.next() {
            return Ok(Some(Plan { time: scene.view.now, aim: None, act: Act::Send(input) }));
        }
        if scene.steps < self.roams_until {
            return roam.plan(scene.view, scene.pace, scene.must_wait).map(Some);
        }
        if self.map.tidy() {
            (self.leg, self.route) = Default::default();
        }
        let Some(here) = self.map.locate(scene)? else { return self.start_roaming(scene, roam) };
        if let Some(leg) = self.leg.take() {
            match self.map.learn((leg.node, leg.index), Some(here)) {
                Some(outcome) => {
                    let made = &self.map.moves(leg.node)[leg.index];
                    self.marks.apply(&self.map, made, &made.outcomes[outcome])
                }
                None => self.marks.clear(),
            }
        }
        self.go_on(scene, roam, here)
    }

    fn go_on(&mut self, scene: &mut Scene<'_, '_>, roam: &mut Roam, here: NodeId) -> Result<Option<Plan>> {
        if self.route.legs.last().is_none_or(|leg| leg.node != here) {
            let allowance = (USUAL_EFFORT * (10 + scene.steps.isqrt())).saturating_sub(self.effort);
            if allowance < USUAL_EFFORT || self.poor_legs >= 2 * SHORTEST_ROAM {
                self.next_roam = SHORTEST_ROAM;
                return self.start_roaming(scene, roam);
            }
            let most = if scene.steps == 0 { FIRST_EFFORT } else { USUAL_EFFORT };
            self.route = self.worth.search(scene, roam, &mut self.map, (here, &self.marks), most)?;
            self.effort += self.route.effort;
            if self.route.score < LEAST_SCORE
                || (self.route.resets
                    && self.home.is_some_and(|home| home.0 == scene.view.state)
                    && scene.coverage.last_event.is_none())
            {
                return self.start_roaming(scene, roam);
            }
            self.next_roam = SHORTEST_ROAM;
            if self.route.resets {
                return Ok(None);
            }
        }
        let leg = self.route.legs.pop().expect("a route with a score has a leg");
        self.worth.spend(scene.coverage, &self.map, &self.marks, leg);
        self.leg = Some(leg);
        self.poor_legs += u64::from(self.route.score < RICH_SCORE);
        match &self.map.moves(leg.node)[leg.index].input {
            Some((event, delay)) => roam.timed(scene.view, scene.pace, event, *delay, scene.must_wait),
            None => roam.pause(scene.view, scene.pace, scene.view.changes_by()),
        }
        .map(Some)
    }

    fn start_roaming(&mut self, scene: &mut Scene<'_, '_>, roam: &mut Roam) -> Result<Option<Plan>> {
        self.roams_until = scene.steps + self.next_roam;
        self.next_roam = (2 * self.next_roam).min(LONGEST_ROAM);
        (self.leg, self.route, self.poor_legs, self.pauses) = Default::default();
        self.marks.clear();
        self.loops.stop();
        roam.plan(scene.view, scene.pace, scene.must_wait).map(Some)
    }
}
