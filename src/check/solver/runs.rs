//! Runs of a process whose instants are unknowns.

use super::z3::Z3;
use crate::eval::{Condition, Linear, Term, Variable};
use crate::halt::{Result, Retry};
use crate::machine::{Behaviour, Carry, Edge, Machine};
use crate::time::{Overflow, Time};
use std::rc::Rc;

#[derive(Clone)]
pub struct Run {
    term: Term,
    pub now: Linear,
    /// The instant at which each clock read zero.
    zeros: Vec<Linear>,
    /// What must hold for the run to be possible.
    pub conditions: Vec<Condition>,
    /// The unknowns that stand for its own hidden choices.
    pub choices: Vec<u32>,
}

impl Run {
    pub fn start(term: &Term) -> Run {
        let zero = Linear::constant(Time::ZERO);
        Run {
            term: term.clone(),
            zeros: vec![zero.clone(); term.clocks as usize],
            now: zero,
            conditions: Vec::new(),
            choices: Vec::new(),
        }
    }

    /// The same state at the instant `until`.
    pub fn delayed(&self, behaviour: &Behaviour, until: &Linear, may_wait: bool) -> Result<Run, Overflow> {
        let mut later = Run { now: until.clone(), ..self.clone() };
        later.require(&self.now, until, false)?;
        if !may_wait {
            later.require(until, &self.now, false)?;
        }
        later.keep_limits(behaviour, false).map(|()| later)
    }

    /// The same run, where no timer is due.
    pub fn before_timers(&self, behaviour: &Behaviour) -> Result<Run, Overflow> {
        let mut run = self.clone();
        run.keep_limits(behaviour, true).map(|()| run)
    }

    fn keep_limits(&mut self, behaviour: &Behaviour, before_timers: bool) -> Result<(), Overflow> {
        for (index, clock) in behaviour.clocks.iter().enumerate() {
            if let Some(limit) = clock.limit {
                self.require(
                    &self.now.clone(),
                    &self.instant_of(index, limit)?,
                    before_timers && clock.is_timer,
                )?;
            }
        }
        Ok(())
    }

    /// When a clock shows `reading`.
    fn instant_of(&self, clock: usize, reading: Time) -> Result<Linear, Overflow> {
        self.zeros[clock].plus(&Linear::constant(reading))
    }

    fn require(&mut self, earlier: &Linear, later: &Linear, strict: bool) -> Result<(), Overflow> {
        let condition = Condition { sum: earlier.minus(later)?, strict };
        if !condition.always_holds()? && !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
        Ok(())
    }
}

pub struct Runner<'p> {
    /// Measures every `u` exactly, and is given unknowns for the readings.
    pub machine: Machine<'p>,
    z3: Z3,
}

