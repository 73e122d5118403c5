#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

// Each module uses only those listed before it in `docs/architecture.md`.
mod adapter;
mod api;
mod budget;
mod check;
mod cli;
mod convert;
mod eval;
mod explore;
mod generate;
mod halt;
mod lsp;
mod machine;
mod mutate;
mod online;
#[cfg(test)]
mod properties;
mod report;
mod stack;
mod syntax;
mod time;
mod trace;
mod track;
mod typing;
mod verdict;

pub use api::{Error, Model, Outcome, System, Test};
#[doc(hidden)]
pub use cli::main as program;
pub use verdict::Verdict;
