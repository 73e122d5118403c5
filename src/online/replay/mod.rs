//! Repeats a failure on the system, and makes it short.

mod beats;
mod cycles;
mod playback;
mod shrink;
mod simpler;

pub use beats::{Cue, cues};
pub use shrink::{Shrinking, shrink};
pub(super) use simpler::{simpler_events, smaller};

use super::{Bench, Run, Watch, monitor};
use crate::adapter::System;
use crate::halt::{Halt, Result};
use crate::time::Time;
use crate::verdict::Verdict;
use beats::Beat;
use cycles::Cycles;
use playback::play;
use std::time::{Duration, Instant};

/// Without a number of plays, no more are started after this long.
const PATIENCE: Duration = Duration::from_secs(3);
const USUAL_PLAYS: u32 = 10;

pub struct Replaying {
    /// The direct path and the last `path - 1` cycles. Without it, the whole trace.
    pub path: Option<usize>,
    pub plays: Option<u32>,
    /// How long shrinking may take, if it is wanted.
    pub shrink_time: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repeat {
    Nothing,
    Another,
    Same,
}

pub struct Replay {
    /// The best that any play did.
    pub repeat: Repeat,
    /// How many plays did that, and how many there were.
    pub repeats: u32,
    pub plays: u32,
    /// The inputs of the direct path, and of each cycle from the last to the first.
    pub direct: Vec<String>,
    pub cycles: Vec<Vec<String>>,
}

/// `name` is for messages.
pub fn replay(
    bench: &mut Bench<'_, '_>,
    system: &mut dyn System,
    name: &str,
    trace: &str,
    replaying: &Replaying,
) -> Run {
    let started = Instant::now();
    let original = monitor(
        bench.machine,
        bench.spec,
        name,
        trace.as_bytes(),
        &Watch::new(bench.relation, Time::ZERO),
        None,
    );
    if original.verdict == Verdict::Error {
        return original;
    }
    let mut run = repeat(bench, system, &original, trace, replaying).unwrap_or_else(|halt| {
        let mut run = std::mem::take(&mut bench.run);
        run.halt(&halt);
        run
    });
    let stderr = system.stop();
    if run.stderr.is_empty() {
        run.stderr = stderr;
    }
    Run { seconds: started.elapsed().as_secs_f64(), ..run }
}

fn repeat(
    bench: &mut Bench<'_, '_>,
    system: &mut dyn System,
    original: &Run,
    trace: &str,
    replaying: &Replaying,
) -> Result<Run> {
    let entries = crate::trace::read_entries(&mut bench.machine.eval, trace)?;
    let whole = beats::beats(bench.machine, &entries)?;
    let cycles = Cycles::of(bench, &entries)?;
    let path = replaying.path.unwrap_or(cycles.paths());
    if path > cycles.paths() {
        return Err(Halt::error(format!(
            "--path is {path}, and this trace has paths 1 to {}",
            cycles.paths()
        )));
    }
    let (beats, started) = (cycles.path(&whole, path), Instant::now());
    let (mut best, mut repeats, mut plays) = (None::<(Repeat, bool, Run)>, 0, 0);
    while plays < replaying.plays.unwrap_or(USUAL_PLAYS)
        && (plays == 0 || replaying.plays.is_some() || started.elapsed() < PATIENCE)
    {
        let played = play(bench, system, &beats, None)?;
        let repeat = match played.run.verdict {
            Verdict::Fail if played.run.repeats(original, played.is_at_end) => Repeat::Same,
            Verdict::Fail => Repeat::Another,
            _ => Repeat::Nothing,
        };
        let known = best.as_ref().map(|best| best.0);
        repeats = if Some(repeat) > known { 1 } else { repeats + u32::from(Some(repeat) == known) };
        plays += 1;
        if best.as_ref().is_none_or(|best| (best.0, best.1) < (repeat, played.is_whole)) {
            best = Some((repeat, played.is_whole, played.run));
        }
    }
    let (repeat, is_whole, mut run) = best.expect("there was a play");
    if repeat == Repeat::Nothing && !is_whole && run.verdict == Verdict::Pass {
        let reason =
            "the system's own choices led elsewhere, so that some inputs of the trace could not be sent";
        run.conclude(Verdict::Inconclusive, reason.to_owned());
    }
    if let Some(time) = replaying.shrink_time.filter(|_| repeat != Repeat::Nothing) {
        shrink(bench, system, &mut run, time);
    }
    let names = |places: &[usize]| {
        places
            .iter()
            .filter_map(|&place| Some(Beat::input(&whole[place])?.show(&bench.machine.eval)))
            .collect()
    };
    let (direct, cycles) =
        (names(&cycles.direct), cycles.cycles.iter().rev().map(|cycle| names(cycle)).collect());
    run.replay = Some(Replay { repeat, repeats, plays, direct, cycles });
    Ok(run)
}
