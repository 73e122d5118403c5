//! Cuts the bytes of a stream into frames, and matches them.

use super::file::Frames;
use super::rules::{Fields, Mapping, OutputRule};
use crate::halt::{Halt, Result, excerpt};
use crate::trace::{Datum, LONGEST_LINE};
use regex::Regex;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::{Anchored, Input};

pub struct Pattern {
    regex: Regex,
    /// Tells whether more bytes could still make a hex frame.
    automaton: Option<Box<DFA>>,
}

impl Pattern {
    pub fn anywhere(text: &str) -> Result<Pattern, String> {
        Ok(Pattern { regex: Regex::new(text).map_err(|error| error.to_string())?, automaton: None })
    }

    pub fn line(text: &str) -> Result<Pattern, String> {
        Pattern::anywhere(text).and_then(|_| Pattern::anywhere(&format!("^(?s:{text})$")))
    }

    pub fn hex(text: &str) -> Result<Pattern, String> {
        let start = format!("^(?xi:{text}\n)");
        let pattern = Pattern::anywhere(text).and_then(|_| Pattern::anywhere(&start))?;
        Ok(Pattern {
            automaton: Some(DFA::new(&start).map_err(|error| error.to_string())?.into()),
            ..pattern
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.regex.capture_names().flatten()
    }

    /// The named groups, and where the match ends.
    pub fn find(&self, text: &str) -> Option<(Fields, usize)> {
        let found = self.regex.captures(text)?;
        let field = |name: &str| {
            (
                name.to_owned(),
                Datum {
                    text: found.name(name).map_or("", |group| group.as_str()).to_owned(),
                    is_string: true,
                },
            )
        };
        Some((self.names().map(field).collect(), found.get_match().end()))
    }

    fn may_start_with(&self, text: &str) -> bool {
        let Some(automaton) = &self.automaton else { return false };
        let mut cache = automaton.create_cache();
        let start = automaton.start_state_forward(&mut cache, &Input::new(text).anchored(Anchored::Yes)).ok();
        let end = start.and_then(|start| {
            text.bytes().try_fold(start, |state, byte| automaton.next_state(&mut cache, state, byte).ok())
        });
        end.is_none_or(|state| !state.is_dead())
    }
}

/// What has been read of a stream, and is no whole frame yet.
pub struct Framer {
    /// The name of its connection.
    pub connection: String,
    rest: Vec<u8>,
    /// Lines are passed over up to the one that matches `ready`.
    pub awaits_greeting: bool,
}

impl Framer {
    pub fn new(connection: String) -> Framer {
        Framer { connection, rest: Vec::new(), awaits_greeting: false }
    }

    pub fn take<'m>(
        &mut self,
        mapping: &'m Mapping<'_>,
        bytes: &[u8],
    ) -> Result<Vec<(&'m OutputRule, Fields)>> {
        self.rest.extend(bytes);
        let (frames, used) = match mapping.file.frames {
            Frames::Text => self.lines(mapping)?,
            Frames::Hex => self.packets(mapping)?,
        };
        self.rest.drain(..used);
        if self.rest.len() > LONGEST_LINE {
            return Err(Halt::error(format!("a frame is longer than {LONGEST_LINE} bytes")));
        }
        Ok(frames)
    }

    /// A last line needs no terminator.
    pub fn finish<'m>(&mut self, mapping: &'m Mapping<'_>) -> Result<Vec<(&'m OutputRule, Fields)>> {
        let is_open_line = mapping.file.frames == Frames::Text && !self.rest.is_empty();
        self.take(mapping, if is_open_line { mapping.terminator().as_bytes() } else { &[] })
    }

    fn lines<'m>(&mut self, mapping: &'m Mapping<'_>) -> Result<(Vec<(&'m OutputRule, Fields)>, usize)> {
        let terminator = if mapping.terminator() == "\r\n" { "\n" } else { mapping.terminator() }.as_bytes();
        let (mut frames, mut used) = (Vec::new(), 0);
        while let Some(length) =
            self.rest[used..].windows(terminator.len()).position(|window| window == terminator)
        {
            let line = String::from_utf8_lossy(&self.rest[used..][..length]);
            let line = line.strip_suffix('\r').unwrap_or(&line);
            used += length + terminator.len();
            if self.awaits_greeting {
                self.awaits_greeting = mapping.ready.as_ref().is_some_and(|ready| ready.find(line).is_none());
                continue;
            }
            match self.patterns(mapping).find_map(|(rule, pattern)| Some((rule, pattern.find(line)?.0))) {
                Some(frame) => frames.push(frame),
                None if line.is_empty() => {}
                None => return Err(mapping.unmatched(&format!("the line `{}`", excerpt(line)))),
            }
        }
        Ok((frames, used))
    }

    fn packets<'m>(&self, mapping: &'m Mapping<'_>) -> Result<(Vec<(&'m OutputRule, Fields)>, usize)> {
        let (digits, mut frames, mut used) = (hex::encode(&self.rest), Vec::new(), 0);
        while used < digits.len() {
            let rest = &digits[used..];
            let mut found =
                self.patterns(mapping).filter_map(|(rule, pattern)| Some((rule, pattern.find(rest)?)));
            match found.find(|(_, (_, length))| *length > 0 && length % 2 == 0) {
                Some((rule, (fields, length))) => {
                    frames.push((rule, fields));
                    used += length;
                }
                None if self.patterns(mapping).any(|(_, pattern)| pattern.may_start_with(rest)) => break,
                None => return Err(mapping.unmatched(&format!("the bytes {}", excerpt(rest)))),
            }
        }
        Ok((frames, used / 2))
    }

    fn patterns<'m>(&self, mapping: &'m Mapping<'_>) -> impl Iterator<Item = (&'m OutputRule, &'m Pattern)> {
        mapping
            .outputs
            .iter()
            .filter(|rule| rule.listens_on(&self.connection))
            .filter_map(|rule| Some((rule, rule.pattern.as_ref()?)))
    }
}
