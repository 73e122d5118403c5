//! A report as one HTML page that needs nothing else. The templates escape all text.

mod charts;
mod source;
mod timeline;

pub use source::Colouring;

use super::printable;
use crate::eval::Evaluator;
use crate::halt::Span;
use crate::online::{Findings, Timeline};
use crate::verdict::Verdict;
use maud::{DOCTYPE, Markup, PreEscaped, html};

const MOST_OPEN: usize = 3;
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// The browser itself then keeps the page off the network.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub struct Page {
    pub title: String,
    pub verdict: Verdict,
    pub summary: String,
    /// Repeats the run.
    pub command: String,
    pub results: Vec<Finding>,
    /// Of the whole run.
    pub whole: Option<Findings>,
    pub colouring: Colouring,
}

/// An assertion, a test, a mutant or a run.
pub struct Finding {
    pub verdict: Verdict,
    /// As a terminal shows it.
    pub text: String,
    /// Of its failure.
    pub pictures: Option<Findings>,
}

impl Page {
    pub fn html(mut self, eval: &Evaluator<'_>) -> String {
        let all = self.whole.iter().chain(self.results.iter().filter_map(|result| result.pictures.as_ref()));
        all.for_each(|findings| self.colouring.add(&findings.marks));
        self.results.sort_by_key(|result| std::cmp::Reverse(result.verdict));
        let (sources, verdict) = (&eval.program.sources, self.verdict.name());
        let files = (1..=eval.program.bundle.len() as u32)
            .filter(|&file| !sources.is_built_in(Span { file, ..Span::default() }));
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (verdict) ": " (printable(&self.title)) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    h1 { span.verdict.(verdict) { (verdict) } " " (printable(&self.title)) }
                    p { (printable(&self.summary)) }
                    pre #command title="The command that repeats this run" { (printable(&self.command)) }
                    (self.results(eval))
                    @if let Some(whole) = &self.whole { (whole_run(eval, whole)) }
                    h2 { "Source" }
                    (self.colouring.markup(sources, files))
                    script { (PreEscaped(SCRIPT)) }
                }
            }
        };
        page.into_string()
    }

    fn results(&self, eval: &Evaluator<'_>) -> Markup {
        let (passed, others): (Vec<_>, Vec<_>) =
            self.results.iter().partition(|result| result.verdict == Verdict::Pass && self.results.len() > 1);
        html! {
            @for (place, result) in others.iter().enumerate() {
                @let (heading, details) = result.text.split_once('\n').unwrap_or((&result.text, ""));
                details.result.(result.verdict.name()) open[place < MOST_OPEN] {
                    summary { @for (index, part) in printable(heading).split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
                    @if let Some(pictures) = &result.pictures { (picture(eval, &pictures.timeline)) }
                    @if !details.is_empty() { pre { (printable(details)) } }
                    @if let Some(pictures) = result.pictures.as_ref().filter(|_| self.whole.is_none()) {
                        details { summary { "Bounds and coverage of this trace" } (measures(eval, pictures)) }
                    }
                }
            }
            @if !passed.is_empty() {
                details.result.pass open[passed.len() <= 30] {
                    summary { (passed.len()) " passed" }
                    pre { @for result in passed { (printable(&result.text)) } }
                }
            }
        }
    }
}

fn whole_run(eval: &Evaluator<'_>, whole: &Findings) -> Markup {
    html! {
        @if whole.timeline.sightings.len() > 1 { h2 { "The whole run" } (picture(eval, &whole.timeline)) }
        (measures(eval, whole))
    }
}

fn measures(eval: &Evaluator<'_>, findings: &Findings) -> Markup {
    html! {
        @if let Some(trouble) = &findings.trouble { p.note { "Part of the run is not in the pictures: " (printable(trouble)) } }
        @if !findings.margins.is_empty() {
            h2 { "Bounds" }
            (charts::bounds(&eval.program.sources, &findings.margins))
            @if findings.is_blurred { p.note { "Times are as stamped, and may be off by the latency." } }
        }
        @if !findings.tallies.is_empty() { h2 { "Coverage" } (charts::coverage(&findings.tallies, findings.steps)) }
    }
}

fn picture(eval: &Evaluator<'_>, timeline: &Timeline) -> Markup {
    html! {
        figure.timeline {
            canvas tabindex="0" role="img" aria-label="Timeline, with a lane for each channel" {}
            figcaption {
                @for (action, words) in [("in", "Zoom in"), ("out", "Zoom out"), ("all", "All"), ("violation", "Violation")] {
                    button data-action=(action) { (words) }
                }
                label { input type="checkbox"; " Even steps" }
                output { "Shaded: allowed. Drag to move, and hold Ctrl to zoom with the wheel." }
            }
            @if timeline.dropped > 0 { p.note { "The first " (timeline.dropped) " lines are not shown." } }
            script type="application/json" { (PreEscaped(timeline::json(eval, timeline))) }
        }
    }
}
