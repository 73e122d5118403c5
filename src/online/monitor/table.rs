//! Logs in CSV and JSON Lines, whose columns give a time, an event and perhaps a key.

use super::instances::{Instances, Row};
use super::lines::{Lines, unreadable};
use crate::halt::{Halt, Problem, Result, excerpt};
use crate::time::Time;
use crate::trace::{EventTemplate, Stamped};
use crate::verdict::Verdict;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::io::{BufRead, Read};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header may stand.
const MOST_TITLE_LINES: usize = 20;
/// A stamp of this many seconds, about three years, is a date. Later ones than the last are a slip.
const DATES: std::ops::Range<i64> = 100_000_000..10_000_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum TableKind {
    Csv,
    JsonLines,
}

pub struct Table {
    pub kind: TableKind,
    pub time: String,
    /// Of a time that is a bare number.
    pub unit: Time,
    pub event: EventTemplate,
    pub key: Option<String>,
}

struct Feeder<'f, 'm, 'p> {
    table: &'f Table,
    instances: &'f mut Instances<'m, 'p>,
    /// The stamp that is time 0.
    origin: Option<Time>,
    event: String,
    rows: Vec<Row>,
}

impl Table {
    pub(super) fn read(&self, log: Lines<impl Read>, instances: &mut Instances<'_, '_>) -> Result<()> {
        let mut feeder =
            Feeder { table: self, instances, origin: None, event: String::new(), rows: Vec::new() };
        match self.kind {
            TableKind::Csv => feeder.csv(log),
            TableKind::JsonLines => feeder.json_lines(log),
        }
    }

    /// The time, the key if there is one, and then the holes of the event.
    fn columns(&self) -> Vec<&str> {
        [self.time.as_str()].into_iter().chain(self.key.as_deref()).chain(self.event.holes()).collect()
    }

    fn stamp(&self, text: &str) -> Result<Time> {
        let number = Time::parse_nanos(text).or_else(|| Time::parse_nanos(&text.replacen(',', ".", 1)));
        if let Some(number) = number {
            let seconds = if self.unit == Time::ONE { number } else { number.times(self.unit)? };
            return match seconds < Time::whole(DATES.end) {
                true => Ok(seconds),
                false => Err(Problem::new(format!("the time `{text}` is centuries away"))
                    .help("say what it counts with --time-unit ms, us or ns")
                    .into()),
            };
        }
        let civil = |_| {
            text.parse::<jiff::civil::DateTime>().and_then(|civil| jiff::tz::Offset::UTC.to_timestamp(civil))
        };
        let nanos = text
            .parse::<jiff::Timestamp>()
            .or_else(civil)
            .ok()
            .and_then(|stamp| stamp.as_nanosecond().try_into().ok());
        nanos.map(Time::from_nanos).or_else(|| Time::parse_duration(text)).ok_or_else(|| {
            let problem = Problem::new(format!("`{}` is not a time", excerpt(text)));
            problem
                .help("a time is a number, or a date with the year first, such as 2025-12-31T23:59:59.5Z")
                .into()
        })
    }
}

