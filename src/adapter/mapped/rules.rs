//! An adapter file, checked against the model.

use super::file::{File, Frames, Input, Output, Text, Transport};
use super::frames::Pattern;
use super::message::{Place, Scope, holes, lookup, render};
use crate::halt::{Halt, Problem, Result, excerpt, nearest};
use crate::syntax::{Direction, read_text};
use crate::trace::{Datum, EventTemplate};
use crate::typing::Program;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(super) type Fields = Vec<(String, Datum)>;

pub(super) struct OutputRule {
    /// Without one, what matches is passed over.
    event: Option<EventTemplate>,
    pub pattern: Option<Pattern>,
    pub written: Output,
}

impl OutputRule {
    pub fn listens_on(&self, connection: &str) -> bool {
        self.written.connection.as_ref().is_none_or(|own| own == connection)
    }
}

pub struct Mapping<'p> {
    program: &'p Program,
    pub(super) name: String,
    /// Commands run here.
    pub(super) folder: PathBuf,
    pub(super) transport: Transport,
    /// Without its rules.
    pub(super) file: File,
    pub(super) variables: Fields,
    pub(super) ready: Option<Pattern>,
    pub(super) inputs: Vec<(EventTemplate, Input)>,
    pub(super) outputs: Vec<OutputRule>,
}

/// A place in the file, and what is wrong there.
type Fault = (Range<usize>, String);

