//! Other tools' formats.

mod aut;
mod dot;
mod naming;
mod tchecker;
mod uppaal;

pub use aut::aut;
pub use dot::dot;
pub use tchecker::tchecker;
pub use uppaal::uppaal;
