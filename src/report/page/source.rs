//! The model's text, coloured by what a run did with it.

use crate::halt::Span;
use crate::online::Mark;
use crate::report::printable;
use crate::syntax::Sources;
use maud::{Markup, html};
use std::collections::BTreeMap;

/// In a longer file, only the lines that are marked and those around them are shown.
const LONGEST_SHOWN_WHOLE: usize = 3_000;
const MOST_LINES: usize = 10_000;

/// Ordered so that the greatest of several marks on one place counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Unreachable,
    Missed,
    Taken(u32),
}

#[derive(Default)]
pub struct Colouring {
    uses: BTreeMap<Span, Use>,
    /// Remarks on the lines of these places.
    remarks: Vec<(Span, String)>,
    /// Whether a place that was not taken is worth a colour.
    pub shows_misses: bool,
}

impl Use {
    fn class(self) -> &'static str {
        match self {
            Use::Unreachable => "unreachable",
            Use::Missed => "missed",
            Use::Taken(_) => "taken",
        }
    }

    fn words(self) -> String {
        match self {
            Use::Unreachable => "no run comes here".to_owned(),
            Use::Missed => "not taken".to_owned(),
            Use::Taken(hits) => format!("taken: {hits}"),
        }
    }
}

impl Colouring {
    pub fn add(&mut self, marks: &[Mark]) {
        for mark in marks {
            let own = match mark.hits {
                0 if mark.is_unreachable => Use::Unreachable,
                0 => Use::Missed,
                hits => Use::Taken(hits),
            };
            self.uses.entry(mark.span).and_modify(|known| *known = own.max(*known)).or_insert(own);
        }
    }

    pub fn remark(&mut self, span: Span, remark: &str) {
        self.remarks.push((span, remark.to_owned()));
    }

    pub(super) fn markup(&self, sources: &Sources, files: impl Iterator<Item = u32>) -> Markup {
        let uses = [Use::Taken(0), Use::Missed, Use::Unreachable].into_iter().zip([
            "taken",
            "not taken",
            "unreachable",
        ]);
        html! {
            p.legend { @for (kind, words) in uses.filter(|kind| self.is_shown(kind.0)) { span.(kind.class()) { (words) } " " } }
            @for file in files { (self.file(sources, file)) }
        }
    }

    fn is_shown(&self, kind: Use) -> bool {
        self.shows_misses || matches!(kind, Use::Taken(_))
    }

    fn file(&self, sources: &Sources, file: u32) -> Markup {
        let mut marked = BTreeMap::<usize, (Vec<(Span, Use)>, Vec<&str>)>::new();
        for (&span, &kind) in
            self.uses.iter().filter(|(span, kind)| span.file == file && self.is_shown(**kind))
        {
            marked.entry(sources.line(span)).or_default().0.push((span, kind));
        }
        for (span, remark) in self.remarks.iter().filter(|remark| remark.0.file == file) {
            let remarks = &mut marked.entry(sources.line(*span)).or_default().1;
            remarks.extend((!remarks.contains(&remark.as_str())).then_some(remark.as_str()));
        }
        let (source, nothing) = (sources.file(file), Default::default());
        let is_short = source.text.lines().count() <= LONGEST_SHOWN_WHOLE;
        let lines = source
            .text
            .split_inclusive('\n')
            .scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
        let shown = (1usize..)
            .zip(lines)
            .filter(|(number, _)| is_short || marked.range(number - 1..=number + 1).next().is_some());
        html! {
            h3 { (printable(&source.name)) @if !is_short { " (the marked lines)" } }
            table.source {
                @for (number, (start, text)) in shown.take(MOST_LINES) {
                    @let (uses, remarks) = marked.get(&number).unwrap_or(&nothing);
                    tr.remarked[!remarks.is_empty()] {
                        th { (number) }
                        td { (line(text.trim_end_matches('\n'), start, uses)) @for remark in remarks { em { (printable(remark)) } } }
                    }
                }
            }
        }
    }
}

/// `uses` are in order, and each one's colour ends where the next starts.
fn line(text: &str, start: usize, uses: &[(Span, Use)]) -> Markup {
    let at = |offset: u32| (offset as usize - start).min(text.len());
    let next = |index: usize| uses.get(index).map_or(text.len(), |next| at(next.0.start));
    html! {
        (printable(&text[..next(0)]))
        @for (index, (span, kind)) in uses.iter().enumerate() {
            @let end = at(span.end).min(next(index + 1));
            span.(kind.class()) title=(kind.words()) { (printable(&text[at(span.start)..end])) }
            (printable(&text[end..next(index + 1)]))
        }
    }
}
