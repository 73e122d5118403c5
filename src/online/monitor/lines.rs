//! The text of a log, in whole lines as soon as they come.

use crate::halt::{Halt, Result};
use crate::trace::LONGEST_LINE;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use std::borrow::Cow;
use std::io::{BufRead, Error, ErrorKind, Read};

const CHUNK: usize = 1 << 16;
/// A read that the decoder has shortened by this many bytes still counts as full.
const LONGEST_MARK: usize = 4;

/// Every line ends in `\n`, whatever the file has.
pub struct Lines<R> {
    source: DecodeReaderBytes<R, Vec<u8>>,
    chunk: Vec<u8>,
    text: Vec<u8>,
    /// `text[start..end]` is whole lines that have not been handed out.
    start: usize,
    end: usize,
    after_return: bool,
    /// The last read filled its room, so more is probably there already.
    pub has_more: bool,
    /// A reader has asked for more than there is.
    pub has_ended: bool,
}

pub fn unreadable(error: impl std::fmt::Display) -> Halt {
    Halt::error(format!("cannot read on: {error}"))
}

impl<R: Read> Lines<R> {
    pub fn new(source: R) -> Lines<R> {
        let source = DecodeReaderBytesBuilder::new().strip_bom(true).build(source);
        Lines {
            source,
            chunk: vec![0; CHUNK],
            text: Vec::new(),
            start: 0,
            end: 0,
            after_return: false,
            has_more: false,
            has_ended: false,
        }
    }

    /// `None` at the end of the log.
    pub fn batch(&mut self) -> Result<Option<Cow<'_, str>>> {
        self.fill_buf().map_err(unreadable)?;
        let lines = &self.text[std::mem::replace(&mut self.start, self.end)..self.end];
        Ok((!lines.is_empty()).then(|| String::from_utf8_lossy(lines)))
    }
}

impl<R: Read> BufRead for Lines<R> {
    fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
        while self.start == self.end {
            self.text.drain(..self.end);
            (self.start, self.end) = (0, 0);
            if self.text.len() > LONGEST_LINE {
                return Err(Error::other(format!("this line is longer than {LONGEST_LINE} bytes")));
            }
            let chunk = match self.source.read(&mut self.chunk) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Ok(0) if self.text.is_empty() => {
                    (self.has_more, self.has_ended) = (false, true);
                    break;
                }
                Ok(0) => b"\n".as_slice(),
                read => &self.chunk[..read?],
            };
            self.has_more = chunk.len() + LONGEST_MARK >= CHUNK;
            for piece in chunk.split_inclusive(|&byte| byte == b'\r') {
                let rest = piece.strip_prefix(b"\n").filter(|_| self.after_return).unwrap_or(piece);
                self.after_return = rest.ends_with(b"\r");
                self.text.extend_from_slice(&rest[..rest.len() - usize::from(self.after_return)]);
                self.text.extend(self.after_return.then_some(b'\n'));
            }
            self.end = self.text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        }
        Ok(&self.text[self.start..self.end])
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        self.fill_buf()?.read(out).inspect(|&count| self.consume(count))
    }
}
