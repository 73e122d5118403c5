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

pub fn render(sources: &Sources, problem: &Problem, severity: Severity) -> String {
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let mut group = Group::with_title(level.primary_title(problem.message.as_str()));
    if let Some(span) = problem.span {
        let source = sources.file(span.file);
        let marked = AnnotationKind::Primary.span(span.start as usize..span.end as usize);
        group = group
            .element(Snippet::source(source.text.as_str()).path(source.name.as_str()).annotation(marked));
    }
    if let Some(help) = &problem.help {
        group = group.element(Level::HELP.message(help.as_str()));
    }
    printable(&Renderer::plain().render(&[group]))
}
