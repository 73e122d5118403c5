//! The label of a transition: `after(2s)` or `after(1s, 2s)`, then events such as `?coin / !tea`.

use crate::syntax::{Direction, Window};
use crate::time::Time;

pub struct Label {
    pub delay: Option<String>,
    /// It starts with `/`.
    pub is_effect: bool,
    /// As they were spelt, with no mark.
    pub events: Vec<(String, Option<Direction>)>,
}

/// The words of `text` as one name. A word of the language gets `_` after it.
pub fn identifier(text: &str) -> String {
    const RESERVED: &str = "and assert channel datatype else false if include let nametype not or print subtype then true within \
        STOP SKIP WAIT ignoring Machine Events inf";
    let words: Vec<&str> = text
        .split(|letter: char| !(letter.is_alphabetic() || letter.is_ascii_digit() || letter == '_'))
        .filter(|word| !word.is_empty())
        .collect();
    match words.join("_") {
        name if RESERVED.split(' ').any(|word| word == name) => name + "_",
        name if name.starts_with(char::is_alphabetic) => name,
        name => format!("n{name}"),
    }
}

pub fn label(text: &str) -> Result<Label, String> {
    let text = text.replace("\\n", " ").replace("<br>", " ").replace("<br/>", " ");
    let text = text.trim().trim_matches('"');
    let timer = text
        .get(..5)
        .filter(|word| word.eq_ignore_ascii_case("after"))
        .and_then(|_| text[5..].trim_start().strip_prefix('('));
    let (delay, rest) = match timer.map(|inner| inner.split_once(')')) {
        Some(Some((ends, rest))) => (Some(delay(ends)?), rest),
        Some(None) => return Err("the bracket of `after` is not closed".to_owned()),
        None => (None, text),
    };
    let rest = rest.replace("()", "");
    if let Some(mark) = rest.chars().find(|&letter| "[]()<>=&|{}".contains(letter)) {
        return Err(format!("conditions and parameters cannot be carried over, and this label has `{mark}`"));
    }
    if delay.is_none()
        && rest
            .split_whitespace()
            .nth(1)
            .is_some_and(|word| word.starts_with(|first: char| first.is_ascii_digit()))
        && rest.to_lowercase().starts_with("after ")
    {
        return Err("a delay goes in brackets, as in `after(2s)`".to_owned());
    }
    let mut events = Vec::new();
    for (index, part) in rest.replace('?', ",?").replace('!', ",!").split('/').enumerate() {
        // In `trigger / effect` the two sides need no marks.
        let unmarked =
            rest.contains('/').then_some(if index == 0 { Direction::Input } else { Direction::Output });
        let names: Vec<&str> =
            part.split([',', ';']).map(str::trim).filter(|name| !name.is_empty()).collect();
        if names.iter().any(|name| !name.contains(char::is_alphanumeric)) {
            return Err("`?` and `!` go before the name of an event".to_owned());
        }
        if index == 0 && names.len() > 1 && !names[1..].iter().all(|name| name.starts_with('!')) {
            return Err("a transition has one trigger; draw one for each event".to_owned());
        }
        events.extend(names.into_iter().map(|name| match name.as_bytes()[0] {
            b'?' => (name[1..].to_owned(), Some(Direction::Input)),
            b'!' => (name[1..].to_owned(), Some(Direction::Output)),
            _ => (name.to_owned(), unmarked),
        }));
    }
    Ok(Label { is_effect: delay.is_none() && rest.trim_start().starts_with('/'), delay, events })
}

fn delay(text: &str) -> Result<String, String> {
    let ends: Vec<String> = text.split(',').map(|end| end.split_whitespace().collect()).collect();
    let time = |end: &String| {
        Time::parse_duration(end)
            .ok_or_else(|| format!("`{end}` is no duration; the units are ns, us, ms, s, min and h"))
    };
    let written = |time: Time| {
        if time.to_string().contains('/') {
            time.to_string()
        } else {
            time.human().replace(' ', "").replace('µ', "u")
        }
    };
    match &ends[..] {
        [only] => time(only).map(written),
        [from, to] if to == "inf" => Ok(format!("{}, inf", written(time(from)?))),
        [from, to] => {
            let (from, to) = (time(from)?, time(to)?);
            Window::fault(from, Some(to)).map_or(Ok(format!("{}, {}", written(from), written(to))), Err)
        }
        _ => Err("`after` takes one duration, or the two ends of a window".to_owned()),
    }
}
