//! The plot of coverage, and the table of bounds.

use super::timeline::seconds;
use crate::halt::excerpt;
use crate::online::{Margin, Measure, Tally};
use crate::report::printable;
use crate::report::text::figure;
use crate::syntax::Sources;
use crate::time::Time;
use maud::{Markup, html};

const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 180.0;

/// Most gains come early, so the steps are on a logarithmic axis.
pub fn coverage(tallies: &[Tally], steps: u64) -> Markup {
    let across = |step: u64| (WIDTH * (step.max(1) as f64).ln() / (steps.max(2) as f64).ln()).round();
    let curve = |tally: &Tally| {
        let mut corners: Vec<(f64, f64)> = Vec::new();
        for (covered, &step) in (1..).zip(&tally.gains) {
            corners.pop_if(|last| last.0 == across(step));
            corners.push((across(step), (HEIGHT * (1.0 - f64::from(covered) / tally.total as f64)).round()));
        }
        format!("M0 {HEIGHT}{}H{WIDTH}", corners.iter().map(|(x, y)| format!("H{x}V{y}")).collect::<String>())
    };
    let counted = || tallies.iter().filter(|tally| tally.total > 0);
    let ticks = (0..19)
        .map(|power| 10u64.pow(power))
        .filter(|&step| step < steps && across(step) < WIDTH - 50.0)
        .chain([steps.max(2)]);
    html! {
        .coverage {
            svg viewBox="-44 -10 680 232" role="img" aria-label="Coverage over steps" {
                @for percent in [0, 50, 100] {
                    @let y = HEIGHT * (1.0 - f64::from(percent) / 100.0);
                    path.grid d={ "M0 " (y) "H" (WIDTH) } {}
                    text x="-8" y=(y + 4.0) text-anchor="end" { (percent) "%" }
                }
                @for step in ticks {
                    path.grid d={ "M" (across(step)) " 0V" (HEIGHT) } {}
                    text x=(across(step)) y=(HEIGHT + 17.0) text-anchor="middle" { (step) }
                }
                text x=(WIDTH / 2.0) y=(HEIGHT + 36.0) text-anchor="middle" { "steps, without silences" }
                @for tally in counted() { path.curve.(tally.measure.name()) d=(curve(tally)) {} }
            }
            ul { @for tally in counted() { li.(tally.measure.name()) { (figure(tally)) } } }
        }
        @for tally in counted().filter(|tally| !tally.missed.is_empty() && tally.measure != Measure::Lines) {
            details {
                summary { "Missed " (tally.measure.name()) ": " (tally.total - tally.covered) }
                pre { (printable(&tally.missed.join("\n"))) }
            }
        }
    }
}

pub fn bounds(sources: &Sources, margins: &[Margin]) -> Markup {
    let range = |low: Time, high: Option<Time>| match high {
        None => format!("{} or more", low.human()),
        Some(high) if high == low => low.human(),
        Some(high) => format!("{} to {}", low.human(), high.human()),
    };
    html! {
        table.bounds {
            tr { @for title in ["Bound", "Allowed", "Outputs", "Seen", "", "Room before", "Room after", "Nearest input"] { th { (title) } } }
            @for margin in margins {
                tr {
                    @let place = printable(&sources.place(margin.span));
                    td title=(printable(&excerpt(sources.line_text(margin.span).trim()))) { (place.rsplit('/').next().unwrap_or(&place)) }
                    td { (range(margin.low, margin.high)) }
                    td { @if margin.outputs > 0 { (margin.outputs) " on " code { (Vec::from_iter(margin.channels.iter().cloned()).join(", ")) } } }
                    td { @if let Some([least, most]) = margin.seen { (range(least, Some(most))) } }
                    td { (bar(margin)) }
                    @for (spare, miss) in margin.spare.iter().zip(["early", "late"]) {
                        td { @match spare {
                            Some(spare) if spare.is_negative() => b.outside { ((-*spare).human()) " " (miss) },
                            Some(spare) => (spare.human()),
                            None => {},
                        } }
                    }
                    td { @if let Some(left) = margin.nearest_input { @if left.is_zero() { "at the bound" } @else { (left.human()) " before" } } }
                }
            }
        }
    }
}

/// What was seen, over what is allowed.
fn bar(margin: &Margin) -> Markup {
    let Some([least, most]) = margin.seen.map(|ends| ends.map(seconds)) else { return html! {} };
    let (low, high) = (seconds(margin.low), margin.high.map_or(most.max(seconds(margin.low)) * 1.2, seconds));
    let (first, last) = (low.min(least), high.max(most));
    let across =
        |time: f64| if last > first { (4.0 + 132.0 * (time - first) / (last - first)).round() } else { 70.0 };
    html! {
        svg width="140" height="14" {
            rect.allowed x=(across(low) - 3.0) width=(across(high) - across(low) + 6.0) height="14" {}
            path.seen d={ "M" (across(least)) " 7H" (across(most)) } {}
        }
    }
}
