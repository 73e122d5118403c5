//! Other tools' formats.

mod aut;
mod aut_reader;
mod diagram;
mod dot;
mod dot_syntax;
mod grammar;
mod mealy;
mod mermaid;
mod naming;
mod tchecker;
mod uppaal;

pub use aut::aut;
pub use aut_reader::{Aut, is_aut};
pub use diagram::{import_diagram, is_diagram};
pub use dot::dot;
pub use grammar::grammar;
pub use mealy::import_mealy;
pub use mermaid::mermaid;
pub use tchecker::tchecker;
pub use uppaal::uppaal;
