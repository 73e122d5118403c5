//! Suites as JSON.

use super::{ModelFile, Suite, Test};
use crate::halt::Problem;
use crate::syntax::{Bundled, TimedRelation};
use crate::time::Time;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

impl Suite {
    /// With no tests yet.
    pub fn new(bundle: &[Bundled], specification: &str, relation: TimedRelation, latency: Time) -> Suite {
        let file = |Bundled { name, text, included }: &Bundled| ModelFile {
            name: name.clone(),
            included: included.clone(),
            lines: text.lines().map(str::to_owned).collect(),
        };
        let (specification, relation) = (specification.to_owned(), relation.name().to_owned());
        Suite {
            format: FORMAT,
            specification,
            relation,
            latency,
            claims: Vec::new(),
            model: bundle.iter().map(file).collect(),
            tests: Vec::new(),
        }
    }

    pub fn bundle(&self) -> Vec<Bundled> {
        let file = |ModelFile { name, included, lines }: &ModelFile| Bundled {
            name: name.clone(),
            text: lines.join("\n") + "\n",
            included: included.clone(),
        };
        self.model.iter().map(file).collect()
    }

    pub fn relation(&self) -> Option<TimedRelation> {
        use TimedRelation::*;
        [Traces, Failures, FailuresOutputs, Ioco]
            .into_iter()
            .find(|relation| relation.name() == self.relation)
    }

    /// `name` is for messages.
    pub fn from_json(name: &str, text: &str) -> Result<Suite, Problem> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |why: String| {
            Problem::new(format!("{name} is not a whole suite: {why}"))
                .help("`tcsp gen` writes it again from the model")
        };
        let Version { format } = serde_json::from_str(text).map_err(|error| damaged(error.to_string()))?;
        if format > FORMAT {
            let problem = Problem::new(format!(
                "{name} has format {format}, and this tcsp reads formats up to {FORMAT}"
            ));
            return Err(problem.help("a newer tcsp wrote it; upgrade to run it"));
        }
        let suite: Suite = serde_json::from_str(text).map_err(|error| damaged(error.to_string()))?;
        match suite.relation() {
            None => Err(damaged(format!("`{}` is no relation", suite.relation))),
            Some(_) if format == 0 || suite.model.is_empty() || suite.tests.is_empty() => {
                Err(damaged("it has no format, no model or no tests".to_owned()))
            }
            Some(_) => Ok(suite),
        }
    }

    /// One purpose, or one test's steps, to a line, so that changes show well under version control.
    pub fn to_json(&self) -> String {
        fn compact(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("suites hold only strings and numbers")
        }
        let head = Suite {
            tests: Vec::new(),
            specification: self.specification.clone(),
            relation: self.relation.clone(),
            claims: self.claims.clone(),
            model: self.model.clone(),
            ..*self
        };
        let head = serde_json::to_string_pretty(&head).expect("suites hold only strings and numbers");
        let test = |Test { purposes, steps }: &Test| {
            let purposes: Vec<String> = purposes.iter().map(compact).collect();
            format!(
                "    {{\"purposes\": [\n      {}],\n     \"steps\": {}}}",
                purposes.join(",\n      "),
                compact(steps)
            )
        };
        let tests: Vec<String> = self.tests.iter().map(test).collect();
        format!("{}\n{}\n  ]\n}}\n", head.trim_end_matches(['}', '\n', ']']), tests.join(",\n"))
    }
}
