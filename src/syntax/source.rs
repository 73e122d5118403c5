//! The texts that a script was read from.

use crate::halt::{Problem, Span};
use std::io::Read;
use std::path::Path;

const LARGEST_FILE: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// FDR's CSPm: whole numbers, no dense time.
    Cspm,
    Timed,
}

impl Dialect {
    pub fn of(path: &Path) -> Dialect {
        let extension = path.extension().map(|name| name.to_ascii_lowercase());
        match extension.as_ref().and_then(|name| name.to_str()) {
            Some("csp" | "cspm" | "fdr2") => Dialect::Cspm,
            _ => Dialect::Timed,
        }
    }
}

#[derive(Debug)]
pub struct Source {
    pub name: String,
    /// Every line ends in a single `\n`.
    pub text: String,
    pub dialect: Dialect,
    line_starts: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    pub fn add(&mut self, name: String, text: &str, dialect: Dialect) -> u32 {
        let text = with_plain_line_ends(text);
        let later_starts = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(later_starts).collect();
        self.0.push(Source { name, text, dialect, line_starts });
        self.0.len() as u32 - 1
    }

    pub fn file(&self, file: u32) -> &Source {
        &self.0[file as usize]
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.start as usize..span.end as usize]
    }

    /// The text on one line, with comments and runs of white space each made one space.
    pub fn compact(&self, span: Span) -> String {
        super::token::compact(self.text(span))
    }

    /// Whether the text comes with tcsp, so that pointing at it would not help its user.
    pub fn is_built_in(&self, span: Span) -> bool {
        self.file(span.file).name.starts_with('<')
    }

    /// Counted from 1.
    pub fn line(&self, span: Span) -> usize {
        self.file(span.file).line_starts.partition_point(|&start| start <= span.start)
    }

    /// The line on which `span` starts.
    pub fn line_text(&self, span: Span) -> &str {
        let source = self.file(span.file);
        let start = source.line_starts[self.line(span) - 1] as usize;
        source.text[start..].lines().next().unwrap_or("")
    }

    /// Where a line starts, counted from 0.
    pub fn line_start(&self, file: u32, line: usize) -> Option<u32> {
        self.file(file).line_starts.get(line).copied()
    }

    /// `file:line`.
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.file(span.file).name, self.line(span))
    }

    /// `file:line:column`.
    pub fn position(&self, span: Span) -> String {
        let source = self.file(span.file);
        let start = source.line_starts[self.line(span) - 1] as usize;
        let column = source.text[start..span.start as usize].chars().count() + 1;
        format!("{}:{column}", self.place(span))
    }
}

pub(super) fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub fn read_text(path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::new(format!("cannot read {}: {error}", path.display())))?;
    if bytes.len() as u64 > LARGEST_FILE {
        let limit = LARGEST_FILE >> 20;
        return Err(Problem::new(format!("{} is larger than {limit} MiB", path.display())));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
