//! What each name in a script stands for.

mod builtin;
mod captures;
mod declare;
mod lint;
mod processes;
mod program;
mod resolve;

pub use builtin::Builtin;
pub use declare::resolve;
pub use program::*;
