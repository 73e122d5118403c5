//! Every configuration of the specification that one event, and the delay after it, can lead to.

use super::Knowledge;
use crate::eval::Term;
use crate::halt::{Result, Retry};
use crate::machine::{Label, Machine};
use crate::syntax::{Direction, TimedRelation};
use crate::time::{Constraint, Zone};
use crate::track::{Config, Pool, Stepper};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::rc::Rc;

/// A term that turns up this often in one delay is taken to lie on a loop of hidden steps.
const MOST_VISITS: usize = 4;

/// A configuration of the requirement with this index.
pub type Member = (usize, Config);

pub struct Reach {
    /// The readings of the anchors and of the step's clock that were followed.
    pub span: Zone,
    /// Whether that leaves out the later part of the delay.
    pub cut_short: bool,
    pub configs: Vec<Member>,
    /// The readings at which the event was an unspecified input.
    pub unjudged: Vec<Zone>,
    pub refused: Rc<[Label]>,
}

impl Knowledge<'_> {
    /// `offers` are the design's during the delay. The last clock of `span` starts at the event.
    pub(super) fn reach(
        &mut self,
        machine: &mut Machine<'_>,
        known: u32,
        label: Label,
        offers: Option<&[u32]>,
        span: &Zone,
    ) -> Result<Reach> {
        let since = span.clocks();
        let instant = span.with(Constraint::upper(since, 0, false)).expect("a delay starts at its step");
        let mut stepper = Stepper { machine, scale: self.scale, references: since };
        let before = match known {
            0 => self
                .requirements
                .iter()
                .map(|requirement| stepper.begin(&requirement.start, &instant))
                .zip(0..)
                .map(|(config, index)| Ok((index, config?)))
                .collect(),
            _ => self.shapes[known as usize].configs(stepper.machine, &instant),
        };
        let (mut after, mut unjudged) = (Vec::new(), Vec::new());
        for (index, config) in before? {
            if label == Label::HIDDEN || !self.requirements[index].sees(stepper.machine, label) {
                after.push((index, config));
                continue;
            }
            let edges = stepper.machine.edges_on(&config.term, label)?;
            let is_input = self.relation == TimedRelation::Ioco
                && stepper.machine.direction(label) == Some(Direction::Input);
            if is_input
                && self.goal != Some(index)
                && edges.is_empty()
                && let Some(stable) = stepper.while_stable(&config)?
            {
                self.unspecified.get_or_insert(label);
                let mut readings = stable.project(since);
                readings.elapse();
                unjudged.push(readings);
            }
            for edge in edges.iter() {
                after.extend(stepper.fire(&config.zone, edge)?.map(|next| (index, next)));
            }
        }
        let mut delay = Delay {
            relation: self.relation,
            goal: self.goal,
            is_told_refusals: self.is_told_refusals,
            offers,
            span: span.clone(),
            refused: BTreeSet::new(),
            pool: Pool::default(),
        };
        let horizon = delay.close(&mut stepper, &after, true)?;
        if let Some(shorter) = horizon.and_then(|horizon| span.with(Constraint::upper(since, horizon, false)))
        {
            delay.span = shorter;
            delay.close(&mut stepper, &after, false)?;
        }
        let mut configs = Vec::new();
        for (index, config) in delay.pool.drain() {
            // One that offers nothing matters only while it can wait; its successors are here too.
            let is_blank = config.behaviour.visible().is_empty() && config.behaviour.open.is_empty();
            let zone = if is_blank { stepper.while_stable(&config)? } else { Some(config.zone.clone()) };
            configs.extend(zone.map(|zone| (index, Config { zone, ..config })));
        }
        Ok(Reach {
            span: delay.span,
            cut_short: horizon.is_some(),
            configs,
            unjudged,
            refused: delay.refused.into_iter().collect(),
        })
    }
}

struct Delay<'d> {
    relation: TimedRelation,
    goal: Option<usize>,
    is_told_refusals: bool,
    offers: Option<&'d [u32]>,
    span: Zone,
    refused: BTreeSet<Label>,
    pool: Pool<usize>,
}

impl Delay<'_> {
    /// Fills the pool. If `may_stop` and a hidden loop turns up, returns a delay to stop at instead.
    fn close(
        &mut self,
        stepper: &mut Stepper<'_, '_>,
        starts: &[Member],
        may_stop: bool,
    ) -> Result<Option<i64>> {
        self.pool.clear();
        let since = self.span.clocks();
        let mut visits: FxHashMap<(usize, Term), usize> = FxHashMap::default();
        for (index, config) in starts {
            self.arrive(stepper, *index, config.clone())?;
        }
        while let Some((index, config)) = self.pool.take() {
            let count = visits.entry((index, config.term.clone())).or_default();
            *count += 1;
            if may_stop && *count > MOST_VISITS + starts.len() {
                let (latest, limit) = (config.zone.get(since, 0), self.span.get(since, 0));
                let ends = [Some(config.zone.least(since)), latest.is_finite().then(|| latest.ticks())];
                if let Some(horizon) = ends
                    .into_iter()
                    .flatten()
                    .find(|&end| end > 0 && (!limit.is_finite() || end < limit.ticks()))
                {
                    return Ok(Some(horizon));
                }
            }
            for edge in config.behaviour.hidden() {
                if let Some(next) = stepper.fire(&config.zone, edge)? {
                    self.arrive(stepper, index, next)?;
                }
            }
        }
        Ok(None)
    }

    fn arrive(&mut self, stepper: &mut Stepper<'_, '_>, index: usize, mut config: Config) -> Result<()> {
        // Such a clock is never widened, so its zones would have no end.
        if config.behaviour.clocks.iter().any(|clock| clock.exact) {
            return Err(Retry::Unclocked.into());
        }
        if self.relation.outputs_are_due() {
            stepper.machine.require_directions(&config.behaviour)?;
        }
        let may_wait = if self.goal == Some(index) {
            !config.behaviour.urgent
        } else {
            self.may_wait(stepper.machine, &config)?
        };
        if may_wait {
            stepper.wait(&mut config)?;
        }
        if config.zone.intersect(&self.span) { self.pool.add(stepper, &index, config) } else { Ok(()) }
    }

    /// A state can share the design's delay only if it refuses all that the design does.
    fn may_wait(&mut self, machine: &mut Machine<'_>, config: &Config) -> Result<bool> {
        let folded = self.relation.outputs_are_due();
        let Some(offers) = self.offers.filter(|_| config.behaviour.may_wait(folded)) else {
            return Ok(false);
        };
        if self.relation == TimedRelation::Traces {
            return Ok(true);
        }
        if self.is_told_refusals {
            return offers.iter().try_fold(true, |all, &refused| {
                Ok(all && machine.edges_on(&config.term, Label(refused))?.is_empty())
            });
        }
        let behaviour = machine.listed_in_full(&config.term)?;
        let mut shown =
            behaviour.offers().filter(|&label| !folded || machine.direction(label) == Some(Direction::Input));
        let refused = shown.find(|label| offers.binary_search(&label.0).is_err());
        self.refused.extend(refused);
        Ok(refused.is_none())
    }
}
