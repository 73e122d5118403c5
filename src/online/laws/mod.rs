//! Tests algebraic laws, after Yu, Kong and Peng, "Web Service Test Based on Algebraic Specification" (2009).
//!
//! Each round draws one prefix and one sequel, and tries every law on them. The weights of the
//! operations change from round to round, so that some prefixes run into a limit such as a full stack.

mod shrink;
mod subject;
mod trial;

pub use subject::Dialogue;
pub use trial::{Trial, Violation};

use crate::adapter::System;
use crate::eval::{Open, Sampler, Value};
use crate::halt::{Halt, Problem, Result};
use crate::machine::Machine;
use crate::syntax::{Direction, ExprId, Named};
use crate::time::Time;
use crate::typing::{Meaning, Tag};
use crate::verdict::Verdict;
use std::time::{Duration, Instant};
use subject::Subject;
use trial::{Examiner, Finding};

/// The most operations in the sequel of a `same`, besides the observers.
const LONGEST_SEQUEL: usize = 16;

pub struct LawSettings<'s> {
    pub rounds: u32,
    pub longest_prefix: usize,
    pub seed: u64,
    pub patience: Time,
    /// For each law.
    pub shrink_time: Duration,
    pub progress: &'s dyn Fn(),
}

#[derive(Default)]
pub struct LawResult {
    pub name: String,
    pub verdict: Verdict,
    pub reason: Option<String>,
    /// The trials in which its condition held.
    pub trials: u32,
    /// With the text of each parameter and its value.
    pub violation: Option<(Trial, Violation, Vec<String>)>,
}

#[derive(Default)]
pub struct Examination {
    pub laws: Vec<LawResult>,
    pub steps: u64,
    pub resets: u64,
    pub seconds: f64,
    /// The name of each, and whether it was covered.
    pub operations: Vec<(String, bool)>,
    pub pairs: Vec<(String, bool)>,
    pub unmentioned: Vec<String>,
    pub stderr: String,
    /// What ended it early.
    pub halt: Option<Halt>,
}

impl Examination {
    pub fn verdict(&self) -> Verdict {
        self.laws
            .iter()
            .map(|law| law.verdict)
            .chain(self.halt.as_ref().map(Verdict::of))
            .max()
            .unwrap_or_default()
    }
}

struct Dice {
    sampler: Sampler,
    observers: Vec<Tag>,
    others: Vec<Tag>,
}

impl Dice {
    fn event(&mut self, machine: &mut Machine<'_>, channel: Tag) -> Result<Option<Value>> {
        machine.eval.sample_event(&Open { start: Value::Tag(channel), among: None }, &mut self.sampler)
    }

    fn operations(
        &mut self,
        machine: &mut Machine<'_>,
        length: usize,
        with_observers: bool,
    ) -> Result<Vec<Value>> {
        let random = &mut self.sampler.random;
        let observers = self.observers.iter().filter(|_| with_observers).map(|&channel| (channel, 1));
        let weighted: Vec<(Tag, usize)> = self
            .others
            .iter()
            .map(|&channel| (channel, [0, 1, 4, 16][random.usize(..4)]))
            .chain(observers)
            .collect();
        let mut bag: Vec<Tag> =
            weighted.into_iter().flat_map(|(channel, weight)| std::iter::repeat_n(channel, weight)).collect();
        bag.extend(self.others.iter().filter(|_| bag.is_empty()).collect::<Vec<_>>());
        let channels: Vec<Tag> = (0..length).filter_map(|_| self.sampler.pick(&bag).copied()).collect();
        channels.into_iter().filter_map(|channel| self.event(machine, channel).transpose()).collect()
    }

    /// The observers come first, and again after each further operation.
    fn sequel(&mut self, machine: &mut Machine<'_>) -> Result<Vec<Value>> {
        let length = self.sampler.random.usize(..=LONGEST_SEQUEL);
        let mut sequel = Vec::new();
        for operation in
            [None].into_iter().chain(self.operations(machine, length, false)?.into_iter().map(Some))
        {
            sequel.extend(operation);
            self.sampler.random.shuffle(&mut self.observers);
            for observer in self.observers.clone() {
                sequel.extend(self.event(machine, observer)?);
            }
        }
        Ok(sequel)
    }
}

pub fn examine(
    machine: &mut Machine<'_>,
    system: &mut dyn System,
    settings: &LawSettings<'_>,
) -> Examination {
    let (program, started) = (machine.program(), Instant::now());
    let inputs: Vec<Tag> = program.directed(Direction::Input).collect();
    let (observers, others) = inputs.iter().partition(|&&channel| program.tag(channel).is_observer);
    let mut dice = Dice { sampler: Sampler::new(program, settings.seed), observers, others };
    let mut laws: Vec<LawResult> = program
        .laws
        .iter()
        .map(|law| LawResult { name: law.0.name.to_string(), ..LawResult::default() })
        .collect();
    let mut examiner = Examiner { machine, subject: Subject::new(system, settings.patience) };
    let halt = rounds(&mut examiner, &mut dice, &mut laws, settings).err();
    for law in laws.iter_mut().filter(|law| law.trials == 0 && law.verdict == Verdict::Pass) {
        (law.verdict, law.reason) =
            (Verdict::Inconclusive, Some("its condition never held (see --rounds and --prefix)".to_owned()));
    }
    let (subject, name) = (&mut examiner.subject, |channel: Tag| program.tag(channel).name.to_string());
    let mentioned: Vec<Meaning> = program
        .reachable(program.laws.iter().map(|law| law.1).collect())
        .into_iter()
        .map(|id| program.meaning(id))
        .collect();
    dice.observers.sort_unstable();
    let pairs = dice
        .others
        .iter()
        .flat_map(|&operation| dice.observers.iter().map(move |&observer| (operation, observer)));
    Examination {
        laws,
        steps: subject.steps,
        resets: subject.resets,
        operations: inputs.iter().map(|&channel| (name(channel), subject.used.contains(&channel))).collect(),
        pairs: pairs
            .map(|pair| (format!("{} then {}", name(pair.0), name(pair.1)), subject.pairs.contains(&pair)))
            .collect(),
        unmentioned: inputs
            .iter()
            .filter(|&&channel| !mentioned.contains(&Meaning::Tag(channel)))
            .map(|&channel| name(channel))
            .collect(),
        stderr: subject.stop(),
        seconds: started.elapsed().as_secs_f64(),
        halt,
    }
}

