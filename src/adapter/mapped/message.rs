//! Text with holes, such as `GET {key}`. A value is escaped for the place where it lands.

use crate::halt::{Halt, Result, excerpt};
use crate::trace::Datum;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

static HOLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{|\{([A-Za-z_][A-Za-z0-9_]*)(?::([a-z][a-z0-9]*))?\}").expect("it is valid")
});
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'~').remove(b'.');

/// Earlier ones hide later ones of the same name.
pub type Scope<'s> = [&'s [(String, Datum)]; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Place<'p> {
    /// An argument, a file or a JSON string, where any text is harmless or is escaped later.
    Plain,
    /// A frame with this terminator, or a header.
    Line(&'p str),
    Hex,
    Url,
}

impl Place<'_> {
    pub fn forms(self) -> &'static [&'static str] {
        if self == Place::Hex {
            &["u8", "u16", "u32", "u64", "len8", "len16", "len32"]
        } else {
            &["json", "len"]
        }
    }
}

/// Each hole's name and form.
pub fn holes(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    HOLE.captures_iter(template)
        .filter_map(|hole| Some((hole.get(1)?.as_str(), hole.get(2).map(|form| form.as_str()))))
}

pub fn lookup<'s>(scope: Scope<'s>, name: &str) -> Result<&'s Datum> {
    let found = scope.into_iter().flatten().find(|known| known.0 == name);
    found.map(|known| &known.1).ok_or_else(|| Halt::error(format!("`{{{name}}}` has no value here")))
}

pub fn render(template: &str, scope: Scope<'_>, place: Place<'_>) -> Result<String> {
    let (mut text, mut done) = (String::new(), 0);
    for hole in HOLE.captures_iter(template) {
        text += &template[done..hole.get_match().start()];
        done = hole.get_match().end();
        text += &match hole.get(1) {
            Some(name) => {
                escape(lookup(scope, name.as_str())?, hole.get(2).map(|form| form.as_str()), place)?
            }
            None => "{".to_owned(),
        };
    }
    Ok(text + &template[done..])
}

fn escape(datum: &Datum, form: Option<&str>, place: Place<'_>) -> Result<String> {
    let unfit = |why: &str| {
        Halt::error(format!("the field `{}` {why}", excerpt(&datum.text.escape_debug().to_string())))
    };
    if place == Place::Hex {
        let (number, bits) = match form {
            None if datum.is_string => return Ok(hex::encode(&datum.text)),
            Some(form) if form.starts_with("len") => (Some(datum.text.len() as i128), &form[3..]),
            _ => (datum.text.parse().ok(), form.map_or("8", |form| &form[1..])),
        };
        let bits: usize = bits.parse().unwrap_or(8);
        let number = number.filter(|number| (0..1 << bits).contains(number));
        return number
            .map(|number| format!("{number:0digits$x}", digits = bits / 4))
            .ok_or_else(|| unfit(&format!("does not fit {bits} unsigned bits")));
    }
    let text = match form {
        Some("len") => datum.text.len().to_string(),
        Some(_) => json(datum).to_string(),
        None => datum.text.clone(),
    };
    match place {
        Place::Url if matches!(text.as_str(), "." | "..") => Err(unfit("would change the path")),
        Place::Url => Ok(utf8_percent_encode(&text, RESERVED).to_string()),
        Place::Line(terminator) if text.contains(['\r', '\n', '\0']) || text.contains(terminator) => {
            Err(unfit("would end its line; `{name:json}` sends it in quotes"))
        }
        _ => Ok(text),
    }
}

fn json(datum: &Datum) -> Value {
    let bare = serde_json::from_str(&datum.text)
        .ok()
        .filter(|value: &Value| !datum.is_string && (value.is_number() || value.is_boolean()));
    bare.unwrap_or_else(|| Value::String(datum.text.clone()))
}

/// A string that is one hole takes the type of its value.
pub fn render_json(template: &Value, scope: Scope<'_>) -> Result<Value> {
    Ok(match template {
        Value::String(text) => match holes(text).next() {
            Some((name, None)) if text.len() == name.len() + 2 => json(lookup(scope, name)?),
            _ => Value::String(render(text, scope, Place::Plain)?),
        },
        Value::Array(members) => {
            members.iter().map(|member| render_json(member, scope)).collect::<Result<_>>()?
        }
        Value::Object(members) => Value::Object(
            members
                .iter()
                .map(|(key, member)| Ok((key.clone(), render_json(member, scope)?)))
                .collect::<Result<_>>()?,
        ),
        fixed => fixed.clone(),
    })
}
