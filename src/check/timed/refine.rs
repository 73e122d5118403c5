//! The four timed refinements.

use super::audit::vet;
use super::automaton::Automaton;
use super::search::Search;
use super::witness::Witness;
use crate::check::Counterexample;
use crate::check::assertion::{Attempt, Finding, blame_growth};
use crate::check::knowledge::Knowledge;
use crate::check::untimed::{MOST_CONFIRMED, confirm};
use crate::eval::Term;
use crate::halt::{Halt, Result};
use crate::machine::{Machine, Requirement};
use crate::syntax::TimedRelation;
use crate::trace::Fact;
use crate::track::{Complaint, Judge, Ruling};

/// How many timed states of the specification are kept at once, in each round. The sets can grow
/// without end, and a smaller one often gives the proof sooner.
const CAPACITIES: [usize; 4] = [4, 12, 32, 96];
/// A round gives up after this much [`super::Observer::effort`], which takes a second or two.
const USUAL_EFFORT: usize = 1_000_000;
/// How many false alarms the last round looks past, in search of a real counterexample.
const MOST_FALSE_ALARMS: usize = 200;
/// How many states are searched for a timelock: of a specification before a pass, and of either
/// side before any other verdict.
const SPECIFICATION_VETTED: usize = 100_000;
const GLANCE: usize = 5_000;
/// Refusals are thinned out one at a time only in a trace up to this long.
const LONGEST_POLISHED: usize = 100;

struct Refinement<'r> {
    requirements: &'r [Requirement],
    relation: TimedRelation,
    design: &'r Term,
}

enum Round {
    Proof,
    Refutation(Box<Counterexample>),
    /// The specification had too many states to follow.
    TooSmall,
    /// One requirement fails after an input that another leaves unspecified.
    Excused,
}

pub fn refinement(
    machine: &mut Machine<'_>,
    attempt: &mut Attempt,
    requirements: &[Requirement],
    relation: TimedRelation,
    design: &Term,
) -> Finding {
    let due = relation.outputs_are_due();
    let found = Refinement { requirements, relation, design }.decide(machine, attempt);
    if found.as_ref().is_err_and(|halt| !halt.is_limit()) {
        return found;
    }
    let is_refusal = |found: &Counterexample| {
        found.requirement.is_some() && found.trace.iter().any(|line| line.text.contains("@refused"))
    };
    if due && found.as_ref().is_ok_and(|found| found.as_ref().is_some_and(is_refusal)) {
        attempt.note("a requirement that offers an input needs the design to accept it; `ignoring(Inputs, Design)` always does".to_owned());
    }
    let proved = matches!(found, Ok(None));
    let mut vetted =
        vet(machine, attempt, "the design", design, due, if proved { usize::MAX } else { GLANCE });
    for requirement in requirements {
        let side = requirement
            .name
            .as_ref()
            .map_or("the specification".to_owned(), |name| format!("requirement `{name}`"));
        vetted = vetted.and_then(|()| {
            match vet(
                machine,
                attempt,
                &side,
                &requirement.start,
                due,
                if proved { SPECIFICATION_VETTED } else { GLANCE },
            ) {
                Err(halt) if halt.is_limit() => {
                    attempt.note(format!("{side} was not searched for a timelock: {}", halt.message()));
                    Ok(())
                }
                other => other,
            }
        });
    }
    match vetted {
        Err(halt) if proved || !halt.is_limit() => Err(halt),
        _ => found,
    }
}

