//! Groups the failures of a run that keeps going.

use super::Run;
use crate::halt::Span;
use crate::verdict::Verdict;
use indexmap::IndexMap;

/// Further kinds are counted with the last.
const MOST_KINDS: usize = 100;

/// Failures at the same lines of the specification, whose reasons differ only in numbers.
pub struct Kind {
    /// That of the first.
    pub reason: String,
    pub count: u64,
}

#[derive(Default)]
pub(super) struct Failures {
    /// Holds the details of the first failure.
    first: Option<Run>,
    kinds: IndexMap<(Vec<Span>, String), Kind>,
}

impl Failures {
    /// Takes the failure out of `run`, which can then go on.
    pub fn set_aside(&mut self, run: &mut Run) {
        let mut failed = Run::default();
        failed.swap_details(run);
        let reason = failed.reason.clone().unwrap_or_default();
        let key = failed.kind();
        let place = self.kinds.get_index_of(&key).unwrap_or(self.kinds.len().min(MOST_KINDS - 1));
        if place == self.kinds.len() {
            self.kinds.insert(key, Kind { reason, count: 0 });
        }
        self.kinds[place].count += 1;
        self.first.get_or_insert(failed);
    }

    pub fn count(&self) -> u64 {
        self.kinds.values().map(|kind| kind.count).sum()
    }

    /// Makes the first failure the run's own, unless an error has ended it.
    pub fn settle(&mut self, run: &mut Run, is_in_error: bool) {
        if let Some(mut first) = self.first.take().filter(|_| !is_in_error && run.verdict != Verdict::Error) {
            run.swap_details(&mut first);
        }
        run.failures = std::mem::take(&mut self.kinds).into_values().collect();
    }
}
