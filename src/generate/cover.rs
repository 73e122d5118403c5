//! The default suite: every class of observations, every transition and every bound, and then a
//! confirmation of the state reached.

use super::Test;
use super::confirm::{Confirmer, play};
use super::merge::Tree;
use super::purposes::{acceptances, forbidden};
use super::rehearsal::{Rehearsal, nudge};
use super::{Purpose, Setting, Step, Suite};
use crate::check::{Act, Aim, Atlas, Bearing, Visit, chart};
use crate::halt::{Halt, Result, list};
use crate::machine::{Label, Machine, Requirement};
use crate::syntax::{Direction, ExprId};
use crate::time::Time;
use crate::trace::{Entry, Fact};

/// How many forbidden inputs one test tries in a row.
const MOST_TRIED: usize = 16;

struct Cover<'s> {
    setting: &'s Setting,
    tree: Tree,
    confirmer: Confirmer<'s>,
    /// Runs that have just taken a transition, each with the state that it entered.
    arrivals: Vec<(Rehearsal<'s>, usize, Purpose)>,
    is_timed: bool,
}

/// Fills `suite` with tests. With a `goal`, they follow only that scenario.
pub fn cover(
    machine: &mut Machine<'_>,
    setting: &mut Setting,
    goal: Option<ExprId>,
    most_visits: usize,
    suite: &mut Suite,
) -> Result<()> {
    let scenario = goal.map(|goal| {
        let closure = machine.eval.closure_of(goal)?;
        Ok::<_, Halt>(Requirement {
            channels: Some(machine.eval.mentions(&closure).into()),
            ..Requirement::whole(machine.process(goal)?)
        })
    });
    let scenario = scenario.transpose()?;
    let (atlas, counts, tests) = survey(machine, setting, scenario, most_visits)?;
    let [[lost_classes, classes], [lost_transitions, transitions]] = counts;
    match goal.map(|goal| machine.program().sources.compact(machine.program().tree.span(goal))) {
        Some(goal) if classes == 0 && atlas.frontier.is_empty() => return Err(Halt::error(format!("no run of the specification follows the goal `{goal}` to its end"))),
        Some(goal) if classes == 0 => return Err(Halt::limit(format!("found no run that follows the goal `{goal}` to its end (see --max-visits)"))),
        Some(goal) => suite.claims.push(format!("Follows the scenario `{goal}`.")),
        None => suite.claims.push(format!("Covers {classes} classes of observations and {transitions} transitions, at and between their bounds.")),
    }
    if let lost @ 1.. = lost_classes + lost_transitions + atlas.too_tight {
        let cause = if setting.margin.is_zero() {
            "at the instant of an output"
        } else {
            "too near a bound for the latency, or at the instant of an output"
        };
        suite.claims.push(format!("Not covered: {lost} classes and transitions that need an input {cause}."));
    }
    if let Some(term) = atlas.frontier.first() {
        let name = machine.eval.name_state(term);
        suite.claims.push(format!(
            "Not covered: all that lies beyond {} states, such as {name} (see --max-visits).",
            atlas.frontier.len()
        ));
    }
    suite.tests = tests;
    Ok(())
}

/// A shortest test that follows `goal` to its end, if there is one.
pub(super) fn follow(
    machine: &mut Machine<'_>,
    setting: &mut Setting,
    goal: Requirement,
    most_visits: usize,
) -> Result<Option<Test>> {
    let (_, [[_, classes], _], tests) = survey(machine, setting, Some(goal), most_visits)?;
    Ok(tests.into_iter().max_by_key(|test| test.steps.len()).filter(|_| classes > 0))
}

/// Of the classes and of the transitions: how many were lost, and how many covered.
type Counts = [[usize; 2]; 2];

fn survey(
    machine: &mut Machine<'_>,
    setting: &mut Setting,
    goal: Option<Requirement>,
    most_visits: usize,
) -> Result<(Atlas, Counts, Vec<Test>)> {
    let (Setting { requirements, relation, margin, .. }, has_goal) = (&*setting, goal.is_some());
    let atlas =
        chart(machine, &Bearing { requirements, relation: *relation, margin: *margin, goal, most_visits })?;
    let longest = longest_delay(&atlas)?;
    setting.silence = setting.silence.max(longest.times(Time::new(3, 2))?);
    let mut cover = Cover {
        setting,
        tree: Tree::default(),
        confirmer: Confirmer::default(),
        arrivals: Vec::new(),
        is_timed: !longest.is_zero(),
    };
    let mut counts = Counts::default();
    for visit in &atlas.visits {
        counts[usize::from(visit.event.is_some())][usize::from(cover.visit(machine, visit, has_goal)?)] += 1;
    }
    cover.confirm(machine)?;
    Ok((atlas, counts, cover.tree.tests()))
}

