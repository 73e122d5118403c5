//! A fast random walk on a virtual clock, for a specification that is at rest between inputs.
//!
//! At rest it runs no timer and owes no output, so the same input and the same outputs at that
//! instant always get the same ruling. The judge hears each such exchange once. After that it is
//! looked up, as in a lazy DFA, and the judge is told only where the walk ends.

use super::Bench;
use super::coverage::ItemId;
use super::session::{Session, Stop};
use super::strategy::Strategy;
use super::virtual_session::{Answers, VirtualSession};
use crate::adapter::Message;
use crate::halt::Result;
use crate::time::Time;
use crate::trace::Action;
use crate::track::{Offered, Rest};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::rc::Rc;

/// A short run is left to its strategy.
const FIRST_STEP: u64 = 20_000;
/// One sprint takes this many steps at most, and then the strategy has a turn, with its delays.
const LENGTH: u64 = 8_192;
const TURN: u64 = 64;
/// A sprint ends after this many exchanges that were new, and the strategy's turn grows with them.
const MOST_NEW: u64 = 256;
const MOST_OUTPUTS: usize = 32;
const MOST_REMEMBERED: usize = 200_000;

#[derive(Default)]
pub(super) struct Sprint {
    /// Each with its specified inputs.
    rests: IndexMap<Rest, Vec<Input>, FxBuildHasher>,
    exchanges: Vec<Exchange>,
    remembered: usize,
    next_at: u64,
}

struct Input {
    action: Action,
    text: Rc<str>,
    exchanges: Vec<usize>,
}

struct Exchange {
    outputs: Vec<Rc<str>>,
    target: usize,
    /// The coverage item of its last event, and the inputs of the target that have made a pair with it.
    last_event: Option<ItemId>,
    is_followed_by: Vec<bool>,
}

impl Sprint {
    pub fn is_due(&self, steps: u64) -> bool {
        steps >= self.next_at.max(FIRST_STEP)
    }

    /// Returns whether it took a step.
    pub fn run(
        &mut self,
        bench: &mut Bench<'_, '_>,
        session: &mut VirtualSession<'_>,
        strategy: &mut Strategy,
        most_steps: u64,
    ) -> Result<bool, Stop> {
        if self.remembered > MOST_REMEMBERED {
            *self = Sprint::default();
        }
        let Some(mut here) = self.locate(bench, session)? else { return Ok(false) };
        let now = session.now();
        if bench.listen(session, now)?.is_some() {
            return Ok(true);
        }
        let (first, stamp, mut new) = (bench.run.steps, Rc::<str>::from(session.now().to_string()), 0);
        let (mut last, mut answers) = (None::<usize>, Answers::default());
        while bench.run.steps < most_steps.min(first + LENGTH)
            && new < MOST_NEW
            && !self.rests[here].is_empty()
        {
            let inputs = &self.rests[here];
            let choice = strategy.hasty_choice(inputs.len(), |event| {
                inputs.iter().position(|input| matches!(&input.action, Action::Event(own) if own == event))
            });
            let input = &inputs[choice];
            let expected =
                input.exchanges.first().map_or(0, |&exchange| self.exchanges[exchange].outputs.len());
            session.ask_ahead(&input.text, (expected, MOST_OUTPUTS), &mut answers);
            let known = input
                .exchanges
                .iter()
                .copied()
                .find(|&exchange| is_same(&self.exchanges[exchange].outputs, &answers));
            let is_paired = last.is_some_and(|last| {
                std::mem::replace(&mut self.exchanges[last].is_followed_by[choice], true)
            });
            if let Some(exchange) = known.filter(|_| is_paired) {
                let outputs = &self.exchanges[exchange].outputs;
                [&input.text]
                    .into_iter()
                    .chain(outputs)
                    .try_for_each(|event| bench.run.trace.record_text(&bench.machine.eval, &stamp, event))?;
                bench.count_input();
                bench.run.steps += outputs.len() as u64;
                bench.run.outputs += outputs.len() as u64;
                (here, last) = (self.exchanges[exchange].target, Some(exchange));
                continue;
            }
            new += 1;
            self.hand_over(bench, session, last)?;
            let (outputs, ignored) = (plain_outputs(&answers), bench.run.ignored);
            session.catch_up(bench, input.action.clone(), &mut answers)?;
            let (Some(outputs), Some(target), true) =
                (outputs, self.locate(bench, session)?, ignored == bench.run.ignored)
            else {
                last = None;
                break;
            };
            last = known.or_else(|| {
                let (last_event, inputs) = (
                    bench.coverage.as_ref().and_then(|coverage| coverage.last_event),
                    self.rests[target].len(),
                );
                self.remembered += 1 + inputs / 64;
                self.rests[here][choice].exchanges.push(self.exchanges.len());
                self.exchanges.push(Exchange {
                    outputs,
                    target,
                    last_event,
                    is_followed_by: vec![false; inputs],
                });
                Some(self.exchanges.len() - 1)
            });
            here = target;
        }
        self.hand_over(bench, session, last)?;
        let steps = bench.run.steps - first;
        self.next_at =
            bench.run.steps + TURN + if new == MOST_NEW || steps < TURN { 4 * MOST_NEW } else { 0 };
        Ok(steps > 0)
    }