impl<'p> Mapping<'p> {
    /// `settings` give variables other values.
    pub fn read(path: &Path, settings: &[(String, String)], program: &'p Program) -> Result<Mapping<'p>> {
        let text = read_text(path)?;
        let parsed = toml::from_str(&text)
            .map_err(|error: toml::de::Error| (error.span().unwrap_or(0..0), error.message().to_owned()));
        let mut mapping =
            parsed.and_then(|file| Mapping::new(path, file, program)).map_err(|(span, message)| {
                let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
                Problem::new(format!("{}:{line}: {message}", path.display()))
            })?;
        for (name, value) in settings {
            if !mapping.file.variables.contains_key(name) {
                return Err(Halt::error(format!(
                    "--set names `{name}`, which is not among the [variables] of {}",
                    mapping.name
                )));
            }
            mapping.set(name, value.clone());
        }
        Ok(mapping)
    }

    fn new(path: &Path, mut file: File, program: &'p Program) -> Result<Mapping<'p>, Fault> {
        let variable = |(name, value): (&String, &serde_json::Value)| {
            (
                name.clone(),
                Datum {
                    text: value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                    is_string: value.is_string(),
                },
            )
        };
        let provided = ["port", "folder"]
            .map(|name| (name.to_owned(), Datum { text: String::new(), is_string: name == "folder" }));
        let (inputs, outputs) = (std::mem::take(&mut file.input), std::mem::take(&mut file.output));
        let mut mapping = Mapping {
            program,
            name: path.display().to_string(),
            folder: Path::new(".").join(path.parent().unwrap_or(Path::new(""))),
            transport: file.transport,
            variables: file.variables.iter().map(variable).chain(provided).collect(),
            ready: file.ready.as_ref().map(|ready| pattern(ready, Pattern::anywhere)).transpose()?,
            file,
            inputs: Vec::new(),
            outputs: Vec::new(),
        };
        mapping.check_server()?;
        mapping.inputs =
            inputs.into_iter().map(|input| mapping.input_rule(input)).collect::<Result<_, _>>()?;
        mapping.outputs = outputs
            .into_iter()
            .map(|output| mapping.output_rule(output.span(), output.into_inner()))
            .collect::<Result<_, _>>()?;
        Ok(mapping)
    }

    fn check_server(&self) -> Result<(), Fault> {
        let (file, is_stdio) = (&self.file, self.transport == Transport::Stdio);
        require(
            !is_stdio || (!file.start.is_empty() && file.address.is_none() && file.reset.is_none()),
            0..0,
            "the transport `stdio` needs `start`, and takes no `address` or `reset`",
        )?;
        require(
            is_stdio || (file.address.is_some() && file.ready.is_none()),
            0..0,
            "this transport needs an `address`, and takes no `ready`",
        )?;
        require(file.ready.is_none() || file.frames == Frames::Text, 0..0, "`ready` needs text frames")?;
        if let Some(terminator) = &file.terminator {
            require(!terminator.get_ref().is_empty(), terminator.span(), "the terminator is empty")?;
        }
        for name in file.files.keys() {
            require(
                Path::new(name.get_ref()).file_name() == Some(name.get_ref().as_ref()),
                name.span(),
                "this is not a plain file name",
            )?;
        }
        let mut texts = file
            .address
            .iter()
            .chain(&file.start)
            .chain(file.reset.iter().flatten())
            .chain(file.files.values());
        texts.try_for_each(|text| self.check_holes(text.get_ref(), text.span(), &[], Place::Plain))
    }

    fn input_rule(&self, input: Input) -> Result<(EventTemplate, Input), Fault> {
        let (event, span) = (self.event(&input.event, Direction::Input)?, input.event.span());
        let is_request = input.path.is_some()
            || input.method.is_some()
            || input.json.is_some()
            || !input.headers.is_empty();
        let is_networked = input.connect || input.close || input.connection.is_some();
        let (fits, needs) = match self.transport {
            Transport::Http => (
                !is_networked
                    && input.send.is_none()
                    && input.path.as_ref().is_some_and(|path| path.get_ref().starts_with('/')),
                "over HTTP an input has a `path` that starts with /, and may have `method`, `headers` and `json`",
            ),
            Transport::Tcp => (
                !is_request && (input.send.is_some() || input.connect || input.close),
                "over TCP an input has `send`, `connect` or `close`, and may have `connection`",
            ),
            Transport::Stdio => (
                !is_request && !is_networked && input.send.is_some(),
                "on standard streams an input has `event` and `send`",
            ),
        };
        require(fits, span, needs)?;
        let fields: Vec<&str> = event.holes().collect();
        for text in [&input.connection, &input.path].into_iter().flatten().chain(input.headers.values()) {
            self.check_holes(text.get_ref(), text.span(), &fields, Place::Plain)?;
        }
        input.send.iter().try_for_each(|text| {
            self.check_holes(text.get_ref(), text.span(), &fields, self.frame_place())
        })?;
        input.json.iter().try_for_each(|json| {
            self.check_holes(&json.get_ref().to_string(), json.span(), &fields, Place::Plain)
        })?;
        Ok((event, input))
    }

    fn output_rule(&self, span: Range<usize>, written: Output) -> Result<OutputRule, Fault> {
        let is_http = self.transport == Transport::Http;
        let is_response = written.status.is_some()
            || written.answers.is_some()
            || !written.json.is_empty()
            || !written.headers.is_empty();
        require(
            is_http || (!is_response && written.pattern.is_some() != written.closed),
            span.clone(),
            "on a stream an output has either `match` or `closed`, and may have `event`",
        )?;
        require(
            self.transport == Transport::Tcp || written.connection.is_none(),
            span,
            "only TCP has connections",
        )?;
        for pointer in written.json.values() {
            require(
                pointer.get_ref().is_empty() || pointer.get_ref().starts_with('/'),
                pointer.span(),
                "this is no JSON pointer, such as \"/user/id\"",
            )?;
        }
        if let Some(channel) = &written.answers {
            let is_known = self.inputs.iter().any(|input| input.0.channel() == Some(channel.get_ref()));
            require(is_known, channel.span(), "no [[input]] has this channel")?;
        }
        let kind = match self.file.frames {
            _ if is_http => Pattern::anywhere,
            Frames::Text => Pattern::line,
            Frames::Hex => Pattern::hex,
        };
        let pattern = written.pattern.as_ref().map(|text| pattern(text, kind)).transpose()?;
        let event = written.event.as_ref().map(|text| self.event(text, Direction::Output)).transpose()?;
        let mut names: Vec<&str> = pattern.iter().flat_map(Pattern::names).collect();
        names.extend(written.json.keys().chain(written.headers.keys()).map(String::as_str));
        names.extend(self.inputs.iter().filter(|_| is_http).flat_map(|input| input.0.holes()));
        names.push(if is_http { "status" } else { "connection" });
        for (hole, text) in event.iter().flat_map(EventTemplate::holes).zip(written.event.iter().cycle()) {
            let (name, form) = hole.split_once(':').map_or((hole, None), |(name, form)| (name, Some(form)));
            self.check_hole(name, form, &names, &["hex", "text"])
                .map_err(|message| (text.span(), message))?;
        }
        Ok(OutputRule { event, pattern, written })
    }

    fn event(&self, text: &Text, direction: Direction) -> Result<EventTemplate, Fault> {
        let event = EventTemplate::parse(text.get_ref()).map_err(|message| (text.span(), message))?;
        if let Some(name) = event.channel().filter(|&name| name != "@done") {
            // An output that the model lacks may be meant for --ignore.
            let declared = self.program.tag_named(name).map(|tag| self.program.tag(tag).direction);
            let fits = declared.map_or(direction == Direction::Output, |declared| {
                declared.is_none_or(|declared| declared == direction)
            });
            let kind = if direction == Direction::Input { "input" } else { "output" };
            require(
                fits,
                text.span(),
                &format!("`{}` is not an {kind} channel of the model", excerpt(name)),
            )?;
        }
        Ok(event)
    }

    fn check_holes(
        &self,
        text: &str,
        span: Range<usize>,
        fields: &[&str],
        place: Place<'_>,
    ) -> Result<(), Fault> {
        holes(text)
            .try_for_each(|(name, form)| self.check_hole(name, form, fields, place.forms()))
            .map_err(|message| (span, message))
    }

    fn check_hole(
        &self,
        name: &str,
        form: Option<&str>,
        fields: &[&str],
        forms: &[&str],
    ) -> Result<(), String> {
        let known =
            || fields.iter().copied().chain(self.variables.iter().map(|variable| variable.0.as_str()));
        if !known().any(|known| known == name) {
            let advice = crate::halt::suggestion(nearest(name, known()));
            return Err(format!("`{{{name}}}` is neither a field nor a variable{advice}"));
        }
        form.filter(|form| !forms.contains(form))
            .map_or(Ok(()), |form| Err(format!("`:{form}` is not one of {}", forms.join(", "))))
    }

    pub(super) fn set(&mut self, name: &str, text: String) {
        if let Some(variable) = self.variables.iter_mut().find(|variable| variable.0 == name) {
            variable.1.text = text;
        }
    }

    pub(super) fn scope<'s>(&'s self, fields: &'s [(String, Datum)]) -> Scope<'s> {
        [fields, &self.variables]
    }

    /// For text that holds only variables.
    pub(super) fn expand(&self, text: &Text) -> Result<String> {
        render(text.get_ref(), self.scope(&[]), Place::Plain)
    }

    pub(super) fn address(&self) -> Result<String> {
        self.file.address.as_ref().map_or(Ok(String::new()), |address| self.expand(address))
    }

    pub(super) fn terminator(&self) -> &str {
        self.file.terminator.as_ref().map_or("\n", |text| text.get_ref())
    }

    pub(super) fn frame_place(&self) -> Place<'_> {
        if self.file.frames == Frames::Hex { Place::Hex } else { Place::Line(self.terminator()) }
    }

    /// The first rule that fits.
    pub(super) fn input(&self, event: &str) -> Result<(&Input, Fields)> {
        let found = self.inputs.iter().find_map(|(template, rule)| Some((rule, template.bind(event)?)));
        found.ok_or_else(|| Halt::error(format!("{} has no [[input]] for `{}`", self.name, excerpt(event))))
    }

    /// The event that a rule makes of these fields, if it makes one.
    pub(super) fn output(&self, rule: &OutputRule, fields: &[(String, Datum)]) -> Result<Option<String>> {
        let (Some(template), mut event) = (&rule.event, String::new()) else { return Ok(None) };
        template.fill(self.program, &mut event, |hole| {
            let (name, form) = hole.split_once(':').unwrap_or((hole, ""));
            let text = &lookup(self.scope(fields), name)?.text;
            let value = match form {
                "hex" => u64::from_str_radix(text, 16).ok().map(|number| number.to_string()),
                "text" => hex::decode(text).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
                _ => Some(text.clone()),
            };
            value
                .map(|value| Some(value.into()))
                .ok_or_else(|| Halt::error(format!("`{{{hole}}}` cannot read `{}`", excerpt(text))))
        })?;
        Ok(Some(event))
    }

    pub(super) fn unmatched(&self, what: &str) -> Halt {
        let problem = Problem::new(format!("no [[output]] of {} matches {what}", self.name));
        problem.help("an [[output]] without an `event` passes over what it matches").into()
    }
}

fn require(holds: bool, span: Range<usize>, message: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err((span, message.to_owned())) }
}

fn pattern(text: &Text, kind: fn(&str) -> Result<Pattern, String>) -> Result<Pattern, Fault> {
    kind(text.get_ref()).map_err(|message| (text.span(), message))
}
