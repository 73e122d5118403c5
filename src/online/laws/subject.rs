//! A system as laws see it: a list of operations from its first state gives a list of answers.

use crate::adapter::{Clock, Message, System};
use crate::eval::Value;
use crate::halt::Result;
use crate::machine::Machine;
use crate::time::Time;
use crate::trace::{Action, TraceReader};
use crate::typing::Tag;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

const MOST_REMEMBERED: usize = 10_000;

/// The operations of a run with their answers, as far as it got.
pub struct Dialogue {
    pub turns: Vec<(Value, Option<Value>)>,
    /// Why it stopped short. An operation without an answer was refused, unless this is set.
    pub fault: Option<String>,
}

pub struct Subject<'s> {
    system: &'s mut dyn System,
    /// How long an answer may take.
    patience: Time,
    reader: TraceReader,
    known: FxHashMap<Vec<Value>, Rc<Dialogue>>,
    pub steps: u64,
    pub resets: u64,
    pub used: FxHashSet<Tag>,
    /// Each is an operation, and an observer that followed it with only observers between.
    pub pairs: FxHashSet<(Tag, Tag)>,
}

/// What comes of one input. On a virtual clock, that includes any further output of the same instant.
fn exchange(clock: &mut Clock<'_>, input: &str, patience: Time) -> Result<Vec<Message>> {
    match clock {
        Clock::Virtual(system) => {
            if let Some(refusal) = system.send(input)? {
                return Ok(vec![refusal]);
            }
            let patience = if system.is_exact() { patience } else { patience.round_up(Time::NANOSECOND)? };
            let first = system.wait(patience)?.map(|heard| heard.1);
            let is_alive = matches!(&first, Some(Message::Output(text)) if text != "@done");
            let second = if is_alive { system.wait(Time::ZERO)?.map(|heard| heard.1) } else { None };
            Ok(first.into_iter().chain(second).collect())
        }
        Clock::Real(system) => {
            let until = system.send(input)?.to.plus(patience)?;
            loop {
                let (heard, now) = system.receive(until)?;
                if !heard.is_empty() || now >= until {
                    return Ok(heard.into_iter().map(|heard| heard.message).collect());
                }
            }
        }
    }
}

impl<'s> Subject<'s> {
    pub fn new(system: &'s mut dyn System, patience: Time) -> Subject<'s> {
        let (reader, known, steps, resets, used, pairs) = Default::default();
        Subject { system, patience, reader, known, steps, resets, used, pairs }
    }

    /// So that the next runs really happen.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    pub fn stop(&mut self) -> String {
        self.system.stop()
    }

    pub fn run(&mut self, machine: &mut Machine<'_>, operations: Vec<Value>) -> Result<Rc<Dialogue>> {
        if let Some(known) = self.known.get(&operations) {
            return Ok(known.clone());
        }
        machine.eval.budget.reserve(0)?;
        self.resets += 1;
        let (mut clock, mut dialogue, mut latest) =
            (self.system.start()?, Dialogue { turns: Vec::new(), fault: None }, None);
        for operation in &operations {
            let (text, channel) =
                (machine.eval.show(operation), operation.head().expect("an operation is an event"));
            let answer = match &exchange(&mut clock, &text, self.patience)?[..] {
                [] => Err(format!("`{text}` got no answer in {}", self.patience.human())),
                [Message::Refused(_)] => Ok(None),
                [.., Message::Exited(how)] => Err(format!("the system {how} after `{text}`")),
                [Message::Output(output)] => match self.reader.action(&mut machine.eval, output)? {
                    action if action.is_input(machine) => return Err(crate::adapter::echoed(output)),
                    Action::Event(event) => Ok(Some(event)),
                    Action::Misfit(misfit) => Err(misfit.fault),
                    Action::Done => Err(format!("the system terminated instead of answering `{text}`")),
                },
                _ => Err(format!("`{text}` got more than one answer")),
            };
            self.steps += 2;
            self.used.insert(channel);
            match machine.program().tag(channel).is_observer {
                true => self.pairs.extend(latest.map(|latest| (latest, channel))),
                false => latest = Some(channel),
            }
            dialogue.turns.push((operation.clone(), answer.clone().ok().flatten()));
            dialogue.fault = answer.err();
            if dialogue.fault.is_some() {
                // It may be past resetting.
                self.system.stop();
                break;
            }
        }
        if self.known.len() == MOST_REMEMBERED {
            self.forget();
        }
        Ok(self.known.entry(operations).or_insert(Rc::new(dialogue)).clone())
    }
}
