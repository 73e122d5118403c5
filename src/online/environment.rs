//! A process that says which inputs the tester may choose. It has no say in what is allowed.
//!
//! The tester plays it, and makes its choices at random. It hears the outputs that it offers to
//! hear, and passes over the rest.

use crate::eval::{Alphabet, Op, Sampler, Set, Sharing, Term, Value};
use crate::halt::Result;
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::{Direction, ExprId};
use crate::time::Time;
use crate::track::{Ground, Offered, Walker};

/// How many of its timers are followed in search of an input.
const MOST_TIMERS: usize = 1_000;

pub struct Environment {
    start: Term,
    /// Every input, and the outputs that it mentions.
    shared: Alphabet,
    pub walker: Walker,
    sampler: Sampler,
    now: Time,
}

impl Environment {
    pub fn new(machine: &mut Machine<'_>, process: ExprId, seed: u64) -> Result<Environment> {
        let (inner, closure) = (machine.process(process)?, machine.eval.closure_of(process)?);
        let is_input = |channel| machine.channel_direction(channel) == Some(Direction::Input);
        let outputs: Vec<_> =
            machine.eval.mentions(&closure).into_iter().filter(|&channel| !is_input(channel)).collect();
        let inputs = machine.program().channels().filter(|&channel| is_input(channel));
        let shared =
            Alphabet(Set::starting_with(inputs.chain(outputs.clone()).map(Value::Tag).collect(), None));
        let outputs = Alphabet(Set::starting_with(outputs.into_iter().map(Value::Tag).collect(), None));
        // After it has terminated it still lets outputs by.
        let (stop, ignoring) = (machine.eval.stop(), Op::Ignoring(outputs));
        let start = machine
            .eval
            .term(Op::Sequence(stop), &[inner])
            .and_then(|term| machine.eval.term(ignoring, &[term]))?;
        let behaviour = machine.behaviour(&start)?;
        machine.require_directions(&behaviour)?;
        Ok(Environment {
            walker: Walker::new(&start, false),
            sampler: Sampler::new(machine.program(), seed.rotate_left(32)),
            start,
            shared,
            now: Time::ZERO,
        })
    }

    pub fn restart(&mut self) {
        (self.walker, self.now) = (Walker::new(&self.start, false), Time::ZERO);
    }

    /// `spec` beside the environment, at its start or as it stands.
    pub fn joined(&self, machine: &mut Machine<'_>, spec: &Term, at_start: bool) -> Result<Term> {
        let own = if at_start { &self.start } else { &self.walker.term };
        machine.eval.term(Op::Parallel(Sharing::Common(self.shared.clone())), &[spec.clone(), own.clone()])
    }

    pub fn advance(&mut self, machine: &mut Machine<'_>, to: Time) -> Result<()> {
        self.walker
            .wait(&mut Ground { machine, sampler: &mut self.sampler }, to.minus(self.now)?.max(Time::ZERO))?;
        self.now = self.now.max(to);
        Ok(())
    }

    pub fn follow(&mut self, machine: &mut Machine<'_>, event: Label, at: Time) -> Result<()> {
        self.advance(machine, at)?;
        self.walker.accept(&mut Ground { machine, sampler: &mut self.sampler }, event)?;
        self.advance(machine, at)
    }

    pub fn permits(&self, machine: &mut Machine<'_>, input: Label) -> Result<bool> {
        offers(machine, &self.walker, input)
    }

    /// The inputs that it offers now.
    pub fn inputs(&self, machine: &mut Machine<'_>) -> Result<Vec<Offered>> {
        inputs_of(machine, &self.walker)
    }

    /// The first time from `now` at which it offers this input, or any, if the system stays silent.
    pub fn permits_at(
        &mut self,
        machine: &mut Machine<'_>,
        now: Time,
        input: Option<Label>,
    ) -> Result<Option<Time>> {
        self.advance(machine, now)?;
        let ground = &mut Ground { machine, sampler: &mut self.sampler };
        self.walker.idle_for(ground)?;
        let (mut ahead, mut time) = (self.walker.clone(), self.now);
        for _ in 0..MOST_TIMERS {
            let is_open = match input {
                Some(input) => offers(ground.machine, &ahead, input)?,
                None => !inputs_of(ground.machine, &ahead)?.is_empty(),
            };
            if is_open {
                return Ok(Some(time));
            }
            let Some(idle) = ahead.idle_for(ground)? else { break };
            ahead.wait(ground, idle)?;
            time = time.plus(idle)?;
        }
        Ok(None)
    }
}

fn offers(machine: &mut Machine<'_>, walker: &Walker, input: Label) -> Result<bool> {
    Ok(machine.edges_on(&walker.term, input)?.iter().any(|edge| walker.allows(edge)))
}

fn inputs_of(machine: &mut Machine<'_>, walker: &Walker) -> Result<Vec<Offered>> {
    let behaviour = machine.behaviour(&walker.term)?;
    Ok(Offered::all(&behaviour).filter(|offer| offer.direction(machine) == Some(Direction::Input)).collect())
}

/// The specification as one process with no counts for `within`, beside the environment if there
/// is one. `members` holds a state of each requirement, and without it all stand at their start.
pub fn joint_state(
    machine: &mut Machine<'_>,
    requirements: &[Requirement],
    members: Option<Vec<Term>>,
    environment: Option<&Environment>,
) -> Result<Term> {
    let at_start = members.is_none();
    let members = members
        .unwrap_or_else(|| requirements.iter().map(|requirement| requirement.impatient_start()).collect());
    let members: Vec<_> = requirements
        .iter()
        .zip(members)
        .map(|(requirement, start)| Requirement { start, ..requirement.clone() })
        .collect();
    let spec = machine.conjunction(&members)?;
    environment.map_or(Ok(spec.clone()), |environment| environment.joined(machine, &spec, at_start))
}
