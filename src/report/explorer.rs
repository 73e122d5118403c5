//! What the explorer shows.

use super::printable;
use super::text::{count, line, source_lines};
use crate::eval::Interval;
use crate::explore::Situation;
use crate::halt::{Result, excerpt};
use crate::machine::Machine;
use crate::syntax::Direction;
use crate::time::Time;

/// At most `most` offers are listed.
pub fn situation(machine: &Machine<'_>, situation: &Situation, most: usize) -> Result<String> {
    let Situation { now, prospect, is_unsure, .. } = situation;
    let mut report = format!("at {}:\n", now.human());
    let names: Vec<String> =
        prospect.offers.iter().take(most).map(|offer| excerpt(&offer.0.show(machine))).collect();
    let (digits, width) = (
        names.len().to_string().len(),
        names.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(40),
    );
    for (index, (name, (offer, stays))) in names.iter().zip(&prospect.offers).enumerate() {
        let mark = match offer.channel(machine).map(|channel| machine.program().tag(channel).direction) {
            Some(Some(Direction::Input)) => '?',
            Some(Some(Direction::Output)) => '!',
            _ => ' ',
        };
        let mut times =
            stays.iter().take(3).map(|stay| Ok(when(stay.shifted(-*now)?))).collect::<Result<Vec<_>>>()?;
        times.extend((stays.len() > 3).then(|| "later".to_owned()));
        let doubt = if is_unsure[index] { "; it may be refused" } else { "" };
        line(
            &mut report,
            &format!("{:>digits$} {mark} {name:width$}  {}{doubt}", index + 1, times.join(", or ")),
        );
    }
    match prospect.offers.len() - names.len() {
        0 if names.is_empty() && prospect.horizon.is_none() => line(&mut report, "nothing more can happen"),
        0 => {}
        more => line(&mut report, &format!("and {} (see `all`)", count(more as u64, "more event"))),
    }
    match prospect.deadline.map(|deadline| deadline.minus(*now)).transpose()? {
        Some(left) if left <= Time::ZERO => line(&mut report, "time cannot pass"),
        Some(left) => line(&mut report, &format!("at most {} can pass", left.human())),
        None => {}
    }
    if prospect.horizon.is_some() {
        line(&mut report, "hidden steps go on beyond what was looked at, so more may come");
    }
    Ok(printable(&report))
}

pub fn places(machine: &Machine<'_>, situation: &Situation) -> String {
    let mut report = String::new();
    source_lines(&machine.program().sources, &situation.spans, usize::MAX)
        .iter()
        .for_each(|text| line(&mut report, text));
    printable(&report)
}

/// `stay` counts from now.
fn when(stay: Interval) -> String {
    let start = match stay.low {
        (low, false) if low <= Time::ZERO => "now".to_owned(),
        (low, false) => format!("in {}", low.human()),
        (low, true) => format!("in more than {}", low.human()),
    };
    match stay.high {
        None => format!("{start} or later"),
        Some((high, _)) if high <= stay.low.0.max(Time::ZERO) => start,
        Some((high, is_open)) => {
            format!("{start}, up to {}{}", if is_open { "just before " } else { "" }, high.human())
        }
    }
}
