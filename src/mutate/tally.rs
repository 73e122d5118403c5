//! Counts the fates of all mutants.

use super::{Fate, Mutant};
use crate::verdict::Verdict;
use serde::Serialize;

#[derive(Serialize, Default)]
pub struct Score {
    pub mutants: usize,
    pub killed: usize,
    pub conforming: usize,
    pub invalid: usize,
    pub survivors: Vec<Described>,
    pub undecided: Vec<Described>,
}

#[derive(Serialize)]
pub struct Described {
    pub kind: &'static str,
    pub source: String,
    pub change: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl Score {
    pub fn add(&mut self, mutant: &Mutant, fate: &Fate) {
        let described = |reason| Described {
            kind: mutant.kind,
            source: mutant.source.clone(),
            change: mutant.description.clone(),
            reason,
        };
        self.mutants += 1;
        match fate {
            Fate::Invalid => self.invalid += 1,
            Fate::Conforms => self.conforming += 1,
            Fate::Killed(_) => self.killed += 1,
            Fate::Survived { .. } => self.survivors.push(described(None)),
            Fate::Undecided(reason) => self.undecided.push(described(Some(reason.clone()))),
        }
    }

    pub fn verdict(&self) -> Verdict {
        match (self.survivors.is_empty(), self.undecided.is_empty()) {
            (false, _) => Verdict::Fail,
            (_, false) => Verdict::Inconclusive,
            _ => Verdict::Pass,
        }
    }
}
