//! What each name in a script stands for, and whether its types agree.

mod builtin;
mod captures;
mod declare;
mod infer;
mod lint;
mod lookup;
mod order;
mod program;
mod resolve;
mod scopes;
mod suspects;

pub use builtin::{Builtin, Compression};
pub use declare::{analyse, resolve};
pub use lookup::{Kind, Known};
pub use program::*;
