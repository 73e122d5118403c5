//! Makes a violation short. A candidate counts only once the system has violated the law on it.

use super::trial::{Examiner, Finding, Trial, Violation};
use crate::eval::Value;
use crate::halt::Result;
use crate::online::replay::{simpler_events, smaller};
use crate::syntax::ExprId;
use std::time::Instant;

/// Up to this many operations, any two are tried for removal together.
const FEW: usize = 24;

impl Examiner<'_, '_> {
    pub fn shrink(
        &mut self,
        law: ExprId,
        trial: &mut Trial,
        violation: &mut Violation,
        until: Instant,
    ) -> Result<()> {
        'again: loop {
            for candidate in self.simpler(trial)? {
                if Instant::now() >= until {
                    break;
                }
                if let Finding::Violated(found) = self.judge(law, &candidate)? {
                    (*trial, *violation) = (candidate, found);
                    continue 'again;
                }
            }
            return Ok(());
        }
    }

    /// The boldest first.
    fn simpler(&mut self, trial: &Trial) -> Result<Vec<Trial>> {
        let with_prefix = |prefix| Trial { prefix, ..trial.clone() };
        let with_sequel = |sequel| Trial { sequel, ..trial.clone() };
        let mut found: Vec<Trial> =
            shorter(&trial.sequel).map(with_sequel).chain(shorter(&trial.prefix).map(with_prefix)).collect();
        found.extend(self.plainer(&trial.prefix)?.into_iter().map(with_prefix));
        found.extend(self.plainer(&trial.sequel)?.into_iter().map(with_sequel));
        for (place, argument) in trial.arguments.iter().enumerate() {
            found.extend(
                smaller(argument).into_iter().map(|value| Trial {
                    arguments: replaced(&trial.arguments, place, value),
                    ..trial.clone()
                }),
            );
        }
        Ok(found)
    }

    /// With one field of one operation made simpler.
    fn plainer(&mut self, operations: &[Value]) -> Result<Vec<Vec<Value>>> {
        let mut found = Vec::new();
        for (place, operation) in operations.iter().enumerate() {
            found.extend(
                simpler_events(self.machine, operation)?
                    .into_iter()
                    .map(|(_, event)| replaced(operations, place, event)),
            );
        }
        Ok(found)
    }
}

fn replaced(values: &[Value], place: usize, value: Value) -> Vec<Value> {
    [&values[..place], &[value], &values[place + 1..]].concat()
}

/// Without a stretch, or without an operation and the one that undoes it.
fn shorter(operations: &[Value]) -> impl Iterator<Item = Vec<Value>> + '_ {
    let count = operations.len();
    let sizes = std::iter::successors(Some(count), |size| Some(size / 2)).take_while(|&size| size > 0);
    let stretches = sizes.flat_map(move |size| {
        (0..count)
            .step_by(size)
            .rev()
            .map(move |first| [&operations[..first], &operations[count.min(first + size)..]].concat())
    });
    let pairs = (0..if count <= FEW { count } else { 0 })
        .flat_map(move |first| (first + 1..count).map(move |second| (first, second)));
    let pairs = pairs.filter(|&(first, second)| operations[first].head() != operations[second].head());
    stretches.chain(pairs.map(|(first, second)| {
        [&operations[..first], &operations[first + 1..second], &operations[second + 1..]].concat()
    }))
}
