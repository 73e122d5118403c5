//! Reads the lines of a trace.

use super::{Action, Entry, Fact, Misfit};
use crate::eval::{Evaluator, Reading};
use crate::halt::{Halt, Result, excerpt};
use crate::syntax::Direction;
use crate::time::Time;
use rustc_hash::FxHashMap;

const MOST_REMEMBERED: usize = 1 << 14;

#[derive(Default)]
pub struct TraceReader {
    /// Logs repeat a few events very many times.
    known: FxHashMap<Box<str>, Action>,
}

/// A line whose fact has not been read yet.
pub struct Stamped<'l> {
    pub from: Time,
    pub to: Time,
    pub connection: u32,
    pub text: &'l str,
}

impl<'l> Stamped<'l> {
    /// `None` for a line that holds nothing.
    pub fn read(line: &'l str) -> Result<Option<Stamped<'l>>> {
        let line = strip_comment(line);
        if line.is_empty() {
            return Ok(None);
        }
        let (stamp, rest) = first_word(line);
        let (from, to) = match stamp.split_once("..") {
            Some((from, to)) => (time(from)?, time(to)?),
            None => time(stamp).map(|exact| (exact, exact))?,
        };
        if to < from {
            return Err(Halt::error(format!("the interval `{stamp}` ends before it starts")));
        }
        let (connection, text) = match rest.strip_prefix("@via").map(|rest| first_word(rest.trim_start())) {
            Some((number, text)) => (
                number
                    .parse()
                    .map_err(|_| Halt::error("expected the number of a connection after `@via`"))?,
                text,
            ),
            None => (0, rest),
        };
        if text.is_empty() {
            return Err(Halt::error(format!("expected an event after the time `{stamp}`")));
        }
        Ok(Some(Stamped { from, to, connection, text }))
    }
}

impl TraceReader {
    pub fn entry(&mut self, eval: &mut Evaluator<'_>, line: &Stamped<'_>) -> Result<Entry> {
        let fact = match line.text {
            "@start" => Fact::Start,
            "@end" => Fact::End,
            text => match text.strip_prefix("@refused") {
                Some(refusal) => refused(eval, refusal.trim_start(), line.to)?,
                None => Fact::Action(self.action(eval, text)?),
            },
        };
        Ok(Entry { from: line.from, to: line.to, fact, connection: line.connection })
    }

    /// An event, or `@done`.
    pub fn action(&mut self, eval: &mut Evaluator<'_>, text: &str) -> Result<Action> {
        if let Some(known) = self.known.get(text) {
            return Ok(known.clone());
        }
        let action = read_action(eval, text)?;
        if self.known.len() == MOST_REMEMBERED {
            self.known.clear();
        }
        self.known.insert(text.into(), action.clone());
        Ok(action)
    }
}

pub fn read_entries(eval: &mut Evaluator<'_>, trace: &str) -> Result<Vec<Entry>> {
    let (mut reader, mut entries) = (TraceReader::default(), Vec::new());
    for line in trace.split(['\n', '\r']) {
        eval.budget.tick()?;
        entries.extend(Stamped::read(line)?.map(|line| reader.entry(eval, &line)).transpose()?);
    }
    Ok(entries)
}

fn read_action(eval: &mut Evaluator<'_>, text: &str) -> Result<Action> {
    if text == "@done" {
        return Ok(Action::Done);
    }
    match eval.read_event(text)? {
        Reading::Event(event) => Ok(Action::Event(event)),
        Reading::Misfit(channel, fault) if eval.program.tag(channel).direction == Some(Direction::Output) => {
            Ok(Action::Misfit(Box::new(Misfit { channel, text: text.to_owned(), fault })))
        }
        Reading::Misfit(_, fault) | Reading::Foreign(fault) => Err(Halt::error(fault)),
    }
}

fn refused(eval: &mut Evaluator<'_>, text: &str, start: Time) -> Result<Fact> {
    let (set, until) = match text
        .rsplit_once("until")
        .filter(|(set, end)| set.ends_with([' ', '\t', '}']) && !end.contains(['}', '"']))
    {
        Some((set, end)) => (set.trim_end(), Some(time(end.trim())?)),
        None => (text, None),
    };
    if until.is_some_and(|until| until < start) {
        return Err(Halt::error("this refusal ends before it starts"));
    }
    let (set, done) = match set.strip_suffix("@done}") {
        Some(events) => (format!("{}}}", events.trim_end().trim_end_matches(',')), Some(Action::Done)),
        None if set.starts_with('{') => (set.to_owned(), None),
        None => (format!("{{{set}}}"), None),
    };
    let events = eval
        .read_events(&set)
        .ok_or_else(|| Halt::error(format!("`{}` is not a set of the model's events", excerpt(&set))))?;
    Ok(Fact::Refused { actions: events.into_iter().map(Action::Event).chain(done).collect(), until })
}

fn time(text: &str) -> Result<Time> {
    Time::parse(text).or_else(|| Time::parse_duration(text)).ok_or_else(|| {
        Halt::error(format!(
            "`{}` is not a time; a line starts with seconds, such as `1.5` or `7/2`, and a space",
            excerpt(text)
        ))
    })
}

/// The line without its comment and its outer white space. A `--` inside quotes is no comment.
pub fn strip_comment(line: &str) -> &str {
    let bytes = line.as_bytes();
    let (mut at, mut quoted) = (0, false);
    while at < bytes.len() {
        match bytes[at..] {
            [b'\\', ..] if quoted => at += 1,
            [b'\'', b'"', b'\'', ..] if !quoted => at += 2,
            [b'"', ..] => quoted = !quoted,
            [b'-', b'-', ..] if !quoted => return line[..at].trim(),
            _ => {}
        }
        at += 1;
    }
    line.trim()
}

pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