/// The longest time from an event to a bound that it sets.
fn longest_delay(atlas: &Atlas) -> Result<Time> {
    let mut longest = Time::ZERO;
    for visit in &atlas.visits {
        for (aim, _) in [visit.earliest].into_iter().chain(visit.latest) {
            let start = aim.since.checked_sub(1).map_or(Time::ZERO, |leg| visit.lead[leg].aim.time);
            longest = longest.max(aim.time.minus(start)?);
        }
    }
    Ok(longest)
}

impl<'s> Cover<'s> {
    /// Returns whether any test came of it.
    fn visit(&mut self, machine: &mut Machine<'_>, visit: &Visit, is_goal: bool) -> Result<bool> {
        let mut lead = Rehearsal::new(machine, self.setting)?;
        for leg in &visit.lead {
            if !lead.act(machine, leg.act, leg.aim)? {
                return Ok(false);
            }
        }
        if is_goal {
            let purpose = Purpose { text: "the goal is reached".to_owned(), ..Purpose::default() };
            self.tree.add(lead.ending(), Some(purpose));
            return Ok(true);
        }
        let mut covered = false;
        for (aim, mut place) in self.aims(visit)? {
            let mut run = lead.clone();
            let Some(label) = visit.event else {
                covered |= self.class(machine, run, aim)?;
                continue;
            };
            let is_output = machine.direction(label) == Some(Direction::Output);
            // Just short of a deadline is as near as an input can come to it.
            let short = Aim { time: aim.time.minus(nudge([aim.time]))?.max(lead.now), ..aim };
            if !run.act(machine, Act::Event(label), aim)? {
                (run, place) = (lead.clone(), " just before a deadline");
                if !run.act(machine, Act::Event(label), short)? {
                    continue;
                }
            }
            let mut before = lead.clone();
            before.pass(machine, run.now)?;
            let text = if is_output {
                format!("`{}` comes, and leads on rightly", machine.show(label))
            } else {
                format!("`{}` is accepted{place}", machine.show(label))
            };
            let purpose =
                Purpose { text, source: source(machine, &before, Some(label)), ..Purpose::default() };
            self.arrivals.push((run.clone(), self.confirmer.note(machine, &run)?, purpose));
            covered = true;
            // The system chooses when an output comes, so one test serves for all its times.
            if is_output {
                break;
            }
        }
        Ok(covered)
    }

    /// The times to try, each with words for it.
    fn aims(&self, visit: &Visit) -> Result<Vec<(Aim, &'static str)>> {
        let (low, open) = visit.earliest;
        let aside = nudge([low.time].into_iter().chain(visit.latest.map(|end| end.0.time)));
        let first = Aim { time: if open { low.time.plus(aside)? } else { low.time }, ..low };
        let waited = visit.lead.last().map_or(Time::ZERO, |leg| leg.aim.time) < low.time;
        let mut aims = vec![(
            first,
            if open {
                " just after a bound"
            } else if waited {
                " on a bound"
            } else {
                ""
            },
        )];
        match visit.latest {
            Some((high, open)) => {
                let middle = low.time.plus(high.time)?.over(Time::whole(2))?;
                let last = Aim { time: if open { high.time.minus(aside)? } else { high.time }, ..high };
                aims.extend([
                    (Aim { time: middle, ..high }, " between bounds"),
                    (last, if open { " just before a bound" } else { " on a bound" }),
                ]);
            }
            None if self.is_timed => aims
                .push((Aim { time: low.time.plus(self.setting.silence)?, ..low }, " after a long silence")),
            None => {}
        }
        aims.dedup_by_key(|aim| aim.0.time);
        Ok(aims)
    }

