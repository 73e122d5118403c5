//! Keeps the trace of a run in bounded memory.

use crate::eval::Evaluator;
use crate::halt::{Halt, Result};
use crate::trace::{Entry, Fact};
use std::collections::VecDeque;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::rc::Rc;

/// How many entries stay in memory.
const RECENT: usize = 10_000;

enum Line {
    Entry(Entry),
    /// A time and an event.
    Text(Rc<str>, Rc<str>),
}

impl Line {
    /// `text` is room to work in.
    fn write(&self, eval: &Evaluator<'_>, text: &mut String, out: &mut impl Write) -> std::io::Result<()> {
        match self {
            Line::Entry(entry @ Entry { fact: Fact::Action(action), connection: 0, .. })
                if entry.is_exact() =>
            {
                text.clear();
                let _ = write!(text, "{} ", entry.from);
                action.write(eval, text);
                text.push('\n');
                out.write_all(text.as_bytes())
            }
            Line::Entry(entry) => writeln!(out, "{}", entry.show(eval)),
            Line::Text(stamp, event) => {
                [stamp, " ", event, "\n"].iter().try_for_each(|part| out.write_all(part.as_bytes()))
            }
        }
    }

    fn show(&self, eval: &Evaluator<'_>) -> String {
        match self {
            Line::Entry(entry) => entry.show(eval),
            Line::Text(stamp, event) => format!("{stamp} {event}"),
        }
    }
}

pub struct Recorder {
    recent: VecDeque<Line>,
    most_recent: usize,
    /// How many entries came before those.
    earlier: u64,
    /// Whether the earlier ones are kept, in `spool`.
    keeps_all: bool,
    spool: Option<BufWriter<File>>,
    text: String,
}

impl Default for Recorder {
    fn default() -> Recorder {
        Recorder::keeping(RECENT)
    }
}

impl Recorder {
    pub(super) fn keeping(most_recent: usize) -> Recorder {
        let (recent, earlier, keeps_all, spool, text) = Default::default();
        Recorder { recent, most_recent, earlier, keeps_all, spool, text }
    }

    pub(super) fn keeping_all() -> Recorder {
        Recorder { keeps_all: true, ..Recorder::default() }
    }

    pub(super) fn record(&mut self, eval: &Evaluator<'_>, entry: Entry) -> Result<()> {
        self.push(eval, Line::Entry(entry))
    }

    pub(super) fn record_text(
        &mut self,
        eval: &Evaluator<'_>,
        stamp: &Rc<str>,
        event: &Rc<str>,
    ) -> Result<()> {
        self.push(eval, Line::Text(stamp.clone(), event.clone()))
    }

    fn push(&mut self, eval: &Evaluator<'_>, line: Line) -> Result<()> {
        if self.recent.len() == self.most_recent
            && let Some(oldest) = self.recent.pop_front()
        {
            self.earlier += 1;
            if self.keeps_all {
                self.spool_line(eval, &oldest).map_err(|error| {
                    Halt::error(format!("cannot keep the trace in a temporary file: {error}"))
                })?;
            }
        }
        self.recent.push_back(line);
        Ok(())
    }

    fn spool_line(&mut self, eval: &Evaluator<'_>, line: &Line) -> std::io::Result<()> {
        let spool = match &mut self.spool {
            Some(spool) => spool,
            none => none.insert(BufWriter::with_capacity(1 << 16, tempfile::tempfile()?)),
        };
        line.write(eval, &mut self.text, spool)
    }

    pub(super) fn count(&self) -> u64 {
        self.earlier + self.recent.len() as u64
    }

    /// The last `most` lines, and how many come before them.
    pub fn tail(&self, eval: &Evaluator<'_>, most: usize) -> (u64, Vec<String>) {
        let skipped = self.recent.len().saturating_sub(most);
        (
            self.earlier + skipped as u64,
            self.recent.iter().skip(skipped).map(|entry| entry.show(eval)).collect(),
        )
    }

    pub fn text(&mut self, eval: &Evaluator<'_>) -> Result<String> {
        let mut text = Vec::new();
        self.write(eval, &mut text)
            .map_err(|error| Halt::error(format!("cannot read the trace back: {error}")))?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    pub fn write(&mut self, eval: &Evaluator<'_>, out: &mut impl Write) -> std::io::Result<()> {
        if let Some(spool) = &mut self.spool {
            spool.rewind()?;
            std::io::copy(spool.get_mut(), out)?;
        }
        self.recent.iter().try_for_each(|line| line.write(eval, &mut self.text, out))
    }
}
