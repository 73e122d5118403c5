//! Suites and their results: as text, as JSON and as JUnit.

use super::printable;
use super::text::count;
use crate::generate::{Scenario, Step, Suite, Test};
use crate::mutate::Score;
use crate::verdict::Verdict;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use std::time::Duration;

const MOST_PURPOSES: usize = 6;

/// The result of one test, free of the model that judged it.
#[derive(Serialize)]
pub struct Tested {
    /// Counted from 1.
    pub index: usize,
    pub verdict: Verdict,
    pub attempts: usize,
    pub purpose: String,
    #[serde(flatten)]
    pub run: super::json::Run,
    /// As a terminal shows it.
    #[serde(skip)]
    pub text: String,
}

/// The last purpose is the one that the test goes furthest for.
pub fn main_purpose(test: &Test) -> String {
    test.purposes.last().map_or(String::new(), |purpose| match &purpose.source {
        Some(source) => format!("{} ({source})", purpose.text),
        None => purpose.text.clone(),
    })
}

pub fn listing(suite: &Suite) -> String {
    let mut text = String::new();
    for (test, index) in suite.tests.iter().zip(1..) {
        text += &format!("{index}. {}\n", steps(&test.steps));
        let mut purposes: Vec<String> = test
            .purposes
            .iter()
            .map(|purpose| {
                format!(
                    "   {}  -- {}\n",
                    purpose.text,
                    purpose.source.as_deref().unwrap_or(&suite.specification)
                )
            })
            .collect();
        purposes.dedup();
        let skipped = purposes.len().saturating_sub(MOST_PURPOSES);
        text.extend(
            (skipped > 0)
                .then(|| format!("   {} on the way\n", count(skipped as u64, "other purpose")))
                .into_iter()
                .chain(purposes.split_off(skipped)),
        );
    }
    printable(&text)
}

pub fn scenario_listing(scenarios: &[Scenario]) -> String {
    let lines = scenarios.iter().zip(1..).map(|(scenario, index)| {
        let events =
            if scenario.events.is_empty() { "(no events)".to_owned() } else { scenario.events.join(" ") };
        let untested =
            if scenario.has_test { "" } else { "  (no test: an output is due before one of its inputs)" };
        format!("{index}. {events}{untested}\n   {}\n", scenario.derivation.join(", "))
    });
    printable(&lines.collect::<String>())
}

pub fn summary(suite: &Suite) -> String {
    let claims: String = suite.claims.iter().map(|claim| format!("{claim}\n")).collect();
    printable(&format!(
        "{claims}{}, {}\n",
        count(suite.tests.len() as u64, "test"),
        count(suite.steps() as u64, "step")
    ))
}

fn steps(all: &[Step]) -> String {
    let words = all.iter().map(|step| match step {
        Step::Wait { delay, since: None } => format!("wait {}", delay.human()),
        Step::Wait { delay, since: Some(0) } => format!("wait until {}", delay.human()),
        Step::Wait { delay, since: Some(event) } => format!("wait {} from event {event}", delay.human()),
        Step::Send(input) => format!("send {input}"),
        Step::Refuse(input) => format!("see {input} refused"),
        Step::Offer(inputs) => format!("offer {}", inputs.join(" or ")),
        Step::Expect(branches) if branches.len() == 1 && branches[0].then.is_empty() => {
            format!("expect {}", branches[0].output)
        }
        Step::Expect(branches) => branches
            .iter()
            .map(|branch| format!("[on {}: {}]", branch.output, steps(&branch.then)))
            .collect::<Vec<_>>()
            .join(" "),
        Step::Listen(_) => "listen".to_owned(),
    });
    words.collect::<Vec<_>>().join("; ")
}

/// An inconclusive test counts as skipped.
pub fn junit(name: &str, results: &[Tested]) -> String {
    let mut suite = TestSuite::new(printable(name));
    for result in results {
        let mut status = match result.verdict {
            Verdict::Pass => TestCaseStatus::success(),
            Verdict::Inconclusive => TestCaseStatus::skipped(),
            Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status
            .set_message(printable(result.run.reason().unwrap_or("")))
            .set_description(result.text.as_str());
        let mut case = TestCase::new(printable(&format!("{}. {}", result.index, result.purpose)), status);
        case.set_classname(printable(name)).set_time(Duration::from_secs_f64(result.run.seconds));
        suite.add_test_case(case);
    }
    let mut report = Report::new("tcsp");
    report.add_test_suite(suite);
    report.to_string().expect("XML can be written to memory")
}

impl Score {
    pub fn text(&self) -> String {
        let lists = [("survived", &self.survivors), ("undecided", &self.undecided)];
        let lines = lists.into_iter().flat_map(|(word, list)| {
            list.iter().map(move |mutant| {
                format!("{word}: {} ({}): {}\n", mutant.source, mutant.kind, mutant.change)
            })
        });
        printable(&(lines.collect::<String>() + &self.total()))
    }

    pub fn total(&self) -> String {
        let faulty = self.killed + self.survivors.len();
        let share = (self.killed * 1000)
            .checked_div(faulty)
            .map_or(String::new(), |share| format!(" ({}.{}%)", share / 10, share % 10));
        let (conforming, undecided, invalid) = (self.conforming, self.undecided.len(), self.invalid);
        format!(
            "killed {} of {faulty} faulty mutants{share}; {conforming} conform, {undecided} undecided, {invalid} invalid\n",
            self.killed
        )
    }
}
