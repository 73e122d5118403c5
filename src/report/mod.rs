//! Results as text for people, and as JSON for scripts.

pub mod colour;
pub mod explorer;
pub mod failure;
pub mod json;
pub mod laws;
pub mod page;
mod problem;
pub mod suite;
pub mod text;

pub use problem::{Severity, plainly, render};

use crate::halt::Span;
use crate::syntax::Sources;

/// A broken file can have thousands of errors, and the first few are what helps.
pub const MOST_PROBLEMS: usize = 20;

/// Shows control characters as escapes, so that no outside text can steer a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_control() && !matches!(letter, '\n' | '\t') {
            true => shown.extend(letter.escape_default()),
            false => shown.push(letter),
        }
    }
    shown
}

/// One span for each line that the spans touch, in source order, leaving out built-in files.
fn distinct_lines(sources: &Sources, spans: &[Span]) -> Vec<Span> {
    let mut spans: Vec<Span> = spans.iter().copied().filter(|&span| !sources.is_built_in(span)).collect();
    spans.sort();
    spans.dedup_by_key(|span| (span.file, sources.line(*span)));
    spans
}
