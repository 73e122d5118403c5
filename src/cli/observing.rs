//! The arguments that say how a running system, or its log, is observed.

use super::arguments::duration;
use crate::halt::Problem;
use crate::online::{Channels, Table, TableKind};
use crate::time::Time;
use crate::trace::EventTemplate;
use clap::{Args, ValueEnum};
use std::path::Path;

#[derive(Args)]
pub struct Observing {
    /// The longest that a message may be on its way; repeat it as CHANNEL=D for single channels
    /// [default: 20ms on a real clock, 0 in a log]
    #[arg(long, value_name = "D", value_parser = latency, value_delimiter = ',')]
    latency: Vec<(Option<String>, Time)>,
    /// Pass over the events of these channels
    #[arg(long, value_name = "CHANNELS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Pass over the events of every channel that the specification does not mention
    #[arg(long)]
    ignore_others: bool,
}

impl Observing {
    pub fn latency(&self) -> Option<Time> {
        self.latency.iter().rfind(|latency| latency.0.is_none()).map(|latency| latency.1)
    }

    pub fn channels(&self) -> Channels {
        Channels {
            latencies: self
                .latency
                .iter()
                .filter_map(|(name, latency)| Some((name.clone()?, *latency)))
                .collect(),
            ignored: self.ignore.iter().map(|name| name.trim().to_owned()).collect(),
            ignores_others: self.ignore_others,
        }
    }
}

#[derive(Args)]
pub struct Erasing {
    /// Judge the order of events and not their times
    #[arg(long)]
    untimed: bool,
    /// With --untimed: the silence after which a channel without `within` is quiescent
    #[arg(long, value_name = "D", value_parser = duration, default_value = "1s", requires = "untimed")]
    quiescence: Time,
}

impl Erasing {
    pub fn quiescence(&self) -> Option<Time> {
        self.untimed.then_some(self.quiescence)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Trace,
    #[value(alias = "tsv")]
    Csv,
    #[value(aliases = ["ndjson", "json"])]
    Jsonl,
}

#[derive(Args)]
pub struct Layout {
    /// [default: by the file's ending, or else trace]
    #[arg(long, value_enum, value_name = "FORMAT", ignore_case = true)]
    log_format: Option<LogFormat>,
    /// The column of the times [default: time]
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// What a time that is a bare number counts: s, ms, us or ns [default: s]
    #[arg(long, value_name = "UNIT", value_parser = |name: &str| Time::unit(name).ok_or("expected s, ms, us or ns"))]
    time_unit: Option<Time>,
    /// The column of the events, or an event with columns in braces, such as '{kind}.{id}' [default: event]
    #[arg(long, value_name = "COLUMN", value_parser = event)]
    event: Option<EventTemplate>,
    /// Judge the rows of each value of this column apart
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// Pass over all that comes before this event
    #[arg(long, value_name = "EVENT")]
    pub start_at: Option<String>,
}

impl Layout {
    /// `None` for a trace.
    pub fn table(&self, log: &Path) -> Result<Option<Table>, Problem> {
        let by_ending = || LogFormat::from_str(log.extension()?.to_str()?, true).ok();
        let kind = match self.log_format.or_else(by_ending) {
            Some(LogFormat::Csv) => TableKind::Csv,
            Some(LogFormat::Jsonl) => TableKind::JsonLines,
            _ if self.time.is_some()
                || self.time_unit.is_some()
                || self.event.is_some()
                || self.key.is_some() =>
            {
                return Err(Problem::new("a trace has no columns")
                    .help("say what the log is with --log-format csv or jsonl"));
            }
            _ => return Ok(None),
        };
        Ok(Some(Table {
            kind,
            time: self.time.clone().unwrap_or_else(|| "time".to_owned()),
            unit: self.time_unit.unwrap_or(Time::ONE),
            event: self.event.clone().map_or_else(|| event("event").map_err(Problem::new), Ok)?,
            key: self.key.clone(),
        }))
    }
}

fn latency(text: &str) -> Result<(Option<String>, Time), &'static str> {
    let (channel, latency) = text
        .split_once('=')
        .map_or((None, text), |(channel, latency)| (Some(channel.trim().to_owned()), latency));
    Ok((channel, duration(latency)?))
}

fn event(text: &str) -> Result<EventTemplate, String> {
    EventTemplate::parse(&if text.contains('{') { text.to_owned() } else { format!("{{{text}}}") })
}
