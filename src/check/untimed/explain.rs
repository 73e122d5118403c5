//! Turns a violation into a counterexample, once the tracker has confirmed it.

use super::search::Search;
use super::store::Index;
use super::worker::Fault;
use crate::check::outcome::DIVERGENCE;
use crate::check::{Counterexample, Line, components};
use crate::eval::Term;
use crate::halt::{Halt, Result, Span};
use crate::machine::make_acceptance;
use crate::machine::{Label, Machine, Network, Requirement};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact, show_set};
use crate::track::{Config, states_after};

/// A process with more states than this behind one trace is not followed a second time.
pub const MOST_CONFIRMED: usize = 20_000;

pub(super) fn counterexample(
    machine: &mut Machine<'_>,
    search: &mut Search,
    (index, fault): (Index, Fault),
    design: &Term,
) -> Result<Counterexample> {
    let (mut states, labels): (Vec<_>, Vec<_>) = search.path(machine, index)?.into_iter().unzip();
    states.push(search.numbers(index));
    let node = states.iter_mut().filter_map(Vec::pop).last().unwrap_or(0);
    search.network.restore(machine, states.iter_mut())?;
    // Building a later state can put the tables of an earlier one out of date.
    search.network.restore(machine, states.iter_mut())?;
    let (network, state) = (&search.network, &states[states.len() - 1]);
    let mut steps: Vec<_> = states
        .windows(2)
        .zip(labels)
        .map(|(pair, label)| find_move(network, &pair[0], label, Some(&pair[1])))
        .collect();
    let visible = steps.iter().filter(|step| step.label != Label::HIDDEN);
    let mut events: Vec<(Label, Vec<Span>)> =
        visible.map(|step| (step.label, network.spans(machine, &step.state, &step.parts))).collect();
    let labels: Vec<Label> = events.iter().map(|event| event.0).collect();
    let mut found = Counterexample { design: network.standing(machine, state), ..Counterexample::default() };
    let requirement = search.normal.as_ref().map(|normal| &normal.requirement);
    let mut refused = Vec::new();
    match (&fault, requirement.zip(search.normal.as_ref().and_then(|normal| normal.built(node)))) {
        (&Fault::Event(label), Some((requirement, _))) => {
            let step = find_move(network, state, label, None);
            found.design = network.spans(machine, state, &step.parts);
            steps.push(step);
            events.push((label, found.design.clone()));
            let trace = [&labels[..], &[label]].concat();
            confirm(
                states_after(machine, design, &trace, MOST_CONFIRMED)?
                    .is_none_or(|states| !states.is_empty()),
            )?;
            lacks_trace(machine, requirement, &trace, &mut found)?;
        }
        (Fault::Offers(offers), spec) => {
            let accepts_only_those = |machine: &mut Machine<'_>, config: &Config| {
                Ok::<_, Halt>(
                    acceptance(machine, config)?
                        .is_some_and(|own| own.iter().all(|label| offers.contains(label))),
                )
            };
            let any_state = |machine: &mut Machine<'_>, states: &[Config]| {
                states
                    .iter()
                    .try_fold(false, |any, config| Ok::<_, Halt>(any || accepts_only_those(machine, config)?))
            };
            if let Some(states) = states_after(machine, design, &labels, MOST_CONFIRMED)? {
                confirm(any_state(machine, &states)?)?;
            }
            match spec {
                None => found.reason = "deadlock: nothing can happen after this".to_owned(),
                Some((_, node)) if search.goal.determinism => {
                    refused = node
                        .after
                        .iter()
                        .map(|step| step.0)
                        .filter(|label| !offers.contains(label))
                        .take(1)
                        .collect();
                    found.reason = format!(
                        "after this, the process can both accept and refuse `{}`",
                        machine.show(refused[0])
                    );
                }
                Some((requirement, node)) => {
                    if let Some(states) = spec_states(machine, requirement, &labels, &mut found)? {
                        confirm(!any_state(machine, &states)?)?;
                    }
                    refused = node
                        .acceptances
                        .iter()
                        .filter_map(|needed| needed.iter().copied().find(|label| !offers.contains(label)))
                        .collect();
                    found.allowed = node
                        .acceptances
                        .iter()
                        .map(|needed| format!("offering at least {}", set(machine, needed)))
                        .collect();
                    found.reason = match node.acceptances.is_empty() {
                        true => "the design can come to rest here, and the specification cannot".to_owned(),
                        false => format!(
                            "the design can refuse {} and offer only {}",
                            set(machine, &refused),
                            set(machine, offers)
                        ),
                    };
                    name_requirement(requirement, &mut found);
                }
            }
        }
        _ => found.reason = DIVERGENCE.to_owned(),
    }
    let events = events.into_iter().map(|(label, spans)| (Vec::new(), label, spans));
    found.trace = lines(machine, events.chain([(refused, Label::HIDDEN, Vec::new())]));
    found.moments = components::split(machine, network, &steps);
    Ok(found)
}

