//! Judges a log as it is read.

mod instances;
mod lines;
mod table;

pub use table::{Table, TableKind};

use super::{Channels, Review, Run};
use crate::halt::{Halt, Result};
use crate::machine::Machine;
use crate::syntax::{ExprId, TimedRelation};
use crate::time::Time;
use crate::trace::Stamped;
use crate::verdict::Verdict;
use instances::{Instances, Row};
use lines::Lines;
use std::io::Read;
use std::time::Instant;

pub struct Watch {
    pub relation: TimedRelation,
    pub latency: Time,
    pub channels: Channels,
    /// What comes before this event, or before one that starts with it, is passed over.
    pub start_at: Option<String>,
    /// Without one, the log is in the trace format.
    pub table: Option<Table>,
    /// Is told how many steps it has judged.
    pub progress: fn(u64),
}

impl Watch {
    /// For a whole trace.
    pub fn new(relation: TimedRelation, latency: Time) -> Watch {
        Watch {
            relation,
            latency,
            channels: Channels::default(),
            start_at: None,
            table: None,
            progress: |_| {},
        }
    }
}

/// `name` is for messages.
pub fn monitor(
    machine: &mut Machine<'_>,
    spec: ExprId,
    name: &str,
    log: impl Read,
    watch: &Watch,
    review: Option<&mut Review>,
) -> Run {
    let (started, mut run) = (Instant::now(), Run::default());
    let judged = Instances::new(machine, spec, name, watch, &mut run, review).and_then(|mut instances| {
        let log = Lines::new(log);
        let read = match &watch.table {
            Some(table) => table.read(log, &mut instances),
            None => read_trace(log, &mut instances),
        };
        let judged = read.and_then(|()| instances.finish()).map_err(|halt| instances.locate(halt));
        instances.end_review();
        judged
    });
    if let Err(halt) = judged {
        run.halt(&halt);
    }
    Run { seconds: started.elapsed().as_secs_f64(), ..run }
}

/// Lines are judged a batch at a time, because a later one may reach back before an earlier one.
fn read_trace(mut log: Lines<impl Read>, instances: &mut Instances<'_, '_>) -> Result<()> {
    /// These wait for the next batch, so that where a file's batches end makes no difference.
    const HELD_BACK: usize = 1_000;
    let (mut rows, mut number) = (Vec::<Row>::new(), 0);
    while instances.verdict() == Verdict::Pass {
        instances.line = number + 1;
        let Some(batch) = log.batch()? else { break };
        let read = batch.lines().try_for_each(|line| {
            number += 1;
            instances.line = number;
            rows.extend(Stamped::read(line)?.map(|line| instances.admit(&line, "")).transpose()?.flatten());
            Ok::<_, Halt>(())
        });
        instances.judge(&mut rows, if log.has_more && read.is_ok() { HELD_BACK } else { 0 })?;
        if instances.verdict() == Verdict::Pass {
            instances.line = number;
            read?;
        }
    }
    if instances.verdict() == Verdict::Pass {
        instances.judge(&mut rows, 0)?;
    }
    instances.line = number;
    Ok(())
}
