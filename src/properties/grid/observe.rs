//! Observations and refinement on the grid.

use super::process::{DONE, Event, P, PATIENCE, VISIBLE, is_input};
use super::steps::{Grid, S, Step};
use crate::syntax::TimedRelation;
use std::collections::{BTreeSet, HashSet, VecDeque};

#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    Event(Event),
    /// With the events refused throughout it.
    Tick(Vec<Event>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Fits,
    Fails,
    Unspecified,
}

/// Each state with the ticks for which it has held `z` back.
pub type States = BTreeSet<(S, u32)>;

pub struct Side<'g> {
    pub grid: &'g Grid<'g>,
    pub relation: TimedRelation,
    pub is_specification: bool,
}

impl Side<'_> {
    pub fn start(&self, process: &P) -> States {
        self.close([(self.grid.start(process), 0)])
    }

    fn close(&self, states: impl IntoIterator<Item = (S, u32)>) -> States {
        let (mut closed, mut waiting) = (States::new(), Vec::from_iter(states));
        while let Some((state, held)) = waiting.pop() {
            if closed.insert((state.clone(), held)) {
                let hidden =
                    self.grid.steps(&state).into_iter().filter(|(step, _)| !matches!(step, Step::Visible(_)));
                waiting.extend(hidden.map(|(_, next)| (next, held)));
            }
        }
        closed
    }

    /// `None` where a hidden step is due.
    pub fn offers(&self, state: &S) -> Option<Vec<Event>> {
        let steps = self.grid.steps(state);
        let offers =
            VISIBLE.into_iter().filter(|&event| steps.iter().any(|(step, _)| *step == Step::Visible(event)));
        steps.iter().all(|(step, _)| *step != Step::Due).then(|| offers.collect())
    }

    /// The state a tick later, and all that it refused meanwhile.
    pub fn wait(&self, (state, held): &(S, u32)) -> Option<((S, u32), Vec<Event>)> {
        let mut offers = self.offers(state)?;
        let mut held = *held;
        if self.relation.outputs_are_due() {
            let holds = self.is_specification && offers.contains(&'z');
            held = if holds { held + 1 } else { 0 };
            offers.retain(|&event| !(holds && event == 'z'));
            if held > PATIENCE * self.grid.fineness || offers.iter().any(|&event| !is_input(event)) {
                return None;
            }
        }
        let refused = VISIBLE
            .into_iter()
            .filter(|event| self.relation != TimedRelation::Traces && !offers.contains(event));
        Some(((self.grid.tick(state), held), refused.collect()))
    }

    pub fn after(&self, states: &States, observation: &Observation) -> Result<States, Standing> {
        let next = match observation {
            Observation::Tick(refused) => {
                let waits = states.iter().filter_map(|state| self.wait(state));
                let counts = |_: &&Event| self.relation != TimedRelation::Traces;
                self.close(
                    waits
                        .filter(|(_, own)| refused.iter().filter(counts).all(|event| own.contains(event)))
                        .map(|wait| wait.0),
                )
            }
            &Observation::Event(event) => {
                let lacks =
                    |(state, _): &(S, u32)| self.offers(state).is_some_and(|offers| !offers.contains(&event));
                if self.is_specification
                    && self.relation == TimedRelation::Ioco
                    && is_input(event)
                    && states.iter().any(lacks)
                {
                    return Err(Standing::Unspecified);
                }
                self.close(states.iter().flat_map(|(state, held)| {
                    let steps = self
                        .grid
                        .steps(state)
                        .into_iter()
                        .filter(move |(step, _)| *step == Step::Visible(event));
                    steps.map(move |(_, next)| (next, if event == 'z' || event == DONE { 0 } else { *held }))
                }))
            }
        };
        if next.is_empty() { Err(Standing::Fails) } else { Ok(next) }
    }

    pub fn judge(&self, process: &P, observations: &[Observation]) -> Standing {
        let end = observations
            .iter()
            .try_fold(self.start(process), |states, observation| self.after(&states, observation));
        end.err().unwrap_or(Standing::Fits)
    }

    /// What one state can do next; `None` stands for a hidden step.
    pub fn moves(&self, state: &S) -> Vec<(Option<Observation>, S)> {
        let shown =
            |step| if let Step::Visible(event) = step { Some(Observation::Event(event)) } else { None };
        let steps = self.grid.steps(state).into_iter().map(|(step, next)| (shown(step), next));
        steps
            .chain(
                self.wait(&(state.clone(), 0))
                    .map(|(next, refused)| (Some(Observation::Tick(refused)), next.0)),
            )
            .collect()
    }

    /// Whether it can reach a state that `is_bad`. It looks at the first `most` states.
    pub fn reaches(&self, process: &P, most: usize, is_bad: impl Fn(&S) -> bool) -> bool {
        let (mut seen, mut waiting) = (HashSet::new(), VecDeque::from([self.grid.start(process)]));
        while let Some(state) = waiting.pop_front().filter(|_| seen.len() < most) {
            if seen.insert(state.clone()) {
                if is_bad(&state) {
                    return true;
                }
                let moves = self.moves(&state).into_iter();
                waiting.extend(
                    moves.filter(|(shown, _)| *shown != Some(Observation::Event(DONE))).map(|step| step.1),
                );
            }
        }
        false
    }

    pub fn is_timelocked(&self, state: &S) -> bool {
        self.close([(state.clone(), 0)]).iter().all(|(state, _)| self.offers(state).is_none())
    }
}

