//! Errors and warnings, with the source that they point at.

use super::printable;
use crate::halt::Problem;
use crate::syntax::Sources;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

#[derive(Clone, Copy)]
pub enum Severity {
    Error,
    Warning,
}

/// The first few errors, without colour.
pub fn plainly<'p>(sources: &Sources, errors: impl IntoIterator<Item = &'p Problem>) -> String {
    errors
        .into_iter()
        .take(super::MOST_PROBLEMS)
        .map(|error| render(sources, error, Severity::Error, false) + "\n")
        .collect()
}

pub fn render(sources: &Sources, problem: &Problem, severity: Severity, in_colour: bool) -> String {
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let mut group = Group::with_title(level.primary_title(printable(&problem.message)));
    if let Some(span) = problem.span {
        let source = sources.file(span.file);
        let marked = AnnotationKind::Primary.span(span.start as usize..span.end as usize);
        // The renderer shows the ASCII controls as symbols. The others are two bytes long, as this is.
        let text = source.text.replace(|letter: char| letter.is_control() && !letter.is_ascii(), "¿");
        group = group.element(Snippet::source(text).path(printable(&source.name)).annotation(marked));
    }
    if let Some(help) = &problem.help {
        group = group.element(Level::HELP.message(printable(help)));
    }
    if in_colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}
