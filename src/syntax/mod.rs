//! Text to syntax tree: tokens, layout, the grammar's actions and includes.

mod blocks;
mod build;
mod highlight;
mod layout;
mod load;
mod operators;
mod parse;
mod source;
mod token;
mod tree;
mod walk;

pub use highlight::{KEYWORDS, Shade, shades};
pub use load::{Bundled, Layer, Script, identity, library_defines};
pub use parse::{parse_literal, parse_signature};
pub use source::{Dialect, Sources, read_text};
pub use token::unquote;
pub use tree::*;

lalrpop_util::lalrpop_mod!(grammar, "/tcsp.rs");
