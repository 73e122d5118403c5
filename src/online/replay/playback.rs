//! Plays beats on the system. An input's time counts from the outputs that came before it, so a
//! system whose delays vary is still met in the same state.

use super::beats::Beat;
use crate::adapter::System;
use crate::halt::Result;
use crate::online::session::{Session, Stop};
use crate::online::{Bench, Run};
use crate::syntax::TimedRelation;
use crate::time::Time;
use crate::trace::Action;
use crate::track::Symptom;
use std::time::Instant;

/// How many outputs are waited for at the end, or for an input to become possible.
const MOST_WAITS: usize = 8;

pub struct Played {
    pub run: Run,
    /// Whether the last input was reached, and whether every one was sent.
    pub is_at_end: bool,
    pub is_whole: bool,
}

struct Playback<'s, 'b, 'p> {
    bench: &'s mut Bench<'b, 'p>,
    session: &'s mut dyn Session,
    ends: Option<Instant>,
}

/// It breaks off at `ends`.
pub fn play(
    bench: &mut Bench<'_, '_>,
    system: &mut dyn System,
    beats: &[Beat],
    ends: Option<Instant>,
) -> Result<Played> {
    let (mut reached, mut sent) = (0, 0);
    bench.run = Run::default();
    bench.session(system, (), |bench, session| {
        let mut playback = Playback { bench, session, ends };
        for beat in beats {
            if playback.session.has_terminated() || !playback.has_time(beat.span) {
                return Ok(());
            }
            reached += 1;
            let start = beat.input().map_or(Ok(Some(Time::ZERO)), |input| playback.send(input))?;
            sent += usize::from(start.is_some());
            playback.wait(beat, start.unwrap_or(playback.session.now()))?;
        }
        playback.wind_down()
    })?;
    let mut run = std::mem::take(&mut bench.run);
    if run.symptom == Some(Symptom::Exit) {
        run.stderr = system.stop();
    }
    Ok(Played { run, is_at_end: reached == beats.len(), is_whole: sent == beats.len() })
}

impl Playback<'_, '_, '_> {
    fn has_time(&self, span: Time) -> bool {
        let needed = if self.session.pace().latency.is_zero() { Time::ZERO } else { span };
        self.ends.is_none_or(|ends| ends.saturating_duration_since(Instant::now()) > needed.duration())
    }

    fn pass(&mut self, until: Time) -> Result<(), Stop> {
        while !self.session.has_terminated() && self.bench.listen(self.session, until)?.is_some() {}
        Ok(())
    }

    /// Returns its stamp, unless it never becomes possible.
    fn send(&mut self, input: &Action) -> Result<Option<Time>, Stop> {
        for _ in 0..MOST_WAITS {
            let (now, latency) = (self.session.now(), self.session.pace().latency);
            let label = input.label(self.bench.machine).expect("an input fits its channel");
            let permitted = match &mut self.bench.environment {
                Some(environment) => environment.permits_at(self.bench.machine, now, Some(label))?,
                None => Some(now),
            };
            let is_unsettled = self.bench.avoids_repeats && self.session.is_unsettled(input);
            match (permitted, self.session.sending_time(self.bench, now)?) {
                _ if self.session.has_terminated() => break,
                (Some(later), _) if later > now => self.pass(later)?,
                (Some(_), None) => self.pass(now.plus(latency)?)?,
                (Some(_), Some(_)) if is_unsettled => self.session.await_refusals(self.bench)?,
                (Some(_), Some(latest))
                    if self.bench.relation == TimedRelation::FailuresOutputs
                        || self.session.planner(self.bench)?.is_specified(
                            self.bench.machine,
                            label,
                            now,
                            latest,
                            false,
                        )? =>
                {
                    return self.bench.send(self.session, input.clone()).map(Some);
                }
                _ => {
                    // Only what the system is busy with is waited for.
                    let Some(until) = self.bench.view(self.session)?.settles_at(self.bench.machine) else {
                        break;
                    };
                    self.bench.listen(self.session, until.plus(latency)?.plus(Time::NANOSECOND)?)?;
                }
            }
        }
        Ok(None)
    }

    fn wait(&mut self, beat: &Beat, start: Time) -> Result<(), Stop> {
        let (mut last, usual_end) = (start, start.plus(beat.span)?);
        for _ in 0..beat.outputs {
            let patience = usual_end.minus(beat.pause)?.minus(self.session.now())?.max(Time::ZERO);
            match self.bench.hear(self.session, patience)? {
                Some((stamp, _)) => last = stamp,
                None => return self.pass(usual_end),
            }
        }
        self.pass(last.plus(beat.pause)?)
    }

    fn wind_down(&mut self) -> Result<(), Stop> {
        for _ in 0..MOST_WAITS {
            let view = self.bench.view(self.session)?;
            // What the system is busy with may still bring an output that is not allowed.
            let busy = view
                .settles_at(self.bench.machine)
                .or(view.deadline)
                .map(|until| until.minus(view.now))
                .transpose()?;
            let Some(left) = busy.filter(|&left| self.has_time(left)) else { break };
            if self.bench.hear(self.session, left.max(Time::ZERO))?.is_none() {
                break;
            }
        }
        Ok(())
    }
}
