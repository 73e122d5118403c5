//! A process as components that move by synchronisation rules.
//!
//! A state is one number for each component. [`Network::prepare`] builds what a state needs; after
//! that, its moves come from flat tables, with no terms and no allocation.

use super::compress::FEW_STATES;
use super::fold::{folded, fused};
use super::moves::{Arc, Lead, Lone, Moves, Part, Row, Rows};
use super::priority::needs_no_delays;
use super::wiring::{JOINED, RESTING, Wiring};
use super::{Behaviour, Edge, Label, Machine};
use crate::eval::{Op, Term};
use crate::halt::{Halt, Result, Retry, Span};
use crate::typing::Compression;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::rc::Rc;

/// How far each component is explored on its own before a search, to size its field.
const SURVEY_STATES: usize = 2_048;
const SURVEY_ARCS: usize = 65_536;

/// What the user of a network needs from it.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Every state and edge.
    Full,
    /// Labels and targets, until [`Network::restore`] is called.
    Moves,
    /// What the timed relations observe, so that a timer's step can be joined to the next.
    Observations,
    /// Timed traces, so that some timers can become guards.
    Traces,
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// If not, the whole term is the one component.
    pub split: bool,
    pub detail: Detail,
}

pub struct Network {
    pub moves: Moves,
    pub(super) components: Vec<Component>,
    wiring: Wiring,
    ports: Vec<Port>,
    port_numbers: FxHashMap<(u32, Label), u32>,
    joins: bool,
    rests: bool,
    detail: Detail,
    timed: bool,
}

#[derive(Default)]
pub(super) struct Component {
    states: IndexSet<Term, FxBuildHasher>,
    pub behaviours: Vec<Option<Rc<Behaviour>>>,
}

struct Port {
    /// The arcs of the state that first offered it. The member with fewest leads a rule, so that
    /// one output meets a wide input by a single lookup.
    crowding: usize,
    led: Vec<(Label, u32, (u32, u32))>,
    in_use: bool,
}

impl Network {
    pub fn new(machine: &mut Machine<'_>, term: &Term, Layout { split, detail }: Layout) -> Result<Network> {
        let (wiring, starts) = Wiring::new(term, split);
        let orders = wiring.rankings.iter().map(|ranking| ranking.order.clone()).collect();
        let (components, ports, port_numbers) = Default::default();
        let (joins, rests) = (wiring.has_parallel(), wiring.has_timed_parallel());
        let mut network = Network {
            moves: Moves { orders, ..Moves::default() },
            components,
            wiring,
            ports,
            port_numbers,
            joins,
            rests,
            detail,
            timed: false,
        };
        for (component, start) in starts.iter().enumerate() {
            let start = match &start.op {
                Op::Priority(_) if split && start.operands[0].op.is_static() => {
                    let written = machine
                        .eval
                        .term(Op::Compress(Compression::Explicate), std::slice::from_ref(start))?;
                    machine.compressed(&written, FEW_STATES)?
                }
                Op::Compress(_) => machine.compressed_steps(start)?,
                _ => start.clone(),
            };
            network.components.push(Component::default());
            network.moves.components.push(Rows { version: 1, ..Rows::default() });
            network.number(component, &start);
            if let (Op::Tabled(table, start), Detail::Moves, false) = (&start.op, detail, network.is_split())
            {
                let labels = [Label::HIDDEN, Label::DONE]
                    .into_iter()
                    .chain(table.events.iter().map(|event| machine.label(event)))
                    .collect();
                network.moves.lone =
                    Some(Lone { transitions: table.transitions.clone(), labels, start: *start });
                return Ok(network);
            }
        }
        (0..starts.len()).try_for_each(|component| network.survey(machine, component))?;
        Ok(network)
    }

