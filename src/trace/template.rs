//! Events with holes, such as `put.{key}."{name}"`, which carry fields to and from other formats.

use crate::eval::quoted;
use crate::halt::excerpt;
use crate::typing::Program;
use std::borrow::Cow;

/// The value of a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Datum {
    pub text: String,
    /// Whether the model has it in quotes.
    pub is_string: bool,
}

#[derive(Clone, Debug)]
enum Part {
    Fixed(String),
    Hole { name: String, is_string: bool },
}

#[derive(Clone, Debug)]
pub struct EventTemplate(Vec<Part>);

impl EventTemplate {
    pub fn parse(text: &str) -> Result<EventTemplate, String> {
        let part = |part: &str| {
            let inner = part.strip_prefix('"').and_then(|part| part.strip_suffix('"'));
            match inner.unwrap_or(part).strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
                Some(name) if !name.is_empty() && !name.contains(['{', '}']) => {
                    Ok(Part::Hole { name: name.to_owned(), is_string: inner.is_some() })
                }
                _ if part.is_empty() || (inner.is_none() && part.contains(['{', '}'])) => Err(format!(
                    "`{}` is not an event with whole fields in braces, such as `put.{{key}}`",
                    excerpt(text)
                )),
                _ => Ok(Part::Fixed(part.to_owned())),
            }
        };
        fields(text).into_iter().map(part).collect::<Result<_, _>>().map(EventTemplate)
    }

    /// `None` if a hole stands for it.
    pub fn channel(&self) -> Option<&str> {
        if let Part::Fixed(name) = &self.0[0] { Some(name) } else { None }
    }

    pub fn holes(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|part| if let Part::Hole { name, .. } = part { Some(name.as_str()) } else { None })
    }

    /// The value of each hole, if `event` fits.
    pub fn bind(&self, event: &str) -> Option<Vec<(String, Datum)>> {
        let (fields, mut bound) = (fields(event), Vec::new());
        for (part, field) in self.0.iter().zip(&fields) {
            match part {
                Part::Fixed(text) if text == field => {}
                Part::Fixed(_) => return None,
                Part::Hole { name, .. } => bound.push((name.clone(), datum(field))),
            }
        }
        (fields.len() == self.0.len()).then_some(bound)
    }

    /// A value is one field, whatever it holds; only a first hole may hold a whole event. A hole
    /// without a value is left out.
    pub fn fill<'v, E>(
        &self,
        program: &Program,
        event: &mut String,
        mut value: impl FnMut(&str) -> Result<Option<Cow<'v, str>>, E>,
    ) -> Result<(), E> {
        event.clear();
        for (index, part) in self.0.iter().enumerate() {
            let field = match part {
                Part::Fixed(text) => Cow::Borrowed(text.as_str()),
                Part::Hole { name, is_string } => match value(name)? {
                    None => continue,
                    Some(text) if *is_string => quoted(&text).into(),
                    Some(text) if index == 0 => text,
                    Some(text) => literal(program, text),
                },
            };
            event.extend((index > 0).then_some('.'));
            event.push_str(&field);
        }
        Ok(())
    }
}

/// A number, a truth value or a constructor stands for itself, and anything else for a string.
fn literal<'v>(program: &Program, text: Cow<'v, str>) -> Cow<'v, str> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let size = text.strip_prefix('-').unwrap_or(&text);
    if is_digits(size)
        || matches!(&*text, "true" | "false")
        || program.tag_named(&text).is_some_and(|tag| !program.tag(tag).is_channel)
    {
        text
    } else if size.split_once('.').is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction)) {
        format!("({text})").into()
    } else {
        quoted(&text).into()
    }
}

fn datum(field: &str) -> Datum {
    if !field.strip_prefix('"').is_some_and(|field| field.ends_with('"')) {
        let number = field
            .strip_prefix('(')
            .and_then(|field| field.strip_suffix(')'))
            .filter(|inner| inner.parse::<f64>().is_ok());
        return Datum { text: number.unwrap_or(field).to_owned(), is_string: false };
    }
    Datum { text: crate::syntax::unquote(field), is_string: true }
}

/// Splits at the dots outside quotes and brackets.
fn fields(event: &str) -> Vec<&str> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    let mut last = '.';
    let is_cut = move |letter: char| {
        let starts_field = std::mem::replace(&mut last, letter) == '.';
        match (quote, letter) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| letter != open),
            (None, '"') => quote = Some(letter),
            (None, '\'') if starts_field => quote = Some(letter),
            (None, '(' | '{' | '<') => depth += 1,
            (None, ')' | '}' | '>') => depth -= 1,
            _ => return letter == '.' && depth == 0,
        }
        false
    };
    event.split(is_cut).map(str::trim).collect()
}
