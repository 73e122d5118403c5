//! Exact times, and clock zones over scaled integers.

mod bound;
mod exact;
mod json;
mod scale;
mod stored;
mod zone;

pub use bound::Bound;
pub use exact::{Overflow, Time};
pub use scale::Scale;
pub use stored::{Candidate, Stored};
pub use zone::{Constraint, Zone};
