//! Other tools' formats.

mod aut;
mod aut_reader;
mod dot;
mod dot_syntax;
mod mealy;
mod naming;
mod tchecker;
mod uppaal;

pub use aut::aut;
pub use aut_reader::{Aut, is_aut};
pub use dot::dot;
pub use mealy::import_mealy;
pub use tchecker::tchecker;
pub use uppaal::uppaal;
