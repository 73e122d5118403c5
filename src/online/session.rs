//! One run of a system from a fresh start, judged as it goes. Each kind of clock has its own.

use super::Bench;
use super::sprint::Sprint;
use super::strategy::{Pace, Strategy};
use crate::halt::{Halt, Result};
use crate::time::Time;
use crate::trace::Action;
use crate::track::{Complaint, Judge, Ruling};

pub(super) trait Session {
    fn pace(&self) -> Pace;
    fn now(&self) -> Time;
    fn has_terminated(&self) -> bool;
    /// How many inputs the system is known to have refused.
    fn refusals(&self) -> usize;

    /// Whether this very input was sent so lately that a refusal could mean either.
    fn is_unsettled(&self, _input: &Action) -> bool {
        false
    }

    /// The one whose rulings count.
    fn judge(&mut self) -> &mut Judge;
    /// A judge that has heard everything so far, for making plans.
    fn planner(&mut self, bench: &mut Bench<'_, '_>) -> Result<&mut Judge>;
    /// Waits until the given time, or until an output, which it returns with its stamp.
    fn listen(&mut self, bench: &mut Bench<'_, '_>, until: Time) -> Result<Option<(Time, Action)>, Stop>;
    /// The latest time at which an input that is planned for `planned` will be sent, unless it is better to wait.
    fn sending_time(&mut self, bench: &mut Bench<'_, '_>, planned: Time) -> Result<Option<Time>>;
    /// Waits without judging, so that an input can follow at once. Returns the time, unless something came.
    fn quiet_until(&mut self, _until: Time) -> Result<Option<Time>> {
        Ok(Some(self.now()))
    }
    /// Returns its stamp.
    fn send(&mut self, bench: &mut Bench<'_, '_>, input: Action) -> Result<Time, Stop>;
    /// Waits until [`Session::refusals`] counts every input so far. Outputs are kept for `listen`.
    fn await_refusals(&mut self, bench: &mut Bench<'_, '_>) -> Result<(), Stop>;
    /// Takes many steps at once if it can, and returns whether it did. Only a virtual clock can.
    fn sprint(
        &mut self,
        _: &mut Sprint,
        _: &mut Bench<'_, '_>,
        _: &mut Strategy,
        _most_steps: u64,
    ) -> Result<bool, Stop> {
        Ok(false)
    }

    /// Judges whatever is still open.
    fn close(&mut self, bench: &mut Bench<'_, '_>) -> Result<(), Stop>;
    /// After a failure: the length of a stall of the tester that would explain it.
    fn excuse(&mut self, _bench: &mut Bench<'_, '_>) -> Result<Option<Time>> {
        Ok(None)
    }
    /// Ends the trace, however the session ended.
    fn seal(&mut self, bench: &mut Bench<'_, '_>) -> Result<()>;
}

/// Ends a session early, through `?`.
pub(super) enum Stop {
    /// An input landed where it is not specified, or it is not known which was refused.
    Unspecified,
    Failed(Box<Complaint>),
    /// The text says how and when.
    Died(String),
    Halted(Halt),
}

impl<E: Into<Halt>> From<E> for Stop {
    fn from(halt: E) -> Stop {
        Stop::Halted(halt.into())
    }
}

/// Goes on only if the trace still fits.
pub(super) fn heed(ruling: Ruling) -> Result<(), Stop> {
    match ruling {
        Ruling::Fits => Ok(()),
        Ruling::Unspecified { .. } => Err(Stop::Unspecified),
        Ruling::Fails(complaint) => Err(Stop::Failed(complaint)),
    }
}

pub(super) fn died(how: &str, when: Time) -> Stop {
    Stop::Died(format!("the system {how} at {}, without `@done`", when.human()))
}
