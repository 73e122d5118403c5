//! A trace as what the tester did: inputs, each with the wait that followed it.

use crate::halt::Result;
use crate::machine::Machine;
use crate::online::Run;
use crate::time::Time;
use crate::trace::{Action, Entry, Fact, read_entries};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Beat {
    /// The first beat has none.
    pub input: Option<Action>,
    /// How many outputs came before the next input.
    pub outputs: usize,
    /// From the last of those, or else from the input, to the next input.
    pub pause: Time,
    /// From the input to the next.
    pub span: Time,
}

impl Beat {
    pub fn input(&self) -> Option<&Action> {
        self.input.as_ref()
    }
}

/// One line of a trace, with the time since the one before as the tester saw it.
pub enum Cue {
    Input(Time, Action),
    Refused(Time, Action),
    Output(Time, Action),
    End(Time),
}

/// The lines of a run up to its failure.
pub fn cues(machine: &mut Machine<'_>, run: &mut Run) -> Result<Vec<Cue>> {
    let text = run.trace.text(&machine.eval)?;
    let mut entries = read_entries(&mut machine.eval, &text)?;
    entries.truncate(run.blamed.map_or(usize::MAX, |blamed| blamed + 1));
    cues_of(machine, &entries)
}

fn cues_of(machine: &Machine<'_>, entries: &[Entry]) -> Result<Vec<Cue>> {
    let (mut cues, mut now, mut end) = (Vec::new(), Time::ZERO, Time::ZERO);
    for entry in entries {
        // An input was sent at the start of its interval, and an output arrived at the end of its own.
        let mut since = |time: Time| {
            let before = now;
            now = now.max(time);
            now.minus(before)
        };
        match &entry.fact {
            Fact::Start => drop(since(entry.to)?),
            Fact::End => end = end.max(entry.to),
            Fact::Action(input) if input.is_input(machine) => {
                cues.push(Cue::Input(since(entry.from)?, input.clone()))
            }
            Fact::Action(output) => cues.push(Cue::Output(since(entry.to)?, output.clone())),
            Fact::Refused { actions, until } => {
                end = end.max(until.unwrap_or(entry.from));
                for input in actions.iter().filter(|action| action.is_input(machine)) {
                    cues.push(Cue::Refused(since(entry.from)?, input.clone()));
                }
            }
        }
    }
    cues.extend((end > now).then(|| end.minus(now).map(Cue::End)).transpose()?);
    Ok(cues)
}

pub(super) fn beats(machine: &Machine<'_>, entries: &[Entry]) -> Result<Vec<Beat>> {
    let (mut beats, mut beat) = (Vec::new(), Beat::default());
    for cue in cues_of(machine, entries)? {
        let (Cue::Input(delay, _) | Cue::Refused(delay, _) | Cue::Output(delay, _) | Cue::End(delay)) = cue;
        beat.span = beat.span.plus(delay)?;
        match cue {
            Cue::Output(..) => beat.outputs += 1,
            Cue::End(_) => beat.pause = delay,
            Cue::Input(_, input) | Cue::Refused(_, input) => beats.push(Beat {
                pause: delay,
                ..std::mem::replace(&mut beat, Beat { input: Some(input), ..Beat::default() })
            }),
        }
    }
    beats.push(beat);
    Ok(beats)
}
