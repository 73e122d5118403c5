//! Frames over TCP connections, or over a program's standard streams.

use super::Raw;
use super::file::{Frames, Input, Transport};
use super::frames::Framer;
use super::message::{Place, render};
use super::rules::{Fields, Mapping, OutputRule};
use super::server::{Server, connect};
use crate::adapter::Message;
use crate::adapter::inbox::Inbox;
use crate::halt::{Halt, Result, excerpt};
use crate::trace::Datum;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::ChildStdout;
use std::time::Duration;

struct Stream {
    /// Its name's place among the names.
    connection: u32,
    socket: Option<TcpStream>,
    /// The tester has closed its side. What was on its way is still read.
    is_closing: bool,
    framer: Framer,
}

pub struct Streams {
    names: IndexSet<String>,
    open: FxHashMap<u32, Stream>,
    opened: u32,
    patience: Duration,
}

impl Streams {
    pub fn new(patience: Duration) -> Streams {
        Streams { names: IndexSet::new(), open: FxHashMap::default(), opened: 0, patience }
    }

    pub fn clear(&mut self) {
        self.names.clear();
        self.open
            .drain()
            .filter_map(|stream| stream.1.socket)
            .for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    pub fn awaits_greeting(&self) -> bool {
        self.open.values().any(|stream| stream.framer.awaits_greeting)
    }

    pub fn attach(&mut self, mapping: &Mapping<'_>, inbox: &Inbox<Raw>, stdout: ChildStdout) {
        let connection = self.number(String::new());
        self.add(inbox, connection, stdout, None).framer.awaits_greeting = mapping.ready.is_some();
    }

    /// Where the model says nothing of connections, one is open from the start.
    pub fn begin(&mut self, mapping: &Mapping<'_>, inbox: &Inbox<Raw>) -> Result<()> {
        if mapping.inputs.iter().all(|(_, rule)| !rule.connect && rule.connection.is_none()) {
            let connection = self.number(String::new());
            self.dial(mapping, inbox, connection)?
                .map_err(|error| Halt::error(format!("cannot connect: {error}")))?;
        }
        Ok(())
    }

    fn number(&mut self, name: String) -> u32 {
        self.names.insert_full(name).0 as u32
    }

    fn dial(
        &mut self,
        mapping: &Mapping<'_>,
        inbox: &Inbox<Raw>,
        connection: u32,
    ) -> Result<std::io::Result<()>> {
        Ok(connect(&mapping.address()?, self.patience).and_then(|socket| {
            socket.set_nodelay(true)?;
            socket.set_write_timeout(Some(self.patience))?;
            self.add(inbox, connection, socket.try_clone()?, Some(socket));
            Ok(())
        }))
    }

    fn add(
        &mut self,
        inbox: &Inbox<Raw>,
        connection: u32,
        mut source: impl Read + Send + 'static,
        socket: Option<TcpStream>,
    ) -> &mut Stream {
        self.opened += 1;
        let (stream, mut chunk) = (self.opened, [0; 8192]);
        inbox.feed(move || {
            Ok(match source.read(&mut chunk) {
                Ok(count @ 1..) => (Raw::Bytes(stream, chunk[..count].to_vec()), true),
                Err(error) if error.kind() == ErrorKind::Interrupted => {
                    (Raw::Bytes(stream, Vec::new()), true)
                }
                _ => (Raw::Closed(stream), false),
            })
        });
        let framer = Framer::new(self.names[connection as usize].clone());
        self.open.entry(stream).or_insert(Stream { connection, socket, is_closing: false, framer })
    }

    fn current(&mut self, connection: u32) -> Option<&mut Stream> {
        self.open.values_mut().find(|stream| stream.connection == connection && !stream.is_closing)
    }

    /// Returns the connection, and false if there was none to be had.
    pub fn send(
        &mut self,
        mapping: &Mapping<'_>,
        inbox: &Inbox<Raw>,
        server: &mut Server,
        rule: &Input,
        fields: &Fields,
    ) -> Result<(u32, bool)> {
        let scope = mapping.scope(fields);
        let frame = rule
            .send
            .as_ref()
            .map(|text| frame(mapping, render(text.get_ref(), scope, mapping.frame_place())?))
            .transpose()?;
        let connection = self.number(
            rule.connection
                .as_ref()
                .map_or(Ok(String::new()), |name| render(name.get_ref(), scope, Place::Plain))?,
        );
        if mapping.transport == Transport::Stdio {
            return server.write(&frame.unwrap_or_default()).map(|()| (connection, true));
        }
        if rule.connect {
            self.close(connection);
        }
        let may_dial = rule.connect || mapping.inputs.iter().all(|input| !input.1.connect);
        if self.current(connection).is_none()
            && (!may_dial || self.dial(mapping, inbox, connection)?.is_err())
        {
            return Ok((connection, false));
        }
        let socket = self.current(connection).and_then(|stream| stream.socket.as_mut());
        // Any other failure shows as the end of the stream.
        if let Some(Err(error)) = socket.zip(frame).map(|(socket, frame)| socket.write_all(&frame))
            && matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
        {
            return Err(Halt::error(format!("the system has not read its input for {:?}", self.patience)));
        }
        if rule.close {
            self.close(connection);
        }
        Ok((connection, true))
    }

    fn close(&mut self, connection: u32) {
        if let Some(stream) = self.current(connection) {
            stream.is_closing = true;
            stream.socket.iter().for_each(|socket| drop(socket.shutdown(Shutdown::Write)));
        }
    }

    pub fn read(&mut self, mapping: &Mapping<'_>, stream: u32, bytes: &[u8]) -> Result<(u32, Vec<Message>)> {
        let Some(Stream { connection, framer, .. }) = self.open.get_mut(&stream) else {
            return Ok((0, Vec::new()));
        };
        Ok((*connection, events(mapping, &self.names[*connection as usize], framer.take(mapping, bytes)?)?))
    }

    pub fn ended(&mut self, mapping: &Mapping<'_>, stream: u32) -> Result<(u32, Vec<Message>)> {
        let Some(Stream { connection, mut framer, is_closing, .. }) = self.open.remove(&stream) else {
            return Ok((0, Vec::new()));
        };
        let (mut frames, rule) = (
            framer.finish(mapping)?,
            mapping.outputs.iter().find(|rule| rule.written.closed && rule.listens_on(&framer.connection)),
        );
        frames.extend(rule.filter(|_| !is_closing).map(|rule| (rule, Vec::new())));
        let mut messages = events(mapping, &self.names[connection as usize], frames)?;
        messages.extend(
            (rule.is_none() && !is_closing).then(|| Message::Exited("closed the connection".to_owned())),
        );
        Ok((connection, messages))
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        self.clear();
    }
}

fn frame(mapping: &Mapping<'_>, text: String) -> Result<Vec<u8>> {
    match mapping.file.frames {
        Frames::Text => Ok((text + mapping.terminator()).into_bytes()),
        Frames::Hex => hex::decode(text.split_whitespace().collect::<String>()).map_err(|error| {
            Halt::error(format!("{}: `{}` is not a hex frame: {error}", mapping.name, excerpt(&text)))
        }),
    }
}

fn events(
    mapping: &Mapping<'_>,
    connection: &str,
    frames: Vec<(&OutputRule, Fields)>,
) -> Result<Vec<Message>> {
    let mut messages = Vec::new();
    for (rule, mut fields) in frames {
        fields.push(("connection".to_owned(), Datum { text: connection.to_owned(), is_string: true }));
        messages.extend(mapping.output(rule, &fields)?.map(Message::Output));
    }
    Ok(messages)
}
