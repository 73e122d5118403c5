//! Chooses what the tester does next. No strategy has a say in the verdict.

mod guide;
mod loops;
mod map;
mod player;
mod roam;
mod route;
mod view;
mod walks;

pub use roam::Roam;
pub use view::View;

use super::coverage::{Coverage, Measure, Root};
use super::environment::Environment;
use crate::eval::Value;
use crate::halt::Result;
use crate::machine::{Label, Machine, Requirement};
use crate::time::Time;
use guide::Guide;
use player::Player;
use walks::Walk;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StrategyName {
    #[default]
    Guided,
    Random,
    Greedy,
    Player,
}

/// What the clock allows.
#[derive(Clone, Copy)]
pub struct Pace {
    /// Zero on a virtual clock.
    pub latency: Time,
    /// Whether times may be any fraction, and not only whole nanoseconds.
    pub exact: bool,
    pub longest_wait: Option<Time>,
}

#[derive(Clone)]
pub struct Plan {
    pub time: Time,
    /// The bound that it aims at. While that stands, outputs do not change the plan.
    aim: Option<Time>,
    pub act: Act,
}

/// What follows the wait of a plan.
#[derive(Clone, PartialEq)]
pub enum Act {
    /// An input that is chosen then.
    Any,
    Send(Value),
    /// Nothing. The wait is only the delay before the next input.
    Pause,
}

/// All that a strategy may look at.
pub struct Scene<'s, 'p> {
    pub machine: &'s mut Machine<'p>,
    pub requirements: &'s [Requirement],
    pub coverage: &'s mut Coverage,
    pub environment: Option<&'s mut Environment>,
    pub view: &'s View,
    pub pace: Pace,
    /// Of the whole run.
    pub steps: u64,
    /// Rules out sending at once.
    pub must_wait: bool,
}

pub struct Strategy {
    pub roam: Roam,
    kind: Kind,
}

enum Kind {
    Guided(Box<Guide>),
    Walk(Walk),
    Player(Box<Player>),
}

/// Whether an input can be sent.
pub type Fit<'f, 'p> = &'f mut dyn FnMut(&mut Machine<'p>, Label) -> Result<bool>;

impl Strategy {
    /// The guided strategy gives the measures in `goals` more weight.
    pub fn new(name: StrategyName, roam: Roam, goals: Vec<Measure>) -> Strategy {
        let kind = match name {
            StrategyName::Guided => Kind::Guided(Box::new(Guide::new(goals))),
            StrategyName::Random => Kind::Walk(Walk::new(false)),
            StrategyName::Greedy => Kind::Walk(Walk::new(true)),
            StrategyName::Player => Kind::Player(Box::default()),
        };
        Strategy { roam, kind }
    }

    /// The system has started afresh.
    pub fn restart(&mut self) {
        if let Kind::Guided(guide) = &mut self.kind {
            guide.restart();
        }
    }

    /// `None` asks for a reset.
    pub fn plan(&mut self, scene: &mut Scene<'_, '_>) -> Result<Option<Plan>> {
        self.roam.note_delays(scene.view, scene.pace)?;
        let plan = match &mut self.kind {
            Kind::Guided(guide) => guide.plan(scene, &mut self.roam)?,
            Kind::Walk(walk) => Some(walk.plan(scene, &mut self.roam)?),
            Kind::Player(player) => Some(player.plan(scene, &mut self.roam)?),
        };
        let Some(mut plan) = plan else { return Ok(None) };
        if let Some(opens) = scene.opens_at()?.filter(|&opens| opens > plan.time && plan.act != Act::Pause) {
            plan = self.roam.pause(scene.view, scene.pace, Some(opens))?;
            plan.act = Act::Any;
        }
        Ok(Some(plan))
    }

    /// Whether it is following no route, so that [`Strategy::hasty_choice`] will do.
    pub fn is_roaming(&self, steps: u64) -> bool {
        match &self.kind {
            Kind::Guided(guide) => guide.is_roaming(steps) || guide.loops.is_running(),
            Kind::Walk(walk) => !walk.is_greedy,
            Kind::Player(_) => false,
        }
    }

    /// Picks one of `count` inputs that are all specified. `find` gives the place of an event among them.
    pub fn hasty_choice(&mut self, count: usize, find: impl FnOnce(&Value) -> Option<usize>) -> usize {
        if let Kind::Guided(guide) = &mut self.kind
            && let Some(event) = guide.loops.next()
        {
            match find(&event) {
                Some(place) => {
                    guide.note_sent(&event);
                    return place;
                }
                None => guide.loops.stop(),
            }
        }
        self.roam.sampler.random.u32(..count as u32) as usize
    }

    /// Whether a plan that an output has interrupted is still worth its wait.
    pub fn keeps(&mut self, plan: &Plan, view: &View) -> bool {
        plan.act == Act::Any && matches!(self.kind, Kind::Guided(_)) && self.roam.keeps(plan, view)
    }

    pub fn input<'p>(
        &mut self,
        machine: &mut Machine<'p>,
        view: &View,
        act: &Act,
        is_fit: Fit<'_, 'p>,
    ) -> Result<Option<Label>> {
        if let Act::Send(event) = act {
            let label = machine.label(event);
            if is_fit(machine, label)? {
                return Ok(Some(label));
            }
        }
        match &mut self.kind {
            Kind::Walk(walk) => walk.input(machine, view, &mut self.roam, is_fit),
            _ => self.roam.input(machine, view, is_fit),
        }
    }

    pub fn note_sent(&mut self, event: &Value) {
        self.roam.sampler.recall(event);
        if let Kind::Guided(guide) = &mut self.kind {
            guide.note_sent(event);
        }
    }
}

impl Scene<'_, '_> {
    fn root(&self) -> Root {
        if self.environment.is_some() { Root::Beside } else { Root::Whole }
    }

    /// When the environment next lets an input be sent, if it holds them all back now.
    fn opens_at(&mut self) -> Result<Option<Time>> {
        let Some(environment) = &mut self.environment else { return Ok(None) };
        let opens = environment.permits_at(self.machine, self.view.now, None)?;
        Ok(opens.filter(|&opens| opens > self.view.now))
    }

    /// A wait for the system and the environment to come to rest, unless they are at rest.
    fn settling(&mut self, roam: &mut Roam) -> Result<Option<Plan>> {
        let until = self.view.settles_at(self.machine).max(self.opens_at()?);
        until.map(|until| roam.pause(self.view, self.pace, Some(until))).transpose()
    }
}