fn find_move(network: &Network, state: &[u32], label: Label, target: Option<&[u32]>) -> components::Move {
    let mut parts = Vec::new();
    network.moves.for_each(state, &mut Default::default(), |own, of_move| {
        let mut next = state.to_vec();
        crate::machine::Part::apply_all(of_move, &mut next);
        if own == label && target.is_none_or(|target| target == next) {
            parts = of_move.to_vec();
        }
    });
    components::Move { state: state.to_vec(), label, parts, time: None }
}

/// Each step is what is refused first, an event unless it is hidden, and the places of that.
pub(super) fn lines(
    machine: &Machine<'_>,
    steps: impl Iterator<Item = (Vec<Label>, Label, Vec<Span>)>,
) -> Vec<Line> {
    let (mut entries, mut now) = (Vec::new(), 0);
    for (refused, label, spans) in steps {
        if !refused.is_empty() {
            // A refusal counts only if time passes, so the trace gives it a second.
            let actions = refused.iter().map(|&label| Action::of(machine, label)).collect();
            entries.push((
                Entry::at(Time::whole(now), Fact::Refused { actions, until: Some(Time::whole(now + 1)) }),
                Vec::new(),
            ));
            now += 1;
        }
        entries.extend(
            (label != Label::HIDDEN)
                .then(|| (Entry::at(Time::whole(now), Fact::Action(Action::of(machine, label))), spans)),
        );
    }
    if entries.last().is_some_and(|last| last.0.from < Time::whole(now)) {
        entries.push((Entry::at(Time::whole(now), Fact::End), Vec::new()));
    }
    entries.into_iter().map(|(entry, spans)| Line { text: entry.show(&machine.eval), spans }).collect()
}

/// Confirms that the requirement cannot perform the last event of `trace`, and says what it could.
pub fn lacks_trace(
    machine: &mut Machine<'_>,
    requirement: &Requirement,
    trace: &[Label],
    found: &mut Counterexample,
) -> Result<()> {
    let (&last, before) = trace.split_last().expect("the empty trace is never a counterexample");
    if let Some(states) = spec_states(machine, requirement, before, found)? {
        let mut offers = Vec::new();
        for config in &states {
            offers.extend(machine.listed_in_full(&config.term)?.offers());
        }
        confirm(!offers.contains(&last))?;
        found.allowed = vec![set(machine, &offers)];
    }
    found.reason = format!("the specification does not allow `{}` here", machine.show(last));
    name_requirement(requirement, found);
    Ok(())
}

fn spec_states(
    machine: &mut Machine<'_>,
    requirement: &Requirement,
    trace: &[Label],
    found: &mut Counterexample,
) -> Result<Option<Vec<Config>>> {
    let seen: Vec<Label> = trace.iter().copied().filter(|&label| requirement.sees(machine, label)).collect();
    let states = states_after(machine, &requirement.start, &seen, MOST_CONFIRMED)?;
    let edges = states.iter().flatten().flat_map(|config| config.behaviour.visible());
    found.specification = edges.flat_map(|edge| machine.spans(edge.places)).collect();
    Ok(states)
}

fn name_requirement(requirement: &Requirement, found: &mut Counterexample) {
    if let Some(name) = &requirement.name {
        found.reason = format!("requirement `{name}`: {}", found.reason);
        found.requirement = Some(name.to_string());
    }
}

fn acceptance(machine: &mut Machine<'_>, config: &Config) -> Result<Option<Vec<Label>>> {
    let mut labels = machine.listed_in_full(&config.term)?.edges.iter().map(|edge| edge.label).collect();
    Ok(make_acceptance(&mut labels).then_some(labels))
}

pub(super) fn set(machine: &Machine<'_>, labels: &[Label]) -> String {
    let actions: Vec<Action> = labels.iter().map(|&label| Action::of(machine, label)).collect();
    crate::halt::excerpt(&show_set(&machine.eval, &actions))
}

pub fn confirm(agrees: bool) -> Result<()> {
    if agrees {
        Ok(())
    } else {
        Err(Halt::limit("the search found a counterexample that replaying it does not confirm"))
    }
}
