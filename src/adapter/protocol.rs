//! The lines that an adapter writes.

use crate::halt::{Halt, Problem, Result, excerpt};
use crate::time::Time;
use crate::trace::first_word;

#[derive(Debug, PartialEq)]
pub enum Line<'l> {
    Ready(Ready),
    Accepted,
    Refused(&'l str),
    Idle,
    After(Time, &'l str),
    /// An event, or `@done`.
    Output(&'l str),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ready {
    pub is_virtual: bool,
    pub can_reset: bool,
    pub is_exact: bool,
}

/// `text` has no comment and is not blank.
pub fn parse(text: &str) -> Result<Line<'_>> {
    let (word, rest) = first_word(text);
    Ok(match (word, rest) {
        ("@ok", "") => Line::Accepted,
        ("@idle", "") => Line::Idle,
        ("@refused", _) => Line::Refused(rest),
        ("@error", _) => return Err(Halt::error(format!("the adapter reports an error: {}", excerpt(rest)))),
        ("@ready", _) => {
            let mut ready = Ready::default();
            for word in rest.split_whitespace() {
                *match word {
                    "virtual" => &mut ready.is_virtual,
                    "reset" => &mut ready.can_reset,
                    "exact" => &mut ready.is_exact,
                    _ => {
                        return Err(unexpected(
                            text,
                            "`@ready`, with any of the words `virtual`, `reset` and `exact`",
                        ));
                    }
                } = true;
            }
            Line::Ready(ready)
        }
        ("@after", _) => match (Time::parse_nanos(first_word(rest).0), first_word(rest).1) {
            (Some(delay), event) if !event.is_empty() => Line::After(delay, event),
            _ => return Err(unexpected(text, "`@after SECONDS EVENT`")),
        },
        _ if text == "@done" || !text.starts_with('@') => Line::Output(text),
        _ => return Err(unexpected(text, "a line of the protocol")),
    })
}

pub fn echoed(input: &str) -> Halt {
    Halt::error(format!("the adapter wrote `{input}`, which is an input; does it echo what it reads?"))
}

pub fn unexpected(text: &str, expected: &str) -> Halt {
    let problem =
        Problem::new(format!("the adapter wrote `{}` where the tester expected {expected}", excerpt(text)));
    problem.help("anything that is not part of the protocol belongs on standard error, or after `--`").into()
}