impl Feeder<'_, '_, '_> {
    /// `cell` gives the value of the column at a place in [`Table::columns`], unless it is empty.
    fn row<'c>(&mut self, mut cell: impl FnMut(usize) -> Option<Cow<'c, str>>) -> Result<()> {
        let table = self.table;
        let missing = |name: &str, option| {
            Halt::from(
                Problem::new(format!("this row has no `{name}`")).help(format!("{option} names the column")),
            )
        };
        let stamp = table.stamp(&cell(0).ok_or_else(|| missing(&table.time, "--time"))?)?;
        let origin =
            *self.origin.get_or_insert(if stamp < Time::whole(DATES.start) { Time::ZERO } else { stamp });
        let (time, mut place) = (stamp.minus(origin)?, usize::from(table.key.is_some()));
        let first = place + 1;
        table.event.fill(self.instances.program(), &mut self.event, |name| {
            place += 1;
            let value = cell(place);
            if value.is_none() && place == first && table.event.channel().is_none() {
                Err(missing(name, "--event"))
            } else {
                Ok(value)
            }
        })?;
        let key = table.key.as_ref().and_then(|_| cell(1));
        let line = Stamped { from: time, to: time, connection: 0, text: &self.event };
        self.rows.extend(self.instances.admit(&line, key.as_deref().unwrap_or(""))?);
        match &table.key {
            Some(name) if key.is_none() && !self.rows.is_empty() => Err(missing(name, "--key")),
            _ => self.instances.judge(&mut self.rows, 0),
        }
    }

    fn csv(&mut self, mut log: Lines<impl Read>) -> Result<()> {
        let Some((separator, header)) = self.header(&mut log)? else { return Ok(()) };
        let place = |name: &&str| {
            column(&header, name).ok_or_else(|| {
                Halt::error(format!("there is no column `{name}` among {}", excerpt(&header.join(", "))))
            })
        };
        let (places, above) =
            (self.table.columns().iter().map(place).collect::<Result<Vec<_>>>()?, self.instances.line);
        let (mut reader, mut record) = (csv_reader(separator, log), csv::ByteRecord::new());
        let mut is_unclosed = false;
        while self.instances.verdict() == Verdict::Pass
            && reader.read_byte_record(&mut record).map_err(unreadable)?
        {
            let inner_lines = record.as_slice().iter().filter(|&&byte| byte == b'\n').count();
            // The reader takes a quote that is never closed for one that runs to the end of the file.
            is_unclosed = reader.get_ref().has_ended;
            self.instances.line =
                above + reader.position().line() as usize - 1 - inner_lines + usize::from(is_unclosed);
            if record.iter().skip(header.len()).any(|cell| !cell.trim_ascii().is_empty()) {
                return Err(Halt::error(format!(
                    "this row has {} cells, and the header has {}",
                    record.len(),
                    header.len()
                )));
            }
            if !record.as_slice().trim_ascii().is_empty() {
                self.row(|index| {
                    record
                        .get(places[index])
                        .map(<[u8]>::trim_ascii)
                        .filter(|cell| !cell.is_empty())
                        .map(String::from_utf8_lossy)
                })?;
            }
        }
        if is_unclosed && self.instances.verdict() == Verdict::Pass {
            Err(Halt::error("a quote in this row is never closed"))
        } else {
            Ok(())
        }
    }

    /// The first line that has the time column, and the separator that shows it.
    fn header(&mut self, log: &mut Lines<impl Read>) -> Result<Option<(u8, Vec<String>)>> {
        let mut first = None;
        while self.instances.line < MOST_TITLE_LINES || first.is_none() {
            let mut line = Vec::new();
            if log.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
                break;
            }
            self.instances.line += 1;
            let splits = SEPARATORS.into_iter().filter_map(|separator| {
                let cells = csv_reader(separator, &line[..]).into_byte_records().next()?.ok()?;
                Some((
                    separator,
                    cells
                        .iter()
                        .map(|cell| String::from_utf8_lossy(cell).trim().to_owned())
                        .collect::<Vec<_>>(),
                ))
            });
            if let Some(found) = splits
                .filter(|split| column(&split.1, &self.table.time).is_some())
                .max_by_key(|split| split.1.len())
            {
                return Ok(Some(found));
            }
            first = first.or((!line.trim_ascii().is_empty()).then_some((self.instances.line, line)));
        }
        let Some((number, line)) = first else { return Ok(None) };
        self.instances.line = number;
        let problem = Problem::new(format!(
            "there is no column `{}` in `{}`",
            self.table.time,
            excerpt(String::from_utf8_lossy(&line).trim())
        ));
        Err(problem.help("the log needs a header, and --time names the column of the times").into())
    }

    fn json_lines(&mut self, mut log: Lines<impl Read>) -> Result<()> {
        let (names, mut number) = (self.table.columns(), 0);
        while let Some(batch) = log.batch()? {
            let mut cells = Vec::new();
            for line in batch.lines() {
                number += 1;
                self.instances.line = number;
                if line.trim().is_empty() {
                    continue;
                }
                cells.clear();
                cells.resize(names.len(), None);
                let mut reader = serde_json::Deserializer::from_str(line);
                let read = reader
                    .deserialize_map(Picker { names: &names, cells: &mut cells })
                    .and_then(|()| reader.end());
                read.map_err(|error| {
                    Halt::error(format!("this line is not one JSON object; see column {}", error.column()))
                })?;
                self.row(|index| cells[index].and_then(json_cell))?;
                if self.instances.verdict() != Verdict::Pass {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

fn csv_reader<R: Read>(separator: u8, source: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source)
}

fn column(header: &[String], name: &str) -> Option<usize> {
    header
        .iter()
        .position(|cell| cell == name)
        .or_else(|| header.iter().position(|cell| cell.to_lowercase() == name.to_lowercase()))
}

/// Borrows from the line, unless it has escapes.
#[derive(Deserialize)]
struct JsonText<'j>(#[serde(borrow)] Cow<'j, str>);

/// Numbers stay text, so that no digit of a time is lost.
fn json_cell(value: &RawValue) -> Option<Cow<'_, str>> {
    match value.get() {
        "null" | "\"\"" => None,
        text if text.starts_with('"') => serde_json::from_str(text).ok().map(|text: JsonText<'_>| text.0),
        text => Some(text.into()),
    }
}

/// Finds the members that have the given names. `a.b` may also be the member `b` of the object `a`.
struct Picker<'n, 'j> {
    names: &'n [&'n str],
    cells: &'n mut [Option<&'j RawValue>],
}

impl<'j> Visitor<'j> for Picker<'_, 'j> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'j>>(self, mut members: M) -> Result<(), M::Error> {
        while let Some((JsonText(key), value)) = members.next_entry::<JsonText<'j>, &RawValue>()? {
            for (name, cell) in self.names.iter().zip(&mut *self.cells) {
                match name.strip_prefix(&*key).map(|rest| (rest, rest.strip_prefix('.'))) {
                    Some(("", _)) => *cell = Some(value),
                    Some((_, Some(inner))) if value.get().starts_with('{') => {
                        let picker = Picker { names: &[inner], cells: std::slice::from_mut(cell) };
                        value.deserialize_map(picker).map_err(serde::de::Error::custom)?;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
