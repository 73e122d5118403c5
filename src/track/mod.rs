//! The states that a process may be in after an observation.

mod explain;
mod forecast;
mod judge;
mod latency;
mod pool;
mod prospect;
mod rounds;
mod stepper;
mod tracker;
mod trail;
mod untimed;
mod walker;

pub use explain::{Complaint, Symptom};
pub use forecast::{Forecast, Offered, merged};
pub use judge::{Fingerprint, Judge, Rest, Ruling};
pub use latency::Latency;
pub use pool::Pool;
pub use prospect::{Countdown, Prospect};
pub use stepper::{Config, Stepper};
pub use trail::{Stride, Trail};
pub use untimed::states_after;
pub use walker::{Ground, Walker};
