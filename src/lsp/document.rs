//! One open model, and its errors.

use super::places::{self, carry, range};
use crate::halt::{Problem, Span};
use crate::syntax::{Bundled, Dialect, Script, Sources, identity};
use crate::typing::{Program, analyse};
use crate::verdict::Verdict;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The document's own number among the sources of its program. The prelude comes before it.
pub const MAIN: u32 = 1;
const MOST_DIAGNOSTICS: usize = 200;
const ERROR: u8 = 1;
const WARNING: u8 = 2;
const INFORMATION: u8 = 3;

pub struct Document {
    pub uri: String,
    pub path: PathBuf,
    pub version: Value,
    /// Holds just the present text.
    pub text: Sources,
    /// Of the latest text that could be parsed.
    pub program: Option<Program>,
    /// Whether that is the present one, and whether it has no error either.
    pub is_current: bool,
    pub can_run: bool,
    pub includes: Vec<PathBuf>,
    problems: Vec<Value>,
    /// The verdict and the report of each assertion that has run since the last change.
    pub results: BTreeMap<usize, (Verdict, String)>,
}

impl Document {
    pub fn new(uri: &str) -> Document {
        let (version, text, program, is_current, can_run, includes, problems, results) = Default::default();
        let mut document = Document {
            uri: uri.to_owned(),
            path: places::path(uri),
            version,
            text,
            program,
            is_current,
            can_run,
            includes,
            problems,
            results,
        };
        document.replace("");
        document
    }

    pub fn replace(&mut self, text: &str) {
        self.text = Sources::default();
        self.text.add(String::new(), text, Dialect::Timed);
    }

    pub fn text(&self) -> &str {
        &self.text.file(0).text
    }

    pub fn analyse(&mut self, unsaved: Vec<(PathBuf, String)>) {
        let mut script = Script::default();
        script.unsaved = unsaved;
        let read = script.read(&self.path, self.text());
        self.includes = script.wanted.iter().map(|file| identity(file)).collect();
        (self.is_current, self.can_run, self.results) = (false, false, BTreeMap::new());
        if let Err(problem) = read {
            return self.problems = self.diagnose(&script.sources, &script.bundle, &[problem], ERROR);
        }
        let (program, errors) = analyse(script);
        self.problems = self.diagnose(&program.sources, &program.bundle, &errors, ERROR);
        let warnings: Vec<Problem> = program
            .warnings
            .iter()
            .filter(|warning| warning.span.is_some_and(|span| span.file == MAIN))
            .cloned()
            .collect();
        self.problems.extend(self.diagnose(&program.sources, &program.bundle, &warnings, WARNING));
        (self.is_current, self.can_run, self.program) = (true, errors.is_empty(), Some(program));
    }

    /// A problem of another file stands at the `include` that leads there.
    fn diagnose(
        &self,
        sources: &Sources,
        bundle: &[Bundled],
        problems: &[Problem],
        severity: u8,
    ) -> Vec<Value> {
        let diagnostic = |problem: &Problem| {
            let message = problem.message.clone()
                + &problem.help.as_ref().map_or(String::new(), |help| format!("\nhelp: {help}"));
            let (span, message, related) = match problem.span {
                Some(span) if span.file == MAIN => (Span { file: 0, ..span }, message, None),
                Some(span) => {
                    let related = location(sources, span)
                        .map(|location| json!({"location": location, "message": problem.message}));
                    (
                        self.include_of(bundle, span.file),
                        format!("{}: {message}", sources.position(span)),
                        related,
                    )
                }
                None => (Span::default(), message, None),
            };
            json!({"range": range(&self.text, span), "severity": severity, "source": "tcsp", "message": message, "relatedInformation": Vec::from_iter(related)})
        };
        problems.iter().take(MOST_DIAGNOSTICS).map(diagnostic).collect()
    }

    fn include_of(&self, bundle: &[Bundled], file: u32) -> Span {
        let included = |place: usize| bundle.get(place)?.included.as_ref();
        let outermost = std::iter::successors(
            file.checked_sub(MAIN).and_then(|place| included(place as usize)),
            |inner| included(inner.0),
        )
        .last();
        let name = outermost.map(|(_, name)| crate::eval::quoted(name)).unwrap_or_default();
        self.text().find(&name).map_or(Span::default(), |start| Span {
            file: 0,
            start: start as u32,
            end: (start + name.len()) as u32,
        })
    }

    pub fn diagnostics(&self) -> Value {
        let results = self.assertions().filter_map(|(index, span)| {
            let (verdict, report) = self.results.get(&index)?;
            let severity = [INFORMATION, WARNING, ERROR, ERROR][*verdict as usize];
            // The editor shows the claim already.
            let message = report.split_once(&format!(": {}", verdict.name())).map_or(report.clone(), |(_, rest)| format!("{}{rest}", verdict.name()));
            Some(json!({"range": range(&self.text, span), "severity": severity, "source": "tcsp", "message": message}))
        });
        json!({"uri": self.uri, "version": self.version, "diagnostics": Value::from_iter(self.problems.iter().cloned().chain(results))})
    }

    /// Those in its own text that can run, each with its number among all.
    pub fn assertions(&self) -> impl Iterator<Item = (usize, Span)> {
        let all = self.program.iter().filter(|_| self.can_run).flat_map(|program| &program.assertions);
        (1..)
            .zip(all)
            .filter(|(_, assertion)| assertion.span.file == MAIN)
            .map(|(index, assertion)| (index, Span { file: 0, ..assertion.span }))
    }

    /// The program, and the offset in its text of a position in the present one.
    pub fn at(&self, position: &Value) -> Option<(&Program, u32)> {
        let (program, offset) = (self.program.as_ref()?, places::offset(&self.text, 0, position)?);
        Some((program, carry(offset, self.text(), &program.sources.file(MAIN).text)))
    }

    /// Where a span of the program is now.
    pub fn location(&self, program: &Program, span: Span) -> Option<Value> {
        let moved = |offset| {
            if self.is_current {
                offset
            } else {
                carry(offset, &program.sources.file(MAIN).text, self.text())
            }
        };
        match span.file {
            MAIN => Some(
                json!({"uri": self.uri, "range": range(&self.text, Span { file: 0, start: moved(span.start), end: moved(span.end) })}),
            ),
            _ => location(&program.sources, span),
        }
    }
}

fn location(sources: &Sources, span: Span) -> Option<Value> {
    (!sources.is_built_in(span)).then(|| json!({"uri": places::uri(Path::new(&sources.file(span.file).name)), "range": range(sources, span)}))
}
