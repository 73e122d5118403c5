//! Places as the protocol writes them: lines, UTF-16 columns and `file:` addresses.

use crate::halt::Span;
use crate::syntax::Sources;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// An address that is no file, as of a new buffer, is only a name.
pub fn path(uri: &str) -> PathBuf {
    let local = uri.strip_prefix("file://").and_then(|rest| rest.find('/').map(|slash| &rest[slash..]));
    percent_decode_str(local.or(uri.strip_prefix("file:")).unwrap_or(uri))
        .decode_utf8_lossy()
        .into_owned()
        .into()
}

pub fn uri(path: &Path) -> String {
    let full = crate::syntax::identity(path);
    format!("file://{}", utf8_percent_encode(&full.to_string_lossy(), NOT_IN_A_PATH))
}

pub fn range(sources: &Sources, span: Span) -> Value {
    let position = |offset: u32| {
        let line = sources.line(Span { start: offset, ..span }) - 1;
        let before =
            Span { start: sources.line_start(span.file, line).unwrap_or(offset), end: offset, ..span };
        json!({"line": line, "character": sources.text(before).encode_utf16().count()})
    };
    json!({"start": position(span.start), "end": position(span.end)})
}

/// A column beyond its line stands for the line's end.
pub fn offset(sources: &Sources, file: u32, position: &Value) -> Option<u32> {
    let (start, mut left) =
        (sources.line_start(file, position["line"].as_u64()? as usize)?, position["character"].as_u64()?);
    let letters = sources.line_text(Span { file, start, end: start }).chars();
    let before = letters
        .take_while(|letter| left.checked_sub(letter.len_utf16() as u64).map(|rest| left = rest).is_some());
    Some(start + before.map(char::len_utf8).sum::<usize>() as u32)
}

/// The place in `to` of an offset in `from`. One in the stretch where they differ goes to its start.
pub fn carry(offset: u32, from: &str, to: &str) -> u32 {
    let head = from.bytes().zip(to.bytes()).take_while(|(one, other)| one == other).count();
    let tail = from
        .bytes()
        .skip(head)
        .rev()
        .zip(to.bytes().skip(head).rev())
        .take_while(|(one, other)| one == other)
        .count();
    let place = match from.len() - offset as usize {
        left if offset as usize > head && left <= tail => to.len() - left,
        _ => head.min(offset as usize),
    };
    to.floor_char_boundary(place) as u32
}