    /// Gives the network its full detail, and renumbers `states` to suit.
    pub fn restore<'s>(
        &mut self,
        machine: &mut Machine<'_>,
        states: impl Iterator<Item = &'s mut Vec<u32>>,
    ) -> Result<()> {
        let (lone, first) = (self.moves.lone.take(), self.components[0].states[0].clone());
        for state in states {
            if let (Some(lone), Op::Tabled(table, _)) = (&lone, &first.op) {
                state[0] = self
                    .number(0, &machine.eval.term(Op::Tabled(table.clone(), lone.swapped(state[0])), &[])?);
            }
            self.prepare(machine, state)?;
        }
        Ok(())
    }

    /// The number of components.
    pub fn width(&self) -> usize {
        self.components.len()
    }

    /// Whether any operator stands between the components and the outside.
    pub fn is_split(&self) -> bool {
        self.wiring.is_split()
    }

    pub fn start(&self) -> Vec<u32> {
        vec![0; self.width()]
    }

    /// Whether any component state built so far runs a timer.
    pub fn is_timed(&self) -> bool {
        self.timed
    }

    /// Whether every state of every component has been built.
    pub fn is_surveyed(&self) -> bool {
        self.moves.components.iter().all(Rows::is_complete)
    }

    /// What the rules found so far show. Some may never fire.
    pub fn labels(&self) -> impl Iterator<Item = Label> + '_ {
        self.moves
            .rules
            .iter()
            .map(|rule| rule.label)
            .chain(self.moves.lone.iter().flat_map(|lone| lone.labels.iter().copied()))
    }

    /// How many states of each component have a number, and whether more may come.
    pub fn sizes(&self) -> impl Iterator<Item = (usize, bool)> + '_ {
        let lone = self.moves.lone.as_ref().map(|lone| (lone.transitions.ends.len(), false));
        self.moves
            .components
            .iter()
            .map(move |component| lone.unwrap_or((component.rows.len(), !component.is_complete())))
    }

    /// Names the component with most states, if that is more than a survey sees.
    pub fn growth(&self, machine: &Machine<'_>) -> Option<String> {
        let states =
            self.components.iter().map(|component| &component.states).max_by_key(|states| states.len())?;
        let latest = states.last().filter(|_| states.len() > SURVEY_STATES)?;
        Some(format!(
            "one process alone has {} states and may grow without end: {}",
            states.len(),
            machine.eval.name_state(latest)
        ))
    }

    pub fn prepare(&mut self, machine: &mut Machine<'_>, state: &[u32]) -> Result<()> {
        if self.moves.is_prepared(state) {
            return Ok(());
        }
        for (component, &local) in state.iter().enumerate() {
            self.expand(machine, component, local as usize)?;
        }
        for (component, &local) in self.moves.components.iter_mut().zip(state) {
            gather_leads(component, local as usize, &mut self.ports);
        }
        Ok(())
    }

    pub fn term(&self, state: &[u32], component: usize) -> &Term {
        &self.components[component].states[state[component] as usize]
    }

    /// That of one component in a prepared state.
    pub fn behaviour(&self, state: &[u32], component: usize) -> &Behaviour {
        self.components[component].behaviours[state[component] as usize]
            .as_ref()
            .expect("the state was prepared")
    }

    /// The edge that a part follows. The termination of the whole has none.
    pub fn edge(&self, state: &[u32], part: Part) -> Option<&Edge> {
        let arc = self.moves.components[part.component as usize].arcs[part.arc as usize];
        self.behaviour(state, part.component as usize).edges.get(arc.edge as usize)
    }

    /// Whether a part needs a timer to run out, so that it is neither on offer nor due.
    #[inline]
    pub fn waits(&self, part: Part) -> bool {
        self.moves.components[part.component as usize].arcs[part.arc as usize].waits
    }

    /// Where in the source a move's parts are.
    pub fn spans(&self, machine: &Machine<'_>, state: &[u32], parts: &[Part]) -> Vec<Span> {
        parts
            .iter()
            .filter_map(|&part| self.edge(state, part))
            .flat_map(|edge| machine.spans(edge.places))
            .collect()
    }

    /// Where in the source the components of a state stand.
    pub fn standing(&self, machine: &Machine<'_>, state: &[u32]) -> Vec<Span> {
        let edges = (0..self.width()).flat_map(|component| self.behaviour(state, component).edges.iter());
        edges.flat_map(|edge| machine.spans(edge.places)).collect()
    }

    fn number(&mut self, component: usize, term: &Term) -> u32 {
        let (local, new) = self.components[component].states.insert_full(term.clone());
        if new {
            self.moves.components[component].rows.push(Row::default());
            self.components[component].behaviours.push(None);
        }
        local as u32
    }

    /// States met here may be unreachable in the whole, so their errors wait for the search.
    fn survey(&mut self, machine: &mut Machine<'_>, component: usize) -> Result<()> {
        let mut local = 0;
        while local < self.moves.components[component].rows.len().min(SURVEY_STATES)
            && self.moves.components[component].arcs.len() < SURVEY_ARCS
        {
            match self.expand(machine, component, local) {
                Err(halt) if halt.retry().is_some() => return Err(halt),
                Err(halt) if halt.is_limit() => return machine.eval.budget.reserve(0),
                _ => local += 1,
            }
        }
        Ok(())
    }

    fn expand(&mut self, machine: &mut Machine<'_>, component: usize, local: usize) -> Result<()> {
        if self.components[component].behaviours[local].is_some() {
            return Ok(());
        }
        let term = self.components[component].states[local].clone();
        let behaviour = match self.wiring.is_split() {
            true => machine.listed(&term)?.ok_or_else(|| Halt::from(Retry::Unsplit))?,
            false => machine.listed_in_full(&term)?,
        };
        if behaviour.clocks.iter().any(|clock| clock.exact) {
            return Err(Retry::Unclocked.into());
        }
        self.timed |= behaviour.is_timed();
        if self.timed && !self.wiring.rankings.is_empty() {
            return Err(needs_no_delays());
        }
        let behaviour = self.fold(machine, component, &behaviour)?.map_or(behaviour, Rc::new);
        let joined =
            (self.joins && term.op == Op::Done).then(|| machine.eval.term(Op::Stop, &[])).transpose()?;
        let steps = behaviour
            .edges
            .iter()
            .map(|edge| (edge.label, &edge.target))
            .chain(joined.iter().map(|stop| (JOINED, stop)))
            .chain((self.rests && term.op == Op::Done).then_some((RESTING, &term)));
        let mut arcs = Vec::with_capacity(behaviour.edges.len());
        for (edge, (label, target)) in steps.enumerate() {
            let port = self.port(machine, component, label, behaviour.edges.len())?;
            arcs.push(Arc {
                port,
                target: self.number(component, target),
                edge: edge as u32,
                waits: behaviour.edges.get(edge).is_some_and(|edge| edge.timed || edge.is_early()),
            });
        }
        arcs.sort_by_key(|arc| arc.port);
        let table = &mut self.moves.components[component];
        let end = u32::try_from(table.arcs.len() + arcs.len())
            .map_err(|_| Halt::limit("one process has more than 2^32 transitions"))?;
        (table.rows[local].arcs, table.rows[local].is_built) = ((table.arcs.len() as u32, end), true);
        table.arcs.extend(arcs);
        table.built += 1;
        self.components[component].behaviours[local] = Some(behaviour);
        Ok(())
    }

    fn fold(
        &self,
        machine: &mut Machine<'_>,
        component: usize,
        before: &Behaviour,
    ) -> Result<Option<Behaviour>> {
        let ([timer], Detail::Observations | Detail::Traces) = (before.hidden(), self.detail) else {
            return Ok(None);
        };
        // An error there waits until that state is reached.
        let after = match machine.behaviour(&timer.target) {
            Err(halt) if halt.problem().is_some() => return Ok(None),
            other => other?,
        };
        let mut stays_visible = self.detail == Detail::Traces;
        for label in after.offers() {
            stays_visible = stays_visible && !self.wiring.may_hide(machine, component, label)?;
        }
        Ok(stays_visible.then(|| folded(before, &after)).flatten().or_else(|| fused(before, &after)))
    }

    fn port(
        &mut self,
        machine: &mut Machine<'_>,
        component: usize,
        label: Label,
        crowding: usize,
    ) -> Result<u32> {
        if let Some(&known) = self.port_numbers.get(&(component as u32, label)) {
            return Ok(known);
        }
        let (port, Moves { components, rules, followers, owners, .. }) =
            (self.ports.len() as u32, &mut self.moves);
        self.ports.push(Port { crowding, led: Vec::new(), in_use: false });
        owners.push(component as u32);
        for rule in self.wiring.connect(machine, component, label, port)? {
            let leader = rule
                .ports
                .iter()
                .copied()
                .min_by_key(|&member| self.ports[member as usize].crowding)
                .unwrap_or(port);
            let first = followers.len() as u32;
            followers.extend(
                rule.ports
                    .iter()
                    .filter(|&&member| member != leader)
                    .map(|&member| (owners[member as usize], member)),
            );
            self.ports[leader as usize].led.push((
                rule.label,
                rules.len() as u32,
                (first, followers.len() as u32),
            ));
            components[owners[leader as usize] as usize].version +=
                u32::from(self.ports[leader as usize].in_use);
            rules.push(rule);
        }
        self.port_numbers.insert((component as u32, label), port);
        Ok(port)
    }
}

fn gather_leads(component: &mut Rows, local: usize, ports: &mut [Port]) {
    let Rows { rows, arcs, leads, version, .. } = component;
    let (row, first) = (&mut rows[local], leads.len());
    if row.version == *version {
        return;
    }
    for arc in row.arcs.0..row.arcs.1 {
        let Arc { port, target, .. } = arcs[arc as usize];
        ports[port as usize].in_use = true;
        leads.extend(ports[port as usize].led.iter().map(|&(label, rule, followers)| Lead {
            label,
            rule,
            arc,
            target,
            followers,
        }));
    }
    // Rules are only added, so a row with as many leads as before has the same ones.
    if leads.len() - first == (row.leads.1 - row.leads.0) as usize {
        leads.truncate(first);
    } else {
        row.leads = (first as u32, leads.len() as u32);
    }
    row.version = *version;
}
