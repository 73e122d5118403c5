//! Colours the verdicts in a report. Nothing else in it has an escape by then.

use crate::verdict::Verdict;
use anstyle::{AnsiColor, Style};
use regex::{Captures, Regex};
use std::sync::LazyLock;

/// A verdict leads a run or a test, follows a claim, or is counted in a summary.
static VERDICTS: LazyLock<Regex> = LazyLock::new(|| {
    let word = "pass|fail|inconclusive|error";
    let pattern = format!(
        r"(?m)(^|^[0-9]+\. |^[0-9]+\. .*: )({word})(:|$| \()|([:,] )([0-9]+ (?:passed|failed|inconclusive|in error))()"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

pub fn verdicts(report: &str) -> String {
    let painted = VERDICTS.replace_all(report, |found: &Captures<'_>| {
        let (_, [before, word, after]) = found.extract();
        let colour = match word {
            _ if word.contains(Verdict::Pass.name()) => AnsiColor::Green,
            _ if word.contains(Verdict::Inconclusive.name()) => AnsiColor::Yellow,
            _ => AnsiColor::Red,
        };
        let style = Style::new().bold().fg_color(Some(colour.into()));
        format!("{before}{style}{word}{style:#}{after}")
    });
    painted.into_owned()
}
