//! `tcsp laws`.

use super::arguments::{Common, Format, SystemArguments, duration};
use super::console::{self, Refused};
use super::{interrupt, load, progress, system};
use crate::budget::Budget;
use crate::machine::Machine;
use crate::online::{LawSettings, examine};
use crate::report::{Severity, json, laws};
use crate::syntax::TimedRelation;
use crate::time::Time;
use crate::verdict::Verdict;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Laws {
    pub file: PathBuf,
    #[command(flatten)]
    system: SystemArguments,
    /// In how many states to try each law
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The most operations on the way to such a state
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = clap::value_parser!(u32).range(..=100_000))]
    prefix: u32,
    /// How long shrinking each violation may take
    #[arg(long, value_name = "D", value_parser = duration, default_value = "10s")]
    shrink_time: Time,
    #[command(flatten)]
    common: Common,
}

pub fn laws(arguments: &Laws, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let (format, seed) = (arguments.common.format, arguments.system.seed());
    let against = arguments.system.against.as_deref().map(|process| ("--against", process));
    let program = load::model(&arguments.file, against.as_slice(), format)?;
    let give_up = |halt| console::give_up(&program.sources, halt, format);
    let limits =
        interrupt::heed(arguments.common.limits(allocated)).map_err(|problem| give_up(problem.into()))?;
    let mut system =
        system::open(&arguments.system, &program, TimedRelation::Ioco, seed, limits).map_err(give_up)?;
    let (mut machine, rounds) = (Machine::new(&program, Budget::new(limits)), std::cell::Cell::new(0));
    let settings = LawSettings {
        rounds: arguments.rounds,
        longest_prefix: arguments.prefix as usize,
        seed,
        patience: arguments.system.timing(None).longest_wait,
        shrink_time: arguments.shrink_time.duration(),
        progress: &|| {
            progress::note_share(rounds.replace(rounds.get() + 1), arguments.rounds as usize, "rounds")
        },
    };
    let examination = examine(&mut machine, &mut *system, &settings);
    let has_failed = examination.laws.iter().any(|law| law.verdict == Verdict::Fail);
    match examination.halt.clone() {
        Some(halt) if !halt.is_limit() && !has_failed => return Err(give_up(halt)),
        halt => console::diagnose(&program.sources, &halt.map(|halt| halt.into_problem()), Severity::Error),
    }
    console::report(&match format {
        Format::Json => {
            json::Report::text(examination.verdict(), laws::json(&machine.eval, &examination, seed))
        }
        Format::Text => laws::text(&machine.eval, &examination, seed),
    });
    Ok(examination.verdict())
}