fn rounds(
    examiner: &mut Examiner<'_, '_>,
    dice: &mut Dice,
    results: &mut [LawResult],
    settings: &LawSettings<'_>,
) -> Result<()> {
    let program = examiner.machine.program();
    if program.laws.is_empty() {
        return Err(Problem::new("the model has no laws")
            .help("write one as `law Name(x : Set) = same(<op.x>, <>) when condition`")
            .into());
    }
    let is_same = |id: &ExprId| program.meaning(*id) == Meaning::Builtin(crate::typing::Builtin::Same);
    if let Some(same) = program
        .reachable(program.laws.iter().map(|law| law.1).collect())
        .into_iter()
        .find(is_same)
        .filter(|_| dice.observers.is_empty())
    {
        return Err(Problem::at(program.tree.span(same), "`same` needs an observer")
            .help("name the inputs that only look, as in `observer top, height`")
            .into());
    }
    for round in 0..settings.rounds {
        // The first state comes first, and short prefixes stay common.
        let longest = if round % 3 == 0 {
            settings.longest_prefix.min(round.min(4) as usize)
        } else {
            settings.longest_prefix
        };
        let length = dice.sampler.random.usize(..=longest);
        let (prefix, sequel) =
            (dice.operations(examiner.machine, length, round % 2 == 0)?, dice.sequel(examiner.machine)?);
        prefix.iter().for_each(|operation| dice.sampler.recall(operation));
        examiner.subject.forget();
        for ((Named { span, .. }, law), result) in
            program.laws.iter().zip(results.iter_mut()).filter(|law| law.1.verdict != Verdict::Fail)
        {
            let Some(arguments) = examiner.machine.eval.sample_arguments(*law, &mut dice.sampler)? else {
                continue;
            };
            let trial = Trial { prefix: prefix.clone(), arguments, sequel: sequel.clone() };
            try_law(examiner, *law, trial, result, settings).map_err(|halt| halt.located(*span))?;
        }
        (settings.progress)();
    }
    Ok(())
}

fn try_law(
    examiner: &mut Examiner<'_, '_>,
    law: ExprId,
    mut trial: Trial,
    result: &mut LawResult,
    settings: &LawSettings<'_>,
) -> Result<()> {
    let mut finding = examiner.judge(law, &trial)?;
    result.trials += u32::from(!matches!(finding, Finding::Vacuous));
    if let Finding::Violated(violation) = &mut finding {
        examiner.shrink(law, &mut trial, violation, Instant::now() + settings.shrink_time)?;
    }
    let doubt = match finding {
        Finding::Vacuous | Finding::Holds => return Ok(()),
        Finding::Unsure => {
            "it fails if two states that no run told apart are really the same, which testing cannot show"
        }
        Finding::Violated(violation)
            if violation.runs.iter().all(|run| run.1.fault.is_none())
                && !is_repeatable(examiner, &violation)? =>
        {
            "the system gave different answers to the same operations; does a reset restore its first state?"
        }
        Finding::Violated(violation) => {
            let eval = &examiner.machine.eval;
            let arguments = eval
                .parameters(law)
                .into_iter()
                .zip(&trial.arguments)
                .map(|(name, value)| format!("{name} = {}", eval.show(value)))
                .collect();
            (result.verdict, result.reason) = (Verdict::Fail, Some(violation.reason.clone()));
            result.violation = Some((trial, violation, arguments));
            return Ok(());
        }
    };
    (result.verdict, result.reason) = (Verdict::Inconclusive, Some(doubt.to_owned()));
    Ok(())
}

/// A law compares different runs, which means something only if each gives the same answers every time.
fn is_repeatable(examiner: &mut Examiner<'_, '_>, violation: &Violation) -> Result<bool> {
    const REPEATS: usize = 3;
    for (_, dialogue) in violation.runs.iter().flat_map(|run| [run; REPEATS]) {
        examiner.subject.forget();
        let again = examiner
            .subject
            .run(examiner.machine, dialogue.turns.iter().map(|turn| turn.0.clone()).collect())?;
        let is_used = |place: usize, operation: &Value| {
            place + 1 == dialogue.turns.len()
                || operation.head().is_some_and(|tag| examiner.machine.program().tag(tag).is_observer)
        };
        if dialogue
            .turns
            .iter()
            .enumerate()
            .any(|(place, turn)| is_used(place, &turn.0) && again.turns.get(place) != Some(turn))
        {
            return Ok(false);
        }
    }
    Ok(true)
}