    /// Adds what must not happen, and what must be accepted, at one time in a class.
    fn class(&mut self, machine: &mut Machine<'_>, lead: Rehearsal<'s>, aim: Aim) -> Result<bool> {
        let mut run = lead.clone();
        if !run.wait(machine, aim)? {
            return Ok(false);
        }
        let (forbids, accepts) = (forbidden(machine, &mut run)?, acceptances(machine, &mut run)?);
        let names = |machine: &Machine<'_>, labels: &[Label]| {
            labels.iter().map(|&label| machine.show(label)).collect::<Vec<_>>()
        };
        let end = Entry::at(run.now, Fact::End);
        let after: Vec<String> =
            run.trace.iter().chain([&end]).map(|entry| entry.show(&machine.eval)).collect();
        let (outputs, inputs): (Vec<Label>, Vec<Label>) =
            forbids.iter().partition(|&&label| machine.direction(label) == Some(Direction::Output));
        let base = Purpose { source: source(machine, &run, None), after, ..Purpose::default() };
        let when = run.now.human();
        // The judge watches outputs and deadlines all the time, so those need no step of their own.
        let owed: Vec<Vec<String>> = accepts
            .iter()
            .filter(|set| machine.direction(set[0]) == Some(Direction::Output))
            .map(|set| names(machine, set))
            .collect();
        let text = match owed.first() {
            Some(set) => format!("{} comes by {when}, and no other output", list(set, " or")),
            None if outputs.iter().all(|&output| output == Label::DONE) => {
                format!("no termination at {when}")
            }
            None => format!(
                "no {} at {when}",
                list(&names(machine, &outputs[usize::from(outputs[0] == Label::DONE)..]), " or")
            ),
        };
        self.tree.add(
            lead.ending(),
            Some(Purpose { text, forbids: names(machine, &outputs), accepts: owed, ..base.clone() })
                .filter(|purpose| !purpose.forbids.is_empty() || !purpose.accepts.is_empty()),
        );
        if !run.can_send(machine)? {
            return Ok(true);
        }
        let offered: Vec<Vec<String>> = accepts
            .iter()
            .filter(|set| machine.direction(set[0]) != Some(Direction::Output))
            .map(|set| names(machine, set))
            .collect();
        for set in offered.iter().filter(|set| set.len() > 1) {
            let purpose = Purpose {
                text: format!("one of {} is accepted at {when}", list(set, ",")),
                accepts: vec![set.clone()],
                ..base.clone()
            };
            self.tree.add([&run.steps[..], &[Step::Offer(set.clone())]].concat(), Some(purpose));
        }
        // Each set of one is tried by the test of its transition.
        let singles: Vec<Vec<String>> = offered.into_iter().filter(|set| set.len() == 1).collect();
        if !singles.is_empty() {
            let text = format!("{} cannot be refused at {when}", list(&singles.concat(), " and"));
            self.tree.add(lead.steps.clone(), Some(Purpose { text, accepts: singles, ..base.clone() }));
        }
        for some in names(machine, &inputs).chunks(MOST_TRIED) {
            let purpose = Purpose {
                text: format!("{} is refused at {when}", list(some, " and")),
                forbids: some.to_vec(),
                ..base.clone()
            };
            self.tree.add(
                run.steps.iter().cloned().chain(some.iter().cloned().map(Step::Refuse)).collect(),
                Some(purpose),
            );
        }
        Ok(true)
    }

    fn confirm(&mut self, machine: &mut Machine<'_>) -> Result<()> {
        for (arrival, state, purpose) in std::mem::take(&mut self.arrivals) {
            for sequence in self.confirmer.sequences(machine, state)?.iter() {
                let mut run = arrival.clone();
                for &letter in sequence {
                    let before = run.clone();
                    if !play(machine, &mut run, letter)? {
                        run = before;
                        break;
                    }
                }
                self.tree.add(run.ending(), Some(purpose.clone()));
            }
            // Where inputs can be forbidden, a wrong state may show only by accepting one.
            let mut run = arrival.clone();
            if self.setting.tests_refusals() && run.can_send(machine)? {
                let inputs = forbidden(machine, &mut run)?
                    .into_iter()
                    .filter(|&label| machine.direction(label) != Some(Direction::Output));
                let refusals: Vec<Step> =
                    inputs.take(MOST_TRIED).map(|input| Step::Refuse(machine.show(input))).collect();
                if !refusals.is_empty() {
                    self.tree.add([run.steps, refusals].concat(), Some(purpose));
                }
            }
        }
        Ok(())
    }
}

/// The first line of the user's own that offers `label`, or else any step, in the run's present states.
pub(super) fn source(machine: &Machine<'_>, run: &Rehearsal<'_>, label: Option<Label>) -> Option<String> {
    let sources = &machine.program().sources;
    let edges = run
        .judge
        .configs()
        .flat_map(|config| config.behaviour.edges.iter())
        .filter(|edge| label.is_none_or(|label| edge.label == label));
    let spans = edges
        .flat_map(|edge| machine.spans(edge.places))
        .chain(run.setting.requirements.iter().filter_map(|requirement| requirement.span));
    spans.into_iter().find(|&span| !sources.is_built_in(span)).map(|span| sources.place(span))
}