/// An observation of `design` that `spec` lacks, if there is one among the first `most` pairs.
pub fn counterexample(
    grid: &Grid<'_>,
    relation: TimedRelation,
    spec: &P,
    design: &P,
    most: usize,
) -> Option<Vec<Observation>> {
    let (judge, actor) =
        (Side { grid, relation, is_specification: true }, Side { grid, relation, is_specification: false });
    let mut waiting = VecDeque::from([(grid.start(design), judge.start(spec), Vec::new())]);
    let mut seen = HashSet::new();
    while let Some((state, known, trace)) = waiting.pop_front().filter(|_| seen.len() < most) {
        if !seen.insert((state.clone(), known.clone())) {
            continue;
        }
        for (shown, next) in actor.moves(&state) {
            let longer = trace.iter().cloned().chain(shown.clone()).collect();
            match shown.map_or(Ok(known.clone()), |observation| judge.after(&known, &observation)) {
                Ok(known) => waiting.push_back((next, known, longer)),
                Err(Standing::Fails) => return Some(longer),
                Err(_) => {}
            }
        }
    }
    None
}

/// The same observations on a grid that is `factor` times finer.
pub fn refined(observations: &[Observation], factor: u32) -> Vec<Observation> {
    let copies = |observation: &Observation| {
        if matches!(observation, Observation::Tick(_)) { factor as usize } else { 1 }
    };
    observations.iter().flat_map(|observation| vec![observation.clone(); copies(observation)]).collect()
}

fn spelt(event: Event) -> String {
    if event == DONE { "@done".to_owned() } else { event.to_string() }
}

/// In the trace format.
pub fn write(observations: &[Observation], fineness: u32) -> String {
    let (mut text, mut ticks, second) = (String::new(), 0, 2 * fineness);
    for observation in observations {
        match observation {
            Observation::Event(event) => text += &format!("{ticks}/{second} {}\n", spelt(*event)),
            Observation::Tick(refused) => {
                let names: Vec<String> = refused.iter().copied().map(spelt).collect();
                text += &format!(
                    "{ticks}/{second} @refused {{{}}} until {}/{second}\n",
                    names.join(", "),
                    ticks + 1
                );
                ticks += 1;
            }
        }
    }
    text + &format!("{ticks}/{second} @end\n")
}

/// Reads a counterexample, and returns the fineness of a grid that holds its times.
pub fn read(lines: &[&str]) -> (Vec<Observation>, u32) {
    let fraction = |text: &str| match (text.split_once('/'), text.split_once('.')) {
        (Some((above, below)), _) => (above.parse::<u64>().unwrap(), below.parse::<u64>().unwrap()),
        (_, Some((whole, rest))) => (format!("{whole}{rest}").parse().unwrap(), 10u64.pow(rest.len() as u32)),
        _ => (text.parse().unwrap(), 1),
    };
    let times = || {
        lines
            .iter()
            .flat_map(|line| line.split(' '))
            .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()))
            .map(fraction)
    };
    let fineness =
        (1..).find(|&fineness| times().all(|(above, below)| above * 2 * fineness % below == 0)).unwrap();
    let ticks = |text: &str| (fraction(text).0 * 2 * fineness / fraction(text).1) as usize;
    let event = |name: &str| if name == "@done" { DONE } else { name.chars().next().unwrap() };
    let (mut observations, mut now, mut refusal) = (Vec::new(), 0, (Vec::new(), 0));
    for line in lines {
        let (stamp, fact) = line.split_once(' ').unwrap();
        observations
            .extend((now..ticks(stamp)).map(|tick| {
                Observation::Tick(if tick < refusal.1 { refusal.0.clone() } else { Vec::new() })
            }));
        now = ticks(stamp);
        match fact.strip_prefix("@refused {").and_then(|rest| rest.split_once("} until ")) {
            Some((names, until)) => refusal = (names.split(", ").map(event).collect(), ticks(until)),
            None if fact == "@end" => {}
            // One for some positive time takes the next tick.
            None if fact.starts_with("@refused") => {
                refusal = (
                    fact["@refused {".len()..].trim_end_matches('}').split(", ").map(event).collect(),
                    now + 1,
                );
            }
            None => observations.push(Observation::Event(event(fact))),
        }
    }
    (observations, fineness as u32)
}