impl Refinement<'_> {
    /// Requirements are checked one at a time, which is far cheaper than their product.
    fn decide(&self, machine: &mut Machine<'_>, attempt: &mut Attempt) -> Finding {
        let mut undecided = None;
        for requirement in self.requirements.chunks(1) {
            let round = match self.rounds(machine, attempt, requirement) {
                Ok(Round::Excused) => {
                    return self.rounds(machine, attempt, self.requirements).and_then(conclude);
                }
                other => other.and_then(conclude),
            };
            match round {
                Ok(None) => {}
                Err(halt) if halt.is_limit() => undecided = undecided.or(Some(halt)),
                other => return other,
            }
        }
        undecided.map_or(Ok(None), Err)
    }

    fn rounds(
        &self,
        machine: &mut Machine<'_>,
        attempt: &mut Attempt,
        tracked: &[Requirement],
    ) -> Result<Round> {
        for capacity in CAPACITIES {
            let design = Automaton::new(machine, attempt, self.design, self.relation, true)?;
            let knowledge = Knowledge::new(tracked, self.relation, attempt.scale, capacity * tracked.len());
            let mut search = Search::new(design, knowledge);
            let is_last = capacity == CAPACITIES[CAPACITIES.len() - 1];
            // With a time limit, the user has said how long to try.
            search.most_effort =
                (!is_last || machine.eval.budget.limits().timeout.is_none()).then_some(USUAL_EFFORT);
            let round =
                self.round(machine, &mut search, tracked.len(), if is_last { MOST_FALSE_ALARMS } else { 1 });
            if !is_last && matches!(round, Ok(Round::TooSmall)) {
                continue;
            }
            attempt.outcome.states += search.states();
            attempt.outcome.transitions += search.transitions;
            if let (Ok(Round::Proof), Some(input)) = (&round, search.observer.unspecified) {
                attempt.note(format!("the design accepts `{}` where the specification leaves it unspecified; what follows is not judged", machine.show(input)));
            }
            return round.map_err(|halt| {
                blame_growth(search.observer.blame_growth(halt, machine), machine, [&search.design.network])
            });
        }
        Ok(Round::TooSmall)
    }

    fn round(
        &self,
        machine: &mut Machine<'_>,
        search: &mut Search<Knowledge<'_>>,
        tracked: usize,
        most_alarms: usize,
    ) -> Result<Round> {
        let mut alarms = 0;
        while alarms < most_alarms
            && let Some(path) = search.next_loss(machine)?
        {
            let witness = Witness::new(machine, &mut search.design, &path, None)?;
            match self.judge(machine, &witness)? {
                Ruling::Fails(complaint) => {
                    return self
                        .present(machine, witness, *complaint)
                        .map(|found| Round::Refutation(Box::new(found)));
                }
                Ruling::Unspecified { .. } if tracked < self.requirements.len() => return Ok(Round::Excused),
                _ => confirm(search.observer.has_dropped)?,
            }
            alarms += 1;
        }
        Ok(if alarms == 0 && !search.has_given_up { Round::Proof } else { Round::TooSmall })
    }

    fn judge(&self, machine: &mut Machine<'_>, witness: &Witness) -> Result<Ruling> {
        Judge::rule_on(machine, self.requirements, self.relation, &witness.trace(), usize::MAX)
    }

    fn present(
        &self,
        machine: &mut Machine<'_>,
        mut witness: Witness,
        mut complaint: Complaint,
    ) -> Result<Counterexample> {
        polish(machine, self.requirements, self.relation, &mut witness, &mut complaint)?;
        confirm_design(machine, self.design, self.relation, &witness)?;
        Ok(witness.refutation(machine, complaint))
    }
}

fn conclude(round: Round) -> Finding {
    match round {
        Round::Proof => Ok(None),
        Round::Refutation(counterexample) => Ok(Some(*counterexample)),
        Round::TooSmall | Round::Excused => Err(Halt::limit(
            "after one observation the specification's timers may have started in too many ways to follow (--timeout tries for longer)",
        )),
    }
}

/// Checks that the design has this observation, unless it has too many states to follow.
pub fn confirm_design(
    machine: &mut Machine<'_>,
    design: &Term,
    relation: TimedRelation,
    witness: &Witness,
) -> Result<()> {
    let relation = if relation == TimedRelation::Ioco { TimedRelation::FailuresOutputs } else { relation };
    match Judge::rule_on(
        machine,
        &[Requirement::whole(design.clone())],
        relation,
        &witness.trace(),
        MOST_CONFIRMED,
    ) {
        Ok(ruling) => confirm(matches!(ruling, Ruling::Fits)),
        Err(halt) if halt.problem().is_none() => Ok(()),
        Err(halt) => Err(halt),
    }
}

/// Leaves out each refusal, and each refused event, that the failure does not need.
pub fn polish(
    machine: &mut Machine<'_>,
    requirements: &[Requirement],
    relation: TimedRelation,
    witness: &mut Witness,
    complaint: &mut Complaint,
) -> Result<()> {
    let mut accept = |machine: &mut Machine<'_>, witness: &mut Witness, simpler: Witness| {
        let Ruling::Fails(own) =
            Judge::rule_on(machine, requirements, relation, &simpler.trace(), usize::MAX)?
        else {
            return Ok::<_, Halt>(false);
        };
        (*witness, *complaint) = (simpler, *own);
        Ok(true)
    };
    let mut bare = witness.clone();
    bare.entries.retain(|(entry, _)| !matches!(entry.fact, Fact::Refused { .. }));
    if bare.entries.len() == witness.entries.len() || accept(machine, witness, bare)? {
        return Ok(());
    }
    for index in (0..witness.entries.len())
        .rev()
        .filter(|_| witness.entries.len() <= LONGEST_POLISHED)
        .collect::<Vec<_>>()
    {
        let Fact::Refused { actions, .. } = witness.entries[index].0.fact.clone() else { continue };
        for unneeded in actions.iter().rev().take(LONGEST_POLISHED) {
            let mut simpler = witness.clone();
            if let Fact::Refused { actions, .. } = &mut simpler.entries[index].0.fact {
                actions.retain(|action| action != unneeded);
                if actions.is_empty() {
                    simpler.entries.remove(index);
                }
            }
            accept(machine, witness, simpler)?;
        }
    }
    Ok(())
}
