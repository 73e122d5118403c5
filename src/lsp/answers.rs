//! The answers to an editor's questions about one document.

use super::document::{Document, MAIN};
use super::places::{offset, range};
use crate::halt::Span;
use crate::syntax::{Direction, KEYWORDS, Shade, shades};
use crate::typing::{Kind, Known, Program};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub const CHECK: &str = "tcsp.check";
pub const TOKEN_TYPES: [&str; 10] = [
    "comment",
    "keyword",
    "number",
    "string",
    "operator",
    "event",
    "enumMember",
    "type",
    "class",
    "function",
];

/// The protocol's numbers for a completion and a symbol, and the place in [`TOKEN_TYPES`].
fn numbers(kind: Kind) -> (u8, u8, Option<u8>) {
    match kind {
        Kind::Channel(_) => (23, 24, Some(5)),
        Kind::Constructor => (20, 22, Some(6)),
        Kind::Type => (13, 10, Some(7)),
        Kind::Process => (7, 5, Some(8)),
        Kind::Function => (3, 12, Some(9)),
        Kind::Value => (6, 14, None),
    }
}

pub fn hover(document: &Document, position: &Value) -> Option<Value> {
    let (program, offset) = document.at(position)?;
    let (span, known) = program.known_at(MAIN, offset)?;
    let start = match known.kind {
        Kind::Channel(Some(Direction::Input)) => "input channel ",
        Kind::Channel(Some(Direction::Output)) => "output channel ",
        Kind::Channel(None) => "channel ",
        _ => "",
    };
    let ty = program.type_of(&known).map_or(String::new(), |ty| format!(" :: {ty}"));
    // No line of it starts with a fence, so the comment stays text.
    let text = format!("```tcsp\n{}{start}{}{ty}\n```", comment(program, &known), known.name);
    Some(
        json!({"contents": {"kind": "markdown", "value": text}, "range": document.location(program, span)?["range"]}),
    )
}

/// The comment lines just above a definition.
fn comment(program: &Program, known: &Known<'_>) -> String {
    let Some(span) = known.span.filter(|_| !known.is_variable()) else { return String::new() };
    let before = program.sources.text(Span { start: 0, end: span.start, ..span });
    let lines: Vec<&str> =
        before.rsplit('\n').skip(1).map(str::trim).take_while(|line| line.starts_with("--")).collect();
    lines.into_iter().rev().flat_map(|line| [line, "\n"]).collect()
}

pub fn definition(document: &Document, position: &Value) -> Option<Value> {
    let (program, offset) = document.at(position)?;
    document.location(program, program.known_at(MAIN, offset)?.1.span?)
}

pub fn completion(document: &Document, position: &Value) -> Option<Value> {
    let mut items = indexmap::IndexMap::new();
    if let Some((program, offset)) = document.at(position) {
        for known in program.known_near(MAIN, offset) {
            items.entry(known.name).or_insert_with(|| json!({"label": known.name, "kind": numbers(known.kind).0, "detail": program.type_of(&known)}));
        }
    }
    KEYWORDS
        .into_iter()
        .for_each(|word| _ = items.entry(word).or_insert_with(|| json!({"label": word, "kind": 14})));
    Some(items.into_values().collect())
}

pub fn symbols(document: &Document) -> Option<Value> {
    let program = document.program.as_ref().filter(|_| document.is_current)?;
    let symbol = |known: Known<'_>| {
        let location = document.location(program, known.span.filter(|span| span.file == MAIN)?)?;
        Some(json!({"name": known.name, "kind": numbers(known.kind).1, "location": location}))
    };
    Some(program.globals().filter_map(symbol).collect())
}

fn command(document: &Document, title: &str, index: Option<usize>) -> Value {
    json!({"title": title, "command": CHECK, "arguments": [document.uri, index]})
}

pub fn lenses(document: &Document) -> Option<Value> {
    let lens = |(index, span)| json!({"range": range(&document.text, span), "command": command(document, "Check", Some(index))});
    Some(document.assertions().map(lens).collect())
}

pub fn actions(document: &Document, position: &Value) -> Option<Value> {
    let start = offset(&document.text, 0, position)?;
    let line = |start| document.text.line(Span { file: 0, start, end: start });
    let (index, _) =
        document.assertions().find(|(_, span)| (line(span.start)..=line(span.end)).contains(&line(start)))?;
    Some(json!([
        command(document, "Check this assertion", Some(index)),
        command(document, "Check all assertions", None)
    ]))
}

/// Each token lies on one line, and counts from the one before.
pub fn tokens(document: &Document) -> Option<Value> {
    let text = document.text();
    let mut all: BTreeMap<usize, (usize, Option<u8>)> = shades(text)
        .into_iter()
        .map(|(range, shade): (_, Shade)| (range.start, (range.end, Some(shade as u8))))
        .collect();
    let names =
        document.program.iter().filter(|_| document.is_current).flat_map(|program| program.kinds_in(MAIN));
    all.extend(names.map(|(span, kind)| (span.start as usize, (span.end as usize, numbers(kind).2))));
    let (mut data, mut last, mut end) = (Vec::new(), 0, 0);
    for (mut start, (stop, kind)) in all {
        let Some(kind) = kind.filter(|_| start >= end) else { continue };
        for piece in text[start..stop].split('\n') {
            let gap = &text[std::mem::replace(&mut last, start)..start];
            let columns = gap.rsplit('\n').next().unwrap_or(gap).encode_utf16().count();
            data.extend([gap.matches('\n').count(), columns, piece.encode_utf16().count(), kind.into(), 0]);
            start += piece.len() + 1;
        }
        end = stop;
    }
    Some(json!({"data": data}))
}