    /// Puts the judge where the last exchange ended.
    fn hand_over(
        &self,
        bench: &mut Bench<'_, '_>,
        session: &mut VirtualSession<'_>,
        last: Option<usize>,
    ) -> Result<()> {
        let Some(exchange) = last.map(|last| &self.exchanges[last]) else { return Ok(()) };
        bench.coverage.iter_mut().for_each(|coverage| coverage.last_event = exchange.last_event);
        let (rest, _) = self.rests.get_index(exchange.target).expect("rests are never removed");
        session.judge().stand_at(bench.machine, rest)
    }

    /// The number of the present rest, if this is one and its inputs can be listed.
    fn locate(
        &mut self,
        bench: &mut Bench<'_, '_>,
        session: &mut VirtualSession<'_>,
    ) -> Result<Option<usize>> {
        let Some(rest) = session.judge().rest().filter(|_| !session.has_terminated()) else {
            return Ok(None);
        };
        bench.harvest(session.judge(), true)?;
        if let Some(known) = self.rests.get_index_of(&rest) {
            return Ok(Some(known));
        }
        let (view, now) = (bench.view(session)?, session.now());
        let listed = |offer: &Offered| if let Offered::Listed(label) = offer { Some(*label) } else { None };
        let labels: Option<Vec<_>> = view.inputs.iter().flat_map(|channel| &channel.1).map(listed).collect();
        let Some(mut labels) = labels.filter(|_| view.deadline.is_none()) else { return Ok(None) };
        labels.sort_unstable();
        labels.dedup();
        let mut inputs = Vec::new();
        for label in labels {
            if session.judge().is_specified(bench.machine, label, now, now, true)? {
                inputs.push(Input {
                    action: Action::of(bench.machine, label),
                    text: bench.machine.show(label).into(),
                    exchanges: Vec::new(),
                });
            }
        }
        self.remembered += 1 + inputs.len();
        Ok(Some(self.rests.insert_full(rest, inputs).0))
    }
}

fn instant_output(answer: &Result<Option<(Time, Message)>>) -> Option<&str> {
    if let Ok(Some((Time::ZERO, Message::Output(text)))) = answer { Some(text) } else { None }
}

/// The outputs, where the input was accepted and they ended in silence.
fn outputs(answers: &Answers) -> Option<impl ExactSizeIterator<Item = Option<&str>>> {
    let is_plain =
        matches!((answers.front(), answers.back()), (Some(Ok(None)), Some(Ok(None)))) && answers.len() > 1;
    is_plain.then(|| answers.range(1..answers.len() - 1).map(instant_output))
}

fn plain_outputs(answers: &Answers) -> Option<Vec<Rc<str>>> {
    outputs(answers)?.map(|text| text.map(Rc::from)).collect()
}

fn is_same(known: &[Rc<str>], answers: &Answers) -> bool {
    outputs(answers).is_some_and(|outputs| outputs.eq(known.iter().map(|text| Some(&**text))))
}
