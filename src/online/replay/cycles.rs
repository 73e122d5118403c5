//! Splits a trace into a direct path and cycles, by the states of the specification.
//!
//! This is the method of the UniTESK trace replay generator. The last cycles are likeliest to have
//! caused a failure, so paths add them from the end.

use super::beats::Beat;
use crate::halt::Result;
use crate::online::Bench;
use crate::online::strategy::View;
use crate::time::Time;
use crate::trace::{Entry, Fact};
use crate::track::Ruling;
use indexmap::IndexMap;

/// The numbers are places among the beats. Cycles are in the order in which they close.
pub struct Cycles {
    pub direct: Vec<usize>,
    pub cycles: Vec<Vec<usize>>,
}

impl Cycles {
    pub fn of(bench: &mut Bench<'_, '_>, entries: &[Entry]) -> Result<Cycles> {
        let (mut open, mut cycles) = (IndexMap::<Option<u64>, usize>::new(), Vec::new());
        let mut direct = vec![0];
        for (beat, state) in (1..).zip(states(bench, entries)?) {
            if let Some(first) = open.get_index_of(&state).filter(|_| state.is_some()) {
                cycles.push(direct.split_off(open[first]));
                open.truncate(first);
            }
            open.insert(state, direct.len());
            direct.push(beat);
        }
        Ok(Cycles { direct, cycles })
    }

    pub fn paths(&self) -> usize {
        self.cycles.len() + 1
    }

    /// The direct path and the last `number - 1` cycles.
    pub fn path(&self, beats: &[Beat], number: usize) -> Vec<Beat> {
        let mut places: Vec<usize> =
            self.cycles.iter().rev().take(number - 1).flatten().chain(&self.direct).copied().collect();
        places.sort_unstable();
        places.into_iter().map(|place| beats[place].clone()).collect()
    }
}

/// The state of the specification before each input, for as long as the trace fits.
fn states(bench: &mut Bench<'_, '_>, entries: &[Entry]) -> Result<Vec<Option<u64>>> {
    let start = entries.first().filter(|entry| entry.fact == Fact::Start);
    let mut judge =
        bench.judge_from(Time::ZERO, start.map_or(Default::default(), |start| (start.from, start.to)))?;
    judge.limit_effort(usize::MAX);
    let entries = &entries[usize::from(start.is_some())..];
    let (mut states, mut fits, is_exact) = (Vec::new(), true, entries.iter().all(Entry::is_exact));
    for (entry, horizon) in entries.iter().zip(crate::trace::horizons(entries)) {
        let inputs = match &entry.fact {
            Fact::Action(action) => usize::from(action.is_input(bench.machine)),
            Fact::Refused { actions, .. } => {
                actions.iter().filter(|action| action.is_input(bench.machine)).count()
            }
            _ => 0,
        };
        for entry in [&Entry::at(horizon, Fact::End), entry] {
            if fits {
                fits = matches!(judge.take(bench.machine, entry, 0, horizon, is_exact)?, Ruling::Fits);
            }
            if inputs > 0 && entry.fact == Fact::End {
                let forecasts = fits.then(|| judge.forecasts(bench.machine)).transpose()?;
                let view =
                    forecasts.map(|forecasts| View::new(bench.machine, forecasts, horizon)).transpose()?;
                states.extend(std::iter::repeat_n(view.map(|view| view.state), inputs));
            }
        }
    }
    Ok(states)
}