impl<'p> Runner<'p> {
    pub fn new(like: &Machine<'p>) -> Result<Runner<'p>> {
        let mut machine = Machine::new(like.program(), like.eval.budget.clone());
        machine.measure_all_exactly();
        Ok(Runner { machine, z3: Z3::start()? })
    }

    pub fn questions(&self) -> usize {
        self.z3.questions
    }

    pub fn unknown(&mut self) -> Linear {
        Linear::variable(Variable::Unknown(self.z3.unknown()))
    }

    pub fn is_possible(&mut self, run: &Run, given: &[Condition]) -> Result<bool> {
        self.machine.eval.budget.reserve(0)?;
        self.z3.may_hold(given.iter().chain(&run.conditions))
    }

    /// Values for `wanted` at which `design` is possible and none of `rivals` is.
    pub fn instants(
        &mut self,
        design: &Run,
        rivals: &[&Run],
        wanted: &[&Linear],
    ) -> Result<Option<Vec<Time>>> {
        let rivals: Vec<(&[u32], &[Condition])> =
            rivals.iter().map(|run| (&run.choices[..], &run.conditions[..])).collect();
        self.z3.solve(&design.conditions, &rivals, wanted)
    }

    /// The run's state, once for each answer to the comparisons that its next steps make.
    pub fn behaviours(&mut self, run: &Run, given: &[Condition]) -> Result<Vec<(Run, Rc<Behaviour>)>> {
        self.cases(run, given, |machine| machine.listed_in_full(&run.term))
    }

    /// The run at the instant of one of its hidden steps, no later than `end`.
    pub fn until_step(
        &mut self,
        run: &Run,
        behaviour: &Behaviour,
        edge: &Edge,
        may_wait: bool,
        end: &Linear,
    ) -> Result<Run> {
        let limit = edge.due_with().and_then(|clock| Some((clock, behaviour.clocks[clock].limit?)));
        let fixed =
            limit.filter(|&limit| edge.guards().iter().any(|guard| (guard.clock, guard.bound) == limit));
        let (instant, choice) = match fixed {
            _ if !may_wait => (run.now.clone(), None),
            Some((clock, limit)) => (run.instant_of(clock, limit)?, None),
            None => {
                let choice = self.z3.unknown();
                (Linear::variable(Variable::Unknown(choice)), Some(choice))
            }
        };
        let mut stepping = run.delayed(behaviour, &instant, may_wait)?;
        stepping.require(&instant, end, false)?;
        stepping.choices.extend(choice);
        Ok(stepping)
    }

    /// The possible runs that take `edge` now.
    pub fn fire(&mut self, run: &Run, edge: &Edge, given: &[Condition]) -> Result<Vec<Run>> {
        let mut next = Run { term: edge.target.clone(), zeros: Vec::new(), ..run.clone() };
        for guard in edge.guards() {
            let bound = run.instant_of(guard.clock, guard.bound)?;
            if guard.upper {
                next.require(&run.now, &bound, guard.strict)?
            } else {
                next.require(&bound, &run.now, guard.strict)?
            }
        }
        for carry in edge.carry() {
            next.zeros.push(match carry {
                Carry::Kept(clock) => run.zeros[*clock].clone(),
                Carry::Fresh => run.now.clone(),
                Carry::From(start) => run.now.minus(start)?,
            });
        }
        if !self.is_possible(&next, given)? {
            return Ok(Vec::new());
        }
        let mut runs = Vec::new();
        for (next, behaviour) in self.cases(&next, given, |machine| machine.behaviour(&edge.target))? {
            let Some(clock) = behaviour.reading else {
                runs.push(next);
                continue;
            };
            let reading = next.now.minus(&next.zeros[clock])?.into_value();
            for (next, measured) in
                self.cases(&next, given, |machine| machine.measure(&edge.target, reading.clone()))?
            {
                runs.extend(self.fire(&next, &measured, given)?);
            }
        }
        Ok(runs)
    }

    /// Runs `work` under each possible answer to the questions that it raises.
    fn cases<T>(
        &mut self,
        run: &Run,
        given: &[Condition],
        mut work: impl FnMut(&mut Machine<'p>) -> Result<T>,
    ) -> Result<Vec<(Run, T)>> {
        let (mut waiting, mut cases) = (vec![run.clone()], Vec::new());
        while let Some(run) = waiting.pop() {
            self.machine.eval.enquiry.assumptions.clone_from(&run.conditions);
            let halt = match work(&mut self.machine) {
                Ok(result) => {
                    cases.push((run, result));
                    continue;
                }
                Err(halt) => halt,
            };
            match (halt.retry(), self.machine.eval.enquiry.question.take()) {
                (Some(Retry::Undecided), Some(question)) => {
                    for answer in [question.negated()?, question] {
                        let mut case = run.clone();
                        case.conditions.push(answer);
                        waiting.extend(self.is_possible(&case, given)?.then_some(case));
                    }
                }
                // This is not linear, so the run is given up.
                (Some(Retry::Unclocked), _) => {}
                _ => return Err(halt),
            }
        }
        Ok(cases)
    }
}
