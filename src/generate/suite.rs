//! A suite of tests. It is also its own file format, so every name here is fixed.

use crate::time::Time;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    pub format: u32,
    /// A process expression of the model.
    pub specification: String,
    pub relation: String,
    /// The latency that the times allow for.
    pub latency: Time,
    /// What the suite covers or proves, what that assumes, and what it leaves out.
    pub claims: Vec<String>,
    pub model: Vec<ModelFile>,
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelFile {
    pub name: String,
    /// The place in the list of the file that includes it, and its name there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub included: Option<(usize, String)>,
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Test {
    pub purposes: Vec<Purpose>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Purpose {
    pub text: String,
    /// `file:line`
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// An observation of the specification, which the next two are about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// Each of these events, at the end of `after`, makes a minimal unsatisfied trace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbids: Vec<String>,
    /// The minimal acceptance sets at the end of `after`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepts: Vec<Vec<String>>,
}

/// The specification judges all that happens. A step only says what the tester does, and what it
/// needs in order to go on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Step {
    /// Silence for `delay`, counted from an earlier event of the test or else from now. Events and
    /// refusals count from 1, and 0 is the start.
    Wait {
        delay: Time,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        since: Option<usize>,
    },
    /// An input that the system accepts.
    Send(String),
    /// An input that the system refuses.
    Refuse(String),
    /// Inputs in turn, until one is accepted. That ends the test.
    Offer(Vec<String>),
    /// One of these outputs. Steps after this one follow those of its own branch.
    Expect(Vec<Branch>),
    /// Whatever comes for this long, and until no output is owed.
    Listen(Time),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    /// An ending of `?_` stands for any further fields.
    pub output: String,
    /// How long after the last event it may come, as planned.
    pub after: Time,
    /// How long to wait for it where the specification sets no deadline.
    pub patience: Time,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<Step>,
}

impl Branch {
    pub fn matches(&self, output: &str) -> bool {
        Branch::covers(&self.output, output)
    }

    /// `planned` is an event, or the start of one and then `?_`.
    pub fn covers(planned: &str, output: &str) -> bool {
        planned == output
            || planned.strip_suffix("?_").is_some_and(|start| crate::eval::is_under(output, start))
    }
}

impl Suite {
    /// Inputs, outputs and observed silences, over every branch.
    pub fn steps(&self) -> usize {
        fn count(steps: &[Step]) -> usize {
            let of_one = |step: &Step| match step {
                Step::Wait { .. } => 0,
                Step::Expect(branches) => branches.iter().map(|branch| 1 + count(&branch.then)).sum(),
                _ => 1,
            };
            steps.iter().map(of_one).sum()
        }
        self.tests.iter().map(|test| count(&test.steps)).sum()
    }
}
