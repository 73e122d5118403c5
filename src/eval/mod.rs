//! Values, events and built-ins; expressions to process terms.

mod builtin;
mod dotted;
mod evaluator;
mod expression;
mod given;
mod laws;
mod linear;
mod literal;
mod map;
mod mentions;
mod number;
mod pattern;
mod prefix;
mod priority;
mod process;
mod sample;
mod set;
mod set_algebra;
mod set_compare;
mod show;
mod stream;
mod term;
mod value;

pub use evaluator::Evaluator;
pub use laws::{Clause, Question};
pub use linear::{Condition, Interval, Linear, Variable};
pub use literal::{Reading, channel_name, is_under};
pub use prefix::Open;
pub use priority::{Order, Ranking};
pub use sample::Sampler;
pub use set::{Coverage, Set};
pub use show::quoted;
pub use term::{Alphabet, Mark, Op, Renaming, Sharing, Table, Term, Timer, Transitions, row_range};
pub use value::{Closure, Value};
